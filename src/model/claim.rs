//! What a reviewer, or the author, says is wrong.

use serde::{Deserialize, Serialize};

use super::words;

words! {
    /// How much a finding matters, from least to most.
    pub enum Severity {
        /// Style and the rest.
        Nit = "nit",
        /// A real defect in scope that a caller can hit.
        Should = "should",
        /// The intended case is wrong.
        Blocker = "blocker",
    }
}

/// A finding as it was stated, before the ledger gives it an id and a state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub severity: Severity,
    /// In lower case, such as `security`.
    pub category: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// One line.
    pub title: String,
    pub detail: Option<String>,
    pub fix: Option<String>,
}

/// Titles this alike, from 0 to 1, are one finding in other words.
const SAME_TITLE: f64 = 0.8;

impl Claim {
    /// How alike two claims about one file are, if they are the same claim reworded.
    pub fn likeness(&self, other: &Claim) -> Option<f64> {
        if self.file != other.file {
            return None;
        }
        let likeness = strsim::sorensen_dice(&plain(&self.title), &plain(&other.title));
        (likeness >= SAME_TITLE).then_some(likeness)
    }

    /// Whether two reviewers mean the same thing. Their wording differs more than one reviewer's does.
    pub fn agrees_with(&self, other: &Claim) -> bool {
        if self.file != other.file {
            return false;
        }
        let needed = match self.line.zip(other.line).map(|(a, b)| a.abs_diff(b)) {
            Some(0) => 0.3,
            Some(1..=3) => 0.5,
            Some(_) | None => SAME_TITLE,
        };
        strsim::sorensen_dice(&plain(&self.title), &plain(&other.title)) >= needed
    }

    /// `file:line`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

fn plain(title: &str) -> String {
    title.chars().filter(|c| c.is_alphanumeric()).take(300).flat_map(char::to_lowercase).collect()
}

/// A reviewer's word on one of its earlier findings, by the id that its brief showed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Word {
    pub id: String,
    pub resolved: bool,
    pub reason: Option<String>,
}

/// A readable reply. It has no verdict: that follows from what it raises and leaves open.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    pub claims: Vec<Claim>,
    pub words: Vec<Word>,
}
