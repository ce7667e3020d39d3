//! Asks one reviewer, part by part, in its frozen checkout. It runs on a thread of its own and records nothing.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use super::brief::Brief;
use super::checks::{sanitize_output, without_dir};
use super::guards::{failure, redacted, require_untouched};
use super::linter::Linter;
use super::round::{Briefed, earlier_reply};
use super::workspace::{User, Workspace, Workspaces};
use crate::agents::Role;
use crate::config::Program;
use crate::git::{Oid, oid};
use crate::loops::{Loop, nesting};
use crate::model::{Failure, FindingAnswer, FindingText, Reply, ReplyForm, Severity, Snapshot, Usage};
use crate::reply::{ReplyContext, Unreadable};
use crate::util::{join_truncated, redact};
use crate::{agents, reply};

pub struct ReviewJob {
    pub reviewer: String,
    pub program: Program,
    linter: Option<Linter>,
    pub timeout: Duration,
    pub blocking: Severity,
    /// Each with the readable reply that an earlier attempt got to the same brief.
    pub briefs: Vec<(Brief, Option<String>)>,
    pub env: Vec<(String, OsString)>,
    pub workspaces: Workspaces,
    pub commit: Oid,
}

/// What a hearing says while it goes on.
pub enum ReviewerProgress {
    PartBegan(usize),
    Retrying(String),
    /// A readable reply to this part, with more parts to come.
    PartAnswered(usize, String),
}

pub struct ReviewerRun {
    pub said: Result<Reply, Failure>,
    /// Briefs and their replies, redacted, unreadable ones too.
    pub exchanges: Vec<(String, String)>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub seconds: Option<f64>,
    /// Only a linter has this.
    pub old_diagnostics: Option<u64>,
}

impl From<Unreadable> for Failure {
    fn from(unreadable: Unreadable) -> Self {
        match unreadable {
            Unreadable::Unable(why) => failure(format!("could not judge the change: {why}"), None),
            Unreadable::Malformed(why) => failure(
                format!("its reply is unreadable: {why}"),
                Some("`git review-loop show --round` prints the reply"),
            ),
        }
    }
}

impl ReviewJob {
    /// None for a manual reviewer.
    pub fn new(
        current: &Loop<'_>,
        Briefed { assignment, reviewer, briefs }: &Briefed,
        snapshot: &Snapshot,
        round: u32,
        workspaces: &Workspaces,
    ) -> anyhow::Result<Option<Self>> {
        let Some(program) = reviewer.program.clone() else { return Ok(None) };
        let policy = &current.ledger.contract.policy;
        let linter = match (&program, super::resolve_commands::form(policy, reviewer)) {
            (Program::Command(command), ReplyForm::Diagnostics) => {
                Some(Linter::new(current, &assignment.reviewer, command, reviewer, snapshot)?)
            }
            (_, _) => None,
        };
        let with_reply =
            |brief: &Brief| Ok((brief.clone(), earlier_reply(current, &assignment.reviewer, snapshot, brief)?));
        Ok(Some(Self {
            reviewer: assignment.reviewer.clone(),
            program,
            linter,
            timeout: reviewer.timeout,
            blocking: policy.blocking,
            briefs: briefs.iter().map(with_reply).collect::<anyhow::Result<_>>()?,
            env: nesting::child_env(current, round, snapshot),
            workspaces: workspaces.clone(),
            commit: oid(&snapshot.commit)?,
        }))
    }

    pub fn run(&self, tell: impl Fn(ReviewerProgress)) -> ReviewerRun {
        let began = Instant::now();
        let mut heard = ReviewerRun {
            said: Ok(Reply::default()),
            exchanges: Vec::new(),
            model: None,
            usage: None,
            seconds: None,
            old_diagnostics: None,
        };
        if let Some(linter) = &self.linter {
            let brief = self.briefs.first().map(|(brief, _)| brief.text.clone()).unwrap_or_default();
            let linted = linter.review(&self.workspaces, &self.env(), &brief);
            heard.exchanges.push((brief, linted.output));
            (heard.said, heard.old_diagnostics) = (linted.reply, Some(linted.old));
        } else {
            heard.said = match self.workspaces.open(User::Reviewer(&self.reviewer), self.commit) {
                Ok(checkout) => self
                    .ask_all(&checkout, &mut heard, &tell)
                    .map_err(|failure| Failure { error: sanitize_output(&failure.error, &checkout.dir()), ..failure }),
                Err(error) => Err(failure(self.workspaces.without_home(&format!("{error:#}")), None)),
            };
        }
        ReviewerRun { seconds: Some(began.elapsed().as_secs_f64()), ..heard }
    }

    fn env(&self) -> Vec<(String, OsString)> {
        let name = ("REVIEW_LOOP_REVIEWER".to_owned(), self.reviewer.clone().into());
        self.env.iter().cloned().chain([name]).collect()
    }

    fn ask_all(
        &self,
        checkout: &Workspace,
        heard: &mut ReviewerRun,
        tell: &impl Fn(ReviewerProgress),
    ) -> Result<Reply, Failure> {
        let mut all = Reply::default();
        for (index, (brief, earlier)) in self.briefs.iter().enumerate() {
            let reused = earlier.as_ref().and_then(|text| Some((read(text, brief, self.blocking).ok()?, text)));
            let reply = if let Some((reply, text)) = reused {
                heard.exchanges.push((brief.text.clone(), text.clone()));
                reply
            } else {
                tell(ReviewerProgress::PartBegan(index));
                let reply = self.ask(brief, checkout, heard, tell)?;
                if let Some((_, text)) = heard.exchanges.last().filter(|_| index + 1 < self.briefs.len()) {
                    tell(ReviewerProgress::PartAnswered(index, text.clone()));
                }
                reply
            };
            // Several parts may notice one defect.
            let new: Vec<FindingText> = reply.claims.into_iter().filter(|claim| !all.claims.contains(claim)).collect();
            all.claims.extend(new);
            all.words.extend(reply.words);
        }
        Ok(all)
    }

    /// An unreadable reply gets one more try, with the reason.
    fn ask(
        &self,
        brief: &Brief,
        checkout: &Workspace,
        heard: &mut ReviewerRun,
        tell: &impl Fn(ReviewerProgress),
    ) -> Result<Reply, Failure> {
        let reason = match self.ask_once(brief, checkout, heard)? {
            Err(Unreadable::Malformed(reason)) => redact(&reason),
            read => return Ok(read?),
        };
        tell(ReviewerProgress::Retrying(reason.clone()));
        let text = format!(
            "{}\nYour last reply to this brief could not be read: {reason}\nReply again in full, in the form above.\n",
            brief.text
        );
        Ok(self.ask_once(&Brief { text, ..brief.clone() }, checkout, heard)??)
    }

    fn ask_once(
        &self,
        brief: &Brief,
        checkout: &Workspace,
        heard: &mut ReviewerRun,
    ) -> Result<Result<Reply, Unreadable>, Failure> {
        let dir = checkout.dir();
        let answer = agents::ask(
            &self.program,
            Role::Reviewer(&self.reviewer),
            &brief.text,
            &checkout.setting(self.env(), self.timeout),
        );
        heard.model = answer.model.or(heard.model.take());
        heard.usage = Usage::total(heard.usage.iter().chain(&answer.usage));
        let printed = answer.reply.as_ref().unwrap_or_else(|fault| &fault.output);
        heard.exchanges.push((brief.text.clone(), sanitize_output(printed, &dir)));
        let reply = answer.reply.map_err(|fault| Failure {
            error: fault.cause,
            hint: fault.hint.map(|hint| hint.to_string()),
            output: String::new(),
        })?;
        require_untouched(checkout)?;
        Ok(read(&without_dir(&reply, &dir), brief, self.blocking))
    }
}

/// Reads a reply to a brief. It is redacted after it is read, as redaction could change its meaning.
pub fn read(text: &str, brief: &Brief, blocking: Severity) -> Result<Reply, Unreadable> {
    let Reply { claims, words } =
        reply::read(text, &ReplyContext { blocking, earlier: &brief.earlier, brief: &brief.text })?;
    let is_material = |id: &String| brief.earlier.iter().any(|earlier| earlier.id == *id && earlier.is_material);
    let approves = claims.iter().all(|claim| claim.severity < blocking)
        && words.iter().all(|word| word.resolved || !is_material(&word.id));
    let unanswered: Vec<&String> =
        brief.must_answer.iter().filter(|id| words.iter().all(|word| word.id != **id)).collect();
    if approves && !unanswered.is_empty() {
        return Err(Unreadable::Malformed(format!("it approves, and does not answer {}", join_truncated(&unanswered))));
    }
    // In a split brief, only the part that was asked about a finding can resolve it.
    let counts = |word: &FindingAnswer| !word.resolved || !brief.elsewhere.contains(&word.id);
    let words = words
        .into_iter()
        .filter(counts)
        .map(|word| FindingAnswer { reason: word.reason.as_deref().map(redact), ..word });
    Ok(Reply {
        claims: claims.into_iter().map(|claim| redacted(claim, Path::new(""))).collect(),
        words: words.collect(),
    })
}
