//! Finds the receipts of a tree, and tells whether a loop or a withdrawal has ended their approvals.
//!
//! What an approval must be like is asked elsewhere, of receipts and loops alike.

use anyhow::Result;

use super::Gate;
use super::loop_loader::LoopLoader;
use super::passage::Origin;
use super::requirements::UnmetRequirement;
use super::validity::{Failure, LoopSummary};
use crate::git::{Oid, Ref};
use crate::loops::Loop;
use crate::model::{CommitId, Objection, Receipt, TreeId, Withdrawal};
use crate::store::receipts::{self, Record};

/// What the loops in this clone say of a receipt.
pub enum Standing {
    /// Its loop is here and has the approval, so the loop speaks for itself.
    Superseded,
    /// It stands, but for trees on which these checks failed.
    Valid(Vec<Failure>),
    /// This copy of its loop is older than the approval, and still has a finding that blocks.
    Disputed,
    /// Its loop is here and cannot be read.
    Unknown,
    Ended,
}

/// Why a receipt or an override was not taken, or a record bars the tree.
#[derive(Debug, Clone)]
pub enum Rejection {
    Unreadable {
        name: String,
        cause: String,
    },
    /// This and the next three have the id of the loop.
    Disputed(String),
    Ended(String),
    Withdrawn(String),
    Unproven(String),
    Unmet(UnmetRequirement),
    Rebased,
    Objected(Objection),
    OverrideNotAllowed,
    OverrideNotSigned,
}

impl Rejection {
    pub fn unreadable(stored: Ref, error: &anyhow::Error) -> Self {
        Self::Unreadable { name: stored.name, cause: format!("{error:#}") }
    }
}

impl LoopLoader<'_> {
    pub fn standing_of(&self, receipt: &Receipt) -> Result<Standing> {
        let mut is_disputed = false;
        if let Some(refs) = self.find(&receipt.loop_id)? {
            let Ok(Loop { ledger, .. }) = Loop::read(self.repo, refs.clone()) else { return Ok(Standing::Unknown) };
            if ledger.has_event(&receipt.approval) {
                return Ok(Standing::Superseded);
            } else if receipt.is_ended_by(&ledger) {
                return Ok(Standing::Ended);
            }
            is_disputed = ledger.blocking().next().is_some();
        }
        Ok(match self.among_related(LoopSummary::of_receipt(receipt))? {
            None => Standing::Ended,
            Some(_) if !self.unanswered_objectors(receipt)?.is_empty() => Standing::Ended,
            Some(_) if is_disputed => Standing::Disputed,
            Some(summary) => Standing::Valid(summary.failures),
        })
    }

    /// Whether this clone knows all that the writer of a withdrawal did.
    pub fn has_events_of(&self, withdrawal: &Withdrawal) -> Result<bool> {
        for (id, events) in &withdrawal.events {
            if !self.readable(id)?.is_some_and(|found| events.iter().all(|event| found.ledger.has_event(event))) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Gate<'_> {
    /// The records of a kind that have this key, each with its ref.
    pub(super) fn records<T: Record>(&self, key: &str) -> Result<Vec<(Ref, Result<T>)>> {
        let refs = self.loops.refs_under(&receipts::prefix::<T>(key))?;
        Ok(refs.into_iter().map(|found| (found.clone(), receipts::read(self.repo, &found))).collect())
    }

    /// Whether a withdrawal keeps an approval from covering the tree `goal`.
    pub(super) fn is_withdrawn(&self, origin: &Origin, goal: Option<Oid>) -> Result<bool> {
        let goal = goal.map(TreeId::new);
        for (found, withdrawal) in self.records::<Withdrawal>(origin.loop_id())? {
            // Nobody can tell which approval an unreadable one is about.
            let Ok(withdrawal) = withdrawal else { return Ok(true) };
            if withdrawal.approval != *origin.event() || (withdrawal.only_for.is_some() && withdrawal.only_for != goal)
            {
                continue;
            }
            let is_overruled = match origin {
                Origin::Loop(..) => self.loops.has_events_of(&withdrawal)?,
                Origin::Receipt(receipt) => receipt.overrules.contains(&CommitId::new(found.target)),
            };
            if !is_overruled {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
