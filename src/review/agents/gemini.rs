//! Gemini CLI.

use std::io;

use serde_json::Value;

use super::events::text;
use super::{Adapter, Call, Role, Task, Transcript};
use crate::model::Usage;

pub const ADAPTER: Adapter = Adapter { package: "@google/gemini-cli", sign_in: "gemini", call, read };

fn call(task: &Task) -> io::Result<Call> {
    let call = Call::new(task.scratch, task.brief_from_outside())
        .args(["--output-format=stream-json", "--skip-trust"])
        .option("--model", task.agent.model.as_deref());
    Ok(match task.role {
        Role::Reviewer => call.args(["--approval-mode=default"]),
        Role::Fixer => call.args(["--approval-mode=auto_edit"]).option("--include-directories", task.checkout.to_str()),
    })
}

fn read(events: &mut dyn Iterator<Item = Value>) -> Transcript {
    let mut transcript = Transcript::default();
    let mut message = String::new();
    for event in events {
        match text(&event["type"]) {
            "message" if event["role"] == "assistant" => message.push_str(text(&event["content"])),
            "tool_use" => message.clear(),
            // Its warnings end the turn too: a loop was detected, or a hook blocked it.
            "error" => transcript.error = Some(text(&event["message"]).to_owned()),
            "result" => {
                if event["status"] == "success" {
                    transcript.reply = Some(std::mem::take(&mut message));
                } else if let Some(error) = event["error"]["message"].as_str() {
                    transcript.error = Some(error.to_owned());
                }
                transcript.model = model(&event["stats"]);
                transcript.usage = usage(&event["stats"]);
            }
            _ => {}
        }
    }
    transcript
}

/// Gemini may route a turn through several models: all that wrote something are named.
fn model(stats: &Value) -> Option<String> {
    let wrote = stats["models"].as_object()?.iter().filter(|(_, counts)| counts["output_tokens"].as_u64() > Some(0));
    wrote.map(|(name, _)| name.clone()).reduce(|all, name| format!("{all}, {name}"))
}

fn usage(stats: &Value) -> Option<Usage> {
    let reported = Usage {
        input_tokens: stats["input_tokens"].as_u64()?,
        output_tokens: stats["output_tokens"].as_u64()?,
        cached_input_tokens: stats["cached"].as_u64(),
        total_tokens: stats["total_tokens"].as_u64()?,
        cost_usd: None,
    };
    (reported.total_tokens > 0).then_some(reported)
}
