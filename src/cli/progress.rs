//! Tells what a round is doing. On a terminal, each reviewer has a line with its elapsed time.

use std::io::{IsTerminal, Write};
use std::time::Instant;

use unicode_width::UnicodeWidthStr;

use super::{Context, detach, terminal};
use crate::loops::{Loop, lock};
use crate::model::{CheckResult, Snapshot, Target};
use crate::report::{seconds, strip_controls};
use crate::review::{Observer, ProgressEvent};
use crate::util::{join_truncated, pluralize, redact, short};

pub struct Progress<'a> {
    cx: &'a Context,
    log: std::path::PathBuf,
    is_live: bool,
    began: Instant,
    /// The reviewers that are at work, and on what.
    working: Vec<(String, String)>,
    drawn: usize,
}

impl<'a> Progress<'a> {
    pub fn new(cx: &'a Context, current: &Loop<'_>) -> Self {
        let is_live = !cx.globals.quiet && std::io::stderr().is_terminal() && terminal::is_capable();
        Self { cx, log: lock::run_file(current, "log"), is_live, began: Instant::now(), working: Vec::new(), drawn: 0 }
    }

    fn print(&mut self, line: String) {
        self.erase();
        self.cx.info(line);
    }

    /// With `-v`.
    fn print_command(&mut self, command: &str) {
        if self.cx.globals.verbose {
            self.print(format!("    ran: {command}"));
        }
    }

    fn erase(&mut self) {
        if self.drawn > 0 {
            _ = write!(std::io::stderr(), "\x1b[{}A\r\x1b[J", std::mem::take(&mut self.drawn));
        }
    }

    fn draw(&mut self) {
        if self.is_live && !self.working.is_empty() {
            self.erase();
            let elapsed = seconds(self.began.elapsed().as_secs_f64());
            let columns = rustix::termios::tcgetwinsize(std::io::stderr()).map_or(0, |size| usize::from(size.ws_col));
            for (name, doing) in &self.working {
                // A line that wrapped could not be erased by counting lines.
                let mut line = strip_controls(&format!("  {name}: {doing}, {elapsed}"));
                while line.width() > columns.checked_sub(1).unwrap_or(79) {
                    line.pop();
                }
                _ = writeln!(std::io::stderr(), "{line}");
            }
            self.drawn = self.working.len();
        }
    }
}

/// A round that is cut short leaves no line that says a reviewer is at work.
impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.erase();
    }
}

/// The base and the size of a change, and the untracked files that go to the reviewers with it.
pub fn describe(snapshot: &Snapshot, target: &Target) -> String {
    let base = match target {
        Target::Branch { .. } => format!("{} ({target})", short(&snapshot.change().base)),
        Target::Commit { .. } => short(&snapshot.change().base).to_owned(),
        Target::Root => target.to_string(),
    };
    let mut lines = vec![format!("Base {base}: {}", snapshot.size)];
    lines.extend(
        (!snapshot.untracked.is_empty())
            .then(|| format!("Untracked files taken in: {}", join_truncated(&snapshot.untracked))),
    );
    lines.extend(
        (!snapshot.summarized.is_empty())
            .then(|| format!("Shown by name and size only: {}", join_truncated(&snapshot.summarized))),
    );
    lines.join("\n")
}

impl Observer for Progress<'_> {
    fn on_event(&mut self, event: ProgressEvent<'_>) {
        match event {
            ProgressEvent::Frozen { snapshot, target } => {
                self.print(describe(snapshot, target));
                detach::announce_start(self.cx, &self.log);
            }
            ProgressEvent::SetupBegan { linter, command } => {
                let command = redact(&command.to_string());
                self.print(format!("Setting up the checkout for {}: {command}", linter.unwrap_or("the checks")));
            }
            ProgressEvent::CheckBegan { name } => self.print(format!("Running the check {name}")),
            ProgressEvent::CheckRepeats { name, changed } => {
                let changed = if changed.is_empty() { "The working tree".to_owned() } else { join_truncated(changed) };
                self.print(format!("{changed} changed while {name} ran, so it runs again in a frozen checkout"));
            }
            ProgressEvent::CheckEnded(run) => {
                let how = match run.result {
                    CheckResult::Skipped | CheckResult::Pending => "the change touches none of its paths".to_owned(),
                    CheckResult::Passed | CheckResult::Failed if run.reused => "reused".to_owned(),
                    CheckResult::Passed | CheckResult::Failed => seconds(run.seconds),
                };
                self.print(format!("  check {}: {} ({how})", run.name, run.result));
                if run.result != CheckResult::Skipped && !run.reused {
                    self.print_command(&run.command);
                }
            }
            ProgressEvent::ProofBegan { raised } => {
                let place =
                    raised.map_or("the candidate".to_owned(), |ids| format!("the snapshot of {}", ids.join(", ")));
                self.print(format!("Running the proof on {place}"));
            }
            ProgressEvent::ProofFailedBefore(run) => {
                // Enough for the author to see whether it failed for the right reason.
                let lines: Vec<&str> = run.output.trim_end().lines().collect();
                lines[lines.len().saturating_sub(5)..].iter().for_each(|line| self.print(format!("  | {line}")));
                self.print(format!("  it {}: a failure, as it must be", run.end));
            }
            ProgressEvent::RoundBegan { number, reviewers } => {
                self.print(format!("Round {number}: asking {}", reviewers.join(", ")));
                self.began = Instant::now();
                self.working = reviewers.iter().map(|name| (name.clone(), "reviewing".to_owned())).collect();
            }
            ProgressEvent::BackupBegan { backup, reviewer } => {
                let place = reviewer.map(|reviewer| format!(", the backup for {reviewer}")).unwrap_or_default();
                self.print(format!("  asking {backup}{place}"));
                self.working.push((backup.to_owned(), "reviewing".to_owned()));
            }
            ProgressEvent::PartsDone { reviewer, done, parts } => {
                for (_, doing) in self.working.iter_mut().filter(|(name, _)| name == reviewer && parts > 1) {
                    *doing = format!("reviewing, {done} of {parts} parts done");
                }
            }
            ProgressEvent::Retrying { reviewer, reason } => {
                self.print(format!("  {reviewer}: unreadable reply ({reason}); asking once more"))
            }
            ProgressEvent::Restating { reviewer, doubt } => {
                self.print(format!("  {reviewer}: asking it to restate its reply ({doubt})"))
            }
            ProgressEvent::Reviewed(review) => {
                self.working.retain(|(name, _)| *name != review.reviewer);
                let new = review.result().map(|judgement| judgement.findings.len()).filter(|&new| new > 0);
                let new = new.map(|new| format!(", {}", pluralize(new, "new finding"))).unwrap_or_default();
                self.print(format!(
                    "  {}: {}{new} ({})",
                    review.reviewer,
                    review.summary(),
                    seconds(review.seconds.unwrap_or(0.0))
                ));
                self.print_command(&review.runs);
            }
            ProgressEvent::Tick => self.draw(),
        }
    }
}
