use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::gate::{Denial, Gate, Passage};
use crate::git::branches;
use crate::report::strip_controls;
use crate::util::join_truncated;

/// Check whether a commit may be pushed to the default branch
///
/// It reads state only: no reviewer, no check, no network. Exit 0 allows, and 1 refuses.
#[derive(clap::Args)]
pub struct Args {
    /// The commit
    #[arg(value_name = "REV", default_value = "HEAD")]
    revision: String,
    /// Trust the history of REV, not that of the default branch
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let (repo, revision) = (cx.repo()?, &args.revision);
    repo.stay_offline();
    let commit = repo.require_commit(revision)?;
    let named = if revision == "HEAD" || revision.eq_ignore_ascii_case(&commit.to_string()) {
        None
    } else {
        branches::named(repo, revision)?
    };
    let branch = named.map_or_else(|| branches::current(repo), |branch| Ok(branch.name))?;
    let gate = Gate::to_default(repo, &branch, args.base.as_deref().map(|base| (base, commit)))?;
    if let Some(passage) = gate.passage(commit)? {
        let approvals = passage.approvals().map(|it| {
            json!({
                "loop": it.loop_id(), "base": it.base.to_string(), "tree": it.tree.to_string(),
                "rebased": it.is_rebased, "receipt": it.is_from_receipt(),
            })
        });
        let value = json!({
            "commit": commit.to_string(), "verified": true, "approvals": Vec::from_iter(approvals),
            "exempt": passage.exempt_files(), "overrides": Vec::from_iter(passage.overrides()),
        });
        cx.report_versioned(&value, || strip_controls(&passed(revision, &passage)))?;
        return Ok(Exit::Done);
    }
    let Denial { error: refusal, files } = gate.explain(commit)?;
    let value = json!({
        "commit": commit.to_string(), "verified": false, "cause": refusal.cause, "files": files,
        "next": refusal.hint.as_next_json(),
    });
    cx.report_versioned(&value, || {
        let files = if files.is_empty() { String::new() } else { format!("  files: {}\n", join_truncated(&files)) };
        strip_controls(&format!("{revision} is refused: {}\n{files}Next: {}.\n", refusal.cause, refusal.hint))
    })?;
    Ok(Exit::WorkRemains)
}

fn passed(revision: &str, passage: &Passage) -> String {
    let mut lines = vec![match (passage.overrides().next(), &passage.exempt_files()[..], passage.approvals().next()) {
        (Some(_), _, _) => format!("{revision} passes by OVERRIDE, without a review."),
        (None, [_, ..], None) => format!("{revision} needs no review."),
        (None, _, _) => format!("{revision} is verified."),
    }];
    lines.extend(passage.overrides().map(|record| format!("  {record}")));
    let exempt = Some(passage.exempt_files()).filter(|files| !files.is_empty());
    lines.extend(exempt.map(|files| format!("  exempt from review: {}", join_truncated(&files))));
    lines.join("\n") + "\n"
}
