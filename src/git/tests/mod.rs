//! The git layer on real repositories, compared with git's own answers.

mod checkouts;
#[path = "../../../tests/it/git_layer/random_work.rs"]
mod random_work;
mod replays;
mod snapshots;

use super::{Oid, worktree};
use crate::model::CandidateMode;
use crate::support::{Repo, open};
use crate::util::Paths;

/// The tree of a snapshot of all paths.
fn capture(repo: &Repo, mode: CandidateMode) -> anyhow::Result<Oid> {
    let (repo, none): (_, &[String]) = (open(repo), &[]);
    Ok(worktree::capture_tree(&repo, repo.head()?, mode, &Paths::owned(none), &Paths::patterns(none))?.tree)
}
