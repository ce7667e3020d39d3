//! The layout of one state commit: the files in its tree, and the trailers in its message.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::MAX_EVENT;
use crate::git::{Commit, Oid, Repo, oid};
use crate::model::{Body, Event, EventId};

pub const CONTRACT: &str = "contract.json";
pub const LEDGER: &str = "ledger.json";
pub const EVENT_FOLDERS: [&str; 5] = ["snapshots", "checks", "rounds", "reviews", "decisions"];
pub const REPLACES: &str = "Replaces: ";

/// Briefs and raw replies stand apart from events, so that reading a ledger does not read them.
#[derive(Serialize, Deserialize)]
pub struct Text {
    pub text: String,
}

pub fn folder_of(body: &Body) -> &'static str {
    match body {
        Body::Snapshot(_) => "snapshots",
        Body::Check(_) => "checks",
        Body::Round(_) => "rounds",
        Body::Part(_) | Body::Review(_) => "reviews",
        Body::Decision(_) => "decisions",
    }
}

/// Folders fan out, so that a write costs the same as the loop grows.
pub fn path_of(folder: &str, id: Oid) -> String {
    format!("{folder}/{}/{id}.json", id.to_hex_with_len(2))
}

pub fn json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// A state commit's message names its loop, and says how many state commits lie under it.
pub fn message(summary: &str, id: &str, depth: u64) -> String {
    format!("{summary}\n\nLoop: {id}\nDepth: {depth}\n")
}

/// None for a commit that is not state of this loop, such as a snapshot's.
pub fn depth(commit: &Commit, id: &str) -> Option<u64> {
    let trailer = |key| commit.message.lines().rev().find_map(|line| line.strip_prefix(key));
    trailer("Depth: ").filter(|_| trailer("Loop: ") == Some(id))?.parse().ok()
}

/// The state commits that a compacted commit stands for.
pub fn replaced(commit: &Commit) -> impl Iterator<Item = Oid> {
    commit.message.lines().filter_map(|line| oid(line.strip_prefix(REPLACES)?).ok())
}

/// The loop's id is the start of this hash, so nobody can swap the contract under it.
pub fn contract_blob(repo: &Repo, id: &str, head: Oid) -> Result<Oid> {
    let blob = repo.file_at(repo.commit(head)?.tree, CONTRACT)?.context("it has no contract")?;
    if !blob.to_string().starts_with(id) {
        bail!("its contract is not the one that it started with");
    }
    Ok(blob)
}

pub fn bounded_blob(repo: &Repo, blob: Oid) -> Result<Vec<u8>> {
    if repo.size(blob)? > MAX_EVENT as u64 {
        bail!("{blob} is over the limit of 4 MB for an event");
    }
    repo.blob(blob)
}

/// The path and the blob of each event of a head, but for those in folders that were walked before.
pub fn event_files(repo: &Repo, head: Oid, walked: &mut HashSet<Oid>) -> Result<Vec<(String, Oid)>> {
    let mut files = Vec::new();
    let folders = repo.entries(repo.commit(head)?.tree)?.into_iter();
    for (folder, entry) in folders.filter(|(name, _)| EVENT_FOLDERS.iter().any(|folder| name == folder)) {
        for (fan_name, fan) in repo.entries(entry.id)?.into_iter().filter(|(_, fan)| walked.insert(fan.id)) {
            let found = repo.entries(fan.id)?.into_iter();
            files.extend(found.map(|(name, file)| (format!("{folder}/{fan_name}/{name}"), file.id)));
        }
    }
    Ok(files)
}

pub fn require_named_by_content(path: &str, blob: Oid) -> Result<()> {
    if path != path_of(path.split('/').next().unwrap_or_default(), blob) {
        bail!("{path} is not named by its content");
    }
    Ok(())
}

pub fn read_event(repo: &Repo, path: &str, blob: Oid) -> Result<Rc<Event>> {
    let read = || anyhow::Ok(serde_json::from_slice::<Event>(&bounded_blob(repo, blob)?)?);
    Ok(Rc::new(Event { id: EventId::new(blob), ..read().with_context(|| format!("{path} is unreadable"))? }))
}
