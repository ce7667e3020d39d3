//! A reply in doubt goes back to its reviewer, and nothing that it says is lost.

use crate::support::*;

const IN_PROSE: &str = "This cannot merge: app.py:10 drops the last row.\n\n\
                        a-1 [nit] app.py:12 The name is vague.\nVERDICT: CHANGES";

#[test]
fn a_reply_in_doubt_goes_back_without_the_diff_and_its_restatement_replaces_it() {
    let (repo, reviewer) = changed(&[IN_PROSE, BLOCKER]);
    repo.run("run").exits(1).says_on_stderr("a: asking it to restate its reply");
    assert_eq!((repo.findings(), reviewer.calls()), (vec!["a-1 blocker open".to_owned()], 2));
    let (first, second) = (reviewer.brief(1), reviewer.brief(2));
    assert!(second.contains(IN_PROSE) && second.ends_with(&first[first.rfind("## Your reply").unwrap()..]));
    assert!(first.contains("+count = 1") && !second.contains("count = 1"));
    repo.run("show --round 1").exits(0).says_on_stdout("This cannot merge").says_on_stdout("starts at one");
}

#[test]
fn a_rejection_that_is_not_restated_is_a_finding_that_its_reviewer_answers() {
    for second in [IN_PROSE, APPROVE, "#!\nexit 1"] {
        let (repo, reviewer) = changed(&[IN_PROSE, second, "a-2 resolved\nVERDICT: APPROVE"]);
        repo.run("run").exits(1).says_on_stdout("This cannot merge");
        assert_eq!(repo.findings(), ["a-1 nit open", "a-2 should open"]);
        repo.change("count = 0");
        repo.run("round").exits(0);
        assert!(reviewer.brief(3).contains("drops the last row"));
    }
}

#[test]
fn words_after_resolved_are_asked_about() {
    let hedged = "a-1 resolved: GET counts from zero. POST is another matter.\nVERDICT: APPROVE";
    for (second, exit) in [(STILL_OPEN, 1), (RESOLVED, 0), ("#!\nexit 1", 4)] {
        let (repo, reviewer) = changed(&[BLOCKER, hedged, second]);
        repo.run("run").exits(1);
        repo.change("count = 0");
        repo.run("round").exits(exit);
        assert!(reviewer.brief(3).contains("wholly fixed") && reviewer.brief(3).contains("a-1 (blocker) app.py:10"));
    }
}

#[test]
fn a_reviewer_that_edits_its_checkout_while_it_restates_has_failed() {
    let (repo, _) = changed(&[IN_PROSE, &format!("#!\necho x >>lib.py; echo '{BLOCKER}'")]);
    repo.run("run").exits(4).says_on_stdout("it changed lib.py in its checkout");
}

#[test]
fn a_path_with_spaces_is_a_place_if_the_snapshot_has_it() {
    let (repo, _) =
        changed(&["[should] read me.md:1 Dead link.\n[should] Crash in app.py:10 at once.\nVERDICT: CHANGES"]);
    repo.write("read me.md", "text\n");
    repo.git("add -A");
    repo.run("run").exits(1);
    let findings = &repo.run("report --json").json()["findings"];
    assert_eq!((&findings[0]["file"], &findings[0]["title"]), (&"read me.md".into(), &"Dead link.".into()));
    assert!(findings[1]["file"].is_null(), "{findings:#}");
}

#[test]
fn a_pass_with_no_evidence_for_the_rubric_is_a_limitation() {
    let pass = |evidence: &str| {
        format!(r#"{{"verdict": "PASS", "findings": [], "checks": [{{"result": "PASS", "evidence": "{evidence}"}}]}}"#)
    };
    let (repo, _) = changed(&[&pass("")]);
    repo.reviewer("b", &[&pass("app.py:10 is a constant")]);
    repo.configure("[loop]\nrubric = true\nreply = 'json'");
    repo.run("run --reviewer a --reviewer b").exits(0);
    let report = repo.run("report --json").json();
    let listed = report["limitations"].as_array().unwrap().iter().filter(|limit| limit["kind"] == "no-evidence");
    assert_eq!(Vec::from_iter(listed.map(|limit| &limit["text"])), ["a approved with no evidence for the rubric"]);
}
