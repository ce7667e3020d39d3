//! OpenCode.

use serde_json::{Value, json};

use super::events::{Events, RESUMED, stopped_early, sum, text};
use super::{Adapter, AgentError, AgentRequest, Invocation, Logs, Role, Transcript};
use crate::hint::command;
use crate::model::Usage;

pub const ADAPTER: Adapter = Adapter { sign_in: || command!("opencode auth login"), invocation, read };

const AGENT: &str = "review-loop";
const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

fn invocation(request: &AgentRequest) -> Result<Invocation, AgentError> {
    // Even without the project's config, it loads the `AGENTS.md` beside each file that it reads under its directory.
    Ok(Invocation::new(request.scratch, request.brief_from_outside(request.checkout))
        // Given no title, it spends a request on making one.
        .args(["run", "--format=json", "--title=git review-loop"])
        .args(["--print-logs", "--log-level=ERROR"])
        .option("--agent", Some(AGENT))
        .env(INLINE_CONFIG, config(request, std::env::var(INLINE_CONFIG).ok().as_deref()).to_string())
        .env("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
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
    let mut stop = None;
    for event in events {
        let part = &event["part"];
        match text(&event["type"]) {
            "step_start" => {
                if !step.is_empty() && stop.as_deref() != Some("tool-calls") {
                    transcript.error = Some(RESUMED.into());
                }
                (step, stop) = (Vec::new(), None);
            }
            "text" => step.push(text(&part["text"]).to_owned()),
            "step_finish" => {
                stop = Some(text(&part["reason"]).to_owned());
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
