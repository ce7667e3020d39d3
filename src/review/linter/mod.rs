//! Reviewers that print diagnostics.

use std::time::Duration;

use super::agents::MAX_REPLY;
use super::reply;
use super::workspace::Workspace;
use crate::config::Pipeline;
use crate::model::Failure;
use crate::process::{self, End, Keep};

/// What a linter gave on one run, with output that could be read.
#[derive(Debug)]
pub struct Trial {
    pub diagnostics: usize,
    pub end: End,
}

/// Runs a linter outside any loop. It has failed if it did not run, its output cannot be read, or it exited with an
/// error and no diagnostic.
pub fn try_once(command: &Pipeline, workspace: &Workspace, timeout: Duration) -> Result<Trial, Failure> {
    let finished = process::run(&command.os(), b"", &workspace.setting(Vec::new(), timeout), Keep::Both(MAX_REPLY));
    let (stdout, stderr) = (String::from_utf8_lossy(&finished.stdout), String::from_utf8_lossy(&finished.stderr));
    let diagnostics = reply::diagnostics(&stdout, &stderr, &workspace.dir().to_string_lossy())?.len();
    if !matches!(finished.end, End::Exited(code) if code == 0 || (code < 126 && diagnostics > 0)) {
        return Err(Failure { error: finished.end.to_string(), ..Failure::default() });
    }
    Ok(Trial { diagnostics, end: finished.end })
}
