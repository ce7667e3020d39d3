//! A loop's ledger and situation, in every form that they are shown in.

mod diff;
mod finding;
mod formats;
mod log;
mod look;
mod round;
mod stats;
mod status;
mod status_text;
mod text;
mod whole;

pub use diff::{DiffLine, Excerpt, FileDiff, Place, ShownChange};
pub use finding::{FindingDetail, FindingView};
pub use formats::Format;
pub use log::{log, log_text};
pub use look::{Look, Tone};
pub use round::RoundDetail;
pub use stats::Stats;
pub use status::Status;
pub use text::{escape_controls, json, seconds, strip_controls, table};
pub use whole::Report;

/// The version of every `--json` output. Fields are added to it, and never taken away.
pub const SCHEMA: u32 = 1;
