//! The unified diff of one file, the same on every machine.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use gix::diff::blob::{Algorithm, Hunk, InternedInput, diff_with_slider_heuristics, sources::byte_lines};

use super::{Changed, Oid, Repo, TreeEntry, partial_clone};

const CONTEXT: u32 = 3;
/// A larger file is treated as binary, to bound memory.
const MAX_TEXT: u64 = 32 << 20;

#[derive(Debug, Clone, Default)]
pub struct Patch {
    pub name: String,
    pub text: Vec<u8>,
    pub added: u64,
    pub removed: u64,
    /// The new side of each hunk, in lines from 1. Empty where lines were only removed.
    pub written: Vec<Range<u32>>,
    /// Its content is not in `text`.
    pub binary: bool,
    /// The size of the new file, or of the one that was deleted.
    pub bytes: u64,
    /// Only lines changed: no mode, link, submodule or binary content.
    pub only_lines: bool,
    pub renamed_from: Option<String>,
}

impl Patch {
    pub fn wrote(&self, line: u32) -> bool {
        self.written.iter().any(|range| range.contains(&line))
    }
}

/// One at a time, so that a huge change is never in memory whole. A file that moved unchanged is a rename.
pub fn of_files<'a>(repo: &'a Repo, changes: &'a [Changed]) -> impl Iterator<Item = Result<Patch>> + 'a {
    let mut deleted: HashMap<TreeEntry, Vec<usize>> = HashMap::new();
    for (index, change) in changes.iter().enumerate().rev() {
        // A symlink that moved may lead elsewhere, so its target is shown.
        if let (Some(old), None) = (change.old.filter(is_file), change.new) {
            deleted.entry(old).or_default().push(index);
        }
    }
    let source = |change: &Changed| deleted.get_mut(&change.new.filter(|_| change.old.is_none())?)?.pop();
    let sources: Vec<Option<usize>> = changes.iter().map(source).collect();
    let moved: std::collections::HashSet<usize> = sources.iter().flatten().copied().collect();
    let unmoved = changes.iter().enumerate().filter(|(index, _)| sources[*index].is_none() && !moved.contains(index));
    let sides = unmoved.flat_map(|(_, change)| [change.old, change.new]).flatten();
    partial_clone::prefetch(repo, sides.filter(|entry| !entry.is_submodule()).map(|entry| entry.id));
    let kept = changes.iter().zip(sources).enumerate().filter(move |(index, _)| !moved.contains(index));
    kept.map(|(_, (change, source))| match source {
        Some(source) => Ok(rename(&changes[source].name, &change.name)),
        None => of_file(repo, change),
    })
}

pub fn of_file(repo: &Repo, change: &Changed) -> Result<Patch> {
    let Changed { name, old, new, .. } = change;
    let mut patch = Patch { name: name.clone(), ..Patch::default() };
    if let Some(entry) = new.or(*old).filter(|entry| !entry.is_submodule()) {
        patch.bytes = repo.size(entry.id)?;
    }
    let changes_type =
        old.zip(*new).is_some_and(|(old, new)| old.kind != new.kind && !(is_file(&old) && is_file(&new)));
    if !changes_type && old.map(|entry| entry.id) == new.map(|entry| entry.id) {
        write_header(&mut patch, *old, *new)?;
        return Ok(patch);
    }

    let after = text_of(repo, *new)?;
    let before = if after.is_some() || changes_type { text_of(repo, *old)? } else { None };
    let (before, after) = (before.as_deref(), after.as_deref());
    patch.binary = after.is_none() || (new.is_none() && before.is_none());
    // Git shows a change of type as a removal and an addition. So is a binary file that became text shown
    // here, so that its lines are reviewed.
    if changes_type || (before.is_none() && !patch.binary) {
        write_file(&mut patch, (*old, before), (None, Some(b"")))?;
        write_file(&mut patch, (None, Some(b"")), (*new, after))?;
    } else {
        patch.only_lines = !patch.binary
            && old.iter().chain(new).all(is_file)
            && old.zip(*new).is_none_or(|(old, new)| old.kind == new.kind);
        write_file(&mut patch, (*old, before), (*new, after))?;
    }
    Ok(patch)
}

/// None for binary content.
fn text_of(repo: &Repo, entry: Option<TreeEntry>) -> Result<Option<Vec<u8>>> {
    Ok(match entry {
        None => Some(Vec::new()),
        Some(entry) if entry.is_submodule() => Some(format!("Subproject commit {}\n", entry.id).into_bytes()),
        Some(entry) if repo.size(entry.id)? > MAX_TEXT => None,
        Some(entry) => Some(repo.blob(entry.id)?).filter(|bytes| !bytes[..bytes.len().min(8000)].contains(&0)),
    })
}

fn is_file(entry: &TreeEntry) -> bool {
    entry.mode().starts_with(b"100")
}

/// An entry, if the file exists on that side, and its text, unless it is binary.
type Side<'a> = (Option<TreeEntry>, Option<&'a [u8]>);

fn write_header(patch: &mut Patch, old: Option<TreeEntry>, new: Option<TreeEntry>) -> Result<()> {
    writeln!(patch.text, "diff --git {} {}", quoted("a/", &patch.name), quoted("b/", &patch.name))?;
    match (old, new) {
        (None, Some(new)) => writeln!(patch.text, "new file mode {}", new.mode())?,
        (Some(old), None) => writeln!(patch.text, "deleted file mode {}", old.mode())?,
        (Some(old), Some(new)) if old.kind != new.kind => {
            writeln!(patch.text, "old mode {}\nnew mode {}", old.mode(), new.mode())?;
        }
        (Some(_), Some(_)) | (None, None) => {}
    }
    Ok(())
}

fn write_file(patch: &mut Patch, (old, before): Side<'_>, (new, after): Side<'_>) -> Result<()> {
    write_header(patch, old, new)?;
    let label =
        |entry: Option<TreeEntry>, prefix| entry.map_or("/dev/null".to_owned(), |_| quoted(prefix, &patch.name));
    let (a, b) = (label(old, "a/"), label(new, "b/"));
    match (before.zip(after), old.or(new)) {
        (Some((before, after)), _) if before != after => {
            // Git ends a name that holds a space with a tab, and `git apply` expects it.
            let tab = |name: &str| if name.contains(' ') && !name.ends_with('"') { "\t" } else { "" };
            writeln!(patch.text, "--- {a}{}\n+++ {b}{}", tab(&a), tab(&b))?;
            write_hunks(patch, before, after)?;
        }
        (None, Some(either)) => {
            // With the full ids, `git apply` takes the content from the repository.
            let [old, new] = [old, new].map(|entry| entry.map_or(Oid::null(either.id.kind()), |entry| entry.id));
            writeln!(patch.text, "index {old}..{new}\nBinary files {a} and {b} differ")?;
        }
        (Some(_), _) | (None, None) => {}
    }
    Ok(())
}

fn rename(from: &str, to: &str) -> Patch {
    let header = format!("diff --git {} {}", quoted("a/", from), quoted("b/", to));
    let text =
        format!("{header}\nsimilarity index 100%\nrename from {}\nrename to {}\n", quoted("", from), quoted("", to));
    Patch { name: to.to_owned(), text: text.into_bytes(), renamed_from: Some(from.to_owned()), ..Patch::default() }
}

fn quoted(prefix: &str, name: &str) -> String {
    if name.contains(['\\', '"']) {
        format!("\"{prefix}{}\"", name.replace('"', "\\\""))
    } else {
        format!("{prefix}{name}")
    }
}

/// By hand, because gix's writer drops the line ends, and a change of line ends alone must show.
fn write_hunks(patch: &mut Patch, before: &[u8], after: &[u8]) -> Result<()> {
    let input = InternedInput::new(byte_lines(before), byte_lines(after));
    let hunks: Vec<Hunk> = diff_with_slider_heuristics(Algorithm::Histogram, &input).hunks().collect();
    let write_lines = |text: &mut Vec<u8>, sign: u8, range: Range<u32>| {
        let side = if sign == b'+' { &input.after } else { &input.before };
        for &token in &side[range.start as usize..range.end as usize] {
            let line: &[u8] = input.interner[token];
            text.push(sign);
            text.extend(line);
            if !line.ends_with(b"\n") {
                text.extend(b"\n\\ No newline at end of file\n");
            }
        }
    };
    let span = |range: Range<u32>| match range.len() {
        0 => format!("{},0", range.start),
        1 => format!("{}", range.start + 1),
        length => format!("{},{length}", range.start + 1),
    };
    for group in hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let lead = first.before.start.min(CONTEXT);
        let trail = (input.before.len() as u32 - last.before.end).min(CONTEXT);
        let old = first.before.start - lead..last.before.end + trail;
        writeln!(
            patch.text,
            "@@ -{} +{} @@",
            span(old.clone()),
            span(first.after.start - lead..last.after.end + trail)
        )?;
        let mut at = old.start;
        for hunk in group {
            write_lines(&mut patch.text, b' ', at..hunk.before.start);
            write_lines(&mut patch.text, b'-', hunk.before.clone());
            write_lines(&mut patch.text, b'+', hunk.after.clone());
            patch.removed += hunk.before.len() as u64;
            patch.added += hunk.after.len() as u64;
            patch.written.push(hunk.after.start + 1..hunk.after.end + 1);
            at = hunk.before.end;
        }
        write_lines(&mut patch.text, b' ', at..old.end);
    }
    Ok(())
}
