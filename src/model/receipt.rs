//! What travels with a push in place of a loop: receipts, their withdrawals, objections and overrides.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Approval, BackupReview, Body, Candidate, CommitId, Contract, EventId, Ledger, Person, RecordedReview, TreeId,
};

/// Hex digits of an event's id in [`Receipt::seen`].
const SEEN_LENGTH: usize = 12;

/// All that `[gate]` asks about an approval, whether a loop or a receipt tells it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ApprovalFacts {
    pub base: CommitId,
    pub tree: TreeId,
    /// The loop's paths. Empty means all.
    pub paths: Vec<String>,
    pub reviewers: Vec<String>,
    pub backups: Vec<BackupReview>,
    /// For each reviewer with `paths`, the patterns of the files that it was shown.
    pub shares: BTreeMap<String, Vec<String>>,
    pub submissions: Vec<Submission>,
    pub checks: Vec<String>,
    pub accepted_risk: bool,
    pub carried: bool,
}

impl ApprovalFacts {
    /// Everyone whose review it rests on, each once.
    pub fn readers(&self) -> BTreeSet<&String> {
        self.reviewers.iter().chain(self.backups.iter().map(|review| &review.backup)).collect()
    }
}

/// A manual reviewer's review, and who submitted it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub reviewer: String,
    pub by: Person,
    pub review: EventId,
    /// The review that it builds on. Its reader was shown only what changed after that one.
    pub since: Option<EventId>,
    pub base: CommitId,
    pub tree: TreeId,
}

impl Submission {
    pub fn of(recorded: &RecordedReview) -> Self {
        let change = recorded.snapshot.change();
        Self {
            reviewer: recorded.review.reviewer.clone(),
            by: Person(recorded.event.by.clone()),
            review: recorded.event.id.clone(),
            since: recorded.review.since.clone(),
            base: change.base.clone(),
            tree: change.tree.clone(),
        }
    }
}

impl Approval {
    /// Whether the two differ at most in the event that granted them.
    pub fn says_the_same(&self, other: &Self) -> bool {
        *self == Self { event: self.event.clone(), ..other.clone() }
    }

    pub fn facts(&self) -> ApprovalFacts {
        let (change, shares) = (self.snapshot.change(), &self.snapshot.candidate.coverage.shares);
        ApprovalFacts {
            base: change.base.clone(),
            tree: change.tree.clone(),
            paths: change.paths.clone(),
            reviewers: self.reviewers.clone(),
            backups: self.backups.clone(),
            shares: shares.iter().map(|share| (share.reviewer.clone(), share.paths.clone())).collect(),
            submissions: self.submissions.clone(),
            checks: self.checks.clone(),
            accepted_risk: self.accepted_risk,
            carried: self.carried,
        }
    }
}

/// One approval, without its loop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    #[serde(rename = "loop")]
    pub loop_id: String,
    /// This, `detached_in` and `follows` place the loop among others, whose findings can end its approvals.
    pub branch: String,
    pub detached_in: Option<String>,
    pub follows: Vec<String>,
    /// The event that granted the approval.
    pub approval: EventId,
    /// The starts of the ids of the reviews and decisions that this event had seen.
    pub seen: BTreeSet<String>,
    #[serde(flatten)]
    pub facts: ApprovalFacts,
    /// `base` and `tree` are a clean replay of the change that was approved.
    pub rebased: bool,
    /// The withdrawals that no longer held in a clone that had all their events.
    pub overrules: BTreeSet<CommitId>,
    /// The text of the signed state commit that recorded the approval, then that of each state commit under it.
    pub signed_commits: Vec<String>,
}

impl Receipt {
    /// It is the same in every clone and at any later time, so that a signature can cover it. For that, `contract` is
    /// the one that the loop started with.
    pub fn of(loop_id: &str, contract: &Contract, ledger: &Ledger, approval: &Approval) -> Self {
        let granted = ledger.position_of[&approval.event];
        let seen = ledger.events.iter().enumerate().filter(|(position, event)| {
            matches!(event.body, Body::Review(_) | Body::Decision(_)) && ledger.causality.has_seen(granted, *position)
        });
        Self {
            loop_id: loop_id.to_owned(),
            branch: contract.branch.clone(),
            detached_in: contract.detached_in().map(str::to_owned),
            follows: contract.follows.clone(),
            approval: approval.event.clone(),
            seen: seen.map(|(_, event)| start_of(&event.id).to_owned()).collect(),
            facts: approval.facts(),
            rebased: false,
            overrules: BTreeSet::new(),
            signed_commits: Vec::new(),
        }
    }

    /// Whether a copy of the loop that lacks the approval knows of something that would end it.
    pub fn is_ended_by(&self, ledger: &Ledger) -> bool {
        let material = ledger.findings.iter().filter(|finding| finding.is_material());
        let mut updates = material.flat_map(|finding| &finding.history);
        ledger.abandoned.is_some()
            || updates.any(|update| !self.seen.contains(start_of(&ledger.events[update.event].id)))
    }
}

fn start_of(id: &EventId) -> &str {
    id.get(..SEEN_LENGTH).unwrap_or(id)
}

/// Takes an approval back, in every clone that does not know better.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Withdrawal {
    #[serde(rename = "loop")]
    pub loop_id: String,
    pub approval: EventId,
    /// The approval stands, but not for this tree.
    pub only_for: Option<TreeId>,
    /// By loop, the newest events that the writer had, or with `only_for` the runs that failed. A clone that has them
    /// all can judge for itself.
    pub events: BTreeMap<String, Vec<EventId>>,
}

impl Withdrawal {
    pub fn withdraws_the_same(&self, other: &Self) -> bool {
        (&self.approval, &self.only_for) == (&other.approval, &other.only_for)
    }
}

/// Keeps a tree from passing as a merge, a replay or an exempt change, in clones that lack the loop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Objection {
    #[serde(rename = "loop")]
    pub loop_id: String,
    pub tree: TreeId,
    pub fault: Fault,
    /// The events behind the fault, so a new finding or failure makes a new record. A clone that has them all can judge
    /// for itself.
    pub events: BTreeSet<EventId>,
}

/// What a loop holds against a tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// A material finding was open on it.
    Finding,
    /// It is a clean rebase of this other tree, on which a finding still blocks.
    FindingBeforeRebase(TreeId),
    FailedCheck(String),
}

/// Says that a loop no longer holds an objection.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lifting {
    #[serde(rename = "loop")]
    pub loop_id: String,
    pub tree: TreeId,
    /// The commit that records the objection.
    pub objection: CommitId,
}

/// A person's decision to let a tree through unreviewed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    pub base: CommitId,
    pub tree: TreeId,
    pub by: Person,
    pub at: String,
    pub why: String,
}

impl std::fmt::Display for Override {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (by, tree) = (&self.by.0, crate::util::short(&self.tree));
        write!(f, "{by} let tree {tree} through unreviewed, by an override: {}", self.why)
    }
}

impl Ledger {
    /// The reviews of this candidate by manual reviewers, and the earlier ones that they build on.
    pub fn submissions_for(&self, candidate: &Candidate) -> Vec<Submission> {
        let manual = self.reviewers_and_backups().filter(|spec| spec.manual);
        let newest = manual.flat_map(|spec| self.newest_reviews(&spec.name)).filter(|review| review.covers(candidate));
        let builds_on = |later: &&RecordedReview| {
            self.review(later.review.since.as_ref()?).filter(|earlier| earlier.position < later.position)
        };
        newest.flat_map(|review| std::iter::successors(Some(review), builds_on)).map(Submission::of).collect()
    }

    /// Whether a review came through `submit`, which answers a brief that was printed.
    pub fn was_submitted(&self, recorded: &RecordedReview) -> bool {
        matches!(&self.events[recorded.briefed].body, Body::Round(start) if start.issued.is_some())
    }

    pub fn has_event(&self, id: &EventId) -> bool {
        self.position_of.contains_key(id)
    }
}
