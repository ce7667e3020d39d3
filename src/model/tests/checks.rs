//! When the failure of a check on a tree ends.

use super::builders::desk;
use super::simulator::Simulator;
use crate::model::ledger::check_results;
use crate::model::{Body, CheckResult, CheckRun, CheckSpec, RoundAction, State};

/// Approved, with a pass of the check `test`, and then rebased.
fn rebased() -> Simulator {
    let mut desk = desk(&["delta"]);
    desk.ledger.contract.checks.push(CheckSpec { name: "test".into(), runs: String::new(), from_plan: false });
    desk.reviewed(&[], &[]);
    desk.code.base += 1;
    desk
}

fn check(desk: &mut Simulator, result: CheckResult, reused: bool) {
    let (snapshot, first) = (desk.freeze().id.clone(), check_results::runs(&desk.ledger).next().unwrap().1.clone());
    desk.stage(Body::Check(CheckRun { snapshot, result, reused, optional: false, ..first }));
}

fn has_failed(desk: &Simulator) -> bool {
    let is_listed = check_results::failed_trees(&desk.ledger).any(|(tree, _)| *tree == desk.candidate().change.tree);
    assert_eq!(is_listed, desk.is(State::ChecksFailed), "the gate and the state agree");
    is_listed
}

#[test]
fn a_rebase_keeps_the_approval_and_is_checked_once() {
    let mut desk = rebased();
    assert!(desk.is(State::Converged));
    assert_eq!(desk.ledger.next_round_action(&desk.candidate(), false), RoundAction::Check);
    check(&mut desk, CheckResult::Passed, false);
    assert_eq!(desk.ledger.next_round_action(&desk.candidate(), false), RoundAction::Wait);
}

#[test]
fn a_failure_ends_with_a_real_pass_and_not_with_a_reused_one() {
    let mut desk = rebased();
    check(&mut desk, CheckResult::Failed, false);
    check(&mut desk, CheckResult::Passed, true);
    assert!(has_failed(&desk));
    assert!(check_results::runs(&desk.ledger).next_back().unwrap().1.blocks(), "so the next round reuses nothing");
    check(&mut desk, CheckResult::Passed, false);
    assert!(!has_failed(&desk) && desk.is(State::Converged));
}

#[test]
fn a_failure_beats_a_pass_that_another_clone_had_meanwhile() {
    let pass = |desk: &mut Simulator| check(desk, CheckResult::Passed, false);
    for mut merged in rebased().apart(pass, |desk| check(desk, CheckResult::Failed, false)) {
        assert!(has_failed(&merged));
        pass(&mut merged);
        assert!(!has_failed(&merged));
    }
}

#[test]
fn an_unsigned_pass_ends_no_failure() {
    let mut desk = rebased();
    check(&mut desk, CheckResult::Failed, false);
    check(&mut desk, CheckResult::Passed, false);
    assert_eq!(check_results::failed_trees(&desk.without_signature(&[desk.ledger.events.len() - 1])).count(), 1);
}

#[test]
fn a_failure_holds_for_no_other_tree() {
    let mut desk = rebased();
    check(&mut desk, CheckResult::Failed, false);
    for base in [0, 2] {
        desk.code.base = base;
        assert!(!has_failed(&desk) && desk.is(State::Converged));
    }
}
