//! Refusals that could be dead ends, or could name the wrong way.

use serde_json::Value;

use super::{Site, named_command, unreviewed};
use crate::support::{APPROVE, Scripted};

#[test]
fn a_required_reviewer_or_check_that_the_branch_lacks_is_taken_from_the_default_branch() {
    for (kind, list) in [("reviewer", "require_reviewers"), ("check", "require_checks")] {
        let site = Site::new().approved();
        let command = Scripted::new(&site.world, &[APPROVE]).command();
        site.git("switch main");
        site.write(".review-loop.toml", format!("[{kind}.sec]\ncommand = {command}\n[gate]\n{list} = [\"sec\"]\n"));
        site.commit("Require more");
        site.sh("git push --no-verify; git switch work").exits(0);
        site.refused_until_followed("origin work", &["git merge --no-edit origin/main && "]);
    }
}

#[test]
fn a_linked_config_is_read_from_the_commit() {
    let site = Site::new();
    site.write("shared/rules.toml", "[gate]\nmin_reviewers = 2\n");
    site.sh("ln -s shared config; ln -s ./config/../config/rules.toml .review-loop.toml").exits(0);
    site.approve("count = 1");
    site.passes("origin work:main");
    site.write("shared/rules.toml", "");
    site.approve("count = 2");
    site.refused("origin work:main").says_on_stderr("requires 2 reviewers");
}

#[test]
fn a_broken_link_keeps_the_earlier_rules_and_can_be_repaired() {
    for target in ["nowhere", "../outside.toml", "/dev/null", ".review-loop.toml"] {
        let site = Site::with("[gate]\nrequire_checks = [\"test\"]\n");
        site.sh(&format!("rm .review-loop.toml; ln -s {target} .review-loop.toml")).exits(0);
        site.commit("Link");
        site.passes("--no-verify origin work:main");
        site.change("count = 1");
        site.commit("Count");
        site.sh(&named_command(&site.refused("origin work:main").says_on_stderr("is a link to no file"))).exits(0);
        site.configure("[check.test]\ncommand = 'true'");
        site.refused_until_followed("origin work:main", &["requires the check test"]);
    }
}

#[test]
fn a_back_merge_that_changes_nothing_passes_once_what_it_merges_is_approved() {
    let site = Site::new();
    site.change("version = '1.0.1'");
    site.commit("Release");
    site.passes("--no-verify origin work:release/1");
    site.advance_main("app.py", 10);
    site.sh("git switch main; git pull; git merge -s ours --no-edit work").exits(0);
    let merge = site.git("rev-parse main");
    site.refused_until_followed("origin main", &["changes no file, but merges"]);
    assert_eq!(site.origin.git("rev-parse main"), merge);
    assert!(site.reviewer.brief(1).contains("+version = '1.0.1'"));
}

#[test]
fn carry_is_not_suggested_for_new_code() {
    let site = Site::new().approved();
    site.change("count = 1; launch()");
    site.commit("Launch");
    assert!(!site.refused("origin work").stderr.contains("carry"));
}

#[test]
fn each_of_many_tags_gets_the_ruling_that_it_gets_alone() {
    let site = Site::new();
    let mut commits = Vec::new();
    for step in 0..16 {
        site.write(&format!("step-{step}"), "step\n");
        commits.push(site.commit("Step"));
        if step == 6 || step == 13 {
            site.run("run").exits(0);
        }
    }
    site.git("switch --detach main");
    let line = |step: usize| format!("refs/tags/v{step} {} refs/tags/v{step} {:040}\n", commits[step], 0);
    let rulings = |steps: &[usize]| -> Vec<Value> {
        site.write("../input", steps.iter().map(|&step| line(step)).collect::<String>());
        let found = site.sh("git review-loop hook pre-push origin --json <../input").json();
        found["refs"].as_array().unwrap().iter().map(|entry| entry["ruling"].clone()).collect()
    };
    let steps: Vec<usize> = (0..16).map(|index| index * 7 % 16).collect();
    let alone: Vec<Value> = steps.iter().flat_map(|&step| rulings(&[step])).collect();
    assert_eq!(alone.iter().filter(|ruling| *ruling == "allowed").count(), 2);
    assert_eq!(rulings(&steps), alone);
}

#[test]
fn unreviewed_commits_that_the_target_has_in_another_form_can_be_reviewed() {
    let site = Site::new().approved();
    site.passes("origin work:main");
    site.advance_main("lib.py", 3);
    site.sh("git merge origin/main; git commit --amend -m Reworded").exits(0);
    assert_eq!(site.state(), "delivered");
    site.refused_until_followed("origin work", &["no loop has approved this content"]);
}

#[test]
fn work_that_only_an_unreviewed_parent_has_taken_in_still_leads_to_a_push() {
    let site = unreviewed();
    site.git("switch -c child");
    site.change("count = 1");
    site.commit("Count");
    site.run("run --base work").exits(0);
    site.git("branch -f work child");
    assert_eq!(site.state(), "delivered");
    site.sh(site.status()["next"]["command"].as_str().unwrap()).exits(0);
    site.passes("origin child");
}
