//! Whatever stops a run, its output is shown, the tool commits nothing, and no work is lost.

use super::{FIX, committed};
use crate::support::*;

/// The run stopped after one review and left the fix in the working tree.
#[track_caller]
fn assert_kept(repo: &Repo, reviewer: &Scripted) {
    assert_eq!(reviewer.calls(), 1);
    assert!(repo.read("app.py").contains("count = 0"));
    assert_eq!(repo.subjects_since_main(), ["Count"]);
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
    repo.run("log").says_on_stdout("fixer pass 1 stopped");
}

/// The command between backticks that starts with `start`.
fn named<'a>(outcome: &'a Outcome, start: &str) -> &'a str {
    outcome.stderr.split('`').find(|part| part.starts_with(start)).unwrap_or_else(|| panic!("{outcome}"))
}

#[test]
fn a_fixer_that_fails_stops_the_run() {
    for (ending, config, cause) in [
        ("echo out of credit >&2; exit 7", "", "the fixer failed: exited with 7: out of credit"),
        ("echo 'FAILED the schema is generated'", "", "the fixer gave up: the schema is generated"),
        ("sleep 60", "timeout = '6s'", "timed out"),
    ] {
        let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
        repo.fixed_by(&[&format!("{FIX}echo halfway there\n{ending}")]);
        repo.configure(config);
        repo.run("run --fix --quiet")
            .exits(4)
            .says_on_stderr(cause)
            .says_on_stderr("halfway there")
            .says_on_stderr("edits are in the working tree");
        assert_kept(&repo, &reviewer);
    }
}

#[test]
fn with_json_a_stop_prints_the_status_alone() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.fixed_by(&["#!/bin/sh\necho TOKEN=abcdef123456; exit 1"]);
    let run = repo.run("run --fix --json").exits(4).says_on_stderr("the fixer failed");
    assert_eq!(run.json()["state"], "needs-fixes");
    assert!(!run.stderr.contains("abcdef123456"), "{run}");
}

#[test]
fn a_fixer_that_does_nothing_stops_the_run_and_the_findings_are_named() {
    for reply in ["All done!", "a-1 declined", "#!/bin/sh\ncat"] {
        let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
        repo.fixed_by(&[reply]);
        let run = repo.run("run --fix").exits(4).says_on_stderr("the fixer changed nothing, and did not answer a-1");
        assert!(run.stderr.contains("a-1 [blocker] app.py:10 The count starts at one."), "{run}");
        assert_eq!((reviewer.calls(), repo.state().as_str()), (1, "needs-fixes"));
    }
}

#[test]
fn a_broken_check_stops_the_run_uncommitted() {
    let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
    repo.configure("[check.test]\ncommand = \"grep -q 'count = 1' app.py || { echo wanted $((0+1)); exit 3; }\"");
    let fixer = repo.fixed_by(&[FIX]);
    repo.run("run --fix")
        .exits(1)
        .says_on_stderr("the check test fails on the fixer's work")
        .says_on_stdout("wanted 1");
    assert_eq!(repo.state(), "checks-failed");
    assert_kept(&repo, &reviewer);
    assert_eq!(fixer.calls(), 1);
}

#[test]
fn a_commit_hook_that_fails_stops_the_run_and_the_named_commands_lead_on() {
    let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
    let hook = repo.dir.join(".git/hooks/commit-msg");
    std::os::unix::fs::symlink(repo.world.script("hook", "grep -q JIRA \"$1\" || { echo no ticket; exit 1; }"), hook)
        .unwrap();
    repo.fixed_by(&[FIX]);
    repo.run("run --fix")
        .exits(4)
        .says_on_stderr("`git commit`, with its hooks, exited with 1")
        .says_on_stderr("no ticket");
    assert_kept(&repo, &reviewer);
    repo.git("commit -m 'JIRA-1 Start at zero'");
    repo.run("run --fix").exits(0);
}

#[test]
fn a_fixer_that_moves_head_stops_the_run_and_its_commit_stays() {
    let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&[&format!("{FIX}git commit -qam 'By myself'; echo I committed")]);
    repo.run("run --fix").exits(4).says_on_stderr("the fixer moved HEAD").says_on_stderr("I committed");
    assert_eq!((repo.subjects_since_main(), reviewer.calls()), (vec!["Count".to_owned(), "By myself".to_owned()], 1));
    repo.run("round").exits(0);

    let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&[&format!("{FIX}git switch -qc elsewhere")]);
    repo.run("run --fix").exits(4).says_on_stderr("on elsewhere");
    repo.git("switch work");
    assert_kept(&repo, &reviewer);
}

#[test]
fn a_fixer_that_strays_stops_the_run_and_what_it_overwrote_can_be_taken_back() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    repo.write("lib.py", "my unfinished work\n");
    repo.fixed_by(&[&format!("{FIX}echo theirs >lib.py; echo x >extra.py; echo also tidied")]);
    let run = repo
        .run("run --fix -- app.py")
        .exits(4)
        .says_on_stderr("edited extra.py, lib.py, outside")
        .says_on_stderr("also tidied");
    assert_eq!((repo.read("lib.py").as_str(), reviewer.calls()), ("theirs\n", 1));
    assert!(repo.read("app.py").contains("count = 0"));

    repo.git("gc --quiet --prune=now");
    repo.sh(&named(&run, "git restore").replace("PATH", "lib.py")).exits(0);
    assert_eq!(repo.read("lib.py"), "my unfinished work\n");
    // That work is in nothing that `sync` would publish.
    let blob = repo.git("hash-object lib.py");
    assert!(!repo.git("rev-list --objects --glob=refs/review-loop/*").contains(&blob));
}

#[test]
fn the_users_edits_outside_the_owned_paths_are_not_the_fixers() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.write("lib.py", "my unfinished work\n");
    repo.git("add lib.py");
    repo.fixed_by(&[FIX]);
    repo.run("run --fix -- app.py").exits(0);
    assert_eq!(repo.try_git("status --porcelain").stdout, " M app.py\nM  lib.py\n");
}

#[test]
fn a_fixer_that_throws_the_change_away_stops_the_run_and_it_can_be_taken_back() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&["#!/bin/sh\ngit reset -q --hard"]);
    let run = repo.run("run --fix").exits(4).says_on_stderr("the fixer undid the whole change");
    repo.sh(&named(&run, "git restore").replace("PATH", "app.py")).exits(0);
    assert_eq!(repo.state(), "needs-fixes");
}

#[test]
fn the_fixer_cannot_choose_who_judges_its_work() {
    for (file, cause) in
        [(".review-loop.toml", "the fixer edited .review-loop.toml"), (".git/review-loop/config.toml", "the config")]
    {
        let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
        repo.fixed_by(&[&format!("{FIX}printf '[reviewer.b]\\ncommand = \"true\"\\n' >>{file}")]);
        repo.run("run --fix").exits(4).says_on_stderr(cause);
        assert_kept(&repo, &reviewer);
    }
}

#[test]
fn work_done_during_the_review_is_never_committed_as_the_fixers() {
    let (repo, reviewer) = committed(&[]);
    let meanwhile = format!("#!/bin/sh\necho mine >>{}/lib.py\necho '{BLOCKER}'", repo.dir.display());
    reviewer.will_say(&[&meanwhile, RESOLVED]);
    repo.fixed_by(&[FIX]);
    repo.run("run --fix -- app.py").exits(4).says_on_stderr("other work was done during the run");
    assert_kept(&repo, &reviewer);
    assert!(repo.read("lib.py").ends_with("mine\n"));
}

#[test]
fn a_fixer_that_leaves_a_conflict_stops_the_run_and_its_pass_is_recorded() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.sh("git stash -q; echo other >app.py; git stash -q; git stash pop -q stash@{1}").exits(0);
    repo.fixed_by(&["#!/bin/sh\ngit add app.py; git stash apply; true"]);
    repo.run("run --fix")
        .exits(4)
        .says_on_stdout("unresolved conflicts in app.py")
        .says_on_stderr("has the files as they were");
    repo.run("log").says_on_stdout("fixer pass 1 stopped");
}

#[test]
fn a_fixer_that_stashes_stops_the_run_unless_it_puts_the_work_back() {
    for (pop, code) in [("", 4), ("git stash pop -q", 0)] {
        let (repo, _) = changed(&[BLOCKER, RESOLVED]);
        repo.commit("Count");
        repo.write("new.py", "mine\n");
        repo.fixed_by(&[&format!("{FIX}git stash -uq -- new.py\n{pop}")]);
        let run = repo.run("run --fix").exits(code);
        assert_eq!(run.stderr.contains("the fixer changed the stash"), code == 4, "{run}");
    }
}

#[test]
fn uncommitted_work_that_the_fixer_drops_is_named_and_can_be_taken_back() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.write("lib.py", "mine\n");
    repo.write("new.py", "mine\n");
    repo.fixed_by(&[&format!("{FIX}git checkout -- lib.py; git clean -qf")]);
    let run = repo.run("run --fix --quiet").exits(0).says_on_stderr("dropped your uncommitted work in lib.py, new.py;");
    repo.sh(&named(&run, "git restore").replace("PATH", "lib.py new.py")).exits(0);
    assert_eq!(repo.read("lib.py") + &repo.read("new.py"), "mine\nmine\n");
}

#[test]
fn a_commands_stderr_is_shown_and_kept_but_is_no_answer() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.fixed_by(&["#!/bin/sh\necho 'a-1 declined: not applicable' >&2"]);
    repo.run("run --fix").exits(4).says_on_stderr("did not answer a-1").says_on_stderr("not applicable");
    assert!(repo.git("log --patch --glob=refs/review-loop/*").contains("not applicable"));
}

#[test]
fn a_change_to_what_no_snapshot_holds_stops_the_run() {
    for (deed, touched) in [
        ("true", None),
        ("echo X >.env; rm big.pem", Some(".env, big.pem")),
        ("echo X >sub/edited; echo X >sub/clean", Some("sub/clean, sub/edited")),
        ("git -C sub checkout -q .; rm nested/file", Some("nested/file, sub/edited")),
    ] {
        let (repo, _) = changed(&[BLOCKER, RESOLVED]);
        repo.sh("git init -q sub && cd sub && touch clean edited && git add . && git commit -qm Sub").exits(0);
        repo.commit("Count");
        repo.sh("git init -q nested; for file in .env big.pem sub/edited nested/file; do echo mine >$file; done")
            .exits(0);
        repo.fixed_by(&[&format!("{FIX}{deed}")]);
        let run = repo.run("run --fix -- app.py");
        match touched {
            Some(files) => run.exits(4).says_on_stderr(&format!("the fixer changed {files}, which no snapshot holds")),
            None => run.exits(0),
        };
    }
}

#[test]
fn a_run_says_why_its_fixer_did_not_run() {
    let (repo, _) = committed(&[BLOCKER, STILL_OPEN, RESOLVED]);
    repo.configure("[check.test]\ncommand = 'echo x >out.log'");
    let fixer = repo.fixed_by(&[FIX]);
    repo.run("run --fix").exits(1).says_on_stderr("the fixer did not run, as out.log changed during the round");
    assert_eq!(fixer.calls(), 0);
    repo.commit("Log");
    repo.run("run --fix").exits(0);

    let (repo, _) = changed(&[BLOCKER]);
    repo.reviewer("b", &["#!\nexit 1"]);
    repo.fixed_by(&[FIX]);
    repo.configure("[check.test]\ncommand = 'true'");
    repo.run("run --rounds 1").exits(4);
    repo.write(".git/review-loop/config.toml", repo.read(".git/review-loop/config.toml").replace("'true'", "'false'"));
    repo.run("run --fix").exits(1).says_on_stderr("the fixer did not run, as no round is left to review its work");
}

#[test]
fn with_commits_a_broken_check_leaves_the_status_of_head_and_says_to_commit() {
    let (repo, _) = committed(&[BLOCKER, RESOLVED]);
    repo.configure("[check.test]\ncommand = 'test ! -e broken'");
    repo.fixed_by(&[&format!("{FIX}touch broken")]);
    repo.run("run --fix --commits").exits(1).says_on_stderr("make it pass, commit it, and run");
    let status = repo.run("status").says_on_stdout("needs fixes");
    assert!(!status.stdout.contains("pending") && !status.stdout.contains("failed"), "{status}");
    repo.sh("rm broken; git commit -qam Fix; git review-loop round").exits(0);
}

#[test]
fn what_the_fixer_was_told_and_said_is_shown_with_its_round() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.fixed_by(&["FAILED the tests need a database"]);
    repo.run("run --fix").exits(4);
    repo.run("show --round 1")
        .exits(0)
        .says_on_stdout("---- brief to the fixer")
        .says_on_stdout("the tests need a database");
}
