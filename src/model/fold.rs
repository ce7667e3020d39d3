//! Replays a loop's events into its ledger. Clones with the same events get the same ledger.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::budget::Budget;
use super::*;

/// Why a loop's events do not add up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Damage(pub String);

impl std::fmt::Display for Damage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Damage {}

fn missing(what: &str, id: &str) -> Damage {
    Damage(format!("the {what} {} is missing", short(id)))
}

impl Ledger {
    pub fn fold(contract: Contract, mut events: Vec<Rc<Event>>) -> Result<Self, Damage> {
        if contract.reviewers.is_empty() {
            return Err(Damage("its contract names no reviewer".into()));
        }
        events.sort_by(|a, b| (a.clock, &a.id).cmp(&(b.clock, &b.id)));
        // `prune` leaves gaps in an abandoned loop, which approves nothing anyway.
        let may_have_gaps =
            events.iter().any(|event| matches!(&event.body, Body::Decision(Decision { action: Action::Abandon, .. })));
        let mut ledger = Self::empty(contract);
        for event in events {
            ledger.apply(event, may_have_gaps)?;
        }
        if ledger.snapshots.is_empty() {
            return Err(Damage("it has no snapshot".into()));
        }
        Ok(ledger)
    }

    /// A ledger to [`append`](Self::append) a first snapshot to.
    pub fn empty(contract: Contract) -> Self {
        Self {
            contract,
            events: Vec::new(),
            snapshots: Vec::new(),
            rounds: Vec::new(),
            reviews: Vec::new(),
            findings: Vec::new(),
            approvals: Vec::new(),
            abandoned: None,
            followed_by: BTreeSet::new(),
            ever_blocked: false,
            place_of: Default::default(),
            tips: BTreeSet::new(),
            order: Default::default(),
            snapshot_of: Default::default(),
            round_of: Default::default(),
            finding_of: Default::default(),
            finding_named: Default::default(),
            newest_reviews: Default::default(),
            check_runs: Vec::new(),
            replaced_by: Default::default(),
            reshaped: None,
            begun_since_approval: false,
            budget: Budget::default(),
        }
    }

    /// Adds an event that bears [`next_stamp`](Self::next_stamp).
    pub fn append(&mut self, event: Rc<Event>) -> Result<(), Damage> {
        self.apply(event, false)
    }

    fn apply(&mut self, event: Rc<Event>, may_have_gaps: bool) -> Result<(), Damage> {
        let mut parents = Vec::new();
        for parent in &event.parents {
            match self.place_of.get(parent) {
                Some(&place) => parents.push(place),
                // What was dropped is taken to have known all that came before it.
                None if may_have_gaps => {
                    parents.extend(std::mem::take(&mut self.tips).iter().map(|tip| self.place_of[tip]))
                }
                None => return Err(missing("event", parent)),
            }
            self.tips.remove(parent);
        }
        self.order.push(&parents);
        self.tips.insert(event.id.clone());
        self.place_of.insert(event.id.clone(), self.events.len());
        self.events.push(event.clone());

        match &event.body {
            Body::Snapshot(snapshot) => {
                let snapshot = Rc::new(Snapshot { id: event.id.clone(), ..snapshot.clone() });
                self.snapshot_of.insert(event.id.clone(), snapshot.clone());
                self.snapshots.push(snapshot);
            }
            Body::Check(run) => {
                let snapshot = self.recorded(&run.snapshot)?;
                if !event.unsigned || run.blocks() {
                    self.check_runs.push((snapshot, event.clone()));
                }
            }
            Body::Round(start) => self.begin_round(&event, start)?,
            Body::Part(_) => {}
            Body::Review(review) => self.take_review(&event, review)?,
            Body::Decision(decision) => self.decide(&event, decision)?,
        }
        Ok(())
    }

    pub(super) fn recorded(&self, id: &str) -> Result<Rc<Snapshot>, Damage> {
        self.snapshot(id).cloned().ok_or_else(|| missing("snapshot", id))
    }

    pub(super) fn index_of(&self, key: &str) -> Result<usize, Damage> {
        self.finding_of.get(key).copied().ok_or_else(|| missing("finding", key))
    }

    /// The place of the event that is being applied.
    pub(super) fn here(&self) -> usize {
        self.events.len() - 1
    }

    fn begin_round(&mut self, event: &Event, start: &RoundStart) -> Result<(), Damage> {
        let snapshot = self.recorded(&start.snapshot)?;
        let same = |round: &Round| round.number == start.number && snapshot.candidate.counts_as(&round.snapshot);
        let index = self.rounds.iter().rposition(same).unwrap_or(self.rounds.len());
        if index == self.rounds.len() {
            if self.settled().is_some() {
                self.budget = Budget::starting_at(index);
            }
            self.begun_since_approval = true;
            let (asked, answered, left) = Default::default();
            self.rounds.push(Round { number: start.number, snapshot, asked, answered, left });
        }
        let asked: Vec<String> = start.asked.iter().map(|name| self.successor(name).to_owned()).collect();
        self.rounds[index].asked.extend(asked);
        self.round_of.insert(event.id.clone(), index);
        Ok(())
    }

    /// Who sits in the seat that `name` had.
    pub(super) fn successor<'a>(&'a self, name: &'a str) -> &'a str {
        self.replaced_by.get(name).map_or(name, String::as_str)
    }

    fn take_review(&mut self, event: &Rc<Event>, review: &Review) -> Result<(), Damage> {
        let briefed = self.place_of.get(&review.round).copied().ok_or_else(|| missing("round", &review.round))?;
        let (Body::Round(start), Some(&round)) = (&self.events[briefed].body, self.round_of.get(&review.round)) else {
            return Err(missing("round", &review.round));
        };
        let snapshot = self.recorded(&start.snapshot)?;
        // A delta is worth no more than the review that it builds on.
        let builds_on_unsigned = review.since.as_ref().is_some_and(|since| {
            self.reviews.iter().rfind(|earlier| earlier.event.id == *since).is_none_or(|earlier| earlier.unsigned)
        });
        let unsigned = event.unsigned || builds_on_unsigned;
        let reviewed = Reviewed {
            event: event.clone(),
            review: review.clone(),
            round,
            snapshot: snapshot.clone(),
            carried_to: Vec::new(),
            place: self.here(),
            briefed,
            unsigned,
        };
        let Outcome::Reviewed(judgement) = &review.outcome else {
            self.reviews.push(reviewed);
            return Ok(());
        };

        let entry = |state, why| Entry {
            event: reviewed.place,
            speaker: Speaker::Reviewer,
            by: review.reviewer.clone(),
            at: event.at.clone(),
            round: self.rounds[round].number,
            snapshot: snapshot.clone(),
            state,
            why,
            lowers_to: None,
            upholds: false,
        };
        let open = entry(FindingState::Open, None);
        for answer in &judgement.answers {
            self.take_answer(answer, open.clone(), &reviewed)?;
        }
        for (index, raised) in judgement.findings.iter().enumerate() {
            self.raise_finding(format!("{}:{index}", event.id), &review.reviewer, raised, open.clone());
        }

        self.rounds[round].answered.insert(review.reviewer.clone());
        self.rounds[round].left = self.blocking().map(|finding| finding.key.clone()).collect();
        if !unsigned {
            let newest = self.newest_reviews.entry(review.reviewer.clone()).or_default();
            newest.retain(|&earlier| !self.order.knew(briefed, self.reviews[earlier].place));
            newest.push(self.reviews.len());
        }
        self.reviews.push(reviewed);
        if !unsigned {
            self.approve_if_granted(&snapshot);
        }
        Ok(())
    }

    fn take_answer(&mut self, answer: &Answer, mut entry: Entry, review: &Reviewed) -> Result<(), Damage> {
        let index = self.index_of(&answer.finding)?;
        let finding = &mut self.findings[index];
        let may_help = !review.unsigned && finding.reviewer == entry.by;
        entry.why = answer.reason.clone();
        if answer.resolved {
            if may_help {
                self.enter(index, Entry { state: FindingState::Resolved, ..entry }, review.briefed);
            }
            return Ok(());
        }

        let known = |entry: &Entry| self.order.knew(review.briefed, entry.event);
        let (was_material, state) = (finding.is_material(), finding.state());
        if let Some(again) = &answer.again {
            let may_lower = may_help && finding.newest().all(known);
            let severity = if may_lower { again.severity } else { again.severity.max(finding.claim.severity) };
            let category = again.category.clone().or(finding.claim.category.take());
            finding.claim = Claim { severity, category, ..again.clone() };
            finding.cites = review.snapshot.clone();
        }
        // A risk that was taken, or a nit that was declined, is not reopened by being repeated.
        let was_set_aside = state != FindingState::Resolved && !finding.is_unresolved();
        if was_set_aside && (was_material || !finding.is_material()) {
            return Ok(());
        }
        entry.upholds = finding.position(known).is_some();
        self.enter(index, entry, review.briefed);
        Ok(())
    }

    pub(super) fn raise_finding(&mut self, key: FindingKey, reviewer: &str, raised: &Raised, entry: Entry) {
        let suffixes = (1..).map(|n: usize| if n == 1 { String::new() } else { letters(n) });
        let mut ids = suffixes.map(|suffix| format!("{}{suffix}", raised.id));
        let id = ids.find(|id| !self.finding_named.contains_key(id)).unwrap_or_default();
        let index = self.findings.len();
        self.finding_of.insert(key.clone(), index);
        self.finding_named.insert(id.clone(), index);
        self.findings.push(Finding {
            key,
            id,
            raised_by: reviewer.to_owned(),
            reviewer: self.successor(reviewer).to_owned(),
            claim: raised.claim.clone(),
            cites: entry.snapshot.clone(),
            outside_snapshot: raised.outside_snapshot,
            caused_by_fix: raised.caused_by_fix,
            duplicate_of: None,
            history: Vec::new(),
            newest: Vec::new(),
            blocking: self.contract.policy.blocking,
        });
        self.enter(index, entry, self.here());
    }

    /// Adds a decision that overrules those that the event at `informed` knew of.
    pub(super) fn enter(&mut self, index: usize, entry: Entry, informed: usize) {
        let finding = &mut self.findings[index];
        finding.newest.retain(|&earlier| !self.order.knew(informed, finding.history[earlier].event));
        finding.newest.push(finding.history.len());
        finding.history.push(entry);
        if finding.blocks() {
            self.ever_blocked = true;
            self.withdraw_approvals();
        }
    }

    pub(super) fn withdraw_approvals(&mut self) {
        self.approvals
            .iter_mut()
            .rev()
            .take_while(|approval| approval.stands)
            .for_each(|approval| approval.stands = false);
    }

    /// Records an approval if the event just applied leaves the rules met for `snapshot`.
    pub(super) fn approve_if_granted(&mut self, snapshot: &Rc<Snapshot>) {
        let candidate = &snapshot.candidate;
        if self.abandoned.is_some() || !self.rules_are_met(candidate) {
            return;
        }
        let names = self.contract.reviewers.iter().map(|seat| seat.name.clone());
        let checks = self.contract.checks.iter().filter_map(|term| self.check(&term.name, candidate));
        let carried = self
            .contract
            .reviewers
            .iter()
            .any(|seat| !self.newest_reviews(&seat.name).any(|review| candidate.counts_as(&review.snapshot)));
        let approval = Approval {
            snapshot: snapshot.clone(),
            reviewers: names.collect(),
            checks: checks.filter(|run| run.result != CheckResult::Failed).map(|run| run.name.clone()).collect(),
            accepted_risk: self.findings.iter().any(Finding::is_risk_taken),
            carried,
            stands: true,
        };
        if self.approvals.last() != Some(&approval) {
            self.approvals.push(approval);
        }
        self.begun_since_approval = false;
    }
}

/// 2 is `b`, 26 is `z`, 27 is `aa`.
fn letters(n: usize) -> String {
    let letter = char::from(b'a' + ((n - 1) % 26) as u8);
    if n <= 26 { letter.to_string() } else { format!("{}{letter}", letters((n - 1) / 26)) }
}
