//! The CI job that verifies pull requests. Each forge's job holds `verify.sh`, which the action also runs.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::project::Project;
use crate::error::refuse;
use crate::hint::tool;
use crate::setup::gate_table;

const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";
const GITLAB_INCLUDED: &str = ".gitlab/review-loop.yml";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Github,
    Gitlab,
    Gitea,
}

pub struct Job {
    pub service: Service,
    pub path: &'static str,
    /// False if the file is there already, as it would be written.
    pub is_new: bool,
    text: String,
}

impl Job {
    /// Writes nothing. `tool_repo` is the repository whose releases have this tool's binaries.
    pub fn plan(top: &Path, service: Service, tool_repo: Option<&str>) -> Result<Self> {
        let Some(tool_repo) = tool_repo.or(Some(env!("CARGO_PKG_REPOSITORY")).filter(|url| !url.is_empty())) else {
            refuse!(
                "this build does not know where its releases are, and the job must download one",
                "add --tool-repo URL, with the repository that publishes the releases of git-review-loop"
            );
        };
        let project = Project(top);
        let (path, template) = match service {
            Service::Github => (".github/workflows/review-loop.yml", include_str!("actions.yml")),
            Service::Gitea => (gitea_path(top), include_str!("actions.yml")),
            Service::Gitlab => (gitlab_path(&project), include_str!("gitlab.yml")),
        };
        let text = fill(template, plain_url(tool_repo)?);
        let is_new = top.join(path).symlink_metadata().is_err();
        if !is_new && !project.read(path).lines().eq(text.lines()) {
            refuse!(
                "{path} exists already with other content, and was left as it is",
                "move it away, and run ",
                tool!(Init),
                " again with the same flags"
            );
        }
        Ok(Self { service, path, is_new, text })
    }

    pub fn write(&self, top: &Path) -> Result<()> {
        let path = top.join(self.path);
        let create = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::File::create_new(&path)?.write_all(self.text.as_bytes())
        };
        if self.is_new { create().with_context(|| format!("cannot write {}", self.path)) } else { Ok(()) }
    }

    /// GitLab reads only one file by itself, and that one is the project's own.
    pub fn needs_include(&self) -> bool {
        self.path == GITLAB_INCLUDED
    }
}

/// Gitea and Forgejo run only the first of their folders that exists, so a new one would turn the project's jobs off.
fn gitea_path(top: &Path) -> &'static str {
    let paths =
        [".forgejo/workflows/review-loop.yml", ".gitea/workflows/review-loop.yml", ".github/workflows/review-loop.yml"];
    paths.into_iter().find(|path| top.join(path).parent().is_some_and(Path::is_dir)).unwrap_or(paths[1])
}

fn gitlab_path(project: &Project) -> &'static str {
    let holds_job = project.read(GITLAB_PIPELINE).lines().any(|line| line.trim_end() == "review-loop-verify:");
    if holds_job || !project.has(GITLAB_PIPELINE) { GITLAB_PIPELINE } else { GITLAB_INCLUDED }
}

/// The URL goes into a committed file, so it may hold no password, and nothing that YAML or a runner would expand.
fn plain_url(url: &str) -> Result<&str> {
    let url = url.trim().trim_end_matches('/').trim_end_matches(".git");
    let is_plain = |rest: &str| rest.chars().all(|c| c.is_ascii_alphanumeric() || "-._~/:%".contains(c));
    if !url.strip_prefix("https://").is_some_and(is_plain) {
        refuse!(
            "the tool's repository is not a plain https URL",
            "give --tool-repo as https://HOST/OWNER/NAME, with no user name, password or query"
        );
    }
    Ok(url)
}

fn fill(template: &str, tool_repo: &str) -> String {
    let mut text = String::new();
    for line in template.replace("{repo}", tool_repo).replace("{version}", env!("CARGO_PKG_VERSION")).lines() {
        let (indent, lines) = match line.strip_suffix("{script}") {
            Some(indent) => (indent, include_str!("verify.sh").lines().skip(1).collect()),
            None => ("", vec![line]),
        };
        text.extend(lines.iter().map(|line| format!("{indent}{line}").trim_end().to_owned() + "\n"));
    }
    text
}

/// Sets `[gate] publish`, without which the job finds no approval. Says whether the file changed.
pub fn set_publish(config: &Path) -> Result<bool> {
    gate_table::edit(config, |gate| {
        let publish = gate_table::entry(gate, "publish", toml_edit::value(false));
        let publish = publish.as_value_mut().context("publish in [gate] is not true or false")?;
        let (was_set, comments) = (publish.as_bool() == Some(true), publish.decor().clone());
        *publish = true.into();
        *publish.decor_mut() = comments;
        Ok(!was_set)
    })
}
