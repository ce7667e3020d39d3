//! Whether an approval is the kind that `[gate]` asks for.

use super::Gate;
use crate::model::{ApprovalFacts, BackupReview};
use crate::util::Paths;

/// Why `[gate]` does not take an approval.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UnmetRequirement {
    /// Lists the files that too few reviewers read. The list is empty if no reviewer has `paths`.
    TooFewReviewers(Vec<String>),
    Reviewer(String),
    /// A backup reviewed in the place of a required reviewer.
    BackedUp(BackupReview),
    /// A required reviewer's `paths` in the loop left out these files.
    Narrowed(String, Vec<String>),
    /// The review that the gate needs was not submitted, or not signed, by one of this reviewer's `people`.
    Person(String),
    Check(String),
    AcceptedRisk,
    Carried,
}

fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|other| other.eq_ignore_ascii_case(name))
}

impl Gate<'_> {
    /// Whether the answer of [`unmet_requirement`](Self::unmet_requirement) depends on which files changed.
    pub(super) fn judges_by_file(&self, approval: &ApprovalFacts) -> bool {
        !approval.shares.is_empty()
            || self.required.iter().any(|(name, paths)| !paths.is_empty() && !has(&approval.reviewers, name))
    }

    /// `files` are those that the approval is to cover. Most approvals [need none](Self::judges_by_file).
    pub(super) fn unmet_requirement(&self, approval: &ApprovalFacts, files: &[&str]) -> Option<UnmetRequirement> {
        let gate = &self.policy;
        let lacking_check = gate.require_checks.iter().find(|name| !has(&approval.checks, name));
        self.lack_of_reviewers(approval, files)
            .or_else(|| self.lack_of_people(approval, files))
            .or(lacking_check.cloned().map(UnmetRequirement::Check))
            .or((approval.accepted_risk && !gate.allow_accepted_risk).then_some(UnmetRequirement::AcceptedRisk))
            .or((approval.carried && !gate.allow_carry).then_some(UnmetRequirement::Carried))
    }

    /// A reviewer that has `people` counts only if they submitted its review, and each review that this one builds on.
    fn lack_of_people(&self, approval: &ApprovalFacts, files: &[&str]) -> Option<UnmetRequirement> {
        let counts = |name: &String| {
            self.policy.people.iter().filter(|(other, _)| other.eq_ignore_ascii_case(name)).all(|(_, addresses)| {
                let mut submissions = approval.submissions.iter().filter(|it| it.reviewer == *name).peekable();
                submissions.peek().is_some() && submissions.all(|it| addresses.iter().any(|address| it.by.is(address)))
            })
        };
        let left_out = approval.readers().into_iter().find(|name| !counts(name))?;
        let mut counted = approval.clone();
        counted.reviewers.retain(counts);
        counted.backups.retain(|review| counts(&review.backup));
        self.lack_of_reviewers(&counted, files).map(|_| UnmetRequirement::Person(left_out.clone()))
    }

    fn lack_of_reviewers(&self, approval: &ApprovalFacts, files: &[&str]) -> Option<UnmetRequirement> {
        let (shares, wanted) = (&approval.shares, self.policy.min_reviewers.max(1));
        let shown = |name: &String| Paths::patterns_or_all(shares.get(name).map_or(&[], Vec::as_slice));
        let readers: Vec<(&String, Paths)> = approval.readers().into_iter().map(|name| (name, shown(name))).collect();
        let select = |is_lacking: &dyn Fn(&str) -> bool| {
            let mut lacking: Vec<String> =
                files.iter().filter(|file| is_lacking(file)).map(|&file| file.into()).collect();
            lacking.sort();
            lacking
        };
        for (name, paths) in &self.required {
            // A backup counts toward `min_reviewers` only.
            let reader = readers.iter().find(|(reader, _)| reader.eq_ignore_ascii_case(name));
            let reader = reader.filter(|_| has(&approval.reviewers, name));
            let required_files = Paths::patterns_or_all(paths);
            let unread =
                select(&|file| required_files.contains(file) && !reader.is_some_and(|(_, read)| read.contains(file)));
            let is_narrowed = shares.keys().any(|reviewer| reviewer.eq_ignore_ascii_case(name));
            let is_unmet = !unread.is_empty() || (paths.is_empty() && reader.is_none());
            let backed_up = approval.backups.iter().find(|review| review.reviewer.eq_ignore_ascii_case(name));
            if let Some(review) = backed_up.filter(|_| is_unmet) {
                return Some(UnmetRequirement::BackedUp(review.clone()));
            } else if is_narrowed && !unread.is_empty() {
                return Some(UnmetRequirement::Narrowed(name.clone(), unread));
            } else if is_unmet {
                return Some(UnmetRequirement::Reviewer(name.clone()));
            }
        }
        if shares.is_empty() {
            return (readers.len() < wanted).then_some(UnmetRequirement::TooFewReviewers(Vec::new()));
        }
        let lacking = select(&|file| readers.iter().filter(|(_, read)| read.contains(file)).count() < wanted);
        (!lacking.is_empty()).then_some(UnmetRequirement::TooFewReviewers(lacking))
    }
}
