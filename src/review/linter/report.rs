//! What a linter's output says.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::files::Files;
use crate::model::{FindingText, Severity};
use crate::reply::{FindingBuilder, Location};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub claim: FindingText,
    /// The commit's files that the printed path may mean, the likeliest first. If it means none, the path itself.
    pub files: Vec<String>,
    pub last_line: Option<u32>,
}

impl Diagnostic {
    /// `text` is the message, with its detail on further lines.
    pub fn new(severity: Severity, text: &str, place: Option<Location>, last_line: Option<u32>, files: &Files) -> Self {
        let meant = place.as_ref().map(|place| files.meant_by(&place.file));
        let mut claim = FindingBuilder { place, title: text.into(), ..FindingBuilder::new(severity) }.finish();
        let mut names = meant.unwrap_or_default();
        claim.file = claim.file.map(|printed| files.relative(&printed));
        match &names[..] {
            [] => names.extend(claim.file.clone()),
            [only] => claim.file = Some(only.clone()),
            [..] => {}
        }
        Self { claim, files: names, last_line }
    }

    /// Without a line, it is about the whole file.
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.claim.line.map_or(1..=u32::MAX, |first| first..=self.last_line.unwrap_or(first).max(first))
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    /// Why a diagnostic may be missing.
    pub gaps: Vec<Gap>,
    /// Pylint's exit code has a bit for each category of message that it printed.
    pub category_bits: i32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Gap {
    /// A line that was not read names this file, of which no diagnostic was read.
    Unread { file: String },
    /// A SARIF notice says that the tool had trouble with this file.
    Notice { file: String, text: String },
    /// The SARIF says that the tool failed, and not where.
    ToolFailed,
    /// A process still held the output open when it was ended.
    OutputLeftOpen,
}
