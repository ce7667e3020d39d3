//! What an upgrade of a dependency broke does not pass for old.

use super::found;
use crate::support::{Repo, World};

/// Version 2 of the dependency breaks `lib.py:2`.
const LINT: &str = "echo 'lib.py:20: warning: old'; if test -e node_modules/2; then echo 'lib.py:2: error: broken'; fi";

fn install(repo: &Repo, version: u8) {
    repo.write("package.json", format!(r#"{{"version": "1", "dependencies": {{"a": "{version}"}}}}"#));
    repo.write(&format!("node_modules/{version}"), "");
}

/// The branch `work`, on a base that has version 1.
fn project() -> Repo {
    let repo = World::new().project();
    repo.write(".gitignore", "node_modules\n");
    install(&repo, 1);
    repo.commit("Depend");
    repo.reviewer("a", &[&format!("#!\n{LINT}")]);
    repo.configure("reply = 'diagnostics'");
    repo.git("switch -c work");
    repo
}

#[test]
fn an_upgrade_fails_the_review_until_setup_gives_the_base_its_own_dependencies() {
    let repo = project();
    install(&repo, 2);
    repo.run("run").exits(4).says_on_stdout("the dependencies in package.json changed").says_on_stdout("`setup`");
    repo.run("round").exits(4);
    repo.configure("[checkout]\nsetup = 'mkdir node_modules; ! grep 2 package.json || touch node_modules/2'");
    assert_eq!(found(&repo, "round", 1), ["lib.py:2 broken"]);
}

#[test]
fn a_base_run_from_before_the_install_shows_what_the_upgrade_broke() {
    let repo = project();
    repo.write("package.json", repo.read("package.json").replace(r#""version": "1""#, r#""version": "1.1""#));
    repo.run("run").exits(0);
    install(&repo, 2);
    assert_eq!(found(&repo, "run", 1), ["lib.py:2 broken"]);
}

#[test]
fn a_base_run_from_while_the_upgrade_was_installed_and_not_staged_is_not_trusted() {
    let repo = project();
    repo.change("count = 1");
    repo.git("add app.py");
    install(&repo, 2);
    repo.run("run --staged").exits(0);
    repo.git("add package.json");
    repo.write("node_modules/more", "");
    repo.run("run --staged").exits(4).says_on_stdout("the dependencies in package.json changed");
}

#[test]
fn an_upgrade_does_not_concern_a_linter_that_reads_no_such_dependencies() {
    let repo = project();
    repo.world.script("ruff", "echo 'lib.py:20:1: F401 unused'; exit 1");
    install(&repo, 2);
    repo.run("run --reviewer ruff").exits(0).says_on_stdout("1 old diagnostic");
}
