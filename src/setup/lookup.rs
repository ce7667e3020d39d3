//! Whether a command's program is there, without running the command.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use crate::config::Linter;
use crate::process;
use crate::process::{CaptureMode, Finished, RunOptions};

pub fn finds(program: &str, dir: &Path) -> bool {
    // The shell knows its own words, such as `cd` and `for`.
    let is_shell_word =
        || !program.contains('/') && run(&["sh", "-c", "command -v \"$0\"", program], dir).end.succeeded();
    which::which_in(program, std::env::var_os("PATH"), dir).is_ok() || is_shell_word()
}

pub fn finds_linter(linter: &Linter, top: &Path) -> bool {
    let own_copies = linter.folders.iter().map(|folder| format!("{folder}/{}", linter.program));
    own_copies.chain([linter.program.clone()]).any(|program| finds(&program, top))
}

/// Of a line for the shell. None where only running it would tell.
pub fn first_program(line: &str) -> Option<String> {
    let word = shlex::split(line)?.into_iter().find(|word| !word.contains('=') || word.starts_with("PATH="))?;
    word.chars().all(|c| c.is_alphanumeric() || "-_./+".contains(c)).then_some(word)
}

/// With a deadline, and with no terminal to ask for a password on.
pub fn run(words: &[&str], dir: &Path) -> Finished {
    let setting = RunOptions { dir: dir.to_owned(), env: Vec::new(), timeout: Duration::from_secs(30) };
    process::run(&[words.iter().map(OsString::from).collect()], b"", &setting, CaptureMode::Stdout(1 << 20))
}
