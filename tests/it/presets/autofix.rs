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

#[test]
fn without_a_check_a_failed_validation_stops_the_run_before_the_commit() {
    let pass = format!("{FIX}echo 'VALIDATION: failed test_count'");
    let (repo, reviewer, fixer) = set_up(&[&finding("A dull name"), "NO_FINDINGS"], &pass);
    repo.run("run --preset autofix").exits(1).says_on_stderr("validation fails on its work: test_count");
    assert_eq!((repo.subjects_since_main(), reviewer.calls()), (vec!["Count".to_owned()], 1));
    assert!(repo.read("app.py").contains("count = 0"));
    let brief = fixer.brief(1);
    assert!(
        ["`VALIDATION: passed`", "Delete or narrow", "one focused test"].iter().all(|it| brief.contains(it)),
        "{brief}"
    );
}

#[test]
fn a_pass_that_nothing_validated_is_a_limitation() {
    for (said, check, limitation) in [
        ("Done.", "", Some("in pass 1 the fixer did not say whether the project's validation passed")),
        ("VALIDATION: passed", "", None),
        ("Done.", "[check.test]\ncommand = 'true'", None),
        ("VALIDATION: failed", "[check.test]\ncommand = 'true'", Some("in pass 1 the fixer said that")),
    ] {
        let (repo, _, _) = set_up(&[&finding("A dull name"), "NO_FINDINGS"], &format!("{FIX}echo '{said}'"));
        repo.configure(check);
        repo.run("run --preset autofix").exits(0);
        let listed = repo.run("report --json").json()["limitations"].clone();
        match limitation {
            Some(text) => assert!(listed[0]["text"].as_str().unwrap().starts_with(text), "{listed}"),
            None => assert_eq!(listed, serde_json::json!([])),
        }
    }
}

#[test]
fn a_finding_that_was_only_not_raised_again_is_not_called_fixed() {
    let elsewhere = |title, place| finding(title).replace("app.py:10", place);
    let all = [finding("A dull name"), elsewhere("No lock", "app.py:28"), elsewhere("Unused import", "lib.py:10")];
    let (repo, reviewer, _) = set_up(&[&all.join("\n\n"), "NO_FINDINGS"], FIX);
    repo.run("run --preset autofix").exits(0).says_on_stdout("the code that it cites did not change");
    let report = repo.run("report --json").json();
    let fates = report["findings"].as_array().unwrap().iter().map(|finding| finding["fate"].as_str().unwrap());
    assert_eq!(fates.collect::<Vec<_>>(), ["fixed", "withdrawn", "withdrawn"]);
    assert!(reviewer.brief(1).contains("Keep titles stable"));
}
