//! The unified diff of one file, the same on every machine.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use anyhow::Result;
use gix::diff::blob::unified_diff::{ConsumeHunk, ContextSize, DiffLineKind, HunkHeader};
use gix::diff::blob::{UnifiedDiff, sources::byte_lines};

use super::text::{self, Text};
use super::{Changed, Oid, Repo, TreeEntry, partial_clone};

const CONTEXT: u32 = 3;
/// How the pointer file begins that Git LFS stores in place of a file.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

#[derive(Debug, Clone, Default)]
pub struct Patch {
    pub name: String,
    pub items: Vec<Item>,
    /// The content of the hunks, which each [`Item::Lines`] points into. [`Patch::lines`] gives the diff.
    pub text: Vec<u8>,
    pub added: u64,
    pub removed: u64,
    /// The added lines, counted from 1.
    pub written: Vec<Range<u32>>,
    /// Its content is not in `text`.
    pub binary: bool,
    /// The size of the new file, or of the one that was deleted.
    pub bytes: u64,
    /// Only lines changed: no mode, link, submodule, binary or decoded content, and nothing that a conflict dropped.
    pub only_lines: bool,
    pub renamed_from: Option<String>,
    /// Its lines only name content that is stored elsewhere: a submodule's commit, or a file in Git LFS.
    pub is_pointer: bool,
    /// Where `items` show decoded text, which `git apply` cannot use: the same change as one to a binary file.
    pub undecoded: Option<Box<Patch>>,
}

#[derive(Debug, Clone)]
pub enum Item {
    Header(Header),
    Hunk {
        old: Span,
        new: Span,
    },
    /// Consecutive lines of one kind, with the number of the first on each side that has them.
    Lines {
        old: Option<u32>,
        new: Option<u32>,
        text: Range<usize>,
    },
}

/// A line above a file's hunks. A name is None on the side where the file does not exist.
#[derive(Debug, Clone)]
pub enum Header {
    Diff {
        old: String,
        new: String,
    },
    NewFile(TreeEntry),
    DeletedFile(TreeEntry),
    OldMode(TreeEntry),
    NewMode(TreeEntry),
    /// The old and the new encoding, where a side was decoded.
    Decoded {
        old: Option<&'static str>,
        new: Option<&'static str>,
    },
    Dropped,
    Identical,
    RenameFrom(String),
    RenameTo(String),
    Index {
        old: Oid,
        new: Oid,
    },
    Binary {
        old: Option<String>,
        new: Option<String>,
    },
    OldName(Option<String>),
    NewName(Option<String>),
}

/// One side of a hunk. As in git, an empty side starts at the line before it.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: u32,
    pub length: u32,
}

/// One line of a unified diff.
#[derive(Debug, Clone, Copy)]
pub enum Line<'a> {
    Header(&'a Header),
    Hunk {
        old: Span,
        new: Span,
    },
    /// An added line has no old number, and a removed line no new one. `text` lacks the final `\n`.
    Content {
        old: Option<u32>,
        new: Option<u32>,
        text: &'a [u8],
    },
    NoNewline,
}

impl Patch {
    pub fn wrote(&self, line: u32) -> bool {
        self.written.iter().any(|range| range.contains(&line))
    }

    /// Whether a hunk, with its context, comes within `distance` lines of this line of the old file.
    pub fn comes_near(&self, line: u32, distance: u32) -> bool {
        let is_near =
            |old: &Span| old.start <= line.saturating_add(distance) && line < old.start + old.length + distance;
        self.items.iter().any(|item| matches!(item, Item::Hunk { old, .. } if is_near(old)))
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.items.iter().flat_map(|item| {
            let (first, old, new, text) = match item {
                Item::Header(header) => (Some(Line::Header(header)), None, None, &[][..]),
                &Item::Hunk { old, new } => (Some(Line::Hunk { old, new }), None, None, &[][..]),
                Item::Lines { old, new, text } => (None, *old, *new, &self.text[text.clone()]),
            };
            let content = (0..).zip(byte_lines(text)).map(move |(offset, text)| Line::Content {
                old: old.map(|first| first + offset),
                new: new.map(|first| first + offset),
                text: text.strip_suffix(b"\n").unwrap_or(text),
            });
            let lacks_newline = text.last().is_some_and(|&byte| byte != b'\n');
            first.into_iter().chain(content).chain(lacks_newline.then_some(Line::NoNewline))
        })
    }

    /// The headers above the `---` line. They say that the file is new, deleted or renamed, or has another mode.
    pub fn headers(&self) -> impl Iterator<Item = &Header> {
        self.items.iter().map_while(|item| match item {
            Item::Header(Header::OldName(_)) | Item::Hunk { .. } | Item::Lines { .. } => None,
            Item::Header(header) => Some(header),
        })
    }

    /// The diff as `git apply` reads it. Decoded text follows as a comment.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.undecoded.as_ref().map_or_else(Vec::new, |patch| patch.to_bytes());
        for line in self.lines() {
            if self.undecoded.is_some() {
                bytes.extend(b"# ");
            }
            bytes.extend(line.to_bytes());
            bytes.push(b'\n');
        }
        bytes
    }

    fn add_headers(&mut self, headers: impl IntoIterator<Item = Header>) {
        self.items.extend(headers.into_iter().map(Item::Header));
    }
}

impl Line<'_> {
    /// The line as git prints it, without the final `\n`.
    pub fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Header(header) => header.to_string().into(),
            Self::Hunk { old, new } => format!("@@ -{old} +{new} @@").into(),
            Self::Content { old: None, text, .. } => [b"+", text].concat(),
            Self::Content { new: None, text, .. } => [b"-", text].concat(),
            Self::Content { text, .. } => [b" ", text].concat(),
            Self::NoNewline => br"\ No newline at end of file".into(),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.length == 1 { write!(f, "{}", self.start) } else { write!(f, "{},{}", self.start, self.length) }
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = |prefix, name: &Option<String>| name.as_ref().map_or("/dev/null".into(), |it| quoted(prefix, it));
        // Git ends an unquoted name that holds a space with a tab, and `git apply` expects it.
        let tabbed = |label: String| if label.contains(' ') && !label.ends_with('"') { label + "\t" } else { label };
        match self {
            Self::Diff { old, new } => write!(f, "diff --git {} {}", quoted("a/", old), quoted("b/", new)),
            Self::NewFile(entry) => write!(f, "new file mode {}", entry.mode()),
            Self::DeletedFile(entry) => write!(f, "deleted file mode {}", entry.mode()),
            Self::OldMode(entry) => write!(f, "old mode {}", entry.mode()),
            Self::NewMode(entry) => write!(f, "new mode {}", entry.mode()),
            Self::Decoded { old: Some(old), new: Some(new) } if old != new => {
                write!(f, "decoded: the old file from {old}, the new file from {new}")
            }
            Self::Decoded { old: Some(old), new: None } => write!(f, "decoded: the old file from {old}"),
            Self::Decoded { old: None, new: Some(new) } => write!(f, "decoded: the new file from {new}"),
            Self::Decoded { new, .. } => write!(f, "decoded from {}", new.unwrap_or_default()),
            Self::Dropped => f.write_str(
                "conflict: from what was reviewed (-) to what its resolution left (+); check that no fix was dropped",
            ),
            Self::Identical => f.write_str("similarity index 100%"),
            Self::RenameFrom(name) => write!(f, "rename from {}", quoted("", name)),
            Self::RenameTo(name) => write!(f, "rename to {}", quoted("", name)),
            Self::Index { old, new } => write!(f, "index {old}..{new}"),
            Self::Binary { old, new } => write!(f, "Binary files {} and {} differ", label("a/", old), label("b/", new)),
            Self::OldName(name) => write!(f, "--- {}", tabbed(label("a/", name))),
            Self::NewName(name) => write!(f, "+++ {}", tabbed(label("b/", name))),
        }
    }
}

impl ConsumeHunk for &mut Patch {
    type Out = ();

    fn consume_hunk(&mut self, header: HunkHeader, lines: &[(DiffLineKind, &[u8])]) -> std::io::Result<()> {
        let (mut old, mut new) = (header.before_hunk_start, header.after_hunk_start);
        let span = |start: u32, length| Span { start: start - u32::from(length == 0), length };
        self.items.push(Item::Hunk { old: span(old, header.before_hunk_len), new: span(new, header.after_hunk_len) });
        for run in lines.chunk_by(|a, b| a.0 == b.0) {
            let (start, count) = (self.text.len(), run.len() as u32);
            run.iter().for_each(|(_, line)| self.text.extend_from_slice(line));
            let advance = |number: &mut u32| Some(std::mem::replace(number, *number + count));
            let (old, new) = match run[0].0 {
                DiffLineKind::Context => (advance(&mut old), advance(&mut new)),
                DiffLineKind::Remove => {
                    self.removed += u64::from(count);
                    (advance(&mut old), None)
                }
                DiffLineKind::Add => {
                    self.added += u64::from(count);
                    self.written.push(new..new + count);
                    (None, advance(&mut new))
                }
            };
            self.items.push(Item::Lines { old, new, text: start..self.text.len() });
        }
        Ok(())
    }

    fn finish(self) {}
}

/// One at a time, so that a huge change is never in memory whole. A file that moved unchanged is a rename.
pub fn of_files<'a>(repo: &'a Repo, changes: &'a [Changed]) -> impl Iterator<Item = Result<Patch>> + 'a {
    let mut deleted: HashMap<TreeEntry, Vec<usize>> = HashMap::new();
    for (index, change) in changes.iter().enumerate().rev().filter(|(_, change)| !change.is_dropped) {
        // A symlink that moved may lead elsewhere, so its target is shown.
        if let (Some(old), None) = (change.old.filter(is_file), change.new) {
            deleted.entry(old).or_default().push(index);
        }
    }
    let added = |change: &Changed| change.new.filter(|_| change.old.is_none() && !change.is_dropped);
    let source = |change: &Changed| deleted.get_mut(&added(change)?)?.pop();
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
    let mut patch = compare(repo, change)?;
    if change.is_dropped {
        patch.items.insert(1, Item::Header(Header::Dropped));
        patch.only_lines = false;
    }
    Ok(patch)
}

fn compare(repo: &Repo, change: &Changed) -> Result<Patch> {
    let Changed { name, old, new, .. } = change;
    let mut patch = Patch { name: name.clone(), ..Patch::default() };
    if let Some(entry) = new.or(*old).filter(|entry| !entry.is_submodule()) {
        patch.bytes = repo.size(entry.id)?;
    }
    let changes_type =
        old.zip(*new).is_some_and(|(old, new)| old.kind != new.kind && !(is_file(&old) && is_file(&new)));
    if !changes_type && old.map(|entry| entry.id) == new.map(|entry| entry.id) {
        add_modes(&mut patch, *old, *new);
        return Ok(patch);
    }

    let after = text_of(repo, *new)?;
    let before = if after.is_some() || changes_type { text_of(repo, *old)? } else { None };
    let [old_encoding, new_encoding] = [&before, &after].map(|text| Some(text.as_ref()?.decoded_from?.name()));
    let [before, after] = [&before, &after].map(|text| text.as_ref().map(|text| &text.bytes[..]));
    patch.is_pointer = new.is_some_and(|new| new.is_submodule()) || after.is_some_and(|it| it.starts_with(LFS_POINTER));
    patch.binary = after.is_none() || (new.is_none() && before.is_none());
    // Git shows a change of type as a removal and an addition. A binary file that became text is shown in the same
    // way, so that its lines are reviewed.
    if changes_type || (before.is_none() && !patch.binary) {
        add_file(&mut patch, (*old, before), (None, Some(b"")))?;
        add_file(&mut patch, (None, Some(b"")), (*new, after))?;
    } else {
        patch.only_lines = !patch.binary
            && old.iter().chain(new).all(is_file)
            && old.zip(*new).is_none_or(|(old, new)| old.kind == new.kind);
        add_file(&mut patch, (*old, before), (*new, after))?;
    }
    if old_encoding.or(new_encoding).is_some() {
        let mut undecoded = Patch { name: name.clone(), ..Patch::default() };
        if changes_type {
            add_file(&mut undecoded, (*old, before.filter(|_| old_encoding.is_none())), (None, Some(b"")))?;
            add_file(&mut undecoded, (None, Some(b"")), (*new, after.filter(|_| new_encoding.is_none())))?;
        } else {
            add_file(&mut undecoded, (*old, None), (*new, None))?;
        }
        patch.items.insert(1, Item::Header(Header::Decoded { old: old_encoding, new: new_encoding }));
        (patch.undecoded, patch.only_lines) = (Some(Box::new(undecoded)), false);
    }
    Ok(patch)
}

/// None for binary content.
fn text_of(repo: &Repo, entry: Option<TreeEntry>) -> Result<Option<Text>> {
    Ok(match entry {
        None => Some(Text::default()),
        Some(entry) if entry.is_submodule() => Text::of(format!("Subproject commit {}\n", entry.id).into_bytes()),
        Some(entry) => text::content(repo, entry)?.and_then(Text::of),
    })
}

fn is_file(entry: &TreeEntry) -> bool {
    entry.mode().starts_with(b"100")
}

/// An entry, if the file exists on that side, and its text, unless it is binary.
type Side<'a> = (Option<TreeEntry>, Option<&'a [u8]>);

fn add_modes(patch: &mut Patch, old: Option<TreeEntry>, new: Option<TreeEntry>) {
    patch.add_headers([Header::Diff { old: patch.name.clone(), new: patch.name.clone() }]);
    match (old, new) {
        (None, Some(new)) => patch.add_headers([Header::NewFile(new)]),
        (Some(old), None) => patch.add_headers([Header::DeletedFile(old)]),
        (Some(old), Some(new)) if old.kind != new.kind => {
            patch.add_headers([Header::OldMode(old), Header::NewMode(new)])
        }
        (Some(_), Some(_)) | (None, None) => {}
    }
}

fn add_file(patch: &mut Patch, (old, before): Side<'_>, (new, after): Side<'_>) -> Result<()> {
    add_modes(patch, old, new);
    let [old_name, new_name] = [old, new].map(|entry| entry.map(|_| patch.name.clone()));
    match (before.zip(after), old.or(new)) {
        (Some((before, after)), _) if before != after => {
            patch.add_headers([Header::OldName(old_name), Header::NewName(new_name)]);
            let input = text::lines(before, after);
            let diff = text::diff(&input);
            UnifiedDiff::new(&diff, &input, patch, ContextSize::symmetrical(CONTEXT)).consume()?;
        }
        (None, Some(either)) => {
            // With the full ids, `git apply` takes the content from the repository.
            let [old, new] = [old, new].map(|entry| entry.map_or(Oid::null(either.id.kind()), |entry| entry.id));
            patch.add_headers([Header::Index { old, new }, Header::Binary { old: old_name, new: new_name }]);
        }
        (Some(_), _) | (None, None) => {}
    }
    Ok(())
}

fn rename(from: &str, to: &str) -> Patch {
    let mut patch = Patch { name: to.into(), renamed_from: Some(from.into()), ..Patch::default() };
    patch.add_headers([Header::Diff { old: from.into(), new: to.into() }, Header::Identical]);
    patch.add_headers([Header::RenameFrom(from.into()), Header::RenameTo(to.into())]);
    patch
}

fn quoted(prefix: &str, name: &str) -> String {
    if name.contains(['\\', '"']) {
        format!("\"{prefix}{}\"", name.replace('"', "\\\""))
    } else {
        format!("{prefix}{name}")
    }
}
