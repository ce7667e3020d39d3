//! The base follows a stack whose parent has gone, and the branch that the work began from.

use crate::support::{APPROVE, Repo, Scripted, World};

/// `child` is checked out. It stands on `parent`, and both are approved.
fn stack() -> (Repo, Scripted) {
    let repo = World::new().project();
    let a = repo.reviewer("a", &[APPROVE]);
    repo.publish();
    for name in ["parent", "child"] {
        repo.git(&format!("switch -c {name}"));
        repo.write(&format!("{name}.py"), "work\n");
        repo.commit(name);
        repo.run("run").exits(0);
    }
    (repo, a)
}

fn is_approved(repo: &Repo) {
    repo.run("status --exit-code").exits(0);
    repo.run("verify").exits(0);
}

#[test]
fn a_child_is_measured_from_where_its_parent_was_merged() {
    let (squash, merge) = ("git merge --squash parent && git commit -m Squashed", "git merge --no-edit parent");
    let (rebase, delete) = ("git rebase --onto origin/main parent", "git branch -D parent");
    for (landing, afterwards) in [
        (squash, format!("{rebase} && {delete}")),
        (squash, rebase.to_owned()),
        (squash, delete.to_owned()),
        (squash, "git merge --no-edit origin/main".to_owned()),
        (merge, rebase.to_owned()),
        (merge, format!("{rebase} && {delete}")),
    ] {
        println!("{landing}; {afterwards}");
        let (repo, a) = stack();
        repo.git("switch main");
        repo.write("theirs.py", "theirs\n");
        repo.commit("Theirs");
        repo.sh(&format!("{landing} && git push && git switch child && {afterwards}")).exits(0);
        is_approved(&repo);
        repo.write("child.py", "more\n");
        repo.commit("More");
        repo.run("round").exits(0);
        let brief = a.brief(3);
        assert!(brief.contains("+more") && !brief.contains("theirs.py") && !brief.contains("parent.py"), "{brief}");
        is_approved(&repo);
        repo.sh("git switch main && git merge --squash child && git commit -m Child && git push").exits(0);
        repo.git("switch child");
        assert_eq!(repo.state(), "delivered");
    }
}

#[test]
fn the_commits_of_a_parent_that_never_landed_do_not_slide_under_the_base() {
    let (repo, a) = stack();
    repo.sh("git switch parent && echo unread >>parent.py && git commit -am Unread && git rebase parent child")
        .exits(0);
    repo.git("switch main");
    repo.write("theirs.py", "theirs\n");
    repo.commit("Theirs");
    repo.sh("git push && git rebase origin/main child && git branch -D parent").exits(0);
    repo.run("status --exit-code").exits(1);
    repo.run("verify").exits(1);
    repo.run("round").exits(0);
    assert!(a.brief(3).contains("+unread") && !a.brief(3).contains("theirs.py"), "{}", a.brief(3));
    is_approved(&repo);
}

/// `work` tracks `origin/develop`, which has `theirs.py`. The config of `main` is `rules`.
fn off_develop(rules: &str) -> (Repo, Scripted) {
    let repo = World::new().project();
    let a = repo.reviewer("a", &[APPROVE]);
    repo.write(".review-loop.toml", rules);
    repo.commit("Rules");
    repo.publish();
    repo.write("theirs.py", "theirs\n");
    repo.commit("Theirs");
    repo.sh("git push origin HEAD:develop && git switch -c work origin/develop").exits(0);
    repo.run("hook install").exits(0);
    repo.change("count = 1");
    repo.commit("Count");
    (repo, a)
}

#[test]
fn a_branch_is_reviewed_against_the_gated_branch_that_it_tracks() {
    let (repo, a) = off_develop("");
    repo.run("run").exits(0);
    assert!(a.brief(1).contains("+count = 1") && !a.brief(1).contains("theirs.py"), "{}", a.brief(1));
    repo.git("push origin HEAD");
    repo.try_git("push origin HEAD:main").exits(1);
    repo.git("push origin HEAD:develop");
}

#[test]
fn a_tracked_branch_that_is_not_gated_is_reviewed_too_and_targets_is_named() {
    let (repo, a) = off_develop("[gate]\nbranches = ['main']\n");
    repo.run("run").exits(0).says_on_stdout("add it to `targets`");
    assert!(a.brief(1).contains("+theirs"), "{}", a.brief(1));
}

#[test]
fn a_branch_is_not_measured_against_its_own_copy_under_another_name() {
    let repo = World::new().project();
    let a = repo.reviewer("a", &[APPROVE]);
    repo.publish();
    repo.git("switch -c work");
    repo.change("count = 1");
    repo.commit("Count");
    repo.git("push -u origin HEAD:elsewhere");
    repo.run("run").exits(0);
    assert!(a.brief(1).contains("+count = 1"));
}

#[test]
fn a_child_that_undoes_work_of_its_parent_is_delivered_only_with_the_rest() {
    let (repo, _) = stack();
    repo.sh("git switch -c undo && git rm parent.py && git commit -m Undo").exits(0);
    repo.run("run").exits(0);
    assert_eq!(repo.state(), "converged");
    assert_eq!(repo.status()["next"]["command"], "git push -u origin HEAD");
    repo.sh("git switch main && git merge --squash undo && git commit -m All && git push && git switch undo").exits(0);
    assert_eq!(repo.state(), "delivered");
}

#[test]
fn a_new_target_that_has_only_the_earlier_change_does_not_end_the_loop() {
    let (repo, a) = stack();
    repo.sh("git switch -c release main && git cherry-pick child && git push origin release && git switch child")
        .exits(0);
    repo.sh("git review-loop amend -m Why --base origin/release && git review-loop round").exits(0);
    assert!(a.brief(3).contains("parent.py"));
    assert_eq!(repo.state(), "converged");
}

#[test]
fn an_approval_that_outlasts_a_new_target_is_delivered_there() {
    let (repo, _) = stack();
    repo.git("push origin parent:release");
    repo.run("amend -m Why --base origin/release").exits(0);
    assert_eq!(repo.state(), "converged");
    repo.git("push origin child:release");
    assert_eq!(repo.state(), "delivered");
}
