//! Which of a loop's commits contain which, and the upkeep of their refs.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::write::LEDGER;
use super::{Store, names};
use crate::git::{Commit, Oid, Ref, Repo};

/// A state commit's message names its loop, and says how many state commits lie under it.
pub fn message(summary: &str, id: &str, depth: u64) -> String {
    format!("{summary}\n\nLoop: {id}\nDepth: {depth}\n")
}

/// None for a commit that is not state of this loop, such as a snapshot's.
pub fn depth(commit: &Commit, id: &str) -> Option<u64> {
    let trailer = |key| commit.message.lines().rev().find_map(|line| line.strip_prefix(key));
    trailer("Depth: ").filter(|_| trailer("Loop: ") == Some(id))?.parse().ok()
}

/// Whether nothing is lost when `older` gives way to `newer`: neither a file, nor a commit and its signature.
pub fn contains(repo: &Repo, id: &str, newer: Oid, older: Oid) -> Result<bool> {
    if newer == older {
        return Ok(true);
    }
    let (top, bottom) = (repo.commit(newer)?, repo.commit(older)?);
    let floor = depth(&bottom, id).unwrap_or(0);
    let (mut queue, mut seen) = (vec![top.clone()], HashSet::new());
    while let Some(commit) = queue.pop() {
        if depth(&commit, id).is_none_or(|depth| depth <= floor) {
            continue;
        }
        if commit.parents.contains(&older) {
            let changes = repo.changes(bottom.tree, top.tree)?;
            return Ok(changes.iter().all(|change| change.old.is_none() || change.name == LEDGER));
        }
        for parent in commit.parents.into_iter().filter(|&parent| seen.insert(parent) && repo.has(parent)) {
            queue.push(repo.commit(parent)?);
        }
    }
    Ok(false)
}

/// The commits that no other contains, deepest first.
pub fn independent(repo: &Repo, id: &str, commits: BTreeSet<Oid>) -> Result<Vec<Oid>> {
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

impl Store<'_> {
    /// Gives each head its ref and its pin, then drops the refs of commits that a head contains.
    pub fn tidy(&mut self) -> Result<()> {
        let home = &self.contract.branch;
        let wanted: BTreeSet<Ref> = self.heads.iter().flat_map(|&head| names::refs_for(home, &self.id, head)).collect();
        let missing: Vec<Ref> = wanted.difference(&self.refs.refs).cloned().collect();
        self.repo.set_refs(&missing)?;
        self.refs.refs.extend(missing);

        // A ref under another branch's name stays: it is how a renamed branch finds the loop.
        let is_stale = |found: &&Ref| {
            names::parse(&found.name).is_some_and(|name| name.branch == home)
                && wanted.iter().all(|kept| kept.name != found.name)
        };
        let stale: BTreeSet<Ref> = self.refs.refs.iter().filter(is_stale).cloned().collect();
        let stale_names: BTreeSet<&str> = stale.iter().map(|found| found.name.as_str()).collect();
        // One that stays is harmless, and the next command tries again.
        if self.repo.delete_refs(stale_names).is_ok() {
            self.refs.refs.retain(|found| !stale.contains(found));
        }
        Ok(())
    }

    /// Each state commit, with the blobs that it has and none of its parents has. A commit at a shallow clone's
    /// boundary introduces nothing, as nobody can tell what it inherited.
    pub fn introductions(&self) -> Result<Vec<(Oid, HashSet<Oid>)>> {
        let repo = self.repo;
        let (mut queue, mut seen) = (self.heads.clone(), HashSet::new());
        let mut introductions = Vec::new();
        while let Some(id) = queue.pop() {
            let commit = repo.commit(id)?;
            if depth(&commit, &self.id).is_none() || !commit.parents.iter().all(|&parent| repo.has(parent)) {
                continue;
            }
            let new_since = |tree| {
                anyhow::Ok(
                    repo.changes(tree, commit.tree)?
                        .into_iter()
                        .filter_map(|change| Some(change.new?.id))
                        .collect::<HashSet<Oid>>(),
                )
            };
            let mut new: Option<HashSet<Oid>> = None;
            for &parent in &commit.parents {
                let parent_commit = repo.commit(parent)?;
                // A snapshot's tree is large and holds no state, unless someone made it look like one.
                if repo.file_at(parent_commit.tree, super::write::CONTRACT)?.is_some() {
                    let since = new_since(parent_commit.tree)?;
                    new = Some(new.map_or(since.clone(), |new| &new & &since));
                    queue.extend(seen.insert(parent).then_some(parent));
                }
            }
            introductions.push((id, new.map_or_else(|| new_since(repo.empty_tree()), Ok)?));
        }
        Ok(introductions)
    }

    /// Files the loop under a branch's new name too.
    pub fn alias(&mut self, branch: &str) -> Result<()> {
        let refs: Vec<Ref> =
            self.heads.iter().take(1).flat_map(|&head| names::refs_for(branch, &self.id, head)).collect();
        self.repo.set_refs(&refs)?;
        self.refs.refs.extend(refs);
        Ok(())
    }
}
