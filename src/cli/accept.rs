use anyhow::Result;

use super::{Context, Exit, non_blank};
use crate::loops::decisions;
use crate::model::validate;

/// Leave a finding unfixed, and take the risk
///
/// This is a person's decision. The loop can then end only as accepted, never as converged.
#[derive(clap::Args)]
pub struct Args {
    /// The findings
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Why the risk is worth taking
    #[arg(short, long, value_name = "WHY", value_parser = non_blank)]
    message: String,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    decisions::decide(&mut current, "accept", Some(args.message), |ledger, _| validate::accept(ledger, &args.ids))?;
    cx.print_status_ok(&current)
}
