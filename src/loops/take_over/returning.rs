//! Reopens a resolved finding when the line that its fix took out comes back.
//!
//! The line lives on in a stash, an old commit or another branch. A reviewer that sees it again may miss it, so it is
//! asked about its finding. This holds for loops that are delivered too, and so it takes the very line in the same file.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::hunks::{Changes, Location};
use super::index::{self, Entry};
use super::{stage_in, take_over_action};
use crate::loops::{CurrentChange, Loop, candidate};
use crate::model::{Change, Finding};

/// The line that a finding cites, and that was gone when the finding was resolved.
#[derive(Serialize, Deserialize)]
pub struct FixedLine {
    file: String,
    text: String,
}

impl FixedLine {
    /// A linter needs no reminder: it reports the line again by itself.
    pub fn of(found: &Loop<'_>, finding: &Finding, changes: &mut Changes) -> Result<Option<Self>> {
        let (Some(file), Some(line)) = (&finding.text.file, finding.text.line) else { return Ok(None) };
        if finding.closed_on().next().is_none() || found.ledger.is_linter(&finding.reviewer) {
            return Ok(None);
        }
        let Some(text) = changes.added_at(found, finding.cites.change(), file, line)? else { return Ok(None) };
        let cited = Self { file: file.clone(), text };
        Ok(cited.is_gone_from(found, finding, changes)?.then_some(cited))
    }

    /// Whether the finding is resolved, on code without this line. One that was withdrawn on the line stays so.
    fn is_gone_from(&self, found: &Loop<'_>, finding: &Finding, changes: &mut Changes) -> Result<bool> {
        for snapshot in finding.closed_on() {
            if self.number_in(found, snapshot.change(), changes)?.is_some() {
                return Ok(false);
            }
        }
        Ok(finding.closed_on().next().is_some())
    }

    fn number_in(&self, found: &Loop<'_>, change: &Change, changes: &mut Changes) -> Result<Option<u32>> {
        changes.number_of_added(found, change, &self.file, &self.text)
    }
}

/// Stages the take-overs of the findings, this loop's own included, whose lines this work brings back.
pub(super) fn reopen(current: &mut Loop<'_>, work: &CurrentChange, ours: &mut Changes) -> Result<bool> {
    let change = &work.candidate.change;
    let others = index::all_other_loops(current, |entry: &Entry| {
        entry.fixed.iter().any(|line| line.number_in(current, change, ours).is_ok_and(|number| number.is_some()))
    })?;
    let mut has_reopened = false;
    for other in [None].into_iter().chain(others.iter().map(Some)) {
        let mut theirs = Changes::default();
        for position in 0..other.unwrap_or(current).ledger.findings.len() {
            let source = other.unwrap_or(current);
            let finding = &source.ledger.findings[position];
            // A snapshot that was not fetched, or was cut from the history, tells nothing.
            let Ok(Some(line)) = FixedLine::of(source, finding, &mut theirs) else { continue };
            let Some(number) = line.number_in(current, change, ours)? else { continue };
            if let Some(known) = current.ledger.copy_of(finding)
                && !line.is_gone_from(current, known, ours)?
            {
                continue;
            }
            let location = Location { file: Some(line.file), line: Some(number), lines: 1 };
            let action = take_over_action(current, change, Some(location), source, finding);
            let snapshot = candidate::stage_snapshot(current, work)?;
            stage_in(current, action, Some(&snapshot))?;
            has_reopened = true;
        }
    }
    Ok(has_reopened)
}
