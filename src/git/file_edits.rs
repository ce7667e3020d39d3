//! Where the lines of a tree were in an older one, through renames and edits.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::diff::blob::Hunk;

use super::{Changed, Git, Oid, Repo, TreeEntry, diff, text};
use crate::util::fingerprint;

/// With more pairs of a deleted and an added file, only those of the same base name are compared.
const MAX_PAIRS: usize = 100_000;

/// The edits between a file's old version and its new one.
#[derive(Debug, Clone)]
pub struct FileEdit {
    /// None for a new file.
    pub old_name: Option<String>,
    /// In lines from 0.
    hunks: Vec<Hunk>,
}

impl FileEdit {
    fn all_new() -> Self {
        Self { old_name: None, hunks: vec![Hunk { before: 0..0, after: 0..u32::MAX }] }
    }

    /// Whether it wrote one of these lines, or removed lines right beside one.
    pub fn touches(&self, lines: &RangeInclusive<u32>) -> bool {
        self.hunks.iter().any(|Hunk { after, .. }| {
            let (first, last) =
                if after.is_empty() { (after.start, after.start + 1) } else { (after.start + 1, after.end) };
            first <= *lines.end() && *lines.start() <= last
        })
    }

    /// The number that a line had before. None if the edit wrote it.
    pub fn old_line(&self, line: u32) -> Option<u32> {
        let Some(above) = self.hunks.iter().rfind(|hunk| hunk.after.start < line) else { return Some(line) };
        line.checked_sub(above.after.end).filter(|distance| *distance > 0)?.checked_add(above.before.end)
    }
}

/// The files of `new` that differ from `old`, by name.
pub fn file_edits(repo: &Repo, old: Oid, new: Oid) -> Result<HashMap<String, FileEdit>> {
    let changes = diff::changes(repo, old, new)?;
    let renames = renames(repo, &changes)?;
    let mut edits = HashMap::new();
    for changed in changes.iter().filter(|changed| changed.new.is_some()) {
        let source = renames.get(&*changed.name).copied().unwrap_or(changed);
        let before = if source.old.is_some() { content(repo, source.old)? } else { Some(Vec::new()) };
        let after = content(repo, changed.new)?;
        let edit = before.zip(after).map_or_else(FileEdit::all_new, |(before, after)| {
            let hunks = text::diff(&text::lines(&before, &after)).hunks().collect();
            FileEdit { old_name: source.old.map(|_| source.name.clone()), hunks }
        });
        edits.insert(changed.name.clone(), edit);
    }
    Ok(edits)
}

/// None for a file that is too large, which then counts as rewritten.
fn content(repo: &Repo, entry: Option<TreeEntry>) -> Result<Option<Vec<u8>>> {
    entry.map_or(Ok(None), |entry| text::content(repo, entry))
}

/// For each added file, the deleted one that shares the most lines with it, and at least half. None is used twice.
fn renames<'c>(repo: &Repo, changes: &'c [Changed]) -> Result<HashMap<&'c str, &'c Changed>> {
    let deleted: Vec<&Changed> = changes.iter().filter(|changed| changed.new.is_none()).collect();
    let added: Vec<&Changed> = changes.iter().filter(|it| it.old.is_none() && !deleted.is_empty()).collect();
    let has_too_many_pairs = deleted.len() * added.len() > MAX_PAIRS;
    let base_name = |changed: &'c Changed| changed.name.rsplit('/').next();
    let lines = |entry| -> Result<HashSet<u64>> {
        Ok(content(repo, entry)?.unwrap_or_default().lines_with_terminator().map(fingerprint).collect())
    };
    let mut sources: HashMap<_, Vec<_>> = HashMap::new();
    for source in deleted.into_iter().filter(|_| !added.is_empty()) {
        sources.entry(base_name(source).filter(|_| has_too_many_pairs)).or_default().push((source, lines(source.old)?));
    }
    let mut pairs = Vec::new();
    for target in added {
        let after = lines(target.new)?;
        for (source, before) in sources.get(&base_name(target).filter(|_| has_too_many_pairs)).into_iter().flatten() {
            let percent = 100 * before.intersection(&after).count() / before.len().max(after.len()).max(1);
            let is_same = source.old == target.new;
            if is_same || percent >= 50 {
                pairs.push(((is_same, percent, base_name(source) == base_name(target)), *source, target));
            }
        }
    }
    pairs.sort_by_key(|(likeness, ..)| std::cmp::Reverse(*likeness));
    let (mut renames, mut used) = (HashMap::new(), HashSet::new());
    for (_, source, target) in pairs {
        if !renames.contains_key(&*target.name) && used.insert(&source.name) {
            renames.insert(&*target.name, source);
        }
    }
    Ok(renames)
}

/// The paths that the commit of a frozen checkout holds.
pub fn paths_in_checkout(dir: &Path) -> Result<Vec<Vec<u8>>> {
    let git = Git::in_dir(dir).isolated().env("GIT_DIR", dir.join(".git"));
    let listing = git.args(["ls-tree", "-r", "-z", "--full-tree", "--name-only", "HEAD"]).run()?;
    Ok(listing.split_str("\0").filter(|path| !path.is_empty()).map(<[u8]>::to_vec).collect())
}
