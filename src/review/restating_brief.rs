//! Asks a reviewer to put its reply in the form. The brief has no diff, as this is no new review.

use std::fmt::Write;

use super::brief::Brief;
use crate::util::fenced;

pub fn write(name: &str, brief: &Brief, reply: &str, doubt: &str) -> String {
    let mut text = include_str!("restating_brief.md").replace("{name}", name);
    _ = write!(text, "\n## The doubt\n\n{}\n## What you replied\n\n{}", fenced("", doubt), fenced("", reply));
    let mut earlier = String::new();
    for finding in brief.earlier.iter().filter(|finding| brief.must_answer.contains(&finding.id)) {
        let place = finding.claim.place().map(|place| format!("{place} ")).unwrap_or_default();
        _ = writeln!(earlier, "{} ({}) {place}{}", finding.id, finding.claim.severity, finding.claim.title);
    }
    if !earlier.is_empty() {
        _ = write!(text, "\n## Your earlier findings\n\n{}", fenced("", &earlier));
    }
    text + &brief.reply_form
}
