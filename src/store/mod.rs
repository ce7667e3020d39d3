//! Events to and from refs. `docs/internals/format.md` describes what is stored.
//!
//! A ref is created or deleted, and never moves. Writers add heads and readers take the union, so no lock is
//! needed, and no fetch or push can conflict.

pub mod attestation;
pub mod cache;
mod compact;
mod fsck;
mod heads;
mod layout;
mod pending_writes;
mod read;
pub mod receipts;
mod ref_names;
mod remote;
mod retention;
#[cfg(test)]
mod tests;
mod write;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

pub use compact::Compaction;
pub use fsck::{Corruption, check, misnamed_refs};
pub use heads::contains;
pub use read::read_contract;
pub use ref_names::{LoopRefs, group, list};
pub use remote::{PushPlan, Remote};

use crate::git::{Oid, Repo};
use crate::model::{Contract, Event};

/// Bytes in one event.
pub const MAX_EVENT: usize = 4 << 20;
/// Events in one loop.
pub const MAX_EVENTS: usize = 10_000;

/// One loop's stored state, and what waits to be added to it.
pub struct Store<'r> {
    repo: &'r Repo,
    pub id: String,
    /// As it was written, before any amendment. Its branch is where the loop's refs live.
    pub contract: Contract,
    pub refs: LoopRefs,
    /// The names that its branch was given later. Its heads are filed under each of them too.
    aliases: BTreeSet<String>,
    /// The commits that no other contains.
    heads: Vec<Oid>,
    events: HashMap<Oid, Rc<Event>>,
    /// Files for the next commit, by path.
    staged: Vec<(String, Vec<u8>)>,
    /// Snapshot commits that the next commit keeps alive.
    snapshot_commits: Vec<Oid>,
    /// Folders that hold a copy of what is staged, since a write failed.
    pending_dirs: Vec<PathBuf>,
}

impl<'r> Store<'r> {
    fn new(repo: &'r Repo, contract: Contract, refs: LoopRefs) -> Self {
        let (aliases, heads, events, staged, snapshot_commits, pending_dirs) = Default::default();
        Self {
            repo,
            id: refs.id.clone(),
            contract,
            refs,
            aliases,
            heads,
            events,
            staged,
            snapshot_commits,
            pending_dirs,
        }
    }

    pub fn events(&self) -> Vec<Rc<Event>> {
        self.events.values().cloned().collect()
    }

    pub fn is_recorded(&self) -> bool {
        !self.heads.is_empty()
    }
}
