use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::hint::tool;
use crate::loops;
use crate::loops::Pruning;
use crate::report::{strip_controls, table};
use crate::util::short;

/// Delete the reviews of merged work, and shrink abandoned ones
///
/// Lists what would go, and drops it only with --yes. A live loop never goes, nor a delivered one that another
/// approval still rests on. An abandoned loop keeps its contract, links, material findings and ending, so that a
/// stale clone cannot revive it. Only this repository is changed.
#[derive(clap::Args)]
pub struct Args {
    /// Drop what is listed
    #[arg(short, long)]
    yes: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let only = if cx.globals.selector.is_some() { Some(cx.open_loop()?.id().to_owned()) } else { None };
    let Pruning { dropped, cut, kept, damaged } = loops::prune(cx.repo()?, only.as_deref(), args.yes)?;
    damaged.iter().for_each(|fault| cx.warn(format!("{}; it is left as it is", fault.to_error().cause)));

    let verbs = if args.yes { ["Dropped", "Cut down", "Kept"] } else { ["Would drop", "Would cut down", "Would keep"] };
    let mut rows = Vec::new();
    for (verb, loops) in verbs.into_iter().zip([&dropped, &cut, &kept]) {
        rows.extend(
            loops
                .iter()
                .map(|it| vec![verb.to_owned(), short(&it.id).to_owned(), it.branch.clone(), it.reason.clone()]),
        );
    }
    let value = json!({ "applied": args.yes, "dropped": dropped, "cut": cut, "kept": kept });
    cx.report_versioned(&value, || strip_controls(&table("", &rows)))?;
    if dropped.is_empty() && cut.is_empty() {
        cx.info("Nothing to prune.");
    } else if !args.yes {
        let named = only.iter().flat_map(|id| ["--loop", short(id)]);
        cx.info(format!("hint: nothing was changed; run `{}` to go ahead", tool!(Prune, "--yes", ..named)));
    }
    Ok(Exit::Done)
}
