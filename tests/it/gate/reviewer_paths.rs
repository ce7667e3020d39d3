//! Reviewers with `paths`: each is shown its own files, and every file needs its reviewers.

use super::Site;
use crate::support::{APPROVE, Scripted, World, lines};

const PATHS: &str = "[reviewer.api]\npaths = ['api/']\n[reviewer.web]\npaths = ['web/']\n";

/// `api/main` and `web/main` are on `main`, whose config has `config`. A loop seats `api` and `web`.
fn monorepo(config: &str) -> (Site, Scripted, Scripted) {
    let repo = World::new().project();
    repo.write("api/main", lines("api", 30));
    repo.write("web/main", lines("web", 30));
    repo.write(".review-loop.toml", config);
    repo.commit("Split");
    let site = Site::around(repo);
    site.run("hook install").exits(0);
    site.configure("[loop]\nreviewers = ['api', 'web']\nrounds = 9");
    let (web, api) = (site.reviewer("web", &[APPROVE]), site.reviewer("api", &[APPROVE]));
    (site, api, web)
}

fn edit(site: &Site, folder: &str, text: &str) {
    site.set_line(&format!("{folder}/main"), 10, text);
}

#[test]
fn a_reviewer_is_shown_its_own_files_and_asked_only_when_they_change() {
    let (site, api, web) = monorepo(PATHS);
    edit(&site, "api", "route one");
    site.run("run").exits(0).says_on_stdout("not needed").says_on_stdout("Approved by api,");
    edit(&site, "web", "page one");
    site.run("round").exits(0);
    assert_eq!((api.calls(), web.calls()), (1, 1));
    assert!(web.brief(1).contains("+page one") && !web.brief(1).contains("route"));

    edit(&site, "api", "route two");
    edit(&site, "web", "page two");
    site.run("round").exits(0);
    assert!(api.brief(2).contains("-route one\n+route two") && !api.brief(2).contains("page"));

    site.commit("Both");
    site.advance_main("api/main", 25);
    site.git("rebase origin/main");
    site.run("verify").exits(0);
    edit(&site, "web", "page three");
    site.run("round").exits(0);
    assert_eq!((api.calls(), web.calls()), (2, 3));
    site.commit("More");
    site.passes("origin work");
}

#[test]
fn a_reviewer_with_a_finding_is_asked_after_any_edit() {
    for fix in ["echo fix >>web/main", "echo fix >>web/main; git restore api/main"] {
        let (site, api, _) = monorepo(PATHS);
        api.will_say(&[
            "VERDICT: CHANGES\napi-1 [blocker] api/main:10 No page calls it",
            "api-1 resolved\nVERDICT: APPROVE",
        ]);
        edit(&site, "api", "route");
        site.run("run").exits(1);
        site.sh(fix).exits(0);
        site.run("round").exits(0);
        assert_eq!((api.calls(), site.findings()), (2, vec!["api-1 blocker resolved".to_owned()]));
    }
}

#[test]
fn a_file_that_nobody_covers_is_refused_by_name_on_every_route() {
    let (site, api, _) = monorepo(PATHS);
    edit(&site, "api", "route");
    site.change("count = 1");
    site.run("run").exits(2).says_on_stderr("no reviewer's `paths` cover app.py");
    assert_eq!((api.calls(), site.refs()), (0, String::new()));

    site.git("restore app.py");
    site.run("run").exits(0);
    site.change("# A comment");
    site.commit("Both");
    for command in ["round", "run", "carry -m comment"] {
        site.run(command).exits(2).says_on_stderr("cover app.py");
    }
    assert_eq!(site.state(), "needs-review");
    site.refused("origin work").says_on_stderr("files: app.py").says_on_stderr("amend --add");
    site.run("amend --add a -m 'The rest'").exits(0);
    site.run("round").exits(0);
    site.passes("origin work");

    site.run("amend --replace a=web -m Away").exits(0);
    site.run("round").exits(2).says_on_stderr("cover app.py");
}

#[test]
fn a_carry_stays_within_the_files_of_those_who_approved() {
    let (site, ..) = monorepo(PATHS);
    edit(&site, "api", "route");
    site.run("run").exits(0);
    site.set_line("api/main", 1, "# A comment");
    site.run("carry -m comment").exits(0);
    edit(&site, "web", "# A comment");
    site.run("carry -m comment").exits(2).says_on_stderr("the files of web");
}

#[test]
fn a_file_that_moves_across_the_boundary_is_shown_to_both_sides() {
    let (site, api, web) = monorepo(PATHS);
    site.git("mv api/main web/moved");
    site.run("run").exits(0);
    assert!(api.brief(1).contains("-api 30") && web.brief(1).contains("+api 30"));
}

#[test]
fn an_edit_that_a_rebase_or_a_merge_moves_elsewhere_loses_its_approval() {
    for (update, place) in [("rebase", "web/moved"), ("merge", "web/moved"), ("rebase", "moved"), ("merge", "moved")] {
        let (site, _, web) = monorepo(PATHS);
        edit(&site, "api", "route");
        edit(&site, "web", "page");
        site.run("run").exits(0);
        site.commit("Both");
        site.sh(&format!("git switch main; git mv api/main {place}; git commit -m Move; git push --no-verify"))
            .exits(0);
        site.sh(&format!("git switch work; git {update} main")).exits(0);
        assert_eq!(site.state(), "needs-review");
        site.refused("origin work");
        if place == "moved" {
            site.run("round").exits(2).says_on_stderr("cover moved");
        } else {
            site.run("carry -m Rebased").exits(2);
            site.run("round").exits(0);
            assert!(web.brief(2).contains("+route"));
            site.passes("origin work");
        }
    }
}

#[test]
fn a_review_of_some_files_does_not_count_once_the_seat_is_wider() {
    let (site, api, _) = monorepo("");
    site.configure("paths = ['api/']");
    edit(&site, "api", "route");
    edit(&site, "web", "page");
    site.run("run").exits(0);
    site.run("amend --replace api=web -m Away").exits(0);
    site.sh("grep -v ^paths .git/review-loop/config.toml >.git/new; mv .git/new .git/review-loop/config.toml").exits(0);
    site.run("amend --replace web=api -m Back").exits(0);
    assert_eq!(site.state(), "needs-review");
    site.run("round").exits(0);
    assert!(api.brief(2).contains("+page") && api.brief(2).contains("+route"));
}

#[test]
fn min_reviewers_holds_for_each_file() {
    let (site, ..) = monorepo(&format!("{PATHS}[gate]\nmin_reviewers = 2"));
    edit(&site, "api", "route");
    edit(&site, "web", "page");
    site.run("run").exits(0);
    site.commit("Both");
    site.refused("origin work").says_on_stderr("2 reviewers for each file, and fewer read api/main, web/main");
    site.sh("git review-loop amend --add a -m More; git review-loop round").exits(0);
    site.passes("origin work");
}

#[test]
fn a_required_reviewer_is_waived_by_its_paths_on_the_default_branch() {
    let (site, ..) = monorepo(&format!("{PATHS}[gate]\nrequire_reviewers = ['api']"));
    edit(&site, "web", "page");
    site.run("run --reviewer a").exits(0);
    site.commit("Page");
    site.passes("origin work");
    edit(&site, "api", "route");
    site.run("round").exits(0);
    site.commit("Route");
    site.refused_until_followed("origin work", &["requires a review by api"]);
}

#[test]
fn neither_a_branch_nor_a_clone_can_narrow_a_required_reviewer() {
    for file in [".review-loop.toml", ".git/review-loop/config.toml"] {
        let (site, ..) = monorepo("[gate]\nrequire_reviewers = ['api']\n[reviewer.api]\n");
        site.write(file, site.read(file) + "paths = ['api/']\n");
        edit(&site, "api", "route");
        edit(&site, "web", "page");
        site.run("run").exits(0);
        site.commit("Both");
        site.refused("origin work").says_on_stderr("a review by api, whose `paths` in this loop left out");
    }
}

#[test]
fn only_a_loop_in_which_a_reviewer_has_paths_gets_format_2() {
    let (site, ..) = monorepo(PATHS);
    let log = || site.run("log --json").exits(0).json();
    let upgrades = || log()["events"].as_array().unwrap().iter().filter(|event| event["action"] == "upgrade").count();
    edit(&site, "api", "route");
    site.run("run --reviewer a").exits(0);
    site.run("amend --add manual -m More").exits(0);
    assert_eq!((&log()["contract"]["format"], upgrades()), (&1.into(), 0));
    assert!(!log().to_string().contains("coverage"));
    site.sh("git review-loop amend --replace manual=api -m More; git review-loop amend --add web -m More").exits(0);
    assert_eq!(upgrades(), 1);
    site.run("round").exits(0);
    site.run("start").exits(0);
    assert_eq!((&log()["contract"]["format"], upgrades()), (&2.into(), 0));
}
