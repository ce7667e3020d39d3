//! A backup reviews in the place of a reviewer that could not be reached, and is never a second chance.

use serde_json::json;

use crate::support::*;

const NO_QUOTA: &str = "#!\necho 'ERROR: You have hit your usage limit'; exit 1";
const BLOCKER_OF_B: &str = "VERDICT: CHANGES\n[blocker] app.py:10 The count is never read";

/// The reviewer `a`, with the backup `b`.
fn backed_up(of_a: &[&str], of_b: &[&str]) -> (Repo, Scripted, Scripted) {
    let (repo, a) = changed(of_a);
    repo.configure("backup = 'b'");
    let b = repo.reviewer("b", of_b);
    (repo, a, b)
}

#[test]
fn a_backup_reviews_in_the_same_round_and_only_when_needed() {
    let (repo, a, b) = backed_up(&[NO_QUOTA, APPROVE], &[APPROVE]);
    let run = repo.run("run").exits(0).says_on_stderr("asking b, the backup for a");
    run.says_on_stdout("converged (round 1 of 3)").says_on_stdout("approve (backup for a)");
    let status = repo.status();
    assert_eq!(status["warnings"], json!(["a failed, so its backup b reviewed in its place"]));
    assert_eq!(
        (&status["reviewers"][0]["verdict"], &status["reviewers"][1]["stands_in_for"]),
        (&json!("failed"), &json!("a"))
    );
    repo.run("report").says_on_stdout("Approved by b (the backup for a)");
    for format in ["markdown", "html", "json", "pr-line"] {
        repo.run(&format!("report --format {format}")).says_on_stdout("its backup b reviewed in its place");
    }
    assert_eq!(repo.format(), 2);
    assert_eq!(repo.run("report --json").json()["agreement"], json!(null));

    repo.change("count = 2");
    repo.run("round").exits(0);
    assert_eq!((a.calls(), b.calls(), &repo.status()["warnings"]), (2, 1, &json!([])));
}

#[test]
fn no_backup_stands_in_for_a_reviewer_that_said_anything() {
    let replies = [
        "I have my doubts about this.",
        "VERDICT: UNABLE the diff makes no sense",
        "#!\necho 'VERDICT: CHANGES'; exit 1",
        "#!\necho '[blocker] app.py:10 The count starts at'; exit 1",
    ];
    for reply in replies {
        let (repo, a, b) = backed_up(&[reply], &[APPROVE]);
        repo.run("run").exits(4);
        // Nor does a later failure undo what it said.
        a.will_say(&[NO_QUOTA]);
        repo.run("round").exits(4);
        assert_eq!(b.calls(), 0, "{reply}");
    }
}

#[test]
fn no_backup_stands_in_for_a_reviewer_that_replied_to_one_part() {
    let (repo, a, b) = backed_up(&[BLOCKER, NO_QUOTA], &[APPROVE]);
    repo.configure("[loop]\nbrief_limit = 2000");
    ["b.py", "c.py"].iter().for_each(|name| repo.write(name, lines("x", 260)));
    repo.run("run").exits(4);
    repo.run("round").exits(4);
    assert_eq!((a.calls(), b.calls()), (3, 0));
}

#[test]
fn a_backup_closes_none_of_its_reviewers_findings() {
    let (repo, _, b) = backed_up(&[BLOCKER, NO_QUOTA, RESOLVED], &[RESOLVED]);
    repo.run("run").exits(1);
    repo.change("count = 0");
    repo.run("round").exits(4).says_on_stdout("ask a again");
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
    assert!(b.calls() > 0);
    repo.run("round").exits(0).says_on_stdout("converged (round 2 of 3)");
}

#[test]
fn a_backup_answers_for_its_own_findings_after_its_reviewer_is_back() {
    let (repo, a, b) = backed_up(&[NO_QUOTA, APPROVE], &[BLOCKER_OF_B, "b-1 still open: no\nVERDICT: CHANGES"]);
    repo.run("run").exits(1);
    repo.change("count = 2");
    repo.run("round").exits(1);
    assert_eq!((a.calls(), b.calls(), repo.findings()), (2, 2, vec!["b-1 blocker open".to_owned()]));
    b.will_say(&["b-1 resolved\nVERDICT: APPROVE"]);
    repo.change("count = 3");
    repo.run("round").exits(0);
}

#[test]
fn after_both_failed_the_reviewer_is_asked_first_again() {
    let (repo, a, b) = backed_up(&[NO_QUOTA, APPROVE], &[NO_QUOTA]);
    repo.run("run").exits(4);
    repo.run("round").exits(0).says_on_stdout("converged (round 1 of 3)");
    assert_eq!((a.calls(), b.calls()), (2, 1));
}

#[test]
fn a_person_can_be_the_backup() {
    let (repo, _) = changed(&[NO_QUOTA]);
    repo.configure("backup = 'manual'");
    repo.run("run").exits(4).says_on_stdout("brief manual");
    repo.run("brief manual").exits(0);
    repo.sh(&format!("echo '{APPROVE}' | git review-loop submit manual")).exits(0).says_on_stdout("converged");
}

#[test]
fn a_backup_counts_once_for_min_reviewers_and_never_for_require_reviewers() {
    let (repo, a, _) = backed_up(&[NO_QUOTA], &[APPROVE]);
    repo.reviewer("c", &[APPROVE]);
    repo.commit("Work");
    repo.run("run").exits(0);
    let config = repo.read(".git/review-loop/config.toml");
    let verify = |gate: &str| {
        repo.write(".git/review-loop/config.toml", format!("{config}\n[gate]\n{gate}\n"));
        repo.run("verify")
    };
    verify("min_reviewers = 2\nrequire_reviewers = ['c']").exits(0);
    verify("min_reviewers = 3").exits(1);
    verify("require_reviewers = ['b']").exits(1).says_on_stdout("--add b");
    verify("require_reviewers = ['a']").exits(1).says_on_stdout("its backup b does not count");
    a.will_say(&[APPROVE]);
    repo.sh(repo.status()["next"]["command"].as_str().unwrap()).exits(0);
    repo.run("verify").exits(0);
}

#[test]
fn one_backup_fills_one_place() {
    let (repo, _, b) = backed_up(&[NO_QUOTA], &[APPROVE]);
    repo.reviewer("c", &[NO_QUOTA]);
    repo.configure("backup = 'b'");
    repo.run("run").exits(4).says_on_stdout("ask c again");
    assert_eq!(b.calls(), 1);

    repo.run("abandon -m again").exits(0);
    repo.run("run --reviewer a,b").exits(4).says_on_stdout("ask a again");
    let warnings = repo.status()["warnings"].clone();
    assert_eq!(warnings[0], "a has no backup: b reviews this loop already, and never counts twice");
}

#[test]
fn a_backup_reads_the_whole_change_and_its_approval_can_be_carried() {
    let (repo, _) = changed(&[NO_QUOTA]);
    repo.configure("paths = ['app.py']\nbackup = 'b'");
    let (b, _) = (repo.reviewer("b", &[APPROVE]), repo.reviewer("c", &[APPROVE]));
    repo.set_line("lib.py", 3, "delay = 1");
    repo.run("run").exits(0);
    assert!(b.brief(1).contains("+count = 1") && b.brief(1).contains("+delay = 1"));
    repo.change("count = 1  # from one");
    repo.run("carry -m comment").exits(0).says_on_stdout("converged");
}

#[test]
fn a_backup_that_could_not_stand_in_is_refused_with_its_line() {
    for (config, cause) in [
        ("backup = 'a'", "a cannot be its own backup"),
        ("backup = 'nobody'", "nobody"),
        ("backup = 'ruff'", "ruff is a linter"),
        ("backup = 'codex'\nreply = 'diagnostics'", "for which nobody stands in"),
        ("backup = 'codex'\n[reviewer.codex]\npaths = ['*.py']", "a backup reads the whole change"),
    ] {
        let (repo, _) = changed(&[APPROVE]);
        repo.configure(config);
        repo.run("run").exits(2).says_on_stderr(cause).says_on_stderr("config.toml:");
    }
}
