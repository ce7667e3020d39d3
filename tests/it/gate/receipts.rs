//! Receipts: a push carries its approvals, and a clone that has no loop verifies it.

use super::*;

const RECEIPTS: &str = "'refs/review-loop-receipts/*:refs/review-loop-receipts/*'";
pub(super) const PUBLISH: &str = "[gate]\npublish = true\n";

impl Site {
    /// A clone with the remote's branches and receipts as they are now, and nothing else of ours.
    pub(super) fn ci(&self) -> Repo {
        let ci = if self.world.path("ci").exists() { self.world.at("ci") } else { self.world.clone_as("ci") };
        ci.git(&format!("fetch origin '+refs/heads/*:refs/remotes/origin/*' {RECEIPTS}"));
        ci
    }

    pub(super) fn verified_in_ci(&self, branch: &str) -> Outcome {
        self.ci().run(&format!("verify origin/{branch}"))
    }

    pub(super) fn published(&self, kind: &str) -> usize {
        self.origin.git(&format!("for-each-ref refs/review-loop-receipts/{kind}")).lines().count()
    }

    /// Another clone on `work`, with the hook and the loop as it stands.
    fn colleague(&self) -> Repo {
        self.passes("origin work");
        let other = self.world.clone_as("other");
        other.sh(&format!("git switch work; git fetch ../project {STATE}; git review-loop hook install")).exits(0);
        other
    }
}

#[test]
fn a_plain_push_sends_a_receipt_and_nothing_else_of_the_loop() {
    let site = Site::with(PUBLISH);
    site.reviewer.will_say(&[BLOCKER, &format!("a-1: resolved\n{APPROVE}")]);
    site.change("first draft");
    site.write("scratch.txt", "private notes");
    site.run("run").exits(1);
    site.sh("rm scratch.txt").exits(0);
    site.approve("count = 1");
    assert_eq!(site.status()["next"]["command"], "git push -u origin HEAD");
    site.passes("origin work").says_on_stderr("Published 1 receipt to origin");

    let objects = |refs: &str| site.origin.git(&format!("rev-list --objects {refs}")).lines().count();
    assert_eq!(objects("--all") - objects("--branches"), 2, "one commit, and the empty tree");
    let everything = site.origin.git("cat-file --batch-all-objects --batch --unordered");
    assert!(["first draft", "private notes", "scratch.txt", "VERDICT"].iter().all(|text| !everything.contains(text)));
    for repo in [&site.repo, &site.origin] {
        repo.git("fsck --strict");
        repo.run("fsck").exits(0);
    }
    assert_eq!(site.ci().run("verify origin/work --json").exits(0).json()["approvals"][0]["receipt"], true);
    site.run("sync --receipt").exits(0).says_on_stdout("origin has every receipt");

    let stored = site.origin.git("log --format=%b --glob=refs/review-loop-receipts/*");
    let format = include_str!("../../../docs/internals/format.md");
    for field in serde_json::from_str::<serde_json::Value>(&stored).unwrap().as_object().unwrap().keys() {
        assert!(format.contains(&format!("`{field}`")), "format.md lacks {field}");
    }
}

#[test]
fn without_the_hook_next_names_the_receipts_of_a_whole_stack() {
    let site = Site::ungated(PUBLISH).approved();
    site.git("switch -c top");
    site.set_line("lib.py", 5, "more");
    site.commit("More");
    site.run("run --base work").exits(0);
    let next = || site.status()["next"]["command"].as_str().unwrap().to_owned();
    assert_eq!(next(), "git review-loop sync --receipt && git push -u origin HEAD");
    site.passes("origin top");
    site.verified_in_ci("top").exits(1).says_on_stdout("git review-loop sync --receipt");
    site.sh(&next()).exits(0).says_on_stdout("Published 2 receipts");
    site.verified_in_ci("top").exits(0);
    assert_eq!(next(), "git review-loop report");
}

#[test]
fn the_change_that_sets_publish_and_an_ungated_branch_get_receipts_too() {
    let site = Site::with("[gate]\nbranches = 'main'\n");
    site.write(".review-loop.toml", "[gate]\nbranches = 'main'\npublish = true\n");
    let site = site.approved();
    site.passes("origin work");
    site.verified_in_ci("work").exits(0);
}

#[test]
fn a_refused_push_and_a_draft_publish_no_receipt() {
    let site = Site::with(PUBLISH).approved();
    site.sh("git switch -c unseen; echo more >>lib.py; git commit -qam More").exits(0);
    site.refused("origin work unseen");
    draft(&site, "origin unseen").exits(0);
    site.run("sync --receipt").exits(1).says_on_stdout("The gate refuses unseen");
    assert_eq!(site.published(""), 0);
}

#[test]
fn a_rebased_push_gets_a_new_receipt_and_each_rule_reads_it() {
    let site = Site::with(&format!("[check.test]\ncommand = 'true'\n{PUBLISH}")).approved();
    site.passes("origin work");
    site.advance_main("lib.py", 3);
    site.git("rebase origin/main");
    site.passes("--force origin work");
    assert_eq!(site.published("approved"), 2);
    let ci = site.ci();
    for (rule, refusal) in [
        ("require_reviewers = 'a'\nrequire_checks = 'test'\nallow_carry = false\nallow_accepted_risk = false", None),
        ("allow_rebase = false", Some("no rebased approval")),
        ("min_reviewers = 2", Some("requires 2 reviewers")),
        ("require_reviewers = 'b'", Some("requires a review by b")),
        ("require_checks = 'lint'", Some("the check lint")),
        ("people = { a = 'lead@example.com' }", Some("one of its `people`")),
        ("require_signed = true", Some("`git review-loop sync --loop")),
    ] {
        ci.write(".git/review-loop/config.toml", format!("[gate]\n{rule}"));
        ci.run("verify origin/work").exits(i32::from(refusal.is_some())).says_on_stdout(refusal.unwrap_or("verified"));
    }
}

#[test]
fn a_backup_in_a_receipt_counts_once_and_never_as_a_required_reviewer() {
    let site = Site::with(PUBLISH);
    site.reviewer.will_say(&["#!\necho 'ERROR: You have hit your usage limit'; exit 1"]);
    site.configure("backup = 'b'");
    site.reviewer("b", &[APPROVE]);
    site.approve("count = 1");
    site.passes("origin work");
    site.verified_in_ci("work").exits(0);
    for (rule, words) in [
        ("require_reviewers = 'a'", "its backup b does not count"),
        ("require_reviewers = 'b'", "requires a review by b"),
        ("min_reviewers = 2", "requires 2 reviewers"),
    ] {
        site.ci().write(".git/review-loop/config.toml", format!("[gate]\n{rule}"));
        site.verified_in_ci("work").exits(1).says_on_stdout(words);
    }
}

#[test]
fn a_receipt_keeps_a_carry_and_an_accepted_risk() {
    let site = Site::with(PUBLISH);
    site.reviewer.will_say(&[BLOCKER]);
    site.change("count = 1");
    site.run("run").exits(1);
    site.run("accept a-1 -m Known").exits(0);
    site.set_line("app.py", 1, "# a comment");
    site.run("carry -m Comment").exits(0);
    site.commit("Count");
    site.passes("origin work");
    site.verified_in_ci("work").exits(0);
    for (key, words) in [("allow_carry", "no carried approval"), ("allow_accepted_risk", "no accepted risk")] {
        site.ci().write(".git/review-loop/config.toml", format!("[gate]\n{key} = false"));
        site.verified_in_ci("work").exits(1).says_on_stdout(words);
    }
}

#[test]
fn an_ended_approval_is_withdrawn_by_the_next_push_and_a_stale_clone_cannot_revive_it() {
    let site = Site::with(PUBLISH).approved();
    let stale = site.colleague();
    site.run("raise -m Doubt").exits(0);
    site.passes("origin work").says_on_stderr("Published 1 withdrawal");
    site.verified_in_ci("work").exits(1).says_on_stdout("was withdrawn");

    stale
        .sh("git switch main; echo more >>lib.py; git commit -qam More; git push --no-verify; git switch work")
        .exits(0);
    stale.sh("git rebase main; git push --force origin work").exits(0).says_on_stderr("another clone withdrew");
    stale.run("verify").exits(1).says_on_stdout("was withdrawn");
    stale.run("sync").exits(0);
    site.ci().git(&format!("fetch origin {STATE}"));
    site.verified_in_ci("work").exits(1).says_on_stdout("was withdrawn");

    // The same tree, approved anew.
    site.run("mark owner-1 resolved").exits(0);
    site.passes("origin work:again");
    site.verified_in_ci("again").exits(0);
}

#[test]
fn sync_withdraws_a_receipt_that_another_clone_published() {
    let site = Site::new().approved();
    let other = site.colleague();
    site.run("sync --receipt").exits(0);
    site.verified_in_ci("work").exits(0);
    other.run("abandon -m Wrong").exits(0);
    other.run("sync").exits(0).says_on_stdout("Published 1 withdrawal");
    site.verified_in_ci("work").exits(1).says_on_stdout("was withdrawn");
}

#[test]
fn a_colleague_who_has_only_the_receipt_withdraws_it_on_finding_a_fault() {
    for (branch, fault) in [
        ("work", "echo more >>lib.py; git review-loop start; git review-loop raise -m Doubt"),
        ("work", "touch ~/broken; git review-loop run"),
        ("pr-1", "git review-loop start --base origin/main; git review-loop raise -m Doubt"),
        ("pr-1", "touch ~/broken; git review-loop run --base origin/main"),
    ] {
        let config = format!("{BREAKABLE}[reviewer.b]\nmanual = true\n");
        let site = Site::with(&format!("{config}{PUBLISH}"));
        site.change("count = 1");
        site.run("run --reviewer a").exits(0);
        site.commit("Count");
        site.passes("origin work");
        let other = site.world.clone_as("other");
        other.sh(&format!("git switch -c {branch} origin/work; git review-loop hook install; {fault}"));
        other.run("verify").exits(1);
        other.try_git("push origin HEAD").says_on_stderr("Published 1 withdrawal");
        site.verified_in_ci("work").exits(1).says_on_stdout("was withdrawn");

        // The clone that approved has not seen the fault, so it cannot overrule that.
        site.run("sync --receipt").exits(1).says_on_stderr("another clone withdrew");
        site.verified_in_ci("work").exits(1);
    }
}

#[test]
fn a_failed_check_withdraws_its_tree_until_it_passes() {
    let site = Site::with(&format!("{BREAKABLE}{PUBLISH}")).approved();
    site.advance_main("lib.py", 3);
    site.git("rebase origin/main");
    site.passes("origin work");
    site.sh("touch ~/broken; git review-loop round").exits(1);
    site.run("sync --receipt").exits(1).says_on_stdout("Published 1 withdrawal");
    site.verified_in_ci("work").exits(1);
    site.sh("rm ~/broken; git review-loop round; git review-loop sync --receipt").exits(0);
    site.verified_in_ci("work").exits(0);
}

#[test]
fn a_server_that_has_the_loop_names_a_full_sync() {
    let site = Site::served(&format!("{BREAKABLE}{PUBLISH}"));
    site.change("count = 1");
    site.commit("Count");
    site.sh("touch ~/broken; git review-loop run || git review-loop sync; rm ~/broken").exits(0);
    site.refused_until_followed("origin work", &["the check test failed"]);
}

#[test]
fn where_a_loop_is_present_what_withholds_approval_wins() {
    let site = Site::with(PUBLISH);
    site.change("count = 1");
    site.run("start").exits(0);
    let ci = site.ci();
    let copy_loops = || ci.git(&format!("fetch ../project {STATE}"));
    copy_loops();
    site.approve("count = 1");
    site.passes("origin work");
    site.verified_in_ci("work").exits(0);

    // In a copy that is older than the approval.
    ci.run("raise --loop work -m Doubt").exits(0);
    site.verified_in_ci("work").exits(1).says_on_stdout("1 unresolved finding");
    let forget = || {
        ci.sh("git for-each-ref --format='delete %(refname)' 'refs/review-loop' refs/review-loop-local | git update-ref --stdin")
    };
    forget().exits(0);
    site.verified_in_ci("work").exits(0);

    // In a later loop, without the one that approved.
    let first = site.status()["loop"].as_str().unwrap().to_owned();
    site.sh("git review-loop start; git review-loop raise -m Doubt").exits(0);
    ci.git(&format!("fetch ../project {STATE} '^refs/review-loop/work/{first}/*'"));
    site.verified_in_ci("work").exits(1);
    let commit = ci.git("rev-parse origin/work");
    ci.run(&format!("verify {commit}")).exits(1).says_on_stdout("withhold that approval");
    copy_loops();
    site.verified_in_ci("work").exits(1);
}

#[test]
fn an_old_copy_with_an_open_finding_withholds_a_receipt_until_the_rest_arrives() {
    let site = Site::with(PUBLISH);
    site.reviewer.will_say(&[BLOCKER, &format!("a-1: resolved\n{APPROVE}")]);
    site.change("count = 2");
    site.sh("git review-loop run || git review-loop sync").exits(0);
    site.approve("count = 1");
    site.passes("origin work");
    site.ci().run("sync --loop work").exits(0);
    assert_eq!(site.published("withdrawn"), 0);
    let refusal = site.ci().run("verify origin/work --json").exits(1).says_on_stdout("older copy").json();
    for repo in [&site.repo, &site.ci()] {
        repo.sh(refusal["next"]["command"].as_str().unwrap()).exits(0);
    }
    site.verified_in_ci("work").exits(0);
}

#[test]
fn a_push_that_cannot_publish_says_so_and_names_the_command() {
    let site = Site::with(PUBLISH).approved();
    site.origin.git("config receive.hideRefs refs/review-loop-receipts");
    let push = site.passes("origin work").says_on_stderr("could not publish its receipts");
    site.origin.git("config --unset receive.hideRefs");
    site.sh(&named_command(&push)).exits(0);
    site.verified_in_ci("work").exits(0);
}

#[test]
fn a_server_takes_receipts_and_keeps_withdrawals() {
    let site = Site::served(PUBLISH).approved();
    site.refused("origin work").says_on_stderr("git review-loop sync --receipt`");
    site.run("sync --receipt").exits(0);
    site.passes("origin work");
    site.run("abandon -m Wrong").exits(0);
    site.run("sync --receipt").exits(1);
    let withdrawal = site.origin.git("for-each-ref --format=%(refname) refs/review-loop-receipts/withdrawn");
    site.refused(&format!("origin :{withdrawal}")).says_on_stderr("would pass again");
    site.refused("origin work:main").says_on_stderr("was withdrawn");
}

#[test]
fn a_record_that_cannot_be_read_approves_nothing() {
    let site = Site::with(PUBLISH).approved();
    site.passes("origin work");
    let (ci, id) = (site.ci(), site.status()["loop"].as_str().unwrap().to_owned());
    let receipt = ci.git("for-each-ref --format=%(refname) refs/review-loop-receipts");
    let withdrawal = format!("refs/review-loop-receipts/withdrawn/{id}/000000000000");
    ci.git(&format!("update-ref {withdrawal} origin/main"));
    ci.run("verify origin/work").exits(1).says_on_stdout("was withdrawn");
    ci.git(&format!("update-ref -d {withdrawal}"));
    forge(&ci, r#"s/"format": 1/"format": 2/"#);
    ci.run("verify origin/work").exits(1).says_on_stdout("it has format 2");
    ci.git(&format!("update-ref {receipt} origin/main^{{tree}}"));
    ci.run("verify origin/work").exits(1).says_on_stdout("cannot be read");
}

/// Edits a clone's only receipt with `sed`.
pub(super) fn forge(repo: &Repo, edit: &str) {
    let name = repo.git("for-each-ref --format=%(refname) refs/review-loop-receipts");
    let before = repo.git(&format!("rev-parse {name}"));
    let edited = format!("git cat-file commit {name} | sed '{edit}' | git hash-object -t commit -w --stdin");
    repo.sh(&format!("git update-ref {name} $({edited})")).exits(0);
    assert_ne!(repo.git(&format!("rev-parse {name}")), before, "{edit} changes nothing");
}
