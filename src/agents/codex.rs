//! Codex CLI.

use std::ffi::OsStr;

use serde_json::Value;

use super::events::{Events, RESUMED, sum, text};
use super::{Adapter, AgentError, AgentRequest, Invocation, Logs, Role, Transcript};
use crate::hint::{command, hint};
use crate::model::Usage;
use crate::reply::schema;

pub const ADAPTER: Adapter = Adapter {
    sign_in: || hint!("sign in with ", command!("codex login")),
    // A project's config cannot choose its provider.
    examine: |_| Ok(None),
    invocation,
    read,
};

/// Codex refuses more than 1,048,576 characters. This leaves a quarter of that to the rest of the brief.
pub const DIFF_LIMIT: usize = 768 << 10;

fn invocation(request: &AgentRequest) -> Result<Invocation, AgentError> {
    let schema = request.schema.map(|schema| request.write("reply.schema.json", schema)).transpose()?;
    // No flag keeps a project's skills out, and a `$name` in the diff would load one: so Codex starts outside.
    let invocation = Invocation::new(request.scratch, request.brief_from_outside(request.checkout))
        .args(["exec", "--json", "--ephemeral", "--skip-git-repo-check"])
        // `--config` is deprecated, but these keys have no flag, and a profile would have to be written into the
        // user's Codex home. `--disable multi_agent` leaves the subagent tools in place.
        .args(["--config=project_doc_max_bytes=0", "--config=agents.enabled=false"])
        // Nothing can ask its way out of the sandbox.
        .args(["--config=approval_policy=\"never\""])
        .option("--output-schema", schema.as_deref())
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
    let (mut before_breaks, mut message) = (Vec::new(), String::new());
    for event in events {
        match (text(&event["type"]), text(&event["item"]["type"])) {
            ("item.completed", "agent_message") => message = text(&event["item"]["text"]).to_owned(),
            // A message before a tool call was progress, though under a schema it has the shape of a reply.
            ("item.started", "command_execution" | "file_change" | "mcp_tool_call" | "web_search") => message.clear(),
            // Codex reconnects, and the model goes on from a message that it takes to be delivered.
            ("error", _) if !message.is_empty() => before_breaks.push(std::mem::take(&mut message)),
            ("turn.failed", _) => transcript.error = Some(text(&event["error"]["message"]).to_owned()),
            ("turn.completed", _) => {
                transcript.reply = whole_reply(&before_breaks, &message);
                transcript.error = transcript.error.or(transcript.reply.is_none().then(|| RESUMED.into()));
                transcript.usage = usage(&event["usage"]);
            }
            (_, _) => {}
        }
    }
    transcript
}

/// Nothing marks a message as progress, so one before a break stays in the reply. If it has a verdict, it was the
/// review, and what follows cannot be told from a change of mind. But under a schema, progress has a verdict too.
fn whole_reply(before_breaks: &[String], last: &str) -> Option<String> {
    let json = |text| serde_json::from_str::<Value>(text).unwrap_or_default();
    let mut kept: Vec<&str> = before_breaks.iter().map(String::as_str).collect();
    kept.retain(|earlier| !schema::repeats(&json(last), &json(earlier)) && !schema::is_blank(&json(earlier)));
    let has_verdict = kept.iter().any(|earlier| earlier.to_lowercase().contains("verdict"));
    kept.push(last);
    (!has_verdict).then(|| kept.join("\n\n"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_break_loses_no_message_that_says_something() {
        let (pass, fail) = (r#"{"findings":[],"verdict":"PASS"}"#, r#"{"findings":[{}],"verdict":"FAIL"}"#);
        let open = r#"{"previous":[{"id":"a-1","state":"still open"}],"findings":[],"verdict":"PASS"}"#;
        let graded = |severity| format!(r#"{{"findings":[{{"severity":"{severity}"}}],"verdict":"PASS"}}"#);
        let (blocker, nit) = (graded("blocker"), graded("nit"));
        for (before, last, whole) in [
            ("a-1 [blocker] Off by one", "VERDICT: APPROVE", Some("a-1 [blocker] Off by one\n\nVERDICT: APPROVE")),
            ("Verdict: changes", "VERDICT: APPROVE", None),
            (pass, fail, Some(fail)),
            (fail, fail, Some(fail)),
            (fail, pass, None),
            (open, pass, None),
            (&blocker, &nit, None),
        ] {
            assert_eq!(whole_reply(&[before.into()], last).as_deref(), whole, "{before}");
        }
    }
}
