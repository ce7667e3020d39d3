//! The gate: whether a commit's content was approved. It reads state only, and writes no ref.

mod approvals;
mod coverage;
mod explain;
mod signatures;
mod trust;

use anyhow::Result;

pub use explain::Denial;

use crate::config::Config;
use crate::git::{Oid, Repo};

/// Judges commits on their way to one place.
pub struct Checkpoint<'r> {
    repo: &'r Repo,
    /// With the repository's file from the default branch, so that a change cannot lower its own bar.
    pub config: Config,
    /// The local branch that is being judged, whose loops are tried first.
    branch: String,
    /// What these contain needs no review.
    trusted: Vec<Oid>,
    /// The branches whose work must not be undone unseen, by name and tip.
    guarded: Vec<(String, Oid)>,
}

impl Checkpoint<'_> {
    pub fn allows(&self, commit: Oid) -> Result<bool> {
        if self.trusts(commit)? {
            return Ok(true);
        }
        if coverage::Search::new(self, &approvals::of_branch(self.repo, &self.branch)?)?.covers(commit)? {
            return Ok(true);
        }
        coverage::Search::new(self, &approvals::of_all(self.repo)?)?.covers(commit)
    }

    fn trusts(&self, commit: Oid) -> Result<bool> {
        Ok(self.trusted.contains(&commit) || self.repo.merge_bases(commit, &self.trusted)?.contains(&commit))
    }
}

/// What `verify` says of HEAD. An error refuses.
pub fn allows_head(repo: &Repo) -> bool {
    let allows = || match repo.head()? {
        Some(head) => Checkpoint::to_default(repo, &repo.current_branch()?, None)?.allows(head),
        None => Ok(false),
    };
    allows().unwrap_or(false)
}
