//! Opens a loop, gathers from git the facts that the rules need, asks `model`, and records the result.

pub mod base;
pub mod candidate;
pub mod conventions;
pub mod decisions;
pub mod delivery;
mod events;
pub mod find;
pub mod load_config;
pub mod lock;
pub mod nesting;
pub mod next;
pub mod prune;
pub mod rename;
pub mod restore;
pub mod stage;
pub mod start;
pub mod sync;
pub mod take_over;

pub use base::TargetRequest;
pub use candidate::{CurrentChange, shares};
pub use events::{author, now};
pub use find::{UnreadableLoop, all_loops, newest_loops, open_loop};
pub use prune::{Pruning, prune};
pub use start::{OpenedLoop, StartRequest, open_or_start, pull_request, start};
pub use sync::{SyncRequest, Synced, sync};

use crate::git::Repo;
use crate::model::{Change, Ledger};
use crate::store::Store;

pub struct Loop<'r> {
    pub repo: &'r Repo,
    pub store: Store<'r>,
    /// Includes what is staged and not yet committed.
    pub ledger: Ledger,
    /// The user named it with `--loop`.
    pub is_named: bool,
    /// The branch that it lives on here. After `git branch -m`, the ledger learns of it with the next write.
    pub branch: String,
    /// Loops that other clones started on its branch at the same time.
    pub twins: Vec<String>,
    /// Why refs that the loop should have could not be put back when it was opened.
    pub repair_failure: Option<String>,
    /// Loops to link to this one when it is first recorded.
    predecessors: Vec<Loop<'r>>,
    /// Keeps other commands from starting a loop on its branch until then.
    starting: Option<lock::Lock>,
    /// The change that this command last compared with the findings of other loops.
    compared: Option<Change>,
}

impl Loop<'_> {
    pub fn id(&self) -> &str {
        &self.store.id
    }
}
