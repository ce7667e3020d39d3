//! The author's closing of their own finding, and which code it holds for.
//!
//! A finding ends the approvals before it. One that was raised and closed beside an approval must end that too,
//! whichever sorts first: the fix may be in code that the approved snapshot lacks.

use std::rc::Rc;

use super::apply;
use crate::model::{FindingState, FindingUpdate, Ledger, Mark, Snapshot};

/// A mark by which the author resolved, declined or lowered a material finding of their own.
#[derive(Debug, Clone)]
pub struct OwnerResolution {
    event: usize,
    finding: usize,
    /// None if no snapshot held the author's code.
    on: Option<Rc<Snapshot>>,
}

/// Called before the mark is applied, while the finding has its old grade.
pub(super) fn note_closing(ledger: &mut Ledger, index: usize, mark: &Mark, on: Option<&Rc<Snapshot>>) {
    let finding = &ledger.findings[index];
    let closes = mark.state.is_some_and(closes) || mark.severity.is_some_and(|severity| severity < finding.blocking);
    if closes && finding.is_owners() && finding.is_material() {
        ledger.tally.closings.push(OwnerResolution {
            event: apply::current_event_index(ledger),
            finding: index,
            on: on.cloned(),
        });
    }
}

/// Whether a finding was closed only on other code than `snapshot`, and unknown to the event at `informed`.
pub(super) fn was_closed_elsewhere(ledger: &Ledger, snapshot: &Snapshot, informed: usize) -> bool {
    let holds = |it: &OwnerResolution| {
        ledger.order.has_seen(informed, it.event) || it.on.as_ref().is_some_and(|on| on.has_code_of(snapshot))
    };
    let (closings, horizon) = (&ledger.tally.closings, ledger.order.first_unseen(informed));
    let recent = &closings[closings.partition_point(|closing| closing.event < horizon)..];
    recent.iter().filter(|closing| !holds(closing)).any(|&OwnerResolution { finding, .. }| {
        // A closing that holds here answers only the openings that it knew of.
        let is_answered = |opening: &FindingUpdate| {
            closings
                .iter()
                .any(|it| it.finding == finding && holds(it) && ledger.order.has_seen(it.event, opening.event))
        };
        !ledger.findings[finding].history.iter().filter(|entry| !closes(entry.state)).all(is_answered)
    })
}

fn closes(state: FindingState) -> bool {
    match state {
        FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => false,
        FindingState::Declined | FindingState::OutOfScope | FindingState::Resolved | FindingState::AcceptedRisk => true,
    }
}
