//! SARIF 2.1.0, with all that GitHub's code scanning requires of it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::TOOL;
use super::markdown::escaped;
use crate::model::{Severity, State};
use crate::report::Report;
use crate::report::data::{ReportedFinding, Resolution};
use crate::report::text::{strip_controls, url_path};

impl Report {
    /// GitHub rejects the whole file if one result has no place, so a finding without one goes to the top of `home`.
    pub fn sarif(&self, home: &str) -> Value {
        let severities: BTreeSet<Severity> = self.outstanding().map(|finding| finding.view.severity).collect();
        let notification = |level: &str, text: &str| json!({ "level": level, "message": message(&[text.to_owned()]) });
        let not_approved = (!self.approved).then(|| notification("error", &format!("Not approved. {}", self.why)));
        let limitations = self.limitations.iter().map(|limit| notification("note", &limit.text));
        // No results mean a clean review only if there was a review.
        let was_reviewed = match self.state {
            State::Converged | State::Accepted | State::Delivered => true,
            State::NeedsFixes | State::Stuck | State::Plateau => true,
            State::Exhausted => self.findings.iter().any(|finding| finding.resolution == Resolution::Open),
            State::None | State::Abandoned | State::ChecksFailed | State::Incomplete | State::NeedsReview => false,
        };
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": {
                    "name": TOOL,
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": severities.into_iter().map(rule).collect::<Vec<_>>(),
                } },
                "invocations": [{
                    "executionSuccessful": was_reviewed,
                    "toolExecutionNotifications": not_approved.into_iter().chain(limitations).collect::<Vec<_>>(),
                }],
                "results": self.outstanding().map(|finding| self.sarif_result(finding, home)).collect::<Vec<_>>(),
                "properties": { "loop": self.id, "state": self.state, "approved": self.approved },
            }],
        })
    }

    fn sarif_result(&self, finding: &ReportedFinding, home: &str) -> Value {
        let (view, mut paragraphs) = (&finding.view, finding.paragraphs());
        let (file, line) = finding.now.as_ref().map_or((home, None), |now| (&now.file, now.line));
        paragraphs
            .extend(finding.now.is_none().then(|| "It has no place in the code, and is not about this line.".into()));
        let artifact = json!({ "uri": url_path(file), "uriBaseId": "%SRCROOT%" });
        let name = format!("{}/{}", self.id, finding.key);
        let mut result = json!({
            "ruleId": view.severity,
            "level": level(view.severity),
            "message": message(&paragraphs),
            "locations": [{ "physicalLocation": { "artifactLocation": artifact, "region": { "startLine": line.unwrap_or(1) } } }],
            // GitHub reads only the second. A hash of the line would make one alert of two findings there.
            "partialFingerprints": { "reviewLoopFinding/v1": name, "primaryLocationLineHash": format!("{}:1", finding.key.replace(':', "-")) },
            "properties": { "id": view.id, "reviewer": view.raised_by, "state": view.state, "fate": finding.resolution },
        });
        if finding.resolution == Resolution::Accepted {
            let justification = strip_controls(finding.reason().unwrap_or_default());
            result["suppressions"] = json!([{ "kind": "external", "justification": justification }]);
        }
        result
    }
}

fn rule(severity: Severity) -> Value {
    let meaning = match severity {
        Severity::Blocker => "The intended case is wrong.",
        Severity::Should => "A real defect that a caller can hit.",
        Severity::Nit => "Style, or another small thing.",
    };
    let help = "Fix it and run `git review-loop round`, or dispute it with `git review-loop mark ID declined -m WHY`.";
    json!({
        "id": severity,
        "shortDescription": { "text": meaning },
        "fullDescription": { "text": format!("A reviewer graded this finding as a {severity}. {meaning}") },
        "help": { "text": help, "markdown": help },
        "defaultConfiguration": { "level": level(severity) },
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Blocker => "error",
        Severity::Should => "warning",
        Severity::Nit => "note",
    }
}

/// Even in SARIF's plain text, `{0}` is a placeholder and `[text](target)` is a link.
fn message(paragraphs: &[String]) -> Value {
    let literal = |text: String| text.replace('{', "{{").replace('}', "}}");
    let markdown: Vec<String> = paragraphs.iter().map(|text| escaped(text)).collect();
    json!({ "text": literal(strip_controls(&paragraphs.join("\n\n")).replace("](", "] (")), "markdown": literal(markdown.join("\n\n")) })
}
