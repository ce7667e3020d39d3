//! Tells when two findings are about the same thing.
//!
//! Both kinds of matching compare titles within one file. `earlier` matches a reply with the same reviewer's earlier
//! findings; that changes the ledger, so it is strict. `across_reviewers` only groups findings for display, so it is
//! looser.

pub mod across_reviewers;
pub mod earlier;
