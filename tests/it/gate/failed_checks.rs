//! A clean rebase can break the tests. The gate refuses a tree on which that is known.

use super::{STATE, Site};

/// Fails on the line that `advance_main` writes to `lib.py`, unless the file `mended` is in the test's home.
const CHECK: &str = "[check.test]\ncommand = '! grep -q their lib.py || test -e ~/mended'\n";
const FAILED: &str = "the check test failed on this tree";

fn rebased(site: Site) -> Site {
    let site = site.approved();
    site.advance_main("lib.py", 3);
    site.git("rebase origin/main");
    site
}

fn mend(site: &Site) {
    site.sh("touch ~/mended").exits(0);
}

#[track_caller]
fn assert_stands(site: &Site, state: &str, verified: bool) {
    let status = site.status();
    assert_eq!((&status["state"], &status["verified"]), (&state.into(), &verified.into()));
    site.run("verify").exits(i32::from(!verified));
}

#[test]
fn a_round_after_a_rebase_runs_the_checks_and_a_failure_bars_the_tree_until_it_passes() {
    let site = rebased(Site::with(CHECK));
    let (reviewed, now) = (site.git("rev-parse ORIG_HEAD^{tree}"), site.git("rev-parse HEAD^{tree}"));
    assert_stands(&site, "converged", true);
    assert_eq!(site.status()["checks"][0]["tree"], reviewed);
    site.run("status").says_on_stdout(&format!("on the earlier tree {}", &reviewed[..8]));

    site.run("round").exits(1);
    assert_stands(&site, "checks-failed", false);
    site.refused("origin work").says_on_stderr(FAILED);
    mend(&site);
    site.refused_until_followed("origin work", &[FAILED]);
    assert_stands(&site, "converged", true);
    for format in ["text", "markdown"] {
        site.run(&format!("report --format {format}")).says_on_stdout(&format!("on tree {}", &now[..8]));
    }
    site.run("round").exits(0).says_on_stderr("Nothing to run");
    assert_eq!((site.reviewer.calls(), &site.status()["rounds"]["used"]), (1, &1.into()));
}

#[test]
fn an_optional_check_bars_nothing() {
    let site = rebased(Site::with(&format!("{CHECK}optional = true")));
    assert_eq!(site.run("round --json").exits(0).json()["checks"][0]["result"], "failed");
    site.passes("origin work");
}

#[test]
fn the_failure_follows_the_tree_to_other_commits_and_branches() {
    let site = rebased(Site::with(CHECK));
    site.run("round").exits(1);
    site.git("switch -c copy");
    site.refused("origin copy").says_on_stderr(FAILED);
    site.commit("Nothing");
    site.refused("origin copy").says_on_stderr(FAILED);
    site.sh("git switch -c merged work@{1}; git merge --no-edit origin/main").exits(0);
    site.refused("origin merged").says_on_stderr(FAILED);
}

#[test]
fn another_loops_approval_does_not_outweigh_a_failure_on_this_branch_or_in_a_later_loop() {
    for next in ["git switch -c copy", "git review-loop start"] {
        let site = rebased(Site::with(CHECK));
        site.sh(next).exits(0);
        site.run("run --base origin/main").exits(1);
        assert_stands(&site, "checks-failed", false);
        if next.ends_with("start") {
            site.sh("git switch --detach; ! git review-loop verify; git switch work").exits(0).says_on_stdout(FAILED);
        }
        mend(&site);
        site.refused_until_followed("origin HEAD", &[FAILED]);
    }
}

#[test]
fn a_server_refuses_what_it_knows_to_have_failed() {
    let site = rebased(Site::served(CHECK));
    site.run("round").exits(1);
    site.passes(&format!("origin {STATE}"));
    site.refused("origin work:main").says_on_stderr(FAILED);
}

#[test]
fn a_reused_pass_names_the_tree_that_it_ran_on() {
    let site = rebased(Site::with(&format!("{CHECK}paths = ['app.py']")));
    let check = site.run("round --json").exits(0).json()["checks"][0].take();
    assert_eq!((&check["reused"], &check["tree"]), (&true.into(), &site.git("rev-parse ORIG_HEAD^{tree}").into()));
}
