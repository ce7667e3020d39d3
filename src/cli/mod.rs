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
mod r#override;
mod pager;
mod post;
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
use clap::{CommandFactory as _, FromArgMatches as _, Parser};

use context::Context;
use exit::Exit;

/// Declares each command's variant and its dispatch, in the groups and the order of the help.
macro_rules! commands {
    ($($task:literal { $($variant:ident => $module:ident,)+ })+) => {
        /// Each task, with the names of its commands.
        const GROUPS: &[(&str, &[&str])] = &[$(($task, &[$(stringify!($module)),+])),+];

        #[derive(clap::Subcommand)]
        enum Command {
            $($($variant($module::Args),)+)+
        }

        impl Command {
            fn run(self, cx: &Context) -> Result<Exit> {
                match self {
                    $($(Self::$variant(args) => $module::run(cx, args),)+)+
                }
            }
        }
    };
}

commands! {
    "Have a change reviewed" {
        Run => run,
        Round => round,
        Status => status,
        Show => show,
        Diff => diff,
        Mark => mark,
        Report => report,
        Post => post,
    }
    "Step in and decide" {
        Accept => accept,
        Extend => extend,
        Amend => amend,
        Carry => carry,
        Raise => raise,
        Note => note,
        Abandon => abandon,
    }
    "Run a review step by step" {
        Start => start,
        Wait => wait,
        Cancel => cancel,
        Brief => brief,
        Submit => submit,
    }
    "Keep unreviewed code from being pushed" {
        Hook => hook,
        Verify => verify,
        Baseline => baseline,
        Override => r#override,
    }
    "Look back" {
        List => list,
        Log => log,
        Stats => stats,
    }
    "Share and maintain the stored reviews" {
        Sync => sync,
        Restore => restore,
        Prune => prune,
        Fsck => fsck,
    }
    "Set up" {
        Init => init,
        Doctor => doctor,
        Agent => agent,
        Man => man,
        Completions => completions,
        Schema => schema,
    }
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

/// The definition of the command line. clap has no groups of commands, so their list goes into its template.
fn definition() -> clap::Command {
    let tool = Cli::command();
    let (header, literal) = (tool.get_styles().get_header(), tool.get_styles().get_literal());
    let mut template = "{about}\n\n{usage-heading} {usage}\n".to_owned();
    for (task, names) in GROUPS {
        template += &format!("\n{header}{task}:{header:#}\n");
        for command in names.iter().filter_map(|name| tool.find_subcommand(name.trim_start_matches("r#"))) {
            let (name, summary) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            template += &format!("  {literal}{name:11}{literal:#}  {summary}\n");
        }
    }
    template += &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    tool.help_template(template)
}

pub fn main() -> ExitCode {
    env_logger::init_from_env(env_logger::Env::new().filter_or("REVIEW_LOOP_LOG", "off"));
    ::log::info!("command line: {:?}", Vec::from_iter(std::env::args_os()));
    let exit = parse_and_run();
    ::log::info!("exit code: {}", exit as u8);
    exit.into()
}

fn parse_and_run() -> Exit {
    let Cli { globals, command } = match definition().try_get_matches().and_then(|line| Cli::from_arg_matches(&line)) {
        Ok(parsed) => parsed,
        Err(error) if error.use_stderr() => {
            // Git takes `--help` for itself, and looks for a man page that may not be installed.
            output::to_stderr(error.render().to_string().replace("try '--help'", "try '-h'").trim_end());
            return Exit::Error;
        }
        Err(help) => {
            _ = help.print();
            return Exit::Done;
        }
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
    ending.unwrap_or_else(|error| cx.fail(&error))
}

/// For `-m`: a reason that says nothing is none.
fn non_blank(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("it must not be empty")
}
