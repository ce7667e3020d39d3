//! Follows symlinks inside a tree.

use anyhow::Result;
use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;

use super::diff::path_bytes;
use super::{Oid, Repo, TreeEntry, path_name};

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
    Ok(match walk(repo, tree, name)? {
        (Some((path, entry)), _) if !entry.is_tree() && !entry.is_submodule() => {
            (Followed::File(entry.id), path[..path.rfind('/').map_or(0, |end| end + 1)].to_owned())
        }
        (_, 0) => (Followed::Absent, String::new()),
        (_, _) => (Followed::BrokenLink, String::new()),
    })
}

/// The real path of the file, folder or submodule that a path leads to.
pub fn resolve(repo: &Repo, tree: Oid, name: &str) -> Result<Option<(String, TreeEntry)>> {
    Ok(walk(repo, tree, name)?.0)
}

/// Also counts the links on the way.
fn walk(repo: &Repo, tree: Oid, name: &str) -> Result<(Option<(String, TreeEntry)>, usize)> {
    let mut parts: Vec<Vec<u8>> = path_bytes(name).rsplit_str("/").map(<[u8]>::to_vec).collect();
    let (mut way, mut links) = (vec![(String::new(), TreeEntry { kind: EntryKind::Tree, id: tree })], 0);
    while let Some(part) = parts.pop() {
        let Some((path, folder)) = way.last().filter(|(_, entry)| entry.is_tree()) else { return Ok((None, links)) };
        match part.as_slice() {
            b"" | b"." => {}
            b".." => _ = way.pop(),
            part => match repo.entry_at(folder.id, part)? {
                None => return Ok((None, links)),
                Some(TreeEntry { kind: EntryKind::Link, id }) => {
                    links += 1;
                    let target = repo.blob(id)?;
                    if links > MAX_LINKS || target.starts_with(b"/") {
                        return Ok((None, links));
                    }
                    parts.extend(target.rsplit_str("/").map(<[u8]>::to_vec));
                }
                Some(entry) => {
                    let path = format!("{path}/{}", path_name(part)).trim_start_matches('/').to_owned();
                    way.push((path, entry));
                }
            },
        }
    }
    Ok((way.pop(), links))
}
