//! `--pr`, with a scripted `gh` and a local remote.

use crate::fixer::FIX;
use crate::support::*;

pub struct Forge {
    /// The contributor's clone, on the pull request's branch.
    pub theirs: Repo,
    /// A clone on `main` that has never seen the pull request or its base.
    pub ours: Repo,
    pub reviewer: Scripted,
}

/// Pull request 7 asks to merge the usual change into `next`, which is a commit ahead of `main`.
pub fn forge(replies: &[&str]) -> Forge {
    let theirs = World::new().project();
    theirs.publish();
    let ours = theirs.world.clone_as("ours");
    theirs.git("switch -c work");
    theirs.set_line("lib.py", 3, "already on next");
    theirs.commit("Next");
    theirs.git("push origin HEAD:refs/heads/next");
    theirs.change("count = 1");
    let forge = Forge { reviewer: ours.reviewer("a", replies), theirs, ours };
    let asked = "pr view 7 --json baseRefName,headRefOid";
    let gh = format!("[ \"$*\" = '{asked}' ] || {{ echo 'no such pull request' >&2; exit 1; }}\ncat \"$TMPDIR/view\"");
    forge.ours.world.script("gh", &gh);
    forge.push("Count");
    forge
}

impl Forge {
    fn push(&self, subject: &str) -> String {
        let head = self.theirs.commit(subject);
        self.theirs.git("push --force origin HEAD:refs/pull/7/head");
        self.theirs.write("../tmp/view", format!(r#"{{"baseRefName":"next","headRefOid":"{head}"}}"#));
        head
    }

    pub fn place(&self) -> (String, String) {
        (self.ours.git("branch --show-current"), self.ours.git("rev-parse HEAD"))
    }
}

#[test]
fn a_pull_request_is_checked_out_and_reviewed_against_its_own_base() {
    let forge = forge(&[BLOCKER, RESOLVED]);
    forge.ours.run("run --pr 7").exits(1).says_on_stderr("Switched to pr-7").says_on_stderr("(origin/next): 1 file");
    assert_eq!(forge.place(), ("pr-7".to_owned(), forge.theirs.git("rev-parse HEAD")));
    assert!(!forge.reviewer.brief(1).contains("already on next"));

    forge.theirs.change("count = 0");
    let head = forge.push("Fix");
    forge.ours.git("switch main");
    forge.ours.run("run --pr '#7'").exits(0);
    assert_eq!(forge.place(), ("pr-7".to_owned(), head));
    assert!(forge.reviewer.brief(2).contains("-count = 1\n+count = 0\n"));
}

#[test]
fn a_head_that_has_the_pull_request_stays_where_it_is_with_its_edits() {
    let forge = forge(&[APPROVE]);
    forge.ours.git("fetch origin refs/pull/7/head:mine");
    forge.ours.git("switch mine");
    let ahead = forge.ours.commit("Ahead");
    forge.ours.set_line("lib.py", 20, "uncommitted");
    forge.ours.run("run --pr 7").exits(0).says_on_stdout("2 files").says_on_stderr("not of the pull request alone");
    assert_eq!(forge.place(), ("mine".to_owned(), ahead));
}

#[test]
fn a_start_that_is_refused_leaves_the_user_where_they_were() {
    let forge = forge(&[APPROVE]);
    let (ours, before) = (&forge.ours, forge.place());
    ours.run("run --pr 8").exits(2).says_on_stderr("no such pull request");
    ours.run("run --pr 7 --base main").exits(2).says_on_stderr("cannot be used with");
    ours.run("run --pr 7 --preset sol").exits(2).says_on_stderr("needs codex");
    ours.run("run --pr 7 --fix").exits(2).says_on_stderr("there is no fixer");
    ours.run("run --pr 7 --preset autofix").exits(2).says_on_stderr("there is no fixer");
    ours.write("notes", "mine\n");
    ours.run("run --pr 7").exits(2).says_on_stderr("only into a clean tree; changed: notes");
    for (view, cause) in [
        ("<html>", "did not name a base branch"),
        (&format!(r#"{{"baseRefName":"*","headRefOid":"{}"}}"#, before.1), "did not name a base branch"),
        (&format!(r#"{{"baseRefName":"gone","headRefOid":"{}"}}"#, before.1), "cannot fetch pull request 7"),
        (&format!(r#"{{"baseRefName":"next","headRefOid":"{}"}}"#, "1".repeat(40)), "origin gave another"),
    ] {
        ours.write("../tmp/view", view);
        ours.run("start --pr 7").exits(2).says_on_stderr(cause);
    }
    std::fs::remove_file(ours.world.path("bin/gh")).unwrap();
    ours.run("run --pr 7").exits(2).says_on_stderr("--pr needs gh");
    assert_eq!((forge.place(), ours.refs(), ours.read("notes")), (before, String::new(), "mine\n".to_owned()));
}

#[test]
fn a_rewritten_pull_request_is_followed_but_never_over_a_commit_of_the_users() {
    let forge = forge(&[BLOCKER, STILL_OPEN]);
    let rewrite = |line: &str| {
        forge.theirs.git("reset HEAD~1");
        forge.theirs.change(line);
        forge.push("Count again")
    };
    forge.ours.run("run --pr 7").exits(1);
    let head = rewrite("count = 2");
    forge.ours.run("run --pr 7").exits(1);
    assert_eq!(forge.place().1, head);

    let mine = forge.ours.commit("Mine");
    rewrite("count = 3");
    forge.ours.run("run --pr 7").exits(2).says_on_stderr("has commits that pull request 7 lacks");
    assert_eq!(forge.place().1, mine);
}

#[test]
fn nothing_that_a_pull_request_supplies_runs() {
    let forge = forge(&[BLOCKER, RESOLVED]);
    let theirs = "command = 'touch \"$TMPDIR/theirs\"'";
    forge
        .theirs
        .write(".review-loop.toml", format!("[reviewer.b]\n{theirs}\n[check.c]\n{theirs}\n[fixer]\n{theirs}\n"));
    forge.theirs.write("hooks/post-checkout", "#!/bin/sh\ntouch \"$TMPDIR/theirs\"\n");
    forge.theirs.sh("chmod +x hooks/post-checkout").exits(0);
    forge.push("Configure");
    forge.ours.git("config core.hooksPath hooks");
    forge.ours.run("run --pr 7 --fix").exits(2).says_on_stderr("there is no fixer");
    forge.ours.fixed_by(&[FIX]);
    forge.ours.run("run --pr 7 --fix").exits(0);
    assert!(!forge.ours.world.path("tmp/theirs").exists());
}

#[test]
fn a_plans_commands_wait_until_the_loop_is_adopted() {
    let forge = forge(&[APPROVE]);
    forge.ours.write("../plan.md", "## Completion Criteria\n- [orchestrator-only] `touch ../ran`\n");
    forge
        .ours
        .run("run --pr 7 --plan ../plan.md")
        .exits(2)
        .says_on_stderr("touch ../ran")
        .says_on_stderr("round --adopt");
    assert!(!forge.ours.world.path("ran").exists());
    forge.ours.run("round --adopt").exits(0);
    assert!(forge.ours.world.path("ran").exists());
}

#[test]
fn a_commit_that_the_pull_request_dropped_is_never_reviewed_as_part_of_it() {
    for has_own_commit in [false, true] {
        let forge = forge(&[APPROVE, BLOCKER]);
        let (ours, first) = (&forge.ours, forge.theirs.git("rev-parse HEAD"));
        let view = ours.read("../tmp/view");
        forge.theirs.change("count = 0");
        forge.push("Fix");
        ours.run("run --pr 7").exits(0);
        forge.theirs.git(&format!("push --force origin {first}:refs/pull/7/head"));
        ours.write("../tmp/view", view);
        if has_own_commit {
            ours.write("mine", "x\n");
            ours.commit("Mine");
            let refused = ours.run("run --pr 7").exits(2).says_on_stderr("has dropped");
            ours.sh(refused.stderr.split('`').nth(1).unwrap()).exits(0);
        }
        ours.run("run --pr 7").exits(1);
        assert_eq!(ours.git(if has_own_commit { "rev-parse HEAD~" } else { "rev-parse HEAD" }), first);
    }
}

#[test]
fn a_pull_request_is_not_reviewed_on_the_branch_of_one_that_builds_on_it() {
    let forge = forge(&[APPROVE]);
    let (ours, lower) = (&forge.ours, forge.theirs.git("rev-parse HEAD"));
    let view = ours.read("../tmp/view");
    ours.world.script("gh", "cat \"$TMPDIR/view\"");
    forge.theirs.write("upper.py", "x\n");
    let upper = forge.theirs.commit("Upper");
    forge.theirs.git("push origin HEAD:refs/pull/8/head");
    ours.write("../tmp/view", view.replace(&lower, &upper));
    ours.run("run --pr 8").exits(0);
    ours.write("../tmp/view", view);
    ours.run("run --pr 7").exits(0);
    assert_eq!(forge.place(), ("pr-7".to_owned(), lower));
    assert!(!forge.reviewer.brief(2).contains("upper.py"));
}

#[test]
fn a_merged_pull_request_is_refused_and_the_users_work_is_not_sent_in_its_name() {
    let forge = forge(&[APPROVE]);
    forge.theirs.git("push origin HEAD:next");
    forge.ours.sh("git fetch -q && git switch -qc mine origin/next && echo x >my.txt").exits(0);
    forge.ours.run("run --pr 7").exits(2).says_on_stderr("pull request 7 is already in origin/next");
    assert_eq!(forge.reviewer.calls(), 0);
}

#[test]
fn a_later_loop_on_a_pull_requests_branch_does_not_run_its_commands() {
    for is_checked_out_by_hand in [false, true] {
        let forge = forge(&[APPROVE]);
        let ours = &forge.ours;
        forge.theirs.write(".review-loop.toml", "[check.c]\ncommand = 'touch \"$TMPDIR/theirs\"'\n");
        forge.push("Configure");
        if is_checked_out_by_hand {
            ours.sh("git fetch -q origin refs/pull/7/head:theirs && git switch -q theirs").exits(0);
        }
        ours.run("run --pr 7").exits(0);
        ours.run("run --rounds 9").exits(2).says_on_stderr("add --pr 7");
        ours.run("run --rounds 9 --pr 7").exits(0);
        ours.run("abandon -m again").exits(0);
        ours.run("run").exits(2).says_on_stderr("add --pr 7");
        ours.run("start").exits(2).says_on_stderr("add --pr 7");
        assert!(!ours.world.path("tmp/theirs").exists());
        ours.sh("git switch -c trusted && git review-loop run").exits(0);
        assert!(ours.world.path("tmp/theirs").exists());
    }
}

#[test]
fn a_pull_requests_broken_config_is_never_read() {
    let forge = forge(&[APPROVE]);
    forge.theirs.write(".review-loop.toml", "[loop]\nunheard_of = 1\n");
    forge.push("Configure");
    forge.ours.configure("[preset.sol]\nreviewers = 'a'");
    for _ in 0..2 {
        forge.ours.run("run --preset sol --pr 7").exits(0);
    }
}

#[test]
#[ignore = "needs git 2.54; .ci/newest-git runs it"]
fn no_config_hook_runs_a_script_of_the_pull_request() {
    let forge = forge(&[APPROVE]);
    let ours = &forge.ours;
    forge.theirs.write("setup.sh", "touch \"$TMPDIR/theirs\"\n");
    forge.push("Add a script");
    ours.git("config hook.setup.command 'sh setup.sh'");
    ours.git("config --add hook.setup.event post-checkout");
    ours.git("config --add hook.setup.event post-index-change");
    ours.run("run --pr 7").exits(0);
    assert!(!ours.world.path("tmp/theirs").exists());
    ours.git("switch -c by-hand");
    assert!(ours.world.path("tmp/theirs").exists());
}
