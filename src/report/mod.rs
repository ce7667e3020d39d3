//! A loop's ledger and situation, as text and as JSON.

mod finding;
mod log;
mod round;
mod status;
mod status_text;
mod text;

pub use finding::{FindingDetail, FindingView};
pub use log::{LogEntry, log, log_text};
pub use round::RoundDetail;
pub use status::Status;
pub use text::{plain, seconds, table};

/// The version of every `--json` output. Fields are added to it, and never taken away.
pub const SCHEMA: u32 = 1;
