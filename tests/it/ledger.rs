//! A finding leaves only by a recorded decision.

use crate::support::*;

#[test]
fn a_declined_blocker_stays_a_dispute_until_its_reviewer_resolves_it() {
    let (repo, a) = changed(&[BLOCKER, RESOLVED]);
    let b = repo.reviewer("b", &[APPROVE]);
    repo.run("run").exits(1);
    repo.run("mark a-1 declined -m 'Lua counts from one'").exits(0);
    repo.run("status --exit-code").exits(1).says_on_stdout("needs review");
    repo.run("round").exits(0).says_on_stdout("converged (round 2 of 3)");
    assert!(a.brief(2).contains("author, declined: Lua counts from one") && !a.brief(2).contains("+count"));
    assert_eq!(b.calls(), 1);
    repo.run("show a-1")
        .exits(0)
        .says_on_stdout(">    10 | count = 1")
        .says_on_stdout("Lua counts from one")
        .says_on_stdout("reviewer a: resolved");
}

#[test]
fn a_dispute_upheld_twice_is_stuck_and_accept_ends_it_as_accepted() {
    let (repo, a) = changed(&[BLOCKER, STILL_OPEN]);
    repo.run("run").exits(1);
    repo.run("mark a-1 declined -m 'Lua counts from one'").exits(0);
    repo.run("round").exits(1).says_on_stdout("needs fixes");
    repo.run("mark a-1 declined -m 'It really does'").exits(0);
    repo.run("round")
        .exits(3)
        .says_on_stdout("stuck")
        .says_on_stdout("author: It really does")
        .says_on_stdout("a: the last item is still skipped");

    repo.run("mark a-1 declined -m again").exits(2).says_on_stderr("accept a-1");
    repo.run("round").exits(3).says_on_stderr("Nothing to run");
    assert_eq!(a.calls(), 3);
    let next = repo.status()["next"].clone();
    assert_eq!(next["actor"], "person");
    repo.sh(next["command"].as_str().unwrap()).exits(0);
    assert_eq!(repo.run("round --json").exits(0).json()["state"], "accepted");

    a.will_say(&[APPROVE]);
    repo.set_line("lib.py", 3, "delay = 1");
    assert_eq!(repo.run("round --json").exits(0).json()["state"], "accepted");
}

#[test]
fn asking_again_with_nothing_changed_starts_no_reviewer() {
    let (repo, a) = changed(&[BLOCKER, APPROVE]);
    repo.run("run").exits(1);
    let before = repo.refs();
    repo.run("round").exits(1).says_on_stderr("Nothing to run");
    repo.run("run").exits(1);
    assert_eq!(repo.refs(), before);
    for command in ["mark a-1 fix-applied", "mark a-1 --severity should", "note -m hm", "extend -m more"] {
        repo.run(command).exits(0);
        repo.run("round").exits(1);
    }
    repo.commit("Count");
    repo.run("run -m 'Another intent'").exits(1);
    assert_eq!((a.calls(), &repo.status()["rounds"]["used"]), (1, &1.into()));
}

#[test]
fn a_delta_approval_must_answer_each_material_finding() {
    let (repo, a) = changed(&[BLOCKER, APPROVE]);
    repo.run("run").exits(1);
    repo.change("count = 0");
    repo.run("round").exits(4).says_on_stdout("does not answer a-1");
    assert_eq!((a.calls(), repo.findings()), (3, vec!["a-1 blocker open".to_owned()]));
}

#[test]
fn only_its_own_reviewer_resolves_a_finding() {
    let (repo, _) = changed(&[BLOCKER, STILL_OPEN]);
    repo.reviewer("b", &[APPROVE, RESOLVED]);
    repo.run("run").exits(1);
    repo.change("count = 0");
    repo.run("round").exits(1);
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
}

#[test]
fn a_fresh_reviewer_sees_only_its_disputes_and_resolves_by_silence() {
    let first = "VERDICT: CHANGES\n[blocker] app.py:10 The count starts at one\n[should] lib.py:3 No cap on the delay\n[nit] app.py:2 A vague name";
    let (repo, a) = changed(&[first, "VERDICT: CHANGES\n[blocker] app.py:11 The count starts at one.", APPROVE]);
    repo.configure("rereview = \"fresh\"");
    repo.run("run").exits(1);
    repo.run("mark a-1 declined -m 'Lua counts from one'").exits(0);
    repo.run("round").exits(1);
    let brief = a.brief(2);
    assert!(
        brief.contains("+count = 1") && brief.contains("Lua counts from one") && !brief.contains("No cap"),
        "{brief}"
    );
    assert_eq!(repo.findings(), ["a-1 blocker open", "a-2 should resolved", "a-3 nit open"]);

    repo.change("count = 0");
    repo.run("round").exits(0);
    assert_eq!(repo.findings(), ["a-1 blocker resolved", "a-2 should resolved", "a-3 nit open"]);
}

#[test]
fn an_accepted_risk_that_is_raised_again_stays_accepted() {
    let (repo, _) = changed(&[BLOCKER, "VERDICT: CHANGES\n[blocker] app.py:12 Count starts at one"]);
    repo.configure("rereview = \"fresh\"");
    repo.run("run").exits(1);
    repo.run("accept a-1 -m fine").exits(0);
    repo.set_line("lib.py", 3, "delay = 1");
    repo.run("round").exits(0).says_on_stdout("accepted");
    assert_eq!(repo.findings(), ["a-1 blocker accepted-risk"]);
}

#[test]
fn lowering_a_material_finding_is_a_dispute_and_raising_a_nit_ends_the_approval() {
    let (repo, a) = changed(&[BLOCKER, "a-1 resolved\n[nit] lib.py:3 A vague name\nVERDICT: APPROVE"]);
    repo.run("run").exits(1);
    repo.run("mark a-1 --severity nit -m 'Only a label'").exits(0).says_on_stdout("disputed as a nit");
    repo.run("status --exit-code").exits(1);
    repo.run("round").exits(0);
    assert!(a.brief(2).contains("asks to lower it to nit: Only a label"));

    repo.commit("Count");
    repo.run("verify").exits(0);
    repo.run("mark a-2 --severity should").exits(0).says_on_stdout("needs fixes");
    repo.run("verify").exits(1);
}

#[test]
fn agreement_is_shown_and_a_duplicate_is_still_answered_by_its_reviewer() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    let theirs = "VERDICT: CHANGES\n[should] app.py:10 The count starts at one, not zero\n[should] lib.py:3 Off by one";
    repo.reviewer("b", &[theirs, "b-1 resolved\nb-2 still open: no\nVERDICT: CHANGES"]);
    repo.run("run").exits(1).says_on_stdout("= b-1");
    repo.run("mark b-2 duplicate --of a-1").exits(0).says_on_stdout("= b-2");
    assert_eq!(repo.run("show a-1 --json").exits(0).json()["agrees_with"], serde_json::json!(["b-1", "b-2"]));
    repo.change("count = 0");
    repo.run("round").exits(1).says_on_stdout("b-2");
}

#[test]
fn the_authors_own_finding_blocks_until_they_close_it() {
    let (repo, a) = changed(&[APPROVE]);
    repo.commit("Count");
    repo.run("run").exits(0);
    repo.run("raise app.py:10 -m 'What about zero items?'").exits(0).says_on_stdout("owner-1  should  open  app.py:10");
    repo.run("verify").exits(1);
    repo.run("round").exits(1).says_on_stdout("mark owner-1 resolved");
    repo.run("mark owner-1 declined -m 'Never empty'").exits(0).says_on_stdout("converged");
    repo.run("verify").exits(0);
    assert_eq!(a.calls(), 1);
}

#[test]
fn closing_a_finding_on_other_code_does_not_approve_the_old_tree() {
    let (repo, a) = changed(&[APPROVE]);
    repo.commit("Count");
    repo.run("run").exits(0);
    repo.run("raise -m 'Zero items'").exits(0);
    repo.change("count = 0");
    repo.run("mark owner-1 resolved").exits(0);
    repo.run("verify").exits(1);

    repo.git("checkout app.py");
    repo.run("status --exit-code").exits(1);
    repo.run("round").exits(0);
    assert_eq!(a.calls(), 1);
}

#[test]
fn growth_and_findings_that_a_fix_caused_are_pointed_out() {
    let second = "a-1 resolved\n[should] fix.py:5 A new leak\n[should] lib.py:3 An old one\n[nit] gone.py:1 Nowhere\nVERDICT: CHANGES";
    let (repo, _) = changed(&[BLOCKER, second]);
    repo.run("run").exits(1);
    repo.write("fix.py", lines("fix", 21));
    assert!(!repo.run("diff --delta").exits(0).says_on_stdout("+fix 21").stdout.contains("count"));
    let outcome = repo.run("round").exits(1).says_on_stderr("grown from 2 to 23 lines");
    outcome
        .says_on_stdout("A new leak (caused by a fix)\n")
        .says_on_stdout("An old one\n")
        .says_on_stdout("Nowhere (place not in the snapshot)");
}

#[test]
fn a_nit_with_a_like_title_does_not_lower_a_blocker_that_is_still_open() {
    let (repo, _) = changed(&[BLOCKER, &format!("{STILL_OPEN}\n[nit] app.py:25 The count starts at one in the test")]);
    repo.run("run").exits(1);
    repo.change("count = 2");
    repo.run("round").exits(1);
    assert_eq!(repo.findings(), ["a-1 blocker open", "a-2 nit open"]);
}

#[test]
fn another_defect_with_a_like_title_does_not_hide_behind_an_accepted_risk() {
    let blocker =
        |line, name| format!("VERDICT: CHANGES\n[blocker] app.py:{line} SQL injection in the query of {name}");
    for rereview in ["delta", "fresh"] {
        let (repo, _) = changed(&[&blocker(10, "get_user"), &blocker(25, "delete_user")]);
        repo.configure(&format!("rereview = '{rereview}'"));
        repo.run("run").exits(1);
        repo.run("accept a-1 -m fine").exits(0);
        repo.set_line("app.py", 25, "delete");
        repo.run("round").exits(1);
        assert_eq!(repo.findings(), ["a-1 blocker accepted-risk", "a-2 blocker open"]);
    }
}

#[test]
fn a_graver_finding_with_the_same_title_does_not_hide_behind_an_accepted_risk() {
    let finding = |severity, line| format!("VERDICT: CHANGES\n[{severity}] app.py:{line} The input is not checked");
    for rereview in ["delta", "fresh"] {
        let (repo, _) = changed(&[&finding("should", 10), &finding("blocker", 25), &finding("blocker", 10)]);
        repo.configure(&format!("rereview = '{rereview}'"));
        repo.run("run").exits(1);
        repo.run("accept a-1 -m fine").exits(0);
        repo.set_line("app.py", 25, "delete");
        repo.run("round").exits(1);
        assert_eq!(repo.findings(), ["a-1 should accepted-risk", "a-2 blocker open"]);
        repo.change("count = 2");
        repo.run("round").exits(1);
        assert_eq!(repo.findings()[0], "a-1 blocker open");
    }
}

#[test]
fn a_new_finding_does_not_replace_one_that_the_same_reply_keeps_open() {
    for (severity, title) in [("nit", "The count starts at one"), ("should", "The count starts at one again")] {
        let (repo, _) = changed(&[BLOCKER, &format!("{STILL_OPEN}\n[{severity}] app.py:25 {title}")]);
        repo.run("run").exits(1);
        repo.change("count = 2");
        repo.run("round").exits(1);
        assert_eq!(repo.findings(), ["a-1 blocker open".to_owned(), format!("a-2 {severity} open")]);
    }
}

#[test]
fn the_authors_fix_in_another_clone_ends_an_approval_whichever_sorts_first() {
    for late in 0..2 {
        let (repo, _) = changed(&[APPROVE]);
        repo.publish();
        repo.commit("Count");
        repo.sh("git push origin work; git review-loop start; git review-loop sync").exits(0);
        let other = repo.world.clone_as("other");
        other.sh("git switch work; git review-loop sync").exits(0);
        [&repo, &other][late].sh("for n in 1 2 3 4; do git review-loop note -m later; done").exits(0);

        repo.run("round").exits(0);
        other.run("raise -m 'Zero items'").exits(0);
        other.change("count = 0");
        other.sh("git review-loop mark owner-1 resolved; git review-loop sync").exits(0);
        repo.run("sync").exits(0);
        repo.run("verify").exits(1);
    }
}
