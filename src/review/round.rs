//! A round: snapshot, checks, reviewers, ledger.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::Result;

use super::brief::{Brief, BriefInput, DiffPart};
use super::resolve_commands::ResolvedCommands;
use super::run_reviewer::{ReviewJob, ReviewRunner};
use super::workspace::Workspaces;
use super::{Observer, ProgressEvent, brief, checks, resolve_commands, schedule, workspace};
use crate::config::Reviewer;
use crate::error::refuse;
use crate::git::{Changed, Patch};
use crate::hint::tool;
use crate::loops::start::corrected_plan;
use crate::loops::{CurrentChange, Loop, candidate, decisions, shares, take_over};
use crate::model::{
    Action, Assignment, Body, Change, ReviewMode, ReviewerSpec, RoundAction, RoundPlan, RoundStart, Snapshot, coverage,
    review_result,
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
    /// The loop's state allows neither checks nor reviewers.
    Nothing,
    /// Checks may have run, but no reviewer did.
    NoReviewer,
    Reviewers,
}

/// A round whose checks have passed, and that is not recorded yet.
pub(super) struct Prepared {
    pub snapshot: Rc<Snapshot>,
    pub plan: RoundPlan,
    /// Of the reviewers that are asked here, and then of the backups that may be.
    pub jobs: Vec<ReviewJob>,
    pub workspaces: Workspaces,
}

/// The caller holds the loop's lock. `work` is the candidate, if it was just taken.
pub fn round(
    current: &mut Loop<'_>,
    work: Option<CurrentChange>,
    options: &RoundOptions,
    observer: &mut dyn Observer,
) -> Result<Ran> {
    let Prepared { snapshot, plan, mut jobs, workspaces } = match prepare(current, work, options, observer)? {
        Ok(prepared) => prepared,
        Err(ran) => return Ok(ran),
    };
    jobs.retain(|job| job.reviewer.program.is_some());
    let is_on_record = plan.reviewers.iter().all(|name| current.ledger.missing(&snapshot.candidate).contains(name));
    if jobs.is_empty() && is_on_record {
        current.commit("snapshot")?;
        return Ok(Ran::NoReviewer);
    }

    let runner = |job| ReviewRunner::new(current, job, &snapshot, plan.number, &workspaces).transpose();
    let runners = jobs.iter().filter_map(runner).collect::<Result<Vec<_>>>()?;
    let start = RoundStart { number: plan.number, snapshot: snapshot.id.clone(), asked: plan.reviewers, issued: None };
    let round = current.stage(Body::Round(start))?;
    current.commit(&format!("round {}", plan.number))?;
    if runners.is_empty() {
        return Ok(Ran::NoReviewer);
    }

    schedule::run_reviewers(current, &round, plan.number, &snapshot, &runners, observer)?;
    Ok(Ran::Reviewers)
}

/// Everything that can refuse the round comes before anything of the round is recorded.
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
    let work = take_over::take_over_findings(current, &work)?.unwrap_or(work);
    shares::require_covered(current, &work.candidate)?;
    // If a reviewer that joined cannot run here, the refusal names `amend --replace`, which needs it on record.
    if !current.ledger.joined.is_empty() {
        current.commit("take over findings")?;
    }
    let runs_here = |name: &String| only.is_empty() || only.contains(name);
    let due = current.ledger.plan_round(&work.candidate).reviewers;
    let names: Vec<String> = due.iter().filter(|name| runs_here(name)).cloned().collect();
    if current.ledger.next_round_action(&work.candidate, false) == RoundAction::Wait
        || (names.is_empty() && !due.is_empty())
    {
        if options.adopt {
            adopt(current)?;
        }
        current.commit("intent")?;
        return Ok(Err(Ran::Nothing));
    }

    let commands = ResolvedCommands::find(current, &work, &names, options.adopt)?;
    let mut diffs = Diffs::default();
    for (spec, reviewer) in &commands.reviewers {
        diffs.of(current, &work.candidate.change, &assign(current, spec, reviewer), reviewer)?;
    }
    current
        .store
        .require_room(2 + commands.checks.len() + names.len() * current.ledger.contract.policy.max_parts.min(100))?;
    let snapshot = candidate::record_snapshot(current, &work)?;
    if options.adopt {
        adopt(current)?;
    }
    current.commit("snapshot")?;
    observer.on_event(ProgressEvent::Frozen { snapshot: &snapshot, target: &current.ledger.contract.target });

    if !checks::run(current, &work, &snapshot, &commands, observer)? {
        return Ok(Err(Ran::NoReviewer));
    }
    current.refresh()?;
    if !coverage::is_covered(&current.ledger, &snapshot.candidate) {
        refuse!("the reviewers were amended while the checks ran", "run ", tool!(Round), " again");
    }
    let mut plan = match current.ledger.next_round_action(&work.candidate, true) {
        RoundAction::Ask(plan) => plan,
        RoundAction::Confirm => {
            current.stage_decision(Action::Confirm, None, Some(&work.candidate))?;
            current.commit("confirm")?;
            return Ok(Err(Ran::NoReviewer));
        }
        RoundAction::Wait | RoundAction::Check => return Ok(Err(Ran::NoReviewer)),
    };
    let workspaces = workspace::for_reviewers(current, &work, &snapshot, &commands, observer)?;
    // To ask a reviewer is to take its place back from its backup, which only a clone that runs it may do.
    plan.reviewers.retain(|name| runs_here(name) || current.ledger.standing_in(name, &work.candidate).is_none());
    let mut job_for = |(spec, reviewer): (ReviewerSpec, Reviewer)| {
        let assignment = assign(current, &spec, &reviewer);
        let parts = diffs.of(current, snapshot.change(), &assignment, &reviewer)?;
        let briefs = write_briefs(current, &snapshot, plan.number, &assignment, &reviewer, &parts)?;
        anyhow::Ok(ReviewJob { assignment, reviewer, briefs })
    };
    let asked = commands.reviewers.into_iter().filter(|(spec, _)| plan.reviewers.contains(&spec.name));
    let mut jobs = asked.map(&mut job_for).collect::<Result<Vec<_>>>()?;
    for name in backups_of(current, &jobs).into_iter().filter(runs_here) {
        // A backup that cannot run here stops nothing now. If it is ever needed, the next `round` says why it cannot.
        let found = ResolvedCommands::find(current, &work, &[name], options.adopt).into_iter();
        jobs.extend(found.flat_map(|found| found.reviewers).filter_map(|backup| job_for(backup).ok()));
    }
    Ok(Ok(Prepared { snapshot, plan, jobs, workspaces }))
}

fn adopt(current: &mut Loop<'_>) -> Result<()> {
    current.store.adopt()?;
    corrected_plan::trust_commands(current)
}

/// The backups of these jobs' reviewers that have no job yet.
fn backups_of(current: &Loop<'_>, jobs: &[ReviewJob]) -> BTreeSet<String> {
    let names: Vec<&String> = jobs.iter().map(|job| &job.assignment.reviewer).collect();
    let backups = names.iter().filter_map(|name| current.ledger.backup_of(name));
    backups.map(|backup| backup.name.clone()).filter(|backup| !names.contains(&backup)).collect()
}

pub(super) fn assign(current: &Loop<'_>, spec: &ReviewerSpec, reviewer: &Reviewer) -> Assignment {
    review_result::assign(
        &current.ledger,
        &spec.name,
        resolve_commands::review_mode(&current.ledger.contract.policy, reviewer),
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

/// The diffs of a round. Reviewers share one if they have the same paths and last read the same change.
#[derive(Default)]
pub(super) struct Diffs(HashMap<DiffKey, Rc<Vec<DiffPart>>>);

#[derive(PartialEq, Eq, Hash)]
struct DiffKey {
    /// What the reviewer has read before.
    seen: Option<Change>,
    paths: Vec<String>,
    /// The most bytes that its program takes. None for a manual reviewer.
    takes: Option<usize>,
}

impl Diffs {
    pub fn of(
        &mut self,
        current: &Loop<'_>,
        change: &Change,
        assignment: &Assignment,
        reviewer: &Reviewer,
    ) -> Result<Rc<Vec<DiffPart>>> {
        let paths = current.ledger.reviewer(&assignment.reviewer).map(|spec| spec.paths.clone()).unwrap_or_default();
        let files = Paths::patterns_or_all(&paths);
        let shown = |mut changes: Vec<Changed>| {
            changes.retain(|changed| files.contains(&changed.name));
            changes
        };
        if assignment.mode == ReviewMode::Linter {
            // A linter reads the files, so no change is too large for it.
            let parts = brief::split(current, &shown(candidate::under_review(current, change)?), None);
            return Ok(Rc::new(parts.unwrap_or_else(|_| vec![DiffPart::default()])));
        }
        let seen = review_result::delta_start(&current.ledger, assignment).map(|seen| seen.change().clone());
        let key = DiffKey { seen, paths, takes: reviewer.program.as_ref().map(crate::agents::diff_limit) };
        if let Some(parts) = self.0.get(&key) {
            return Ok(parts.clone());
        }
        let changes = match &key.seen {
            Some(seen) => {
                // A file that was summarized may have moved to where it must be read, and a rename would hide it.
                let (delta, is_summarized) = (candidate::delta(current, seen, change)?, candidate::summarizer(current));
                let was_unread = |changed: &Changed| {
                    changed.new.is_none() && is_summarized(&Patch { name: changed.name.clone(), ..Patch::default() })
                };
                if delta.iter().any(was_unread)
                    || (!key.paths.is_empty() && shares::may_have_moved_in(current, seen, change, &files)?)
                {
                    let dropped = delta.into_iter().filter(|changed| changed.is_dropped);
                    candidate::under_review(current, change)?.into_iter().chain(dropped).collect()
                } else {
                    delta
                }
            }
            None => candidate::under_review(current, change)?,
        };
        let parts = Rc::new(brief::split(current, &shown(changes), key.takes)?);
        self.0.insert(key, parts.clone());
        Ok(parts)
    }
}
