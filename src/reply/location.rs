//! `file:line`, in the ways that reviewers write it.

use super::text::{after_word, skip_gap};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: Option<u32>,
}

pub const MAX_PATH: usize = 1024;

/// The place that the text starts with, and what follows it.
pub fn leading(text: &str) -> Option<(Location, &str)> {
    let text = text.trim_start_matches([' ', '\t', '*']);
    let (token, rest) = token(text)?;
    // A small model keeps the brackets of the brief's `<file>:<line>`.
    let mut place = if token.starts_with('<') { split(&token.replace(['<', '>'], "")) } else { split(token) }?;
    let mut rest = rest.trim_start_matches('*');
    if place.line.is_none()
        && let Some((line, after)) = line_after(rest)
    {
        (place.line, rest) = (Some(line), after);
    }
    let is_path = match place.line {
        // Outside backticks, `Note, line 3` names no file.
        Some(_) => token.contains([':', '#', '.', '/']) || text.starts_with('`'),
        None => has_extension(&place.file),
    };
    is_path.then(|| (place, skip_gap(rest)))
}

/// A field that holds nothing but a place, which may therefore have any name.
pub fn whole(text: &str) -> Option<Location> {
    let text = text.trim();
    if super::text::is_nothing(text) {
        return None;
    }
    match leading(text) {
        Some((place, _)) => Some(place),
        None => split(text.trim_matches(['`', '*'])),
    }
}

/// The first `file:line` anywhere in the text.
pub fn within(text: &str) -> Option<Location> {
    text.split_whitespace()
        .filter_map(|word| {
            split(word.trim_matches(|c| "`*()[],;.:\"'".contains(c) && c != '.').trim_end_matches(['.', ')', '`']))
        })
        .find(|place| place.line.is_some() && has_extension(&place.file))
}

fn token(text: &str) -> Option<(&str, &str)> {
    if let Some(quoted) = text.strip_prefix('`') {
        return quoted.split_once('`');
    }
    if let Some((label, rest)) = text.strip_prefix('[').and_then(|link| link.split_once(']'))
        && (rest.is_empty() || rest.starts_with(['(', ' ', ':']))
    {
        let after_target = rest.strip_prefix('(').and_then(|target| target.split_once(')'));
        return Some((label.trim_matches('`'), after_target.map_or(rest, |(_, after)| after)));
    }
    let end = text.find(|c: char| c.is_whitespace() || matches!(c, '—' | '：' | '，')).unwrap_or(text.len());
    let (word, rest) = text.split_at(end);
    let word = word.trim_end_matches(['*', ':', ',', ';', '.']);
    Some((word.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(word).trim_matches('`'), rest))
}

fn split(token: &str) -> Option<Location> {
    if token.len() > MAX_PATH || token.contains("://") || token.contains('\n') {
        return None;
    }
    let tail = token.trim_end_matches(|c: char| c.is_ascii_digit() || "L:-–,+~".contains(c)).len();
    let numbered = token
        .match_indices([':', '#'])
        .filter(|(at, _)| at + 1 >= tail)
        .find_map(|(at, _)| Some((&token[..at], number(token[at + 1..].trim_start_matches(['L', '~']))?.0)));
    let (file, line) = numbered.map_or((token, None), |(file, line)| (file, Some(line)));
    let file = file.trim().trim_start_matches("./");
    file.contains(char::is_alphabetic).then(|| Location { file: file.into(), line: line.filter(|line| *line > 0) })
}

/// `:10`, `, line 10` or ` (lines 10-12)` after a path.
fn line_after(text: &str) -> Option<(u32, &str)> {
    let worded = text.trim_start_matches([' ', ',', '(']);
    let digits =
        text.strip_prefix(':').or(after_word(worded, "line").or(after_word(worded, "lines")).map(str::trim_start))?;
    let (line, rest) = number(digits)?;
    Some((line, rest.trim_start_matches(|c: char| c.is_ascii_digit() || "-–:)".contains(c))))
}

pub fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}

/// Without a line, `self.count` and `and/or` must not pass for files.
fn has_extension(path: &str) -> bool {
    let Some((stem, extension)) = path.rsplit_once('.') else { return false };
    let longest = if stem.is_empty() || stem.contains('/') { 12 } else { 4 };
    (1..=longest).contains(&extension.len())
        && extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.chars().all(|c| c.is_ascii_alphanumeric())
        && !super::text::is_one_of(stem, "self this e i")
        && !stem.contains(['=', '"', ':'])
}
