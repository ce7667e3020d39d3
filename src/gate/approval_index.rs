//! A cache of what each loop might approve, so that the gate reads only the loops that can matter.
//!
//! An entry approves nothing: it only names a loop to read. Entries are keyed by the loop's head commits, so a loop
//! that has changed misses the cache.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{Repo, diff, oid};
use crate::loops::Loop;
use crate::model::{Approval, CommitId, TreeId};
use crate::store::{LoopRefs, cache};
use crate::util::fingerprint;

const FILE: &str = "leads.cache";

/// An approval that its own loop holds to be valid. Another loop may have ended it.
#[derive(Serialize, Deserialize)]
pub struct ApprovalIndexEntry {
    pub base: CommitId,
    pub tree: TreeId,
    /// The fingerprints of the paths that it changes, sorted.
    paths: Vec<u32>,
}

impl ApprovalIndexEntry {
    fn of(repo: &Repo, approval: &Approval) -> Result<Self> {
        let change = approval.snapshot.change();
        let changes = diff::changes(repo, repo.tree_of(oid(&change.base)?)?, oid(&change.tree)?)?;
        let mut paths: Vec<u32> = changes.iter().map(|changed| fingerprint(&changed.name) as u32).collect();
        paths.sort_unstable();
        Ok(Self { base: change.base.clone(), tree: change.tree.clone(), paths })
    }

    pub fn files(&self) -> usize {
        self.paths.len()
    }

    /// May be true for a path that the approval does not change, but is never false for one that it does.
    pub fn may_change(&self, name: &str) -> bool {
        self.paths.binary_search(&(fingerprint(name) as u32)).is_ok()
    }
}

fn key(refs: &LoopRefs) -> u64 {
    fingerprint((&refs.id, refs.commits()))
}

/// The entries of a loop, and whether they are complete and so may be cached.
fn read(repo: &Repo, refs: &LoopRefs) -> (Vec<ApprovalIndexEntry>, bool) {
    // What is missing now may be fetched later.
    let Ok(found) = Loop::read(repo, refs.clone()) else { return (Vec::new(), false) };
    let valid: Vec<&Approval> = found.ledger.approvals.iter().filter(|approval| approval.is_valid).collect();
    let entries: Vec<ApprovalIndexEntry> =
        valid.iter().filter_map(|approval| ApprovalIndexEntry::of(repo, approval).ok()).collect();
    let is_final = entries.len() == valid.len() && key(&found.store.refs) == key(refs);
    (entries, is_final)
}

/// The entries of each loop, in order. Entries of any other loop are dropped from the cache.
pub fn of_each(repo: &Repo, loops: &[LoopRefs]) -> Result<Vec<Vec<ApprovalIndexEntry>>> {
    let path = repo.own_dir().join(FILE);
    let cached: Vec<(u64, Vec<ApprovalIndexEntry>)> = cache::read(&path).unwrap_or_default();
    let mut cached: HashMap<_, _> = cached.into_iter().collect();
    let (mut all, mut to_keep, mut has_new_entries) = (Vec::with_capacity(loops.len()), Vec::new(), false);
    for refs in loops {
        let key = key(refs);
        let (entries, is_final) = match cached.remove(&key) {
            Some(entries) => (entries, true),
            None => {
                let (entries, is_final) = read(repo, refs);
                has_new_entries |= is_final;
                (entries, is_final)
            }
        };
        to_keep.extend(is_final.then_some((key, all.len())));
        all.push(entries);
    }
    if has_new_entries || !cached.is_empty() {
        // The gate works in a repository that cannot be written to.
        _ = cache::write(&path, &to_keep.iter().map(|&(key, position)| (key, &all[position])).collect::<Vec<_>>());
    }
    Ok(all)
}
