//! Exchanges heads with a remote. Refs are only made and deleted, so there is nothing to merge and nothing to force.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::layout::path_of;
use super::{LoopRefs, Store, heads, receipts, ref_names};
use crate::git::{Oid, Ref, Repo, oid, transfer};
use crate::model::EventId;

/// A remote's loops, as they were when it was asked.
pub struct Remote<'r> {
    repo: &'r Repo,
    name: &'r str,
    pub loops: BTreeMap<String, LoopRefs>,
    pub has_receipts: bool,
}

/// What the remote needs of one loop.
pub struct PushPlan {
    /// Every head, under each name of the loop's branch.
    pub heads: Vec<Ref>,
    /// How many of them the remote lacks.
    pub new: usize,
    /// The remote's refs that one of `heads` contains.
    pub replaced: Vec<String>,
    /// The remote's heads of the loop.
    theirs: Vec<Oid>,
}

impl<'r> Remote<'r> {
    pub fn list(repo: &'r Repo, name: &'r str) -> Result<Self> {
        // One question takes in the receipts too, which spares a second connection where there are none.
        let mut refs = transfer::remote_refs(repo, name, ref_names::SHARED.trim_end_matches('/'))?;
        let has_receipts = refs.iter().any(|found| found.name.starts_with(receipts::NAMESPACE));
        refs.retain(|found| found.name.starts_with(ref_names::SHARED));
        let loops = ref_names::group(refs, None);
        Ok(Self { repo, name, has_receipts, loops: loops.into_iter().map(|refs| (refs.id.clone(), refs)).collect() })
    }

    /// Brings these loops' heads here. `local` is what this clone has of them.
    pub fn fetch(&self, ids: &BTreeSet<String>, local: &[LoopRefs]) -> Result<()> {
        let here: BTreeSet<&Ref> = local.iter().flat_map(|refs| &refs.refs).collect();
        let theirs = ids.iter().filter_map(|id| self.loops.get(id)).flat_map(|refs| &refs.refs);
        // Local names come from the hashes, so a ref that someone moved on the remote overwrites no local ref.
        let named = |found: &Ref| {
            ref_names::parse(&found.name).map(|name| ref_names::head_ref(name.branch, name.id, found.target))
        };
        let new: BTreeSet<Ref> = theirs.filter_map(named).filter(|found| !here.contains(found)).collect();
        transfer::fetch_objects(self.repo, self.name, new.iter().map(|found| found.target).collect::<BTreeSet<_>>())?;
        self.repo.set_refs(&new.into_iter().collect::<Vec<_>>())
    }

    /// `store` was read after the fetch.
    pub fn plan_push(&self, store: &Store<'_>) -> Result<PushPlan> {
        let theirs = self.loops.get(&store.id).cloned().unwrap_or_default();
        let mut heads: Vec<Ref> = store.refs_of(&store.heads).into_iter().collect();
        heads.retain(|head| head.name.starts_with(ref_names::SHARED));
        let mut replaced = Vec::new();
        for found in theirs.refs.iter().filter(|found| heads.iter().all(|head| head.name != found.name)) {
            for &head in &store.heads {
                if heads::contains(self.repo, &store.id, head, found.target)? {
                    replaced.push(found.name.clone());
                    break;
                }
            }
        }
        // A head cannot be pushed if someone moved the remote's ref of that name to another commit.
        heads.retain(|head| theirs.refs.iter().all(|found| found.name != head.name || found.target == head.target));
        let new = heads.iter().filter(|head| !theirs.refs.contains(head)).count();
        if heads.len() < store.branches().len() * store.heads.len() {
            replaced.clear();
        }
        Ok(PushPlan { heads, new, replaced, theirs: theirs.commits().into_iter().collect() })
    }
}

impl PushPlan {
    /// Whether the remote gets this snapshot for the first time.
    pub fn publishes(&self, store: &Store<'_>, snapshot: &EventId) -> Result<bool> {
        Ok(self.new > 0 && !store.is_in(&self.theirs, &path_of("snapshots", oid(snapshot)?))?)
    }
}
