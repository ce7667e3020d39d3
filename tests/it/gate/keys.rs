//! The keys of `[gate]`.

use super::*;

#[test]
fn min_reviewers_counts_those_behind_the_approval() {
    let site = Site::with("[gate]\nmin_reviewers = 2\n").approved();
    site.reviewer("b", &[APPROVE]);
    let refusal = site.refused("origin work").says_on_stderr("requires 2 reviewers");
    site.sh(&named_command(&refusal).replace("NAME", "b")).exits(0);
    site.passes("origin work");
}

#[test]
fn a_required_reviewer_must_have_answered_not_only_been_added() {
    let site = Site::with("[gate]\nrequire_reviewers = [\"b\"]\n").approved();
    site.reviewer("b", &[APPROVE]);
    site.refused("origin work").says_on_stderr("amend -m WHY --add b");
    site.run("amend -m Required --add b").exits(0);
    site.refused_until_followed("origin work", &["requires a review by b"]);
}

#[test]
fn a_required_check_must_have_passed() {
    let site = Site::with("[gate]\nrequire_checks = [\"test\"]\n").approved();
    site.configure("[check.test]\ncommand = \"test -e $HOME/fixed\"\noptional = true");
    site.sh(&named_command(&site.refused("origin work").says_on_stderr("requires the check test"))).exits(0);
    site.sh("touch $HOME/fixed").exits(0);
    site.refused_until_followed("origin work", &["requires the check test"]);
}

#[test]
fn accepted_risk_passes_unless_the_gate_forbids_it() {
    let site = Site::new();
    site.reviewer.will_say(&[BLOCKER, RESOLVED]);
    site.change("count = 1");
    site.commit("Count");
    site.run("run").exits(1);
    site.run("accept a-1 -m Known").exits(0);
    site.run("verify").exits(0);

    site.configure("[gate]\nallow_accepted_risk = false");
    site.sh(&named_command(&site.refused("origin work").says_on_stderr("takes no accepted risk"))).exits(0);
    site.change("count = 0");
    site.commit("Fix");
    site.refused_until_followed("origin work", &["a-1"]);
}

#[test]
fn a_carry_does_not_pass_where_the_gate_forbids_it() {
    let site = Site::with("[gate]\nallow_carry = false\n").approved();
    site.change("count = 1  # one");
    site.commit("Comment");
    assert!(!site.refused("origin work").stderr.contains("carry"));
    site.run("carry -m Comment").exits(0);
    site.refused_until_followed("origin work", &["takes no carried approval"]);
}

#[test]
fn a_rebase_or_merge_needs_a_review_where_the_gate_forbids_replays() {
    for update in ["rebase origin/main", "merge --no-edit origin/main"] {
        let site = Site::with("[gate]\nallow_rebase = false\n").approved();
        site.git("commit --amend -m Reworded");
        site.run("verify").exits(0);
        site.advance_main("lib.py", 3);
        site.git(update);
        site.refused_until_followed("origin work", &["takes no rebased approval"]);
        assert_eq!(site.reviewer.calls(), 2);
    }
}

#[test]
fn baseline_adds_to_the_repositorys_list_and_keeps_the_clones_file() {
    let repo = World::new().project();
    let imported = ["first", "second", "third"].map(|name| {
        repo.git(&format!("switch -c {name} main"));
        repo.commit(name);
        repo.change(name);
        repo.commit(name)
    });
    repo.git("switch main");
    repo.write(".review-loop.toml", format!("[gate]\nbaseline = [\"{}\"]\n", imported[0]));
    repo.commit("Configure");
    let site = Site::around(repo);
    site.configure(&format!("# Mine.\n[Gate]\nBaseline = \"{}\"", imported[1]));
    site.run("verify third").exits(1);

    assert_eq!(site.run("baseline third --json").exits(0).json()["changed"], true);
    assert_eq!(site.run("baseline third --json").exits(0).json()["changed"], false);
    for name in ["first", "second", "third"] {
        site.run(&format!("verify {name}")).exits(0);
    }
    assert!(site.read(".git/review-loop/config.toml").contains("# Mine.\n[Gate]\n"));
    site.run("baseline nowhere").exits(2).says_on_stderr("nowhere is not a commit");
}

#[test]
fn a_baseline_that_moves_with_local_work_trusts_nothing() {
    let site = Site::with("[gate]\nbaseline = [\"HEAD\", \"work\", \"refs/heads/work~0\", \"@\", \"old\"]\n");
    site.change("count = 1");
    site.commit("Count");
    site.refused("origin work");
    site.git("tag old");
    site.passes("origin work");
}

#[test]
fn a_config_that_cannot_be_read_refuses_branches_and_lets_state_through() {
    let site = Site::new().approved();
    site.configure("[gate]\nbrunches = []");
    site.refused("origin work").says_on_stderr("brunches");
    site.passes(&format!("origin {STATE}"));
}
