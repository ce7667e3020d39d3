use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::git::branches;
use crate::hint::tool;
use crate::loops;
use crate::loops::{SyncRequest, Synced};
use crate::report::strip_controls;
use crate::util::{join_truncated, pluralize, short};

/// Fetch and push this branch's reviews
///
/// No branch is pushed, but a loop holds its snapshots: the remote gets their commits, their uncommitted changes
/// and their untracked files, with the briefs and replies. Heads that a pushed head contains are deleted there.
#[derive(clap::Args)]
pub struct Args {
    /// A remote's name or URL [default: the one that the branch pushes to]
    remote: Option<String>,
    /// Sync every loop, of any branch
    #[arg(long)]
    all: bool,
    /// First record the edits made since the last round, for another clone to restore
    #[arg(long)]
    snapshot: bool,
}

pub fn run(cx: &Context, Args { remote, all, snapshot }: Args) -> Result<Exit> {
    let request = SyncRequest { remote: remote.as_deref(), selector: cx.globals.selector.as_deref(), all, snapshot };
    let synced = loops::sync(cx.repo()?, &request)?;
    let mut damaged = Vec::new();
    for fault in &synced.damaged {
        cx.warn(format!("{}; it was not pushed", fault.to_error().cause));
        damaged.push(json!({ "loop": fault.id, "branch": fault.branch, "error": fault.cause }));
    }
    let value = json!({ "remote": synced.remote, "loops": synced.loops, "damaged": damaged });
    cx.report_versioned(&value, || strip_controls(&text(&synced, all)))?;

    let branch = branches::current(cx.repo()?)?;
    // The loops of a stack's lower branches come after those that were asked for.
    let is_asked_for = |branch: &str| all || synced.loops.first().is_some_and(|first| first.branch == branch);
    let mut arrived = synced
        .loops
        .iter()
        .filter(|traded| traded.new_snapshot && (traded.branch == branch || is_asked_for(&traded.branch)));
    if arrived.clone().any(|traded| traded.branch == branch) {
        cx.info("hint: a new snapshot has arrived; `git review-loop restore` brings its files here");
    } else if let (Some(traded), None) = (arrived.next(), arrived.next()) {
        cx.info(format!("hint: `{}` brings its branch and files here", tool!(Restore).on_loop(short(&traded.id))));
    }
    Ok(Exit::Done)
}

fn text(Synced { remote, loops, damaged }: &Synced, all: bool) -> String {
    let mut text = String::new();
    for traded in loops.iter().filter(|traded| traded.received + traded.pushed > 0) {
        let received = (traded.received > 0).then(|| format!("received {}", pluralize(traded.received, "event")));
        let moves: Vec<String> =
            received.into_iter().chain((traded.pushed > 0).then(|| format!("pushed to {remote}"))).collect();
        _ = writeln!(text, "Loop {} on {}: {}", short(&traded.id), traded.branch, moves.join(", "));
        let mut published = |what: &str, files: &BTreeSet<String>| {
            if !files.is_empty() {
                _ = writeln!(text, "  published {what}: {}", join_truncated(&Vec::from_iter(files)));
            }
        };
        published("uncommitted changes", &traded.uncommitted);
        published("untracked files", &traded.untracked);
    }
    match (loops.is_empty() && damaged.is_empty(), all) {
        (true, true) => format!("No loops here or on {remote}.\n"),
        (true, false) => format!("This branch has no loop here or on {remote}; --all syncs those of other branches.\n"),
        (false, _) if text.is_empty() && !loops.is_empty() => format!("Up to date with {remote}.\n"),
        (false, _) => text,
    }
}
