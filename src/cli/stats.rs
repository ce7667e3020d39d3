use anyhow::Result;

use super::{Context, Exit};
use crate::loops::Loop;
use crate::report::{Conceded, SettledDispute, Stats};

/// Show each reviewer's findings, rounds, time and tokens
///
/// It counts every loop in this clone, or the one that --loop names. What an agent did not report is left out,
/// never estimated.
#[derive(clap::Args)]
pub struct Args {
    /// List instead, by file, the disputes that a reviewer conceded and the risks that were accepted
    #[arg(long)]
    conceded: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    if args.conceded {
        return print_conceded(cx);
    }
    let mut stats = Stats::default();
    stats.damaged = for_each_loop(cx, |found| stats.add(&found.ledger))?;
    if stats.reviewers.is_empty() {
        cx.info("No reviews here yet. Start with `git review-loop run`.");
    }
    cx.report_versioned_painted(&stats, |styler| stats.text(styler))?;
    Ok(Exit::Done)
}

fn print_conceded(cx: &Context) -> Result<Exit> {
    let (mut disputes, mut loops) = (Vec::new(), 0);
    let damaged = for_each_loop(cx, |found| {
        disputes.extend(SettledDispute::all(found.id(), &found.ledger));
        loops += 1;
    })?;
    let conceded = Conceded::new(disputes, loops, damaged);
    if conceded.files.is_empty() {
        cx.info("No dispute was conceded here, and no risk was accepted.");
    }
    cx.report_versioned_painted(&conceded, |styler| conceded.text(styler))?;
    Ok(Exit::Done)
}

/// Returns the ids of the loops that cannot be read.
fn for_each_loop(cx: &Context, mut count: impl FnMut(&Loop<'_>)) -> Result<Vec<String>> {
    let mut damaged = Vec::new();
    if cx.globals.selector.is_some() {
        count(&cx.open_loop()?);
    } else {
        for found in cx.all_loops()? {
            match found {
                Ok(found) => count(&found),
                Err(unreadable) => damaged.push(unreadable.id),
            }
        }
    }
    Ok(damaged)
}
