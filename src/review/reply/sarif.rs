//! SARIF 2.1 logs, as linters print them.

use std::collections::HashMap;

use serde_json::Value;

use super::diagnostics::relative;
use super::draft::Draft;
use super::place::{MAX_PATH, Place};
use super::{Unreadable, malformed};
use crate::model::{Claim, Severity};

/// Reads the logs in a stream, and returns the text around them.
pub fn take(stream: &str, root: &str, claims: &mut Vec<Claim>) -> Result<String, Unreadable> {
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
            Err(error) => return malformed(format!("the SARIF is broken or cut off: {error}")),
        };
        let Some(runs) = log["runs"].as_array() else { return malformed("the SARIF has no list of runs") };
        for run in runs {
            read_run(run, root, claims)?;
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

fn read_run(run: &Value, root: &str, claims: &mut Vec<Claim>) -> Result<(), Unreadable> {
    // In SARIF, a run without a list of results is one where the tool did not get to look.
    let Some(results) = run["results"].as_array() else {
        return malformed("a run in the SARIF has no list of results");
    };
    for call in items(&run["invocations"]) {
        // ESLint reports a file that it cannot parse here, and not as a result.
        let notices = ["toolExecutionNotifications", "toolConfigurationNotifications"].map(|key| items(&call[key]));
        let before = claims.len();
        claims.extend(notices.into_iter().flatten().filter(|notice| notice["level"] == "error").filter_map(|notice| {
            let place = Some(place(notice, run, root)?);
            Some(Draft { place, title: message(notice).into(), ..Draft::new(Severity::Blocker) }.finish())
        }));
        if call["executionSuccessful"] == false && results.is_empty() && claims.len() == before {
            return malformed("the SARIF says that the tool failed");
        }
    }
    let rules = items(&run["tool"]["driver"]["rules"]);
    let by_id: HashMap<&str, &Value> = rules.iter().filter_map(|rule| Some((rule["id"].as_str()?, rule))).collect();
    for result in results {
        if !result.is_object() {
            return malformed("a result in the SARIF is not an object");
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
        let fix = result["fixes"][0]["description"]["text"].as_str().unwrap_or_default().to_owned();
        let place = place(result, run, root);
        claims.push(Draft { place, title, fix, ..Draft::new(severity) }.finish());
    }
    Ok(())
}

fn message(result: &Value) -> &str {
    result["message"]["text"].as_str().or(result["message"]["markdown"].as_str()).unwrap_or_default()
}

fn place(result: &Value, run: &Value, root: &str) -> Option<Place> {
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
    let based =
        base.filter(|_| !path.starts_with('/')).map(|base| relative(&format!("{}/{path}", self::path(base)), root));
    let file = based.filter(|file| !file.starts_with('/')).unwrap_or_else(|| relative(&path, root));
    Some(Place { file, line: location["region"]["startLine"].as_u64().and_then(|line| line.try_into().ok()) })
}

/// The path in a relative or `file:` URI.
fn path(uri: &str) -> String {
    let encoded =
        ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme)).unwrap_or(uri);
    let mut pieces = encoded.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let escape = piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.unwrap_or((b'%', piece));
        bytes.push(byte);
        bytes.extend(rest.bytes());
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
