//! Claude Code.

use serde_json::Value;

use super::events::{Events, RESUMED, stopped_early, sum, text};
use super::{Adapter, AgentError, AgentRequest, Invocation, Logs, Role, Transcript};
use crate::hint::command;
use crate::model::Usage;

pub const ADAPTER: Adapter = Adapter { sign_in: || command!("claude auth login"), invocation, read };

fn invocation(request: &AgentRequest) -> Result<Invocation, AgentError> {
    let permissions = match request.role {
        Role::Reviewer(_) => ["--tools=Read,Grep,Glob", "--permission-mode=dontAsk"],
        // Commands run as far as the user's own permission rules allow.
        Role::Fixer => ["--tools=Read,Grep,Glob,Edit,Write,Bash", "--permission-mode=acceptEdits"],
    };
    Ok(Invocation::new(request.checkout, request.brief.to_owned())
        // Plain `json` does not show that a reply was resumed.
        .args(["--print", "--output-format=stream-json", "--verbose", "--no-session-persistence"])
        .args(["--safe-mode", "--setting-sources=user", "--strict-mcp-config"])
        // Else an `@path` in the diff sends that file to the model, from anywhere on the disk.
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .args(permissions)
        .option("--model", request.agent.model.as_deref())
        .option("--effort", request.agent.effort.as_deref()))
}

fn read(events: Events, _: &Logs) -> Transcript {
    let mut transcript = Transcript::default();
    let mut after_text = false;
    for event in events {
        match text(&event["type"]) {
            "assistant" => {
                let message = &event["message"];
                // Claude Code words its own errors as messages of the model `<synthetic>`.
                if let Some(model) = message["model"].as_str().filter(|model| !model.starts_with('<')) {
                    transcript.model = Some(model.to_owned());
                }
                after_text |= text(&message["content"][0]["type"]) == "text";
            }
            "user" => {
                // After a token limit or a broken stream it tells the model to go on, and `result` is only the rest.
                if after_text && event["isSynthetic"] == true {
                    transcript.error = Some(RESUMED.into());
                }
                after_text = false;
            }
            "result" => {
                transcript.usage = usage(&event);
                transcript.reply = event["result"].as_str().map(str::to_owned);
                transcript.error = error(&event).or(transcript.error);
            }
            _ => {}
        }
    }
    transcript
}

fn error(result: &Value) -> Option<String> {
    // An API error has the subtype `success`.
    if result["is_error"] != false || result["subtype"] != "success" {
        let messages = [&result["result"], &result["errors"][0], &result["subtype"]];
        return Some(messages.into_iter().find_map(Value::as_str).unwrap_or("the turn failed").to_owned());
    }
    match result["stop_reason"].as_str() {
        None | Some("end_turn" | "stop_sequence") => None,
        Some(reason) => Some(stopped_early(reason)),
    }
}

fn usage(result: &Value) -> Option<Usage> {
    let usage = &result["usage"];
    let parts = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
    let reported = Usage {
        input_tokens: usage["input_tokens"].as_u64()?,
        output_tokens: usage["output_tokens"].as_u64()?,
        cached_input_tokens: usage["cache_read_input_tokens"].as_u64(),
        total_tokens: sum(parts.map(|part| &usage[part])),
        cost_usd: result["total_cost_usd"].as_f64(),
    };
    // It prints zeros when no request got through.
    (reported.total_tokens > 0).then_some(reported)
}
