//! A spent budget is never approval.

use crate::support::*;

fn edit_and_round(repo: &Repo, step: u32) -> Outcome {
    repo.change(&format!("count = {step}"));
    repo.run("run")
}

#[test]
fn three_rounds_exhaust_the_budget_until_a_person_extends_it() {
    let (repo, a) = changed(&[BLOCKER, STILL_OPEN, STILL_OPEN, RESOLVED]);
    edit_and_round(&repo, 1).exits(1);
    edit_and_round(&repo, 2).exits(1);
    edit_and_round(&repo, 3).exits(3).says_on_stdout("exhausted (round 3 of 3)").says_on_stdout("accept a-1");
    edit_and_round(&repo, 4).exits(3);
    assert_eq!(a.calls(), 3);
    repo.sh(repo.status()["next"]["command"].as_str().unwrap()).exits(0);
    repo.run("round").exits(0).says_on_stdout("converged (round 4 of 4)");
}

#[test]
fn accept_ends_an_exhausted_loop_only_on_the_reviewed_candidate() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run --rounds 1").exits(3);
    repo.change("count = 2");
    repo.run("accept a-1 -m fine").exits(0).says_on_stdout("exhausted");
    repo.change("count = 1");
    repo.run("round").exits(0).says_on_stdout("accepted");
}

#[test]
fn a_risky_finding_earns_five_rounds_and_a_grant_outlasts_them() {
    let risky = "VERDICT: CHANGES\n[blocker security] app.py:10 Raw input\n[should] lib.py:3 No cap";
    let both = "a-1 still open: no\na-2 still open: no\nVERDICT: CHANGES";
    let (repo, _) = changed(&[risky, both]);
    (1..5).for_each(|step| drop(edit_and_round(&repo, step).exits(1)));
    edit_and_round(&repo, 5).exits(3).says_on_stdout("round 5 of 5");
    repo.run("extend 2 -m more").exits(0);
    repo.run("accept a-1 -m fine").exits(0).says_on_stdout("needs fixes (round 5 of 7)");
}

#[test]
fn the_count_starts_again_after_the_loop_was_settled() {
    let (repo, a) = changed(&[APPROVE]);
    repo.run("run --rounds 1").exits(0);
    repo.set_line("lib.py", 3, "delay = 1");
    repo.run("round").exits(0).says_on_stdout("round 2, 1 of 1 used");
    assert!(a.brief(2).contains("+delay = 1") && !a.brief(2).contains("+count = 1"));
}

#[test]
fn two_rounds_that_leave_the_same_findings_are_a_plateau() {
    let (repo, _) = changed(&[BLOCKER, STILL_OPEN]);
    repo.configure("[loop]\nplateau = true");
    edit_and_round(&repo, 1).exits(1);
    edit_and_round(&repo, 2).exits(3).says_on_stdout("plateau");
    repo.change("count = 3");
    assert_eq!(repo.state(), "needs-review");
}
