//! Where the work at hand stands, and the command that leads on.

mod first_run;
pub mod pull_request;
mod push;
pub mod report_facts;
mod unpushed;

use std::collections::HashMap;

use anyhow::Result;

use crate::git::{Oid, Repo, branches, diff, history, oid, remotes};
use crate::hint::{Next, hint, tool};
use crate::loops::{CurrentChange, Loop, candidate, delivery, load_config, lock, next};

use crate::error::{UserError, hint_of};
use crate::gate;
use crate::model::{CandidateMode, Omission, State, Target};
use crate::report::{ConfigError, LoopStatus, Rounds, Warning};
use crate::util::short;

/// The status of a branch that has no loop.
pub fn without_loop(repo: &Repo) -> Result<LoopStatus> {
    let passage = passage_of_head(repo);
    Ok(LoopStatus {
        branch: branches::current(repo)?,
        state: State::None,
        candidate: None,
        next: start_or_push(repo, passage.as_ref(), "start a loop on this work")?,
        needs_loop_flag: false,
        running: false,
        verified: passage.is_some(),
        committed: false,
        pushed: false,
        twins: Vec::new(),
        warnings: overrides(passage.as_ref()),
        config_error: config_error(repo),
        locations: HashMap::new(),
    })
}

/// The next step for work that has no live loop.
fn start_or_push(repo: &Repo, passage: Option<&gate::Passage>, reason: &str) -> Result<Next> {
    let push = push::after_exception(repo, passage)?;
    Ok(push.unwrap_or_else(|| Next::new(first_run::command(repo, passage.is_some()), reason.to_owned())))
}

/// What `verify` says, which fetches nothing in a partial clone.
fn passage_of_head(repo: &Repo) -> Option<gate::Passage> {
    repo.offline(|| gate::passage_of_head(repo))
}

fn overrides(passage: Option<&gate::Passage>) -> Vec<Warning> {
    passage.iter().flat_map(|passage| passage.overrides()).cloned().map(Warning::Overridden).collect()
}

/// A round reads the repository's file from the working tree, and the gate reads it from the default branch.
fn config_error(repo: &Repo) -> Option<ConfigError> {
    let default = branches::default(repo).ok().flatten().map(|default| default.tip);
    let error = load_config::in_worktree(repo).and_then(|_| load_config::at_commit(repo, default)).err()?;
    Some(ConfigError { error: format!("{error:#}"), hint: hint_of(&error).map(|hint| hint.to_string()) })
}

fn next_after_error(error: &UserError) -> Next {
    let command = error.hint.command().cloned().unwrap_or_else(|| tool!(Status));
    Next::new(command, hint!(error.cause.clone(), "; ", error.hint.clone()))
}

/// The state alone, for a list. A loop that another follows is left as it was at its last snapshot.
pub fn state_for_list(current: &Loop<'_>) -> State {
    if delivery::is_delivered(current).unwrap_or(false) {
        State::Delivered
    } else if current.ledger.abandoned.is_some() || !current.ledger.followed_by.is_empty() {
        current.ledger.state(&current.ledger.newest_snapshot().candidate)
    } else {
        candidate::to_review(current).map_or(State::NeedsReview, |work| current.ledger.state(&work.candidate))
    }
}

pub fn of_loop(current: &Loop<'_>) -> Result<LoopStatus> {
    let ledger = &current.ledger;
    let is_delivered = delivery::is_delivered(current)?;
    let work = match if is_delivered { candidate::capture(current) } else { candidate::to_review(current) } {
        Ok(work) => Ok(work),
        Err(error) => Err(error.downcast::<UserError>()?),
    };
    let state = match &work {
        _ if ledger.abandoned.is_some() => State::Abandoned,
        Ok(work) if is_delivered && !current.is_named && candidate::holds_new_work(current, work)? => State::None,
        _ if is_delivered => State::Delivered,
        Ok(work) => ledger.state(&work.candidate),
        Err(_) => State::NeedsReview,
    };
    let passage = passage_of_head(current.repo);
    let verified = passage.is_some();
    let is_here = branches::current(current.repo)? == current.branch;
    let (committed, pushed) = match &work {
        Ok(work) => is_committed_and_pushed(current, work)?,
        Err(_) => (false, false),
    };

    let (running, config_error) = (lock::is_running(current), config_error(current.repo));
    let start = |reason: &str| start_or_push(current.repo, passage.as_ref(), reason);
    let mut next = match (state, &work) {
        _ if running => Next::new(tool!(Wait), "a round is running"),
        (State::None, _) => start(&format!("loop {} was delivered, and this work is new", short(current.id())))?,
        (State::Abandoned, Err(_)) if verified && has_no_change(current) => {
            Next::new(tool!(Report), "this loop was abandoned, and nothing is left to review; see how it went")
        }
        (State::Abandoned, _) => start("this loop was abandoned; start a new one")?,
        // Work that only a local parent has taken in has yet to pass the gate.
        (State::Delivered, Ok(work)) if is_here && !verified && has_local_parent(current)? => {
            after_approval(current, work, verified, committed, pushed)?
        }
        (State::Delivered, _) => Next::new(tool!(Report), "the target has this change; see how its review went"),
        _ if !ledger.followed_by.is_empty() => Next::new(tool!(List), "a newer loop follows this one"),
        (_, Err(error)) => next_after_error(error),
        (_, Ok(work)) => match next::for_work(current, work)? {
            Some(next) => next,
            None if config_error.is_some() && work.is_here && committed && !verified => {
                Next::new(tool!(Verify), "see whether the approved commit passes the gate")
            }
            None => after_approval(current, work, verified, committed, pushed)?,
        },
    };
    if current.is_named {
        next = next.on_loop(short(current.id()));
    }
    let locations = match (&work, Rounds::new(ledger, state, running).waiting) {
        (Ok(work), Some(_)) => report_facts::places_in(current, &work.candidate.change.tree),
        (Ok(_), None) | (Err(_), _) => HashMap::new(),
    };
    Ok(LoopStatus {
        config_error,
        locations,
        branch: current.branch.clone(),
        state,
        warnings: [overrides(passage.as_ref().filter(|_| is_here)), warnings(current, work.as_ref().ok())].concat(),
        candidate: work.ok().map(|work| work.candidate),
        next,
        needs_loop_flag: current.is_named,
        running,
        verified,
        committed,
        pushed,
        twins: current.twins.clone(),
    })
}

fn has_local_parent(current: &Loop<'_>) -> Result<bool> {
    let Target::Branch { remote: None, name } = &current.ledger.contract.target else { return Ok(false) };
    Ok(branches::default(current.repo)?.is_some_and(|default| default.name != *name))
}

fn has_no_change(current: &Loop<'_>) -> bool {
    let is_empty =
        |work: &CurrentChange| candidate::under_review(current, &work.candidate.change).is_ok_and(|it| it.is_empty());
    candidate::capture(current).is_ok_and(|work| work.captured.is_whole_worktree && is_empty(&work))
}

fn is_committed_and_pushed(current: &Loop<'_>, work: &CurrentChange) -> Result<(bool, bool)> {
    let Some(head) = work.head else { return Ok((false, false)) };
    let committed = current.repo.tree_of(head)? == work.captured.tree;
    for remote in remotes::list(current.repo).iter().filter(|_| committed) {
        if let Some(theirs) = branches::find(current.repo, Some(remote), &current.branch)?
            && history::is_ancestor(current.repo, head, theirs.tip)?
        {
            return Ok((true, true));
        }
    }
    Ok((committed, false))
}

fn after_approval(
    current: &Loop<'_>,
    work: &CurrentChange,
    verified: bool,
    committed: bool,
    pushed: bool,
) -> Result<Next> {
    let (repo, branch) = (current.repo, &current.branch);
    let report = || Next::new(tool!(Report), "see how the review went");
    if !work.is_here {
        return Ok(report());
    }
    if !committed {
        return Ok(next::commit_step(current, work));
    }
    if let Some(next) = work.head.map(|head| pull_request::next_step(current, head)).transpose()?.flatten() {
        return Ok(next);
    }
    if let Some(head) = work.head.filter(|_| !verified)
        && (!remotes::list(repo).is_empty() || branches::default(repo)?.is_some())
        && !may_go_to_another_target(current, head)?
    {
        let denial = gate::Gate::to_default(repo, branch, None).and_then(|gate| gate.explain(head));
        return Ok(next_after_error(&denial.map_or_else(anyhow::Error::downcast, |denial| Ok(denial.error))?));
    }
    match remotes::for_push(repo, branch).zip(work.head).filter(|_| branch != "HEAD") {
        Some((remote, head)) if !pushed => {
            push::step(repo, branch, &remote, head, "the approved tree is committed; push it")
        }
        Some((_, head)) if repo.offline(|| gate::publish::is_left_to_user(repo, branch, head, true)) => {
            Ok(Next::new(tool!(Sync, "--receipt"), "the approved tree is pushed; publish its receipt"))
        }
        Some(_) | None => Ok(report()),
    }
}

/// A fix for a release is not fit for the default branch, and can be pushed all the same.
fn may_go_to_another_target(current: &Loop<'_>, head: Oid) -> Result<bool> {
    let (repo, branch) = (current.repo, &current.branch);
    let Target::Branch { remote: Some(_), name: target } = &current.ledger.contract.target else { return Ok(false) };
    if branches::default(repo)?.is_none_or(|default| default.name == *target) {
        return Ok(false);
    }
    let remote = remotes::for_push(repo, branch).unwrap_or_default();
    Ok(matches!(push::decide(repo, &remote, branch, head)?, gate::PushDecision::Allowed))
}

/// The files that ended the newest snapshot's approval and may be a program's output: those that were written while
/// this command ran, and those that were untracked then and still are.
fn changed_after_snapshot(current: &Loop<'_>, work: &CurrentChange) -> Result<Vec<String>> {
    let (repo, ledger, newest) = (current.repo, &current.ledger, current.ledger.newest_snapshot());
    if ledger.state(&work.candidate) != State::NeedsReview || ledger.approval_of(&newest.candidate).is_none() {
        return Ok(Vec::new());
    }
    let untracked = &work.captured.untracked;
    let by_checks: Vec<&str> = ledger.left_by_checks(untracked).into_values().flatten().collect();
    let mut changes = diff::changes(repo, oid(&newest.change().tree)?, work.captured.tree)?;
    changes.retain(|changed| {
        let is_untracked = newest.untracked.contains(&changed.name) && untracked.contains(&changed.name);
        (is_untracked || repo.was_written_meanwhile(&changed.path)) && !by_checks.contains(&changed.name.as_str())
    });
    Ok(changes.into_iter().map(|changed| changed.name).collect())
}

fn warnings(current: &Loop<'_>, work: Option<&CurrentChange>) -> Vec<Warning> {
    let (ledger, newest) = (&current.ledger, current.ledger.newest_snapshot());
    let mut warnings: Vec<Warning> = ledger.contract.warnings.iter().cloned().map(Warning::FromStart).collect();
    warnings.extend(current.twins.iter().map(|twin| Warning::Twin(short(twin).to_owned())));
    warnings.extend(
        ledger.lines_before_growth(newest).map(|from| Warning::Grown { from, to: newest.lines_outside_tests() }),
    );
    // After an edit was undone, the reviews that count are those of an older snapshot.
    let approved = work.and_then(|work| ledger.approval_of(&work.candidate)).map(|approval| approval.backups.clone());
    let backups = approved.unwrap_or_else(|| ledger.backup_reviews(&newest.candidate));
    warnings.extend(backups.into_iter().map(Warning::BackedUp));
    let passed = ledger.contract.policy.max_tokens.filter(|_| ledger.is_out_of_tokens());
    warnings.extend(passed.map(|max| Warning::OutOfTokens { used: ledger.tokens_used(), max }));
    warnings.extend(newest.edits_config.then_some(Warning::EditsConfig));
    for (check, paths) in ledger.left_by_checks(work.map_or(&[][..], |work| &work.captured.untracked)) {
        let paths = paths.into_iter().map(str::to_owned).collect();
        warnings.push(Warning::WrittenByCheck { check: check.to_owned(), paths });
    }
    let changed = work.and_then(|work| changed_after_snapshot(current, work).ok());
    warnings.extend(changed.filter(|paths| !paths.is_empty()).map(Warning::ChangedAfterSnapshot));
    let mode = ledger.contract.candidate;
    let has_other_edits = work.is_some_and(|work| work.is_here && !work.captured.is_whole_worktree);
    if mode != CandidateMode::Worktree && has_other_edits && ledger.settled().is_none() {
        warnings.push(Warning::OtherEdits(mode));
    }
    let left_out = work.map_or(&newest.left_out, |work| &work.captured.left_out);
    for why in [
        Omission::Secret,
        Omission::NestedRepository,
        Omission::Large,
        Omission::OutsideSparse,
        Omission::NoLongerTracked,
        Omission::OwnOutput,
    ] {
        let paths: Vec<String> = left_out.iter().filter(|left| left.why == why).map(|left| left.path.clone()).collect();
        warnings.extend((!paths.is_empty()).then_some(Warning::LeftOut { paths, why }));
    }
    warnings
}
