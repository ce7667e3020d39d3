//! Asks each reviewer and the remote for an answer. Nothing is recorded.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::programs::{self, Examined};
use super::{Diagnosis, Health};
use crate::config::{Program, Terms};
use crate::engine::guard;
use crate::git::{Commit, Oid, Repo};
use crate::model::{CandidateMode, Paths, ReplyForm, Severity};
use crate::process::{self, Setting};
use crate::report::seconds;
use crate::review::agents::{self, Role};
use crate::review::reply::{self, Asked, Unreadable};

const BRIEF: &str = include_str!("ping.md");
const PATIENCE: Duration = Duration::from_secs(120);

/// As in a round: all at once, each in a frozen checkout. A linter reads no brief, and is left out.
pub fn reviewers(repo: &Repo, terms: &Terms, examined: &mut [Examined]) -> Result<()> {
    guard::refuse_inside_child(repo)?;
    process::catch_interrupts();
    let (checkouts, commit) = (&repo.checkouts()?, snapshot(repo, terms)?);
    std::thread::scope(|scope| {
        for (name, reviewer, diagnosis) in examined {
            let is_linter = reviewer.reply == Some(ReplyForm::Diagnostics);
            let Some(program) = reviewer.program.as_ref().filter(|_| diagnosis.result == Health::Ok && !is_linter)
            else {
                continue;
            };
            let timeout = reviewer.timeout.min(PATIENCE);
            scope.spawn(move || {
                *diagnosis = match checkouts.freeze(&format!("reviewer-{name}"), commit) {
                    Ok(checkout) => {
                        ask(program, &Setting { dir: checkout.dir(), env: env(name, commit), timeout }, diagnosis)
                    }
                    Err(error) => Diagnosis::of_error(&diagnosis.name, error),
                };
            });
        }
    });
    Ok(())
}

/// The working tree, since a reviewer's own script may not be committed yet.
fn snapshot(repo: &Repo, terms: &Terms) -> Result<Oid> {
    let (head, exclude) = (repo.head()?, Paths::patterns(&terms.policy.exclude));
    let tree = repo.take(head, CandidateMode::Worktree, &Paths::owned(&[]), &exclude)?.tree;
    repo.write_commit(&Commit { tree, parents: head.into_iter().collect(), message: "A test of the set-up\n".into() })
}

/// What a round would set, for a change that is empty.
fn env(reviewer: &str, commit: Oid) -> Vec<(String, std::ffi::OsString)> {
    let commit = commit.to_string();
    let values = [("ID", "ping"), ("ROUND", "0"), ("BASE", &commit), ("SNAPSHOT", &commit), ("REVIEWER", reviewer)];
    values.into_iter().map(|(name, value)| (format!("REVIEW_LOOP_{name}"), value.into())).collect()
}

fn ask(program: &Program, setting: &Setting, found: &Diagnosis) -> Diagnosis {
    let (began, Diagnosis { name, detail, .. }) = (Instant::now(), found);
    let answer = agents::ask(program, Role::Reviewer, BRIEF, setting);
    let asked = Asked { blocking: Severity::Should, earlier: &[], brief: BRIEF };
    match answer.reply.map(|text| reply::read(&text, &asked)) {
        // With no change to judge, that it cannot is a fair answer.
        Ok(Ok(_) | Err(Unreadable::Unable(_))) => {
            let model = answer.model.map(|model| format!(" as {model}")).unwrap_or_default();
            Diagnosis::ok(name, format!("{detail}; answered{model} in {}", seconds(began.elapsed().as_secs_f64())))
        }
        Ok(Err(Unreadable::Malformed(why))) => Diagnosis::fault(
            name,
            format!("its reply is unreadable: {why}"),
            "it must read the brief on stdin, and end its reply on stdout with a VERDICT line",
        ),
        Err(fault) => Diagnosis::fault(name, fault.cause, fault.hint.unwrap_or(format!("try it by hand: {program}"))),
    }
}

/// Why the remote gives no list of branches, if it does not.
pub fn unreachable(repo: &Repo, remote: &str) -> Option<String> {
    let finished = programs::run(&["git", "ls-remote", "--", remote, "HEAD"], repo.top()?);
    (!finished.end.succeeded()).then(|| format!("git {}", programs::failure(&finished)))
}
