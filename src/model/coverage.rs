//! How a change is divided among the reviewers that have `paths`.
//!
//! `api` reviews `server/` and `ui` reviews `web/`. After both approve, an edit in `web/` asks only `ui`: the new
//! candidate says that the share of `api` is the same as in the change that `api` read. An edit to `README.md` is in
//! nobody's share, so nothing can approve it.

use serde::{Deserialize, Serialize};

use super::{Candidate, Change, Ledger, ReviewerSpec};
use crate::util::Paths;

/// Empty in a loop whose reviewers all read everything.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// One for each reviewer with `paths`, in the contract's order.
    pub shares: Vec<Share>,
    /// The changed files that are in no share. A long list is cut short.
    pub outside: Vec<String>,
}

/// One reviewer's part of a change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub reviewer: String,
    pub paths: Vec<String>,
    /// The change has a file in `paths`.
    pub touched: bool,
    /// Earlier changes of the loop that show this reviewer nothing else than this one does.
    pub same_as: Vec<Change>,
}

impl Coverage {
    pub fn is_empty(&self) -> bool {
        self.shares.is_empty()
    }

    pub fn share(&self, reviewer: &str) -> Option<&Share> {
        self.shares.iter().find(|share| share.reviewer == reviewer)
    }

    /// Whether it says all that `other` does.
    pub fn includes(&self, other: &Self) -> bool {
        let includes = |(ours, theirs): (&Share, &Share)| {
            (&ours.reviewer, &ours.paths) == (&theirs.reviewer, &theirs.paths)
                && theirs.same_as.iter().all(|change| ours.same_as.contains(change))
        };
        self.shares.len() == other.shares.len() && self.shares.iter().zip(&other.shares).all(includes)
    }
}

impl ReviewerSpec {
    /// The files that it reviews.
    pub fn files(&self) -> Paths {
        Paths::patterns_or_all(&self.paths)
    }
}

pub fn reviewers_with_paths(ledger: &Ledger) -> impl Iterator<Item = &ReviewerSpec> {
    ledger.contract.reviewers.iter().filter(|spec| !spec.paths.is_empty())
}

/// The changed files that no reviewer would be shown.
pub fn uncovered<'a>(ledger: &Ledger, candidate: &'a Candidate) -> &'a [String] {
    if ledger.contract.reviewers.iter().any(|spec| spec.paths.is_empty()) { &[] } else { &candidate.coverage.outside }
}

/// Every changed file has a reviewer. A snapshot from before the reviewers were amended cannot tell.
pub fn is_covered(ledger: &Ledger, candidate: &Candidate) -> bool {
    let shares = candidate.coverage.shares.iter().map(|share| (&share.reviewer, &share.paths));
    shares.eq(reviewers_with_paths(ledger).map(|spec| (&spec.name, &spec.paths)))
        && uncovered(ledger, candidate).is_empty()
}

/// None of the reviewer's files changed, and it has no finding to answer for.
pub fn is_spared(ledger: &Ledger, reviewer: &str, candidate: &Candidate) -> bool {
    candidate.coverage.share(reviewer).is_some_and(|share| !share.touched)
        && ledger.blocking().all(|finding| finding.reviewer != reviewer)
}
