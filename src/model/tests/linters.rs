//! A linter cannot answer a dispute.

use super::builders::{claim, mark, sim};
use super::simulator::Simulator;
use crate::hint::{Actor, tool};
use crate::loops::next;
use crate::model::{FindingState, RoundAction, Severity, State, validate};

fn decline(sim: &mut Simulator, id: &str) {
    sim.act(mark(sim.ledger.finding(id).unwrap(), Some(FindingState::Declined), None));
}

#[test]
fn disputing_a_linter_spends_no_round_and_names_accept() {
    let mut sim = sim(&["linter"]);
    sim.reviewed(&[claim(Severity::Blocker)], &[]);
    decline(&mut sim, "linter-1");
    assert_eq!(sim.ledger.next_round_action(&sim.candidate(), false), RoundAction::Wait);
    let next = next::in_loop(&sim.ledger, &sim.candidate(), "").unwrap();
    assert_eq!((&next.command, next.command.actor()), (&tool!(Accept, "linter-1 -m WHY"), Actor::Person));
    sim.act(validate::accept(&sim.ledger, &["linter-1".into()]).unwrap());
    assert!(sim.is(State::Accepted) && sim.ledger.rounds_used() == 1);
}

#[test]
fn a_dispute_with_a_linter_holds_up_no_other_work() {
    let mut sim = sim(&["linter", "delta"]);
    sim.reviewed(&[claim(Severity::Blocker)], &[]);
    decline(&mut sim, "linter-1");
    assert!(sim.is(State::NeedsFixes));
    decline(&mut sim, "delta-1");
    assert_eq!(sim.ledger.plan_round(&sim.candidate()).reviewers, ["delta"]);
    assert!(sim.is(State::NeedsReview));
}
