//! Runs a linter or a check once, in the frozen checkout that a round would give it. Nothing is recorded.

use std::ffi::OsString;

use anyhow::Result;

use crate::config::{Check, Config, Linter, LoopSettings, Program, Reviewer};
use crate::error::hint_of;
use crate::git::{Commit, Oid, Repo, worktree};
use crate::hint::{Hint, hint};
use crate::loops::nesting;
use crate::model::{CandidateMode, ReplyForm};
use crate::process;
use crate::process::{CaptureMode, ExitReason};
use crate::review::linter;
use crate::review::sanitize::sanitize_output;
use crate::review::workspace::{User, Workspace, Workspaces};
use crate::util::{Paths, redact};

const LINES_SHOWN: usize = 10;

pub struct Trials {
    workspaces: Workspaces,
    /// The working tree, since a script or a linter's settings may not be committed yet.
    commit: Oid,
}

pub struct TrialError {
    pub detail: String,
    pub fix: Option<Hint>,
}

impl TrialError {
    fn with_output(cause: &str, output: &str, fix: Option<Hint>) -> Self {
        Self { detail: format!("{cause}\n{output}").trim_end().to_owned(), fix }
    }
}

impl Trials {
    pub fn new(repo: &Repo, config: &Config, settings: &LoopSettings) -> Result<Self> {
        nesting::refuse_inside_child(repo)?;
        process::catch_interrupts();
        let (head, exclude) = (repo.head()?, Paths::patterns(&settings.policy.exclude));
        let tree = worktree::capture_tree(repo, head, CandidateMode::Worktree, &Paths::owned(&[]), &exclude)?.tree;
        let commit = Commit { tree, parents: head.into_iter().collect(), message: "A test of the set-up\n".into() };
        Ok(Self { workspaces: Workspaces::own(repo, &config.checkout())?, commit: repo.write_commit(&commit)? })
    }

    pub fn open(&self, user: User<'_>) -> Result<Workspace, TrialError> {
        self.workspaces
            .open(user, self.commit)
            .map_err(|error| TrialError { detail: redact(&format!("{error:#}")), fix: hint_of(&error) })
    }

    /// What a round would set, for a change that is empty.
    pub fn env(&self, reviewer: Option<&str>) -> Vec<(String, OsString)> {
        let commit = self.commit.to_string();
        let values = [("ID", "ping"), ("ROUND", "0"), ("BASE", &commit), ("SNAPSHOT", &commit)];
        let values = values.into_iter().chain(reviewer.map(|name| ("REVIEWER", name)));
        values.map(|(name, value)| (format!("REVIEW_LOOP_{name}"), value.into())).collect()
    }

    /// How many diagnostics it has for the code as it is. None if this reviewer is no linter.
    pub fn linter(&self, name: &str, reviewer: &Reviewer) -> Option<Result<usize, TrialError>> {
        let (Some(Program::Command(command)), Some(ReplyForm::Diagnostics)) = (&reviewer.program, reviewer.reply)
        else {
            return None;
        };
        Some(self.open(User::Linter(name)).and_then(|workspace| {
            let options = workspace.run_options(self.env(Some(name)), reviewer.timeout);
            let trial = linter::try_once(command, &workspace, &options).map_err(|failure| {
                TrialError::with_output(&failure.error, &failure.output, failure.hint.map(Hint::from))
            })?;
            if trial.end.succeeded() || reviewer.allow_old_errors {
                return Ok(trial.diagnostics);
            }
            let fix = hint!(
                "fix the errors that it reports; or, only if it reads all the code in spite of them, set \
                 `allow_old_errors = true` under [reviewer.{name}]"
            );
            let runs = Linter::run_by(command).map_or("it".to_owned(), |linter| format!("`{}`", linter.summary));
            Err(TrialError { detail: format!("{runs} {} on the code as it is", trial.end), fix: Some(fix) })
        }))
    }

    pub fn check(&self, check: &Check) -> Result<(), TrialError> {
        let workspace = self.open(User::Checks)?;
        let options = workspace.run_options(self.env(None), check.timeout);
        let finished = process::run(&check.command.os(), b"", &options, CaptureMode::LastLines(LINES_SHOWN));
        if finished.end.succeeded() {
            return Ok(());
        }
        let fix = if matches!(finished.end, ExitReason::TimedOut(_)) {
            "if it watches for changes, make it run once; if it is slow, raise its `timeout`"
        } else {
            "make it pass; if it needs ignored files of the working tree, set `share` or `setup` under [checkout]"
        };
        let cause = format!("`{}` {} in a frozen checkout", check.command, finished.end);
        let output = sanitize_output(&String::from_utf8_lossy(&finished.stdout), &options.dir);
        Err(TrialError::with_output(&cause, &output, Some(fix.into())))
    }
}
