//! The current branch, the default branch, and the remotes' branches.

use anyhow::Result;

use super::{Oid, Repo};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    /// None for a local branch.
    pub remote: Option<String>,
    pub name: String,
    pub tip: Oid,
}

impl Repo {
    /// `HEAD` when detached. In the middle of a rebase, the branch that is being rebased.
    pub fn current_branch(&self) -> Result<String> {
        let rebased = || {
            let mut files = ["rebase-merge", "rebase-apply"].into_iter();
            files.find_map(|dir| std::fs::read_to_string(self.gix.git_dir().join(dir).join("head-name")).ok())
        };
        let name = self.symbolic_target("HEAD")?.or_else(rebased).unwrap_or_default();
        Ok(name.trim_end().strip_prefix("refs/heads/").unwrap_or("HEAD").to_owned())
    }

    pub fn is_branch_name(&self, name: &str) -> bool {
        gix::refs::FullName::try_from(format!("refs/heads/{name}/x")).is_ok()
    }

    pub fn remotes(&self) -> Vec<String> {
        self.gix.remote_names().iter().map(ToString::to_string).collect()
    }

    /// `upstream`, else `origin`, else the only one.
    pub fn main_remote(&self) -> Option<String> {
        let mut remotes = self.remotes();
        let known = ["upstream", "origin"].into_iter().find(|name| remotes.iter().any(|remote| remote == name));
        known.map(str::to_owned).or_else(|| remotes.pop().filter(|_| remotes.is_empty()))
    }

    /// The remote that `git push` on this branch goes to.
    pub fn push_remote(&self, branch: &str) -> Option<String> {
        let keys =
            [format!("branch.{branch}.pushRemote"), "remote.pushDefault".to_owned(), format!("branch.{branch}.remote")];
        let configured = keys.iter().filter_map(|key| self.config(key)).find(|remote| remote != ".");
        configured
            .or_else(|| self.remotes().into_iter().find(|remote| remote == "origin"))
            .or_else(|| self.main_remote())
    }

    pub fn branch(&self, remote: Option<&str>, name: &str) -> Result<Option<Branch>> {
        let tip = self.find_ref(&format!("{}{name}", namespace(remote)))?;
        Ok(tip.map(|tip| Branch { remote: remote.map(str::to_owned), name: name.to_owned(), tip }))
    }

    pub fn branches(&self, remote: Option<&str>) -> Result<Vec<Branch>> {
        let prefix = namespace(remote);
        let branch = |found: super::Ref| {
            let name = found.name.strip_prefix(&prefix)?.to_owned();
            Some(Branch { remote: remote.map(str::to_owned), name, tip: found.target })
        };
        Ok(self.refs(&prefix)?.into_iter().filter_map(branch).collect())
    }

    /// `HEAD`, `main` or `master` of a remote; without one, of a bare repository, or local `main` or `master`.
    pub fn default_branch_of(&self, remote: Option<&str>) -> Result<Option<Branch>> {
        let prefix = namespace(remote);
        let head = match remote {
            Some(_) => self.symbolic_target(&format!("{prefix}HEAD"))?,
            None if self.top().is_none() => self.symbolic_target("HEAD")?,
            None => None,
        };
        for name in head.as_deref().and_then(|head| head.strip_prefix(&prefix)).into_iter().chain(["main", "master"]) {
            if let Some(branch) = self.branch(remote, name)? {
                return Ok(Some(branch));
            }
        }
        Ok(None)
    }

    pub fn default_branch(&self) -> Result<Option<Branch>> {
        let remote = self.main_remote();
        match remote.map(|remote| self.default_branch_of(Some(&remote))).transpose()?.flatten() {
            Some(branch) => Ok(Some(branch)),
            None => self.default_branch_of(None),
        }
    }

    /// The branch that a revision names, such as `main`, `origin/main` or `@{upstream}`; none for any other revision.
    pub fn branch_named(&self, revision: &str) -> Result<Option<Branch>> {
        let ask = ["rev-parse", "-q", "--verify", "--symbolic-full-name", "--end-of-options", revision];
        let full = self.git().args(ask).answer()?.unwrap_or_default();
        let remotes = self.remotes();
        for remote in remotes.iter().map(|remote| Some(remote.as_str())).chain([None]) {
            if let Some(name) = full.strip_prefix(&namespace(remote)) {
                return self.branch(remote, name);
            }
        }
        Ok(None)
    }
}

fn namespace(remote: Option<&str>) -> String {
    remote.map_or("refs/heads/".to_owned(), |remote| format!("refs/remotes/{remote}/"))
}
