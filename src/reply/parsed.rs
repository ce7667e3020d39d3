//! Everything that a reply says, in any mix of forms.

use super::answer::Answers;
use super::severity::Wording;
use super::verdict::StatedVerdict;
use super::{ReplyContext, Unreadable, json, text, text_format};
use crate::model::{FindingText, Severity};

pub struct ParsedReply<'a> {
    blocking: Severity,
    pub verdicts: Vec<StatedVerdict>,
    pub claims: Vec<Claim>,
    pub answers: Answers<'a>,
    /// The markdown form has no verdict beside its findings.
    pub has_markdown_finding: bool,
    pub is_cut_off: bool,
    /// A row of the rubric gives evidence.
    pub has_evidence: bool,
    pub other_text: Vec<OtherText>,
    /// The first reason not to take this reply as an approval, however often the reviewer repeats it.
    pub objection: Option<String>,
}

pub struct Claim {
    pub text: FindingText,
    pub wording: Wording,
}

/// A line or a JSON field that is no verdict, finding or answer.
pub struct OtherText {
    pub text: String,
    /// The severity that it seems to give to something.
    pub mark: Option<Severity>,
}

impl<'a> ParsedReply<'a> {
    pub fn of(reply: &str, asked: &ReplyContext<'a>) -> Result<Self, Unreadable> {
        let mut parsed = ParsedReply {
            blocking: asked.blocking,
            verdicts: Vec::new(),
            claims: Vec::new(),
            answers: Answers::new(asked.earlier),
            has_markdown_finding: false,
            is_cut_off: false,
            has_evidence: false,
            other_text: Vec::new(),
            objection: None,
        };
        let rest = json::take(reply, &mut parsed)?;
        text_format::read(&rest, &mut parsed);
        for (severity, text) in std::mem::take(&mut parsed.answers.asides) {
            parsed.add_other_text(&text, Some(severity));
        }
        Ok(parsed)
    }

    pub fn object(&mut self, problem: &str, source: &str) {
        self.objection.get_or_insert_with(|| format!("{problem}: {}", text::excerpt(source)));
    }

    pub fn add_other_text(&mut self, text: &str, mark: Option<Severity>) {
        if mark >= Some(self.blocking) {
            self.object("this looks like a finding, but is not in the format that was asked for", text);
        }
        if text::words(text).next().is_some() && !text::is_nothing(text) {
            self.other_text.push(OtherText { text: text.trim().to_owned(), mark });
        }
    }
}
