//! A loop follows its branch through `git branch -m`.

use super::*;

#[test]
fn a_loop_follows_its_branch_there_and_back() {
    let (repo, _) = synced_blocker();
    let first = id(&repo);
    for name in ["team/feature", "third", "work"] {
        repo.git(&format!("branch -m {name}"));
        assert_eq!((id(&repo), &repo.status()["branch"]), (first.clone(), &name.into()));
        assert_eq!(repo.run("list --json").json()["loops"][0]["branch"], name);
        repo.run("note -m moved").exits(0);
    }
    repo.change("count = 0");
    repo.run("round").exits(0);
    assert_eq!(events(&repo, "").iter().filter(|event| event["action"] == "rename").count(), 3);
    assert_eq!(heads(&repo).len(), 3);
    assert_sound(&repo);
}

#[test]
fn a_recorded_rename_outlives_the_reflog() {
    let (repo, _) = synced_blocker();
    repo.git("branch -m feature");
    repo.run("note -m moved").exits(0);
    repo.git("reflog expire --expire=now --all");
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
}

#[test]
fn a_fresh_clone_finds_the_loop_under_the_new_name() {
    let (a, _) = synced_blocker();
    a.git("branch -m feature");
    a.run("sync").exits(0);
    a.run("note -m later").exits(0);
    a.run("sync").exits(0);
    let b = a.world.clone_as("b");
    b.git("fetch origin refs/review-loop/feature/*:refs/review-loop/feature/*");
    b.run("restore --loop feature").exits(0);
    assert_eq!((b.git("branch --show-current"), notes(&b)), ("feature".to_owned(), vec!["later".to_owned()]));
}

#[test]
fn a_clone_that_keeps_the_old_name_keeps_the_loop_and_renames_nothing() {
    let (a, origin) = synced_blocker();
    let b = take_over(&a, "b");
    a.git("branch -m feature");
    for (repo, text) in [(&a, "1"), (&b, "2"), (&a, "3"), (&b, "4")] {
        repo.run("sync").exits(0);
        repo.run(&format!("note -m {text}")).exits(0);
        repo.run("sync").exits(0);
    }
    a.run("sync").exits(0);
    for (repo, branch) in [(&a, "feature"), (&b, "work")] {
        assert_eq!(notes(repo), ["1", "2", "3", "4"]);
        assert_eq!(repo.status()["branch"], branch);
        assert_eq!(events(repo, "").iter().filter(|event| event["action"] == "rename").count(), 1);
    }
    assert_eq!(heads(&origin).len(), 2);
}

#[test]
fn a_new_branch_with_the_old_name_has_its_own_loop() {
    for is_recorded in [false, true] {
        let (repo, _) = changed(&[BLOCKER]);
        let origin = repo.publish();
        repo.commit("Count");
        repo.run("run").exits(1);
        let first = id(&repo);
        repo.git("branch -m feature");
        if is_recorded {
            repo.run("note -m moved").exits(0);
        }
        repo.git("switch -c work main");
        assert_eq!(repo.state(), "none");
        repo.change("other work");
        repo.commit("Other");
        repo.run("start").exits(0);
        let second = id(&repo);
        repo.git("switch feature");
        assert_eq!(id(&repo), first);
        assert!(!repo.run("status").stderr.contains(&second[..8]));
        repo.run("sync").exits(0);
        assert!(heads(&origin).iter().all(|head| head.contains(&first)));
    }
}

#[test]
fn uncommitted_work_goes_with_the_branch_that_had_the_name_at_the_time() {
    let (repo, _) = synced_blocker();
    let first = id(&repo);
    repo.sh("export GIT_COMMITTER_DATE=2099-01-01T00:00:00Z; git branch -m feature; git branch work").exits(0);
    assert_eq!(id(&repo), first);
    repo.git("switch work");
    assert_eq!(repo.state(), "none");
}

#[test]
fn a_copy_of_a_renamed_branch_does_not_take_its_loop() {
    let (repo, _) = synced_blocker();
    let first = id(&repo);
    repo.sh("git branch -m feature; git branch -c zebra; git branch -c aardvark").exits(0);
    assert_eq!(id(&repo), first);
    repo.git("switch zebra");
    assert_eq!(repo.status()["loop"], Value::Null);
}
