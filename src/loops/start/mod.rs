//! Starts a loop, or decides that `run` continues the one that is there.

mod audit;
pub mod corrected_plan;
mod difference;
mod plan;
pub mod pull_request;
mod request;
#[cfg(test)]
mod tests;

use anyhow::Result;

use super::base::{base_of, choose_target, upstream_warning};
use super::events::{author, nonce, now};
use super::{CurrentChange, Loop, candidate, load_config, lock, nesting, newest_loops, rename, take_over};
use crate::error::{UserError, refuse};
use crate::git::{Oid, Repo, branches, detached, history, pull};
use crate::hint::{Command, tool};
use crate::model::{Action, CandidateMode, Contract, Ledger, LeftOut, ReviewerSpec, Target, format_for};
use crate::store::Store;
use crate::util::{join_truncated, redact, short};
pub use audit::read_audit;
use difference::difference;
pub use plan::read_plan;
pub use request::StartRequest;
use request::{Installed, settings_for};

/// A loop with what is staged for it, and the work that it was opened on if it is new.
pub struct OpenedLoop<'r> {
    pub current: Loop<'r>,
    pub first_work: Option<CurrentChange>,
}

/// Stages a new loop on the current branch. Nothing is recorded until it is committed.
pub fn start<'r>(repo: &'r Repo, request: &StartRequest, installed: Installed<'_>) -> Result<OpenedLoop<'r>> {
    nesting::refuse_inside_child(repo)?;
    repo.require_top()?;
    let (branch, head) = (branches::current(repo)?, repo.head()?);
    let worktree = (branch == detached::BRANCH).then(|| detached::id(repo).unwrap_or_else(nonce));
    let starting = Some(lock::for_starting(repo, &branch, worktree.as_deref())?);
    let earlier = newest_loops(repo, &branch)?;
    for other in &earlier.loops {
        if other.ledger.abandoned.is_none() && other.ledger.settled().is_none() {
            let id = short(other.id());
            let named = |command: Command| if earlier.loops.len() > 1 { command.on_loop(id) } else { command };
            refuse!(
                "{branch} has the loop {id}, which is not settled",
                "continue it with ",
                named(tool!(Round)),
                ", or end it with ",
                named(tool!(Abandon, "-m WHY"))
            );
        }
    }

    let (mut settings, target, base) = if request.pr.is_some() {
        let target = choose_target(repo, &request.target, &branch, head, &[])?;
        let base = base_of(repo, &target, &branch, head, None)?;
        (settings_for(&load_config::at_commit(repo, Some(base))?, request, installed)?, target, base)
    } else {
        pull_request::refuse_unless_adopted(repo, &branch, &earlier.loops)?;
        let mut settings = settings_for(&load_config::in_worktree(repo)?, request, installed)?;
        let target = choose_target(repo, &request.target, &branch, head, &settings.targets)?;
        if let (true, Target::Branch { remote: Some(remote), name }) = (settings.fetch_target, &target)
            && pull::fetch_branch(repo, remote, name).is_err()
        {
            // An older base makes the change larger, and hides none of it.
            settings.warnings.push(format!("`git fetch {remote} {name}` failed at the start, so the base may be old"));
        }
        let base = base_of(repo, &target, &branch, head, None)?;
        settings.warnings.extend(upstream_warning(repo, &request.target, &branch, head, base)?);
        (settings, target, base)
    };

    let (plan, plan_checks) = request.plan.clone().unzip();
    settings.checks.extend(plan_checks.unwrap_or_default());
    settings.warnings.extend(earlier.loops.iter().filter_map(left_behind));
    settings.warnings.extend(earlier.unreadable.iter().map(|damaged| damaged.to_error().cause));
    let intents: Vec<String> =
        request.intent.iter().chain(plan.as_ref().and_then(|plan| plan.intent.as_ref())).cloned().collect();
    worktree.iter().try_for_each(|id| detached::set_id(repo, id))?;
    let contract = Contract {
        worktree,
        format: format_for(&settings.reviewers).max(settings.policy.format()),
        nonce: nonce(),
        at: now(),
        by: author(repo),
        follows: earlier
            .loops
            .iter()
            .map(|other| other.id().to_owned())
            .chain(earlier.unreadable.into_iter().map(|damaged| damaged.id))
            .collect(),
        branch,
        target,
        pr: request.pr,
        candidate: settings.candidate,
        paths: request.paths.clone().unwrap_or_default(),
        whole: request.whole,
        intent: if intents.is_empty() { subjects(repo, base, head)? } else { intents.join("\n\n") },
        out_of_scope: request.out_of_scope.clone(),
        acceptance: request.acceptance.clone(),
        focus: request.focus.clone(),
        plan,
        audit: request.audit.clone(),
        preset: settings.preset,
        reviewers: settings.reviewers,
        checks: settings.checks,
        policy: settings.policy,
        warnings: settings.warnings,
    };
    let contract = redacted(contract);

    // A pull request is someone else's work, and stays so until it is adopted.
    let store = Store::create(repo, contract.clone(), request.pr.is_none())?;
    let mut current = Loop { predecessors: earlier.loops, starting, ..Loop::new(repo, store, Ledger::empty(contract)) };
    let work = candidate::capture(&current)?;
    if candidate::under_review(&current, &work.candidate.change)?.is_empty() {
        return Err(nothing_to_review(&current.ledger.contract, &work).into());
    }
    if request.pr.is_some() {
        pull_request::remember_start(&current)?;
    }
    candidate::stage_snapshot(&mut current, &work)?;
    let work = take_over::take_over_findings(&mut current, &work)?.unwrap_or(work);
    Ok(OpenedLoop { current, first_work: Some(work) })
}

/// A command may hold a key, and the contract is pushed.
fn redacted(mut contract: Contract) -> Contract {
    contract.reviewers = contract.reviewers.into_iter().map(ReviewerSpec::redacted).collect();
    for check_spec in contract.checks.iter_mut().filter(|check_spec| !check_spec.from_plan) {
        check_spec.runs = redact(&check_spec.runs);
    }
    contract
}

fn nothing_to_review(contract: &Contract, work: &CurrentChange) -> UserError {
    let inside =
        if contract.paths.is_empty() { String::new() } else { format!(" in {}", join_truncated(&contract.paths)) };
    let taken = match contract.candidate {
        CandidateMode::Worktree => "the working tree",
        CandidateMode::Staged => "the index",
        CandidateMode::Commits => "HEAD",
    };
    let mut cause = format!("nothing to review: {taken} has no change{inside} against {}", contract.target);
    if let Some(LeftOut { path, why }) = work.captured.left_out.first() {
        cause += &format!("; {path} is left out, as {}", why.explanation());
    }
    UserError::new(
        cause,
        "make a change, name an older base as in --base HEAD~1, or review files as they stand with --whole -- PATH",
    )
}

/// The warning that an earlier loop was abandoned, with its unresolved findings.
fn left_behind(earlier: &Loop<'_>) -> Option<String> {
    earlier.ledger.abandoned.as_ref()?;
    let unresolved = earlier.ledger.findings.iter().filter(|finding| finding.is_unresolved());
    let unresolved: Vec<String> =
        unresolved.map(|finding| format!("{} ({})", finding.id, finding.text.title)).collect();
    let left = if unresolved.is_empty() {
        String::new()
    } else {
        format!(", with unresolved findings: {}", join_truncated(&unresolved))
    };
    Some(format!("the branch's last loop, {}, was abandoned{left}", short(earlier.id())))
}

fn subjects(repo: &Repo, base: Oid, head: Option<Oid>) -> Result<String> {
    let messages = history::messages_since(repo, base, head)?;
    let subjects: Vec<&str> = messages.iter().filter_map(|message| message.lines().next()).collect();
    Ok(subjects.join("\n"))
}

/// For `run`: continues `live` with any new intent and a corrected plan, unless the request asks for another contract.
pub fn open_or_start<'r>(
    repo: &'r Repo,
    live: Option<Loop<'r>>,
    request: &StartRequest,
    installed: Installed<'_>,
) -> Result<OpenedLoop<'r>> {
    let Some(mut current) = live else { return start(repo, request, installed) };
    let is_over = current.ledger.abandoned.is_some() || candidate::has_new_work_after_delivery(&current)?;
    let difference = difference(&current, request)?;
    let is_here = rename::is_checked_out(&current)?;
    if (is_over && !current.is_named) || (difference.is_some() && current.ledger.settled().is_some() && is_here) {
        return start(repo, request, installed);
    }
    if let Some((flag, amendment)) = difference {
        let id = short(current.id());
        match amendment {
            Some(amendment) => refuse!(
                "{flag} differs from the contract of loop {id}, which is not settled",
                "change the contract with ",
                tool!(Amend, "-m WHY", ..amendment),
                ", or drop {flag}"
            ),
            None => refuse!(
                "{flag} differs from the contract of loop {id}, which is not settled",
                "end the loop with ",
                tool!(Abandon, "-m WHY"),
                " and run this again, or drop {flag}"
            ),
        }
    }
    corrected_plan::stage(&mut current, request)?;
    let intent = &current.ledger.contract.intent;
    if let Some(text) =
        request.intent.as_ref().filter(|text| !is_over && !format!("\n{intent}\n").contains(&format!("\n{text}\n")))
    {
        current.stage_decision(Action::Intent { text: text.clone() }, None, None)?;
    }
    Ok(OpenedLoop { current, first_work: None })
}
