//! Has a reviewer read changes with a known bug, and prints whether it raised a finding near each.
//!
//! `docs/internals/quality.md` has the method.

mod benchmark;

use std::process::{Command, ExitCode};

use clap::Parser;

fn main() -> ExitCode {
    match benchmark::run(&benchmark::Args::parse(), &|program| Command::new(program), &mut std::io::stdout()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
