//! Finds the line that a finding cites after it was moved to another file, or wrapped by a formatter.
//!
//! Only letters and digits are compared, so line breaks, quotes and trailing commas make no difference.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::hunks::Location;
use crate::git::patch::{self, Line};
use crate::loops::{Loop, candidate};
use crate::model::Change;

/// Letters and digits in a line that two unrelated changes are unlikely to share.
pub const DISTINCTIVE: usize = 20;
/// A cited line with fewer is taken together with the lines that were written around it.
const LONG_ENOUGH: usize = 30;

#[derive(Serialize, Deserialize)]
pub struct Passage {
    text: String,
    /// Where the cited line starts in `text`.
    cited: usize,
}

fn squeezed(line: &str) -> String {
    line.chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Passage {
    /// Around `lines[at]`. None if it would not tell one change from another.
    pub fn around(lines: &[&str], at: usize) -> Option<Self> {
        let mut passage = Self { text: squeezed(lines[at]), cited: 0 };
        let (mut before, mut after) = (lines[..at].iter().rev(), lines[at + 1..].iter());
        let length = |passage: &Self| passage.text.chars().count();
        while length(&passage) < LONG_ENOUGH && before.len() + after.len() > 0 {
            let above = before.next().map(|line| squeezed(line)).unwrap_or_default();
            passage.text.insert_str(0, &above);
            passage.cited += above.len();
            if length(&passage) < LONG_ENOUGH {
                passage.text.extend(after.next().map(|line| squeezed(line)));
            }
        }
        (length(&passage) >= DISTINCTIVE).then_some(passage)
    }
}

/// What a change adds to one file and removes from it.
struct FileText {
    name: String,
    added: String,
    removed: String,
    /// Where each added line starts in `added`, and its number.
    starts: Vec<(usize, u32)>,
}

pub struct Written(Vec<FileText>);

impl Written {
    pub fn read(found: &Loop<'_>, change: &Change) -> Result<Self> {
        let mut files = Vec::new();
        for changed in candidate::under_review(found, change)?.iter().filter(|changed| changed.new.is_some()) {
            let mut file = FileText {
                name: changed.name.clone(),
                added: String::new(),
                removed: String::new(),
                starts: Vec::new(),
            };
            for line in patch::of_file(found.repo, changed)?.lines() {
                let Line::Content { old, new, text } = line else { continue };
                match (old, new) {
                    (None, Some(number)) => {
                        file.starts.push((file.added.len(), number));
                        file.added += &squeezed(&String::from_utf8_lossy(text));
                    }
                    (Some(_), None) => file.removed += &squeezed(&String::from_utf8_lossy(text)),
                    (Some(_), Some(_)) | (None, None) => {}
                }
            }
            files.push(file);
        }
        Ok(Self(files))
    }

    /// A passage that the same file also loses was in the base already.
    pub fn find(&self, passage: &Passage) -> Option<Location> {
        self.0.iter().find_map(|file| {
            let at = file.added.find(&passage.text).filter(|_| !file.removed.contains(&passage.text))? + passage.cited;
            let line = file.starts.iter().rfind(|(start, _)| *start <= at).map(|(_, number)| *number);
            Some(Location { file: Some(file.name.clone()), line, lines: 0 })
        })
    }
}
