//! Results go to stdout; progress, warnings and errors to stderr.

use std::io::{ErrorKind, Write};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::json;

use super::{Context, Exit, terminal};
use crate::error::hint_of;
use crate::hint::Hint;
use crate::report;
use crate::report::{SCHEMA, Styler, Tone, escape_controls, strip_controls};

#[derive(Serialize)]
struct Versioned<'a, T> {
    schema: u32,
    #[serde(flatten)]
    value: &'a T,
}

impl Context {
    /// Into a file or a pipe, these very bytes. On a terminal, nothing that it would act on.
    pub fn print(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        if terminal::shows_stdout() {
            self.write(escape_controls(&String::from_utf8_lossy(bytes.as_ref())).as_bytes())
        } else {
            self.write(bytes.as_ref())
        }
    }

    /// Text whose only escapes are those that the look gave it.
    pub fn print_painted(&self, text: impl FnOnce(&Styler) -> String) -> Result<()> {
        self.write(text(&self.look("color.review-loop")).as_bytes())
    }

    /// One file's diff. Without colour, a pipe gets what `git apply` needs.
    pub fn print_patch(&self, patch: &[u8]) -> Result<()> {
        let look = self.look("color.diff");
        if look.colour { self.write(look.patch(patch).as_bytes()) } else { self.print(patch) }
    }

    /// A closed pipe ends the output quietly, and leaves the exit code what it would have been.
    fn write(&self, bytes: &[u8]) -> Result<()> {
        let written = self.pager.write(self.repo_if_open(), bytes).unwrap_or_else(|| {
            let mut stdout = std::io::stdout().lock();
            stdout.write_all(bytes).and_then(|()| stdout.flush())
        });
        match written {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write the result"),
        }
    }

    /// `value` with `--json`, else the text.
    pub fn report(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.print(if self.globals.json { report::json(value)? } else { text() })
    }

    /// The same for a value that does not carry the schema's version itself.
    pub fn report_versioned(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        self.report(&Versioned { schema: SCHEMA, value }, text)
    }

    /// The same for text that takes colour and links.
    pub fn report_painted(&self, value: &impl Serialize, text: impl FnOnce(&Styler) -> String) -> Result<()> {
        if self.globals.json { self.print(report::json(value)?) } else { self.print_painted(text) }
    }

    pub fn report_versioned_painted(&self, value: &impl Serialize, text: impl FnOnce(&Styler) -> String) -> Result<()> {
        self.report_painted(&Versioned { schema: SCHEMA, value }, text)
    }

    pub fn info(&self, line: impl AsRef<str>) {
        if !self.globals.quiet {
            to_stderr(line.as_ref());
        }
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        if !self.globals.quiet {
            self.announce(Tone::Doubtful, "warning:", warning.as_ref());
        }
    }

    pub fn fail(&self, error: &anyhow::Error) -> Exit {
        let cause = format!("{error:#}");
        let hint = hint_of(&error).or_else(|| hint_for(&cause));
        self.announce(Tone::Bad, "error:", &cause);
        hint.iter().for_each(|hint| self.announce(Tone::Doubtful, "hint:", &hint.to_string()));
        _ = self.report(&json!({ "schema": SCHEMA, "error": cause, "hint": hint }), String::new);
        Exit::Error
    }

    fn announce(&self, tone: Tone, label: &str, text: &str) {
        _ = writeln!(std::io::stderr(), "{} {}", self.look_of_stderr().paint(tone, label), strip_controls(text));
    }
}

/// The next step for a fault of the machine.
fn hint_for(cause: &str) -> Option<Hint> {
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
    Some(hint.into())
}

pub fn to_stderr(line: &str) {
    // Nobody is left to tell if this fails.
    _ = writeln!(std::io::stderr(), "{}", strip_controls(line));
}
