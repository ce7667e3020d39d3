//! Decides which approvals are still valid, given the other loops of their branch.
//!
//! Loops are linked: each names those that it follows. A material finding in a loop ends the approvals of all loops
//! before it, and so does a successor that is missing or unreadable. Two clones can also start loops on one branch at
//! the same time ("twins"). These have no order, so a material finding in either ends the approvals of the other, until
//! the loop that found it is delivered.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::git::{Oid, Repo, oid};
use crate::loops::Loop;
use crate::model::ledger::check_results;
use crate::model::{Approval, EventId, Receipt, TreeId};
use crate::store;
use crate::store::LoopRefs;

/// What the gate needs of a loop.
#[derive(Debug, Clone)]
pub struct LoopSummary {
    pub refs: LoopRefs,
    pub branch: String,
    /// Loops in different detached worktrees are no twins.
    detached_in: Option<String>,
    pub follows: Vec<String>,
    pub followed_by: BTreeSet<String>,
    pub ever_blocked: bool,
    /// Newest first.
    pub approvals: Vec<Approval>,
    /// The loop's own failed checks. [`not_ended`] adds those of later loops and of twins.
    pub failures: Vec<Failure>,
}

/// A required check that is known to have failed on a tree.
#[derive(Debug, Clone)]
pub struct Failure {
    pub tree: TreeId,
    pub check: String,
    /// The loop that ran it.
    pub id: String,
    pub runs: Vec<EventId>,
    /// That loop can run it again.
    pub is_live: bool,
}

impl Failure {
    pub fn all_in(found: &Loop<'_>) -> Vec<Self> {
        let is_live = found.ledger.abandoned.is_none() && found.ledger.followed_by.is_empty();
        let failure = |(tree, check): (&TreeId, &str)| Self {
            tree: tree.to_owned(),
            check: check.to_owned(),
            id: found.id().to_owned(),
            runs: check_results::failed_runs(&found.ledger, check, tree).cloned().collect(),
            is_live,
        };
        check_results::failed_trees(&found.ledger).map(failure).collect()
    }

    /// None of a loop that another follows, as that one runs the checks for itself.
    pub fn unless_followed(found: &Loop<'_>) -> Vec<Self> {
        if found.ledger.followed_by.is_empty() { Self::all_in(found) } else { Vec::new() }
    }

    pub fn is_on(&self, tree: Oid) -> bool {
        oid(&self.tree).is_ok_and(|failed| failed == tree)
    }
}

impl LoopSummary {
    pub fn of(found: &Loop<'_>) -> Self {
        let ledger = &found.ledger;
        Self {
            refs: found.store.refs.clone(),
            branch: found.branch.clone(),
            detached_in: ledger.contract.detached_in().map(str::to_owned),
            follows: ledger.contract.follows.clone(),
            followed_by: ledger.followed_by.clone(),
            ever_blocked: ledger.ever_blocked,
            approvals: ledger.approvals.iter().rev().filter(|approval| approval.is_valid).cloned().collect(),
            failures: Failure::all_in(found),
        }
    }

    /// What a receipt tells of a loop that may not be here: its place among the others.
    pub fn of_receipt(receipt: &Receipt) -> Self {
        let (followed_by, approvals, failures) = Default::default();
        Self {
            refs: LoopRefs { id: receipt.loop_id.clone(), ..LoopRefs::default() },
            branch: receipt.branch.clone(),
            detached_in: receipt.detached_in.clone(),
            follows: receipt.follows.clone(),
            followed_by,
            ever_blocked: false,
            approvals,
            failures,
        }
    }

    /// Nobody knows what a damaged loop found, so it ends the approvals of those that it follows.
    pub fn of_damaged(repo: &Repo, refs: LoopRefs) -> Self {
        let follows = store::read_contract(repo, &refs).map(|contract| contract.follows).unwrap_or_default();
        let (branch, followed_by, approvals, failures) = Default::default();
        Self { refs, branch, detached_in: None, follows, followed_by, ever_blocked: true, approvals, failures }
    }
}

/// By a loop's id, the ids of those that it follows.
type Links<'a> = HashMap<&'a str, HashSet<&'a str>>;

/// The loops whose approvals no other loop has ended. `is_pending` tells one that can be read and is not delivered.
pub fn not_ended(loops: Vec<LoopSummary>, is_pending: impl Fn(&LoopSummary) -> bool) -> Vec<LoopSummary> {
    let by_id: HashMap<&str, &LoopSummary> = loops.iter().map(|summary| (summary.refs.id.as_str(), summary)).collect();
    let mut earlier = Links::new();
    for summary in &loops {
        earlier.entry(&summary.refs.id).or_default().extend(summary.follows.iter().map(String::as_str));
        for next in &summary.followed_by {
            earlier.entry(next).or_default().insert(&summary.refs.id);
        }
    }
    let followed: HashSet<&str> = earlier.values().flatten().copied().collect();

    // A successor that is not here may have found anything.
    let blocked = earlier.iter().filter(|(id, _)| by_id.get(*id).is_none_or(|summary| summary.ever_blocked));
    let mut ended: Vec<&str> = blocked.flat_map(|(_, earlier)| earlier).copied().collect();

    // Loops that began apart cannot be ordered, so whatever one side found counts as found after the other's approval.
    let mut twins: HashMap<&str, HashSet<&str>> = HashMap::new();
    for summary in loops.iter().filter(|summary| !followed.contains(summary.refs.id.as_str())) {
        twins.entry(summary.detached_in.as_ref().unwrap_or(&summary.branch)).or_default().insert(&summary.refs.id);
    }
    for group in twins.values().chain(earlier.values()).filter(|group| group.len() > 1) {
        for &id in group {
            let own = lineage(&earlier, [id], |_| true);
            // Each loop is tested by itself: a delivered loop may follow one whose finding was never fixed.
            let apart = lineage(&earlier, group.iter().copied(), |id| !own.contains(id));
            if apart.iter().filter_map(|id| by_id.get(id)).any(|other| other.ever_blocked && is_pending(other)) {
                ended.push(id);
            }
        }
    }
    let ended = lineage(&earlier, ended, |_| true);
    let stands = |summary: &&LoopSummary| !ended.contains(summary.refs.id.as_str());
    // A loop runs its checks for itself, so the failures of the loops that it follows are out of date.
    let failing: Vec<&LoopSummary> = loops.iter().filter(|summary| !summary.failures.is_empty()).collect();
    let with_failures = |summary: &LoopSummary| {
        if failing.is_empty() {
            return summary.clone();
        }
        let before = lineage(&earlier, earlier[summary.refs.id.as_str()].iter().copied(), |id| id != summary.refs.id);
        let others = failing.iter().filter(|other| !before.contains(other.refs.id.as_str()));
        LoopSummary { failures: others.flat_map(|other| other.failures.clone()).collect(), ..summary.clone() }
    };
    loops.iter().filter(stands).map(with_failures).collect()
}

/// These loops and all that they follow, directly or not. The walk stops at a loop for which `counts` is false.
fn lineage<'a>(
    earlier: &Links<'a>,
    ids: impl IntoIterator<Item = &'a str>,
    counts: impl Fn(&str) -> bool,
) -> HashSet<&'a str> {
    let (mut queue, mut found) = (Vec::from_iter(ids), HashSet::new());
    while let Some(id) = queue.pop() {
        if counts(id) && found.insert(id) {
            queue.extend(earlier.get(id).into_iter().flatten());
        }
    }
    found
}
