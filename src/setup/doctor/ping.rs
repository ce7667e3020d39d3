//! Asks each reviewer and the remote for an answer, and runs each linter and check. Nothing is recorded.

use std::time::{Duration, Instant};

use super::programs::Examined;
use super::{Diagnosis, Health, programs};
use crate::agents::Role;
use crate::config::{Check, Program, Reviewer};
use crate::git::Repo;
use crate::hint::hint;
use crate::model::Severity;
use crate::process::RunOptions;
use crate::reply::{ReplyContext, Unreadable};
use crate::report::seconds;
use crate::review::workspace::User;
use crate::setup::lookup;
use crate::setup::trial::{TrialError, Trials};
use crate::util::pluralize;
use crate::{agents, reply};

const BRIEF: &str = include_str!("ping.md");
const TIMEOUT: Duration = Duration::from_secs(120);

/// As in a round: all at once, each in a frozen checkout.
pub fn reviewers(trials: &Trials, examined: &mut [Examined]) {
    std::thread::scope(|scope| {
        for (name, reviewer, diagnosis) in examined.iter_mut().filter(|(.., found)| found.result == Health::Ok) {
            scope.spawn(move || {
                if let Some(tried) = try_reviewer(trials, name, reviewer, diagnosis) {
                    *diagnosis = tried;
                }
            });
        }
    });
}

/// None for a manual reviewer.
fn try_reviewer(trials: &Trials, name: &str, reviewer: &Reviewer, found: &Diagnosis) -> Option<Diagnosis> {
    let (began, program) = (Instant::now(), reviewer.program.as_ref()?);
    let tried = match trials.linter(name, reviewer) {
        Some(linted) => {
            linted.map(|diagnostics| ran(found, &format!("gave {}", pluralize(diagnostics, "diagnostic")), began))
        }
        None => trials.open(User::Reviewer(name)).map(|workspace| {
            ask(name, program, &workspace.run_options(trials.env(Some(name)), reviewer.timeout.min(TIMEOUT)), found)
        }),
    };
    Some(tried.unwrap_or_else(|error| failed(found, error, program)))
}

/// As in a round: one after the other.
pub fn checks(trials: &Trials, examined: &mut [(Check, Diagnosis)]) {
    for (check, diagnosis) in examined.iter_mut().filter(|(_, found)| found.result == Health::Ok) {
        let began = Instant::now();
        *diagnosis = match trials.check(check) {
            Ok(()) => ran(diagnosis, "passed", began),
            Err(error) => Diagnosis {
                result: if check.optional { Health::Note } else { Health::Fault },
                ..failed(diagnosis, error, &check.command)
            },
        };
    }
}

fn ran(found: &Diagnosis, result: &str, began: Instant) -> Diagnosis {
    Diagnosis::ok(&found.name, format!("{}; {result} in {}", found.detail, seconds(began.elapsed().as_secs_f64())))
}

fn failed(found: &Diagnosis, error: TrialError, runs: impl std::fmt::Display) -> Diagnosis {
    Diagnosis::fault(&found.name, error.detail, error.fix.unwrap_or(hint!("try it by hand: {runs}")))
}

fn ask(reviewer: &str, program: &Program, options: &RunOptions, found: &Diagnosis) -> Diagnosis {
    let (began, Diagnosis { name, .. }) = (Instant::now(), found);
    let answer = agents::ask(program, Role::Reviewer(reviewer), BRIEF, options);
    let asked = ReplyContext { blocking: Severity::Should, earlier: &[], must_answer: &[], brief: BRIEF };
    match answer.reply.map(|text| reply::read(&text, &asked)) {
        // With no change to judge, that it cannot is a fair answer.
        Ok(Ok(_) | Err(Unreadable::Unable(_))) => {
            let model = answer.model.map(|model| format!(" as {model}")).unwrap_or_default();
            ran(found, &format!("answered{model}"), began)
        }
        Ok(Err(Unreadable::Malformed(why))) => Diagnosis::fault(
            name,
            format!("its reply is unreadable: {why}"),
            "it must read the brief on stdin, and end its reply on stdout with a VERDICT line",
        ),
        Err(error) => Diagnosis::fault(name, error.cause, error.hint.unwrap_or(hint!("try it by hand: {program}"))),
    }
}

/// The branch that the remote's HEAD names, or why the remote does not answer.
pub fn default_branch(repo: &Repo, remote: &str) -> Result<Option<String>, String> {
    let Some(top) = repo.top() else { return Ok(None) };
    let finished = lookup::run(&["git", "ls-remote", "--symref", "--", remote, "HEAD"], top);
    if !finished.end.succeeded() {
        return Err(format!("git {}", programs::failure(&finished)));
    }
    let listing = String::from_utf8_lossy(&finished.stdout);
    Ok(listing
        .lines()
        .find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"))
        .map(str::to_owned))
}
