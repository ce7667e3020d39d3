//! Codex CLI.

use std::ffi::OsStr;

use serde_json::Value;

use super::events::{Events, RESUMED, sum, text};
use super::{Adapter, AgentError, AgentRequest, Invocation, Logs, Role, Transcript};
use crate::hint::command;
use crate::model::Usage;

pub const ADAPTER: Adapter = Adapter { sign_in: || command!("codex login"), invocation, read };

fn invocation(request: &AgentRequest) -> Result<Invocation, AgentError> {
    // No flag keeps a project's skills out, and a `$name` in the diff would load one: so Codex starts outside.
    let invocation = Invocation::new(request.scratch, request.brief_from_outside(request.checkout))
        .args(["exec", "--json", "--ephemeral", "--skip-git-repo-check"])
        // `--config` is deprecated, but these keys have no flag, and a profile would have to be written into the
        // user's Codex home. `--disable multi_agent` leaves the subagent tools in place.
        .args(["--config=project_doc_max_bytes=0", "--config=agents.enabled=false"])
        // Nothing can ask its way out of the sandbox.
        .args(["--config=approval_policy=\"never\""])
        .option("--model", request.agent.model.as_deref())
        .option("--config=model_reasoning_effort", request.agent.effort.as_deref());
    // With no prompt among its arguments, Codex reads stdin.
    Ok(match request.role {
        // An `allow` rule runs its command outside the sandbox, and apps and plugins can post comments.
        Role::Reviewer(_) => {
            invocation.args(["--sandbox=read-only", "--ignore-rules", "--disable=apps", "--disable=plugins"])
        }
        Role::Fixer => {
            invocation.args(["--sandbox=workspace-write"]).args([OsStr::new("--add-dir"), request.checkout.as_ref()])
        }
    })
}

/// Codex does not say which model answered.
fn read(events: Events, _: &Logs) -> Transcript {
    let mut transcript = Transcript::default();
    let mut message = String::new();
    let mut after_message = false;
    for event in events {
        let is_message = text(&event["type"]) == "item.completed" && text(&event["item"]["type"]) == "agent_message";
        match text(&event["type"]) {
            _ if is_message => message = text(&event["item"]["text"]).to_owned(),
            // Codex reconnects, and the model goes on from a message that it takes to be delivered.
            "error" if after_message => transcript.error = Some(format!("{RESUMED}: {}", text(&event["message"]))),
            "turn.failed" => transcript.error = Some(text(&event["error"]["message"]).to_owned()),
            "turn.completed" => {
                transcript.reply = Some(std::mem::take(&mut message));
                transcript.usage = usage(&event["usage"]);
            }
            _ => {}
        }
        after_message = is_message;
    }
    transcript
}

fn usage(usage: &Value) -> Option<Usage> {
    let reported = Usage {
        input_tokens: usage["input_tokens"].as_u64()?,
        output_tokens: usage["output_tokens"].as_u64()?,
        cached_input_tokens: usage["cached_input_tokens"].as_u64(),
        total_tokens: sum([&usage["input_tokens"], &usage["output_tokens"]]),
        cost_usd: None,
    };
    // Codex prints zeros where the provider gave no counts.
    (reported.total_tokens > 0).then_some(reported)
}
