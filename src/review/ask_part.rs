//! Asks a reviewer about one part of a change, and reads its reply.

use std::ffi::OsString;
use std::path::Path;

use super::brief::Brief;
use super::guards::{failure, require_untouched};
use super::run_reviewer::{ReviewerProgress, ReviewerRun};
use super::sanitize::{redacted, sanitize_output, without_dir};
use super::workspace::Workspace;
use crate::agents::Role;
use crate::config::{Program, Reviewer};
use crate::hint::{hint, tool};
use crate::model::{Failure, FindingAnswer, Reply, Severity, Usage};
use crate::reply::{ReplyContext, Unreadable};
use crate::util::{join_truncated, redact};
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
        if let Some((reply, text)) = earlier.and_then(|text| Some((read(text, brief, self.blocking).ok()?, text))) {
            run.exchanges.push((brief.text.clone(), text.to_owned()));
            return Ok(Answered { reply, to_keep: None });
        }
        let reply = self.review(brief, run, report)?;
        Ok(Answered { reply, to_keep: run.exchanges.last().map(|(_, text)| text.clone()) })
    }

    /// An unreadable reply gets one more try, with the reason.
    fn review(
        &self,
        brief: &Brief,
        run: &mut ReviewerRun,
        report: &impl Fn(ReviewerProgress),
    ) -> Result<Reply, Failure> {
        let reason = match self.ask_once(brief, run)? {
            Err(Unreadable::Malformed(reason)) => redact(&reason),
            read => return Ok(read?),
        };
        report(ReviewerProgress::Retrying(reason.clone()));
        let text = format!(
            "{}\nYour last reply to this brief could not be read: {reason}\nReply again in full, in the form above.\n",
            brief.text
        );
        Ok(self.ask_once(&Brief { text, ..brief.clone() }, run)??)
    }

    fn ask_once(&self, brief: &Brief, run: &mut ReviewerRun) -> Result<Result<Reply, Unreadable>, Failure> {
        let checkout = self.checkout;
        let dir = checkout.dir();
        let answer = agents::ask(
            self.program,
            Role::Reviewer(self.name),
            &brief.text,
            &checkout.run_options(self.env.to_vec(), self.reviewer.timeout),
        );
        run.model = answer.model.or(run.model.take());
        run.usage = Usage::total(run.usage.iter().chain(&answer.usage));
        let printed = answer.reply.as_ref().unwrap_or_else(|error| &error.output);
        run.exchanges.push((brief.text.clone(), sanitize_output(printed, &dir)));
        let reply = answer.reply.map_err(|error| failure(error.cause, error.hint))?;
        require_untouched(checkout)?;
        Ok(read(&without_dir(&reply, &dir), brief, self.blocking))
    }
}

/// Reads a reply to a brief. It is redacted after it is read, as redaction could change its meaning.
pub fn read(text: &str, brief: &Brief, blocking: Severity) -> Result<Reply, Unreadable> {
    let Reply { findings: claims, answers: words } =
        reply::read(text, &ReplyContext { blocking, earlier: &brief.earlier, brief: &brief.text })?;
    let is_material = |id: &String| brief.earlier.iter().any(|earlier| earlier.id == *id && earlier.is_material);
    let approves = claims.iter().all(|claim| claim.severity < blocking)
        && words.iter().all(|answer| answer.resolved || !is_material(&answer.id));
    let unanswered: Vec<&String> =
        brief.must_answer.iter().filter(|id| words.iter().all(|answer| answer.id != **id)).collect();
    if approves && !unanswered.is_empty() {
        return Err(Unreadable::Malformed(format!("it approves, and does not answer {}", join_truncated(&unanswered))));
    }
    // In a split brief, only the part that was asked about a finding can resolve it.
    let counts = |answer: &FindingAnswer| !answer.resolved || !brief.elsewhere.contains(&answer.id);
    let words = words
        .into_iter()
        .filter(counts)
        .map(|answer| FindingAnswer { reason: answer.reason.as_deref().map(redact), ..answer });
    Ok(Reply {
        findings: claims.into_iter().map(|claim| redacted(claim, Path::new(""))).collect(),
        answers: words.collect(),
    })
}
