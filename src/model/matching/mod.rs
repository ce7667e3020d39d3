//! Tells when two findings are about the same thing.
//!
//! `earlier` matches a reply with the same reviewer's earlier findings. That changes the ledger, so it is strict: it
//! compares titles within one file. `across_reviewers` only groups findings for display, so it goes by all that they
//! say, wherever they point; `clusters` and `wording` do its work.

pub mod across_reviewers;
pub(super) mod clusters;
pub mod earlier;
mod wording;
