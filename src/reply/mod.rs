//! Reads a reviewer's reply: generous about decoration, strict about meaning.
//!
//! The readers of each form only collect what the reply says. Whether that makes a review is decided here, once.

mod answer;
mod duplicate_keys;
mod finding;
mod finding_builder;
mod json;
mod line_kind;
mod location;
mod qualified_answers;
mod severity;
#[cfg(test)]
mod tests;
mod text;
mod text_format;
mod unparsed_findings;
mod verdict;

use std::collections::HashSet;

pub(super) use finding_builder::FindingBuilder;
pub(super) use location::{Location, MAX_PATH, number};
pub(super) use text::{clean, excerpt, is_one_of, one_line};

use crate::model::{FindingText, Reply, Severity};
use answer::Answers;
use unparsed_findings::UnparsedFinding;
use verdict::StatedVerdict;

pub(super) const MAX_FINDINGS: usize = 1000;

/// What the reviewer was asked.
pub struct ReplyContext<'a> {
    pub blocking: Severity,
    pub earlier: &'a [PreviousFinding],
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

/// Everything that a reply says, in any mix of forms.
struct ParsedReply<'a> {
    blocking: Severity,
    verdicts: Vec<StatedVerdict>,
    claims: Vec<FindingText>,
    answers: Answers<'a>,
    /// The markdown form has no verdict beside its findings.
    has_markdown_finding: bool,
    /// The first reason not to take this reply as an approval.
    doubt: Option<String>,
    /// What would be lost even from a reply that asks for changes, unless it repeats a finding that was read.
    unparsed: Vec<UnparsedFinding>,
}

const MISFORMED: &str = "this looks like a finding, but is not in the format that was asked for";

impl ParsedReply<'_> {
    fn doubt(&mut self, problem: &str, source: &str) {
        self.doubt.get_or_insert_with(|| format!("{problem}: {}", text::excerpt(source)));
    }

    fn doubt_finding(&mut self, severity: Severity, source: &str) {
        if severity >= self.blocking {
            self.doubt(MISFORMED, source);
        }
    }

    /// Notes a line that looks like a finding and was not read as one.
    fn note_unparsed(&mut self, severity: Severity, line: &str, explains: bool) {
        self.doubt_finding(severity, line);
        self.unparsed.extend(UnparsedFinding::new(severity, line, explains));
    }
}

/// Reads a reply in the lines, JSON or markdown form.
pub fn read(reply: &str, asked: &ReplyContext) -> Result<Reply, Unreadable> {
    let reply = text::clean(reply);
    if reply.trim().is_empty() {
        return malformed("the reply is empty");
    }
    if is_echo(&reply, asked.brief) {
        return malformed("the reply repeats the brief instead of answering it");
    }
    let reply = line_kind::without_thoughts(&reply)?;
    let mut whole = read_forms(&reply, asked)?;
    // Such a thought may object, but only what follows it can approve or resolve.
    if let Some(answer) = line_kind::after_unopened_thought(&reply) {
        let answer = read_forms(answer, asked)?;
        whole.answers.retain(|word| !word.resolved || answer.answers.iter().any(|later| later.id == word.id));
    }
    Ok(whole)
}

fn read_forms(reply: &str, asked: &ReplyContext) -> Result<Reply, Unreadable> {
    let mut parsed = ParsedReply {
        blocking: asked.blocking,
        verdicts: Vec::new(),
        claims: Vec::new(),
        answers: Answers::new(asked.earlier),
        has_markdown_finding: false,
        doubt: None,
        unparsed: Vec::new(),
    };
    let rest = json::take(reply, &mut parsed)?;
    text_format::read(&rest, &mut parsed);
    for (severity, text) in std::mem::take(&mut parsed.answers.asides) {
        parsed.note_unparsed(severity, &text, false);
    }
    if parsed.verdicts.is_empty() && parsed.has_markdown_finding && !ends_whole(reply, parsed.claims.last()) {
        let last = reply.trim_end().lines().next_back().unwrap_or_default();
        parsed.doubt("the reply has no verdict, and seems cut off at", last);
    }
    judge(parsed)
}

/// Whether the last finding has come to its fix, and the reply to the end of a sentence or of code.
///
/// This matters only for a reply with no verdict whose `markdown` findings are all below `blocking`. A cut right after
/// a whole sentence of a fix is not noticed.
fn ends_whole(reply: &str, last: Option<&FindingText>) -> bool {
    let end = reply.trim_end_matches(|c: char| c.is_whitespace() || "*_-)\"".contains(c));
    last.is_some_and(|claim| claim.fix.is_some())
        && end.ends_with(['.', '!', '?', '。', '`'])
        && reply.matches('`').count().is_multiple_of(2)
}

/// Decides whether what was parsed is a review.
///
/// A reply is unreadable when it has no verdict or verdicts that conflict, or asks for changes and names none; or when
/// it approves beside something that looks like a finding, or without answering its material ids (which
/// `review/run_reviewer.rs` checks). A `resolved` with a reservation resolves nothing, and makes an approval unreadable.
fn judge(parsed: ParsedReply) -> Result<Reply, Unreadable> {
    let (mut approves, mut wants_changes, mut fails) = (false, false, false);
    for verdict in parsed.verdicts {
        match verdict {
            StatedVerdict::Approve => approves = true,
            StatedVerdict::Changes => wants_changes = true,
            StatedVerdict::Fail => fails = true,
            StatedVerdict::Unable(why) => return Err(Unreadable::Unable(why)),
        }
    }
    if approves && (wants_changes || fails) {
        return malformed("the reply has verdicts that conflict; give exactly one");
    }
    let claims = distinct(parsed.claims.into_iter().chain(parsed.answers.regraded()).collect());
    if claims.len() > MAX_FINDINGS {
        return malformed("the reply has more than 1,000 findings, the limit for one review");
    }
    let keeps_material = parsed.answers.keeps_material_open();
    if !(approves || wants_changes || fails || parsed.has_markdown_finding || keeps_material) {
        return malformed(match parsed.doubt {
            Some(doubt) => format!("the reply has no verdict; {doubt}"),
            None => "the reply has no verdict standing alone on its line".into(),
        });
    }
    if !keeps_material && claims.iter().all(|claim| claim.severity < parsed.blocking) {
        if let Some(doubt) = parsed.doubt.or_else(|| parsed.answers.doubt()) {
            return malformed(doubt);
        }
        if fails {
            return malformed("the verdict is FAIL, but no finding is serious enough to fail the change");
        }
        if wants_changes && claims.is_empty() && parsed.answers.kept_open().next().is_none() {
            return malformed("the verdict asks for changes, but no finding says which");
        }
    }
    let read: Vec<&FindingText> = claims.iter().chain(parsed.answers.kept_open()).collect();
    let is_lost = |finding: &&UnparsedFinding| {
        finding.severity >= parsed.blocking && !parsed.answers.is_about_one(&finding.text) && !finding.repeats(&read)
    };
    if let Some(finding) = parsed.unparsed.iter().find(is_lost) {
        return malformed(format!("{MISFORMED}: {}", finding.text));
    }
    Ok(Reply { findings: claims, answers: parsed.answers.into_words() })
}

/// Each claim once, in order.
fn distinct(mut claims: Vec<FindingText>) -> Vec<FindingText> {
    let mut seen = HashSet::new();
    claims.retain(|claim| seen.insert(claim.clone()));
    claims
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
