//! What is trusted depends on where a push goes.

use super::*;

/// `release/1` is on the remote with a commit of its own, and `work` stands on it.
fn released() -> Site {
    let site = unreviewed();
    site.passes("--no-verify origin work:release/1");
    site
}

#[test]
fn a_draft_goes_to_lesser_branches_only_and_says_so() {
    let site = unreviewed();
    site.git("tag v1");
    draft(&site, "origin work").exits(0).says_on_stderr("refs/heads/work is unreviewed");
    for push in ["origin work:main", "origin work:release/1", "origin v1"] {
        draft(&site, push).exits(1).says_on_stderr("a draft cannot go to");
    }
    site.change("more");
    site.commit("More");
    site.sh("REVIEW_LOOP_DRAFT=0 git push origin work").exits(1);
}

#[test]
fn a_lesser_branch_trusts_the_gated_branches_of_its_own_remote_only() {
    let site = unreviewed();
    site.sh("git init --bare ../second.git; git remote add second ../second.git").exits(0);
    site.passes("--no-verify origin work");
    site.passes("origin HEAD:other");
    site.passes(&format!("{} HEAD:by-url", site.origin.dir.display()));
    site.refused("second work");
    site.refused("../second.git work");
    site.refused("origin work:main");
}

#[test]
fn an_exempt_branch_takes_anything_and_vouches_for_nothing() {
    let site = Site::with("[gate]\nbranches = [\"*\", \"!wip/*\"]\n");
    site.change("unseen");
    site.commit("Unseen");
    site.passes("origin work:wip/a/b");
    site.refused("origin work");
}

#[test]
fn a_stale_tracking_ref_vouches_for_nothing_on_its_own_branch() {
    let site = unreviewed();
    let old = site.git("rev-parse main");
    site.passes("--no-verify origin work:main");
    site.origin.git(&format!("update-ref refs/heads/main {old}"));
    site.refused(&format!("{} work:main", site.origin.dir.display()));
    site.refused_until_followed("origin work:main", &["files: lib.py\n"]);
}

#[test]
fn the_real_tip_is_guarded_when_the_tracking_ref_is_behind() {
    let site = Site::new().approved();
    site.advance_unseen("main", "lib.py", 3, "their work");
    site.sh("git fetch ../origin.git main; git merge -s ours --no-edit FETCH_HEAD").exits(0);
    site.refused_until_followed("origin work:main", &["has moved past the loop's base"]);
    assert!(site.reviewer.brief(2).contains("-their work"));
}

#[test]
fn a_force_push_over_commits_that_were_never_fetched_is_refused() {
    let site = Site::new().approved();
    site.advance_unseen("main", "lib.py", 3, "their work");
    site.refused_until_followed("--force origin work:main", &["that this clone lacks"]);
    assert!(site.origin.git("show main:lib.py").contains("their work"));
}

#[test]
fn a_release_trusts_its_own_history_and_main_does_not() {
    let site = released().approved();
    site.git("tag v1");
    site.passes("origin work:release/1 v1");
    site.refused("origin work:main");
    site.refused("origin work:release/2");
    site.run("verify").exits(1);
    site.run("verify --base origin/release/1").exits(0);
}

#[test]
fn a_release_is_guarded_against_undoing() {
    let site = released().approved();
    site.advance_unseen("release/1", "lib.py", 3, "their work");
    site.sh("git fetch; git reset --soft origin/release/1; git commit -m Again; git tag v1").exits(0);
    site.refused("origin v1");
    site.refused_until_followed("origin work:release/1", &["files: lib.py\n"]);
}

#[test]
fn a_release_can_take_in_main_with_a_conflict_resolved() {
    let site = released();
    site.advance_main("lib.py", 20);
    site.try_git("merge origin/main").exits(1);
    site.git("checkout --theirs lib.py");
    site.commit("Merge main");
    site.refused_until_followed("origin work:release/1", &["files: lib.py\n"]);
}

#[test]
fn a_tag_needs_more_than_a_lesser_branch_and_must_be_of_a_commit() {
    let site = unreviewed();
    draft(&site, "origin work").exits(0);
    site.sh("git tag -a -m One v1; git tag tree 'HEAD^{tree}'").exits(0);
    site.refused("origin tree").says_on_stderr("does not lead to a commit");
    site.refused_until_followed("origin v1", &["refs/tags/v1"]);
}

#[test]
fn a_fork_takes_what_upstream_has() {
    let site = Site::new();
    site.sh("git remote rename origin upstream; git clone --bare ../origin.git ../fork.git; git remote add origin ../fork.git")
        .exits(0);
    site.advance_unseen("main", "lib.py", 3, "their work");
    site.sh("git fetch --all; git merge upstream/main").exits(0);
    site.passes("origin work:main work");
    site.change("unseen");
    site.commit("Unseen");
    site.passes("--no-verify origin work:main");
    site.refused("upstream work:main");
}

#[test]
fn a_default_branch_of_any_name_takes_no_draft() {
    let site = unreviewed();
    site.origin.git("branch -m main trunk");
    site.sh("git fetch --prune; git remote set-head origin -a").exits(0);
    draft(&site, "origin work:trunk").exits(1);
}

/// On `main`, with a remote that has nothing yet.
fn unpublished() -> Site {
    let repo = World::new().project();
    let (reviewer, origin) = (repo.reviewer("a", &[APPROVE]), repo.world.at("origin.git"));
    repo.sh("git init --bare ../origin.git; git remote add origin ../origin.git; git review-loop hook install")
        .exits(0);
    Site { repo, origin, reviewer }
}

#[test]
fn the_local_default_branch_never_vouches_for_the_first_push() {
    let site = unpublished();
    site.sh("git tag v1; git branch copy").exits(0);
    for push in ["origin copy:main", "origin v1", "origin HEAD:other"] {
        site.refused(push);
    }
    site.run("verify").exits(1);
    site.refused_until_followed("origin main", &["git review-loop baseline", "files: app.py, lib.py\n"]);
    assert_eq!(site.reviewer.calls(), 0);
}

#[test]
fn old_history_can_be_reviewed_whole() {
    let site = unpublished();
    site.refused("origin main").says_on_stderr("`git review-loop run --root`");
    site.run("run --root").exits(0);
    site.passes("origin main");
}

#[test]
fn a_baseline_covers_nothing_after_it() {
    let site = unpublished();
    site.run("baseline HEAD").exits(0);
    site.change("count = 1");
    site.commit("Count");
    site.refused_until_followed("origin main", &["git review-loop run --base "]);
}

#[test]
fn an_orphan_branch_is_reviewed_from_the_root() {
    let site = Site::new();
    site.sh("git switch --orphan pages; echo hello >index.html").exits(0);
    site.commit("Pages");
    site.refused_until_followed("origin pages", &["files: index.html\n", "--root"]);
}

#[test]
fn a_shallow_clone_is_told_to_deepen() {
    let site = Site::new().approved();
    site.advance_main("lib.py", 3);
    site.passes(&format!("origin work {STATE}"));
    site.world
        .at("")
        .git(&format!("clone --depth 1 --no-single-branch -b work file://{} ci", site.origin.dir.display()));
    let ci = site.world.at("ci");
    ci.run("verify").exits(2).says_on_stderr("git fetch --unshallow");
    ci.sh(&format!("git fetch --unshallow; git fetch origin {STATE}; git switch --detach")).exits(0);
    ci.run("verify").exits(0);
}

#[test]
fn a_commit_that_the_default_branch_has_is_verified_by_the_rules_of_the_base() {
    let site = Site::ungated("[gate]\nmin_reviewers = 2\n");
    site.write(".review-loop.toml", "[gate]\nmin_reviewers = 1\n");
    site.approve("count = 1");
    site.passes("origin work:main");
    site.run("verify --base main").exits(1);
    site.git("switch --detach");
    site.run("verify --base main").exits(1).says_on_stdout("requires 2 reviewers");
}

#[test]
fn an_exempt_release_branch_does_not_vouch_for_a_tag() {
    let site = Site::with("[gate]\nbranches = [\"main\"]\n");
    site.origin.run("hook install").exits(0);
    site.change("unseen");
    site.commit("Unseen");
    site.git("tag v0");
    site.passes("origin work:release/1");
    site.refused("origin v0");
    site.refused("--no-verify origin v0");
}

#[test]
fn a_loop_on_a_fixed_base_is_over_once_the_remotes_default_branch_has_it() {
    for base in ["--root", "--base HEAD"] {
        let repo = World::new().project();
        let (reviewer, origin) = (repo.reviewer("a", &[APPROVE]), repo.publish());
        repo.change("count = 1");
        repo.run(&format!("run {base}")).exits(0);
        repo.commit("Count");
        assert_eq!(repo.state(), "converged");
        repo.git("push");
        assert_eq!(repo.state(), "delivered");

        let site = Site { repo, origin, reviewer };
        site.run("hook install").exits(0);
        site.approve("count = 2");
        site.passes("origin main");
        assert_eq!(site.reviewer.calls(), 2);
    }
}

#[test]
fn a_review_of_files_as_they_stand_is_not_delivered() {
    let site = Site::new();
    site.advance_main("lib.py", 3);
    site.run("run --whole --base HEAD -- app.py").exits(0);
    assert_eq!(site.state(), "converged");
}

/// A clone with these flags, of a remote that has the approved branch `work` and its loop.
fn cloned_with(flags: &str) -> Repo {
    let site = Site::ungated("").approved();
    site.passes(&format!("origin work {STATE}"));
    site.origin.git("config uploadpack.allowFilter true");
    site.world.at("").git(&format!("clone -b work {flags} file://{} ci", site.origin.dir.display()));
    site.world.at("ci")
}

#[test]
fn a_partial_clone_is_told_to_fetch_the_loop_and_not_to_review_again() {
    let ci = cloned_with("--filter=blob:none");
    ci.git(&format!("fetch origin {STATE}"));
    let refusal = ci.run("verify --json").exits(1).json();
    ci.sh(refusal["next"]["command"].as_str().unwrap()).exits(0);
    ci.run("verify").exits(0);

    let ci = cloned_with("--filter=blob:none");
    ci.git(&format!("fetch --no-filter origin {STATE}"));
    ci.run("verify").exits(0);
}

#[test]
fn a_clone_of_one_branch_is_told_to_fetch_the_target() {
    let ci = cloned_with("--single-branch");
    ci.run("sync").exits(0);
    let command = ci.run("verify --json").exits(1).json()["next"]["command"].clone();
    assert_eq!(ci.status()["next"]["command"], command);
    assert!(command.as_str().unwrap().starts_with("git fetch origin "), "{command}");
    ci.sh(command.as_str().unwrap()).exits(0);
    ci.run("verify").exits(0);
}

#[test]
fn a_default_branch_of_another_name_must_be_known() {
    let site = Site::ungated("[gate]\nmin_reviewers = 2\n");
    site.origin.git("branch -m main stable");
    site.sh("git fetch --prune; git remote set-head origin --delete; git branch -D main").exits(0);
    site.run("hook install").exits(0).says_on_stderr("git remote set-head origin --auto");
    site.run("doctor").exits(1).says_on_stdout("the default branch of origin is not known");
    site.change("count = 1");
    site.commit("Count");
    site.run("run --base origin/stable").exits(0);

    site.run("verify").exits(2).says_on_stderr("the default branch of origin is not known");
    draft(&site, "origin work:stable").exits(1);
    site.sh(&named_command(&site.refused("origin work:stable"))).exits(0);
    site.refused("origin work:stable").says_on_stderr("requires 2 reviewers");
}
