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
        events.dedup_by(|a, b| a.id == b.id);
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
            failures: Default::default(),
            replaced_by: Default::default(),
            reshaped: None,
            begun_since_approval: false,
            budget: Budget::default(),
            tally: Default::default(),
            round_at: Default::default(),
            latest_round: None,
            last_number: 0,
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
                let mut snapshot = Snapshot { id: event.id.clone(), ..snapshot.clone() };
                // To be a replay is to inherit reviews.
                if event.unsigned {
                    snapshot.candidate.replays.clear();
                    for share in &mut snapshot.candidate.coverage.shares {
                        (share.touched, share.same_as) = (true, Vec::new());
                    }
                }
                let snapshot = Rc::new(snapshot);
                self.snapshot_of.insert(event.id.clone(), snapshot.clone());
                self.snapshots.push(snapshot);
            }
            Body::Check(run) => self.take_check(self.recorded(&run.snapshot)?, &event, run),
            Body::Round(start) => self.begin_round(&event, start)?,
            Body::Part(_) => {}
            Body::Review(review) => self.take_review(&event, review)?,
            Body::Decision(decision) => self.decide(&event, decision)?,
        }
        Ok(())
    }

    pub(super) fn recorded(&self, id: &EventId) -> Result<Rc<Snapshot>, Damage> {
        self.snapshot(id).cloned().ok_or_else(|| missing("snapshot", id))
    }

    pub(super) fn index_of(&self, key: &FindingKey) -> Result<usize, Damage> {
        self.finding_of.get(key).copied().ok_or_else(|| missing("finding", key))
    }

    /// The place of the event that is being applied.
    pub(super) fn here(&self) -> usize {
        self.events.len() - 1
    }

    fn begin_round(&mut self, event: &Event, start: &RoundStart) -> Result<(), Damage> {
        let snapshot = self.recorded(&start.snapshot)?;
        let index = self.round_numbered(start.number, &snapshot.candidate).unwrap_or(self.rounds.len());
        if index == self.rounds.len() {
            self.round_at.insert((start.number, snapshot.change().clone()), index);
            let (asked, answered, left) = Default::default();
            self.rounds.push(Round { number: start.number, snapshot, asked, answered, left });
        }
        // A round that has yet to count begins anew each time that it is tried.
        if self.rounds[index].answered.is_empty() {
            if self.settled().is_some() {
                self.budget = Budget::default();
            }
            self.begun_since_approval = true;
        }
        self.latest_round = Some(index);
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
            let earlier = self.review(since).filter(|earlier| earlier.review.reviewer == review.reviewer);
            earlier.is_none_or(|earlier| earlier.unsigned || earlier.verdict().is_none())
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
            self.raise_finding(FindingKey::of(&event.id, index), &review.reviewer, raised, open.clone());
        }

        if self.rounds[round].answered.is_empty() {
            self.budget.spend(round);
            self.last_number = self.last_number.max(self.rounds[round].number);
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
            self.approve_if_granted(&snapshot, briefed);
        }
        Ok(())
    }

    pub(super) fn withdraw_approvals(&mut self) {
        self.approvals
            .iter_mut()
            .rev()
            .take_while(|approval| approval.stands)
            .for_each(|approval| approval.stands = false);
    }

    /// Records an approval if the event just applied leaves the rules met for `snapshot`. Its writer knew what
    /// the event at `informed` did.
    pub(super) fn approve_if_granted(&mut self, snapshot: &Rc<Snapshot>, informed: usize) {
        let candidate = &snapshot.candidate;
        if self.abandoned.is_some() || !self.rules_are_met(candidate) || self.was_closed_elsewhere(snapshot, informed) {
            return;
        }
        let names = self.contract.reviewers.iter().map(|seat| seat.name.clone());
        let names = names.filter(|name| !self.is_spared(name, candidate));
        let checks = self.contract.checks.iter().filter_map(|term| self.check(&term.name, candidate));
        // Beside another clone's review of this very code, a carried one may be all that knows of a fix.
        let is_carried = |review: &Reviewed| review.covers(candidate) && !review.extends(&review.snapshot, candidate);
        let carried = self.contract.reviewers.iter().any(|seat| self.newest_reviews(&seat.name).any(is_carried));
        let approval = Approval {
            snapshot: snapshot.clone(),
            reviewers: names.collect(),
            checks: checks.filter(|run| run.result != CheckResult::Failed).map(|run| run.name.clone()).collect(),
            accepted_risk: !self.tally.risks_taken.is_empty(),
            carried,
            stands: true,
        };
        if self.approvals.last() != Some(&approval) {
            self.approvals.push(approval);
        }
        self.begun_since_approval = false;
    }
}
