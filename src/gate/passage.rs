//! How a commit passed the gate.

use std::rc::Rc;

use crate::git::{Oid, Ref};
use crate::loops::Loop;
use crate::model::{Approval, EventId, Override, Receipt};
use crate::store::LoopRefs;

#[derive(Debug, Clone, Default)]
pub struct Passage {
    /// One for each change between the commit and what the destination trusts, newest first. So it is empty for a commit
    /// that the destination has already.
    pub grounds: Vec<Ground>,
}

#[derive(Debug, Clone)]
pub enum Ground {
    Approval(AppliedApproval),
    /// The change touches only these files, which are in `exempt_paths`.
    Exemption(Vec<String>),
    Override {
        record: Override,
        stored: Ref,
    },
}

/// An approval, and the change that it covers, which may be a replay of its own.
#[derive(Debug, Clone)]
pub struct AppliedApproval {
    pub(super) origin: Origin,
    pub base: Oid,
    pub tree: Oid,
    pub is_rebased: bool,
}

/// What tells of an approval.
#[derive(Debug, Clone)]
pub(super) enum Origin {
    Loop(LoopRefs, Rc<Approval>),
    Receipt(Rc<Receipt>),
}

impl Origin {
    pub fn of(found: &Loop<'_>, approval: &Approval) -> Self {
        Self::Loop(found.store.refs.clone(), Rc::new(approval.clone()))
    }

    pub fn loop_id(&self) -> &str {
        match self {
            Self::Loop(refs, _) => &refs.id,
            Self::Receipt(receipt) => &receipt.loop_id,
        }
    }

    /// The event that granted the approval.
    pub fn event(&self) -> &EventId {
        match self {
            Self::Loop(_, approval) => &approval.event,
            Self::Receipt(receipt) => &receipt.approval,
        }
    }

    pub fn is_rebased(&self) -> bool {
        matches!(self, Self::Receipt(receipt) if receipt.rebased)
    }
}

impl Passage {
    pub fn approvals(&self) -> impl Iterator<Item = &AppliedApproval> {
        self.grounds
            .iter()
            .filter_map(|ground| if let Ground::Approval(applied) = ground { Some(applied) } else { None })
    }

    pub fn overrides(&self) -> impl Iterator<Item = &Override> {
        self.grounds
            .iter()
            .filter_map(|ground| if let Ground::Override { record, .. } = ground { Some(record) } else { None })
    }

    /// Sorted, each once.
    pub fn exempt_files(&self) -> Vec<&str> {
        let lists = self
            .grounds
            .iter()
            .filter_map(|ground| if let Ground::Exemption(files) = ground { Some(files) } else { None });
        Vec::from_iter(lists.flatten().map(String::as_str).collect::<std::collections::BTreeSet<_>>())
    }
}

impl AppliedApproval {
    pub fn loop_id(&self) -> &str {
        self.origin.loop_id()
    }

    pub fn is_from_receipt(&self) -> bool {
        matches!(self.origin, Origin::Receipt(_))
    }
}
