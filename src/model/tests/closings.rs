//! The author closes a finding of their own while another clone, or a reviewer, is at work.

use super::builders::*;
use super::simulator::*;
use crate::model::{FindingState, Severity, State, validate};

/// The ways in which the author takes a finding of their own out of the way.
const CLOSINGS: [(Option<FindingState>, Option<Severity>); 4] = [
    (Some(FindingState::Resolved), None),
    (Some(FindingState::Declined), None),
    (Some(FindingState::OutOfScope), None),
    (None, Some(Severity::Nit)),
];

fn raise_own(sim: &mut Simulator) {
    sim.act(validate::raise(&sim.ledger, claim(Severity::Blocker), false).unwrap());
}

fn approve(sim: &mut Simulator) {
    sim.round(None, false);
    sim.hear_all();
}

#[test]
fn the_authors_fix_in_another_clone_ends_the_approval_of_code_without_it() {
    for ((state, severity), is_frozen) in CLOSINGS.into_iter().flat_map(|closing| [(closing, true), (closing, false)]) {
        let fix = |other: &mut Simulator| {
            raise_own(other);
            other.edit();
            if is_frozen {
                other.record_snapshot();
            }
            other.act(mark(other.first(), state, severity));
        };
        for merged in sim(&["delta"]).apart(approve, fix) {
            assert!(merged.is(State::NeedsReview) && merged.ledger.approvals.iter().all(|approval| !approval.is_valid));
            merged.follow_next();
        }
    }
}

#[test]
fn the_authors_finding_that_was_closed_on_the_approved_code_ends_nothing() {
    for (state, severity) in CLOSINGS {
        let close = |other: &mut Simulator| {
            raise_own(other);
            other.act(mark(other.first(), state, severity));
        };
        assert!(sim(&["delta"]).apart(approve, close).iter().all(|merged| merged.is(State::Converged)));
    }
}

#[test]
fn the_authors_fix_during_a_review_approves_nothing_without_it() {
    let mut sim = sim(&["delta"]);
    sim.round(None, false);
    raise_own(&mut sim);
    sim.edit();
    sim.act(mark(sim.first(), Some(FindingState::Resolved), None));
    sim.hear_all();
    assert!(sim.ledger.approvals.is_empty());
}

#[test]
fn the_authors_no_answers_only_what_it_knew_of() {
    let mut start = sim(&["delta"]);
    approve(&mut start);
    raise_own(&mut start);
    let decline = |sim: &mut Simulator| sim.act(mark(sim.first(), Some(FindingState::Declined), None));
    for reopens in [false, true] {
        let fix = |other: &mut Simulator| {
            if reopens {
                other.act(mark(other.first(), Some(FindingState::Open), None));
            }
            other.edit();
            other.act(mark(other.first(), Some(FindingState::Resolved), None));
        };
        assert_eq!(start.apart(decline, fix).map(|merged| merged.is(State::Converged)), [!reopens; 2]);
    }
}

#[test]
fn the_fix_of_a_finding_that_both_clones_knew_approves_nothing_without_it() {
    let mut start = sim(&["delta"]);
    raise_own(&mut start);
    let fix = |other: &mut Simulator| {
        other.edit();
        other.act(mark(other.first(), Some(FindingState::Resolved), None));
    };
    assert!(start.apart(approve, fix).iter().all(|merged| merged.is(State::NeedsReview)));
}

#[test]
fn the_authors_nit_ends_nothing() {
    let fix = |other: &mut Simulator| {
        other.act(validate::raise(&other.ledger, claim(Severity::Nit), false).unwrap());
        other.edit();
        other.act(mark(other.first(), Some(FindingState::Resolved), None));
    };
    assert!(sim(&["delta"]).apart(approve, fix).iter().all(|merged| merged.is(State::Converged)));
}
