//! `require_signed`: an event helps an approval only if a commit with a good signature introduced it.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;

use crate::git::Repo;
use crate::model::{Approval, Event, Ledger};
use crate::store::{LoopRefs, Store};

/// Whether the approval stands when unsigned events can only withhold it.
pub fn vouch_for(repo: &Repo, refs: &LoopRefs, approval: &Approval) -> Result<bool> {
    let store = Store::open(repo, refs.clone())?;
    let mut signed = HashSet::new();
    for (commit, files) in store.introductions()? {
        if repo.has_good_signature(commit)? {
            signed.extend(files.iter().map(ToString::to_string));
        }
    }
    if !signed.iter().any(|blob| blob.starts_with(&store.id)) || !signed.contains(&approval.snapshot.id) {
        return Ok(false);
    }
    let events = store
        .events()
        .into_iter()
        .map(|event| Rc::new(Event { unsigned: !signed.contains(&event.id), ..(*event).clone() }));
    Ok(Ledger::fold(store.contract.clone(), events.collect())?.approvals.contains(approval))
}
