//! Reads a reviewer's reply: generous about decoration, strict about meaning.
//!
//! The readers of each form only note what was said. Whether that makes a review is decided here, once.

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
pub(super) use location::Location;
pub(super) use location::MAX_PATH;
pub(super) use location::number;
pub(super) use text::clean;
pub(super) use text::excerpt;
pub(super) use text::is_one_of;
pub(super) use text::one_line;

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
    strays: Vec<UnparsedFinding>,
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
    fn stray(&mut self, severity: Severity, line: &str, explains: bool) {
        self.doubt_finding(severity, line);
        self.strays.extend(UnparsedFinding::new(severity, line, explains));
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
        whole.words.retain(|word| !word.resolved || answer.words.iter().any(|said| said.id == word.id));
    }
    Ok(whole)
}

fn read_forms(reply: &str, asked: &ReplyContext) -> Result<Reply, Unreadable> {
    let mut said = ParsedReply {
        blocking: asked.blocking,
        verdicts: Vec::new(),
        claims: Vec::new(),
        answers: Answers::new(asked.earlier),
        has_markdown_finding: false,
        doubt: None,
        strays: Vec::new(),
    };
    let rest = json::take(reply, &mut said)?;
    text_format::read(&rest, &mut said);
    for (severity, text) in std::mem::take(&mut said.answers.asides) {
        said.stray(severity, &text, false);
    }
    if said.verdicts.is_empty() && said.has_markdown_finding && !ends_whole(reply, said.claims.last()) {
        let last = reply.trim_end().lines().next_back().unwrap_or_default();
        said.doubt("the reply has no verdict, and seems cut off at", last);
    }
    judge(said)
}

/// Whether the last finding has come to its fix, and the reply to the end of a sentence or of code.
fn ends_whole(reply: &str, last: Option<&FindingText>) -> bool {
    let end = reply.trim_end_matches(|c: char| c.is_whitespace() || "*_-)\"".contains(c));
    last.is_some_and(|claim| claim.fix.is_some())
        && end.ends_with(['.', '!', '?', '。', '`'])
        && reply.matches('`').count().is_multiple_of(2)
}

fn judge(said: ParsedReply) -> Result<Reply, Unreadable> {
    let (mut approves, mut wants_changes, mut fails) = (false, false, false);
    for verdict in said.verdicts {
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
    let claims = distinct(said.claims.into_iter().chain(said.answers.regraded()).collect());
    if claims.len() > MAX_FINDINGS {
        return malformed("the reply has more than 1,000 findings, the limit for one review");
    }
    let keeps_material = said.answers.keeps_material_open();
    if !(approves || wants_changes || fails || said.has_markdown_finding || keeps_material) {
        return malformed(match said.doubt {
            Some(doubt) => format!("the reply has no verdict; {doubt}"),
            None => "the reply has no verdict standing alone on its line".into(),
        });
    }
    if !keeps_material && claims.iter().all(|claim| claim.severity < said.blocking) {
        if let Some(doubt) = said.doubt.or_else(|| said.answers.doubt()) {
            return malformed(doubt);
        }
        if fails {
            return malformed("the verdict is FAIL, but no finding is serious enough to fail the change");
        }
        if wants_changes && claims.is_empty() && said.answers.kept_open().next().is_none() {
            return malformed("the verdict asks for changes, but no finding says which");
        }
    }
    let read: Vec<&FindingText> = claims.iter().chain(said.answers.kept_open()).collect();
    let is_lost = |stray: &&UnparsedFinding| {
        stray.severity >= said.blocking && !said.answers.is_about_one(&stray.text) && !stray.repeats(&read)
    };
    if let Some(stray) = said.strays.iter().find(is_lost) {
        return malformed(format!("{MISFORMED}: {}", stray.text));
    }
    Ok(Reply { claims, words: said.answers.into_words() })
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
