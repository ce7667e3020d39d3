//! Remembers where a pull request's branch is, so that `status` can name the push that updates it with no network.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Project, PullRequest, Source};
use crate::git::{Repo, branches};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PushTarget {
    /// A remote's name, or a URL.
    pub remote: String,
    pub branch: String,
    /// The pull request's head when the forge was last asked.
    pub head: String,
}

fn path(repo: &Repo, number: u64) -> PathBuf {
    repo.own_dir().join(format!("pull-requests/{number}.json"))
}

/// None for a pull request that this user cannot push to.
pub fn of(repo: &Repo, number: u64) -> Option<PushTarget> {
    serde_json::from_slice(&std::fs::read(path(repo, number)).ok()?).ok()?
}

pub fn remember(repo: &Repo, project: &Project<'_>, pull: &PullRequest) -> Result<()> {
    let takes_pushes = match &pull.source {
        Source::Here => true,
        Source::Fork(fork) => fork.takes_pushes,
        Source::Gone => false,
    };
    // Gitea gives a ref in place of the branch once that is deleted.
    let is_branch = branches::is_valid_name(&pull.branch) && !pull.branch.starts_with("refs/");
    let remote = project.source_of(pull).filter(|_| takes_pushes && is_branch && pull.is_open);
    let target = remote.map(|remote| PushTarget { remote, branch: pull.branch.clone(), head: pull.head.to_string() });
    let path = path(repo, pull.number);
    path.parent().map(std::fs::create_dir_all).transpose()?;
    Ok(std::fs::write(path, serde_json::to_vec(&target)?)?)
}
