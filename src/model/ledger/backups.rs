//! When a backup stands in for a reviewer that could not be reached.
//!
//! `codex` has the backup `claude`, and runs out of quota. Its failure is recorded, and `claude` is asked in the same
//! round. The review and its findings are claude's own, so the usual rules say who can close what. The loop then does
//! not wait for codex on this code, unless codex has a finding to answer for. On other code, codex is asked first again.
//!
//! A backup is no second chance: it never stands in for a reviewer that said anything about the code, readable or not.

use std::collections::{BTreeMap, HashMap};

use crate::model::{Candidate, Change, Ledger, RecordedReview, ReviewerSpec, coverage};

#[derive(Debug, Clone, Default)]
pub struct Backups {
    /// Every backup that was named, but for those that joined the loop or were replaced. One stays here when its
    /// reviewer leaves, as it may have findings to answer for.
    pub specs: Vec<ReviewerSpec>,
    /// By reviewer, how it fared on each change.
    attempts: BTreeMap<String, HashMap<Change, Attempt>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Attempt {
    /// It failed without a word, by the event at this position.
    Unreached(usize),
    Replied,
}

/// A backup whose review took the place of another's.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct BackupReview {
    pub backup: String,
    pub reviewer: String,
}

impl Backups {
    pub(super) fn of(reviewers: &[ReviewerSpec]) -> Self {
        let mut backups = Self::default();
        reviewers.iter().for_each(|spec| backups.add(spec, reviewers));
        backups
    }

    /// Takes in the backup of `spec`. One reviewer never counts twice, so none of the loop's `reviewers` is a backup.
    pub(super) fn add(&mut self, spec: &ReviewerSpec, reviewers: &[ReviewerSpec]) {
        let Some(backup) = &spec.backup else { return };
        if !reviewers.iter().chain(&self.specs).any(|other| other.name.eq_ignore_ascii_case(&backup.name)) {
            self.specs.push(ReviewerSpec { paths: Vec::new(), backup: None, ..(**backup).clone() });
        }
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.specs.retain(|spec| !spec.name.eq_ignore_ascii_case(name));
    }

    pub(super) fn note_reply(&mut self, reviewer: &str, change: &Change) {
        self.attempts.entry(reviewer.to_owned()).or_default().insert(change.clone(), Attempt::Replied);
    }

    pub(super) fn note_unreached(&mut self, reviewer: &str, change: &Change, event: usize) {
        let attempts = self.attempts.entry(reviewer.to_owned()).or_default();
        if attempts.get(change) != Some(&Attempt::Replied) {
            attempts.insert(change.clone(), Attempt::Unreached(event));
        }
    }

    /// The reviewer is asked again, so only a new failure lets its backup stand in. `was_seen` tells the earlier
    /// failures from those in another clone at the same time.
    pub(super) fn note_asked(&mut self, reviewer: &str, candidate: &Candidate, was_seen: impl Fn(usize) -> bool) {
        let Some(attempts) = self.attempts.get_mut(reviewer) else { return };
        for change in changes(candidate) {
            if matches!(attempts.get(change), Some(&Attempt::Unreached(event)) if was_seen(event)) {
                attempts.remove(change);
            }
        }
    }

    fn was_unreached(&self, reviewer: &str, candidate: &Candidate) -> bool {
        let attempts = || changes(candidate).filter_map(|change| self.attempts.get(reviewer)?.get(change));
        attempts().next().is_some() && attempts().all(|attempt| *attempt != Attempt::Replied)
    }
}

fn changes(candidate: &Candidate) -> impl Iterator<Item = &Change> {
    candidate.replays.iter().chain([&candidate.change])
}

impl Ledger {
    /// The backup that this reviewer names, if it can stand in at all.
    pub fn backup_of(&self, reviewer: &str) -> Option<&ReviewerSpec> {
        let named = self.contract.reviewers.iter().find(|spec| spec.name == reviewer)?.backup.as_ref()?;
        self.backups.specs.iter().find(|spec| spec.name == named.name)
    }

    /// The loop's backups, whether or not they ever stood in.
    pub fn backups(&self) -> &[ReviewerSpec] {
        &self.backups.specs
    }

    pub fn is_backup(&self, name: &str) -> bool {
        self.backups.specs.iter().any(|spec| spec.name == name)
    }

    /// The reviewer in whose place this backup is asked about the candidate. Of several, it is the first.
    pub fn stands_in_for(&self, backup: &str, candidate: &Candidate) -> Option<&str> {
        self.contract.reviewers.iter().map(|spec| spec.name.as_str()).find(|name| {
            self.backup_of(name).is_some_and(|spec| spec.name == backup)
                && self.backups.was_unreached(name, candidate)
                && !coverage::is_spared(self, name, candidate)
                && self.covering_reviews(name, candidate).is_empty()
        })
    }

    /// The backup that is asked about the candidate in this reviewer's place.
    pub fn standing_in(&self, reviewer: &str, candidate: &Candidate) -> Option<&ReviewerSpec> {
        self.backup_of(reviewer).filter(|backup| self.stands_in_for(&backup.name, candidate) == Some(reviewer))
    }

    /// The reviews of the candidate that its backup gave in this reviewer's place.
    pub(super) fn reviews_in_place_of(&self, reviewer: &str, candidate: &Candidate) -> Vec<&RecordedReview> {
        let backup = self.standing_in(reviewer, candidate);
        backup.map(|backup| self.covering_reviews(&backup.name, candidate)).unwrap_or_default()
    }

    /// The backups that have reviewed the candidate in another's place.
    pub fn backup_reviews(&self, candidate: &Candidate) -> Vec<BackupReview> {
        let review = |backup: &ReviewerSpec| {
            let reviewer = self.stands_in_for(&backup.name, candidate)?.to_owned();
            let has_reviewed = !self.covering_reviews(&backup.name, candidate).is_empty();
            has_reviewed.then(|| BackupReview { backup: backup.name.clone(), reviewer })
        };
        self.backups.specs.iter().filter_map(review).collect()
    }
}
