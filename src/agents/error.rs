//! Why there is no reply, and what to do about it.

use std::io;
use std::path::Path;

use regex::Regex;

use super::{Role, Sandbox, adapter};
use crate::config::AgentKind;
use crate::hint::{Hint, command, hint, tool};
use crate::process::{ExitReason, Finished};
use crate::util::decode_lossy;

const CAUSE_LINES: usize = 5;
const CAUSE_BYTES: usize = 2000;
const OUTPUT_BYTES: usize = 32 << 10;

#[derive(Debug, Default)]
pub struct AgentError {
    /// The agent's own message; or how the program ended, with the last lines of its stderr.
    pub cause: String,
    /// The next step.
    pub hint: Option<Hint>,
    /// The end of what it printed, on both streams.
    pub output: String,
    /// What would have been its reply, had it not failed.
    pub said: String,
    /// The tool ended it, for an interrupt or for printing too much, while it may have been working well.
    pub was_stopped: bool,
}

impl AgentError {
    pub(super) fn before_start(cause: impl Into<String>, hint: impl Into<Hint>) -> Self {
        AgentError { cause: cause.into(), hint: Some(hint.into()), ..Self::default() }
    }

    /// The project's `file` chooses an account or a provider with these settings, and the agent would not follow it.
    pub(super) fn other_account(file: &Path, settings: &[&str], hint: impl Into<Hint>) -> Self {
        let (file, settings) = (file.display(), settings.join(", "));
        let cause = format!(
            "nothing was sent, as it could go to another account than you expect: {file} sets {settings}, \
             and an agent gets no settings that the change could have written"
        );
        Self::before_start(cause, hint)
    }

    pub(super) fn no_scratch(error: io::Error) -> Self {
        let cause = format!("cannot set up a temporary directory for the agent: {error}");
        Self::before_start(cause, "point TMPDIR at a writable directory with free space")
    }

    pub(super) fn of_command(role: Role, finished: &Finished) -> Self {
        let cause = ending(finished);
        let hint = match finished.end {
            ExitReason::NotStarted { .. } | ExitReason::Exited(127) => {
                Some("install it, or correct `command` in the config".into())
            }
            ExitReason::TimedOut(_) => Some(raise_timeout(role)),
            ExitReason::Exited(_) => {
                (AgentErrorKind::in_message(&cause) == Some(AgentErrorKind::Quota)).then(|| quota_hint(role))
            }
            ExitReason::Signaled(_) | ExitReason::Interrupted | ExitReason::TooMuchOutput(_) => None,
        };
        AgentError { said: decode_lossy(&finished.stdout), ..Self::after(finished, cause, hint) }
    }

    /// `error` is what the agent's events gave as the reason.
    pub(super) fn of_agent(kind: AgentKind, role: Role, error: Option<String>, finished: &Finished) -> Self {
        let cause = match (&finished.end, error) {
            (ExitReason::Exited(_), Some(error)) => error[..error.floor_char_boundary(CAUSE_BYTES)].to_owned(),
            (ExitReason::Exited(0), None) => with_stderr("ended without finishing its turn".into(), finished),
            (_, Some(error)) => format!("{}, after: {}", finished.end, tail(error.as_bytes(), CAUSE_BYTES)),
            (_, None) => refused_arguments(finished).unwrap_or_else(|| ending(finished)),
        };
        let from_message = || AgentErrorKind::in_message(&cause).map(|error_kind| error_kind.hint(kind, role));
        let hint = match finished.end {
            ExitReason::NotStarted { .. } => Some(hint!("install it with ", kind.install_command())),
            ExitReason::TimedOut(_) => sandboxed().or_else(|| Some(raise_timeout(role))),
            ExitReason::Exited(_) => sandboxed().or_else(from_message),
            ExitReason::Signaled(_) | ExitReason::Interrupted | ExitReason::TooMuchOutput(_) => None,
        };
        Self::after(finished, cause, hint)
    }

    fn after(finished: &Finished, cause: String, hint: Option<Hint>) -> Self {
        let was_stopped = matches!(finished.end, ExitReason::Interrupted | ExitReason::TooMuchOutput(_));
        AgentError { cause, hint, output: output(finished), said: String::new(), was_stopped }
    }
}

/// Common causes of an agent's failure. They are used only to pick the hint.
#[derive(Debug, Clone, Copy, PartialEq)]
enum AgentErrorKind {
    Flag,
    Schema,
    Licence,
    Quota,
    SignIn,
    Model,
    Length,
    Connection,
}

impl AgentErrorKind {
    fn in_message(message: &str) -> Option<Self> {
        let signs = [
            (Self::Flag, r"unexpected argument|unknown (option|argument|feature)|is invalid\. allowed|multiple times"),
            (Self::Schema, r"structured.?output|json.schema|output.schema|invalid schema|response_format|text\.format"),
            (Self::Licence, r"ineligibletier|code assist for individuals"),
            (Self::Quota, r"\b429\b|quota|(usage|rate|session|weekly|your).limit|credit balance|too many requests"),
            (
                Self::SignIn,
                r"\b401\b|unauthorized|authenticat|auth method|api.key|(log|sign)(ged|ed)?.?in\b|no providers",
            ),
            (Self::Model, r"model.*(not.?found|not exist|not supported|unsupported)|(unknown|invalid) model"),
            (
                Self::Length,
                r"max_(output_)?tokens|token (limit|maximum)|context.window|too long|too_large|early: length",
            ),
            (Self::Connection, r"connect|cut off|stream ended|overloaded|\b5(00|02|03|29)\b"),
        ];
        let message = message.to_lowercase();
        let shows = |sign| Regex::new(sign).expect("a valid regex").is_match(&message);
        signs.into_iter().find_map(|(error_kind, sign)| shows(sign).then_some(error_kind))
    }

    fn hint(self, kind: AgentKind, role: Role) -> Hint {
        match self {
            Self::Flag => {
                hint!(
                    "check `args` in the config, or upgrade with ",
                    command!("npm install -g", format!("{}@latest", kind.package()))
                )
            }
            Self::Schema => "if the model cannot keep to a schema, set `schema = false` under [reviewer.NAME]".into(),
            Self::Licence => super::gemini::LICENCE.into(),
            Self::Quota => quota_hint(role),
            Self::SignIn => (adapter(kind).sign_in)(),
            Self::Model => hint!("set `model` to one that your {kind} account can use"),
            Self::Length => "try again; if it keeps happening, lower `brief_limit` or `effort`".into(),
            Self::Connection => "check the network and try again".into(),
        }
    }
}

/// A sandbox keeps an agent from the network and from its own files, whatever the agent then says.
fn sandboxed() -> Option<Hint> {
    Sandbox::current().map(Sandbox::way_out)
}

fn quota_hint(role: Role) -> Hint {
    let way = match role {
        Role::Reviewer(name) => {
            hint!("hand over to another reviewer with ", tool!(Amend, "--replace", format!("{name}=NEW"), "-m WHY"))
        }
        Role::Fixer => hint!("name another agent under [fixer] in the config"),
    };
    hint!("wait for the quota to return, or ", way)
}

fn raise_timeout(role: Role) -> Hint {
    let table = match role {
        Role::Reviewer(_) => "[reviewer.NAME]",
        Role::Fixer => "[fixer]",
    };
    hint!("if it needs longer, raise `timeout` under {table} in the config")
}

/// Gemini and OpenCode answer a bad flag with their whole help, whose last lines would explain nothing.
fn refused_arguments(finished: &Finished) -> Option<String> {
    let stderr = String::from_utf8_lossy(&finished.stderr);
    let complaint = stderr.lines().find(|line| line.starts_with("Unknown argument"));
    let cause = complaint.unwrap_or("it printed its help, as it does for an unknown argument");
    stderr.contains("  [boolean]").then(|| format!("{}: {cause}", finished.end))
}

fn ending(finished: &Finished) -> String {
    with_stderr(finished.end.to_string(), finished)
}

fn with_stderr(ending: String, finished: &Finished) -> String {
    let stderr = tail(&finished.stderr, CAUSE_BYTES);
    let lines: Vec<&str> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
    match &lines[lines.len().saturating_sub(CAUSE_LINES)..] {
        [] => ending,
        last => format!("{ending}: {}", last.join("\n")),
    }
}

fn output(finished: &Finished) -> String {
    let streams = [&finished.stdout, &finished.stderr].map(|stream| tail(stream, OUTPUT_BYTES));
    streams.iter().filter(|text| !text.is_empty()).map(|text| format!("{text}\n")).collect()
}

/// The last `limit` bytes at most. A cut drops the word that it splits: half a secret would escape redaction.
fn tail(bytes: &[u8], limit: usize) -> String {
    if bytes.len() <= limit {
        return String::from_utf8_lossy(bytes).trim_end().to_owned();
    }
    let kept = &bytes[bytes.len() - limit..];
    let start = kept.iter().position(u8::is_ascii_whitespace).unwrap_or(limit);
    format!("[…]{}", String::from_utf8_lossy(&kept[start..]).trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agents_own_messages_pick_the_hint() {
        for (message, error_kind) in [
            ("unexpected status 401 Unauthorized: Invalid API key", Some(AgentErrorKind::SignIn)),
            ("Not logged in · Please run /login", Some(AgentErrorKind::SignIn)),
            ("Quota exceeded. Check your plan and billing details.", Some(AgentErrorKind::Quota)),
            ("error: unexpected argument '--ignore-rules' found", Some(AgentErrorKind::Flag)),
            ("error: unknown option '--safe-mode'", Some(AgentErrorKind::Flag)),
            ("Incomplete response returned, reason: max_output_tokens", Some(AgentErrorKind::Length)),
            ("API Error: Connection lost mid-response.", Some(AgentErrorKind::Connection)),
            ("Error authenticating: IneligibleTierError: This client is no longer", Some(AgentErrorKind::Licence)),
            ("Input exceeds the maximum length, data: input_too_large", Some(AgentErrorKind::Length)),
            ("request 14012 failed", None),
        ] {
            assert_eq!(AgentErrorKind::in_message(message), error_kind, "{message}");
        }
    }

    #[test]
    fn a_cut_never_keeps_half_a_word() {
        assert_eq!(tail(b"key sk-abcdef refused\n", 14), "[…] refused");
        assert_eq!(tail(b"sk-abcdef", 4), "[…]");
        assert_eq!(tail(b"short\n", 14), "short");
    }
}
