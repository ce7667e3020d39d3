use anyhow::Result;
use serde_json::json;

use super::{Context, Exit};
use crate::setup::agent_install::{HostAgent, InstallLocation};

/// Teach a coding agent to use this tool
///
/// It gets a skill named review-loop, and rules that make it ask before `accept`, `extend`, `amend`, `abandon`
/// and `baseline`.
/// Its other settings stay as they are, byte for byte.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the skill and the rules, or bring them up to date
    Install {
        #[command(flatten)]
        place: Place,
        /// Also send the agent back, once, when it stops while the loop has work left
        #[arg(long)]
        stop_hook: bool,
    },
    /// Remove the skill, the rules and the Stop hook
    Uninstall {
        #[command(flatten)]
        place: Place,
        /// Remove only the Stop hook
        #[arg(long)]
        stop_hook: bool,
    },
}

#[derive(clap::Args)]
struct Place {
    /// The coding agent
    #[arg(ignore_case = true)]
    agent: HostAgent,
    /// In your home folder, for all repositories, instead of in this one
    #[arg(long)]
    user: bool,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let (Action::Install { place, stop_hook } | Action::Uninstall { place, stop_hook }) = &args.action;
    let installs = matches!(args.action, Action::Install { .. });
    let top = if place.user { None } else { Some(cx.repo()?.require_top()?) };
    let site = top.map_or_else(
        || InstallLocation::of_user(place.agent),
        |top| Ok(InstallLocation::of_repository(place.agent, top)),
    )?;

    let (mut files, mut text) = (Vec::new(), String::new());
    for edit in if installs { site.install(*stop_hook)? } else { site.uninstall(*stop_hook)? } {
        site.apply(&edit)?;
        let path = top.and_then(|top| edit.path.strip_prefix(top).ok()).unwrap_or(&edit.path).display().to_string();
        if edit.is_kept {
            cx.warn(format!("{path} is your own, and was left as it is"));
        }
        if let Some(verb) = edit.verb() {
            text += &format!("{verb} {path}\n");
            files.push(json!({ "path": path, "change": verb }));
        }
    }
    if files.is_empty() {
        text += if installs { "Already installed.\n" } else { "Nothing to remove.\n" };
    }
    cx.report_versioned(&json!({ "files": files }), || text)?;
    if installs {
        advise(cx, place, *stop_hook);
    }
    Ok(Exit::Done)
}

fn advise(cx: &Context, place: &Place, stop_hook: bool) {
    if place.agent == HostAgent::Codex {
        if !place.user {
            cx.info("Codex reads the rules of a project only once you trust that project.");
        }
        if stop_hook {
            cx.info("Codex runs a new hook only once you trust it, and asks at its next start.");
        }
        cx.info(
            "Codex will ask to run `git review-loop` outside its sandbox, which has no network and no writable .git.",
        );
    }
    let commit = if place.user { "" } else { "commit these files, " };
    cx.info(format!("Next: {commit}start the agent anew, and ask it to run the review loop."));
}
