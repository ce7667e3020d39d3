use super::unconfigured;
use crate::fixer::FIX;
use crate::support::*;

const EDIT: &str = "#!/bin/sh\necho more >>app.py";

fn finding(title: &str) -> String {
    format!(
        "### Finding: {title}\n**Severity:** low\n**File:** app.py:10\n**Description:** Why.\n**Fix approach:** How."
    )
}

fn set_up(replies: &[&str], pass: &str) -> (Repo, Scripted, Scripted) {
    let repo = unconfigured();
    repo.commit("Count");
    let (reviewer, fixer) = (repo.reviewer("a", replies), repo.fixed_by(&[pass]));
    (repo, reviewer, fixer)
}

#[test]
fn even_a_nit_is_fixed_and_committed_and_each_round_is_fresh() {
    let (repo, reviewer, fixer) = set_up(&[&finding("A dull name"), "NO_FINDINGS"], FIX);
    let run = repo.run("run --preset autofix").exits(0);
    assert_eq!(repo.subjects_since_main(), ["Count", "fix: address review findings (pass 1)"]);
    assert!(fixer.brief(1).contains("a-1 [nit] app.py:10 A dull name\n  detail: Why.\n  suggested fix: How."));
    let again = reviewer.brief(2);
    assert!(again.contains("-app 10\n+count = 0\n") && again.contains("NO_FINDINGS") && !again.contains("dull"));
    assert_eq!(run.stdout, repo.run("report").stdout);
}

#[test]
fn a_clean_change_needs_no_pass() {
    let (repo, _, fixer) = set_up(&["NO_FINDINGS"], FIX);
    repo.run("run --preset autofix").exits(0);
    assert_eq!((fixer.calls(), repo.subjects_since_main().len()), (0, 1));
}

#[test]
fn the_same_findings_twice_are_a_plateau() {
    let (repo, reviewer, fixer) = set_up(&[&finding("A dull name")], EDIT);
    repo.run("run --preset autofix").exits(3).says_on_stdout("A dull name");
    repo.run("run").exits(3);
    assert_eq!((repo.state().as_str(), reviewer.calls(), fixer.calls()), ("plateau", 2, 1));
}

#[test]
fn the_cap_is_five_rounds_and_the_summary_has_a_line_for_each_pass() {
    let titles = ["A dull name", "Off by one", "No test", "Unused import", "Wrong docs"].map(finding);
    let (repo, reviewer, fixer) = set_up(&titles.each_ref().map(String::as_str), EDIT);
    let run = repo.run("run --preset autofix").exits(3);
    assert_eq!((repo.state().as_str(), reviewer.calls(), fixer.calls()), ("exhausted", 5, 4));
    let commits = repo.git("log --format=%h --abbrev=8 --grep=^fix: main..");
    assert_eq!(commits.lines().filter(|commit| run.stdout.contains(commit)).count(), 4, "{run}");
}

#[test]
fn a_check_that_fails_after_a_pass_ends_it() {
    // The first fails before any review too, and gets its one pass.
    for passes_on in ["count = 9", "count = 1"] {
        let (repo, _, fixer) = set_up(&[&finding("A dull name")], FIX);
        repo.configure(&format!("[check.test]\ncommand = \"grep '{passes_on}' app.py || {{ seq 41 42; false; }}\""));
        let run = repo.run("run --preset autofix").exits(1);
        assert!(run.to_string().lines().any(|line| line.trim() == "42"), "{run}");
        assert_eq!((repo.state().as_str(), fixer.calls()), ("checks-failed", 1));
        assert_eq!(repo.subjects_since_main(), ["Count"]);
    }
}
