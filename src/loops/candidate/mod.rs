//! The candidate: the change that the next round would review.

mod arrival;
mod capture;
mod files;
pub mod shares;
mod snapshot;
mod test_lines;

pub use arrival::needs_restore;
pub(super) use arrival::{forget_arrival, note_arrival, note_seen};
pub use capture::{
    CurrentChange, candidate_with_replays, capture, current_base, has_new_work_after_delivery, holds_new_work,
    to_review,
};
pub use files::{delta, summarizer, trees, under_review};
pub(super) use snapshot::stage_snapshot;
pub use snapshot::{build_snapshot, record_snapshot};
pub use test_lines::is_test_file;
