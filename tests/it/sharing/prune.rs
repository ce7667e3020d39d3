//! `prune`.

use super::*;

fn pruned(repo: &Repo, list: &str) -> Vec<String> {
    let result = repo.run("prune --yes --json").exits(0).json();
    result[list].as_array().unwrap().iter().map(|entry| entry["branch"].as_str().unwrap().to_owned()).collect()
}

/// Commits a file on a new branch, and has it approved.
fn approved_branch(repo: &Repo, name: &str, start: &str) {
    repo.git(&format!("switch --no-track -c {name} {start}"));
    repo.write(&format!("{name}.py"), name);
    repo.commit(name);
    repo.run("run").exits(0);
}

fn published() -> Repo {
    let repo = World::new().project();
    repo.reviewer("a", &[APPROVE]);
    repo.publish();
    repo
}

#[test]
fn a_delivered_loop_goes_with_its_pins_and_aliases_and_only_with_yes() {
    let repo = published();
    approved_branch(&repo, "live", "main");
    let live = repo.refs();
    approved_branch(&repo, "done", "main");
    repo.git("branch -m renamed");
    repo.run("note -m moved").exits(0);
    repo.git("push origin renamed:main");
    let before = repo.refs();
    repo.run("prune").exits(0).says_on_stdout("Would drop").says_on_stdout("renamed").says_on_stderr("prune --yes");
    assert_eq!(repo.refs(), before);
    assert_eq!(pruned(&repo, "dropped"), ["renamed"]);
    assert_eq!(repo.refs(), live);
    repo.run("verify").exits(0);
    repo.run("prune").exits(0).says_on_stderr("Nothing to prune");
}

#[test]
fn a_loop_delivered_to_a_stacks_parent_stays_until_the_default_branch_has_it() {
    let repo = published();
    approved_branch(&repo, "parent", "main");
    approved_branch(&repo, "child", "parent");
    repo.git("branch -f parent child");
    assert_eq!(repo.state(), "delivered");
    assert_eq!(pruned(&repo, "kept"), ["child"]);
    repo.run("verify").exits(0);
    repo.git("push origin parent:main");
    assert_eq!(pruned(&repo, "dropped").len(), 2);
}

#[test]
fn a_squashed_loop_stays_while_a_branch_is_stacked_on_its_commits() {
    let repo = published();
    approved_branch(&repo, "parent", "main");
    approved_branch(&repo, "child", "parent");
    repo.sh("git switch main; git merge --squash parent; git commit -m Squashed; git push; git switch child").exits(0);
    assert_eq!(pruned(&repo, "kept"), ["parent"]);
    repo.run("verify").exits(0);
}

#[test]
fn a_delivered_loop_stays_while_the_approval_before_it_stands() {
    let repo = published();
    approved_branch(&repo, "work", "main");
    let first = repo.git("rev-parse HEAD");
    repo.sh("git reset --hard main; echo other >other.py; git add .; git commit -m Other").exits(0);
    repo.run("start").exits(0);
    repo.run("round").exits(0);
    repo.git("push origin work:main");
    assert_eq!(pruned(&repo, "kept"), ["work"]);
    repo.run(&format!("verify {first}")).exits(0);
}

#[test]
fn an_abandoned_loop_keeps_its_material_findings_and_loses_the_rest() {
    let two = format!("{BLOCKER}\na-2 [should] lib.py:3 The name misleads.");
    let (repo, _) = changed(&[&two, "a-1 resolved\na-2 still open: so it is\nVERDICT: CHANGES"]);
    repo.configure("[check.test]\ncommand = \"true\"");
    repo.run("run -m Count").exits(1);
    repo.run("note -m 'a private thought'").exits(0);
    repo.run("raise -m Trifle --severity nit").exits(0);
    repo.change("count = 0");
    repo.run("round").exits(1);
    repo.run("abandon -m 'Wrong idea'").exits(0);
    let brief =
        events(&repo, "").iter().find_map(|event| event["exchanges"][0]["brief"].as_str().map(str::to_owned)).unwrap();

    assert_eq!(pruned(&repo, "cut"), ["work"]);
    repo.git("gc -q --prune=now");
    assert_sound(&repo);
    assert_ne!(repo.try_git(&format!("cat-file -e {brief}")).code, Some(0));
    assert_eq!((repo.state(), notes(&repo)), ("abandoned".to_owned(), vec![]));
    assert_eq!(repo.findings(), ["a-1 blocker resolved", "a-2 should open"]);
    for command in ["show a-2", "show --round 1", "diff", "list"] {
        repo.run(command).exits(0);
    }
    repo.run("start -m Again").exits(0).says_on_stderr("a-2 (The name misleads");
    assert!(pruned(&repo, "cut").is_empty());
}

#[test]
fn a_cut_loop_still_ends_the_approval_before_it() {
    let repo = published();
    approved_branch(&repo, "work", "main");
    repo.run("start").exits(0);
    // Material only for a while.
    repo.run("raise -m Doubt --severity nit").exits(0);
    repo.run("mark owner-1 open --severity blocker").exits(0);
    repo.run("mark owner-1 resolved --severity nit -m Fine").exits(0);
    repo.run("note -m Filler").exits(0);
    repo.run("abandon -m Enough").exits(0);
    repo.run("verify").exits(1);
    assert_eq!(pruned(&repo, "cut"), ["work"]);
    repo.run("verify").exits(1);
}

#[test]
fn a_stale_clone_cannot_revive_a_cut_loop() {
    let (a, origin) = synced_blocker();
    let b = take_over(&a, "b");
    a.run("abandon -m 'Wrong idea'").exits(0);
    assert_eq!(pruned(&a, "cut"), ["work"]);
    a.git("gc -q --prune=now");
    let cut = heads(&a);
    a.run("sync").exits(0);
    b.git(&format!("push origin {REFSPEC}"));
    a.run("sync").exits(0);
    assert_eq!((heads(&a), heads(&origin)), (cut.clone(), cut));

    b.run("accept a-1 -m Unaware").exits(0);
    assert_eq!(b.state(), "accepted");
    for repo in [&b, &a] {
        repo.run("sync").exits(0);
        assert_eq!(repo.state(), "abandoned");
        assert_sound(repo);
    }
}

#[test]
fn a_commit_that_only_claims_to_be_a_cut_replaces_nothing() {
    let (repo, _) = synced_blocker();
    let (id, head) = (id(&repo), heads(&repo).remove(0));
    let script = format!(
        r#"tree=$(git ls-tree {head} contract.json snapshots | git mktree)
        cut=$(printf 'cut\n\nLoop: {id}\nDepth: 99\nReplaces: %s\n' "$(git rev-parse {head})" | git commit-tree "$tree")
        git update-ref "refs/review-loop/work/{id}/$(echo "$cut" | cut -c1-12)" "$cut""#
    );
    repo.sh(&script).exits(0);
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
    assert!(heads(&repo).contains(&head));
}

#[test]
fn a_snapshot_of_work_after_the_approval_goes_only_when_its_loop_is_named() {
    let repo = published();
    approved_branch(&repo, "work", "main");
    repo.write("later.py", "precious\n");
    repo.run("sync --snapshot").exits(0);
    repo.run("restore --round 1").exits(0);
    repo.git("push origin work:main");
    assert_eq!(pruned(&repo, "kept"), ["work"]);
    repo.run("restore").exits(0);
    assert_eq!(repo.read("later.py"), "precious\n");
    repo.run("prune --yes --loop work").exits(0);
    assert_eq!(repo.refs(), "");
}

#[test]
fn a_pruned_loop_that_sync_brings_back_is_no_twin_of_the_next() {
    let repo = published();
    approved_branch(&repo, "work", "main");
    repo.run("sync").exits(0);
    repo.git("push origin work:main");
    assert_eq!(pruned(&repo, "dropped"), ["work"]);
    repo.change("count = 1");
    repo.run("start -m Next").exits(0);
    assert_eq!(repo.run("sync").exits(0).stderr, "");
    assert_eq!(repo.status()["twins"], serde_json::json!([]));

    let other = repo.world.clone_as("other");
    other.run("sync --loop work").exits(0);
    other.run("restore --loop work").exits(0);
    assert_eq!(id(&other), id(&repo));
}
