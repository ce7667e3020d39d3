//! Tells the loops of other branches what this loop is about to record of its findings.

use anyhow::Result;

use super::hunks::{self, Changes};
use super::index::{self, Entry};
use super::{is_same_change, reference, stage_in, stage_take_over};
use crate::loops::{Loop, delivery, prune};
use crate::model::{Action, Elsewhere, Finding, FindingState, FindingUpdate, Snapshot};

/// Returns the loops in which it staged something. They must be recorded together with `current`.
pub fn stage_in_other_loops<'r>(current: &mut Loop<'r>) -> Result<Vec<Loop<'r>>> {
    let ledger = &current.ledger;
    let is_staged = |update: &&FindingUpdate| current.store.is_staged(&ledger.events[update.event].id);
    let (mut objections, mut answered, mut fingerprints) = (Vec::new(), Vec::new(), Vec::new());
    for finding in &ledger.findings {
        let Some(update) = finding.history.last().filter(is_staged) else { continue };
        if finding.blocks() && update.state == FindingState::Open {
            objections.push((finding, update));
        } else if !finding.blocks() && finding.is_shared() {
            answered.push(finding);
        }
    }
    if objections.is_empty() && answered.is_empty() {
        return Ok(Vec::new());
    }
    for same in objections.chunk_by(|(_, a), (_, b)| a.snapshot.id == b.snapshot.id) {
        fingerprints.extend(index::fingerprints(current, same[0].1.snapshot.change())?);
    }
    let files = objections.iter().filter_map(|(finding, _)| finding.text.file.as_deref());
    let files: Vec<u32> = files.map(index::file_fingerprint).collect();
    let mut others = index::other_loops(current, |entry: &Entry| {
        entry.approvable.iter().any(|approvable| fingerprints.contains(approvable))
            || files.iter().any(|file| entry.approvable_files.contains(file))
            || answered.iter().any(|finding| entry.blocking.iter().any(|key| key.original() == finding.key.original()))
    })?;

    let (mut links, mut ours) = (Vec::new(), Changes::default());
    for other in &mut others {
        let mut theirs = Changes::default();
        for same in objections.chunk_by(|(_, a), (_, b)| a.snapshot.id == b.snapshot.id) {
            let objected = same[0].1.snapshot.change();
            let same_change =
                index::approvable(other).find(|theirs| is_same_change(other, theirs.change(), objected)).cloned();
            for &(finding, update) in same {
                // In another change it takes the cited line: work that was added next to approved code ends no approval.
                let has_line = |snapshot: &&Snapshot| {
                    hunks::has_cited_line((current, &mut ours), finding, (other, &mut theirs), snapshot.change())
                        .unwrap_or(false)
                };
                let snapshot = same_change.clone().or_else(|| index::approvable(other).find(has_line).cloned());
                let Some(snapshot) = snapshot.filter(|_| !is_merged(other).unwrap_or(false)) else { continue };
                // Only a new objection overrules the answer that the other loop got.
                let is_news = |known: &Finding| known.closed_on().next().is_some() && !finding.is_take_over(update);
                if other.ledger.copy_of(finding).is_none_or(is_news) {
                    let found =
                        hunks::locate((current, &mut ours), finding, (other, &mut theirs), snapshot.change(), None);
                    stage_take_over(other, &snapshot, found.unwrap_or(None), current, finding)?;
                    links.extend(other.ledger.copy_of(finding).map(|copy| elsewhere(finding, other, copy)));
                }
            }
        }
        for finding in &answered {
            let is_answered = |theirs: &&Finding| ledger.copy_of(theirs).is_some_and(|copy| copy.key == finding.key);
            let answers = other.ledger.blocking().filter(is_answered).map(|theirs| elsewhere(theirs, current, finding));
            for answer in Vec::from_iter(answers) {
                stage_in(other, answer, None)?;
            }
        }
    }
    for link in links {
        stage_in(current, link, None)?;
    }
    others.retain(|other| other.store.has_staged());
    Ok(others)
}

/// Tells the loop that has `finding` how its `copy` stands in the loop `found`.
fn elsewhere(finding: &Finding, found: &Loop<'_>, copy: &Finding) -> Action {
    Action::Elsewhere(Elsewhere {
        finding: finding.key.clone(),
        copy: reference(found, copy),
        state: copy.state(),
        blocks: copy.blocks(),
    })
}

/// The gate no longer needs this loop's approvals.
fn is_merged(other: &Loop<'_>) -> Result<bool> {
    Ok(delivery::is_delivered(other)? && prune::has_reached(other, prune::trusted_default(other.repo)?)?)
}
