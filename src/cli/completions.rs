use anyhow::Result;
use clap::{Arg, CommandFactory};

use super::{Cli, Context, Exit};
use crate::git::remotes;
use crate::loops::load_config;
use crate::model::FindingState;
use crate::report::strip_controls;
use crate::setup::completion;
use crate::setup::completion::{Candidate, Shell};

/// Print the completion script for a shell
///
/// It completes commands, options, findings, reviewers, presets and branches, after `git review-loop` and after
/// `git-review-loop`. It asks this program each time, so an upgrade needs no new script.
///
/// For bash, add to ~/.bashrc: `eval "$(git review-loop completions bash)"`
///
/// For zsh, add to ~/.zshrc, after compinit: `eval "$(git review-loop completions zsh)"`
///
/// For fish, add to ~/.config/fish/config.fish: `git review-loop completions fish | source`
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
    /// The script passes the command line here, and gets a candidate on each line.
    #[arg(last = true, hide = true)]
    words: Vec<String>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    if args.words.is_empty() {
        cx.print(args.shell.script())?;
    }
    let values = |command: &str, arg: &Arg| values(cx, command, arg).unwrap_or_default();
    for (word, meaning) in completion::candidates(Cli::command(), &args.words, values) {
        cx.print(strip_controls(&format!("{word}\t{}\n", meaning.lines().next().unwrap_or_default())))?;
    }
    Ok(Exit::Done)
}

/// The values of an argument that clap does not know.
fn values(cx: &Context, command: &str, arg: &Arg) -> Result<Vec<Candidate>> {
    let bare = |words: Vec<String>| words.into_iter().map(|word| (word, String::new())).collect::<Vec<_>>();
    let name = arg.get_value_names().and_then(|names| names.first()).map_or("", |name| name.as_str());
    Ok(match (command, arg.get_long(), name) {
        (_, Some("loop"), _) | (_, _, "REV") => {
            let refs = [cx.repo()?.refs("refs/heads/")?, cx.repo()?.refs("refs/remotes/")?].concat();
            bare(refs.iter().filter_map(|found| found.name.splitn(3, '/').nth(2)).map(str::to_owned).collect())
        }
        (_, _, "REMOTE") => bare(remotes::list(cx.repo()?)),
        (_, Some("preset"), _) => bare(load_config::in_worktree(cx.repo()?)?.preset_names()?),
        (_, Some("reviewer" | "add"), _) => bare(load_config::in_worktree(cx.repo()?)?.reviewer_names()),
        (_, Some("severity"), _) => bare(["blocker", "should", "nit"].map(str::to_owned).into()),
        ("brief" | "submit", None, "NAME") | (_, Some("only"), _) => cx
            .open_loop()?
            .ledger
            .contract
            .reviewers
            .iter()
            .map(|spec| (spec.name.clone(), spec.runs.clone()))
            .collect(),
        (_, None | Some("of"), "ID") => {
            use FindingState::{Declined, Duplicate, FixApplied, Open, OutOfScope};
            let states = [Open, FixApplied, Declined, OutOfScope, Duplicate].map(|state| state.to_string());
            let states = if command == "mark" && arg.is_positional() { bare(states.into()) } else { Vec::new() };
            let current = cx.open_loop()?;
            let findings =
                current.ledger.findings.iter().map(|finding| (finding.id.clone(), finding.text.title.clone()));
            findings.chain(states).collect()
        }
        _ => Vec::new(),
    })
}
