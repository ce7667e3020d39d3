//! Events that were written at the same time.

use super::*;

fn exchange(a: &Repo, b: &Repo) {
    for repo in [a, b, a] {
        repo.run("sync").exits(0);
    }
}

#[test]
fn a_clash_of_ids_gets_a_suffix_and_decisions_stay_with_their_finding() {
    let (a, _) = synced_blocker();
    let b = take_over(&a, "b");
    a.run("raise -m Ours").exits(0);
    b.run("note -m first").exits(0);
    b.run("raise -m Theirs").exits(0);
    b.run("mark owner-1 resolved -m Done").exits(0);
    exchange(&a, &b);
    for repo in [&a, &b] {
        assert_eq!(repo.findings(), ["a-1 blocker open", "owner-1 should open", "owner-1b should resolved"]);
        repo.run("show owner-1b").exits(0).says_on_stdout("Theirs");
    }
}

#[test]
fn of_two_decisions_at_once_the_one_that_leaves_the_finding_unresolved_wins() {
    let (a, _) = synced_blocker();
    let b = take_over(&a, "b");
    b.run("mark a-1 fix-applied").exits(0);
    // The later clock does not help it.
    a.run("note -m first").exits(0);
    a.run("accept a-1 -m 'We can live with it'").exits(0);
    assert_eq!(a.state(), "accepted");
    exchange(&a, &b);
    for repo in [&a, &b] {
        assert_eq!(repo.findings(), ["a-1 blocker fix-applied"]);
        repo.run("status --exit-code").exits(1);
    }
    a.run("accept a-1 -m 'Still so'").exits(0);
    exchange(&a, &b);
    assert_eq!(b.state(), "accepted");
}

/// The same change in two clones that have not synced: approved and committed in the first, blocked in the second.
fn twins() -> (Repo, Repo) {
    twins_whose_first_reviewer_says(&[APPROVE])
}

fn twins_whose_first_reviewer_says(replies: &[&str]) -> (Repo, Repo) {
    let (a, _) = changed(replies);
    a.publish();
    let b = a.world.clone_as("b");
    b.reviewer("a", &[BLOCKER, RESOLVED, APPROVE]);
    b.git("switch -c work");
    b.change("count = 1");
    a.commit("Count");
    a.run("run").exits(0);
    a.run("verify").exits(0);
    b.run("run -m Count").exits(1);
    (a, b)
}

#[test]
fn two_loops_started_at_once_are_both_named_and_one_blocks_the_other() {
    let (a, b) = twins();
    let (ours, theirs) = (id(&a), id(&b));
    exchange(&a, &b);
    a.run("status").says_on_stdout(&ours[..8]).says_on_stdout(&theirs[..8]);
    b.run("status").says_on_stderr(&ours[..8]).says_on_stdout(&theirs[..8]);
    assert_eq!((id(&a), id(&b)), (ours, theirs));
    follow_hint(&a, &a.run("verify").exits(1));
    a.run("verify").exits(0);
}

#[test]
fn fixing_a_twins_blocker_does_not_revive_the_approval_of_the_code_without_the_fix() {
    for is_followed in [false, true] {
        // The next loop has the code that the fix took out, so its reviewer must answer the finding.
        let (a, b) = twins_whose_first_reviewer_says(&[APPROVE, RESOLVED]);
        b.change("count = 0");
        b.run("round").exits(0);
        b.commit("Count");
        if is_followed {
            b.change("count = 00");
            b.sh("git review-loop start; git review-loop round; git commit -am Again").exits(0);
        }
        exchange(&a, &b);
        b.run("verify").exits(0);
        follow_hint(&a, &a.run("verify").exits(1).says_on_stdout("another clone's loop"));
        assert_eq!(a.findings(), ["a-1 blocker resolved"]);
        a.run("verify").exits(0);
    }
}

#[test]
fn a_delivered_twin_ends_no_approval() {
    let (a, b) = twins();
    b.change("count = 0");
    b.run("round").exits(0);
    b.commit("Count");
    b.git("push origin work:main");
    a.sh("git fetch; git reset --hard origin/main").exits(0);
    a.change("count = 2");
    a.run("run").exits(0);
    a.commit("More");
    exchange(&a, &b);
    a.run("verify").exits(0);
}

#[test]
fn a_delivered_loop_does_not_hide_the_blocker_of_the_twin_that_it_follows() {
    let (a, b) = twins();
    b.run("abandon -m 'A bad idea'").exits(0);
    b.git("reset --hard origin/main");
    b.reviewer("other", &[APPROVE]);
    b.write("notes.txt", "Unrelated");
    b.run("run --reviewer other").exits(0);
    b.commit("Notes");
    b.git("push origin work:main");
    a.git("fetch");
    exchange(&a, &b);
    follow_hint(&a, &a.run("verify").exits(1).says_on_stdout("from before another clone's loop"));
    a.run("verify").exits(0);
}

#[test]
fn three_clones_that_write_push_and_fetch_in_any_order_end_with_one_ledger() {
    for seed in 0..2 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (a, origin) = synced_blocker();
        let clones = [take_over(&a, "b"), take_over(&a, "c"), a];
        let (mut written, mut raised) = (Vec::new(), 0);
        for step in 0..60 {
            let repo = &clones[rng.usize(..3)];
            let (force, prune) = (if rng.bool() { "+" } else { "" }, rng.bool());
            let command = match rng.u8(..12) {
                0..=2 => {
                    written.push(format!("step-{step:02}"));
                    format!("review-loop note -m step-{step:02}")
                }
                3 => {
                    raised += 1;
                    format!("review-loop raise -m step-{step}")
                }
                4 => format!("review-loop mark a-1 {} -m step-{step}", ["declined", "out-of-scope"][rng.usize(..2)]),
                5..=7 => format!("push origin {force}{REFSPEC}"),
                8..=10 => format!("-c fetch.prune={prune} fetch origin {force}{REFSPEC}"),
                _ => "review-loop sync".to_owned(),
            };
            repo.git(&command);
        }
        for repo in &clones {
            repo.run("status").exits(0);
            repo.git(&format!("push origin {REFSPEC}"));
        }
        let ledgers = clones.each_ref().map(|repo| {
            repo.git(&format!("fetch --prune origin {REFSPEC}"));
            repo.git("gc -q --prune=now");
            assert_eq!(notes(repo), written, "seed {seed}");
            assert_sound(repo);
            (events(repo, ""), repo.findings())
        });
        assert_eq!(ledgers[0].1.len(), 1 + raised, "seed {seed}");
        assert!(ledgers[0] == ledgers[1] && ledgers[1] == ledgers[2], "seed {seed}");
        assert_sound(&origin);
    }
}

#[test]
fn thirty_two_writers_beside_gc_and_pack_refs_are_all_recorded() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run -m Count").exits(1);
    let texts: Vec<String> = (0..32).map(|writer| format!("writer-{writer:02}")).collect();
    let repo = &repo;
    std::thread::scope(|scope| {
        let writers: Vec<_> =
            texts.iter().map(|text| scope.spawn(move || repo.run(&format!("note -m {text}")).exits(0))).collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            // Git's own upkeep may lose the race for a lock.
            repo.try_git("pack-refs --all");
            repo.try_git("gc -q");
        }
    });
    assert_eq!(notes(repo), texts);
    repo.run("note -m last").exits(0);
    assert_eq!(heads(repo).len(), 1);
    assert_sound(repo);
}

#[test]
fn commands_that_start_a_loop_at_once_in_one_clone_start_one() {
    let (repo, reviewer) = changed(&[BLOCKER]);
    // The first command stops at its snapshot, when it has found the branch without a loop.
    repo.write(".git/info/attributes", "app.py filter=hold\n");
    repo.world.script("hold", "mkdir $HOME/held && until [ -e $HOME/go ]; do sleep 0.02; done; cat");
    repo.git("config filter.hold.clean hold");
    std::thread::scope(|scope| {
        let first = scope.spawn(|| repo.run("run"));
        crate::reviewers::wait_for("the snapshot", || repo.world.path("home/held").exists());
        let others = ["run", "start"].map(|command| repo.run(command));
        repo.sh("touch $HOME/go").exits(0);
        first.join().unwrap().exits(1);
        for other in others {
            follow_hint(&repo, &other.exits(2).says_on_stderr("another command is starting a loop on work"));
        }
    });
    assert_eq!((heads(&repo).len(), reviewer.calls()), (1, 1));
}
