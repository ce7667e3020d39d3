//! SARIF 2.1 logs, as linters print them.

use std::collections::HashMap;

use serde_json::Value;

use super::files::Files;
use super::report::{Diagnostic, Gap, Report};
use crate::model::Severity;
use crate::reply::{Location, MAX_PATH, clean, excerpt};

/// Reads the logs in a stream, and returns the text around them.
pub fn take(stream: &str, files: &Files, report: &mut Report) -> Result<String, String> {
    let mut around = String::new();
    let mut rest = stream;
    while let Some(line) = rest.split_inclusive('\n').next() {
        if !starts_log(rest) {
            around.push_str(line);
            rest = &rest[line.len()..];
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let log = match values.next().transpose() {
            Ok(log) => log.unwrap_or_default(),
            Err(error) => return Err(format!("the SARIF is broken or cut off: {error}")),
        };
        let Some(runs) = log["runs"].as_array() else { return Err("the SARIF has no list of runs".into()) };
        for run in runs {
            read_run(run, files, report)?;
        }
        rest = &rest[values.byte_offset()..];
    }
    Ok(around)
}

/// Whether an object opens here whose first key is one of a log's, or that is cut off before that is known.
fn starts_log(text: &str) -> bool {
    let Some(inside) = text.trim_start_matches([' ', '\t']).strip_prefix('{').map(str::trim_start) else {
        return false;
    };
    ["\"$schema\"", "\"version\"", "\"runs\"", "\"properties\"", "\"inlineExternalProperties\""]
        .iter()
        .any(|key| inside.starts_with(key) || key.starts_with(inside))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn index(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

fn read_run(run: &Value, files: &Files, report: &mut Report) -> Result<(), String> {
    // In SARIF, a run without a list of results is one where the tool did not get to look.
    let Some(results) = run["results"].as_array() else {
        return Err("a run in the SARIF has no list of results".into());
    };
    for call in items(&run["invocations"]) {
        let before = report.diagnostics.len();
        for key in ["toolExecutionNotifications", "toolConfigurationNotifications"] {
            items(&call[key]).iter().for_each(|notice| read_notice(notice, run, files, report));
        }
        if call["executionSuccessful"] == false && report.diagnostics.len() == before {
            report.gaps.push(Gap::ToolFailed);
        }
    }
    let rules = items(&run["tool"]["driver"]["rules"]);
    let by_id: HashMap<&str, &Value> = rules.iter().filter_map(|rule| Some((rule["id"].as_str()?, rule))).collect();
    for result in results {
        if !result.is_object() {
            return Err("a result in the SARIF is not an object".into());
        }
        let is_suppressed =
            items(&result["suppressions"]).iter().any(|it| it["status"].is_null() || it["status"] == "accepted");
        if is_suppressed
            || result["kind"] == "pass"
            || result["kind"] == "notApplicable"
            || result["baselineState"] == "absent"
        {
            continue;
        }
        let id = result["ruleId"].as_str();
        let rule = id.and_then(|id| by_id.get(id).copied()).or_else(|| rules.get(index(&result["ruleIndex"])?));
        let severity = match result["level"].as_str().or_else(|| rule?["defaultConfiguration"]["level"].as_str()) {
            Some("error") => Severity::Blocker,
            Some("note") => Severity::Nit,
            Some(_) | None => Severity::Should,
        };
        let message = message(result);
        let title = id.map_or_else(|| message.to_owned(), |id| format!("{id}: {message}"));
        let mut diagnostic =
            Diagnostic::new(severity, &title, place(result, run, files), line(result, "endLine"), files);
        diagnostic.claim.fix =
            result["fixes"][0]["description"]["text"].as_str().map(clean).filter(|it| !it.is_empty());
        report.diagnostics.push(diagnostic);
    }
    Ok(())
}

/// ESLint reports a file that it cannot parse as an error with a place. Semgrep only warns, and names it in the text.
fn read_notice(notice: &Value, run: &Value, files: &Files, report: &mut Report) {
    let (place, text) = (place(notice, run, files), message(notice));
    if notice["level"] == "error" && place.is_some() {
        report.diagnostics.push(Diagnostic::new(Severity::Blocker, text, place, line(notice, "endLine"), files));
    } else if notice["level"] != "note" && notice["level"] != "none" {
        let named = place.map_or_else(|| files.named_in(text), |place| files.meant_by(&place.file));
        report.gaps.extend(named.into_iter().map(|file| Gap::Notice { file, text: excerpt(text) }));
    }
}

fn line(result: &Value, key: &str) -> Option<u32> {
    result["locations"][0]["physicalLocation"]["region"][key].as_u64()?.try_into().ok()
}

fn message(result: &Value) -> &str {
    result["message"]["text"].as_str().or(result["message"]["markdown"].as_str()).unwrap_or_default()
}

fn place(result: &Value, run: &Value, files: &Files) -> Option<Location> {
    // Many results can point at one URI, and each gets a copy. An escape takes three bytes.
    fn uri(location: &Value) -> Option<&str> {
        location["uri"].as_str().filter(|uri| uri.len() <= 3 * MAX_PATH)
    }
    let location = &result["locations"][0]["physicalLocation"];
    let given = &location["artifactLocation"];
    let artifact =
        if given["uri"].is_string() { given } else { &run["artifacts"][index(&given["index"])?]["location"] };
    let path = path(uri(artifact)?);
    let base = artifact["uriBaseId"].as_str().and_then(|id| uri(&run["originalUriBaseIds"][id]));
    // A base outside the checkout is a container's name for it.
    let based = base.filter(|_| !path.starts_with('/')).map(|base| format!("{}/{path}", self::path(base)));
    let file = based.filter(|file| !files.relative(file).starts_with('/')).unwrap_or(path);
    Some(Location { file, line: line(result, "startLine") })
}

/// The path in a relative or `file:` URI.
fn path(uri: &str) -> String {
    let encoded =
        ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme)).unwrap_or(uri);
    percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into_owned()
}
