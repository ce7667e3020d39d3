use anyhow::Result;

use super::progress::Progress;
use super::{Context, Exit, detach};
use crate::hint::tool;
use crate::loops::{CurrentChange, Loop, load_config};
use crate::review;
use crate::review::{Ran, RoundOptions};

/// Ask the reviewers again, after your fixes or answers
///
/// With nothing new to review, nothing runs and nothing is spent. After a reviewer failed, only the missing
/// reviews are asked for. After a clean rebase, only the checks run. The exit code is that of the state that the loop
/// is left in.
#[derive(clap::Args)]
pub struct Args {
    /// Run only this reviewer here; the round still waits for the others (repeatable)
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Make a loop from another clone or a pull request your own, so that the change's commands may run
    #[arg(long)]
    adopt: bool,
    /// Return once the snapshot is taken; `wait` gives the result
    #[arg(long)]
    detach: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    if detach::is_asked(cx, args.detach) {
        return detach::start(cx);
    }
    let mut current = cx.open_loop()?;
    let options = RoundOptions { only: args.only, adopt: args.adopt };
    detach::under_lock(cx, &mut current, |current| run_round(cx, current, None, &options).map(|_| None))?;
    cx.show_status(&current)
}

/// One round, under the loop's lock.
pub fn run_round(
    cx: &Context,
    current: &mut Loop<'_>,
    work: Option<CurrentChange>,
    options: &RoundOptions,
) -> Result<Ran> {
    let mut progress = Progress::new(cx, current);
    let ran = review::round(current, work, options, &mut progress)?;
    let configured = load_config::in_worktree(current.repo).map(|config| config.check_names()).unwrap_or_default();
    let is_late = |name: &&String| current.ledger.contract.checks.iter().all(|spec| spec.name != **name);
    for name in configured.iter().filter(is_late).filter(|_| current.store.refs.is_own) {
        let start = if current.ledger.settled().is_some() { tool!(Start) } else { tool!(Abandon, "-m WHY") };
        cx.warn(format!("the check {name} is not in this loop's contract, and runs from the next loop on: `{start}`"));
    }
    if ran == Ran::Nothing {
        cx.info("Nothing to run: no reviewer was started, and no round was spent.");
    }
    Ok(ran)
}
