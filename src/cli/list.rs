use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::report::{Rounds, strip_controls, table};
use crate::util::{pluralize, short};
use crate::{loops, status};

/// List this repository's reviews, newest first
#[derive(clap::Args)]
pub struct Args {}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    let (mut loops, mut damaged) = (Vec::new(), Vec::new());
    for found in cx.all_loops()? {
        let current = match found {
            Ok(current) => current,
            Err(unreadable) => {
                damaged.push(json!({ "loop": unreadable.id, "branch": unreadable.branch, "error": unreadable.cause }));
                continue;
            }
        };
        let (ledger, state) = (&current.ledger, status::state_for_list(&current));
        let (running, open) = (loops::lock::is_running(&current), ledger.blocking().count());
        let rounds = Rounds::new(ledger, state, running);
        let (state_cell, round) = match rounds.waiting {
            Some(_) => ("waiting".to_owned(), rounds.to_string()),
            None => (state.to_string(), format!("{} of {}", rounds.used, rounds.budget)),
        };
        let intent = ledger.contract.intent.lines().next().unwrap_or_default();
        let row = vec![
            short(current.id()).to_owned(),
            current.branch.clone(),
            if running { "running".to_owned() } else { state_cell },
            format!("round {round}"),
            if open > 0 { pluralize(open, "finding") } else { String::new() },
            intent.to_owned(),
        ];
        let value = json!({
            "loop": current.id(), "branch": current.branch, "state": state, "preset": ledger.contract.preset,
            "rounds": rounds, "unresolved": open, "started": ledger.contract.at, "intent": intent, "running": running,
        });
        loops.push((std::cmp::Reverse((ledger.contract.at.clone(), ledger.followed_by.is_empty())), row, value));
    }
    loops.sort_by(|a, b| a.0.cmp(&b.0));
    if loops.is_empty() && damaged.is_empty() {
        cx.info("No loops here. Start one with `git review-loop run`.");
    }
    let (rows, values): (Vec<_>, Vec<_>) = loops.into_iter().map(|(_, row, value)| (row, value)).unzip();
    cx.report_versioned(&json!({ "loops": values, "damaged": damaged }), || strip_controls(&table("", &rows)))?;
    Ok(Exit::Done)
}
