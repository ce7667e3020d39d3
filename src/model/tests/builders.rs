//! Short ways to set a desk up for one case.

use std::rc::Rc;

use super::oracle::Name;
use super::simulator::*;
use crate::model::ledger::apply;
use crate::model::{
    Action, Amendment, Contract, Event, Finding, FindingAnswer, FindingState, FindingText, Ledger, Mark, Placement,
    Policy, Replacement, Reply, ReviewOutcome, Severity, State, review_result,
};

/// A loop with these reviewers and no checks, where `should` blocks.
pub fn desk(panel: &[Name]) -> Simulator {
    let mut desk = Simulator::start(0);
    desk.ledger = Ledger::empty(contract(panel));
    (desk.oracle, desk.is_kind) = (None, true);
    desk.freeze();
    desk
}

pub fn contract(panel: &[Name]) -> Contract {
    let mut contract = Simulator::contract(0);
    contract.reviewers = panel.iter().map(|name| seat(name)).collect();
    contract.checks.clear();
    contract.policy = Policy { rounds: 9, blocking: Severity::Should, plateau: false, ..contract.policy };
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
    Action::Mark(Mark { findings, state, of: None, severity, category: None, by_fixer: false })
}

impl Simulator {
    /// Edits, and has every reviewer reply so.
    pub fn reviewed(&mut self, claims: &[FindingText], words: &[FindingAnswer]) {
        self.edit();
        self.round(None, false);
        self.answered(claims, words);
    }

    pub fn answered(&mut self, claims: &[FindingText], words: &[FindingAnswer]) {
        let reply = Reply { claims: claims.to_vec(), words: words.to_vec() };
        for flight in std::mem::take(&mut self.running) {
            let judgement =
                review_result::from_reply(&self.ledger, &flight.assignment, &reply, |_| Placement::default());
            self.record(&flight, ReviewOutcome::Reviewed(judgement));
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
            let mut desks = [self.clone(), self.clone()];
            desks[1].rng.seed(99);
            (0..9).for_each(|_| desks[late].act(Action::Note));
            ours(&mut desks[0]);
            theirs(&mut desks[1]);
            let events = [desks[0].ledger.events.clone(), desks[1].ledger.events.clone()].concat();
            desks[0].ledger = apply::fold(self.ledger.contract.clone(), events).unwrap();
            desks[0].clone()
        })
    }

    pub fn with_blocker() -> Self {
        let mut desk = desk(&["delta"]);
        desk.reviewed(&[claim(Severity::Blocker)], &[]);
        desk
    }

    /// The ledger, had these events no signature.
    pub fn without_signature(&self, places: &[usize]) -> Ledger {
        let events = self.ledger.events.iter().enumerate();
        let events = events.map(|(place, it)| Rc::new(Event { unsigned: places.contains(&place), ..(**it).clone() }));
        apply::fold(self.ledger.contract.clone(), events.collect()).unwrap()
    }
}

pub fn replace(old: Name, new: Name) -> Action {
    Action::Amend(Amendment { replace: vec![Replacement { old: old.into(), new: seat(new) }], ..Amendment::default() })
}
