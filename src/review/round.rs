//! A round: snapshot, checks, reviewers, ledger.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::Result;

use super::brief::{Brief, BriefInput, DiffPart};
use super::record_review::Sitting;
use super::resolve_commands::ResolvedCommands;
use super::run_reviewer::{ReviewJob, ReviewerProgress, ReviewerRun};
use super::workspace::Workspaces;
use super::{Observer, ProgressEvent, brief, checks, record_review, resolve_commands, workspace};
use crate::config::Reviewer;
use crate::error::refuse;
use crate::git::{Changed, Patch};
use crate::hint::tool;
use crate::loops::{CurrentChange, Loop, candidate, decisions, shares};
use crate::model::{
    Action, Assignment, Body, Change, Exchange, PartReply, ReviewMode, ReviewerSpec, RoundAction, RoundPlan,
    RoundStart, Snapshot, coverage, review_result,
};
use crate::util::Paths;

#[derive(Debug, Clone, Default)]
pub struct RoundOptions {
    /// Of the reviewers that are asked, run only these here. Empty means all.
    pub only: Vec<String>,
    pub adopt: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ran {
    /// The rules let nothing run.
    Nothing,
    /// At most checks.
    NoReviewer,
    Reviewers,
}

/// A round whose checks have passed, and that is not recorded yet.
pub(super) struct Prepared {
    pub snapshot: Rc<Snapshot>,
    pub call: RoundPlan,
    pub seats: Vec<Briefed>,
    pub workspaces: Workspaces,
}

pub(super) struct Briefed {
    pub assignment: Assignment,
    pub reviewer: Reviewer,
    pub briefs: Vec<Brief>,
}

/// The caller holds the loop's lock. `work` is the candidate, if it was just taken.
pub fn round(
    current: &mut Loop<'_>,
    work: Option<CurrentChange>,
    options: &RoundOptions,
    observer: &mut dyn Observer,
) -> Result<Ran> {
    let Prepared { snapshot, call, mut seats, workspaces } = match prepare(current, work, options, observer)? {
        Ok(prepared) => prepared,
        Err(ran) => return Ok(ran),
    };
    seats.retain(|seat| seat.reviewer.program.is_some());
    let is_on_record = call.reviewers.iter().all(|name| current.ledger.missing(&snapshot.candidate).contains(name));
    if seats.is_empty() && is_on_record {
        current.commit("snapshot")?;
        return Ok(Ran::NoReviewer);
    }

    let mut hearings = Vec::new();
    for seat in &seats {
        hearings.extend(ReviewJob::new(current, seat, &snapshot, call.number, &workspaces)?);
    }
    let start = RoundStart { number: call.number, snapshot: snapshot.id.clone(), asked: call.reviewers, printed: None };
    let round = current.stage(Body::Round(start))?;
    current.commit(&format!("round {}", call.number))?;
    if hearings.is_empty() {
        return Ok(Ran::NoReviewer);
    }

    let names: Vec<String> = hearings.iter().map(|hearing| hearing.reviewer.clone()).collect();
    observer.see(ProgressEvent::RoundBegan { number: call.number, reviewers: &names });
    let sittings = seats.iter().map(|Briefed { assignment, reviewer, .. }| Sitting {
        round: &round,
        snapshot: &snapshot,
        assignment,
        reviewer,
    });
    run_reviewers(current, &hearings, &sittings.collect::<Vec<_>>(), observer)?;
    Ok(Ran::Reviewers)
}

/// Everything that can refuse the round comes before anything is recorded.
pub(super) fn prepare(
    current: &mut Loop<'_>,
    work: Option<CurrentChange>,
    options: &RoundOptions,
    observer: &mut dyn Observer,
) -> Result<Result<Prepared, Ran>> {
    let mut only = Vec::new();
    for name in &options.only {
        only.push(current.ledger.require_reviewer(name)?.name.clone());
    }
    if candidate::has_new_work_after_delivery(current)? {
        decisions::require_live(current)?;
    }
    if decisions::is_over(current)? {
        return Ok(Err(Ran::Nothing));
    }
    decisions::require_live(current)?;
    let work = work.map_or_else(|| candidate::to_review(current), Ok)?;
    shares::require_covered(current, &work.candidate)?;
    let runs_here = |name: &String| only.is_empty() || only.contains(name);
    let owed = current.ledger.plan_round(&work.candidate).reviewers;
    let names: Vec<String> = owed.iter().filter(|name| runs_here(name)).cloned().collect();
    if current.ledger.next_round_action(&work.candidate, false) == RoundAction::Wait
        || (names.is_empty() && !owed.is_empty())
    {
        if options.adopt {
            current.store.adopt()?;
        }
        current.commit("intent")?;
        return Ok(Err(Ran::Nothing));
    }

    let cast = ResolvedCommands::find(current, &work, &names, options.adopt)?;
    let mut diffs = Diffs::default();
    for (seat, reviewer) in &cast.reviewers {
        diffs.of(current, &work.candidate.change, &assign(current, seat, reviewer), reviewer)?;
    }
    current
        .store
        .require_room(2 + cast.checks.len() + names.len() * current.ledger.contract.policy.max_parts.min(100))?;
    let snapshot = candidate::record_snapshot(current, &work)?;
    if options.adopt {
        current.store.adopt()?;
    }
    current.commit("snapshot")?;
    observer.see(ProgressEvent::Frozen { snapshot: &snapshot, target: &current.ledger.contract.target });

    if !checks::run(current, &work, &snapshot, &cast, observer)? {
        return Ok(Err(Ran::NoReviewer));
    }
    current.refresh()?;
    if !coverage::is_covered(&current.ledger, &snapshot.candidate) {
        refuse!("the reviewers were amended while the checks ran", "run ", tool!(Round), " again");
    }
    let call = match current.ledger.next_round_action(&work.candidate, true) {
        RoundAction::Ask(call) => call,
        RoundAction::Confirm => {
            current.stage_decision(Action::Confirm, None, Some(&work.candidate))?;
            current.commit("confirm")?;
            return Ok(Err(Ran::NoReviewer));
        }
        RoundAction::Wait | RoundAction::Check => return Ok(Err(Ran::NoReviewer)),
    };
    let workspaces = workspace::for_reviewers(current, &work, &snapshot, &cast, observer)?;
    let mut seats = Vec::new();
    for (seat, reviewer) in cast.reviewers.into_iter().filter(|(seat, _)| call.reviewers.contains(&seat.name)) {
        let assignment = assign(current, &seat, &reviewer);
        let parts = diffs.of(current, snapshot.change(), &assignment, &reviewer)?;
        let briefs = write_briefs(current, &snapshot, call.number, &assignment, &reviewer, &parts)?;
        seats.push(Briefed { assignment, reviewer, briefs });
    }
    Ok(Ok(Prepared { snapshot, call, seats, workspaces }))
}

pub(super) fn assign(current: &Loop<'_>, seat: &ReviewerSpec, reviewer: &Reviewer) -> Assignment {
    review_result::assign(
        &current.ledger,
        &seat.name,
        resolve_commands::manner(&current.ledger.contract.policy, reviewer),
    )
}

pub(super) fn write_briefs(
    current: &Loop<'_>,
    snapshot: &Snapshot,
    round: u32,
    assignment: &Assignment,
    reviewer: &Reviewer,
    parts: &[DiffPart],
) -> Result<Vec<Brief>> {
    let form = resolve_commands::form(&current.ledger.contract.policy, reviewer);
    brief::write(current, &BriefInput { snapshot, round, assignment, focus: reviewer.focus.as_deref(), form }, parts)
}

/// The diffs of a round. Reviewers who have seen the same get the same one.
#[derive(Default)]
pub(super) struct Diffs(HashMap<View, Rc<Vec<DiffPart>>>);

#[derive(PartialEq, Eq, Hash)]
struct View {
    /// What the reviewer has read before.
    seen: Option<Change>,
    paths: Vec<String>,
    is_manual: bool,
}

impl Diffs {
    pub fn of(
        &mut self,
        current: &Loop<'_>,
        change: &Change,
        assignment: &Assignment,
        reviewer: &Reviewer,
    ) -> Result<Rc<Vec<DiffPart>>> {
        let paths = current.ledger.reviewer(&assignment.reviewer).map(|seat| seat.paths.clone()).unwrap_or_default();
        let files = Paths::patterns_or_all(&paths);
        let shown = |mut changes: Vec<Changed>| {
            changes.retain(|changed| files.contains(&changed.name));
            changes
        };
        if assignment.manner == ReviewMode::Linter {
            // A linter reads the files, so no change is too large for it.
            let parts = brief::split(current, &shown(candidate::under_review(current, change)?), true);
            return Ok(Rc::new(parts.unwrap_or_else(|_| vec![DiffPart::default()])));
        }
        let seen = review_result::delta_start(&current.ledger, assignment).map(|seen| seen.change().clone());
        let view = View { seen, paths, is_manual: reviewer.program.is_none() };
        if let Some(parts) = self.0.get(&view) {
            return Ok(parts.clone());
        }
        let changes = match &view.seen {
            Some(seen) if view.paths.is_empty() || !shares::may_have_moved_in(current, seen, change, &files)? => {
                // A file that was summarized may have moved to where it must be read, and a rename would hide it.
                let (delta, is_summarized) = (candidate::delta(current, seen, change)?, candidate::summarizer(current));
                let was_unread = |changed: &Changed| {
                    changed.new.is_none() && is_summarized(&Patch { name: changed.name.clone(), ..Patch::default() })
                };
                if delta.iter().any(was_unread) { candidate::under_review(current, change)? } else { delta }
            }
            Some(_) | None => candidate::under_review(current, change)?,
        };
        let parts = Rc::new(brief::split(current, &shown(changes), view.is_manual)?);
        self.0.insert(view, parts.clone());
        Ok(parts)
    }
}

/// The readable reply that a failed attempt on this snapshot got to the same brief.
pub(super) fn earlier_reply(
    current: &Loop<'_>,
    reviewer: &str,
    snapshot: &Snapshot,
    brief: &Brief,
) -> Result<Option<String>> {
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

enum Message {
    News(ReviewerProgress),
    Done(Box<ReviewerRun>),
}

/// Runs all at once, and records each review the moment it arrives.
fn run_reviewers(
    current: &mut Loop<'_>,
    hearings: &[ReviewJob],
    sittings: &[Sitting<'_>],
    observer: &mut dyn Observer,
) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        for (index, hearing) in hearings.iter().enumerate() {
            let sender = sender.clone();
            scope.spawn(move || {
                let heard = hearing.run(|news| _ = sender.send((index, Message::News(news))));
                _ = sender.send((index, Message::Done(Box::new(heard))));
            });
        }
        drop(sender);
        // What could not be written stays staged, and goes in with the next write that works.
        let mut lost = None;
        loop {
            let taken = match receiver.recv_timeout(Duration::from_millis(250)) {
                Ok((index, message)) => take(current, &hearings[index], &sittings[index], message, observer),
                Err(RecvTimeoutError::Timeout) => Ok(()),
                Err(RecvTimeoutError::Disconnected) => break,
            };
            lost = lost.or(taken.err().filter(|_| !current.store.has_staged()));
            observer.see(ProgressEvent::Tick);
        }
        current.commit("reviews")?;
        lost.map_or(Ok(()), Err)
    })
}

fn take(
    current: &mut Loop<'_>,
    hearing: &ReviewJob,
    sitting: &Sitting<'_>,
    message: Message,
    observer: &mut dyn Observer,
) -> Result<()> {
    let reviewer = &hearing.reviewer;
    match message {
        Message::News(ReviewerProgress::PartBegan(index)) => {
            observer.see(ProgressEvent::PartBegan { reviewer, part: index + 1, parts: hearing.briefs.len() })
        }
        Message::News(ReviewerProgress::Retrying(reason)) => {
            observer.see(ProgressEvent::Retrying { reviewer, reason: &reason })
        }
        Message::News(ReviewerProgress::PartAnswered(index, reply)) => {
            let brief = current.store.stage_text(&hearing.briefs[index].0.text)?;
            let exchange = Exchange { brief, reply: current.store.stage_text(&reply)? };
            current.stage(Body::Part(PartReply {
                round: sitting.round.clone(),
                reviewer: reviewer.clone(),
                exchange,
            }))?;
            current.commit(&format!("part {} by {reviewer}", index + 1))?;
        }
        Message::Done(heard) => {
            observer.see(ProgressEvent::Reviewed(&record_review::record(current, sitting, *heard)?))
        }
    }
    Ok(())
}
