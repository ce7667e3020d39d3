//! The command for a Python project's tests.

use std::fs;

use super::project::Project;
use super::{LeftOut, Tests};
use crate::setup::lookup;

pub fn tests(project: &Project) -> Option<Tests> {
    let (module, args) = runner(project)?;
    let with_module =
        |python: &&str| lookup::run(&[python, "-c", &format!("import {module}")], project.0).end.succeeded();
    // These two may install packages when they run, so they are only looked for.
    let managers = [("uv", "uv run python"), ("poetry", "poetry run python")];
    let manager = managers.into_iter().find(|(name, _)| project.has(format!("{name}.lock")) && project.can_run(name));
    let python = ([".venv/bin/python", "venv/bin/python"].into_iter().find(with_module))
        .or(manager.map(|(_, python)| python))
        .or_else(|| Some("python3").filter(with_module));
    let reason = format!("no Python in .venv, in venv or on the PATH can import {module}");
    Some(python.map(|python| format!("{python} -m {module}{args}")).ok_or(LeftOut::new(module, reason)))
}

/// The module that runs the tests, and its arguments.
fn runner(project: &Project) -> Option<(&'static str, String)> {
    let settings = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "requirements.txt", "requirements-dev.txt"];
    let uses_pytest = ["pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|name| project.has(name))
        || settings.iter().any(|name| project.read(name).contains("pytest"));
    let tests = ["tests", "test", "."].map(|dir| (dir, test_files(project, dir)));
    match tests.iter().find(|(_, tests)| !tests.is_empty()) {
        Some((dir, tests)) if !uses_pytest && tests.iter().all(|test| test.contains("TestCase")) => {
            let is_found_from_top = *dir == "." || project.has(format!("{dir}/__init__.py"));
            Some(("unittest", if is_found_from_top { String::new() } else { format!(" discover -s {dir}") }))
        }
        None if !uses_pytest => None,
        Some(_) | None => Some(("pytest", String::new())),
    }
}

/// The text of each test file in a folder.
fn test_files(project: &Project, dir: &str) -> Vec<String> {
    let entries = fs::read_dir(project.0.join(dir)).into_iter().flatten().flatten();
    let is_test = |name: &str| name.starts_with("test_") && name.ends_with(".py");
    entries
        .filter(|entry| is_test(&entry.file_name().to_string_lossy()))
        .map(|entry| project.read(entry.path()))
        .collect()
}
