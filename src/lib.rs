//! `git review-loop`: code review by agents, with the rules of the loop enforced in code.
//!
//! The crate offers no Rust API. `docs/architecture.md` says what each folder is for.

mod agents;
mod cli;
mod config;
mod error;
mod fixer;
mod forge;
mod gate;
mod git;
mod hint;
mod loops;
mod model;
mod process;
mod reply;
mod report;
mod review;
mod setup;
mod status;
mod store;
mod string_enum;
#[cfg(test)]
mod support;
mod util;

#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    if let Some(code) = process::supervise_if_asked() {
        return code;
    }
    cli::main()
}
