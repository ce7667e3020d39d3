//! The settings that Claude Code is handed, as it loads none from the checkout.
//!
//! They can choose a gateway or an account. The user's own are followed. Those in a file that the change could have
//! written never are, and so that the code does not then go elsewhere unnoticed, the agent does not start.

use std::env;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::{Value, json};

use super::{AgentError, settings_text};
use crate::git::ignored;
use crate::hint::{hint, quote};

const SHARED: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
/// Commands that give credentials.
const HELPERS: [&str; 4] = ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
const LOGIN: [&str; 2] = ["forceLoginMethod", "forceLoginOrgUUID"];
const ACCOUNT_VARIABLE: &str = "^(ANTHROPIC_.*(URL|KEY|TOKEN|HEADERS|PROJECT_ID|RESOURCE)\
    |CLAUDE_CODE_(OAUTH_TOKEN|USE_([A-Z]+|ANTHROPIC_.*)))$";

pub struct Settings {
    /// What the user set for all projects.
    user: Value,
    /// What they set for this project, and then in `args`.
    pub added: Value,
}

impl Settings {
    /// A relative `--settings` among `args` is a file in `dir`.
    pub fn load(args: &[String], dir: &Path, worktree: Option<&Path>) -> Result<Self, AgentError> {
        let home = || Some(env::home_dir()?.join(".claude"));
        let home = env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from).or_else(home);
        let user = home.map_or(Ok(json!({})), |home| read(&home.join("settings.json")))?;
        let (mut settings, mut unfollowed) = (Self { user, added: json!({}) }, Vec::new());
        if let Some(top) = worktree {
            unfollowed.push(top.join(SHARED));
            // In a linked worktree, Claude Code reads the main one's file too.
            for folder in crate::git::other_worktrees::main(top).iter().map(PathBuf::as_path).chain([top]) {
                if folder.join(LOCAL).is_file() && ignored::is_ignored(folder, LOCAL) {
                    merge(&mut settings.added, account_part(&read(&folder.join(LOCAL))?, top));
                } else {
                    unfollowed.push(folder.join(LOCAL));
                }
            }
        }
        merge(&mut settings.added, from_args(args, dir)?);
        unfollowed.iter().try_for_each(|file| settings.require_agreement(file))?;
        Ok(settings)
    }

    /// All of them, less what would let a reviewer write, or read outside its checkout.
    pub fn for_reviewer(self) -> Value {
        let mut all = self.user;
        if let Some(permissions) = all.get_mut("permissions").and_then(Value::as_object_mut) {
            permissions.retain(|key, _| key == "deny" || key == "ask");
        }
        // Its sandbox allows any command that stays in the checkout.
        all.as_object_mut().into_iter().for_each(|all| all.retain(|key, _| key != "sandbox" && key != "hooks"));
        merge(&mut all, self.added);
        all
    }

    /// Refuses if `file` chooses an account that the user has neither chosen too, nor overruled for this project.
    fn require_agreement(&self, file: &Path) -> Result<(), AgentError> {
        let account_variable = Regex::new(ACCOUNT_VARIABLE).expect("a valid regex");
        let text = settings_text(file)?;
        let is_account_key = |word| account_variable.is_match(word) || HELPERS.contains(&word) || LOGIN.contains(&word);
        let theirs = match parse(&file.display().to_string(), &text) {
            // Claude Code passes over a broken file, which matters only if it was meant to choose an account.
            Err(_) if !text.split('"').any(is_account_key) => return Ok(()),
            parsed => parsed?,
        };
        let variable = |name: &str| match &self.user["env"][name] {
            Value::Null => env::var(name).unwrap_or_default(),
            value => as_variable(value),
        };
        let uses_aws =
            !variable("CLAUDE_CODE_USE_BEDROCK").is_empty() || !self.added["env"]["CLAUDE_CODE_USE_BEDROCK"].is_null();
        let variables = (theirs["env"].as_object().into_iter().flatten())
            .filter(|(name, _)| account_variable.is_match(name) || (uses_aws && name.starts_with("AWS_")))
            .filter(|(name, value)| self.added["env"][name].is_null() && variable(name) != as_variable(value))
            .map(|(name, _)| name.as_str());
        let keys = (HELPERS.into_iter().chain(LOGIN))
            .filter(|key| !theirs[key].is_null() && self.added[key].is_null() && self.user[key] != theirs[key]);
        let differing: Vec<&str> = keys.chain(variables).collect();
        if differing.is_empty() {
            return Ok(());
        }
        let fix = hint!(
            "if you trust that, copy it to a {LOCAL} that git ignores and does not track; \
             to use your own account, give it your own value there"
        );
        Err(AgentError::other_account(file, &differing, fix))
    }
}

/// What chooses the account. Commands run in the working tree, since the checkout's scripts are the change's.
fn account_part(settings: &Value, top: &Path) -> Value {
    let keep = |(key, value): (&String, &Value)| {
        let value = match value.as_str() {
            Some(command) if HELPERS.contains(&key.as_str()) && !command.is_empty() => {
                json!(format!("cd {} || exit\n{command}", quote(&top.to_string_lossy(), false)))
            }
            Some(_) | None => value.clone(),
        };
        (key == "env" || HELPERS.iter().chain(&LOGIN).any(|name| name == key)).then(|| (key.clone(), value))
    };
    settings.as_object().into_iter().flatten().filter_map(keep).collect()
}

/// Claude Code takes only the last `--settings`, which must be ours, so the user's is merged in.
fn from_args(args: &[String], dir: &Path) -> Result<Value, AgentError> {
    match super::last_option(args, &["--settings"]) {
        None => Ok(json!({})),
        Some(text) if text.trim_start().starts_with('{') => parse("the `--settings` in `args`", text),
        Some(file) if dir.join(file).is_file() => read(&dir.join(file)),
        Some(file) => {
            Err(AgentError::before_start(format!("there is no settings file {file}"), "correct `args` in the config"))
        }
    }
}

/// Empty where there is no such file.
fn read(file: &Path) -> Result<Value, AgentError> {
    parse(&file.display().to_string(), &settings_text(file)?)
}

fn parse(name: &str, text: &str) -> Result<Value, AgentError> {
    match serde_json::from_str(if text.trim().is_empty() { "{}" } else { text }) {
        Ok(settings) => Ok(Value::Object(settings)),
        Err(error) => Err(AgentError::before_start(
            format!("{name} is not a JSON object, so the account that it may choose is not known: {error}"),
            "correct it",
        )),
    }
}

fn as_variable(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// As Claude Code merges its files: objects key by key, and lists end to end.
fn merge(into: &mut Value, later: Value) {
    match (into, later) {
        (Value::Object(into), Value::Object(later)) => {
            later.into_iter().for_each(|(key, value)| merge(into.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(into), Value::Array(later)) => into.extend(later),
        (into, later) => *into = later,
    }
}
