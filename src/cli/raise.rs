use std::path::Path;

use anyhow::Result;

use super::{Context, Exit, non_blank};
use crate::loops::decisions;
use crate::model::{FindingText, Severity, validate};

/// Add a finding of your own
///
/// It gets the id owner-N, and blocks like any other until you mark it resolved or declined. Anyone else can
/// only fix, dispute or accept it.
#[derive(clap::Args)]
pub struct Args {
    /// Where it is
    #[arg(value_name = "FILE:LINE")]
    place: Option<String>,
    /// What is wrong
    #[arg(short, long, value_name = "CLAIM", value_parser = non_blank)]
    message: String,
    /// blocker, should or nit
    #[arg(long, default_value = "should")]
    severity: Severity,
    /// As in security or data-loss
    #[arg(long, value_parser = non_blank)]
    category: Option<String>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    let with_line = args
        .place
        .as_deref()
        .and_then(|place| place.rsplit_once(':'))
        .and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let file = with_line.map(|(file, _)| file).or(args.place.as_deref());
    let (title, detail) = args.message.split_once('\n').unwrap_or((&args.message, ""));
    let claim = FindingText {
        severity: args.severity,
        category: args.category,
        file: file.map(|file| cx.path(Path::new(file))).transpose()?,
        line: with_line.map(|(_, line)| line),
        title: title.trim().to_owned(),
        detail: non_blank(detail).ok(),
        fix: None,
    };
    let is_outside = decisions::is_outside(&current, &current.ledger.newest_snapshot().change().tree, &claim);
    decisions::decide(&mut current, "raise", None, |ledger, _| validate::raise(ledger, claim, is_outside))?;
    cx.print_status_ok(&current)
}
