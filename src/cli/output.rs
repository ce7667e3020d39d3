//! Results go to stdout; progress, warnings and errors to stderr.

use std::io::{ErrorKind, Write};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::json;

use super::{Context, Exit};
use crate::model::Refusal;
use crate::report::{SCHEMA, plain};

impl Context {
    /// A closed pipe ends the output quietly, and leaves the exit code what it would have been.
    pub fn print(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        let mut stdout = std::io::stdout().lock();
        match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write the result"),
        }
    }

    /// `value` with `--json`, else the text.
    pub fn report(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.print(if self.globals.json { serde_json::to_string_pretty(value)? + "\n" } else { text() })
    }

    /// The same for a value that does not carry the schema's version itself.
    pub fn report_versioned(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        #[derive(Serialize)]
        struct Versioned<'a, T> {
            schema: u32,
            #[serde(flatten)]
            value: &'a T,
        }
        self.report(&Versioned { schema: SCHEMA, value }, text)
    }

    pub fn say(&self, line: impl AsRef<str>) {
        if !self.globals.quiet {
            to_stderr(line.as_ref());
        }
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        self.say(format!("warning: {}", warning.as_ref()));
    }

    pub fn fail(&self, error: &anyhow::Error) -> Exit {
        let cause = format!("{error:#}");
        let hint = error.downcast_ref::<Refusal>().map(|refusal| refusal.hint.clone()).or_else(|| hint_for(&cause));
        to_stderr(&format!("error: {cause}"));
        hint.iter().for_each(|hint| to_stderr(&format!("hint: {hint}")));
        _ = self.report(&json!({ "schema": SCHEMA, "error": cause, "hint": hint }), String::new);
        Exit::Error
    }
}

/// The next step for a fault of the machine.
fn hint_for(cause: &str) -> Option<String> {
    let hint = if ["Read-only file system", "Permission denied", "Operation not permitted"]
        .iter()
        .any(|sign| cause.contains(sign))
    {
        if std::env::var_os("CODEX_SANDBOX_NETWORK_DISABLED").is_some() {
            "Codex's sandbox keeps .git read-only and has no network: run this command alone, with no pipe, and ask \
             for escalated permissions with the prefix rule [\"git\", \"review-loop\"]"
        } else {
            "the loop is kept in .git; in an agent's sandbox, allow this command to write there and to reach the network"
        }
    } else if cause.contains("No space left") {
        "free some space, and run the command again"
    } else {
        return None;
    };
    Some(hint.to_owned())
}

pub fn to_stderr(line: &str) {
    // Nobody is left to tell if this fails.
    _ = writeln!(std::io::stderr(), "{}", plain(line));
}
