//! Fetches what a partial clone lacks, many objects at a time. Git, left to itself, makes one request for each.

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};

use super::{Git, Oid, Repo};

/// The remotes that a partial clone can ask. Unlike [`Repo`], it can go to another thread.
#[derive(Debug, Clone)]
pub struct PromisorRemotes {
    git: Git,
    remotes: Vec<String>,
    /// Reviewers start together, and need the same files.
    fetching: Arc<Mutex<()>>,
}

/// None for a whole clone, and where nothing may be fetched.
pub(super) fn remotes_to_ask(repo: &Repo) -> Option<PromisorRemotes> {
    let may_fetch = !repo.promisors.is_empty() && repo.may_fetch.get();
    may_fetch.then(|| PromisorRemotes { git: repo.git(), remotes: repo.promisors.clone(), fetching: Arc::default() })
}

/// The reads that follow report whatever could not be had.
pub(super) fn prefetch(repo: &Repo, ids: impl Iterator<Item = Oid>) {
    if let Some(promisor) = remotes_to_ask(repo) {
        _ = promisor.fetch(&ids.filter(|&id| !repo.has(id)).map(|id| id.to_string()).collect::<Vec<_>>());
    }
}

impl PromisorRemotes {
    /// All trees and blobs of a commit. A frozen checkout has no remote to ask.
    pub fn fetch_files_of(&self, commit: Oid) -> Result<()> {
        let _fetching = self.fetching.lock();
        let mut asked = Vec::new();
        // The trees that arrive can name more that is missing.
        loop {
            let list = ["rev-list", "--objects", "--quiet", "--missing=print", "--no-walk", &commit.to_string()];
            let listing = self.git.clone().args(list).text()?;
            let missing: Vec<String> =
                listing.lines().filter_map(|line| line.strip_prefix('?')).map(String::from).collect();
            match missing.first() {
                None => return Ok(()),
                Some(id) if missing == asked => bail!("this partial clone lacks {id}, and its remote did not send it"),
                Some(_) => self.fetch(&missing)?,
            }
            asked = missing;
        }
    }

    /// With the arguments that git itself uses for this.
    fn fetch(&self, ids: &[String]) -> Result<()> {
        let mut fetched = Ok(());
        for remote in self.remotes.iter().filter(|_| !ids.is_empty()) {
            let git = self.git.clone().args(["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags"]);
            let git = git.args(["--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none", "--stdin"]);
            fetched = git.args(["--no-auto-gc", "--", remote]).stdin(ids.join("\n") + "\n").run().map(drop);
            if fetched.is_ok() {
                break;
            }
        }
        fetched.map_err(|error| error.context("this partial clone lacks files, and cannot fetch them"))
    }
}
