//! Keeps a push from deleting a live loop's state refs on a server, which would erase its findings. The same goes for a
//! withdrawal or an objection, without which a refused commit would pass.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::loop_loader::LoopLoader;
use crate::error::refuse;
use crate::git::{Oid, Ref, Repo, diff, oid};
use crate::hint::{command, tool};
use crate::loops::{Loop, delivery};
use crate::store;
use crate::store::{LoopRefs, receipts};
use crate::util::short;

pub struct ProtectedStateRefs<'r> {
    repo: &'r Repo,
    /// The state refs that a push would delete or move, by name: each with its commit and its loop's id.
    leaving: HashMap<String, (Oid, String)>,
    /// Each of those loops, with its refs from before and after the push, and the commits that would remain.
    touched: HashMap<String, (LoopRefs, BTreeSet<Oid>)>,
}

impl<'r> ProtectedStateRefs<'r> {
    pub fn new(repo: &'r Repo, loops: &LoopLoader<'r>, leaving: Vec<Ref>) -> Result<Self> {
        let mut heads = Self { repo, leaving: HashMap::new(), touched: HashMap::new() };
        let leaving = BTreeSet::from_iter(leaving);
        for refs in if leaving.is_empty() { Vec::new() } else { loops.list(None)? } {
            let (going, staying): (Vec<&Ref>, Vec<&Ref>) = refs.refs.iter().partition(|head| leaving.contains(head));
            heads.leaving.extend(going.iter().map(|head| (head.name.clone(), (head.target, refs.id.clone()))));
            if !going.is_empty() {
                let staying = staying.iter().map(|head| head.target).collect();
                heads.touched.insert(refs.id.clone(), (refs, staying));
            }
        }
        Ok(heads)
    }

    /// Refuses to delete or move a ref if events would be lost with it.
    pub fn allow_change_of(&self, name: &str) -> Result<()> {
        let repo = self.repo;
        if receipts::only_withholds(name) && repo.find_ref(name)?.is_some() {
            refuse!(
                "it withholds approval from a commit, which would pass again without it",
                "if it must go, run ",
                command!("git update-ref -d", name),
                " on the server"
            );
        }
        let Some(&(head, ref id)) = self.leaving.get(name) else { return Ok(()) };
        let (refs, staying) = &self.touched[id];
        let is_sound = |commit: Oid| {
            let alone = BTreeSet::from([Ref { name: name.to_owned(), target: commit }]);
            store::read_contract(repo, &LoopRefs { id: id.clone(), refs: alone, is_own: false }).is_ok()
        };
        let is_held_by = |&other: &Oid| store::contains(repo, id, other, head).unwrap_or(false);
        if !is_sound(head) || staying.iter().any(is_held_by) {
            return Ok(());
        }
        let id = short(id);
        // If an unreadable loop could be deleted, anyone could erase a finding by first pushing a corrupt head.
        let Ok(found) = Loop::read(repo, refs.clone()) else {
            refuse!(
                "loop {id} cannot be read here, so it may be live, and no other head holds this one",
                "if it must go, run ",
                command!("git update-ref -d", name),
                " on the server"
            )
        };
        let may_go = match &found.ledger.abandoned {
            // An older head that stayed behind alone would bring the loop back to life.
            Some(decision) => staying.is_empty() || self.any_holds(staying, oid(&decision.id)?)?,
            None => delivery::is_delivered(&found)?,
        };
        if !may_go {
            refuse!(
                "loop {id} would lose events that no other head holds",
                "publish the head that replaces it with ",
                tool!(Sync, "--loop", id),
                "; a loop's heads can go once it is delivered or abandoned"
            );
        }
        Ok(())
    }

    fn any_holds(&self, heads: &BTreeSet<Oid>, event: Oid) -> Result<bool> {
        for &head in heads {
            let files = diff::changes(self.repo, self.repo.empty_tree(), self.repo.tree_of(head)?)?;
            let is_it = |name: &str| name.starts_with("decisions/") && name.ends_with(&format!("/{event}.json"));
            if files.iter().any(|file| is_it(&file.name)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
