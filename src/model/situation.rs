//! What a report needs to know beside the ledger.

use super::{Candidate, Next, State};

/// A loop as it stands in this clone, at this moment.
#[derive(Debug, Clone)]
pub struct Situation {
    pub branch: String,
    pub state: State,
    /// None when it cannot be taken, as in the middle of a conflict; `next` then says why.
    pub candidate: Option<Candidate>,
    pub next: Next,
    pub running: bool,
    /// `verify` allows HEAD.
    pub verified: bool,
    /// The branch's tip holds the candidate.
    pub committed: bool,
    /// And a remote has that tip.
    pub pushed: bool,
    /// Loops that other clones started on this branch at the same time.
    pub twins: Vec<String>,
    pub warnings: Vec<String>,
}
