//! Asks a reviewer about one part of a change, and reads its reply.
//!
//! A reply that is no review gets one full retry. A review that is in doubt goes back once, to be restated.

use std::ffi::OsString;
use std::path::Path;

use super::brief::Brief;
use super::guards::{failure, require_untouched};
use super::restating_brief;
use super::run_reviewer::{ReviewerProgress, ReviewerRun};
use super::sanitize::{redacted, sanitize_output, without_dir};
use super::workspace::Workspace;
use crate::agents::Role;
use crate::config::{Program, Reviewer};
use crate::hint::{hint, tool};
use crate::model::{Failure, FindingAnswer, Reply, Severity, Usage};
use crate::reply::{Draft, ReplyContext, Unreadable};
use crate::util::redact;
use crate::{agents, reply};

/// A reviewer's program, in its checkout.
pub struct Asker<'a> {
    pub name: &'a str,
    pub reviewer: &'a Reviewer,
    pub program: &'a Program,
    pub env: &'a [(String, OsString)],
    pub checkout: &'a Workspace,
    pub blocking: Severity,
}

pub struct Answered {
    pub reply: Reply,
    /// The text that spares a later attempt this part. None if an earlier attempt has kept it already.
    pub to_keep: Option<String>,
}

impl From<Unreadable> for Failure {
    fn from(unreadable: Unreadable) -> Self {
        match unreadable {
            Unreadable::Unable(why) => failure(format!("could not judge the change: {why}"), None),
            Unreadable::Malformed(why) => failure(
                format!("its reply is unreadable: {why}"),
                Some(hint!(tool!(Show, "--round"), " prints the reply")),
            ),
        }
    }
}

impl Asker<'_> {
    /// `earlier` is the reply that a failed attempt got to this brief.
    pub fn ask(
        &self,
        brief: &Brief,
        earlier: Option<&str>,
        run: &mut ReviewerRun,
        report: &impl Fn(ReviewerProgress),
    ) -> Result<Answered, Failure> {
        let asked = context(brief, self.blocking);
        let kept = earlier.and_then(|text| Some((reply::read_draft(text, &asked).ok()?, text.to_owned())));
        run.exchanges.extend(kept.iter().map(|(_, text)| (brief.text.clone(), text.clone())));
        let is_new = kept.is_none();
        let (draft, text) = kept.map_or_else(|| self.review(brief, run, report), Ok)?;
        let reply = match draft.doubt().map(redact) {
            None => draft.settle(None, &asked)?,
            Some(doubt) => {
                let restating = restating_brief::write(self.name, brief, &text, &doubt);
                report(ReviewerProgress::Restating(doubt));
                let restatement = self.ask_once(&restating, brief, run);
                require_untouched(self.checkout)?;
                match restatement {
                    Ok(restatement) => draft.settle(Some(&restatement), &asked)?,
                    // A rejection stands, even if its reviewer fails now.
                    Err(failure) => draft.settle(None, &asked).map_err(|_| failure)?,
                }
            }
        };
        Ok(Answered { reply: for_the_record(reply, brief), to_keep: is_new.then_some(text) })
    }

    /// A reply that is a review, and its text as it is recorded.
    fn review(
        &self,
        brief: &Brief,
        run: &mut ReviewerRun,
        report: &impl Fn(ReviewerProgress),
    ) -> Result<(Draft, String), Failure> {
        let mut ask = |text: &str| -> Result<_, Failure> {
            let reply = self.ask_once(text, brief, run)?;
            require_untouched(self.checkout)?;
            let draft = reply::read_draft(&reply, &ReplyContext { brief: text, ..context(brief, self.blocking) });
            Ok(draft.map(|draft| (draft, sanitize_output(&reply, Path::new("")))))
        };
        let reason = match ask(&brief.text)? {
            Err(Unreadable::Malformed(reason)) => redact(&reason),
            read => return Ok(read?),
        };
        report(ReviewerProgress::Retrying(reason.clone()));
        Ok(ask(&format!(
            "{}\nYour last reply to this brief could not be read: {reason}\nReply again in full, in the form above.\n",
            brief.text
        ))??)
    }

    /// Sends `text`, which is the brief or a question about a reply to it.
    fn ask_once(&self, text: &str, brief: &Brief, run: &mut ReviewerRun) -> Result<String, Failure> {
        let checkout = self.checkout;
        let dir = checkout.dir();
        let answer = agents::ask_with_schema(
            self.program,
            Role::Reviewer(self.name),
            text,
            brief.schema.as_ref().filter(|_| self.reviewer.schema),
            &checkout.run_options(self.env.to_vec(), self.reviewer.timeout),
        );
        run.model = answer.model.or(run.model.take());
        run.usage = Usage::total(run.usage.iter().chain(&answer.usage));
        let printed = answer.reply.as_ref().unwrap_or_else(|error| &error.output);
        run.exchanges.push((text.to_owned(), sanitize_output(printed, &dir)));
        let reply = answer.reply.map_err(|error| Failure {
            unreached: !error.was_stopped && !reply::begins_a_review(&error.said),
            ..failure(error.cause, error.hint)
        })?;
        Ok(without_dir(&reply, &dir))
    }
}

pub fn context(brief: &Brief, blocking: Severity) -> ReplyContext<'_> {
    ReplyContext { blocking, earlier: &brief.earlier, must_answer: &brief.must_answer, brief: &brief.text }
}

/// A reply is redacted after it is read, as redaction could change its meaning.
pub fn for_the_record(Reply { findings: claims, answers: words }: Reply, brief: &Brief) -> Reply {
    // In a split brief, only the part that was asked about a finding can resolve it.
    let counts = |answer: &FindingAnswer| !answer.resolved || !brief.elsewhere.contains(&answer.id);
    let words = words
        .into_iter()
        .filter(counts)
        .map(|answer| FindingAnswer { reason: answer.reason.as_deref().map(redact), ..answer });
    Reply {
        findings: claims.into_iter().map(|claim| redacted(claim, Path::new(""))).collect(),
        answers: words.collect(),
    }
}
