//! Works out which approvals have ended, so that their receipts must be withdrawn.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::loop_loader::LoopLoader;
use super::receipts::Standing;
use super::validity::Failure;
use crate::git::{Oid, Ref, history, oid};
use crate::loops::Loop;
use crate::model::{CommitId, EventId, Objection, Receipt, TreeId, Withdrawal};
use crate::store::receipts;

/// What is on record about one loop.
#[derive(Default)]
pub struct Records {
    pub receipts: Vec<Receipt>,
    pub withdrawals: Vec<(Oid, Withdrawal)>,
    pub objections: Vec<(Oid, Objection)>,
}

impl Records {
    /// By loop, for the loops that are `wanted`. Those that cannot be read are left out.
    pub fn read<'a>(
        loops: &LoopLoader<'_>,
        refs: impl IntoIterator<Item = &'a Ref>,
        wanted: &BTreeSet<String>,
    ) -> BTreeMap<String, Self> {
        let mut all: BTreeMap<String, Self> = wanted.iter().map(|id| (id.clone(), Self::default())).collect();
        for found @ Ref { name, target } in BTreeSet::from_iter(refs) {
            if let Some(records) = receipts::loop_of::<Receipt>(name).and_then(|id| all.get_mut(id)) {
                records.receipts.extend(receipts::read::<Receipt>(loops.repo, found));
            } else if let Some(records) = receipts::loop_of::<Withdrawal>(name).and_then(|id| all.get_mut(id)) {
                records.withdrawals.extend(receipts::read(loops.repo, found).map(|read| (*target, read)));
            } else if let Some(records) = receipts::loop_of::<Objection>(name).and_then(|id| all.get_mut(id)) {
                records.objections.extend(receipts::read(loops.repo, found).map(|read| (*target, read)));
            }
        }
        all
    }

    /// Whether a withdrawal like this one is in force. A check that fails again needs a new one: a clone that saw it pass
    /// in between would overrule the old one.
    pub fn has(&self, ended: &Withdrawal) -> bool {
        let is_overruled =
            |id: &Oid| self.receipts.iter().any(|receipt| receipt.overrules.contains(&CommitId::new(id)));
        let is_like = |other: &Withdrawal| {
            other.withdraws_the_same(ended) && (ended.only_for.is_none() || other.events == ended.events)
        };
        self.withdrawals.iter().any(|(id, other)| is_like(other) && !is_overruled(id))
    }
}

impl LoopLoader<'_> {
    /// The loops that have a receipt, among `refs`, for work in which one of the loops `ids` found a fault. Those loops
    /// need not be here: a colleague has only the receipt. They are found by tree, as strangers' branches share names.
    pub fn approvers_of_faulted_work(&self, ids: &BTreeSet<String>, refs: &[Ref]) -> Result<BTreeSet<String>> {
        let (repo, mut trees) = (self.repo, BTreeSet::new());
        for id in ids {
            let has_fault = |found: &Loop<'_>| found.ledger.ever_blocked || !Failure::all_in(found).is_empty();
            let Some(found) = self.readable(id)?.filter(has_fault) else { continue };
            for snapshot in &found.ledger.snapshots {
                trees.insert(snapshot.change().tree.to_string());
                let base = Vec::from_iter(Some(oid(&snapshot.change().base)?).filter(|it| !it.is_empty_tree()));
                // A snapshot that was not fetched still has its own tree.
                for commit in history::all_since(repo, &base, &[oid(&snapshot.commit)?]).unwrap_or_default() {
                    trees.insert(repo.tree_of(commit)?.to_string());
                }
            }
        }
        let faulted =
            refs.iter().filter(|it| receipts::key_of::<Receipt>(&it.name).is_some_and(|tree| trees.contains(tree)));
        Ok(faulted.filter_map(|it| receipts::loop_of::<Receipt>(&it.name)).map(str::to_owned).collect())
    }

    /// The failed checks of those of these loops that no other follows.
    pub fn failures_in(&self, ids: &BTreeSet<String>) -> Result<Vec<Failure>> {
        let mut failures = Vec::new();
        for id in ids {
            failures.extend(self.readable(id)?.iter().flat_map(Failure::unless_followed));
        }
        Ok(failures)
    }

    /// A withdrawal for each approval of a loop that this clone knows to have ended, altogether or for one tree.
    /// `own_failures` count against receipts whatever their branch, as a colleague may call it by another name.
    pub fn ended_approvals(&self, id: &str, receipts: &[Receipt], own_failures: &[Failure]) -> Result<Vec<Withdrawal>> {
        let found = self.readable(id)?;
        let granted = found.iter().flat_map(|found| &found.ledger.approvals);
        let mut approvals: BTreeSet<&EventId> = granted.map(|approval| &approval.event).collect();
        let (mut ended, mut failed) = (BTreeSet::new(), Vec::new());
        for receipt in receipts {
            match self.standing_of(receipt)? {
                Standing::Superseded => _ = approvals.insert(&receipt.approval),
                Standing::Ended => _ = ended.insert(&receipt.approval),
                Standing::Valid(failures) => {
                    let own = own_failures.iter().filter(|failure| !receipt.follows.contains(&failure.id)).cloned();
                    let on_its_tree =
                        failures.into_iter().chain(own).filter(|failure| failure.tree == receipt.facts.tree);
                    failed.extend(on_its_tree.map(|failure| (&receipt.approval, failure)));
                }
                Standing::Disputed | Standing::Unknown => {}
            }
        }
        let valid = self.valid_summary(id)?;
        for event in approvals {
            match valid.as_ref().filter(|valid| valid.approvals.iter().any(|approval| approval.event == *event)) {
                Some(valid) => failed.extend(valid.failures.iter().map(|failure| (event, failure.clone()))),
                None => _ = ended.insert(event),
            }
        }
        let withdrawal = |approval: &EventId, only_for: Option<TreeId>, events| Withdrawal {
            loop_id: id.to_owned(),
            approval: approval.clone(),
            only_for,
            events,
        };
        let newest = if ended.is_empty() { BTreeMap::new() } else { self.newest_related_events(id, receipts)? };
        let whole = ended.into_iter().map(|approval| withdrawal(approval, None, newest.clone()));
        let for_trees = failed.into_iter().map(|(approval, Failure { tree, id, runs, .. })| {
            withdrawal(approval, Some(tree), BTreeMap::from([(id, runs)]))
        });
        Ok(whole.chain(for_trees).collect())
    }
}
