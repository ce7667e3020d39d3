//! Runs a pipeline with a deadline and bounded output, and ends its whole tree.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// Where and for how long a child runs.
#[derive(Debug, Clone)]
pub struct Setting {
    pub dir: PathBuf,
    /// Added to this process's environment, less git's repository variables.
    pub env: Vec<(String, OsString)>,
    pub timeout: Duration,
}

/// What is kept of a child's output.
#[derive(Debug, Clone, Copy)]
pub enum Keep {
    /// Up to this many bytes of stdout: one more ends the child. Of stderr, the last lines.
    Stdout(usize),
    /// Up to this many bytes of each stream: one more ends the child.
    Both(usize),
    /// The last lines of both streams together, as `stdout`.
    LastLines(usize),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End {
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

#[derive(Debug)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Lines that `Keep::LastLines` left out.
    pub omitted_lines: u64,
}
