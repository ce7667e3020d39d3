//! What a reply in doubt and its restatement amount to.
//!
//! | The first reply | A second that rejects | A second that approves | Any other second, or none |
//! |---|---|---|---|
//! | approves | changes | approve | failed |
//! | rejects | changes | changes, with the whole text as a finding | the same |
//! | is unclear | changes | failed | failed |

use std::collections::HashSet;

use super::answer::GivenAnswer;
use super::draft::{Draft, Stance};
use super::finding_builder::FindingBuilder;
use super::parsed::OtherText;
use super::severity::Wording;
use super::text::{excerpt, unquoted};
use super::{ReplyContext, Unreadable, location, malformed, read_draft, severity_marks};
use crate::model::{FindingAnswer, FindingText, Reply, Severity};

/// The most bytes of a reply that a finding quotes. The review's record has all of it.
const MAX_QUOTED: usize = 64 << 10;

impl Draft {
    /// The review, given what the reviewer said when it was asked to restate. A plain reply needs no restatement.
    pub fn settle(self, restatement: Option<&str>, asked: &ReplyContext) -> Result<Reply, Unreadable> {
        let Some(doubt) = self.doubt().map(str::to_owned) else { return Ok(self.into_reply()) };
        let is_answered = |id: &String| self.answers.iter().any(|given| given.answer.id == *id && given.is_clear());
        let must_answer: Vec<String> = asked.must_answer.iter().filter(|id| !is_answered(id)).cloned().collect();
        let second = match restatement {
            Some(text) => read_draft(text, &ReplyContext { must_answer: &must_answer, ..*asked }),
            None => malformed(&doubt),
        };
        match (self.stance, second) {
            (Stance::Rejects, Ok(second)) if second.stance == Stance::Approves => Ok(self.not_restated(asked)),
            (_, Ok(second)) if second.is_material => Ok(self.replaced_by(second, asked)),
            (Stance::Rejects, _) => Ok(self.not_restated(asked)),
            (Stance::Unclear, _) => malformed(doubt),
            (Stance::Approves, Err(unreadable)) => Err(unreadable),
            (Stance::Approves, Ok(second)) => match (second.stance, &second.objection) {
                (Stance::Rejects, _) if second.doubt().is_some() => Ok(second.not_restated(asked)),
                (Stance::Approves | Stance::Rejects, None) => Ok(self.replaced_by(second, asked)),
                (Stance::Unclear, None) => malformed(doubt),
                (_, Some(objection)) => malformed(objection),
            },
        }
    }

    fn into_reply(self) -> Reply {
        Reply {
            findings: self.claims.into_iter().map(|claim| claim.text).collect(),
            answers: self.answers.into_iter().map(|given| given.answer).collect(),
        }
    }

    /// The second reply, with what the first said beyond doubt and the second dropped.
    fn replaced_by(self, second: Draft, asked: &ReplyContext) -> Reply {
        let said_before: HashSet<&str> = self.other_text.iter().map(|other| &*other.text).collect();
        let repeated = second.other_text.iter().map(|other| &*other.text).filter(|text| said_before.contains(text));
        let repeated: Vec<String> = repeated.filter(|_| second.is_material).map(str::to_owned).collect();
        let whole = (second.is_material && second.holds_a_further_finding(asked)).then(|| second.as_finding(asked));

        let mut reply = second.into_reply();
        let is_material = |text: &FindingText| text.severity >= asked.blocking;
        let mut restated: Vec<&FindingText> = reply.findings.iter().filter(|text| is_material(text)).collect();
        let (understood, mut ungraded): (Vec<_>, Vec<_>) =
            self.claims.into_iter().partition(|claim| claim.wording == Wording::Known);
        let mut dropped: Vec<FindingText> =
            understood.into_iter().map(|claim| claim.text).filter(is_material).collect();
        // One restated finding stands for one of the first reply: that with its title, or else one at its place.
        let tests: [fn(&FindingText, &FindingText) -> bool; 2] =
            [|a, b| a.title == b.title && a.file == b.file, |a, b| (&a.file, a.line) == (&b.file, b.line)];
        for is_same in tests {
            dropped.retain(|old| {
                restated.iter().position(|new| is_same(old, new)).map(|at| restated.remove(at)).is_none()
            });
        }
        // `[security]` may have been forgotten, or `[praise]` rightly left out: so it is shown, and does not block.
        // Beside an approval, such a line with no fix only tells what was checked.
        ungraded.retain(|old| self.stance != Stance::Approves || old.text.fix.is_some());
        ungraded.retain(|old| !reply.findings.iter().any(|new| tests.iter().any(|is_same| is_same(&old.text, new))));
        reply.findings.extend(dropped);
        reply.findings.extend(ungraded.into_iter().map(|old| FindingText { severity: Severity::Nit, ..old.text }));
        self.answers.into_iter().for_each(|given| carry_over(given, &mut reply.answers));
        match whole {
            Some(whole) => reply.findings.push(whole),
            None => attach(&repeated, &mut reply),
        }
        reply
    }

    /// A rejection that the reviewer did not put in the form: what was understood of it, and all of it as a finding.
    fn not_restated(mut self, asked: &ReplyContext) -> Reply {
        let is_understood = self.is_material
            && self.other_text.is_empty()
            && self.claims.iter().all(|claim| claim.wording == Wording::Known);
        let whole = (!is_understood).then(|| self.as_finding(asked));
        self.claims.retain(|claim| claim.wording == Wording::Known);
        self.answers.iter_mut().for_each(|given| given.answer.resolved &= !given.needs_confirming);
        let mut reply = self.into_reply();
        reply.findings.extend(whole);
        reply
    }

    /// Whether the other text marks something that is graver than every finding, or lies where none does.
    fn holds_a_further_finding(&self, asked: &ReplyContext) -> bool {
        let is_open = |id: &String| self.answers.iter().any(|given| given.answer.id == *id && !given.answer.resolved);
        let open = asked.earlier.iter().filter(|earlier| is_open(&earlier.id)).map(|earlier| &earlier.claim);
        let read: Vec<&FindingText> = self.claims.iter().map(|claim| &claim.text).chain(open).collect();
        self.other_text.iter().filter(|other| other.mark >= Some(asked.blocking)).any(|OtherText { text, mark }| {
            let place = location::within(text).filter(|_| !severity_marks::refers_back(text));
            !read.iter().any(|found| Some(found.severity) >= *mark && place.iter().all(|place| place.is_of(found)))
        })
    }

    /// The whole reply as one finding that blocks the loop. Its title is the line that most looks like a defect.
    fn as_finding(&self, asked: &ReplyContext) -> FindingText {
        let weight = |other: &&OtherText| (location::within(&other.text).is_some(), other.mark);
        let line = self.other_text.iter().rev().max_by_key(weight).map(|other| unquoted(&other.text));
        let answer = self.answers.iter().find(|given| given.needs_confirming);
        let answer = answer.and_then(|it| Some(format!("{} resolved: {}", it.answer.id, it.answer.reason.as_ref()?)));
        let line = line
            .or(answer.as_deref())
            .or(self.claims.first().map(|claim| &*claim.text.title))
            .unwrap_or("see the reply");
        let marks = self.other_text.iter().filter_map(|other| other.mark);
        let severity = marks.fold(asked.blocking.max(Severity::Should), Severity::max);
        let title = format!("Not in the form: {}", excerpt(&line.replace("**", "")));
        FindingText {
            detail: Some(quoted(self.text.trim())),
            ..FindingBuilder { title, ..FindingBuilder::new(severity) }.finish()
        }
    }
}

/// A clear answer stands if the restatement has none, and a finding that was kept open stays open.
fn carry_over(first: GivenAnswer, answers: &mut Vec<FindingAnswer>) {
    match answers.iter_mut().find(|later| later.id == first.answer.id) {
        Some(later) if later.resolved == first.answer.resolved => {
            later.reason = later.reason.take().or(first.answer.reason)
        }
        Some(later) if first.is_clear() && !first.answer.resolved => *later = first.answer,
        None if first.is_clear() || !first.answer.resolved => answers.push(first.answer),
        Some(_) | None => {}
    }
}

/// Keeps text that the reviewer said twice, and that may hold a defect, where the author and the reviewer will read it.
fn attach(lines: &[String], reply: &mut Reply) {
    let gravest = reply.findings.iter_mut().rev().max_by_key(|finding| finding.severity).map(|it| &mut it.detail);
    let open = reply.answers.iter_mut().find(|answer| !answer.resolved).map(|answer| &mut answer.reason);
    let Some(text) = gravest.or(open) else { return };
    let before = text.clone().unwrap_or_default();
    let before_start = &before[..before.floor_char_boundary(MAX_QUOTED)];
    let lines: Vec<&str> = lines.iter().map(|line| &**line).collect();
    let rest = quoted(&lines.join("\n"));
    let rest: Vec<&str> = rest.lines().filter(|line| !before_start.contains(line)).collect();
    if !rest.is_empty() {
        *text = Some(format!("{before}\n\nThe reply also says:\n{}", rest.join("\n")).trim_start().to_owned());
    }
}

fn quoted(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_QUOTED)];
    if kept.len() < text.len() {
        format!("{kept}\n[cut here; the review's record has the rest]")
    } else {
        kept.to_owned()
    }
}
