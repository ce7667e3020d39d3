//! The gate, met by real pushes to real bare repositories.

mod destinations;
mod diverged;
mod drafts;
mod elsewhere;
mod exceptions;
mod failed_checks;
mod install;
mod keys;
mod managers;
mod objections;
mod passes;
mod random_histories;
mod receipts;
mod refusals;
mod remotes;
mod reviewer_paths;
mod server;
mod signed;
mod signed_receipts;
mod ways_on;

use std::ops::Deref;

use crate::support::*;

const STATE: &str = "'refs/review-loop/*:refs/review-loop/*'";
/// A check that fails after `touch ~/broken`, on any tree.
const BREAKABLE: &str = "[check.test]\ncommand = 'test ! -e ~/broken'\n";

/// A clone on the branch `work`, its remote, and the reviewer `a`, who approves unless told otherwise.
struct Site {
    repo: Repo,
    origin: Repo,
    reviewer: Scripted,
}

impl Deref for Site {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

impl Site {
    /// With no hook anywhere. `config` is the repository's file on `main`.
    fn ungated(config: &str) -> Self {
        let repo = World::new().project();
        if !config.is_empty() {
            repo.write(".review-loop.toml", config);
            repo.commit("Configure");
        }
        Self::around(repo)
    }

    fn around(repo: Repo) -> Self {
        let (reviewer, origin) = (repo.reviewer("a", &[APPROVE]), repo.publish());
        repo.git("switch -c work");
        Self { repo, origin, reviewer }
    }

    fn with(config: &str) -> Self {
        let site = Self::ungated(config);
        site.run("hook install").exits(0);
        site
    }

    fn new() -> Self {
        Self::with("")
    }

    /// Only the server has a hook.
    fn served(config: &str) -> Self {
        let site = Self::ungated(config);
        site.origin.run("hook install").exits(0).says_on_stdout("pre-receive");
        site
    }

    /// A change to `app.py` is approved, and then committed.
    #[track_caller]
    fn approved(self) -> Self {
        self.approve("count = 1");
        self
    }

    #[track_caller]
    fn approve(&self, text: &str) {
        self.change(text);
        self.run("run").exits(0);
        self.commit("Count");
    }

    /// Someone else changes a line on a branch of the remote, past every hook.
    fn advance_unseen(&self, branch: &str, file: &str, line: usize, text: &str) {
        let other =
            if self.world.path("other").exists() { self.world.at("other") } else { self.world.clone_as("other") };
        other.sh(&format!("git fetch -q; git checkout -q --detach origin/{branch}")).exits(0);
        other.set_line(file, line, text);
        other.commit("Other work");
        self.origin.git(&format!("fetch ../other HEAD:refs/heads/{branch}"));
    }

    fn advance_main(&self, file: &str, line: usize) {
        self.advance_unseen("main", file, line, "their work");
        self.git("fetch origin");
    }

    #[track_caller]
    fn passes(&self, push: &str) -> Outcome {
        self.try_git(&format!("push {push}")).exits(0)
    }

    /// The gate refuses, and the remote stays as it was.
    #[track_caller]
    fn refused(&self, push: &str) -> Outcome {
        let before = self.origin.git("for-each-ref");
        let outcome = self.try_git(&format!("push {push}")).exits(1).says_on_stderr("review-loop refuses");
        assert_eq!(self.origin.git("for-each-ref"), before);
        outcome
    }

    /// The push is refused with all these words, and passes after the command that the refusal names.
    #[track_caller]
    fn refused_until_followed(&self, push: &str, words: &[&str]) {
        let refusal = words.iter().fold(self.refused(push), |outcome, word| outcome.says_on_stderr(word));
        self.sh(&named_command(&refusal)).exits(0);
        self.passes(push);
    }
}

fn draft(site: &Site, push: &str) -> Outcome {
    site.sh(&format!("REVIEW_LOOP_DRAFT=1 git push {push}"))
}

fn unreviewed() -> Site {
    let site = Site::new();
    site.set_line("lib.py", 20, "unseen");
    site.commit("Unseen");
    site
}

/// The first command in a refusal's hint.
#[track_caller]
fn named_command(refusal: &Outcome) -> String {
    let hint = refusal.stderr.lines().find(|line| line.contains("hint: ")).unwrap_or_else(|| panic!("{refusal}"));
    let command = hint.split('`').skip(1).step_by(2).find(|quoted| quoted.starts_with("git "));
    command.unwrap_or_else(|| panic!("no command in {refusal}")).to_owned()
}
