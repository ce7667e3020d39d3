//! The JSON Schema of a reply in the `json` form.
//!
//! It keeps to what both Codex and Claude Code take: no `$schema`, every field required, and null for what is absent.

use serde_json::{Value, json};

use crate::model::Severity;

/// `rubric` has the names of the rows to judge. The verdict comes last, so that a model writes it after its reasons.
pub fn of(rubric: &[&str]) -> Value {
    let previous = object(json!({
        "id": {"type": "string"},
        "state": {"type": "string", "enum": ["resolved", "still open"]},
        "reason": {"type": ["string", "null"], "description": "Why it is still open. Null if it is wholly fixed."},
    }));
    let check = object(json!({
        "criterion": {"type": "string"},
        "evidence": {"type": "string", "description": "What shows it, with file:line."},
        "result": {"type": "string", "enum": ["PASS", "FAIL"]},
    }));
    let finding = object(json!({
        "severity": {"type": "string", "enum": [Severity::Blocker, Severity::Should, Severity::Nit]},
        "category": {"type": ["string", "null"]},
        "file": {"type": ["string", "null"], "description": "From the top of the repository."},
        "line": {"type": ["integer", "null"]},
        "title": {"type": "string", "description": "The defect, in a few words."},
        "detail": {"type": "string", "description": "The trigger and the harm."},
        "fix": {"type": ["string", "null"], "description": "The smallest fix."},
    }));
    let mut checks = list(check, "One for each row of the rubric. Empty if there is no rubric.");
    if !rubric.is_empty() {
        checks["minItems"] = rubric.len().into();
        // A provider may refuse a schema whose words need escapes.
        if !rubric.iter().any(|name| name.contains(|c: char| c == '"' || c == '\\' || c.is_control())) {
            checks["items"]["properties"]["criterion"]["enum"] = rubric.into();
        }
    }
    object(json!({
        "previous": list(previous, "One for each id that you were asked to answer. Empty if there is none."),
        "checks": checks,
        "findings": list(finding, "Every defect that you found."),
        "verdict": {"type": "string", "enum": ["PASS", "FAIL", "UNABLE"]},
        "reason": {"type": ["string", "null"], "description": "Why you are UNABLE to judge the change. Else null."},
    }))
}

/// Whether `last` is a second go at the reply `earlier`, with the same verdict, and no fewer findings or objections.
pub fn repeats(last: &Value, earlier: &Value) -> bool {
    let findings = |reply: &Value| reply["findings"].as_array().map_or(0, Vec::len);
    earlier["verdict"].is_string()
        && earlier["verdict"] == last["verdict"]
        && findings(earlier) <= findings(last)
        && objections(earlier) <= objections(last)
}

/// Whether this has the shape of a reply, and objects to nothing.
pub fn is_blank(reply: &Value) -> bool {
    reply["findings"].as_array().is_some_and(Vec::is_empty) && reply["verdict"] != "FAIL" && objections(reply) == 0
}

/// How many entries could make a reply a rejection, even beside `PASS`.
fn objections(reply: &Value) -> usize {
    let harmless = [("findings", "severity", "nit"), ("previous", "state", "resolved"), ("checks", "result", "PASS")];
    let count = |(list, field, value): (&str, &str, &str)| {
        reply[list].as_array().into_iter().flatten().filter(|entry| entry[field] != value).count()
    };
    harmless.into_iter().map(count).sum()
}

fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn list(items: Value, description: &str) -> Value {
    json!({"type": "array", "description": description, "items": items})
}
