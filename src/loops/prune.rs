//! Deletes delivered loops and compacts abandoned ones, where that changes no answer of the gate.
//!
//! Each loop first gets an action of its own. A loop that is to be deleted is then kept if a remaining loop needs it:
//! one that is stacked on the commits that it approved, or an earlier one whose approval would end or come back without
//! it. Keeping one loop can make another needed, so this repeats until nothing changes.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Loop, UnreadableLoop, all_loops, candidate, delivery, load_config, lock, nesting};
use crate::git::{Oid, Repo, branches, diff, history, oid, remotes, replay};
use crate::store::{Compaction, LoopRefs};
use crate::util::{pluralize, short};

#[derive(Debug, Default)]
pub struct Pruning {
    pub dropped: Vec<Pruned>,
    pub cut: Vec<Pruned>,
    /// Finished, and still needed.
    pub kept: Vec<Pruned>,
    pub damaged: Vec<UnreadableLoop>,
}

#[derive(Debug, Serialize)]
pub struct Pruned {
    #[serde(rename = "loop")]
    pub id: String,
    pub branch: String,
    pub reason: String,
}

/// What the plan needs of a loop, so that thousands need not be held whole.
struct PruneSummary {
    refs: LoopRefs,
    branch: String,
    follows: Vec<String>,
    followed_by: BTreeSet<String>,
    ever_blocked: bool,
    has_approval: bool,
    /// The paths in which its base differs from the default branch's history: other loops' approvals cover those.
    rests_on: HashSet<String>,
    action: PruneAction,
}

enum PruneAction {
    Live,
    Abandoned,
    /// With the paths that its approvals change.
    Drop(HashSet<String>),
    Keep(String),
}

/// `only` is the id of the one loop to prune. Nothing is changed unless `apply` is set.
pub fn prune(repo: &Repo, only: Option<&str>, apply: bool) -> Result<Pruning> {
    if apply {
        nesting::refuse_inside_child(repo)?;
    }
    let default = trusted_default(repo)?;
    // Compacting writes a new commit. If that is unsigned, the links to other loops lose their signatures.
    let loses_signatures = !repo.config_is_true("commit.gpgSign")
        && load_config::at_commit(repo, default).is_ok_and(|config| config.gate.require_signed);
    let (mut pruning, mut summaries) = (Pruning::default(), Vec::new());
    for found in all_loops(repo)? {
        match found {
            Ok(found) => summaries.push(summarize(&found, default, only)),
            Err(damaged) => pruning.damaged.push(damaged),
        }
    }
    while let Some((index, reason)) = first_needed(&summaries) {
        summaries[index].action = PruneAction::Keep(reason);
    }

    for PruneSummary { refs, branch, action, .. } in
        summaries.into_iter().filter(|summary| only.is_none_or(|id| id == summary.refs.id))
    {
        let id = refs.id.clone();
        let entry = |reason: String| Pruned { id: id.clone(), branch: branch.clone(), reason };
        match action {
            PruneAction::Live => {}
            PruneAction::Keep(reason) => pruning.kept.push(entry(reason)),
            PruneAction::Drop(_) => {
                let found = Loop::read(repo, refs)?;
                // Another command may have brought it back to life since the plan was made.
                if !delivery::is_delivered(&found)? {
                    continue;
                }
                if only.is_none() && holds_later_work(&found, default).unwrap_or(true) {
                    pruning.kept.push(entry(later_work(&id)));
                } else {
                    if apply {
                        candidate::forget_arrival(&found);
                        found.store.remove().with_context(|| format!("cannot drop loop {id}"))?;
                    }
                    pruning.dropped.push(entry("delivered".to_owned()));
                }
            }
            PruneAction::Abandoned if loses_signatures => {
                pruning
                    .kept
                    .push(entry("the gate requires signed state, and commit.gpgSign is not set here".to_owned()));
            }
            PruneAction::Abandoned => {
                let mut found = Loop::read(repo, refs)?;
                if let Some(Compaction { ledger, dropped }) = found.store.plan_compaction(&found.ledger)? {
                    if apply {
                        found.ledger = ledger;
                        let summary = format!("review-loop {}: prune", short(&id));
                        found.store.compact(&summary, &found.ledger.events, &found.plain_ledger())?;
                    }
                    pruning.cut.push(entry(format!("abandoned; {} less", pluralize(dropped, "file"))));
                }
            }
        }
    }
    Ok(pruning)
}

/// The default branch's tip. The gate does not trust a local branch that has yet to be pushed.
pub(super) fn trusted_default(repo: &Repo) -> Result<Option<Oid>> {
    let is_trusted =
        |remote: &Option<String>| remote.is_some() || repo.top().is_none() || remotes::list(repo).is_empty();
    Ok(branches::default(repo)?.filter(|default| is_trusted(&default.remote)).map(|default| default.tip))
}

fn later_work(id: &str) -> String {
    format!("a snapshot holds work from after its approval; `--loop {}` drops it all the same", short(id))
}

/// A loop that is planned to go, though the approval of one that stays depends on it.
fn first_needed(summaries: &[PruneSummary]) -> Option<(usize, String)> {
    let index_of: HashMap<&str, usize> =
        summaries.iter().enumerate().map(|(index, summary)| (&*summary.refs.id, index)).collect();
    let mut successors: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, summary) in summaries.iter().enumerate() {
        summary.follows.iter().for_each(|earlier| successors.entry(earlier).or_default().push(index));
    }
    for stays in summaries.iter().filter(|summary| matches!(summary.action, PruneAction::Live | PruneAction::Keep(_))) {
        let id = short(&stays.refs.id);
        let supports = |other: &PruneSummary| matches!(&other.action, PruneAction::Drop(paths) if !paths.is_disjoint(&stays.rests_on));
        if !stays.rests_on.is_empty()
            && let Some(index) = summaries.iter().position(supports)
        {
            return Some((index, format!("loop {id} is stacked on the commits that it approved")));
        }
        // The gate assumes that a missing successor found something, but only if the earlier loop links to it.
        let (mut queue, mut seen) = (Vec::from_iter(stays.has_approval.then_some(stays)), HashSet::new());
        while let Some(earlier) = queue.pop() {
            let linked = earlier.followed_by.iter().filter_map(|next| index_of.get(next.as_str()));
            for &index in linked
                .chain(successors.get(&*earlier.refs.id).into_iter().flatten())
                .filter(|&&index| seen.insert(index))
            {
                let next = &summaries[index];
                if next.ever_blocked && earlier.followed_by.contains(&next.refs.id) {
                    continue;
                }
                if matches!(next.action, PruneAction::Drop(_)) {
                    return Some((index, format!("whether the approval of loop {id} stands depends on it")));
                }
                queue.push(next);
            }
        }
    }
    None
}

fn summarize(current: &Loop<'_>, default: Option<Oid>, only: Option<&str>) -> PruneSummary {
    let ledger = &current.ledger;
    let action = || -> Result<PruneAction> {
        Ok(if ledger.abandoned.is_some() {
            PruneAction::Abandoned
        } else if only.is_some_and(|id| id != current.id())
            || lock::is_running(current)
            || !delivery::is_delivered(current)?
        {
            PruneAction::Live
        } else if only.is_none() && holds_later_work(current, default)? {
            PruneAction::Keep(later_work(current.id()))
        } else if has_reached(current, default)? {
            PruneAction::Drop(approved_paths(current)?)
        } else {
            PruneAction::Keep("its change has yet to reach the remote's default branch".to_owned())
        })
    };
    PruneSummary {
        refs: current.store.refs.clone(),
        branch: current.branch.clone(),
        follows: ledger.contract.follows.clone(),
        followed_by: ledger.followed_by.clone(),
        ever_blocked: ledger.ever_blocked,
        has_approval: ledger.approvals.iter().any(|approval| approval.is_valid),
        rests_on: paths_under_base(current, default).unwrap_or_default(),
        action: action().unwrap_or_else(|error| PruneAction::Keep(format!("{error:#}"))),
    }
}

/// Whether the change is in the default branch. If it only reached a stack's parent or a release branch, its approval
/// will be needed again.
pub(super) fn has_reached(current: &Loop<'_>, default: Option<Oid>) -> Result<bool> {
    let repo = current.repo;
    let target = delivery::destination(current)?;
    let (Some(default), Some(target), Some(approval)) = (default, target, current.ledger.settled()) else {
        return Ok(false);
    };
    let ((base, tree), there) = (candidate::trees(current, approval.snapshot.change())?, repo.tree_of(default)?);
    Ok(history::is_ancestor(repo, target, default)? || replay::cleanly(repo, base, tree, there)? == Some(there))
}

/// A snapshot that came after the approval may be the only copy of its work.
fn holds_later_work(current: &Loop<'_>, default: Option<Oid>) -> Result<bool> {
    let (repo, ledger) = (current.repo, &current.ledger);
    let (Some(default), Some(approval)) = (default, ledger.settled()) else { return Ok(false) };
    let there = repo.tree_of(default)?;
    for later in ledger.snapshots.iter().rev().take_while(|snapshot| snapshot.id != approval.snapshot.id) {
        let (base, tree) = candidate::trees(current, later.change())?;
        if ledger.approval_of(&later.candidate).is_none() && replay::cleanly(repo, base, tree, there)? != Some(there) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn approved_paths(current: &Loop<'_>) -> Result<HashSet<String>> {
    let mut paths = HashSet::new();
    for approval in current.ledger.approvals.iter().filter(|approval| approval.is_valid) {
        let (base, tree) = candidate::trees(current, approval.snapshot.change())?;
        paths.extend(diff::changes(current.repo, base, tree)?.into_iter().map(|changed| changed.name));
    }
    Ok(paths)
}

fn paths_under_base(current: &Loop<'_>, default: Option<Oid>) -> Result<HashSet<String>> {
    let (repo, base) = (current.repo, oid(&current.ledger.newest_snapshot().change().base)?);
    let Some(default) = default.filter(|_| !base.is_empty_tree()) else { return Ok(HashSet::new()) };
    let trusted = history::merge_base(repo, base, default)?.unwrap_or(repo.empty_tree());
    Ok(diff::changes(repo, repo.tree_of(trusted)?, repo.tree_of(base)?)?
        .into_iter()
        .map(|changed| changed.name)
        .collect())
}
