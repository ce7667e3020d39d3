//! Records the candidate as a snapshot.

use std::rc::Rc;

use anyhow::Result;

use super::arrival::note_seen;
use super::capture::CurrentChange;
use super::files::{DiffStats, LISTED, diff_stats, trees};
use crate::git::Commit;
use crate::loops::load_config::REPOSITORY_FILE;
use crate::loops::{Loop, delivery, take_over};
use crate::model::{Body, CommitId, EventId, Snapshot};

/// The snapshot of this work, with the findings of other loops that are about its code.
pub fn record_snapshot(current: &mut Loop<'_>, work: &CurrentChange) -> Result<Rc<Snapshot>> {
    let anew = take_over::take_over_findings(current, work)?;
    stage_snapshot(current, anew.as_ref().unwrap_or(work))
}

/// The newest snapshot if that is of this work, or else one that is staged now.
pub fn stage_snapshot(current: &mut Loop<'_>, work: &CurrentChange) -> Result<Rc<Snapshot>> {
    let head = work.head.map(CommitId::new);
    let knows_replays =
        |newest: &Snapshot| work.candidate.replays.iter().all(|change| newest.candidate.replays.contains(change));
    if let Some(newest) = current.ledger.snapshot_in_current_scope()
        && work.candidate.is(newest)
        && newest.head == head
        && knows_replays(newest)
        && newest.candidate.coverage.includes(&work.candidate.coverage)
    {
        note_seen(current, newest);
        return Ok(newest.clone());
    }
    let snapshot = build_snapshot(current, work)?;
    current.stage(Body::Snapshot(snapshot))?;
    note_seen(current, current.ledger.newest_snapshot());
    Ok(current.ledger.newest_snapshot().clone())
}

/// The snapshot that this work would be.
pub fn build_snapshot(current: &Loop<'_>, work: &CurrentChange) -> Result<Snapshot> {
    let (base, tree) = trees(current, &work.candidate.change)?;
    let commit = match work.head {
        Some(head) if current.repo.tree_of(head)? == tree => head,
        head => {
            let message = "Uncommitted work, frozen for review\n".to_owned();
            current.repo.write_commit(&Commit { tree, parents: head.into_iter().collect(), message })?
        }
    };
    let DiffStats { size, test_lines, summarized } = diff_stats(current, &work.candidate.change)?;
    let config_in = |tree| current.repo.entry_at(tree, REPOSITORY_FILE.as_bytes());
    Ok(Snapshot {
        id: EventId::default(),
        candidate: work.candidate.clone(),
        commit: CommitId::new(commit),
        head: work.head.map(CommitId::new),
        size,
        test_lines,
        untracked: work.captured.untracked.iter().take(LISTED).cloned().collect(),
        left_out: work.captured.left_out.iter().take(LISTED).cloned().collect(),
        summarized: summarized.into_iter().take(LISTED).collect(),
        edits_config: config_in(base)? != config_in(tree)?,
        published: delivery::is_published(current, commit)?,
    })
}
