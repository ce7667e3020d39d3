//! Removes secrets and this machine's paths from what a child process printed, before it is recorded.

use std::path::Path;

use crate::model::FindingText;
use crate::util::redact;

/// `dir` is the folder that the child ran in.
pub fn sanitize_output(text: &str, dir: &Path) -> String {
    // Each line is stripped of colours alone, so that an unfinished escape cannot swallow the next.
    let lines: Vec<String> = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string()).collect();
    redact(&without_dir(&lines.join("\n"), dir))
}

pub fn without_dir(text: &str, dir: &Path) -> String {
    let dir = dir.to_string_lossy();
    if dir.len() < 2 { text.to_owned() } else { text.replace(&format!("{dir}/"), "").replace(&*dir, ".") }
}

pub fn redacted(claim: FindingText, dir: &Path) -> FindingText {
    let clean = |text: &str| sanitize_output(text, dir);
    FindingText {
        title: clean(&claim.title),
        detail: claim.detail.as_deref().map(clean),
        fix: claim.fix.as_deref().map(clean),
        ..claim
    }
}
