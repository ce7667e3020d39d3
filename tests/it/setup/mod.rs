//! Setting the tool up: for a repository, a coding agent, a shell and `man`.

mod agent;
mod ci;
mod completions;
mod doctor;
mod init;
mod log;
mod man;
mod schema;
mod stop_hook;

use crate::support::{World, skip};

/// Puts a program of this machine on the world's PATH. False if the test must skip.
fn provide(world: &World, program: &str) -> bool {
    if let Ok(found) = which::which(program) {
        world.link(program, found);
        return true;
    }
    skip(&format!("it needs {program}"));
    false
}
