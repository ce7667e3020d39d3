//! Cuts an abandoned loop down to what others must still know: that it ended, and what it found.
//!
//! The cut has no earlier state as a parent, so that `git gc` can free it. It names the commits that it replaces.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use super::read::{contract_blob, event_files, read_event};
use super::write::{CONTRACT, LEDGER, folder_of, json, path_of};
use super::{Store, heads};
use crate::git::{Commit, Oid, Repo, TreeEntry, diff, oid};
use crate::model::ledger::apply;
use crate::model::{Action, Body, Contract, Decision, Event, EventId, Finding, FindingKey, Ledger, Severity};

const REPLACES: &str = "Replaces: ";

/// What would be left of a loop.
pub struct Compaction {
    pub ledger: Ledger,
    /// How many events, briefs and replies would go.
    pub dropped: usize,
}

pub fn replaced(commit: &Commit) -> impl Iterator<Item = Oid> {
    commit.message.lines().filter_map(|line| oid(line.strip_prefix(REPLACES)?).ok())
}

/// A cut is not taken at its word: it must end the loop, and hold all that any cut of `older` would.
pub fn keeps_what_matters(repo: &Repo, id: &str, cut: Oid, older: Oid) -> Result<bool> {
    let events_of = |head| -> Result<Vec<Rc<Event>>> {
        event_files(repo, head, &mut HashSet::new())?.iter().map(|(path, blob)| read_event(repo, path, *blob)).collect()
    };
    let contract: Contract = serde_json::from_slice(&repo.blob(contract_blob(repo, id, cut)?)?)?;
    let (kept, all) = (events_of(cut)?, events_of(older)?);
    let ids: HashSet<&EventId> = kept.iter().map(|event| &event.id).collect();
    Ok(kept.iter().any(|event| matches!(event.body, Body::Decision(Decision { action: Action::Abandon, .. })))
        && events_to_keep(&all, contract.policy.blocking).iter().all(|event| ids.contains(&event.id)))
}

/// The findings that an event speaks of, each with the severity that it gives it.
fn findings_in(event: &Event) -> Vec<(FindingKey, Option<Severity>)> {
    let key = |index: usize| FindingKey::of(&event.id, index);
    match &event.body {
        Body::Review(review) => review.judgement().map_or_else(Vec::new, |judgement| {
            let raised =
                judgement.findings.iter().enumerate().map(|(index, new)| (key(index), Some(new.claim.severity)));
            let answers = judgement.answers.iter();
            raised
                .chain(answers.map(|old| (old.finding.clone(), old.again.as_ref().map(|claim| claim.severity))))
                .collect()
        }),
        Body::Decision(Decision { action: Action::Raise { finding }, .. }) => {
            vec![(key(0), Some(finding.claim.severity))]
        }
        Body::Decision(Decision { action: Action::Mark(mark), .. }) => {
            mark.findings.iter().map(|key| (key.clone(), mark.severity)).collect()
        }
        Body::Decision(Decision { action: Action::Accept { findings }, .. }) => {
            findings.iter().map(|key| (key.clone(), None)).collect()
        }
        Body::Decision(_) | Body::Snapshot(_) | Body::Check(_) | Body::Round(_) | Body::Part(_) => Vec::new(),
    }
}

/// The events that this one cannot be read without.
fn needs(event: &Event) -> Vec<EventId> {
    let mut needs = match &event.body {
        Body::Review(review) => review.since.iter().chain([&review.round]).cloned().collect(),
        Body::Round(start) => vec![start.snapshot.clone()],
        Body::Decision(decision) => vec![decision.snapshot.clone()],
        Body::Snapshot(_) | Body::Check(_) | Body::Part(_) => Vec::new(),
    };
    needs.extend(findings_in(event).iter().filter_map(|(key, _)| key.raised_by_event()));
    needs
}

/// The ending, the links, the changes to the contract, all that was said of a finding that was ever material,
/// and what those need. More events never make for fewer essentials.
fn events_to_keep(events: &[Rc<Event>], blocking: Severity) -> Vec<Rc<Event>> {
    let spoken = events.iter().flat_map(|event| findings_in(event));
    let material: HashSet<FindingKey> =
        spoken.filter(|(_, severity)| *severity >= Some(blocking)).map(|(key, _)| key).collect();
    let matters = |event: &&Rc<Event>| {
        let action = if let Body::Decision(decision) = &event.body { Some(&decision.action) } else { None };
        matches!(action, Some(Action::Abandon | Action::FollowedBy { .. } | Action::Rename { .. }))
            || matches!(action, Some(Action::Amend(_) | Action::Upgrade { .. }))
            || findings_in(event).iter().any(|(key, _)| material.contains(key))
    };
    let by_id: HashMap<&EventId, &Rc<Event>> = events.iter().map(|event| (&event.id, event)).collect();
    let mut queue: Vec<&Rc<Event>> = events.iter().filter(matters).collect();
    let mut kept = BTreeMap::new();
    while let Some(event) = queue.pop() {
        if kept.insert(&event.id, event.clone()).is_none() {
            queue.extend(needs(event).iter().filter_map(|id| by_id.get(id)));
        }
    }
    kept.into_values().collect()
}

impl Store<'_> {
    /// `whole` is the ledger of an abandoned loop. None if nothing would go.
    pub fn plan_compaction(&self, whole: &Ledger) -> Result<Option<Compaction>> {
        let verdict = |ledger: &Ledger| {
            let material = ledger.findings.iter().filter(|finding| finding.is_material());
            let told = |finding: &Finding| (finding.id.clone(), finding.state());
            (ledger.ever_blocked, material.map(told).collect::<Vec<_>>())
        };
        // Where decisions were made at the same time, it can take the events between them to tell.
        let ledger = apply::fold(self.contract.clone(), events_to_keep(&whole.events, self.contract.policy.blocking))
            .ok()
            .filter(|cut| verdict(cut) == verdict(whole))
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
        let mut message = heads::message(summary, &self.id, self.next_depth()?);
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
