//! A real pseudo-terminal.

use std::process::Command;

use crate::support::{Outcome, Repo};

/// A shell line on a terminal, whose screen is the command's stdout. `less` is not on the PATH.
pub fn terminal(repo: &Repo, line: &str) -> Command {
    let mut command = repo.world.command(which::which("script").expect("these tests need `script`"));
    if cfg!(target_os = "macos") {
        command.args(["-q", "/dev/null", "sh", "-c", line]);
    } else {
        command.args(["-qec", line, "/dev/null"]);
    }
    command.current_dir(&repo.dir).env("TERM", "xterm").env("SHELL", repo.world.path("bin/sh"));
    command
}

pub fn on_terminal(repo: &Repo, line: &str) -> String {
    let mut command = terminal(repo, line);
    // At the end of its input, `script` would type Ctrl-D.
    let (keyboard, _idle) = std::io::pipe().unwrap();
    Outcome::of(command.stdin(keyboard)).exits(0).stdout.replace("\r\n", "\n")
}
