//! What a loop records. `docs/internals/format.md` describes the same shapes as JSON.

use serde::{Deserialize, Serialize};

use super::{
    CommitId, EventId, FindingKey, FindingState, FindingText, Person, Proof, ReviewerSpec, Severity, Snapshot, Target,
    TextId, TreeId, Usage,
};
use crate::string_enum::string_enum;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(skip)]
    pub id: EventId,
    /// Set where signatures are required and this event has none: it can then only withhold approval.
    #[serde(skip)]
    pub unsigned: bool,
    /// Above that of every parent. With the id, it orders events.
    pub clock: u64,
    /// The newest events that the writer had seen. They tell "after" from "at the same time".
    pub parents: Vec<EventId>,
    pub nonce: String,
    /// The wall clock. It orders no events; a rename's is compared with the reflog.
    pub at: String,
    pub by: String,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Body {
    Snapshot(Snapshot),
    Check(CheckRun),
    Round(RoundStart),
    Part(PartReply),
    Review(Review),
    Decision(Decision),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckRun {
    pub snapshot: EventId,
    pub name: String,
    pub command: String,
    /// A pass holds while the command and the files in these are the same. Empty means all.
    pub paths: Vec<String>,
    pub result: CheckResult,
    pub optional: bool,
    /// The result is that of an earlier run with the same inputs.
    pub reused: bool,
    /// For a reused result, the tree that the command ran on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<TreeId>,
    pub exit_code: Option<i32>,
    /// How it ended, in words.
    pub end: String,
    /// The last lines, redacted.
    pub output: String,
    pub omitted_lines: u64,
    /// It ran in a separate checkout of the snapshot, not in the working tree.
    #[serde(default)]
    pub frozen: bool,
    /// Files of the working tree that changed while it ran there.
    #[serde(default)]
    pub disturbed: Vec<String>,
    pub seconds: f64,
}

impl CheckRun {
    /// The command, the end of its output, and how it ended.
    pub fn transcript(&self) -> String {
        let place = if self.frozen && self.result == CheckResult::Failed {
            "[it ran in a frozen checkout, which has dependency folders but no other ignored files; see `share` under [checkout]]\n"
        } else {
            ""
        };
        transcript(&self.command, &self.output, self.omitted_lines, self.exit_code, &self.end) + place
    }

    pub fn blocks(&self) -> bool {
        match self.result {
            CheckResult::Passed | CheckResult::Skipped => false,
            CheckResult::Failed | CheckResult::Pending => !self.optional,
        }
    }
}

/// A run as a terminal would have shown it.
pub(super) fn transcript(command: &str, output: &str, omitted_lines: u64, exit_code: Option<i32>, end: &str) -> String {
    let omitted = if omitted_lines > 0 {
        format!("[{} left out]\n", crate::util::pluralize(omitted_lines, "earlier line"))
    } else {
        String::new()
    };
    let end = exit_code.map_or(end.to_owned(), |code| format!("exit code {code}"));
    let newline = if output.is_empty() || output.ends_with('\n') { "" } else { "\n" };
    format!("$ {command}\n{omitted}{output}{newline}[{end}]\n")
}

string_enum! {
    pub enum CheckResult {
        Passed = "passed",
        Failed = "failed",
        Skipped = "skipped",
        Pending = "pending",
    }
}

/// Briefs were written. Each resumption, and each clone, adds one to the same round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoundStart {
    pub number: u32,
    pub snapshot: EventId,
    /// Everyone whose review the round lacks, whether or not this clone runs them.
    pub asked: Vec<String>,
    /// Set by `brief`, which ties a manual reviewer's next reply to this snapshot.
    #[serde(rename = "printed")]
    pub issued: Option<IssuedBrief>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct IssuedBrief {
    pub brief: TextId,
    pub assignment: Assignment,
}

/// What one reviewer is asked to do in a round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub reviewer: String,
    #[serde(rename = "manner")]
    pub mode: ReviewMode,
    /// The review of its own that a delta builds on. None: it gets the whole change.
    pub since: Option<EventId>,
    /// Its findings that were unresolved when the brief was written.
    pub unresolved: Vec<FindingKey>,
}

string_enum! {
    /// How a reviewer speaks of its earlier findings.
    pub enum ReviewMode {
        /// It answers each by id.
        Delta = "delta",
        /// It raises again what still holds.
        Fresh = "fresh",
        /// Like `fresh`, but its silence resolves nits too.
        Linter = "linter",
    }
}

/// One brief and what came back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub brief: TextId,
    pub reply: TextId,
}

/// A readable reply to one part of a split brief, kept so that a resumed round does not pay for it twice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PartReply {
    pub round: EventId,
    pub reviewer: String,
    #[serde(flatten)]
    pub exchange: Exchange,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// The round event that its brief was written at: the reviewer knew nothing later.
    pub round: EventId,
    pub reviewer: String,
    /// What ran, in words.
    pub runs: String,
    /// As reported.
    pub model: Option<String>,
    pub requested_model: Option<String>,
    pub usage: Option<Usage>,
    pub seconds: Option<f64>,
    pub since: Option<EventId>,
    pub exchanges: Vec<Exchange>,
    /// Only in a linter's review: how many of its diagnostics the base has too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_diagnostics: Option<u64>,
    /// It approves, and gave evidence for no row of the rubric, though its brief asked for that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_evidence: bool,
    #[serde(flatten)]
    pub outcome: ReviewOutcome,
}

impl Review {
    pub fn result(&self) -> Option<&ReviewResult> {
        if let ReviewOutcome::Reviewed(judgement) = &self.outcome { Some(judgement) } else { None }
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let ReviewOutcome::Failed(failure) = &self.outcome { Some(failure) } else { None }
    }

    /// Its verdict, or that it failed.
    pub fn summary(&self) -> &'static str {
        match self.result().map(|judgement| judgement.verdict) {
            Some(Verdict::Approve) => "approve",
            Some(Verdict::Changes) => "changes",
            None => "failed",
        }
    }
}

/// What came back from one reviewer for one snapshot. A failure has no verdict to misread.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum ReviewOutcome {
    Reviewed(ReviewResult),
    Failed(Failure),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewResult {
    pub verdict: Verdict,
    pub findings: Vec<NewFinding>,
    pub answers: Vec<Answer>,
}

string_enum! {
    pub enum Verdict {
        Approve = "approve",
        Changes = "changes",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub error: String,
    pub hint: Option<String>,
    /// The last lines that a linter printed, redacted.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// Its program failed before it replied to any part, as without quota. Only then may a backup stand in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreached: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewFinding {
    /// As the writer numbered it. The ledger adds a letter if another clone took the number first.
    pub id: String,
    #[serde(flatten)]
    pub text: FindingText,
    /// It cites a place that the snapshot does not have.
    pub outside_snapshot: bool,
    /// It is on a line that the last fix wrote.
    pub caused_by_fix: bool,
}

/// A reviewer's answer about an earlier finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub finding: FindingKey,
    pub resolved: bool,
    pub reason: Option<String>,
    /// The finding as it was raised again.
    pub again: Option<FindingText>,
    /// A fresh reviewer merely did not raise it again, and the code that it cites had not changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untouched: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub snapshot: EventId,
    /// The candidate counted as `snapshot` at the time. Only then can the decision be an approval.
    pub current: bool,
    pub why: Option<String>,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Mark(Mark),
    Raise {
        finding: NewFinding,
        /// Only the event's writer can close it. Without this, anyone can.
        #[serde(default)]
        personal: bool,
    },
    /// A finding of another loop is about code that this change has too.
    TakeOver(Box<TakeOver>),
    /// What became of a finding in another loop that has it too. It decides nothing here.
    Elsewhere(Elsewhere),
    Accept {
        findings: Vec<FindingKey>,
    },
    Extend {
        rounds: u32,
    },
    Amend(Amendment),
    /// Extends the approval of the snapshot `from` to the decision's own.
    Carry {
        from: EventId,
    },
    /// The rules were met with no review or decision to say so, as after an edit was undone.
    Confirm,
    Intent {
        text: String,
    },
    /// The author corrected the plan, or its audit.
    CorrectPlan(PlanCorrection),
    Note,
    /// A pass of the fixer ended.
    Fix(FixPass),
    Abandon,
    /// The branch's next loop.
    FollowedBy {
        next: String,
    },
    Rename {
        branch: String,
    },
    /// The loop has this format from here on. The contract cannot change, so it is this event that stops a reader of
    /// format 1, which does not know it.
    Upgrade {
        format: u32,
    },
}

/// Replaces these parts of the contract.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanCorrection {
    pub plan: Option<super::Plan>,
    /// Those of the plan.
    pub checks: Vec<super::CheckSpec>,
    pub audit: Option<String>,
}

/// A finding as another loop knows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct FindingRef {
    #[serde(rename = "loop")]
    pub loop_id: String,
    pub branch: String,
    pub id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TakeOver {
    /// The same in every loop that has the finding. If this loop has it already, it is open again.
    pub key: FindingKey,
    pub from: FindingRef,
    pub finding: NewFinding,
    /// The severity from which the other loop's findings block.
    pub blocking: Severity,
    /// It joins the loop. None for a finding from `raise`.
    pub reviewer: Option<ReviewerSpec>,
    /// For a finding from `raise`: who raised it, and who can close it.
    pub raised_by: Option<String>,
    pub owner: Option<Person>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Elsewhere {
    pub finding: FindingKey,
    pub copy: FindingRef,
    pub state: FindingState,
    pub blocks: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FixPass {
    /// Counted from 1 over the whole loop.
    pub pass: u32,
    /// What ran, in words.
    pub runs: String,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub seconds: f64,
    /// The findings that it was given.
    pub findings: Vec<FindingKey>,
    /// The failed checks that it was given instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
    /// What it changed.
    pub size: super::DiffSize,
    /// The commit that the tool made of it.
    pub commit: Option<CommitId>,
    /// Why the run stopped here.
    pub error: Option<String>,
    /// None if it did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation: Option<Validation>,
    pub exchange: Exchange,
}

string_enum! {
    /// What the fixer says of the project's own validation, such as its tests, on its work.
    pub enum Validation {
        Passed = "passed",
        Failed = "failed",
        NotRun = "not-run",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub findings: Vec<FindingKey>,
    /// None if the mark changes only the severity or the category.
    pub state: Option<FindingState>,
    pub of: Option<FindingKey>,
    pub severity: Option<Severity>,
    pub category: Option<String>,
    pub by_fixer: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Box<Proof>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub target: Option<Target>,
    pub paths: Option<Vec<String>>,
    pub add: Vec<ReviewerSpec>,
    pub replace: Vec<Replacement>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reassign: Vec<Reassignment>,
}

/// Hands findings from `raise` to another person, or to a reviewer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reassignment {
    pub findings: Vec<FindingKey>,
    /// An address, or a reviewer's name, which never has an `@`.
    pub to: String,
}

impl Reassignment {
    pub fn is_person(to: &str) -> bool {
        to.contains('@')
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub old: String,
    pub new: ReviewerSpec,
}
