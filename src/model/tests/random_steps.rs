//! What an author and a person do in a simulated clone: anything at all, or what `next` says.

use super::oracle::{Oracle, Resolution};
use super::oracle_moves::Answer;
use super::simulator::*;
use crate::hint::Actor;
use crate::loops::next;
use crate::model::{Action, Amendment, MarkRequest, Replacement, State, Target, validate};

use crate::error::UserError;
use crate::model::ledger::check_results;

impl Simulator {
    pub fn step(&mut self) {
        if !self.running.is_empty() && !self.one_in(3) {
            let pending_review = self.running.swap_remove(self.rng.usize(..self.running.len()));
            return self.reply(&pending_review);
        }
        // `round` asks a backup as soon as it is missing.
        let missing = if self.has_backups { self.ledger.missing(&self.candidate()) } else { Vec::new() };
        if let Some(backup) = missing.iter().find(|name| self.ledger.is_backup(name)).filter(|_| self.rng.bool()) {
            return self.round(Some(name(backup)), backup == "manual");
        }
        match self.rng.u32(..100) {
            0..26 => self.round(None, false),
            26..29 => {
                let only = NAMES[self.rng.usize(..NAMES.len())];
                self.round(Some(only), false);
            }
            29..37 => self.round(Some("manual"), true),
            37..45 => {
                let awaited = self.awaited();
                self.rng.choice(awaited).inspect(|pending_review| self.reply(pending_review));
            }
            45..54 => self.edit(),
            54..59 => {
                let snapshots = &self.ledger.snapshots;
                self.code.edits =
                    code(snapshots[self.rng.usize(snapshots.len().saturating_sub(3)..snapshots.len())].change()).edits;
                self.story.push(format!("revert to {:?}", self.code));
            }
            59..62 => {
                self.code.base += 1;
                self.story.push(format!("rebase to {:?}", self.code));
            }
            62..80 => self.mark(),
            80..82 => self.raise(),
            82..87 => self.accept(),
            87..92 => self.extend(),
            92..95 => self.amend(),
            95..99 => self.carry(),
            _ if self.one_in(8) && validate::require_live(&self.ledger).is_ok() => {
                self.story.push("abandon".into());
                self.decide(Action::Abandon, |oracle| oracle.abandoned = true);
            }
            _ => self.running.clear(),
        }
    }

    pub fn edit(&mut self) {
        self.code.edits = self.rng.u32(1..);
        self.story.push(format!("edit to {:?}", self.code));
    }

    /// The move, if the model allows it, as the oracle must too.
    fn allowed<T>(&mut self, what: String, ruling: Result<T, UserError>, rule: impl Fn(&Oracle) -> bool) -> Option<T> {
        self.story.push(format!("{what}: {:?}", ruling.as_ref().map(|_| ()).map_err(|refusal| &refusal.cause)));
        if let Some(oracle) = &self.oracle {
            assert_eq!(ruling.is_ok(), !oracle.abandoned && rule(oracle), "whether the move is allowed");
        }
        ruling.inspect_err(|refusal| assert!(refusal.hint.command().is_some(), "{refusal:?} names no command")).ok()
    }

    /// Mostly one that blocks.
    fn some_finding(&mut self) -> Option<usize> {
        let (any, findings) = (self.one_in(3), &self.ledger.findings);
        self.rng.choice((0..findings.len()).filter(|&index| any || findings[index].blocks()).collect::<Vec<_>>())
    }

    fn mark(&mut self) {
        let Some(concern) = self.some_finding() else { return };
        let states = ["open", "fix-applied", "out-of-scope", "duplicate", "resolved", "accepted-risk"];
        let state = if self.one_in(2) { Some("declined") } else { states.get(self.rng.usize(..9)).copied() };
        // An original that is older cannot make a cycle of duplicates.
        let of = ((state == Some("duplicate")) != self.one_in(12)).then(|| self.rng.usize(..=concern));
        let grade = self.one_in(if state.is_some() { 8 } else { 1 }).then(|| self.rng.usize(..4)).filter(|it| *it < 3);
        let risky = self.one_in(8).then(|| self.rng.bool());
        let answer = Answer { concern, state, of, grade, risky, has_reason: !self.one_in(10) };
        let request = MarkRequest {
            by: String::new(),
            ids: vec![self.ledger.findings[concern].id.clone()],
            state: state.map(|state| state.parse().unwrap()),
            of: of.map(|of| self.ledger.findings[of].id.clone()),
            severity: grade.map(|grade| GRADES[grade]),
            category: risky.map(|risky| if risky { "Data loss" } else { "style" }.into()),
            has_reason: answer.has_reason,
            by_fixer: self.one_in(5),
            proof: None,
        };
        let candidate = self.candidate();
        let ruling = validate::mark(&self.ledger, &request, Some(&candidate));
        if let Some(action) =
            self.allowed(format!("{answer:?}"), ruling, |it| it.allows_mark(&answer, &sight(&candidate)))
        {
            self.decide(action, |oracle| oracle.mark(&answer));
        }
    }

    fn raise(&mut self) {
        let (grade, risky) = (self.rng.usize(..3), self.one_in(4));
        let claim = self.claim(grade, risky);
        if let Some(action) =
            self.allowed(format!("raise {grade}"), validate::raise(&self.ledger, claim, false), |_| true)
        {
            self.decide(action, |oracle| oracle.raise(None, grade, risky));
        }
    }

    fn accept(&mut self) {
        let Some(index) = self.some_finding() else { return };
        let ruling = validate::accept(&self.ledger, &[self.ledger.findings[index].id.clone()]);
        if let Some(action) =
            self.allowed(format!("accept {index}"), ruling, |it| it.is_unresolved(&it.concerns[index]))
        {
            self.decide(action, |oracle| oracle.decide(index, Resolution::Accepted, false));
        }
    }

    fn extend(&mut self) {
        let rounds = self.rng.u32(1..3);
        if let Some(action) =
            self.allowed(format!("extend {rounds}"), validate::extend(&self.ledger, rounds), |it| !it.settled)
        {
            self.decide(action, |oracle| oracle.extend(rounds));
            assert!(self.ledger.rounds_allowed() >= self.ledger.rounds_used() + rounds, "the grant is left whole");
            assert!(!self.ledger.is_budget_spent(), "a grant allows the next round, whatever was spent");
        }
    }

    fn amend(&mut self) {
        let (old, new) = (NAMES[self.rng.usize(..NAMES.len())], NAMES[self.rng.usize(..NAMES.len())]);
        let mut amendment = Amendment::default();
        let kind = self.rng.u8(..8);
        let joining = if self.has_backups { spec_with_backup(new, &mut self.rng) } else { spec(new) };
        match kind {
            0 => amendment.target = Some(Target::Root),
            1 => amendment.paths = Some(Vec::new()),
            2 => amendment.add.push(joining),
            _ => amendment.replace.push(Replacement { old: old.into(), new: joining }),
        }
        let rule = |oracle: &Oracle| match kind {
            0 | 1 => true,
            2 => !oracle.panel.contains(&new),
            _ => oracle.panel.contains(&old) && old != new,
        };
        let ruling = validate::amend(&self.ledger, amendment);
        let Some(action) = self.allowed(format!("amend {kind} {old} {new}"), ruling, rule) else { return };
        self.decide(action, |oracle| match kind {
            0 | 1 => oracle.scope_changed_at = oracle.now,
            2 => oracle.spec(new),
            _ => oracle.replace(old, new),
        });
        if kind < 2 {
            self.edit();
            self.record_snapshot();
        }
    }

    fn carry(&mut self) {
        if !self.running.is_empty() {
            return;
        }
        if self.ledger.settled().is_some() && self.one_in(2) {
            self.edit();
        }
        let candidate = self.candidate();
        let ruling =
            validate::approval_to_carry(&self.ledger, &candidate).map(|(approval, _)| approval.snapshot.clone());
        let approved = self.ledger.approvals.last().map(|it| sight(&it.snapshot.candidate)).unwrap_or_default();
        let rule =
            |it: &Oracle| it.settled && it.deserves_approval(&approved) && !sight(&candidate).contains(&approved[0]);
        let Some(from) = self.allowed("carry".into(), ruling, rule) else { return };
        let snapshot = self.record_snapshot();
        self.run_checks(&snapshot);
        if check_results::failed(&self.ledger, &candidate).next().is_none() {
            let to = self.code;
            self.decide(Action::Carry { from: from.id.clone() }, |oracle| oracle.carry(&approved, to));
        }
    }

    /// Does what `next` says until the candidate is approved. Each command must be taken, and record something.
    pub fn follow_next(&self) {
        let mut sim = self.clone();
        (sim.oracle, sim.is_kind) = (None, true);
        sim.running.clear();
        for _ in 0..12 {
            let candidate = sim.candidate();
            let state = sim.ledger.state(&candidate);
            let Some(next) = next::in_loop(&sim.ledger, &candidate, "") else {
                return assert!(sim.ledger.approval_of(&candidate).is_some(), "{state} with no approval");
            };
            sim.story.push(format!("{state}, next: {}", next.command));
            let argv = next.command.argv().concat();
            let words: Vec<&str> = argv[2..].iter().map(String::as_str).take_while(|word| *word != "-m").collect();
            assert_eq!(next.command.actor() == Actor::Person, ["accept", "extend"].contains(&words[0]));
            let ids = |ids: &[&str]| ids.iter().map(|id| id.to_string()).collect::<Vec<_>>();
            let (events, used) = (sim.ledger.events.len(), sim.ledger.rounds_used());
            let is_paid_for =
                sim.ledger.round_on(&candidate).is_some_and(|it| !sim.ledger.rounds[it].answered.is_empty());
            match words[..] {
                ["run"] => return assert_eq!(state, State::Abandoned),
                ["round"] if state == State::NeedsFixes => {
                    sim.edit();
                    sim.round(None, false);
                }
                ["round"] => sim.round(None, false),
                ["brief", "manual"] => sim.round(Some("manual"), true),
                ["submit", "manual", ..] => sim.reply(&sim.awaited().pop().unwrap()),
                ["extend"] => sim.decide(validate::extend(&sim.ledger, 1).unwrap(), |_| {}),
                ["accept", ref rest @ ..] => sim.decide(validate::accept(&sim.ledger, &ids(rest)).unwrap(), |_| {}),
                ["mark", ref rest @ .., state] => {
                    let request = MarkRequest { ids: ids(rest), state: state.parse().ok(), ..MarkRequest::default() };
                    sim.decide(validate::mark(&sim.ledger, &request, Some(&candidate)).unwrap(), |_| {});
                }
                _ => panic!("no such command: {}", next.command),
            }
            sim.hear_all();
            assert!(sim.ledger.events.len() > events, "`{}` did nothing", next.command);
            if state == State::Incomplete && is_paid_for {
                assert_eq!(sim.ledger.rounds_used(), used, "completing a round spends no other");
            }
        }
        panic!("following `next` leads to no approval");
    }
}
