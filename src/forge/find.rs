//! Finds the forge of a clone's project, and a pull request on it.

use anyhow::Result;

use super::{Forge, PullRequest, Source, detect};
use crate::error::{UserError, refuse};
use crate::git::address::Address;
use crate::git::{Repo, remotes};
use crate::hint::{command, hint};
use crate::util::join_truncated;

/// The repository that pull requests go to.
pub struct Project<'r> {
    repo: &'r Repo,
    pub remote: String,
    address: Address,
    pub(super) forge: Box<dyn Forge>,
}

impl<'r> Project<'r> {
    /// The error says which CLI to sign in with.
    pub fn at(repo: &'r Repo, remote: &str) -> Result<Self, UserError> {
        let addresses = Address::all_of(repo, remote);
        let found = addresses.iter().find_map(|address| Some((address.clone(), detect::forge_at(address)?)));
        if let Some((address, forge)) = found {
            return Ok(Self { repo, remote: remote.to_owned(), address, forge });
        }
        let Some(host) = addresses.first().map(Address::authority) else {
            let hint = hint!("give it the forge's URL with ", command!("git remote set-url", remote, "URL"));
            return Err(UserError::new(format!("{remote} is not on a forge: its URL names no host"), hint));
        };
        Err(UserError::new(
            format!("none of gh, glab and tea is signed in to {host}, or that host does not answer"),
            hint!(
                "install the forge's CLI, and sign in: ",
                command!("gh auth login --hostname", host),
                " for GitHub, ",
                command!("glab auth login --hostname", host),
                " for GitLab, or ",
                command!("tea logins add"),
                " for Gitea and Forgejo"
            ),
        ))
    }

    pub fn pull_request(&self, number: u64) -> Result<PullRequest> {
        self.forge.pull_request(number)
    }

    /// Whether a pull request is from a fork, and the signed-in user may not write to the project.
    pub fn is_guest_at(&self, pull: &PullRequest) -> Result<bool> {
        if pull.source == Source::Here {
            return Ok(false);
        }
        // A token that belongs to no user is one of the project's own, as in CI.
        self.forge.user()?.map_or(Ok(false), |user| Ok(!self.forge.can_write(&user)?))
    }

    /// The open pull request from where a local branch is pushed to.
    pub fn pull_request_of(&self, branch: &str) -> Result<PullRequest> {
        let remote = remotes::for_push(self.repo, branch).unwrap_or(self.remote.clone());
        let address = Address::all_of(self.repo, &remote).pop().unwrap_or(self.address.clone());
        let owner = address.owner_and_name().split('/').next().unwrap_or_default();
        let is_from_there = |pull: &PullRequest| match &pull.source {
            Source::Here => address.path.eq_ignore_ascii_case(&self.address.path) || remote == self.remote,
            Source::Fork(fork) => is_at(&address, &fork.path),
            Source::Gone => false,
        };
        let mut found = self.forge.open_from(owner, &self.pushed_name(branch, &remote))?;
        found.retain(is_from_there);
        let numbers: Vec<String> = found.iter().map(|pull| pull.number.to_string()).collect();
        match (found.pop(), found.is_empty()) {
            (Some(only), true) => Ok(only),
            (Some(_), false) => {
                let numbers = join_truncated(&numbers);
                refuse!("{branch} has several open pull requests: {numbers}", "name one with --pr N")
            }
            (None, _) => {
                let project = &self.address.path;
                refuse!(
                    "{branch} has no open pull request in {project}",
                    "push it and open one, or name one with --pr N"
                )
            }
        }
    }

    /// A branch may follow one of another name. That is where it is pushed only if git is told to push there.
    fn pushed_name(&self, branch: &str, remote: &str) -> String {
        let config = |key: &str| self.repo.config(&format!("branch.{branch}.{key}"));
        let goes_upstream = matches!(self.repo.config("push.default").as_deref(), Some("upstream" | "tracking"));
        let upstream = config("merge").filter(|_| goes_upstream && config("remote").as_deref() == Some(remote));
        upstream.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())).unwrap_or(branch.to_owned())
    }

    /// The remote or the URL that has a pull request's branch, reached in the same way as the project.
    pub fn source_of(&self, pull: &PullRequest) -> Option<String> {
        let fork = match &pull.source {
            Source::Here => return Some(self.remote.clone()),
            Source::Fork(fork) => fork,
            Source::Gone => return None,
        };
        let is_fork = |remote: &String| {
            Address::all_of(self.repo, remote).iter().any(|at| at.host == self.address.host && is_at(at, &fork.path))
        };
        let url = if self.address.is_ssh { &fork.ssh_url } else { &fork.web_url };
        remotes::list(self.repo).into_iter().find(is_fork).or_else(|| Address::parse(url).map(|_| url.clone()))
    }
}

/// A forge may be served from a folder, which its own names for repositories leave out.
fn is_at(address: &Address, path: &str) -> bool {
    format!("/{}", address.path).to_lowercase().ends_with(&format!("/{path}").to_lowercase())
}
