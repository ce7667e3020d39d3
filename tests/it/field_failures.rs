//! Ways in which similar tools have failed their users. Those that are not tested here are tested as follows.
//!
//! | What happened there | Test |
//! |---|---|
//! | One commit was reviewed where the branch was meant | `the_default_is_the_whole_branch_and_docs_count` |
//! | A large diff was dropped, and passed | `every_line_of_two_megabytes_reaches_every_reviewer_…` |
//! | A reviewer that could not read the diff passed it | `an_empty_reply_or_unable_is_never_approval` |
//! | Findings before "no issues" passed; a pass in prose failed | `every_case_of_the_fixture_is_read_as_labelled` |
//! | A stop hook blocked again and again | `an_agent_is_sent_back_once_for_each_state_and_no_reviewer_runs` |
//! | Full reviews without end, and fixes that bred findings | `budget`; `growth_and_findings_that_a_fix_caused_…` |
//! | The fixer's own commit was lost | `a_fixer_that_moves_head_stops_the_run_and_its_commit_stays` |
//! | The gate refused the approved tree after a commit, a correction or a rebase | `gate::passes` |
//! | The gate refused, and so did every command that could have helped | `gate::refusals` |
//! | The agent's shell ended the review | `detached`; `an_interrupt_or_a_kill_ends_the_reviewers_…` |

use std::process::Stdio;

use crate::support::*;

#[test]
fn a_linked_worktree_has_its_own_change_reviewed_and_never_the_base() {
    let repo = World::new().project();
    let reviewer = repo.reviewer("a", &[BLOCKER]);
    repo.git("worktree add ../linked -b linked");
    let linked = repo.world.at("linked");
    repo.set_line("lib.py", 3, "in the main worktree");
    linked.run("run").exits(2).says_on_stderr("nothing to review");
    linked.change("count = 1");
    linked.run("run").exits(1);
    assert!(reviewer.brief(1).contains("+count = 1") && !reviewer.brief(1).contains("main worktree"));
}

#[test]
fn a_change_of_markdown_alone_is_reviewed() {
    let repo = World::new().project();
    let reviewer = repo.reviewer("a", &["VERDICT: CHANGES\n[should] README.md:1 The flag does not exist"]);
    repo.write("README.md", "Pass --force.\n");
    repo.run("run").exits(1).says_on_stderr("1 file, +1 -0");
    assert!(reviewer.brief(1).contains("+Pass --force."));
}

#[test]
fn every_command_reads_the_same_state_from_a_stored_result() {
    let (repo, _) = changed(&[&format!("{BLOCKER}\nNo issues beyond these.")]);
    repo.commit("Count");
    repo.run("run").exits(1);
    repo.git("gc --prune=now");
    for command in ["status --exit-code", "round", "run", "wait"] {
        assert_eq!(repo.run(&format!("{command} --json")).exits(1).json()["state"], "needs-fixes", "{command}");
    }
    assert_eq!(repo.run("report --json").exits(0).json()["state"], "needs-fixes");
    assert_eq!(repo.run("list --json").exits(0).json()["loops"][0]["state"], "needs-fixes");
    repo.run("verify").exits(1).says_on_stdout("a-1");
}

#[test]
fn a_nested_worktree_an_untracked_folder_and_a_diff_over_a_megabyte_are_no_obstacle() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.git("worktree add .worktrees/other -b other");
    repo.write("new/deep/data.txt", lines(&"x".repeat(100), 11_000));
    repo.run("run").exits(0).says_on_stdout("left out .worktrees/other").says_on_stdout("2 files, +11001 -1");
    assert!(reviewer.brief(reviewer.calls()).contains(" 11000\n"));
}

#[test]
fn an_open_stdin_keeps_nobody_waiting_and_a_long_brief_is_no_argument() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.configure("timeout = '60s'\n[check.reads]\ncommand = 'cat'\ntimeout = '60s'");
    // Linux takes no single argument over 128 KB.
    repo.write("long.txt", lines(&"x".repeat(100), 1500));
    let mut run = repo.command("review-loop run -q").stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let _held_open = run.stdin.take();
    assert!(run.wait().unwrap().success());
    assert!(reviewer.brief(1).len() > 150_000);
}
