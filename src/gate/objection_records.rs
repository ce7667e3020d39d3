//! Takes [objections](super::objections) and failed checks to the clones that lack the loop which knows of them.
//!
//! A clean merge, a replay and an exempt change pass with no approval of their own, so there is none to withdraw. Whether
//! a tree can pass so depends on rules and receipts that the publishing clone may not have. So every faulted tree that
//! was committed gets an objection on record, and a lifting once its loop no longer holds it. Drafts stay private.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Gate;
use super::loop_loader::LoopLoader;
use super::objections::events_behind;
use super::receipts::Rejection;
use super::validity::Failure;
use crate::git::{Oid, history, oid};
use crate::loops::Loop;
use crate::model::{CommitId, Fault, Lifting, Objection, TreeId};
use crate::store::receipts;

/// How many commits under a tip are looked at.
const MAX_COMMITS: usize = 2000;

/// What is to be compared with a remote's objections.
#[derive(Default)]
pub struct Work {
    /// The trees of the commits that the destination lacks.
    trees: BTreeSet<TreeId>,
    /// The objections that take these commits to see: those to a rebase of a blocked change.
    to_rebases: Vec<Objection>,
}

fn objection(found: &Loop<'_>, tree: &TreeId, fault: Fault) -> Option<Objection> {
    let events = events_behind(&found.ledger, tree, &fault);
    (!events.is_empty()).then(|| Objection { loop_id: found.id().to_owned(), tree: tree.clone(), fault, events })
}

/// Whether its loop still holds an objection. None if this copy knows less of it than the writer did.
fn still_holds(found: &Loop<'_>, Objection { tree, fault, events, .. }: &Objection) -> Option<bool> {
    let knows_all = events.iter().all(|event| found.ledger.has_event(event));
    knows_all.then(|| !events_behind(&found.ledger, tree, fault).is_empty())
}

impl Work {
    /// A shallow clone sees as far as its history goes.
    pub fn add(&mut self, gate: &Gate<'_>, tip: Oid) -> Result<()> {
        self.trees.insert(TreeId::new(gate.repo.tree_of(tip)?));
        self.add_history(gate, tip).or_else(|error| if gate.repo.is_shallow() { Ok(()) } else { Err(error) })
    }

    fn add_history(&mut self, gate: &Gate<'_>, tip: Oid) -> Result<()> {
        let own = gate.loops.newest(&gate.branch)?.loops;
        for commit in history::commits_since(gate.repo, &gate.trusted, tip, MAX_COMMITS)? {
            let tree = TreeId::new(gate.repo.tree_of(commit)?);
            if let Some((found, fault @ Fault::FindingBeforeRebase(_))) = gate.objection_of_branch(&own, commit)? {
                self.to_rebases.extend(objection(found, &tree, fault));
            }
            self.trees.insert(tree);
        }
        Ok(())
    }

    /// The objections of the loops `ids`, and of any loop here that has a finding on this work or on a tree in `more`.
    pub fn objections(
        &self,
        loops: &LoopLoader<'_>,
        ids: &BTreeSet<String>,
        more: &[TreeId],
    ) -> Result<Vec<Objection>> {
        let (mut ids, mut objections) = (ids.clone(), self.to_rebases.clone());
        let shared: BTreeSet<&TreeId> = self.trees.iter().chain(more).collect();
        for tree in shared.iter().filter_map(|&tree| oid(tree).ok()) {
            ids.extend(loops.ever_objecting_to(tree)?);
        }
        for id in ids {
            let Some(found) = loops.readable(&id)? else { continue };
            let committed = found.ledger.snapshots.iter().filter(|snapshot| {
                snapshot.head.as_ref() == Some(&snapshot.commit) || shared.contains(&snapshot.change().tree)
            });
            let failures = Failure::unless_followed(&found);
            for tree in BTreeSet::from_iter(committed.map(|snapshot| &snapshot.change().tree)) {
                let failed =
                    failures.iter().filter(|it| it.tree == *tree).map(|it| Fault::FailedCheck(it.check.clone()));
                objections.extend(failed.chain([Fault::Finding]).filter_map(|fault| objection(&found, tree, fault)));
            }
        }
        Ok(objections)
    }

    /// Whether a ref is an objection to this work, or the lifting of one.
    pub fn is_subject_of(&self, name: &str) -> bool {
        let tree = receipts::key_of::<Objection>(name).or(receipts::key_of::<Lifting>(name));
        tree.is_some_and(|tree| self.trees.contains(&TreeId::new(tree)))
    }
}

/// A lifting for each of a loop's objections that it no longer holds. Each objection comes with its commit.
pub fn liftings(found: &Loop<'_>, objections: &[(Oid, Objection)]) -> Vec<Lifting> {
    let over = objections.iter().filter(|(_, objection)| still_holds(found, objection) == Some(false));
    let lifting = |(commit, Objection { loop_id, tree, .. }): &(Oid, Objection)| Lifting {
        loop_id: loop_id.clone(),
        tree: tree.clone(),
        objection: CommitId::new(commit),
    };
    over.map(lifting).collect()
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
                Err(error) => return Ok(Some(Rejection::unreadable(stored, &error))),
            };
            let found = self.loops.readable(&objection.loop_id)?.map(|found| self.as_signed(found)).transpose()?;
            let holds = match found.and_then(|found| still_holds(&found, &objection)) {
                Some(holds) => holds,
                // Anyone can write a lifting.
                None => self.policy.require_signed || !self.is_lifted(&key, stored.target)?,
            };
            if holds {
                return Ok(Some(Rejection::Objected(objection)));
            }
        }
        Ok(None)
    }

    fn is_lifted(&self, tree: &str, objection: Oid) -> Result<bool> {
        let mut liftings = self.records::<Lifting>(tree)?.into_iter().filter_map(|(_, lifting)| lifting.ok());
        Ok(liftings.any(|lifting| lifting.objection == CommitId::new(objection)))
    }
}
