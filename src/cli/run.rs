use anyhow::Result;

use super::output::to_stderr;
use super::progress::Progress;
use super::{Context, Exit, detach, report, round, start};
use crate::fixer::{FixResult, Fixer};
use crate::loops::{Loop, OpenedLoop, decisions, lock};
use crate::model::Validation;
use crate::report::{Status, seconds};
use crate::review::{Ran, RoundOptions};
use crate::util::{join_truncated, pluralize, short};
use crate::{agents, loops, process, status};

/// Lines of a fixer's, a check's or a hook's output that are shown when a pass stops the run.
const SHOWN_LINES: usize = 60;

/// Start or continue the review of this branch; --fix also fixes
///
/// A live loop is continued, a new -m is added to its intent, and a corrected --plan or --audit replaces the old.
/// Other flags that differ from its contract start a new loop if it is settled, and are refused if it is not.
///
/// A check that fails before the review goes to the fixer too, for one pass.
///
/// The fixer edits your working tree. The run stops, with nothing undone, if a check or its validation then fails (exit 1), or if the
/// fixer fails, does nothing, moves HEAD, edits outside the owned paths or trips a commit hook (exit 4).
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    start: start::Args,
    /// Have the fixer answer each round's findings, until the loop stops
    #[arg(long, overrides_with = "no_fix")]
    fix: bool,
    /// Only review, even where the preset or the config says `fix = true`
    #[arg(long, overrides_with = "fix")]
    no_fix: bool,
    /// Return once the snapshot is taken; `wait` gives the result
    #[arg(long)]
    detach: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    if detach::is_asked(cx, args.detach) {
        return detach::start(cx);
    }
    let request = args.start.request(cx, (args.fix || args.no_fix).then_some(args.fix))?;
    let OpenedLoop { mut current, first_work } =
        loops::open_or_start(cx.repo()?, cx.find_loop()?, &request, &agents::installed)?;
    // A contract that another clone wrote does not get to ask for edits here.
    let chose_policy = current.store.refs.is_own || first_work.is_some() || request.flags.preset.is_some();
    let fixes = args.fix || (!args.no_fix && chose_policy && current.ledger.contract.policy.fix);
    let stopped = detach::under_lock(cx, &mut current, |current| {
        let is_over = decisions::is_over(current)?;
        let fixer = (fixes && !is_over).then(|| Fixer::find(current)).transpose()?;
        if first_work.is_some() && !current.store.refs.is_own {
            // Its round may be refused until it is adopted, and `round --adopt` needs a loop.
            current.commit("start")?;
        }
        round::run_round(cx, current, first_work, &RoundOptions::default())?;
        fixer.map_or(Ok(None), |fixer| fix_and_review(cx, current, &fixer))
    })?;
    let exit = show_ending(cx, &current)?;
    Ok(stopped.unwrap_or(exit))
}

/// Alternates passes and rounds. Gives an exit code if a pass stopped the run.
fn fix_and_review(cx: &Context, current: &mut Loop<'_>, fixer: &Fixer) -> Result<Option<Exit>> {
    let mut has_warned = !current.ledger.contract.checks.is_empty();
    let mut is_first = true;
    while let Some(request) =
        Fixer::next_request(current, std::mem::take(&mut is_first))?.filter(|_| !process::interrupted())
    {
        detach::announce_start(cx, &lock::run_file(current, "log"));
        cx.info(format!("Pass {}: fixing {} with {}", request.pass, request.subject(), fixer.runs()));
        let mut progress = Progress::new(cx, current);
        let result = fixer.pass(current, &request, &mut progress)?;
        if let Some(exit) = print_pass(cx, &result) {
            return Ok(Some(exit));
        }
        let is_validated = result.record.validation == Some(Validation::Passed);
        if result.record.size.files > 0 && !is_validated && !std::mem::replace(&mut has_warned, true) {
            cx.warn("no check is configured, so nothing has run on the fixer's work; add a [check.NAME] to the config");
        }
        if process::interrupted() || round::run_round(cx, current, None, &RoundOptions::default())? != Ran::Reviewers {
            break;
        }
    }
    if !process::interrupted()
        && let Some(why) = Fixer::why_skipped(current)?
    {
        cx.warn(format!("the fixer did not run, as {why}"));
    }
    Ok(None)
}

/// A line for a pass that went well. For one that stopped the run, its output, its cause and its exit code.
fn print_pass(
    cx: &Context,
    FixResult { record, output: said, declined, warning, failure: stop }: &FixResult,
) -> Option<Exit> {
    let Some(stop) = stop else {
        let mut parts = vec![if record.size.files > 0 { record.size.to_string() } else { "no edit".to_owned() }];
        parts.extend((!declined.is_empty()).then(|| format!("declined {}", join_truncated(declined))));
        parts.extend(
            record.validation.map(|result| format!("says validation {}", result.to_string().replace('-', " "))),
        );
        parts.extend(record.commit.as_ref().map(|commit| format!("committed as {}", short(commit))));
        cx.info(format!("  fixer: {} ({})", parts.join("; "), seconds(record.seconds)));
        // Even with --quiet: nothing else names the commit that has the work.
        warning.iter().for_each(|warning| to_stderr(&format!("warning: {warning}")));
        return None;
    };
    if !said.trim().is_empty() {
        to_stderr("The fixer said:");
        show_end_of(said);
    }
    to_stderr(&format!("error: pass {} stopped the run: {}", record.pass, stop.cause));
    show_end_of(&stop.output);
    to_stderr(&format!("hint: {}", stop.hint));
    Some(if stop.is_check { Exit::WorkRemains } else { Exit::Incomplete })
}

fn show_end_of(output: &str) {
    let lines: Vec<&str> = output.trim_end().lines().collect();
    let skipped = lines.len().saturating_sub(SHOWN_LINES);
    if skipped > 0 {
        to_stderr(&format!("  [{} left out]", pluralize(skipped, "earlier line")));
    }
    lines[skipped..].iter().for_each(|line| to_stderr(&format!("  {line}")));
}

/// The report. While `standard` has work left, the status says what to do in fewer lines.
pub fn show_ending(cx: &Context, current: &Loop<'_>) -> Result<Exit> {
    if cx.globals.json {
        return cx.show_status(current);
    }
    let loop_status = status::of_loop(current)?;
    let exit = Exit::from(loop_status.state);
    if current.ledger.contract.preset == "standard" && matches!(exit, Exit::WorkRemains | Exit::Incomplete) {
        return cx.print_status(&Status::new(current.id(), &current.ledger, &loop_status));
    }
    report::print_text(cx, current).map(|()| exit)
}
