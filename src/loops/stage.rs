//! Stages the approved tree, with no need to name its files.

use anyhow::Result;

use super::{CurrentChange, Loop, candidate, nesting, next};
use crate::error::{UserError, refuse};
use crate::git::{Oid, diff, staging, worktree};
use crate::hint::tool;
use crate::model::CandidateMode;
use crate::util::Paths;

/// Gives the number of files whose entries changed.
pub fn stage(current: &Loop<'_>) -> Result<usize> {
    nesting::refuse_inside_child(current.repo)?;
    let work = candidate::to_review(current)?;
    if !work.is_here {
        refuse!(
            "the loop's work is not in this working tree",
            "bring it here with ",
            tool!(Restore).on_loop(current.id())
        );
    }
    if let Some(next) = next::for_work(current, &work)? {
        return Err(UserError::new("the work is not approved as it stands", next.sentence()).into());
    }
    let (before, after) = index_before_and_after(current, &work)?;
    staging::restage(current.repo, before, after)?;
    Ok(diff::changes(current.repo, before, after)?.len())
}

/// The index's tree as it is, and as [`stage`] leaves it.
pub(super) fn index_before_and_after(current: &Loop<'_>, work: &CurrentChange) -> Result<(Oid, Oid)> {
    let (repo, contract) = (current.repo, &current.ledger.contract);
    let before = worktree::whole_tree(repo, work.head, CandidateMode::Staged)?;
    if contract.candidate != CandidateMode::Worktree {
        return Ok((before, before));
    }
    let owned = Paths::owned(&contract.paths);
    let changes = diff::changes(repo, before, work.captured.tree)?.into_iter();
    let edits = changes.filter(|changed| owned.contains(&changed.name)).map(|changed| (changed.path, changed.new));
    Ok((before, repo.edit_tree(before, &edits.collect::<Vec<_>>())?))
}
