//! The environment of reviewers, checks and the fixer. It also marks them, so that they cannot write to the loop that
//! runs them.

use std::ffi::OsString;

use anyhow::Result;

use super::Loop;
use crate::error::refuse;
use crate::git::Repo;
use crate::hint::tool;
use crate::model::Snapshot;

/// Lists the `Repo::key` of each repository whose loop is running above this process. A check may well run the tool in
/// other repositories, as this project's own tests do.
const INSIDE: &str = "REVIEW_LOOP_INSIDE";
pub const WORKTREE: &str = "REVIEW_LOOP_WORKTREE";

pub fn is_inside_child(repo: &Repo) -> bool {
    repo.is_frozen_checkout() || std::env::var(INSIDE).is_ok_and(|keys| keys.split(':').any(|key| key == repo.key()))
}

pub fn refuse_inside_child(repo: &Repo) -> Result<()> {
    if is_inside_child(repo) {
        refuse!(
            "a reviewer, check or fixer cannot write to the loop that runs it",
            "answer on stdout instead; commands that only read, such as ",
            tool!(Status),
            ", are allowed"
        );
    }
    Ok(())
}

/// The variable that names the user's working tree, if there is one.
pub fn worktree_env(repo: &Repo) -> Option<(String, OsString)> {
    repo.top().map(|top| (WORKTREE.to_owned(), top.into()))
}

/// What every child is told of the loop.
pub fn child_env(current: &Loop<'_>, round: u32, snapshot: &Snapshot) -> Vec<(String, OsString)> {
    let inside = std::env::var(INSIDE).into_iter().chain([current.repo.key()]).collect::<Vec<_>>().join(":");
    let variables = [
        ("REVIEW_LOOP_ID", current.id().to_owned()),
        ("REVIEW_LOOP_ROUND", round.to_string()),
        ("REVIEW_LOOP_BASE", snapshot.change().base.to_string()),
        ("REVIEW_LOOP_SNAPSHOT", snapshot.commit.to_string()),
        (INSIDE, inside),
    ];
    variables
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.into()))
        .chain(worktree_env(current.repo))
        .collect()
}
