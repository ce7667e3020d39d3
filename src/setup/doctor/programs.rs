//! Whether the programs of the reviewers, the checks and the fixer are there, and whether an agent would
//! start. No configured command is run.

use std::path::Path;

use super::{Diagnosis, Health};
use crate::agents;
use crate::config::{AgentKind, Check, Config, Linter, LoopSettings, Pipeline, Program, Reviewer};
use crate::hint::hint;
use crate::model::ReplyForm;
use crate::process::Finished;
use crate::setup::lookup;

/// A reviewer's name, what runs for it, and its diagnosis.
pub type Examined = (String, Reviewer, Diagnosis);

pub fn reviewers(config: &Config, settings: &LoopSettings, top: &Path) -> Vec<Examined> {
    let examine = |(name, reviewer): (&String, Reviewer)| {
        let part = format!("reviewer {name}");
        let diagnosis = match &reviewer.program {
            Some(runs) if reviewer.reply == Some(ReplyForm::Diagnostics) && is_set_up(config) => {
                Diagnosis::ok(&part, runs.to_string())
            }
            Some(runs) => program(&part, runs, top),
            None => Diagnosis::ok(&part, "manual"),
        };
        (name.clone(), reviewer, diagnosis)
    };
    let backups = settings.reviewers.iter().filter_map(|spec| spec.backup.as_deref());
    let mut seen = std::collections::HashSet::new();
    let specs = settings.reviewers.iter().chain(backups).filter(|spec| seen.insert(&spec.name));
    specs.filter_map(|spec| Some((&spec.name, config.reviewer(spec)?))).map(examine).collect()
}

pub fn checks(config: &Config, settings: &LoopSettings, top: &Path) -> Vec<(Check, Diagnosis)> {
    let examine = |name: &String| {
        let check = config.check(name)?;
        let part = format!("check {name}");
        let diagnosis = if is_set_up(config) {
            Diagnosis::ok(&part, check.command.to_string())
        } else {
            command(&part, &check.command, top)
        };
        Some((check, diagnosis))
    };
    settings.checks.iter().filter_map(|check| examine(&check.name)).collect()
}

/// What `[checkout] setup` installs for checks and linters is not in the working tree, so only `--ping` can find it.
fn is_set_up(config: &Config) -> bool {
    config.checkout().setup.is_some()
}

/// Only `run --fix` needs one, unless the preset implies that.
pub fn fixer(config: &Config, settings: &LoopSettings, top: &Path) -> Diagnosis {
    let mut diagnosis = match config.fixer(&agents::installed) {
        Ok(fixer) => program("fixer", &fixer.program, top),
        Err(refusal) => Diagnosis::of_error("fixer", refusal),
    };
    if !settings.policy.fix {
        diagnosis.result = diagnosis.result.min(Health::Note);
    }
    diagnosis
}

fn program(part: &str, program: &Program, top: &Path) -> Diagnosis {
    match program {
        Program::Agent(agent) => match version(agent.kind) {
            Ok(version) => match agents::examine(agent, top) {
                Ok(account) => {
                    let account = account.map(|account| format!(", {account}")).unwrap_or_default();
                    Diagnosis::ok(part, format!("{program}, version {version}{account}"))
                }
                Err(error) => {
                    Diagnosis::fault(part, error.cause, error.hint.unwrap_or(hint!("try it by hand: {program}")))
                }
            },
            Err(cause) => Diagnosis::fault(part, cause, hint!("install it with ", agent.kind.install_command())),
        },
        Program::Command(pipeline) => match Linter::run_by(pipeline) {
            Some(linter) if lookup::finds_linter(linter, top) => Diagnosis::ok(part, program.to_string()),
            Some(linter) => {
                let (cause, fix) = linter.missing();
                Diagnosis::fault(part, cause, fix)
            }
            None => command(part, pipeline, top),
        },
    }
}

fn version(kind: AgentKind) -> Result<String, String> {
    if !agents::installed(kind) {
        return Err(format!("{kind} is not installed"));
    }
    // Outside the repository, whose settings an agent might load.
    let finished = lookup::run(&[&kind.to_string(), "--version"], Path::new("/"));
    if !finished.end.succeeded() {
        return Err(format!("`{kind} --version` {}", failure(&finished)));
    }
    let output = String::from_utf8_lossy(&finished.stdout);
    let number = output.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    Ok(number.unwrap_or("unknown").to_owned())
}

fn command(part: &str, pipeline: &Pipeline, top: &Path) -> Diagnosis {
    let first_program = |stage: &Vec<String>| match &stage[..] {
        [sh, c, line] if sh == "sh" && c == "-c" => lookup::first_program(line),
        _ => stage.first().cloned(),
    };
    match pipeline.0.iter().filter_map(first_program).find(|name| !lookup::finds(name, top)) {
        Some(name) => Diagnosis::fault(
            part,
            format!("{name} was not found, or is not executable"),
            format!("install {name}, or correct `command` in the config"),
        ),
        None => Diagnosis::ok(part, pipeline.to_string()),
    }
}

pub fn failure(finished: &Finished) -> String {
    match String::from_utf8_lossy(&finished.stderr).lines().find(|line| !line.trim().is_empty()) {
        Some(line) => format!("{}: {}", finished.end, line.trim()),
        None => finished.end.to_string(),
    }
}
