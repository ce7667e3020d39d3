//! Adding, renaming or not yet fetching a remote never lowers the bar.

use super::{Site, draft, named_command};

/// Adds a fetched remote whose `main` is one commit ahead of origin's, with this config.
fn add_remote(site: &Site, name: &str, config: &str) {
    let clone = site.world.clone_as(name);
    clone.write(".review-loop.toml", config);
    clone.commit("Configure");
    site.git(&format!("remote add -f {name} ../{name}"));
}

#[test]
fn the_rules_of_the_destination_and_of_the_project_both_hold() {
    const STRICT: &str = "[gate]\nmin_reviewers = 2\n";
    for (origin, upstream) in [(STRICT, "[gate]\nbranches = []\n"), ("", STRICT)] {
        let site = Site::with(origin).approved();
        add_remote(&site, "upstream", upstream);
        site.sh("git init --bare ../backup.git; git remote add backup ../backup.git").exits(0);
        for push in ["origin work:main", "origin work", "upstream work", "backup work", "../backup.git work"] {
            site.refused(push).says_on_stderr("requires 2 reviewers");
        }
        site.run("verify").exits(1).says_on_stdout("requires 2 reviewers");
        site.sh("git remote rename origin one; git remote rename upstream two").exits(0);
        for push in ["one work:main", "two work", "backup work"] {
            site.refused(push).says_on_stderr("requires 2 reviewers");
        }
    }
}

#[test]
fn a_baseline_or_an_exemption_of_one_remote_does_not_bind_another() {
    let site = Site::new();
    site.change("unseen");
    let unseen = site.commit("Unseen");
    add_remote(&site, "upstream", &format!("[gate]\nbaseline = [\"{unseen}\"]\nbranches = [\"main\"]\n"));
    site.refused("origin work");
    site.refused("origin work:main");
}

#[test]
fn the_rules_of_an_unrelated_project_do_not_count() {
    let site = Site::new().approved();
    let library = site.world.at("library");
    library.git("init");
    library.write(".review-loop.toml", "[gate]\nmin_reviewers = 2\n");
    library.commit("Library");
    site.git("remote add -f library ../library");
    site.passes("origin work");
}

#[test]
fn no_arrangement_of_remotes_makes_the_local_default_branch_trusted() {
    let site = Site::new();
    site.git("switch main");
    site.change("unseen");
    site.commit("Unseen");
    site.git("switch -C work");
    for change in [
        "git remote add upstream ../unfetched.git",
        "git remote rename upstream backup; git remote rename origin github",
        "git branch --unset-upstream main",
        "git remote remove github",
    ] {
        site.sh(change).exits(0);
        site.refused(&format!("{} work", site.origin.dir.display()));
        site.run("verify").exits(1);
    }
    site.git("remote remove backup");
    site.refused("../origin.git work");
}

#[test]
fn a_remote_that_is_seen_to_have_branches_must_be_fetched() {
    let site = Site::new().approved();
    add_remote(&site, "second", "[gate]\nmin_reviewers = 2\n");
    site.sh("git -C ../second branch work origin/main; git remote remove second; git remote add second ../second")
        .exits(0);
    site.sh(&named_command(&site.refused("second work"))).exits(0);
    site.refused("second work").says_on_stderr("requires 2 reviewers");
}

#[test]
fn a_remote_that_has_only_what_was_pushed_to_it_needs_no_default_branch() {
    let site = Site::new().approved();
    site.sh("git init --bare ../backup.git; git remote add backup ../backup.git").exits(0);
    site.passes("backup work");
    site.approve("count = 2");
    site.passes("backup work");
    site.change("unseen");
    site.commit("Unseen");
    draft(&site, "backup work:main").exits(1);
}
