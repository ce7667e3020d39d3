//! `git review-loop`: code review by agents, with the rules of the loop enforced in code.

mod cli;
mod config;
mod engine;
mod git;
mod hint;
mod model;
mod process;
mod report;
mod review;
mod setup;
mod store;

fn main() -> std::process::ExitCode {
    if let Some(code) = process::supervise_if_asked() {
        return code;
    }
    cli::main()
}
