//! Events to and from refs. `docs/format.md` describes what is stored.
//!
//! A ref is created or deleted, and never moves. Writers add heads and readers take the union, so no lock is
//! needed, and no fetch or push can conflict.

mod heads;
mod names;
mod read;
mod write;

use std::collections::HashMap;
use std::rc::Rc;

pub use heads::contains;
pub use names::{LoopRefs, group, list};
pub use read::read_contract;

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
    /// The commits that no other contains.
    heads: Vec<Oid>,
    events: HashMap<Oid, Rc<Event>>,
    /// Files for the next commit, by path.
    staged: Vec<(String, Vec<u8>)>,
    /// Snapshot commits that the next commit keeps alive.
    kept: Vec<Oid>,
}

impl Store<'_> {
    pub fn events(&self) -> Vec<Rc<Event>> {
        self.events.values().cloned().collect()
    }

    pub fn heads(&self) -> &[Oid] {
        &self.heads
    }

    pub fn is_recorded(&self) -> bool {
        !self.heads.is_empty()
    }
}
