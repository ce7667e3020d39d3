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
    let mut sims = [0, 1, 2].map(|_| {
        let mut sim = first.clone();
        sim.rng = rng.fork();
        sim
    });
    let fetches: Vec<(usize, usize)> = (0..5).map(|_| rng.usize(..3)).map(|to| (to, (to + 1) % 3)).collect();
    for (to, from) in fetches.into_iter().chain([(0, 1), (0, 2)]) {
        for sim in &mut sims {
            sim.is_kind = rng.u8(..3) == 0;
            (0..rng.u8(..16)).for_each(|_| sim.step());
        }
        let (theirs, their_code) = (sims[from].ledger.events.clone(), sims[from].code);
        let sim = &mut sims[to];
        let mut events = [sim.ledger.events.clone(), theirs].concat();
        rng.shuffle(&mut events);
        sim.ledger = apply::fold(Simulator::contract(seed), events).unwrap();
        sim.story.push(format!("clone {to} fetches from {from}"));
        if rng.bool() {
            sim.code = their_code;
        }
        look(sim);
    }
    sims[0].clone()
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
        let mut sim = work_apart(seed, |sim| {
            approvals += Record::of(&sim.ledger).holds();
            sim.follow_next();
        });
        (0..10).for_each(|_| sim.step());
        let mut events = sim.ledger.events.clone();
        sim.rng.shuffle(&mut events);
        assert_eq!(summarize(&apply::fold(Simulator::contract(seed), events).unwrap()), summarize(&sim.ledger));
    }
    assert!(approvals > 100, "only {approvals} approvals were looked at");
}

fn summarize(ledger: &Ledger) -> String {
    let Ledger { contract, rounds, findings, approvals, .. } = ledger;
    format!("{contract:?} {rounds:?} {findings:?} {approvals:?} {} {}", ledger.rounds_used(), ledger.rounds_allowed())
}

/// What one event says about one finding.
struct Statement<'a> {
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
    statements: HashMap<FindingKey, Vec<Statement<'a>>>,
}

impl<'a> Record<'a> {
    pub fn of(ledger: &'a Ledger) -> Self {
        let mut record = Self { ledger, ancestors: HashMap::new(), statements: HashMap::new() };
        for event in ledger.events.iter().map(Rc::as_ref) {
            let inherited = event.parents.iter().flat_map(|parent| record.ancestors[&**parent].iter().copied());
            record.ancestors.insert(&event.id, inherited.chain([&*event.id]).collect());
            let knew = if let Body::Review(review) = &event.body { &review.round } else { &event.id };
            let mut add = |key: &str, state, severity| {
                record.statements.entry(FindingKey::new(key.to_owned())).or_default().push(Statement {
                    event,
                    knew,
                    state,
                    severity,
                });
            };
            if let Body::Review(Review { outcome: ReviewOutcome::Reviewed(judgement), .. }) = &event.body {
                for (index, raised) in judgement.findings.iter().enumerate() {
                    add(&format!("{}:{index}", event.id), FindingState::Open, Some(raised.text.severity));
                }
                for Answer { finding, resolved, again, .. } in &judgement.answers {
                    let state = if *resolved { FindingState::Resolved } else { FindingState::Open };
                    add(finding, state, again.as_ref().map(|claim| claim.severity));
                }
            }
            let Body::Decision(Decision { action, .. }) = &event.body else { continue };
            if let Action::Raise { finding, personal: true } = action {
                add(&format!("{}:0", event.id), FindingState::Open, Some(finding.text.severity));
            } else if let Action::Accept { findings } = action {
                findings.iter().for_each(|key| add(key, FindingState::AcceptedRisk, None));
            } else if let Action::Mark(Mark { findings, state: Some(state), .. }) = action {
                findings.iter().for_each(|key| add(key, *state, None));
            }
        }
        record
    }

    fn has_seen(&self, event: &str, other: &Event) -> bool {
        self.ancestors[event].contains(&*other.id)
    }

    /// Asserts all that must hold, and counts the approvals that stand.
    pub fn holds(&self) -> usize {
        let findings = &self.ledger.findings;
        assert_eq!(findings.iter().map(|finding| &finding.id).collect::<HashSet<_>>().len(), self.statements.len());
        findings.iter().filter(|finding| !finding.blocks()).for_each(|finding| self.was_overruled(finding));
        let valid = self.ledger.approvals.iter().filter(|approval| approval.is_valid);
        valid.inspect(|approval| self.was_earned(approval)).count()
    }

    /// Whoever closed a finding had seen every event that kept it open.
    fn was_overruled(&self, finding: &Finding) {
        let (statements, blocking) = (&self.statements[&finding.key], self.ledger.contract.policy.blocking);
        let is_nit = |statement: &Statement| statement.severity.is_some_and(|severity| severity < blocking);
        let sets_aside = |statement: &Statement| match statement.state {
            FindingState::AcceptedRisk => !statement.event.unsigned,
            FindingState::Declined | FindingState::OutOfScope => finding.is_from_raise() && !statement.event.unsigned,
            FindingState::Resolved | FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => false,
        };
        let clears = |statement: &&Statement| {
            sets_aside(statement)
                || (!statement.event.unsigned && (statement.state == FindingState::Resolved || is_nit(statement)))
        };
        // If the finding was once a nit, the events alone do not show which grade an update was about.
        let is_plain = finding.is_material() || !finding.is_from_raise();
        for (index, kept) in statements.iter().enumerate().filter(|_| is_plain) {
            let was_a_nit =
                statements.iter().any(|statement| is_nit(statement) && self.has_seen(&kept.event.id, statement.event));
            let is_open = matches!(kept.state, FindingState::Open | FindingState::FixApplied | FindingState::Duplicate);
            let is_repeat = matches!(kept.event.body, Body::Review(_))
                && statements[..index]
                    .iter()
                    .any(|statement| sets_aside(statement) && self.has_seen(&kept.event.id, statement.event));
            if is_open && !was_a_nit && !is_repeat {
                let is_overruled =
                    statements.iter().filter(clears).any(|statement| self.has_seen(statement.knew, kept.event));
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
        match &self.ledger.events[self.ledger.position_of[id]].body {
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
            && since.iter().all(|since| self.is_signed_throughout(&self.ledger.events[self.ledger.position_of[since]]))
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
        for name in approval.reviewers_and_backups() {
            let is_content = |it: &RecordedReview| approval.accepted_risk || it.verdict() == Some(Verdict::Approve);
            assert!(reviews.iter().any(|it| it.review.reviewer == *name && is_content(it)), "{name} did not approve");
        }
        for check_spec in &ledger.contract.checks {
            let passed = |event: &&Rc<Event>| matches!(&event.body, Body::Check(run) if run.name == check_spec.name && !run.blocks());
            assert!(ledger.events.iter().filter(passed).any(|it| !it.unsigned && self.edits_of(&it.id) == edits));
        }
        for finding in ledger.findings.iter().filter(|finding| !finding.is_from_raise()) {
            let is_nit =
                |statement: &Statement| statement.severity.is_some_and(|it| it < ledger.contract.policy.blocking);
            let holds_here = |statement: &Statement| {
                let is_known = reviews.iter().any(|it| self.has_seen(&it.review.round, statement.event));
                let is_here = is_known || sources.contains(&self.edits_of(&statement.event.id));
                statement.state == FindingState::AcceptedRisk
                    || (is_here && (statement.state == FindingState::Resolved || is_nit(statement)))
            };
            let statements = &self.statements[&finding.key];
            assert!(
                is_nit(&statements[0]) || statements.iter().any(holds_here),
                "{} was cleared only on other code",
                finding.id
            );
        }
    }
}
