//! A cache of what each loop might approve, so that the gate reads only the loops that can matter.
//!
//! An entry approves nothing: it only names a loop to read. Entries are keyed by the loop's head commits, so a loop
//! that has changed misses the cache.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::objections::ever_objected_trees;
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

pub struct ApprovalIndex {
    /// The entries of each loop, in order.
    pub entries: Vec<Vec<ApprovalIndexEntry>>,
    /// By tree, the positions of the loops that ever objected to it.
    pub objected: HashMap<TreeId, Vec<usize>>,
}

/// A loop's entries and the trees that it ever objected to, and whether they are complete and so may be cached.
fn read(repo: &Repo, refs: &LoopRefs) -> ((Vec<ApprovalIndexEntry>, Vec<TreeId>), bool) {
    // What is missing now may be fetched later.
    let Ok(found) = Loop::read(repo, refs.clone()) else { return (Default::default(), false) };
    let valid: Vec<&Approval> = found.ledger.approvals.iter().filter(|approval| approval.is_valid).collect();
    let entries: Vec<ApprovalIndexEntry> =
        valid.iter().filter_map(|approval| ApprovalIndexEntry::of(repo, approval).ok()).collect();
    let is_final = entries.len() == valid.len() && found.store.refs.commits() == refs.commits();
    ((entries, ever_objected_trees(&found.ledger)), is_final)
}

pub fn of(repo: &Repo, loops: &[LoopRefs]) -> ApprovalIndex {
    let each = cache::per_loop(&repo.own_dir().join(FILE), loops, |refs| read(repo, refs));
    let mut index = ApprovalIndex { entries: Vec::new(), objected: HashMap::new() };
    for (position, (entries, trees)) in each.into_iter().enumerate() {
        index.entries.push(entries);
        trees.into_iter().for_each(|tree| index.objected.entry(tree).or_default().push(position));
    }
    index
}
