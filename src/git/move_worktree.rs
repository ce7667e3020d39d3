//! Moves the user's working tree, index and branch. Git does it, so that filters and sparse checkouts apply.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use super::refs::retry_ref_update;
use super::{Changed, Oid, Repo, branches, path_name, staging};

/// The git command that is waiting to be continued or aborted here.
pub fn unfinished_operation(repo: &Repo) -> Option<&'static str> {
    let signs = [
        ("rebase-merge", "rebase"),
        ("rebase-apply/applying", "am"),
        ("rebase-apply", "rebase"),
        ("MERGE_HEAD", "merge"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
    ];
    signs.into_iter().find(|(file, _)| repo.gix.git_dir().join(file).exists()).map(|(_, command)| command)
}

/// The working tree that has this branch checked out.
pub fn worktree_of(repo: &Repo, branch: &str) -> Result<Option<String>> {
    let listing = repo.git().args(["worktree", "list", "--porcelain"]).text()?;
    let has_it = |block: &&str| block.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(branch));
    Ok(listing
        .split("\n\n")
        .find(has_it)
        .and_then(|block| Some(block.lines().next()?.strip_prefix("worktree ")?.to_owned())))
}

pub fn is_under_a_ref(repo: &Repo, commit: Oid) -> Result<bool> {
    Ok(repo.git().args(["for-each-ref", "--count=1", "--contains", &commit.to_string()]).stdout_if_ok()?.is_some())
}

/// The files on disk that these changes do not know of and would overwrite. Git would spare no ignored one.
pub fn in_the_way(repo: &Repo, changes: &[Changed]) -> Result<Vec<String>> {
    let top = repo.require_top()?;
    let known: HashSet<&[u8]> =
        changes.iter().filter(|changed| changed.old.is_some()).map(|changed| changed.path.as_slice()).collect();
    let mut found = Vec::new();
    for changed in changes {
        let Some(new) =
            changed.new.filter(|new| changed.old.is_none_or(|old| old.is_submodule() && !new.is_submodule()))
        else {
            continue;
        };
        let folders = changed.path.find_iter("/").map(|end| &changed.path[..end]);
        let stat = |path: &[u8]| top.join(OsStr::from_bytes(path)).symlink_metadata();
        match folders.chain([changed.path.as_slice()]).find(|path| stat(path).is_ok_and(|metadata| !metadata.is_dir()))
        {
            Some(file) => found.push(file.to_vec()),
            None if new.is_submodule() => {}
            None => files_under(top, &changed.path, &mut found),
        }
    }
    Ok(found.iter().filter(|path| !known.contains(path.as_slice())).map(|path| path_name(path)).collect())
}

/// Takes the index from the tree `staged` to `from`, which the files match, and then both to `to`.
/// If git refuses, the index is put back.
pub fn move_files(repo: &Repo, staged: Oid, from: Oid, to: Oid) -> Result<()> {
    staging::restage(repo, staged, from)?;
    let read =
        repo.git().args(["read-tree", "-m", "-u", "--no-recurse-submodules", &from.to_string(), &to.to_string()]);
    read.in_own_process_group().run().map(drop).inspect_err(|_| _ = staging::restage(repo, from, staged))
}

/// Makes HEAD this branch, at this commit or before its first. The branch `HEAD` detaches it. No file changes.
pub fn move_head(repo: &Repo, branch: &str, commit: Option<Oid>) -> Result<()> {
    let name = if branch == "HEAD" { branch.to_owned() } else { format!("refs/heads/{branch}") };
    let update = repo.git().args(["update-ref", "-m", "review-loop restore"]).in_own_process_group();
    retry_ref_update(&match commit {
        Some(commit) if branch == "HEAD" => update.args(["--no-deref", &name, &commit.to_string()]),
        Some(commit) => update.args([&name, &commit.to_string()]),
        None => update.args(["-d", &name]),
    })?;
    let current = branches::current(repo)?;
    if current != branch {
        // In git's own words, which `git switch -` reads.
        let why = format!("checkout: moving from {current} to {branch}");
        repo.git().args(["symbolic-ref", "-m", &why, "HEAD", &name]).in_own_process_group().run()?;
    }
    Ok(())
}

/// Those of these paths that an ignore rule matches.
pub fn ignored<'a>(repo: &Repo, paths: impl Iterator<Item = &'a BString>) -> Result<HashSet<BString>> {
    // The prefix keeps a leading colon from being read as pathspec magic.
    let asked: Vec<u8> = paths.flat_map(|path| [b"./", path.as_slice(), b"\0"].concat()).collect();
    let listing = repo.git().args(["check-ignore", "--no-index", "-z", "--stdin"]).stdin(asked).output()?.stdout;
    Ok(listing.split_str("\0").filter_map(|path| path.strip_prefix(b"./")).map(BString::from).collect())
}

/// Gives these paths the index entries that HEAD has, and leaves their files.
pub fn unstage(repo: &Repo, paths: &[BString]) -> Result<()> {
    if !paths.is_empty() {
        let reset = ["--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"];
        repo.git().args(reset).stdin(gix::bstr::join("\0", paths)).in_own_process_group().run()?;
    }
    Ok(())
}

fn files_under(top: &Path, folder: &[u8], found: &mut Vec<Vec<u8>>) {
    for entry in std::fs::read_dir(top.join(OsStr::from_bytes(folder))).into_iter().flatten().flatten() {
        let path = [folder, b"/", entry.file_name().as_bytes()].concat();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files_under(top, &path, found)
        } else {
            found.push(path)
        }
    }
}
