//! Whether a loop's approved change has reached the branch that it was meant for.

use anyhow::Result;

use super::Loop;
use crate::git::{Oid, Repo, branches, diff, history, oid, remotes, replay};
use crate::model::Target;
use crate::store;

/// The target's tip in this clone, which may know the branch under another remote than the clone that started.
pub(super) fn tip_of(repo: &Repo, target: &Target, branch: &str) -> Result<Option<Oid>> {
    let (remote, name) = match target {
        Target::Root => return Ok(Some(repo.empty_tree())),
        Target::Commit { commit } => return Ok(Some(oid(commit)?).filter(|&commit| repo.has(commit))),
        Target::Branch { remote, name } => (remote.as_deref(), name),
    };
    let main_remote = remotes::main(repo);
    let is_known_here = remote.is_none_or(|remote| remotes::list(repo).iter().any(|known| known == remote));
    // On a server, the branches that others know under a remote are its own.
    let is_bare = repo.top().is_none();
    let places = [Some(remote), main_remote.as_deref().map(Some), (is_bare || !is_known_here).then_some(None)];
    for place in places.into_iter().flatten().filter(|place| is_bare || place.is_some() || name != branch) {
        if let Some(found) = branches::find(repo, place, name)? {
            return Ok(Some(found.tip));
        }
    }
    Ok(None)
}

/// The tips of the branches that a stack's parent is itself bound for, nearest first. For `child` on `parent` on
/// `origin/main`, that is the tip of `origin/main`.
///
/// A parent is a local branch that has a loop, or any target that is gone. Its loop names the next branch; failing
/// that, it is the default one.
pub(super) fn tips_below(repo: &Repo, target: &Target, branch: &str) -> Result<Vec<Oid>> {
    let (mut tips, mut passed) = (Vec::new(), vec![Target::Branch { remote: None, name: branch.to_owned() }]);
    let (mut parent, mut is_gone) = (target.clone(), tip_of(repo, target, branch)?.is_none());
    while let Target::Branch { remote, name } = &parent
        && (is_gone || remote.is_none())
    {
        let loops = store::list(repo, Some(name))?;
        let contracts = loops.iter().filter_map(|refs| store::read_contract(repo, refs).ok());
        let next = match contracts.max_by(|a, b| a.at.cmp(&b.at)).map(|newest| newest.target) {
            Some(next @ Target::Branch { .. }) if next != parent => Some(next),
            Some(_) | None if is_gone => {
                branches::default(repo)?.map(|default| Target::Branch { remote: default.remote, name: default.name })
            }
            Some(_) | None => None,
        };
        passed.push(parent);
        let Some(next) = next.filter(|next| !passed.contains(next)) else { break };
        let tip = tip_of(repo, &next, branch)?;
        tips.extend(tip);
        (parent, is_gone) = (next, tip.is_none());
    }
    Ok(tips)
}

/// The tip of the branch that the loop follows. A change on a fixed base is bound for the shared default branch,
/// if that has the base.
pub(super) fn destination(current: &Loop<'_>) -> Result<Option<Oid>> {
    let (repo, target) = (current.repo, &current.ledger.contract.target);
    let Some(tip) = tip_of(repo, target, &current.branch)? else { return Ok(tips_past_parent(current)?.pop()) };
    match target {
        Target::Branch { .. } => Ok(Some(tip)),
        Target::Root | Target::Commit { .. } => {
            let shared = branches::default(repo)?.filter(|default| default.remote.is_some() || repo.top().is_none());
            let Some(shared) = shared else { return Ok(None) };
            Ok((tip.is_empty_tree() || history::is_ancestor(repo, tip, shared.tip)?).then_some(shared.tip))
        }
    }
}

/// Where a stacked change can arrive without passing through its parent. A remote's branch that is missing here may be
/// a release that was not fetched, and a backport is not delivered by what the default branch has.
fn tips_past_parent(current: &Loop<'_>) -> Result<Vec<Oid>> {
    let (repo, target) = (current.repo, &current.ledger.contract.target);
    match target {
        Target::Branch { remote: None, .. } => tips_below(repo, target, &current.branch),
        Target::Branch { remote: Some(_), .. } | Target::Root | Target::Commit { .. } => Ok(Vec::new()),
    }
}

/// Whether a loop on a fixed base reviews a commit that its destination already has.
pub(super) fn is_published(current: &Loop<'_>, commit: Oid) -> Result<bool> {
    if matches!(current.ledger.contract.target, Target::Branch { .. }) {
        return Ok(false);
    }
    destination(current)?.map_or(Ok(false), |tip| history::is_ancestor(current.repo, commit, tip))
}

/// The loop is settled, and its destination has its change, squashed or not. After `amend`, an approval of another
/// change says nothing of the new target.
pub fn is_delivered(current: &Loop<'_>) -> Result<bool> {
    let repo = current.repo;
    let Some(approval) = current.ledger.settled_in_current_scope().filter(|approval| !approval.snapshot.published)
    else {
        return Ok(false);
    };
    let change = approval.snapshot.change();
    let mut tips = Vec::from_iter(destination(current)?);
    tips.extend(tips_past_parent(current)?);
    tips.dedup();
    for tip in tips {
        if has_received(repo, tip, oid(&change.base)?, oid(&change.tree)?)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A branch that lacks `base` seems to have a change that only undoes what it lacks, as when a stack's child reverts its
/// parent. Such a change has arrived once the rest of the work since the fork has.
fn has_received(repo: &Repo, tip: Oid, base: Oid, tree: Oid) -> Result<bool> {
    if !has_change(repo, tip, base, tree)? {
        return Ok(false);
    }
    if base.is_empty_tree() {
        return Ok(true);
    }
    match history::merge_base(repo, base, tip)? {
        Some(fork) if has_change(repo, fork, base, tree)? => has_change(repo, tip, fork, tree),
        Some(_) | None => Ok(true),
    }
}

/// Whether the branch at `tip` has the change from the commit `base` to `tree`.
fn has_change(repo: &Repo, tip: Oid, base: Oid, tree: Oid) -> Result<bool> {
    let base_tree = repo.tree_of(base)?;
    if base == tip || base_tree == tree {
        return Ok(false);
    }
    let tip_tree = repo.tree_of(tip)?;
    if let Some(replayed) = replay::cleanly(repo, base_tree, tree, tip_tree)? {
        return Ok(replayed == tip_tree);
    }
    // The target has changed the same lines since. It had the change if one of its commits did.
    let Some(witness) = diff::first_changes(repo, base_tree, tree, 0)?.into_iter().next() else { return Ok(false) };
    let mut tried = vec![witness.old];
    for commit in history::commits_since(repo, &[base], tip, 1000)?.into_iter().rev() {
        let there = repo.tree_of(commit)?;
        let version = repo.entry_at(there, &witness.path)?;
        if there == tree || (!tried.contains(&version) && replay::cleanly(repo, base_tree, tree, there)? == Some(there))
        {
            return Ok(true);
        }
        tried.push(version);
    }
    Ok(false)
}
