use anyhow::Result;
use serde_json::json;

use super::{Context, Exit, non_blank};
use crate::error::refuse;
use crate::gate::{Gate, publish};
use crate::git::{branches, remotes};
use crate::hint::{Next, command, tool};
use crate::loops::nesting;
use crate::report::strip_controls;

/// Let the tree of HEAD through the gate unreviewed
///
/// This is a person's decision, and counts only with [gate] allow_override on the default branch. It needs no loop and
/// is no approval: `verify` and reports name who made it, and why. An edit or a rebase ends it.
#[derive(clap::Args)]
pub struct Args {
    /// Why this cannot wait for a review
    #[arg(short, long, value_name = "WHY", value_parser = non_blank)]
    message: String,
    /// The branch that the commit is for [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

pub fn run(cx: &Context, Args { message, base }: Args) -> Result<Exit> {
    let repo = cx.repo()?;
    nesting::refuse_inside_child(repo)?;
    let (branch, commit) = (branches::current(repo)?, repo.require_commit("HEAD")?);
    let gate = Gate::to_default(repo, &branch, base.as_deref().map(|base| (base, commit)))?;
    if gate.passage(commit)?.is_some_and(|passage| passage.overrides().next().is_none()) {
        refuse!(
            "HEAD passes the gate as it is, and an override is only for what is committed",
            "commit the work first, or else just run ",
            command!("git push")
        );
    }
    let record = gate.record_override(commit, &message)?;
    let next = match remotes::for_push(repo, &branch).filter(|_| branch != "HEAD") {
        Some(remote) if publish::is_done_by_hook(repo, commit) => {
            Next::new(command!("git push -u", remote, "HEAD"), "push it")
        }
        Some(remote) => Next::new(
            tool!(Sync, "--receipt").then(command!("git push -u", remote, "HEAD")),
            "publish the override, and push",
        ),
        None => Next::new(tool!(Verify), "see that it passes"),
    };
    cx.report_versioned(&json!({ "commit": commit.to_string(), "override": record, "next": next }), || {
        strip_controls(&format!("{record}\nNext: {}.\n", next.sentence()))
    })?;
    Ok(Exit::Done)
}
