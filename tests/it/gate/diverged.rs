//! `status` names a push only if git and the gate would take it.

use super::*;

/// Runs the command that `status` names, and gives it.
#[track_caller]
fn follow(site: &Site) -> String {
    let command = site.status()["next"]["command"].as_str().unwrap().to_owned();
    site.sh(&command).exits(0);
    command
}

fn pushed_and_rebased() -> Site {
    let site = Site::new().approved();
    site.passes("-u origin work");
    site.advance_main("lib.py", 3);
    site.git("rebase origin/main");
    site
}

#[test]
fn a_branch_that_was_rewritten_here_is_pushed_with_a_lease() {
    let site = pushed_and_rebased();
    assert!(follow(&site).contains("--force-with-lease=work:"));
    assert_eq!(site.origin.git("rev-parse work"), site.git("rev-parse HEAD"));
}

#[test]
fn no_named_command_drops_what_a_colleague_pushed() {
    let site = pushed_and_rebased();
    let lease = site.status()["next"]["command"].as_str().unwrap().to_owned();
    site.advance_unseen("work", "lib.py", 20, "their work");
    site.git("fetch origin");
    site.sh(&lease).exits(1).says_on_stderr("stale info");
    assert_eq!(follow(&site), "git merge --no-edit origin/work");
}

#[test]
fn the_default_branch_is_never_forced() {
    let site = Site::new();
    site.git("switch main");
    site.approve("count = 1");
    site.passes("origin main");
    site.set_line("lib.py", 3, "more");
    site.git("reset --soft HEAD~1");
    site.commit("Count and more");
    site.run("run").exits(0);
    assert_eq!(follow(&site), "git rebase origin/main");
}

#[test]
fn the_rules_of_the_remote_that_it_goes_to_are_looked_up_first() {
    let site = Site::new().approved();
    site.sh("git clone --bare ../origin.git ../fork.git; git -C ../fork.git branch -m main trunk").exits(0);
    site.sh("git remote add fork ../fork.git; git fetch fork trunk; git config remote.pushDefault fork").exits(0);
    assert!(follow(&site).contains("git remote set-head fork --auto"));
    assert_eq!(follow(&site), "git push -u fork HEAD");
}

#[test]
fn a_colleagues_commit_that_was_pulled_is_replaced_only_by_its_copy() {
    let site = Site::new().approved();
    site.sh("git commit --allow-empty --author 'Mate <mate@example.com>' -m Theirs").exits(0);
    site.passes("-u origin work");
    site.advance_main("lib.py", 3);
    site.git("rebase origin/main");
    assert!(site.status()["next"]["command"].as_str().unwrap().contains("--force-with-lease"));
    site.git("reset --hard HEAD~1");
    assert_eq!(follow(&site), "git merge --no-edit origin/work");
}
