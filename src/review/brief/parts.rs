//! Cuts a diff into parts that fit a brief. Every line of it is in one of them.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;

use super::enclosing;
use crate::error::refuse;
use crate::git::patch::{Header, Line};
use crate::git::{Changed, Patch, Repo, patch};
use crate::hint::tool;
use crate::loops::{Loop, candidate};
use crate::util::{MAX_FILE, decode_lossy, join_truncated};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DiffPart {
    pub text: String,
    pub files: Vec<String>,
}

/// One line of the diff as a brief shows it.
struct BriefLine {
    text: String,
    /// The line of the new file that the diff has reached. A part that begins here says so.
    number: u32,
    starts_file: bool,
}

/// Gives at least one part. `takes` is the most bytes that the reviewer's program takes. Without one, as for a manual
/// reviewer, the diff stays in one part.
pub fn split(current: &Loop<'_>, changes: &[Changed], takes: Option<usize>) -> Result<Vec<DiffPart>> {
    let policy = &current.ledger.contract.policy;
    let (limit, max_parts) = (policy.brief_limit.clamp(1, takes.unwrap_or(usize::MAX)), policy.max_parts.max(1));
    let (is_summarized, capacity) = (candidate::summarizer(current), limit.saturating_mul(max_parts));
    let (mut files, mut sizes, mut total) = (Vec::new(), Vec::new(), 0);
    let by_name = changes.iter().map(|changed| ((&*changed.name, changed.is_dropped), changed)).collect();
    for patch in patch::of_files(current.repo, changes) {
        let patch = patch?;
        let (mut lines, mut size) = (Vec::new(), 0);
        let mut add = |line: BriefLine| {
            size += line.text.len();
            // Past the limit only the sizes are needed.
            lines.extend((total + size <= capacity).then_some(line));
        };
        if is_summarized(&patch) {
            summary(&patch).for_each(&mut add)
        } else {
            in_full(&patch, functions(current.repo, &patch, &by_name)?).chain(pointer_note(&patch)).for_each(&mut add)
        }
        total += size;
        sizes.push((size, patch.name.clone()));
        files.extend((total <= capacity).then_some((patch.name, lines)));
    }
    if files.len() == sizes.len() {
        let limit = if takes.is_none() { usize::MAX } else { limit };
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

/// The function around each hunk. `changes` are by their name, and by whether they show what a conflict dropped.
fn functions(repo: &Repo, patch: &Patch, changes: &HashMap<(&str, bool), &Changed>) -> Result<Vec<Option<String>>> {
    let is_dropped = patch.headers().any(|header| matches!(header, Header::Dropped));
    let edited = changes.get(&(&*patch.name, is_dropped)).and_then(|changed| changed.old.and(changed.new));
    Ok(match edited.filter(|_| !patch.is_pointer && patch.bytes <= MAX_FILE as u64) {
        Some(new) => enclosing::of_hunks(patch, &decode_lossy(&repo.blob(new.id)?)),
        None => Vec::new(),
    })
}

fn in_full(patch: &Patch, functions: Vec<Option<String>>) -> impl Iterator<Item = BriefLine> {
    let (mut next, mut functions) = (0, functions.into_iter());
    patch.lines().map(move |line| {
        let number = next;
        next = match line {
            Line::Header(Header::NewName(_)) => 1,
            Line::Hunk { new, .. } => new.start,
            Line::Content { new, .. } => new.map_or(next, |new| new + 1),
            Line::Header(_) | Line::NoNewline => next,
        };
        let starts_file = matches!(line, Line::Header(Header::Diff { .. }));
        let function = matches!(line, Line::Hunk { .. }).then(|| functions.next()).flatten().flatten();
        let end = function.map_or("\n".to_owned(), |function| format!(" {function}\n"));
        BriefLine { text: readable(&line.to_bytes()) + &end, number, starts_file }
    })
}

fn summary(patch: &Patch) -> impl Iterator<Item = BriefLine> {
    let headers = patch.headers().take_while(|header| !matches!(header, Header::Binary { .. })).count();
    let lines = if patch.binary { "binary".to_owned() } else { format!("+{} -{}", patch.added, patch.removed) };
    let text = format!("Summarized, not shown: {} ({lines}, {} bytes)\n", patch.name, patch.bytes);
    in_full(patch, Vec::new()).take(headers).chain([BriefLine { text, number: 0, starts_file: false }])
}

fn pointer_note(patch: &Patch) -> Option<BriefLine> {
    let text = patch.is_pointer.then(|| format!("Not shown: the content that {} points to\n", patch.name))?;
    Some(BriefLine { text, number: 0, starts_file: false })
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
fn pack(files: &[(String, Vec<BriefLine>)], limit: usize, tight: bool) -> Vec<DiffPart> {
    let mut parts = Vec::new();
    let mut part = DiffPart::default();
    for (name, lines) in files {
        let size = lines.iter().map(|line| line.text.len()).sum();
        if !tight && !part.text.is_empty() && part.text.len().saturating_add(size) > limit {
            parts.push(std::mem::take(&mut part));
        }
        for line in lines {
            for (index, piece) in pieces(&line.text, limit).enumerate() {
                if !part.text.is_empty() && part.text.len().saturating_add(piece.len()) > limit {
                    parts.push(std::mem::take(&mut part));
                    if !line.starts_file {
                        let within = if index > 0 { "within" } else { "at" };
                        part.text = format!("{}@@ continued {within} line {} @@\n", lines[0].text, line.number);
                    }
                }
                if part.files.last() != Some(name) {
                    part.files.push(name.clone());
                }
                part.text += piece;
            }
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

    fn added(name: &str, text: String) -> (String, Vec<BriefLine>) {
        let header = patch::Item::Header(Header::Diff { old: name.into(), new: name.into() });
        let items = vec![header, patch::Item::Lines { old: None, new: Some(1), text: 0..text.len() }];
        (name.to_owned(), in_full(&Patch { items, text: text.into(), ..Patch::default() }, Vec::new()).collect())
    }

    fn file(name: &str, lines: usize) -> (String, Vec<BriefLine>) {
        added(name, (1..=lines).map(|n| format!("{name} {n}\n")).collect())
    }

    #[test]
    fn files_that_fit_are_cut_between_files() {
        let files = [file("a", 10), file("b", 10)];
        let parts: Vec<String> = pack(&files, 120, false).into_iter().map(|part| part.text).collect();
        assert_eq!(parts, files.map(|(_, lines)| lines.into_iter().map(|line| line.text).collect::<String>()));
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
        let parts = pack(&[added("a", "é".repeat(500) + "\n")], 101, true);
        assert_eq!(parts.iter().map(|part| part.text.matches('é').count()).sum::<usize>(), 500);
    }
}
