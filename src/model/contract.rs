//! What `start` fixes for a loop: the change to review, who reviews it, and by which rules.

use serde::{Deserialize, Serialize};

use super::{CommitId, Severity};
use crate::string_enum::string_enum;

/// The newest stored format that this release reads.
pub const FORMAT: u32 = 2;

/// The oldest format whose readers judge these reviewers rightly. A reader of format 1 would ignore `paths`, and take
/// a review of some files for a review of all. Nor does it know whom a `backup` stood in for.
pub fn format_for<'a>(specs: impl IntoIterator<Item = &'a ReviewerSpec>) -> u32 {
    if specs.into_iter().all(|spec| spec.paths.is_empty() && spec.backup.is_none()) { 1 } else { 2 }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    pub format: u32,
    /// Makes the loop's id, which is the start of this file's hash, unique.
    pub nonce: String,
    pub at: String,
    pub by: String,
    pub branch: String,
    /// For a loop on a detached HEAD, the id of its worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    /// The ids of the branch's loops that came just before this one.
    pub follows: Vec<String>,
    pub target: Target,
    pub pr: Option<u64>,
    pub candidate: CandidateMode,
    /// The owned paths, from the top of the repository. Empty means all.
    pub paths: Vec<String>,
    /// Review the owned files as they stand, changed or not.
    pub whole: bool,
    pub intent: String,
    pub out_of_scope: Vec<String>,
    pub acceptance: Vec<String>,
    pub focus: Option<String>,
    pub plan: Option<Plan>,
    pub audit: Option<String>,
    pub preset: String,
    pub reviewers: Vec<ReviewerSpec>,
    pub checks: Vec<CheckSpec>,
    pub policy: Policy,
    /// Limitations known at the start, such as a reviewer that stands in for another.
    pub warnings: Vec<String>,
}

impl Contract {
    /// The detached worktree that the loop is in, until it moves onto a branch.
    pub fn detached_in(&self) -> Option<&str> {
        self.worktree.as_deref().filter(|_| self.branch == "HEAD")
    }
}

/// What the change is measured against.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Target {
    /// Followed: each snapshot takes the merge base with its tip.
    Branch { remote: Option<String>, name: String },
    /// Fixed, so that no later commit can slide under the base.
    Commit { commit: CommitId },
    /// The empty tree.
    Root,
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Branch { remote: Some(remote), name } => write!(f, "{remote}/{name}"),
            Self::Branch { remote: None, name } => f.write_str(name),
            Self::Commit { commit } => f.write_str(crate::util::short(commit)),
            Self::Root => f.write_str("the empty tree"),
        }
    }
}

string_enum! {
    /// Which work a snapshot takes.
    pub enum CandidateMode {
        /// HEAD with all uncommitted changes and untracked, unignored files.
        Worktree = "worktree",
        /// The index.
        Staged = "staged",
        /// HEAD.
        Commits = "commits",
    }
}

/// A reviewer as the contract names it. Its command comes from the clone's own config.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewerSpec {
    pub name: String,
    /// The `[reviewer.*]` table that runs for this reviewer, where that is not `name`.
    pub stand_in: Option<String>,
    /// Asked for by `--model` or the preset; overrides the reviewer's own.
    pub model: Option<String>,
    /// Answers through `brief` and `submit`.
    pub manual: bool,
    /// What the reviewer was at the start, in words. Shown, never run.
    pub runs: String,
    /// Patterns of the files that it reviews. Empty means all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// Who reviews in its place when it cannot be reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backup: Option<Box<ReviewerSpec>>,
}

impl ReviewerSpec {
    pub fn without_backup(&self) -> Self {
        Self { backup: None, ..self.clone() }
    }

    /// A command may hold a key, and the contract is pushed.
    pub fn redacted(self) -> Self {
        let backup = self.backup.map(|backup| Box::new(backup.redacted()));
        Self { runs: crate::util::redact(&self.runs), backup, ..self }
    }
}

/// A check that the contract names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckSpec {
    pub name: String,
    /// The command at the start, as a shell would take it.
    pub runs: String,
    /// From the plan: `runs` is its only definition, and runs only in a clone that owns the loop.
    pub from_plan: bool,
}

/// The `[loop]` keys as they were at the start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub rounds: u32,
    pub risk_rounds: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    pub blocking: Severity,
    pub rereview: Rereview,
    pub reply: ReplyForm,
    pub plateau: bool,
    /// `run` implies `--fix`.
    pub fix: bool,
    /// The tool commits each pass of the fixer.
    pub commit: bool,
    /// The report names the outcome NICE or NAUGHTY.
    pub nice_or_naughty: bool,
    /// The preset's own words to its reviewers.
    pub guidance: Option<String>,
    /// Empty unless `rubric = true`.
    pub rubric: Vec<Criterion>,
    /// Bytes of diff in one brief.
    pub brief_limit: usize,
    pub max_parts: usize,
    pub exclude: Vec<String>,
    pub summarize: Vec<String>,
}

impl Policy {
    /// The oldest format whose readers keep to these rules.
    pub fn format(&self) -> u32 {
        if self.max_tokens.is_some() { 2 } else { 1 }
    }
}

string_enum! {
    /// What a reviewer gets in later rounds.
    pub enum Rereview {
        /// What changed since its last review, and the ledger.
        Delta = "delta",
        /// The whole change, as if for the first time.
        Fresh = "fresh",
    }
}

string_enum! {
    /// The form that a reviewer is asked to answer in.
    pub enum ReplyForm {
        Lines = "lines",
        Json = "json",
        Markdown = "markdown",
        /// A linter's output: SARIF or `file:line: message`.
        Diagnostics = "diagnostics",
    }
}

/// A row of the rubric.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Criterion {
    pub name: String,
    /// It applies when the change touches one of these. Empty means always.
    pub paths: Vec<String>,
    pub pass: String,
}

/// What reviewers are told of a `--plan` file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub intent: Option<String>,
    pub conventions: Option<String>,
    pub criteria: Vec<PlanItem>,
}

impl Plan {
    const CHECK_PREFIX: &str = "plan-";

    /// The name of a plan's check, counted from 1.
    pub fn check_name(number: usize) -> String {
        format!("{}{number}", Self::CHECK_PREFIX)
    }

    /// Whether a plan's check could get this name.
    pub fn is_check_name(name: &str) -> bool {
        name.to_ascii_lowercase().strip_prefix(Self::CHECK_PREFIX).is_some_and(|number| number.parse::<usize>().is_ok())
    }
}

/// One of a plan's completion criteria.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanItem {
    /// In lower case, without its brackets.
    pub tag: String,
    pub text: String,
    /// The check that an `orchestrator-only` item became.
    pub check: Option<String>,
}

impl PlanItem {
    /// The tag of a result of the review itself.
    pub const OUTCOME: &str = "outcome";

    pub fn is_for_reviewers(&self) -> bool {
        self.check.is_none() && self.tag != Self::OUTCOME
    }
}
