//! Withholds an approval when the author closed a finding of their own on other code at the same time.
//!
//! Clone A raises `owner-1`, fixes it in tree T2 and marks it resolved. Meanwhile a reviewer in clone B approves T1,
//! which lacks the fix. If the review sorts first, the finding withdraws the approval. If it sorts last, nothing blocks
//! any more, and T1 would be approved with the defect in it. So the fold remembers on which code each such finding was
//! closed, and approves only that code, unless the reviewer had seen the mark.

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
pub(super) fn note_owner_resolution(ledger: &mut Ledger, index: usize, mark: &Mark, on: Option<&Rc<Snapshot>>) {
    let finding = &ledger.findings[index];
    let closes = mark.state.is_some_and(closes) || mark.severity.is_some_and(|severity| severity < finding.blocking);
    if closes && finding.is_material() {
        ledger.finding_index.owner_resolutions.push(OwnerResolution {
            event: apply::current_event_index(ledger),
            finding: index,
            on: on.cloned(),
        });
    }
}

/// Whether a finding was closed only on other code than `snapshot`, by a mark that `seen_by_event` had not seen.
pub(super) fn was_closed_elsewhere(ledger: &Ledger, snapshot: &Snapshot, seen_by_event: usize) -> bool {
    let holds = |it: &OwnerResolution| {
        ledger.causality.has_seen(seen_by_event, it.event) || it.on.as_ref().is_some_and(|on| on.has_code_of(snapshot))
    };
    let (owner_resolutions, first_unseen) =
        (&ledger.finding_index.owner_resolutions, ledger.causality.first_unseen(seen_by_event));
    let recent = &owner_resolutions[owner_resolutions.partition_point(|resolution| resolution.event < first_unseen)..];
    recent.iter().filter(|resolution| !holds(resolution)).any(|&OwnerResolution { finding, .. }| {
        // Clone A closes `owner-1` on this code while clone B reopens it and fixes it on other code. A had not seen B's
        // reopening, so A's mark does not answer it.
        let is_answered = |opening: &FindingUpdate| {
            owner_resolutions
                .iter()
                .any(|it| it.finding == finding && holds(it) && ledger.causality.has_seen(it.event, opening.event))
        };
        !ledger.findings[finding].history.iter().filter(|update| !closes(update.state)).all(is_answered)
    })
}

fn closes(state: FindingState) -> bool {
    match state {
        FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => false,
        FindingState::Declined | FindingState::OutOfScope | FindingState::Resolved | FindingState::AcceptedRisk => true,
    }
}
