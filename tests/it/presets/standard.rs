use super::{install, reviewers, unconfigured};
use crate::support::*;

#[test]
fn with_no_config_the_first_installed_agent_reviews_and_later_rounds_are_deltas() {
    let repo = unconfigured();
    repo.run("run").exits(2).says_on_stderr("there is no reviewer");
    let claude = install(&repo, "claude", &[BLOCKER, "claude-1 resolved\nVERDICT: APPROVE"]);
    let run = repo.run("run").exits(1);
    assert_eq!(run.stdout, repo.run("status").stdout);
    assert_eq!(reviewers(&repo), ["claude"]);

    repo.change("count = 0");
    let run = repo.run("run").exits(0);
    assert_eq!(run.stdout, repo.run("report").stdout);
    assert!(claude.brief(2).contains("-count = 1\n+count = 0\n"));
    assert_eq!(repo.status()["preset"], "standard");
}

#[test]
fn a_dispute_that_is_upheld_twice_is_stuck_until_a_person_accepts_it() {
    let (repo, _) = changed(&[BLOCKER, STILL_OPEN]);
    repo.run("run --rounds 5").exits(1);
    repo.run("mark a-1 declined -m 'The header counts'").exits(0);
    repo.run("run --rounds 5").exits(1);
    repo.run("mark a-1 declined -m 'See lib.py:4'").exits(0);
    repo.run("run").exits(3).says_on_stdout("See lib.py:4").says_on_stdout("the last item is still skipped");
    assert_eq!(repo.state(), "stuck");
    repo.run("accept a-1 -m 'Known'").exits(0);
    assert_eq!(repo.run("run --json").exits(0).json()["state"], "accepted");
}

#[test]
fn the_budget_is_three_rounds_or_five_for_a_risky_finding() {
    for (finding, budget) in [(BLOCKER.to_owned(), 3), (BLOCKER.replace("[blocker]", "[blocker security]"), 5)] {
        let (repo, reviewer) = changed(&[&finding, STILL_OPEN]);
        for round in 1..=budget + 1 {
            repo.change(&format!("count = {round}"));
            repo.run("run").exits(if round < budget { 1 } else { 3 });
        }
        assert_eq!((repo.state().as_str(), reviewer.calls()), ("exhausted", budget));
    }
}

#[test]
fn a_failed_check_or_reviewer_is_no_approval() {
    let (repo, reviewer) = changed(&["#!/bin/sh\nexit 1"]);
    repo.configure("[check.test]\ncommand = \"grep 'count = 0' app.py\"");
    assert_eq!(repo.run("run --json").exits(1).json()["state"], "checks-failed");
    assert_eq!(reviewer.calls(), 0);
    repo.change("count = 0");
    assert_eq!(repo.run("run --json").exits(4).json()["state"], "incomplete");
}
