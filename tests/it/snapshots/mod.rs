//! The whole output, stream and exit code of the main flows. After a change that is meant, run
//! `INSTA_UPDATE=always cargo test snapshots` and read the diff of the `.snap` files.

mod transcript;

use self::transcript::Transcript;
use crate::fixer::FIX;
use crate::support::{APPROVE, BLOCKER, RESOLVED, STILL_OPEN, World, changed};

const THREE_FINDINGS: &str = "VERDICT: CHANGES
a-1 [blocker] app.py:10 The count starts at one. Fix: start at zero
a-2 [should] app.py:10 No test covers an empty <list> & its \"count\".
a-3 [nit] app.py:10 A dull name.";

#[test]
fn a_first_loop_leads_to_a_push() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.publish();
    let mut t = Transcript::default();
    t.status(&repo);
    t.run(&repo, "hook install");
    t.run(&repo, "start -m \"Count the user's items\"");
    t.status(&repo);
    t.run(&repo, "round");
    t.status(&repo);
    repo.change("count = 0");
    repo.write("new file.py", "new\n");
    t.status(&repo);
    t.run(&repo, "diff");
    t.run(&repo, "round");
    t.status(&repo);
    repo.commit("Count");
    t.status(&repo);
    t.run(&repo, "verify");
    t.sh(&repo, "git push -q origin HEAD:main");
    t.status(&repo);
    t.matches("first_loop");
}

#[test]
fn a_refused_push_says_why_and_what_to_do() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.publish();
    repo.run("hook install").exits(0);
    repo.commit("Count");
    let mut t = Transcript::default();
    let mut try_to_push = || {
        t.sh(&repo, "git push -q origin HEAD:main");
        t.run(&repo, "verify");
        t.run(&repo, "verify --json");
    };
    try_to_push();
    repo.run("run").exits(1);
    try_to_push();
    repo.change("count = 0");
    repo.commit("Count from zero");
    repo.run("round").exits(0);
    repo.set_line("lib.py", 3, "delay = 1");
    repo.commit("Delay");
    try_to_push();
    t.status(&repo);
    t.matches("refused_push");
}

#[test]
fn a_dispute_ends_with_a_persons_decision() {
    let (repo, _) = changed(&[BLOCKER, STILL_OPEN]);
    let mut t = Transcript::default();
    t.run(&repo, "run --rounds 2");
    t.run(&repo, "mark a-1 declined -m 'Counts start at one here'");
    t.run(&repo, "round");
    t.status(&repo);
    t.run(&repo, "round");
    t.run(&repo, "extend -m 'One more try'");
    t.run(&repo, "accept a-1 -m 'We can live with it'");
    t.status(&repo);
    t.run(&repo, "show a-1");
    t.run(&repo, "log");
    t.run(&repo, "report");
    t.matches("dispute");
}

#[test]
fn a_finding_that_outlives_its_fixes_stops_the_loop() {
    let (repo, _) = changed(&[BLOCKER, STILL_OPEN]);
    let mut t = Transcript::default();
    repo.run("run --rounds 6").exits(1);
    for count in 2..5 {
        repo.change(&format!("count = {count}"));
        t.run(&repo, "mark a-1 fix-applied");
        t.run(&repo, "round");
    }
    t.status(&repo);
    t.run(&repo, "abandon -m 'Wrong idea'");
    t.run(&repo, "round");
    t.matches("stuck");
}

#[test]
fn a_failed_reviewer_is_no_approval() {
    let (repo, reviewer) = changed(&["#!/bin/sh\necho 'out of credit' >&2; exit 7"]);
    let mut t = Transcript::default();
    t.run(&repo, "run");
    t.status(&repo);
    reviewer.will_say(&["Fine by me"]);
    t.run(&repo, "round");
    t.run(&repo, "report");
    t.matches("failed_reviewer");
}

#[test]
fn a_failed_check_shows_its_output() {
    let (repo, _) = changed(&[APPROVE]);
    repo.configure("[check.test]\ncommand = \"seq 3; grep -q 'count = 0' app.py\"");
    let mut t = Transcript::default();
    t.run(&repo, "run");
    t.status(&repo);
    repo.change("count = 0");
    t.run(&repo, "round");
    t.run(&repo, "report");
    t.matches("failed_check");
}

#[test]
fn a_manual_reviewer_gets_a_brief_and_submits() {
    let repo = World::new().project();
    repo.configure("[reviewer.a]\nmanual = true");
    repo.change("count = 1");
    let mut t = Transcript::default();
    t.run(&repo, "run -m Count");
    t.status(&repo);
    t.run(&repo, "brief a");
    t.sh(&repo, "echo 'Fine by me' | git review-loop submit a");
    t.sh(&repo, &format!("echo '{BLOCKER}' | git review-loop submit a"));
    t.run(&repo, "brief a");
    repo.change("count = 0");
    t.run(&repo, "brief a");
    t.status(&repo);
    t.sh(&repo, &format!("echo '{RESOLVED}' | git review-loop submit a"));
    t.matches("manual");
}

#[test]
fn a_fixer_works_between_rounds() {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&[FIX]);
    let mut t = Transcript::default();
    t.run(&repo, "run --fix -m Count");
    t.run(&repo, "log");
    t.run(&repo, "report");
    t.matches("fixer");
}

#[test]
fn another_clone_syncs_and_restores_and_names_the_loop() {
    let (first, _) = changed(&[BLOCKER]);
    first.publish();
    first.write("new.py", "new\n");
    first.run("run -m Count").exits(1);
    let mut t = Transcript::default();
    t.run(&first, "sync");
    let second = first.world.clone_as("second");
    t.run(&second, "sync --all");
    t.run(&second, "list");
    t.run(&second, "status --loop work");
    t.run(&second, "status --loop work --json");
    t.run(&second, "round --loop work");
    t.run(&second, "restore --loop work");
    t.run(&second, "status");
    t.run(&second, "sync --json");
    t.run(&second, "fsck");
    first.commit("Count");
    first.git("switch main");
    t.run(&first, "status --loop work");
    t.run(&first, "mark a-1 resolved --loop work");
    t.matches("sharing");
}

#[test]
fn a_loop_is_shown_in_every_form() {
    let (repo, _) = changed(&[THREE_FINDINGS, "a-1 resolved\na-2 still open: there is no test\nVERDICT: CHANGES"]);
    repo.run("run -m 'Count the items'").exits(1);
    repo.change("count = 0");
    repo.run("mark a-2 declined -m 'It is tested elsewhere'").exits(0);
    repo.run("round");
    repo.run("note -m 'Ask about the tests'").exits(0);
    let mut t = Transcript::default();
    for view in ["status -v", "list", "log", "show a-1", "show --round 2", "stats"] {
        t.run(&repo, view);
        t.run(&repo, &format!("{view} --json"));
    }
    t.matches("views");
    for format in ["text", "markdown", "json", "sarif", "rdjson", "html", "quickfix", "pr-line"] {
        let mut t = Transcript::default();
        t.run(&repo, &format!("report --format {format}"));
        t.matches(&format!("report_{format}"));
    }
}

#[test]
fn a_refusal_names_its_cause_and_the_next_step() {
    let repo = World::new().project();
    let mut t = Transcript::default();
    t.run(&repo.world.at("nowhere"), "status");
    t.run(&repo, "bogus");
    t.run(&repo, "round");
    t.run(&repo, "round --json");
    repo.change("count = 1");
    t.run(&repo, "run");
    repo.reviewer("a", &[BLOCKER]);
    for args in ["run --base nowhere", "run --staged", "run -- typo.py", "run --reviewer b", "status --loop feed"] {
        t.run(&repo, args);
    }
    repo.run("run").exits(1);
    for args in [
        "start",
        "mark a-1 resolved",
        "mark a-1 resolved --json",
        "mark a-1 accepted-risk",
        "mark a-1 declined",
        "mark a-1 duplicate",
        "mark a-9 fix-applied",
        "carry -m docs",
        "amend -m why",
        "submit a",
        "round --only b",
        "show --round 7",
        "run --fix",
    ] {
        t.run(&repo, args);
    }
    t.matches("refusals");
}

#[test]
fn a_broken_config_is_named_by_file_and_line() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    repo.change("count = 0");
    let mut t = Transcript::default();
    for config in [
        "[loop]\nronuds = 2",
        "[loop]\nrounds = 'two'",
        "[loop]\nrounds = 0",
        "[loop\n",
        "[reviewer.b]\ntimeout = 'soon'",
        "[reviewer.b]\nagent = 'claud'",
    ] {
        t.sh(&repo, &format!("echo \"{config}\" >.git/review-loop/config.toml; git review-loop round"));
    }
    t.status(&repo);
    t.matches("broken_config");
}

#[test]
fn the_help_and_the_schemas_stay_as_they_are() {
    let nowhere = World::new().at("nowhere");
    for (name, args) in [("help", "-h"), ("schema_status", "schema status"), ("schema_config", "schema config")] {
        let mut t = Transcript::default();
        t.run(&nowhere, args);
        t.matches(name);
    }
}
