//! The command line: one file per command, whose doc comment is its help.

mod abandon;
mod accept;
mod agent;
mod agent_stop;
mod amend;
mod baseline;
mod brief;
mod cancel;
mod carry;
mod completions;
mod context;
mod detach;
mod diff;
mod doctor;
mod exit;
mod extend;
mod fsck;
mod hook;
mod init;
mod list;
mod log;
mod man;
mod mark;
mod note;
mod output;
mod pager;
mod progress;
mod prune;
mod raise;
mod report;
mod restore;
mod round;
mod run;
mod schema;
mod show;
mod start;
mod stats;
mod status;
mod submit;
mod sync;
mod terminal;
mod verify;
mod wait;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::{Args as _, FromArgMatches as _, Parser};

use context::Context;
use exit::Exit;

/// Declares each command's variant and its dispatch, in the order of the help.
macro_rules! commands {
    ($($variant:ident => $module:ident,)+) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($variant($module::Args),)+
        }

        impl Command {
            fn definition(name: &str) -> Option<clap::Command> {
                match name {
                    $(stringify!($module) => Some($module::Args::augment_args(clap::Command::new(stringify!($module)))),)+
                    _ => None,
                }
            }

            fn run(self, cx: &Context) -> Result<Exit> {
                match self {
                    $(Self::$variant(args) => $module::run(cx, args),)+
                }
            }
        }
    };
}

commands! {
    Run => run,
    Start => start,
    Round => round,
    Wait => wait,
    Cancel => cancel,
    Status => status,
    Show => show,
    Diff => diff,
    Mark => mark,
    Raise => raise,
    Accept => accept,
    Extend => extend,
    Amend => amend,
    Carry => carry,
    Note => note,
    Abandon => abandon,
    Brief => brief,
    Submit => submit,
    List => list,
    Log => log,
    Report => report,
    Stats => stats,
    Sync => sync,
    Restore => restore,
    Verify => verify,
    Hook => hook,
    Baseline => baseline,
    Fsck => fsck,
    Prune => prune,
    Agent => agent,
    Init => init,
    Doctor => doctor,
    Man => man,
    Completions => completions,
    Schema => schema,
}

impl Command {
    /// Only these, which are there to be read: a pager after `run` or `status` would keep an agent waiting.
    fn is_paged(&self) -> bool {
        matches!(self, Self::Show(_) | Self::Diff(_) | Self::List(_) | Self::Log(_) | Self::Report(_) | Self::Stats(_))
    }
}

/// Code review by AI agents, as a loop whose rules are enforced and whose record is kept in git
#[derive(Parser)]
#[command(
    name = "git-review-loop",
    bin_name = "git review-loop",
    version,
    max_term_width = 100,
    args_override_self = true
)]
#[command(after_help = include_str!("help.txt").trim_end())]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Global options")]
struct Globals {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    directory: Vec<OsString>,
    /// Act on this loop, by the start of its id or by its branch
    #[arg(long = "loop", value_name = "ID", global = true)]
    selector: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Print no progress and no warnings
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Say more: every finding, in full, and the commands that ran
    #[arg(short, long, global = true)]
    verbose: bool,
    /// Do not send long output through git's pager
    #[arg(long, global = true)]
    no_pager: bool,
    /// Set on the process that `--detach` starts.
    #[arg(long, hide = true)]
    detached_as: Option<PathBuf>,
}

impl Cli {
    /// Defining all commands would be much of the gate's time, so a line that starts with one is tried with that one
    /// alone. Help and errors are left to the whole definition.
    fn parse_one_command() -> Option<Self> {
        let command = Command::definition(std::env::args_os().nth(1)?.to_str()?)?;
        let root = Globals::augment_args(clap::Command::new("git-review-loop")).args_override_self(true);
        Self::from_arg_matches(&root.subcommand(command).try_get_matches().ok()?).ok()
    }
}

pub fn main() -> ExitCode {
    let Cli { globals, command } = match Cli::parse_one_command().map_or_else(Cli::try_parse, Ok) {
        Ok(parsed) => parsed,
        Err(error) if error.use_stderr() => {
            // Git takes `--help` for itself, and looks for a man page that may not be installed.
            output::to_stderr(error.render().to_string().replace("try '--help'", "try '-h'").trim_end());
            return Exit::Error.into();
        }
        Err(help) => help.exit(),
    };
    let cx = Context::new(globals, command.is_paged());
    let enter = || {
        let mut dirs = cx.globals.directory.iter().filter(|dir| !dir.is_empty() && cx.globals.detached_as.is_none());
        dirs.try_for_each(|dir| {
            std::env::set_current_dir(dir).with_context(|| format!("cannot change to {}", dir.display()))
        })
    };
    let ending = enter().and_then(|()| command.run(&cx));
    cx.pager.close();
    ending.unwrap_or_else(|error| cx.fail(&error)).into()
}

/// For `-m`: a reason that says nothing is none.
fn words(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it must not be empty")
}
