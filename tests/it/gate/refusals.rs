//! Unreviewed content does not get out, and each refusal names the way on.

use super::*;

const NOT_APPROVED: &str = "is not the tree that loop";

#[test]
fn work_without_a_loop_is_refused() {
    let site = Site::new();
    site.change("count = 1");
    site.commit("Count");
    let verdict = site.run("verify --json").exits(1).json();
    assert_eq!((&verdict["files"][0], &verdict["next"]["command"]), (&"app.py".into(), &"git review-loop run".into()));
    assert_eq!(site.status()["verified"], false);
    site.refused_until_followed("origin work", &["refs/heads/work: no loop has approved", "files: app.py\n"]);
    site.run("verify").exits(0);
}

#[test]
fn a_copy_of_an_unapproved_branch_is_reviewed_against_the_destination() {
    let site = Site::new();
    site.change("count = 1");
    site.commit("Count");
    site.sh("git review-loop start; git switch -c copy").exits(0);
    site.refused_until_followed("origin copy", &["git review-loop run --base origin/main"]);
}

#[test]
fn open_findings_are_refused() {
    let site = Site::new();
    site.reviewer.will_say(&[BLOCKER, RESOLVED]);
    site.change("count = 1");
    site.commit("Count");
    site.run("run").exits(1);
    site.change("count = 0");
    site.commit("Fix");
    site.refused_until_followed("origin work", &["1 unresolved finding: a-1", "files: app.py\n"]);
}

#[test]
fn a_finding_after_the_approval_ends_it_even_in_the_next_loop() {
    let site = Site::new().approved();
    site.git("branch copy");
    site.run("start").exits(0);
    site.run("verify").exits(0);
    site.run("raise app.py:10 -m Doubt").exits(0);
    site.refused("origin work").says_on_stderr("owner-1");
    site.refused("origin copy");
}

#[test]
fn a_byte_white_space_or_a_mode_is_a_change() {
    for edit in ["printf x >>lib.py", "sed 's/^lib 3$/lib  3/' lib.py >new; mv new lib.py", "chmod +x lib.py"] {
        let site = Site::new().approved();
        site.sh(&format!("{edit}; git commit -a --amend --no-edit")).exits(0);
        site.refused_until_followed("origin work", &[NOT_APPROVED, "files: lib.py\n", "git review-loop round"]);
    }
}

#[test]
fn white_space_does_not_slip_in_with_a_rebase() {
    let site = Site::new().approved();
    site.advance_main("lib.py", 3);
    site.git("rebase origin/main");
    site.change("count  = 1");
    site.git("commit -a --amend --no-edit");
    site.refused("origin work").says_on_stderr("files: app.py\n").says_on_stderr("git review-loop carry -m WHY");
    site.run("carry -m Formatting").exits(0);
    site.passes("origin work");
}

#[test]
fn a_file_left_out_of_the_commit_is_refused() {
    let site = Site::new();
    site.change("import new");
    site.write("new file.py", "new\n");
    site.run("run").exits(0);
    site.git("commit -am Import");
    site.refused_until_followed("origin work", &["files: new file.py\n", "git add -- 'new file.py'"]);
}

#[test]
fn unreviewed_commits_under_the_base_are_refused() {
    let site = Site::new();
    site.set_line("lib.py", 3, "unseen");
    site.commit("Unseen");
    site.change("count = 1");
    site.run("run --base HEAD").exits(0);
    site.commit("Count");
    site.refused_until_followed("origin work", &["unreviewed commits under the loop's base", "lib.py"]);
    assert!(site.reviewer.brief(2).contains("+unseen"));
}

#[test]
fn a_change_outside_the_owned_paths_is_refused() {
    let site = Site::new();
    site.set_line("lib.py", 3, "unseen");
    site.change("count = 1");
    site.commit("Both");
    site.run("run -- app.py").exits(0);
    site.refused_until_followed("origin work", &["also changes lib.py"]);
}

#[test]
fn a_change_hidden_in_a_merge_is_refused() {
    for (merge, branch) in [("git merge --no-commit origin/main", "work"), (INTO_MAIN, "main")] {
        let site = Site::new().approved();
        site.advance_main("lib.py", 3);
        site.sh(&format!("{merge}; echo evil >evil.py")).exits(0);
        site.commit("Merge");
        site.refused_until_followed(&format!("origin {branch}"), &["files: evil.py\n"]);
        assert!(site.reviewer.brief(2).contains("+evil"));
    }
    const INTO_MAIN: &str = "git switch main; git pull; git merge --no-commit work";
}

#[test]
fn the_approved_tree_may_not_undo_a_newer_target() {
    for undo in ["git reset --soft origin/main; git commit -m Again", "git merge -s ours --no-edit origin/main"] {
        let site = Site::new().approved();
        site.advance_main("lib.py", 3);
        site.sh(undo).exits(0);
        site.refused("origin work");
        site.refused_until_followed("origin work:main", &["undoes work", "files: lib.py\n"]);
        assert!(site.reviewer.brief(2).contains("-their work"));
    }
}

#[test]
fn a_fix_that_was_never_committed_is_refused() {
    let site = Site::new();
    site.reviewer.will_say(&[BLOCKER, RESOLVED]);
    site.change("count = 1");
    site.commit("Count");
    site.run("run").exits(1);
    site.change("count = 0");
    site.run("round").exits(0);
    site.refused_until_followed("origin work", &[NOT_APPROVED, "files: app.py\n", "git commit"]);
    assert!(site.origin.git("show work:app.py").contains("count = 0"));
}

#[test]
fn a_branch_from_a_fork_is_refused() {
    let site = Site::new();
    let fork = site.world.clone_as("fork");
    fork.change("from a stranger");
    let theirs = fork.commit("Theirs");
    site.sh("git remote add fork ../fork; git fetch fork").exits(0);
    // As a forge offers it, among the remote's own branches.
    site.origin.git("fetch ../fork HEAD:refs/pull/1/head");
    site.sh("git config --add remote.origin.fetch '+refs/pull/*/head:refs/remotes/origin/pr/*'; git fetch").exits(0);
    assert_eq!(site.git("rev-parse origin/pr/1"), theirs);
    site.refused_until_followed("origin fork/main:refs/heads/theirs", &["files: app.py\n", "git switch --detach"]);
}

#[test]
fn an_abandoned_loop_approves_nothing() {
    let site = Site::new().approved();
    site.run("abandon -m 'Wrong idea'").exits(0);
    site.refused_until_followed("origin work", &["was abandoned", "files: app.py\n"]);
}

#[test]
fn one_bad_ref_refuses_the_push_and_only_it_is_named() {
    let site = Site::new().approved();
    site.sh("git tag v1; git switch -c bad main; echo bad >bad.py; git add .; git commit -m Bad; git switch work")
        .exits(0);
    let push = format!("origin work bad v1 {STATE}");
    assert_eq!(site.refused(&push).stderr.matches("review-loop refuses").count(), 1);
    site.refused_until_followed(&push, &["refs/heads/bad", "files: bad.py\n", "git switch bad && "]);
}

#[test]
fn a_change_cannot_lower_its_own_bar() {
    let site = Site::new();
    site.change("count = 1");
    let unreviewed = site.commit("Count");
    site.write(".review-loop.toml", format!("[gate]\nbranches = []\nbaseline = [\"{unreviewed}\", \"work\"]\n"));
    site.commit("Open the gate");
    site.git("branch -f main");
    site.refused("origin main");
    site.refused_until_followed("origin work", &["files: .review-loop.toml, app.py\n"]);
}

#[test]
fn commits_that_cancel_out_are_refused_with_a_way_to_drop_them() {
    let site = Site::new();
    site.change("a secret");
    site.commit("Oops");
    site.git("revert --no-edit HEAD");
    site.refused_until_followed("origin work", &["together they change nothing"]);
}

#[test]
fn a_damaged_loop_approves_nothing_and_leaves_the_others_working() {
    let site = Site::new().approved();
    let head = site.git("for-each-ref --format=%(refname) refs/review-loop/work");
    site.git("switch -c sound main");
    site.approve("count = 2");
    site.git("switch work");
    site.git(&format!("update-ref {}/000000000000 main", head.rsplit_once('/').unwrap().0));

    site.passes("origin sound");
    site.git("branch nameless sound");
    site.run("verify nameless").exits(0);
    site.refused_until_followed("origin work", &["cannot be read", "files: app.py\n"]);
}

#[test]
fn input_that_is_not_a_push_is_an_error_and_an_unknown_commit_is_refused() {
    let site = Site::new();
    site.sh("echo nonsense | git review-loop hook pre-push origin url")
        .exits(2)
        .says_on_stderr("line 1 of the hook's input");
    let (unknown, zero) = ("1".repeat(40), "0".repeat(40));
    site.sh(&format!("echo HEAD {unknown} refs/heads/x {zero} | git review-loop hook pre-push origin url")).exits(1);
    site.sh("true | git review-loop hook pre-push origin url").exits(0);
}

#[test]
fn a_commit_that_is_not_checked_out_is_refused_without_a_scan_of_the_working_tree() {
    let site = Site::new().approved();
    site.change("count = 2");
    let commit = site.commit("More");
    let traced = |revision: &str| site.sh(&format!("GIT_TRACE=$HOME/trace git-review-loop verify {revision}")).exits(1);
    let scans =
        || std::fs::read_to_string(site.world.path("home/trace")).unwrap_or_default().matches("git status").count();
    traced("HEAD").says_on_stdout("git review-loop round");
    let before = scans();
    assert!(before > 0);
    site.git("reset --hard HEAD~1");
    traced(&commit).says_on_stdout("git switch --detach");
    assert_eq!(scans(), before);
}

#[test]
fn a_merge_on_an_unreviewed_base_cannot_take_half_of_an_approved_change() {
    for takes_the_guard_back in [true, false] {
        let site = Site::new();
        site.set_line("app.py", 3, "guard()");
        site.commit("Guard");
        site.git("branch other");
        site.approve("delete_everything()");
        site.git("switch other");
        if takes_the_guard_back {
            site.git("revert --no-edit HEAD");
        }
        site.set_line("lib.py", 3, "other work");
        site.commit("Other");
        site.run("run").exits(0);
        site.git("merge --no-edit work");
        match takes_the_guard_back {
            true => site.refused_until_followed("origin other", &["app.py"]),
            false => _ = site.passes("origin other"),
        }
    }
}
