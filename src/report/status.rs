//! What `status --json` prints.

use schemars::JsonSchema;
use serde::Serialize;

use super::{ConfigError, FindingView, LoopStatus, SCHEMA, Tone, Warning};
use crate::hint::Next;
use crate::model::ledger::check_results;
use crate::model::{
    Candidate, CheckResult, CheckRun, DiffSize, Ledger, LeftOut, RecordedReview, Review, ReviewerSpec, Snapshot, State,
    TreeId, Usage, Verdict,
};
use crate::string_enum::string_enum;
use crate::util::{pluralize, short};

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
    /// Null if the config can be read.
    pub config_error: Option<ConfigError>,
    #[schemars(with = "crate::hint::NextJson")]
    pub next: Next,
    #[serde(skip)]
    pub(super) needs_loop_flag: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Rounds {
    pub used: u32,
    pub budget: u32,
    /// The number of the round that is running, or that waits for manual reviewers only.
    pub waiting: Option<u32>,
    /// The number of the last round that counted. It runs on when the budget starts again.
    #[serde(skip)]
    last: u32,
}

impl Rounds {
    pub fn new(ledger: &Ledger, state: State, running: bool) -> Self {
        // A running round reviews the newest snapshot, whatever has been edited since.
        let reviewed = &ledger.newest_snapshot().candidate;
        let is_manual = |name: &String| ledger.reviewer(name).is_some_and(|spec| spec.manual);
        let is_open = state == State::Incomplete
            || (running && (state == State::NeedsReview || !ledger.missing(reviewed).is_empty()));
        let waiting = is_open
            .then(|| ledger.plan_round(reviewed))
            .filter(|round| !round.reviewers.is_empty() && (running || round.reviewers.iter().all(is_manual)));
        Self {
            used: ledger.rounds_used(),
            budget: ledger.rounds_allowed(),
            waiting: waiting.map(|round| round.number),
            last: ledger.last_round_number(),
        }
    }

    /// The state in words. A round that waits is `incomplete` like one that failed, but must not read like it.
    pub(super) fn state_in_words(&self, state: State) -> (Tone, String) {
        match self.waiting {
            Some(_) => (Tone::Doubtful, "waiting for a review".to_owned()),
            None => (state.into(), state.to_string().replace('-', " ")),
        }
    }
}

/// What follows the word "round".
impl std::fmt::Display for Rounds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { used, budget, waiting, last } = self;
        let number = waiting.unwrap_or(*last);
        // A round is spent only once it has a review.
        let counted = used + u32::from(number > *last);
        if number > counted {
            write!(f, "{number}, {used} of {budget} used")
        } else {
            write!(f, "{counted} of {budget}")
        }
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

/// A reviewer's verdict on the newest snapshot.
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
    /// False if the loop does not wait for it: none of its files changed, or its backup reviewed in its place.
    pub needed: bool,
    /// It is a backup, and listed because it was asked at some time.
    pub backup: bool,
    /// The reviewer in whose place this backup is asked now.
    pub stands_in_for: Option<String>,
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
    pub fn without_loop(loop_status: &LoopStatus) -> Self {
        // Other warnings are about a loop that was delivered.
        let overrides = loop_status.warnings.iter().filter(|warning| matches!(warning, Warning::Overridden(_)));
        Self {
            schema: SCHEMA,
            id: None,
            branch: loop_status.branch.clone(),
            preset: None,
            state: loop_status.state,
            running: loop_status.running,
            verified: loop_status.verified,
            rounds: None,
            target: None,
            snapshot: None,
            reviewers: Vec::new(),
            checks: Vec::new(),
            findings: Vec::new(),
            twins: loop_status.twins.clone(),
            warnings: overrides.map(ToString::to_string).collect(),
            config_error: loop_status.config_error.clone(),
            next: loop_status.next.clone(),
            needs_loop_flag: loop_status.needs_loop_flag,
        }
    }

    pub fn new(id: &str, ledger: &Ledger, loop_status: &LoopStatus) -> Self {
        if loop_status.state == State::None {
            return Self::without_loop(loop_status);
        }
        let (contract, newest) = (&ledger.contract, ledger.newest_snapshot());
        let is = |test: fn(&Candidate, &Snapshot) -> bool| {
            loop_status.candidate.as_ref().is_some_and(|candidate| test(candidate, newest))
        };
        // After an edit was undone, the reviews that count are those of an older snapshot.
        let is_judged = matches!(loop_status.state, State::Converged | State::Accepted | State::ChecksFailed);
        let judged = loop_status.candidate.as_ref().filter(|_| is_judged).unwrap_or(&newest.candidate);
        let rounds = Rounds::new(ledger, loop_status.state, loop_status.running);
        let mut findings = FindingView::all(ledger, loop_status.candidate.as_ref());
        if rounds.waiting.is_some() {
            let asked = ledger.plan_round(&newest.candidate).reviewers;
            for (view, finding) in findings.iter_mut().zip(&ledger.findings) {
                view.awaits_reviewer = view.unresolved && asked.contains(&view.reviewer);
                view.location = loop_status.locations.get(&finding.key).cloned();
            }
        }
        Self {
            id: Some(id.to_owned()),
            preset: Some(contract.preset.clone()),
            rounds: Some(rounds),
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
            reviewers: involved(ledger).map(|spec| ReviewerView::new(ledger, spec, judged)).collect(),
            checks: contract.checks.iter().map(|spec| CheckView::new(ledger, &spec.name, judged)).collect(),
            findings,
            warnings: loop_status.warnings.iter().map(ToString::to_string).collect(),
            ..Self::without_loop(loop_status)
        }
    }
}

/// The contract's reviewers, and then the backups that were asked or have a finding to answer for.
pub(super) fn involved(ledger: &Ledger) -> impl Iterator<Item = &ReviewerSpec> {
    let is_involved = |backup: &&ReviewerSpec| {
        ledger.rounds.iter().any(|round| round.asked.contains(&backup.name))
            || ledger.findings_of(&backup.name).next().is_some()
    };
    ledger.contract.reviewers.iter().chain(ledger.backups().iter().filter(is_involved))
}

impl ReviewerView {
    fn new(ledger: &Ledger, spec: &ReviewerSpec, candidate: &Candidate) -> Self {
        Self {
            needed: ledger.is_needed(&spec.name, candidate),
            backup: ledger.is_backup(&spec.name),
            stands_in_for: ledger.stands_in_for(&spec.name, candidate).map(str::to_owned),
            ..Self::of(&spec.name, Some(spec), ledger.latest_review(&spec.name, candidate))
        }
    }

    pub(super) fn verdict_in_words(&self) -> (Tone, String) {
        if let Some(reviewer) = &self.stands_in_for {
            (self.verdict.into(), format!("{} (backup for {reviewer})", self.verdict))
        } else if self.needed || self.verdict == ReviewerStatus::Failed || (self.backup && self.has_judged()) {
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

    pub(super) fn of(name: &str, spec: Option<&ReviewerSpec>, review: Option<&RecordedReview>) -> Self {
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
            paths: spec.map(|spec| spec.paths.clone()).unwrap_or_default(),
            needed: true,
            backup: false,
            stands_in_for: None,
            model: review.and_then(|review| review.model.clone()),
            requested_model: review.map_or_else(|| spec?.model.clone(), |review| review.requested_model.clone()),
            usage: review.and_then(|review| review.usage.clone()),
            seconds: review.and_then(|review| review.seconds),
            manual: spec.is_some_and(|spec| spec.manual),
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
