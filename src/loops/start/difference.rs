//! Compares the flags of `run` with the contract of the loop that it would continue.

use anyhow::Result;

use super::corrected_plan;
use super::request::StartRequest;
use crate::hint::argv;
use crate::loops::base::{self, TargetRequest};
use crate::loops::next::pathspecs;
use crate::loops::{Loop, load_config};
use crate::model::{Contract, ReviewerSpec};

/// A flag of `run`, and the flags of `amend` that would grant it, if any do.
type Difference = (&'static str, Option<Vec<String>>);

/// The first flag that asks for another contract.
pub(super) fn difference(current: &Loop<'_>, request: &StartRequest) -> Result<Option<Difference>> {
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
    let mut new = asked.iter().filter(|name| !contract.reviewers.iter().any(|spec| is_called(spec, name)));
    let old = contract.reviewers.iter().filter(|spec| !asked.iter().any(|name| is_called(spec, name)));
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
        // An approval stands for the plan that it was given under.
        (
            "--plan or --audit",
            current.ledger.settled().is_some() && corrected_plan::asked_for(current, request).is_some(),
        ),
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

fn is_called(spec: &ReviewerSpec, name: &str) -> bool {
    spec.name.eq_ignore_ascii_case(name)
}

/// Whether the contract's reviewers have the models that `--model` asks for.
fn has_models(contract: &Contract, flag: &str) -> bool {
    let (specs, has_stand_in) = (&contract.reviewers, contract.reviewers.iter().any(|spec| spec.stand_in.is_some()));
    flag.split(',').map(str::trim).all(|part| match part.split_once('=') {
        None => specs.iter().any(|spec| spec.model.as_deref() == Some(part)),
        // The model of an agent that was missing went with it.
        Some((name, model)) => (specs.iter().find(|spec| is_called(spec, name)))
            .map_or(has_stand_in, |spec| spec.model.as_deref() == Some(model)),
    })
}
