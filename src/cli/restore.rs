use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::loops::{restore, stage};
use crate::report::strip_controls;
use crate::util::{join_truncated, pluralize, short};

/// Bring back the branch and its files as they were reviewed
///
/// Switches to the loop's branch, and makes it if this clone lacks it. Work that was uncommitted is uncommitted
/// again. Refused if that would overwrite commits, staged changes or files that no snapshot of the loop holds.
#[derive(clap::Args)]
pub struct Args {
    /// The snapshot that this round reviewed [default: the newest snapshot]
    #[arg(long, value_name = "N")]
    round: Option<u32>,
    /// Only stage the approved tree's changes, in place of a `git add` of many files or of names that cannot be typed
    #[arg(long, conflicts_with = "round")]
    staged: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let current = cx.open_loop()?;
    if args.staged {
        let staged = stage::stage(&current)?;
        cx.info(format!("Staged {}.", pluralize(staged, "file")));
        return cx.print_status_ok(&current);
    }
    let restored = restore::restore(&current, args.round)?;
    let mut value = json!(restored);
    value["loop"] = current.id().into();
    cx.report_versioned(&value, || {
        let at =
            restored.head.as_deref().map_or("before its first commit".to_owned(), |head| format!("at {}", short(head)));
        let (id, changed) = (short(current.id()), pluralize(restored.changed.len(), "file"));
        let mut text = format!("Restored loop {id}: {} is {at}, and {changed} changed.\n", restored.branch);
        if !restored.uncommitted.is_empty() {
            text += &format!("  uncommitted: {}\n", join_truncated(&restored.uncommitted));
        }
        strip_controls(&text)
    })?;
    Ok(Exit::Done)
}
