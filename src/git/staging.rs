//! Reads and backs up the user's uncommitted work, changes their index, and commits it: for the fixer, `stage`,
//! `restore` and `--pr`.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;

use super::{CapturedTree, Changed, Commit, Oid, Repo, diff, worktree};
use crate::model::CandidateMode;
use crate::process::{self, CaptureMode, Finished, GIT_REPOSITORY_VARIABLES, RunOptions};
use crate::util::Paths;

/// Its reflog holds uncommitted work that is in no snapshot, as it was before each pass. It is never pushed.
const BEFORE_FIX: &str = "refs/review-loop-before-fix";
/// Hooks may run a test suite.
const COMMIT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// All uncommitted work, inside a loop's paths or not.
#[derive(Debug, Clone)]
pub struct WorktreeState {
    pub head: Option<Oid>,
    pub index: Oid,
    pub files: CapturedTree,
}

/// An untracked file that snapshots leave out, such as `.env`, is included only if it is among the `named` paths.
pub fn worktree_state(repo: &Repo, named: &[String], exclude: &[String]) -> Result<WorktreeState> {
    let (head, all) = (repo.head()?, Paths::owned(&[named, &["*".to_owned()]].concat()));
    let capture = |mode| worktree::capture_tree(repo, head, mode, &all, &Paths::patterns(exclude));
    Ok(WorktreeState { head, index: capture(CandidateMode::Staged)?.tree, files: capture(CandidateMode::Worktree)? })
}

/// The paths in which the index or the working tree differs from HEAD.
pub fn uncommitted(repo: &Repo, state: &WorktreeState) -> Result<Vec<String>> {
    let committed = repo.tree_of(state.head.unwrap_or(repo.empty_tree()))?;
    let changes = [diff::changes(repo, committed, state.index)?, diff::changes(repo, committed, state.files.tree)?];
    let mut names: Vec<String> = changes.into_iter().flatten().map(|changed| changed.name).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

/// A commit of the working tree's files, which `git gc` keeps for as long as it keeps a reflog.
pub fn backup_worktree(repo: &Repo, state: &WorktreeState) -> Result<Oid> {
    let message = "Uncommitted work before a pass of the fixer";
    let parents = state.head.into_iter().collect();
    let commit = repo.write_commit(&Commit { tree: state.files.tree, parents, message: format!("{message}\n") })?;
    repo.git().args(["update-ref", "--create-reflog", "-m", message, BEFORE_FIX, &commit.to_string()]).run()?;
    Ok(commit)
}

/// Takes the index from the tree `from`, which it holds, to the tree `to`. No file is touched.
pub fn restage(repo: &Repo, from: Oid, to: Oid) -> Result<()> {
    repo.require_lasting_objects()?;
    let mut changes = diff::changes(repo, from, to)?;
    // Removals come first, so that a file can take the place of a folder and the reverse.
    changes.sort_by_key(|changed| changed.new.is_some());
    let mut lines = Vec::new();
    for Changed { path, new, .. } in &changes {
        // What a replay merged is not on the disk yet.
        if let Some(entry) = new.filter(|entry| repo.scratch.borrow().contains_key(&entry.id)) {
            repo.write_blob(&repo.blob(entry.id)?)?;
        }
        let removal = || [format!("0 {}\t", Oid::null(to.kind())).as_bytes(), path, b"\0"].concat();
        lines.extend(new.map_or_else(removal, |entry| entry.index_info(path)));
    }
    if !lines.is_empty() {
        repo.git()
            .args(["update-index", "-z", "--replace", "--index-info"])
            .stdin(lines)
            .in_own_process_group()
            .run()?;
    }
    // It exits with 1 when a file is modified.
    repo.git().args(["update-index", "-q", "--refresh"]).in_own_process_group().output().map(drop)
}

/// Whether `git commit` would know who the user is.
pub fn has_identity(repo: &Repo) -> Result<bool> {
    let knows = |who| anyhow::Ok(repo.git().args(["var", who]).stdout_if_ok()?.is_some());
    Ok(knows("GIT_AUTHOR_IDENT")? && knows("GIT_COMMITTER_IDENT")?)
}

/// `git commit`, as the user would run it. Its hooks are children like any other: bounded, and ended with us.
pub fn commit_index(repo: &Repo, message: &str, mut env: Vec<(String, OsString)>) -> Result<Finished> {
    for &name in GIT_REPOSITORY_VARIABLES {
        let Some(mut value) = std::env::var_os(name) else { continue };
        if ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].contains(&name) {
            value = std::path::absolute(value)?.into();
        }
        env.push((name.to_owned(), value));
    }
    let options = RunOptions { dir: repo.require_top()?.to_owned(), env, timeout: COMMIT_TIMEOUT };
    let command = ["git", "commit", "--quiet", "--message", message].map(OsString::from).into();
    Ok(process::run(&[command], b"", &options, CaptureMode::LastLines(50)))
}
