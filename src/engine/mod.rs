//! Opens a loop, gathers from git the facts that the rules need, asks `model`, and records the result.

pub mod base;
pub mod decisions;
mod find;
pub mod gate;
pub mod guard;
pub mod lock;
pub mod next;
pub mod prune;
pub mod pull_request;
mod recording;
pub mod rename;
pub mod report_facts;
pub mod restore;
pub mod settings;
pub mod shares;
pub mod situation;
pub mod start;
pub mod sync;
pub mod work;

pub use base::TargetRequest;
pub use find::{Damaged, all_loops, newest_loops, open_loop};
pub use prune::{Pruning, prune};
pub use situation::without_loop;
pub use start::{Opening, StartRequest, open_or_start, start};
pub use sync::{SyncRequest, Synced, sync};
pub use work::Work;

use crate::git::Repo;
use crate::model::Ledger;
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
    /// Loops to link to this one when it is first recorded.
    predecessors: Vec<Loop<'r>>,
    /// Keeps other commands from starting a loop on its branch until then.
    starting: Option<lock::Lock>,
}

impl Loop<'_> {
    pub fn id(&self) -> &str {
        &self.store.id
    }
}
