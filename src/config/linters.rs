//! The linters that are defined already, read from `linters.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Pipeline;
use crate::hint::quote;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Linter {
    pub name: String,
    /// What is shown in place of the script.
    pub summary: String,
    pub program: String,
    /// Where a project keeps its own copy of the program. These come before the PATH.
    #[serde(default)]
    pub folders: Vec<String>,
    /// Follows "install it with".
    install: String,
    /// A project configures the linter if it has one of these files, or a file of `mentions` that holds its text.
    pub files: Vec<String>,
    #[serde(default)]
    pub mentions: BTreeMap<String, String>,
    pub allow_old_errors: bool,
    /// Patterns for the messages by which it says that it could not read a file.
    #[serde(default)]
    pub cannot_parse: Vec<String>,
    /// The same for what a file imports.
    #[serde(default)]
    pub cannot_import: Vec<String>,
    /// The same for a Python module, whose name is the pattern's groups. Projects often import optional packages that
    /// nobody has installed, so these count only if the working tree has the module and the checkout does not.
    #[serde(default)]
    pub missing_module: Vec<String>,
    /// The manifests and lock files of the installed dependencies that it reads.
    #[serde(default)]
    pub dependencies: Vec<String>,
    script: String,
}

impl Linter {
    pub fn all() -> &'static [Self] {
        static ROWS: LazyLock<BTreeMap<String, Vec<Linter>>> =
            LazyLock::new(|| toml::from_str(include_str!("linters.toml")).expect("linters.toml is valid"));
        &ROWS["linter"]
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|linter| linter.name.eq_ignore_ascii_case(name))
    }

    /// The linter whose command this is, if any.
    pub fn run_by(command: &Pipeline) -> Option<&'static Self> {
        Self::all().iter().find(|linter| linter.command() == *command)
    }

    /// Why it cannot run without its program, and the fix.
    pub fn missing(&self) -> (String, String) {
        let Self { program, install, .. } = self;
        let places: String = self.folders.iter().map(|folder| format!("in {folder} or ")).collect();
        (format!("{program} was not found {places}on the PATH"), format!("install it with {install}"))
    }

    /// From 126 up, an exit code is a failure whatever the linter printed.
    pub fn command(&self) -> Pipeline {
        let Self { program, script, .. } = self;
        let folders: String = self.folders.iter().map(|folder| format!("{folder}:")).collect();
        let (cause, fix) = self.missing();
        let missing = quote(&format!("{cause}; {fix}"), false);
        Pipeline::shell(&format!(
            "PATH={folders}$PATH\n\
             stop() {{ printf '%s\\n' \"$1\" >&2; exit \"${{2-126}}\"; }}\n\
             command -v {program} >/dev/null || stop {missing} 127\n\
             {script}"
        ))
    }
}
