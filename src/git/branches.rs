//! The current branch, the default branch, and the remotes' branches.

use anyhow::Result;

use super::{Oid, Repo, remotes};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    /// None for a local branch.
    pub remote: Option<String>,
    pub name: String,
    pub tip: Oid,
}

/// `HEAD` when detached. In the middle of a rebase, the branch that is being rebased.
pub fn current(repo: &Repo) -> Result<String> {
    let rebased = || {
        let mut files = ["rebase-merge", "rebase-apply"].into_iter();
        files.find_map(|dir| std::fs::read_to_string(repo.gix.git_dir().join(dir).join("head-name")).ok())
    };
    let name = repo.symbolic_target("HEAD")?.or_else(rebased).unwrap_or_default();
    Ok(name.trim_end().strip_prefix("refs/heads/").unwrap_or("HEAD").to_owned())
}

pub fn is_valid_name(name: &str) -> bool {
    gix::refs::FullName::try_from(format!("refs/heads/{name}/x")).is_ok()
}

pub fn find(repo: &Repo, remote: Option<&str>, name: &str) -> Result<Option<Branch>> {
    let tip = repo.find_ref(&format!("{}{name}", namespace(remote)))?;
    Ok(tip.map(|tip| Branch { remote: remote.map(str::to_owned), name: name.to_owned(), tip }))
}

pub fn list(repo: &Repo, remote: Option<&str>) -> Result<Vec<Branch>> {
    let prefix = namespace(remote);
    let branch = |found: super::Ref| {
        let name = found.name.strip_prefix(&prefix)?.to_owned();
        Some(Branch { remote: remote.map(str::to_owned), name, tip: found.target })
    };
    Ok(repo.refs(&prefix)?.into_iter().filter_map(branch).collect())
}

/// `HEAD`, `main` or `master` of a remote; without one, of a bare repository, or local `main` or `master`.
pub fn default_of(repo: &Repo, remote: Option<&str>) -> Result<Option<Branch>> {
    let prefix = namespace(remote);
    let head = match remote {
        Some(_) => repo.symbolic_target(&format!("{prefix}HEAD"))?,
        None if repo.top().is_none() => repo.symbolic_target("HEAD")?,
        None => None,
    };
    for name in head.as_deref().and_then(|head| head.strip_prefix(&prefix)).into_iter().chain(["main", "master"]) {
        if let Some(branch) = find(repo, remote, name)? {
            return Ok(Some(branch));
        }
    }
    Ok(None)
}

/// That of the first of the project's remotes that has one here, else a local one.
pub fn default(repo: &Repo) -> Result<Option<Branch>> {
    for remote in remotes::of_project(repo) {
        if let Some(branch) = default_of(repo, Some(&remote))? {
            return Ok(Some(branch));
        }
    }
    default_of(repo, None)
}

/// The branch that a revision names, such as `main`, `origin/main` or `@{upstream}`; none for any other revision.
pub fn named(repo: &Repo, revision: &str) -> Result<Option<Branch>> {
    let ask = ["rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", revision];
    let full = repo.git().args(ask).stdout_if_ok()?.unwrap_or_default();
    let remotes = remotes::list(repo);
    for remote in remotes.iter().map(|remote| Some(remote.as_str())).chain([None]) {
        if let Some(name) = full.strip_prefix(&namespace(remote)) {
            return find(repo, remote, name);
        }
    }
    Ok(None)
}

fn namespace(remote: Option<&str>) -> String {
    remote.map_or("refs/heads/".to_owned(), |remote| format!("refs/remotes/{remote}/"))
}
