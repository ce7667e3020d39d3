//! Reduces an abandoned loop to what other clones must still know: that it ended, and what it found.
//!
//! The compacted commit has no earlier state as a parent, so that `git gc` can free that state. Its message names the
//! commits that it replaces.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use super::layout::{self, CONTRACT, LEDGER, REPLACES, contract_blob, folder_of, json, path_of, replaced};
use super::retention::events_to_keep;
use super::{Store, heads};
use crate::git::{Commit, Oid, TreeEntry, diff, oid};
use crate::model::ledger::apply;
use crate::model::{Body, Event, EventId, Finding, Ledger};

/// What would be left of a loop.
pub struct Compaction {
    pub ledger: Ledger,
    /// How many events, briefs and replies would go.
    pub dropped: usize,
}

impl Store<'_> {
    /// `whole` is the ledger of an abandoned loop. None if nothing would go.
    pub fn plan_compaction(&self, whole: &Ledger) -> Result<Option<Compaction>> {
        let verdict = |ledger: &Ledger| {
            let material = ledger.findings.iter().filter(|finding| finding.is_material());
            let id_and_state = |finding: &Finding| (finding.id.clone(), finding.state());
            (ledger.ever_blocked, material.map(id_and_state).collect::<Vec<_>>())
        };
        // The outcome of concurrent decisions can depend on the events between them. Then every event stays.
        let ledger = apply::fold(self.contract.clone(), events_to_keep(&whole.events, self.contract.policy.blocking))
            .ok()
            .filter(|compacted| verdict(compacted) == verdict(whole))
            .unwrap_or_else(|| whole.clone());
        let mut files = BTreeSet::new();
        for &head in &self.heads {
            let all = diff::changes(self.repo, self.repo.empty_tree(), self.repo.commit(head)?.tree)?;
            files.extend(all.into_iter().map(|file| file.name).filter(|name| name != CONTRACT && name != LEDGER));
        }
        let dropped = files.len().saturating_sub(ledger.events.len());
        Ok((dropped > 0).then_some(Compaction { ledger, dropped }))
    }

    /// Replaces every head with a commit of just these events.
    pub fn compact(&mut self, summary: &str, events: &[Rc<Event>], ledger: &impl Serialize) -> Result<()> {
        let repo = self.repo;
        let Some(&head) = self.heads.first() else { return Ok(()) };
        let mut files = vec![
            (CONTRACT.into(), Some(TreeEntry::file(contract_blob(repo, &self.id, head)?))),
            (LEDGER.into(), Some(TreeEntry::file(repo.write_blob(&json(ledger)?)?))),
        ];
        let mut snapshots = BTreeSet::new();
        for event in events {
            let blob = oid(&event.id)?;
            files.push((path_of(folder_of(&event.body), blob).into(), Some(TreeEntry::file(blob))));
            if let Body::Snapshot(snapshot) = &event.body {
                snapshots.extend(Some(oid(&snapshot.commit)?).filter(|&commit| repo.has(commit)));
            }
        }
        let mut message = layout::message(summary, &self.id, self.next_depth()?);
        let history = heads::history(repo, &self.id, &self.heads)?;
        let gone: BTreeSet<Oid> = history.iter().flat_map(|(id, commit)| replaced(commit).chain([*id])).collect();
        gone.iter().for_each(|commit| _ = writeln!(message, "{REPLACES}{commit}"));
        let tree = repo.edit_tree(repo.empty_tree(), &files)?;
        self.add_head(&Commit { tree, parents: snapshots.into_iter().collect(), message }, &[])?;
        let kept: HashSet<&EventId> = events.iter().map(|event| &event.id).collect();
        self.events.retain(|_, event| kept.contains(&event.id));
        Ok(())
    }
}
