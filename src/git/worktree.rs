//! The tree that `git add -A` would give, made without writing the user's index.
//!
//! `git status` says what differs, and git hashes just those files. So the cost is that of `git status`.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail};
use gix::bstr::{BString, ByteSlice};

use super::left_out::{self, Screen};
use super::{Oid, Repo, TreeEntry, path_name, scratch_index};
use crate::error::refuse;
use crate::hint::command;
use crate::model::{CandidateMode, LeftOut, Omission};
use crate::util::{Paths, join_truncated};

#[derive(Debug, Clone)]
pub struct CapturedTree {
    pub tree: Oid,
    pub untracked: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// The working tree holds nothing else than `tree`, but for ignored and left-out files.
    pub is_whole_worktree: bool,
}

#[derive(Default)]
struct GitStatus {
    /// How the index differs from HEAD.
    staged: Vec<(BString, Option<TreeEntry>)>,
    /// How the working tree differs from the index.
    unstaged: Vec<(BString, InWorktree)>,
}

#[derive(Clone, Copy)]
enum InWorktree {
    Deleted,
    /// From this entry of the index; none after `git add -N`.
    Changed(Option<TreeEntry>),
    Untracked,
    /// An untracked one.
    Repository,
}

/// The tree of `head` with all the uncommitted changes that `mode` takes, whatever a loop's paths are.
pub fn whole_tree(repo: &Repo, head: Option<Oid>, mode: CandidateMode) -> Result<Oid> {
    Ok(capture_tree(repo, head, mode, &Paths::owned(&[]), &Paths::patterns::<&str>(&[]))?.tree)
}

/// `head`, with the uncommitted changes that `mode` takes inside `owned`.
pub fn capture_tree(
    repo: &Repo,
    head: Option<Oid>,
    mode: CandidateMode,
    owned: &Paths,
    exclude: &Paths,
) -> Result<CapturedTree> {
    capture_for_loop(repo, head, mode, owned, exclude, &|| None, &HashSet::new())
}

/// The same with what a loop knows: its base, and the files that took the output of its earlier commands.
pub fn capture_for_loop(
    repo: &Repo,
    head: Option<Oid>,
    mode: CandidateMode,
    owned: &Paths,
    exclude: &Paths,
    base: &dyn Fn() -> Option<Oid>,
    logs: &HashSet<&str>,
) -> Result<CapturedTree> {
    let top = repo.require_top()?;
    let tree = repo.tree_of(head.unwrap_or(repo.empty_tree()))?;
    let mut captured = CapturedTree { tree, untracked: Vec::new(), left_out: Vec::new(), is_whole_worktree: true };
    let GitStatus { staged, unstaged } = status(repo)?;
    let is_included = |path: &[u8]| mode != CandidateMode::Commits && owned.contains(&path_name(path));
    let (mut edits, not_included): (Vec<_>, Vec<_>) = staged.iter().cloned().partition(|(path, _)| is_included(path));
    captured.is_whole_worktree = not_included.is_empty();

    let paths: Vec<&BString> = unstaged.iter().map(|(path, _)| path).collect();
    let outside = scratch_index::outside_sparse_checkout(repo, &paths)?;
    let mut removed: HashSet<BString> =
        staged.iter().filter(|(_, entry)| entry.is_none()).map(|(path, _)| path.clone()).collect();
    let has_untracked = unstaged.iter().any(|(_, in_worktree)| matches!(in_worktree, InWorktree::Untracked));
    if let Some(head) = head.filter(|_| has_untracked) {
        removed.extend(left_out::removed_on_branch(repo, head, base())?);
    }
    let screen = LazyCell::new(Screen::new);
    let (mut to_hash, mut replaced) = (Vec::new(), HashSet::new());
    for (path, in_worktree) in unstaged {
        let name = path_name(&path);
        let is_included = mode == CandidateMode::Worktree && is_included(&path);
        let file = top.join(OsStr::from_bytes(&path)).symlink_metadata().ok();
        let why = match in_worktree {
            InWorktree::Changed(_) if file.as_ref().is_some_and(left_out::is_special) => Some(Omission::Placeholder),
            InWorktree::Untracked if removed.contains(&path) => Some(Omission::NoLongerTracked),
            _ if owned.names(&name) => None,
            InWorktree::Deleted | InWorktree::Changed(_) => None,
            _ if exclude.contains(&name) => Some(Omission::Excluded),
            _ if outside.contains(&path) => Some(Omission::OutsideSparse),
            InWorktree::Repository => Some(Omission::NestedRepository),
            InWorktree::Untracked if logs.contains(name.as_str()) => Some(Omission::OwnOutput),
            InWorktree::Untracked => screen.omission(&name, file.as_ref()),
        };
        if let Some(why) = why {
            captured.left_out.extend(is_included.then_some(LeftOut { path: name, why }));
            continue;
        }
        if !is_included || (outside.contains(&path) && !owned.names(&name)) {
            captured.is_whole_worktree = false;
            continue;
        }
        match in_worktree {
            InWorktree::Deleted => {}
            InWorktree::Changed(in_index) => to_hash.push((path.clone(), in_index)),
            InWorktree::Untracked | InWorktree::Repository => {
                captured.untracked.push(name);
                to_hash.push((path.clone(), None));
            }
        }
        replaced.insert(path);
    }
    edits.retain(|(path, _)| !replaced.contains(path));
    edits.extend(replaced.into_iter().map(|path| (path, None)));
    if !edits.is_empty() {
        repo.divert_objects_if_read_only()?;
        edits.extend(scratch_index::hash_files(repo, &to_hash, || repo.edit_tree(tree, &staged))?);
        captured.tree = repo.edit_tree(tree, &edits)?;
    }
    Ok(captured)
}

fn status(repo: &Repo) -> Result<GitStatus> {
    let status = ["status", "--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty"];
    let listing = repo.git().args(["--no-optional-locks"]).args(status).run()?;
    let (mut status, mut conflicts) = (GitStatus::default(), Vec::new());
    for line in listing.split_str("\0") {
        match line.splitn_str(9, " ").collect::<Vec<_>>()[..] {
            [b"1", &[index, worktree], _, _, mode, _, _, id, path] => {
                // A file from `git add -N` can show an empty blob here, which no commit would hold.
                let in_index = TreeEntry::parse(mode, id)?.filter(|_| index != b'D');
                status.staged.extend((index != b'.').then(|| (path.into(), in_index)));
                match worktree {
                    b'.' => {}
                    b'D' => status.unstaged.push((path.into(), InWorktree::Deleted)),
                    _ => status.unstaged.push((path.into(), InWorktree::Changed(in_index))),
                }
            }
            [b"?", _, ..] => status.unstaged.push(match line[2..].strip_suffix(b"/") {
                Some(folder) => (folder.into(), InWorktree::Repository),
                None => (line[2..].into(), InWorktree::Untracked),
            }),
            [b"u", ..] => conflicts.extend(line.splitn_str(11, " ").last().map(path_name)),
            [b"#", ..] | [b""] | [] => {}
            _ => bail!("cannot read this line of git status: {}", line.as_bstr()),
        }
    }
    if !conflicts.is_empty() {
        let files = join_truncated(&conflicts);
        refuse!(
            "there are unresolved conflicts in {files}",
            "resolve them, or abort; ",
            command!("git status"),
            " shows how"
        );
    }
    Ok(status)
}
