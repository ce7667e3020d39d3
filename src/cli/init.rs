use std::io::{ErrorKind, Write};

use anyhow::{Context as _, Result};
use serde_json::json;

use super::{Context, Exit};
use crate::engine::settings::REPOSITORY_FILE;
use crate::model::refuse;
use crate::review::agents;
use crate::setup::starter::Starter;

/// Write a starter .review-loop.toml
///
/// The first installed agent becomes the reviewer, and the tests of a Cargo, npm, Python, Go or make project become
/// a check. A file that is there already is never overwritten.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    let top = cx.repo()?.require_top()?;
    let starter = Starter::detect(top, agents::installed);
    match std::fs::File::create_new(top.join(REPOSITORY_FILE)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => refuse!(
            "{REPOSITORY_FILE} exists already, and was left as it is",
            "test it with `git review-loop doctor`, or move it away to get a new one"
        ),
        created => created
            .and_then(|mut file| file.write_all(starter.text().as_bytes()))
            .with_context(|| format!("cannot write {REPOSITORY_FILE}"))?,
    }
    let value = json!({ "path": REPOSITORY_FILE, "agents": starter.agents, "checks": starter.checks });
    cx.report_versioned(&value, || {
        let reviewer = starter.agents.first().map_or("none, as no agent is installed".to_owned(), ToString::to_string);
        let commands: Vec<&str> = starter.checks.iter().map(|check| check.command.as_str()).collect();
        let checks = if commands.is_empty() { "none, as no tests were found".to_owned() } else { commands.join(", ") };
        format!("Wrote {REPOSITORY_FILE}.\n  reviewer  {reviewer}\n  checks    {checks}\n")
    })?;
    cx.say("Next: see that the checks pass here, test the set-up with `git review-loop doctor`, and commit the file.");
    Ok(Exit::Done)
}
