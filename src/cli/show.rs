use anyhow::Result;

use super::{Context, Exit};
use crate::loops::decisions;
use crate::report::{FindingDetail, RoundDetail};

/// Show one finding in full, or what was said in one round
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// A finding, such as codex-1
    id: Option<String>,
    /// A round [default: the last]
    #[arg(long, value_name = "N")]
    round: Option<Option<u32>>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let current = cx.open_loop()?;
    if let Some(id) = &args.id {
        let finding = current.ledger.finding(id)?;
        // `prune` may have dropped the snapshot.
        let lines = finding
            .text
            .file
            .as_ref()
            .and_then(|file| decisions::lines_of(&current, &finding.cites.change().tree, file).ok().flatten());
        let detail = FindingDetail::new(&current.ledger, finding, &lines.unwrap_or_default());
        cx.report_versioned_painted(&detail, |styler| detail.text_in(styler))?;
    } else {
        let detail = RoundDetail::new(&current.ledger, args.round.flatten(), |id| current.store.text(id))?;
        cx.report_versioned(&detail, || detail.text())?;
    }
    Ok(Exit::Done)
}
