//! Tells detached worktrees apart, which git calls `HEAD` alike.
//!
//! A worktree gets a random id with its first detached loop. The id is kept in the worktree's own git folder, so it
//! goes when the worktree is removed, and another at the same path starts afresh.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Repo, oid, reflog};

/// The branch's name where there is no branch.
pub const BRANCH: &str = "HEAD";

fn id_file(repo: &Repo) -> PathBuf {
    repo.gix.git_dir().join("review-loop-worktree")
}

pub fn id(repo: &Repo) -> Option<String> {
    fs::read_to_string(id_file(repo)).ok()
}

pub fn set_id(repo: &Repo, id: &str) -> Result<()> {
    let file = id_file(repo);
    fs::write(&file, id).with_context(|| format!("cannot write {}", file.display()))
}

/// Each branch that this worktree made at its detached HEAD and switched to, oldest first, with the time.
pub fn later_branches(repo: &Repo) -> Result<Vec<(String, u64)>> {
    let mut branches = Vec::new();
    if id(repo).is_none() {
        return Ok(branches);
    }
    for entry in reflog::entries(repo, "HEAD")? {
        let switch = entry.message.strip_prefix("checkout: moving from ").and_then(|rest| rest.split_once(" to "));
        if let Some((Ok(commit), branch)) = switch.map(|(from, to)| (oid(from), to))
            && reflog::read(repo, branch)?.positions.first() == Some(&commit)
        {
            branches.push((branch.to_owned(), entry.time));
        }
    }
    Ok(branches)
}
