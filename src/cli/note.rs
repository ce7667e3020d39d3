use anyhow::Result;

use super::{Context, Exit, non_blank};
use crate::model::Action;

/// Leave a note for whoever continues the review
#[derive(clap::Args)]
pub struct Args {
    /// The note
    #[arg(short, long, value_name = "TEXT", value_parser = non_blank)]
    message: String,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    current.stage_decision(Action::Note, Some(args.message), None)?;
    current.commit("note")?;
    cx.print_status_ok(&current)
}
