//! `file:line`, in the ways that reviewers write it.

use super::text::{after_word, skip_gap};
use crate::model::FindingText;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: String,
    pub line: Option<u32>,
}

impl Location {
    /// Whether the finding is here. Either may give only the end of the path.
    pub(super) fn is_of(&self, finding: &FindingText) -> bool {
        finding.line == self.line && self.is_in_file_of(finding)
    }

    pub(super) fn is_in_file_of(&self, finding: &FindingText) -> bool {
        let ends_with = |long: &str, short: &str| std::path::Path::new(long).ends_with(short);
        finding.file.as_ref().is_some_and(|file| ends_with(file, &self.file) || ends_with(&self.file, file))
    }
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

/// The place that ends `Title — a.rs:10-12`, and the title.
pub fn trailing(text: &str) -> Option<(Location, &str)> {
    let (title, last) = text.rsplit_once(" — ")?;
    let (place, _) = leading(last).filter(|(place, rest)| place.line.is_some() && rest.is_empty())?;
    Some((place, title))
}

/// The finding as it would be if its title started with a path that has spaces, and a line.
pub fn split_spaced_place(finding: &FindingText) -> Option<FindingText> {
    let (file, _) = finding.title.split_once(':').filter(|_| finding.file.is_none())?;
    let (line, title) = line_after(&finding.title[file.len()..])?;
    let title = Some(skip_gap(title)).filter(|title| !title.is_empty()).unwrap_or(&finding.title).to_owned();
    Some(FindingText {
        file: Some(file.to_owned()),
        line: Some(line).filter(|line| *line > 0),
        title,
        ..finding.clone()
    })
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
    all_within(text).next()
}

pub fn all_within(text: &str) -> impl Iterator<Item = Location> {
    text.split_whitespace()
        .flat_map(|word| word.split_inclusive("]("))
        .filter_map(|word| {
            let word = &word[..end_of_line_number(word).unwrap_or(word.len())];
            split(word.trim_matches(|c| "`*()[],;.:\"'".contains(c) && c != '.').trim_end_matches(['.', ')', '`']))
        })
        .filter(|place| place.line.is_some() && has_extension(&place.file))
}

fn token(text: &str) -> Option<(&str, &str)> {
    if let Some(quoted) = text.strip_prefix('`') {
        return quoted.split_once('`');
    }
    if let Some((label, rest)) = text.strip_prefix('[').and_then(|link| link.split_once(']'))
        && (rest.is_empty() || rest.starts_with(['(', ' ', ':']))
    {
        let after_target = rest.strip_prefix('(').and_then(|target| target.split_once(')'));
        let has_line = |text: &&str| split(text).is_some_and(|place| place.line.is_some());
        let label = label.trim_matches('`');
        let target = after_target.map(|(target, _)| target.trim_matches(['<', '>']));
        return Some((
            target.filter(|target| has_line(target) && !has_line(&label)).unwrap_or(label),
            after_target.map_or(rest, |(_, after)| after),
        ));
    }
    let end = text.find(|c: char| c.is_whitespace() || matches!(c, '—' | '：' | '，')).unwrap_or(text.len());
    let (word, rest) = text.split_at(end_of_line_number(&text[..end]).unwrap_or(end));
    let word = word.trim_end_matches(['*', ':', ',', ';', '.']);
    Some((word.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(word).trim_matches('`'), rest))
}

/// Where `a.rs:10` ends in a script that puts no space after it.
fn end_of_line_number(word: &str) -> Option<usize> {
    let (_, after) = word.split_once(':')?;
    let rest = number(after)?.1.trim_start_matches(|c: char| c.is_ascii_digit() || "-–:".contains(c));
    rest.starts_with(|c: char| !c.is_ascii()).then_some(word.len() - rest.len())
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
