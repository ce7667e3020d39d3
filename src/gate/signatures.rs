//! `require_signed`: an event helps an approval only if a commit with a good signature introduced it.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::Gate;
use crate::git::{Oid, Repo};
use crate::model::ledger::{apply, check_results};
use crate::model::{Action, Approval, Contract, Event, EventId, Ledger, TreeId};
use crate::store;
use crate::store::{LoopRefs, Store};

/// A loop, read so that its unsigned events can only withhold approval.
struct Signed {
    ledger: Ledger,
    /// The blobs that a signed commit introduced.
    blobs: HashSet<EventId>,
    has_signed_contract: bool,
}

impl Signed {
    fn read(repo: &Repo, refs: &LoopRefs) -> Result<Self> {
        let store = Store::open(repo, refs.clone())?;
        let mut blobs = HashSet::new();
        for (commit, files) in store.blobs_added_per_commit()? {
            if repo.has_good_signature(commit)? {
                blobs.extend(files.iter().map(EventId::new));
            }
        }
        let marked = |event: Rc<Event>| Rc::new(Event { unsigned: !blobs.contains(&event.id), ..(*event).clone() });
        let ledger = apply::fold(store.contract.clone(), store.events().into_iter().map(marked).collect())?;
        Ok(Self { ledger, has_signed_contract: blobs.iter().any(|blob| blob.starts_with(&store.id)), blobs })
    }

    /// Whether a signed event of this loop names a successor. That holds even after the successor was pruned.
    fn has_signed_link(&self) -> bool {
        let mut signed = self.ledger.decisions().filter(|(event, _)| !event.unsigned);
        signed.any(|(_, decision)| matches!(decision.action, Action::FollowedBy { .. }))
    }
}

impl Gate<'_> {
    /// Whether the approval stands on signed events alone, and no unsigned pass hides a failure on `tree`.
    pub(super) fn is_signed(&self, refs: &LoopRefs, approval: &Approval, tree: Option<Oid>) -> Result<bool> {
        let (signed, tree) = (Signed::read(self.repo, refs)?, tree.map(TreeId::new));
        Ok(signed.has_signed_contract
            && signed.blobs.contains(&approval.snapshot.id)
            && signed.ledger.approvals.contains(approval)
            && check_results::failed_trees(&signed.ledger).all(|(failed, _)| Some(failed) != tree.as_ref())
            && !self.has_blocking_twin(&refs.id, &signed.ledger.contract)?)
    }

    /// A loop that another clone started on the branch blocks until signed events resolve its findings, or a signed
    /// loop follows it.
    fn has_blocking_twin(&self, id: &str, contract: &Contract) -> Result<bool> {
        let branch = contract.branch.as_str();
        let mut listed = self.loops.list(Some(branch))?;
        listed.retain(|refs| refs.branches().contains(branch));
        let follows = |refs: &LoopRefs| store::read_contract(self.repo, refs).map(|contract| contract.follows);
        let follows: HashMap<&str, Vec<String>> =
            listed.iter().map(|refs| (refs.id.as_str(), follows(refs).unwrap_or_default())).collect();
        // A contract cannot change, and this one is signed, so what it follows needs no more proof.
        let (mut earlier, mut queue) = (HashSet::from([id]), vec![id]);
        while let Some(next) = queue.pop() {
            let ids = follows.get(next).into_iter().flatten().map(String::as_str);
            queue.extend(ids.filter(|id| earlier.insert(id)));
        }
        let others = listed.iter().filter(|refs| !earlier.contains(refs.id.as_str()));
        let others: Vec<(&str, Signed)> =
            others.filter_map(|refs| Some((refs.id.as_str(), Signed::read(self.repo, refs).ok()?))).collect();
        let is_followed = |id: &str| {
            let mut signed = others.iter().filter(|(_, other)| other.has_signed_contract);
            signed.any(|(_, other)| other.ledger.contract.follows.iter().any(|earlier| earlier == id))
        };
        Ok(others.iter().filter(|(_, other)| other.ledger.contract.detached_in() == contract.detached_in()).any(
            |(id, other)| other.ledger.blocking().next().is_some() && !is_followed(id) && !other.has_signed_link(),
        ))
    }
}
