use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::error::refuse;
use crate::hint::tool;
use crate::report::strip_controls;
use crate::store;
use crate::store::Corruption;
use crate::util::pluralize;

/// Check the stored reviews for damage
///
/// Names each fault, and exits with 1 if there is any. Nothing is written. `git fsck` checks the snapshots' files.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    let repo = cx.repo()?;
    let mut loops = store::list(repo, None)?;
    let mut faults = Vec::new();
    if let Some(selector) = cx.globals.selector.as_deref() {
        loops.retain(|refs| refs.branches().contains(selector) || refs.id.starts_with(&selector.to_ascii_lowercase()));
        if loops.is_empty() {
            refuse!("no loop has the id or the branch {selector}", tool!(Fsck), " checks every loop");
        }
    } else {
        faults = store::misnamed_refs(repo)?;
    }
    faults.extend(loops.iter().flat_map(|refs| store::check(repo, refs)));

    let line = |Corruption { id, branch, error, hint }: &Corruption| {
        let place = id.as_ref().zip(branch.as_ref()).map(|(id, branch)| format!("loop {id} on {branch}: "));
        format!(
            "{}{error}{}\n",
            place.unwrap_or_default(),
            hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default()
        )
    };
    cx.report_versioned(&json!({ "checked": loops.len(), "faults": faults }), || {
        let found = if faults.is_empty() { "no faults".to_owned() } else { pluralize(faults.len(), "fault") };
        strip_controls(&format!(
            "{}Checked {}: {found}.\n",
            faults.iter().map(line).collect::<String>(),
            pluralize(loops.len(), "loop")
        ))
    })?;
    if faults.iter().any(|fault| fault.hint.is_none()) {
        cx.info(
            "hint: a loop that cannot be read approves nothing; `git review-loop start` on its branch leaves it behind",
        );
    }
    Ok(if faults.is_empty() { Exit::Done } else { Exit::WorkRemains })
}
