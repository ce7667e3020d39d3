//! The words that reviewers grade findings with.

use super::text::is_one_of;
use crate::model::Severity;

pub fn known(word: &str) -> Option<Severity> {
    [
        ("blocker critical high p0 p1", Severity::Blocker),
        ("should medium major p2", Severity::Should),
        ("nit low minor p3", Severity::Nit),
    ]
    .into_iter()
    .find_map(|(list, severity)| is_one_of(word, list).then_some(severity))
}

/// The grade that the text starts with as a label: `[high]`, `(high, open)` or `high:`, but not `high load`.
pub fn leading(text: &str) -> Option<Severity> {
    let text = text.trim_start_matches(['*', '_', '`', ' ']);
    let inner = text.trim_start_matches(['[', '(']);
    let (word, after) = inner.split_at(inner.find(|c: char| !c.is_alphanumeric()).unwrap_or(inner.len()));
    let is_label = text.starts_with('[') || after.trim_start_matches(['*', ' ']).starts_with([')', ',', ':', '|']);
    known(word).filter(|_| is_label)
}

/// How well the word that grades a finding was understood. Any but a known one counts as `should`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    Known,
    /// `question`, `suggestion` or `note`: a nit, but only beside an approval.
    Remark,
    Unknown,
}

/// A grade such as `blocker security`.
pub struct Grade {
    /// The highest that was named, or `should`.
    pub severity: Severity,
    pub wording: Wording,
    pub category: Option<String>,
}

pub fn grade(text: &str) -> Grade {
    let words: Vec<&str> = text
        .split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
        .map(|word| word.trim_matches(['-', '_']))
        .filter(|word| !word.is_empty() && !is_one_of(word, "severity priority category fix"))
        .collect();
    let named = words.iter().copied().filter_map(known).max();
    // "not minor" is no nit.
    let is_denied = words.iter().any(|word| is_one_of(word, "not non"));
    let wording = match (named, words.first()) {
        (Some(_), _) if !is_denied => Wording::Known,
        (None, Some(word)) if words.len() == 1 && is_one_of(word, "question suggestion note") => Wording::Remark,
        (_, _) => Wording::Unknown,
    };
    let others: Vec<&str> =
        words.into_iter().filter(|word| known(word).is_none()).skip(usize::from(named.is_none())).collect();
    Grade {
        severity: named.filter(|_| !is_denied).unwrap_or(Severity::Should),
        wording,
        category: category(&others.join(" ")),
    }
}

/// Whether the tag is a grade at all, understood or not: `not minor` is one, and `perf` is none.
pub fn is_grade(tag: &str) -> bool {
    grade(tag).wording == Wording::Remark || super::text::words(tag).any(|word| known(word).is_some())
}

/// A category as the ledger spells it: `Data loss` is `data-loss`.
pub fn category(text: &str) -> Option<String> {
    if super::text::is_nothing(text) || is_one_of(text.trim(), "null") {
        return None;
    }
    let first = text.split([',', '/', '(', ';']).next()?;
    let name = super::text::words(first).take(3).collect::<Vec<_>>().join("-").to_lowercase();
    (!name.is_empty() && name.len() <= 40).then_some(name)
}
