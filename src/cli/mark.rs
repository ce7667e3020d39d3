use std::path::PathBuf;

use anyhow::Result;

use super::progress::Progress;
use super::{Context, Exit, non_blank};
use crate::error::refuse;
use crate::hint::tool;
use crate::loops::decisions;
use crate::model::{FindingState, MarkRequest, Severity, validate};
use crate::process;
use crate::review::proof::{self, ProofRequest};

/// Answer a finding: fixed, declined, out of scope or a duplicate
///
/// STATE is open, fix-applied, declined, out-of-scope or duplicate; for a finding of your own, also resolved.
/// Declining a material finding, or lowering it so that it would not block, is a dispute: it stays unresolved
/// until its reviewer resolves it in the next round. A linter cannot answer, so a dispute with one spends no round,
/// and a person settles it with `accept`.
///
/// With --proof, COMMAND must fail on the snapshot where the finding was raised, with today's TESTFILEs laid over
/// it, and pass on your work as it is now. It runs at the top of a frozen checkout. The reviewer gets both outputs,
/// and still decides.
#[derive(clap::Args)]
#[command(override_usage = "git review-loop mark [OPTIONS] <ID>... [STATE]\n       \
    git review-loop mark [OPTIONS] <ID>... fix-applied --proof <COMMAND> [-- <TESTFILE>...]")]
pub struct Args {
    /// The findings, then their new state; only a regrade may leave the state out
    #[arg(value_name = "ID", required_unless_present = "files")]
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
    /// A shell command that fails without the fix, and passes with it
    #[arg(long, value_name = "COMMAND", value_parser = non_blank)]
    proof: Option<String>,
    /// The proof's new or changed test files, or their folders [default: the changed files that are named like tests]
    #[arg(value_name = "TESTFILE", last = true)]
    files: Vec<String>,
}

pub fn run(cx: &Context, mut args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    let mut ids = args.words;
    if args.proof.is_none() {
        if !args.files.is_empty() && ids.last().is_some_and(|last| last.parse::<FindingState>().is_ok()) {
            let with_proof = tool!(Mark, ..&ids, "--proof COMMAND --", ..&args.files);
            refuse!("test files go only with --proof", "run ", with_proof);
        }
        // Here `--` only ends the options.
        ids.append(&mut args.files);
    }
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
        proof: None,
        by: current.user(),
    };
    if let Some(command) = args.proof {
        let files = cx.owned_paths(&args.files.iter().map(PathBuf::from).collect::<Vec<_>>())?;
        if files.as_ref().is_some_and(Vec::is_empty) {
            refuse!("the test files take in the whole project, and so the fix too", "name only its tests after --");
        }
        let offered = ProofRequest { command, files: files.unwrap_or_default() };
        process::catch_interrupts();
        let mut progress = Progress::new(cx, &current);
        proof::mark_proven(&mut current, &request, &offered, args.message, &mut progress)?;
    } else {
        decisions::decide(&mut current, "mark", args.message, |ledger, candidate| {
            validate::mark(ledger, &request, candidate)
        })?;
    }
    cx.print_status_ok(&current)
}
