//! Keeps a replay or a merge from vouching for a tree that a reviewer has objected to.
//!
//! Branches A and B are approved, and their clean merge has a bug that neither has alone. A third loop finds it. No
//! approval is of that change, so the finding ends none, and the merge would pass for having covered parents. Such a
//! tree needs an approval of its own, from a loop that takes the finding over.

use anyhow::Result;

use super::Gate;
use super::validity::Failure;
use crate::git::{Oid, oid, replay};
use crate::loops::{Loop, candidate};
use crate::model::{Change, Fault, Finding, Objection, TreeId};

/// The changes on which a material finding was open, and has not been withdrawn since.
fn objected_changes<'a>(found: &'a Loop<'_>) -> impl Iterator<Item = (&'a Finding, &'a Change)> {
    let stands = |finding: &&Finding| found.ledger.abandoned.is_none() && finding.is_material();
    found.ledger.findings.iter().filter(stands).flat_map(|finding| {
        let is_withdrawn = |change: &Change| finding.closed_on().any(|closed| closed.change().tree == change.tree);
        let changes = finding.objected_to().map(|snapshot| snapshot.change());
        changes.filter(move |change| !is_withdrawn(change)).map(move |change| (finding, change))
    })
}

pub fn objected_trees(found: &Loop<'_>) -> Vec<TreeId> {
    let mut trees: Vec<TreeId> = objected_changes(found).map(|(_, change)| change.tree.clone()).collect();
    trees.dedup();
    trees
}

/// Whether a loop, as it is now, would make this objection.
pub fn holds(found: &Loop<'_>, Objection { tree, fault, .. }: &Objection) -> bool {
    let mut changes = objected_changes(found);
    match fault {
        Fault::Finding => changes.any(|(_, change)| change.tree == *tree),
        Fault::FindingBeforeRebase(before) => {
            changes.any(|(finding, change)| finding.blocks() && change.tree == *before)
        }
        // The next loop runs the checks for itself.
        Fault::FailedCheck(check) => {
            found.ledger.followed_by.is_empty()
                && Failure::all_in(found).iter().any(|failure| failure.tree == *tree && failure.check == *check)
        }
    }
}

impl Gate<'_> {
    /// The loop of the branch that objects to this commit's tree, or still blocks a change of which it is a rebase.
    pub(super) fn objection_of_branch<'a, 'r>(
        &self,
        own: &'a [Loop<'r>],
        commit: Oid,
    ) -> Result<Option<(&'a Loop<'r>, Fault)>> {
        let (repo, tree) = (self.repo, self.repo.tree_of(commit)?);
        for found in own {
            let mut replayed = Vec::new();
            for (finding, change) in objected_changes(found) {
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
