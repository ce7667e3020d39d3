//! Turns a reviewer's reply into a review, and records it.

use std::collections::HashMap;

use anyhow::Result;

use super::resolve_commands;
use super::run_reviewer::{ReviewJob, ReviewerRun};
use crate::config::Program;
use crate::git::{Changed, Patch, patch};
use crate::loops::{Loop, candidate, decisions};
use crate::model::{
    Answer, Assignment, Body, Change, EventId, Exchange, Failure, FindingText, Placement, Reply, ReplyForm, Review,
    ReviewMode, ReviewOutcome, ReviewResult, Snapshot, Verdict, review_result,
};
use crate::reply::{MAX_FINDINGS, gives_evidence, split_spaced_place};
use crate::store::MAX_EVENT;
use crate::util::redact;

pub fn record(
    current: &mut Loop<'_>,
    round: &EventId,
    snapshot: &Snapshot,
    job: &ReviewJob,
    run: ReviewerRun,
) -> Result<Review> {
    // A failed refresh must not lose a reply that was paid for. It is still valid on the events that were read before.
    _ = current.refresh();
    let too_much = |what: &str| {
        ReviewOutcome::Failed(Failure {
            error: format!("its review is over the limit of {what}"),
            ..Failure::default()
        })
    };
    let outcome = match run.reply {
        Ok(reply) if reply.findings.len() > MAX_FINDINGS => too_much("1,000 findings"),
        Ok(reply) => ReviewOutcome::Reviewed(result_of(current, snapshot, &job.assignment, reply)?),
        Err(failure) => ReviewOutcome::Failed(failure),
    };
    // The event's other fields need some room too.
    let outcome = if serde_json::to_vec_pretty(&outcome)?.len() > MAX_EVENT / 10 * 9 {
        too_much("4 MB for an event")
    } else {
        outcome
    };

    let policy = &current.ledger.contract.policy;
    // Only the JSON form has a place for the rubric's rows.
    let without_evidence = matches!(&outcome, ReviewOutcome::Reviewed(result) if result.verdict == Verdict::Approve)
        && !policy.rubric.is_empty()
        && resolve_commands::form(policy, &job.reviewer) == ReplyForm::Json
        && !run.exchanges.iter().any(|(_, reply)| gives_evidence(reply));

    let mut exchanges = Vec::new();
    for (brief, reply) in &run.exchanges {
        exchanges.push(Exchange { brief: current.store.stage_text(brief)?, reply: current.store.stage_text(reply)? });
    }
    let name = &job.assignment.reviewer;
    let review = Review {
        round: round.clone(),
        reviewer: name.clone(),
        runs: redact(&resolve_commands::runs(&job.reviewer)),
        model: run.model,
        requested_model: if let Some(Program::Agent(agent)) = &job.reviewer.program {
            agent.model.clone()
        } else {
            None
        },
        usage: run.usage,
        seconds: run.seconds,
        since: job.assignment.since.clone(),
        exchanges,
        old_diagnostics: run.old_diagnostics,
        without_evidence,
        outcome,
    };
    current.stage(Body::Review(review.clone()))?;
    current.commit(&format!("review by {name}"))?;
    Ok(review)
}

/// Finds out where each finding lies in the change, which the model needs to grade it.
fn result_of(
    current: &Loop<'_>,
    snapshot: &Snapshot,
    assignment: &Assignment,
    mut reply: Reply,
) -> Result<ReviewResult> {
    let (ledger, change) = (&current.ledger, snapshot.change());
    for claim in &mut reply.findings {
        // Only the snapshot can tell `read me.md:4 Wrong` from `Crash in app.py:4 again`.
        if let Some(placed) = split_spaced_place(claim).filter(|it| !decisions::is_outside(current, &change.tree, it)) {
            *claim = placed;
        }
        // A reviewer may copy the path from the diff's header.
        let bare = claim.file.as_ref().and_then(|file| file.strip_prefix("b/").or(file.strip_prefix("a/")));
        let bare = FindingText { file: bare.map(str::to_owned), line: None, ..claim.clone() };
        if bare.file.is_some()
            && decisions::is_outside(current, &change.tree, claim)
            && !decisions::is_outside(current, &change.tree, &bare)
        {
            claim.file = bare.file;
        }
    }
    // Edits are a fix only if the round before them left something to fix.
    let before = ledger.rounds.iter().rfind(|round| !round.answered.is_empty() && round.snapshot.change() != change);
    let fix = before
        .filter(|round| !round.left.is_empty())
        .map(|round| candidate::delta(current, round.snapshot.change(), change));
    let fix = patches_cited(current, &fix.transpose()?.unwrap_or_default(), &reply.findings)?;
    let mut result = review_result::from_reply(ledger, assignment, &reply, |claim| Placement {
        outside_snapshot: decisions::is_outside(current, &change.tree, claim),
        caused_by_fix: claim
            .file
            .as_ref()
            .and_then(|file| fix.get(file))
            .zip(claim.line)
            .is_some_and(|(patch, line)| patch.wrote(line)),
    });
    if assignment.mode == ReviewMode::Fresh {
        let stated: Vec<&str> = reply.answers.iter().map(|answer| answer.id.as_str()).collect();
        note_untouched(current, change, &stated, &mut result.answers)?;
    }
    Ok(result)
}

/// A fresh reviewer may overlook what it saw the last time, so its silence shows no fix of code that is as it was.
/// `stated` are the ids that it answered in words.
fn note_untouched(current: &Loop<'_>, change: &Change, stated: &[&str], answers: &mut [Answer]) -> Result<()> {
    /// Lines beyond a hunk's context. A fix is often a guard a little above the line that was cited.
    const NEAR: u32 = 7;
    let mut deltas = HashMap::new();
    for answer in answers.iter_mut().filter(|answer| answer.resolved) {
        let finding = current.ledger.finding_by_key(&answer.finding).filter(|it| !stated.contains(&it.id.as_str()));
        // A proof shows a fix, wherever in the code it lies.
        let finding = finding.filter(|it| it.proof().is_none());
        let Some((finding, file)) = finding.and_then(|it| Some((it, it.text.file.as_ref()?))) else { continue };
        let cited = finding.cites.change();
        // The snapshot of a finding from another clone may be gone, and that must not lose this review.
        let delta = deltas.entry(cited).or_insert_with(|| candidate::delta(current, cited, change).ok());
        let Some(delta) = delta.as_ref().filter(|_| !finding.outside_snapshot) else { continue };
        answer.untouched = match (delta.iter().find(|changed| changed.name == *file), finding.text.line) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(changed), Some(line)) => {
                let patch = patch::of_file(current.repo, changed)?;
                patch.only_lines && !patch.comes_near(line, NEAR)
            }
        };
        if answer.untouched {
            answer.reason = Some("not raised again, though the code that it cites did not change".to_owned());
        }
    }
    Ok(())
}

/// The patches of the files that findings name, by file name.
fn patches_cited(current: &Loop<'_>, changes: &[Changed], claims: &[FindingText]) -> Result<HashMap<String, Patch>> {
    let cited: std::collections::HashSet<&String> = claims.iter().filter_map(|claim| claim.file.as_ref()).collect();
    let mut patches = HashMap::new();
    for changed in changes.iter().filter(|changed| cited.contains(&changed.name)) {
        // With --whole a file comes twice, first as it stands.
        if !patches.contains_key(&changed.name) {
            patches.insert(changed.name.clone(), Patch { text: Vec::new(), ..patch::of_file(current.repo, changed)? });
        }
    }
    Ok(patches)
}
