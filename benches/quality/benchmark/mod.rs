//! One run takes each case as far as it can go, and skips what an earlier run has done.

mod cases;
mod checkout;
mod review;
mod score;

use std::ffi::OsStr;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use checkout::Checkout;
use review::Outcome;

/// Measure how many known bugs a reviewer raises in its first round
///
/// With a manual reviewer, one run writes each case's brief.md, and a later one takes the reply.md beside it.
#[derive(clap::Parser)]
#[command(name = "quality", bin_name = "cargo bench --bench quality --")]
pub struct Args {
    /// The folder for the checkouts, briefs and replies; one for each reviewer, model and build
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The folder that has a clone of each case's repository as OWNER/NAME
    #[arg(long, value_name = "DIR")]
    clones: Option<PathBuf>,
    /// codex, claude, gemini, opencode, manual or one of the config's
    #[arg(long, value_name = "NAME")]
    reviewer: String,
    /// The model to ask for
    #[arg(long)]
    model: Option<String>,
    /// A config for each checkout, as for a reviewer that your own config lacks
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The list of cases
    #[arg(long, value_name = "FILE", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/quality/known-bugs.toml"))]
    cases: PathBuf,
    /// Only the case with this number, counted from 1 (repeatable)
    #[arg(long, value_name = "N")]
    only: Vec<usize>,
    /// How many lines from the known place a finding is still near it
    #[arg(long, value_name = "LINES", default_value_t = 10)]
    within: u32,
    /// The build of git-review-loop to measure
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_git-review-loop"))]
    binary: PathBuf,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

/// Gives a program its environment.
pub type Spawn<'a> = &'a dyn Fn(&OsStr) -> Command;

/// False if a case could not be prepared or its review failed. A miss is a result, and no failure.
pub fn run(args: &Args, spawn: Spawn<'_>, out: &mut dyn Write) -> Result<bool> {
    let cases = cases::read(&args.cases)?;
    for number in &args.only {
        ensure!((1..=cases.len()).contains(number), "there is no case {number}; the list has {}", cases.len());
    }
    let mut outcomes = Vec::new();
    for (number, case) in (1..).zip(&cases).filter(|(number, _)| args.only.is_empty() || args.only.contains(number)) {
        let name = format!("case-{number:02}");
        eprintln!("{name}");
        let outcome = Checkout::open(args, spawn, &name, case).and_then(|checkout| review::advance(&checkout));
        outcomes.push((name, case, outcome.unwrap_or_else(|error| Outcome::Failed(format!("{error:#}")))));
    }
    out.write_all(score::report(&outcomes, args.within).as_bytes())?;
    Ok(!outcomes.iter().any(|(.., outcome)| matches!(outcome, Outcome::Failed(_))))
}
