//! The built-in linters, with their real programs, on small projects whose old code breaks their rules.

mod clippy;
mod python;
mod shellcheck;
mod typescript;

use std::path::PathBuf;

use crate::support::{Repo, World, skip};

/// The folder that `.ci/install.d/linters` fills. None if the test must skip.
fn installed() -> Option<PathBuf> {
    let folder = std::env::var_os("REVIEW_LOOP_TEST_LINTERS").map(PathBuf::from);
    if folder.is_none() {
        skip("it needs REVIEW_LOOP_TEST_LINTERS, which .ci/install.d/linters sets");
    }
    folder
}

fn project(files: &[(&str, &str)]) -> Repo {
    let repo = World::new().at("project");
    repo.git("init");
    files.iter().for_each(|(path, content)| repo.write(path, content));
    repo
}

/// Makes the project's own `.venv`, with these arguments of `pip install`.
fn make_venv(repo: &Repo, packages: &str) -> Option<()> {
    let installed = installed()?;
    let (python, wheels) = (installed.join("venv/bin/python"), installed.join("wheels"));
    repo.sh(&format!(
        "{python:?} -m venv --without-pip .venv\n\
         {python:?} -m pip --python .venv/bin/python install -q --no-compile --no-index --find-links {wheels:?} {packages}"
    ))
    .exits(0);
    Some(())
}

/// Runs `init`, which must choose these linters, and leaves the project on a new branch behind the gate.
fn set_up(repo: &Repo, linters: &[&str]) {
    let written = repo.run("init --json").exits(0).json();
    assert_eq!(written["linters"], serde_json::json!(linters), "{written}");
    repo.commit("Begin");
    repo.publish();
    repo.run("hook install").exits(0);
    repo.git("switch -c work");
}

/// Each open finding as `<file>:<line>`.
fn open_findings(repo: &Repo) -> Vec<String> {
    let status = repo.status();
    let open = status["findings"].as_array().unwrap().iter().filter(|finding| finding["state"] == "open");
    open.map(|finding| format!("{}:{}", finding["file"].as_str().unwrap(), finding["line"])).collect()
}

/// How the work is handed in. Beside all but the first, an untracked note makes the checks run in a frozen checkout.
#[derive(Clone, Copy)]
enum Mode {
    Worktree,
    Staged,
    Commits,
}

impl Mode {
    /// Writes a file, and runs the loop on it.
    #[track_caller]
    fn review(self, repo: &Repo, (path, content): (&str, &str), code: i32) {
        repo.write(path, content);
        repo.git(&format!("add {path}"));
        let flag = match self {
            Self::Worktree => "",
            Self::Staged => "--staged",
            Self::Commits => {
                repo.git("commit -m Work");
                "--commits"
            }
        };
        repo.run(&format!("run {flag}")).exits(code);
    }
}

/// The edits of one branch, each a path and its new content.
struct Story<'a> {
    clean: (&'a str, &'a str),
    /// Passes the tests, and breaks a caller in another file.
    breaking: (&'a str, &'a str),
    broken_caller: &'a str,
    fix: (&'a str, &'a str),
}

impl Story<'_> {
    fn holds(&self, repo: &Repo, mode: Mode) {
        if !matches!(mode, Mode::Worktree) {
            repo.write("notes.txt", "to do\n");
        }
        mode.review(repo, self.clean, 0);
        mode.review(repo, self.breaking, 1);
        assert_eq!(open_findings(repo), [self.broken_caller]);
        repo.git("commit --allow-empty -m Broken");
        repo.try_git("push origin work").exits(1).says_on_stderr("review-loop refuses");
        mode.review(repo, self.fix, 0);
        assert_eq!(repo.state(), "converged");
        repo.git("commit --allow-empty -m Fixed");
        repo.git("push origin work");
    }
}
