//! What holds for agents and linters alike: a reviewer only reads, and its words are redacted before they are kept.

use std::path::Path;

use super::checks::sanitize_output;
use super::workspace::Workspace;
use crate::model::{Failure, FindingText};
use crate::util::join_truncated;

pub fn failure(error: impl Into<String>, hint: Option<&str>) -> Failure {
    Failure { error: error.into(), hint: hint.map(str::to_owned), output: String::new() }
}

pub fn require_untouched(checkout: &Workspace) -> Result<(), Failure> {
    match checkout.touched() {
        Ok(touched) if touched.is_empty() => Ok(()),
        Ok(touched) => Err(failure(
            format!("it changed {} in its checkout", join_truncated(&touched)),
            Some("a reviewer may only read"),
        )),
        Err(error) => Err(failure(format!("its checkout was damaged or deleted while it ran: {error:#}"), None)),
    }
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
