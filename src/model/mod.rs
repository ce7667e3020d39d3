//! The rules of the loop. Nothing here touches git, a process, the clock or a file.

mod contract;
pub mod coverage;
mod event;
mod finding;
mod finding_text;
mod ids;
pub mod ledger;
pub mod matching;
mod person;
mod proof;
mod receipt;
pub mod review_result;
mod snapshot;
#[cfg(test)]
mod tests;
mod usage;
pub mod validate;

pub use contract::{
    CandidateMode, CheckSpec, Contract, Criterion, FORMAT, Plan, PlanItem, Policy, ReplyForm, Rereview, ReviewerSpec,
    Target, format_for,
};
pub use coverage::{Coverage, Share};
pub use event::{
    Action, Amendment, Answer, Assignment, Body, CheckResult, CheckRun, Decision, Elsewhere, Event, Exchange, Failure,
    FindingRef, FixPass, IssuedBrief, Mark, NewFinding, PartReply, Replacement, Review, ReviewMode, ReviewOutcome,
    ReviewResult, RoundStart, TakeOver, Verdict,
};
pub use event::{PlanCorrection, Reassignment, Validation};
pub use finding::{Downgrade, Finding, FindingState, FindingUpdate, OWNER, RISKY_CATEGORIES, Speaker};
pub use finding_text::{FindingAnswer, FindingText, Reply, Severity, TitleBigrams, detail_below, is_cut_from};
pub use ids::{CommitId, EventId, FindingKey, TextId, TreeId};
pub use ledger::apply::CorruptLedger;
pub use ledger::{Approval, BackupReview, Ledger, RecordedReview, Round};
pub use person::Person;
pub use proof::{Proof, ProofRun};
pub use receipt::{ApprovalFacts, Fault, Lifting, Objection, Override, Receipt, Submission, Withdrawal};
pub use review_result::Placement;
pub use validate::{MarkRequest, allow_carry};

pub use ledger::state::{RoundAction, RoundPlan, State};
pub use snapshot::{Candidate, Change, DiffSize, LeftOut, Omission, Snapshot};
pub use usage::Usage;
