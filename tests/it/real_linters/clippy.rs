use std::path::Path;
use std::process::Command;

use super::{Mode, open_findings, project};
use crate::support::{Repo, skip};

const PACKAGE: &str = "[package]\nversion = '0.1.0'\nedition = '2021'\n";
const CALLER: &str = "pub fn total() -> u32 {\n    base::price(3)\n}\n";

/// `app` needs `base`, whose old code breaks a rule that Clippy denies.
fn workspace(old_code: &str) -> Option<Repo> {
    if !Command::new(env!("CARGO")).args(["clippy", "--version"]).output().unwrap().status.success() {
        skip("it needs `rustup component add clippy`");
        return None;
    }
    let repo = project(&[
        ("Cargo.toml", "[workspace]\nmembers = ['base', 'app']\ndefault-members = ['base']\nresolver = '2'\n"),
        (".gitignore", "/target\n"),
        ("base/Cargo.toml", &format!("{PACKAGE}name = 'base'\n")),
        ("base/src/lib.rs", &format!("mod price;\npub use price::price;\n{old_code}\n")),
        ("base/src/price.rs", "pub fn price(count: u32) -> u32 {\n    count * 2\n}\n"),
        ("app/Cargo.toml", &format!("{PACKAGE}name = 'app'\n[dependencies]\nbase.path = '../base'\n")),
        ("app/src/lib.rs", CALLER),
    ]);
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    repo.world.script("cargo", &format!("PATH=\"{}:$PATH\" exec cargo \"$@\"", toolchain.display()));
    repo.world.link("cargo-clippy", toolchain.join("cargo-clippy"));
    repo.sh("cargo generate-lockfile").exits(0);
    repo.configure("[loop]\nreviewers = ['clippy']");
    repo.commit("Begin");
    repo.git("switch -c work");
    Some(repo)
}

#[test]
fn every_crate_and_target_is_read_in_spite_of_an_old_denied_lint() {
    let Some(repo) = workspace("pub fn same(a: f64) -> bool { a == a }") else { return };
    assert_eq!(repo.run("init --json").exits(0).json()["linters"][0], "clippy");
    repo.sh("rm .review-loop.toml").exits(0);
    Mode::Worktree.review(&repo, ("app/tests/a.rs", "#[test]\nfn a() {\n    return;\n}\n"), 1);
    assert_eq!(open_findings(&repo), ["app/tests/a.rs:3"]);
    repo.git("rm -f app/tests/a.rs");
    Mode::Worktree.review(&repo, ("base/src/price.rs", "pub fn price() -> u32 {\n    2\n}\n"), 1);
    assert_eq!(open_findings(&repo), ["app/src/lib.rs:2"]);
    Mode::Worktree.review(&repo, ("app/src/lib.rs", &CALLER.replace("(3)", "()")), 0);
}

#[test]
fn nothing_is_approved_behind_a_crate_that_does_not_compile() {
    let Some(repo) = workspace("pub const LIMIT: u32 = \"ten\";") else { return };
    Mode::Worktree.review(&repo, ("app/src/lib.rs", "not Rust\n"), 4);
}
