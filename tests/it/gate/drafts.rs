//! What this clone let through as a draft vouches for nothing.

use super::{Site, draft, unreviewed};

fn drafted() -> Site {
    let site = unreviewed();
    draft(&site, "origin work").exits(0);
    site
}

#[test]
fn a_draft_vouches_for_nothing_until_it_is_approved() {
    let site = drafted();
    site.refused("origin work:other");
    site.run("run").exits(0);
    site.passes("origin work:other");
}

#[test]
fn the_old_tip_does_not_hide_a_draft_under_an_approved_change() {
    let site = drafted();
    site.change("count = 1");
    site.run("run --base origin/work").exits(0);
    site.commit("Count");
    site.refused_until_followed("origin work", &["unreviewed commits under the loop's base"]);
    assert!(site.reviewer.brief(2).contains("+unseen"));
}

#[test]
fn a_branch_vouches_again_once_an_approved_push_follows_its_draft() {
    let site = drafted();
    site.git("branch early");
    site.advance_unseen("work", "lib.py", 3, "their work");
    site.git("pull --ff-only origin work");
    site.refused("origin work:other");
    site.approve("count = 1");
    site.passes("origin work");
    site.advance_unseen("work", "lib.py", 3, "more of their work");
    site.git("pull --ff-only origin work");
    site.passes("origin work:other");
    site.refused("origin early");
}

#[test]
fn what_was_trusted_under_a_draft_stays_trusted() {
    let site = unreviewed();
    site.passes("--no-verify origin work");
    site.change("count = 1");
    site.commit("Count");
    draft(&site, "origin work").exits(0);
    site.change("count = 2");
    site.run("run --base HEAD~1").exits(0);
    site.commit("More");
    site.passes("origin work");
}

#[test]
fn a_draft_on_a_branch_that_turns_out_to_be_the_default_is_still_unreviewed() {
    let site = unreviewed();
    draft(&site, "origin work:trunk").exits(0);
    site.git("remote set-head origin trunk");
    site.run("verify").exits(1);
    site.refused_until_followed("origin work:release/1", &["files: lib.py\n"]);
}

#[test]
fn a_draft_that_someone_merged_into_the_default_branch_is_its_history() {
    let site = drafted();
    site.origin.git("branch -f main work");
    site.git("fetch");
    site.approve("count = 1");
    site.passes("origin work work:main");
}

#[test]
fn a_draft_that_cannot_be_remembered_is_refused() {
    let site = unreviewed();
    site.sh("ln -s nowhere/drafts .git/review-loop/drafts.jsonl").exits(0);
    draft(&site, "origin work").exits(1).says_on_stderr("a draft must be remembered");
}

#[test]
fn a_refusal_names_the_draft_only_where_one_can_go() {
    let site = unreviewed();
    site.refused("origin work").says_on_stderr("REVIEW_LOOP_DRAFT=1");
    assert!(!site.refused("origin work:main").stderr.contains("REVIEW_LOOP_DRAFT"));
}

#[test]
fn a_change_for_gerrit_is_gated_as_a_lesser_branch_is() {
    let site = unreviewed();
    site.refused("origin HEAD:refs/for/refs/heads/main%topic=x");
    draft(&site, "origin HEAD:refs/for/main%wip").exits(0).says_on_stderr("is pushed as a draft");
    site.refused_until_followed("origin HEAD:refs/for/main", &["files: lib.py\n"]);

    site.configure("[gate]\nbranches = [\"main\"]");
    site.change("unseen");
    site.commit("Unseen");
    site.refused("origin HEAD:refs/for/main%topic=x");
    site.passes("origin HEAD:refs/for/other");
}
