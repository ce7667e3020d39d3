//! A finding while it is being read, and its final shape.

use super::location::Location;
use super::text::{clean, one_line};
use crate::model::{FindingText, Severity};

const TITLE_CHARS: usize = 200;

pub struct FindingBuilder {
    pub severity: Severity,
    pub category: Option<String>,
    pub place: Option<Location>,
    pub title: String,
    pub detail: String,
    pub fix: String,
}

impl FindingBuilder {
    pub fn new(severity: Severity) -> FindingBuilder {
        FindingBuilder {
            severity,
            category: None,
            place: None,
            title: String::new(),
            detail: String::new(),
            fix: String::new(),
        }
    }

    /// The title becomes one short line, and what does not fit moves to the detail.
    pub fn finish(self) -> FindingText {
        let text = clean(&format!("{}\n{}", self.title, self.detail));
        let fix = clean(&self.fix);
        let (title, detail) = split_title(text.trim());
        let title = Some(title).filter(|title| !title.is_empty()).unwrap_or_else(|| split_title(fix.trim()).0);
        let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let file = self.place.as_ref().and_then(|place| filled(&clean(&place.file).replace(['\n', '\t'], " ")));
        FindingText {
            severity: self.severity,
            category: self.category,
            line: self.place.as_ref().and_then(|place| place.line).filter(|line| *line > 0 && file.is_some()),
            file,
            title: filled(&title).unwrap_or_else(|| "(no description)".into()),
            detail: filled(detail),
            fix: filled(&fix),
        }
    }
}

fn split_title(text: &str) -> (String, &str) {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let Some((limit, _)) = first.char_indices().nth(TITLE_CHARS) else { return (one_line(first), rest) };
    let start = &first[..limit];
    match start.match_indices(". ").find(|(end, _)| *end >= 20) {
        Some((end, _)) => (one_line(&start[..=end]), &text[end + 1..]),
        None => (one_line(start.rsplit_once(' ').map_or(start, |(words, _)| words)) + "…", text),
    }
}

/// Parts `Claim. Fix: suggestion`.
pub fn split_fix(text: &str) -> (&str, Option<&str>) {
    let text = text.trim_end();
    let lower = text.to_ascii_lowercase();
    for (at, _) in lower.match_indices("fix") {
        let Some(fix) = super::text::labelled(&text[at..], "fix") else { continue };
        let before = &text[..at];
        let before = ["suggested ", "smallest "]
            .iter()
            .find_map(|word| lower[..at].strip_suffix(word))
            .map_or(before, |kept| &text[..kept.len()]);
        let claim = before.trim_end_matches(['*', '_', ' ', '\t', '-', '—', '–']);
        // `prefix:` and "the commit says fix: x" are part of the claim.
        let is_label =
            text[before.len()..].starts_with(char::is_uppercase) || claim.is_empty() || claim.ends_with(['.', ';']);
        if is_label && !before.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '`' | '"')) {
            return (claim, Some(fix));
        }
    }
    (text, None)
}
