use anyhow::Result;

use super::{Context, Exit, non_blank};
use crate::loops::decisions;
use crate::model::validate;

/// Allow more rounds of review
///
/// This is a person's decision. At least N rounds are then left. If `max_tokens` was passed, they may go on past it.
#[derive(clap::Args)]
pub struct Args {
    /// How many
    #[arg(value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    rounds: u32,
    /// Why they are worth it
    #[arg(short, long, value_name = "WHY", value_parser = non_blank)]
    message: String,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    decisions::decide(&mut current, "extend", Some(args.message), |ledger, _| validate::extend(ledger, args.rounds))?;
    cx.print_status_ok(&current)
}
