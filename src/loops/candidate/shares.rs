//! Works out which files of a change each reviewer with `paths` is shown.

use std::collections::BTreeSet;

use anyhow::Result;

use super::files::{LISTED, delta, may_rebase, under_review};
use crate::error::refuse;
use crate::git::Changed;
use crate::hint::tool;
use crate::loops::Loop;
use crate::model::{Candidate, Change, Coverage, ReviewerSpec, Share, coverage};
use crate::util::{Paths, join_truncated};

fn names_in<'a>(changes: &'a [Changed], files: &Paths) -> BTreeSet<&'a str> {
    changes.iter().map(|changed| changed.name.as_str()).filter(|name| files.contains(name)).collect()
}

/// `replays` are the earlier changes of which `change` is a clean replay.
pub(super) fn coverage(current: &Loop<'_>, change: &Change, replays: &[Change]) -> Result<Coverage> {
    let specs: Vec<_> = coverage::reviewers_with_paths(&current.ledger).map(|spec| (spec, spec.files())).collect();
    if specs.is_empty() {
        return Ok(Coverage::default());
    }
    let now = under_review(current, change)?;
    let mut earlier = Vec::new();
    for other in current.ledger.replay_candidates().into_iter().filter(|other| *other != change) {
        if replays.contains(other) {
            earlier.push((other, under_review(current, other)?, None));
        } else if other.paths == change.paths && (other.base == change.base || may_rebase(current)) {
            earlier.push((other, under_review(current, other)?, Some(delta(current, other, change)?)));
        }
    }

    let mut outside: BTreeSet<&str> = now.iter().map(|changed| changed.name.as_str()).collect();
    let mut shares = Vec::new();
    for (spec, files) in specs {
        let names = names_in(&now, &files);
        outside.retain(|name| !names.contains(name));
        // A delta does not show a file that a rebase renamed.
        let same = earlier.iter().filter(|(_, then, delta)| match delta {
            None => names.is_subset(&names_in(then, &files)),
            Some(delta) => names == names_in(then, &files) && names_in(delta, &files).is_empty(),
        });
        shares.push(Share {
            reviewer: spec.name.clone(),
            paths: spec.paths.clone(),
            touched: !names.is_empty() || has_lost_an_edit(current, spec, change)?,
            same_as: same.map(|(other, ..)| (*other).clone()).collect(),
        });
    }
    Ok(Coverage { shares, outside: outside.into_iter().take(LISTED).map(str::to_owned).collect() })
}

/// Whether the resolution of a conflict dropped an edit that this reviewer has read. It is asked about that even if
/// none of its files is left in the change.
fn has_lost_an_edit(current: &Loop<'_>, spec: &ReviewerSpec, change: &Change) -> Result<bool> {
    let files = spec.files();
    for read in current.ledger.newest_reviews(&spec.name).map(|review| review.snapshot.change()) {
        let is_lost = |changed: &Changed| changed.is_dropped && files.contains(&changed.name);
        if read.base != change.base && delta(current, read, change)?.iter().any(is_lost) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a rebase may have moved an edit into `files` that was not there in `earlier`.
pub fn may_have_moved_in(current: &Loop<'_>, earlier: &Change, now: &Change, files: &Paths) -> Result<bool> {
    Ok(earlier.base != now.base
        && !names_in(&under_review(current, now)?, files).is_subset(&names_in(&under_review(current, earlier)?, files)))
}

/// Refuses a change with a file that no reviewer would be shown.
pub fn require_covered(current: &Loop<'_>, candidate: &Candidate) -> Result<()> {
    let uncovered = coverage::uncovered(&current.ledger, candidate);
    if uncovered.is_empty() {
        return Ok(());
    }
    let files = join_truncated(uncovered);
    if current.store.is_recorded() {
        refuse!(
            "no reviewer's `paths` cover {files}",
            "take that out of the change, or have a person add a reviewer for it, as in ",
            tool!(Amend, "--add manual -m WHY")
        );
    }
    refuse!(
        "no reviewer's `paths` cover {files}",
        "widen `paths` in a [reviewer.NAME] table, or add a reviewer without `paths`, and run this again"
    )
}
