use anyhow::Result;

use super::{Context, Exit, non_blank};
use crate::model::{Action, validate};

/// End the review without approval
///
/// This is a person's decision. The loop's approvals end with it, and the branch's next loop mentions its
/// unresolved findings.
#[derive(clap::Args)]
pub struct Args {
    /// Why
    #[arg(short, long, value_name = "WHY", value_parser = non_blank)]
    message: String,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    validate::require_live(&current.ledger)?;
    current.stage_decision(Action::Abandon, Some(args.message), None)?;
    current.commit("abandon")?;
    cx.print_status_ok(&current)
}
