//! The candidate: the work at hand, how it relates to earlier snapshots, and its freezing into a new one.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::load_config::REPOSITORY_FILE;
use super::{Loop, base, shares};
use crate::error::refuse;
use crate::git::{
    CapturedTree, Changed, Commit, Oid, Patch, branches, diff, history, oid, patch, remotes, replay, worktree,
};
use crate::hint::tool;
use crate::model::{Body, Candidate, Change, CommitId, DiffSize, EventId, Snapshot, TreeId};
use crate::util::Paths;

/// Files that tools write and nobody reads.
const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "deno.lock",
    "poetry.lock",
    "uv.lock",
    "pdm.lock",
    "Pipfile.lock",
    "pixi.lock",
    "go.sum",
    "go.work.sum",
    "Gemfile.lock",
    "composer.lock",
    "flake.lock",
    "mix.lock",
    "pubspec.lock",
    "Podfile.lock",
    "Package.resolved",
    "packages.lock.json",
    "gradle.lockfile",
    ".terraform.lock.hcl",
];
/// Paths in one list of a snapshot event, which must stay small.
pub(super) const LISTED: usize = 1000;

#[derive(Debug, Clone)]
pub struct CurrentChange {
    pub candidate: Candidate,
    pub base: Oid,
    pub head: Option<Oid>,
    pub taken: CapturedTree,
    /// It came from this working tree, not from a snapshot or a branch that is not checked out.
    pub is_here: bool,
}

pub fn take(current: &Loop<'_>) -> Result<CurrentChange> {
    let (repo, contract) = (current.repo, &current.ledger.contract);
    if repo.top().is_some() && branches::current(repo)? == current.branch {
        let head = repo.head()?;
        let exclude = Paths::patterns(&contract.policy.exclude);
        let taken = worktree::capture_tree(repo, head, contract.candidate, &Paths::owned(&contract.paths), &exclude)?;
        if !(current.is_named && needs_restore(current, head, taken.tree)?) {
            return candidate_from(current, head, taken, true);
        }
    }

    let newest = current.ledger.newest_snapshot();
    let head = newest.head.as_deref().map(oid).transpose()?;
    let committed = |tree| CapturedTree { tree, untracked: Vec::new(), left_out: Vec::new(), is_whole_worktree: false };
    if let Some(tip) = branch_tip_if_newer(current, head)? {
        return candidate_from(current, Some(tip), committed(repo.tree_of(tip)?), false);
    }
    let mut taken = committed(oid(&newest.change().tree)?);
    (taken.untracked, taken.left_out) = (newest.untracked.clone(), newest.left_out.clone());
    match current.ledger.snapshot_in_current_scope() {
        Some(_) => candidate_with_replays(current, oid(&newest.change().base)?, head, taken, false),
        None => candidate_from(current, head, taken, false),
    }
}

/// The branch's tip, if it has moved on from `head`.
pub(super) fn branch_tip_if_newer(current: &Loop<'_>, head: Option<Oid>) -> Result<Option<Oid>> {
    let repo = current.repo;
    let contains = |newer: Oid, older: Oid| history::is_ancestor(repo, older, newer);
    if let Some(local) = branches::find(repo, None, &current.branch)? {
        return Ok(Some(local.tip).filter(|&tip| !head.is_some_and(|head| contains(head, tip).unwrap_or(false))));
    }
    let remote =
        remotes::main(repo).map(|remote| branches::find(repo, Some(&remote), &current.branch)).transpose()?.flatten();
    let is_past = |&tip: &Oid| head.is_some_and(|head| head != tip && contains(tip, head).unwrap_or(false));
    Ok(remote.map(|remote| remote.tip).filter(is_past))
}

/// Another clone's snapshot is ahead of this working tree, which has no work of its own.
pub fn needs_restore(current: &Loop<'_>, head: Option<Oid>, tree: Oid) -> Result<bool> {
    let Some(newest) = current.ledger.snapshots.last() else { return Ok(false) };
    let (head, commit) = (head.unwrap_or(current.repo.empty_tree()), oid(&newest.commit)?);
    let is_clean = !current.store.refs.is_own && tree == current.repo.tree_of(head)?;
    let is_stale = || {
        head != commit
            && fs::read_to_string(arrival_note(current)).is_ok_and(|arrived| arrived == *newest.id)
            && current
                .ledger
                .snapshots
                .iter()
                .any(|earlier| oid(&earlier.change().tree).is_ok_and(|earlier| earlier == tree))
    };
    Ok((is_clean || is_stale())
        && tree != oid(&newest.change().tree)?
        && history::is_ancestor(current.repo, head, commit)?)
}

/// Names a snapshot that came from another clone and was never restored here. Only this tells files that have
/// fallen behind from an edit that was undone on purpose. It serves a hint, so a failure to write it is no error.
fn arrival_note(current: &Loop<'_>) -> PathBuf {
    current.repo.own_dir().join(format!("arrived-{}", current.id()))
}

pub(super) fn note_arrival(current: &Loop<'_>) {
    _ = fs::create_dir_all(current.repo.own_dir());
    _ = fs::write(arrival_note(current), &*current.ledger.newest_snapshot().id);
}

pub(super) fn forget_arrival(current: &Loop<'_>) {
    _ = fs::remove_file(arrival_note(current));
}

/// The base of [`work`], without a scan of the working tree where it has no say.
pub fn current_base(current: &Loop<'_>) -> Result<Oid> {
    if !current.is_named && current.repo.top().is_some() && branches::current(current.repo)? == current.branch {
        return base_at(current, current.repo.head()?);
    }
    Ok(take(current)?.base)
}

fn base_at(current: &Loop<'_>, head: Option<Oid>) -> Result<Oid> {
    let last = current.ledger.snapshot_in_current_scope().map(|snapshot| oid(&snapshot.change().base)).transpose()?;
    base::base_of(current.repo, &current.ledger.contract.target, &current.branch, head, last)
}

fn candidate_from(current: &Loop<'_>, head: Option<Oid>, taken: CapturedTree, is_here: bool) -> Result<CurrentChange> {
    candidate_with_replays(current, base_at(current, head)?, head, taken, is_here)
}

/// The work that these files are on this base.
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
    Ok(CurrentChange { candidate: Candidate { change, replays, coverage }, base, head, taken, is_here })
}

/// The trees of a change's base and of its result.
pub fn trees(current: &Loop<'_>, change: &Change) -> Result<(Oid, Oid)> {
    Ok((current.repo.tree_of(oid(&change.base)?)?, oid(&change.tree)?))
}

fn is_replay(current: &Loop<'_>, earlier: &Change, now: &Change) -> Result<bool> {
    let ((old_base, old_tree), (base, tree)) = (trees(current, earlier)?, trees(current, now)?);
    // A change that the target has swallowed replays to nothing, and nothing was not what anyone reviewed.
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

/// Where the gate takes no replay, a rebased change must be able to get a review of its own.
pub(super) fn may_rebase(current: &Loop<'_>) -> bool {
    let default = branches::default(current.repo).ok().flatten().map(|default| default.tip);
    super::load_config::at_commit(current.repo, default).map_or(true, |config| config.gate.allow_rebase)
}

fn owned_changes(current: &Loop<'_>, old: Oid, new: Oid, change: &Change) -> Result<Vec<Changed>> {
    let owned = Paths::owned(&change.paths);
    let mut changes = diff::changes(current.repo, old, new)?;
    changes.retain(|changed| owned.contains(&changed.name));
    Ok(changes)
}

/// What a reviewer who has seen none of it is shown.
pub fn under_review(current: &Loop<'_>, change: &Change) -> Result<Vec<Changed>> {
    let (base, tree) = trees(current, change)?;
    let mut changes = owned_changes(current, base, tree, change)?;
    if current.ledger.contract.whole {
        // The files as they stand, and then the edits: what was taken out of a file is reviewed too.
        changes.retain(|changed| changed.old.is_some());
        changes.splice(..0, owned_changes(current, current.repo.empty_tree(), tree, change)?);
    }
    Ok(changes)
}

/// What is new to someone who has read `earlier`. A file that conflicts with a moved base comes in full.
pub fn delta(current: &Loop<'_>, earlier: &Change, now: &Change) -> Result<Vec<Changed>> {
    let ((old_base, old_tree), (base, tree)) = (trees(current, earlier)?, trees(current, now)?);
    let seen = replay::what_applies(current.repo, old_base, old_tree, base)?;
    let mut delta = owned_changes(current, seen, tree, now)?;
    if old_base != base {
        // After a conflict the replay can hold stray files that are in neither the base nor the change.
        let mut real = HashSet::new();
        for other in [diff::changes(current.repo, base, tree)?, diff::changes(current.repo, old_base, old_tree)?] {
            real.extend(other.into_iter().map(|changed| changed.path));
        }
        let is_in_base =
            |changed: &Changed| current.repo.entry_at(base, &changed.path).is_ok_and(|entry| entry.is_some());
        delta.retain(|changed| real.contains(&changed.path) || is_in_base(changed));
    }
    Ok(delta)
}

/// Tells the patches that reviewers get by name and size only.
pub fn summarizer(current: &Loop<'_>) -> impl Fn(&Patch) -> bool + use<> {
    let (locks, configured) = (Paths::patterns(LOCK_FILES), Paths::patterns(&current.ledger.contract.policy.summarize));
    move |patch| {
        let is_lock = patch.name.rsplit('/').next().is_some_and(|name| locks.contains(name));
        // The config that hides files from reviewers cannot hide itself.
        patch.binary
            || (patch.renamed_from.is_none()
                && patch.name != REPOSITORY_FILE
                && (is_lock || configured.contains(&patch.name)))
    }
}

/// The size of a change, and the files in it that are summarized.
pub fn diff_stats(current: &Loop<'_>, change: &Change) -> Result<(DiffSize, Vec<String>)> {
    let is_summarized = summarizer(current);
    let (mut size, mut summarized, mut counted) = (DiffSize::default(), Vec::new(), HashSet::new());
    for patch in patch::of_files(current.repo, &under_review(current, change)?) {
        let patch = patch?;
        if counted.insert(patch.name.clone()) {
            size = DiffSize {
                files: size.files + 1,
                added: size.added + patch.added,
                removed: size.removed + patch.removed,
            };
            summarized.extend(is_summarized(&patch).then_some(patch.name));
        }
    }
    Ok((size, summarized))
}

/// The snapshot of this work: the newest if that is it, or else one that is staged now.
pub fn record_snapshot(current: &mut Loop<'_>, work: &CurrentChange) -> Result<Rc<Snapshot>> {
    let head = work.head.map(CommitId::new);
    let knows_replays =
        |newest: &Snapshot| work.candidate.replays.iter().all(|change| newest.candidate.replays.contains(change));
    if let Some(newest) = current.ledger.snapshot_in_current_scope()
        && work.candidate.is(newest)
        && newest.head == head
        && knows_replays(newest)
        && newest.candidate.coverage.includes(&work.candidate.coverage)
    {
        return Ok(newest.clone());
    }
    let snapshot = build_snapshot(current, work)?;
    current.stage(Body::Snapshot(snapshot))?;
    Ok(current.ledger.newest_snapshot().clone())
}

/// The snapshot that this work would be.
pub fn build_snapshot(current: &Loop<'_>, work: &CurrentChange) -> Result<Snapshot> {
    let (base, tree) = trees(current, &work.candidate.change)?;
    let commit = match work.head {
        Some(head) if current.repo.tree_of(head)? == tree => head,
        head => {
            let message = "Uncommitted work, frozen for review\n".to_owned();
            current.repo.write_commit(&Commit { tree, parents: head.into_iter().collect(), message })?
        }
    };
    let (size, summarized) = diff_stats(current, &work.candidate.change)?;
    let config_in = |tree| current.repo.entry_at(tree, REPOSITORY_FILE.as_bytes());
    Ok(Snapshot {
        id: EventId::default(),
        candidate: work.candidate.clone(),
        commit: CommitId::new(commit),
        head: work.head.map(CommitId::new),
        size,
        untracked: work.taken.untracked.iter().take(LISTED).cloned().collect(),
        left_out: work.taken.left_out.iter().take(LISTED).cloned().collect(),
        summarized: summarized.into_iter().take(LISTED).collect(),
        edits_config: config_in(base)? != config_in(tree)?,
        published: base::is_published(current, commit)?,
    })
}

/// The loop was delivered, and the branch holds new work, which has no loop.
pub fn has_new_work_after_delivery(current: &Loop<'_>) -> Result<bool> {
    Ok(base::is_delivered(current)? && take(current).is_ok_and(|work| holds_new_work(current, &work).unwrap_or(true)))
}

pub fn holds_new_work(current: &Loop<'_>, work: &CurrentChange) -> Result<bool> {
    if current.ledger.approval_of(&work.candidate).is_some() {
        return Ok(false);
    }
    let tip = base::tip_of(current.repo, &current.ledger.contract.target, &current.branch)?.unwrap_or(work.base);
    let ((base, tree), target) = (trees(current, &work.candidate.change)?, current.repo.tree_of(tip)?);
    Ok(replay::cleanly(current.repo, base, tree, target)? != Some(target))
}

/// The candidate, unless it is empty or has a file that nobody would review.
pub fn to_review(current: &Loop<'_>) -> Result<CurrentChange> {
    let work = take(current)?;
    if under_review(current, &work.candidate.change)?.is_empty() {
        let target = &current.ledger.contract.target;
        if work.is_here && needs_restore(current, work.head, work.taken.tree)? {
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
