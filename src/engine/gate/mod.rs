//! The gate: whether a commit's content was approved. It reads state only, and writes no ref.

mod approvals;
mod coverage;
mod explain;
mod faults;
pub mod input;
mod leads;
mod live_heads;
mod push;
mod signatures;
mod standing;
mod trust;

use std::rc::Rc;

use anyhow::Result;

pub use explain::Denial;
pub use push::{Push, Ruling};
pub use trust::unknown_default;

use crate::config::Config;
use crate::git::{Oid, Repo};
use approvals::Loops;
use coverage::Search;

/// Judges commits on their way to one place.
pub struct Checkpoint<'r> {
    repo: &'r Repo,
    loops: Rc<Loops<'r>>,
    /// With the repository's file from the default branch, so that a change cannot lower its own bar.
    config: Config,
    /// The local branch that is being judged, whose loops are tried first.
    branch: String,
    /// What these contain needs no review.
    trusted: Vec<Oid>,
    /// The branches whose work must not be undone unseen. The first is the one that counts most.
    guarded: Vec<Guarded>,
    /// Refusals are read in another repository than this one.
    is_server: bool,
}

#[derive(Debug, Clone)]
struct Guarded {
    /// As the user would give it to `--base`.
    revision: String,
    tip: Oid,
    /// A loop finds this branch without being told.
    is_usual_target: bool,
}

impl Checkpoint<'_> {
    pub fn allows(&self, commit: Oid) -> Result<bool> {
        Ok(self.trusts(commit)?
            || Search::new(self, &self.loops.of_branch(&self.branch)?, &[]).covers(commit)?
            || self.search_all()?.covers(commit)?)
    }

    fn search_all(&self) -> Result<Search<'_, '_>> {
        Ok(Search::new(self, &[], self.loops.leads()?))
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
