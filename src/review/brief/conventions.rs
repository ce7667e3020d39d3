//! The project's own rules for the changed files. They come from the base, so that a change cannot instruct its review.

use std::collections::VecDeque;
use std::fmt::Write;

use anyhow::Result;

use super::folders;
use crate::git::symlinks::{self, Followed};
use crate::git::{Changed, Oid, Repo, oid};
use crate::loops::Loop;
use crate::loops::conventions::imports;
use crate::model::Snapshot;
use crate::util::{MAX_FILE, decode_lossy, fenced, join_truncated};

const FILES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "REVIEW.md"];
const FILE_BYTES: usize = 32 << 10;
/// Once the section is this long, further files are only named.
const SECTION_BYTES: usize = 96 << 10;
const IMPORT_DEPTH: usize = 5;

struct Source {
    path: String,
    /// The folder whose files it is about. An import has that of the file that names it.
    scope: String,
    /// How many imports lead to it.
    depth: usize,
}

pub fn section(current: &Loop<'_>, snapshot: &Snapshot, changes: &[Changed], purpose: &str) -> Result<String> {
    let repo = current.repo;
    let base = repo.tree_of(oid(&snapshot.change().base)?)?;
    let named = folders::holding(repo, base, changes, &FILES)?.into_iter();
    let mut queue: VecDeque<Source> =
        named.map(|(scope, name)| Source { path: format!("{scope}{name}"), scope, depth: 0 }).collect();
    let (mut text, mut left_out) = (String::new(), Vec::new());
    let (mut read, mut shown) = (Vec::<(Oid, String, String)>::new(), Vec::<(Oid, String, String)>::new());
    while let Some(Source { path, scope, depth }) = queue.pop_front() {
        let (Followed::File(blob), folder) = symlinks::follow_to_folder(repo, base, &path)? else { continue };
        if read.iter().any(|(other, beside, wider)| *other == blob && *beside == folder && scope.starts_with(wider)) {
            continue;
        }
        read.push((blob, folder.clone(), scope.clone()));
        let label = if scope.is_empty() { path.clone() } else { format!("{path}, for {scope}") };
        let Some(content) = text_of(repo, blob)?.filter(|_| text.len() < SECTION_BYTES) else {
            left_out.push(path);
            continue;
        };
        let imports = imports(&content).into_iter().filter(|_| depth < IMPORT_DEPTH);
        queue.extend(imports.map(|name| Source {
            path: format!("{folder}{name}"),
            scope: scope.clone(),
            depth: depth + 1,
        }));
        if content.split_whitespace().all(|word| word.starts_with('@') || FILES.contains(&word)) {
            continue;
        }
        match shown.iter().find(|(other, ..)| *other == blob) {
            Some((_, _, wider)) if scope.starts_with(wider) => {}
            Some((_, first, _)) => _ = writeln!(text, "\n{label}: the same as {first}."),
            None => {
                let kept = &content[..content.floor_char_boundary(FILE_BYTES)];
                let cut = if kept.len() < content.len() { ", its first 32 KB" } else { "" };
                _ = write!(text, "\n{label}{cut}:\n{}", fenced("", kept));
                shown.push((blob, path, scope));
            }
        }
    }
    if !left_out.is_empty() {
        _ = write!(
            text,
            "\nNot shown, for their size or as they are not text:\n{}",
            fenced("", &join_truncated(&left_out))
        );
    }
    Ok(if text.is_empty() { text } else { format!("\n## The project's conventions\n\n{purpose}\n{text}") })
}

/// None for a file that is binary or very large.
fn text_of(repo: &Repo, blob: Oid) -> Result<Option<String>> {
    if repo.size(blob)? > MAX_FILE as u64 {
        return Ok(None);
    }
    Ok(Some(decode_lossy(&repo.blob(blob)?).replace("\r\n", "\n")).filter(|text| !text.contains('\0')))
}
