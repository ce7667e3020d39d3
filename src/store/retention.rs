//! Which events of an abandoned loop must survive its compaction.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::layout::{contract_blob, event_files, read_event};
use crate::git::{Oid, Repo};
use crate::model::{Action, Body, Contract, Decision, Event, EventId, FindingKey, Severity};

/// Anyone can write a commit that claims to replace `older`. It counts only if it abandons the loop and holds every
/// event that compacting `older` would keep.
pub fn is_valid_compaction(repo: &Repo, id: &str, compacted: Oid, older: Oid) -> Result<bool> {
    let events_of = |head| -> Result<Vec<Rc<Event>>> {
        event_files(repo, head, &mut HashSet::new())?.iter().map(|(path, blob)| read_event(repo, path, *blob)).collect()
    };
    let contract: Contract = serde_json::from_slice(&repo.blob(contract_blob(repo, id, compacted)?)?)?;
    let (kept, all) = (events_of(compacted)?, events_of(older)?);
    let ids: HashSet<&EventId> = kept.iter().map(|event| &event.id).collect();
    Ok(kept.iter().any(|event| matches!(event.body, Body::Decision(Decision { action: Action::Abandon, .. })))
        && events_to_keep(&all, contract.policy.blocking).iter().all(|event| ids.contains(&event.id)))
}

/// The findings that an event speaks of, each with the severity that it gives it.
fn findings_in(event: &Event) -> Vec<(FindingKey, Option<Severity>)> {
    let key = |index: usize| FindingKey::of(&event.id, index);
    match &event.body {
        Body::Review(review) => review.result().map_or_else(Vec::new, |judgement| {
            let raised =
                judgement.findings.iter().enumerate().map(|(index, new)| (key(index), Some(new.text.severity)));
            let answers = judgement.answers.iter();
            raised
                .chain(answers.map(|old| (old.finding.clone(), old.again.as_ref().map(|claim| claim.severity))))
                .collect()
        }),
        Body::Decision(Decision { action: Action::Raise { finding, .. }, .. }) => {
            vec![(key(0), Some(finding.text.severity))]
        }
        // Whatever its grade, it blocked when it was taken over.
        Body::Decision(Decision { action: Action::TakeOver(taken), .. }) => {
            vec![(taken.key.clone(), Some(Severity::Blocker))]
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

/// The ending, the links, the changes to the contract, every event about a finding that was ever material,
/// and what those need. Adding events to a loop never removes one from this set.
pub fn events_to_keep(events: &[Rc<Event>], blocking: Severity) -> Vec<Rc<Event>> {
    let mentioned = events.iter().flat_map(|event| findings_in(event));
    let material: HashSet<FindingKey> =
        mentioned.filter(|(_, severity)| *severity >= Some(blocking)).map(|(key, _)| key).collect();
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
