//! `restore`.

use super::*;

/// Everything of the user's that a refusal must leave alone.
fn work(repo: &Repo) -> String {
    let script = "git for-each-ref refs/heads; cat .git/HEAD; git ls-files -s
        find . -name .git -prune -o -type f -print | sort | xargs cat";
    repo.sh(script).exits(0).stdout
}

/// A clone that has the loop and not its branch.
fn fetched() -> (Repo, Repo) {
    let (a, _) = synced_blocker();
    let b = a.world.clone_as("b");
    b.run("sync --all").exits(0).says_on_stderr("restore --loop");
    (a, b)
}

#[test]
fn a_fresh_clone_gets_the_branch_with_uncommitted_work_uncommitted() {
    let (a, _) = changed(&[BLOCKER]);
    a.publish();
    a.write(".gitignore", "*.gen\n");
    let head = a.commit("Count");
    a.sh("rm lib.py; mkdir lib.py; echo x >lib.py/in; chmod +x app.py; ln -s app.py link; echo g >a.gen; git add -f a.gen").exits(0);
    a.run("run").exits(1);
    a.run("sync").exits(0);
    let b = take_over(&a, "b");
    assert_eq!((b.git("branch --show-current"), b.git("rev-parse HEAD")), ("work".to_owned(), head));
    assert_eq!(b.git("status --porcelain -uall"), a.git("status --porcelain -uall"));
    assert_eq!((b.state(), &b.status()["snapshot"]["current"]), ("needs-fixes".to_owned(), &true.into()));
    assert_eq!(b.run("restore --json").exits(0).json()["changed"], serde_json::json!([]));
}

#[test]
fn any_round_can_be_restored_and_the_newest_again() {
    let (repo, _) = synced_blocker();
    let first = work(&repo);
    repo.change("count = 0");
    repo.commit("Count");
    repo.write("later.py", "later\n");
    repo.run("round").exits(0);
    let second = work(&repo);
    repo.run("restore --round 1").exits(0).says_on_stdout("uncommitted: app.py, new.py");
    assert_eq!(work(&repo), first);
    repo.run("restore --round 3").exits(2).says_on_stderr("no round 3");
    repo.run("restore").exits(0);
    assert_eq!((work(&repo), repo.state()), (second, "converged".to_owned()));
}

#[test]
fn work_that_no_snapshot_holds_is_refused_and_the_hint_leads_on() {
    let cases = [
        ("echo mine >>lib.py", "lib.py"),
        ("rm lib.py", "lib.py"),
        ("echo mine >>app.py; git add app.py; git show HEAD:app.py >app.py", "app.py"),
        ("echo mine >staged.py; git add staged.py", "staged.py"),
        ("echo mine >announced.py; git add -N announced.py", "announced.py"),
        ("echo mine >new.py", "new.py"),
        ("echo mine >new.py; echo new.py >.git/info/exclude", "new.py"),
        ("mkdir new.py; echo mine >new.py/x.o; echo '*.o' >.git/info/exclude", "new.py/x.o"),
        ("git switch -c work; git commit --allow-empty -m mine", "commits"),
        ("git switch -c work; git commit --allow-empty -m mine; git switch main", "commits"),
        ("git switch --detach; git commit --allow-empty -m mine", "commits"),
    ];
    let (a, _) = synced_blocker();
    for (index, (script, named)) in cases.into_iter().enumerate() {
        let b = a.world.clone_as(&format!("b{index}"));
        b.run("sync --all").exits(0);
        b.sh(script).exits(0);
        let before = work(&b);
        let refusal = b.run("restore --loop work").exits(2).says_on_stderr("no snapshot").says_on_stderr(named);
        assert_eq!(work(&b), before, "{script}");
        follow_hint(&b, &refusal);
        b.run("restore --loop work").exits(0);
        assert_eq!(b.state(), "needs-fixes", "{script}");
    }
}

#[test]
fn files_that_are_not_in_the_way_are_left_alone() {
    let (_, b) = fetched();
    b.sh("echo mine >notes.txt; echo KEY=1 >.env").exits(0);
    b.run("restore --loop work").exits(0);
    assert_eq!(b.git("status --porcelain"), "M app.py\n?? .env\n?? new.py\n?? notes.txt");
}

#[test]
fn changes_outside_the_owned_paths_stay_as_they_are() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.sh("echo staged >>lib.py; git add lib.py; echo unstaged >>lib.py").exits(0);
    repo.run("run -m Count -- app.py").exits(1);
    let before = work(&repo);
    repo.git("checkout app.py");
    repo.run("restore").exits(0);
    assert_eq!(work(&repo), before);
}

#[test]
fn a_staged_candidate_comes_back_staged() {
    let (a, _) = changed(&[BLOCKER]);
    a.publish();
    a.git("add app.py");
    a.run("run --staged -m Count").exits(1);
    a.run("sync").exits(0);
    let b = take_over(&a, "b");
    assert_eq!((b.git("status --porcelain"), b.state()), ("M  app.py".to_owned(), "needs-fixes".to_owned()));
}

#[test]
fn a_sparse_checkout_keeps_the_changes_outside_its_cone() {
    let (_, b) = fetched();
    b.git("sparse-checkout set --no-cone /new.py");
    b.run("restore --loop work").exits(0);
    assert_eq!((b.dir.join("app.py").exists(), b.state()), (false, "needs-fixes".to_owned()));
}

#[test]
fn work_from_before_the_first_commit_can_be_restored() {
    let world = World::new();
    let (a, b) = (world.at("a"), world.at("b"));
    a.git("init");
    b.git("init");
    a.reviewer("a", &[APPROVE]);
    a.write("app.py", "first\n");
    a.run("run -m First").exits(0);
    b.run("sync ../a").exits(0);
    b.run("restore").exits(0);
    assert_eq!((b.git("status --porcelain"), b.state()), ("?? app.py".to_owned(), "converged".to_owned()));
}

#[test]
fn a_change_that_git_was_told_to_overlook_is_not_overwritten() {
    let (_, b) = fetched();
    b.sh("git update-index --assume-unchanged app.py; echo mine >>app.py").exits(0);
    let before = work(&b);
    b.run("restore --loop work").exits(2).says_on_stderr("app.py");
    assert_eq!(work(&b), before);
}

#[test]
fn a_branch_in_another_worktree_or_an_unfinished_merge_is_refused() {
    let (_, b) = fetched();
    b.git("worktree add -b work ../elsewhere");
    b.run("restore --loop work").exits(2).says_on_stderr("elsewhere");
    b.world.at("elsewhere").run("restore").exits(0);
    b.sh("git switch -c side; git commit --allow-empty -m side; git switch main; git merge --no-ff --no-commit side")
        .exits(0);
    b.run("restore --loop work").exits(2).says_on_stderr("git merge --abort");
}

#[test]
fn a_submodule_at_another_commit_is_not_in_the_way() {
    let repo = World::new().project();
    repo.reviewer("a", &[BLOCKER]);
    repo.sh("git init m; for n in 1 2; do git -C m commit --allow-empty -m $n; done").exits(0);
    repo.commit("Add a submodule");
    repo.change("count = 1");
    repo.run("run -m Count").exits(1);
    let (edited, older) = (repo.read("app.py"), repo.git("-C m rev-parse HEAD~1"));
    repo.sh("git checkout app.py; git -C m checkout HEAD~1").exits(0);
    repo.run("restore").exits(0);
    assert_eq!((repo.read("app.py"), repo.git("-C m rev-parse HEAD")), (edited, older));
}

#[test]
fn files_that_fell_behind_are_told_from_an_edit_that_was_undone() {
    let (a, _) = synced_blocker();
    let (b, stale) = (take_over(&a, "b"), a.read("app.py"));
    b.reviewer("a", &[RESOLVED]);
    b.change("count = 0");
    b.run("round").exits(0);
    b.run("sync").exits(0);
    a.run("sync").exits(0);
    let names_restore = || a.status()["next"]["command"] == "git review-loop restore";
    assert!(names_restore());
    a.change("count = 7");
    assert!(!names_restore());

    a.write("app.py", &stale);
    a.run("restore").exits(0);
    assert_eq!(a.state(), "converged");
    a.write("app.py", &stale);
    assert!(!names_restore());
}

#[test]
fn a_file_that_git_overlooks_is_restored_only_once_it_is_watched() {
    for mark in ["assume-unchanged", "skip-worktree"] {
        let (a, b) = fetched();
        b.git(&format!("update-index --{mark} app.py"));
        let before = work(&b);
        let refusal = b.run("restore --loop work").exits(2).says_on_stderr("overlook here: app.py");
        assert_eq!(work(&b), before);
        follow_hint(&b, &refusal);
        b.run("restore --loop work").exits(0);
        assert_eq!((b.read("app.py"), &b.status()["snapshot"]["current"]), (a.read("app.py"), &true.into()));
    }
}
