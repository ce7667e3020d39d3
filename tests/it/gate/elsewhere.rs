//! Approvals from other branches, which the gate finds through a cache that has no say in the answer.

use std::fs;

use super::*;

const CACHE: &str = ".git/review-loop/leads.cache";

#[test]
fn findings_go_with_a_renamed_branch_and_spare_a_new_one_of_its_old_name() {
    let site = Site::new();
    site.reviewer.will_say(&[BLOCKER, APPROVE]);
    site.change("count = 1");
    site.commit("Count");
    site.run("run").exits(1);
    site.sh("git branch -m work old; git switch -c work main").exits(0);
    site.approve("count = 0");
    site.sh("git switch main; git merge work").exits(0);
    site.passes("origin main");
    site.refused("origin old").says_on_stderr("a-1");
}

#[test]
fn a_cached_approval_is_ended_by_a_loop_that_follows_it_from_another_branch() {
    let site = Site::new().approved();
    site.git("branch copy");
    site.run("verify copy").exits(0);
    let first = site.git("for-each-ref --format='create %(refname) %(objectname)' refs/review-loop");
    let cache = site.read(CACHE);
    site.sh("git branch -m work renamed; git review-loop start; git review-loop raise app.py:10 -m Doubt").exits(0);

    // As in a clone that has the first loop from before it was followed, and knows of no rename.
    let id = first.rsplit('/').nth(1).unwrap();
    let refs = format!("'refs/review-loop*/*/{id}/*'");
    site.sh(&format!("git for-each-ref --format='delete %(refname)' {refs} | git update-ref --stdin")).exits(0);
    site.sh(&format!("echo '{first}' | git update-ref --stdin; rm .git/logs/refs/heads/renamed")).exits(0);
    site.write(CACHE, cache);
    site.run("verify copy").exits(1);

    site.sh("git for-each-ref --format='delete %(refname)' 'refs/review-loop*/renamed/*/*' | git update-ref --stdin")
        .exits(0);
    site.run("verify copy").exits(0);
}

#[test]
fn no_state_of_the_cache_changes_an_answer() {
    let site = Site::new();
    site.change("count = 1");
    site.commit("Count");
    site.sh("git review-loop start; git branch copy").exits(0);
    site.run("verify copy").exits(1);
    let (path, stale) = (site.dir.join(CACHE), site.read(CACHE));
    site.run("round").exits(0);
    site.git("switch -c more");
    site.change("count = 2");
    site.commit("More");

    let answers =
        || [("copy", 0), ("more", 1)].map(|(name, code)| site.run(&format!("verify {name}")).exits(code).stdout);
    let (expected, sound) = (answers(), site.read(CACHE));
    let tree = site.git("rev-parse copy^{tree}");
    assert!(sound.contains(&tree));
    let altered = sound.replace(&tree, &site.git("rev-parse more^{tree}"));
    for content in ["", "junk", &stale, &sound[..sound.len() / 2], &altered] {
        site.write(CACHE, content);
        assert_eq!(answers(), expected);
        assert_eq!(site.read(CACHE), sound);
    }
    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    assert_eq!(answers(), expected);
}

#[test]
fn a_loop_that_lacked_an_object_counts_once_it_has_it() {
    let site = Site::new().approved();
    site.git("branch copy");
    let head = site.git("for-each-ref --format='%(objectname)' refs/review-loop");
    let review = site.git(&format!("ls-tree -r --object-only {head} reviews"));
    let (object, aside) =
        (site.dir.join(format!(".git/objects/{}/{}", &review[..2], &review[2..])), site.world.path("aside"));
    fs::rename(&object, &aside).unwrap();
    site.run("verify copy").exits(1);
    fs::rename(&aside, &object).unwrap();
    site.run("verify copy").exits(0);
    fs::rename(&object, &aside).unwrap();
    site.run("verify copy").exits(1);
}

#[test]
fn a_pick_over_a_rename_passes_on_another_branch() {
    let site = Site::new().approved();
    site.sh("git switch main; git mv app.py core.py; git commit -m Move; git push --no-verify; git cherry-pick work")
        .exits(0);
    site.passes("origin main");
}
