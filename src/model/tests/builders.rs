//! Short ways to set up a simulated clone for one case.

use std::rc::Rc;

use super::oracle::Name;
use super::simulator::*;
use crate::model::ledger::apply;
use crate::model::{
    Action, Amendment, Contract, Event, Finding, FindingAnswer, FindingState, FindingText, Ledger, Mark, Placement,
    Policy, Replacement, Reply, ReviewOutcome, Severity, State, review_result,
};

/// A loop with these reviewers and no checks, where `should` blocks.
pub fn sim(panel: &[Name]) -> Simulator {
    let mut sim = Simulator::start(0);
    sim.ledger = Ledger::empty(contract(panel));
    (sim.oracle, sim.is_kind) = (None, true);
    sim.record_snapshot();
    sim
}

pub fn contract(panel: &[Name]) -> Contract {
    let mut contract = Simulator::contract(0);
    contract.reviewers = panel.iter().map(|name| spec(name)).collect();
    contract.checks.clear();
    contract.policy =
        Policy { rounds: 9, blocking: Severity::Should, plateau: false, max_tokens: None, ..contract.policy };
    contract
}

pub fn claim(severity: Severity) -> FindingText {
    FindingText { severity, category: None, file: None, line: None, title: "It leaks".into(), detail: None, fix: None }
}

pub fn word(resolved: bool) -> FindingAnswer {
    FindingAnswer { id: "delta-1".into(), resolved, reason: None }
}

pub fn mark(finding: &Finding, state: Option<FindingState>, severity: Option<Severity>) -> Action {
    let findings = vec![finding.key.clone()];
    Action::Mark(Mark { findings, state, of: None, severity, category: None, by_fixer: false, proof: None })
}

impl Simulator {
    /// Edits, and has every reviewer reply so.
    pub fn reviewed(&mut self, claims: &[FindingText], words: &[FindingAnswer]) {
        self.edit();
        self.round(None, false);
        self.answered(claims, words);
    }

    pub fn answered(&mut self, claims: &[FindingText], words: &[FindingAnswer]) {
        let reply = Reply { findings: claims.to_vec(), answers: words.to_vec() };
        for pending_review in std::mem::take(&mut self.running) {
            let judgement =
                review_result::from_reply(&self.ledger, &pending_review.assignment, &reply, |_| Placement::default());
            self.record(&pending_review, ReviewOutcome::Reviewed(judgement));
        }
    }

    pub fn act(&mut self, action: Action) {
        self.decide(action, |_| {});
    }

    pub fn first(&self) -> &Finding {
        &self.ledger.findings[0]
    }

    pub fn is(&self, state: State) -> bool {
        self.ledger.state(&self.candidate()) == state
    }

    /// Two clones do one thing each. The merges, with either's events first, seen from the first clone.
    pub fn apart(&self, ours: impl Fn(&mut Simulator), theirs: impl Fn(&mut Simulator)) -> [Simulator; 2] {
        [0, 1].map(|late| {
            let mut sims = [self.clone(), self.clone()];
            sims[1].rng.seed(99);
            (0..9).for_each(|_| sims[late].act(Action::Note));
            ours(&mut sims[0]);
            theirs(&mut sims[1]);
            let events = [sims[0].ledger.events.clone(), sims[1].ledger.events.clone()].concat();
            sims[0].ledger = apply::fold(self.ledger.contract.clone(), events).unwrap();
            sims[0].clone()
        })
    }

    pub fn with_blocker() -> Self {
        let mut sim = sim(&["delta"]);
        sim.reviewed(&[claim(Severity::Blocker)], &[]);
        sim
    }

    /// The ledger, had these events no signature.
    pub fn without_signature(&self, places: &[usize]) -> Ledger {
        let events = self.ledger.events.iter().enumerate();
        let events = events.map(|(place, it)| Rc::new(Event { unsigned: places.contains(&place), ..(**it).clone() }));
        apply::fold(self.ledger.contract.clone(), events.collect()).unwrap()
    }
}

pub fn replace(old: Name, new: Name) -> Action {
    Action::Amend(Amendment { replace: vec![Replacement { old: old.into(), new: spec(new) }], ..Amendment::default() })
}
