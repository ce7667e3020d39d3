//! Reviewers who answer through `brief` and `submit`.

use crate::support::*;
use crate::terminal::on_terminal;

fn with_lead() -> Repo {
    let repo = World::new().project();
    repo.configure("[reviewer.lead]\nmanual = true");
    repo.change("count = 1");
    repo
}

fn submit(repo: &Repo, flags: &str, reply: &str) -> Outcome {
    repo.sh(&format!("printf '%s\\n' '{reply}' | git review-loop submit lead {flags}"))
}

#[test]
fn a_manual_reviewer_leads_a_loop_to_its_end() {
    let repo = with_lead();
    repo.run("run").exits(4).says_on_stdout("lead  pending").says_on_stdout("git review-loop brief lead");
    submit(&repo, "", APPROVE).exits(2).says_on_stderr("git review-loop brief lead");
    repo.run("brief lead").exits(0).says_on_stdout("+count = 1");
    submit(&repo, "", "Fine by me").exits(4);
    submit(&repo, "", BLOCKER).exits(1).says_on_stdout("lead-1");
    submit(&repo, "", APPROVE).exits(2);
    repo.run("brief lead").exits(2).says_on_stderr("nobody is asked twice");

    repo.change("count = 0");
    repo.run("brief lead").exits(0).says_on_stdout("-count = 1\n+count = 0");
    let saved_on_windows: Vec<u8> =
        "\u{feff}lead-1 resolved\r\nVERDICT: APPROVE\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    repo.write("../reply.txt", saved_on_windows);
    repo.run("submit lead ../reply.txt").exits(0).says_on_stdout("converged (round 2 of 3)");
}

#[test]
fn a_reply_never_approves_edits_made_since_its_brief() {
    let repo = with_lead();
    repo.run("start").exits(0);
    repo.run("brief lead").exits(0);
    repo.change("count = 2");
    repo.run("round").exits(4);
    submit(&repo, "", APPROVE).exits(4);
    repo.run("brief lead").exits(0).says_on_stdout("-count = 1\n+count = 2");
}

#[test]
fn a_reply_that_names_its_brief_counts_for_that_one() {
    let repo = with_lead();
    repo.run("start").exits(0);
    let first = repo.run("brief lead --json").exits(0).json()["id"].as_str().unwrap().to_owned();
    repo.change("count = 2");
    repo.run("brief lead").exits(0);
    submit(&repo, "", APPROVE)
        .exits(2)
        .says_on_stderr("briefs of different code")
        .says_on_stderr("submit lead --brief");
    submit(&repo, &format!("--brief {first}"), APPROVE).exits(4);
    submit(&repo, "", APPROVE).exits(0);
}

#[test]
fn only_runs_one_reviewer_and_the_round_waits_for_the_others() {
    let (repo, a) = changed(&[APPROVE]);
    let b = repo.reviewer("b", &[APPROVE]);
    repo.run("start").exits(0);
    let preview = repo.run("brief b").exits(0).stdout;
    repo.run("round --only a").exits(4).says_on_stdout("b  pending");
    repo.run("round --only a").exits(4).says_on_stderr("Nothing to run");
    repo.run("round --only b").exits(0).says_on_stdout("round 1 of 3");
    assert_eq!((a.calls(), b.calls(), b.brief(1)), (1, 1, preview));
}

#[test]
fn a_person_rejects_in_prose_and_approves_with_a_flag() {
    let repo = with_lead();
    repo.run("run").exits(4);
    repo.run("submit lead --approve").exits(2).says_on_stderr("git review-loop brief lead");
    repo.run("brief lead").exits(0);
    submit(&repo, "", "The count must start at zero.\nVERDICT: CHANGES").exits(1).says_on_stdout("must start at zero");

    repo.change("count = 0");
    repo.run("brief lead").exits(0);
    repo.run("submit lead --approve ../reply").exits(2);
    submit(&repo, "", "lead-1 resolved, except for POST\nVERDICT: APPROVE")
        .exits(4)
        .says_on_stdout("git review-loop submit lead --brief");
    repo.run("submit lead --approve").exits(0).says_on_stdout("converged");
    assert_eq!(repo.findings(), ["lead-1 should resolved"]);
}

fn awaiting_an_answer() -> Repo {
    let repo = with_lead();
    repo.run("start").exits(0);
    repo.run("brief lead").exits(0);
    submit(&repo, "", BLOCKER).exits(1);
    repo.change("count = 0");
    repo.run("brief lead").exits(0);
    repo
}

#[test]
fn a_script_that_gives_a_reason_for_resolved_submits_once() {
    let repo = awaiting_an_answer();
    submit(&repo, "", "lead-1 resolved, except for POST\nVERDICT: APPROVE").exits(4);
    submit(&repo, "", "lead-1 resolved: it starts at zero\nVERDICT: APPROVE").exits(0);
}

#[test]
fn on_a_terminal_words_after_resolved_close_a_finding_only_once_they_are_confirmed() {
    let reservation = "lead-1 resolved: GET is capped. POST can wait for ever.\nVERDICT: APPROVE";
    let with_a_finding = "lead-1 resolved: capped\n[should] app.py:20 It leaks.\nVERDICT: CHANGES";
    for (first, second, exit, findings) in [
        (reservation, "lead-1 still open: POST\nVERDICT: CHANGES", 1, &["lead-1 blocker open"][..]),
        (reservation, reservation, 0, &["lead-1 blocker resolved"]),
        (with_a_finding, "lead-1 resolved\nVERDICT: APPROVE", 1, &["lead-1 blocker open", "lead-2 should open"]),
    ] {
        let repo = awaiting_an_answer();
        let screen = on_terminal(&repo, &format!("echo '{first}' | git review-loop submit lead; [ $? = 4 ]"));
        assert!(screen.contains("reservation"), "{screen}");
        submit(&repo, "", second).exits(exit);
        assert_eq!(repo.findings(), findings);
    }
}
