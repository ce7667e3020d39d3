//! A spent budget is never approval.

use serde_json::json;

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

/// Puts a `codex` on the PATH that gives these replies in turn, each for 600 tokens.
fn codex_says(repo: &Repo, replies: &[&str]) -> Scripted {
    let events = |reply: &&str| {
        let message = json!({"type": "item.completed", "item": {"type": "agent_message", "text": reply}});
        format!(
            "{message}\n{}\n",
            json!({"type": "turn.completed", "usage": {"input_tokens": 500, "output_tokens": 100}})
        )
    };
    let events: Vec<String> = replies.iter().map(events).collect();
    let codex = Scripted::new(&repo.world, &events.iter().map(String::as_str).collect::<Vec<_>>());
    let command: Vec<String> = serde_json::from_str(&codex.command()).unwrap();
    let program = repo.world.path("bin/codex");
    repo.sh(&format!("printf '#!/bin/sh\\nexec {}\\n' >{1} && chmod +x {1}", command.join(" "), program.display()))
        .exits(0);
    codex
}

#[test]
fn usage_past_max_tokens_exhausts_the_loop_until_a_person_extends_it() {
    let (repo, _) = changed(&[]);
    repo.configure("[loop]\nreviewers = ['codex']\nmax_tokens = 1_000\nrounds = 9");
    let still_open = "codex-1 still open: no\nVERDICT: CHANGES";
    let codex = codex_says(
        &repo,
        &["VERDICT: CHANGES\n[blocker] app.py:10 Wrong", still_open, still_open, "codex-1 resolved\nVERDICT: APPROVE"],
    );
    let round = |step: u32| {
        repo.change(&format!("count = {step}"));
        repo.run("run")
    };
    round(1).exits(1);
    assert_eq!(repo.format(), 2);
    round(2).exits(3).says_on_stdout("usage has passed `max_tokens`");
    round(3).exits(3);
    repo.run("report").says_on_stdout("1200 tokens were reported, and `max_tokens` is 1000");
    repo.run("extend -m more").exits(0);
    round(3).exits(3);
    repo.run("extend -m more").exits(0);
    // An approval that was paid for stands.
    round(4).exits(0);
    assert_eq!(codex.calls(), 4);
}

#[test]
fn failed_attempts_count_toward_max_tokens() {
    let (repo, _) = changed(&[]);
    repo.configure("[loop]\nreviewers = ['codex']\nmax_tokens = 1_000");
    let codex = codex_says(&repo, &["VERDICT: UNABLE no idea"]);
    repo.run("run").exits(4);
    repo.run("round").exits(3);
    repo.run("round").exits(3);
    assert_eq!(codex.calls(), 2);
}
