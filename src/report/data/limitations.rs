//! What a reader must know before trusting the outcome. No format leaves these out.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::model::{Action, Failure, Ledger, Omission, RecordedReview, ReviewerSpec, Validation, coverage};
use crate::report::text::person;
use crate::report::{LoopStatus, Warning};
use crate::string_enum::string_enum;
use crate::util::{join_truncated, short};

/// The most paths in one list of a snapshot event, which must stay small.
pub const LISTED: usize = 1000;

string_enum! {
    pub enum LimitationKind {
        /// Such as a reviewer that stood in for another, or a change to the config.
        Warning = "warning",
        FailedAttempt = "failed-attempt",
        Carry = "carry",
        /// Nothing shows that the project's tests pass on a fixer's work.
        Unvalidated = "unvalidated",
        Summarized = "summarized",
        LeftOut = "left-out",
        Scope = "scope",
        NoEvidence = "no-evidence",
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Limitation {
    pub kind: LimitationKind,
    pub text: String,
    /// Every file that it is about.
    pub files: Vec<String>,
}

pub fn all(ledger: &Ledger, loop_status: &LoopStatus) -> Vec<Limitation> {
    let (mut all, newest) = (Vec::new(), ledger.newest_snapshot());
    let mut add = |kind, text: String, files: Vec<String>| all.push(Limitation { kind, text, files });
    // Left-out files are listed in full below.
    for warning in loop_status.warnings.iter().filter(|warning| !matches!(warning, Warning::LeftOut { .. })) {
        add(LimitationKind::Warning, warning.to_string(), Vec::new());
    }
    for RecordedReview { review, round, .. } in &ledger.reviews {
        if let Some(Failure { error, .. }) = review.failure() {
            let text = format!("{} failed in round {}: {error}", review.reviewer, ledger.rounds[*round].number);
            add(LimitationKind::FailedAttempt, text, Vec::new());
        }
    }
    for ReviewerSpec { name, .. } in &ledger.contract.reviewers {
        if ledger.newest_reviews(name).any(|newest| newest.review.without_evidence) {
            add(LimitationKind::NoEvidence, format!("{name} approved with no evidence for the rubric"), Vec::new());
        }
    }
    for (event, decision) in ledger.decisions() {
        if let Action::Carry { from } = &decision.action {
            let tree = |id| ledger.snapshot(id).map_or("?", |snapshot| short(&snapshot.change().tree));
            let (by, why) = (person(&event.by), decision.why.as_deref().unwrap_or_default());
            let (from, to) = (tree(from), tree(&decision.snapshot));
            add(
                LimitationKind::Carry,
                format!("{by} carried the approval from tree {from} to {to}, unreviewed: {why}"),
                Vec::new(),
            );
        }
    }
    for command in &ledger.dropped_plan_commands {
        add(LimitationKind::Warning, format!("the plan was corrected, and no longer runs {command}"), Vec::new());
    }
    for text in ledger.decisions().filter_map(|(_, decision)| unvalidated(ledger, &decision.action)) {
        add(LimitationKind::Unvalidated, text, Vec::new());
    }
    // After an edit was undone, the approval is that of an older snapshot.
    let approved = super::outcome::approval(ledger, loop_status).map(|approval| &approval.snapshot);
    let snapshots = || approved.into_iter().chain([newest]);
    let summarized: BTreeSet<String> = snapshots().flat_map(|snapshot| snapshot.summarized.clone()).collect();
    if !summarized.is_empty() {
        let files = Vec::from_iter(summarized);
        let more = if files.len() < LISTED { "" } else { ", and of any such files that this full list leaves out" };
        let text = format!("reviewers saw only the name and size of {}{more}", files.join(", "));
        add(LimitationKind::Summarized, text, files);
    }
    let left_out: BTreeSet<(Omission, &String)> =
        snapshots().flat_map(|snapshot| &snapshot.left_out).map(|left| (left.why, &left.path)).collect();
    for group in Vec::from_iter(left_out).chunk_by(|a, b| a.0 == b.0) {
        let files: Vec<String> = group.iter().map(|(_, path)| (*path).clone()).collect();
        add(
            LimitationKind::LeftOut,
            format!("left out {}: {}", join_truncated(&files), group[0].0.explanation()),
            files,
        );
    }
    let paths = &ledger.contract.paths;
    if !paths.is_empty() {
        add(LimitationKind::Scope, format!("only these paths were reviewed: {}", paths.join(", ")), paths.clone());
    }
    for ReviewerSpec { name, paths, .. } in coverage::reviewers_with_paths(ledger) {
        add(LimitationKind::Scope, format!("{name} reviews only these paths: {}", paths.join(", ")), paths.clone());
    }
    all
}

/// The limitation that a pass of the fixer leaves, if any.
fn unvalidated(ledger: &Ledger, action: &Action) -> Option<String> {
    let Action::Fix(pass) = action else { return None };
    let said = match (pass.validation, ledger.contract.checks.is_empty()) {
        _ if pass.size.files == 0 => return None,
        (Some(Validation::Passed), _) | (Some(Validation::NotRun) | None, false) => return None,
        (Some(Validation::Failed), _) => "said that the project's validation failed",
        (Some(Validation::NotRun), true) => "did not run the project's validation, and no check is configured",
        (None, true) => "did not say whether the project's validation passed, and no check is configured",
    };
    Some(format!("in pass {} the fixer {said}", pass.pass))
}
