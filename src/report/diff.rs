//! A diff as numbered lines, and where a cited line has gone since.

use std::collections::HashMap;

use serde::Serialize;

use crate::model::FindingKey;

/// Where the code that a finding cites is in a later tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CurrentLocation {
    pub file: String,
    pub line: Option<u32>,
    /// The cited line was changed or removed, and this is what took its place.
    pub rewritten: bool,
}

/// The newest snapshot's change, with the findings' places in it.
#[derive(Debug, Clone, Default)]
pub struct ShownChange {
    pub files: Vec<FileDiff>,
    pub places: HashMap<FindingKey, CurrentLocation>,
    /// For the findings on lines that the diff does not show.
    pub excerpts: HashMap<FindingKey, Excerpt>,
    /// Why there is no diff, as after `prune` or in a shallow clone.
    pub fault: Option<String>,
}

#[derive(Debug, Clone)]
pub struct FileDiff {
    pub name: String,
    pub added: u64,
    pub removed: u64,
    pub lines: Vec<DiffLine>,
    /// What the lines do not say: a rename, a mode, why there are none.
    pub note: Option<String>,
}

pub type Excerpt = Vec<DiffLine>;

/// A hunk's header has neither number.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiffLine {
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub text: String,
}

impl DiffLine {
    /// The hunks of one file's unified diff.
    pub fn read(patch: &[u8]) -> Vec<Self> {
        let (mut old, mut new, mut lines) = (0, 0, Vec::new());
        let take = |number: &mut u32| Some(std::mem::replace(number, *number + 1));
        for line in String::from_utf8_lossy(patch).split_terminator('\n').skip_while(|line| !line.starts_with("@@")) {
            let (sign, text) = line.split_at_checked(1).unwrap_or_default();
            let text = text.to_owned();
            lines.push(match sign {
                "@" => {
                    let mut starts = line.split(' ').skip(1).map(first_line);
                    (old, new) = (starts.next().unwrap_or(1), starts.next().unwrap_or(1));
                    Self { old: None, new: None, text: line.to_owned() }
                }
                "-" => Self { old: take(&mut old), new: None, text },
                "+" => Self { old: None, new: take(&mut new), text },
                " " => Self { old: take(&mut old), new: take(&mut new), text },
                _ => continue,
            });
        }
        lines
    }

    /// The number that an old line has after a diff, and whether the diff rewrote it.
    pub fn follow(diff: &[Self], line: u32) -> (u32, bool) {
        let (mut last_old, mut last_new) = (0, 0);
        let is_edit = |line: &Self| line.old.is_some() != line.new.is_some();
        let mut runs = diff.chunk_by(|a, b| is_edit(a) && is_edit(b)).peekable();
        while let Some(run) = runs.next() {
            let (olds, news): (Vec<u32>, Vec<u32>) =
                (run.iter().filter_map(|line| line.old).collect(), run.iter().filter_map(|line| line.new).collect());
            if let Some(offset) = olds.iter().position(|&old| old == line) {
                let following = runs.peek().and_then(|run| run[0].new);
                let new = news.get(offset).or(news.last()).copied().or(following);
                return (new.unwrap_or(last_new).max(1), is_edit(&run[0]));
            }
            if olds.first().is_some_and(|&old| old > line) {
                break;
            }
            (last_old, last_new) = (*olds.last().unwrap_or(&last_old), *news.last().unwrap_or(&last_new));
        }
        ((line - last_old).saturating_add(last_new), false)
    }
}

/// Of `-3,4` or `+3`.
fn first_line(range: &str) -> u32 {
    range.trim_start_matches(['-', '+']).split(',').next().and_then(|start| start.parse().ok()).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow(patch: &str, lines: &[u32]) -> Vec<(u32, bool)> {
        lines.iter().map(|&line| DiffLine::follow(&DiffLine::read(patch.as_bytes()), line)).collect()
    }

    #[test]
    fn a_line_moves_with_the_edits_above_it() {
        let patch = "--- a/f\n+++ b/f\n@@ -4,2 +4,4 @@\n d\n+x\n+y\n e\n@@ -20,3 +22,2 @@\n t\n--- u\n v\n";
        assert_eq!(
            follow(patch, &[1, 4, 5, 12, 20, 21, 22, 40]),
            [(1, false), (4, false), (7, false), (14, false), (22, false), (23, true), (23, false), (41, false)]
        );
    }

    #[test]
    fn a_rewritten_line_is_followed_to_what_replaced_it() {
        let patch = "@@ -1,4 +1,3 @@\n a\n-b\n-c\n-d\n+B\n+C\n\\ No newline at end of file\n";
        assert_eq!(follow(patch, &[2, 3, 4]), [(2, true), (3, true), (3, true)]);
        assert_eq!(follow("@@ -1,2 +1 @@\n a\n-b\n", &[2]), [(1, true)]);
        assert_eq!(follow("@@ -1 +0,0 @@\n-a\n", &[1]), [(1, true)]);
    }
}
