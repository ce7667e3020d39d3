//! Whether a loop's approved change has reached the branch that it was meant for.

use anyhow::Result;

use super::Loop;
use crate::git::{Oid, Repo, branches, diff, history, oid, remotes, replay};
use crate::model::Target;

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

/// The tip of the branch that the loop follows. A change on a fixed base is bound for the shared default branch,
/// if that has the base.
pub(super) fn destination(current: &Loop<'_>) -> Result<Option<Oid>> {
    let (repo, target) = (current.repo, &current.ledger.contract.target);
    let Some(tip) = tip_of(repo, target, &current.branch)? else { return Ok(None) };
    match target {
        Target::Branch { .. } => Ok(Some(tip)),
        Target::Root | Target::Commit { .. } => {
            let shared = branches::default(repo)?.filter(|default| default.remote.is_some() || repo.top().is_none());
            let Some(shared) = shared else { return Ok(None) };
            Ok((tip.is_empty_tree() || history::is_ancestor(repo, tip, shared.tip)?).then_some(shared.tip))
        }
    }
}

/// Whether a loop on a fixed base reviews a commit that its destination already has.
pub(super) fn is_published(current: &Loop<'_>, commit: Oid) -> Result<bool> {
    if matches!(current.ledger.contract.target, Target::Branch { .. }) {
        return Ok(false);
    }
    destination(current)?.map_or(Ok(false), |tip| history::is_ancestor(current.repo, commit, tip))
}

/// The loop is settled, and its destination has its change, squashed or not.
pub fn is_delivered(current: &Loop<'_>) -> Result<bool> {
    let repo = current.repo;
    let Some(approval) = current.ledger.settled().filter(|approval| !approval.snapshot.published) else {
        return Ok(false);
    };
    let Some(tip) = destination(current)? else { return Ok(false) };
    let change = approval.snapshot.change();
    let (base, tree) = (oid(&change.base)?, oid(&change.tree)?);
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
