//! Each worktree with a detached HEAD has a loop of its own.

use crate::support::{APPROVE, BLOCKER, RESOLVED, Repo, Scripted, World};

/// The worktree `one` with a blocker in `app.py`, and the clean worktree `two`.
fn one_blocked() -> (Repo, Repo, Scripted) {
    let repo = World::new().project();
    repo.publish();
    let reviewer = repo.reviewer("a", &[BLOCKER, APPROVE]);
    let [one, two] = ["one", "two"].map(|name| {
        repo.git(&format!("worktree add --detach ../{name}"));
        repo.world.at(name)
    });
    one.change("count = 1");
    one.run("run -m One").exits(1);
    (one, two, reviewer)
}

#[test]
fn a_round_in_one_worktree_does_not_answer_anothers_finding() {
    let (one, two, reviewer) = one_blocked();
    assert_eq!(two.state(), "none");
    two.set_line("lib.py", 3, "delay = 1");
    two.run("run -m Two").exits(0);
    assert!(!reviewer.brief(2).contains("a-1"));
    assert_eq!(one.findings(), ["a-1 blocker open"]);
    two.commit("Two");
    two.run("verify").exits(0);
    one.commit("One");
    one.run("verify").exits(1).says_on_stdout("1 unresolved finding");
}

#[test]
fn naming_another_worktrees_loop_does_not_review_these_files_in_it() {
    let (one, two, reviewer) = one_blocked();
    two.set_line("lib.py", 3, "delay = 1");
    two.run(&format!("round --loop {}", one.status()["loop"].as_str().unwrap())).exits(1);
    assert_eq!((reviewer.calls(), one.findings()), (1, vec!["a-1 blocker open".to_owned()]));
}

#[test]
fn the_loop_follows_its_worktree_onto_a_new_branch() {
    for make_branch in ["git switch -c feature", "git branch feature && git switch feature"] {
        let (one, two, reviewer) = one_blocked();
        let id = one.status()["loop"].clone();
        one.sh(make_branch).exits(0);
        assert_eq!((&one.status()["loop"], &one.status()["branch"]), (&id, &"feature".into()));
        one.run("sync").exits(0).says_on_stdout("on feature: pushed");
        assert_eq!(two.run("status --json --loop feature").json()["loop"], id);
        reviewer.will_say(&[RESOLVED]);
        one.change("count = 0");
        one.run("round").exits(0).says_on_stdout("round 2 of 3");
        one.git("switch --detach");
        assert_eq!(one.state(), "none");
    }
}

#[test]
fn the_loop_does_not_follow_onto_a_branch_with_other_work() {
    let (one, _, _) = one_blocked();
    one.sh("git stash && git switch --detach && git branch other $(git commit-tree -p HEAD -m Other HEAD^{tree})")
        .exits(0);
    one.git("switch other");
    assert_eq!(one.state(), "none");
    one.sh("git switch --detach main && git stash pop").exits(0);
    assert_eq!(one.findings(), ["a-1 blocker open"]);
}

#[test]
fn a_new_worktree_at_the_same_path_starts_afresh_and_can_restore_the_loop() {
    let (one, two, _) = one_blocked();
    let id = one.status()["loop"].as_str().unwrap().to_owned();
    two.sh("git worktree remove --force ../one && git worktree add --detach ../one").exits(0);
    assert_eq!(one.state(), "none");
    one.run(&format!("restore --loop {id}")).exits(0);
    assert_eq!(one.findings(), ["a-1 blocker open"]);
}
