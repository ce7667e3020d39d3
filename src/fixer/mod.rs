//! The fixer: a program that gets the unresolved findings, or a failed check, and edits the user's working tree.
//!
//! A pass never undoes an edit, the user's or the fixer's. When something is wrong it stops and says what.

mod answers;
mod apply_edits;
mod brief;

use std::time::Instant;

use anyhow::Result;

use crate::agents::Role;
use crate::config::Config;
use crate::error::{hint_of, refuse};
use crate::git::{WorktreeState, branches, diff, oid, staging};
use crate::hint::{Hint, command, hint, tool};
use crate::loops::{CurrentChange, Loop, candidate, nesting};
use crate::model::ledger::check_results;
use crate::model::{
    Action, CandidateMode, CheckRun, CommitId, Exchange, Finding, FindingState, FixPass, MarkRequest, State, validate,
};
use crate::process::RunOptions;
use crate::review::Observer;
use crate::review::sanitize::sanitize_output;
use crate::util::{join_truncated, redact};
use crate::{agents, config};
use apply_edits::FixEdits;

pub struct Fixer {
    runs: config::FixerCommand,
    /// As it was before any pass.
    config: Config,
}

/// One pass, before it runs.
pub struct FixRequest {
    pub pass: u32,
    pub findings: Vec<Finding>,
    /// In place of findings: the check that keeps the work from being reviewed.
    pub check: Option<CheckRun>,
    work: CurrentChange,
}

impl FixRequest {
    /// What is to be fixed, in words.
    pub fn subject(&self) -> String {
        match &self.check {
            Some(run) => format!("the check {}", run.name),
            None => join_truncated(&self.findings.iter().map(|finding| &finding.id).collect::<Vec<_>>()),
        }
    }
}

/// Why a pass ended the run.
#[derive(Debug)]
pub struct FixFailure {
    pub cause: String,
    pub hint: Hint,
    /// Of the check or the hook that failed; else the findings that are left.
    pub output: String,
    /// A required check or the validation failed, which is work that remains and not a failure of the fixer.
    pub is_check: bool,
}

impl FixFailure {
    fn new(cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self { cause: cause.into(), hint: hint.into(), output: String::new(), is_check: false }
    }
}

/// How a pass went.
pub struct FixResult {
    pub record: FixPass,
    /// What the fixer printed, redacted.
    pub output: String,
    pub declined: Vec<String>,
    pub warning: Option<String>,
    pub failure: Option<FixFailure>,
}

impl Fixer {
    /// Refuses whatever would keep a pass from running, so that no review is paid for in vain.
    pub fn find(current: &Loop<'_>) -> Result<Self> {
        let (repo, contract, branch) = (current.repo, &current.ledger.contract, &current.branch);
        let work = candidate::to_review(current)?;
        if !work.is_here && branches::current(repo)? != *branch {
            refuse!(
                "the fixer edits this working tree, and the loop is on {branch}",
                "go there with ",
                command!("git switch", branch),
                ", or only review with --no-fix"
            );
        } else if !work.is_here {
            refuse!(
                "the work to fix is in another clone's snapshot",
                "bring it here with ",
                tool!(Restore),
                ", or only review with --no-fix"
            );
        }
        let config = trusted_config(current, &work)?;
        let runs = config.fixer(&agents::installed)?;
        if contract.candidate == CandidateMode::Commits && !contract.policy.commit {
            refuse!(
                "only commits are reviewed, and without `commit = true` the fixer's edits would be in none",
                "set `commit = true` under [loop] for a new loop, review the working tree, or use --no-fix"
            );
        }
        if contract.policy.commit {
            let uncommitted = staging::uncommitted(repo, &worktree_state(current)?)?;
            if !uncommitted.is_empty() {
                let files = join_truncated(&uncommitted);
                refuse!(
                    "each pass of the fixer is committed, which needs a clean tree; changed: {files}",
                    "commit that work first (see ",
                    command!("git status"),
                    "), or only review with --no-fix"
                );
            }
            if !staging::has_identity(repo)? {
                refuse!(
                    "each pass of the fixer is committed, and git does not know who you are",
                    "set ",
                    command!("git config user.name NAME"),
                    " and ",
                    command!("git config user.email ADDRESS")
                );
            }
        }
        Ok(Self { runs, config })
    }

    /// What runs, in words.
    pub fn runs(&self) -> String {
        redact(&self.runs.program.to_string())
    }

    /// None unless there is something to fix, and a round left to review the fix. Only the first pass of a run is
    /// given a failed check: a check spends no round, so nothing else would end the run.
    pub fn next_request(current: &mut Loop<'_>, is_first: bool) -> Result<Option<FixRequest>> {
        current.refresh()?;
        let (ledger, Ok(work)) = (&current.ledger, candidate::to_review(current)) else { return Ok(None) };
        let state = ledger.state(&work.candidate);
        let takes_check = state == State::ChecksFailed && is_first && !ledger.is_budget_spent();
        let check = check_results::failed(ledger, &work.candidate).next().filter(|_| takes_check).cloned();
        // No reviewer reopens a finding of the author's own, so once it is fixed it is theirs to close.
        let is_to_fix = |finding: &&Finding| !finding.is_from_raise() || finding.state() != FindingState::FixApplied;
        let findings = ledger.blocking().filter(|_| state == State::NeedsFixes).filter(is_to_fix);
        let findings: Vec<Finding> = findings.cloned().collect();
        let earlier = ledger.decisions().filter(|(_, decision)| matches!(decision.action, Action::Fix(_))).count();
        let pass = u32::try_from(earlier)? + 1;
        let has_work = work.is_here && (check.is_some() || !findings.is_empty());
        Ok(has_work.then_some(FixRequest { pass, findings, check, work }))
    }

    /// Why there is no request though something is wrong, where no limit of the loop's is the reason.
    pub fn why_skipped(current: &Loop<'_>) -> Result<Option<String>> {
        let (ledger, Ok(work)) = (&current.ledger, candidate::to_review(current)) else { return Ok(None) };
        let (state, has_findings) = (ledger.state(&work.candidate), ledger.blocking().next().is_some());
        if state == State::ChecksFailed && ledger.is_budget_spent() {
            return Ok(Some("no round is left to review its work".to_owned()));
        } else if state == State::ChecksFailed {
            return Ok(Some("only the first pass of a run is for a failed check".to_owned()));
        } else if state == State::Incomplete && has_findings {
            return Ok(Some("it waits for every review of the round".to_owned()));
        } else if state != State::NeedsReview || !has_findings {
            return Ok(None);
        }
        let changes = diff::changes(current.repo, oid(&ledger.newest_snapshot().change().tree)?, work.captured.tree)?;
        let names: Vec<String> = changes.into_iter().map(|changed| changed.name).collect();
        Ok((!names.is_empty()).then(|| {
            let files = join_truncated(&names);
            format!("{files} changed during the round; ignore or commit what a check writes, and run this again")
        }))
    }

    /// Runs the fixer, judges its edits, and records the pass however it ends. The caller holds the loop's lock.
    pub fn pass(&self, current: &mut Loop<'_>, request: &FixRequest, observer: &mut dyn Observer) -> Result<FixResult> {
        let top = current.repo.require_top()?;
        let snapshot = candidate::record_snapshot(current, &request.work)?;
        current.commit("snapshot")?;
        let findings: Vec<&Finding> = request.findings.iter().collect();
        let brief = brief::write(current, &snapshot, request)?;
        let env = nesting::child_env(current, current.ledger.last_round_number(), &snapshot);
        let mut edits = FixEdits::before(current, request, &snapshot, &self.config, env.clone())?;

        let (options, began) = (RunOptions { dir: top.to_owned(), env, timeout: self.runs.timeout }, Instant::now());
        let answer = agents::ask(&self.runs.program, Role::Fixer, &brief, &options);
        let seconds = began.elapsed().as_secs_f64();
        let mut output = sanitize_output(answer.reply.as_ref().unwrap_or_else(|error| &error.output), top);
        let ids: Vec<&str> = findings.iter().map(|finding| finding.id.as_str()).collect();
        let answers = answers::read(if answer.reply.is_ok() { &output } else { "" }, &ids);
        if !answer.log.trim().is_empty() {
            output = format!("{}\n{}", output.trim_end(), sanitize_output(&answer.log, top)).trim_start().to_owned();
        }
        let failure = match (answer.reply, &answers.failed) {
            (Err(error), _) => Some((format!("the fixer failed: {}", error.cause), error.hint)),
            (Ok(_), Some(why)) if why.is_empty() => Some(("the fixer gave up".to_owned(), None)),
            (Ok(_), Some(why)) => Some((format!("the fixer gave up: {why}"), None)),
            (Ok(_), None) => None,
        };

        let applied = edits.apply(current, failure, &answers, observer);
        let stop = applied.unwrap_or_else(|error| {
            let hint = hint_of(&error).unwrap_or_else(|| hint!("see ", command!("git status")));
            Some(FixFailure::new(format!("after the fixer ran: {error:#}"), hint!(hint, "; ", edits.where_edits_are())))
        });
        let stop = stop.map(|stop| FixFailure { cause: sanitize_output(&stop.cause, top), ..stop });

        current.refresh()?;
        // The checks ran on a tree that was never committed, and the status must be of the candidate.
        if current.ledger.contract.candidate == CandidateMode::Commits && stop.is_some() && edits.commit.is_none() {
            candidate::record_snapshot(current, &request.work)?;
        }
        let record = FixPass {
            pass: request.pass,
            runs: self.runs(),
            model: answer.model,
            usage: answer.usage,
            seconds,
            findings: findings.iter().map(|finding| finding.key.clone()).collect(),
            checks: request.check.iter().map(|run| run.name.clone()).collect(),
            size: edits.size,
            commit: edits.commit.map(CommitId::new),
            error: stop.as_ref().map(|stop| stop.cause.clone()),
            validation: answers.validation.map(|(result, _)| result),
            exchange: Exchange { brief: current.store.stage_text(&brief)?, reply: current.store.stage_text(&output)? },
        };
        current.stage_decision(Action::Fix(record.clone()), None, None)?;
        for (id, evidence) in &answers.declined {
            mark(current, &[id], FindingState::Declined, Some(evidence))?;
        }
        let declined: Vec<String> = answers.declined.into_iter().map(|(id, _)| id).collect();
        if stop.is_none() && edits.size.files > 0 {
            let fixed: Vec<&str> = ids.into_iter().filter(|id| declined.iter().all(|other| other != id)).collect();
            mark(current, &fixed, FindingState::FixApplied, None)?;
        }
        current.commit(&format!("fixer pass {}", request.pass))?;
        Ok(FixResult { record, output, declined, warning: edits.warning, failure: stop })
    }
}

/// The fixer's answer on those of `ids` that nobody has decided meanwhile.
fn mark(current: &mut Loop<'_>, ids: &[&str], mut state: FindingState, why: Option<&str>) -> Result<()> {
    let ledger = &current.ledger;
    let findings: Vec<&Finding> = ledger.blocking().filter(|finding| ids.contains(&finding.id.as_str())).collect();
    if findings.is_empty() || ledger.abandoned.is_some() {
        return Ok(());
    }
    let mut why = why.map(str::to_owned);
    // Declining would close the author's own finding for good, with no reviewer to answer.
    if state == FindingState::Declined && findings.iter().any(|finding| finding.is_from_raise()) {
        (state, why) = (FindingState::Open, why.map(|why| format!("would decline it: {why}")));
    }
    let request = MarkRequest {
        ids: findings.iter().map(|finding| finding.id.clone()).collect(),
        state: Some(state),
        has_reason: why.is_some(),
        by_fixer: true,
        ..MarkRequest::default()
    };
    let action = validate::mark(ledger, &request, None)?;
    current.stage_decision(action, why, None).map(drop)
}

/// The config that the loop's reviewers come from: for someone else's loop, not one that its change can edit.
fn trusted_config(current: &Loop<'_>, work: &CurrentChange) -> Result<Config> {
    crate::review::resolve_commands::config(current, work, current.store.refs.is_own)
}

fn worktree_state(current: &Loop<'_>) -> Result<WorktreeState> {
    let contract = &current.ledger.contract;
    staging::worktree_state(current.repo, &contract.paths, &contract.policy.exclude)
}
