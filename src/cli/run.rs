use anyhow::Result;

use super::{Context, Exit, detach, round, start};
use crate::engine::{self, Opening};
use crate::review::{RoundOptions, agents};

/// Start a loop if the branch has none, and run a round
///
/// A live loop is continued, and a new -m is added to its intent. Other flags that differ from its contract start
/// a new loop if it is settled, and are refused if it is not.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    start: start::Args,
    /// Return once the snapshot is taken; `wait` gives the result
    #[arg(long)]
    detach: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    if detach::is_asked(cx, args.detach) {
        return detach::start(cx);
    }
    let request = args.start.request(cx)?;
    let Opening { mut current, first_work } =
        engine::open_or_start(cx.repo()?, cx.find_loop()?, &request, &agents::installed)?;
    detach::under_lock(cx, &mut current, |current| {
        round::one(cx, current, first_work, &RoundOptions::default()).map(|_| None)
    })?;
    cx.show_status(&current)
}
