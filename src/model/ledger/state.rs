//! Where a loop stands: computed from its ledger and the candidate, never stored.

use std::collections::BTreeSet;

use super::check_results;
use crate::model::{Approval, Candidate, Finding, FindingKey, Ledger, RecordedReview, Snapshot, Verdict, coverage};
use crate::string_enum::string_enum;

string_enum! {
    pub enum State {
        /// The work at hand has no loop.
        None = "none",
        Abandoned = "abandoned",
        Delivered = "delivered",
        Converged = "converged",
        Accepted = "accepted",
        ChecksFailed = "checks-failed",
        Incomplete = "incomplete",
        Stuck = "stuck",
        Plateau = "plateau",
        Exhausted = "exhausted",
        NeedsFixes = "needs-fixes",
        NeedsReview = "needs-review",
    }
}

/// What `round` may do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RoundAction {
    /// Nothing. The same code is not sent to the reviewers again in the hope of another answer.
    Wait,
    /// Run the checks, and then ask for the next action again.
    Check,
    /// Record that the rules are met.
    Confirm,
    Ask(RoundPlan),
}

/// A round, new or resumed, and whom it asks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoundPlan {
    pub number: u32,
    pub reviewers: Vec<String>,
}

impl Ledger {
    /// The state, but for `delivered` and `none`, which need the target's history.
    pub fn state(&self, candidate: &Candidate) -> State {
        if self.abandoned.is_some() {
            State::Abandoned
        } else if self.rules_are_met(candidate) {
            if self.approval_of(candidate).is_none() {
                State::NeedsReview
            } else if self.finding_index.risks_taken.is_empty() {
                State::Converged
            } else {
                State::Accepted
            }
        } else if check_results::failed(self, candidate).next().is_some() {
            State::ChecksFailed
        } else {
            self.review_state(candidate)
        }
    }

    /// The state when the checks are no obstacle.
    fn review_state(&self, candidate: &Candidate) -> State {
        let (due, missing) = (self.reviewers_due(candidate), self.missing(candidate));
        // A round that has begun may end. Asking again after a failure spends no round, but it does spend tokens.
        let has_failed =
            |name: &String| self.latest_review(name, candidate).is_some_and(|it| it.review.failure().is_some());
        if self.is_out_of_tokens() && missing.iter().any(has_failed) {
            State::Exhausted
        } else if !missing.is_empty() {
            State::Incomplete
        } else if self.stuck(candidate).next().is_some() || (due.is_empty() && self.only_linters_are_disputed()) {
            State::Stuck
        } else if self.has_plateaued(candidate) {
            State::Plateau
        } else if due.is_empty() && self.blocking().next().is_none() {
            State::NeedsReview
        } else if self.is_budget_spent() {
            State::Exhausted
        } else if due.is_empty() {
            State::NeedsFixes
        } else {
            State::NeedsReview
        }
    }

    fn only_linters_are_disputed(&self) -> bool {
        self.blocking().next().is_some() && self.linter_disputes().count() == self.blocking().count()
    }

    /// `checked` says that the checks have just run on this candidate.
    pub fn next_round_action(&self, candidate: &Candidate, checked: bool) -> RoundAction {
        match self.state(candidate) {
            State::ChecksFailed | State::Incomplete | State::NeedsReview if !checked => RoundAction::Check,
            State::Converged | State::Accepted | State::NeedsFixes
                if !checked && check_results::is_unchecked(self, candidate) =>
            {
                RoundAction::Check
            }
            State::NeedsReview if self.rules_are_met(candidate) => RoundAction::Confirm,
            // A round began on an edit that was then undone.
            State::Converged | State::Accepted if self.settled().is_none() => {
                if checked {
                    RoundAction::Confirm
                } else {
                    RoundAction::Check
                }
            }
            State::Incomplete | State::NeedsReview => RoundAction::Ask(self.plan_round(candidate)),
            State::None
            | State::Abandoned
            | State::Delivered
            | State::Converged
            | State::Accepted
            | State::ChecksFailed
            | State::Stuck
            | State::Plateau
            | State::Exhausted
            | State::NeedsFixes => RoundAction::Wait,
        }
    }

    /// The round that would run on this candidate, if the state let one.
    pub fn plan_round(&self, candidate: &Candidate) -> RoundPlan {
        let (missing, mut reviewers) = (self.missing(candidate), self.reviewers_due(candidate));
        match self.round_on(candidate).filter(|_| !missing.is_empty()) {
            Some(round) => {
                // A dispute that was made since waits for a round of its own.
                reviewers.retain(|name| missing.contains(name) || !self.has_seen(name, candidate));
                RoundPlan { number: self.rounds[round].number, reviewers }
            }
            None => RoundPlan { number: self.last_round_number().saturating_add(1), reviewers },
        }
    }

    pub fn approval_of(&self, candidate: &Candidate) -> Option<&Approval> {
        self.approvals
            .iter()
            .rev()
            .take_while(|approval| approval.is_valid)
            .find(|approval| candidate.counts_as(&approval.snapshot))
    }

    /// Nothing blocks, every file has a reviewer, every reviewer is content with this candidate, and its checks passed.
    pub fn rules_are_met(&self, candidate: &Candidate) -> bool {
        self.blocking().next().is_none()
            && coverage::is_covered(self, candidate)
            && self.reviewers_due(candidate).is_empty()
            && self.contract.checks.iter().all(|check_spec| {
                check_results::run_for(self, &check_spec.name, candidate).is_some_and(|run| !run.blocks())
            })
    }

    pub fn stuck<'a>(&'a self, candidate: &'a Candidate) -> impl Iterator<Item = &'a Finding> {
        self.blocking().filter(|finding| finding.is_stuck(candidate))
    }

    pub fn has_seen(&self, reviewer: &str, candidate: &Candidate) -> bool {
        coverage::is_spared(self, reviewer, candidate)
            || self.newest_reviews(reviewer).any(|review| review.covers(candidate))
            || !self.reviews_in_place_of(reviewer, candidate).is_empty()
    }

    /// The reviewers that have something to say on this candidate, in the contract's order, and then the backups.
    pub fn reviewers_due(&self, candidate: &Candidate) -> Vec<String> {
        let names = self.reviewers_and_backups().map(|spec| &spec.name);
        names.filter(|name| self.is_needed(name, candidate) && self.is_due(name, candidate)).cloned().collect()
    }

    /// Whether an approval of this candidate depends on what this reviewer says.
    pub fn is_needed(&self, reviewer: &str, candidate: &Candidate) -> bool {
        // Nobody else can close its findings, nor vouch for a fix that only other code has.
        let has_findings_beside = |reviews: &[&RecordedReview]| {
            let is_theirs = |finding: &Finding| finding.reviewer == reviewer;
            self.blocking().any(is_theirs) || (!reviews.is_empty() && self.cleared_elsewhere(reviews).any(is_theirs))
        };
        if self.is_backup(reviewer) {
            let reviews = self.reviewers_and_backups().flat_map(|spec| self.covering_reviews(&spec.name, candidate));
            return self.stands_in_for(reviewer, candidate).is_some() || has_findings_beside(&Vec::from_iter(reviews));
        }
        let in_its_place = self.reviews_in_place_of(reviewer, candidate);
        !coverage::is_spared(self, reviewer, candidate)
            && (in_its_place.is_empty() || has_findings_beside(&in_its_place))
    }

    fn is_due(&self, reviewer: &str, candidate: &Candidate) -> bool {
        let reviews = self.covering_reviews(reviewer, candidate);
        let is_theirs = |finding: &&Finding| finding.reviewer == reviewer;
        let blocking = || self.blocking().filter(is_theirs);
        let mut risks_taken = self.finding_index.risks_taken.iter().map(|&index| &self.findings[index]);
        let objects = reviews.iter().any(|review| review.verdict() != Some(Verdict::Approve));
        // The fix for a finding may lie outside the `paths` of its reviewer.
        let is_edited = || {
            let mut read = reviews.iter().flat_map(|review| review.carried_to.iter().chain([&review.snapshot]));
            !read.any(|snapshot| candidate.counts_as(snapshot))
        };
        // While anything blocks, the code is about to change, and the reviewer is asked then.
        let has_criteria_to_judge = || {
            self.blocking().next().is_none()
                && !self.is_linter(reviewer)
                && !reviews.iter().any(|review| self.knew_the_criteria(review))
        };
        reviews.is_empty()
            || has_criteria_to_judge()
            || blocking().any(|finding| self.awaits_answer(finding))
            || (blocking().next().is_some() && is_edited())
            || self.cleared_elsewhere(&reviews).any(|finding| is_theirs(&finding))
            || (objects && blocking().next().is_none() && !risks_taken.any(|finding| is_theirs(&finding)))
    }

    /// The findings that were resolved or lowered on other code than these reviews read, by events that they had not
    /// seen. Another clone may then hold a fix that this candidate lacks.
    fn cleared_elsewhere<'a>(&'a self, reviews: &'a [&RecordedReview]) -> impl Iterator<Item = &'a Finding> {
        let first_unseen = reviews.iter().map(|review| self.causality.first_unseen(review.briefed)).max().unwrap_or(0);
        let recent = &self.finding_index.cleared
            [self.finding_index.cleared.partition_point(|&(event, _)| event < first_unseen)..];
        let is_known = |&(event, snapshot): &(usize, &Snapshot)| {
            reviews
                .iter()
                .any(|review| self.causality.has_seen(review.briefed, event) || review.snapshot.has_code_of(snapshot))
        };
        recent.iter().map(|&(_, index)| &self.findings[index]).filter(move |finding| {
            let resolutions = finding.resolving_events();
            !resolutions.is_empty() && !resolutions.iter().any(is_known)
        })
    }

    /// Those whom the round on this candidate asked, and still waits for.
    pub fn missing(&self, candidate: &Candidate) -> Vec<String> {
        let Some(round) = self.round_on(candidate).map(|round| &self.rounds[round]) else {
            return Vec::new();
        };
        let due = self.reviewers_due(candidate).into_iter();
        due.filter(|name| round.asked.contains(name) && !round.answered.contains(name)).collect()
    }

    fn has_plateaued(&self, candidate: &Candidate) -> bool {
        let mut rounds = self.spent_rounds().rev();
        let (true, Some(last), Some(before)) = (self.contract.policy.plateau, rounds.next(), rounds.next()) else {
            return false;
        };
        let blocking: BTreeSet<FindingKey> = self.blocking().map(|finding| finding.key.clone()).collect();
        !blocking.is_empty()
            && last.left == blocking
            && before.left == blocking
            && self.contract.reviewers.iter().all(|spec| self.has_seen(&spec.name, candidate))
    }
}
