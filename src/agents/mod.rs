//! Asks a program for a reply: any command, or an agent through its adapter.
//!
//! An adapter turns a brief into an [`Invocation`], and the agent's events into a [`Transcript`]. A reply counts only
//! if the turn finished and the agent exited with 0.
//!
//! To add an agent, give it an [`AgentKind`] in `config/program.rs`, and a file here that `adapter` names.

mod claude;
mod codex;
mod error;
mod events;
mod gemini;
mod opencode;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::config::{Agent, AgentKind, Pipeline, Program};
use crate::hint::Command;
use crate::model::Usage;
use crate::process;
use crate::process::{CaptureMode, ExitReason, RunOptions};
use crate::util::decode_lossy;
pub use error::AgentError;
use events::Events;

pub const MAX_REPLY: usize = 4 << 20;
/// An agent's events repeat every file that it read, so they get more room than its reply.
const MAX_EVENTS: usize = 32 << 20;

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
    let without_usage = |reply, log| AgentResponse { reply, log, model: None, usage: None };
    match program {
        Program::Command(pipeline) => match ask_command(pipeline, role, brief, options) {
            Ok((reply, log)) => without_usage(Ok(reply), log),
            Err(error) => without_usage(Err(error), String::new()),
        },
        Program::Agent(agent) => {
            ask_agent(agent, role, brief, options).unwrap_or_else(|error| without_usage(Err(error), String::new()))
        }
    }
}

/// Whether the agent's program is on the `PATH`.
pub fn installed(kind: AgentKind) -> bool {
    which::which(kind.to_string()).is_ok()
}

struct Adapter {
    sign_in: fn() -> Command,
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
    checkout: &'a Path,
    /// Empty, private and removed afterwards. An agent that starts here finds none of the checkout's settings.
    scratch: &'a Path,
}

impl AgentRequest<'_> {
    /// The brief for an agent that starts outside `repository`.
    fn brief_from_outside(&self, repository: &Path) -> String {
        include_str!("outside.md").replace("{repository}", &repository.to_string_lossy()) + "\n" + self.brief
    }
}

/// How to start an agent. The user's own `args` follow these.
struct Invocation {
    dir: PathBuf,
    args: Vec<OsString>,
    env: Vec<(&'static str, OsString)>,
    stdin: String,
}

impl Invocation {
    fn new(dir: &Path, stdin: String) -> Self {
        Invocation { dir: dir.to_owned(), args: Vec::new(), env: Vec::new(), stdin }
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

fn ask_agent(agent: &Agent, role: Role, brief: &str, options: &RunOptions) -> Result<AgentResponse, AgentError> {
    let adapter = adapter(agent.kind);
    let scratch = tempfile::Builder::new().prefix("review-loop-agent-").tempdir().map_err(AgentError::no_scratch)?;
    // Agents compare real paths when they decide what may be read or written.
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let request = AgentRequest { agent, role, brief, checkout: &real(&options.dir), scratch: &real(scratch.path()) };
    let invocation = (adapter.invocation)(&request)?.args(&agent.args);

    let mut env = options.env.clone();
    // OpenCode believes `PWD` over its real working directory.
    env.push(("PWD".into(), invocation.dir.clone().into()));
    env.extend(invocation.env.into_iter().map(|(name, value)| (name.into(), value)));
    let options = RunOptions { dir: invocation.dir, env, timeout: options.timeout };
    let command = [agent.kind.to_string().into()].into_iter().chain(invocation.args).collect();
    let finished = process::run(&[command], invocation.stdin.as_bytes(), &options, CaptureMode::Stdout(MAX_EVENTS));

    let logs = Logs { stderr: &finished.stderr, scratch: request.scratch };
    let Transcript { reply, error, model, usage } =
        events::read(&finished.stdout, |events| (adapter.read)(events, &logs));
    let fail = |error| Err(AgentError::of_agent(agent.kind, role, error, &finished));
    let reply = match (reply, error) {
        (Some(reply), None) if reply.len() > MAX_REPLY => fail(Some(format!("a reply over {} MB", MAX_REPLY >> 20))),
        (Some(reply), None) if finished.end == ExitReason::Exited(0) => Ok(reply),
        (_, error) => fail(error),
    };
    Ok(AgentResponse { reply, log: String::new(), model, usage })
}
