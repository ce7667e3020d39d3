//! The rounds, reviews and approvals that the fold derives from events.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::model::{BackupReview, Candidate, Event, EventId, FindingKey, Review, Snapshot, Submission, Verdict};

#[derive(Debug, Clone)]
pub struct Round {
    pub number: u32,
    pub snapshot: Rc<Snapshot>,
    pub asked: BTreeSet<String>,
    /// Those whose review was readable. With one, the round counts against the budget.
    pub answered: BTreeSet<String>,
    /// The findings that blocked after its last review.
    pub left: BTreeSet<FindingKey>,
}

/// A review, readable or not, with its round and its snapshot.
#[derive(Debug, Clone)]
pub struct RecordedReview {
    pub event: Rc<Event>,
    pub review: Review,
    /// Its index in `Ledger::rounds`.
    pub round: usize,
    pub snapshot: Rc<Snapshot>,
    /// The snapshots that its approval was carried to.
    pub carried_to: Vec<Rc<Snapshot>>,
    pub(in crate::model) position: usize,
    pub(in crate::model) briefed: usize,
    pub(in crate::model) unsigned: bool,
}

impl RecordedReview {
    pub fn verdict(&self) -> Option<Verdict> {
        self.review.result().map(|judgement| judgement.verdict)
    }

    pub fn covers(&self, candidate: &Candidate) -> bool {
        [&self.snapshot].into_iter().chain(self.carried_to.iter().rev()).any(|from| self.extends(from, candidate))
    }

    /// The patterns of the files that its reviewer was shown. Empty means all.
    pub fn paths(&self) -> &[String] {
        self.snapshot.candidate.coverage.share(&self.review.reviewer).map_or(&[], |share| &share.paths)
    }

    /// Whether this review, if it holds for `from`, holds for the candidate. A clean replay is not enough for a reviewer
    /// with `paths`, as a rebase over a rename can bring it a file that it never saw.
    pub(in crate::model) fn extends(&self, from: &Snapshot, candidate: &Candidate) -> bool {
        match candidate.coverage.share(&self.review.reviewer) {
            Some(share) => share.paths == self.paths() && (candidate.is(from) || share.same_as.contains(from.change())),
            None => self.paths().is_empty() && candidate.counts_as(from),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Approval {
    /// The event that left the rules met.
    pub event: EventId,
    pub snapshot: Rc<Snapshot>,
    /// Without those whose `paths` the change does not touch, and those for whom a backup stood in.
    pub reviewers: Vec<String>,
    pub backups: Vec<BackupReview>,
    /// The reviews of its manual reviewers, and those that they build on.
    pub submissions: Vec<Submission>,
    /// The checks that passed, or that the change gave no cause to run.
    pub checks: Vec<String>,
    pub accepted_risk: bool,
    pub carried: bool,
    /// As far as this loop knows: a finding in a loop that follows it also ends it.
    pub is_valid: bool,
}

impl Approval {
    /// Everyone whose review it rests on, each once.
    pub fn reviewers_and_backups(&self) -> impl Iterator<Item = &String> {
        self.reviewers.iter().chain(self.backups.iter().map(|review| &review.backup))
    }
}
