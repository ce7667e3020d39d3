//! `fsck`, and what a damaged loop does to the others.

use super::*;

fn approved() -> Repo {
    let (repo, _) = changed(&[APPROVE]);
    repo.commit("Count");
    repo.run("run").exits(0);
    repo.run("note -m Last").exits(0);
    repo
}

#[test]
fn every_fault_is_named_and_not_just_the_first() {
    let repo = approved();
    let id = id(&repo);
    tamper(&repo, &id, "echo '{' | put decisions; echo '[' | put checks");
    repo.git("update-ref refs/review-loop/stray HEAD");
    let result = repo.run("fsck --json").exits(1).json();
    let faults = result["faults"].as_array().unwrap();
    let starts: Vec<&str> = faults.iter().map(|fault| &fault["error"].as_str().unwrap()[..6]).collect();
    assert_eq!(starts, ["refs/r", "checks", "decisi"]);
    assert_eq!((&faults[1]["loop"], &result["checked"]), (&id.into(), &1.into()));
}

#[test]
fn a_lost_object_and_a_moved_ref_are_named() {
    let repo = approved();
    let id = id(&repo);
    let (head, event) = (heads(&repo).remove(0), events(&repo, "")[1]["id"].as_str().unwrap().to_owned());
    repo.git(&format!("update-ref {head} {head}^"));
    std::fs::remove_file(repo.dir.join(".git/objects").join(&event[..2]).join(&event[2..])).unwrap();
    let before = repo.refs();
    let fsck = repo.run("fsck").exits(1).says_on_stdout(&format!("loop {id} on work: "));
    fsck.says_on_stdout(&format!("{head} was moved")).says_on_stdout(&format!("{event} is missing"));
    assert_eq!(repo.refs(), before);
}

#[test]
fn a_damaged_or_newer_loop_approves_nothing_and_can_be_left_behind() {
    for is_newer in [false, true] {
        let repo = approved();
        repo.publish();
        repo.run("verify").exits(0);
        let mut id = id(&repo);
        if is_newer {
            id = with_newer_format(&repo, &id);
        } else {
            tamper(&repo, &id, "echo '{' | put decisions");
        }
        repo.run("fsck").exits(1).says_on_stdout(&id);
        repo.run("status").exits(2).says_on_stderr(&id);
        repo.run("list").exits(0).says_on_stderr(&id);
        repo.run("verify").exits(1);
        repo.run("start").exits(0);
        repo.run("round").exits(0);
        repo.run("verify").exits(0);
    }
}
