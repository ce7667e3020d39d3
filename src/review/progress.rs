//! What a round can tell the user while it runs. `cli/progress.rs` prints it.

use crate::config::Pipeline;
use crate::model::{CheckRun, ProofRun, Review, Snapshot, Target};

pub enum ProgressEvent<'a> {
    /// The snapshot is taken and nothing can refuse the round any more, so the user may edit again.
    Frozen {
        snapshot: &'a Snapshot,
        target: &'a Target,
    },
    /// `[checkout] setup` runs in the checkout of this linter, or else of the checks.
    SetupBegan {
        linter: Option<&'a str>,
        command: &'a Pipeline,
    },
    CheckBegan {
        name: &'a str,
    },
    /// The working tree changed under it, so it runs again in a frozen checkout.
    CheckRepeats {
        name: &'a str,
        changed: &'a [String],
    },
    CheckEnded(&'a CheckRun),
    /// The proof of a fix runs where these findings were raised, or else on the candidate.
    ProofBegan {
        raised: Option<&'a [String]>,
    },
    ProofFailedBefore(&'a ProofRun),
    RoundBegan {
        number: u32,
        reviewers: &'a [String],
    },
    BackupBegan {
        backup: &'a str,
        /// None if it is asked only about its own findings.
        reviewer: Option<&'a str>,
    },
    /// So many parts of a split brief have their reply.
    PartsDone {
        reviewer: &'a str,
        done: usize,
        parts: usize,
    },
    Retrying {
        reviewer: &'a str,
        reason: &'a str,
    },
    Restating {
        reviewer: &'a str,
        doubt: &'a str,
    },
    Reviewed(&'a Review),
    /// Time has passed.
    Tick,
}

pub trait Observer {
    fn on_event(&mut self, event: ProgressEvent<'_>);
}
