//! The rules of one clone's loop, said a second time. It sees no event, and uses nothing of the model.
//!
//! It keeps plain variables and one clock, where the fold keeps histories and their order.

use std::collections::{BTreeMap, BTreeSet};

pub type Name = &'static str;

/// The author's edits, and the base that they sit on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Code {
    pub edits: u32,
    pub base: u32,
}

/// Some code, then all that git says it is a clean replay of.
pub type Sight = [Code];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    Open,
    Declined,
    Resolved,
    Accepted,
}

/// 0 is a nit, 2 a blocker.
pub type Grade = usize;

#[derive(Debug, Clone)]
pub struct Concern {
    /// Who can resolve it; nobody for the author's own.
    pub judge: Option<Name>,
    pub grade: Grade,
    pub risky: bool,
    pub resolution: Resolution,
    pub decided_at: u32,
    /// The same, but for a reviewer's `resolved`, which cannot stand against another.
    pub argued_at: u32,
    /// The grade that it had at the last decision of the author or a person.
    pub decided_as: Grade,
    /// A dispute, or a `resolved` that crossed another decision, waits for an answer.
    pub in_question: bool,
    /// It is the latter, which even a linter must answer.
    pub crossed: bool,
    pub answered_by: BTreeSet<Name>,
    /// When the author began or ceased to dispute it.
    pub disputed: Vec<(u32, bool)>,
    pub upheld_in: BTreeSet<(Name, u32)>,
    /// Set while its newest update upholds it.
    pub upheld_on: Option<(Name, Code)>,
    /// When and on what code a reviewer took it out of the way, and the grade that it had.
    pub cleared: Vec<(u32, Code, Grade)>,
    /// When it was last opened by hand or raised.
    pub opened_at: u32,
    /// When the author closed their own material finding, and on what recorded code.
    pub closed: Vec<(u32, Vec<Code>)>,
}

#[derive(Debug, Clone)]
pub struct Reading {
    pub name: Name,
    pub oracle_round: usize,
    pub at: u32,
    pub briefed_at: u32,
    /// What was read, then what it was carried to.
    pub covers: Vec<Code>,
    pub approves: bool,
}

#[derive(Debug, Clone)]
pub struct OracleRound {
    pub number: u32,
    pub code: Code,
    pub asked: BTreeSet<Name>,
    pub answered: BTreeSet<Name>,
    pub left: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    pub code: Code,
    pub with_risk: bool,
    pub carried: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Oracle {
    pub rounds: u32,
    pub risk_rounds: u32,
    pub max_tokens: Option<u64>,
    pub blocking: Grade,
    pub plateau: bool,
    pub checks: Vec<Name>,
    pub panel: Vec<Name>,

    pub now: u32,
    pub heirs: BTreeMap<Name, Name>,
    pub scope_changed_at: u32,
    pub concerns: Vec<Concern>,
    /// Each reviewer's newest review; several if it answered briefs that were printed before its last reply.
    pub readings: Vec<Reading>,
    pub round_log: Vec<OracleRound>,
    pub latest: Option<usize>,
    pub spent: Vec<usize>,
    /// Each `extend`: the rounds used by then, and those that it gave.
    pub extensions: Vec<(u32, u32)>,
    pub tokens: u64,
    /// Each `extend` that came after the tokens had passed their limit.
    pub token_extensions: Vec<(u32, u32)>,
    /// Who failed, and in which of `round_log`.
    pub failed: BTreeSet<(Name, usize)>,
    /// Each run of a check, and whether it lets the loop go on.
    pub runs: Vec<(Name, Code, bool)>,
    /// The approvals that stand.
    pub grants: Vec<Grant>,
    pub settled: bool,
    pub ever_blocked: bool,
    pub abandoned: bool,
}

impl Oracle {
    pub fn is_material(&self, concern: &Concern) -> bool {
        concern.grade >= self.blocking
    }

    pub fn is_unresolved(&self, concern: &Concern) -> bool {
        let is_dispute =
            concern.resolution == Resolution::Declined && concern.judge.is_some() && self.is_material(concern);
        concern.resolution == Resolution::Open || is_dispute
    }

    pub fn blocks(&self, concern: &Concern) -> bool {
        self.is_material(concern) && self.is_unresolved(concern)
    }

    pub fn is_risk(&self, concern: &Concern) -> bool {
        self.is_material(concern) && concern.resolution == Resolution::Accepted
    }

    pub fn in_the_way(&self) -> Vec<usize> {
        (0..self.concerns.len()).filter(|&index| self.blocks(&self.concerns[index])).collect()
    }

    pub fn readings(&self, name: Name, sight: &Sight) -> Vec<&Reading> {
        self.readings.iter().filter(|it| it.name == name && it.covers.iter().any(|code| sight.contains(code))).collect()
    }

    fn must_speak(&self, name: Name, sight: &Sight) -> bool {
        let readings = self.readings(name, sight);
        let own = || self.concerns.iter().filter(|concern| concern.judge == Some(name));
        let is_unseen = |&(at, code, _): &(u32, Code, Grade)| {
            readings.iter().all(|it| at > it.briefed_at && code.edits != it.covers[0].edits)
        };
        let is_asked = |concern: &Concern| if name == "linter" { concern.crossed } else { concern.in_question };
        readings.is_empty()
            || own().any(|concern| self.blocks(concern) && (is_asked(concern) || !concern.answered_by.contains(name)))
            || own().any(|concern| !concern.cleared.is_empty() && concern.cleared.iter().all(is_unseen))
            || !(readings.iter().all(|it| it.approves)
                || own().any(|concern| self.blocks(concern) || self.is_risk(concern)))
    }

    pub fn to_ask(&self, sight: &Sight) -> Vec<Name> {
        self.panel.iter().copied().filter(|name| self.must_speak(name, sight)).collect()
    }

    pub fn last_number(&self) -> u32 {
        self.round_log
            .iter()
            .filter(|oracle_round| !oracle_round.answered.is_empty())
            .map(|it| it.number)
            .max()
            .unwrap_or(0)
    }

    fn round_on(&self, sight: &Sight) -> Option<usize> {
        let latest = self.latest.filter(|&index| sight.contains(&self.round_log[index].code));
        let last = self.round_log.iter().rposition(|it| it.number == self.last_number() && sight.contains(&it.code));
        latest.or(last.filter(|&index| !self.round_log[index].answered.is_empty()))
    }

    /// The number of the round on this code, and who has yet to answer in it.
    pub fn lacking(&self, sight: &Sight) -> Option<(u32, Vec<Name>)> {
        let oracle_round = &self.round_log[self.round_on(sight)?];
        let mut names = self.to_ask(sight);
        names.retain(|name| oracle_round.asked.contains(name) && !oracle_round.answered.contains(name));
        (!names.is_empty()).then_some((oracle_round.number, names))
    }

    /// Whether the last run on this very code lets the loop go on.
    pub fn last_run(&self, check: Name, code: Code) -> Option<bool> {
        self.runs.iter().rfind(|run| (run.0, run.1) == (check, code)).map(|run| run.2)
    }

    pub fn deserves_approval(&self, sight: &Sight) -> bool {
        !self.abandoned
            && self.in_the_way().is_empty()
            && self.to_ask(sight).is_empty()
            && self.checks.iter().all(|check| {
                let passed_before = || sight.iter().any(|&code| self.last_run(check, code) == Some(true));
                self.last_run(check, sight[0]).unwrap_or_else(passed_before)
            })
    }

    pub fn is_stuck(&self, concern: &Concern, sight: &Sight) -> bool {
        self.blocks(concern)
            && concern.upheld_on.is_some_and(|(name, code)| concern.judge == Some(name) && sight.contains(&code))
            && concern.upheld_in.iter().filter(|(name, _)| concern.judge == Some(name)).count() >= 2
    }

    pub fn budget(&self) -> u32 {
        let at_risk = self.concerns.iter().any(|concern| concern.risky && self.blocks(concern));
        let given_from = |from: usize| self.extensions[from..].iter().map(|(_, rounds)| rounds).sum::<u32>();
        let promised = self.extensions.iter().enumerate().map(|(index, (used, _))| used + given_from(index));
        promised.fold(if at_risk { self.risk_rounds } else { self.rounds } + given_from(0), u32::max)
    }

    pub fn extend(&mut self, rounds: u32) {
        let extension = (self.spent.len() as u32, rounds);
        self.extensions.push(extension);
        self.token_extensions.extend(self.max_tokens.filter(|&max| self.tokens > max).map(|_| extension));
    }

    fn is_out_of_tokens(&self) -> bool {
        let given_from = |from: usize| self.token_extensions[from..].iter().map(|(_, rounds)| rounds).sum::<u32>();
        let mut promised = self.token_extensions.iter().enumerate().map(|(index, (used, _))| used + given_from(index));
        !self.settled
            && self.max_tokens.is_some_and(|max| self.tokens > max)
            && promised.all(|rounds| self.spent.len() as u32 >= rounds)
    }

    /// The first row of the table of states that applies.
    pub fn state(&self, sight: &Sight) -> &'static str {
        let in_the_way = self.in_the_way();
        let nobody_to_ask = self.to_ask(sight).is_empty();
        let approved = self.deserves_approval(sight) && self.grants.iter().any(|grant| sight.contains(&grant.code));
        let with_risk = self.concerns.iter().any(|concern| self.is_risk(concern));
        let same_rounds =
            self.spent.iter().rev().take_while(|&&index| self.round_log[index].left == in_the_way).count();
        let reviewed = self.panel.iter().all(|name| !self.readings(name, sight).is_empty());
        let is_disputed_lint = |&index: &usize| {
            let concern = &self.concerns[index];
            concern.judge == Some("linter") && concern.disputed.last().is_some_and(|(_, is)| *is)
        };
        let has_failed = |name: &Name| self.round_on(sight).is_some_and(|round| self.failed.contains(&(*name, round)));
        let needs_retry = self.lacking(sight).is_some_and(|(_, names)| names.iter().any(has_failed));
        let table = [
            ("abandoned", self.abandoned),
            ("converged", approved && !with_risk),
            ("accepted", approved),
            ("checks-failed", self.checks.iter().any(|check| self.last_run(check, sight[0]) == Some(false))),
            ("exhausted", needs_retry && self.is_out_of_tokens()),
            ("incomplete", self.lacking(sight).is_some()),
            ("stuck", self.concerns.iter().any(|concern| self.is_stuck(concern, sight))),
            ("stuck", nobody_to_ask && !in_the_way.is_empty() && in_the_way.iter().all(is_disputed_lint)),
            ("plateau", self.plateau && same_rounds >= 2 && !in_the_way.is_empty() && reviewed),
            // All that is left is a check or the record of the approval, and those need no budget.
            ("needs-review", nobody_to_ask && in_the_way.is_empty()),
            ("exhausted", !self.settled && self.spent.len() as u32 >= self.budget()),
            ("exhausted", self.is_out_of_tokens()),
            ("needs-fixes", nobody_to_ask),
        ];
        table.into_iter().find(|(_, applies)| *applies).map_or("needs-review", |(state, _)| state)
    }
}
