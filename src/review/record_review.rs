//! Turns what was heard from a reviewer into its recorded review.

use std::collections::HashMap;

use anyhow::Result;

use super::resolve_commands;
use super::run_reviewer::ReviewerRun;
use crate::config::{Program, Reviewer};
use crate::git::{Changed, Patch, patch};
use crate::loops::{Loop, candidate, decisions};
use crate::model::{
    Assignment, Body, EventId, Exchange, Failure, FindingText, Placement, Reply, Review, ReviewOutcome, ReviewResult,
    Snapshot, review_result,
};
use crate::reply::MAX_FINDINGS;
use crate::store::MAX_EVENT;
use crate::util::redact;

/// A reviewer's place in one round.
pub struct Sitting<'a> {
    pub round: &'a EventId,
    pub snapshot: &'a Snapshot,
    pub assignment: &'a Assignment,
    pub reviewer: &'a Reviewer,
}

pub fn record(current: &mut Loop<'_>, sitting: &Sitting<'_>, heard: ReviewerRun) -> Result<Review> {
    // The reply was paid for, and is sound on the heads that were read.
    _ = current.refresh();
    let too_much = |what: &str| {
        ReviewOutcome::Failed(Failure {
            error: format!("its review is over the limit of {what}"),
            ..Failure::default()
        })
    };
    let outcome = match heard.said {
        Ok(reply) if reply.claims.len() > MAX_FINDINGS => too_much("1,000 findings"),
        Ok(reply) => ReviewOutcome::Reviewed(judge(current, sitting, reply)?),
        Err(failure) => ReviewOutcome::Failed(failure),
    };
    // The event's other fields need some room too.
    let outcome = if serde_json::to_vec_pretty(&outcome)?.len() > MAX_EVENT / 10 * 9 {
        too_much("4 MB for an event")
    } else {
        outcome
    };

    let mut exchanges = Vec::new();
    for (brief, reply) in &heard.exchanges {
        exchanges.push(Exchange { brief: current.store.stage_text(brief)?, reply: current.store.stage_text(reply)? });
    }
    let name = &sitting.assignment.reviewer;
    let review = Review {
        round: sitting.round.clone(),
        reviewer: name.clone(),
        runs: redact(&resolve_commands::runs(sitting.reviewer)),
        model: heard.model,
        requested_model: if let Some(Program::Agent(agent)) = &sitting.reviewer.program {
            agent.model.clone()
        } else {
            None
        },
        usage: heard.usage,
        seconds: heard.seconds,
        since: sitting.assignment.since.clone(),
        exchanges,
        old_diagnostics: heard.old_diagnostics,
        outcome,
    };
    current.stage(Body::Review(review.clone()))?;
    current.commit(&format!("review by {name}"))?;
    Ok(review)
}

fn judge(current: &Loop<'_>, sitting: &Sitting<'_>, mut reply: Reply) -> Result<ReviewResult> {
    let (ledger, change) = (&current.ledger, sitting.snapshot.change());
    for claim in &mut reply.claims {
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
    let fix = patches_cited(current, &fix.transpose()?.unwrap_or_default(), &reply.claims)?;
    Ok(review_result::from_reply(ledger, sitting.assignment, &reply, |claim| Placement {
        outside_snapshot: decisions::is_outside(current, &change.tree, claim),
        caused_by_fix: claim
            .file
            .as_ref()
            .and_then(|file| fix.get(file))
            .zip(claim.line)
            .is_some_and(|(patch, line)| patch.wrote(line)),
    }))
}

/// By file name, and without their text.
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
