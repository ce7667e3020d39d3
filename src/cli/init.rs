use std::io::Write;
use std::path::Path;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::{Context, Exit};
use crate::error::refuse;
use crate::hint::{Hint, hint, tool};
use crate::loops::load_config::{self, REPOSITORY_FILE};
use crate::process;
use crate::report::strip_controls;
use crate::setup::init::ci::{self, Job, Service};
use crate::setup::init::{InitialConfig, LeftOut};

/// Write a starter .review-loop.toml
///
/// The reviewers are the first installed agent, and those of ruff, mypy, eslint, tsc, clippy and shellcheck that the
/// project configures. Each linter is run once, to see that it works. The tests of a Cargo, npm, Python, Go or make
/// project become a check. What does not run here is left out, with the reason. A file that is there already is never
/// overwritten.
///
/// With --ci, it also writes a job that verifies pull requests, and sets [gate] publish, in a config that is there
/// already too.
#[derive(clap::Args)]
pub struct Args {
    /// Also write the CI job for this forge; gitea is for Forgejo too
    #[arg(long, value_name = "FORGE", ignore_case = true)]
    ci: Option<Service>,
    /// The repository from whose releases the job downloads this tool [default: the one that this build names]
    #[arg(long, value_name = "URL", requires = "ci")]
    tool_repo: Option<String>,
}

pub fn run(cx: &Context, args: Args) -> Result<Exit> {
    let top = cx.repo()?.require_top()?;
    let path = top.join(REPOSITORY_FILE);
    let job = args.ci.map(|service| Job::plan(top, service, args.tool_repo.as_deref())).transpose()?;
    let (mut value, mut text) = if path.symlink_metadata().is_err() {
        write_starter(cx, &path)?
    } else if job.is_some() {
        // A fault in the file is reported with its line, as everywhere, before the file is edited.
        load_config::in_worktree(cx.repo()?)?;
        (json!({ "path": REPOSITORY_FILE }), String::new())
    } else {
        refuse!(
            "{REPOSITORY_FILE} exists already, and was left as it is",
            "test it with ",
            tool!(Doctor),
            ", or move it away to get a new one"
        );
    };
    let Some(job) = job else {
        cx.report_versioned(&value, || text)?;
        cx.info("Next: test the set-up with `git review-loop doctor --ping`, and commit the file.");
        return Ok(Exit::Done);
    };

    job.write(top)?;
    text += &if job.is_new { format!("Wrote {}.\n", job.path) } else { format!("{} is up to date.\n", job.path) };
    let set_publish = ci::set_publish(&path)?;
    value["ci"] = json!({ "forge": job.service, "path": job.path, "written": job.is_new, "set_publish": set_publish });
    if set_publish {
        text += &format!("Set [gate] publish = true in {REPOSITORY_FILE}.\n");
    }
    cx.report_versioned(&value, || text)?;
    if set_publish {
        cx.warn("older releases refuse a [gate] key that they do not know, so update every clone and server first");
    }
    if job.needs_include() {
        cx.warn("GitLab judges a merge request by its own pipeline, so have your other jobs run in that pipeline too");
    }
    cx.info(format!("Next: {}.", steps_left(&job)));
    Ok(Exit::Done)
}

fn steps_left(job: &Job) -> Hint {
    let include = job.needs_include().then(|| format!("list {} under \"include:\" in .gitlab-ci.yml, ", job.path));
    let require = match job.service {
        Service::Github | Service::Gitea => "make the job review-loop-verify a required check",
        Service::Gitlab => "turn on \"Pipelines must succeed\"",
    };
    hint!(
        include,
        "get the files onto the default branch, ",
        require,
        ", and run ",
        tool!(Hook, "install"),
        " in each clone"
    )
}

/// Returns what to report, as JSON and as text.
fn write_starter(cx: &Context, path: &Path) -> Result<(Value, String)> {
    let starter = InitialConfig::detect(cx.repo()?, |linter| cx.info(format!("Trying {linter}")))?;
    if process::interrupted() {
        refuse!("interrupted, so {REPOSITORY_FILE} was not written", "run ", tool!(Init), " again");
    }
    std::fs::File::create_new(path)
        .and_then(|mut file| file.write_all(starter.text().as_bytes()))
        .with_context(|| format!("cannot write {REPOSITORY_FILE}"))?;
    let InitialConfig { agents, linters, checks, left_out } = &starter;
    let value = json!({ "path": REPOSITORY_FILE, "agents": agents, "checks": checks, "linters": linters, "left_out": left_out });
    Ok((value, strip_controls(&summary(&starter))))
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
