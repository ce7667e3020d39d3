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
    pub error: Option<String>,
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Each hunk is its first old and new numbers, and a sign for each of its lines.
    fn follow(hunks: &[(u32, u32, &str)], lines: &[u32]) -> Vec<(u32, bool)> {
        let mut diff = Vec::new();
        for &(old, new, signs) in hunks {
            let (mut olds, mut news) = (old.., new..);
            diff.push(DiffLine { old: None, new: None, text: String::new() });
            diff.extend(signs.chars().map(|sign| DiffLine {
                old: if sign == '+' { None } else { olds.next() },
                new: if sign == '-' { None } else { news.next() },
                text: String::new(),
            }));
        }
        lines.iter().map(|&line| DiffLine::follow(&diff, line)).collect()
    }

    #[test]
    fn a_line_moves_with_the_edits_above_it() {
        assert_eq!(
            follow(&[(4, 4, " ++ "), (20, 22, " - ")], &[1, 4, 5, 12, 20, 21, 22, 40]),
            [(1, false), (4, false), (7, false), (14, false), (22, false), (23, true), (23, false), (41, false)]
        );
    }

    #[test]
    fn a_rewritten_line_is_followed_to_what_replaced_it() {
        assert_eq!(follow(&[(1, 1, " ---++")], &[2, 3, 4]), [(2, true), (3, true), (3, true)]);
        assert_eq!(follow(&[(1, 1, " -")], &[2]), [(1, true)]);
        assert_eq!(follow(&[(1, 0, "-")], &[1]), [(1, true)]);
    }
}
