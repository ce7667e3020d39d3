//! What a report needs to know beside the ledger.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::CurrentLocation;
use crate::hint::{Next, tool};
use crate::model::{BackupReview, Candidate, CandidateMode, FindingKey, Omission, Override, State};
use crate::util::join_truncated;

/// A loop as it stands in this clone, at this moment.
#[derive(Debug, Clone)]
pub struct LoopStatus {
    pub branch: String,
    pub state: State,
    /// None when it cannot be taken, as in the middle of a conflict; `next` then says why.
    pub candidate: Option<Candidate>,
    pub next: Next,
    /// A command reaches this loop only with `--loop`.
    pub needs_loop_flag: bool,
    pub running: bool,
    /// `verify` allows HEAD.
    pub verified: bool,
    /// The branch's tip holds the candidate.
    pub committed: bool,
    /// And a remote has that tip.
    pub pushed: bool,
    /// Loops that other clones started on this branch at the same time.
    pub twins: Vec<String>,
    pub warnings: Vec<Warning>,
    pub config_error: Option<ConfigError>,
    /// Where the findings' code is in the candidate. It is worked out only while a round waits for a review.
    pub locations: HashMap<FindingKey, CurrentLocation>,
}

/// Why the config cannot be read.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ConfigError {
    pub error: String,
    pub hint: Option<String>,
}

/// Something that the user should know, and that stops nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Warning {
    /// As the contract recorded it.
    FromStart(String),
    /// Another clone started this loop on the same branch.
    Twin(String),
    /// Changed lines outside tests.
    Grown {
        from: u64,
        to: u64,
    },
    BackedUp(BackupReview),
    OutOfTokens {
        used: u64,
        max: u64,
    },
    EditsConfig,
    /// HEAD passes the gate by this, and not by a review.
    Overridden(Override),
    WrittenByCheck {
        check: String,
        paths: Vec<String>,
    },
    /// These differ from the approved snapshot, and may be a program's output.
    ChangedAfterSnapshot(Vec<String>),
    /// The loop takes only what is staged or committed, and there are other edits.
    OtherEdits(CandidateMode),
    LeftOut {
        paths: Vec<String>,
        why: Omission,
    },
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::FromStart(text) => f.write_str(text),
            Self::Twin(id) => write!(
                f,
                "another clone started the loop {id} on this branch too; its findings count, and `{}` shows them",
                tool!(Status, "--loop", id)
            ),
            Self::Grown { from, to } => {
                write!(
                    f,
                    "the diff has grown from {from} to {to} lines since round 1, not counting tests: cut before adding"
                )
            }
            Self::BackedUp(BackupReview { backup, reviewer }) => {
                write!(f, "{reviewer} failed, so its backup {backup} reviewed in its place")
            }
            Self::OutOfTokens { used, max } => write!(f, "{used} tokens were reported, and `max_tokens` is {max}"),
            Self::Overridden(record) => write!(f, "OVERRIDE: {record}"),
            Self::EditsConfig => f.write_str("this change edits .review-loop.toml"),
            Self::WrittenByCheck { check, paths } => write!(
                f,
                "{} appeared while the check {check} ran, so checks now run in a frozen checkout; \
                 add what the check writes to .gitignore, and they run in the working tree again",
                join_truncated(paths)
            ),
            Self::ChangedAfterSnapshot(paths) => write!(
                f,
                "{} changed after the approved snapshot was taken; a file that a program keeps writing, such as a \
                 log, ends every approval, so have git ignore it or write it outside the working tree",
                join_truncated(paths)
            ),
            Self::OtherEdits(mode) => {
                let taken = if *mode == CandidateMode::Staged { "staged" } else { "committed" };
                write!(f, "edits that are not {taken} are no part of what this loop reviews")
            }
            Self::LeftOut { paths, why } => {
                let advice = match why {
                    Omission::NoLongerTracked | Omission::OwnOutput => {
                        "have git ignore it, or `git add` it to take it in"
                    }
                    Omission::Excluded
                    | Omission::NestedRepository
                    | Omission::Secret
                    | Omission::Large
                    | Omission::OutsideSparse
                    | Omission::Placeholder => "name it as a path to take it in",
                };
                write!(f, "left out {}: {}; {advice}", join_truncated(paths), why.explanation())
            }
        }
    }
}
