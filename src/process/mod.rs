//! Runs a pipeline with a deadline and bounded output, and ends its whole tree.
//!
//! A process that is killed cannot clean up after itself, so each pipeline runs under a supervisor: this binary,
//! started again in a session of its own, which ends the tree when the pipeline exits or its parent hangs up.

mod capture;
mod interrupt;
mod reexec;
mod relay;
mod runner;
mod supervisor;
mod tree;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use interrupt::{catch_interrupts, interrupted};
pub use reexec::{detach, supervise_if_asked};
pub use runner::run;

/// The variables that would point a child's git at our repository, wherever the child runs. Config that comes
/// through the environment, as with `GIT_CONFIG_COUNT`, is for every repository, and git passes it to submodules too.
pub const GIT_REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Where and for how long a child runs.
#[derive(Debug, Clone)]
pub struct RunOptions {
    pub dir: PathBuf,
    /// Added to this process's environment, less git's repository variables.
    pub env: Vec<(String, OsString)>,
    pub timeout: Duration,
}

/// What is kept of a child's output.
#[derive(Debug, Clone, Copy)]
pub enum CaptureMode {
    /// Up to this many bytes of stdout: one more ends the child. Of stderr, the last lines.
    Stdout(usize),
    /// Up to this many bytes of each stream: one more ends the child.
    Both(usize),
    /// The last lines of both streams together, as `stdout`.
    LastLines(usize),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExitReason {
    /// Of a pipeline: 0 only if every stage gave 0.
    Exited(i32),
    Signaled(i32),
    TimedOut(Duration),
    Interrupted,
    TooMuchOutput(usize),
    NotStarted {
        program: String,
        reason: String,
    },
}

impl ExitReason {
    pub fn succeeded(&self) -> bool {
        *self == ExitReason::Exited(0)
    }

    fn not_started(program: Option<&OsString>, reason: impl ToString) -> ExitReason {
        let program = program.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default();
        ExitReason::NotStarted { program, reason: reason.to_string() }
    }
}

/// A predicate, to follow the name of what ran: "the check `test` exited with 3".
impl fmt::Display for ExitReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ExitReason::Exited(code) => write!(f, "exited with {code}"),
            ExitReason::Signaled(signal) => match signal_hook::low_level::signal_name(*signal) {
                Some(name) => write!(f, "was killed by {name}"),
                None => write!(f, "was killed by signal {signal}"),
            },
            ExitReason::TimedOut(timeout) => write!(f, "timed out after {}", humantime::format_duration(*timeout)),
            ExitReason::Interrupted => write!(f, "was interrupted"),
            ExitReason::TooMuchOutput(limit) => write!(f, "printed more than the limit of {} MB", limit >> 20),
            ExitReason::NotStarted { program, reason } => write!(f, "could not start `{program}`: {reason}"),
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub end: ExitReason,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Lines that `CaptureMode::LastLines` left out.
    pub omitted_lines: u64,
    /// A process that outlived the pipeline held its output open until it was ended, so some may be missing.
    pub output_left_open: bool,
}

/// The folder that an XDG variable names, or its default under the home folder.
pub fn xdg_home(variable: &str, default: &str) -> Option<PathBuf> {
    let absolute = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(variable).or_else(|| Some(absolute("HOME")?.join(default)))
}
