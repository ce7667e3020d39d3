//! What `status --json` prints.

use schemars::JsonSchema;
use serde::Serialize;

use super::{FindingView, SCHEMA};
use crate::model::*;

/// Where a loop stands, and the command that leads on.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Status {
    pub schema: u32,
    /// Null when the work at hand has no loop.
    #[serde(rename = "loop")]
    pub id: Option<String>,
    pub branch: String,
    pub preset: Option<String>,
    pub state: State,
    /// A round is running in this clone.
    pub running: bool,
    /// `verify` allows HEAD.
    pub verified: bool,
    pub rounds: Option<Rounds>,
    pub target: Option<String>,
    /// The newest that was recorded.
    pub snapshot: Option<SnapshotView>,
    pub reviewers: Vec<ReviewerView>,
    pub checks: Vec<CheckView>,
    /// All of them, in every state.
    pub findings: Vec<FindingView>,
    /// Loops that other clones started on this branch at the same time.
    pub twins: Vec<String>,
    pub warnings: Vec<String>,
    pub next: Next,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Rounds {
    pub used: u32,
    pub budget: u32,
    /// The number of the last round that counted. It runs on when the budget starts again.
    #[serde(skip)]
    last: u32,
}

impl Rounds {
    pub fn of(ledger: &Ledger) -> Self {
        Self { used: ledger.rounds_used(), budget: ledger.rounds_allowed(), last: ledger.last_round_number() }
    }
}

/// What follows the word "round".
impl std::fmt::Display for Rounds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { used, budget, last } = self;
        if last > used { write!(f, "{last}, {used} of {budget} used") } else { write!(f, "{used} of {budget}") }
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct SnapshotView {
    pub base: String,
    pub tree: String,
    pub commit: String,
    /// The candidate still equals it.
    pub current: bool,
    /// The candidate is a clean replay of it on another base, which counts as the same.
    pub replayed: bool,
    pub paths: Vec<String>,
    pub size: Size,
    pub untracked: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// Changed files that reviewers saw by name and size only.
    pub summarized: Vec<String>,
}

words! {
    pub enum Standing {
        Approve = "approve",
        Changes = "changes",
        Failed = "failed",
        Pending = "pending",
    }
}

/// A reviewer's word on the newest snapshot.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ReviewerView {
    pub name: String,
    pub verdict: Standing,
    pub error: Option<String>,
    pub hint: Option<String>,
    /// As the agent reported it.
    pub model: Option<String>,
    pub requested_model: Option<String>,
    pub usage: Option<Usage>,
    pub seconds: Option<f64>,
    pub manual: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CheckView {
    pub name: String,
    pub result: CheckResult,
    pub optional: bool,
    pub reused: bool,
    /// The command and its last lines, where it failed.
    pub evidence: Option<String>,
}

impl Status {
    pub fn without_loop(situation: &Situation) -> Self {
        Self {
            schema: SCHEMA,
            id: None,
            branch: situation.branch.clone(),
            preset: None,
            state: situation.state,
            running: situation.running,
            verified: situation.verified,
            rounds: None,
            target: None,
            snapshot: None,
            reviewers: Vec::new(),
            checks: Vec::new(),
            findings: Vec::new(),
            twins: situation.twins.clone(),
            warnings: Vec::new(),
            next: situation.next.clone(),
        }
    }

    pub fn new(id: &str, ledger: &Ledger, situation: &Situation) -> Self {
        if situation.state == State::None {
            return Self::without_loop(situation);
        }
        let (contract, newest) = (&ledger.contract, ledger.newest_snapshot());
        let is = |test: fn(&Candidate, &Snapshot) -> bool| {
            situation.candidate.as_ref().is_some_and(|candidate| test(candidate, newest))
        };
        // After an edit was undone, the reviews that count are those of an older snapshot.
        let approved =
            situation.candidate.as_ref().filter(|_| matches!(situation.state, State::Converged | State::Accepted));
        let judged = approved.unwrap_or(&newest.candidate);
        Self {
            id: Some(id.to_owned()),
            preset: Some(contract.preset.clone()),
            rounds: Some(Rounds::of(ledger)),
            target: Some(contract.target.to_string()),
            snapshot: Some(SnapshotView {
                base: newest.change().base.clone(),
                tree: newest.change().tree.clone(),
                commit: newest.commit.clone(),
                current: is(Candidate::is),
                replayed: is(Candidate::counts_as) && !is(Candidate::is),
                paths: newest.change().paths.clone(),
                size: newest.size,
                untracked: newest.untracked.clone(),
                left_out: newest.left_out.clone(),
                summarized: newest.summarized.clone(),
            }),
            reviewers: contract.reviewers.iter().map(|seat| ReviewerView::new(ledger, seat, judged)).collect(),
            checks: contract
                .checks
                .iter()
                .map(|term| CheckView::new(&term.name, ledger.check(&term.name, judged)))
                .collect(),
            findings: FindingView::all(ledger, situation.candidate.as_ref()),
            warnings: situation.warnings.clone(),
            ..Self::without_loop(situation)
        }
    }
}

impl ReviewerView {
    fn new(ledger: &Ledger, seat: &Seat, candidate: &Candidate) -> Self {
        Self::of(&seat.name, Some(seat), ledger.last_word(&seat.name, candidate))
    }

    pub(super) fn has_judged(&self) -> bool {
        matches!(self.verdict, Standing::Approve | Standing::Changes)
    }

    pub(super) fn of(name: &str, seat: Option<&Seat>, review: Option<&Reviewed>) -> Self {
        let verdict = match review.map(Reviewed::verdict) {
            Some(Some(Verdict::Approve)) => Standing::Approve,
            Some(Some(Verdict::Changes)) => Standing::Changes,
            Some(None) => Standing::Failed,
            None => Standing::Pending,
        };
        let review = review.map(|reviewed| &reviewed.review);
        let failure = review.and_then(Review::failure);
        Self {
            name: name.to_owned(),
            verdict,
            error: failure.map(|failure| failure.error.clone()),
            hint: failure.and_then(|failure| failure.hint.clone()),
            model: review.and_then(|review| review.model.clone()),
            requested_model: review.map_or_else(|| seat?.model.clone(), |review| review.requested_model.clone()),
            usage: review.and_then(|review| review.usage.clone()),
            seconds: review.and_then(|review| review.seconds),
            manual: seat.is_some_and(|seat| seat.manual),
        }
    }
}

impl CheckView {
    fn new(name: &str, run: Option<&CheckRun>) -> Self {
        Self {
            name: name.to_owned(),
            result: run.map_or(CheckResult::Pending, |run| run.result),
            optional: run.is_some_and(|run| run.optional),
            reused: run.is_some_and(|run| run.reused),
            evidence: run.filter(|run| run.result == CheckResult::Failed).map(CheckRun::transcript),
        }
    }
}
