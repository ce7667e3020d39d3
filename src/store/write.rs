//! Adds events to a loop. They are staged in memory, so a command that is refused midway records nothing.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use super::layout::{self, CONTRACT, LEDGER, Text, folder_of, json, path_of};
use super::ref_names::ID_LENGTH;
use super::{LoopRefs, MAX_EVENT, MAX_EVENTS, Store, pending_writes, ref_names};
use crate::error::refuse;
use crate::git::{Commit, Oid, Ref, Repo, TreeEntry, diff, oid};
use crate::hint::tool;
use crate::model::{Action, Body, Contract, Decision, Event, EventId, TextId};
use crate::util::redact;

fn bounded_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let bytes = json(value)?;
    if bytes.len() > MAX_EVENT {
        refuse!("this would be recorded as over 4 MB, the limit for an event", "say it more briefly");
    }
    Ok(bytes)
}

/// Signed, if the user's commits are.
pub(super) fn as_user(repo: &Repo, commit: &Commit) -> Result<Oid> {
    if repo.config_is_true("commit.gpgSign") { repo.write_signed_commit(commit) } else { repo.write_commit(commit) }
}

impl<'r> Store<'r> {
    /// A new loop, which exists once it is committed.
    pub fn create(repo: &'r Repo, contract: Contract, is_own: bool) -> Result<Self> {
        let bytes = bounded_json(&contract)?;
        let id = repo.hash(&bytes).to_hex_with_len(ID_LENGTH).to_string();
        let mut store = Self::new(repo, contract, LoopRefs { id, is_own, ..LoopRefs::default() });
        store.staged.push((CONTRACT.to_owned(), bytes));
        Ok(store)
    }

    /// Refuses when there is no room for this many more events.
    pub fn require_room(&self, events: usize) -> Result<()> {
        if self.events.len() + events > MAX_EVENTS {
            refuse!(
                "this loop has reached the limit of {MAX_EVENTS} events",
                "end it with ",
                tool!(Abandon, "-m WHY"),
                ", and start a new one"
            );
        }
        Ok(())
    }

    /// Gives the event its id.
    pub fn stage(&mut self, event: Event) -> Result<Rc<Event>> {
        // A full loop can still be ended, and must not stop another loop that writes to it.
        let action = if let Body::Decision(Decision { action, .. }) = &event.body { Some(action) } else { None };
        if !matches!(action, Some(Action::Abandon | Action::FollowedBy { .. } | Action::Upgrade { .. }))
            && !matches!(action, Some(Action::TakeOver(_) | Action::Elsewhere(_)))
        {
            self.require_room(1)?;
        }
        let bytes = bounded_json(&event)?;
        let id = self.repo.hash(&bytes);
        if let Body::Snapshot(snapshot) = &event.body {
            self.snapshot_commits.push(oid(&snapshot.commit)?);
        }
        self.staged.push((path_of(folder_of(&event.body), id), bytes));
        let event = Rc::new(Event { id: EventId::new(id), ..event });
        self.events.insert(id, event.clone());
        Ok(event)
    }

    pub fn text_id(&self, text: &str) -> Result<TextId> {
        Ok(TextId::new(self.repo.hash(&json(&Text { text: text.to_owned() })?)))
    }

    pub fn stage_text(&mut self, text: &str) -> Result<TextId> {
        let bytes = json(&Text { text: text.to_owned() })?;
        let id = self.repo.hash(&bytes);
        self.staged.push((path_of("texts", id), bytes));
        Ok(TextId::new(id))
    }

    pub fn is_staged(&self, event: &EventId) -> bool {
        self.staged.iter().any(|(path, _)| path.strip_suffix(".json").is_some_and(|path| path.ends_with(&**event)))
    }

    pub fn has_staged(&self) -> bool {
        !self.staged.is_empty()
    }

    /// Records what is staged, on top of every head. `ledger` is for readers with plain git.
    /// `along` are other loops' [drafts](Self::draft), which are recorded with it or not at all.
    pub fn commit(&mut self, summary: &str, ledger: &impl Serialize, along: &[Ref]) -> Result<()> {
        let written = self.next_commit(summary, ledger).and_then(|commit| self.add_head(&commit, along));
        written.map_err(|error| self.save_pending(error.context("cannot record to the loop")))?;
        self.staged.clear();
        self.snapshot_commits.clear();
        self.remove_pending();
        Ok(())
    }

    /// The refs that would record what is staged.
    pub fn prepare_refs(&self, summary: &str, ledger: &impl Serialize) -> Result<BTreeSet<Ref>> {
        Ok(self.refs_of(&[as_user(self.repo, &self.next_commit(summary, ledger)?)?]))
    }

    fn next_commit(&self, summary: &str, ledger: &impl Serialize) -> Result<Commit> {
        pending_writes::survive_size_limit();
        let repo = self.repo;
        let heads = self.heads.iter().map(|&head| repo.commit(head)).collect::<Result<Vec<_>>>()?;
        let first = heads.first().map_or(repo.empty_tree(), |head| head.tree);
        let mut edits = Vec::new();
        for other in heads.iter().skip(1) {
            let only_there = diff::changes(repo, first, other.tree)?.into_iter().filter(|change| change.old.is_none());
            edits.extend(only_there.map(|change| (change.path, change.new)));
        }
        for (path, bytes) in self.staged.iter().chain([&(LEDGER.to_owned(), json(ledger)?)]) {
            edits.push((path.as_str().into(), Some(TreeEntry::file(repo.write_blob(bytes)?))));
        }

        let mut parents = self.heads.clone();
        for &snapshot in &self.snapshot_commits {
            if !parents.contains(&snapshot) {
                parents.push(snapshot);
            }
        }
        let message = layout::message(summary, &self.id, self.next_depth()?);
        Ok(Commit { tree: repo.edit_tree(first, &edits)?, parents, message })
    }

    pub(super) fn next_depth(&self) -> Result<u64> {
        let mut deepest = 0;
        for &head in &self.heads {
            deepest = deepest.max(layout::depth(&self.repo.commit(head)?, &self.id).unwrap_or(0));
        }
        Ok(deepest.saturating_add(1))
    }

    /// Writes a commit that contains every head, and makes it the only head.
    pub(super) fn add_head(&mut self, commit: &Commit, along: &[Ref]) -> Result<()> {
        let head = as_user(self.repo, commit)?;
        let refs = self.refs_of(&[head]);
        let own = if self.is_recorded() || !self.refs.is_own { None } else { Some(self.own_ref(head)?) };
        self.repo.set_refs(&refs.iter().chain(along).cloned().chain(own).collect::<Vec<_>>())?;
        log::info!("loop {}: wrote {head}: {}", self.id, redact(commit.message.lines().next().unwrap_or_default()));
        self.refs.refs.extend(refs);
        self.heads = vec![head];
        self.repair_refs()
    }

    /// Makes the loop this clone's own, so that its commands may run here.
    pub fn adopt(&mut self) -> Result<()> {
        if let Some(&head) = self.heads.first() {
            self.repo.set_refs(&[self.own_ref(head)?])?;
        }
        self.refs.is_own = true;
        Ok(())
    }

    fn own_ref(&self, head: Oid) -> Result<Ref> {
        Ok(ref_names::own_ref(&self.contract.branch, &self.id, layout::contract_blob(self.repo, &self.id, head)?))
    }
}
