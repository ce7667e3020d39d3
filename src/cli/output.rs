//! Results go to stdout; progress, warnings and errors to stderr.

use std::io::{ErrorKind, Write};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::json;

use super::{Context, Exit, terminal};
use crate::agents::Sandbox;
use crate::error::hint_of;
use crate::git::patch::{Line, Patch};
use crate::hint::Hint;
use crate::report;
use crate::report::{ConfigError, SCHEMA, Styler, Tone, escape_controls, strip_controls};

#[derive(Serialize)]
struct Versioned<'a, T> {
    schema: u32,
    #[serde(flatten)]
    value: &'a T,
}

impl Context {
    /// A file or a pipe gets the bytes unchanged. On a terminal, control characters are escaped.
    pub fn print(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        if terminal::shows_stdout() {
            self.write(escape_controls(&String::from_utf8_lossy(bytes.as_ref())).as_bytes())
        } else {
            self.write(bytes.as_ref())
        }
    }

    /// Prints text as it is, so its only escapes must come from the styler.
    pub fn print_painted(&self, text: impl FnOnce(&Styler) -> String) -> Result<()> {
        self.write(text(&self.styler("color.review-loop")).as_bytes())
    }

    /// One file's diff. Without colour, a pipe gets what `git apply` needs.
    pub fn print_patch(&self, patch: &Patch) -> Result<()> {
        let styler = self.styler("color.diff");
        if !styler.colour {
            return self.print(patch.to_bytes());
        }
        let paint = |line: Line<'_>| {
            let tone = match line {
                Line::Header(_) => Tone::Strong,
                Line::Hunk { .. } => Tone::Place,
                Line::Content { old: None, .. } => Tone::Good,
                Line::Content { new: None, .. } => Tone::Bad,
                Line::Content { .. } | Line::NoNewline => Tone::Plain,
            };
            styler.paint(tone, escape_controls(&String::from_utf8_lossy(&line.to_bytes()))).to_string() + "\n"
        };
        self.write(patch.lines().map(paint).collect::<String>().as_bytes())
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
        let hint = hint_of(error).or_else(|| hint_for(&cause));
        self.announce(Tone::Bad, "error:", &cause);
        hint.iter().for_each(|hint| self.announce(Tone::Doubtful, "hint:", &hint.to_string()));
        _ = self.report(&json!({ "schema": SCHEMA, "error": cause, "hint": hint }), String::new);
        Exit::Error
    }

    /// Reports a config that cannot be read, in a command that can finish without it.
    pub fn print_config_error(&self, error: Option<&ConfigError>) {
        if let Some(ConfigError { error, hint }) = error {
            self.announce(Tone::Bad, "error:", error);
            hint.iter().for_each(|hint| self.announce(Tone::Doubtful, "hint:", hint));
        }
    }

    fn announce(&self, tone: Tone, label: &str, text: &str) {
        _ = writeln!(std::io::stderr(), "{} {}", self.stderr_styler().paint(tone, label), strip_controls(text));
    }
}

/// The hint for an error of the operating system, which may come from the stderr of git.
fn hint_for(cause: &str) -> Option<Hint> {
    let hint = if ["Read-only file system", "Permission denied", "Operation not permitted"]
        .iter()
        .any(|sign| cause.contains(sign))
    {
        match Sandbox::current() {
            Some(Sandbox::Claude) => return Some(Sandbox::Claude.way_out()),
            Some(Sandbox::Codex) => {
                "Codex's sandbox keeps .git read-only and has no network: run this command alone, with no pipe, and ask \
             for escalated permissions with the prefix rule [\"git\", \"review-loop\"]"
            }
            None => {
                "the loop is kept in .git; in an agent's sandbox, allow this command to write there and to reach the network"
            }
        }
    } else if cause.contains("No space left") {
        "free some space, and run the command again"
    } else {
        return None;
    };
    Some(hint.into())
}

pub fn to_stderr(line: &str) {
    // A failure to write to stderr cannot be reported anywhere.
    _ = writeln!(std::io::stderr(), "{}", strip_controls(line));
}
