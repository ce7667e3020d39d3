//! Asks a program for a reply: any command, or an agent through its adapter.
//!
//! An adapter turns a brief into an [`Invocation`], and the agent's events into a [`Transcript`]. A reply counts only
//! if the turn finished and the agent exited with 0.
//!
//! To add an agent, give it an [`AgentKind`] in `config/program.rs`, and a file here that `adapter` names.

mod claude;
mod claude_settings;
mod codex;
mod error;
mod events;
mod gemini;
mod opencode;
mod sandbox;

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

use crate::config::{Agent, AgentKind, Pipeline, Program};
use crate::hint::Hint;
use crate::loops::nesting::WORKTREE;
use crate::model::Usage;
use crate::process;
use crate::process::{CaptureMode, ExitReason, Finished, RunOptions};
use crate::util::decode_lossy;
pub use error::AgentError;
use events::Events;
pub use sandbox::Sandbox;

pub const MAX_REPLY: usize = 4 << 20;
/// An agent's events repeat every file that it read, so they get more room than its reply.
const MAX_EVENTS: usize = 32 << 20;
const QUERY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy)]
pub enum Role<'a> {
    /// With its name.
    Reviewer(&'a str),
    Fixer,
}

/// Model and usage are as the agent reported them, on failure too.
#[derive(Debug)]
pub struct AgentResponse {
    pub reply: Result<String, AgentError>,
    /// The stderr of a command that succeeded. An error carries its own.
    pub log: String,
    pub model: Option<String>,
    pub usage: Option<Usage>,
}

/// Gives `brief` to `program`, to work on the checkout at `options.dir`.
pub fn ask(program: &Program, role: Role, brief: &str, options: &RunOptions) -> AgentResponse {
    ask_with_schema(program, role, brief, None, options)
}

/// The same, and an agent that can be held to a JSON Schema is held to this one.
pub fn ask_with_schema(
    program: &Program,
    role: Role,
    brief: &str,
    schema: Option<&Value>,
    options: &RunOptions,
) -> AgentResponse {
    let without_usage = |reply, log| AgentResponse { reply, log, model: None, usage: None };
    match program {
        Program::Command(pipeline) => match ask_command(pipeline, role, brief, options) {
            Ok((reply, log)) => without_usage(Ok(reply), log),
            Err(error) => without_usage(Err(error), String::new()),
        },
        Program::Agent(agent) => ask_agent(agent, role, brief, schema, options)
            .unwrap_or_else(|error| without_usage(Err(error), String::new())),
    }
}

/// What would keep the agent from working in the project at `top`, or else what is known of its account. No model is
/// asked.
pub fn examine(agent: &Agent, top: &Path) -> Result<Option<String>, AgentError> {
    let scratch = scratch()?;
    let request = AgentRequest {
        agent,
        role: Role::Fixer,
        brief: "",
        schema: None,
        checkout: top,
        scratch: scratch.path(),
        worktree: Some(top),
    };
    (adapter(agent.kind).examine)(&request)
}

/// The most bytes of diff that `program` takes in one brief.
pub fn diff_limit(program: &Program) -> usize {
    match program {
        Program::Agent(Agent { kind: AgentKind::Codex, .. }) => codex::DIFF_LIMIT,
        Program::Agent(_) | Program::Command(_) => usize::MAX,
    }
}

/// Whether the agent's program is on the `PATH`.
pub fn installed(kind: AgentKind) -> bool {
    which::which(kind.to_string()).is_ok()
}

struct Adapter {
    sign_in: fn() -> Hint,
    examine: fn(&AgentRequest) -> Result<Option<String>, AgentError>,
    invocation: fn(&AgentRequest) -> Result<Invocation, AgentError>,
    read: fn(Events, &Logs) -> Transcript,
}

fn adapter(kind: AgentKind) -> &'static Adapter {
    match kind {
        AgentKind::Codex => &codex::ADAPTER,
        AgentKind::Claude => &claude::ADAPTER,
        AgentKind::Gemini => &gemini::ADAPTER,
        AgentKind::Opencode => &opencode::ADAPTER,
    }
}

struct AgentRequest<'a> {
    agent: &'a Agent,
    role: Role<'a>,
    brief: &'a str,
    schema: Option<&'a Value>,
    checkout: &'a Path,
    /// Empty, private and removed afterwards. An agent that starts here finds none of the checkout's settings.
    scratch: &'a Path,
    /// Where the user would start this agent themselves.
    worktree: Option<&'a Path>,
}

impl AgentRequest<'_> {
    /// Writes a file for the agent, and gives its path.
    fn write(&self, name: &str, content: &Value) -> Result<String, AgentError> {
        let file = self.scratch.join(name);
        fs::write(&file, content.to_string()).map_err(AgentError::no_scratch)?;
        Ok(file.to_string_lossy().into_owned())
    }

    /// Runs a command of the agent's that tells of its set-up.
    fn run(&self, args: &[&str]) -> Finished {
        let env = vec![("PWD".into(), self.scratch.into()), (opencode::NO_PROJECT_CONFIG.into(), "1".into())];
        let options = RunOptions { dir: self.scratch.to_owned(), env, timeout: QUERY_TIMEOUT };
        let command = [self.agent.kind.to_string().into()].into_iter().chain(args.iter().map(Into::into)).collect();
        process::run(&[command], b"", &options, CaptureMode::Stdout(MAX_REPLY))
    }

    /// The same, for one that answers in JSON.
    fn query(&self, args: &[&str]) -> Result<Value, AgentError> {
        let finished = self.run(args);
        // The answer can hold keys, so it stays out of the error.
        serde_json::from_slice(&finished.stdout).map_err(|_| {
            let cause = finished.end.succeeded().then(|| format!("`{}` did not answer in JSON", args.join(" ")));
            AgentError::of_agent(self.agent.kind, self.role, cause, &Finished { stdout: Vec::new(), ..finished })
        })
    }

    /// The brief for an agent that starts outside `repository`.
    fn brief_from_outside(&self, repository: &Path) -> String {
        include_str!("outside.md").replace("{repository}", &repository.to_string_lossy()) + "\n" + self.brief
    }
}

/// How to start an agent. The user's own `args` follow these.
struct Invocation {
    dir: PathBuf,
    args: Vec<OsString>,
    /// Follows even the user's.
    last_arg: Option<String>,
    env: Vec<(&'static str, OsString)>,
    stdin: String,
}

impl Invocation {
    fn new(dir: &Path, stdin: String) -> Self {
        Invocation { dir: dir.to_owned(), args: Vec::new(), last_arg: None, env: Vec::new(), stdin }
    }

    fn args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// `FLAG=VALUE` as one word, so that a value is never taken for a flag.
    fn option(self, flag: &str, value: Option<&str>) -> Self {
        self.args(value.map(|value| format!("{flag}={value}")))
    }

    fn env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }
}

/// What an agent left beside its events.
struct Logs<'a> {
    stderr: &'a [u8],
    scratch: &'a Path,
}

/// What an agent's events say.
#[derive(Debug, Default)]
struct Transcript {
    /// The reply, once the turn has ended.
    reply: Option<String>,
    /// Why the turn failed. It outweighs any reply.
    error: Option<String>,
    model: Option<String>,
    usage: Option<Usage>,
}

/// Its stdout and its stderr.
fn ask_command(
    pipeline: &Pipeline,
    role: Role,
    brief: &str,
    options: &RunOptions,
) -> Result<(String, String), AgentError> {
    let finished = process::run(&pipeline.os(), brief.as_bytes(), options, CaptureMode::Stdout(MAX_REPLY));
    if finished.end != ExitReason::Exited(0) {
        return Err(AgentError::of_command(role, &finished));
    }
    Ok((decode_lossy(&finished.stdout), decode_lossy(&finished.stderr)))
}

/// The value of the last of these flags, as `FLAG VALUE` or `FLAG=VALUE`.
fn last_option<'a>(args: &'a [String], flags: &[&str]) -> Option<&'a str> {
    args.iter().enumerate().rev().find_map(|(at, arg)| match arg.split_once('=') {
        Some((flag, value)) => flags.contains(&flag).then_some(value),
        None => args.get(at + 1).filter(|_| flags.contains(&arg.as_str())).map(String::as_str),
    })
}

/// The text of one of an agent's settings files. Empty if there is none, or only a sandbox's device in its place.
fn settings_text(file: &Path) -> Result<String, AgentError> {
    let bytes = if file.is_file() { fs::read(file) } else { Ok(Vec::new()) };
    let unreadable =
        |error| AgentError::before_start(format!("cannot read {}: {error}", file.display()), "make it readable");
    Ok(decode_lossy(&bytes.map_err(unreadable)?))
}

fn scratch() -> Result<TempDir, AgentError> {
    let private = Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("review-loop-agent-").permissions(private).tempdir().map_err(AgentError::no_scratch)
}

fn ask_agent(
    agent: &Agent,
    role: Role,
    brief: &str,
    schema: Option<&Value>,
    options: &RunOptions,
) -> Result<AgentResponse, AgentError> {
    let adapter = adapter(agent.kind);
    let scratch = scratch()?;
    // Agents compare real paths when they decide what may be read or written.
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let worktree = options.env.iter().find(|(name, _)| name == WORKTREE).map(|(_, top)| Path::new(top));
    let (checkout, scratch) = (&real(&options.dir), &real(scratch.path()));
    let request = AgentRequest { agent, role, brief, schema, checkout, scratch, worktree };
    let invocation = (adapter.invocation)(&request)?.args(&agent.args);

    let mut env = options.env.clone();
    // OpenCode believes `PWD` over its real working directory.
    env.push(("PWD".into(), invocation.dir.clone().into()));
    env.extend(invocation.env.into_iter().map(|(name, value)| (name.into(), value)));
    let options = RunOptions { dir: invocation.dir, env, timeout: options.timeout };
    let args = invocation.args.into_iter().chain(invocation.last_arg.map(Into::into));
    let command = [agent.kind.to_string().into()].into_iter().chain(args).collect();
    let finished = process::run(&[command], invocation.stdin.as_bytes(), &options, CaptureMode::Stdout(MAX_EVENTS));

    let logs = Logs { stderr: &finished.stderr, scratch: request.scratch };
    let Transcript { reply, error, model, usage } =
        events::read(&finished.stdout, |events| (adapter.read)(events, &logs));
    let said = reply.clone().unwrap_or_default();
    let fail = |error| Err(AgentError { said, ..AgentError::of_agent(agent.kind, role, error, &finished) });
    let reply = match (reply, error) {
        (Some(reply), None) if reply.len() > MAX_REPLY => fail(Some(format!("a reply over {} MB", MAX_REPLY >> 20))),
        (Some(reply), None) if finished.end == ExitReason::Exited(0) => Ok(reply),
        (_, error) => fail(error),
    };
    Ok(AgentResponse { reply, log: String::new(), model, usage })
}
