//! Tests that cannot run on this machine.

use std::io::Write;

/// For a test that lacks a program which `.ci/run` installs. In CI it fails instead.
pub fn skip(advice: &str) {
    let is = |name, value| std::env::var(name).is_ok_and(|set| set == value);
    assert!(!is("CI", "true") && !is("REVIEW_LOOP_TEST_REQUIRE", "1"), "this test may not skip: {advice}");
    // Unlike `eprintln!`, this gets past the test runner's capture.
    let line = format!("SKIPPED {}: {advice}\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}
