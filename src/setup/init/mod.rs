//! The first `.review-loop.toml`: the first installed agent, and those of the project's linters and tests that run here.

pub mod ci;
mod node;
mod project;
mod python;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::lookup;
use super::trial::Trials;
use crate::agents;
use crate::config::{AgentKind, Flags, Linter, Program};
use crate::git::Repo;
use crate::loops::load_config;
use project::Project;

#[derive(Serialize)]
pub struct InitialConfig {
    /// Those that are installed. The first reviews.
    pub agents: Vec<AgentKind>,
    pub linters: Vec<&'static str>,
    pub checks: Vec<Check>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub command: String,
}

/// Something that the project has, and the file does not.
#[derive(Serialize)]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
}

impl LeftOut {
    fn new(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { name: name.into(), reason: reason.into() }
    }
}

/// The command for a build system's tests, or why it has none that runs here.
type Tests = Result<String, LeftOut>;

impl InitialConfig {
    /// Runs each linter once, and tells `trying` before it does. No test is run.
    pub fn detect(repo: &Repo, trying: impl Fn(&str)) -> Result<Self> {
        let project = Project(repo.require_top()?);
        let agents = AgentKind::ALL.into_iter().filter(|kind| agents::installed(*kind)).collect();
        let mut config = Self { agents, linters: Vec::new(), checks: Vec::new(), left_out: Vec::new() };
        config.add_linters(repo, &project, trying)?;
        config.add_checks(&project);
        Ok(config)
    }

    fn add_linters(&mut self, repo: &Repo, project: &Project, trying: impl Fn(&str)) -> Result<()> {
        let linters: Vec<&Linter> = Linter::all().iter().filter(|linter| project.configures(linter)).collect();
        if linters.is_empty() {
            return Ok(());
        }
        // The user's or the clone's config may define a linter in its own way, or say how checkouts are set up.
        let config = load_config::in_worktree(repo)?;
        let reviewers = linters.iter().map(|linter| linter.name.clone()).collect();
        let settings = config.loop_settings(&Flags { reviewers, ..Flags::default() }, &|_| true)?;
        let trials = Trials::new(repo, &config, &settings)?;
        for (linter, spec) in linters.iter().zip(&settings.reviewers) {
            let Some(reviewer) = config.reviewer(spec) else { continue };
            let is_built_in = reviewer.program == Some(Program::Command(linter.command()));
            if is_built_in && config.checkout().setup.is_none() && !lookup::finds_linter(linter, project.0) {
                let (cause, fix) = linter.missing();
                self.left_out.push(LeftOut::new(&linter.name, format!("{cause}; {fix}")));
                continue;
            }
            trying(&linter.name);
            match trials.linter(&spec.name, &reviewer) {
                Some(Ok(_)) => self.linters.push(&linter.name),
                Some(Err(error)) => self.left_out.push(LeftOut::new(&linter.name, error.detail)),
                None => {
                    self.left_out.push(LeftOut::new(&linter.name, "your config gives that name to another reviewer"))
                }
            }
        }
        Ok(())
    }

    /// A check is written only where there are signs of tests: one that cannot pass would stop every round.
    fn add_checks(&mut self, project: &Project) {
        let found = [
            ("cargo", project.has("Cargo.toml").then(|| project.if_installed("cargo", "test"))),
            ("node", node::tests(project, &self.linters, &mut self.left_out)),
            ("python", python::tests(project)),
            ("go", project.has("go.mod").then(|| project.if_installed("go", "test ./..."))),
        ];
        for (name, tests) in found {
            self.add_check(name, tests);
        }
        match &mut self.checks[..] {
            // Beside another build system, make would mostly run the same tests again.
            [] => self.add_check("test", make_target(project).map(|target| project.if_installed("make", target))),
            [only] => only.name = "test",
            _ => {}
        }
    }

    fn add_check(&mut self, name: &'static str, tests: Option<Tests>) {
        match tests {
            Some(Ok(command)) => self.checks.push(Check { name, command }),
            Some(Err(left_out)) => self.left_out.push(left_out),
            None => {}
        }
    }

    pub fn reviewers(&self) -> Vec<String> {
        let linters = self.linters.iter().map(ToString::to_string);
        self.agents.first().map(ToString::to_string).into_iter().chain(linters).collect()
    }

    pub fn text(&self) -> String {
        fn quoted(names: &[impl ToString]) -> String {
            names.iter().map(|name| format!("\"{}\"", name.to_string())).collect::<Vec<_>>().join(", ")
        }
        let reviewers = match (&self.reviewers()[..], &self.agents[..]) {
            ([], _) => "# reviewers = [\"codex\"]   # or \"claude\", \"gemini\", \"opencode\", \"manual\"".to_owned(),
            (names, [] | [_]) => format!("reviewers = [{}]", quoted(names)),
            (names, [_, others @ ..]) => {
                format!("reviewers = [{}]   # also installed: {}", quoted(names), quoted(others))
            }
        };
        let table = |check: &Check| format!("[check.{}]\ncommand = {}", check.name, json!(check.command));
        let checks = match &self.checks[..] {
            [] => "# [check.test]\n# command = \"make test\"".to_owned(),
            checks => checks.iter().map(table).collect::<Vec<_>>().join("\n\n"),
        };
        include_str!("template.toml").replace("# {reviewers}", &reviewers).replace("# {checks}", &checks)
    }
}

fn make_target(project: &Project) -> Option<&'static str> {
    let makefile = project.read(["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| project.has(name))?);
    let rules = makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let rules =
        rules.filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='));
    let targets: Vec<&str> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    ["test", "check"].into_iter().find(|target| targets.contains(target))
}
