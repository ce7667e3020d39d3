use anyhow::Result;

use super::progress::Progress;
use super::{Context, Exit, non_blank};
use crate::{process, review};

/// Keep an approval after editing only comments, docs or layout
///
/// It rests on your word, runs the checks, and is listed in every report. It is refused beyond 200 changed lines
/// since the last review, and for files that instruct agents or CI.
#[derive(clap::Args)]
pub struct Args {
    /// What changed
    #[arg(short, long, value_name = "WHY", value_parser = non_blank)]
    message: String,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    process::catch_interrupts();
    let mut progress = Progress::new(cx, &current);
    review::carry(&mut current, args.message, &mut progress)?;
    cx.show_status(&current)
}
