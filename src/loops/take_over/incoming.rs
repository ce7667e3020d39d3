//! Takes over the findings of other loops that are about code in this loop's change.

use std::collections::HashSet;

use anyhow::Result;

use super::hunks::{self, Changes, Location};
use super::index::{self, Entry};
use super::{is_same_change, returning, stage_take_over};
use crate::git::oid;
use crate::loops::{CurrentChange, Loop, candidate, delivery};
use crate::model::{Change, Finding, Snapshot};

/// Stages the take-overs that this work calls for, with a snapshot for them to cite. If there are any, it returns the
/// work anew, since a reviewer that joined may have a share of it.
pub fn take_over_findings(current: &mut Loop<'_>, work: &CurrentChange) -> Result<Option<CurrentChange>> {
    let change = &work.candidate.change;
    if current.compared.as_ref() == Some(change) {
        return Ok(None);
    }
    let (mut ours, mut has_taken) = (Changes::default(), false);
    for other in promising_loops(current, change, &mut ours)?.iter().filter(|other| other.ledger.followed_by.is_empty())
    {
        let mut theirs = Changes::default();
        for finding in other.ledger.findings.iter().filter(|finding| stands_against(other, finding, change)) {
            let mut locate =
                |change| hunks::locate((other, &mut theirs), finding, (current, &mut ours), change, work.head);
            let Some(location) = locate(change)? else { continue };
            if is_known(current, finding, &location, locate)? {
                continue;
            }
            let snapshot = candidate::stage_snapshot(current, work)?;
            stage_take_over(current, &snapshot, Some(location), other, finding)?;
            has_taken = true;
        }
    }
    has_taken |= returning::reopen(current, work, &mut ours)?;
    current.compared = Some(change.clone());
    if !has_taken {
        return Ok(None);
    }
    let work = candidate::candidate_with_replays(current, work.base, work.head, work.captured.clone(), work.is_here)?;
    candidate::stage_snapshot(current, &work)?;
    Ok(Some(work))
}

fn promising_loops<'r>(current: &Loop<'r>, change: &Change, ours: &mut Changes) -> Result<Vec<Loop<'r>>> {
    let (changes, tree) = (candidate::under_review(current, change)?, oid(&change.tree)?);
    let names: HashSet<&str> = changes.iter().map(|changed| changed.name.as_str()).collect();
    let adds_a_file = changes.iter().any(|changed| changed.old.is_none());
    let may_have_moved = |file: &str| adds_a_file && current.repo.file_at(tree, file).is_ok_and(|blob| blob.is_none());
    let fingerprints = index::fingerprints(current, change)?;
    index::other_loops(current, |entry: &Entry| {
        entry.files.iter().any(|file| names.contains(file.as_str()) || may_have_moved(file))
            || entry.objected_to.iter().any(|objected| fingerprints.contains(objected))
            || entry.passages.iter().any(|passage| !matches!(ours.find_passage(current, change, passage), Ok(None)))
    })
}

/// The finding blocks, or it was raised on this very change and nobody has resolved it on this code since.
fn stands_against(other: &Loop<'_>, finding: &Finding, change: &Change) -> bool {
    let is_same = |snapshot: &Snapshot| is_same_change(other, snapshot.change(), change);
    finding.blocks()
        || (finding.is_material()
            && finding.objected_to().any(is_same)
            && !finding.closed_on().any(is_same)
            && !delivery::is_delivered(other).unwrap_or(false))
}

/// Whether this loop has the finding already. One that it closed comes back with the code that the fix took out.
fn is_known<'a>(
    current: &'a Loop<'_>,
    finding: &Finding,
    now: &Location,
    mut locate: impl FnMut(&'a Change) -> Result<Option<Location>>,
) -> Result<bool> {
    let Some(known) = current.ledger.copy_of(finding) else { return Ok(false) };
    for snapshot in known.closed_on() {
        if locate(snapshot.change())?.is_none_or(|then| then.lines < now.lines) {
            return Ok(false);
        }
    }
    Ok(true)
}
