//! Approved content always gets out.

use super::*;

#[test]
fn approved_work_passes_committed_reworded_and_tagged() {
    let site = Site::new().approved();
    site.passes("origin work");
    site.git("commit --amend -m Reworded");
    site.sh("git tag light; git tag -a -m One v1").exits(0);
    site.passes("--force origin work v1 light");
    site.passes("origin HEAD:main");
    assert_eq!(site.origin.git("rev-parse main"), site.git("rev-parse HEAD"));
}

#[test]
fn a_fix_that_is_amended_into_the_commit_passes() {
    let site = Site::new();
    site.reviewer.will_say(&[BLOCKER, RESOLVED]);
    site.change("count = 1");
    site.commit("Count");
    site.run("run").exits(1);
    site.change("count = 0");
    site.run("round").exits(0);
    site.git("commit -a --amend --no-edit");
    site.passes("origin work:main");
}

#[test]
fn only_content_counts_however_it_is_split_or_squashed() {
    let site = Site::new();
    for text in ["never reviewed", "count = 1"] {
        site.change(text);
        site.commit("Step");
    }
    site.run("run").exits(0);
    site.passes("origin work");
    site.advance_main("lib.py", 3);
    site.sh("git switch main; git pull; git merge --squash work; git commit -m Squashed").exits(0);
    site.passes("origin main");
}

#[test]
fn a_clean_rebase_or_cherry_pick_passes_even_in_the_same_file() {
    let site = Site::new().approved();
    site.advance_main("app.py", 25);
    site.sh("git switch -c picked origin/main; git cherry-pick work").exits(0);
    site.passes("origin picked");
    site.git("rebase origin/main work");
    site.passes("origin work:main");
    assert_eq!(site.reviewer.calls(), 1);
}

#[test]
fn a_rebase_over_a_rename_passes() {
    let site = Site::new().approved();
    site.sh("git switch main; git mv app.py core.py; git commit -m Move; git push --no-verify; git rebase main work")
        .exits(0);
    site.passes("origin work:main");
}

#[test]
fn a_clean_merge_passes_in_either_direction() {
    let site = Site::new().approved();
    site.advance_main("app.py", 25);
    site.git("merge --no-edit origin/main");
    site.passes("origin work");
    site.advance_main("lib.py", 3);
    site.sh("git switch main; git pull; git merge --no-ff --no-edit work").exits(0);
    site.passes("origin main");
}

#[test]
fn two_approved_branches_pass_merged_or_stacked() {
    let site = Site::new().approved();
    site.git("switch -c beside main");
    site.write("beside.py", "beside\n");
    site.run("run").exits(0);
    site.commit("Beside");
    site.git("switch -c upper work");
    site.set_line("lib.py", 3, "upper");
    site.run("run").exits(0);
    site.commit("Upper");
    assert!(!site.reviewer.brief(3).contains("+count = 1"));
    site.passes("origin upper");

    site.advance_main("lib.py", 25);
    site.sh("git rebase origin/main; git merge --no-edit beside").exits(0);
    site.passes("origin upper:main");
}

#[test]
fn deletions_state_and_other_refs_pass_whatever_is_unreviewed() {
    let site = Site::new();
    site.reviewer.will_say(&[BLOCKER]);
    site.change("count = 1");
    site.commit("Count");
    site.run("run").exits(1);
    site.passes("--no-verify origin work");
    site.passes(&format!("origin :work {STATE} HEAD:refs/meta/other"));
    assert_eq!(site.origin.git("branch --list work"), "");
    assert_ne!(site.origin.git("for-each-ref refs/review-loop"), "");
}

#[test]
fn the_working_tree_is_not_judged_and_no_ref_is_written() {
    let site = Site::new().approved();
    site.change("an edit that is not pushed");
    site.sh("git for-each-ref --format='delete %(refname)' refs/review-loop | git update-ref --stdin").exits(0);
    let refs = site.refs();
    site.passes("origin work");
    assert_eq!(site.refs(), refs);
}

#[test]
fn the_common_case_starts_no_process() {
    let site = Site::new().approved();
    site.advance_main("app.py", 25);
    site.git("rebase origin/main");
    let line = format!("refs/heads/work {} refs/heads/work {}", site.git("rev-parse HEAD"), "0".repeat(40));
    std::fs::remove_file(site.world.path("bin/git")).unwrap();
    site.world.script("git", "echo \"$@\" >>\"$HOME/started\"; exit 1");
    site.sh(&format!("echo {line} | git-review-loop hook pre-push origin url; git-review-loop verify")).exits(0);
    assert_eq!(std::fs::read_to_string(site.world.path("home/started")).ok(), None);
}

#[test]
fn both_hooks_work_with_sha256() {
    let site = Site::around(World::new().project_with("--object-format=sha256")).approved();
    site.run("hook install").exits(0);
    site.origin.run("hook install").exits(0);
    site.passes(&format!("origin work {STATE}"));
    site.change("count = 2");
    site.commit("More");
    site.refused("origin work");
    site.refused("--no-verify origin work");
}
