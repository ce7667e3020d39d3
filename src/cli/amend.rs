use std::path::PathBuf;

use anyhow::Result;

use super::{Context, Exit, non_blank, start};
use crate::loops::{TargetRequest, base, decisions, load_config};
use crate::model::{Amendment, Reassignment, Replacement, validate};

/// Change the reviewers, paths or rules of a review under way
///
/// This is a person's decision. A new reviewer takes over the old one's unresolved findings, and whoever has not
/// seen the whole of the new change gets it in full.
#[derive(clap::Args)]
pub struct Args {
    /// Why
    #[arg(short, long, value_name = "WHY", value_parser = non_blank)]
    message: String,
    /// Measure the change against REV
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Measure the change against the empty tree
    #[arg(long, conflicts_with = "base")]
    root: bool,
    /// Add a reviewer (repeatable)
    #[arg(long, value_name = "NAME")]
    add: Vec<String>,
    /// Hand a reviewer's place and findings to another, or a person's findings to an address or a reviewer (repeatable)
    #[arg(long, value_name = "OLD=NEW", value_parser = pair)]
    replace: Vec<(String, String)>,
    /// The paths to review from now on; :/ is all of them
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.split_once('=').ok_or("expected OLD=NEW, as in codex=claude")?;
    Ok((non_blank(old)?, non_blank(new)?))
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let mut current = cx.open_loop()?;
    let spec = |name: &String| anyhow::Ok(load_config::in_worktree(current.repo)?.reviewer_spec(name)?.redacted());

    let target = Some(start::target(args.base, args.root)).filter(|target| *target != TargetRequest::Nearest);
    let mut amendment = Amendment {
        target: target.map(|target| base::target_for(&current, &target)).transpose()?,
        paths: cx.owned_paths(&args.paths)?,
        add: args.add.iter().map(spec).collect::<Result<_>>()?,
        ..Amendment::default()
    };
    for (old, new) in args.replace {
        let findings = validate::raised_findings_of(&current.ledger, &old);
        if findings.is_empty() || current.ledger.reviewer(&old).is_some() {
            amendment.replace.push(Replacement { old, new: spec(&new)? });
        } else if Reassignment::is_person(&new) {
            amendment.reassign.push(Reassignment { findings, to: new });
        } else {
            let reviewer = spec(&new)?;
            amendment.reassign.push(Reassignment { findings, to: reviewer.name.clone() });
            let is_new = current.ledger.reviewer(&reviewer.name).is_none() && !amendment.add.contains(&reviewer);
            amendment.add.extend(is_new.then_some(reviewer));
        }
    }
    decisions::amend(&mut current, amendment, args.message)?;
    cx.print_status_ok(&current)
}
