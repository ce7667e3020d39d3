//! Tells when two findings are about the same thing.

pub mod across_reviewers;
pub mod earlier;
