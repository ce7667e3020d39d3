//! A finding follows its code into the loops of other branches.
//!
//! Loop A has an open blocker, and `git switch -c` takes the code to loop B. When B records a snapshot, it finds the
//! blocker's hunk in its own change and takes the finding over (`incoming`). If B had approved that change or line before
//! A's reviewer objected, A hands the finding to B as it records it (`outgoing`). Either way B's own ledger then holds
//! the finding, so the gate and `status` need not look at A. A finding that was fixed comes back with its line
//! (`returning`).

mod hunks;
mod incoming;
mod index;
mod outgoing;
mod passages;
mod returning;

use anyhow::Result;

pub use incoming::take_over_findings;
pub(super) use outgoing::stage_in_other_loops;

use super::{Loop, candidate, decisions};
use crate::git::replay;
use crate::model::{Action, Change, FORMAT, Finding, FindingRef, Snapshot, validate};
use hunks::Location;

/// The same tree, or a clean replay of the same edits on another base. What cannot be read is not the same.
fn is_same_change(current: &Loop<'_>, theirs: &Change, ours: &Change) -> bool {
    let replays = || {
        let ((their_base, their_tree), (base, tree)) =
            (candidate::trees(current, theirs)?, candidate::trees(current, ours)?);
        anyhow::Ok(base != tree && replay::cleanly(current.repo, their_base, their_tree, base)? == Some(tree))
    };
    theirs.tree == ours.tree || replays().unwrap_or(false)
}

fn reference(found: &Loop<'_>, finding: &Finding) -> FindingRef {
    FindingRef { loop_id: found.id().to_owned(), branch: found.branch.clone(), id: finding.id.clone() }
}

/// Stages an event that releases of format 1 do not know.
fn stage_in(target: &mut Loop<'_>, action: Action, snapshot: Option<&Snapshot>) -> Result<()> {
    decisions::stage_upgrade(target, FORMAT)?;
    target.stage_decision(action, None, snapshot.map(|snapshot| &snapshot.candidate))?;
    Ok(())
}

/// Has `target` take over a finding of `source`, whose code `snapshot` has at `location`.
fn stage_take_over(
    target: &mut Loop<'_>,
    snapshot: &Snapshot,
    location: Option<Location>,
    source: &Loop<'_>,
    finding: &Finding,
) -> Result<()> {
    let action = take_over_action(target, snapshot.change(), location, source, finding);
    stage_in(target, action, Some(snapshot))
}

fn take_over_action(
    target: &Loop<'_>,
    change: &Change,
    location: Option<Location>,
    source: &Loop<'_>,
    finding: &Finding,
) -> Action {
    let mut take_over = validate::take_over(&target.ledger, &source.ledger, finding, reference(source, finding));
    let text = &mut take_over.finding.text;
    if let Some(Location { file, line, .. }) = location {
        (text.file, text.line) = (file.or(text.file.take()), line.or(text.line));
    }
    take_over.finding.outside_snapshot = decisions::is_outside(target, &change.tree, text);
    Action::TakeOver(Box::new(take_over))
}
