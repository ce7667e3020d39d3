//! The first `.review-loop.toml`, from the agents that are installed and the project's build system.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use crate::config::{AgentKind, decode_lossy};

#[derive(Serialize)]
pub struct Starter {
    /// Those that are installed. The first reviews.
    pub agents: Vec<AgentKind>,
    pub checks: Vec<Check>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub command: String,
}

impl Starter {
    pub fn detect(top: &Path, installed: impl Fn(AgentKind) -> bool) -> Self {
        let project = Project(top);
        let found = [
            ("cargo", project.has("Cargo.toml").then(|| "cargo test".to_owned())),
            ("node", project.node()),
            ("python", project.python()),
            ("go", project.has("go.mod").then(|| "go test ./...".to_owned())),
        ];
        let mut checks: Vec<Check> =
            found.into_iter().filter_map(|(name, command)| Some(Check { name, command: command? })).collect();
        match &mut checks[..] {
            // Beside another build system, make would mostly run the same tests again.
            [] => checks.extend(project.make().map(|command| Check { name: "test", command })),
            [only] => only.name = "test",
            _ => {}
        }
        Self { agents: AgentKind::ALL.into_iter().filter(|kind| installed(*kind)).collect(), checks }
    }

    pub fn text(&self) -> String {
        let names: Vec<String> = self.agents.iter().map(|kind| format!("\"{kind}\"")).collect();
        let reviewers = match &names[..] {
            [] => "# reviewers = [\"codex\"]   # or \"claude\", \"gemini\", \"opencode\", \"manual\"".to_owned(),
            [only] => format!("reviewers = [{only}]"),
            [first, others @ ..] => format!("reviewers = [{first}]   # also installed: {}", others.join(", ")),
        };
        let table = |check: &Check| format!("[check.{}]\ncommand = {}", check.name, json!(check.command));
        let checks = match &self.checks[..] {
            [] => "# [check.test]\n# command = \"make test\"".to_owned(),
            checks => checks.iter().map(table).collect::<Vec<_>>().join("\n\n"),
        };
        include_str!("starter.toml").replace("# {reviewers}", &reviewers).replace("# {checks}", &checks)
    }
}

/// A check is written only where there are signs of tests: one that cannot pass would stop every round.
struct Project<'a>(&'a Path);

impl Project<'_> {
    fn has(&self, name: impl AsRef<Path>) -> bool {
        self.0.join(name).is_file()
    }

    fn read(&self, name: impl AsRef<Path>) -> String {
        let bytes = self.has(&name).then(|| fs::read(self.0.join(name)).ok()).flatten();
        decode_lossy(&bytes.unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
    }

    fn node(&self) -> Option<String> {
        let package: Value = serde_json::from_str(&self.read("package.json")).ok()?;
        // `npm init` writes a test script that always fails.
        package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
        let locks =
            [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun run"), ("bun.lockb", "bun run")];
        let runner = locks.into_iter().find(|(lock, _)| self.has(lock)).map_or("npm", |(_, runner)| runner);
        Some(format!("{runner} test"))
    }

    fn python(&self) -> Option<String> {
        let settings =
            ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt"];
        let uses_pytest = ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|name| self.has(name))
            || settings.iter().any(|name| self.read(name).contains("pytest"));
        let tests = ["tests", "test", "."].map(|dir| (dir, self.python_tests(dir)));
        let module = match tests.iter().find(|(_, tests)| !tests.is_empty()) {
            Some((dir, tests)) if !uses_pytest && tests.iter().all(|test| test.contains("TestCase")) => {
                let is_found_from_top = *dir == "." || self.has(format!("{dir}/__init__.py"));
                if is_found_from_top { "unittest".to_owned() } else { format!("unittest discover -s {dir}") }
            }
            None if !uses_pytest => return None,
            Some(_) | None => "pytest".to_owned(),
        };
        let pythons = [
            ("uv.lock", "uv run python"),
            ("poetry.lock", "poetry run python"),
            (".venv/bin/python", ".venv/bin/python"),
        ];
        let python = pythons.into_iter().find(|(sign, _)| self.has(sign)).map_or("python3", |(_, python)| python);
        Some(format!("{python} -m {module}"))
    }

    /// The text of each test file in a folder.
    fn python_tests(&self, dir: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.join(dir)).into_iter().flatten().flatten();
        let is_test = |name: &str| name.starts_with("test_") && name.ends_with(".py");
        entries
            .filter(|entry| is_test(&entry.file_name().to_string_lossy()))
            .map(|entry| self.read(entry.path()))
            .collect()
    }

    fn make(&self) -> Option<String> {
        let makefile = self.read(["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| self.has(name))?);
        let rules =
            makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
        let rules =
            rules.filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='));
        let targets: Vec<&str> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
        ["test", "check"].into_iter().find(|target| targets.contains(target)).map(|target| format!("make {target}"))
    }
}
