//! Setting the tool up: for a repository, a coding agent, a shell and `man`.

mod agent;
mod completions;
mod doctor;
mod init;
mod man;
mod schema;
mod stop_hook;

use std::io::Write;

use crate::support::World;

/// Puts a program of this machine on the world's PATH. False if the test must skip.
fn provide(world: &World, program: &str) -> bool {
    if let Ok(found) = which::which(program) {
        world.link(program, found);
        return true;
    }
    let is = |name, value| std::env::var(name).is_ok_and(|set| set == value);
    assert!(!is("CI", "true") && !is("REVIEW_LOOP_TEST_REQUIRE", "1"), "this test needs {program}");
    // Unlike `eprintln!`, this gets past the test runner's capture.
    let line = format!("SKIPPED {}: it needs {program}\n", std::thread::current().name().unwrap());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    false
}
