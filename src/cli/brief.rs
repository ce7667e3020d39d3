use anyhow::Result;
use serde_json::json;

use super::progress::Progress;
use super::{Context, Exit};
use crate::hint::tool;
use crate::process;
use crate::review::manual;
use crate::review::manual::BriefOutput;
use crate::util::short;

/// Print the instructions and the diff that a reviewer gets
///
/// For a manual reviewer this freezes the work and runs the checks, and the reply that `submit` takes counts for
/// that snapshot alone. For any other it is a preview, and records nothing.
#[derive(clap::Args)]
pub struct Args {
    /// The reviewer
    name: String,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    process::catch_interrupts();
    let mut progress = Progress::new(cx, &current);
    let Some(BriefOutput { text, id }) = manual::brief(&mut current, &args.name, &mut progress)? else {
        return cx.show_status(&current);
    };
    cx.report_versioned(&json!({ "reviewer": args.name, "id": id, "brief": text }), || text.clone())?;
    if let Some(id) = id {
        cx.info(format!("Next: pass the reply to `{}`.", tool!(Submit, args.name, "--brief", short(&id))));
    }
    Ok(Exit::Done)
}
