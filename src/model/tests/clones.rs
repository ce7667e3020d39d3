//! Several clones that work at once and merge in any order. What must hold is read from the bare events.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::simulator::*;
use crate::model::ledger::apply;
use crate::model::{
    Action, Answer, Approval, Body, CheckRun, Contract, Decision, Event, EventId, Finding, FindingKey, FindingState,
    Ledger, Mark, PartReply, RecordedReview, Review, ReviewOutcome, RoundStart, Severity, Verdict,
};

/// Lets three clones work and fetch from each other, and calls `look` after each fetch. The last has it all.
pub fn work_apart(seed: u64, mut look: impl FnMut(&Simulator)) -> Simulator {
    let mut first = Simulator::start(seed);
    (0..first.rng.u8(..25)).for_each(|_| first.step());
    first.oracle = None;
    first.running.clear();
    let mut rng = first.rng.fork();
    let mut desks = [0, 1, 2].map(|_| {
        let mut desk = first.clone();
        desk.rng = rng.fork();
        desk
    });
    let fetches: Vec<(usize, usize)> = (0..5).map(|_| rng.usize(..3)).map(|to| (to, (to + 1) % 3)).collect();
    for (to, from) in fetches.into_iter().chain([(0, 1), (0, 2)]) {
        for desk in &mut desks {
            desk.is_kind = rng.u8(..3) == 0;
            (0..rng.u8(..16)).for_each(|_| desk.step());
        }
        let (theirs, their_code) = (desks[from].ledger.events.clone(), desks[from].code);
        let desk = &mut desks[to];
        let mut events = [desk.ledger.events.clone(), theirs].concat();
        rng.shuffle(&mut events);
        desk.ledger = apply::fold(Simulator::contract(seed), events).unwrap();
        desk.story.push(format!("clone {to} fetches from {from}"));
        if rng.bool() {
            desk.code = their_code;
        }
        look(desk);
    }
    desks[0].clone()
}

impl Simulator {
    pub fn contract(seed: u64) -> Contract {
        Self::start(seed).ledger.contract.clone()
    }
}

#[test]
fn clones_agree_and_the_unresolved_decision_wins() {
    let mut approvals = 0;
    for seed in super::seeds(250) {
        let mut desk = work_apart(seed, |desk| {
            approvals += Record::of(&desk.ledger).holds();
            desk.follow_next();
        });
        (0..10).for_each(|_| desk.step());
        let mut events = desk.ledger.events.clone();
        desk.rng.shuffle(&mut events);
        assert_eq!(digest(&apply::fold(Simulator::contract(seed), events).unwrap()), digest(&desk.ledger));
    }
    assert!(approvals > 100, "only {approvals} approvals were looked at");
}

fn digest(ledger: &Ledger) -> String {
    let Ledger { contract, rounds, findings, approvals, .. } = ledger;
    format!("{contract:?} {rounds:?} {findings:?} {approvals:?} {} {}", ledger.rounds_used(), ledger.rounds_allowed())
}

/// One event's word on one finding.
struct Deed<'a> {
    event: &'a Event,
    /// The newest event that whoever spoke had seen.
    knew: &'a str,
    state: FindingState,
    /// The grade that it names.
    severity: Option<Severity>,
}

pub struct Record<'a> {
    ledger: &'a Ledger,
    ancestors: HashMap<&'a str, HashSet<&'a str>>,
    deeds: HashMap<FindingKey, Vec<Deed<'a>>>,
}

impl<'a> Record<'a> {
    pub fn of(ledger: &'a Ledger) -> Self {
        let mut record = Self { ledger, ancestors: HashMap::new(), deeds: HashMap::new() };
        for event in ledger.events.iter().map(Rc::as_ref) {
            let inherited = event.parents.iter().flat_map(|parent| record.ancestors[&**parent].iter().copied());
            record.ancestors.insert(&event.id, inherited.chain([&*event.id]).collect());
            let knew = if let Body::Review(review) = &event.body { &review.round } else { &event.id };
            let mut add = |key: &str, state, severity| {
                record.deeds.entry(FindingKey::new(key.to_owned())).or_default().push(Deed {
                    event,
                    knew,
                    state,
                    severity,
                });
            };
            if let Body::Review(Review { outcome: ReviewOutcome::Reviewed(judgement), .. }) = &event.body {
                for (index, raised) in judgement.findings.iter().enumerate() {
                    add(&format!("{}:{index}", event.id), FindingState::Open, Some(raised.claim.severity));
                }
                for Answer { finding, resolved, again, .. } in &judgement.answers {
                    let state = if *resolved { FindingState::Resolved } else { FindingState::Open };
                    add(finding, state, again.as_ref().map(|claim| claim.severity));
                }
            }
            let Body::Decision(Decision { action, .. }) = &event.body else { continue };
            if let Action::Raise { finding } = action {
                add(&format!("{}:0", event.id), FindingState::Open, Some(finding.claim.severity));
            } else if let Action::Accept { findings } = action {
                findings.iter().for_each(|key| add(key, FindingState::AcceptedRisk, None));
            } else if let Action::Mark(Mark { findings, state: Some(state), .. }) = action {
                findings.iter().for_each(|key| add(key, *state, None));
            }
        }
        record
    }

    fn knew(&self, event: &str, other: &Event) -> bool {
        self.ancestors[event].contains(&*other.id)
    }

    /// Asserts all that must hold, and counts the approvals that stand.
    pub fn holds(&self) -> usize {
        let findings = &self.ledger.findings;
        assert_eq!(findings.iter().map(|finding| &finding.id).collect::<HashSet<_>>().len(), self.deeds.len());
        findings.iter().filter(|finding| !finding.blocks()).for_each(|finding| self.was_overruled(finding));
        let standing = self.ledger.approvals.iter().filter(|approval| approval.stands);
        standing.inspect(|approval| self.was_earned(approval)).count()
    }

    /// Whoever took a finding out of the way knew of every word that kept it there.
    fn was_overruled(&self, finding: &Finding) {
        let (deeds, blocking) = (&self.deeds[&finding.key], self.ledger.contract.policy.blocking);
        let is_nit = |deed: &Deed| deed.severity.is_some_and(|severity| severity < blocking);
        let sets_aside = |deed: &Deed| match deed.state {
            FindingState::AcceptedRisk => !deed.event.unsigned,
            FindingState::Declined | FindingState::OutOfScope => finding.is_owners() && !deed.event.unsigned,
            FindingState::Resolved | FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => false,
        };
        let clears = |deed: &&Deed| {
            sets_aside(deed) || (!deed.event.unsigned && (deed.state == FindingState::Resolved || is_nit(deed)))
        };
        // With a nit in its past, the grade that a word was about is not plain from the events.
        let is_plain = finding.is_material() || !finding.is_owners();
        for (index, kept) in deeds.iter().enumerate().filter(|_| is_plain) {
            let was_a_nit = deeds.iter().any(|deed| is_nit(deed) && self.knew(&kept.event.id, deed.event));
            let is_open = matches!(kept.state, FindingState::Open | FindingState::FixApplied | FindingState::Duplicate);
            let is_repeat = matches!(kept.event.body, Body::Review(_))
                && deeds[..index].iter().any(|deed| sets_aside(deed) && self.knew(&kept.event.id, deed.event));
            if is_open && !was_a_nit && !is_repeat {
                let is_overruled = deeds.iter().filter(clears).any(|deed| self.knew(deed.knew, kept.event));
                assert!(
                    is_overruled,
                    "{} is {}, though event {} kept it open",
                    finding.id,
                    finding.state(),
                    kept.event.id
                );
            }
        }
    }

    fn edits_of(&self, id: &EventId) -> u32 {
        match &self.ledger.events[self.ledger.place_of[id]].body {
            Body::Snapshot(snapshot) => code(snapshot.change()).edits,
            Body::Round(RoundStart { snapshot, .. }) | Body::Check(CheckRun { snapshot, .. }) => {
                self.edits_of(snapshot)
            }
            Body::Review(Review { round, .. }) | Body::Part(PartReply { round, .. }) => self.edits_of(round),
            Body::Decision(decision) => self.edits_of(&decision.snapshot),
        }
    }

    fn is_signed_throughout(&self, event: &Event) -> bool {
        let Body::Review(Review { since, .. }) = &event.body else { return false };
        !event.unsigned
            && since.iter().all(|since| self.is_signed_throughout(&self.ledger.events[self.ledger.place_of[since]]))
    }

    fn was_earned(&self, approval: &Approval) {
        let (ledger, edits) = (self.ledger, code(approval.snapshot.change()).edits);
        assert!(ledger.abandoned.is_none() && ledger.findings.iter().all(|finding| !finding.blocks()));
        let mut sources = BTreeSet::from([edits]);
        for (event, decision) in ledger.decisions().rev().filter(|(event, _)| approval.carried && !event.unsigned) {
            if let Action::Carry { from } = &decision.action
                && sources.contains(&self.edits_of(&event.id))
            {
                sources.insert(self.edits_of(from));
            }
        }
        let is_evidence = |it: &&RecordedReview| {
            it.verdict().is_some()
                && self.is_signed_throughout(&it.event)
                && sources.contains(&self.edits_of(&it.event.id))
        };
        let reviews: Vec<&RecordedReview> = ledger.reviews.iter().filter(is_evidence).collect();
        for name in &approval.reviewers {
            let is_content = |it: &RecordedReview| approval.accepted_risk || it.verdict() == Some(Verdict::Approve);
            assert!(reviews.iter().any(|it| it.review.reviewer == *name && is_content(it)), "{name} did not approve");
        }
        for term in &ledger.contract.checks {
            let passed =
                |event: &&Rc<Event>| matches!(&event.body, Body::Check(run) if run.name == term.name && !run.blocks());
            assert!(ledger.events.iter().filter(passed).any(|it| !it.unsigned && self.edits_of(&it.id) == edits));
        }
        for finding in ledger.findings.iter().filter(|finding| !finding.is_owners()) {
            let is_nit = |deed: &Deed| deed.severity.is_some_and(|it| it < ledger.contract.policy.blocking);
            let holds_here = |deed: &Deed| {
                let is_known = reviews.iter().any(|it| self.knew(&it.review.round, deed.event));
                let is_here = is_known || sources.contains(&self.edits_of(&deed.event.id));
                deed.state == FindingState::AcceptedRisk
                    || (is_here && (deed.state == FindingState::Resolved || is_nit(deed)))
            };
            let deeds = &self.deeds[&finding.key];
            assert!(is_nit(&deeds[0]) || deeds.iter().any(holds_here), "{} was cleared only on other code", finding.id);
        }
    }
}
