//! Asks one reviewer, part by part, in its frozen checkout. It runs on a thread of its own and records nothing.

use std::ffi::OsString;
use std::time::Instant;

use super::ask_part::{Answered, Asker};
use super::brief::Brief;
use super::guards::failure;
use super::linter::Linter;
use super::sanitize::sanitize_output;
use super::workspace::{User, Workspace, Workspaces};
use crate::config::{Program, Reviewer};
use crate::git::{Oid, oid};
use crate::loops::{Loop, nesting};
use crate::model::{Assignment, Failure, FindingText, Reply, ReplyForm, Severity, Snapshot, Usage};

/// What one reviewer is asked in one round.
pub struct ReviewJob {
    pub assignment: Assignment,
    pub reviewer: Reviewer,
    /// One for each part of the diff.
    pub briefs: Vec<Brief>,
}

/// Runs a job's program. It holds all that this needs of the loop, so that it can go to another thread.
pub struct ReviewRunner<'a> {
    pub job: &'a ReviewJob,
    program: &'a Program,
    linter: Option<Linter>,
    blocking: Severity,
    /// For each brief, the readable reply that an earlier attempt got to it.
    earlier_replies: Vec<Option<String>>,
    env: Vec<(String, OsString)>,
    workspaces: &'a Workspaces,
    commit: Oid,
}

/// What a runner reports before it is done.
pub enum ReviewerProgress {
    PartBegan(usize),
    Retrying(String),
    Restating(String),
    /// A readable reply to this part, with more parts to come.
    PartAnswered(usize, String),
}

pub struct ReviewerRun {
    pub reply: Result<Reply, Failure>,
    /// Briefs and their replies, redacted, unreadable ones too.
    pub exchanges: Vec<(String, String)>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub seconds: Option<f64>,
    /// Only a linter has this.
    pub old_diagnostics: Option<u64>,
}

impl ReviewerRun {
    pub fn new(reply: Result<Reply, Failure>, exchanges: Vec<(String, String)>) -> Self {
        Self { reply, exchanges, model: None, usage: None, seconds: None, old_diagnostics: None }
    }
}

impl<'a> ReviewRunner<'a> {
    /// None for a manual reviewer.
    pub fn new(
        current: &Loop<'_>,
        job: &'a ReviewJob,
        snapshot: &Snapshot,
        round: u32,
        workspaces: &'a Workspaces,
    ) -> anyhow::Result<Option<Self>> {
        let Some(program) = &job.reviewer.program else { return Ok(None) };
        let (name, policy) = (&job.assignment.reviewer, &current.ledger.contract.policy);
        let linter = match (program, super::resolve_commands::form(policy, &job.reviewer)) {
            (Program::Command(command), ReplyForm::Diagnostics) => {
                Some(Linter::new(current, name, command, &job.reviewer, snapshot, workspaces.settings())?)
            }
            (_, _) => None,
        };
        let earlier = job.briefs.iter().map(|brief| earlier_reply(current, name, snapshot, brief));
        let earlier_replies = earlier.collect::<anyhow::Result<_>>()?;
        let mut env = nesting::child_env(current, round, snapshot);
        env.push(("REVIEW_LOOP_REVIEWER".to_owned(), name.into()));
        let commit = oid(&snapshot.commit)?;
        Ok(Some(Self { job, program, linter, blocking: policy.blocking, earlier_replies, env, workspaces, commit }))
    }

    pub fn run(&self, report: impl Fn(ReviewerProgress)) -> ReviewerRun {
        let began = Instant::now();
        let mut run = ReviewerRun::new(Ok(Reply::default()), Vec::new());
        if let Some(linter) = &self.linter {
            let brief = self.job.briefs.first().map(|brief| brief.text.clone()).unwrap_or_default();
            let linted = linter.review(self.workspaces, &self.env, &brief);
            run.exchanges.push((brief, linted.output));
            (run.reply, run.old_diagnostics) = (linted.reply, Some(linted.old));
        } else {
            run.reply = match self.workspaces.open(User::Reviewer(&self.job.assignment.reviewer), self.commit) {
                Ok(checkout) => self
                    .ask_all(&checkout, &mut run, &report)
                    .map_err(|failure| Failure { error: sanitize_output(&failure.error, &checkout.dir()), ..failure }),
                Err(error) => Err(failure(self.workspaces.without_home(&format!("{error:#}")), None)),
            };
        }
        ReviewerRun { seconds: Some(began.elapsed().as_secs_f64()), ..run }
    }

    fn ask_all(
        &self,
        checkout: &Workspace,
        run: &mut ReviewerRun,
        report: &impl Fn(ReviewerProgress),
    ) -> Result<Reply, Failure> {
        let asker = Asker {
            name: &self.job.assignment.reviewer,
            reviewer: &self.job.reviewer,
            program: self.program,
            env: &self.env,
            checkout,
            blocking: self.blocking,
        };
        let mut all = Reply::default();
        for (index, (brief, earlier)) in self.job.briefs.iter().zip(&self.earlier_replies).enumerate() {
            report(ReviewerProgress::PartBegan(index));
            let Answered { reply, to_keep } = asker.ask(brief, earlier.as_deref(), run, report)?;
            if let Some(text) = to_keep.filter(|_| index + 1 < self.job.briefs.len()) {
                report(ReviewerProgress::PartAnswered(index, text));
            }
            // Several parts may notice one defect.
            let new: Vec<FindingText> =
                reply.findings.into_iter().filter(|claim| !all.findings.contains(claim)).collect();
            all.findings.extend(new);
            all.answers.extend(reply.answers);
        }
        Ok(all)
    }
}

/// The readable reply that a failed attempt on this snapshot got to the same brief.
fn earlier_reply(
    current: &Loop<'_>,
    reviewer: &str,
    snapshot: &Snapshot,
    brief: &Brief,
) -> anyhow::Result<Option<String>> {
    let parts = current.ledger.parts_of_failed_attempts(reviewer, &snapshot.candidate);
    if parts.is_empty() {
        return Ok(None);
    }
    let id = current.store.text_id(&brief.text)?;
    Ok(parts
        .into_iter()
        .find(|part| part.exchange.brief == id)
        .map(|part| current.store.text(&part.exchange.reply))
        .transpose()?
        .flatten())
}
