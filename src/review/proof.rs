//! Runs the proof of a fix: the author's command must fail where the finding was raised, and pass on the candidate.
//!
//! Both runs are in the checks' frozen checkout, so they differ in the code alone.

use std::rc::Rc;

use anyhow::Result;

use super::checks::EVIDENCE_LINES;
use super::resolve_commands::{self, ResolvedCommands};
use super::sanitize::sanitize_output;
use super::{Observer, ProgressEvent, workspace};
use crate::config::Check;
use crate::error::refuse;
use crate::git::{Commit, Oid, diff, oid};
use crate::hint::tool;
use crate::loops::{Loop, candidate, decisions, nesting};
use crate::model::{CommitId, FindingState, MarkRequest, Proof, ProofRun, Snapshot, TreeId, validate};
use crate::process::{self, CaptureMode, ExitReason};
use crate::util::{Paths, redact};

/// What the author offers as proof.
pub struct ProofRequest {
    /// A line for `sh -c`.
    pub command: String,
    /// Files, folders or globs, from the top. With none, the test files that changed are taken.
    pub files: Vec<String>,
}

/// Marks the findings as fixed, with the proof. Unless it holds for all of them, nothing is recorded.
pub fn mark_proven(
    current: &mut Loop<'_>,
    request: &MarkRequest,
    offered: &ProofRequest,
    why: Option<String>,
    observer: &mut dyn Observer,
) -> Result<()> {
    decisions::require_live(current)?;
    if request.state != Some(FindingState::FixApplied) {
        refuse!(
            "--proof goes only with the state fix-applied",
            "run ",
            tool!(Mark, ..&request.ids, "fix-applied --proof", offered.command, "--", ..&offered.files)
        );
    }
    let work = candidate::to_review(current)?;
    validate::mark(&current.ledger, request, Some(&work.candidate))?;
    let now = candidate::build_snapshot(current, &work)?;
    require_files(current, &offered.files, work.captured.tree)?;
    let mut cases = Vec::new();
    for (cited, ids) in by_cited_snapshot(current, &request.ids)? {
        let files =
            if offered.files.is_empty() { changed_tests(current, &cited, &now, &ids)? } else { offered.files.clone() };
        cases.push((with_tests(current, &cited, &now, &files, &ids)?, cited, ids, files));
    }

    let commands = ResolvedCommands {
        reviewers: Vec::new(),
        checks: vec![("proof".to_owned(), Check::from_plan(&offered.command))],
        checkout: resolve_commands::config(current, &work, current.store.refs.is_own)?.checkout(),
    };
    let command = redact(&offered.command);
    let mut failures = Vec::new();
    for (overlaid, cited, ids, files) in cases {
        observer.on_event(ProgressEvent::ProofBegan { raised: Some(&ids) });
        let (end, before) = run(current, &overlaid, &cited.change().tree, &commands, observer)?;
        require_failure(&end, before.transcript(&command).trim_end(), &ids.join(", "))?;
        observer.on_event(ProgressEvent::ProofFailedBefore(&before));
        failures.push((ids, files, before));
    }
    observer.on_event(ProgressEvent::ProofBegan { raised: None });
    let (end, after) = run(current, &now, &now.change().tree, &commands, observer)?;
    if !end.succeeded() {
        let transcript = after.transcript(&command);
        let transcript = transcript.trim_end();
        refuse!(
            "the proof does not pass on the candidate:\n{transcript}",
            "finish the fix and mark it again; the command runs at the top of a frozen checkout, which has dependency \
            folders but no other ignored files (see `share` under [checkout])"
        );
    }

    // The runs may have taken minutes, in which a round can have ended.
    current.refresh()?;
    for (ids, files, before) in failures {
        let proof = Proof { command: command.clone(), files, before, after: after.clone() };
        let request = MarkRequest { ids, proof: Some(Box::new(proof)), ..request.clone() };
        decisions::stage(current, why.clone(), |ledger, candidate| validate::mark(ledger, &request, candidate))?;
    }
    current.commit("mark")
}

fn by_cited_snapshot(current: &Loop<'_>, ids: &[String]) -> Result<Vec<(Rc<Snapshot>, Vec<String>)>> {
    let mut cited: Vec<(Rc<Snapshot>, Vec<String>)> = Vec::new();
    for finding in validate::each_once(&current.ledger, ids)? {
        match cited.iter_mut().find(|(snapshot, _)| snapshot.change().tree == finding.cites.change().tree) {
            Some((_, ids)) => ids.push(finding.id.clone()),
            None => cited.push((finding.cites.clone(), vec![finding.id.clone()])),
        }
    }
    Ok(cited)
}

/// With a mistyped name, the command would fail on the older snapshot only for want of the test.
fn require_files(current: &Loop<'_>, files: &[String], tree: Oid) -> Result<()> {
    let present = diff::changes(current.repo, current.repo.empty_tree(), tree)?;
    for file in files {
        let named = Paths::owned(std::slice::from_ref(file));
        if !present.iter().any(|it| named.contains(&it.name)) {
            refuse!(
                "the candidate has no file {file}",
                "name test files that the next round would review; ",
                tool!(Diff),
                " shows the change"
            );
        }
    }
    Ok(())
}

/// Without these, the first run would fail for want of the test. A test that a finding is about is its fix, and stays out.
fn changed_tests(current: &Loop<'_>, cited: &Snapshot, now: &Snapshot, ids: &[String]) -> Result<Vec<String>> {
    let findings = validate::each_once(&current.ledger, ids)?;
    let is_cited = |name: &String| findings.iter().any(|finding| finding.text.file.as_ref() == Some(name));
    let changes = diff::changes(current.repo, oid(&cited.change().tree)?, oid(&now.change().tree)?)?;
    let present = changes.into_iter().filter(|it| it.new.is_some()).map(|it| it.name);
    Ok(present.filter(|name| candidate::is_test_file(name) && !is_cited(name)).collect())
}

/// `cited`, with `files` as `now` has them. It is never recorded.
fn with_tests(
    current: &Loop<'_>,
    cited: &Snapshot,
    now: &Snapshot,
    files: &[String],
    ids: &[String],
) -> Result<Snapshot> {
    let (repo, tests) = (current.repo, Paths::owned(files));
    let (old, new) = (oid(&cited.change().tree)?, oid(&now.change().tree)?);
    let changes = diff::changes(repo, old, new)?.into_iter();
    let (edits, fix): (Vec<_>, Vec<_>) = changes.partition(|it| !files.is_empty() && tests.contains(&it.name));
    if fix.is_empty() {
        let (ids, what) = (ids.join(", "), if edits.is_empty() { "nothing" } else { "nothing but the test files" });
        refuse!(
            "{what} has changed since the review of {ids}, so there is no fix to prove",
            "make the fix first, and name only its tests after --"
        );
    }
    let tree = repo.edit_tree(old, &edits.into_iter().map(|it| (it.path, it.new)).collect::<Vec<_>>())?;
    let message = "The tests of a fix, on the code before it\n".to_owned();
    let commit = repo.write_commit(&Commit { tree, parents: vec![oid(&cited.commit)?], message })?;
    let mut overlaid = Snapshot { commit: CommitId::new(commit), ..cited.clone() };
    overlaid.candidate.change.tree = TreeId::new(tree);
    Ok(overlaid)
}

/// Runs the one check of `commands`. `tree` is the one to record.
fn run(
    current: &Loop<'_>,
    snapshot: &Snapshot,
    tree: &TreeId,
    commands: &ResolvedCommands,
    observer: &mut dyn Observer,
) -> Result<(ExitReason, ProofRun)> {
    let (_, check) = &commands.checks[0];
    let workspace = workspace::for_checks(current, snapshot, commands, observer)?;
    let env = nesting::child_env(current, current.ledger.last_round_number(), snapshot);
    let options = workspace.run_options(env, check.timeout);
    let finished = process::run(&check.command.os(), b"", &options, CaptureMode::LastLines(EVIDENCE_LINES));
    if finished.end == ExitReason::Interrupted {
        refuse!("the proof was interrupted, and nothing was recorded", "run the command again");
    }
    let run = ProofRun {
        tree: tree.clone(),
        exit_code: if let ExitReason::Exited(code) = finished.end { Some(code) } else { None },
        end: finished.end.to_string(),
        output: sanitize_output(&String::from_utf8_lossy(&finished.stdout), &options.dir),
        omitted_lines: finished.omitted_lines,
    };
    Ok((finished.end, run))
}

/// A crash counts as a failure, as it may be the very defect. A command that gave no result does not.
fn require_failure(end: &ExitReason, transcript: &str, ids: &str) -> Result<()> {
    match end {
        ExitReason::Exited(0) => refuse!(
            "the proof passes without the fix, on the snapshot of {ids}:\n{transcript}",
            "write a test that the defect fails, and name only its files after --"
        ),
        // The shell's codes for a program that it cannot run or find.
        ExitReason::Exited(126 | 127) | ExitReason::NotStarted { .. } => refuse!(
            "the proof could not run on the snapshot of {ids}:\n{transcript}",
            "name the new files that it needs after --, and ignored ones with `share` under [checkout]"
        ),
        ExitReason::TimedOut(_) | ExitReason::Interrupted | ExitReason::TooMuchOutput(_) => refuse!(
            "the proof gave no result on the snapshot of {ids}:\n{transcript}",
            "run only the test of this defect, with a time limit of its own if the defect is a hang"
        ),
        ExitReason::Exited(_) | ExitReason::Signaled(_) => Ok(()),
    }
}
