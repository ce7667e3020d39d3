//! `run --plan` with a plan that differs from the loop's: the loop goes on, with its findings and its budget.
//!
//! A correction is an event, which anyone who can push could write. So unlike the contract's own commands, those of a
//! correction run only in a clone whose user gave that plan or adopted it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::request::StartRequest;
use crate::loops::{Loop, decisions, lock};
use crate::model::{Action, CheckSpec, PlanCorrection};

/// The correction that the request asks for, if any.
pub(super) fn asked_for(current: &Loop<'_>, request: &StartRequest) -> Option<PlanCorrection> {
    let contract = &current.ledger.contract;
    let now = PlanCorrection {
        plan: contract.plan.clone(),
        checks: contract.checks.iter().filter(|check| check.from_plan).cloned().collect(),
        audit: contract.audit.clone(),
    };
    let (plan, checks) = match request.plan.clone() {
        Some((plan, checks)) => (Some(plan), checks),
        None => (now.plan.clone(), now.checks.clone()),
    };
    Some(PlanCorrection { plan, checks, audit: request.audit.clone().or(now.audit.clone()) }).filter(|new| *new != now)
}

pub(super) fn stage(current: &mut Loop<'_>, request: &StartRequest) -> Result<()> {
    if let Some(correction) = asked_for(current, request) {
        decisions::require_live(current)?;
        decisions::stage_upgrade(current, 2)?;
        current.stage_decision(Action::CorrectPlan(correction), None, None)?;
    }
    if request.plan.is_some() { trust_commands(current) } else { Ok(()) }
}

fn trusted_file(current: &Loop<'_>) -> PathBuf {
    lock::run_file(current, "plan")
}

/// Lets the plan's commands, as they are now, run in this clone.
pub fn trust_commands(current: &Loop<'_>) -> Result<()> {
    let checks = &current.ledger.contract.checks;
    if checks.iter().all(|check| is_trusted(current, check)) {
        return Ok(());
    }
    let (path, commands) = (trusted_file(current), Vec::from_iter(checks.iter().filter(|it| it.from_plan)));
    let written = path.parent().map_or(Ok(()), fs::create_dir_all);
    written
        .and_then(|()| fs::write(&path, serde_json::to_vec(&commands)?))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// False for a command that only another clone's correction supplies.
pub fn is_trusted(current: &Loop<'_>, check: &CheckSpec) -> bool {
    let has_it = |checks: &[CheckSpec]| checks.iter().any(|other| other.from_plan && other.runs == check.runs);
    let trusted = || serde_json::from_slice::<Vec<CheckSpec>>(&fs::read(trusted_file(current)).ok()?).ok();
    !check.from_plan || has_it(&current.store.contract.checks) || trusted().is_some_and(|checks| has_it(&checks))
}
