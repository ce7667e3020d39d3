//! Seeded walks through the model. A failure prints the seed and the moves that led to it.
//!
//! `REVIEW_LOOP_TEST_WALKS=100` takes a hundred times as many.

mod agreement;
mod backups;
mod builders;
mod cases;
mod checks;
mod clones;
mod closings;
mod forged;
mod linters;
mod oracle;
mod oracle_moves;
mod random_steps;
mod repeats;
mod simulator;
mod single_clone;

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("REVIEW_LOOP_TEST_WALKS").map_or(1, |times| times.parse().unwrap())
}
