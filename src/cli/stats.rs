use anyhow::Result;

use super::{Context, Exit};

use crate::report::Stats;

/// Show each reviewer's findings, rounds, time and tokens
///
/// It counts every loop in this clone, or the one that --loop names. What an agent did not report is left out,
/// never estimated.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    let mut stats = Stats::default();
    if cx.globals.selector.is_some() {
        stats.add(&cx.open_loop()?.ledger);
    } else {
        for found in cx.all_loops()? {
            match found {
                Ok(found) => stats.add(&found.ledger),
                Err(damaged) => stats.damaged.push(damaged.id),
            }
        }
    }
    if stats.reviewers.is_empty() {
        cx.info("No reviews here yet. Start with `git review-loop run`.");
    }
    cx.report_versioned_painted(&stats, |styler| stats.text(styler))?;
    Ok(Exit::Done)
}
