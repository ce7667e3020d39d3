//! Verdict lines.

use super::text;
use super::text::{after_word, is_emphasis, is_one_of, is_ornament, is_separator};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StatedVerdict {
    Approve,
    /// Needs a finding.
    Changes,
    /// Needs a material finding.
    Fail,
    Unable(String),
    /// A verdict line whose meaning is not known.
    Unclear,
}

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || is_emphasis(c) || is_ornament(c) || matches!(c, '.' | '。' | '!' | '#')
}

/// What follows the label, if the line starts with `VERDICT:`. It is empty under a heading.
pub fn value(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(is_decoration);
    let line = ["final", "overall", "review", "my"].iter().find_map(|word| after_word(line, word)).unwrap_or(line);
    let rest = after_word(line.trim_start(), "verdict")?.trim_start_matches(is_decoration);
    if rest.is_empty() { Some(rest) } else { Some(rest.strip_prefix(is_separator)?.trim_start_matches(is_decoration)) }
}

/// The verdict that this value is, with nothing beside it but decoration.
pub fn parse(value: &str) -> Option<StatedVerdict> {
    let value = value.trim_start_matches(is_decoration);
    if let Some(why) = after_word(value, "unable") {
        let why = text::excerpt(text::skip_gap(why.trim_start_matches(is_decoration)));
        return Some(StatedVerdict::Unable(if why.is_empty() { "no reason given".into() } else { why }));
    }
    let word = value.trim_end_matches(is_decoration);
    if is_one_of(word, "approve approved pass passed") && !trails_off(value) {
        return Some(StatedVerdict::Approve);
    }
    let word = word.trim_matches(|c| is_decoration(c) || text::is_denial(c)).replace([' ', '_'], "-");
    const CHANGES: &str = "changes request-changes changes-requested changes-required changes-needed needs-changes \
                           needs-attention reject rejected revise";
    if is_one_of(&word, CHANGES) {
        return Some(StatedVerdict::Changes);
    }
    is_one_of(&word, "fail failed").then_some(StatedVerdict::Fail)
}

/// Which way a value leans that is more than a verdict, such as `APPROVE (no new findings)`.
pub fn leaning(value: &str) -> StatedVerdict {
    let mut stated = text::words(value).map(parse);
    let first = stated.next().flatten();
    let rest = value.trim_start_matches(is_decoration).trim_start_matches(char::is_alphabetic);
    let is_hedged = rest.contains('?') || trails_off(rest) || text::is_condition(rest) || stated.any(|it| it.is_some());
    match first {
        Some(StatedVerdict::Approve) if !is_hedged => StatedVerdict::Approve,
        Some(verdict @ (StatedVerdict::Changes | StatedVerdict::Fail)) => verdict,
        Some(StatedVerdict::Approve | StatedVerdict::Unable(_) | StatedVerdict::Unclear) | None => {
            StatedVerdict::Unclear
        }
    }
}

fn trails_off(text: &str) -> bool {
    text.contains("..")
}

pub fn is_no_findings(line: &str) -> bool {
    is_one_of(line.trim_matches(is_decoration), r"NO_FINDINGS NO\_FINDINGS") && !trails_off(line)
}

/// Whether the lines around an approval make it an example, a refusal or a promise.
pub fn is_taken_back(before: &str, after: &str) -> bool {
    const LEAD_INS: [&str; 12] = [
        "cannot give",
        "can't give",
        "not give",
        "cannot say",
        "not say",
        "would be:",
        "would say",
        "would answer",
        "example:",
        "reply with",
        "reply only with",
        "respond with",
    ];
    let before = before.trim_end().to_lowercase();
    let last_sentence = before.rsplit(". ").next().unwrap_or_default();
    (!before.ends_with('.') && LEAD_INS.iter().any(|phrase| last_sentence.contains(phrase)))
        || text::is_condition(after)
}
