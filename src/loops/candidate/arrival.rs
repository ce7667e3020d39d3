//! Tells when the working tree is behind a snapshot that `sync` brought from another clone.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::git::{Oid, history, oid};
use crate::loops::Loop;

/// Another clone's snapshot is ahead of this working tree, which has no work of its own.
pub fn needs_restore(current: &Loop<'_>, head: Option<Oid>, tree: Oid) -> Result<bool> {
    let Some(newest) = current.ledger.snapshots.last() else { return Ok(false) };
    let (head, commit) = (head.unwrap_or(current.repo.empty_tree()), oid(&newest.commit)?);
    let is_clean = !current.store.refs.is_own && tree == current.repo.tree_of(head)?;
    let is_stale = || {
        head != commit
            && fs::read_to_string(arrival_note(current)).is_ok_and(|arrived| arrived == *newest.id)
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

/// The file that names a snapshot which came from another clone and was never restored here. Without it, a working tree
/// that has fallen behind looks like an edit that was undone on purpose. It only serves a hint, so a failure to write
/// it is no error.
fn arrival_note(current: &Loop<'_>) -> PathBuf {
    current.repo.own_dir().join(format!("arrived-{}", current.id()))
}

pub fn note_arrival(current: &Loop<'_>) {
    _ = fs::create_dir_all(current.repo.own_dir());
    _ = fs::write(arrival_note(current), &*current.ledger.newest_snapshot().id);
}

pub fn forget_arrival(current: &Loop<'_>) {
    _ = fs::remove_file(arrival_note(current));
}
