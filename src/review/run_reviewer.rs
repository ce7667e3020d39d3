//! Asks one reviewer about every part of a change, in frozen checkouts. It runs on threads of its own and records nothing.

use std::ffi::OsString;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use super::ask_part::{Answered, Asker};
use super::brief::Brief;
use super::guards::failure;
use super::linter::LinterReview;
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
    linter: Option<LinterReview>,
    blocking: Severity,
    /// For each brief, the readable reply that an earlier attempt got to it.
    earlier_replies: Vec<Option<String>>,
    env: Vec<(String, OsString)>,
    workspaces: &'a Workspaces,
    commit: Oid,
}

/// What a runner reports before it is done.
pub enum ReviewerProgress {
    /// So many parts have a readable reply.
    PartsDone(usize),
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

    /// The run of some parts and the next one together. The first failure is that of the whole.
    fn followed_by(mut self, next: Self) -> Self {
        self.exchanges.extend(next.exchanges);
        let reply = match (self.reply, next.reply) {
            (Ok(mut all), Ok(reply)) => {
                // Several parts may notice one defect.
                let new: Vec<FindingText> =
                    reply.findings.into_iter().filter(|claim| !all.findings.contains(claim)).collect();
                all.findings.extend(new);
                all.answers.extend(reply.answers);
                Ok(all)
            }
            (Err(first), Err(later)) => Err(Failure { unreached: first.unreached && later.unreached, ..first }),
            (Err(failure), Ok(_)) | (Ok(_), Err(failure)) => Err(Failure { unreached: false, ..failure }),
        };
        let usage = Usage::total(self.usage.iter().chain(&next.usage));
        Self { reply, model: next.model.or(self.model), usage, ..self }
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
                Some(LinterReview::new(current, name, command, &job.reviewer, snapshot, workspaces.settings())?)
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

    pub fn name(&self) -> &str {
        &self.job.assignment.reviewer
    }

    pub fn run(&self, report: impl Fn(ReviewerProgress) + Sync) -> ReviewerRun {
        let began = Instant::now();
        let run = if let Some(linter) = &self.linter {
            let brief = self.job.briefs.first().map(|brief| brief.text.clone()).unwrap_or_default();
            let linted = linter.review(self.workspaces, &self.env, &brief);
            ReviewerRun {
                old_diagnostics: Some(linted.old),
                ..ReviewerRun::new(linted.reply, vec![(brief, linted.output)])
            }
        } else {
            self.ask_all(&report)
        };
        ReviewerRun { seconds: Some(began.elapsed().as_secs_f64()), ..run }
    }

    /// Asks about up to `jobs` parts at a time. Once one has failed, those under way go on, and no other begins.
    fn ask_all(&self, report: &(impl Fn(ReviewerProgress) + Sync)) -> ReviewerRun {
        let queue = PartQueue::default();
        let unanswered = self.earlier_replies.iter().filter(|reply| reply.is_none()).count();
        report(ReviewerProgress::PartsDone(0));
        let mut parts = std::thread::scope(|scope| {
            let others = (1..self.job.reviewer.jobs.min(unanswered)).map(|_| scope.spawn(|| self.work(&queue, report)));
            let others: Vec<_> = others.collect();
            let mut parts = self.work(&queue, report);
            parts
                .extend(others.into_iter().flat_map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic))));
            parts
        });
        parts.sort_by_key(|(index, _)| *index);
        let mut parts = parts.into_iter().map(|(_, run)| run);
        let first = parts.next().unwrap_or_else(|| ReviewerRun::new(Ok(Reply::default()), Vec::new()));
        let mut all = parts.fold(first, ReviewerRun::followed_by);
        if let Err(failure) = &mut all.reply {
            failure.unreached &= unanswered == self.earlier_replies.len();
        }
        all
    }

    /// Takes parts from the queue. Its checkout is its own, so that no part reads what another has written.
    fn work(&self, queue: &PartQueue, report: &impl Fn(ReviewerProgress)) -> Vec<(usize, ReviewerRun)> {
        let (mut parts, count) = (Vec::new(), self.job.briefs.len());
        let checkout = self.workspaces.open(User::Reviewer(self.name()), self.commit);
        while let Some(index) = queue.take(count) {
            let mut run = ReviewerRun::new(Ok(Reply::default()), Vec::new());
            let answered = match &checkout {
                Ok(checkout) => self.ask_part(index, checkout, &mut run, report),
                Err(error) => Err(failure(self.workspaces.without_home(&format!("{error:#}")), None)),
            };
            queue.has_failed.fetch_or(answered.is_err(), Ordering::SeqCst);
            run.reply = answered.map(|Answered { reply, to_keep }| {
                let done = queue.answered.fetch_add(1, Ordering::SeqCst) + 1;
                // The last reply is recorded with the review.
                if let Some(text) = to_keep.filter(|_| done < count) {
                    report(ReviewerProgress::PartAnswered(index, text));
                }
                report(ReviewerProgress::PartsDone(done));
                reply
            });
            parts.push((index, run));
        }
        parts
    }

    fn ask_part(
        &self,
        index: usize,
        checkout: &Workspace,
        run: &mut ReviewerRun,
        report: &impl Fn(ReviewerProgress),
    ) -> Result<Answered, Failure> {
        let asker = Asker {
            name: self.name(),
            reviewer: &self.job.reviewer,
            program: self.program,
            env: &self.env,
            checkout,
            blocking: self.blocking,
        };
        let answered = asker.ask(&self.job.briefs[index], self.earlier_replies[index].as_deref(), run, report);
        answered.map_err(|failure| Failure {
            error: sanitize_output(&failure.error, &checkout.dir()),
            // A reviewer that was asked a second time had replied the first time.
            unreached: failure.unreached && run.exchanges.len() == 1,
            ..failure
        })
    }
}

/// Hands out the parts of one review, in order.
#[derive(Default)]
struct PartQueue {
    next: AtomicUsize,
    answered: AtomicUsize,
    has_failed: AtomicBool,
}

impl PartQueue {
    fn take(&self, count: usize) -> Option<usize> {
        if self.has_failed.load(Ordering::SeqCst) {
            return None;
        }
        Some(self.next.fetch_add(1, Ordering::SeqCst)).filter(|&index| index < count)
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
