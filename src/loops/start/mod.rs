//! Starts a loop, or decides that `run` continues the one that is there.

mod audit;
pub mod plan;
#[cfg(test)]
mod tests;

use anyhow::Result;

use super::base::{TargetRequest, base_of, choose_target};
use super::events::{author, nonce, now};
use super::next::pathspecs;
use super::{CurrentChange, Loop, base, candidate, load_config, lock, nesting, newest_loops, pull_request};
use crate::config::{AgentKind, Config, Flags, LoopSettings};
use crate::error::{UserError, refuse};
use crate::git::{Oid, Repo, branches, history, pull};
use crate::hint::{Command, argv, tool};
use crate::model::{
    Action, CandidateMode, CheckSpec, Contract, Ledger, LeftOut, Plan, ReviewerSpec, Target, format_for,
};
use crate::store::Store;
use crate::util::{join_truncated, redact, short};
pub use audit::read_audit;
pub use plan::read_plan;

/// What `start` was asked for. Whatever is absent comes from the config, or is left as a running loop has it.
#[derive(Debug, Clone, Default)]
pub struct StartRequest {
    pub intent: Option<String>,
    pub target: TargetRequest,
    /// The pull request that `target` is the base of.
    pub pr: Option<u64>,
    pub paths: Option<Vec<String>>,
    pub whole: bool,
    pub out_of_scope: Vec<String>,
    pub acceptance: Vec<String>,
    pub focus: Option<String>,
    pub plan: Option<(Plan, Vec<CheckSpec>)>,
    pub audit: Option<String>,
    pub flags: Flags,
}

/// A loop with what is staged for it, and the work that it was opened on if it is new.
pub struct OpenedLoop<'r> {
    pub current: Loop<'r>,
    pub first_work: Option<CurrentChange>,
}

pub(super) type Installed<'a> = &'a dyn Fn(AgentKind) -> bool;

/// Stages a new loop on the current branch. Nothing is recorded until it is committed.
pub fn start<'r>(repo: &'r Repo, request: &StartRequest, installed: Installed<'_>) -> Result<OpenedLoop<'r>> {
    nesting::refuse_inside_child(repo)?;
    repo.require_top()?;
    let (branch, head) = (branches::current(repo)?, repo.head()?);
    let starting = Some(lock::for_starting(repo, &branch)?);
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

    let (mut terms, target, base) = if request.pr.is_some() {
        let target = choose_target(repo, &request.target, &branch, head, &[])?;
        let base = base_of(repo, &target, &branch, head, None)?;
        (settings_for(&load_config::at_commit(repo, Some(base))?, request, installed)?, target, base)
    } else {
        pull_request::refuse_unless_adopted(repo, &branch, &earlier.loops)?;
        let mut terms = settings_for(&load_config::in_worktree(repo)?, request, installed)?;
        let target = choose_target(repo, &request.target, &branch, head, &terms.targets)?;
        if let (true, Target::Branch { remote: Some(remote), name }) = (terms.fetch_target, &target)
            && pull::fetch_branch(repo, remote, name).is_err()
        {
            // An older base makes the change larger, and hides none of it.
            terms.warnings.push(format!("`git fetch {remote} {name}` failed at the start, so the base may be old"));
        }
        let base = base_of(repo, &target, &branch, head, None)?;
        (terms, target, base)
    };

    let (plan, plan_checks) = request.plan.clone().unzip();
    terms.checks.extend(plan_checks.unwrap_or_default());
    terms.warnings.extend(earlier.loops.iter().filter_map(left_behind));
    terms.warnings.extend(earlier.damaged.iter().map(|damaged| damaged.refusal().cause));
    let intents: Vec<String> =
        request.intent.iter().chain(plan.as_ref().and_then(|plan| plan.intent.as_ref())).cloned().collect();
    let contract = Contract {
        format: format_for(&terms.reviewers),
        nonce: nonce(),
        at: now(),
        by: author(repo),
        follows: earlier
            .loops
            .iter()
            .map(|other| other.id().to_owned())
            .chain(earlier.damaged.into_iter().map(|damaged| damaged.id))
            .collect(),
        branch,
        target,
        pr: request.pr,
        candidate: terms.candidate,
        paths: request.paths.clone().unwrap_or_default(),
        whole: request.whole,
        intent: if intents.is_empty() { subjects(repo, base, head)? } else { intents.join("\n\n") },
        out_of_scope: request.out_of_scope.clone(),
        acceptance: request.acceptance.clone(),
        focus: request.focus.clone(),
        plan,
        audit: request.audit.clone(),
        preset: terms.preset,
        reviewers: terms.reviewers,
        checks: terms.checks,
        policy: terms.policy,
        warnings: terms.warnings,
    };
    let contract = redacted(contract);

    // A pull request is someone else's work, and stays so until it is adopted.
    let store = Store::create(repo, contract.clone(), request.pr.is_none())?;
    let mut current = Loop { predecessors: earlier.loops, starting, ..Loop::new(repo, store, Ledger::empty(contract)) };
    let work = candidate::take(&current)?;
    if candidate::under_review(&current, &work.candidate.change)?.is_empty() {
        return Err(nothing_to_review(&current.ledger.contract, &work).into());
    }
    candidate::record_snapshot(&mut current, &work)?;
    Ok(OpenedLoop { current, first_work: Some(work) })
}

/// Refuses a request that lacks what its preset needs.
pub(super) fn settings_for(config: &Config, request: &StartRequest, installed: Installed<'_>) -> Result<LoopSettings> {
    let terms = config.terms(&request.flags, installed)?;
    let preset = &terms.preset;
    for (is_lacking, flag) in
        [(terms.needs_plan && request.plan.is_none(), "plan"), (terms.needs_audit && request.audit.is_none(), "audit")]
    {
        if is_lacking {
            refuse!("the preset {preset} needs --{flag} FILE", "give it the {flag}, or choose another --preset");
        }
    }
    Ok(terms)
}

/// A command may hold a key, and the contract is pushed.
fn redacted(mut contract: Contract) -> Contract {
    let seats = contract.reviewers.iter_mut().map(|seat| &mut seat.runs);
    let checks = contract.checks.iter_mut().filter(|term| !term.from_plan).map(|term| &mut term.runs);
    seats.chain(checks).for_each(|runs| *runs = redact(runs));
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
    if let Some(LeftOut { path, why }) = work.taken.left_out.first() {
        cause += &format!("; {path} is left out, as {}", why.explanation());
    }
    UserError::new(
        cause,
        "make a change, name an older base as in --base HEAD~1, or review files as they stand with --whole -- PATH",
    )
}

/// Starting over does not make an abandoned loop's findings go away unmentioned.
fn left_behind(earlier: &Loop<'_>) -> Option<String> {
    earlier.ledger.abandoned.as_ref()?;
    let unresolved = earlier.ledger.findings.iter().filter(|finding| finding.is_unresolved());
    let unresolved: Vec<String> =
        unresolved.map(|finding| format!("{} ({})", finding.id, finding.claim.title)).collect();
    let left = if unresolved.is_empty() {
        String::new()
    } else {
        format!(", with unresolved findings: {}", join_truncated(&unresolved))
    };
    Some(format!("the branch's last loop, {}, was abandoned{left}", short(earlier.id())))
}

fn subjects(repo: &Repo, base: Oid, head: Option<Oid>) -> Result<String> {
    let commits = head.map(|head| history::commits_since(repo, &[base], head, 50)).transpose()?.unwrap_or_default();
    let mut subjects = Vec::new();
    for commit in commits.into_iter().rev() {
        let commit = repo.commit(commit)?;
        subjects.extend(commit.message.lines().next().filter(|_| commit.parents.len() < 2).map(str::to_owned));
    }
    Ok(subjects.join("\n"))
}

/// For `run`: continues `live` with any new intent, unless the request asks for another contract.
pub fn open_or_start<'r>(
    repo: &'r Repo,
    live: Option<Loop<'r>>,
    request: &StartRequest,
    installed: Installed<'_>,
) -> Result<OpenedLoop<'r>> {
    let Some(mut current) = live else { return start(repo, request, installed) };
    let is_over = current.ledger.abandoned.is_some() || candidate::has_new_work_after_delivery(&current)?;
    let difference = difference(&current, request)?;
    let is_here = current.branch == branches::current(repo)?;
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
    let intent = &current.ledger.contract.intent;
    if let Some(text) =
        request.intent.as_ref().filter(|text| !is_over && !format!("\n{intent}\n").contains(&format!("\n{text}\n")))
    {
        current.stage_decision(Action::Intent { text: text.clone() }, None, None)?;
    }
    Ok(OpenedLoop { current, first_work: None })
}

/// The first flag that asks for another contract, with the flags of `amend` that grant it, if any do.
fn difference(current: &Loop<'_>, request: &StartRequest) -> Result<Option<(&'static str, Option<Vec<String>>)>> {
    let (contract, flags) = (&current.ledger.contract, &request.flags);
    let target = match &request.target {
        TargetRequest::Nearest => None,
        TargetRequest::Root => Some(("--root", argv!("--root").collect())),
        // A loop that is not this pull request's cannot be amended into it.
        TargetRequest::Revision(_) if request.pr.is_some() && request.pr != contract.pr => None,
        TargetRequest::Revision(revision) => {
            Some((if request.pr.is_some() { "--pr" } else { "--base" }, argv!("--base", revision).collect()))
        }
    };
    if let Some((flag, amendment)) = target
        && base::target_for(current, &request.target)? != contract.target
    {
        return Ok(Some((flag, Some(amendment))));
    }
    if let Some(paths) = request.paths.as_ref().filter(|paths| **paths != contract.paths) {
        return Ok(Some(("the list of paths", Some(argv!("--", ..pathspecs(paths)).collect()))));
    }
    let asked: Vec<&str> = flags.reviewers.iter().flat_map(|names| names.split(',')).map(str::trim).collect();
    let mut new = asked.iter().filter(|name| !contract.reviewers.iter().any(|seat| is_called(seat, name)));
    let old = contract.reviewers.iter().filter(|seat| !asked.iter().any(|name| is_called(seat, name)));
    if let Some(first) = asked.first() {
        let mut moves: Vec<String> = old
            .flat_map(|old| ["--replace".to_owned(), format!("{}={}", old.name, new.next().unwrap_or(first))])
            .collect();
        moves.extend(new.flat_map(|name| ["--add", name]).map(str::to_owned));
        if !moves.is_empty() {
            return Ok(Some(("--reviewer", Some(moves))));
        }
    }

    let preset = flags.preset.as_ref().filter(|name| **name != contract.preset);
    let preset = preset.map(|name| preset_name(current, name)).transpose()?;
    let differs = |asked: &[String], agreed: &[String]| !asked.is_empty() && asked != agreed;
    let fixed = [
        ("--preset", preset.is_some_and(|name| !name.eq_ignore_ascii_case(&contract.preset))),
        ("--pr", request.pr.is_some() && request.pr != contract.pr),
        ("--whole", request.whole && !contract.whole),
        ("the candidate mode", flags.candidate.is_some_and(|mode| mode != contract.candidate)),
        ("--rounds", flags.rounds.is_some_and(|rounds| rounds != contract.policy.rounds)),
        ("--model", flags.model.as_ref().is_some_and(|flag| !has_models(contract, flag))),
        ("--out-of-scope", differs(&request.out_of_scope, &contract.out_of_scope)),
        ("--acceptance", differs(&request.acceptance, &contract.acceptance)),
        ("--focus", request.focus.is_some() && request.focus != contract.focus),
        ("--plan", request.plan.as_ref().is_some_and(|(plan, _)| Some(plan) != contract.plan.as_ref())),
        ("--audit", request.audit.is_some() && request.audit != contract.audit),
    ];
    Ok(fixed.into_iter().find(|(_, differs)| *differs).map(|(flag, _)| (flag, None)))
}

fn preset_name(current: &Loop<'_>, name_or_alias: &str) -> Result<String> {
    if current.store.refs.is_own {
        return Ok(load_config::in_worktree(current.repo)?.preset_name(name_or_alias)?);
    }
    // The working tree's config is someone else's, and aliases are built in.
    Ok(load_config::at_commit(current.repo, None)?
        .preset_name(name_or_alias)
        .unwrap_or_else(|_| name_or_alias.to_owned()))
}

fn is_called(seat: &ReviewerSpec, name: &str) -> bool {
    seat.name.eq_ignore_ascii_case(name)
}

/// Whether the contract's reviewers have the models that `--model` asks for.
fn has_models(contract: &Contract, flag: &str) -> bool {
    let (seats, has_stand_in) = (&contract.reviewers, contract.reviewers.iter().any(|seat| seat.stand_in.is_some()));
    flag.split(',').map(str::trim).all(|part| match part.split_once('=') {
        None => seats.iter().any(|seat| seat.model.as_deref() == Some(part)),
        // The model of an agent that was missing went with it.
        Some((name, model)) => (seats.iter().find(|seat| is_called(seat, name)))
            .map_or(has_stand_in, |seat| seat.model.as_deref() == Some(model)),
    })
}
