use std::cmp::Reverse;

use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::loops::{Loop, decisions};
use crate::model::Finding;
use crate::report::{FindingDetail, FindingView, RoundDetail};

/// Show findings in full, or what was said in one round
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Args {
    /// A finding, such as codex-1 [default: all that `status` lists]
    id: Option<String>,
    /// A round [default: the last]
    #[arg(long, value_name = "N")]
    round: Option<Option<u32>>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let current = cx.open_loop()?;
    if let Some(round) = args.round {
        let detail = RoundDetail::new(&current.ledger, round, |id| current.store.text(id))?;
        cx.report_versioned(&detail, || detail.text())?;
    } else if let Some(id) = &args.id {
        let id = &current.ledger.finding(id)?.id;
        for detail in details(&current, |view| view.id == *id) {
            cx.report_versioned_painted(&detail, |styler| detail.text_in(styler))?;
        }
    } else {
        let details = details(&current, |view| view.is_listed(cx.globals.verbose));
        cx.report_versioned_painted(&json!({ "findings": details }), |styler| {
            let texts: Vec<String> = details.iter().map(|detail| detail.text_in(styler)).collect();
            if texts.is_empty() { "No finding is unresolved.\n".to_owned() } else { texts.join("\n") }
        })?;
    }
    Ok(Exit::Done)
}

/// The gravest come first.
fn details(current: &Loop<'_>, is_wanted: impl Fn(&FindingView) -> bool) -> Vec<FindingDetail> {
    let detail = |(finding, view): (&Finding, FindingView)| {
        // `prune` may have dropped the snapshot.
        let lines_of = |file: &String| decisions::lines_of(current, &finding.cites.change().tree, file).ok().flatten();
        FindingDetail::new(finding, view, &finding.text.file.as_ref().and_then(lines_of).unwrap_or_default())
    };
    let all = current.ledger.findings.iter().zip(FindingView::all(&current.ledger, None));
    let mut details: Vec<FindingDetail> = all.filter(|(_, view)| is_wanted(view)).map(detail).collect();
    details.sort_by_key(|detail| Reverse(detail.finding.severity));
    details
}
