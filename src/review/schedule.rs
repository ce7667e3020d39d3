//! Runs a round's reviewers side by side, and a backup as soon as the round waits for it.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;

use super::run_reviewer::{ReviewJob, ReviewRunner, ReviewerProgress, ReviewerRun};
use super::{Observer, ProgressEvent, record_review};
use crate::loops::Loop;
use crate::model::{Body, EventId, Exchange, Ledger, PartReply, Snapshot};
use crate::process;

enum Message {
    Progress(ReviewerProgress),
    Done(Box<ReviewerRun>),
    /// The reviewer's thread has ended, even if by a panic.
    Gone,
}

/// Sends [`Message::Gone`] when it is dropped.
struct Reporter<'a>(mpsc::Sender<(&'a ReviewJob, Message)>, &'a ReviewJob);

impl Reporter<'_> {
    fn send(&self, message: Message) {
        _ = self.0.send((self.1, message));
    }
}

impl Drop for Reporter<'_> {
    fn drop(&mut self) {
        self.send(Message::Gone);
    }
}

/// Whether this runner has yet to be needed: it is a backup, and the round does not wait for it.
fn is_on_standby(ledger: &Ledger, round: &EventId, snapshot: &Snapshot, runner: &ReviewRunner<'_>) -> bool {
    let name = runner.name();
    let is_asked = ledger.round_of.get(round).is_some_and(|&round| ledger.rounds[round].asked.contains(name));
    ledger.is_backup(name) && !(is_asked && ledger.reviewers_due(&snapshot.candidate).iter().any(|due| due == name))
}

/// Records each review the moment it arrives.
pub(super) fn run_reviewers<'a>(
    current: &mut Loop<'_>,
    round: &EventId,
    number: u32,
    snapshot: &Snapshot,
    runners: &'a [ReviewRunner<'a>],
    observer: &mut dyn Observer,
) -> Result<()> {
    let (mut standby, first): (Vec<_>, Vec<_>) =
        runners.iter().partition(|runner| is_on_standby(&current.ledger, round, snapshot, runner));
    let names: Vec<String> = first.iter().map(|runner| runner.name().to_owned()).collect();
    observer.on_event(ProgressEvent::RoundBegan { number, reviewers: &names });

    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        let start = |runner: &'a ReviewRunner<'a>| {
            let reporter = Reporter(sender.clone(), runner.job);
            scope.spawn(move || {
                let run = runner.run(|progress| reporter.send(Message::Progress(progress)));
                reporter.send(Message::Done(Box::new(run)));
            });
        };
        let mut running = first.len();
        first.into_iter().for_each(start);
        // What could not be written stays staged, and goes in with the next write that works.
        let mut first_error = None;
        while running > 0 {
            if let Ok((job, message)) = receiver.recv_timeout(Duration::from_millis(250)) {
                running -= usize::from(matches!(message, Message::Gone));
                let may_call_backup = matches!(message, Message::Done(_));
                let handled = handle_message(current, round, snapshot, job, message, observer);
                first_error = first_error.or(handled.err().filter(|_| !current.store.has_staged()));

                let ledger = &current.ledger;
                if may_call_backup
                    && ledger.abandoned.is_none()
                    && !ledger.is_out_of_tokens()
                    && !process::interrupted()
                {
                    for runner in standby.extract_if(.., |runner| !is_on_standby(ledger, round, snapshot, runner)) {
                        let reviewer = ledger.stands_in_for(runner.name(), &snapshot.candidate);
                        observer.on_event(ProgressEvent::BackupBegan { backup: runner.name(), reviewer });
                        start(runner);
                        running += 1;
                    }
                }
            }
            observer.on_event(ProgressEvent::Tick);
        }
        current.commit("reviews")?;
        first_error.map_or(Ok(()), Err)
    })
}

fn handle_message(
    current: &mut Loop<'_>,
    round: &EventId,
    snapshot: &Snapshot,
    job: &ReviewJob,
    message: Message,
    observer: &mut dyn Observer,
) -> Result<()> {
    let reviewer = &job.assignment.reviewer;
    match message {
        Message::Progress(ReviewerProgress::PartsDone(done)) => {
            observer.on_event(ProgressEvent::PartsDone { reviewer, done, parts: job.briefs.len() })
        }
        Message::Progress(ReviewerProgress::Retrying(reason)) => {
            observer.on_event(ProgressEvent::Retrying { reviewer, reason: &reason })
        }
        Message::Progress(ReviewerProgress::Restating(doubt)) => {
            observer.on_event(ProgressEvent::Restating { reviewer, doubt: &doubt })
        }
        Message::Progress(ReviewerProgress::PartAnswered(index, reply)) => {
            let brief = current.store.stage_text(&job.briefs[index].text)?;
            let exchange = Exchange { brief, reply: current.store.stage_text(&reply)? };
            current.stage(Body::Part(PartReply { round: round.clone(), reviewer: reviewer.clone(), exchange }))?;
            current.commit(&format!("part {} by {reviewer}", index + 1))?;
        }
        Message::Done(run) => {
            observer.on_event(ProgressEvent::Reviewed(&record_review::record(current, round, snapshot, job, *run)?))
        }
        Message::Gone => {}
    }
    Ok(())
}
