//! `mark ID fix-applied --proof COMMAND -- TESTFILE…`

use serde_json::json;

use crate::support::*;

const TEST: &str = "grep '^count' app.py && grep -qx 'count = 0' app.py\n";
const PROVE: &str = "mark a-1 fix-applied --proof 'sh tests/count.sh' -- tests/count.sh";

/// `a-1` was raised on `count = 1`. The working tree has its fix, and a new test.
fn fixed(later_replies: &[&str]) -> (Repo, Scripted) {
    let (repo, reviewer) = changed(&[&[BLOCKER], later_replies].concat());
    repo.run("run").exits(1);
    repo.change("count = 0");
    repo.write("tests/count.sh", TEST);
    (repo, reviewer)
}

#[test]
fn the_reviewer_gets_both_outputs_and_reports_give_the_command() {
    let (repo, reviewer) = fixed(&[RESOLVED]);
    let work = repo.git("status --porcelain");
    repo.run(PROVE).exits(0).says_on_stderr("  | count = 1\n").says_on_stdout("fix-applied");
    assert_eq!((repo.git("status --porcelain"), repo.state()), (work, "needs-review".to_owned()));

    repo.run("round").exits(0);
    let expected = "Before the fix:\n```\n$ sh tests/count.sh\ncount = 1\n[exit code 1]\n```\n\n\
        After the fix, on the code that you are reviewing:\n```\n$ sh tests/count.sh\ncount = 0\n[exit code 0]\n```\n";
    assert!(reviewer.brief(2).contains(expected), "{}", reviewer.brief(2));
    for command in ["show a-1", "report", "report --format markdown", "report --format html"] {
        repo.run(command).exits(0).says_on_stdout("sh tests/count.sh").says_on_stdout("failed before and passes now");
    }
    let proof = repo.run("report --json").json()["findings"][0]["proof"].take();
    assert_eq!([&proof["files"], &proof["before"]["exit_code"]], [&json!(["tests/count.sh"]), &json!(1)]);

    repo.change("count = 2");
    repo.run("report").says_on_stdout("failed before and passed on the earlier tree");
}

#[test]
fn a_proof_closes_nothing_and_is_gone_once_the_reviewer_rejects_it() {
    let (repo, _) = fixed(&[STILL_OPEN]);
    repo.run(PROVE).exits(0);
    repo.run("round").exits(1);
    assert_eq!(repo.status()["findings"][0]["proof"], json!(null));
    assert!(!repo.run("report").stdout.contains("passes now"));
}

#[test]
fn a_fresh_reviewer_gets_the_proof_too() {
    let (repo, reviewer) = changed(&[BLOCKER, APPROVE]);
    repo.configure("rereview = 'fresh'");
    repo.run("run").exits(1);
    repo.change("count = 0");
    repo.run("mark a-1 fix-applied --proof 'grep -x \"count = 0\" app.py'").exits(0);
    repo.write("more.py", "more\n");
    repo.run("round").exits(0);
    assert!(reviewer.brief(2).contains("After the fix, on code that has been edited since"));
}

#[test]
fn what_is_no_proof_is_refused_with_its_output_and_records_nothing() {
    let (repo, _) = fixed(&[]);
    let refs = repo.refs();
    for (words, error) in [
        (
            "fix-applied --proof 'echo always'",
            "passes without the fix, on the snapshot of a-1:\n$ echo always\nalways\n",
        ),
        ("fix-applied --proof 'echo never; exit 3'", "on the candidate:\n$ echo never; exit 3\nnever\n[exit code 3]"),
        ("fix-applied --proof tests/count.sh", "the proof could not run on the snapshot of a-1"),
        ("fix-applied --proof 'sh tests/count.sh' -- tests app.py", "nothing but the test files has changed"),
        ("fix-applied --proof 'sh tests/count.sh' -- .", "take in the whole project"),
        ("fix-applied --proof 'sh tests/count.sh' -- tests/cuont.sh", "the candidate has no file tests/cuont.sh"),
        ("declined -m no --proof true", "--proof goes only with the state fix-applied"),
        ("fix-applied -- tests/count.sh", "test files go only with --proof"),
    ] {
        repo.run(&format!("mark a-1 {words}")).exits(2).says_on_stderr(error);
    }
    assert_eq!(repo.refs(), refs);
    repo.run("mark -- a-1 fix-applied").exits(0);
}

#[test]
fn a_test_that_was_not_named_does_not_fail_by_being_absent() {
    let (repo, _) = fixed(&[]);
    let prove = "mark a-1 fix-applied --proof 'grep -q count tests/count.sh && sh tests/count.sh'";
    repo.write("tests/count.sh", "grep count app.py\n");
    repo.run(prove).exits(2).says_on_stderr("passes without the fix");
    repo.write("tests/count.sh", TEST);
    repo.run(prove).exits(0);
    let proof = repo.status()["findings"][0]["proof"].take();
    assert_eq!([&proof["files"], &proof["before"]["output"]], [&json!(["tests/count.sh"]), &json!("count = 1\n")]);
}

#[test]
fn the_test_that_a_finding_is_about_is_its_fix() {
    let (repo, _) = changed(&["[should] tests/count.sh:1 The test always fails.\nVERDICT: CHANGES"]);
    repo.write("tests/count.sh", "false\n");
    repo.run("run").exits(1);
    repo.write("tests/count.sh", "true\n");
    repo.run("mark a-1 fix-applied --proof 'sh tests/count.sh'").exits(0);
}

#[test]
fn each_finding_is_proven_on_its_own_snapshot() {
    let (repo, _) = fixed(&["a-1 still open: no\n[should] lib.py:3 A leak\nVERDICT: CHANGES"]);
    repo.run("round").exits(1);
    repo.set_line("lib.py", 3, "close()");
    let refs = repo.refs();
    repo.run(&PROVE.replace("a-1", "a-1 a-2")).exits(2).says_on_stderr("without the fix, on the snapshot of a-2");
    assert_eq!(repo.refs(), refs);

    repo.write("tests/count.sh", format!("{} && grep close lib.py", TEST.trim()));
    repo.sh("cd tests && git review-loop mark a-1 a-2 fix-applied --proof 'sh tests/count.sh' -- count.sh").exits(0);
    let findings = repo.status()["findings"].take();
    assert_eq!([0, 1].map(|index| &findings[index]["proof"]["before"]["output"]), ["count = 1\n", "count = 0\n"]);
}

#[test]
fn a_fetched_proof_is_shown_and_never_runs() {
    let (repo, _) = fixed(&[]);
    repo.publish();
    let runs = repo.world.path("runs");
    repo.run(&format!("mark a-1 fix-applied --proof 'echo ran >>{}; sh tests/count.sh' -- tests", runs.display()))
        .exits(0);
    repo.commit("Count");
    repo.git("push origin work");
    repo.run("sync").exits(0);

    let other = repo.world.clone_as("other");
    let reviewer = other.reviewer("a", &[RESOLVED]);
    other.git("switch work");
    other.run("sync --all").exits(0);
    other.run(&format!("round --adopt --loop {}", repo.status()["loop"].as_str().unwrap())).exits(0);
    assert!(reviewer.brief(1).contains("## Proofs of fixes"));
    assert_eq!(std::fs::read_to_string(runs).unwrap(), "ran\nran\n");
}

#[test]
fn the_format_page_names_every_field_of_a_proof() {
    let (repo, _) = fixed(&[]);
    repo.run(PROVE).exits(0);
    let proof = repo.run("log --json").json()["events"].as_array().unwrap().last().unwrap()["proof"].clone();
    for name in [&proof, &proof["before"]].into_iter().flat_map(|it| it.as_object().unwrap().keys()) {
        assert!(include_str!("../../docs/internals/format.md").contains(&format!("`{name}`")), "{name}");
    }
}
