//! The command that starts a loop on the work at hand.

use anyhow::Result;

use crate::git::{Branch, Repo, branches, worktree};
use crate::hint::{Command, tool};
use crate::loops::base::{self, TargetRequest};
use crate::loops::load_config;
use crate::model::{CandidateMode, Target};

pub fn command(repo: &Repo, verified: bool) -> Command {
    let base = base_below_parent(repo, verified).ok().flatten();
    base.map_or_else(|| tool!(Run), |base| tool!(Run, "--base", base))
}

/// A plain `run` finds nothing to review where the work equals a stack's parent, as right after `git switch -c`. If it
/// cannot be pushed as it is, it is measured against the default branch.
fn base_below_parent(repo: &Repo, verified: bool) -> Result<Option<Target>> {
    let (Some(head), Some(Branch { remote, name, .. })) = (repo.head()?, branches::default(repo)?) else {
        return Ok(None);
    };
    let (branch, targets) = (branches::current(repo)?, load_config::in_worktree(repo)?.targets());
    let target = base::choose_target(repo, &TargetRequest::Nearest, &branch, Some(head), &targets)?;
    let Target::Branch { remote: None, name: parent } = target else { return Ok(None) };
    let is_default = |local: &str| remote.is_none() && local == name;
    let Some(parent) = branches::find(repo, None, &parent)?.filter(|_| !is_default(&parent) && !is_default(&branch))
    else {
        return Ok(None);
    };
    let tree = worktree::whole_tree(repo, Some(head), CandidateMode::Worktree)?;
    let is_stranded = tree == repo.tree_of(parent.tip)? && !(verified && tree == repo.tree_of(head)?);
    Ok(is_stranded.then_some(Target::Branch { remote, name }))
}
