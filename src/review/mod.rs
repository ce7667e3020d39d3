//! Briefs, reviewers, replies, checks, the round and the fixer.

pub mod agents;
pub mod redact;
pub mod reply;
