//! What `status --json` prints.

use schemars::JsonSchema;
use serde::Serialize;

use super::{FindingView, LoopStatus, SCHEMA, Tone};
use crate::hint::Next;
use crate::model::ledger::check_results;
use crate::model::{
    Candidate, CheckResult, CheckRun, DiffSize, Ledger, LeftOut, RecordedReview, Review, ReviewerSpec, Snapshot, State,
    TreeId, Usage, Verdict, coverage,
};
use crate::util::{pluralize, short, string_enum};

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
    #[schemars(with = "crate::hint::NextJson")]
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
    pub size: DiffSize,
    pub untracked: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// Changed files that reviewers saw by name and size only.
    pub summarized: Vec<String>,
}

string_enum! {
    #[schemars(rename = "Standing")]
    pub enum ReviewerStatus {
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
    pub verdict: ReviewerStatus,
    pub error: Option<String>,
    pub hint: Option<String>,
    /// The last lines of a linter that failed.
    pub output: Option<String>,
    /// How many of a linter's diagnostics the base has too. They are no findings. Null for other reviewers.
    pub old_diagnostics: Option<u64>,
    /// Patterns of the files that it reviews. Empty means all.
    pub paths: Vec<String>,
    /// False if none of its files changed, so that the loop does not wait for it.
    pub needed: bool,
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
    /// The tree that it ran on. Null if it is pending or was skipped.
    pub tree: Option<String>,
    /// That is an earlier tree than the one whose result this is: the pass was reused, or predates a rebase.
    pub on_earlier_tree: bool,
    /// The command and its last lines, where it failed.
    pub evidence: Option<String>,
}

impl Status {
    pub fn without_loop(situation: &LoopStatus) -> Self {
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

    pub fn new(id: &str, ledger: &Ledger, situation: &LoopStatus) -> Self {
        if situation.state == State::None {
            return Self::without_loop(situation);
        }
        let (contract, newest) = (&ledger.contract, ledger.newest_snapshot());
        let is = |test: fn(&Candidate, &Snapshot) -> bool| {
            situation.candidate.as_ref().is_some_and(|candidate| test(candidate, newest))
        };
        // After an edit was undone, the reviews that count are those of an older snapshot.
        let is_judged = matches!(situation.state, State::Converged | State::Accepted | State::ChecksFailed);
        let judged = situation.candidate.as_ref().filter(|_| is_judged).unwrap_or(&newest.candidate);
        Self {
            id: Some(id.to_owned()),
            preset: Some(contract.preset.clone()),
            rounds: Some(Rounds::of(ledger)),
            target: Some(contract.target.to_string()),
            snapshot: Some(SnapshotView {
                base: newest.change().base.to_string(),
                tree: newest.change().tree.to_string(),
                commit: newest.commit.to_string(),
                current: is(Candidate::is),
                replayed: is(Candidate::counts_as) && !is(Candidate::is),
                paths: newest.change().paths.clone(),
                size: newest.size,
                untracked: newest.untracked.clone(),
                left_out: newest.left_out.clone(),
                summarized: newest.summarized.clone(),
            }),
            reviewers: contract.reviewers.iter().map(|seat| ReviewerView::new(ledger, seat, judged)).collect(),
            checks: contract.checks.iter().map(|term| CheckView::new(ledger, &term.name, judged)).collect(),
            findings: FindingView::all(ledger, situation.candidate.as_ref()),
            warnings: situation.warnings.iter().map(ToString::to_string).collect(),
            ..Self::without_loop(situation)
        }
    }
}

impl ReviewerView {
    fn new(ledger: &Ledger, seat: &ReviewerSpec, candidate: &Candidate) -> Self {
        let needed = !coverage::is_spared(ledger, &seat.name, candidate);
        Self { needed, ..Self::of(&seat.name, Some(seat), ledger.latest_review(&seat.name, candidate)) }
    }

    pub(super) fn verdict_in_words(&self) -> (Tone, String) {
        if self.needed {
            (self.verdict.into(), self.verdict.to_string())
        } else {
            (Tone::Faint, "not needed".to_owned())
        }
    }

    /// `3 old diagnostics`, if a linter had any.
    pub(super) fn old_diagnostics_in_words(&self) -> Option<String> {
        self.old_diagnostics.filter(|&old| old > 0).map(|old| pluralize(old, "old diagnostic"))
    }

    pub(super) fn has_judged(&self) -> bool {
        matches!(self.verdict, ReviewerStatus::Approve | ReviewerStatus::Changes)
    }

    pub(super) fn of(name: &str, seat: Option<&ReviewerSpec>, review: Option<&RecordedReview>) -> Self {
        let verdict = match review.map(RecordedReview::verdict) {
            Some(Some(Verdict::Approve)) => ReviewerStatus::Approve,
            Some(Some(Verdict::Changes)) => ReviewerStatus::Changes,
            Some(None) => ReviewerStatus::Failed,
            None => ReviewerStatus::Pending,
        };
        let review = review.map(|reviewed| &reviewed.review);
        let failure = review.and_then(Review::failure);
        Self {
            name: name.to_owned(),
            verdict,
            error: failure.map(|failure| failure.error.clone()),
            hint: failure.and_then(|failure| failure.hint.clone()),
            output: failure.map(|failure| failure.output.clone()).filter(|output| !output.is_empty()),
            old_diagnostics: review.and_then(|review| review.old_diagnostics),
            paths: seat.map(|seat| seat.paths.clone()).unwrap_or_default(),
            needed: true,
            model: review.and_then(|review| review.model.clone()),
            requested_model: review.map_or_else(|| seat?.model.clone(), |review| review.requested_model.clone()),
            usage: review.and_then(|review| review.usage.clone()),
            seconds: review.and_then(|review| review.seconds),
            manual: seat.is_some_and(|seat| seat.manual),
        }
    }
}

impl CheckView {
    /// `on tree 1a2b3c4d`, if it ran.
    pub(super) fn tree_in_words(&self) -> Option<String> {
        let earlier = if self.on_earlier_tree { "the earlier " } else { "" };
        self.tree.as_ref().map(|tree| format!("on {earlier}tree {}", short(tree)))
    }

    fn new(ledger: &Ledger, name: &str, candidate: &Candidate) -> Self {
        let checked = check_results::run_and_snapshot_for(ledger, name, candidate);
        let run = checked.map(|(_, run)| run);
        let ran = checked.filter(|(_, run)| run.result != CheckResult::Skipped);
        let tree = ran.map(|checked| check_results::tree_checked(ledger, checked));
        Self {
            tree: tree.map(TreeId::to_string),
            on_earlier_tree: tree.is_some_and(|tree| *tree != candidate.change.tree),
            name: name.to_owned(),
            result: run.map_or(CheckResult::Pending, |run| run.result),
            optional: run.is_some_and(|run| run.optional),
            reused: run.is_some_and(|run| run.reused),
            evidence: run.filter(|run| run.result == CheckResult::Failed).map(CheckRun::transcript),
        }
    }
}
