//! Runs a loop's checks on a snapshot, and records their evidence.

use std::time::Instant;

use anyhow::Result;

use super::resolve_commands::ResolvedCommands;
use super::sanitize::sanitize_output;
use super::{Observer, ProgressEvent, workspace};
use crate::config::Check;
use crate::git::{diff, oid, scratch_index};
use crate::loops::{CurrentChange, Loop, candidate, decisions, lock, nesting};
use crate::model::ledger::check_results;
use crate::model::{Action, Body, CheckResult, CheckRun, Snapshot};
use crate::process;
use crate::process::{CaptureMode, ExitReason, RunOptions};
use crate::util::{Paths, redact};

pub(super) const EVIDENCE_LINES: usize = 50;
const DISTURBED_LISTED: usize = 100;

/// Stops at the first required check that fails. False if it was interrupted.
pub fn run(
    current: &mut Loop<'_>,
    work: &CurrentChange,
    snapshot: &Snapshot,
    commands: &ResolvedCommands,
    observer: &mut dyn Observer,
) -> Result<bool> {
    // Checks run in the working tree while it matches the snapshot, because its build caches make them quicker.
    // The exception is a check that leaves files there: it would change the candidate in every round.
    let is_untidy = !current.ledger.left_by_checks(&work.captured.untracked).is_empty();
    let mut in_worktree = work.is_here && work.captured.is_whole_worktree && !is_untidy;
    for (name, check) in &commands.checks {
        let blank = CheckRun {
            snapshot: snapshot.id.clone(),
            name: name.clone(),
            command: redact(&check.command.to_string()),
            paths: check.paths.clone(),
            result: CheckResult::Skipped,
            optional: check.optional,
            reused: false,
            ran_on: None,
            exit_code: None,
            end: String::new(),
            output: String::new(),
            omitted_lines: 0,
            frozen: false,
            disturbed: Vec::new(),
            seconds: 0.0,
        };
        let run = match known_result(current, snapshot, &blank)? {
            Some(run) => run,
            None => {
                observer.on_event(ProgressEvent::CheckBegan { name });
                let Some(run) = execute(current, snapshot, commands, check, blank, &mut in_worktree, observer)? else {
                    return Ok(false);
                };
                run
            }
        };
        observer.on_event(ProgressEvent::CheckEnded(&run));
        let blocks = run.blocks();
        let is_on_record =
            |last: &CheckRun| last.snapshot == run.snapshot && last.result == run.result && last.command == run.command;
        if run.result == CheckResult::Failed
            || !check_results::run_for(&current.ledger, name, &snapshot.candidate).is_some_and(is_on_record)
        {
            current.stage(Body::Check(run))?;
            current.commit(&format!("check {name}"))?;
        }
        if blocks {
            break;
        }
    }
    Ok(true)
}

/// A skip, or a pass whose command and files are unchanged.
fn known_result(current: &Loop<'_>, snapshot: &Snapshot, blank: &CheckRun) -> Result<Option<CheckRun>> {
    let paths = Paths::patterns(&blank.paths);
    let (base, tree) = candidate::trees(current, snapshot.change())?;
    let differs = |from| {
        let limit = if blank.paths.is_empty() { 0 } else { usize::MAX };
        let changes = diff::first_changes(current.repo, from, tree, limit)?;
        anyhow::Ok(changes.iter().any(|changed| blank.paths.is_empty() || paths.contains(&changed.name)))
    };
    let is_reviewed_whole = || {
        anyhow::Ok(
            candidate::under_review(current, snapshot.change())?.iter().any(|changed| paths.contains(&changed.name)),
        )
    };
    if !(blank.paths.is_empty() || differs(base)? || (current.ledger.contract.whole && is_reviewed_whole()?)) {
        return Ok(Some(blank.clone()));
    }
    // Only a run on this very tree ends its failure.
    if check_results::failure_on(&current.ledger, &blank.name, &snapshot.change().tree).is_some() {
        return Ok(None);
    }
    let same_check =
        |run: &CheckRun| run.name == blank.name && run.command == blank.command && run.result != CheckResult::Skipped;
    for (earlier, run) in check_results::runs(&current.ledger).rev().filter(|(_, run)| same_check(run)) {
        if !differs(oid(&earlier.change().tree)?)? {
            let ran_on = Some(check_results::tree_checked(&current.ledger, (earlier, run)).clone());
            let reused = CheckRun {
                snapshot: snapshot.id.clone(),
                optional: blank.optional,
                reused: true,
                ran_on,
                ..run.clone()
            };
            return Ok((run.result == CheckResult::Passed).then_some(reused));
        }
    }
    Ok(None)
}

fn execute(
    current: &Loop<'_>,
    snapshot: &Snapshot,
    commands: &ResolvedCommands,
    check: &Check,
    blank: CheckRun,
    in_worktree: &mut bool,
    observer: &mut dyn Observer,
) -> Result<Option<CheckRun>> {
    let env = nesting::child_env(current, current.ledger.plan_round(&snapshot.candidate).number, snapshot);
    let run_with = |options: RunOptions| {
        let began = Instant::now();
        let finished = process::run(&check.command.os(), b"", &options, CaptureMode::LastLines(EVIDENCE_LINES));
        (finished.end != ExitReason::Interrupted).then(|| CheckRun {
            result: if finished.end.succeeded() { CheckResult::Passed } else { CheckResult::Failed },
            exit_code: if let ExitReason::Exited(code) = finished.end { Some(code) } else { None },
            end: finished.end.to_string(),
            output: sanitize_output(&String::from_utf8_lossy(&finished.stdout), &options.dir),
            omitted_lines: finished.omitted_lines,
            seconds: began.elapsed().as_secs_f64(),
            ..blank.clone()
        })
    };
    let mut disturbed = Vec::new();
    *in_worktree = *in_worktree
        && !scratch_index::has_overlooked_edits(current.repo, oid(&snapshot.change().tree)?)?
        && !workspace::worktree_reaches_other_code(current.repo, commands)?;
    if *in_worktree {
        let top = current.repo.require_top()?;
        let options = RunOptions { dir: top.to_owned(), env: env.clone(), timeout: check.timeout };
        let Some(run) = run_with(options) else { return Ok(None) };
        let tree = oid(&snapshot.change().tree)?;
        let after = candidate::capture(current).ok().filter(|after| after.is_here);
        *in_worktree =
            after.as_ref().is_some_and(|after| after.captured.is_whole_worktree && after.captured.tree == tree)
                && !(top.join(".gitmodules").exists() && scratch_index::has_overlooked_edits(current.repo, tree)?);
        if *in_worktree {
            return Ok(Some(run));
        }
        let changed = diff::changes(current.repo, tree, after.map_or(tree, |after| after.captured.tree))?;
        disturbed = changed.into_iter().map(|changed| changed.name).take(DISTURBED_LISTED).collect();
        observer.on_event(ProgressEvent::CheckRepeats { name: &blank.name, changed: &disturbed });
    }
    let workspace = match workspace::for_checks(current, snapshot, commands, observer) {
        Err(_) if process::interrupted() => return Ok(None),
        opened => opened?,
    };
    Ok(run_with(workspace.run_options(env, check.timeout)).map(|run| CheckRun { frozen: true, disturbed, ..run }))
}

/// Extends the approval to the candidate, on the author's word and once the checks pass on it.
pub fn carry(current: &mut Loop<'_>, why: String, observer: &mut dyn Observer) -> Result<()> {
    decisions::require_live(current)?;
    let _lock = lock::for_round(current)?;
    let work = candidate::to_review(current)?;
    let from = decisions::carry_source(current, &work)?;
    let commands = ResolvedCommands::find(current, &work, &[], false)?;
    let snapshot = candidate::record_snapshot(current, &work)?;
    if run(current, &work, &snapshot, &commands, observer)?
        && check_results::failed(&current.ledger, &work.candidate).next().is_none()
    {
        current.stage_decision(Action::Carry { from }, Some(why), Some(&work.candidate))?;
    }
    current.commit("carry")
}
