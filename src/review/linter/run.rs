//! Runs a linter in a workspace, and reads what it printed.

use super::files::Files;
use super::output;
use super::report::{Gap, Report};
use crate::agents::MAX_REPLY;
use crate::config::Pipeline;
use crate::git::paths_in_checkout;
use crate::hint::Hint;
use crate::model::Failure;
use crate::process;
use crate::process::{CaptureMode, ExitReason, RunOptions};
use crate::reply::clean;
use crate::review::guards::{failure, require_untouched};
use crate::review::sanitize::{redacted, sanitize_output};
use crate::review::workspace::Workspace;
use crate::util::redact;

const SHOWN_LINES: usize = 10;
const SHOWN_CHARS: usize = 300;
const FORMAT_HINT: &str = "have it print only SARIF or `file:line: message` lines, as with `semgrep --sarif`, \
    `ruff check --output-format concise`, `eslint --format stylish`, `pylint --output-format text`, \
    `shellcheck --format gcc` or `cargo clippy --message-format short`";

/// A run that ended by itself, with output that could be read.
pub struct Run {
    pub code: i32,
    pub report: Report,
}

impl Run {
    /// Linters exit with 1 for what they found, and with more when they break.
    pub fn has_usual_code(&self) -> bool {
        self.code == 1 || self.code == self.report.category_bits
    }

    /// An error with no diagnostic means that the linter did not get to look.
    pub fn require_diagnostic_for_error(self) -> Result<Self, Failure> {
        if self.code != 0 && self.report.diagnostics.is_empty() {
            return Err(failure(format!("{}, and printed no diagnostic", ExitReason::Exited(self.code)), None));
        }
        Ok(self)
    }
}

/// Also returns all that the linter printed, redacted.
pub fn run(
    command: &Pipeline,
    workspace: &Workspace,
    options: &RunOptions,
    stdin: &str,
) -> (Result<Run, Failure>, String) {
    let dir = workspace.dir();
    let files = match paths_in_checkout(&dir) {
        Ok(paths) => Files::new(&dir, &paths),
        Err(error) => return (Err(failure(sanitize_output(&format!("{error:#}"), &dir), None)), String::new()),
    };
    let finished = process::run(&command.os(), stdin.as_bytes(), options, CaptureMode::Both(MAX_REPLY));
    let (stdout, stderr) = (String::from_utf8_lossy(&finished.stdout), String::from_utf8_lossy(&finished.stderr));
    let read = || {
        let ExitReason::Exited(code @ ..126) = finished.end else {
            return Err(failure(finished.end.to_string(), hint_for(&finished.end).map(Hint::from)));
        };
        require_untouched(workspace)?;
        let mut report = output::read(&stdout, &stderr, &files)
            .map_err(|why| failure(format!("its output is unreadable: {why}"), Some(FORMAT_HINT.into())))?;
        for diagnostic in &mut report.diagnostics {
            diagnostic.claim = redacted(diagnostic.claim.clone(), &dir);
        }
        for gap in &mut report.gaps {
            if let Gap::Notice { text, .. } = gap {
                *text = sanitize_output(text, &dir);
            }
        }
        report.gaps.extend(finished.output_left_open.then_some(Gap::OutputLeftOpen));
        Ok(Run { code, report })
    };
    let run = read().map_err(|failure: Failure| Failure { error: sanitize_output(&failure.error, &dir), ..failure });
    let joint = if stdout.is_empty() || stdout.ends_with('\n') || stderr.is_empty() { "" } else { "\n" };
    (run, sanitize_output(&[&*stdout, &*stderr].join(joint), &dir))
}

fn hint_for(end: &ExitReason) -> Option<&'static str> {
    match end {
        ExitReason::NotStarted { .. } | ExitReason::Exited(127) => {
            Some("install it, or name what it needs with `share` or `setup` under [checkout]")
        }
        ExitReason::TimedOut(_) => Some("raise its `timeout` in the config"),
        ExitReason::Exited(_) | ExitReason::Signaled(_) | ExitReason::Interrupted | ExitReason::TooMuchOutput(_) => {
            None
        }
    }
}

/// The failure that a gap is, if it can hide something of the files under review.
pub fn failure_for(gap: &Gap, is_reviewed: impl Fn(&str) -> bool) -> Option<Failure> {
    match gap {
        Gap::Unread { file } => is_reviewed(file).then(|| {
            failure(format!("its output names {file} in a layout that cannot be read"), Some(FORMAT_HINT.into()))
        }),
        Gap::Notice { file, text } => is_reviewed(file).then(|| {
            let hint = "correct the file, or exclude it in the linter's own config";
            failure(format!("it could not check {file}: {}", redact(text)), Some(hint.into()))
        }),
        Gap::ToolFailed => Some(failure("its SARIF says that the tool failed", None)),
        Gap::OutputLeftOpen => Some(failure(
            "it exited while a process that it started still held its output open, so some may be missing",
            Some("have the command wait for that process, or start a daemon with `>/dev/null 2>&1`".into()),
        )),
    }
}

pub fn with_last_lines(failure: Failure, output: &str) -> Failure {
    let output = clean(output);
    let filled = output.lines().rev().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<String> =
        filled.take(SHOWN_LINES).map(|line| line.chars().take(SHOWN_CHARS).collect()).collect();
    lines.reverse();
    Failure { output: lines.join("\n"), ..failure }
}

/// What a linter gave on one run, with output that could be read.
#[derive(Debug)]
pub struct Trial {
    pub diagnostics: usize,
    pub end: ExitReason,
}

/// Runs a linter outside any loop. It has failed if it did not run, its output cannot be read, or it exited with an
/// error and no diagnostic.
pub fn try_once(command: &Pipeline, workspace: &Workspace, options: &RunOptions) -> Result<Trial, Failure> {
    let (run, output) = run(command, workspace, options, "");
    let trial = run.and_then(Run::require_diagnostic_for_error).and_then(|Run { code, report }| {
        let diagnostics = report.diagnostics.len();
        let gap = report.gaps.iter().find_map(|gap| failure_for(gap, |_| diagnostics == 0));
        gap.map_or(Ok(Trial { diagnostics, end: ExitReason::Exited(code) }), Err)
    });
    trial.map_err(|failure| with_last_lines(failure, &output))
}
