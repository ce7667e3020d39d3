//! The repository's other working trees, as `git worktree` lists them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Git, Oid, Repo, path_name};

/// Their canonical paths. One whose folder is gone is left out.
pub fn list(repo: &Repo) -> Result<Vec<PathBuf>> {
    if !repo.common_dir.join("worktrees").exists() {
        return Ok(Vec::new());
    }
    let listing = repo.git().args(["worktree", "list", "--porcelain"]).run()?;
    let with_files = listing.split_str("\n\n").filter(|block| block.lines().all(|line| line != b"bare"));
    let paths = with_files.filter_map(|block| block.lines().next()?.strip_prefix(b"worktree "));
    let paths = paths.filter_map(|path| Path::new(OsStr::from_bytes(path)).canonicalize().ok());
    Ok(paths.filter(|path| Some(&**path) != repo.top()).collect())
}

/// The main working tree, if the one at `top` is a linked one.
pub fn main(top: &Path) -> Option<PathBuf> {
    let list = || Git::in_dir(top).elsewhere().args(["worktree", "list", "--porcelain"]).run().ok();
    let listing = top.join(".git").is_file().then(list)??;
    let first = Path::new(OsStr::from_bytes(listing.lines().next()?.strip_prefix(b"worktree ")?));
    (first != top).then(|| first.to_owned())
}

/// The names of the files that differ between `tree` and the working tree at `top`.
pub fn differences(top: &Path, tree: Oid) -> Result<Vec<String>> {
    let git = || Git::in_dir(top).elsewhere().args(["--no-optional-locks"]);
    let tracked = git().args(["diff", "--name-only", "--no-renames", "-z", &tree.to_string(), "--"]).run()?;
    let untracked = git().args(["ls-files", "--others", "--exclude-standard", "-z"]).run()?;
    Ok([tracked, untracked].concat().split_str("\0").filter(|path| !path.is_empty()).map(path_name).collect())
}
