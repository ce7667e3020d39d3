//! What a report says.

use super::*;

/// Without the ids and times that differ from run to run.
fn steady(text: &str) -> String {
    let text = regex::Regex::new(r"\b[0-9a-f]{8}\b").unwrap().replace_all(text, "HASH").into_owned();
    regex::Regex::new(r" +\d+ s +").unwrap().replace_all(&text, "  TIME  ").into_owned()
}

#[test]
fn the_text_tells_the_whole_loop() {
    let repo = eventful();
    repo.run("note -m 'Ask Kim about 32 bits'").exits(0);
    let expected = "\
Loop HASH on work: needs fixes (round 2 of 3)
Material findings are unresolved: b-2.

  Intent     Count the items
  Change     1 file, +1 -1 at round 1; 1 file, +3 -1 now, against main
  Findings   5 findings: 1 open, 1 deferred, 1 declined, 2 fixed
  Agreement  1 by both, 2 by a only, 1 by b only

Reviewers
  a  approve  model not reported  TIME  usage not reported
  b  changes  model not reported  TIME  usage not reported

Rounds
  Round 1  a changes, b changes; 5 raised, 0 resolved, 4 left open (1 file, +1 -1)
  Round 2  a approve, b changes; 0 raised, 3 resolved, 1 left open (1 file, +3 -1)

Open (1)
  b-2  should  app.py:13  Overflow is ignored. (disputed)
    Fix: check it
    Reason: it can on 32 bits

Deferred (1)
  a-3  nit  lib.py:20  Vague name

Declined (1)
  a-2  should  app.py:14  No cap on the count.
    Reason: Capped by the caller

Fixed (2 in 1 group)
  a-1    blocker  app.py:12  The count starts at one.
  = b-1  blocker  app.py:12  The count starts at one, not zero

Disputes
  a-2  No cap on the count.
    author, round 1, declined: Capped by the caller
    a, round 2, resolved: the caller does cap it
  b-2  Overflow is ignored.
    author, round 1, declined: It cannot overflow
    b, round 2, still open: it can on 32 bits

Checks
  unit  passed  on tree HASH

Notes
  Tester: Ask Kim about 32 bits

No approval covers the work.
Next: fix these and run `git review-loop round`, or answer with `git review-loop mark`.
";
    // Reviewers run at once, so either one's findings may come first.
    let sorted = |text: &str| {
        let sections = text.split("\n\n").map(|section| section.lines().map(str::to_owned).collect::<Vec<_>>());
        sections.map(|mut lines| (lines.sort(), lines).1).collect::<Vec<_>>()
    };
    let text = steady(&repo.run("report").exits(0).stdout);
    assert_eq!(sorted(&text), sorted(expected), "{text}");

    let markdown = repo.report_as("markdown");
    for line in [
        "## Review: needs fixes\n",
        "| a-2 | should | app.py:14 | No cap on the count. | Capped by the caller |\n",
        "  - author, round 1, declined: It cannot overflow\n  - b, round 2, still open: it can on 32 bits\n",
    ] {
        assert!(markdown.contains(line), "{markdown}");
    }
    assert_eq!(
        repo.report_as("pr-line"),
        "Reviewed in 2 rounds by a (model not reported) and b (model not reported): not approved (needs fixes); \
         5 findings: 1 open, 1 deferred, 1 declined, 2 fixed.\n"
    );
    assert_eq!(repo.run("report --json").exits(0).stdout, repo.report_as("json"));
    repo.run("report --json --format html").exits(2).says_on_stdout("different things");
    repo.run("report --format pdf").exits(2).says_on_stderr("pr-line");
}

#[test]
fn only_a_loop_that_converged_is_nice() {
    let (repo, reviewer) = changed(&[BLOCKER]);
    repo.reviewer("b", &[APPROVE]);
    repo.configure("[loop]\nnice_or_naughty = true");
    repo.run("run").exits(1);
    repo.run("report").says_on_stdout("NAUGHTY, needs fixes").says_on_stdout("0 by both, 1 by a only, 0 by b only");

    repo.run("accept a-1 -m 'Ships on Friday'").exits(0);
    for format in FORMATS {
        let report = repo.report_as(format);
        assert!(
            !report.contains("NICE") && !report.replace("\"consensus\": false", "").contains("consensus"),
            "{report}"
        );
    }
    repo.run("report").says_on_stdout("NAUGHTY, accepted").says_on_stdout("Reason: Ships on Friday");
    assert_eq!(repo.report_json("json")["approved"], true);

    reviewer.will_say(&[RESOLVED]);
    repo.run("mark a-1 open").exits(0);
    repo.change("count = 0");
    repo.run("round").exits(0);
    repo.run("report").says_on_stdout("NICE, converged");
    repo.change("count = 2");
    repo.run("report").says_on_stdout("NAUGHTY, needs review").says_on_stdout("No approval covers the work.");
}

#[test]
fn a_risk_that_was_taken_is_still_one_after_delivery() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.configure("[loop]\nnice_or_naughty = true");
    repo.run("run").exits(1);
    repo.run("accept a-1 -m later").exits(0);
    repo.commit("Count");
    repo.git("branch -f main work");
    repo.run("report").says_on_stdout("NAUGHTY, delivered with a risk taken").says_on_stdout("was delivered to main");
    // The branch has moved on, and the report is still that of its loop.
    repo.change("count = 5");
    assert_eq!(repo.state(), "none");
    repo.run("report").exits(0).says_on_stdout("delivered with a risk taken").says_on_stdout("a-1");
}

#[test]
fn every_format_lists_carries_and_summarized_files() {
    let (repo, _) = changed(&[APPROVE]);
    repo.write("Cargo.lock", "pins\n");
    repo.run("run").exits(0);
    repo.set_line("app.py", 1, "# a comment");
    repo.run("carry -m 'Only a comment'").exits(0);
    for format in FORMATS {
        let report = repo.report_as(format);
        assert!(report.contains("carried") && report.contains("name and size of Cargo.lock"), "{format}: {report}");
    }
}

#[test]
fn no_format_makes_a_failed_review_look_clean() {
    let (repo, _) = changed(&["#!/bin/sh\necho out of quota >&2; exit 1"]);
    repo.write(".env", "KEY=1\n");
    repo.run("run").exits(4);
    repo.run("report")
        .says_on_stdout("The round has no review by a.")
        .says_on_stdout("a failed in round 1")
        .says_on_stdout("left out .env");
    assert_eq!(repo.report_as("pr-line"), "Not reviewed: not approved (incomplete).\n");
    assert!(repo.report_as("quickfix").starts_with("not approved (incomplete)"));
    assert_eq!(repo.report_json("sarif")["runs"][0]["invocations"][0]["executionSuccessful"], false);
    assert_eq!(repo.report_json("rdjson")["diagnostics"][0]["severity"], "ERROR");
    assert!(repo.report_as("html").contains("<div class=\"outcome bad\"><strong>incomplete"));
}

#[test]
fn it_says_whether_the_approved_tree_is_committed_and_pushed() {
    let (repo, _) = changed(&[APPROVE]);
    repo.publish();
    repo.run("report").exits(2).says_on_stderr("has no loop");
    repo.run("start").exits(0);
    FORMATS.iter().for_each(|format| _ = repo.report_as(format));
    repo.run("report").says_on_stdout("Nobody has reviewed the work yet.");
    repo.run("round").exits(0);
    repo.run("report").says_on_stdout("is not committed.");
    repo.commit("Count");
    let tree = repo.git("rev-parse --short=8 HEAD^{tree}");
    repo.run("report").says_on_stdout(&format!("The approved tree {tree} is committed, and not pushed."));
    repo.git("push -u origin work");
    repo.run("report").says_on_stdout("is committed and pushed.");
    repo.run("abandon -m 'Not needed'").exits(0);
    repo.run("report")
        .exits(0)
        .says_on_stdout("Tester ended the loop unapproved: Not needed")
        .says_on_stdout("No approval covers");
}

#[test]
fn each_pass_of_the_fixer_has_a_line_between_its_rounds() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.commit("Count");
    repo.fixed_by(&[crate::fixer::FIX]);
    repo.configure("[loop]\ncommit = true");
    repo.run("run --fix").exits(0);
    let report = repo.report_json("json");
    let labels: Vec<&Value> = report["timeline"].as_array().unwrap().iter().map(|step| &step["label"]).collect();
    assert_eq!(labels, ["Round 1", "Fix pass 1", "Round 2"]);
    let commit = repo.git("rev-parse --short=8 HEAD");
    repo.run("report").says_on_stdout(&format!("Fix pass 1  given a-1; changed 1 file, +1 -1; committed as {commit}"));
}

#[test]
fn a_finding_that_was_dropped_on_the_same_code_is_not_called_fixed() {
    let first = format!("{BLOCKER}\na-2 [should] app.py:11 No cap");
    let (repo, _) = changed(&[&first, "a-1 resolved\na-2 resolved\nVERDICT: APPROVE"]);
    repo.run("run").exits(1);
    repo.run("mark a-2 declined -m capped").exits(0);
    repo.run("round").exits(0);
    repo.run("report").says_on_stdout("2 findings: 1 declined, 1 withdrawn");
}

#[test]
fn a_reviewer_that_was_replaced_stays_in_the_report() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    repo.reviewer("b", &[RESOLVED]);
    repo.run("amend --replace a=b -m 'Out of quota'").exits(0);
    repo.run("report")
        .says_on_stdout("a  replaced")
        .says_on_stdout("b  pending")
        .says_on_stdout("replace a with b): Out of quota");
}

#[test]
fn a_lower_grade_is_a_dispute_whose_other_side_is_still_due() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    repo.run("mark a-1 --severity nit -m 'Only a label'").exits(0);
    repo.run("report")
        .says_on_stdout("An answer is due from a.")
        .says_on_stdout("    author, round 1, calls it a nit: Only a label\n    a has yet to answer\n");
}

#[test]
fn a_loop_that_was_pruned_still_has_a_report() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    repo.run("abandon -m 'Not needed'").exits(0);
    repo.git("reset --hard");
    repo.run("prune").exits(0);
    repo.git("gc --prune=now");
    for format in FORMATS.iter().filter(|format| **format != "pr-line") {
        repo.run(&format!("report --format {format}")).exits(0).says_on_stdout("The count starts at one");
    }
    repo.run("stats").exits(0);
}
