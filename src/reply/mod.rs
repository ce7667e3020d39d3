//! Reads a reviewer's reply. A plain one is taken at once, and one in doubt goes back to the reviewer to be restated.
//!
//! The readers of each form only collect what a reply says, as a `ParsedReply`. `draft` decides whether that is a
//! review and whether it is plain, and `restatement` what a reply in doubt and its restatement amount to together.
//!
//! Do not teach the readers another layout or phrase: the reviewer is asked instead. The word lists that remain are the
//! last guard, for a command that prints the same whatever it is asked.

mod answer;
mod draft;
mod duplicate_keys;
mod finding;
mod finding_builder;
mod json;
mod line_kind;
mod location;
mod parsed;
mod qualified_answers;
mod restatement;
pub mod schema;
mod severity;
mod severity_marks;
#[cfg(test)]
mod tests;
mod text;
mod text_format;
mod verdict;

pub use draft::Draft;
pub(super) use finding_builder::FindingBuilder;
pub use json::gives_evidence;
pub(super) use location::{Location, MAX_PATH, number, split_spaced_place};
pub(super) use text::{clean, excerpt, is_one_of, one_line};

use crate::model::{FindingText, Reply, Severity};
use parsed::ParsedReply;

pub(super) const MAX_FINDINGS: usize = 1000;

/// What the reviewer was asked.
#[derive(Clone, Copy)]
pub struct ReplyContext<'a> {
    pub blocking: Severity,
    pub earlier: &'a [PreviousFinding],
    /// The ids that an approval must answer.
    pub must_answer: &'a [String],
    /// To recognise an echo.
    pub brief: &'a str,
}

/// One of this reviewer's earlier findings that the brief showed.
#[derive(Debug, Clone)]
pub struct PreviousFinding {
    pub id: String,
    pub claim: FindingText,
    pub is_material: bool,
}

/// Why a reply is not a review.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unreadable {
    /// `VERDICT: UNABLE why`: not retried.
    Unable(String),
    /// A reason that is shown to the user, and to the reviewer on its one retry.
    Malformed(String),
}

fn malformed<T>(reason: impl Into<String>) -> Result<T, Unreadable> {
    Err(Unreadable::Malformed(reason.into()))
}

/// Reads the reply of a reviewer that cannot be asked to restate it.
pub fn read(reply: &str, asked: &ReplyContext) -> Result<Reply, Unreadable> {
    read_draft(reply, asked)?.settle(Some(reply), asked)
}

/// The material findings that `read` would close, though the reply says more of them than that they are resolved.
pub fn unconfirmed(reply: &str, asked: &ReplyContext) -> Vec<String> {
    let (Ok(draft), Ok(taken)) = (read_draft(reply, asked), read(reply, asked)) else { return Vec::new() };
    let doubtful = draft.answers.into_iter().filter(|given| given.needs_confirming).map(|given| given.answer.id);
    doubtful.filter(|id| taken.answers.iter().any(|answer| answer.id == *id && answer.resolved)).collect()
}

/// Reads a reply in the lines, JSON or markdown form. An error means that it is no review at all.
pub fn read_draft(reply: &str, asked: &ReplyContext) -> Result<Draft, Unreadable> {
    let reply = text::clean(reply);
    if reply.trim().is_empty() {
        return malformed("the reply is empty");
    }
    if is_echo(&reply, asked.brief) {
        return malformed("the reply repeats the brief instead of answering it");
    }
    let reply = line_kind::without_thoughts(&reply)?;
    let mut parsed = ParsedReply::of(&reply, asked)?;
    // Such a thought may object, but only what follows it can approve or resolve.
    if let Some(answer) = line_kind::after_unopened_thought(&reply) {
        let answer = ParsedReply::of(answer, asked)?;
        parsed.answers.keep_resolved_only_in(&answer.answers);
        parsed.has_markdown_finding &= answer.has_markdown_finding;
        if answer.verdicts.is_empty() {
            parsed.verdicts.retain(|verdict| *verdict != verdict::StatedVerdict::Approve);
        }
    }
    Draft::new(parsed, &reply, asked)
}

/// Whether this output of a program that failed holds any piece of a review, as a message about quota does not.
pub fn begins_a_review(output: &str) -> bool {
    let asked = ReplyContext { blocking: Severity::Nit, earlier: &[], must_answer: &[], brief: "" };
    ParsedReply::of(&text::clean(output), &asked)
        .map_or(true, |parsed| !parsed.verdicts.is_empty() || !parsed.claims.is_empty() || parsed.objection.is_some())
}

/// Whether the reply holds the brief's opening or its end, or is a long piece of it.
fn is_echo(reply: &str, brief: &str) -> bool {
    fn filled(text: &str) -> Vec<&str> {
        text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
    }
    let brief = text::clean(brief);
    let (replied, asked) = (filled(reply), filled(&brief));
    let holds = |run: &[&str]| !run.is_empty() && replied.windows(run.len()).any(|lines| lines == run);
    holds(&asked[..asked.len().min(2)])
        || asked.last_chunk::<4>().is_some_and(|end| holds(end))
        || (reply.trim().len() > 200 && brief.contains(reply.trim()))
}
