use anyhow::Result;
use serde_json::json;

use super::start::pull_request_number;
use super::{Context, Exit};
use crate::error::refuse;
use crate::forge::{Project, fetch};
use crate::gate::{Denial, Gate, Passage};
use crate::git::{Oid, branches, oid};
use crate::report::strip_controls;
use crate::status::pull_request::{Proposal, loop_for};
use crate::util::join_truncated;

/// Check whether a commit may be pushed to the default branch
///
/// It reads state only: no reviewer, no check, and no network without --pr. Exit 0 allows, and 1 refuses.
#[derive(clap::Args)]
pub struct Args {
    /// The commit [default: HEAD, or the pull request's head]
    #[arg(value_name = "REV")]
    revision: Option<String>,
    /// Trust the history of REV, not that of the default branch
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Fetch this pull request, and judge it by the destination's [gate] alone; nothing of it is checked out or run
    #[arg(long, value_name = "N", conflicts_with = "base", value_parser = pull_request_number)]
    pr: Option<u64>,
    /// The pull request's base branch; with it, no forge's CLI is needed
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    into: Option<String>,
    /// The repository that the pull request comes from; a fork's own reviews count only with `require_signed`
    #[arg(long, value_name = "URL", requires = "into")]
    from: Option<String>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    if let Some(number) = args.pr {
        return verify_pull_request(cx, number, args);
    }
    let (repo, revision) = (cx.repo()?, args.revision.as_deref().unwrap_or("HEAD"));
    repo.stay_offline();
    let commit = repo.require_commit(revision)?;
    let named = if revision == "HEAD" || revision.eq_ignore_ascii_case(&commit.to_string()) {
        None
    } else {
        branches::named(repo, revision)?
    };
    let branch = named.map_or_else(|| branches::current(repo), |branch| Ok(branch.name))?;
    let gate = Gate::to_default(repo, &branch, args.base.as_deref().map(|base| (base, commit)))?;
    report(cx, revision, commit, gate.judge(commit)?)
}

fn verify_pull_request(cx: &Context, number: u64, args: Args) -> Result<Exit> {
    let repo = cx.repo()?;
    let remote = fetch::remote(repo)?;
    // A commit's id may be given before the commit is here.
    let head = args.revision.map(|revision| oid(&revision).or_else(|_| repo.require_commit(&revision))).transpose()?;
    let (proposal, current) = match args.into {
        Some(base) => {
            let base = base.strip_prefix("refs/heads/").unwrap_or(&base);
            if !branches::is_valid_name(base) {
                refuse!("--into takes a branch of {remote}, and {base:?} cannot be one", "name it as in --into main");
            }
            (Proposal::fetch(repo, &remote, number, base, head, args.from.filter(|url| !url.is_empty()))?, None)
        }
        None => {
            let project = Project::at(repo, &remote)?;
            let pull = project.pull_request(number)?;
            if head.is_some_and(|head| head != pull.head) {
                refuse!("that commit is not the head of pull request {number}", "leave it out, or add --into BRANCH");
            }
            (Proposal::of(repo, &project, &pull)?, loop_for(repo, &project, &pull)?)
        }
    };
    report(cx, &format!("Pull request {number}"), proposal.head, proposal.judge(repo, current.as_ref())?.outcome)
}

fn report(cx: &Context, revision: &str, commit: Oid, outcome: Result<Passage, Denial>) -> Result<Exit> {
    let Denial { error: refusal, files } = match outcome {
        Err(denial) => denial,
        Ok(passage) => {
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
    };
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
