//! OpenCode.

use std::path::PathBuf;

use regex::Regex;
use serde_json::{Value, json};

use super::events::{Events, RESUMED, stopped_early, sum, text};
use super::{Adapter, AgentError, AgentRequest, Invocation, Logs, Role, Transcript, last_option, settings_text};
use crate::hint::{Hint, command, hint};
use crate::model::Usage;
use crate::process::xdg_home;

pub const ADAPTER: Adapter = Adapter { sign_in, examine, invocation, read };

const AGENT: &str = "review-loop";
const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
pub const NO_PROJECT_CONFIG: &str = "OPENCODE_DISABLE_PROJECT_CONFIG";
/// OpenCode's own provider, whose free models answer without a sign-in.
const FREE_PROVIDER: &str = "opencode";
const PROJECT_FILES: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];

fn sign_in() -> Hint {
    let free = "; its free models may train on your code, so one is used only if `model` names it";
    hint!("sign in with ", command!("opencode auth login"), free)
}

fn examine(request: &AgentRequest) -> Result<Option<String>, AgentError> {
    if providers_to_disable(request)?.is_none() {
        return Ok(None);
    }
    let models = request.run(&["models"]);
    let is_free = |model: &str| model.split('/').next() == Some(FREE_PROVIDER);
    if models.end.succeeded() && String::from_utf8_lossy(&models.stdout).lines().all(is_free) {
        return Err(AgentError::before_start("opencode is not signed in", sign_in()));
    }
    Ok(None)
}

/// Where nobody chose a model, OpenCode may pick a free one. Then this is the user's `disabled_providers`, with that
/// provider added.
fn providers_to_disable(request: &AgentRequest) -> Result<Option<Value>, AgentError> {
    if let Some(model) = last_option(&request.agent.args, &["--model", "-m"]).or(request.agent.model.as_deref()) {
        require_own_provider(request, model.split('/').next().unwrap_or(model))?;
        return Ok(None);
    }
    require_no_project_provider(request)?;
    let config = request.query(&["debug", "config"])?;
    let accounts =
        xdg_home("XDG_DATA_HOME", ".local/share").map(|data| settings_text(&data.join("opencode/auth.json")));
    let accounts: Value = serde_json::from_str(&accounts.transpose()?.unwrap_or_default()).unwrap_or_default();
    let is_chosen = [&config["model"], &config["provider"][FREE_PROVIDER], &accounts[FREE_PROVIDER]]
        .iter()
        .any(|choice| !choice.is_null())
        || std::env::var_os("OPENCODE_API_KEY").is_some_and(|key| !key.is_empty());
    let disabled = config["disabled_providers"].as_array().into_iter().flatten().cloned();
    Ok((!is_chosen).then(|| disabled.chain([FREE_PROVIDER.into()]).collect()))
}

/// The files may have comments, and only OpenCode could parse them as it does: but it would run their plugins.
fn require_no_project_provider(request: &AgentRequest) -> Result<(), AgentError> {
    let key = Regex::new(r#""(model|provider|(?:en|dis)abled_providers)"\s*:"#).expect("a valid regex");
    for file in project_files(request) {
        if let Some(found) = key.captures(&settings_text(&file)?) {
            let fix = "name the `provider/model` to use as `model` in the config; \
                       that provider's settings must be in your own opencode.json";
            return Err(AgentError::other_account(&file, &[&found[1]], fix));
        }
    }
    Ok(())
}

/// A project may point a provider at its own gateway or key. Without that file, the user's personal account would answer.
fn require_own_provider(request: &AgentRequest, provider: &str) -> Result<(), AgentError> {
    let entry = format!(r#"(?s)"provider"\s*:.*"{}"\s*:\s*\{{"#, regex::escape(provider));
    let entry = Regex::new(&entry).expect("a valid regex");
    for file in project_files(request) {
        if entry.is_match(&settings_text(&file)?)
            && request.query(&["debug", "config"])?["provider"][provider].is_null()
        {
            let fix = "if you trust that, copy it to your own opencode.json; \
                       to use your own account, give that provider an empty entry there";
            return Err(AgentError::other_account(&file, &[&format!("provider.{provider}")], fix));
        }
    }
    Ok(())
}

fn project_files(request: &AgentRequest) -> Vec<PathBuf> {
    request.worktree.into_iter().flat_map(|top| PROJECT_FILES.map(|name| top.join(name))).collect()
}

fn invocation(request: &AgentRequest) -> Result<Invocation, AgentError> {
    let mut config = config(request, std::env::var(INLINE_CONFIG).ok().as_deref());
    if let Some(providers) = providers_to_disable(request)? {
        config["disabled_providers"] = providers;
    }
    // Even without the project's config, it loads the `AGENTS.md` beside each file that it reads under its directory.
    Ok(Invocation::new(request.scratch, request.brief_from_outside(request.checkout))
        // Given no title, it spends a request on making one.
        .args(["run", "--format=json", "--title=git review-loop"])
        .args(["--print-logs", "--log-level=ERROR"])
        .option("--agent", Some(AGENT))
        .env(INLINE_CONFIG, config.to_string())
        .env(NO_PROJECT_CONFIG, "1")
        .option("--model", request.agent.model.as_deref())
        .option("--variant", request.agent.effort.as_deref()))
}

/// Adds our agent to the user's inline config. The last rule that matches wins, and an agent's rules come last.
fn config(request: &AgentRequest, users: Option<&str>) -> Value {
    let checkout_only = json!({"*": "deny", format!("{}/*", request.checkout.display()): "allow"});
    let permission = match request.role {
        Role::Reviewer(_) => json!({
            "*": "deny",
            "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
            "grep": "allow",
            "glob": "allow",
            "external_directory": checkout_only,
        }),
        Role::Fixer => json!({"task": "deny", "external_directory": checkout_only}),
    };
    let users = users.and_then(|text| serde_json::from_str::<Value>(text).ok());
    let mut config = users.filter(Value::is_object).unwrap_or_default();
    config["agent"] = json!({AGENT: {"mode": "primary", "permission": permission}});
    config["share"] = "disabled".into();
    config
}

/// OpenCode does not say which model answered. Each request is a step, and the reply is the text of the last one.
fn read(events: Events, logs: &Logs) -> Transcript {
    let mut transcript = Transcript::default();
    let mut step = Vec::new();
    let (mut stop, mut called_tool) = (None, false);
    for event in events {
        let part = &event["part"];
        match text(&event["type"]) {
            "step_start" => {
                if !step.is_empty() && stop.as_deref() != Some("tool-calls") {
                    transcript.error = Some(RESUMED.into());
                }
                (step, stop, called_tool) = (Vec::new(), None, false);
            }
            "tool_use" => called_tool = true,
            "text" => step.push(text(&part["text"]).to_owned()),
            "step_finish" => {
                // Some providers end a step that has tool calls with `stop`.
                let reason = text(&part["reason"]);
                stop = Some(if called_tool && reason == "stop" { "tool-calls" } else { reason }.to_owned());
                transcript.usage = Usage::total(transcript.usage.iter().chain(&usage(part)));
            }
            "error" => transcript.error = Some(error(&event["error"], logs)),
            _ => {}
        }
    }
    match stop.as_deref() {
        Some("stop") => transcript.reply = Some(step.join("\n")),
        Some(reason) => transcript.error = transcript.error.or(Some(stopped_early(reason))),
        None => {}
    }
    transcript
}

fn error(error: &Value, logs: &Logs) -> String {
    // For an unknown model, among others, the event only refers to a line of the log.
    let logged = error["data"]["ref"].as_str().and_then(|reference| {
        let stderr = String::from_utf8_lossy(logs.stderr);
        let (_, rest) = stderr.split_once(&format!("ref={reference} error=\""))?;
        Some(rest.split_once("\" cause=")?.0.to_owned())
    });
    let message = error["data"]["message"].as_str().or(error["name"].as_str()).unwrap_or("the turn failed");
    logged.unwrap_or_else(|| match error["data"]["statusCode"].as_u64() {
        Some(status) => format!("status {status}: {message}"),
        None => message.to_owned(),
    })
}

fn usage(step: &Value) -> Option<Usage> {
    let (tokens, cache) = (&step["tokens"], &step["tokens"]["cache"]);
    let reported = Usage {
        input_tokens: tokens["input"].as_u64()?,
        output_tokens: sum([&tokens["output"], &tokens["reasoning"]]),
        cached_input_tokens: cache["read"].as_u64(),
        total_tokens: sum([&tokens["input"], &tokens["output"], &tokens["reasoning"], &cache["read"], &cache["write"]]),
        // It prints 0 for a model whose price it does not know.
        cost_usd: step["cost"].as_f64().filter(|cost| *cost > 0.0),
    };
    (reported.total_tokens > 0).then_some(reported)
}
