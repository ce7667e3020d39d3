//! Two approved changes can be wrong together. Once a reviewer has said so, their approvals do not add up to one.

use super::receipts::PUBLISH;
use super::*;

/// `work` and `beside` are approved, and `both` has them combined by this script, with a blocker.
fn blocked_together(combine: &str) -> Site {
    block(combined("", combine))
}

fn combined(config: &str, combine: &str) -> Site {
    let site = Site::with(config).approved();
    site.git("switch -c beside main");
    site.set_line("lib.py", 3, "beside");
    site.run("run").exits(0);
    site.commit("Beside");
    site.git("switch -c both work");
    site.sh(combine).exits(0);
    site.run("verify").exits(0);
    site
}

fn block(site: Site) -> Site {
    // It cites a line that neither wrote. A finding on one of theirs would end that branch's own approval too.
    site.reviewer.will_say(&[&BLOCKER.replace("app.py:10", "app.py:20"), RESOLVED]);
    site.run("run --base origin/main").exits(1);
    site
}

#[test]
fn a_blocked_merge_or_stack_is_refused_under_any_name_until_it_is_fixed() {
    for combine in ["git merge --no-edit beside", "git cherry-pick beside"] {
        let site = blocked_together(combine);
        site.run("verify").exits(1);
        site.refused("origin both").says_on_stderr("1 unresolved finding: a-1");
        site.git("branch copy");
        site.refused("origin copy");
        site.passes("origin work beside");
        site.refused("origin both");

        site.change("count = 0");
        site.run("round").exits(0);
        site.commit("Count from zero");
        site.refused("origin copy:main");
        site.passes("origin both:main");
    }
}

#[test]
fn a_blocked_merge_stays_refused_when_main_moves_on() {
    for update in ["merge --no-edit origin/main", "rebase origin/main"] {
        let site = blocked_together("git merge --no-edit beside");
        site.advance_main("lib.py", 25);
        site.git(update);
        site.refused("origin both");
    }
}

#[test]
fn a_blocked_merge_passes_once_its_reviewer_withdraws_the_finding() {
    let site = blocked_together("git merge --no-edit beside");
    site.run("mark a-1 declined -m 'It counts from one'").exits(0);
    site.run("round").exits(0);
    site.passes("origin both");
}

/// Another clone on `both`, with the loops as they stand.
fn stale_copy(site: &Site) -> Repo {
    let stale = site.world.clone_as("stale");
    stale.sh(&format!("git switch both; git fetch ../project {STATE}")).exits(0);
    stale
}

/// The merge is on the remote, where it passes by its parents' receipts.
fn published_merge(config: &str) -> Site {
    let site = combined(&format!("{config}{PUBLISH}"), "git merge --no-edit beside");
    site.passes("origin work beside");
    // As when a forge makes the merge: the hook would give it a receipt of its own.
    site.passes("--no-verify origin both");
    site.verified_in_ci("both").exits(0);
    site
}

#[test]
fn a_finding_on_a_merge_reaches_a_clone_that_has_only_receipts() {
    for settle in ["mark a-1 declined -m Intended && git review-loop round", "abandon -m Mistaken"] {
        let site = block(published_merge(""));
        let stale = stale_copy(&site);
        site.passes("origin both").says_on_stderr("Published 1 objection");
        site.verified_in_ci("both").exits(1).says_on_stdout("a material finding was raised on this work");
        site.sh("git review-loop note -m Looking; git review-loop sync --receipt").exits(1);
        assert_eq!(site.published("objected"), 1);

        // Under any name, and under later work.
        site.sh("git switch -c top; git commit --allow-empty -m Top; git push --no-verify origin top").exits(0);
        site.verified_in_ci("top").exits(1);

        site.sh(&format!("git switch both && git review-loop {settle} && git review-loop sync --receipt")).exits(0);
        site.verified_in_ci("both").exits(0);
        stale.run("sync --receipt").exits(1);
        site.verified_in_ci("both").exits(0);
    }
}

#[test]
fn a_blocked_merge_gets_an_objection_again_when_main_is_merged_into_it() {
    let site = block(published_merge(""));
    site.advance_main("lib.py", 25);
    site.git("merge --no-edit origin/main");
    draft(&site, "origin both").exits(0).says_on_stderr("Published 2 objections");
    site.verified_in_ci("both").exits(1);
}

#[test]
fn a_failed_check_on_a_merge_is_on_record_until_it_passes() {
    let site = published_merge(BREAKABLE);
    site.sh("touch ~/broken; git review-loop run --base origin/main").exits(1);
    site.run("sync --receipt").exits(1).says_on_stdout("Published 1 objection");
    site.verified_in_ci("both").exits(1).says_on_stdout("the check test failed on this work");
    site.sh("rm ~/broken; git review-loop round && git review-loop sync --receipt").exits(0);
    assert_eq!(site.published("lifted"), 1);
    site.verified_in_ci("both").exits(0);
}

#[test]
fn a_server_keeps_an_objection_and_one_that_cannot_be_read_still_bars_its_tree() {
    let site = block(published_merge(""));
    site.run("sync --receipt").exits(1);
    site.origin.run("hook install").exits(0);
    let objection = site.origin.git("for-each-ref --format=%(refname) refs/review-loop-receipts/objected");
    site.refused(&format!("origin :{objection}")).says_on_stderr("would pass again");
    site.origin.git(&format!("update-ref {objection} main"));
    site.verified_in_ci("both").exits(1).says_on_stdout("cannot be read");
}

#[test]
fn a_clone_that_lacks_the_objecting_loop_cannot_revive_a_replay() {
    let site = combined(PUBLISH, "git cherry-pick beside");
    site.passes("origin both");
    let stale = stale_copy(&site);
    let site = block(site);
    site.run("sync --receipt").exits(1).says_on_stdout("Published 1 objection");
    stale.run("sync --receipt");
    site.verified_in_ci("both").exits(1).says_on_stdout("a material finding was raised on this work");
}

#[test]
fn a_clone_that_saw_one_finding_settled_cannot_lift_the_next() {
    let site = published_merge("");
    site.sh("git review-loop start --base origin/main && git review-loop raise -m Wrong").exits(0);
    site.run("sync --receipt").exits(1);
    site.run("mark owner-1 declined -m Intended").exits(0);
    let stale = stale_copy(&site);
    site.run("raise -m 'Loses data'").exits(0);
    site.run("sync --receipt").exits(1);
    stale.run("sync --receipt");
    assert_eq!(site.published("lifted"), 1);
    site.verified_in_ci("both").exits(1);
}

#[test]
fn a_new_loop_does_not_lift_a_failed_check_and_any_sync_publishes_one() {
    let site = published_merge(BREAKABLE);
    site.sh("touch ~/broken; git review-loop run --base origin/main").exits(1);
    site.run("sync").exits(0).says_on_stdout("Published 1 objection");
    site.sh("git review-loop abandon -m Again; git review-loop run --base origin/main").exits(1);
    site.sh("git switch work; git review-loop sync --receipt").exits(0);
    site.verified_in_ci("both").exits(1).says_on_stdout("the check test failed");
}

#[test]
fn a_failed_check_on_a_replay_of_other_branches_is_on_record() {
    let site = combined(&format!("{BREAKABLE}{PUBLISH}"), "git cherry-pick beside");
    site.passes("origin both");
    site.sh("touch ~/broken; git review-loop run --base origin/main").exits(1);
    site.run("sync --receipt").exits(1);
    site.verified_in_ci("both").exits(1).says_on_stdout("the check test failed");
}

#[test]
fn a_finding_on_a_stack_bars_a_merge_that_has_its_tree() {
    let site = block(combined(PUBLISH, "git cherry-pick beside"));
    site.run("sync --receipt").exits(1);
    site.passes("origin work beside");
    site.sh("git switch -c merged work; git merge --no-edit beside; git push --no-verify origin merged").exits(0);
    site.verified_in_ci("merged").exits(1);
}

#[test]
fn an_author_hears_of_a_colleagues_objection_and_of_its_lifting() {
    let site = published_merge("");
    let other = site.world.clone_as("other");
    other.sh("git switch both; git review-loop start --reviewer manual; git review-loop raise -m Wrong").exits(0);
    other.run("sync --receipt").exits(1);
    site.passes("origin both:copy").says_on_stderr("another clone has found a fault");
    site.run("sync --receipt").exits(1);
    site.try_git("push origin both:main").exits(1).says_on_stderr("a material finding was raised");

    other.sh("git review-loop abandon -m Mistaken; git review-loop sync --receipt");
    site.run("sync --receipt").exits(0);
    site.passes("origin both:main");
}

#[test]
fn a_copy_from_before_the_fault_cannot_lift_it_by_giving_up() {
    let site = published_merge(BREAKABLE);
    site.run("start --base origin/main").exits(0);
    let stale = stale_copy(&site);
    site.sh("touch ~/broken; git review-loop round || git review-loop sync --receipt").exits(1);
    stale.sh("git review-loop abandon -m Old; git review-loop sync --receipt");
    site.verified_in_ci("both").exits(1).says_on_stdout("the check test failed");
}

#[test]
fn a_lifting_goes_out_with_the_next_loops_objection() {
    let site = published_merge("");
    let object = "git review-loop start --base origin/main && git review-loop raise -m Wrong";
    site.sh(&format!("{object} && git review-loop sync --receipt")).exits(1);
    site.sh(&format!("git review-loop abandon -m Again && {object} && git switch work")).exits(0);
    site.passes("origin work").says_on_stderr("Published 1 objection, 1 lifted objection to");
    site.verified_in_ci("both").exits(1);
}

#[test]
fn an_author_with_a_live_loop_is_told_whose_objection_bars_a_rebase() {
    let site = Site::with(PUBLISH).approved();
    site.advance_main("lib.py", 3);
    site.git("merge --no-edit origin/main");
    site.passes("origin work");
    let other = site.world.clone_as("colleague");
    other.sh("git switch -c look origin/work; git review-loop start --base origin/main --reviewer manual").exits(0);
    other.sh("git review-loop raise -m Wrong; git review-loop sync --receipt").exits(1);
    site.run("sync --receipt").exits(1);
    let refusal = site.try_git("push origin work:main").exits(1).says_on_stderr("a material finding was raised");
    site.sh(&named_command(&refusal)).exits(0);
    site.passes("origin work:main");
}

#[test]
fn a_shallow_clone_can_still_sync() {
    let site = Site::with(PUBLISH).approved();
    site.passes("origin work");
    site.run("sync").exits(0);
    (3..6).for_each(|line| site.advance_main("lib.py", line));
    let shallow = site.world.at("shallow");
    shallow.sh("git clone -q --depth 1 --no-single-branch \"file://$PWD/../origin.git\" .; git switch work").exits(0);
    shallow.run("sync").exits(0);
}

#[test]
fn a_maintainers_blocker_outweighs_an_approval_that_never_saw_it() {
    for share in ["sync", "sync --receipt"] {
        let site = Site::new().approved();
        site.sh(&format!("git review-loop {share}; git push origin work work:refs/pull/1/head")).exits(0);
        let maintainer = site.world.clone_as("maintainer");
        maintainer
            .sh("git switch -c pr-1 origin/work; git review-loop start --base origin/main --reviewer manual")
            .exits(0);
        maintainer.run("verify --pr 1 --into main").exits(0);
        maintainer.run("raise -m Wrong").exits(0);
        maintainer.run("verify --pr 1 --into main").exits(1).says_on_stdout("1 unresolved finding");
    }
}
