//! Which of a loop's commits contain which, and the upkeep of their refs.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};

use super::layout::{CONTRACT, LEDGER, depth, replaced};
use super::{Store, ref_names, retention};
use crate::git::{Commit, Oid, Ref, Repo, branches, diff};

/// Whether `newer` has every file and every commit of `older`, so that the ref of `older` can be deleted. A valid
/// compaction also contains the commits that it replaces.
pub fn contains(repo: &Repo, id: &str, newer: Oid, older: Oid) -> Result<bool> {
    if newer == older {
        return Ok(true);
    }
    let (top, bottom) = (repo.commit(newer)?, repo.commit(older)?);
    let older_depth = depth(&bottom, id).unwrap_or(0);
    let (mut queue, mut seen) = (vec![top.clone()], HashSet::new());
    while let Some(commit) = queue.pop() {
        if depth(&commit, id).is_none_or(|depth| depth <= older_depth) {
            continue;
        }
        if replaced(&commit).any(|replaced| replaced == older) {
            return retention::is_valid_compaction(repo, id, newer, older);
        }
        if commit.parents.contains(&older) {
            let changes = diff::changes(repo, bottom.tree, top.tree)?;
            return Ok(changes.iter().all(|change| change.old.is_none() || change.name == LEDGER));
        }
        for parent in commit.parents.into_iter().filter(|&parent| seen.insert(parent) && repo.has(parent)) {
            queue.push(repo.commit(parent)?);
        }
    }
    Ok(false)
}

/// The commits that no other contains, deepest first.
pub fn tips(repo: &Repo, id: &str, commits: BTreeSet<Oid>) -> Result<Vec<Oid>> {
    let mut by_depth = Vec::new();
    for commit in commits {
        by_depth.push((depth(&repo.commit(commit)?, id), commit));
    }
    by_depth.sort_unstable();
    let mut heads: Vec<Oid> = Vec::new();
    'commits: for (_, commit) in by_depth.into_iter().rev() {
        for &head in &heads {
            if contains(repo, id, head, commit)? {
                continue 'commits;
            }
        }
        heads.push(commit);
    }
    Ok(heads)
}

/// Every state commit under these heads, as far as this clone has them.
pub fn history(repo: &Repo, id: &str, heads: &[Oid]) -> Result<Vec<(Oid, Commit)>> {
    let (mut queue, mut seen) = (heads.to_vec(), heads.iter().copied().collect::<HashSet<Oid>>());
    let mut history = Vec::new();
    while let Some(next) = queue.pop() {
        let commit = repo.commit(next)?;
        if depth(&commit, id).is_some() {
            queue.extend(commit.parents.iter().filter(|&&parent| seen.insert(parent) && repo.has(parent)));
            history.push((next, commit));
        }
    }
    Ok(history)
}

/// A branch name from a stored event becomes part of a ref name, so it must be valid.
pub fn require_branch_name(branch: &str) -> Result<()> {
    if !branches::is_valid_name(branch) {
        bail!("it was renamed to {branch:?}, which is no branch's name");
    }
    Ok(())
}

impl Store<'_> {
    /// Every name that the loop is filed under.
    pub(super) fn branches(&self) -> BTreeSet<&str> {
        let mut branches = self.refs.branches();
        branches.extend(self.aliases.iter().chain([&self.contract.branch]).map(String::as_str));
        branches
    }

    /// The heads and pins that these commits should have.
    pub(super) fn refs_of(&self, heads: &[Oid]) -> BTreeSet<Ref> {
        let under = |branch| heads.iter().flat_map(move |&head| ref_names::refs_for(branch, &self.id, head));
        self.branches().into_iter().flat_map(under).collect()
    }

    /// Gives each head its refs and its pins, then drops the refs of commits that a head contains.
    pub fn repair_refs(&mut self) -> Result<()> {
        let wanted = self.refs_of(&self.heads);
        let missing: Vec<Ref> = wanted.difference(&self.refs.refs).cloned().collect();
        self.repo.set_refs(&missing)?;
        self.refs.refs.extend(missing);

        let mut stale: BTreeSet<&str> = self.refs.refs.iter().map(|found| found.name.as_str()).collect();
        wanted.iter().for_each(|kept| _ = stale.remove(kept.name.as_str()));
        // A stale ref that stays is harmless, and the next command tries again.
        if self.repo.try_delete_refs(stale) {
            self.refs.refs = wanted;
        }
        Ok(())
    }

    /// Deletes every ref that was read. A head that another command adds meanwhile stays, and holds the whole loop.
    pub fn remove(&self) -> Result<()> {
        let own = ref_names::own_ref(&self.contract.branch, &self.id, self.repo.empty_tree());
        let refs = self.refs.refs.iter().chain(self.refs.is_own.then_some(&own));
        self.repo.delete_refs(refs.map(|found| found.name.as_str()).collect::<BTreeSet<_>>())
    }

    /// Each state commit, with the blobs that it has and none of its parents has. A commit at a shallow clone's
    /// boundary is left out, as nobody can tell what it inherited.
    pub fn blobs_added_per_commit(&self) -> Result<Vec<(Oid, HashSet<Oid>)>> {
        let repo = self.repo;
        let (mut queue, mut seen) = (self.heads.clone(), HashSet::new());
        let mut added = Vec::new();
        while let Some(id) = queue.pop() {
            let commit = repo.commit(id)?;
            if depth(&commit, &self.id).is_none() || !commit.parents.iter().all(|&parent| repo.has(parent)) {
                continue;
            }
            let new_since = |tree| {
                let changes = diff::changes(repo, tree, commit.tree)?.into_iter();
                anyhow::Ok(changes.filter_map(|change| Some(change.new?.id)).collect::<HashSet<Oid>>())
            };
            let mut new: Option<HashSet<Oid>> = None;
            for &parent in &commit.parents {
                let parent_commit = repo.commit(parent)?;
                // A snapshot's tree is large and holds no state, unless someone made it look like one.
                if repo.file_at(parent_commit.tree, CONTRACT)?.is_some() {
                    let since = new_since(parent_commit.tree)?;
                    new = Some(new.map_or(since.clone(), |new| &new & &since));
                    queue.extend(seen.insert(parent).then_some(parent));
                }
            }
            added.push((id, new.map_or_else(|| new_since(repo.empty_tree()), Ok)?));
        }
        Ok(added)
    }

    /// Files the loop under a branch's new name too, and says whether that name is new to it.
    pub fn alias(&mut self, branch: &str) -> Result<bool> {
        require_branch_name(branch)?;
        Ok(branch != self.contract.branch && self.aliases.insert(branch.to_owned()))
    }
}
