//! Reads the candidate from the working tree, a branch or a snapshot, and finds the earlier changes that it replays.

use anyhow::Result;

use super::arrival::needs_restore;
use super::files::{may_rebase, trees, under_review};
use super::shares;
use crate::error::refuse;
use crate::git::{CapturedTree, Oid, oid, replay, worktree};
use crate::hint::tool;
use crate::loops::{Loop, base, delivery, rename};
use crate::model::{Candidate, Change, CommitId, Omission, TreeId};
use crate::util::Paths;

#[derive(Debug, Clone)]
pub struct CurrentChange {
    pub candidate: Candidate,
    pub base: Oid,
    pub head: Option<Oid>,
    pub captured: CapturedTree,
    /// It came from this working tree, not from a snapshot or a branch that is not checked out.
    pub is_here: bool,
}

pub fn capture(current: &Loop<'_>) -> Result<CurrentChange> {
    let (repo, contract) = (current.repo, &current.ledger.contract);
    if repo.top().is_some() && rename::is_checked_out(current)? {
        let head = repo.head()?;
        let exclude = Paths::patterns(&contract.policy.exclude);
        let (owned, base) = (Paths::owned(&contract.paths), || base_at(current, head).ok());
        let left_out = current.ledger.snapshots.iter().flat_map(|snapshot| &snapshot.left_out);
        let logs = left_out.filter(|left| left.why == Omission::OwnOutput).map(|left| left.path.as_str()).collect();
        let taken = worktree::capture_for_loop(repo, head, contract.candidate, &owned, &exclude, &base, &logs)?;
        if !(current.is_named && needs_restore(current, head, taken.tree)?) {
            return candidate_from(current, head, taken, true);
        }
    }

    let newest = current.ledger.newest_snapshot();
    let head = newest.head.as_deref().map(oid).transpose()?;
    let committed = |tree| CapturedTree { tree, untracked: Vec::new(), left_out: Vec::new(), is_whole_worktree: false };
    if let Some(tip) = base::branch_tip_if_newer(current, head)? {
        return candidate_from(current, Some(tip), committed(repo.tree_of(tip)?), false);
    }
    let mut taken = committed(oid(&newest.change().tree)?);
    (taken.untracked, taken.left_out) = (newest.untracked.clone(), newest.left_out.clone());
    match current.ledger.snapshot_in_current_scope() {
        Some(_) => candidate_with_replays(current, oid(&newest.change().base)?, head, taken, false),
        None => candidate_from(current, head, taken, false),
    }
}

/// The base that [`take`] would give, without scanning the working tree unless that can change it.
pub fn current_base(current: &Loop<'_>) -> Result<Oid> {
    if !current.is_named && current.repo.top().is_some() && rename::is_checked_out(current)? {
        return base_at(current, current.repo.head()?);
    }
    Ok(capture(current)?.base)
}

fn base_at(current: &Loop<'_>, head: Option<Oid>) -> Result<Oid> {
    let last = current.ledger.snapshot_in_current_scope().map(|snapshot| oid(&snapshot.change().base)).transpose()?;
    base::base_of(current.repo, &current.ledger.contract.target, &current.branch, head, last)
}

fn candidate_from(current: &Loop<'_>, head: Option<Oid>, taken: CapturedTree, is_here: bool) -> Result<CurrentChange> {
    candidate_with_replays(current, base_at(current, head)?, head, taken, is_here)
}

/// The candidate for a tree on a base, with the earlier changes of which it is a clean replay.
pub fn candidate_with_replays(
    current: &Loop<'_>,
    base: Oid,
    head: Option<Oid>,
    taken: CapturedTree,
    is_here: bool,
) -> Result<CurrentChange> {
    let change = Change {
        base: CommitId::new(base),
        tree: TreeId::new(taken.tree),
        paths: current.ledger.contract.paths.clone(),
    };
    let mut replays = Vec::new();
    for earlier in current.ledger.replay_candidates() {
        if *earlier != change && is_replay(current, earlier, &change)? {
            replays.push(earlier.clone());
        }
    }
    let coverage = shares::coverage(current, &change, &replays)?;
    Ok(CurrentChange { candidate: Candidate { change, replays, coverage }, base, head, captured: taken, is_here })
}

fn is_replay(current: &Loop<'_>, earlier: &Change, now: &Change) -> Result<bool> {
    let ((old_base, old_tree), (base, tree)) = (trees(current, earlier)?, trees(current, now)?);
    // A change that the target already contains replays to an empty change, which nobody reviewed.
    if (base == tree && old_base != old_tree) || replay::cleanly(current.repo, old_base, old_tree, base)? != Some(tree)
    {
        return Ok(false);
    }
    if earlier.paths != now.paths {
        let seen = Paths::owned(&earlier.paths);
        if !under_review(current, now)?.iter().all(|changed| seen.contains(&changed.name)) {
            return Ok(false);
        }
    }
    Ok(old_base == base || may_rebase(current))
}

/// The loop was delivered, and the branch holds new work, which has no loop.
pub fn has_new_work_after_delivery(current: &Loop<'_>) -> Result<bool> {
    Ok(delivery::is_delivered(current)?
        && capture(current).is_ok_and(|work| holds_new_work(current, &work).unwrap_or(true)))
}

pub fn holds_new_work(current: &Loop<'_>, work: &CurrentChange) -> Result<bool> {
    if current.ledger.approval_of(&work.candidate).is_some() {
        return Ok(false);
    }
    let tip = delivery::tip_of(current.repo, &current.ledger.contract.target, &current.branch)?.unwrap_or(work.base);
    let ((base, tree), target) = (trees(current, &work.candidate.change)?, current.repo.tree_of(tip)?);
    Ok(replay::cleanly(current.repo, base, tree, target)? != Some(target))
}

/// The candidate, unless it is empty or has a file that nobody would review.
pub fn to_review(current: &Loop<'_>) -> Result<CurrentChange> {
    let work = capture(current)?;
    if under_review(current, &work.candidate.change)?.is_empty() {
        let target = &current.ledger.contract.target;
        if work.is_here && needs_restore(current, work.head, work.captured.tree)? {
            refuse!("the work under review is in another clone's snapshot", "bring it here with ", tool!(Restore));
        }
        refuse!(
            "nothing is left to review against {target}",
            "end the loop with ",
            tool!(Abandon, "-m WHY"),
            ", or give it an older base with ",
            tool!(Amend, "--base REV -m WHY")
        );
    }
    shares::require_covered(current, &work.candidate)?;
    Ok(work)
}
