use anyhow::Result;

use super::{Context, Exit, non_blank};
use crate::error::refuse;
use crate::hint::tool;
use crate::loops::decisions;
use crate::model::{FindingState, MarkRequest, Severity, validate};

/// Answer a finding: fixed, declined, out of scope or a duplicate
///
/// STATE is open, fix-applied, declined, out-of-scope or duplicate; for a finding of your own, also resolved.
/// Declining a material finding, or lowering it so that it would not block, is a dispute: it stays unresolved
/// until its reviewer resolves it in the next round. A linter cannot answer, so a dispute with one spends no round,
/// and a person settles it with `accept`.
#[derive(clap::Args)]
#[command(override_usage = "git review-loop mark [OPTIONS] <ID>... [STATE]")]
pub struct Args {
    /// The findings, then their new state; only a regrade may leave the state out
    #[arg(value_name = "ID", required = true)]
    words: Vec<String>,
    /// Why; needed for a dispute
    #[arg(short, long, value_name = "WHY", value_parser = non_blank)]
    message: Option<String>,
    /// The finding that a duplicate repeats
    #[arg(long, value_name = "ID")]
    of: Option<String>,
    /// Regrade as blocker, should or nit
    #[arg(long)]
    severity: Option<Severity>,
    /// Regrade, as in security or data-loss
    #[arg(long, value_parser = non_blank)]
    category: Option<String>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    let mut ids = args.words;
    let state = ids.last().and_then(|last| last.parse::<FindingState>().ok());
    ids.truncate(ids.len() - usize::from(state.is_some()));
    match ids.as_slice() {
        [] => refuse!("no finding was named", "give its id before the state; ", tool!(Status), " lists them"),
        [first, .., last] if state.is_none() && !last.contains(|c: char| c.is_ascii_digit()) => refuse!(
            "{last} is not a state",
            "use open, fix-applied, declined, out-of-scope or duplicate, as in ",
            tool!(Mark, first, "fix-applied")
        ),
        _ => {}
    }
    let has_reason = args.message.is_some();
    let request = MarkRequest {
        ids,
        state,
        of: args.of,
        severity: args.severity,
        category: args.category,
        has_reason,
        by_fixer: false,
        by: current.user(),
    };
    decisions::decide(&mut current, "mark", args.message, |ledger, candidate| {
        validate::mark(ledger, &request, candidate)
    })?;
    cx.print_status_ok(&current)
}
