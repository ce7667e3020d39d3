use std::io::Write;

use anyhow::{Context as _, Result};
use serde_json::json;

use super::{Context, Exit};
use crate::error::refuse;
use crate::hint::tool;
use crate::loops::load_config::REPOSITORY_FILE;
use crate::process;
use crate::report::strip_controls;
use crate::setup::init::{InitialConfig, LeftOut};

/// Write a starter .review-loop.toml
///
/// The reviewers are the first installed agent, and those of ruff, mypy, eslint, tsc, clippy and shellcheck that the
/// project configures. Each linter is run once, to see that it works. The tests of a Cargo, npm, Python, Go or make
/// project become a check. What does not run here is left out, with the reason. A file that is there already is never
/// overwritten.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    let path = cx.repo()?.require_top()?.join(REPOSITORY_FILE);
    if path.symlink_metadata().is_ok() {
        refuse!(
            "{REPOSITORY_FILE} exists already, and was left as it is",
            "test it with ",
            tool!(Doctor),
            ", or move it away to get a new one"
        );
    }
    let starter = InitialConfig::detect(cx.repo()?, |linter| cx.info(format!("Trying {linter}")))?;
    if process::interrupted() {
        refuse!("interrupted, so {REPOSITORY_FILE} was not written", "run ", tool!(Init), " again");
    }
    std::fs::File::create_new(path)
        .and_then(|mut file| file.write_all(starter.text().as_bytes()))
        .with_context(|| format!("cannot write {REPOSITORY_FILE}"))?;
    let InitialConfig { agents, linters, checks, left_out } = &starter;
    let value = json!({ "path": REPOSITORY_FILE, "agents": agents, "checks": checks, "linters": linters, "left_out": left_out });
    cx.report_versioned(&value, || strip_controls(&summary(&starter)))?;
    cx.info("Next: test the set-up with `git review-loop doctor --ping`, and commit the file.");
    Ok(Exit::Done)
}

fn summary(starter: &InitialConfig) -> String {
    let reviewer = starter.agents.first().map_or("none, as no agent is installed".to_owned(), ToString::to_string);
    let commands: Vec<&str> = starter.checks.iter().map(|check| check.command.as_str()).collect();
    let checks =
        if commands.is_empty() { "none, as no tests that run here were found".to_owned() } else { commands.join(", ") };
    let mut rows = Vec::new();
    if !starter.agents.is_empty() || starter.linters.is_empty() {
        rows.push(("reviewer", reviewer));
    }
    if !starter.linters.is_empty() {
        rows.push(("linters", starter.linters.join(", ")));
    }
    rows.push(("checks", checks));
    rows.extend(starter.left_out.iter().map(|LeftOut { name, reason }| ("left out", format!("{name}: {reason}"))));
    let row =
        |(label, text): &(&str, String)| format!("  {label:8}  {}\n", text.replace('\n', &format!("\n{:14}", "")));
    format!("Wrote {REPOSITORY_FILE}.\n{}", rows.iter().map(row).collect::<String>())
}
