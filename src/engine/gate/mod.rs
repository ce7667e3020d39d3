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
mod terms;
mod trust;

use std::rc::Rc;

use anyhow::Result;

pub use explain::Denial;
pub use push::{Push, Ruling};
pub use trust::unknown_default;

use crate::config::Config;
use crate::git::{Oid, Repo, branches, history};
use approvals::Loops;
use coverage::Search;
use standing::{Digest, Failure};

/// Judges commits on their way to one place.
pub struct Checkpoint<'r> {
    repo: &'r Repo,
    loops: Rc<Loops<'r>>,
    /// With the repository's file from the default branch, so that a change cannot lower its own bar.
    config: Config,
    /// `require_reviewers`, each with its `paths` in the default branch's file. No other config can narrow them.
    required: Vec<(String, Vec<String>)>,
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
        if self.trusts(commit)? {
            return Ok(true);
        }
        let (tree, own) = (self.repo.tree_of(commit)?, self.loops.newest(&self.branch)?.loops);
        // A failure on this branch also bars what another branch's loop approved.
        if own.iter().flat_map(Failure::all_in).any(|failure| failure.is_on(tree)) {
            return Ok(false);
        }
        // The common case reads no other loop. Only the full search sees what a twin follows, or what follows a loop
        // under the name that it was given.
        if let [only] = own.as_slice()
            && only.ledger.contract.branch == self.branch
            && Search::new(self, Some(tree), &[Digest::of(only)], &[]).covers(commit)?
        {
            return Ok(true);
        }
        Search::new(self, Some(tree), &[], self.loops.leads()?).covers(commit)
    }

    /// Asks only what was reviewed, whatever the checks said.
    fn search_all(&self) -> Result<Search<'_, '_>> {
        Ok(Search::new(self, None, &[], self.loops.leads()?))
    }

    fn trusts(&self, commit: Oid) -> Result<bool> {
        Ok(self.trusted.contains(&commit) || history::merge_bases(self.repo, commit, &self.trusted)?.contains(&commit))
    }
}

/// What `verify` says of HEAD. An error refuses.
pub fn allows_head(repo: &Repo) -> bool {
    let allows = || match repo.head()? {
        Some(head) => Checkpoint::to_default(repo, &branches::current(repo)?, None)?.allows(head),
        None => Ok(false),
    };
    allows().unwrap_or(false)
}
