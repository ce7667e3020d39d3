use anyhow::Result;

use super::{Context, Exit};
use crate::report::Status;

/// Show where the review stands, its findings and what to do next
#[derive(clap::Args)]
pub struct Args {
    /// Exit with the state's code, as `round` does
    #[arg(long)]
    exit_code: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let exit = match cx.find_loop()? {
        Some(current) => cx.show_status(&current)?,
        None => cx.print_status(&Status::without_loop(&crate::status::without_loop(cx.repo()?)?))?,
    };
    Ok(if args.exit_code { exit } else { Exit::Done })
}
