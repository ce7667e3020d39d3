//! When the failure of a check on a tree ends.

use super::builders::sim;
use super::simulator::Simulator;
use crate::model::ledger::check_results;
use crate::model::{Body, CheckResult, CheckRun, CheckSpec, RoundAction, State};

/// Approved, with a pass of the check `test`, and then rebased.
fn rebased() -> Simulator {
    let mut sim = sim(&["delta"]);
    sim.ledger.contract.checks.push(CheckSpec { name: "test".into(), runs: String::new(), from_plan: false });
    sim.reviewed(&[], &[]);
    sim.code.base += 1;
    sim
}

fn check(sim: &mut Simulator, result: CheckResult, reused: bool) {
    let (snapshot, first) =
        (sim.record_snapshot().id.clone(), check_results::runs(&sim.ledger).next().unwrap().1.clone());
    sim.stage(Body::Check(CheckRun { snapshot, result, reused, optional: false, ..first }));
}

fn has_failed(sim: &Simulator) -> bool {
    let is_listed = check_results::failed_trees(&sim.ledger).any(|(tree, _)| *tree == sim.candidate().change.tree);
    assert_eq!(is_listed, sim.is(State::ChecksFailed), "the gate and the state agree");
    is_listed
}

#[test]
fn a_rebase_keeps_the_approval_and_is_checked_once() {
    let mut sim = rebased();
    assert!(sim.is(State::Converged));
    assert_eq!(sim.ledger.next_round_action(&sim.candidate(), false), RoundAction::Check);
    check(&mut sim, CheckResult::Passed, false);
    assert_eq!(sim.ledger.next_round_action(&sim.candidate(), false), RoundAction::Wait);
}

#[test]
fn a_failure_ends_with_a_real_pass_and_not_with_a_reused_one() {
    let mut sim = rebased();
    check(&mut sim, CheckResult::Failed, false);
    check(&mut sim, CheckResult::Passed, true);
    assert!(has_failed(&sim));
    assert!(check_results::runs(&sim.ledger).next_back().unwrap().1.blocks(), "so the next round reuses nothing");
    check(&mut sim, CheckResult::Passed, false);
    assert!(!has_failed(&sim) && sim.is(State::Converged));
}

#[test]
fn a_failure_beats_a_pass_that_another_clone_had_meanwhile() {
    let pass = |sim: &mut Simulator| check(sim, CheckResult::Passed, false);
    for mut merged in rebased().apart(pass, |sim| check(sim, CheckResult::Failed, false)) {
        assert!(has_failed(&merged));
        pass(&mut merged);
        assert!(!has_failed(&merged));
    }
}

#[test]
fn an_unsigned_pass_ends_no_failure() {
    let mut sim = rebased();
    check(&mut sim, CheckResult::Failed, false);
    check(&mut sim, CheckResult::Passed, false);
    assert_eq!(check_results::failed_trees(&sim.without_signature(&[sim.ledger.events.len() - 1])).count(), 1);
}

#[test]
fn a_failure_holds_for_no_other_tree() {
    let mut sim = rebased();
    check(&mut sim, CheckResult::Failed, false);
    for base in [0, 2] {
        sim.code.base = base;
        assert!(!has_failed(&sim) && sim.is(State::Converged));
    }
}
