//! A linter cannot answer a dispute.

use super::builders::{claim, desk, mark};
use super::simulator::Simulator;
use crate::hint::{Actor, tool};
use crate::loops::next;
use crate::model::{FindingState, RoundAction, Severity, State, validate};

fn decline(desk: &mut Simulator, id: &str) {
    desk.act(mark(desk.ledger.finding(id).unwrap(), Some(FindingState::Declined), None));
}

#[test]
fn disputing_a_linter_spends_no_round_and_names_accept() {
    let mut desk = desk(&["linter"]);
    desk.reviewed(&[claim(Severity::Blocker)], &[]);
    decline(&mut desk, "linter-1");
    assert_eq!(desk.ledger.next_round_action(&desk.candidate(), false), RoundAction::Wait);
    let next = next::in_loop(&desk.ledger, &desk.candidate()).unwrap();
    assert_eq!((&next.command, next.command.actor()), (&tool!(Accept, "linter-1 -m WHY"), Actor::Person));
    desk.act(validate::accept(&desk.ledger, &["linter-1".into()]).unwrap());
    assert!(desk.is(State::Accepted) && desk.ledger.rounds_used() == 1);
}

#[test]
fn a_dispute_with_a_linter_holds_up_no_other_work() {
    let mut desk = desk(&["linter", "delta"]);
    desk.reviewed(&[claim(Severity::Blocker)], &[]);
    decline(&mut desk, "linter-1");
    assert!(desk.is(State::NeedsFixes));
    decline(&mut desk, "delta-1");
    assert_eq!(desk.ledger.plan_round(&desk.candidate()).reviewers, ["delta"]);
    assert!(desk.is(State::NeedsReview));
}
