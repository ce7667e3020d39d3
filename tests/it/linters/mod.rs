//! Reviewers that print diagnostics.

mod base;
mod dependencies;
mod output;
mod unchecked;

use crate::support::*;

/// The usual change, with this script as the linter `a`.
fn with_linter(script: &str) -> Repo {
    let (repo, _) = changed(&[&format!("#!\n{script}")]);
    repo.configure("reply = 'diagnostics'");
    repo
}

/// Runs a command, and gives each open finding as `<file>:<line> <title>`.
#[track_caller]
fn found(repo: &Repo, command: &str, code: i32) -> Vec<String> {
    let status = repo.run(&format!("{command} --json")).exits(code).json();
    let open = status["findings"].as_array().unwrap().iter().filter(|finding| finding["state"] == "open");
    open.map(|it| format!("{}:{} {}", it["file"].as_str().unwrap(), it["line"], it["title"].as_str().unwrap()))
        .collect()
}
