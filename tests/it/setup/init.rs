use crate::support::{Repo, World};

type Files<'a> = &'a [(&'a str, &'a str)];

/// A repository with these files, and these programs, which do nothing: on the PATH, or at a path in the repository.
fn project_with(files: Files, programs: &str) -> Repo {
    let repo = World::new().at("project");
    repo.git("init");
    files.iter().for_each(|(path, content)| repo.write(path, content));
    for program in programs.split_whitespace() {
        install(&repo, program, "exit 0");
    }
    repo
}

fn install(repo: &Repo, program: &str, body: &str) {
    if program.contains('/') {
        repo.write("draft", format!("#!/bin/sh\n{body}\n"));
        repo.sh(&format!("mkdir -p $(dirname {program}); cp draft {program}; rm draft; chmod +x {program}")).exits(0);
    } else {
        repo.world.script(program, body);
    }
}

/// The entries of a list in init's JSON, as `<name>: <value>`.
fn listed(written: &serde_json::Value, list: &str, value: &str) -> String {
    let line = |entry: &serde_json::Value| ["name", value].map(|key| entry[key].as_str().unwrap()).join(": ");
    written[list].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_starter_names_the_first_agent_and_the_projects_tests() {
    let repo = World::new().project();
    for agent in ["gemini", "claude"] {
        repo.world.script(agent, "exit 1");
    }
    repo.world.script("go", "exit 1");
    repo.write("go.mod", "");
    repo.write("src/lib.go", "");
    let said = repo.run("-C src init").exits(0).stdout;
    assert_eq!(said, "Wrote .review-loop.toml.\n  reviewer  claude\n  checks    go test ./...\n");
    let config = repo.read(".review-loop.toml");
    assert!(config.contains("\nreviewers = [\"claude\"]   # also installed: \"gemini\"\n"), "{config}");

    let status = repo.run("start --json").exits(0).json();
    assert_eq!(status["reviewers"].as_array().unwrap().len(), 1);
    assert_eq!([&status["reviewers"][0]["name"], &status["checks"][0]["name"]], ["claude", "test"]);
}

#[test]
fn each_build_system_gets_its_own_test_command_in_a_file_that_loads() {
    const NPM: (&str, &str) = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}}\r\n");
    const UNITTEST: &str = "class T(unittest.TestCase): pass";
    let cases: &[(Files, &str)] = &[
        (&[], ""),
        (&[NPM], "test: npm test"),
        (&[NPM, ("pnpm-lock.yaml", "")], "test: pnpm test"),
        (&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)], ""),
        (&[("package.json", "{")], ""),
        (&[("pyproject.toml", "[project]")], ""),
        (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], "test: uv run python -m pytest"),
        (&[("tests/test_a.py", "def test_a(): pass")], "test: python3 -m pytest"),
        (&[("tests/test_a.py", UNITTEST)], "test: python3 -m unittest discover -s tests"),
        (&[("test_a.py", UNITTEST)], "test: python3 -m unittest"),
        (&[("go.mod", ""), ("Makefile", "test:\n")], "test: go test ./..."),
        (&[("Makefile", "all test: app\r\n\t./run\r\n")], "test: make test"),
        (&[("Makefile", "test := 1\n# test:\ncheck:\n")], "test: make check"),
        (&[("Makefile", "all:\n\techo test: none\n")], ""),
        (&[("Cargo.toml", ""), NPM, ("go.mod", "")], "cargo: cargo test, node: npm test, go: go test ./..."),
    ];
    for (files, expected) in cases {
        let repo = project_with(files, "cargo go make npm pnpm jest uv python3");
        let written = repo.run("init --json").exits(0).json();
        let checks = written["checks"].as_array().unwrap();
        assert_eq!(listed(&written, "checks", "command"), *expected);
        let status = repo.run("start --reviewer manual --json").exits(0).json();
        assert_eq!(status["checks"].as_array().unwrap().len(), checks.len());
    }
}

#[test]
fn the_settings_in_its_comments_load_too() {
    let repo = World::new().project();
    repo.run("init").exits(0).says_on_stdout("none, as no agent is installed");
    repo.sh(r"sed -E 's/^# (\[|[a-z]+ = )/\1/' .review-loop.toml > ~/all; mv ~/all .review-loop.toml").exits(0);
    assert!(repo.read(".review-loop.toml").contains("\n[gate]\nbranches = "));
    let status = repo.run("start --json").exits(0).json();
    assert_eq!([&status["reviewers"][0]["name"], &status["checks"][0]["name"]], ["codex", "test"]);
}

#[test]
fn a_config_is_never_overwritten() {
    let repo = World::new().project();
    repo.write(".review-loop.toml", "not even TOML");
    repo.run("init").exits(2).says_on_stderr("exists already");
    assert_eq!(repo.read(".review-loop.toml"), "not even TOML");

    repo.sh("rm .review-loop.toml; ln -s elsewhere .review-loop.toml").exits(0);
    repo.run("init").exits(2).says_on_stderr("exists already");
    assert!(!repo.dir.join("elsewhere").exists());
}

#[test]
fn only_a_test_command_that_runs_here_is_written() {
    const UV: Files = &[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")];
    const PNPM: Files = &[("package.json", r#"{"scripts": {"test": "CI=1 jest"}}"#), ("pnpm-lock.yaml", "")];
    let cases: &[(Files, &str, &str, &str)] = &[
        (UV, ".venv/bin/python", "test: .venv/bin/python -m pytest", ""),
        (UV, "venv/bin/python uv", "test: venv/bin/python -m pytest", ""),
        (UV, "python3", "test: python3 -m pytest", ""),
        (UV, "", "", "pytest: no Python in .venv, in venv or on the PATH can import pytest"),
        (PNPM, "npm node_modules/.bin/jest", "test: npm test", ""),
        (PNPM, "pnpm", "", "the test script: jest was not found in node_modules/.bin or on the PATH"),
        (&[("go.mod", ""), ("Makefile", "test:")], "make", "test: make test", "go test ./...: go is not installed"),
    ];
    for (files, programs, checks, left_out) in cases {
        let written = project_with(files, programs).run("init --json").exits(0).json();
        assert_eq!(
            [listed(&written, "checks", "command"), listed(&written, "left_out", "reason")],
            [*checks, *left_out]
        );
    }
    let repo = project_with(UV, "python3");
    install(&repo, ".venv/bin/python", "echo 'No module named pytest' >&2; exit 1");
    repo.run("init").exits(0).says_on_stdout("  checks    python3 -m pytest\n");
}

#[test]
fn a_test_script_neither_watches_nor_fails_on_old_warnings() {
    let package = r#"{"scripts": {"test": "pnpm lint && jest --watchAll -i"}, "eslintConfig": {}}"#;
    let repo = project_with(&[("package.json", package)], "eslint");
    install(&repo, "node_modules/.bin/jest", r#"[ "$*" = -i ]"#);
    let init = repo.run("init").exits(0).says_on_stdout("  left out  pnpm lint: ");
    init.says_on_stdout("  left out  --watchAll: ");
    repo.run("doctor --ping").exits(0).says_on_stdout("jest -i; passed in");
}

#[test]
fn vitest_keeps_its_tests_of_types_and_leaves_other_type_errors_to_tsc() {
    let package = r#"{"scripts": {"test": "vitest run --typecheck"}}"#;
    let repo = project_with(&[("package.json", package), ("tsconfig.json", "{}")], "node_modules/.bin/vitest");
    repo.world.script("tsc", "echo 'Check time: 0s'");
    repo.run("init").exits(0).says_on_stdout("; vitest run --typecheck --typecheck.ignoreSourceErrors\n");
}

#[test]
fn the_linters_are_those_that_the_project_configures_and_that_work() {
    let settings = "[tool.ruff.lint]\n# [tool.mypy]\n";
    let files = [("pyproject.toml", settings), ("tsconfig.json", "{}"), (".eslintrc", "{}"), ("a.py", "import os\n")];
    let repo = project_with(&files, "claude mypy shellcheck");
    repo.world.script("ruff", "exit 2");
    install(&repo, ".venv/bin/ruff", "echo 'a.py:1:8: F401 unused'; exit 1");
    repo.world.script("eslint", "echo 'Cannot find package globals' >&2; exit 2");
    let init = repo.run("init").exits(0).says_on_stdout("  reviewer  claude\n  linters   ruff\n");
    let init = init.says_on_stdout("  left out  eslint: ").says_on_stdout("Cannot find package globals");
    init.says_on_stdout("  left out  tsc: tsc was not found in node_modules/.bin or on the PATH; install it with `npm");
    assert!(repo.read(".review-loop.toml").contains("\nreviewers = [\"claude\", \"ruff\"]\n"));
    assert_eq!(repo.refs(), "");
}
