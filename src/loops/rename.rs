//! Finds the local branch of a loop after `git branch -m`, here or in another clone, or after a detached HEAD got one.
//!
//! A loop is filed under its branch's name, and git records a rename only in the reflog. Say `fix` is renamed to
//! `parser`, and a new `fix` is created. The loop belongs to `parser`, whose reflog shows both the rename and the
//! commits of the loop's snapshots. The loop's next write records the new name for other clones.

use std::cell::OnceCell;
use std::time::UNIX_EPOCH;

use anyhow::Result;

use super::Loop;
use crate::git::{Reflog, Repo, branches, detached, oid, reflog};
use crate::model::{Action, Body, Contract, Ledger};

/// Each name that a recorded rename gave the loop, oldest first, with its time.
pub(super) fn later_names(ledger: &Ledger) -> impl Iterator<Item = (&str, &str)> {
    ledger.decisions().filter_map(|(event, decision)| {
        if let Action::Rename { branch } = &decision.action { Some((branch.as_str(), event.at.as_str())) } else { None }
    })
}

/// Every name that the loop has had, starting with the contract's.
fn names<'a>(first: &'a Contract, ledger: &'a Ledger) -> Vec<(&'a str, &'a str)> {
    [(first.branch.as_str(), first.at.as_str())].into_iter().chain(later_names(ledger)).collect()
}

fn seconds(at: &str) -> u64 {
    let since_1970 = humantime::parse_rfc3339(at).ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    since_1970.map_or(0, |time| time.as_secs())
}

/// The local branches. The renamed ones are listed once, and only when a loop's branch is in doubt.
pub struct Branches<'r> {
    pub repo: &'r Repo,
    renamed: OnceCell<Vec<(String, Reflog)>>,
}

impl<'r> Branches<'r> {
    pub fn new(repo: &'r Repo) -> Self {
        Self { repo, renamed: OnceCell::new() }
    }

    fn renamed(&self) -> Result<&[(String, Reflog)]> {
        if let Some(renamed) = self.renamed.get() {
            return Ok(renamed);
        }
        let mut renamed = Vec::new();
        for branch in branches::list(self.repo, None)? {
            let reflog = reflog::read(self.repo, &branch.name)?;
            renamed.extend((!reflog.renames.is_empty()).then_some((branch.name, reflog)));
        }
        Ok(self.renamed.get_or_init(|| renamed))
    }

    /// The branch that has the loop's name, or had it. If several qualify, the one whose reflog has the newest of the
    /// loop's snapshots wins, and then the one that had the name when the loop took it.
    pub fn current_branch_of(&self, found: &Loop<'_>) -> Result<String> {
        let (repo, recorded) = (self.repo, &found.ledger.contract.branch);
        if repo.top().is_none() {
            return Ok(recorded.clone());
        } else if recorded == detached::BRANCH {
            return branch_of_detached(found);
        }
        let heads: Vec<_> =
            found.ledger.snapshots.iter().filter_map(|snapshot| oid(snapshot.head.as_ref()?).ok()).collect();
        let stood_at = |reflog: &Reflog| heads.iter().rposition(|head| reflog.positions.contains(head));
        let mut lost_at = None;
        for (name, taken_at) in names(&found.store.contract, &found.ledger).into_iter().rev() {
            let taken_at = seconds(taken_at);
            let mut matches = Vec::new();
            if branches::find(repo, None, name)?.is_some() {
                let reflog = reflog::read(repo, name)?;
                let (stood, was_there) = (stood_at(&reflog), reflog.named_at <= lost_at.unwrap_or(taken_at));
                if lost_at.is_none() && was_there && stood == heads.len().checked_sub(1) {
                    return Ok(name.to_owned());
                }
                // A clone that has not followed another's rename keeps the loop on its branch of the old name.
                matches.extend(
                    (lost_at.is_none() || (was_there && stood.is_some())).then_some((stood, was_there, true, name)),
                );
            }
            for (new_name, reflog) in self.renamed()? {
                if let Some((_, renamed_at)) = reflog.renames.iter().rfind(|(former, _)| former == name) {
                    let (stood, was_there) = (stood_at(reflog), taken_at <= *renamed_at);
                    matches.extend((was_there || stood.is_some()).then_some((
                        stood,
                        was_there,
                        false,
                        new_name.as_str(),
                    )));
                }
            }
            if let Some((.., branch)) = matches.into_iter().max() {
                return Ok(branch.to_owned());
            }
            lost_at = Some(taken_at);
        }
        Ok(recorded.clone())
    }
}

/// A detached loop goes onto the first branch that its worktree made from HEAD after the loop's newest snapshot.
fn branch_of_detached(found: &Loop<'_>) -> Result<String> {
    let ledger = &found.ledger;
    let is_free = ledger.contract.worktree.is_some() && !is_in_another_worktree(found) && ledger.abandoned.is_none();
    let newest = ledger.events.iter().rfind(|event| matches!(event.body, Body::Snapshot(_)));
    let since = newest.map_or(0, |event| seconds(&event.at));
    let later = if is_free { detached::later_branches(found.repo)? } else { Vec::new() };
    Ok(later.into_iter().find(|(_, time)| *time >= since).map_or(detached::BRANCH.to_owned(), |(branch, _)| branch))
}

/// A detached loop that names no worktree, as those of the first release, is in all of them.
pub(super) fn is_in_another_worktree(found: &Loop<'_>) -> bool {
    found.ledger.contract.detached_in().is_some_and(|id| detached::id(found.repo).as_deref() != Some(id))
}

/// Whether the work that the loop is about is in this working tree.
pub(super) fn is_checked_out(current: &Loop<'_>) -> Result<bool> {
    Ok(branches::current(current.repo)? == current.branch && !is_in_another_worktree(current))
}

/// Its branch was renamed here, as opposed to not having followed a rename in another clone.
pub(super) fn has_unrecorded_rename(current: &Loop<'_>) -> Result<bool> {
    let recorded = &current.ledger.contract.branch;
    Ok(current.branch != *recorded
        && (names(&current.store.contract, &current.ledger).iter().all(|(name, _)| *name != current.branch)
            || reflog::former_names(current.repo, &current.branch)?.contains(recorded)))
}
