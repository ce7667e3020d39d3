//! Takes [objections](super::objections) and failed checks to the clones that lack the loop which knows of them.
//!
//! A clean merge, a replay and an exempt change pass with no approval of their own, so there is none to withdraw. Their
//! tree gets an objection on record instead, and a lifting once the loop no longer holds it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Gate;
use super::loop_loader::LoopLoader;
use super::objections::holds;
use super::receipts::Rejection;
use super::validity::Failure;
use crate::git::{Oid, history, oid};
use crate::loops::Loop;
use crate::model::{CommitId, Fault, Lifting, Objection, Receipt, TreeId};

/// How many commits under a tip or a snapshot are looked at.
const MAX_COMMITS: usize = 2000;

fn objection(found: &Loop<'_>, tree: Oid, fault: Fault) -> Objection {
    Objection { loop_id: found.id().to_owned(), tree: TreeId::new(tree), fault, events: found.ledger.next_stamp().1 }
}

impl LoopLoader<'_> {
    fn objections_by_findings(&self, tree: Oid) -> Result<Vec<Objection>> {
        Ok(self.objecting_to(tree)?.iter().map(|found| objection(found, tree, Fault::Finding)).collect())
    }

    /// What the loops here hold against the trees that these receipts cover as replays.
    pub fn objections_to_replays<'a>(&self, receipts: impl Iterator<Item = &'a Receipt>) -> Result<Vec<Objection>> {
        let mut objections = Vec::new();
        for tree in receipts.filter(|receipt| receipt.rebased).filter_map(|receipt| oid(&receipt.facts.tree).ok()) {
            objections.extend(self.objections_by_findings(tree)?);
        }
        Ok(objections)
    }

    /// Whether its loop still holds an objection. None if this clone knows less of that loop than the writer did.
    fn still_holds(&self, objection: &Objection) -> Result<Option<bool>> {
        let knows_all = |found: &Loop<'_>| {
            found.ledger.abandoned.is_some() || objection.events.iter().all(|event| found.ledger.has_event(event))
        };
        Ok(self.readable(&objection.loop_id)?.filter(knows_all).map(|found| holds(&found, objection)))
    }

    /// A lifting for each of these objections that is known to hold no longer. Each comes with its commit.
    pub fn liftings_of(&self, objections: &[(Oid, Objection)]) -> Result<Vec<Lifting>> {
        let mut liftings = Vec::new();
        for (commit, objection @ Objection { loop_id, tree, .. }) in objections {
            if self.still_holds(objection)? == Some(false) {
                liftings.push(Lifting {
                    loop_id: loop_id.clone(),
                    tree: tree.clone(),
                    objection: CommitId::new(commit),
                });
            }
        }
        Ok(liftings)
    }
}

impl Gate<'_> {
    /// Why the records bar a tree, if they do. Under the tree that is being judged, only a finding on that very tree
    /// counts, as it does with loops.
    pub(super) fn objection_on_record(&self, tree: Oid, is_judged: bool) -> Result<Option<Rejection>> {
        let key = tree.to_string();
        for (stored, objection) in self.records::<Objection>(&key)? {
            let objection = match objection {
                Ok(objection) if is_judged || objection.fault == Fault::Finding => objection,
                Ok(_) => continue,
                Err(error) => {
                    return Ok(Some(Rejection::Unreadable { name: stored.name, cause: format!("{error:#}") }));
                }
            };
            let mut liftings = self.records::<Lifting>(&key)?.into_iter().filter_map(|(_, lifting)| lifting.ok());
            // Anyone can write a lifting.
            let is_lifted =
                !self.policy.require_signed && liftings.any(|it| it.objection == CommitId::new(stored.target));
            if self.loops.still_holds(&objection)?.unwrap_or(!is_lifted) {
                return Ok(Some(Rejection::Objected(objection)));
            }
        }
        Ok(None)
    }

    /// What the loops here hold against `tip`, the branch's snapshots and the commits under them, as far as those could
    /// pass with no receipt.
    pub(super) fn objections_to_publish(&self, tip: Oid) -> Result<Vec<Objection>> {
        let (repo, own) = (self.repo, self.loops.newest(&self.branch)?.loops);
        let snapshots = own.iter().flat_map(|found| &found.ledger.snapshots);
        let snapshots = snapshots.filter_map(|snapshot| oid(&snapshot.commit).ok());
        let (mut commits, mut objections) = (BTreeSet::new(), Vec::new());
        for tip in snapshots.chain([tip]).filter(|&tip| repo.has(tip)) {
            commits.extend(history::commits_since(repo, &self.trusted, tip, MAX_COMMITS)?);
        }
        for commit in commits {
            if !self.is_merge_or_exempt(commit)? {
                continue;
            }
            let tree = repo.tree_of(commit)?;
            objections.extend(self.loops.objections_by_findings(tree)?);
            if let Some((found, fault @ Fault::FindingBeforeRebase(_))) = self.objection_of_branch(&own, commit)? {
                objections.push(objection(found, tree, fault));
            }
            for found in &own {
                let failures = Failure::all_in(found).into_iter().filter(|failure| failure.is_on(tree));
                objections.extend(failures.map(|failure| objection(found, tree, Fault::FailedCheck(failure.check))));
            }
        }
        Ok(objections)
    }

    fn is_merge_or_exempt(&self, commit: Oid) -> Result<bool> {
        let (repo, found) = (self.repo, self.repo.commit(commit)?);
        if found.parents.len() > 1 || !self.policy.exempts_paths() {
            return Ok(found.parents.len() > 1);
        }
        for ancestor in self.merge_bases(commit)?.into_iter().chain(found.parents).filter(|&other| repo.has(other)) {
            if self.exempt_files(repo.tree_of(ancestor)?, found.tree)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
