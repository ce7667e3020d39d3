//! The disputes that are over, so that a later round does not fight them again. No finding is suppressed for them.

use super::BriefInput;
use super::previous_findings::{indented, is_visible, visible_state};
use crate::model::{Finding, FindingState, FindingUpdate, Ledger, ReviewMode};
use crate::util::fenced;

/// Material ones are kept first, and then the newest.
const SHOWN: usize = 50;

/// How a finding came to stay unfixed, and the decision that gives the reason.
pub fn outcome<'a>(finding: &'a Finding, task: &BriefInput<'_>) -> Option<(&'static str, &'a FindingUpdate)> {
    if task.assignment.unresolved.contains(&finding.key) {
        return None;
    }
    let mut newest_first = finding.history.iter().rev().filter(|entry| is_visible(entry, task));
    let state = visible_state(finding, task);
    match state {
        FindingState::AcceptedRisk => Some(("accepted as a risk", newest_first.find(|entry| entry.state == state)?)),
        FindingState::Declined | FindingState::OutOfScope => {
            let entry = newest_first.find(|entry| entry.state == state)?;
            let what = if state == FindingState::Declined { "declined" } else { "out of scope" };
            (!finding.is_material() || entry.by_owner).then_some((what, entry))
        }
        FindingState::Resolved => {
            let answered = newest_first.find(|entry| entry.state != state).filter(|entry| entry.disputes())?;
            Some(("declined, and its reviewer agreed", answered))
        }
        FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => None,
    }
}

pub fn section(ledger: &Ledger, task: &BriefInput<'_>) -> String {
    let mut settled: Vec<_> = ledger.findings.iter().filter_map(|it| Some((it, outcome(it, task)?))).collect();
    if settled.is_empty() || task.assignment.mode == ReviewMode::Linter {
        return String::new();
    }
    settled.sort_by_key(|(finding, _)| finding.is_material());
    let entries = settled[settled.len().saturating_sub(SHOWN)..].iter().rev().map(|(finding, (what, entry))| {
        finding.headline() + "\n" + &indented(what, entry.why.as_deref().unwrap_or("no reason was given"))
    });
    format!(
        "\n## Settled\n\nThese were left unfixed on purpose, and need no answer. Raise one again only if its reason is \
         wrong or no longer holds, and say why.\n\n{}",
        fenced("", &entries.collect::<String>())
    )
}
