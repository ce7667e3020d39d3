//! `sync`, and the plain refspec.

use serde_json::json;

use super::*;

#[test]
fn the_refspec_alone_carries_uncommitted_work_and_survives_gc() {
    let (a, _) = changed(&[BLOCKER]);
    let origin = a.publish();
    let b = a.world.clone_as("b");
    a.write("new.py", "new\n");
    a.run("run -m Count").exits(1);
    a.git(&format!("push origin {REFSPEC}"));
    b.git(&format!("fetch origin {REFSPEC}"));
    let diff = a.run("diff").exits(0).says_on_stdout("+count = 1").says_on_stdout("+new").stdout;
    a.sh("git checkout . && rm new.py && git switch main").exits(0);
    for repo in [&a, &b, &origin] {
        repo.sh("git reflog expire --expire=now --all && git gc --prune=now").exits(0);
        assert_sound(repo);
        assert_eq!(repo.run("diff --loop work").exits(0).stdout, diff);
        let status = repo.run("status --json --loop work").exits(0).json();
        assert_eq!((&status["state"], &status["findings"][0]["id"]), (&json!("needs-fixes"), &json!("a-1")));
    }
}

#[test]
fn another_clone_restores_fixes_and_converges_and_the_first_sees_it() {
    let (a, origin) = synced_blocker();
    let b = take_over(&a, "b");
    assert_eq!(b.findings(), ["a-1 blocker open"]);
    let reviewer = b.reviewer("a", &[RESOLVED]);
    b.change("count = 0");
    b.run("round").exits(0);
    assert!(reviewer.brief(1).contains("-count = 1\n+count = 0\n"));
    b.run("sync").exits(0);

    a.run("sync").exits(0).says_on_stdout("received 3 events").says_on_stderr("git review-loop restore");
    assert_eq!(a.findings(), ["a-1 blocker resolved"]);
    a.run("restore").exits(0);
    assert_eq!(a.state(), "converged");
    assert_eq!(a.read("app.py"), b.read("app.py"));
    assert_eq!(heads(&origin), heads(&a));
    assert_eq!(heads(&origin).len(), 1);
}

#[test]
fn two_machines_with_a_reviewer_each_complete_one_round() {
    let (a, first) = changed(&[APPROVE]);
    a.publish();
    a.configure("[reviewer.b]\ncommand = [\"not-installed-here\"]");
    a.run("start -m Count").exits(0);
    a.run("sync").exits(0);
    let b = take_over(&a, "b");
    let second = b.reviewer("b", &[APPROVE]);
    a.run("round --only a").exits(4);
    b.run("round --only b").exits(4);
    for repo in [&a, &b, &a] {
        repo.run("sync").exits(0);
    }
    for repo in [&a, &b] {
        let status = repo.status();
        assert_eq!((&status["state"], &status["rounds"]["used"]), (&json!("converged"), &json!(1)));
    }
    assert_eq!((first.calls(), second.calls()), (1, 1));
}

#[test]
fn sync_says_once_which_uncommitted_and_untracked_files_it_published() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.publish();
    repo.write("new.py", "new\n");
    repo.run("run -m Count").exits(1);
    let id = id(&repo);
    assert_eq!(
        repo.run("sync").exits(0).stdout,
        format!(
            "Loop {} on work: pushed to origin\n  published uncommitted changes: app.py\n  published untracked files: new.py\n",
            &id[..8]
        )
    );
    assert_eq!(repo.run("sync").exits(0).stdout, "Up to date with origin.\n");
    repo.run("note -m later").exits(0);
    let traded = json!({
        "loop": id, "branch": "work", "received": 0, "pushed": 1, "deleted": 1,
        "uncommitted": [], "untracked": [], "new_snapshot": false,
    });
    let expected = json!({ "schema": 1, "remote": "origin", "loops": [traded], "damaged": [], "withdrawals": 0, "objections": 0, "liftings": 0 });
    assert_eq!(repo.run("sync --json").exits(0).json(), expected);
}

#[test]
fn sync_with_snapshot_hands_over_the_edits_since_the_round() {
    let (a, _) = synced_blocker();
    a.change("count = half done");
    a.run("sync").exits(0).says_on_stdout("Up to date");
    a.run("sync --snapshot").exits(0).says_on_stdout("published uncommitted changes: app.py");
    let b = take_over(&a, "b");
    assert_eq!(b.read("app.py"), a.read("app.py"));
    assert_eq!(b.status()["rounds"]["used"], 1);
}

#[test]
fn sync_moves_no_branch_and_no_tag_whatever_the_config_says() {
    let (repo, _) = changed(&[BLOCKER]);
    let origin = repo.publish();
    origin.sh("git tag theirs main && git branch other main").exits(0);
    repo.commit("Count");
    repo.git("tag -a -m ours ours");
    for setting in ["push.followTags true", "remote.origin.mirror true", "fetch.prune true", "fetch.pruneTags true"] {
        repo.git(&format!("config {setting}"));
    }
    repo.run("run").exits(1);
    let others = || [&repo, &origin].map(|repo| repo.git("for-each-ref refs/heads refs/tags refs/remotes"));
    let before = others();
    repo.run("sync").exits(0).says_on_stdout("pushed");
    assert_eq!(others(), before);
    assert_eq!(heads(&origin), heads(&repo));
    assert!(!repo.dir.join(".git/FETCH_HEAD").exists());
}

#[test]
fn sync_takes_only_the_branchs_loops_even_where_names_share_a_prefix() {
    let (repo, _) = changed(&[BLOCKER]);
    let origin = repo.publish();
    repo.run("start -m outer").exits(0);
    let outer = id(&repo);
    // The worst case: the inner branch is named like the outer's loop.
    let inner = format!("work/{outer}");
    repo.sh(&format!("git switch --detach && git branch -D work && git switch -c {inner}")).exits(0);
    assert_eq!(repo.state(), "none");
    repo.run("start -m inner").exits(0);
    repo.run("sync").exits(0);
    assert_eq!(heads(&origin).len(), 1);
    assert!(heads(&origin)[0].starts_with(&format!("refs/review-loop/{inner}/{}/", id(&repo))));

    repo.run("sync --all").exits(0);
    let b = repo.world.clone_as("b");
    b.run("sync").exits(0).says_on_stdout("no loop");
    b.run("sync --loop work").exits(0);
    assert_eq!(heads(&b).len(), 1);
    b.run(&format!("sync --loop {}", &id(&repo)[..6])).exits(0);
    assert_eq!(b.run("status --json --loop work").json()["loop"], outer.as_str());
    assert_eq!(b.run(&format!("status --json --loop {inner}")).json()["loop"], id(&repo).as_str());
    assert_sound(&b);
}

#[test]
fn a_head_that_arrives_during_a_sync_is_not_deleted() {
    let (a, origin) = synced_blocker();
    let b = take_over(&a, "b");
    a.run("note -m ours").exits(0);
    b.run("note -m theirs").exits(0);
    let hook = format!("unset GIT_DIR; rm .git/hooks/pre-push; git -C {} review-loop sync", b.dir.display());
    std::fs::rename(a.world.script("hook", &hook), a.dir.join(".git/hooks/pre-push")).unwrap();
    a.run("sync").exits(0);
    assert_eq!(heads(&origin).len(), 2);
    a.run("sync").exits(0);
    assert_eq!(notes(&a), ["ours", "theirs"]);
}

#[test]
fn syncs_at_the_same_time_all_succeed() {
    let (a, _) = synced_blocker();
    let (b, c) = (take_over(&a, "b"), take_over(&a, "c"));
    std::thread::scope(|scope| {
        for (name, repo) in [("a", &a), ("a2", &a), ("b", &b), ("c", &c)] {
            scope.spawn(move || {
                for turn in 0..4 {
                    repo.run(&format!("note -m {name}-{turn}")).exits(0);
                    repo.run("sync").exits(0);
                }
            });
        }
    });
    for repo in [&a, &b, &c] {
        repo.run("sync").exits(0);
        assert_eq!(notes(repo).len(), 16);
    }
}

#[test]
fn a_remote_that_is_missing_or_refuses_is_an_error_that_loses_nothing() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run -m Count").exits(1);
    repo.change("count = 2");
    let before = repo.refs();
    repo.run("sync").exits(2).says_on_stderr("no remote");
    let origin = repo.publish();
    repo.run("sync --snapshot nowhere").exits(2).says_on_stderr("cannot read the remote");
    repo.run("sync --loop nothing").exits(2).says_on_stderr("no loop, here or on the remote");
    std::fs::rename(repo.world.script("hook", "echo closed today; exit 1"), origin.dir.join("hooks/pre-receive"))
        .unwrap();
    repo.run("sync").exits(2).says_on_stderr("closed today");
    assert_eq!(repo.refs(), before);
}

#[test]
fn a_remote_that_refuses_deletions_still_gets_every_head() {
    let (repo, origin) = synced_blocker();
    let hook = repo.world.script("hook", "! echo \"$3\" | grep -q '^0*$'");
    std::fs::rename(hook, origin.dir.join("hooks/update")).unwrap();
    repo.run("note -m later").exits(0);
    assert_eq!(repo.run("sync --json").exits(0).json()["loops"][0]["deleted"], 0);
    assert_eq!(heads(&origin).len(), 2);
}

#[test]
fn shallow_and_partial_clones_can_take_over() {
    let (a, origin) = synced_blocker();
    origin.git("config uploadpack.allowFilter true");
    for (name, flag) in [("shallow", "--depth=1"), ("partial", "--filter=blob:none")] {
        a.world.at("").git(&format!("clone {flag} file://{} {name}", origin.dir.display()));
        let b = a.world.at(name);
        b.run("sync --loop work").exits(0);
        b.run("restore --loop work").exits(0);
        assert_eq!(b.state(), "needs-fixes");
        b.run(&format!("note -m {name}")).exits(0);
        b.run("sync").exits(0);
        assert_sound(&b);
    }
    a.run("sync").exits(0);
    assert_eq!(notes(&a), ["partial", "shallow"]);
}

#[test]
fn a_fetched_loop_runs_no_reviewer_and_no_check_that_this_clone_lacks() {
    let (a, reviewer) = changed(&[BLOCKER]);
    a.publish();
    let marker = a.world.path("the-check-ran");
    a.configure(&format!("[check.probe]\ncommand = \"touch {}\"", marker.display()));
    a.run("start -m Count").exits(0);
    a.run("sync").exits(0);
    let b = take_over(&a, "b");
    let before = b.refs();
    b.run("round").exits(2);
    let own = b.reviewer("a", &[APPROVE]);
    b.run("round").exits(2).says_on_stderr("probe");
    assert_eq!((reviewer.calls(), own.calls(), marker.exists()), (0, 0, false));
    assert_eq!(b.refs(), before);
}

#[test]
fn a_fetched_loop_runs_no_built_in_linter_that_this_clone_does_not_name() {
    let (a, _) = changed(&[]);
    a.publish();
    let marker = a.world.path("the-linter-ran");
    a.world.script("eslint", &format!("touch {}", marker.display()));
    a.run("start -m Count --reviewer eslint").exits(0);
    a.run("sync").exits(0);
    let b = take_over(&a, "b");
    let refused = b.run("round");
    assert!(!marker.exists(), "{refused}");
    refused.exits(2).says_on_stderr("round --adopt");
    b.configure("[loop]\nreviewers = ['eslint']");
    b.run("round").exits(0);
    assert!(marker.exists());
}

#[test]
fn a_damaged_or_newer_loop_is_named_and_the_others_sync() {
    let (a, origin) = synced_blocker();
    let sound = id(&a);
    let mut faulty = Vec::new();
    for branch in ["broken", "newer"] {
        a.git(&format!("switch -c {branch}"));
        a.run("start -m Other --base main").exits(0);
        faulty.push(id(&a));
    }
    tamper(&a, &faulty[0], "echo '{' | put decisions");
    faulty[1] = with_newer_format(&a, &faulty[1]);
    a.git(&format!("push origin {REFSPEC}"));

    let b = a.world.clone_as("b");
    let synced = b.run("sync --all --json").exits(0).says_on_stdout(&faulty[0]).says_on_stdout(&faulty[1]).json();
    assert_eq!((&synced["loops"][0]["loop"], synced["damaged"].as_array().unwrap().len()), (&json!(sound), 2));
    b.run("status --loop newer").exits(2).says_on_stderr("format 3").says_on_stderr("upgrade");
    b.run("restore --loop broken").exits(2).says_on_stderr("cannot be read");
    b.run("restore --loop work").exits(0);
    b.run("prune --yes").exits(0);
    assert_eq!(heads(&b), heads(&origin));
}

#[test]
fn a_stack_whose_parent_was_never_pushed_goes_on_in_another_clone() {
    let (a, _) = changed(&[APPROVE, BLOCKER]);
    a.publish();
    a.commit("Count");
    a.run("run").exits(0);
    a.git("switch -c child");
    a.set_line("lib.py", 3, "child");
    a.run("run").exits(1);
    a.run("sync").exits(0);

    let b = take_over(&a, "b");
    b.reviewer("a", &[RESOLVED]);
    b.set_line("lib.py", 3, "fixed");
    follow_hint(&b, &b.run("round").exits(2).says_on_stderr("git branch work "));
    b.run("round").exits(0);
    b.commit("Child");
    b.run("verify").exits(0);
}
