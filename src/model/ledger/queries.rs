//! Looks up snapshots, rounds, reviews, findings and the budget in a ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::check_results;
use crate::error::{UserError, refuse};
use crate::hint::tool;
use crate::model::{
    Approval, Body, Candidate, Change, Decision, Event, EventId, Finding, FindingKey, IssuedBrief, Ledger, PartReply,
    RecordedReview, ReviewerSpec, Round, RoundStart, Snapshot,
};
use crate::util::{join_truncated, short};

impl Ledger {
    /// The clock and the parents of the next event.
    pub fn next_stamp(&self) -> (u64, Vec<EventId>) {
        (self.events.last().map_or(1, |event| event.clock.saturating_add(1)), self.tips.iter().cloned().collect())
    }

    pub fn snapshot(&self, id: &EventId) -> Option<&Rc<Snapshot>> {
        self.snapshot_of.get(id)
    }

    pub(in crate::model) fn review(&self, id: &EventId) -> Option<&RecordedReview> {
        let index = self.reviews.binary_search_by_key(self.position_of.get(id)?, |review| review.position).ok()?;
        Some(&self.reviews[index])
    }

    pub(in crate::model) fn round_numbered(&self, number: u32, candidate: &Candidate) -> Option<usize> {
        let changes = candidate.replays.iter().chain([&candidate.change]);
        changes.filter_map(|change| self.round_at.get(&(number, change.clone())).copied()).max()
    }

    /// The round that a review of this candidate can still join: the latest, or else the last that counted.
    pub fn round_on(&self, candidate: &Candidate) -> Option<usize> {
        let latest = self.latest_round.filter(|&round| candidate.counts_as(&self.rounds[round].snapshot));
        let counted = |round: &usize| !self.rounds[*round].answered.is_empty();
        latest.or_else(|| self.round_numbered(self.last_number, candidate).filter(counted))
    }

    /// The fold refuses a loop that has no snapshot, so there always is one.
    pub fn newest_snapshot(&self) -> &Rc<Snapshot> {
        &self.snapshots[self.snapshots.len() - 1]
    }

    /// The newest snapshot, unless the base or the paths were amended after it.
    pub fn snapshot_in_current_scope(&self) -> Option<&Rc<Snapshot>> {
        self.snapshots.last().filter(|newest| self.last_scope_change < self.position_of.get(&newest.id).copied())
    }

    /// The earlier changes to test a candidate against: being a clean replay of any other would change no answer.
    pub fn replay_candidates(&self) -> Vec<&Change> {
        let reviews = self.newest_reviews.values().flatten().map(|&index| &self.reviews[index]);
        let snapshots = reviews
            .flat_map(|review| review.carried_to.last().into_iter().chain([&review.snapshot]))
            .chain(self.latest_round.map(|round| &self.rounds[round].snapshot))
            .chain(self.approvals.last().map(|approval| &approval.snapshot))
            .chain(self.snapshots.last());
        let mut changes = Vec::new();
        for snapshot in snapshots {
            if !changes.contains(&snapshot.change()) {
                changes.push(snapshot.change());
            }
        }
        changes
    }

    /// The newest approval, while it stands and no round has begun since.
    pub fn settled(&self) -> Option<&Approval> {
        self.approvals.last().filter(|approval| approval.is_valid && !self.begun_since_approval)
    }

    /// The settled approval, unless the base or the paths were amended so that the loop is about another change.
    pub fn settled_in_current_scope(&self) -> Option<&Approval> {
        let (approval, Some(amended)) = (self.settled()?, self.last_scope_change) else { return self.settled() };
        let mut since = self.snapshots.iter().filter(|snapshot| self.position_of.get(&snapshot.id) > Some(&amended));
        since.any(|snapshot| snapshot.candidate.counts_as(&approval.snapshot)).then_some(approval)
    }

    pub fn reviewers_and_backups(&self) -> impl Iterator<Item = &ReviewerSpec> {
        self.contract.reviewers.iter().chain(self.backups())
    }

    /// One of the loop's reviewers, or a backup.
    pub fn reviewer(&self, name: &str) -> Option<&ReviewerSpec> {
        self.reviewers_and_backups().find(|spec| spec.name == name)
    }

    pub fn require_reviewer(&self, name: &str) -> Result<&ReviewerSpec, UserError> {
        let specs: Vec<&ReviewerSpec> = self.reviewers_and_backups().collect();
        if let Some(spec) =
            self.reviewer(name).or_else(|| specs.iter().copied().find(|spec| spec.name.eq_ignore_ascii_case(name)))
        {
            return Ok(spec);
        }
        let names = join_truncated(&specs.iter().map(|spec| &spec.name).collect::<Vec<_>>());
        refuse!(
            "{name} does not review this loop, whose reviewers are: {names}",
            "name one of those, or have a person run ",
            tool!(Amend, "--add", name, "-m WHY")
        )
    }

    pub fn finding_by_key(&self, key: &FindingKey) -> Option<&Finding> {
        self.finding_of.get(key).map(|&index| &self.findings[index])
    }

    /// This loop's copy of another loop's finding. A reviewer can raise a finding again in other words, which may name
    /// another defect. So a copy counts only if it has had the title that the finding has now.
    pub fn copy_of(&self, finding: &Finding) -> Option<&Finding> {
        let mut copies = self.findings.iter().filter(|copy| copy.key.original() == finding.key.original());
        copies.find(|copy| copy.titles.contains(&finding.text.title))
    }

    pub fn finding(&self, id: &str) -> Result<&Finding, UserError> {
        let exact = self.finding_named.get(id).map(|&index| &self.findings[index]);
        match exact.or_else(|| self.findings.iter().find(|finding| finding.id.eq_ignore_ascii_case(id))) {
            Some(finding) => Ok(finding),
            None => refuse!("this loop has no finding {id}", tool!(Status), " lists the findings"),
        }
    }

    pub fn findings_of<'a>(&'a self, reviewer: &'a str) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(move |finding| finding.reviewer == reviewer)
    }

    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.finding_index.blocking.iter().map(|&index| &self.findings[index])
    }

    /// Whether the reviewer is a linter, which says the same of the same code whatever the author answers.
    pub fn is_linter(&self, reviewer: &str) -> bool {
        self.newest_reviews(reviewer).any(|review| review.review.old_diagnostics.is_some())
    }

    /// Whether a reviewer's last two attempts on this candidate failed in the same way.
    pub fn repeats_failure(&self, reviewer: &str, candidate: &Candidate) -> bool {
        let attempts =
            self.reviews.iter().rev().filter(|it| it.review.reviewer == reviewer && candidate.is(&it.snapshot));
        let failures: Vec<_> = attempts.take(2).filter_map(|attempt| attempt.review.failure()).collect();
        matches!(failures[..], [last, before] if last == before)
    }

    /// The disputed findings of linters. Only an edit or a person can move them.
    pub fn linter_disputes(&self) -> impl Iterator<Item = &Finding> {
        self.blocking().filter(|finding| finding.dispute().is_some() && self.is_linter(&finding.reviewer))
    }

    /// The finding's reviewer has something to answer though the code is the same.
    pub fn awaits_answer(&self, finding: &Finding) -> bool {
        if self.is_linter(&finding.reviewer) { finding.needs_second_look() } else { finding.awaits_reviewer() }
    }

    pub fn newest_reviews(&self, reviewer: &str) -> impl Iterator<Item = &RecordedReview> {
        self.newest_reviews.get(reviewer).into_iter().flatten().map(|&index| &self.reviews[index])
    }

    /// Those of a reviewer's newest reviews that hold for this candidate.
    pub fn covering_reviews(&self, reviewer: &str, candidate: &Candidate) -> Vec<&RecordedReview> {
        self.newest_reviews(reviewer).filter(|review| review.covers(candidate)).collect()
    }

    /// Whether this review's brief had every criterion that the plan now gives reviewers to judge.
    pub(in crate::model) fn knew_the_criteria(&self, review: &RecordedReview) -> bool {
        self.last_new_criterion.is_none_or(|place| self.causality.has_seen(review.briefed, place))
    }

    /// A reviewer's review of this candidate; while a round waits for one or a backup stands in, its last failed attempt.
    pub fn latest_review(&self, reviewer: &str, candidate: &Candidate) -> Option<&RecordedReview> {
        if self.missing(candidate).iter().any(|name| name == reviewer) {
            let round = self.round_on(candidate)?;
            return self.reviews.iter().rfind(|review| review.review.reviewer == reviewer && review.round == round);
        }
        if self.standing_in(reviewer, candidate).is_some() {
            return self.reviews.iter().rfind(|it| it.review.reviewer == reviewer && it.review.failure().is_some());
        }
        self.covering_reviews(reviewer, candidate).into_iter().max_by_key(|review| review.verdict())
    }

    /// Those of these untracked files that appeared or changed while a check ran, by the check's name.
    pub fn left_by_checks<'a>(&'a self, untracked: &[String]) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
        let mut left: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (_, run) in check_results::runs(self) {
            for path in run.disturbed.iter().filter(|path| untracked.contains(path)) {
                left.entry(&run.name).or_default().insert(path);
            }
        }
        left
    }

    /// Every decision, oldest first.
    pub fn decisions(&self) -> impl DoubleEndedIterator<Item = (&Rc<Event>, &Decision)> {
        self.events
            .iter()
            .filter_map(|event| if let Body::Decision(decision) = &event.body { Some((event, decision)) } else { None })
    }

    /// The briefs that were printed for a manual reviewer since the last one that it answered, oldest first.
    pub fn unanswered_briefs<'a>(&'a self, reviewer: &str) -> Vec<(&'a Rc<Event>, &'a RoundStart, &'a IssuedBrief)> {
        // A brief that was printed twice in one round gets one reply.
        let answered = |position: usize| {
            let round = self.round_of.get(&self.events[position].id);
            self.newest_reviews(reviewer).any(|review| {
                self.causality
                    .has_seen(if round == Some(&review.round) { review.position } else { review.briefed }, position)
            })
        };
        let printed = self.events.iter().enumerate().filter_map(|(position, event)| {
            let Body::Round(start) = &event.body else { return None };
            let printed = start.issued.as_ref()?;
            (printed.assignment.reviewer == reviewer && !answered(position)).then_some((event, start, printed))
        });
        printed.collect()
    }

    /// The last of those briefs, if an earlier one is of other code: a reply must then say which it answers.
    pub fn ambiguous_brief_id(&self, reviewer: &str) -> Option<&str> {
        let briefs = self.unanswered_briefs(reviewer);
        let change = |start: &RoundStart| self.snapshot(&start.snapshot).map(|snapshot| snapshot.change());
        let (last, start, _) = briefs.last()?;
        briefs.iter().any(|(_, other, _)| change(other) != change(start)).then(|| short(&last.id))
    }

    /// The replies to parts of a split brief on this candidate, since the reviewer's last readable review.
    pub fn parts_of_failed_attempts(&self, reviewer: &str, candidate: &Candidate) -> Vec<&PartReply> {
        let since = self.newest_reviews(reviewer).map(|review| review.position).max().unwrap_or(0);
        let is_on_candidate = |part: &PartReply| {
            self.round_of.get(&part.round).is_some_and(|&round| candidate.is(&self.rounds[round].snapshot))
        };
        let parts = self.events[since..]
            .iter()
            .filter_map(|event| if let Body::Part(part) = &event.body { Some(part) } else { None });
        parts.filter(|part| part.reviewer == reviewer && is_on_candidate(part)).collect()
    }

    /// The changed lines outside tests at the budget's first round, if `now` has outgrown them.
    pub fn lines_before_growth(&self, now: &Snapshot) -> Option<u64> {
        let first = self.spent_rounds().next()?.snapshot.lines_outside_tests();
        let growth = now.lines_outside_tests().saturating_sub(first);
        (growth > 20 && growth > first / 2).then_some(first)
    }

    /// The rounds that count against the present budget.
    pub fn spent_rounds(&self) -> impl DoubleEndedIterator<Item = &Round> {
        self.budget.spent.iter().map(|&index| &self.rounds[index])
    }

    pub fn rounds_used(&self) -> u32 {
        u32::try_from(self.budget.spent.len()).unwrap_or(u32::MAX)
    }

    pub fn rounds_allowed(&self) -> u32 {
        let policy = &self.contract.policy;
        let at_risk = self.blocking().any(|finding| finding.is_risky());
        let rounds = if at_risk { policy.risk_rounds.max(policy.rounds) } else { policy.rounds };
        rounds.saturating_add(self.budget.granted).max(self.budget.minimum)
    }

    pub fn is_budget_spent(&self) -> bool {
        (self.settled().is_none() && self.rounds_used() >= self.rounds_allowed()) || self.is_out_of_tokens()
    }

    /// The reported tokens that count against the present budget.
    pub fn tokens_used(&self) -> u64 {
        self.budget.tokens
    }

    /// Reported usage has passed `max_tokens`, and no round that a person granted since is left.
    pub fn is_out_of_tokens(&self) -> bool {
        self.settled().is_none()
            && self.budget.has_passed(self.contract.policy.max_tokens)
            && self.rounds_used() >= self.budget.rounds_past_max_tokens
    }

    /// The number of the last round that counted; 0 before the first.
    pub fn last_round_number(&self) -> u32 {
        self.last_number
    }
}
