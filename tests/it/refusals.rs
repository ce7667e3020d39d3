//! What cannot be done gives exit 2, one clear message, and no record.

use crate::support::*;

#[track_caller]
fn refused(repo: &Repo, args: &str, cause: &str, hint: &str) {
    let before = repo.refs();
    let outcome = repo.run(args).exits(2);
    let lines: Vec<&str> = outcome.stderr.lines().collect();
    assert!(
        matches!(lines[..], [error, next] if error.starts_with("error: ") && error.contains(cause) && next.starts_with("hint: ") && next.contains(hint)),
        "{outcome}"
    );
    assert_eq!((outcome.stdout.as_str(), repo.refs()), ("", before));
}

#[test]
fn outside_a_repository_every_command_says_so() {
    let nowhere = World::new().at("nowhere");
    for command in ["start", "run", "round", "status", "list", "log", "diff", "verify"] {
        let outcome = nowhere.run(command).exits(2);
        assert!(outcome.stderr.starts_with("error: not a git repository\nhint: "), "{outcome}");
    }
    assert_eq!(nowhere.run("status --json").exits(2).json()["error"], "not a git repository");
}

#[test]
fn a_start_that_cannot_work_records_nothing() {
    let repo = World::new().project();
    repo.reviewer("a", &[APPROVE]);
    for command in ["start", "run"] {
        refused(&repo, command, "nothing to review", "--whole");
    }
    repo.change("count = 1");
    refused(&repo, "run --base nowhere", "nowhere is not a commit", "git fetch");
    refused(&repo, "run --staged", "the index has no change", "--base");
    refused(&repo, "run -- typo.py", "no change in typo.py", "--whole");
    refused(&repo, "run -- ../elsewhere", "outside the repository", "inside");
    refused(&repo, "run --reviewer nobody", "nobody", "");
    refused(&repo, "round", "main has no loop", "git review-loop run");
    refused(&repo, "status --loop feed", "no loop has", "git review-loop list");
    repo.write(".review-loop.toml", "[loop]\nronuds = 2\n");
    refused(&repo, "run", ".review-loop.toml:2", "rounds");
}

#[test]
fn with_no_reviewer_the_error_says_how_to_get_one() {
    let repo = World::new().project();
    repo.change("count = 1");
    refused(&repo, "run", "reviewer", "npm install");
}

#[test]
fn unresolved_conflicts_are_refused() {
    let (repo, _) = changed(&[APPROVE]);
    repo.commit("Count");
    repo.run("run").exits(0);
    repo.git("switch main");
    repo.change("count = 2");
    repo.commit("Count otherwise");
    repo.git("switch work");
    for (begin, abort) in [("merge main", "merge --abort"), ("rebase main", "rebase --abort")] {
        repo.try_git(begin).exits(1);
        refused(&repo, "round", "unresolved conflicts in app.py", "git status");
        repo.run("status --exit-code").exits(1).says_on_stdout("unresolved conflicts");
        repo.git(abort);
    }
}

#[test]
fn a_forbidden_move_names_the_rule_and_the_move_that_is_allowed() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    for (args, cause, hint) in [
        ("mark a-1 resolved", "only its reviewer can resolve it", "mark a-1 declined -m WHY"),
        ("mark a-1 accepted-risk", "cannot take the risk", "accept a-1 -m WHY"),
        ("mark a-1 declined", "only with a reason", "-m WHY"),
        ("mark a-1 --severity nit", "is a dispute", "-m WHY"),
        ("mark a-1 duplicate", "the finding that it repeats", "--of"),
        ("mark a-1 duplicate --of a-1", "duplicate of itself", "--of"),
        ("mark a-1 a-9 fix-applied", "no finding a-9", "status"),
        ("mark a-1 done", "done is not a state", "fix-applied"),
        ("mark a-1", "no state", "declined"),
        ("carry -m docs", "only an approval that stands", "status"),
        ("amend -m why", "nothing to amend", "--replace"),
        ("amend -m why --add a", "already reviews", "round"),
        ("amend -m why --replace b=manual", "b does not review", "a"),
        ("amend -m why -- lib.py", "nothing to review", "abandon"),
        ("submit a", "not a manual reviewer", "round"),
        ("round --only b", "b does not review", "amend --add b"),
        ("show --round 7", "no round 7", "log"),
    ] {
        refused(&repo, args, cause, hint);
    }

    repo.run("abandon -m 'wrong idea'").exits(0);
    for args in ["mark a-1 fix-applied", "accept a-1 -m why", "extend -m why", "raise -m what", "abandon -m again"] {
        refused(&repo, args, "was abandoned", "git review-loop run");
    }
    repo.run("round").exits(3);
    repo.run("run").exits(1).says_on_stderr("was abandoned, with unresolved findings: a-1 (The count starts at one.)");
}

#[test]
fn flags_repeat_as_gits_do_and_a_usage_error_names_help_that_works() {
    let repo = World::new().project();
    repo.world.at("elsewhere").run("-C .. -C '' -C project status -qq").exits(0).says_on_stdout("No loop on main");
    repo.run("bogus").exits(2).says_on_stderr("try '-h'");
}
