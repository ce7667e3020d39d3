//! `pre-receive`: the gate that a sender cannot skip.

use super::*;

fn head(site: &Site) -> String {
    site.git("for-each-ref --format=%(refname) refs/review-loop")
}

#[test]
fn state_may_arrive_before_the_branch_or_with_it() {
    let site = Site::served("").approved();
    site.refused("origin work").says_on_stderr("files: app.py").says_on_stderr("git review-loop sync");
    site.passes(&format!("origin work {STATE}"));
    site.approve("count = 2");
    site.refused("origin work:main");
    site.passes(&format!("origin {STATE}"));
    site.passes("origin work:main");
}

#[test]
fn the_servers_refusal_names_the_review_and_the_sync() {
    let site = Site::served("");
    for text in ["count = 1", "count = 2"] {
        site.change(text);
        site.commit("Count");
        site.refused_until_followed("origin work", &["files: app.py"]);
    }
}

#[test]
fn a_finding_that_arrives_with_the_branch_counts() {
    let site = Site::served("").approved();
    site.passes(&format!("origin {STATE}"));
    site.run("raise -m Doubt").exits(0);
    site.refused(&format!("origin work {STATE}")).says_on_stderr("owner-1");
    site.refused(&format!("origin work:main {STATE}"));
}

#[test]
fn a_finding_in_a_following_loop_counts_though_only_that_loop_arrives() {
    let site = Site::served("").approved();
    site.passes(&format!("origin {STATE}"));
    site.sh("git review-loop start; git review-loop raise -m Doubt").exits(0);
    let loop_refs = format!("refs/review-loop/work/{}/*", site.status()["loop"].as_str().unwrap());
    site.refused(&format!("origin work '{loop_refs}:{loop_refs}'"));
}

#[test]
fn the_server_takes_no_draft_and_no_rules_from_the_change() {
    let site = Site::served("");
    site.write(".review-loop.toml", "[gate]\nbranches = []\n");
    site.commit("Open the gate");
    site.sh("REVIEW_LOOP_DRAFT=1 git push origin work").exits(1).says_on_stderr("review-loop refuses");
    site.refused("origin work:main");
}

#[test]
fn a_symbolic_ref_is_judged_as_the_branch_behind_it() {
    let site = Site::served("[gate]\nbranches = [\"main\"]\n");
    site.origin.git("symbolic-ref refs/heads/latest refs/heads/main");
    site.change("unseen");
    site.commit("Unseen");
    site.passes("origin work");
    site.refused("origin work:latest");
}

#[test]
fn a_live_loops_head_goes_only_when_another_contains_it() {
    let site = Site::served("").approved();
    let approval = head(&site);
    let approval_commit = site.git(&format!("rev-parse {approval}"));
    site.passes(&format!("origin {STATE}"));
    site.refused(&format!("origin :{approval}")).says_on_stderr("would lose events");

    site.run("raise -m Doubt").exits(0);
    let finding = head(&site);
    site.passes(&format!("origin :{approval} {STATE}"));
    site.refused(&format!("origin :{finding} {approval_commit}:{approval}"));
    site.refused(&format!("--force origin {approval_commit}:{finding}"));

    let junk = format!("{}/000000000000", finding.rsplit_once('/').unwrap().0);
    site.passes(&format!("origin main:{junk}"));
    site.refused(&format!("origin :{finding}")).says_on_stderr("cannot be read");
    site.passes(&format!("origin :{junk}"));
}

#[test]
fn a_delivered_loop_can_be_deleted() {
    let site = Site::served("").approved();
    site.passes(&format!("origin work:main {STATE}"));
    site.passes(&format!("origin :{}", head(&site)));
}

#[test]
fn an_abandoned_loop_can_be_deleted_but_not_revived() {
    let site = Site::served("").approved();
    let approval = head(&site);
    site.passes(&format!("origin {STATE}"));
    site.run("abandon -m No").exits(0);
    site.passes(&format!("origin {STATE}"));
    site.refused(&format!("origin :{}", head(&site)));
    site.passes(&format!("origin :{} :{approval}", head(&site)));
}

#[test]
fn an_empty_server_needs_its_own_baseline() {
    let repo = World::new().project();
    let origin = repo.world.at("origin.git");
    origin.sh("git init --bare; git review-loop hook install").exits(0);
    repo.run("baseline HEAD").exits(0);
    let refusal = repo.try_git("push ../origin.git main").exits(1).says_on_stderr("on the server");
    origin.sh(&named_command(&refusal)).exits(0);
    repo.git("push ../origin.git main");
}

#[test]
fn a_repository_with_a_working_tree_can_be_the_server() {
    let site = Site::ungated("").approved();
    let server = site.world.clone_as("server");
    server.git("config receive.denyCurrentBranch updateInstead");
    server.sh(&format!("cp {}/hooks/pre-receive .git/hooks", env!("CARGO_MANIFEST_DIR"))).exits(0);
    site.try_git("push ../server work:main").exits(1).says_on_stderr("remote: error: review-loop refuses");
    site.run("sync ../server").exits(0);
    site.passes("../server work:main");
    assert_eq!(server.read("app.py"), site.read("app.py"));
}

#[test]
fn sync_takes_the_loops_of_a_whole_stack_both_ways() {
    let site = Site::served("").approved();
    for branch in ["second", "third"] {
        site.git(&format!("switch -c {branch}"));
        site.approve(branch);
    }
    site.run(&format!("sync --loop {}", site.status()["loop"].as_str().unwrap())).exits(0);
    site.refused("origin third").says_on_stderr("`git review-loop sync --loop BRANCH`");
    site.run("sync").exits(0);
    site.passes("origin third");

    let other = site.world.clone_as("other");
    other.run("sync --loop third").exits(0).says_on_stderr("restore --loop");
    other.run("verify origin/third").exits(0);
}
