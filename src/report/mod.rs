//! A loop's ledger and status, in every form that they are shown in.

mod conceded;
mod data;
mod diff;
mod finding;
mod formats;
mod group;
mod log;
mod loop_status;
mod proof;
mod round;
mod stats;
mod status;
mod status_text;
mod style;
mod text;

pub use conceded::{Conceded, SettledDispute};
pub use data::{LISTED, Report, Resolution};
pub use diff::CurrentLocation;
pub use diff::DiffLine;
pub use diff::Excerpt;
pub use diff::FileDiff;
pub use diff::ShownChange;
pub use finding::FindingDetail;
pub use finding::FindingView;
pub use formats::Format;
pub use formats::comments::{PostedReview, Pushed, Thread, Verdict};
pub use group::FindingGroup;
pub use log::log;
pub use log::log_text;
pub use loop_status::{ConfigError, LoopStatus, Warning};
pub use round::RoundDetail;
pub use stats::Stats;
pub use status::{Rounds, Status};
pub use style::Styler;
pub use style::Tone;
pub use text::escape_controls;
pub use text::json;
pub use text::seconds;
pub use text::strip_controls;
pub use text::table;

/// The version of every `--json` output. Fields are added to it, and never taken away.
pub const SCHEMA: u32 = 1;
