use std::io::{IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context as _, Result};

use super::{Context, Exit};
use crate::agents::MAX_REPLY;
use crate::error::refuse;
use crate::review::manual::{self, ManualReview};

/// Hand in a review that was written outside this tool
///
/// The reply counts for the snapshot whose brief was printed, and never approves edits made since.
#[derive(clap::Args)]
pub struct Args {
    /// The reviewer
    name: String,
    /// The reply [default: stdin]
    file: Option<PathBuf>,
    /// Approve without a written reply; this resolves the reviewer's open findings that withhold approval
    #[arg(long, conflicts_with = "file")]
    approve: bool,
    /// The brief that it answers, as `brief` named it; needed when briefs of different code wait
    #[arg(long, value_name = "ID")]
    brief: Option<String>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    manual::pending_brief(&current, &args.name, args.brief.as_deref())?;
    let handed_in = if args.approve {
        ManualReview::Approval
    } else {
        ManualReview::Reply { text: read_reply(args.file)?, is_interactive: std::io::stdout().is_terminal() }
    };
    // Typing a reply takes a while, and the brief may have been answered meanwhile.
    current.refresh()?;
    let awaited = manual::pending_brief(&current, &args.name, args.brief.as_deref())?;
    let review = manual::submit(&mut current, &awaited, handed_in)?;
    let exit = cx.show_status(&current)?;
    Ok(if review.failure().is_some() { Exit::Incomplete } else { exit })
}

fn read_reply(file: Option<PathBuf>) -> Result<String> {
    let source: Box<dyn Read> = match file.filter(|file| file != "-") {
        Some(file) => Box::new(std::fs::File::open(&file).with_context(|| format!("cannot read {}", file.display()))?),
        None => Box::new(std::io::stdin()),
    };
    let mut bytes = Vec::new();
    source.take(MAX_REPLY as u64 + 1).read_to_end(&mut bytes).context("cannot read the reply")?;
    if bytes.len() > MAX_REPLY {
        refuse!("the reply is over the limit of 4 MB", "submit a shorter one");
    }
    Ok(crate::util::decode_lossy(&bytes))
}
