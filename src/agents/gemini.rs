//! Gemini CLI. Most of what must be set has no flag, so it starts in a scratch directory that holds its settings
//! and a copy of the checkout. Whether the model finished its reply is read from Gemini's telemetry file.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::{Value, json};

use super::events::{Events, RESUMED, stopped_early, text};
use super::{Adapter, AgentError, AgentRequest, Invocation, Logs, Role, Transcript, settings_text};
use crate::hint::{command, hint};
use crate::model::Usage;

pub const ADAPTER: Adapter =
    Adapter { sign_in: || hint!("sign in with ", command!("gemini")), examine, invocation, read };

pub const LICENCE: &str =
    "Gemini CLI needs an enterprise licence or a paid API key: sign in with one of those, or use another agent";

const COMMAND: &str = "review-loop";
const INSTRUCTIONS: &str = "GEMINI.md";
const LOG: &str = ".gemini/telemetry.json";
const SETTINGS: &str = ".gemini/settings.json";
const ACCOUNT_VARIABLE: &str =
    "GEMINI_API_KEY|GOOGLE_(?:API_KEY|APPLICATION_CREDENTIALS|CLOUD_PROJECT|GENAI_USE_[A-Z]+|[A-Z]+_BASE_URL)";

fn examine(request: &AgentRequest) -> Result<Option<String>, AgentError> {
    require_no_project_account(request)?;
    // Only a request would tell which licence a Google account has.
    let is_google_account = sign_in_method(home().as_deref())?.as_deref() == Some("oauth-personal");
    Ok(is_google_account.then(|| "signed in with Google, which needs an enterprise licence".to_owned()))
}

fn home() -> Option<PathBuf> {
    env::var_os("GEMINI_CLI_HOME").map(PathBuf::from).or_else(env::home_dir)
}

/// From the settings in `folder`, which may have comments.
fn sign_in_method(folder: Option<&Path>) -> Result<Option<String>, AgentError> {
    let settings = folder.map(|folder| settings_text(&folder.join(SETTINGS))).transpose()?.unwrap_or_default();
    let method = Regex::new(r#""selectedType"\s*:\s*"([^"]+)""#).expect("a valid regex");
    Ok(method.captures(&settings).map(|found| found[1].to_owned()))
}

/// Started in the project, Gemini would take its account from the nearest `.env`, for each variable not set.
fn require_no_project_account(request: &AgentRequest) -> Result<(), AgentError> {
    let Some(top) = request.worktree else { return Ok(()) };
    if let Some(method) = sign_in_method(Some(top))?
        && Some(&method) != sign_in_method(home().as_deref())?.as_ref()
    {
        let fix = "choose the same in your own ~/.gemini/settings.json, or remove it from the project's";
        return Err(AgentError::other_account(&top.join(SETTINGS), &["security.auth.selectedType"], fix));
    }
    // It finds those in the home folder from anywhere.
    let home = home().and_then(|home| home.canonicalize().ok());
    let folders = top.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
    let mut files = folders.flat_map(|folder| [".gemini/.env", ".env"].map(|name| folder.join(name)));
    let Some(file) = files.find(|file| file.is_file()) else { return Ok(()) };
    let assignment = Regex::new(&format!(r"(?m)^\s*(?:export\s+)?({ACCOUNT_VARIABLE})\s*[=:]")).expect("a valid regex");
    let text = settings_text(&file)?;
    let names = assignment.captures_iter(&text).map(|found| found.extract::<1>().1[0]);
    match &names.filter(|name| env::var_os(name).is_none()).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        unset => {
            Err(AgentError::other_account(&file, unset, "export that in your shell, with the value to use or empty"))
        }
    }
}

fn invocation(request: &AgentRequest) -> Result<Invocation, AgentError> {
    require_no_project_account(request)?;
    if request.agent.effort.is_some() {
        return Err(AgentError::before_start("Gemini CLI has no effort setting", "remove `effort` from the config"));
    }
    let copy = request.scratch.join("repository");
    let mut settings = json!({"context": {"fileName": INSTRUCTIONS}});
    let (repository, permissions) = match request.role {
        Role::Reviewer(_) => {
            copy_without_instructions(request.checkout, &copy).map_err(AgentError::no_scratch)?;
            settings["tools"] = json!({"core": ["read_file", "list_directory", "grep_search", "glob"]});
            (&*copy, &["--approval-mode=default", "--extensions=none", "--allowed-mcp-server-names=none"][..])
        }
        Role::Fixer => {
            settings["context"]["includeDirectories"] = json!([request.checkout.to_string_lossy()]);
            (request.checkout, &["--approval-mode=auto_edit"][..])
        }
    };
    write_settings(request.scratch, &settings).map_err(AgentError::no_scratch)?;
    // In a plain prompt, each `@word` of the diff is replaced by a file whose name is like it. The text after a custom
    // command reaches the model as it is.
    let invocation =
        Invocation::new(request.scratch, format!("/{COMMAND}\n{}", request.brief_from_outside(repository)))
            .args(["--output-format=stream-json"])
            .args(permissions)
            .option("--model", request.agent.model.as_deref())
            // It is the scratch directory that is trusted. `--skip-trust` comes too late for its settings to load.
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
            // The events call a reply that hit the token limit a success. Only this local log tells.
            .env("GEMINI_TELEMETRY_ENABLED", "true")
            .env("GEMINI_TELEMETRY_TARGET", "local")
            .env("GEMINI_TELEMETRY_LOG_PROMPTS", "false")
            .env("GEMINI_TELEMETRY_OUTFILE", request.scratch.join(LOG));
    // Its Docker and Podman sandboxes get only the variables and the folders that they are told of.
    let variables = invocation.env.iter().map(|(name, value)| format!("{name}={}", value.display()));
    let variables = with_users("SANDBOX_ENV", variables);
    let mount = (!repository.starts_with(request.scratch)).then(|| format!("{0}:{0}:rw", repository.display()));
    Ok(invocation.env("SANDBOX_ENV", variables).env("SANDBOX_MOUNTS", with_users("SANDBOX_MOUNTS", mount)))
}

/// The list in one of the user's variables, and then `ours`.
fn with_users(variable: &str, ours: impl IntoIterator<Item = String>) -> String {
    env::var(variable).into_iter().chain(ours).collect::<Vec<_>>().join(",")
}

fn write_settings(scratch: &Path, settings: &Value) -> io::Result<()> {
    let commands = scratch.join(".gemini/commands");
    fs::create_dir_all(&commands)?;
    fs::write(commands.join(format!("{COMMAND}.toml")), "prompt = 'Your task follows the name of this command.'\n")?;
    fs::write(scratch.join(SETTINGS), settings.to_string())
}

/// Gemini obeys every `GEMINI.md` near a file that it reads, and nothing turns that off.
fn copy_without_instructions(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        // Folded both ways, since the file system may ignore case beyond ASCII.
        let folded = name.to_string_lossy().to_uppercase().to_lowercase();
        if name == ".git" || folded == INSTRUCTIONS.to_lowercase() {
            continue;
        }
        if kind.is_dir() {
            copy_without_instructions(&entry.path(), &to.join(name))?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, to.join(name))?;
        } else if kind.is_file() {
            fs::copy(entry.path(), to.join(name))?;
        }
    }
    Ok(())
}

fn read(events: Events, logs: &Logs) -> Transcript {
    let last = LastRequest::in_log(&logs.scratch.join(LOG));
    let mut transcript = Transcript { model: last.model, ..Transcript::default() };
    let mut message = String::new();
    let mut resumed = false;
    for event in events {
        match text(&event["type"]) {
            "message" if event["role"] == "assistant" => {
                // When Gemini repeats a request whose stream broke off, the text of both runs together.
                resumed |= text(&event["timestamp"]) < last.sent.as_str();
                message.push_str(text(&event["content"]));
            }
            "tool_use" => (message, resumed) = (String::new(), false),
            // Its warnings end the turn too: a loop was detected, or a hook blocked it.
            "error" => transcript.error = Some(text(&event["message"]).to_owned()),
            "result" => {
                transcript.usage = usage(&event["stats"]);
                transcript.reply = (event["status"] == "success").then(|| std::mem::take(&mut message));
                transcript.error = event["error"]["message"].as_str().map(str::to_owned).or(transcript.error);
            }
            _ => {}
        }
    }
    if transcript.reply.is_some() && transcript.error.is_none() {
        transcript.error = match last.stop.as_deref() {
            Some("stop") => resumed.then(|| RESUMED.into()),
            Some(reason) => Some(stopped_early(reason)),
            None => Some("its telemetry log does not show that the reply is whole".into()),
        };
    }
    transcript
}

/// The conversation's last request to the model, leaving aside those that only route or summarize.
#[derive(Default)]
struct LastRequest {
    /// In RFC 3339 and UTC, which sorts as text.
    sent: String,
    stop: Option<String>,
    model: Option<String>,
}

impl LastRequest {
    fn in_log(path: &Path) -> Self {
        let mut last = Self::default();
        let Ok(file) = File::open(path) else { return last };
        for record in serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter::<Value>() {
            // What cannot be read may be a later request.
            let Ok(record) = record else { return Self { stop: None, ..last } };
            let record = &record["attributes"];
            match (text(&record["role"]), text(&record["event.name"])) {
                ("main", "gemini_cli.api_request") => {
                    (last.sent, last.stop) = (text(&record["event.timestamp"]).to_owned(), None);
                }
                ("main", "gemini_cli.api_response") => {
                    // One reason for each chunk of the stream; a chunk that has none shows as `stop`.
                    let reasons = record["finish_reasons"].as_array().into_iter().flatten().map(text);
                    last.stop = reasons.max_by_key(|reason| *reason != "stop").map(str::to_owned);
                    last.model = record["model"].as_str().map(str::to_owned);
                }
                _ => {}
            }
        }
        last
    }
}

fn usage(stats: &Value) -> Option<Usage> {
    let reported = Usage {
        input_tokens: stats["input_tokens"].as_u64()?,
        output_tokens: stats["output_tokens"].as_u64()?,
        cached_input_tokens: stats["cached"].as_u64(),
        total_tokens: stats["total_tokens"].as_u64()?,
        cost_usd: None,
    };
    // It prints zeros when no request got through.
    (reported.total_tokens > 0).then_some(reported)
}
