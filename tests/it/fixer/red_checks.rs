//! A check that fails before the review goes to the fixer, for one pass.

use super::{FIX, committed};
use crate::support::{APPROVE, BLOCKER, RESOLVED, changed};

const CHECK: &str = "[check.test]\ncommand = 'grep -q \"count = 0\" app.py || { echo off by $((3 - 2)); exit 1; }'";

#[test]
fn the_fixer_gets_the_checks_output_and_the_loop_goes_on() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    repo.configure(CHECK);
    let fixer = repo.fixed_by(&[FIX, "#!\necho more >>lib.py"]);
    repo.run("run --fix").exits(0).says_on_stderr("Pass 1: fixing the check test").says_on_stderr("Pass 2: fixing a-1");
    assert!(fixer.brief(1).contains("## The check test fails") && fixer.brief(1).contains("off by 1"));
    assert!(reviewer.brief(1).contains("+count = 0"));
    assert_eq!(repo.run("report --json").json()["timeline"][0]["checks"][0], "test");
}

#[test]
fn a_check_that_still_fails_gets_no_second_pass_and_no_review() {
    for (pass, why) in [("#!\necho more >>lib.py", "fails on the fixer's work"), ("Nothing to do", "still fails")] {
        let (repo, reviewer) = changed(&[APPROVE]);
        repo.configure(CHECK);
        let fixer = repo.fixed_by(&[pass]);
        repo.run("run --fix").exits(1).says_on_stderr(why);
        assert_eq!((fixer.calls(), reviewer.calls(), repo.state()), (1, 0, "checks-failed".into()));
    }
}

#[test]
fn the_commit_of_such_a_pass_names_the_check() {
    let (repo, _) = committed(&[APPROVE]);
    repo.configure(CHECK);
    repo.fixed_by(&[FIX]);
    repo.run("run --fix --commits").exits(0);
    assert_eq!(repo.subjects_since_main(), ["Count", "fix: make the check test pass (pass 1)"]);
}
