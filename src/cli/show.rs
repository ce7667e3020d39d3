use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::loops::{Loop, candidate, decisions};
use crate::report::{FindingDetail, FindingGroup, FindingView, RoundDetail};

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
        for detail in details(&current, |view| view.id == *id)? {
            cx.report_versioned_painted(&detail, |styler| detail.text_in(styler))?;
        }
    } else {
        let details = details(&current, |view| view.is_listed(cx.globals.verbose))?;
        cx.report_versioned_painted(&json!({ "findings": details }), |styler| {
            let texts: Vec<String> = details.iter().map(|detail| detail.text_in(styler)).collect();
            if texts.is_empty() { "No finding is unresolved.\n".to_owned() } else { texts.join("\n") }
        })?;
    }
    Ok(Exit::Done)
}

/// In the order of `status`.
fn details(current: &Loop<'_>, is_wanted: impl Fn(&FindingView) -> bool) -> Result<Vec<FindingDetail>> {
    let detail = |view: &FindingView| {
        let finding = current.ledger.finding(&view.id)?;
        // `prune` may have dropped the snapshot.
        let lines_of = |file: &String| decisions::lines_of(current, &finding.cites.change().tree, file).ok().flatten();
        Ok(FindingDetail::new(
            finding,
            view.clone(),
            &finding.text.file.as_ref().and_then(lines_of).unwrap_or_default(),
        ))
    };
    // Only a proof is worth a look at the working tree: it may no longer be about this code.
    let has_proof = current.ledger.findings.iter().any(|finding| finding.proof().is_some());
    let work = has_proof.then(|| candidate::capture(current).ok()).flatten();
    let views = FindingView::all(&current.ledger, work.as_ref().map(|work| &work.candidate));
    let groups = FindingGroup::all(views.iter().filter(|view| is_wanted(view)));
    groups.into_iter().flat_map(|group| group.members).map(detail).collect()
}
