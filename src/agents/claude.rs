//! Claude Code.

use serde_json::Value;

use super::claude_settings::Settings;
use super::events::{Events, RESUMED, stopped_early, sum, text};
use super::{Adapter, AgentError, AgentRequest, Invocation, Logs, Role, Transcript};
use crate::hint::{Hint, command, hint};
use crate::model::Usage;
use crate::reply::schema;

pub const ADAPTER: Adapter = Adapter { sign_in, examine, invocation, read };

/// The tool that takes a reply to a schema.
const REPLY_TOOL: &str = "StructuredOutput";
/// Starts what Claude Code tells a model that ended its turn without calling that tool.
const REMINDER: &str = "[structured-output-enforce]";

fn sign_in() -> Hint {
    let driven = std::env::var_os("CLAUDECODE")
        .map(|_| ", as Claude Code does not pass CLAUDE_CODE_OAUTH_TOKEN on to the commands that it runs");
    hint!("sign in with ", command!("claude auth login"), driven)
}

fn examine(request: &AgentRequest) -> Result<Option<String>, AgentError> {
    let settings = settings(request)?;
    let flag = format!("--settings={}", write_settings(request, &settings.added)?);
    let status = request.query(&[&flag, "--setting-sources=user", "auth", "status"]).unwrap_or_default();
    if status["loggedIn"] == false {
        return Err(AgentError::before_start("claude is not signed in", sign_in()));
    }
    let account = ["authMethod", "email", "orgName"].into_iter().filter_map(|key| status[key].as_str());
    Ok(Some(account.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty()).map(|it| format!("signed in by {it}")))
}

fn settings(request: &AgentRequest) -> Result<Settings, AgentError> {
    Settings::load(&request.agent.args, request.checkout, request.worktree)
}

/// In a file, as they may hold a key, and anyone can list a process's arguments.
fn write_settings(request: &AgentRequest, settings: &Value) -> Result<String, AgentError> {
    request.write("settings.json", settings)
}

fn invocation(request: &AgentRequest) -> Result<Invocation, AgentError> {
    let (permissions, settings) = match request.role {
        // With no rule that allows more, only commands that read will run, such as `git show`. `--restricted` drops
        // the user's rules, and with them all their settings.
        Role::Reviewer(_) => (
            ["--tools=Read,Grep,Glob,Bash", "--permission-mode=dontAsk", "--restricted"],
            settings(request)?.for_reviewer(),
        ),
        // Commands run as far as the user's own permission rules allow.
        Role::Fixer => (
            ["--tools=Read,Grep,Glob,Edit,Write,Bash", "--permission-mode=acceptEdits", "--setting-sources=user"],
            settings(request)?.added,
        ),
    };
    let invocation = Invocation::new(request.checkout, request.brief.to_owned())
        // Plain `json` does not show that a reply was resumed.
        .args(["--print", "--output-format=stream-json", "--verbose", "--no-session-persistence"])
        .args(["--safe-mode", "--strict-mcp-config"])
        // Else an `@path` in the diff sends that file to the model, from anywhere on the disk.
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .args(permissions)
        .option("--json-schema", request.schema.map(Value::to_string).as_deref())
        .option("--model", request.agent.model.as_deref())
        .option("--effort", request.agent.effort.as_deref());
    Ok(Invocation { last_arg: Some(format!("--settings={}", write_settings(request, &settings)?)), ..invocation })
}

fn read(events: Events, _: &Logs) -> Transcript {
    let mut transcript = Transcript::default();
    let mut after_text = false;
    // Under a schema the model may answer several times. The first `settled` of these cannot be mere progress.
    let (mut answers, mut settled) = (Vec::new(), 0);
    for event in events {
        let message = &event["message"];
        match text(&event["type"]) {
            "assistant" => {
                // Claude Code words its own errors as messages of the model `<synthetic>`.
                if let Some(model) = message["model"].as_str().filter(|model| !model.starts_with('<')) {
                    transcript.model = Some(model.to_owned());
                }
                for block in message["content"].as_array().into_iter().flatten() {
                    match text(&block["type"]) {
                        "text" => {
                            after_text = true;
                            answers.push(text(&block["text"]).to_owned());
                        }
                        "tool_use" if block["name"] == REPLY_TOOL => {
                            answers.push(block["input"].to_string());
                            settled = answers.len();
                        }
                        "tool_use" => answers.truncate(settled),
                        _ => {}
                    }
                }
            }
            "user" => {
                if after_text && event["isSynthetic"] == true {
                    if text(&message["content"][0]["text"]).starts_with(REMINDER) {
                        settled = answers.len();
                    } else {
                        // After a token limit or a broken stream it tells the model to go on, and `result` is only
                        // the rest.
                        transcript.error = Some(RESUMED.into());
                    }
                }
                after_text = false;
            }
            "result" => {
                transcript.usage = usage(&event);
                transcript.reply = match &event["structured_output"] {
                    Value::Null if settled == 0 => event["result"].as_str().map(str::to_owned),
                    last => Some(whole_reply(&answers, last)),
                };
                transcript.error = error(&event).or(transcript.error);
            }
            _ => {}
        }
    }
    transcript
}

/// Claude Code reports only the last answer. A model that objects in prose, or in JSON that does not fit, and then
/// passes the change has not approved it.
fn whole_reply(answers: &[String], last: &Value) -> String {
    let is_repeated = |answer: &str| {
        let json = answer.trim().trim_matches('`').trim_start_matches("json");
        serde_json::from_str(json).is_ok_and(|earlier| schema::repeats(last, &earlier))
    };
    let earlier = answers.iter().filter(|answer| !is_repeated(answer)).cloned();
    earlier.chain((!last.is_null()).then(|| last.to_string())).collect::<Vec<_>>().join("\n\n")
}

fn error(result: &Value) -> Option<String> {
    // An API error has the subtype `success`.
    if result["is_error"] != false || result["subtype"] != "success" {
        let messages = [&result["result"], &result["errors"][0], &result["subtype"]];
        return Some(messages.into_iter().find_map(Value::as_str).unwrap_or("the turn failed").to_owned());
    }
    match result["stop_reason"].as_str() {
        None | Some("end_turn" | "stop_sequence") => None,
        Some("tool_use") if result["structured_output"].is_object() => None,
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
