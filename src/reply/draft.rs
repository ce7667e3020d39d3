//! Decides whether what a reply says is a review, and whether it is plain or in doubt.

use std::collections::HashSet;

use super::answer::GivenAnswer;
use super::parsed::{Claim, OtherText, ParsedReply};
use super::severity::Wording;
use super::text::excerpt;
use super::verdict::StatedVerdict;
use super::{MAX_FINDINGS, ReplyContext, Unreadable, malformed};
use crate::model::Severity;
use crate::util::join_truncated;

/// Which way a reply leans, whatever else is in doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stance {
    Approves,
    /// By its verdict, or by a material finding.
    Rejects,
    /// Its verdict was not understood, is taken back, or conflicts with another.
    Unclear,
}

/// A reply that is a review, as far as it was understood. `settle` turns it into one.
pub struct Draft {
    pub(super) text: String,
    pub(super) stance: Stance,
    pub(super) claims: Vec<Claim>,
    pub(super) answers: Vec<GivenAnswer>,
    pub(super) other_text: Vec<OtherText>,
    /// It raises a material finding or keeps one open, if a tag that was not understood counts as `should`.
    pub(super) is_material: bool,
    /// Why it is no approval, even when the reviewer has been asked and says the same.
    pub(super) objection: Option<String>,
    doubt: Option<String>,
}

impl Draft {
    /// Why the reviewer should restate the reply. None if it is plain.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    pub(super) fn new(mut parsed: ParsedReply, text: &str, asked: &ReplyContext) -> Result<Draft, Unreadable> {
        let stated = stated_stance(&parsed.verdicts)?;
        let claims = claims(&mut parsed, stated)?;
        let keeps_material = parsed.answers.keeps_material_open();
        let material = || claims.iter().filter(|claim| claim.text.severity >= asked.blocking);
        let is_material = keeps_material || material().next().is_some();
        let is_surely_material = keeps_material || material().any(|claim| claim.wording == Wording::Known);
        let has_mark = parsed.other_text.iter().any(|other| other.mark >= Some(asked.blocking));

        let lacks_end = stated.is_none() && parsed.has_markdown_finding && !ends_whole(text, claims.last());
        if !is_material && (parsed.is_cut_off || (lacks_end && !has_mark)) {
            let last = text.trim_end().lines().next_back().unwrap_or_default();
            return malformed(format!("the reply seems cut off at: {}", excerpt(last)));
        }
        let stance = match stated {
            Some(Stance::Approves) if !is_surely_material => Stance::Approves,
            _ if is_material => Stance::Rejects,
            Some(stance) => stance,
            None if has_mark => Stance::Unclear,
            None if parsed.has_markdown_finding => Stance::Approves,
            None => return malformed("the reply has no verdict standing alone on its line"),
        };

        let verdict_doubt = match stated {
            Some(Stance::Unclear) => Some("the reply does not have exactly one plain verdict"),
            None if !parsed.has_markdown_finding && !keeps_material => Some("the reply has no verdict"),
            Some(Stance::Rejects) if !is_material && parsed.verdicts.contains(&StatedVerdict::Fail) => {
                Some("the verdict is FAIL, but no finding is serious enough to fail the change")
            }
            Some(Stance::Approves | Stance::Rejects) | None => None,
        };
        let objection = parsed.objection.or_else(|| parsed.answers.objection()).or(verdict_doubt.map(str::to_owned));
        let (answers, other_text) = (parsed.answers.into_given(), parsed.other_text);
        // With nothing to restate, only a new review can help.
        let names_nothing = other_text.is_empty() && claims.is_empty() && answers.iter().all(|it| it.answer.resolved);
        if names_nothing && stance != Stance::Approves {
            return malformed(objection.unwrap_or("the verdict asks for changes, but no finding says which".into()));
        }
        let unanswered: Vec<&String> =
            asked.must_answer.iter().filter(|id| answers.iter().all(|given| given.answer.id != **id)).collect();
        let unanswered = (!is_material && !unanswered.is_empty())
            .then(|| format!("it approves, and does not answer {}", join_truncated(&unanswered)));
        if let Some(why) = unanswered.as_ref().filter(|_| other_text.is_empty() && objection.is_none()) {
            return malformed(why);
        }

        let objection = objection.or(unanswered);
        let mut draft =
            Draft { text: text.to_owned(), stance, claims, answers, other_text, is_material, objection, doubt: None };
        draft.doubt = draft.objection.clone().or_else(|| draft.question());
        Ok(draft)
    }

    /// What is worth asking about once, though the reply can be taken as it is if the reviewer repeats it.
    fn question(&self) -> Option<String> {
        if let Some(claim) = self.claims.iter().find(|claim| claim.wording != Wording::Known) {
            return Some(format!("this has no severity that was asked for: {}", excerpt(&claim.text.title)));
        }
        if let Some(given) = self.answers.iter().find(|given| given.needs_confirming) {
            return Some(format!("the answer to {} says more than that it is resolved", given.answer.id));
        }
        let other = self.other_text.first().filter(|_| self.stance != Stance::Approves)?;
        Some(format!("it asks for changes, and this is no finding: {}", excerpt(&other.text)))
    }
}

fn stated_stance(verdicts: &[StatedVerdict]) -> Result<Option<Stance>, Unreadable> {
    let mut stated = None;
    for verdict in verdicts {
        let stance = match verdict {
            StatedVerdict::Approve => Stance::Approves,
            StatedVerdict::Changes | StatedVerdict::Fail => Stance::Rejects,
            StatedVerdict::Unclear => Stance::Unclear,
            StatedVerdict::Unable(why) => return Err(Unreadable::Unable(why.clone())),
        };
        stated = Some(if stated.is_none_or(|before| before == stance) { stance } else { Stance::Unclear });
    }
    Ok(stated)
}

/// Each claim once, in order.
fn claims(parsed: &mut ParsedReply, stated: Option<Stance>) -> Result<Vec<Claim>, Unreadable> {
    let mut claims = std::mem::take(&mut parsed.claims);
    claims.extend(parsed.answers.regraded().map(|text| Claim { text, wording: Wording::Known }));
    // In a rejection, a `[question]` may be the very reason for it.
    for claim in claims.iter_mut().filter(|claim| claim.wording == Wording::Remark && stated == Some(Stance::Approves))
    {
        (claim.text.severity, claim.wording) = (Severity::Nit, Wording::Known);
    }
    let mut seen = HashSet::new();
    claims.retain(|claim| seen.insert(claim.text.clone()));
    if claims.len() > MAX_FINDINGS {
        return malformed("the reply has more than 1,000 findings, the limit for one review");
    }
    Ok(claims)
}

/// Whether the last finding has come to its fix, and the reply to the end of a sentence or of code.
///
/// This matters only for a reply with no verdict whose `markdown` findings are all below `blocking`. A cut right after
/// a whole sentence of a fix is not noticed.
fn ends_whole(reply: &str, last: Option<&Claim>) -> bool {
    let end = reply.trim_end_matches(|c: char| c.is_whitespace() || "*_-)\"".contains(c));
    last.is_some_and(|claim| claim.text.fix.is_some())
        && end.ends_with(['.', '!', '?', '。', '`'])
        && reply.matches('`').count().is_multiple_of(2)
}
