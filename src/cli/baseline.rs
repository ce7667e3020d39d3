use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::git::oid;
use crate::loops::{load_config, nesting};
use crate::setup::baseline;
use crate::util::short;

/// Trust a commit and its history without review
///
/// This is a person's decision, for the first push of history that is older than the gate. It adds the commit to
/// [gate] baseline in this clone's own config. On a server, give the full hash of a commit that is yet to arrive.
#[derive(clap::Args)]
pub struct Args {
    /// The newest commit to trust
    #[arg(value_name = "REV")]
    revision: String,
}

pub fn run(cx: &Context, Args { revision }: Args) -> Result<Exit> {
    let repo = cx.repo()?;
    nesting::refuse_inside_child(repo)?;
    let awaited = oid(&revision).ok().filter(|&id| repo.top().is_none() && !repo.has(id));
    let commit = awaited.map_or_else(|| repo.require_commit(&revision), Ok)?.to_string();
    // A fault in the file is reported with its line, as everywhere, before the file is edited.
    load_config::at_commit(repo, None)?;
    let path = load_config::clone_file(repo);
    let changed = baseline::add(&path, &commit)?;
    let path = path.display().to_string();
    cx.report_versioned(&json!({ "commit": commit, "path": path, "changed": changed }), || {
        format!("The gate trusts the history up to {}, as [gate] baseline in {path} says.\n", short(&commit))
    })?;
    Ok(Exit::Done)
}
