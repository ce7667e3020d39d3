//! Everything that a loop's events add up to, and the questions asked of it.

pub mod apply;
pub mod apply_decision;
pub mod apply_finding;
mod budget;
mod causality;
pub mod check_results;
pub mod concurrent;
pub mod state;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::{
    Body, Candidate, Change, Contract, Decision, DiffSize, Event, EventId, Finding, FindingKey, IssuedBrief, PartReply,
    Review, ReviewerSpec, RoundStart, Snapshot, TreeId, Verdict,
};
use crate::error::{UserError, refuse};
use crate::hint::tool;
use crate::util::{join_truncated, short};
use apply_finding::FindingIndex;
use budget::Budget;
use causality::Causality;

#[derive(Debug, Clone)]
pub struct Ledger {
    /// With every amendment applied.
    pub contract: Contract,
    /// In order. Other parts of the ledger name an event by its place here.
    pub events: Vec<Rc<Event>>,
    pub snapshots: Vec<Rc<Snapshot>>,
    pub rounds: Vec<Round>,
    pub reviews: Vec<RecordedReview>,
    pub findings: Vec<Finding>,
    pub approvals: Vec<Approval>,
    pub abandoned: Option<Rc<Event>>,
    pub followed_by: BTreeSet<String>,
    /// A material finding was raised at some time, which ends the approvals of the loops that this one follows.
    pub ever_blocked: bool,
    pub(super) place_of: HashMap<EventId, usize>,
    pub(super) tips: BTreeSet<EventId>,
    pub(super) order: Causality,
    pub(super) snapshot_of: HashMap<EventId, Rc<Snapshot>>,
    pub round_of: HashMap<EventId, usize>,
    pub(super) finding_of: HashMap<FindingKey, usize>,
    pub(super) finding_named: HashMap<String, usize>,
    /// For each reviewer, the readable reviews that no later one of theirs knew of.
    pub(super) newest_reviews: BTreeMap<String, Vec<usize>>,
    pub(super) check_runs: Vec<(Rc<Snapshot>, Rc<Event>)>,
    /// By tree and check: the failures that stand, each with its event's place.
    pub(super) failures: BTreeMap<(TreeId, String), Vec<Failed>>,
    pub(super) replaced_by: HashMap<String, String>,
    /// The last amendment of the base or the paths.
    pub(super) reshaped: Option<usize>,
    pub(super) begun_since_approval: bool,
    pub(super) budget: Budget,
    pub(super) tally: FindingIndex,
    pub(super) round_at: HashMap<(u32, Change), usize>,
    /// The round that was last begun or resumed. After an edit was undone, it is not the last in `rounds`.
    pub(super) latest_round: Option<usize>,
    pub(super) last_number: u32,
}

type Failed = (usize, Rc<Snapshot>);

#[derive(Debug, Clone)]
pub struct Round {
    pub number: u32,
    pub snapshot: Rc<Snapshot>,
    pub asked: BTreeSet<String>,
    /// Those whose review was readable. With one, the round counts against the budget.
    pub answered: BTreeSet<String>,
    /// The findings that blocked after its last review.
    pub left: BTreeSet<FindingKey>,
}

/// A review, readable or not, in its place in the loop.
#[derive(Debug, Clone)]
pub struct RecordedReview {
    pub event: Rc<Event>,
    pub review: Review,
    /// Its index in `Ledger::rounds`.
    pub round: usize,
    pub snapshot: Rc<Snapshot>,
    /// The snapshots that its approval was carried to.
    pub carried_to: Vec<Rc<Snapshot>>,
    pub(super) place: usize,
    pub(super) briefed: usize,
    pub(super) unsigned: bool,
}

impl RecordedReview {
    pub fn verdict(&self) -> Option<Verdict> {
        self.review.judgement().map(|judgement| judgement.verdict)
    }

    pub fn covers(&self, candidate: &Candidate) -> bool {
        [&self.snapshot].into_iter().chain(self.carried_to.iter().rev()).any(|from| self.extends(from, candidate))
    }

    /// The patterns of the files that its reviewer was shown. Empty means all.
    pub fn paths(&self) -> &[String] {
        self.snapshot.candidate.coverage.share(&self.review.reviewer).map_or(&[], |share| &share.paths)
    }

    /// Whether this review, if it holds for `from`, holds for the candidate. A clean replay is not enough for a reviewer
    /// with `paths`, as a rebase over a rename can bring it a file that it never saw.
    pub(super) fn extends(&self, from: &Snapshot, candidate: &Candidate) -> bool {
        match candidate.coverage.share(&self.review.reviewer) {
            Some(share) => share.paths == self.paths() && (candidate.is(from) || share.same_as.contains(from.change())),
            None => self.paths().is_empty() && candidate.counts_as(from),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Approval {
    pub snapshot: Rc<Snapshot>,
    /// Without those whose `paths` the change does not touch.
    pub reviewers: Vec<String>,
    /// The checks that passed, or that the change gave no cause to run.
    pub checks: Vec<String>,
    pub accepted_risk: bool,
    pub carried: bool,
    /// As far as this loop knows: a finding in a loop that follows it also ends it.
    pub stands: bool,
}

impl Ledger {
    /// The clock and the parents of the next event.
    pub fn next_stamp(&self) -> (u64, Vec<EventId>) {
        (self.events.last().map_or(1, |event| event.clock.saturating_add(1)), self.tips.iter().cloned().collect())
    }

    pub fn snapshot(&self, id: &EventId) -> Option<&Rc<Snapshot>> {
        self.snapshot_of.get(id)
    }

    pub(super) fn review(&self, id: &EventId) -> Option<&RecordedReview> {
        let index = self.reviews.binary_search_by_key(self.place_of.get(id)?, |review| review.place).ok()?;
        Some(&self.reviews[index])
    }

    pub(super) fn round_numbered(&self, number: u32, candidate: &Candidate) -> Option<usize> {
        let changes = candidate.replays.iter().chain([&candidate.change]);
        changes.filter_map(|change| self.round_at.get(&(number, change.clone())).copied()).max()
    }

    /// The round that a review of this candidate can still join: the latest, or else the last that counted.
    pub fn round_on(&self, candidate: &Candidate) -> Option<usize> {
        let latest = self.latest_round.filter(|&round| candidate.counts_as(&self.rounds[round].snapshot));
        let counted = |round: &usize| !self.rounds[*round].answered.is_empty();
        latest.or_else(|| self.round_numbered(self.last_number, candidate).filter(counted))
    }

    /// The fold refuses a loop without one.
    pub fn newest_snapshot(&self) -> &Rc<Snapshot> {
        &self.snapshots[self.snapshots.len() - 1]
    }

    /// The newest snapshot, unless the base or the paths were amended after it.
    pub fn snapshot_in_current_scope(&self) -> Option<&Rc<Snapshot>> {
        self.snapshots.last().filter(|newest| self.reshaped < self.place_of.get(&newest.id).copied())
    }

    /// The changes that the rules would like to know a candidate to be a replay of.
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
        self.approvals.last().filter(|approval| approval.stands && !self.begun_since_approval)
    }

    pub fn reviewer(&self, name: &str) -> Option<&ReviewerSpec> {
        self.contract.reviewers.iter().find(|seat| seat.name == name)
    }

    pub fn require_reviewer(&self, name: &str) -> Result<&ReviewerSpec, UserError> {
        let seats = &self.contract.reviewers;
        if let Some(seat) =
            self.reviewer(name).or_else(|| seats.iter().find(|seat| seat.name.eq_ignore_ascii_case(name)))
        {
            return Ok(seat);
        }
        let names = join_truncated(&seats.iter().map(|seat| &seat.name).collect::<Vec<_>>());
        refuse!(
            "{name} does not review this loop, whose reviewers are: {names}",
            "name one of those, or have a person run ",
            tool!(Amend, "--add", name, "-m WHY")
        )
    }

    pub fn finding_by_key(&self, key: &FindingKey) -> Option<&Finding> {
        self.finding_of.get(key).map(|&index| &self.findings[index])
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
        self.tally.blocking.iter().map(|&index| &self.findings[index])
    }

    /// A linter says the same of the same code, whatever the author answers.
    pub fn is_linter(&self, reviewer: &str) -> bool {
        self.newest_reviews(reviewer).any(|review| review.review.old_diagnostics.is_some())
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

    /// A reviewer's review of this candidate; while a round waits for one, its last failed attempt.
    pub fn latest_review(&self, reviewer: &str, candidate: &Candidate) -> Option<&RecordedReview> {
        if self.missing(candidate).iter().any(|name| name == reviewer) {
            let round = self.round_on(candidate)?;
            return self.reviews.iter().rfind(|review| review.review.reviewer == reviewer && review.round == round);
        }
        let covering = self.newest_reviews(reviewer).filter(|review| review.covers(candidate));
        covering.max_by_key(|review| review.verdict())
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
        let answered = |place: usize| {
            let round = self.round_of.get(&self.events[place].id);
            self.newest_reviews(reviewer).any(|review| {
                self.order.has_seen(if round == Some(&review.round) { review.place } else { review.briefed }, place)
            })
        };
        let printed = self.events.iter().enumerate().filter_map(|(place, event)| {
            let Body::Round(start) = &event.body else { return None };
            let printed = start.printed.as_ref()?;
            (printed.assignment.reviewer == reviewer && !answered(place)).then_some((event, start, printed))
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
        let since = self.newest_reviews(reviewer).map(|review| review.place).max().unwrap_or(0);
        let is_on_candidate = |part: &PartReply| {
            self.round_of.get(&part.round).is_some_and(|&round| candidate.is(&self.rounds[round].snapshot))
        };
        let parts = self.events[since..]
            .iter()
            .filter_map(|event| if let Body::Part(part) = &event.body { Some(part) } else { None });
        parts.filter(|part| part.reviewer == reviewer && is_on_candidate(part)).collect()
    }

    /// The size of the change at the budget's first round, if `size` has outgrown it.
    pub fn size_before_growth(&self, size: DiffSize) -> Option<DiffSize> {
        let first = self.spent_rounds().next()?.snapshot.size;
        let growth = size.lines().saturating_sub(first.lines());
        (growth > 20 && growth > first.lines() / 2).then_some(first)
    }
}

impl Ledger {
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
        rounds.saturating_add(self.budget.granted).max(self.budget.floor)
    }

    pub fn is_budget_spent(&self) -> bool {
        self.settled().is_none() && self.rounds_used() >= self.rounds_allowed()
    }

    /// The number of the last round that counted; 0 before the first.
    pub fn last_round_number(&self) -> u32 {
        self.last_number
    }
}

impl Ledger {
    /// A ledger to [`append`](Self::append) a first snapshot to.
    pub fn empty(contract: Contract) -> Self {
        Self {
            contract,
            events: Vec::new(),
            snapshots: Vec::new(),
            rounds: Vec::new(),
            reviews: Vec::new(),
            findings: Vec::new(),
            approvals: Vec::new(),
            abandoned: None,
            followed_by: BTreeSet::new(),
            ever_blocked: false,
            place_of: Default::default(),
            tips: BTreeSet::new(),
            order: Default::default(),
            snapshot_of: Default::default(),
            round_of: Default::default(),
            finding_of: Default::default(),
            finding_named: Default::default(),
            newest_reviews: Default::default(),
            check_runs: Vec::new(),
            failures: Default::default(),
            replaced_by: Default::default(),
            reshaped: None,
            begun_since_approval: false,
            budget: Budget::default(),
            tally: Default::default(),
            round_at: Default::default(),
            latest_round: None,
            last_number: 0,
        }
    }
}
