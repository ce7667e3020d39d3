//! Cuts a diff into parts that fit a brief. Every line of it is in one of them.

use std::fmt::Write;

use anyhow::Result;

use crate::error::refuse;
use crate::git::{Changed, Patch, patch};
use crate::hint::tool;
use crate::loops::{Loop, candidate};
use crate::util::join_truncated;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DiffPart {
    pub text: String,
    pub files: Vec<String>,
}

/// At least one part. `whole` keeps them as one, for a reader who can turn pages.
pub fn split(current: &Loop<'_>, changes: &[Changed], whole: bool) -> Result<Vec<DiffPart>> {
    let policy = &current.ledger.contract.policy;
    let (limit, max_parts) = (policy.brief_limit.max(1), policy.max_parts.max(1));
    let is_summarized = candidate::summarizer(current);
    let (mut files, mut sizes, mut total) = (Vec::new(), Vec::new(), 0);
    for patch in patch::of_files(current.repo, changes) {
        let patch = patch?;
        let text = if is_summarized(&patch) { summary(&patch) } else { readable(&patch.text) };
        total += text.len();
        sizes.push((text.len(), patch.name.clone()));
        // Past the limit only the sizes are needed.
        if total <= limit.saturating_mul(max_parts) {
            files.push((patch.name, text));
        }
    }
    if files.len() == sizes.len() {
        let limit = if whole { usize::MAX } else { limit };
        let mut packings = [false, true].into_iter().map(|tight| pack(&files, limit, tight));
        if let Some(parts) = packings.find(|parts| parts.len() <= max_parts) {
            return Ok(parts);
        }
    }
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    let largest = join_truncated(
        &sizes.iter().take(5).map(|(size, name)| format!("{name} ({})", kilobytes(*size))).collect::<Vec<_>>(),
    );
    let (total, limit) = (kilobytes(total), kilobytes(limit));
    refuse!(
        "the diff of {total} does not fit max_parts = {max_parts} briefs of {limit}; the largest paths are {largest}",
        "review fewer paths at a time (-- PATH on start or amend), or list generated files under `summarize` or raise `max_parts` in [loop] and start anew, after ",
        tool!(Abandon, "-m WHY"),
        " if the loop exists"
    )
}

fn kilobytes(bytes: usize) -> String {
    format!("{} KB", bytes.div_ceil(1000))
}

fn summary(patch: &Patch) -> String {
    let text = readable(&patch.text);
    let header = text.lines().take_while(|line| !line.starts_with("--- ") && !line.starts_with("Binary files "));
    let lines = if patch.binary { "binary".to_owned() } else { format!("+{} -{}", patch.added, patch.removed) };
    format!(
        "{}\nSummarized, not shown: {} ({lines}, {} bytes)\n",
        header.collect::<Vec<_>>().join("\n"),
        patch.name,
        patch.bytes
    )
}

/// Bytes that are not UTF-8, and NUL, as `\xNN`, so that a change to one shows.
fn readable(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += &chunk.valid().replace('\0', "\\x00");
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02x}"));
    }
    text
}

/// A file that fits a part is kept whole, unless `tight`.
fn pack(files: &[(String, String)], limit: usize, tight: bool) -> Vec<DiffPart> {
    let mut parts = Vec::new();
    let mut part = DiffPart::default();
    for (name, text) in files {
        if !tight && !part.text.is_empty() && part.text.len().saturating_add(text.len()) > limit {
            parts.push(std::mem::take(&mut part));
        }
        let header = text.lines().next().unwrap_or_default();
        let mut next_line = 0;
        for line in text.split_inclusive('\n') {
            for (index, piece) in pieces(line, limit).enumerate() {
                if !part.text.is_empty() && part.text.len().saturating_add(piece.len()) > limit {
                    parts.push(std::mem::take(&mut part));
                    if !line.starts_with(header) {
                        let within = if index > 0 { "within" } else { "at" };
                        part.text = format!("{header}\n@@ continued {within} line {next_line} @@\n");
                    }
                }
                if part.files.last() != Some(name) {
                    part.files.push(name.clone());
                }
                part.text += piece;
            }
            let hunk_start = line
                .strip_prefix("@@ -")
                .and_then(|rest| rest.split_once(" +")?.1.split([',', ' ']).next()?.parse().ok());
            next_line = hunk_start.unwrap_or(next_line + u64::from(line.starts_with([' ', '+'])));
        }
    }
    parts.push(part);
    parts
}

/// A line that no part can hold, such as minified code, is cut too.
fn pieces(mut line: &str, limit: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = line.split_at(line.ceil_char_boundary(limit));
        line = rest;
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str, lines: usize) -> (String, String) {
        let body: Vec<String> = (1..=lines).map(|n| format!("+{name} {n}\n")).collect();
        (name.to_owned(), format!("diff --git a/{name} b/{name}\n@@ -0,0 +1,{lines} @@\n{}", body.concat()))
    }

    #[test]
    fn files_that_fit_are_cut_between_files() {
        let files = [file("a", 10), file("b", 10)];
        let parts = pack(&files, 150, false);
        assert_eq!(parts.iter().map(|part| &part.text).collect::<Vec<_>>(), [&files[0].1, &files[1].1]);
    }

    #[test]
    fn a_cut_file_says_where_it_goes_on() {
        let parts = pack(&[file("a", 40)], 150, false);
        assert!(parts.len() > 1);
        for part in &parts[1..] {
            let lines: Vec<&str> = part.text.lines().collect();
            assert_eq!(lines[1], format!("@@ continued at line {} @@", lines[2].trim_start_matches("+a ")));
        }
    }

    #[test]
    fn no_byte_of_a_long_line_is_lost() {
        let parts = pack(&[("a".to_owned(), format!("diff --git a/a b/a\n+{}\n", "é".repeat(500)))], 101, true);
        assert_eq!(parts.iter().map(|part| part.text.matches('é').count()).sum::<usize>(), 500);
    }
}
