//! Moves the user's working tree, index and branch. Git does it, so that filters and sparse checkouts apply.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use gix::bstr::{BString, ByteSlice};

use super::refs::run_past_upkeep;
use super::{Changed, Oid, Repo, path_name};

impl Repo {
    /// The git command that is waiting to be continued or aborted here.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let signs = [
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        signs.into_iter().find(|(file, _)| self.gix.git_dir().join(file).exists()).map(|(_, command)| command)
    }

    /// The working tree that has this branch checked out.
    pub fn worktree_of(&self, branch: &str) -> Result<Option<String>> {
        let listing = self.git().args(["worktree", "list", "--porcelain"]).text()?;
        let has_it = |block: &&str| block.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(branch));
        Ok(listing
            .split("\n\n")
            .find(has_it)
            .and_then(|block| Some(block.lines().next()?.strip_prefix("worktree ")?.to_owned())))
    }

    pub fn is_under_a_ref(&self, commit: Oid) -> Result<bool> {
        Ok(self.git().args(["for-each-ref", "--count=1", "--contains", &commit.to_string()]).answer()?.is_some())
    }

    /// The files on disk that these changes do not know of and would overwrite. Git would spare no ignored one.
    pub fn in_the_way(&self, changes: &[Changed]) -> Result<Vec<String>> {
        let top = self.require_top()?;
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
            let about = |path: &[u8]| top.join(OsStr::from_bytes(path)).symlink_metadata();
            match folders.chain([changed.path.as_slice()]).find(|path| about(path).is_ok_and(|about| !about.is_dir())) {
                Some(file) => found.push(file.to_vec()),
                None if new.is_submodule() => {}
                None => files_under(top, &changed.path, &mut found),
            }
        }
        Ok(found.iter().filter(|path| !known.contains(path.as_slice())).map(|path| path_name(path)).collect())
    }

    /// Takes the index from the tree `staged` to `from`, which the files match, and then both to `to`.
    /// If git refuses, the index is put back.
    pub fn move_files(&self, staged: Oid, from: Oid, to: Oid) -> Result<()> {
        self.restage(staged, from)?;
        let read =
            self.git().args(["read-tree", "-m", "-u", "--no-recurse-submodules", &from.to_string(), &to.to_string()]);
        read.shielded().run().map(drop).inspect_err(|_| _ = self.restage(from, staged))
    }

    /// Makes HEAD this branch, at this commit or before its first. The branch `HEAD` detaches it. No file changes.
    pub fn move_head(&self, branch: &str, commit: Option<Oid>) -> Result<()> {
        let name = if branch == "HEAD" { branch.to_owned() } else { format!("refs/heads/{branch}") };
        let update = self.git().args(["update-ref", "-m", "review-loop restore"]).shielded();
        run_past_upkeep(&match commit {
            Some(commit) if branch == "HEAD" => update.args(["--no-deref", &name, &commit.to_string()]),
            Some(commit) => update.args([&name, &commit.to_string()]),
            None => update.args(["-d", &name]),
        })?;
        let current = self.current_branch()?;
        if current != branch {
            // In git's own words, which `git switch -` reads.
            let why = format!("checkout: moving from {current} to {branch}");
            self.git().args(["symbolic-ref", "-m", &why, "HEAD", &name]).shielded().run()?;
        }
        Ok(())
    }

    /// Those of these paths that an ignore rule matches.
    pub fn ignored<'a>(&self, paths: impl Iterator<Item = &'a BString>) -> Result<HashSet<BString>> {
        // The prefix keeps a leading colon from being read as pathspec magic.
        let asked: Vec<u8> = paths.flat_map(|path| [b"./", path.as_slice(), b"\0"].concat()).collect();
        let listing = self.git().args(["check-ignore", "--no-index", "-z", "--stdin"]).stdin(asked).output()?.stdout;
        Ok(listing.split_str("\0").filter_map(|path| path.strip_prefix(b"./")).map(BString::from).collect())
    }

    /// Gives these paths the index entries that HEAD has, and leaves their files.
    pub fn unstage(&self, paths: &[BString]) -> Result<()> {
        if !paths.is_empty() {
            let reset = ["--literal-pathspecs", "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git().args(reset).stdin(gix::bstr::join("\0", paths)).shielded().run()?;
        }
        Ok(())
    }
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
