//! Runs a round: the checks, then the reviewers with their briefs. Start reading at `round.rs`.

mod ask_part;
pub mod brief;
pub mod checks;
mod guards;
pub mod linter;
pub mod manual;
mod progress;
pub mod proof;
mod record_review;
pub mod resolve_commands;
mod restating_brief;
mod round;
mod run_reviewer;
pub mod sanitize;
mod schedule;
pub mod workspace;

pub use checks::carry;
pub use progress::{Observer, ProgressEvent};
pub use round::{Ran, RoundOptions, round};
