//! Tells when the working tree is behind a snapshot that `sync` or `git fetch` brought from another clone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use crate::git::{Oid, history, oid};
use crate::loops::Loop;
use crate::model::Snapshot;

/// Another clone's snapshot is ahead of this working tree, which has no work of its own.
pub fn needs_restore(current: &Loop<'_>, head: Option<Oid>, tree: Oid) -> Result<bool> {
    let Some(newest) = current.ledger.snapshots.last() else { return Ok(false) };
    let (head, commit) = (head.unwrap_or(current.repo.empty_tree()), oid(&newest.commit)?);
    let is_clean = !current.store.refs.is_own && tree == current.repo.tree_of(head)?;
    let is_stale = || {
        head != commit
            && !has_seen(current, newest)
            && current
                .ledger
                .snapshots
                .iter()
                .any(|earlier| oid(&earlier.change().tree).is_ok_and(|earlier| earlier == tree))
    };
    Ok((is_clean || is_stale())
        && tree != oid(&newest.change().tree)?
        && history::is_ancestor(current.repo, head, commit)?)
}

/// The file that lists the snapshots which this clone took or restored. Any other came from another clone. Without it,
/// a working tree that has fallen behind looks like an edit that was undone on purpose. It only serves a hint, so a
/// failure to write it is no error.
fn seen_list(current: &Loop<'_>) -> PathBuf {
    current.repo.own_dir().join(format!("seen-{}", current.id()))
}

fn has_seen(current: &Loop<'_>, snapshot: &Snapshot) -> bool {
    match fs::read_to_string(seen_list(current)) {
        Ok(seen) => seen.lines().any(|id| id == &*snapshot.id),
        // An older release kept no list.
        Err(_) => current.store.refs.is_own,
    }
}

fn open_seen_list(current: &Loop<'_>) -> io::Result<File> {
    fs::create_dir_all(current.repo.own_dir())?;
    File::options().create(true).append(true).open(seen_list(current))
}

pub fn note_seen(current: &Loop<'_>, snapshot: &Snapshot) {
    _ = open_seen_list(current).and_then(|mut list| list.write_all(format!("{}\n", snapshot.id).as_bytes()));
}

/// The newest snapshot is another clone's, even in a loop that had no list so far.
pub fn note_arrival(current: &Loop<'_>) {
    _ = open_seen_list(current);
}

pub fn forget_arrival(current: &Loop<'_>) {
    _ = fs::remove_file(seen_list(current));
}
