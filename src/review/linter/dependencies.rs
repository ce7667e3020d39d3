//! Tells whether two versions of a project declare the same dependencies.
//!
//! Without `setup`, the base is linted with the working tree's dependencies. After an upgrade those are not its own, and
//! a caller that the upgrade broke fails there too.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};

use crate::config::{Linter, Pipeline};
use crate::git::{Oid, Repo, TreeEntry, diff};
use crate::review::workspace::Workspace;
use crate::util::{Paths, decode_lossy};

/// These say what is in a `vendor` folder, which no built-in linter reads.
const VENDOR_LOCKS: [&str; 2] = ["composer.lock", "Gemfile.lock"];
const IN_PACKAGE_JSON: &str =
    "/dependencies /devDependencies /optionalDependencies /peerDependencies /overrides /resolutions /pnpm/overrides";
const IN_PYPROJECT: &str = "/project/dependencies /project/optional-dependencies /dependency-groups \
    /tool/poetry/dependencies /tool/poetry/dev-dependencies /tool/poetry/group";

/// The manifests and lock files of the dependencies that one linter reads.
pub struct DependencyFiles(Paths);

impl DependencyFiles {
    /// A user's own command may read any.
    pub fn of(command: &Pipeline) -> Self {
        let any = || Linter::all().iter().flat_map(|it| it.dependencies.clone()).chain(VENDOR_LOCKS.map(Into::into));
        let patterns = Linter::run_by(command).map_or_else(|| any().collect(), |linter| linter.dependencies.clone());
        Self(Paths::patterns(&patterns))
    }

    /// The names of those that declare other dependencies in `new` than in `old`.
    pub fn changed(&self, repo: &Repo, old: Oid, new: Oid) -> Result<Vec<String>> {
        let content = |entry: Option<TreeEntry>| {
            entry.filter(|entry| !entry.is_submodule()).map_or(Ok(Vec::new()), |entry| repo.blob(entry.id))
        };
        let mut names = Vec::new();
        for changed in diff::changes(repo, old, new)?.into_iter().filter(|changed| self.0.contains(&changed.name)) {
            if declared(&changed.name, &content(changed.old)?) != declared(&changed.name, &content(changed.new)?) {
                names.push(changed.name);
            }
        }
        Ok(names)
    }

    /// Whether the working tree at `top` declares what the commit in `workspace` does.
    pub fn agree(&self, workspace: &Workspace, top: &Path) -> bool {
        let read = |dir: &Path, name: &str| declared(name, &fs::read(dir.join(name)).unwrap_or_default());
        workspace.files().filter(|name| self.0.contains(name)).all(|it| read(&workspace.dir(), &it) == read(top, &it))
    }
}

/// What a file says of dependencies, without the project's own version, scripts and settings.
fn declared(name: &str, content: &[u8]) -> Map<String, Value> {
    let text = decode_lossy(content);
    let (json, toml) = (|| serde_json::from_str::<Value>(&text).ok(), || toml::from_str::<Value>(&text).ok());
    let pick = |file: Value, pointers: &str| {
        pointers.split_whitespace().filter_map(|at| Some((at.to_owned(), file.pointer(at)?.clone()))).collect()
    };
    let parsed = match name.rsplit('/').next().unwrap_or(name) {
        "package.json" => json().map(|file| pick(file, IN_PACKAGE_JSON)),
        "pyproject.toml" => toml().map(|file| pick(file, IN_PYPROJECT)),
        "package-lock.json" | "npm-shrinkwrap.json" => json().and_then(|file| {
            let packages = file.get("packages")?.as_object()?.clone().into_iter();
            Some(packages.filter(|(path, _)| path.contains("node_modules/")).collect())
        }),
        "uv.lock" => toml().and_then(|file| {
            let is_own = |package: &&Value| ["editable", "virtual"].iter().any(|it| package["source"][it].is_string());
            let packages = file.get("package")?.as_array()?.iter().filter(|package| !is_own(package));
            Some(packages.map(|package| (package.to_string(), Value::Null)).collect())
        }),
        _ => None,
    };
    parsed.unwrap_or_else(|| {
        let lines = text.lines().map(|line| line.split_once(" #").map_or(line, |(before, _)| before).trim());
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines.enumerate().map(|(number, line)| (number.to_string(), line.into())).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::declared;

    #[test]
    fn only_an_edit_of_a_dependency_changes_what_a_file_declares() {
        let files = [
            ("web/package.json", r#"{"version": "OWN", "devDependencies": {"a": "DEP"}}"#),
            ("package-lock.json", r#"{"packages": {"": {"version": "OWN"}, "node_modules/a": {"version": "DEP"}}}"#),
            ("pyproject.toml", "[project]\nversion = 'OWN'\ndependencies = ['a==DEP']"),
            ("uv.lock", "[[package]]\nversion = 'OWN'\nsource.editable = '.'\n[[package]]\nversion = 'DEP'"),
            ("requirements.txt", "# For OWN\na==DEP  # since OWN\n"),
            ("package.json", "{ broken DEP"),
        ];
        for (name, text) in files {
            let with = |own, dependency| declared(name, text.replace("OWN", own).replace("DEP", dependency).as_bytes());
            assert_eq!(with("1", "1"), with("2", "1"), "{name}");
            assert_ne!(with("1", "1"), with("1", "2"), "{name}");
        }
        assert_eq!(declared("pyproject.toml", b"[tool.mypy]\n"), declared("pyproject.toml", b""));
    }
}
