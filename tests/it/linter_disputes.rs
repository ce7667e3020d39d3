//! What the loop and its reports make of a linter's review.

use crate::support::{Repo, World};

fn linted_by(script: &str) -> Repo {
    let repo = World::new().project();
    repo.configure(&format!("[reviewer.lint]\ncommand = '''{script}'''\nreply = 'diagnostics'"));
    repo.git("switch -c work");
    repo.change("count = 1");
    repo
}

#[test]
fn a_dispute_names_accept_and_old_diagnostics_are_counted() {
    let repo = linted_by("echo 'lib.py:3: error: old'; ! grep -q count app.py || echo 'app.py:10: error: new'");
    repo.run("run").exits(1).says_on_stdout("1 old diagnostic");
    repo.run("mark lint-1 declined -m Wrong").exits(0).says_on_stdout("git review-loop accept lint-1 -m WHY");
    let status = repo.run("round --json").exits(3).json();
    assert_eq!((&status["rounds"]["used"], &status["reviewers"][0]["old_diagnostics"]), (&1.into(), &1.into()));
    repo.run("accept lint-1 -m Wrong").exits(0).says_on_stdout("accepted");
    for format in ["text", "markdown"] {
        repo.run(&format!("report --format {format}")).says_on_stdout("1 old diagnostic");
    }
}

#[test]
fn a_failure_shows_the_linters_last_lines() {
    let repo = linted_by("echo plugin $((40 + 2)) is missing >&2; exit 2");
    let status = repo.run("run --json").exits(4).json();
    assert!(status["reviewers"][0]["output"].as_str().unwrap().contains("plugin 42 is missing"));
    for command in ["status", "report"] {
        repo.run(command).says_on_stdout("| plugin 42 is missing");
    }
    repo.run("report --format markdown").says_on_stdout("```text\nplugin 42 is missing");
}
