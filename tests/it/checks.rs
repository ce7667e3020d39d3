//! Checks run before reviewers, and their evidence goes into the brief.

use crate::support::*;

fn runs(repo: &Repo, name: &str) -> Vec<String> {
    std::fs::read_to_string(repo.world.path("home").join(name)).unwrap_or_default().lines().map(str::to_owned).collect()
}

#[test]
fn a_failing_check_starts_no_reviewer_and_spends_nothing() {
    let (repo, a) = changed(&[APPROVE]);
    repo.configure("[check.test]\ncommand = \"seq 60; grep -q 'count = 0' app.py\"");
    let outcome = repo.run("run").exits(1).says_on_stdout("checks failed (round 0 of 3)");
    outcome.says_on_stdout("[10 earlier lines left out]\n  11\n").says_on_stdout("[exit code 1]");
    assert_eq!(a.calls(), 0);
    repo.change("count = 0");
    repo.run("round").exits(0).says_on_stdout("round 1 of 3");
    assert!(a.brief(1).contains("test: passed") && a.brief(1).contains("59\n60\n[exit code 0]"));
}

#[test]
fn with_no_checks_the_brief_says_so() {
    let (repo, a) = changed(&[APPROVE]);
    repo.run("run").exits(0);
    assert!(a.brief(1).contains("No checks were run."));
}

#[test]
fn a_check_is_skipped_or_reused_by_its_paths_and_its_command() {
    let (repo, _) = changed(&[APPROVE]);
    repo.write(".git/info/exclude", ".review-loop.toml\n");
    let define = |note: &str| {
        let table =
            |name| format!("[check.{name}]\ncommand = \"echo {note} >>$HOME/{name}\"\npaths = [\"{name}.py\"]\n");
        repo.write(".review-loop.toml", table("app") + &table("lib"));
    };
    define("one");
    let checks = repo.run("run --json").exits(0).json()["checks"].clone();
    assert_eq!((&checks[0]["result"], &checks[1]["result"]), (&"passed".into(), &"skipped".into()));
    repo.set_line("lib.py", 3, "delay = 1");
    repo.run("round").exits(0).says_on_stderr("check app: passed (reused)");
    define("two");
    repo.write("notes.md", "notes\n");
    repo.run("round").exits(0);
    assert_eq!([runs(&repo, "app"), runs(&repo, "lib")], [["one", "two"], ["one", "two"]]);
}

#[test]
fn optional_is_read_anew_and_reports_the_failure_to_reviewers() {
    let (repo, a) = changed(&[APPROVE]);
    repo.configure("[check.test]\ncommand = \"echo flaky; exit 7\"");
    repo.run("run").exits(1);
    repo.configure("optional = true");
    assert_eq!(repo.run("round --json").exits(0).json()["checks"][0]["result"], "failed");
    assert!(a.brief(1).contains("test (optional): failed") && a.brief(1).contains("flaky\n[exit code 7]"));
}

#[test]
fn a_check_that_overruns_its_deadline_has_failed() {
    let (repo, _) = changed(&[APPROVE]);
    repo.configure("[check.test]\ncommand = \"sleep 300\"\ntimeout = \"1s\"");
    repo.run("run").exits(1).says_on_stdout("checks failed").says_on_stdout("timed out after 1s");
}

#[test]
fn a_check_runs_in_the_working_tree_only_while_that_is_the_snapshot() {
    let places = |flags: &str, also: &str| {
        let (repo, _) = changed(&[APPROVE]);
        repo.configure(&format!("[check.test]\ncommand = \"pwd >>$HOME/places; grep -q 'count = 1' app.py{also}\""));
        repo.git("add app.py");
        repo.set_line("lib.py", 3, "delay = 1");
        assert_eq!(repo.run(&format!("run --json {flags}")).json()["checks"][0]["result"], "passed");
        runs(&repo, "places").iter().map(|place| repo.dir == std::path::Path::new(place)).collect::<Vec<_>>()
    };
    assert_eq!(places("", ""), [true]);
    assert_eq!(places("--staged", ""), [false]);
    assert_eq!(places("-- app.py", ""), [false]);
    assert_eq!(places("", " && echo edited >$HOME/../project/app.py"), [true, false]);
}

#[test]
fn an_edit_that_git_was_told_to_overlook_cannot_make_a_check_pass() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        for (edit, is_here) in [("echo fixed >lib.py", false), ("rm lib.py", false), ("touch lib.py", true)] {
            let (repo, a) = changed(&[APPROVE]);
            repo.configure("[check.test]\ncommand = \"pwd >>$HOME/places; ! grep -q 'lib 1' lib.py\"");
            repo.sh(&format!("git update-index {flag} lib.py; {edit}")).exits(0);
            repo.run("run").exits(1).says_on_stdout("checks failed");
            let places: Vec<bool> = runs(&repo, "places").iter().map(|place| repo.dir == *place).collect();
            assert_eq!((places, a.calls()), (vec![is_here], 0), "{flag}, {edit}");
        }
    }
}

#[test]
fn a_check_runs_in_a_sparse_checkout_where_its_caches_are() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let (repo, _) = changed(&[APPROVE]);
        repo.write("far/away.py", "away\n");
        repo.commit("Away");
        repo.git(&format!("sparse-checkout set --cone {index}"));
        repo.configure("[check.test]\ncommand = 'pwd >>$HOME/places'");
        repo.run("run").exits(0);
        assert_eq!(runs(&repo, "places"), [repo.dir.to_str().unwrap()]);
    }
}

#[test]
fn a_check_that_writes_into_the_working_tree_is_named_and_does_not_keep_the_loop_going() {
    let (repo, _) = changed(&[APPROVE]);
    repo.configure("[check.test]\ncommand = 'echo run >>junit.xml'");
    repo.run("run").exits(1).says_on_stderr("junit.xml appeared while the check test ran").says_on_stderr(".gitignore");
    repo.run("round").exits(0);
}

#[test]
fn a_failure_for_want_of_ignored_files_says_where_the_check_ran() {
    let (repo, _) = changed(&[APPROVE]);
    repo.write(".git/info/exclude", "deps\n");
    repo.write("deps", "installed\n");
    repo.configure("[check.test]\ncommand = 'cat deps && echo run >>junit.xml'");
    repo.run("run").exits(1);
    repo.run("round")
        .exits(1)
        .says_on_stdout("checks failed")
        .says_on_stdout("but no other ignored files")
        .says_on_stderr(".gitignore");
    repo.write(".gitignore", "junit.xml\n");
    repo.run("round").exits(0);
}

#[test]
fn a_check_that_came_after_the_contract_is_pointed_out() {
    let (repo, _) = changed(&[APPROVE]);
    repo.run("run").exits(0);
    repo.configure("[check.late]\ncommand = 'false'");
    repo.run("run")
        .exits(0)
        .says_on_stderr("the check late is not in this loop's contract")
        .says_on_stderr("git review-loop start");
    repo.run("start").exits(0);
    repo.run("round").exits(1).says_on_stdout("checks failed");
}
