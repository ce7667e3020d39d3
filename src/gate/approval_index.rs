//! What each loop might approve, remembered so that a loop which cannot matter is not read.
//!
//! A lead approves nothing: it only names a loop to read. Leads are filed by the loop's commits, so none goes stale.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{Repo, diff, oid};
use crate::loops::Loop;
use crate::model::{Approval, CommitId, TreeId};
use crate::store::{LoopRefs, cache};
use crate::util::fingerprint;

const FILE: &str = "leads.cache";

/// An approval that stands as far as its own loop knows.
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

    /// Never false for a path that it changes.
    pub fn may_change(&self, name: &str) -> bool {
        self.paths.binary_search(&(fingerprint(name) as u32)).is_ok()
    }
}

fn key(refs: &LoopRefs) -> u64 {
    fingerprint((&refs.id, refs.commits()))
}

/// The leads of a loop, and whether they are all that these commits can ever give.
fn read(repo: &Repo, refs: &LoopRefs) -> (Vec<ApprovalIndexEntry>, bool) {
    // What is missing now may be fetched later.
    let Ok(found) = Loop::read(repo, refs.clone()) else { return (Vec::new(), false) };
    let standing: Vec<&Approval> = found.ledger.approvals.iter().filter(|approval| approval.stands).collect();
    let leads: Vec<ApprovalIndexEntry> =
        standing.iter().filter_map(|approval| ApprovalIndexEntry::of(repo, approval).ok()).collect();
    let is_final = leads.len() == standing.len() && key(&found.store.refs) == key(refs);
    (leads, is_final)
}

/// The leads of each loop that `list` gives, in order. The cache is left with those of no other.
pub fn of_each<'l>(repo: &Repo, list: impl FnOnce() -> Result<&'l [LoopRefs]>) -> Result<Vec<Vec<ApprovalIndexEntry>>> {
    let path = repo.own_dir().join(FILE);
    let load = || {
        cache::read::<Vec<(u64, Vec<ApprovalIndexEntry>)>>(&path)
            .map(HashMap::<u64, Vec<ApprovalIndexEntry>>::from_iter)
    };
    let (loops, mut cached) = std::thread::scope(|scope| {
        let loading = std::thread::Builder::new().spawn_scoped(scope, load);
        let loops = list();
        (loops, loading.ok().and_then(|loading| loading.join().ok()?).unwrap_or_default())
    });
    let loops = loops?;
    let (mut all, mut to_keep, mut has_news) = (Vec::with_capacity(loops.len()), Vec::new(), false);
    for refs in loops {
        let key = key(refs);
        let (leads, is_final) = match cached.remove(&key) {
            Some(leads) => (leads, true),
            None => {
                let (leads, is_final) = read(repo, refs);
                has_news |= is_final;
                (leads, is_final)
            }
        };
        to_keep.extend(is_final.then_some((key, all.len())));
        all.push(leads);
    }
    if has_news || !cached.is_empty() {
        // The gate works in a repository that cannot be written to.
        _ = cache::write(&path, &to_keep.iter().map(|&(key, place)| (key, &all[place])).collect::<Vec<_>>());
    }
    Ok(all)
}
