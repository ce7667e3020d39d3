//! A finding, and the decisions that were made about it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Candidate, Elsewhere, FindingKey, FindingRef, FindingText, Person, Proof, Severity, Snapshot};
use crate::string_enum::string_enum;

/// The name under which findings from `raise` are numbered.
pub const OWNER: &str = "owner";

/// The categories that earn a loop its longer budget.
pub const RISKY_CATEGORIES: [&str; 7] =
    ["security", "permissions", "auth", "authorization", "data-loss", "concurrency", "state"];

string_enum! {
    /// Where decisions were made at the same time, the later one in this list wins.
    pub enum FindingState {
        Resolved = "resolved",
        AcceptedRisk = "accepted-risk",
        OutOfScope = "out-of-scope",
        Declined = "declined",
        Duplicate = "duplicate",
        FixApplied = "fix-applied",
        Open = "open",
    }
}

string_enum! {
    pub enum Speaker {
        Reviewer = "reviewer",
        Author = "author",
        Fixer = "fixer",
        Person = "person",
    }
}

/// One decision about a finding.
#[derive(Debug, Clone)]
pub struct FindingUpdate {
    /// The event's position in `Ledger::events`.
    pub event: usize,
    pub speaker: Speaker,
    pub by: String,
    pub at: String,
    pub round: u32,
    pub snapshot: Rc<Snapshot>,
    pub state: FindingState,
    pub why: Option<String>,
    /// The author asks for a grade that would no longer block.
    pub lowers_to: Option<Severity>,
    /// The reviewer knew of a dispute, and kept the finding open.
    pub upholds: bool,
    /// It is about a finding from `raise`, and by someone who may close that.
    pub by_owner: bool,
    /// The evidence for `fix-applied`.
    pub proof: Option<Rc<Proof>>,
}

impl FindingUpdate {
    pub fn disputes(&self) -> bool {
        self.lowers_to.is_some() || matches!(self.state, FindingState::Declined | FindingState::OutOfScope)
    }
}

/// The regrade that made a material finding stop blocking.
#[derive(Debug, Clone)]
pub struct Downgrade {
    pub event: usize,
    pub snapshot: Rc<Snapshot>,
    pub from: Severity,
}

#[derive(Debug, Clone)]
pub struct Finding {
    pub key: FindingKey,
    pub id: String,
    pub raised_by: String,
    /// Who can resolve it: `raised_by`, or whoever replaced them.
    pub reviewer: String,
    /// For a finding from `raise`: the one person who can close it. None if it was stored without one.
    pub owner: Option<Person>,
    pub text: FindingText,
    /// Every title that it has had in this loop.
    pub(super) titles: BTreeSet<String>,
    /// The snapshot that the finding's file and line refer to.
    pub cites: Rc<Snapshot>,
    pub outside_snapshot: bool,
    pub caused_by_fix: bool,
    /// Its reviewer last resolved it by silence, though its code had not changed.
    pub dropped_untouched: bool,
    pub duplicate_of: Option<FindingKey>,
    /// The finding of another loop that this one was taken over from.
    pub taken_from: Option<FindingRef>,
    /// The last that this loop heard from each other loop that has the finding.
    pub elsewhere: Vec<Elsewhere>,
    /// The position of the event that last took it over. Its reviewer must answer after that.
    pub(super) taken_over_at: Option<usize>,
    /// Every update, oldest first. The first one raised the finding.
    pub history: Vec<FindingUpdate>,
    /// Indexes into `history` of the updates that no later one had seen. Concurrent decisions leave several.
    pub(super) newest: Vec<usize>,
    /// Indexes into `history` of the updates that begin or end a dispute: all but the reviewer's `still open`.
    pub(super) dispute_updates: Vec<usize>,
    pub(super) lowered: Option<Downgrade>,
    /// Its grade when a person last took its risk.
    pub(super) accepted_as: Option<Severity>,
    pub(super) blocking: Severity,
}

impl Finding {
    pub(super) fn newest(&self) -> impl Iterator<Item = &FindingUpdate> {
        self.newest.iter().map(|&index| &self.history[index])
    }

    pub fn state(&self) -> FindingState {
        // An owner's `declined` closes the finding, so a risk taken at the same time must outrank it.
        let rank = |update: &&FindingUpdate| {
            (self.leaves_unresolved(update), update.state == FindingState::AcceptedRisk, update.state)
        };
        self.newest().max_by_key(rank).map_or(FindingState::Open, |update| update.state)
    }

    /// The id, the grade, the place and the title, in the syntax of a reply.
    pub fn headline(&self) -> String {
        let FindingText { severity, category, title, .. } = &self.text;
        let category = category.as_ref().map(|category| format!(" {category}")).unwrap_or_default();
        let place = self.text.place().map(|place| format!("{place} ")).unwrap_or_default();
        format!("{} [{severity}{category}] {place}{title}", self.id)
    }

    pub fn is_material(&self) -> bool {
        self.text.severity >= self.blocking
    }

    /// It came from `raise`, so a person answers for it and no reviewer.
    pub fn is_from_raise(&self) -> bool {
        self.reviewer == OWNER
    }

    pub fn may_be_closed_by(&self, person: &str) -> bool {
        self.is_from_raise() && self.owner.as_ref().is_none_or(|owner| owner.is(person))
    }

    /// The name of the reviewer or the person who can resolve it.
    pub fn resolver(&self) -> &str {
        self.owner.as_ref().map_or(&self.reviewer, Person::name)
    }

    pub fn is_unresolved(&self) -> bool {
        self.newest().any(|update| self.leaves_unresolved(update))
    }

    fn leaves_unresolved(&self, update: &FindingUpdate) -> bool {
        match update.state {
            FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => true,
            FindingState::Declined | FindingState::OutOfScope => self.is_material() && !update.by_owner,
            FindingState::Resolved | FindingState::AcceptedRisk => false,
        }
    }

    /// Material and unresolved: it stands in the way of approval.
    pub fn blocks(&self) -> bool {
        self.is_material() && self.is_unresolved()
    }

    /// Material, and left unfixed by a person's decision.
    pub fn is_risk_taken(&self) -> bool {
        self.is_material() && self.state() == FindingState::AcceptedRisk
    }

    /// Its risk was taken, but at a lower grade than this.
    pub(super) fn exceeds_risk(&self, severity: Severity) -> bool {
        self.is_risk_taken() && Some(severity) > self.accepted_as
    }

    /// The update by which the author disputes this finding, while it still blocks.
    pub fn dispute(&self) -> Option<&FindingUpdate> {
        self.active_dispute(|_| true).filter(|update| self.blocks() && !update.by_owner)
    }

    /// The proof of its fix, unless it was kept open, reopened or disputed afterwards.
    pub fn proof(&self) -> Option<&Proof> {
        let agrees =
            |update: &&FindingUpdate| matches!(update.state, FindingState::FixApplied | FindingState::Resolved);
        self.history.iter().rev().take_while(agrees).find_map(|update| update.proof.as_deref())
    }

    /// The dispute in force, counting only the updates for which `known` is true.
    pub(super) fn active_dispute(&self, known: impl Fn(&FindingUpdate) -> bool) -> Option<&FindingUpdate> {
        let last = self.dispute_updates.iter().map(|&index| &self.history[index]).rfind(|update| known(update));
        last.filter(|update| update.disputes())
    }

    /// The events, with their snapshots, by which a finding that once blocked was resolved or lowered.
    pub(super) fn resolving_events(&self) -> Vec<(usize, &Snapshot)> {
        if self.is_material() && self.state() == FindingState::Resolved {
            return self.newest().map(|update| (update.event, &*update.snapshot)).collect();
        }
        self.lowered.iter().map(|downgrade| (downgrade.event, &*downgrade.snapshot)).collect()
    }

    /// Its reviewer has something to answer though the code is the same: a new dispute, or a second look.
    pub fn awaits_reviewer(&self) -> bool {
        self.needs_second_look()
            || (self.blocks() && !self.is_from_raise() && self.newest().any(FindingUpdate::disputes))
    }

    /// Its reviewer took it over from another, or said `resolved` and lost to a decision made at the same time.
    pub(super) fn needs_second_look(&self) -> bool {
        let contested = self.newest().any(|update| update.state == FindingState::Resolved);
        self.blocks() && !self.is_from_raise() && (contested || !self.has_reviewer_spoken())
    }

    fn has_reviewer_spoken(&self) -> bool {
        let mut updates = self.history.iter().filter(|update| Some(update.event) > self.taken_over_at);
        updates.any(|update| update.speaker == Speaker::Reviewer && update.by == self.reviewer)
    }

    /// It came from another loop, and its reviewer has yet to judge it here.
    pub(super) fn is_newly_taken_over(&self) -> bool {
        self.taken_over_at.is_some() && self.blocks() && !self.has_reviewer_spoken()
    }

    pub fn is_take_over(&self, update: &FindingUpdate) -> bool {
        self.taken_over_at == Some(update.event)
    }

    /// Another loop is known to have it too.
    pub fn is_shared(&self) -> bool {
        self.taken_over_at.is_some() || !self.elsewhere.is_empty()
    }

    /// The snapshots on which it was raised or kept open, each once. The one that it cites comes first.
    pub fn objected_to(&self) -> impl Iterator<Item = &Snapshot> {
        let open = self.history.iter().filter(|update| update.state == FindingState::Open);
        let mut seen = BTreeSet::new();
        let all = [&*self.cites].into_iter().chain(open.map(|update| &*update.snapshot));
        all.filter(move |snapshot| seen.insert(snapshot.id.clone()))
    }

    /// The snapshots on which a material finding was found to be no defect. An accepted risk has none.
    pub fn closed_on(&self) -> impl Iterator<Item = &Snapshot> {
        let is_closed = self.is_material() && !self.is_unresolved() && !self.is_risk_taken();
        self.newest().filter(move |_| is_closed).map(|update| &*update.snapshot)
    }

    /// Its reviewer upheld it against a dispute twice, the last time on this candidate.
    pub fn is_stuck(&self, candidate: &Candidate) -> bool {
        let upheld = |update: &&FindingUpdate| update.upholds && update.by == self.reviewer;
        let rounds: BTreeSet<u32> = self.history.iter().filter(upheld).map(|update| update.round).collect();
        self.blocks()
            && rounds.len() >= 2
            && self.newest().all(|update| upheld(&update) && candidate.counts_as(&update.snapshot))
    }

    /// Of a kind that earns the loop its longer budget.
    pub fn is_risky(&self) -> bool {
        let category = self.text.category.as_deref().unwrap_or_default();
        RISKY_CATEGORIES.contains(&category)
    }
}
