use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;
use serde_json::json;

use super::{Cli, Context, Exit, GROUPS};
use crate::error::UserError;
use crate::hint::{hint, tool};
use crate::setup::man;
use crate::setup::man::Layout;
use crate::util::pluralize;

/// Install the man pages, which --help opens
///
/// Git answers `git review-loop --help` with a man page, and `cargo install` installs none. Run `man install` again
/// after an upgrade.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Put the pages where `man` finds them
    Install {
        /// A folder on the manual path [default: share/man beside this program's bin, such as ~/.cargo/share/man]
        dir: Option<PathBuf>,
    },
    /// Remove the pages
    Uninstall {
        /// The folder that `install` was given
        dir: Option<PathBuf>,
    },
    /// Write all pages into one folder, for packaging
    Write {
        /// The folder
        dir: PathBuf,
    },
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let installs = matches!(args.action, Action::Install { .. });
    let (dir, layout, pages) = match args.action {
        Action::Install { dir } => (dir, Layout::Sections, man::pages(Cli::command(), GROUPS)?),
        Action::Uninstall { dir } => (dir, Layout::Sections, Vec::new()),
        Action::Write { dir } => (Some(dir), Layout::Flat, man::pages(Cli::command(), GROUPS)?),
    };
    let dir = std::path::absolute(dir.map_or_else(man::default_dir, Ok)?)?;
    let hint = hint!("name a folder that you can write to, as in ", tool!(Man, "install ~/.local/share/man"));
    let removed = man::replace(&dir, layout, &pages).map_err(|error| UserError::new(format!("{error:#}"), hint))?;

    let dir = dir.display().to_string();
    cx.report_versioned(&json!({ "dir": dir, "pages": pages.len() }), || match pages.len() {
        0 => format!("Removed {} from {dir}.\n", pluralize(removed, "page")),
        written => format!("Wrote {} to {dir}.\n", pluralize(written, "page")),
    })?;
    match installs.then(man::is_found) {
        Some(Some(true)) => cx.info("Next: `git review-loop --help`."),
        Some(Some(false)) => {
            cx.warn(format!(
                "`man` does not look there; add this to your shell's profile: export MANPATH=\"{dir}:$MANPATH\""
            ));
        }
        Some(None) => cx.warn("`man` is not installed; until it is, use `git review-loop help COMMAND`"),
        None => {}
    }
    Ok(Exit::Done)
}
