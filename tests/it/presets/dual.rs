use serde_json::json;

use super::{arguments, install, reviewers, unconfigured};
use crate::support::*;

const RUN: &str = "run --preset dual --plan ../plan.md --audit ../audit.md";
const PLAN: &str = "# Plan\n\n## Context\nCount the items.\n\n## Intentional Conventions\nNo jitter: one client.\n\n\
    ## Completion Criteria\n- [orchestrator-only] `seq 101 160` passes\n- [outcome] `touch never` is NICE\n\
    - [file-state] The limit is documented\n";
const AUDIT: &str = "All 3 items are there.\n\nVERIFIED PASS\n";
const PASS: &str = r#"{"verdict": "PASS", "critical_issues": [], "suggestions": []}"#;

fn fail(findings: &[(u32, &str)]) -> String {
    let finding =
        |(line, title): &(u32, &str)| json!({"severity": "blocker", "file": "app.py", "line": line, "title": title});
    json!({"verdict": "FAIL", "findings": findings.iter().map(finding).collect::<Vec<_>>()}).to_string()
}

fn planned() -> Repo {
    let repo = unconfigured();
    repo.write("../plan.md", PLAN);
    repo.write("../audit.md", AUDIT);
    repo
}

#[test]
fn both_get_the_same_rubric_in_three_layers_with_the_plan_and_its_evidence() {
    let repo = planned();
    repo.write("db/add.sql", "select 1;\n");
    repo.configure("[[rubric]]\nname = 'Python types'\npaths = '*.py'\npass = 'Hints match.'");
    let (claude, codex) = (install(&repo, "claude", &[PASS]), install(&repo, "codex", &[PASS]));
    let run = repo.run(&RUN.replace("dual", "santa")).exits(0).says_on_stdout("NICE");
    assert_eq!(run.stdout, repo.run("report").stdout);
    assert_eq!(repo.status()["preset"], "dual");
    assert!(arguments(&repo, "claude").contains("--model=opus"));

    let brief = claude.brief(1);
    let mut rest = brief.as_str();
    for expected in [
        "Count the items.",
        "No jitter: one client.",
        "already run as the check plan-1",
        "a result of this review",
        "[file-state] The limit is documented",
        "- Correctness:",
        "- No regressions:",
        AUDIT,
        "- SQL and migrations:",
        "- Python types: Hints match.",
        "$ seq 101 160\n[10 earlier lines left out]\n111\n",
        "160\n[exit code 0]",
        "One JSON object",
    ] {
        rest = rest.split_once(expected).unwrap_or_else(|| panic!("{expected:?} is out of place in {brief}")).1;
    }
    assert!(!brief.contains("TypeScript") && !repo.dir.join("never").exists());
    assert!(codex.brief(1).ends_with(&brief.replace("`claude`", "`codex`")));
}

#[test]
fn both_must_pass_and_every_round_is_fresh() {
    let repo = planned();
    let claude = install(&repo, "claude", &[PASS]);
    let codex = install(&repo, "codex", &[&fail(&[(10, "Starts at one")]), PASS]);
    repo.run(RUN).exits(1).says_on_stdout("NAUGHTY");
    repo.change("count = 0");
    let run = repo.run(RUN).exits(0).says_on_stdout("NICE");
    assert!(!run.stdout.contains("NAUGHTY"), "{run}");
    for brief in [claude.brief(2), codex.brief(2)] {
        assert!(brief.contains("-app 10\n+count = 0\n") && !brief.contains("Starts at one"), "{brief}");
    }
}

#[test]
fn three_failed_rounds_are_naughty_with_the_counts_of_agreement() {
    let repo = planned();
    install(&repo, "claude", &[&fail(&[(10, "The count starts at one"), (2, "No lock"), (20, "Unused import")])]);
    let risky = fail(&[(10, "Count starts at one"), (28, "A leaked handle")]);
    install(&repo, "codex", &[&risky.replace(r#""file""#, r#""category":"security","file""#)]);
    for (round, exit) in [(1, 1), (2, 1), (3, 3)] {
        repo.change(&format!("count = {round}"));
        repo.run(RUN).exits(exit).says_on_stdout("NAUGHTY");
    }
    assert_eq!(repo.state(), "exhausted");
    repo.run(RUN).exits(3).says_on_stdout("1 by both, 2 by claude only, 1 by codex only");
}

#[test]
fn one_reviewer_that_fails_is_never_nice() {
    let repo = planned();
    install(&repo, "claude", &[PASS]);
    install(&repo, "codex", &["#!/bin/sh\nexit 1"]);
    let run = repo.run(RUN).exits(4).says_on_stdout("incomplete");
    assert!(!run.stdout.contains("NICE"), "{run}");
}

#[test]
fn without_codex_a_second_claude_reviews_and_the_warning_is_recorded() {
    let repo = planned();
    repo.run(RUN).exits(2).says_on_stderr("needs claude");
    let claude = install(&repo, "claude", &[PASS]);
    let run = repo.run(RUN).exits(0);
    assert!(run.stdout.contains("model diversity was lost"), "{run}");
    assert_eq!((reviewers(&repo), claude.calls()), (vec!["claude".into(), "claude-2".into()], 2));
    repo.run("status").says_on_stderr("model diversity was lost");
}

#[test]
fn a_plans_failing_command_keeps_the_reviewers_from_starting() {
    let repo = planned();
    repo.write("../plan.md", PLAN.replace("seq 101 160", "false"));
    let claude = install(&repo, "claude", &[PASS]);
    repo.run(RUN).exits(1);
    assert_eq!((repo.state().as_str(), claude.calls()), ("checks-failed", 0));
}

#[test]
fn a_bad_plan_or_audit_is_one_line_of_error_before_anything_is_recorded() {
    let repo = planned();
    let claude = install(&repo, "claude", &[PASS]);
    repo.write("../failing.md", "VERIFIED PASS\n\nVerdict: FAILED\n");
    repo.write("../silent.md", "Looks complete.\n");
    repo.write("../untagged.md", format!("{PLAN}- It is fast\n"));
    for (from, to, cause) in [
        (" --audit ../audit.md", "", "needs --audit"),
        (" --plan ../plan.md", "", "needs --plan"),
        ("audit.md", "absent.md", "cannot read ../absent.md"),
        ("audit.md", "failing.md", "failing.md:3"),
        ("audit.md", "silent.md", "VERIFIED PASS"),
        ("plan.md", "untagged.md", "untagged.md:13"),
    ] {
        let run = repo.run(&RUN.replace(from, to)).exits(2);
        let lines: Vec<&str> = run.stderr.lines().collect();
        assert!(matches!(lines[..], [error, hint] if error.contains(cause) && hint.starts_with("hint: ")), "{run}");
        assert_eq!((repo.refs().as_str(), run.stdout.as_str(), claude.calls()), ("", "", 0));
    }
}

#[test]
fn a_plan_and_an_audit_as_people_save_them_give_the_brief_of_clean_ones() {
    let repo = planned();
    let claude = install(&repo, "claude", &[PASS]);
    install(&repo, "codex", &[PASS]);
    repo.run(RUN).exits(0);
    repo.run("abandon -m again").exits(0);
    let plan = PLAN
        .replace("## Context", "### OVERVIEW")
        .replace("## Intentional Conventions", "### intentional conventions")
        .replace("## Completion Criteria", "### COMPLETION CRITERIA")
        .replace("- [orchestrator-only]", "- [ ] [Orchestrator-Only]")
        .replace("- [outcome]", "- [x] [OUTCOME]");
    let audit = AUDIT.replace("VERIFIED PASS", "## Verified: pass");
    for (file, text) in [("../plan.md", plan), ("../audit.md", audit)] {
        repo.write(file, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    repo.run(RUN).exits(0);
    assert_eq!(claude.brief(2).replace("## Verified: pass", "VERIFIED PASS"), claude.brief(1));
}

#[test]
fn every_report_gives_the_audits_verdict() {
    let repo = planned();
    install(&repo, "claude", &[PASS]);
    repo.run(RUN).exits(0).says_on_stdout("VERIFIED PASS");
    for format in ["markdown", "html", "json", "pr-line"] {
        repo.run(&format!("report --format {format}")).says_on_stdout("VERIFIED PASS");
    }
}

#[test]
fn a_corrected_plan_goes_on_in_the_same_loop_with_its_findings() {
    let repo = planned();
    let claude = install(&repo, "claude", &[PASS]);
    install(&repo, "codex", &[&fail(&[(10, "Starts at one")]), PASS]);
    let plan_with =
        |command: &str| repo.write("../plan.md", PLAN.replace("seq 101 160", command).replace("items", command));
    plan_with("tset");
    repo.run(RUN).exits(1);
    let id = repo.status()["loop"].clone();

    plan_with("true");
    repo.run(RUN).exits(1).says_on_stdout("correct the plan, which now runs true");
    assert!(claude.brief(1).contains("Count the true.") && !claude.brief(1).contains("tset"));
    // The pass of the old command does not count for the new one.
    plan_with("false");
    repo.run(RUN).exits(1);
    assert_eq!((repo.state(), repo.findings()), ("checks-failed".into(), vec!["codex-1 blocker open".to_owned()]));

    plan_with("true");
    repo.change("count = 0");
    repo.run(RUN).exits(0).says_on_stdout("round 2 of 3");
    repo.commit("Count");
    repo.run("verify").exits(0);
    assert_eq!(repo.status()["loop"], id);
}

#[test]
fn a_correction_from_another_clone_runs_no_command_until_it_is_adopted() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.publish();
    repo.commit("Count");
    repo.git("push origin work");
    repo.write("../plan.md", PLAN);
    repo.run("run --plan ../plan.md").exits(1);
    repo.run("sync").exits(0);

    let other = repo.world.clone_as("other");
    other.git("switch work");
    other.run("sync").exits(0);
    let marker = repo.world.path("ran");
    other.write("../theirs.md", PLAN.replace("seq 101 160", &format!("echo >{}", marker.display())));
    other.reviewer("a", &[BLOCKER]);
    other.run("round --adopt").exits(1);
    other.run("run --plan ../theirs.md").exits(1);
    other.run("sync").exits(0);
    std::fs::remove_file(&marker).unwrap();

    repo.run("sync").exits(0);
    repo.change("count = 2");
    repo.run("round").exits(2).says_on_stderr("plan was corrected elsewhere").says_on_stderr("round --adopt");
    assert!(!marker.exists());
    repo.run("round --adopt").exits(1);
    repo.change("count = 3");
    repo.run("round").exits(3);
    assert!(marker.exists());
}

#[test]
fn an_approval_from_before_a_new_criterion_is_not_enough() {
    for (added, is_for_reviewers) in [("- [code] Zero is counted\n", true), ("- [outcome] Zero findings\n", false)] {
        let (repo, a) = changed(&[APPROVE]);
        let b = repo.reviewer("b", &["#!\nexit 1", APPROVE]);
        repo.write("../plan.md", PLAN);
        repo.run("run --plan ../plan.md").exits(4);
        repo.write("../plan.md", format!("{PLAN}{added}"));
        repo.run("run --plan ../plan.md").exits(i32::from(is_for_reviewers));
        repo.run("round").exits(0);
        assert_eq!((a.calls(), b.calls()), (if is_for_reviewers { 2 } else { 1 }, 2));
        if is_for_reviewers {
            // The code is the same, so a delta would show it nothing to judge.
            assert!(a.brief(2).contains("Zero is counted") && a.brief(2).contains("+count = 1"), "{}", a.brief(2));
        }
    }
}

#[test]
fn a_command_that_a_correction_dropped_is_a_limitation() {
    let (repo, _) = changed(&[APPROVE]);
    repo.write("../plan.md", format!("{PLAN}- [orchestrator-only] `exit 7` passes\n"));
    repo.run("run --plan ../plan.md").exits(1);
    repo.write("../plan.md", PLAN);
    repo.run("run --plan ../plan.md").exits(0);
    let listed = repo.run("report --json").json()["limitations"].clone();
    let texts: Vec<_> = listed.as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap()).collect();
    assert_eq!(texts, ["the plan was corrected, and no longer runs exit 7"]);
}

#[test]
fn a_proven_fix_far_from_the_finding_is_a_fix() {
    let repo = planned();
    install(&repo, "claude", &[PASS]);
    install(&repo, "codex", &[&fail(&[(10, "Starts at one")]), PASS]);
    repo.run(RUN).exits(1);
    repo.set_line("lib.py", 3, "offset = -1");
    repo.run("mark codex-1 fix-applied --proof 'grep offset lib.py'").exits(0);
    repo.run("round").exits(0);
    assert_eq!(repo.run("report --json").json()["findings"][0]["fate"], "fixed");
}
