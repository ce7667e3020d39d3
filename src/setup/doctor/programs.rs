//! Whether the programs of the reviewers, the checks and the fixer are there. No configured command is run.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use super::{Diagnosis, Health};
use crate::config::{AgentKind, Config, Pipeline, Program, Reviewer, Terms};
use crate::process::{self, Finished, Keep, Setting};
use crate::review::agents;

/// A seat's name, what fills it, and what was found of that.
pub type Examined = (String, Reviewer, Diagnosis);

pub fn reviewers(config: &Config, terms: &Terms, top: &Path) -> Vec<Examined> {
    let examine = |(name, reviewer): (&String, Reviewer)| {
        let part = format!("reviewer {name}");
        let diagnosis = match &reviewer.program {
            Some(runs) => program(&part, runs, top),
            None => Diagnosis::ok(&part, "manual"),
        };
        (name.clone(), reviewer, diagnosis)
    };
    terms.reviewers.iter().filter_map(|seat| Some((&seat.name, config.reviewer(seat)?))).map(examine).collect()
}

pub fn checks(config: &Config, terms: &Terms, top: &Path) -> Vec<Diagnosis> {
    if terms.checks.is_empty() {
        let fix = "add a [check.NAME] table with a `command`; `git review-loop init` finds one for a new config";
        return vec![Diagnosis::note("checks", "none, so reviewers get no test results", fix)];
    }
    let checks = terms.checks.iter().filter_map(|term| Some((&term.name, config.check(&term.name)?)));
    checks.map(|(name, check)| command(&format!("check {name}"), &check.command, top)).collect()
}

/// Only `run --fix` needs one, unless the preset implies that.
pub fn fixer(config: &Config, terms: &Terms, top: &Path) -> Diagnosis {
    let mut diagnosis = match config.fixer(&agents::installed) {
        Ok(fixer) => program("fixer", &fixer.program, top),
        Err(refusal) => Diagnosis::of_error("fixer", refusal),
    };
    if !terms.policy.fix {
        diagnosis.result = diagnosis.result.min(Health::Note);
    }
    diagnosis
}

fn program(part: &str, program: &Program, top: &Path) -> Diagnosis {
    match program {
        Program::Agent(agent) => match version(agent.kind) {
            Ok(version) => Diagnosis::ok(part, format!("{program}, version {version}")),
            Err(cause) => Diagnosis::fault(part, cause, format!("install it with `{}`", agent.kind.install_command())),
        },
        Program::Command(pipeline) => command(part, pipeline, top),
    }
}

fn version(kind: AgentKind) -> Result<String, String> {
    if !agents::installed(kind) {
        return Err(format!("{kind} is not installed"));
    }
    // Outside the repository, whose settings an agent might load.
    let finished = run(&[&kind.to_string(), "--version"], Path::new("/"));
    if !finished.end.succeeded() {
        return Err(format!("`{kind} --version` {}", failure(&finished)));
    }
    let said = String::from_utf8_lossy(&finished.stdout);
    let number = said.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    Ok(number.unwrap_or("unknown").to_owned())
}

fn command(part: &str, pipeline: &Pipeline, top: &Path) -> Diagnosis {
    let is_missing = |name: &String| {
        // The shell knows its own words, such as `cd` and `for`.
        let is_shell_word =
            || !name.contains('/') && run(&["sh", "-c", "command -v \"$0\"", name], top).end.succeeded();
        which::which_in(name, std::env::var_os("PATH"), top).is_err() && !is_shell_word()
    };
    match pipeline.0.iter().filter_map(|stage| first_program(stage)).find(is_missing) {
        Some(name) => Diagnosis::fault(
            part,
            format!("{name} was not found, or is not executable"),
            format!("install {name}, or correct `command` in the config"),
        ),
        None => Diagnosis::ok(part, pipeline.to_string()),
    }
}

/// None where only running the shell would tell.
fn first_program(stage: &[String]) -> Option<String> {
    match stage {
        [sh, c, line] if sh == "sh" && c == "-c" => {
            let word = shlex::split(line)?.into_iter().find(|word| !word.contains('=') || word.starts_with("PATH="))?;
            word.chars().all(|c| c.is_alphanumeric() || "-_./+".contains(c)).then_some(word)
        }
        _ => stage.first().cloned(),
    }
}

/// With a deadline, and with no terminal to ask for a password on.
pub fn run(words: &[&str], dir: &Path) -> Finished {
    let setting = Setting { dir: dir.to_owned(), env: Vec::new(), timeout: Duration::from_secs(30) };
    process::run(&[words.iter().map(OsString::from).collect()], b"", &setting, Keep::Stdout(1 << 20))
}

pub fn failure(finished: &Finished) -> String {
    match String::from_utf8_lossy(&finished.stderr).lines().find(|line| !line.trim().is_empty()) {
        Some(said) => format!("{}: {}", finished.end, said.trim()),
        None => finished.end.to_string(),
    }
}
