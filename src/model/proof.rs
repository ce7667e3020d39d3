//! The author's evidence for a fix: a command that failed before it, and passed after it.
//!
//! A proof is shown, and decides nothing. A test can fail for the wrong reason, so the finding's reviewer still judges.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TreeId;
use super::event::transcript;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    /// Redacted. It is a record of what ran, and never runs again.
    pub command: String,
    /// The paths that were laid over the older snapshot, as the candidate had them.
    pub files: Vec<String>,
    /// On the snapshot that the finding cites.
    pub before: ProofRun,
    /// On the candidate.
    pub after: ProofRun,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProofRun {
    /// The snapshot's own, without what was laid over it.
    #[schemars(with = "String")]
    pub tree: TreeId,
    pub exit_code: Option<i32>,
    /// How it ended, in words.
    pub end: String,
    /// The last lines, redacted.
    pub output: String,
    pub omitted_lines: u64,
}

impl ProofRun {
    /// The command, the end of its output, and how it ended.
    pub fn transcript(&self, command: &str) -> String {
        transcript(command, &self.output, self.omitted_lines, self.exit_code, &self.end)
    }
}
