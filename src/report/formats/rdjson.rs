//! reviewdog's diagnostic format.

use serde_json::{Value, json};

use super::TOOL;
use super::markdown::escaped;
use crate::model::Severity;
use crate::report::Report;
use crate::report::data::{ReportedFinding, Resolution};

impl Report {
    /// reviewdog posts each message as a comment, so messages are Markdown.
    pub fn rdjson(&self) -> Value {
        let mut diagnostics: Vec<Value> = self.outstanding().map(diagnostic).collect();
        let general = |severity: &str, code: String, text: &str| json!({ "message": escaped(text), "severity": severity, "code": { "value": code }, "location": {} });
        // An empty list must not pass for an approval.
        if !self.approved && !self.findings.iter().any(|finding| finding.resolution == Resolution::Open) {
            diagnostics.push(general("ERROR", self.state.to_string(), &format!("Not approved. {}", self.why)));
        }
        diagnostics.extend(self.limitations.iter().map(|limit| general("INFO", limit.kind.to_string(), &limit.text)));
        json!({ "source": { "name": TOOL }, "diagnostics": diagnostics })
    }
}

fn diagnostic(finding: &ReportedFinding) -> Value {
    let view = &finding.view;
    let severity = match view.severity {
        Severity::Blocker if finding.resolution == Resolution::Open => "ERROR",
        _ if finding.resolution == Resolution::Open => "WARNING",
        Severity::Blocker | Severity::Should | Severity::Nit => "INFO",
    };
    let paragraphs: Vec<String> = finding.paragraphs().iter().map(|text| escaped(text)).collect();
    let mut diagnostic = json!({ "message": paragraphs.join("\n\n"), "severity": severity, "code": { "value": view.id }, "location": {} });
    if let Some(now) = &finding.now {
        diagnostic["location"] = json!({ "path": now.file });
        if let Some(line) = now.line {
            diagnostic["location"]["range"] = json!({ "start": { "line": line } });
        }
    }
    diagnostic
}
