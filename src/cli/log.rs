use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::report;

/// List what happened in a review, oldest first
#[derive(clap::Args)]
pub struct Args {}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    let current = cx.open_loop()?;
    let events = report::log(&current.ledger);
    let value = json!({ "loop": current.id(), "contract": current.store.contract, "events": events });
    cx.report_versioned(&value, || report::log_text(&events))?;
    Ok(Exit::Done)
}
