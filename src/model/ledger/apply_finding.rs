//! The part of the fold that changes findings, and the indexes that spare it a look at each one for each event.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::apply;
use super::concurrent::OwnerResolution;
use crate::model::{
    Answer, CorruptLedger, Downgrade, Finding, FindingKey, FindingState, FindingText, FindingUpdate, Ledger,
    NewFinding, OWNER, RecordedReview, Severity, Snapshot, Speaker, TakeOver,
};

/// Findings are named by their index in `Ledger::findings`.
#[derive(Debug, Clone, Default)]
pub struct FindingIndex {
    pub blocking: BTreeSet<usize>,
    pub risks_taken: BTreeSet<usize>,
    /// Each event that resolved or lowered a finding, in order, with that finding.
    pub cleared: Vec<(usize, usize)>,
    /// In order.
    pub owner_resolutions: Vec<OwnerResolution>,
    /// How many findings were given each id.
    uses: HashMap<String, usize>,
}

pub(super) fn take_answer(
    ledger: &mut Ledger,
    answer: &Answer,
    mut update: FindingUpdate,
    review: &RecordedReview,
) -> Result<(), CorruptLedger> {
    let index = apply::index_of(ledger, &answer.finding)?;
    let finding = &mut ledger.findings[index];
    let may_help = !review.unsigned && finding.reviewer == update.by;
    update.why = answer.reason.clone();
    if answer.resolved {
        if may_help {
            finding.dropped_untouched = answer.untouched;
            add_update(ledger, index, FindingUpdate { state: FindingState::Resolved, ..update }, review.briefed);
        }
        return Ok(());
    }

    let known = |update: &FindingUpdate| ledger.causality.has_seen(review.briefed, update.event);
    let was_material = finding.is_material();
    // `was_set_aside` counts only decisions that this review's clone had seen. Against a concurrent one, open wins.
    let sets_aside = |update: &FindingUpdate| {
        update.state != FindingState::Resolved && ledger.causality.has_seen(review.position, update.event)
    };
    let was_set_aside = !finding.is_unresolved() && finding.newest().any(sets_aside);
    update.upholds = finding.active_dispute(known).is_some();
    let is_graver = answer.again.as_ref().is_some_and(|again| finding.exceeds_risk(again.severity));
    if let Some(again) = &answer.again {
        let may_lower = may_help && finding.newest().all(known);
        let severity = if may_lower { again.severity } else { again.severity.max(finding.text.severity) };
        let category = again.category.clone().or(finding.text.category.take());
        finding.text = FindingText { severity: finding.text.severity, category, ..again.clone() };
        finding.titles.insert(again.title.clone());
        finding.cites = review.snapshot.clone();
        regrade(ledger, index, severity, &review.snapshot);
    }
    // An accepted risk, or a declined nit, is reopened only if it is raised again with a higher severity.
    if !was_set_aside || is_graver || (!was_material && ledger.findings[index].is_material()) {
        add_update(ledger, index, update, review.briefed);
    }
    Ok(())
}

pub(super) fn raise_finding(
    ledger: &mut Ledger,
    key: FindingKey,
    reviewer: &str,
    raised: &NewFinding,
    update: FindingUpdate,
) -> usize {
    // Clones can take one finding over at the same time, and a fix that is undone brings it back.
    if let Some(&index) = ledger.finding_of.get(&key) {
        add_update(ledger, index, update, apply::current_event_index(ledger));
        return index;
    }
    let uses = ledger.finding_index.uses.entry(raised.id.clone()).or_default();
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
        owner: None,
        reviewer: apply::successor(ledger, reviewer).to_owned(),
        text: raised.text.clone(),
        titles: BTreeSet::from([raised.text.title.clone()]),
        cites: update.snapshot.clone(),
        outside_snapshot: raised.outside_snapshot,
        caused_by_fix: raised.caused_by_fix,
        dropped_untouched: false,
        duplicate_of: None,
        taken_from: None,
        elsewhere: Vec::new(),
        taken_over_at: None,
        history: Vec::new(),
        newest: Vec::new(),
        dispute_updates: Vec::new(),
        lowered: None,
        accepted_as: None,
        blocking: ledger.contract.policy.blocking,
    });
    add_update(ledger, index, update, apply::current_event_index(ledger));
    index
}

/// `update` is the decision's own. It only adds to what must be answered, so it needs no signature.
pub(super) fn take_over(ledger: &mut Ledger, taken: &TakeOver, mut update: FindingUpdate) {
    let reviewer = taken.reviewer.as_ref().map_or(OWNER, |spec| &spec.name);
    let (is_new, snapshot) = (!ledger.finding_of.contains_key(&taken.key), update.snapshot.clone());
    if let Some(spec) = &taken.reviewer {
        if is_new && ledger.reviewer(apply::successor(ledger, reviewer)).is_none() {
            ledger.backups.remove(&spec.name);
            ledger.contract.reviewers.push(spec.without_backup());
            ledger.joined.insert(spec.name.clone(), taken.from.clone());
        }
        (update.speaker, update.by) = (Speaker::Reviewer, spec.name.clone());
    }
    update.by = taken.raised_by.clone().unwrap_or(update.by);
    let index = raise_finding(ledger, taken.key.clone(), reviewer, &taken.finding, update);
    let (here, text) = (apply::current_event_index(ledger), &taken.finding.text);
    let finding = &mut ledger.findings[index];
    if is_new {
        (finding.taken_from, finding.owner) = (Some(taken.from.clone()), taken.owner.clone());
    }
    (finding.text.file, finding.text.line, finding.cites) = (text.file.clone(), text.line, snapshot);
    finding.taken_over_at = Some(here);
    // A laxer loop is no way around a finding.
    finding.blocking = finding.blocking.min(taken.blocking);
    recount(ledger, index);
}

pub(super) fn regrade(ledger: &mut Ledger, index: usize, severity: Severity, snapshot: &Rc<Snapshot>) {
    let event = apply::current_event_index(ledger);
    let finding = &mut ledger.findings[index];
    let from = std::mem::replace(&mut finding.text.severity, severity);
    if finding.is_material() {
        finding.lowered = None;
    } else if from >= finding.blocking {
        finding.lowered = Some(Downgrade { event, snapshot: snapshot.clone(), from });
        ledger.finding_index.cleared.push((event, index));
    }
    if from < finding.blocking && finding.is_material() {
        ledger.ever_blocked = true;
        apply::withdraw_approvals(ledger);
    }
    recount(ledger, index);
}

/// Adds an update to a finding. It replaces the updates that the event at `seen_by_event` had seen.
pub(super) fn add_update(ledger: &mut Ledger, index: usize, update: FindingUpdate, seen_by_event: usize) {
    let finding = &mut ledger.findings[index];
    let keeps_unresolved = match update.state {
        FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => true,
        FindingState::Declined | FindingState::OutOfScope => !update.by_owner,
        FindingState::Resolved | FindingState::AcceptedRisk => false,
    };
    // Clone A lowers a blocker to a nit while clone B keeps it open. B meant the blocker, so the downgrade is undone.
    let is_unknown = |downgrade: &mut Downgrade| {
        downgrade.event != update.event && !ledger.causality.has_seen(seen_by_event, downgrade.event)
    };
    if keeps_unresolved && let Some(downgrade) = finding.lowered.take_if(is_unknown) {
        finding.text.severity = downgrade.from;
    }
    if update.state == FindingState::Resolved {
        ledger.finding_index.cleared.push((update.event, index));
    }
    if update.speaker != Speaker::Reviewer || update.state == FindingState::Resolved {
        finding.dispute_updates.push(finding.history.len());
    }
    finding.newest.retain(|&earlier| !ledger.causality.has_seen(seen_by_event, finding.history[earlier].event));
    finding.newest.push(finding.history.len());
    finding.history.push(update);
    recount(ledger, index);
}

fn recount(ledger: &mut Ledger, index: usize) {
    let finding = &ledger.findings[index];
    ledger.finding_index.blocking.remove(&index);
    ledger.finding_index.risks_taken.remove(&index);
    if finding.is_risk_taken() {
        ledger.finding_index.risks_taken.insert(index);
    } else if finding.blocks() {
        ledger.finding_index.blocking.insert(index);
        ledger.ever_blocked = true;
        apply::withdraw_approvals(ledger);
    }
}

/// 2 is `b`, 26 is `z`, 27 is `aa`.
fn letters(n: usize) -> String {
    let letter = char::from(b'a' + ((n - 1) % 26) as u8);
    if n <= 26 { letter.to_string() } else { format!("{}{letter}", letters((n - 1) / 26)) }
}
