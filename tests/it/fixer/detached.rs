//! `run --fix --detach`, with `wait` and `cancel`.

use super::{FIX, committed};
use crate::support::*;

#[test]
fn wait_ends_as_the_whole_run_would_have() {
    let (repo, _) = committed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&[FIX]);
    repo.run("run --fix --detach").exits(0);
    repo.run("wait").exits(0).says_on_stderr("Pass 1: fixing a-1");
    assert_eq!(repo.subjects_since_main(), ["Count", "fix: address review findings (pass 1)"]);

    let (repo, _) = committed(&[BLOCKER, RESOLVED]);
    repo.fixed_by(&["#!/bin/sh\necho no luck; exit 1"]);
    repo.run("run --fix --detach").exits(0);
    repo.run("wait").exits(4).says_on_stderr("the fixer failed").says_on_stderr("no luck");
}

#[test]
fn cancel_ends_the_fixer_and_keeps_its_edits() {
    let (repo, reviewer) = committed(&[BLOCKER, RESOLVED]);
    repo.sh("mkfifo \"$TMPDIR/edited\"").exits(0);
    repo.fixed_by(&[&format!("{FIX}echo >\"$TMPDIR/edited\"; sleep 600")]);
    // With the review on record, the fixer is the first thing that runs.
    repo.run("run").exits(1);
    repo.run("run --fix --detach").exits(0);
    repo.sh("cat \"$TMPDIR/edited\"").exits(0);
    repo.run("round").exits(2).says_on_stderr("already running");
    repo.run("cancel").exits(0);
    repo.run("wait").exits(4).says_on_stderr("was interrupted");
    assert!(repo.read("app.py").contains("count = 0"));
    assert_eq!((repo.subjects_since_main(), reviewer.calls()), (vec!["Count".to_owned()], 1));
}
