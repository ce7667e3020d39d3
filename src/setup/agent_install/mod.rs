//! Teaches a coding agent to drive the loop: a skill, rules that make it ask before a person's decisions, and a
//! Stop hook.

mod edit;
mod json;
pub mod stop;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

pub use edit::Edit;
use json::Settings;

use crate::error::refuse;

/// The commands that are a person's to run.
const DECISIONS: [&str; 7] = ["accept", "extend", "amend", "abandon", "post", "override", "baseline"];
const STOP_COMMAND: &str = "git review-loop hook agent-stop";
const ASK: [&str; 2] = ["permissions", "ask"];
const STOP: [&str; 2] = ["hooks", "Stop"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum HostAgent {
    /// Claude Code
    Claude,
    /// Codex CLI
    Codex,
}

/// Where one agent looks, in one repository or for the user.
pub struct InstallLocation {
    host: HostAgent,
    /// Folders in here go once they are empty.
    root: PathBuf,
    config: PathBuf,
    skills: PathBuf,
}

impl InstallLocation {
    pub fn of_repository(host: HostAgent, top: &Path) -> Self {
        Self::new(host, top, None)
    }

    pub fn of_user(host: HostAgent) -> Result<Self> {
        let folder = |name| std::env::var_os(name).and_then(|path| std::path::absolute(path).ok());
        let Some(home) = folder("HOME") else { refuse!("HOME is not set", "set it, or leave out --user") };
        let moved = folder(match host {
            HostAgent::Claude => "CLAUDE_CONFIG_DIR",
            HostAgent::Codex => "CODEX_HOME",
        });
        Ok(Self::new(host, &home, moved))
    }

    fn new(host: HostAgent, root: &Path, moved: Option<PathBuf>) -> Self {
        let config = |name| moved.clone().unwrap_or_else(|| root.join(name));
        let (config, skills) = match host {
            HostAgent::Claude => (config(".claude"), config(".claude").join("skills")),
            HostAgent::Codex => (config(".codex"), root.join(".agents/skills")),
        };
        Self { host, root: root.to_owned(), config, skills }
    }

    /// Every file is read before any is written, so a refusal changes nothing.
    pub fn install(&self, stop_hook: bool) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        for (path, text) in self.own_files() {
            edits.push(Edit::own(path, Some(text))?);
        }
        if self.host == HostAgent::Claude || stop_hook {
            edits.push(Edit::settings(self.settings_file(), |settings| {
                for rule in self.ask_rules() {
                    if !items(&settings.get(&ASK)).any(|(_, other)| *other == rule) {
                        settings.push(&ASK, rule)?;
                    }
                }
                if stop_hook && find_stop_hook(settings).is_none() {
                    settings.push(&STOP, json!({"hooks": [{"type": "command", "command": STOP_COMMAND}]}))?;
                }
                Ok(())
            })?);
        }
        Ok(edits)
    }

    pub fn uninstall(&self, only_stop_hook: bool) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        for (path, _) in self.own_files().into_iter().filter(|_| !only_stop_hook) {
            edits.push(Edit::own(path, None)?);
        }
        edits.push(Edit::settings(self.settings_file(), |settings| {
            while let Some((group, hook)) = find_stop_hook(settings) {
                // The user may have put hooks of their own in its group.
                let path = [STOP[0], STOP[1], &group, "hooks", &hook];
                let is_alone = items(&settings.get(&path[..4])).count() == 1;
                settings.remove(if is_alone { &path[..3] } else { &path });
            }
            for rule in self.ask_rules().into_iter().filter(|_| !only_stop_hook) {
                if let Some((at, _)) = items(&settings.get(&ASK)).find(|(_, other)| **other == rule) {
                    settings.remove(&[ASK[0], ASK[1], &at]);
                }
            }
            Ok(())
        })?);
        Ok(edits)
    }

    pub fn apply(&self, edit: &Edit) -> Result<()> {
        // Codex refuses to start without the folder that CODEX_HOME names.
        let is_moved = ![".claude", ".codex"].iter().any(|name| self.config == self.root.join(name));
        edit.apply(if is_moved && edit.path.starts_with(&self.config) { &self.config } else { &self.root })
    }

    fn own_files(&self) -> Vec<(PathBuf, String)> {
        let skill =
            |sandbox| (self.skills.join("review-loop/SKILL.md"), [include_str!("skill.md"), sandbox].join("\n"));
        match self.host {
            HostAgent::Claude => vec![skill(include_str!("skill-claude.md"))],
            HostAgent::Codex => {
                let rules = include_str!("codex.rules").replace("{decisions}", &format!("{DECISIONS:?}"));
                vec![skill(include_str!("skill-codex.md")), (self.config.join("rules/review-loop.rules"), rules)]
            }
        }
    }

    fn settings_file(&self) -> PathBuf {
        self.config.join(match self.host {
            HostAgent::Claude => "settings.json",
            HostAgent::Codex => "hooks.json",
        })
    }

    fn ask_rules(&self) -> Vec<Value> {
        // These also catch `git-review-loop`, `git -C DIR`, and a global option before the command.
        let rules = |verb| ["", "-* "].map(|options| json!(format!("Bash(git*review-loop {options}{verb} *)")));
        match self.host {
            HostAgent::Claude => DECISIONS.into_iter().flat_map(rules).collect(),
            HostAgent::Codex => Vec::new(),
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = (String, &Value)> {
    list.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item))
}

/// The index of its group, and its index in that group.
fn find_stop_hook(settings: &Settings) -> Option<(String, String)> {
    items(&settings.get(&STOP)).find_map(|(group, value)| {
        let (hook, _) = items(&value["hooks"]).find(|(_, hook)| hook["command"] == STOP_COMMAND)?;
        Some((group, hook))
    })
}
