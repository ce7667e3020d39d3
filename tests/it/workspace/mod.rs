//! What checks and linters find in a frozen checkout: dependencies, submodules and earlier build output.

mod build_output;
mod dependencies;
mod leads_back;
mod other_code;
mod setup;
mod submodules;

use crate::support::*;

/// A change whose check `test` runs in a frozen checkout under `--staged`, as `lib.py` has an edit that is not staged.
fn staged(ignored: &str) -> (Repo, Scripted) {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.write(".gitignore", ignored);
    repo.git("add -A");
    repo.set_line("lib.py", 1, "unstaged");
    repo.configure("[check.test]\ncommand = 'sh -ex $HOME/check'");
    (repo, reviewer)
}

/// A round on a new snapshot, in which the check is this script.
#[track_caller]
fn check(repo: &Repo, script: &str) -> Outcome {
    check_with(repo, "", script)
}

/// The same, with shell assignments for the tool's environment.
#[track_caller]
fn check_with(repo: &Repo, variables: &str, script: &str) -> Outcome {
    std::fs::write(repo.world.path("home/check"), script).unwrap();
    repo.sh("echo again >>app.py; git add app.py").exits(0);
    let command = if repo.refs().is_empty() { "run --staged -m Work" } else { "round" };
    repo.sh(&format!("{variables} git review-loop {command}"))
}

/// The lines of a file that children write to in the home folder.
fn noted(repo: &Repo, name: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repo.world.path("home").join(name)).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}
