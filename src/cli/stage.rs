use anyhow::Result;

use super::{Context, Exit};
use crate::loops::stage;
use crate::util::pluralize;

/// Stage the approved tree's changes, and no others
///
/// It takes the place of `git add` where the files are many, or their names cannot be typed. What is staged outside
/// the loop's paths stays staged. Refused unless the work is approved as it stands.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    let current = cx.open_loop()?;
    let staged = stage::stage(&current)?;
    cx.info(format!("Staged {}.", pluralize(staged, "file")));
    cx.print_status_ok(&current)
}
