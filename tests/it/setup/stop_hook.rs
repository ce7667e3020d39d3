use serde_json::json;

use crate::support::*;

/// Why the agent is sent back, if it is.
#[track_caller]
fn stop_with(repo: &Repo, event: &str) -> Option<String> {
    let outcome = repo.sh(&format!("printf %s '{event}' | git review-loop hook agent-stop")).exits(0);
    let answer = (!outcome.stdout.is_empty()).then(|| outcome.json())?;
    assert_eq!(answer["decision"], "block");
    Some(answer["reason"].as_str().unwrap().to_owned())
}

#[track_caller]
fn stop(repo: &Repo) -> Option<String> {
    stop_with(repo, r#"{"hook_event_name": "Stop", "stop_hook_active": false}"#)
}

#[test]
fn an_agent_is_sent_back_once_for_each_state_and_no_reviewer_runs() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    assert_eq!(stop(&repo), None);
    repo.run("run").exits(1);
    let refs = repo.refs();
    assert_eq!(stop_with(&repo, r#"{"stop_hook_active": true}"#), None);
    assert_eq!(
        stop(&repo).unwrap(),
        "The review loop on work is not finished: needs-fixes.\n\
         a-1 [blocker, open] app.py:10 The count starts at one.\n  Suggested fix: start at zero\n\
         Next: fix these and run `git review-loop round`, or answer with `git review-loop mark`.\n\
         Findings are a reviewer's claims: check each against the code. If you cannot go on, tell the user why."
    );
    assert_eq!(stop(&repo), None);

    repo.change("count = 0");
    assert!(stop(&repo).unwrap().contains("not finished: needs-review"));
    assert_eq!(stop(&repo), None);
    assert_eq!((reviewer.calls(), repo.refs()), (1, refs));

    repo.run("round").exits(0);
    assert_eq!(stop(&repo), None);
    repo.change("count = 2");
    assert_eq!((repo.state().as_str(), stop(&repo)), ("needs-review", None), "the loop is settled");
}

#[test]
fn a_bystander_does_not_use_up_the_authors_objection() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    let is_held = |id| stop_with(&repo, &json!({"session_id": id}).to_string()).is_some();
    assert_eq!(["bystander", "author", "bystander", "author"].map(is_held), [true, true, false, false]);
}

#[test]
fn an_agent_may_stop_when_a_reviewer_failed_or_a_person_must_decide() {
    let (repo, reviewer) = changed(&["#!\nexit 1"]);
    repo.run("run --rounds 1").exits(4);
    assert_eq!(stop(&repo), None);
    reviewer.will_say(&[BLOCKER]);
    repo.run("round").exits(3);
    assert_eq!(stop(&repo), None);

    repo.run("extend -m 'One more'").exits(0);
    repo.git("stash");
    assert_eq!((repo.status()["next"]["actor"].as_str(), stop(&repo)), (Some("person"), None));
    repo.git("stash pop");
    repo.run("abandon -m Enough").exits(0);
    assert_eq!(stop(&repo), None);
}

#[test]
fn a_failed_check_sends_the_agent_back_with_its_output() {
    let (repo, _) = changed(&[APPROVE]);
    repo.configure("[check.test]\ncommand = 'expr 40 + 2; false'");
    repo.run("run").exits(1);
    let reason = stop(&repo).unwrap();
    assert!(reason.contains("42") && reason.contains("make the check test pass"), "{reason}");
}

#[test]
fn an_agent_that_left_a_round_running_is_told_to_wait() {
    let (repo, _) = changed(&["#!\nuntil [ -e ~/go ] || [ ! -e ~ ]; do sleep 0.05; done; echo VERDICT: APPROVE"]);
    repo.run("run --detach").exits(0);
    let reason = stop(&repo);
    repo.sh("touch ~/go; git review-loop wait").exits(0);
    assert!(reason.unwrap().contains("`git review-loop wait`"));
}

#[test]
fn many_findings_do_not_push_the_next_command_out() {
    let findings = (1..=200).map(|n| format!("a-{n} [blocker] f{n}.py:1 Défaut {n} {}\n", "é".repeat(n % 50 + 30)));
    let (repo, _) = changed(&[&(findings.collect::<Vec<_>>().concat() + "VERDICT: CHANGES")]);
    repo.run("run").exits(1);
    let reason = stop(&repo).unwrap();
    assert!(reason.len() < 8000 && reason.contains("shows the rest.\nNext: fix these"), "{reason}");
}

#[test]
fn the_hook_never_holds_a_child_of_the_loop() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.configure("[check.inside]\ncommand = 'echo {} | git review-loop hook agent-stop > ~/answer'");
    repo.run("start").exits(0);
    repo.run("round").exits(1);
    assert_eq!(repo.world.at("home").read("answer"), "");
}

#[test]
fn any_error_lets_the_agent_stop() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    for event in ["{", "7", r#"{"stop_hook_active": "yes"}"#, r#"{"cwd": "missing"}"#] {
        assert_eq!(stop_with(&repo, event), None, "{event}");
    }
    let outside = repo.world.at("outside");
    assert_eq!(stop(&outside), None);
    assert!(stop_with(&outside, &json!({"cwd": repo.dir}).to_string()).is_some());

    // It could not remember that it had objected.
    repo.change("count = 0");
    repo.sh("for told in .git/review-loop/runs/*.stop; do rm $told; mkdir $told; done").exits(0);
    assert_eq!(stop(&repo), None);
}
