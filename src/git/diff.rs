//! Which paths differ between two trees. No config and no attribute has a say.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, bail};
use gix::bstr::{BString, ByteSlice};

use super::{Oid, Repo, TreeEntry};

/// Git's own limit is 2,048; this one keeps the walk within a thread's stack.
const MAX_DEPTH: usize = 512;

/// A file, symlink or submodule that differs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Changed {
    pub path: BString,
    /// The path, as [`path_name`] spells it.
    pub name: String,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
    /// It is no edit between two trees, but shows what the resolution of a conflict [dropped](super::replay::dropped).
    pub is_dropped: bool,
}

pub fn changes(repo: &Repo, old: Oid, new: Oid) -> Result<Vec<Changed>> {
    first_changes(repo, old, new, usize::MAX)
}

/// Stops looking once it has more than `limit`.
pub fn first_changes(repo: &Repo, old: Oid, new: Oid, limit: usize) -> Result<Vec<Changed>> {
    let mut found = Vec::new();
    compare(repo, &[], Some(old), Some(new), limit, &mut found)?;
    Ok(found)
}

fn compare(
    repo: &Repo,
    folder: &[u8],
    old: Option<Oid>,
    new: Option<Oid>,
    limit: usize,
    found: &mut Vec<Changed>,
) -> Result<()> {
    if old == new {
        return Ok(());
    }
    if folder.split_str("/").count() > MAX_DEPTH {
        bail!("a tree is nested more than {MAX_DEPTH} folders deep");
    }
    let mut sides: BTreeMap<BString, [Option<TreeEntry>; 2]> = BTreeMap::new();
    for (side, tree) in [old, new].into_iter().enumerate() {
        for (mut name, entry) in tree.map(|tree| repo.entries(tree)).transpose()?.unwrap_or_default() {
            if entry.is_tree() {
                name.push(b'/');
            }
            if sides.entry(name).or_default()[side].replace(entry).is_some() {
                bail!("a tree holds one name twice");
            }
        }
    }
    for (name, [old, new]) in sides.into_iter().filter(|(_, [old, new])| old != new) {
        if found.len() > limit {
            break;
        }
        let path = [folder, &name].concat();
        if name.ends_with(b"/") {
            compare(repo, &path, old.map(|entry| entry.id), new.map(|entry| entry.id), limit, found)?;
        } else {
            found.push(Changed { name: path_name(&path), path: path.into(), old, new, is_dropped: false });
        }
    }
    Ok(())
}

/// A path as text: itself, but with a backslash, a control character or a byte that is not UTF-8 as `\ooo`.
pub fn path_name(path: &[u8]) -> String {
    let mut name = String::with_capacity(path.len());
    let escape = |name: &mut String, bytes: &[u8]| bytes.iter().for_each(|byte| _ = write!(name, "\\{byte:03o}"));
    for chunk in path.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c == '\\' || c.is_control() {
                escape(&mut name, c.encode_utf8(&mut [0; 4]).as_bytes())
            } else {
                name.push(c)
            }
        }
        escape(&mut name, chunk.invalid());
    }
    name
}

/// Undoes [`path_name`].
pub(super) fn path_bytes(name: &str) -> Vec<u8> {
    let mut pieces = name.split('\\');
    let mut path = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..3).and_then(|octal| u8::from_str_radix(octal, 8).ok()) {
            Some(byte) => path.extend([&[byte], &piece.as_bytes()[3..]].concat()),
            None => path.extend([b"\\", piece.as_bytes()].concat()),
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_survives_being_spelled() {
        for path in [&b"src/a b.rs"[..], b"caf\xe9", "数.rs".as_bytes(), b"a\\101", b"a\nb\x1b"] {
            assert_eq!(path_bytes(&path_name(path)), path);
        }
        assert_eq!(path_name(b"caf\xe9\n"), "caf\\351\\012");
    }
}
