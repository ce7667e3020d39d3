//! Briefs, reviewers, replies, checks, the round and the fixer.

pub mod brief;
pub mod checks;
mod guards;
pub mod linter;
pub mod manual;
mod progress;
mod record_review;
pub mod resolve_commands;
mod round;
mod run_reviewer;
pub mod workspace;

pub use checks::carry;
pub use progress::Observer;
pub use progress::ProgressEvent;
pub use round::Ran;
pub use round::RoundOptions;
pub use round::round;
