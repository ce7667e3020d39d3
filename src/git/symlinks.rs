//! Follows symlinks inside a tree.

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;

use super::{Oid, Repo};

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Followed {
    File(Oid),
    Absent,
    /// It leads out of the tree, into a submodule, in a circle, or to something that is no file.
    BrokenLink,
}

/// What a name at the top of a tree leads to.
pub fn follow(repo: &Repo, tree: Oid, name: &str) -> Result<Followed> {
    let (mut folders, mut parts, mut links) = (vec![tree], vec![name.as_bytes().to_vec()], 0);
    while let (Some(part), Some(&folder)) = (parts.pop(), folders.last()) {
        match part.as_slice() {
            b"" | b"." => {}
            b".." => _ = folders.pop(),
            part => match repo.entry_at(folder, part)?.map(|entry| (entry.kind, entry.id)) {
                Some((EntryKind::Blob | EntryKind::BlobExecutable, id)) if parts.is_empty() => {
                    return Ok(Followed::File(id));
                }
                Some((EntryKind::Tree, id)) => folders.push(id),
                Some((EntryKind::Link, id)) => {
                    links += 1;
                    let target = repo.blob(id)?;
                    if links > MAX_LINKS || target.starts_with(b"/") {
                        break;
                    }
                    parts.extend(target.rsplit_str("/").map(<[u8]>::to_vec));
                }
                Some((EntryKind::Blob | EntryKind::BlobExecutable | EntryKind::Commit, _)) | None => break,
            },
        }
    }
    Ok(if links == 0 { Followed::Absent } else { Followed::BrokenLink })
}
