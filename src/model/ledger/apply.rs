//! The fold: replays a loop's events into its ledger.
//!
//! Events are sorted by logical clock and then by id, so clones with the same events get the same ledger. That order
//! does not say who knew what, so an event overrules only the events that its writer had seen (`causality`). An
//! approval is no event: the fold adds one whenever a review or a decision leaves the rules met, and withdraws it when
//! a finding blocks.
//!
//! # Concurrent decisions
//!
//! 1. Clones A and B both have the open blocker `codex-1`.
//! 2. In A, the reviewer answers `resolved`. In B, the author marks it `declined`.
//! 3. After `sync`, neither event has seen the other, so both stay in `Finding::newest`. The one that leaves the
//!    finding unresolved wins, whichever sorts first: it is `declined`, and it blocks.
//! 4. The next round asks the reviewer again. Its answer has seen both events, and replaces them.

use std::rc::Rc;

use super::budget::Budget;
use super::{apply_decision, apply_finding, check_results, concurrent};
use crate::model::{
    Action, Approval, Body, CheckResult, Contract, Decision, Event, EventId, FindingKey, FindingState, FindingUpdate,
    Ledger, RecordedReview, Review, ReviewOutcome, Round, RoundStart, Snapshot, Speaker,
};
use crate::util::short;

/// Why a loop's events do not add up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CorruptLedger(pub String);

impl std::fmt::Display for CorruptLedger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for CorruptLedger {}

fn missing(what: &str, id: &str) -> CorruptLedger {
    CorruptLedger(format!("the {what} {} is missing", short(id)))
}

pub fn fold(contract: Contract, mut events: Vec<Rc<Event>>) -> Result<Ledger, CorruptLedger> {
    if contract.reviewers.is_empty() {
        return Err(CorruptLedger("its contract names no reviewer".into()));
    }
    events.sort_by(|a, b| (a.clock, &a.id).cmp(&(b.clock, &b.id)));
    events.dedup_by(|a, b| a.id == b.id);
    // `prune` leaves gaps in an abandoned loop, which approves nothing anyway.
    let may_have_gaps =
        events.iter().any(|event| matches!(&event.body, Body::Decision(Decision { action: Action::Abandon, .. })));
    let mut ledger = Ledger::empty(contract);
    for event in events {
        apply(&mut ledger, event, may_have_gaps)?;
    }
    if ledger.snapshots.is_empty() {
        return Err(CorruptLedger("it has no snapshot".into()));
    }
    Ok(ledger)
}

/// Adds an event whose clock and parents came from [`Ledger::next_stamp`].
pub fn append(ledger: &mut Ledger, event: Rc<Event>) -> Result<(), CorruptLedger> {
    apply(ledger, event, false)
}

fn apply(ledger: &mut Ledger, event: Rc<Event>, may_have_gaps: bool) -> Result<(), CorruptLedger> {
    let mut parents = Vec::new();
    for parent in &event.parents {
        match ledger.position_of.get(parent) {
            Some(&position) => parents.push(position),
            // A parent that `prune` dropped is assumed to have seen every event before it.
            None if may_have_gaps => {
                parents.extend(std::mem::take(&mut ledger.tips).iter().map(|tip| ledger.position_of[tip]))
            }
            None => return Err(missing("event", parent)),
        }
        ledger.tips.remove(parent);
    }
    ledger.causality.push(&parents);
    ledger.tips.insert(event.id.clone());
    ledger.position_of.insert(event.id.clone(), ledger.events.len());
    ledger.events.push(event.clone());

    match &event.body {
        Body::Snapshot(snapshot) => {
            let mut snapshot = Snapshot { id: event.id.clone(), ..snapshot.clone() };
            // A replay inherits reviews, so an unsigned snapshot may not declare itself one.
            if event.unsigned {
                snapshot.candidate.replays.clear();
                for share in &mut snapshot.candidate.coverage.shares {
                    (share.touched, share.same_as) = (true, Vec::new());
                }
            }
            let snapshot = Rc::new(snapshot);
            ledger.snapshot_of.insert(event.id.clone(), snapshot.clone());
            ledger.snapshots.push(snapshot);
        }
        Body::Check(run) => check_results::apply_check(ledger, recorded(ledger, &run.snapshot)?, &event, run),
        Body::Round(start) => begin_round(ledger, &event, start)?,
        Body::Part(part) => {
            if let Some(&round) = ledger.round_of.get(&part.round) {
                ledger.backups.note_reply(&part.reviewer, ledger.rounds[round].snapshot.change());
            }
        }
        Body::Review(review) => take_review(ledger, &event, review)?,
        Body::Decision(decision) => apply_decision::decide(ledger, &event, decision)?,
    }
    Ok(())
}

pub(super) fn recorded(ledger: &Ledger, id: &EventId) -> Result<Rc<Snapshot>, CorruptLedger> {
    ledger.snapshot(id).cloned().ok_or_else(|| missing("snapshot", id))
}

pub(super) fn index_of(ledger: &Ledger, key: &FindingKey) -> Result<usize, CorruptLedger> {
    ledger.finding_of.get(key).copied().ok_or_else(|| missing("finding", key))
}

/// The position of the event that is being applied.
pub(super) fn current_event_index(ledger: &Ledger) -> usize {
    ledger.events.len() - 1
}

fn begin_round(ledger: &mut Ledger, event: &Event, start: &RoundStart) -> Result<(), CorruptLedger> {
    let snapshot = recorded(ledger, &start.snapshot)?;
    let here = current_event_index(ledger);
    for name in &start.asked {
        ledger.backups.note_asked(name, &snapshot.candidate, |event| ledger.causality.has_seen(here, event));
    }
    let index = ledger.round_numbered(start.number, &snapshot.candidate).unwrap_or(ledger.rounds.len());
    if index == ledger.rounds.len() {
        ledger.round_at.insert((start.number, snapshot.change().clone()), index);
        let (asked, answered, left) = Default::default();
        ledger.rounds.push(Round { number: start.number, snapshot, asked, answered, left });
    }
    // A round that has yet to count begins anew each time that it is tried.
    if ledger.rounds[index].answered.is_empty() {
        if ledger.settled().is_some() {
            ledger.budget = Budget::default();
        }
        ledger.begun_since_approval = true;
    }
    ledger.latest_round = Some(index);
    let asked: Vec<String> = start.asked.iter().map(|name| successor(ledger, name).to_owned()).collect();
    ledger.rounds[index].asked.extend(asked);
    ledger.round_of.insert(event.id.clone(), index);
    Ok(())
}

/// The reviewer that replaced `name`, or `name` itself.
pub(super) fn successor<'a>(ledger: &'a Ledger, name: &'a str) -> &'a str {
    ledger.replaced_by.get(name).map_or(name, String::as_str)
}

fn take_review(ledger: &mut Ledger, event: &Rc<Event>, review: &Review) -> Result<(), CorruptLedger> {
    let briefed = ledger.position_of.get(&review.round).copied().ok_or_else(|| missing("round", &review.round))?;
    let (Body::Round(start), Some(&round)) = (&ledger.events[briefed].body, ledger.round_of.get(&review.round)) else {
        return Err(missing("round", &review.round));
    };
    let snapshot = recorded(ledger, &start.snapshot)?;
    // A delta is worth no more than the review that it builds on.
    let builds_on_unsigned = review.since.as_ref().is_some_and(|since| {
        let earlier = ledger.review(since).filter(|earlier| earlier.review.reviewer == review.reviewer);
        earlier.is_none_or(|earlier| earlier.unsigned || earlier.verdict().is_none())
    });
    let unsigned = event.unsigned || builds_on_unsigned;
    let reviewed = RecordedReview {
        event: event.clone(),
        review: review.clone(),
        round,
        snapshot: snapshot.clone(),
        carried_to: Vec::new(),
        position: current_event_index(ledger),
        briefed,
        unsigned,
    };
    ledger.budget.spend_tokens(review.usage.as_ref());
    if review.failure().is_some_and(|failure| failure.unreached) {
        take_unreached(ledger, reviewed);
        return Ok(());
    }
    ledger.backups.note_reply(&review.reviewer, snapshot.change());
    let ReviewOutcome::Reviewed(judgement) = &review.outcome else {
        ledger.reviews.push(reviewed);
        return Ok(());
    };

    let open = FindingUpdate {
        event: reviewed.position,
        speaker: Speaker::Reviewer,
        by: review.reviewer.clone(),
        at: event.at.clone(),
        round: ledger.rounds[round].number,
        snapshot: snapshot.clone(),
        state: FindingState::Open,
        why: None,
        lowers_to: None,
        upholds: false,
        by_owner: false,
        proof: None,
    };
    for answer in &judgement.answers {
        apply_finding::take_answer(ledger, answer, open.clone(), &reviewed)?;
    }
    for (index, raised) in judgement.findings.iter().enumerate() {
        apply_finding::raise_finding(ledger, FindingKey::of(&event.id, index), &review.reviewer, raised, open.clone());
    }

    if ledger.rounds[round].answered.is_empty() {
        ledger.budget.spend(round);
        ledger.last_number = ledger.last_number.max(ledger.rounds[round].number);
    }
    ledger.rounds[round].answered.insert(review.reviewer.clone());
    ledger.rounds[round].left = ledger.blocking().map(|finding| finding.key.clone()).collect();
    if !unsigned {
        let newest = ledger.newest_reviews.entry(review.reviewer.clone()).or_default();
        newest.retain(|&earlier| !ledger.causality.has_seen(briefed, ledger.reviews[earlier].position));
        newest.push(ledger.reviews.len());
    }
    ledger.reviews.push(reviewed);
    if !unsigned {
        approve_if_granted(ledger, &snapshot, briefed);
    }
    Ok(())
}

/// The round now waits for the reviewer's backup, unless that has reviewed this code already.
fn take_unreached(ledger: &mut Ledger, failed: RecordedReview) {
    let RecordedReview { round, position, briefed, .. } = failed;
    let (name, snapshot) = (failed.review.reviewer.clone(), failed.snapshot.clone());
    if !failed.event.unsigned {
        ledger.backups.note_unreached(&name, snapshot.change(), position);
    }
    let backup = ledger.standing_in(&name, &snapshot.candidate).filter(|_| !failed.event.unsigned);
    let backup = backup.map(|spec| spec.name.clone());
    ledger.reviews.push(failed);
    if let Some(backup) = backup {
        ledger.rounds[round].asked.insert(backup);
        approve_if_granted(ledger, &snapshot, briefed);
    }
}

pub(super) fn withdraw_approvals(ledger: &mut Ledger) {
    ledger
        .approvals
        .iter_mut()
        .rev()
        .take_while(|approval| approval.is_valid)
        .for_each(|approval| approval.is_valid = false);
}

/// Records an approval if the event just applied leaves the rules met for `snapshot`. `seen_by_event` marks what its
/// writer had seen: for a review the event of its brief, and for a decision the decision itself.
pub(super) fn approve_if_granted(ledger: &mut Ledger, snapshot: &Rc<Snapshot>, seen_by_event: usize) {
    let candidate = &snapshot.candidate;
    if ledger.abandoned.is_some()
        || !ledger.rules_are_met(candidate)
        || concurrent::was_closed_elsewhere(ledger, snapshot, seen_by_event)
    {
        return;
    }
    let names = ledger.contract.reviewers.iter().map(|spec| spec.name.clone());
    let names = names.filter(|name| ledger.is_needed(name, candidate));
    let backups = ledger.backup_reviews(candidate);
    let checks = ledger
        .contract
        .checks
        .iter()
        .filter_map(|check_spec| check_results::run_for(ledger, &check_spec.name, candidate));
    // The approval counts as carried if any review was, even beside another clone's review of this very code: the
    // carried review may be the only one that saw a fix.
    let is_carried = |review: &RecordedReview| review.covers(candidate) && !review.extends(&review.snapshot, candidate);
    let carried = ledger.reviewers_and_backups().any(|spec| ledger.newest_reviews(&spec.name).any(is_carried));
    let approval = Approval {
        event: ledger.events[current_event_index(ledger)].id.clone(),
        snapshot: snapshot.clone(),
        reviewers: names.collect(),
        backups,
        checks: checks.filter(|run| run.result != CheckResult::Failed).map(|run| run.name.clone()).collect(),
        submissions: ledger.submissions_for(candidate),
        accepted_risk: !ledger.finding_index.risks_taken.is_empty(),
        carried,
        is_valid: true,
    };
    if !ledger.approvals.last().is_some_and(|last| last.says_the_same(&approval)) {
        ledger.approvals.push(approval);
    }
    ledger.begun_since_approval = false;
}
