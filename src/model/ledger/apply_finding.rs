//! The part of the fold that changes findings, and the indexes that spare it a look at each one for each event.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::apply;
use super::concurrent::OwnerResolution;
use crate::model::{
    Answer, CorruptLedger, Downgrade, Finding, FindingKey, FindingState, FindingText, FindingUpdate, Ledger,
    NewFinding, RecordedReview, Severity, Snapshot, Speaker,
};

/// Findings are named by their index in `Ledger::findings`.
#[derive(Debug, Clone, Default)]
pub struct FindingIndex {
    pub blocking: BTreeSet<usize>,
    pub risks_taken: BTreeSet<usize>,
    /// Each event that resolved or lowered a finding, in order, with that finding.
    pub cleared: Vec<(usize, usize)>,
    /// In order.
    pub closings: Vec<OwnerResolution>,
    /// How many findings were given each id.
    uses: HashMap<String, usize>,
}

pub(super) fn take_answer(
    ledger: &mut Ledger,
    answer: &Answer,
    mut entry: FindingUpdate,
    review: &RecordedReview,
) -> Result<(), CorruptLedger> {
    let index = apply::index_of(ledger, &answer.finding)?;
    let finding = &mut ledger.findings[index];
    let may_help = !review.unsigned && finding.reviewer == entry.by;
    entry.why = answer.reason.clone();
    if answer.resolved {
        if may_help {
            add_update(ledger, index, FindingUpdate { state: FindingState::Resolved, ..entry }, review.briefed);
        }
        return Ok(());
    }

    let known = |entry: &FindingUpdate| ledger.order.has_seen(review.briefed, entry.event);
    let was_material = finding.is_material();
    // One that was set aside in another clone meanwhile is a disagreement, which the open state wins.
    let sets_aside = |entry: &FindingUpdate| {
        entry.state != FindingState::Resolved && ledger.order.has_seen(review.place, entry.event)
    };
    let was_set_aside = !finding.is_unresolved() && finding.newest().any(sets_aside);
    entry.upholds = finding.active_dispute(known).is_some();
    let is_graver = answer.again.as_ref().is_some_and(|again| finding.exceeds_risk(again.severity));
    if let Some(again) = &answer.again {
        let may_lower = may_help && finding.newest().all(known);
        let severity = if may_lower { again.severity } else { again.severity.max(finding.claim.severity) };
        let category = again.category.clone().or(finding.claim.category.take());
        finding.claim = FindingText { severity: finding.claim.severity, category, ..again.clone() };
        finding.cites = review.snapshot.clone();
        regrade(ledger, index, severity, &review.snapshot);
    }
    // A risk that was taken, or a nit that was declined, is reopened only by a graver claim.
    if !was_set_aside || is_graver || (!was_material && ledger.findings[index].is_material()) {
        add_update(ledger, index, entry, review.briefed);
    }
    Ok(())
}

pub(super) fn raise_finding(
    ledger: &mut Ledger,
    key: FindingKey,
    reviewer: &str,
    raised: &NewFinding,
    entry: FindingUpdate,
) {
    let uses = ledger.tally.uses.entry(raised.id.clone()).or_default();
    let id = loop {
        *uses += 1;
        let id = if *uses == 1 { raised.id.clone() } else { format!("{}{}", raised.id, letters(*uses)) };
        if !ledger.finding_named.contains_key(&id) {
            break id;
        }
    };
    let index = ledger.findings.len();
    ledger.finding_of.insert(key.clone(), index);
    ledger.finding_named.insert(id.clone(), index);
    ledger.findings.push(Finding {
        key,
        id,
        raised_by: reviewer.to_owned(),
        reviewer: apply::successor(ledger, reviewer).to_owned(),
        claim: raised.claim.clone(),
        cites: entry.snapshot.clone(),
        outside_snapshot: raised.outside_snapshot,
        caused_by_fix: raised.caused_by_fix,
        duplicate_of: None,
        history: Vec::new(),
        newest: Vec::new(),
        positions: Vec::new(),
        lowered: None,
        accepted_as: None,
        blocking: ledger.contract.policy.blocking,
    });
    add_update(ledger, index, entry, apply::current_event_index(ledger));
}

pub(super) fn regrade(ledger: &mut Ledger, index: usize, severity: Severity, snapshot: &Rc<Snapshot>) {
    let event = apply::current_event_index(ledger);
    let finding = &mut ledger.findings[index];
    let from = std::mem::replace(&mut finding.claim.severity, severity);
    if finding.is_material() {
        finding.lowered = None;
    } else if from >= finding.blocking {
        finding.lowered = Some(Downgrade { event, snapshot: snapshot.clone(), from });
        ledger.tally.cleared.push((event, index));
    }
    if from < finding.blocking && finding.is_material() {
        ledger.ever_blocked = true;
        apply::withdraw_approvals(ledger);
    }
    recount(ledger, index);
}

/// Adds a decision that overrules those that the event at `informed` knew of.
pub(super) fn add_update(ledger: &mut Ledger, index: usize, entry: FindingUpdate, informed: usize) {
    let finding = &mut ledger.findings[index];
    let keeps_unresolved = match entry.state {
        FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => true,
        FindingState::Declined | FindingState::OutOfScope => !finding.is_owners(),
        FindingState::Resolved | FindingState::AcceptedRisk => false,
    };
    // Whoever kept it unresolved without knowing that it was lowered meant it at its old grade.
    let is_unknown =
        |lowering: &mut Downgrade| lowering.event != entry.event && !ledger.order.has_seen(informed, lowering.event);
    if keeps_unresolved && let Some(lowering) = finding.lowered.take_if(is_unknown) {
        finding.claim.severity = lowering.from;
    }
    if entry.state == FindingState::Resolved {
        ledger.tally.cleared.push((entry.event, index));
    }
    if entry.speaker != Speaker::Reviewer || entry.state == FindingState::Resolved {
        finding.positions.push(finding.history.len());
    }
    finding.newest.retain(|&earlier| !ledger.order.has_seen(informed, finding.history[earlier].event));
    finding.newest.push(finding.history.len());
    finding.history.push(entry);
    recount(ledger, index);
}

fn recount(ledger: &mut Ledger, index: usize) {
    let finding = &ledger.findings[index];
    ledger.tally.blocking.remove(&index);
    ledger.tally.risks_taken.remove(&index);
    if finding.is_risk_taken() {
        ledger.tally.risks_taken.insert(index);
    } else if finding.blocks() {
        ledger.tally.blocking.insert(index);
        ledger.ever_blocked = true;
        apply::withdraw_approvals(ledger);
    }
}

/// 2 is `b`, 26 is `z`, 27 is `aa`.
fn letters(n: usize) -> String {
    let letter = char::from(b'a' + ((n - 1) % 26) as u8);
    if n <= 26 { letter.to_string() } else { format!("{}{letter}", letters((n - 1) / 26)) }
}
