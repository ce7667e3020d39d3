//! Briefs, reviewers, replies, checks, the round and the fixer.

pub mod agents;
mod brief;
mod cast;
mod checks;
mod conclude;
pub mod fixer;
mod guards;
mod hearing;
pub mod linter;
pub mod manual;
mod progress;
pub mod reply;
mod round;
pub mod workspace;

pub use checks::carry;
pub use progress::{Happening, Observer};
pub use round::{Ran, RoundOptions, round};
