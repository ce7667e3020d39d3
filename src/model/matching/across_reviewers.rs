//! Which findings of a loop are about the same thing. It is shown, and decides nothing.

use super::clusters::{Claim, THRESHOLD, clusters};
use crate::model::{Finding, FindingState, Ledger, is_cut_from};

/// A loop's findings, each in one group: alone, or with those that say the same or were marked as its duplicates.
pub struct Groups<'a> {
    findings: &'a [Finding],
    /// For each finding, the first of its group.
    first: Vec<usize>,
    /// For the first finding of each group, all of them in order.
    members: Vec<Vec<usize>>,
}

impl<'a> Groups<'a> {
    pub fn of(ledger: &'a Ledger) -> Self {
        let findings = &ledger.findings;
        let mut links = Vec::new();
        if findings.iter().any(|finding| finding.raised_by != findings[0].raised_by) {
            for cluster in clusters(&findings.iter().map(claim).collect::<Vec<_>>(), THRESHOLD) {
                links.extend(cluster.iter().map(|&index| (cluster[0], index)));
            }
        }
        let original = |finding: &Finding| ledger.finding_of.get(finding.duplicate_of.as_ref()?).copied();
        links.extend(findings.iter().enumerate().filter_map(|(index, finding)| Some((original(finding)?, index))));

        // Each finding points at an earlier one of its group, or at itself.
        let mut first: Vec<usize> = (0..findings.len()).collect();
        for (mut a, mut b) in links {
            while (first[a], first[b]) != (a, b) {
                (a, b) = (first[a], first[b]);
            }
            first[a.max(b)] = a.min(b);
        }
        let mut members = vec![Vec::new(); findings.len()];
        for index in 0..findings.len() {
            first[index] = first[first[index]];
            members[first[index]].push(index);
        }
        Self { findings, first, members }
    }

    /// The earliest finding in the group of the one at this index. Within a round that goes by the reviewer's name, as
    /// which of them finished first is chance.
    pub fn first(&self, index: usize) -> &'a Finding {
        let earliest = self.members(index).min_by_key(|finding| (round_raised(finding), &finding.raised_by));
        earliest.unwrap_or(&self.findings[index])
    }

    /// The findings of other reviewers in that group.
    pub fn agreeing(&self, index: usize) -> impl Iterator<Item = &'a Finding> {
        self.members(index).filter(move |other| other.raised_by != self.findings[index].raised_by)
    }

    fn members(&self, index: usize) -> impl Iterator<Item = &'a Finding> {
        self.members[self.first[index]].iter().map(|&other| &self.findings[other])
    }
}

fn round_raised(finding: &Finding) -> u32 {
    finding.history.first().map_or(0, |update| update.round)
}

fn claim(finding: &Finding) -> Claim<'_> {
    let text = &finding.text;
    let raised = round_raised(finding);
    let resolved = finding.history.last().filter(|_| finding.state() == FindingState::Resolved);
    let title = Some(&text.title).filter(|title| !is_cut_from(title, text.detail.as_deref()));
    let words = [title, text.detail.as_ref(), text.fix.as_ref()];
    Claim {
        reviewer: &finding.raised_by,
        text: words.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n"),
        file: text.file.as_deref(),
        line: text.line,
        rounds: raised..=resolved.map_or(u32::MAX, |update| update.round.saturating_sub(1).max(raised)),
    }
}
