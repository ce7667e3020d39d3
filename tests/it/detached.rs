//! `--detach`, `wait` and `cancel`.

use crate::reviewers::wait_for;
use crate::support::*;

fn held(reply: &str) -> String {
    format!("#!\nuntil [ -e $HOME/go ]; do sleep 0.02; done\necho '{reply}'")
}

#[test]
fn a_detached_round_returns_at_once_and_wait_ends_as_it_would_have() {
    let (repo, a) = changed(&[&held(BLOCKER)]);
    assert_eq!(repo.run("run --detach --json").exits(0).json()["running"], true);
    assert_eq!(repo.run("wait --timeout 50ms --json").exits(1).json()["running"], true);
    assert_eq!(repo.status()["next"]["command"], "git review-loop wait");
    for second in ["round", "round --detach"] {
        repo.run(second).exits(2).says_on_stderr("already running").says_on_stderr("git review-loop wait");
    }
    repo.sh("touch $HOME/go").exits(0);
    repo.run("wait").exits(1).says_on_stderr("a: changes, 1 new finding").says_on_stdout("needs fixes");
    repo.run("round --detach").exits(1).says_on_stderr("Nothing to run");
    assert_eq!(a.calls(), 1);
}

#[test]
fn edits_after_detach_are_not_approved() {
    let (repo, a) = changed(&[&held(APPROVE)]);
    repo.run("run --detach").exits(0);
    repo.change("count = 2");
    repo.sh("touch $HOME/go").exits(0);
    repo.run("wait").exits(1).says_on_stdout("needs review");
    assert!(a.brief(1).contains("+count = 1"));
}

#[test]
fn cancel_stops_the_round_and_spends_nothing() {
    let (repo, a) = changed(&[&held(APPROVE), APPROVE]);
    repo.run("run --detach").exits(0);
    wait_for("the reviewer", || a.calls() == 1);
    repo.run("cancel").exits(0).says_on_stdout("incomplete (round 0 of 3)");
    repo.run("wait").exits(4);
    repo.run("cancel").exits(0).says_on_stderr("No round is running");
    repo.run("round").exits(0);
}

#[test]
fn a_refusal_reaches_whoever_asked_to_detach() {
    let repo = World::new().project();
    repo.reviewer("a", &[APPROVE]);
    repo.run("run --detach").exits(2).says_on_stderr("error: nothing to review");
}
