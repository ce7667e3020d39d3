use super::{arguments, install, reviewers, unconfigured};
use crate::support::*;

#[test]
fn codex_alone_reviews_and_only_reads() {
    let repo = unconfigured();
    let codex = install(&repo, "codex", &[BLOCKER, "codex-1 resolved\nVERDICT: APPROVE"]);
    let (configured, fixer) = (repo.reviewer("a", &[APPROVE]), repo.fixed_by(&["done"]));
    repo.configure("[loop]\nreviewers = ['a']\nfix = true");
    let run = repo.run("run --preset sol").exits(1);
    assert_eq!(run.stdout, repo.run("report").stdout);
    assert_eq!((repo.status()["preset"].as_str(), reviewers(&repo)), (Some("second-opinion"), vec!["codex".into()]));
    assert!(codex.brief(1).contains("rarely taken"));

    repo.change("count = 0");
    repo.run("run --preset sol").exits(0);
    assert!(codex.brief(2).contains("-count = 1\n+count = 0\n"));
    for call in arguments(&repo, "codex").lines() {
        assert!(call.contains("--model=gpt-6.1-sol") && call.contains("--sandbox=read-only"), "{call}");
    }
    assert_eq!((codex.calls(), configured.calls(), fixer.calls()), (2, 0, 0));
}

#[test]
fn no_other_provider_stands_in() {
    let repo = unconfigured();
    let claude = install(&repo, "claude", &[APPROVE]);
    repo.configure("[loop]\nfallback = { codex = 'claude' }");
    repo.run("run --preset second-opinion").exits(2).says_on_stderr("needs codex, which is not installed");
    assert_eq!(repo.refs(), "");

    let failure = r#"{"type":"turn.failed","error":{"message":"401 Unauthorized"}}"#;
    install(&repo, "codex", &[&format!("#!/bin/sh\necho '{failure}'; exit 1")]);
    repo.run("run --preset second-opinion").exits(4).says_on_stdout("401 Unauthorized").says_on_stdout("codex login");
    assert_eq!((repo.state().as_str(), claude.calls()), ("incomplete", 0));
}

#[test]
fn model_and_rounds_are_the_users_to_choose_and_the_same_command_continues_the_loop() {
    for model in ["other", "codex=other"] {
        let repo = unconfigured();
        install(&repo, "codex", &[BLOCKER, "codex-1 still open: no\nVERDICT: CHANGES"]);
        let command = format!("run --preset sol --model {model} --rounds 2");
        repo.run(&command).exits(1);
        repo.run("run --model third").exits(2).says_on_stderr("--model differs");
        repo.change("count = 2");
        repo.run(&command).exits(3);
        assert_eq!(repo.state(), "exhausted");
        assert_eq!(arguments(&repo, "codex").matches("--model=other ").count(), 2);
    }
}

/// A colleague has put this branch's first commit on `main`, and this clone has not fetched since.
fn behind_its_target() -> (Repo, Scripted) {
    let repo = unconfigured();
    let origin = repo.publish();
    let merged = repo.commit("Merged meanwhile");
    repo.git("push origin work");
    origin.git(&format!("update-ref refs/heads/main {merged}"));
    repo.set_line("lib.py", 3, "mine");
    let codex = install(&repo, "codex", &[APPROVE]);
    (repo, codex)
}

#[test]
fn the_target_is_fetched_first_by_this_preset_alone() {
    let (repo, codex) = behind_its_target();
    repo.run("run").exits(0).says_on_stdout("2 files");
    repo.run("run --preset sol").exits(0).says_on_stderr("(origin/main): 1 file");
    assert!(!codex.brief(2).contains("count = 1"));
}

#[test]
fn a_target_that_cannot_be_fetched_is_a_recorded_warning() {
    let (repo, _) = behind_its_target();
    repo.git("remote set-url origin ../gone.git");
    repo.run("run --preset sol").exits(0).says_on_stdout("2 files");
    repo.run("status").says_on_stderr("`git fetch origin main` failed");
}

#[test]
fn a_number_that_names_no_file_hints_at_the_pull_request() {
    let repo = unconfigured();
    install(&repo, "codex", &[APPROVE]);
    for number in ["482", "'#482'"] {
        repo.run(&format!("run --preset sol {number}")).exits(2).says_on_stderr("`--pr 482`");
    }
    repo.write("482", "a file after all\n");
    repo.run("run --preset sol 482").exits(0);
}
