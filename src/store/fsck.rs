//! Looks at everything that a loop stores. A reader stops at the first fault; this names each, and writes nothing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::layout::{self, CONTRACT, LEDGER, Text, event_files, path_of, read_event, require_named_by_content};
use super::{LoopRefs, heads, read_contract, ref_names};
use crate::error::hint_of;
use crate::git::{Oid, Repo, diff, oid};
use crate::hint::{command, hint};
use crate::model::ledger::apply;
use crate::model::{Action, Body, Decision, Event, Snapshot, TextId};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Corruption {
    /// None for a ref that belongs to no loop.
    #[serde(rename = "loop")]
    pub id: Option<String>,
    pub branch: Option<String>,
    pub error: String,
    pub hint: Option<String>,
}

/// Refs in our namespaces that no reader would look at.
pub fn misnamed_refs(repo: &Repo) -> Result<Vec<Corruption>> {
    let misnamed = ref_names::listing(repo, "")?.into_iter().filter(|found| ref_names::parse(&found.name).is_none());
    let fault = |name: String| Corruption {
        id: None,
        branch: None,
        error: format!("{name} is not named <branch>/<loop>/<head>"),
        hint: Some(hint!("delete it with ", command!("git update-ref -d", name)).to_string()),
    };
    Ok(misnamed.map(|found| fault(found.name)).collect())
}

pub fn check(repo: &Repo, refs: &LoopRefs) -> Vec<Corruption> {
    let mut inspection = Inspection { repo, id: &refs.id, errors: Vec::new() };
    inspection.run(refs);
    let fault = |error: anyhow::Error| Corruption {
        id: Some(refs.id.clone()),
        branch: refs.branches().first().map(|branch| (*branch).to_owned()),
        error: format!("{error:#}"),
        hint: hint_of(&error).map(|hint| hint.to_string()),
    };
    inspection.errors.into_iter().map(fault).collect::<BTreeSet<_>>().into_iter().collect()
}

struct Inspection<'a> {
    repo: &'a Repo,
    id: &'a str,
    errors: Vec<anyhow::Error>,
}

impl Inspection<'_> {
    fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.errors.push(error)).ok()
    }

    fn run(&mut self, refs: &LoopRefs) {
        let (repo, id) = (self.repo, self.id);
        let mut sound = LoopRefs { refs: BTreeSet::new(), ..refs.clone() };
        for found in &refs.refs {
            let head = found.target.to_hex_with_len(ref_names::ID_LENGTH);
            if !found.name.ends_with(&format!("/{head}")) {
                self.errors.push(anyhow::anyhow!("{} was moved: it points to {head}", found.name));
            }
            let contract = layout::contract_blob(repo, id, found.target).and_then(|blob| intact(repo, CONTRACT, blob));
            sound.refs.extend(self.note(contract.with_context(|| format!("head {head}"))).map(|_| found.clone()));
        }
        // This release cannot check the files of a newer format.
        let contract = if sound.refs.is_empty() { None } else { self.note(read_contract(repo, &sound)) };
        let Some(contract) = contract else { return };

        let commits = sound.commits();
        let heads = self.note(heads::tips(repo, id, commits.clone())).unwrap_or(commits.into_iter().collect());
        let before = self.errors.len();
        let events = self.events(&heads);
        // The fold would only report an unreadable event again, as a missing one.
        if self.errors.len() == before {
            self.note(apply::fold(contract, events.clone()).map_err(Into::into));
        }
        let history = self.note(heads::history(repo, id, &heads)).unwrap_or_default();
        let states: HashMap<Oid, Oid> = history.iter().map(|(state, commit)| (*state, commit.tree)).collect();
        let kept: HashSet<Oid> = history.iter().flat_map(|(_, commit)| commit.parents.clone()).collect();
        for (state, commit) in &history {
            for &parent in &commit.parents {
                self.note(
                    descends(repo, commit.tree, parent, states.get(&parent)).with_context(|| format!("commit {state}")),
                );
            }
        }
        let was_compacted = history.iter().any(|(_, commit)| layout::replaced(commit).next().is_some());
        for event in &events {
            if let Body::Snapshot(snapshot) = &event.body {
                self.note(check_snapshot(repo, snapshot, &kept).with_context(|| format!("snapshot {}", event.id)));
            }
            if let Body::Decision(Decision { action: Action::Rename { branch }, .. }) = &event.body {
                self.note(heads::require_branch_name(branch));
            }
            for text in texts_of(event) {
                self.note(check_text(repo, &heads, text, was_compacted));
            }
        }
    }

    fn events(&mut self, heads: &[Oid]) -> Vec<Rc<Event>> {
        let repo = self.repo;
        let (mut walked, mut events) = (HashSet::new(), HashMap::new());
        for &head in heads {
            for (path, blob) in self.note(event_files(repo, head, &mut walked)).unwrap_or_default() {
                let event = require_named_by_content(&path, blob).and_then(|()| read_event(repo, &path, blob));
                let event = event.and_then(|event| intact(repo, &path, blob).map(|_| event));
                events.extend(self.note(event).map(|event| (blob, event)));
            }
        }
        events.into_values().collect()
    }
}

fn intact(repo: &Repo, path: &str, blob: Oid) -> Result<Vec<u8>> {
    let bytes = repo.blob(blob).with_context(|| format!("{path} is unreadable"))?;
    ensure!(repo.hash(&bytes) == blob, "{path} is corrupt: its content is not that of {blob}");
    Ok(bytes)
}

/// A state commit only adds to its parents. `state` is the parent's tree, if the parent is state too.
fn descends(repo: &Repo, tree: Oid, parent: Oid, state: Option<&Oid>) -> Result<()> {
    let Some(&before) = state else {
        ensure!(repo.is_shallow() || repo.has(parent), "its parent {parent} is missing");
        return Ok(());
    };
    let changes = diff::changes(repo, before, tree)?;
    let lost: Vec<&str> =
        changes.iter().filter(|file| file.old.is_some() && file.name != LEDGER).map(|file| &*file.name).collect();
    ensure!(lost.is_empty(), "it drops or rewrites {}", lost.join(", "));
    Ok(())
}

fn check_snapshot(repo: &Repo, snapshot: &Snapshot, kept: &HashSet<Oid>) -> Result<()> {
    let (commit, tree) = (oid(&snapshot.commit)?, oid(&snapshot.change().tree)?);
    ensure!(repo.commit(commit)?.tree == tree, "its commit {commit} does not hold its tree {tree}");
    ensure!(
        repo.is_shallow() || kept.contains(&commit),
        "its commit {commit} is no parent of the loop's, so `git gc` may drop it"
    );
    repo.entries(tree)?;
    repo.tree_of(oid(&snapshot.change().base)?).context("its base is unreadable").map(drop)
}

fn texts_of(event: &Event) -> Vec<&TextId> {
    let exchanges = match &event.body {
        Body::Round(start) => return start.issued.iter().map(|printed| &printed.brief).collect(),
        Body::Review(review) => &review.exchanges[..],
        Body::Part(part) => std::slice::from_ref(&part.exchange),
        Body::Decision(Decision { action: Action::Fix(pass), .. }) => std::slice::from_ref(&pass.exchange),
        Body::Decision(_) | Body::Snapshot(_) | Body::Check(_) => &[],
    };
    exchanges.iter().flat_map(|exchange| [&exchange.brief, &exchange.reply]).collect()
}

fn check_text(repo: &Repo, heads: &[Oid], id: &str, may_be_gone: bool) -> Result<()> {
    let blob = oid(id)?;
    let path = path_of("texts", blob);
    for &head in heads {
        if let Some(found) = repo.file_at(repo.commit(head)?.tree, &path)? {
            require_named_by_content(&path, found)?;
            let text = serde_json::from_slice::<Text>(&intact(repo, &path, blob)?);
            return text.map(drop).with_context(|| format!("{path} is unreadable"));
        }
    }
    if !may_be_gone {
        bail!("{path} is missing");
    }
    Ok(())
}
