//! `file:line:column: level: message`, which Vim, Emacs and most editors read as they do a compiler's errors.

use crate::model::Severity;
use crate::report::data::{ReportedFinding, Resolution};
use crate::report::text::{one_line, strip_controls};
use crate::report::{Report, Styler};

impl Report {
    pub fn quickfix(&self, styler: &Styler) -> String {
        let findings: Vec<&ReportedFinding> =
            if styler.verbose { self.findings.iter().collect() } else { self.outstanding().collect() };
        let mut lines: Vec<String> = findings.into_iter().map(|finding| entry(styler, finding)).collect();
        // An empty list must not pass for an approval.
        lines.extend((!self.approved).then(|| placeless(&format!("not approved ({}): {}", self.outcome(), self.why))));
        lines.extend(self.limitations.iter().map(|limit| placeless(&format!("note: {}", limit.text))));
        lines.into_iter().map(|line| line + "\n").collect()
    }
}

fn entry(styler: &Styler, finding: &ReportedFinding) -> String {
    let view = &finding.view;
    let level = match view.severity {
        Severity::Blocker if finding.resolution == Resolution::Open => "error",
        _ if finding.resolution == Resolution::Open => "warning",
        Severity::Blocker | Severity::Should | Severity::Nit => "note",
    };
    let fix = view.fix.as_ref().map(|fix| format!(" Fix: {fix}")).unwrap_or_default();
    let message =
        format!("{level}: {} [{}, {}] {}{fix}", view.id, view.severity, finding.resolution, finding.headline());
    match &finding.now {
        Some(now) => {
            format!("{}:{}:1: {}", strip_controls(&styler.path(&now.file)), now.line.unwrap_or(1), unquoted(&message))
        }
        None if view.file.is_some() => placeless(&format!("{message} (cites {})", finding.place())),
        None => placeless(&message),
    }
}

/// Vim first looks for `"file" 12: message` anywhere in a line, and would go there instead.
fn unquoted(text: &str) -> String {
    one_line(text).replace('"', "'")
}

/// A line in which an editor finds no place: not `a:1:`, `a(1):` or `a|1|`.
fn placeless(text: &str) -> String {
    let mut line = String::new();
    for c in unquoted(text).chars() {
        if c.is_ascii_digit() && line.ends_with([':', '(', '|']) {
            line.push(' ');
        }
        line.push(c);
    }
    line
}
