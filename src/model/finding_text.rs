//! What a reviewer, or the author, says is wrong.

use serde::{Deserialize, Serialize};

use crate::string_enum::string_enum;
use crate::util::markdown::words_and_spans;

string_enum! {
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
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FindingText {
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

impl FindingText {
    /// `file:line`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }

    pub fn detail_below_title(&self) -> Option<String> {
        detail_below(&self.title, self.detail.as_deref())
    }

    /// Of a long title only the first sentence stays, and the rest begins the detail.
    pub fn with_short_title(self) -> Self {
        /// A title of so many characters fits a line.
        const LONG: usize = 80;
        /// A sentence of fewer says too little.
        const SHORT: usize = 20;
        if self.title.chars().count() <= LONG || is_cut_from(&self.title, self.detail.as_deref()) {
            return self;
        }
        let words: Vec<&str> = words_and_spans(&self.title).collect();
        let ends_sentence = |at: &usize| {
            let is_abbreviation = words[at - 1].chars().rev().nth(2) == Some('.');
            words[at - 1].ends_with(['.', '?'])
                && !is_abbreviation
                && words[*at].starts_with(|c: char| c.is_uppercase() || c == '`')
                && words[..*at].join(" ").chars().count() >= SHORT
        };
        let Some(at) = (1..words.len()).find(ends_sentence) else { return self };
        let (title, rest) = (words[..at].join(" "), words[at..].join(" "));
        let detail = self.detail.as_ref().map_or(rest.clone(), |detail| format!("{rest}\n{detail}"));
        Self { title, detail: Some(detail), ..self }
    }

    /// No word of one title is swapped for another in the other, as the name of a function would be.
    pub(super) fn only_adds_or_drops_words(&self, other: &FindingText) -> bool {
        let words = |claim: &FindingText| -> std::collections::HashSet<String> {
            let words = claim.title.split(|c: char| !c.is_alphanumeric() && c != '_');
            words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
        };
        let (ours, theirs) = (words(self), words(other));
        ours.is_subset(&theirs) || theirs.is_subset(&ours)
    }
}

/// Whether the title is only the start of the detail, so that whoever shows the detail can leave it out.
pub fn is_cut_from(title: &str, detail: Option<&str>) -> bool {
    detail.and_then(|detail| after_cut(title, detail)).is_some()
}

/// The detail, for whoever shows the title above it: it goes on where a title was cut off.
pub fn detail_below(title: &str, detail: Option<&str>) -> Option<String> {
    let detail = detail?;
    Some(after_cut(title, detail).map_or_else(|| detail.to_owned(), |rest| format!("…{}", rest.trim_start())))
}

fn after_cut<'a>(title: &str, detail: &'a str) -> Option<&'a str> {
    title.strip_suffix('…')?.split_whitespace().try_fold(detail, |rest, word| rest.trim_start().strip_prefix(word))
}

/// A finding's title as pairs of letters, prepared once so that it can be compared with a thousand others.
pub struct TitleBigrams<'a> {
    claim: &'a FindingText,
    /// Each two letters in a row of its title, sorted.
    pairs: Vec<(char, char)>,
    /// One hashed bit for each pair. Comparing these rules most titles out without counting their pairs.
    sketch: u128,
}

impl<'a> TitleBigrams<'a> {
    pub fn of(claim: &'a FindingText) -> Self {
        let letters = claim.title.chars().filter(|c| c.is_alphanumeric()).take(300).flat_map(char::to_lowercase);
        let mut pairs: Vec<(char, char)> = letters.clone().zip(letters.clone().skip(1)).collect();
        if pairs.is_empty() {
            pairs.push((letters.last().unwrap_or(' '), ' '));
        }
        pairs.sort_unstable();
        let sketch = pairs.iter().fold(0, |sketch, &(a, b)| sketch | 1 << ((a as u32 * 37 + b as u32) % 128));
        Self { claim, pairs, sketch }
    }

    /// The Sørensen-Dice coefficient of two titles in one file, if they are alike enough to be one finding reworded.
    pub fn likeness(&self, other: &Self) -> Option<f64> {
        let score = |shared: usize| (2 * shared) as f64 / (self.pairs.len() + other.pairs.len()) as f64;
        let at_most = |a: &Self, b: &Self| a.pairs.len() - (a.sketch & !b.sketch).count_ones() as usize;
        if score(at_most(self, other).min(at_most(other, self))) < SAME_TITLE || self.claim.file != other.claim.file {
            return None;
        }
        let mut theirs = other.pairs.iter().peekable();
        let is_shared = |pair: &&(char, char)| {
            while theirs.next_if(|their| their < pair).is_some() {}
            theirs.next_if_eq(pair).is_some()
        };
        Some(score(self.pairs.iter().filter(is_shared).count())).filter(|&score| score >= SAME_TITLE)
    }
}

/// A reviewer's answer about one of its earlier findings, by the id that its brief showed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FindingAnswer {
    pub id: String,
    pub resolved: bool,
    pub reason: Option<String>,
}

/// A readable reply. It has no verdict: that follows from what it raises and leaves open.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    pub findings: Vec<FindingText>,
    pub answers: Vec<FindingAnswer>,
}
