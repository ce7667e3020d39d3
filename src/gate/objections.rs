//! Keeps a replay, a merge or an exemption from vouching for a tree that a reviewer has objected to.
//!
//! Branches A and B are approved, and their clean merge has a bug that neither has alone. A third loop finds it. No
//! approval is of that change, so the finding ends none, and the merge would pass for having covered parents. Such a
//! tree needs an approval of its own, from a loop that takes the finding over.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Gate;
use super::loop_loader::LoopLoader;
use super::passage::{Origin, Passage};
use crate::git::{Oid, oid, replay};
use crate::loops::{Loop, candidate};
use crate::model::ledger::check_results;
use crate::model::{Change, EventId, Fault, Finding, Ledger, Receipt, TreeId};

/// The changes on which a material finding was open, and has not been withdrawn since.
fn objected_changes(ledger: &Ledger) -> impl Iterator<Item = (&Finding, &Change)> {
    let is_abandoned = ledger.abandoned.as_ref().is_some_and(|decision| !decision.unsigned);
    ledger.findings.iter().filter(move |finding| !is_abandoned && finding.is_material()).flat_map(|finding| {
        let is_withdrawn = |change: &Change| finding.closed_on().any(|closed| closed.change().tree == change.tree);
        let changes = finding.objected_to().map(|snapshot| snapshot.change());
        changes.filter(move |change| !is_withdrawn(change)).map(move |change| (finding, change))
    })
}

/// Withdrawn findings count too, as a gate may not trust the event that withdrew them.
pub fn ever_objected_trees(ledger: &Ledger) -> Vec<TreeId> {
    let snapshots = ledger.findings.iter().flat_map(Finding::objected_to).filter(|_| ledger.ever_blocked);
    Vec::from_iter(snapshots.map(|snapshot| snapshot.change().tree.clone()).collect::<BTreeSet<_>>())
}

/// The events for which a loop holds this fault against a tree. Empty if it does not.
pub fn events_behind(ledger: &Ledger, tree: &TreeId, fault: &Fault) -> BTreeSet<EventId> {
    let history_of = |counts: &dyn Fn(&Finding, &Change) -> bool| {
        let findings = objected_changes(ledger).filter(|(finding, change)| counts(finding, change));
        findings
            .flat_map(|(finding, _)| &finding.history)
            .map(|update| ledger.events[update.event].id.clone())
            .collect()
    };
    match fault {
        Fault::Finding => history_of(&|_, change| change.tree == *tree),
        Fault::FindingBeforeRebase(before) => history_of(&|finding, change| finding.blocks() && change.tree == *before),
        Fault::FailedCheck(check) => check_results::failed_runs(ledger, check, tree).cloned().collect(),
    }
}

impl LoopLoader<'_> {
    /// The loops here that have a finding on a receipt's tree which its loop has not answered. Were that loop here, they
    /// would have handed the finding to it.
    pub fn unanswered_objectors(&self, receipt: &Receipt) -> Result<Vec<String>> {
        let Ok(tree) = oid(&receipt.facts.tree) else { return Ok(Vec::new()) };
        let is_unanswered = |(finding, change): (&Finding, &Change)| {
            change.tree == receipt.facts.tree
                && !finding.elsewhere.iter().any(|told| told.copy.loop_id == receipt.loop_id && !told.blocks)
        };
        let mut objectors = Vec::new();
        for id in self.ever_objecting_to(tree)? {
            if id != receipt.loop_id
                && !receipt.follows.contains(&id)
                && let Some(Loop { ledger, .. }) = self.readable(&id)?
                && ledger.followed_by.is_empty()
                && objected_changes(&ledger).any(is_unanswered)
            {
                objectors.push(id);
            }
        }
        Ok(objectors)
    }
}

impl Gate<'_> {
    /// Whether a loop of any branch objects to this tree.
    pub(super) fn has_objection_to(&self, tree: Oid) -> Result<bool> {
        for id in self.loops.ever_objecting_to(tree)? {
            let Some(found) = self.loops.readable(&id)? else { return Ok(true) };
            if !events_behind(&self.as_signed(found)?.ledger, &TreeId::new(tree), &Fault::Finding).is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a tree passes by a loop that has never had a finding which blocks that tree on this branch. A maintainer
    /// can block a pull request without the author's loop, so the finding was handed to nobody.
    pub(super) fn ignores_findings(&self, passage: &Passage, own: &[Loop<'_>], tree: Oid) -> Result<bool> {
        let objected = own.iter().flat_map(|found| objected_changes(&found.ledger));
        let blocking: Vec<_> =
            objected.filter(|(it, change)| it.blocks() && change.tree == TreeId::new(tree)).collect();
        for applied in passage.approvals().filter(|applied| applied.tree == tree) {
            if let Origin::Loop(refs, _) = &applied.origin {
                let approver = Loop::read(self.repo, refs.clone())?;
                return Ok(blocking.iter().any(|(finding, _)| approver.ledger.copy_of(finding).is_none()));
            }
        }
        Ok(false)
    }

    /// The loop of the branch that objects to this commit's tree, or still blocks a change of which it is a rebase.
    pub(super) fn objection_of_branch<'a, 'r>(
        &self,
        own: &'a [Loop<'r>],
        commit: Oid,
    ) -> Result<Option<(&'a Loop<'r>, Fault)>> {
        let (repo, tree) = (self.repo, self.repo.tree_of(commit)?);
        for found in own {
            let mut replayed = Vec::new();
            for (finding, change) in objected_changes(&found.ledger) {
                if oid(&change.tree)? == tree {
                    return Ok(Some((found, Fault::Finding)));
                }
                if finding.blocks() && !replayed.contains(&change) {
                    replayed.push(change);
                    // A snapshot that was not fetched still bars its own tree.
                    let Ok((base, objected)) = candidate::trees(found, change) else { continue };
                    for onto in self.merge_bases(commit)? {
                        let rebased = replay::cleanly(repo, base, objected, repo.tree_of(onto)?);
                        if rebased.is_ok_and(|rebased| rebased == Some(tree)) {
                            return Ok(Some((found, Fault::FindingBeforeRebase(change.tree.clone()))));
                        }
                    }
                }
            }
        }
        Ok(None)
    }
}
