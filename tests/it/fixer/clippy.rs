//! `autofix` with no model at all: the real Clippy reviews, and `cargo clippy --fix` fixes.

use std::path::Path;
use std::process::Command;

use crate::support::*;

const MANUAL: &str = include_str!("../../../docs/reference/workflows.md");

const FIXABLE: &str = "pub fn double(n: u32) -> u32 {\n    return n * 2;\n}\n";
const UNFIXABLE: &str = "pub fn same(a: f64) -> bool {\n    a == a\n}\n";

/// A new crate, set up as the manual says, whose branch adds this code. Nothing if the toolchain has no Clippy.
fn crate_with(code: &str) -> Option<Repo> {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    if !Command::new(env!("CARGO")).args(["clippy", "--version"]).output().unwrap().status.success() {
        skip("it needs `rustup component add clippy`");
        return None;
    }
    let repo = World::new().at("crate");
    repo.world.script("cargo", &format!("PATH=\"{}:$PATH\" exec cargo \"$@\"", toolchain.display()));
    repo.git("init");
    repo.sh("cargo init --lib --name tiny --vcs git").exits(0);
    repo.write("src/lib.rs", "");
    repo.commit("Begin");
    repo.write(".review-loop.toml", MANUAL.split("```toml\n").nth(1).unwrap().split("```").next().unwrap());
    repo.sh(MANUAL.split('`').find(|part| part.starts_with("cargo generate-lockfile")).unwrap()).exits(0);
    repo.git("switch -c work");
    repo.write("src/lib.rs", code);
    repo.commit("Add");
    Some(repo)
}

#[test]
fn a_lint_that_clippy_can_fix_is_committed_in_one_pass() {
    let Some(repo) = crate_with(FIXABLE) else { return };
    repo.run("run --preset autofix").exits(0);
    assert_eq!(repo.subjects_since_main(), ["Add", "fix: address review findings (pass 1)"]);
    assert_eq!(repo.git("show HEAD:src/lib.rs"), "pub fn double(n: u32) -> u32 {\n    n * 2\n}");
    assert_eq!((repo.state().as_str(), repo.findings()), ("converged", vec!["clippy-1 should resolved".to_owned()]));
}

#[test]
fn a_lint_that_clippy_cannot_fix_stops_the_run_and_is_named() {
    let many = "pub fn many(_: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8, _: u8) {}\n";
    let Some(repo) = crate_with(&format!("{FIXABLE}\n{many}")) else { return };
    let run =
        repo.run("run --preset autofix").exits(4).says_on_stderr("pass 2 stopped the run: the fixer changed nothing");
    assert!(run.stderr.contains("[should] src/lib.rs:5 this function has too many arguments"), "{run}");
    assert_eq!(repo.subjects_since_main(), ["Add", "fix: address review findings (pass 1)"]);
    assert_eq!(repo.state(), "needs-fixes");

    // Clippy denies this one, so as a reviewer it exits with an error.
    let Some(repo) = crate_with(UNFIXABLE) else { return };
    repo.run("run --preset autofix").exits(4).says_on_stderr("[blocker] src/lib.rs:2 equal expressions");
    assert_eq!(repo.subjects_since_main(), ["Add"]);
}
