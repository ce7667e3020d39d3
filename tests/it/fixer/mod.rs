//! `run --fix`: what the fixer is given, and what becomes of its edits and answers.

mod candidates;
mod clippy;
mod detached;
mod red_checks;
mod stops;

use crate::support::*;

/// A fixer that mends what [`BLOCKER`] found.
pub const FIX: &str = "#!/bin/sh\nsed 's/count = 1/count = 0/' app.py >\"$TMPDIR/new\"; cat \"$TMPDIR/new\" >app.py\n";

impl Repo {
    /// Defines a fixer that does these in turn. Its table is left open.
    pub fn fixed_by(&self, passes: &[&str]) -> Scripted {
        let scripted = Scripted::new(&self.world, passes);
        self.configure(&format!("[fixer]\ncommand = {}", scripted.command()));
        scripted
    }

    /// The subjects of the commits since `main`, oldest first.
    pub fn subjects_since_main(&self) -> Vec<String> {
        self.git("log --reverse --format=%s main..").lines().map(str::to_owned).collect()
    }
}

/// The usual change as a commit, in a loop that commits each pass.
fn committed(replies: &[&str]) -> (Repo, Scripted) {
    let (repo, reviewer) = changed(replies);
    repo.commit("Count");
    repo.configure("[loop]\ncommit = true");
    (repo, reviewer)
}

#[test]
fn rounds_and_passes_alternate_until_the_loop_converges() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    let fixer = repo.fixed_by(&[FIX]);
    repo.run("run --fix")
        .exits(0)
        .says_on_stderr("Pass 1: fixing a-1")
        .says_on_stderr("fixer: 1 file, +1 -1")
        .says_on_stderr("no check is configured");
    assert_eq!((reviewer.calls(), fixer.calls()), (2, 1));
    assert!(reviewer.brief(2).contains("-count = 1\n+count = 0\n"));
    assert!(reviewer.brief(2).contains("fixer, fix-applied"), "{}", reviewer.brief(2));
    assert_eq!(repo.findings(), ["a-1 blocker resolved"]);
    // Without `commit`, neither the branch nor the index is touched.
    assert_eq!(repo.try_git("status --porcelain").stdout, " M app.py\n");
    assert_eq!(repo.subjects_since_main(), [""; 0]);
    repo.run("log").says_on_stdout("fixer pass 1 (1 file, +1 -1)");
}

#[test]
fn a_loop_is_review_only_unless_a_fix_is_asked_for() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    let fixer = repo.fixed_by(&[FIX]);
    repo.configure("[preset.eager]\nfix = true");
    repo.run("run").exits(1);
    repo.run("abandon -m again").exits(0);
    let reviewer = repo.reviewer("b", &[BLOCKER, "b-1 resolved\nVERDICT: APPROVE"]);
    repo.run("run --preset eager --reviewer b --no-fix").exits(1);
    repo.run("round").exits(1);
    assert_eq!(fixer.calls(), 0);
    // The review that is there is not paid for again.
    repo.run("run").exits(0);
    assert_eq!((reviewer.calls(), fixer.calls()), (2, 1));
}

#[test]
fn the_brief_has_the_material_findings_the_checks_and_the_conventions() {
    let repo = World::new().project();
    repo.write("AGENTS.md", "Validate with make lint.\n");
    repo.commit("Conventions");
    repo.git("switch -c work");
    repo.change("count = 1");
    repo.reviewer("a", &[&format!("{BLOCKER}\na-2 [nit] app.py:10 A dull name."), RESOLVED]);
    repo.configure("[check.test]\ncommand = 'test -f app.py'");
    let fixer = repo.fixed_by(&[FIX]);
    let run = repo.run("run --fix -m 'Count the items' -- app.py").exits(0);
    assert!(!run.stderr.contains("no check is configured"), "{run}");
    let brief = fixer.brief(1);
    for expected in [
        "a-1 [blocker] app.py:10 The count starts at one.\n  suggested fix: start at zero",
        "Count the items",
        "## Edit only inside these paths\n\n```\napp.py\n",
        "test: test -f app.py",
        "Validate with make lint.",
        "run the validation",
        "smallest change",
    ] {
        assert!(brief.contains(expected), "{expected:?} is not in {brief}");
    }
    assert!(!brief.contains("A dull name"), "{brief}");
}

#[test]
fn the_fixer_works_at_the_top_and_cannot_write_to_its_loop() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.write("deep/file", "x\n");
    let script =
        "git review-loop accept a-1 -m mine 2>\"$TMPDIR/said\"\necho \"$REVIEW_LOOP_ROUND\" >\"$TMPDIR/round\"";
    repo.fixed_by(&[&format!("{FIX}{script}")]);
    repo.run("-C deep run --fix").exits(0);
    assert_eq!(repo.state(), "converged");
    assert!(repo.read("../tmp/said").contains("cannot write to the loop that runs it"));
    assert_eq!(repo.read("../tmp/round"), "1\n");
}

#[test]
fn a_decline_is_a_dispute_that_only_the_reviewer_settles() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&["a-1 declined: the header is item one, lib.py:4"]);
    repo.run("run --fix").exits(0).says_on_stderr("no edit; declined a-1");
    assert!(reviewer.brief(2).contains("fixer, declined: the header is item one, lib.py:4"));

    let (repo, reviewer) = changed(&[BLOCKER, STILL_OPEN]);
    let fixer = repo.fixed_by(&["a-1 declined: the header is item one"]);
    repo.run("run --fix --rounds 9")
        .exits(3)
        .says_on_stdout("the header is item one")
        .says_on_stdout("the last item is still skipped");
    assert_eq!((repo.state().as_str(), reviewer.calls(), fixer.calls()), ("stuck", 3, 2));
    assert!(fixer.brief(2).contains("the last item is still skipped"));
}

#[test]
fn the_evidence_for_a_decline_may_follow_on_the_next_lines() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&["a-1 declined:\nThe header is item one.\nSee lib.py:4"]);
    repo.run("run --fix").exits(0).says_on_stderr("no edit; declined a-1");
    assert!(reviewer.brief(2).contains("fixer, declined: The header is item one.\n    See lib.py:4"));
}

#[test]
fn the_fixer_cannot_close_the_authors_own_finding() {
    let (repo, _) = changed(&[APPROVE]);
    let fixer = repo.fixed_by(&["owner-1 declined: it is fine", FIX]);
    repo.run("start").exits(0);
    repo.run("raise app.py:10 -m 'Off by one'").exits(0);
    repo.run("run --fix").exits(1);
    assert_eq!(repo.findings(), ["owner-1 should open"]);
    repo.run("show owner-1").says_on_stdout("it is fine");
    repo.run("run --fix").exits(1).says_on_stdout("mark owner-1 resolved");
    assert_eq!((repo.findings(), fixer.calls()), (vec!["owner-1 should fix-applied".to_owned()], 2));
}

#[test]
fn no_fixer_runs_after_the_last_round_or_on_a_failed_review() {
    let (repo, reviewer) = changed(&[BLOCKER, STILL_OPEN]);
    let fixer = repo.fixed_by(&["#!/bin/sh\necho more >>app.py"]);
    repo.run("run --fix").exits(3);
    assert_eq!((repo.state().as_str(), reviewer.calls(), fixer.calls()), ("exhausted", 3, 2));
    assert_eq!(repo.status()["snapshot"]["current"], true);

    let (repo, _) = changed(&[BLOCKER]);
    repo.reviewer("b", &["#!/bin/sh\nexit 1"]);
    let fixer = repo.fixed_by(&[FIX]);
    repo.run("run --fix").exits(4);
    assert_eq!(fixer.calls(), 0);
}

#[test]
fn a_missing_fixer_is_refused_before_a_review_is_paid_for() {
    let (repo, reviewer) = changed(&[BLOCKER]);
    repo.run("run --fix").exits(2).says_on_stderr("there is no fixer");
    repo.configure("[fixer]\nagent = 'claude'");
    repo.run("run --fix").exits(2).says_on_stderr("the fixer is claude, which is not installed");
    assert_eq!((reviewer.calls(), repo.refs()), (0, String::new()));
}

#[test]
fn each_pass_is_one_commit_with_new_files_and_without_left_out_ones() {
    let (repo, _) = committed(&[BLOCKER, STILL_OPEN, RESOLVED]);
    repo.write("mine.pem", "key\n");
    let hook = repo.world.script("hook", "echo ran >>\"$TMPDIR/hook-ran\"");
    std::os::unix::fs::symlink(hook, repo.dir.join(".git/hooks/pre-commit")).unwrap();
    repo.fixed_by(&["#!/bin/sh\necho x >new.py; echo KEY=1 >.env; rm lib.py; git add -A", FIX]);
    repo.run("run --fix").exits(0).says_on_stdout("committed as");
    assert_eq!(
        repo.git("log --reverse --format=%B main.."),
        "Count\n\nfix: address review findings (pass 1)\n\nfix: address review findings (pass 2)"
    );
    assert_eq!(repo.git("ls-tree --name-only HEAD"), "app.py\nnew.py");
    assert_eq!(repo.git("status --porcelain"), "?? .env\n?? mine.pem");
    assert_eq!(repo.read("../tmp/hook-ran"), "ran\nran\n");
    assert_eq!(repo.status()["snapshot"]["tree"], repo.git("rev-parse HEAD^{tree}"));
}

#[test]
fn committing_needs_a_clean_tree_and_an_author_before_anything_is_recorded() {
    let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&[FIX]);
    for dirt in ["echo x >>lib.py", "echo x >notes", "echo x >>lib.py; git add lib.py; git restore -s HEAD lib.py"] {
        repo.sh(dirt).exits(0);
        repo.run("run --fix -- app.py").exits(2).says_on_stderr("needs a clean tree");
        repo.sh("git reset -q --hard; git clean -qf").exits(0);
    }
    repo.git("config --global --remove-section user");
    repo.git("config user.useConfigOnly true");
    repo.run("run --fix").exits(2).says_on_stderr("git does not know who you are");
    assert_eq!((reviewer.calls(), repo.refs()), (0, String::new()));
    repo.try_git("-c user.name=Bot -c user.email=bot@example.invalid review-loop run --fix").exits(0);
    assert_eq!(repo.git("log -1 --format=%an"), "Bot");
}

#[test]
fn a_loop_on_another_branch_is_not_fixed_here() {
    let (repo, _) = committed(&[BLOCKER]);
    let fixer = repo.fixed_by(&[FIX]);
    repo.run("run").exits(1);
    repo.git("switch main");
    repo.run("run --fix --loop work").exits(2).says_on_stderr("git switch work");
    assert_eq!(fixer.calls(), 0);
}

#[test]
fn another_clones_loop_neither_asks_for_a_fixer_nor_supplies_one() {
    let (repo, reviewer) = changed(&[BLOCKER, RESOLVED]);
    repo.publish();
    repo.write(".review-loop.toml", "[loop]\nfix = true\n[fixer]\ncommand = 'touch \"$TMPDIR/theirs\"'\n");
    repo.commit("Count");
    repo.run("run --no-fix").exits(1);
    repo.git("push origin work refs/review-loop/*:refs/review-loop/*");

    let other = repo.world.clone_as("other");
    other.git("switch work");
    other.git("fetch origin refs/review-loop/*:refs/review-loop/*");
    other.configure(&format!("[reviewer.a]\ncommand = {}", reviewer.command()));
    other.run("run --fix").exits(2).says_on_stderr("there is no fixer");
    let fixer = other.fixed_by(&[FIX]);
    other.run("run").exits(1);
    assert_eq!(fixer.calls(), 0);
    other.run("run --fix").exits(0);
    assert!(!repo.world.path("tmp/theirs").exists());
}
