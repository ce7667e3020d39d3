//! Follows symlinks inside a tree.

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;

use super::diff::path_bytes;
use super::{Oid, Repo, path_name};

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Followed {
    File(Oid),
    Absent,
    /// It leads out of the tree, into a submodule, in a circle, or to something that is no file.
    BrokenLink,
}

/// What a path from the top of a tree leads to. It is spelled as [`path_name`] does.
pub fn follow(repo: &Repo, tree: Oid, name: &str) -> Result<Followed> {
    Ok(follow_to_folder(repo, tree, name)?.0)
}

/// The same, with the folder that a file was found in: empty at the top, and else ending in `/`.
pub fn follow_to_folder(repo: &Repo, tree: Oid, name: &str) -> Result<(Followed, String)> {
    let mut parts: Vec<Vec<u8>> = path_bytes(name).rsplit_str("/").map(<[u8]>::to_vec).collect();
    let (mut folders, mut links) = (vec![(tree, String::new())], 0);
    while let (Some(part), Some((folder, path))) = (parts.pop(), folders.last().cloned()) {
        match part.as_slice() {
            b"" | b"." => {}
            b".." => _ = folders.pop(),
            part => match repo.entry_at(folder, part)?.map(|entry| (entry.kind, entry.id)) {
                Some((EntryKind::Blob | EntryKind::BlobExecutable, id)) if parts.is_empty() => {
                    return Ok((Followed::File(id), path));
                }
                Some((EntryKind::Tree, id)) => folders.push((id, format!("{path}{}/", path_name(part)))),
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
    Ok((if links == 0 { Followed::Absent } else { Followed::BrokenLink }, String::new()))
}
