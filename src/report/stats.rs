//! Each reviewer's track record over many loops.

use std::collections::BTreeSet;

use serde::Serialize;

use super::data::{Resolution, Spending};
use super::text::{abbreviated, model};
use super::{Styler, Tone};
use crate::model::matching::across_reviewers::Groups;
use crate::model::{Body, Ledger, RecordedReview, Review, Round};
use crate::util::pluralize;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Stats {
    pub loops: u32,
    pub reviewers: Vec<Record>,
    /// The ids of loops that could not be read, and so are not counted.
    pub damaged: Vec<String>,
}

/// One reviewer with one model.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Record {
    pub reviewer: String,
    /// As reported.
    pub model: Option<String>,
    /// What it was asked to use, where it reported none.
    pub requested_model: Option<String>,
    /// Loops in which it gave a readable review.
    pub loops: u32,
    pub reviews: u32,
    pub failed: u32,
    pub raised: u32,
    pub fixed: u32,
    pub declined: u32,
    pub withdrawn: u32,
    pub accepted: u32,
    pub deferred: u32,
    pub open: u32,
    /// Of `raised`, those in loops that someone else reviewed too: only there could anyone else have found them.
    pub compared: u32,
    /// Of `compared`.
    pub found_by_nobody_else: u32,
    /// For each of its loops that converged, the rounds that this first took.
    pub rounds_to_converge: Vec<u32>,
    #[serde(flatten)]
    pub spending: Spending,
}

impl Stats {
    pub fn add(&mut self, ledger: &Ledger) {
        self.loops += 1;
        let mut took_part = BTreeSet::new();
        for RecordedReview { review, .. } in &ledger.reviews {
            let record = self.record_of(review);
            record.spending.add(review);
            if review.result().is_none() {
                record.failed += 1;
                continue;
            }
            record.reviews += 1;
            if took_part.insert(record.key()) {
                record.loops += 1;
                record.rounds_to_converge.extend(rounds_to_converge(ledger));
            }
        }
        let groups = Groups::of(ledger);
        for (index, finding) in ledger.findings.iter().enumerate() {
            let raising = finding.history.first().map(|entry| &ledger.events[entry.event].body);
            let Some(Body::Review(review)) = raising else { continue };
            let record = self.record_of(review);
            record.raised += 1;
            *match Resolution::of(finding) {
                Resolution::Open => &mut record.open,
                Resolution::Accepted => &mut record.accepted,
                Resolution::Deferred => &mut record.deferred,
                Resolution::Declined => &mut record.declined,
                Resolution::Withdrawn => &mut record.withdrawn,
                Resolution::Fixed => &mut record.fixed,
            } += 1;
            if took_part.iter().any(|(reviewer, ..)| *reviewer != review.reviewer) {
                record.compared += 1;
                record.found_by_nobody_else += u32::from(groups.agreeing(index).next().is_none());
            }
        }
    }

    fn record_of(&mut self, review: &Review) -> &mut Record {
        let record = Record {
            reviewer: review.reviewer.clone(),
            model: review.model.clone(),
            requested_model: review.requested_model.clone().filter(|_| review.model.is_none()),
            ..Record::default()
        };
        let index = self.reviewers.binary_search_by_key(&record.key(), Record::key).unwrap_or_else(|index| {
            self.reviewers.insert(index, record);
            index
        });
        &mut self.reviewers[index]
    }

    pub fn text(&self, styler: &Styler) -> String {
        if self.reviewers.is_empty() {
            return String::new();
        }
        let head = "reviewer model loops reviews failed raised fixed declined alone rounds time tokens cost";
        let mut rows = vec![head.split(' ').map(|title| styler.paint(Tone::Strong, title)).collect()];
        for record in &self.reviewers {
            let Record { loops, reviews, failed, raised, fixed, declined, spending, .. } = record;
            let rounds = &record.rounds_to_converge;
            let mut cells = vec![
                Some(record.reviewer.clone()),
                model(record.model.as_deref(), record.requested_model.as_deref()).map(|it| it.to_string()),
            ];
            cells.extend([loops, reviews, failed, raised, fixed, declined].map(|number| Some(number.to_string())));
            cells.extend([
                (record.compared > 0).then(|| format!("{} of {}", record.found_by_nobody_else, record.compared)),
                (!rounds.is_empty())
                    .then(|| format!("{:.1}", f64::from(rounds.iter().sum::<u32>()) / rounds.len() as f64)),
                spending.time(),
                spending.tokens(abbreviated),
                spending.cost(),
            ]);
            rows.push(cells.into_iter().map(|cell| styler.plain(cell.as_deref().unwrap_or("-"))).collect());
        }
        let legend = [
            format!("Over {}. A dash: not reported, or nothing to count.", pluralize(self.loops, "loop")),
            "alone: found by nobody else, of its findings in loops with another reviewer.".to_owned(),
            "rounds: the mean that its loops took to converge, of those that did.".to_owned(),
        ];
        format!(
            "{}\n{}\n",
            styler.table("", &rows),
            legend.map(|line| styler.paint(Tone::Faint, line).to_string()).join("\n")
        )
    }
}

impl Record {
    fn key(&self) -> (String, Option<String>, Option<String>) {
        (self.reviewer.clone(), self.model.clone(), self.requested_model.clone())
    }
}

/// Up to the first approval that needed no risk to be taken.
fn rounds_to_converge(ledger: &Ledger) -> Option<u32> {
    let approval = ledger.approvals.iter().find(|approval| !approval.accepted_risk && !approval.carried)?;
    let counted = (1..).zip(ledger.rounds.iter().filter(|round| !round.answered.is_empty()));
    let on_it: Vec<(u32, &Round)> =
        counted.filter(|(_, round)| approval.snapshot.candidate.counts_as(&round.snapshot)).collect();
    // If each of them left something open, the author closed the last findings, which were their own.
    on_it.iter().find(|(_, round)| round.left.is_empty()).or(on_it.last()).map(|(number, _)| *number)
}
