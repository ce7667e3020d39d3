use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::git::patch;
use crate::loops::{candidate, decisions};

/// Show the change under review
#[derive(clap::Args)]
pub struct Args {
    /// Show only what changed since the last round
    #[arg(long)]
    delta: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let current = cx.open_loop()?;
    let is_over = decisions::is_over(&current)?;
    let change = if is_over {
        current.ledger.newest_snapshot().change().clone()
    } else {
        candidate::capture(&current)?.candidate.change
    };
    let last_round = current.ledger.rounds.iter().rfind(|round| args.delta && !round.answered.is_empty());
    let changes = match last_round {
        Some(round) => candidate::delta(&current, round.snapshot.change(), &change)?,
        None => candidate::under_review(&current, &change)?,
    };
    let (mut files, mut text) = (Vec::new(), String::new());
    for patch in patch::of_files(current.repo, &changes) {
        let patch = patch?;
        if cx.globals.json {
            files.push(
                json!({ "path": patch.name, "added": patch.added, "removed": patch.removed, "binary": patch.binary }),
            );
            text += &String::from_utf8_lossy(&patch.to_bytes());
        } else {
            cx.print_patch(&patch)?;
        }
    }
    cx.report_versioned(
        &json!({ "base": change.base, "tree": change.tree, "files": files, "diff": text }),
        String::new,
    )?;
    Ok(Exit::Done)
}
