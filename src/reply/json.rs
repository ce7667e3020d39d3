//! The JSON form.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::answer::State;
use super::duplicate_keys::UniqueKeyJson;
use super::finding::{Open, leading_tag};
use super::finding_builder::{FindingBuilder, split_fix};
use super::line_kind::{Kind, Layout};
use super::text::{is_nothing, is_one_of, unquoted};
use super::unparsed_findings::UnparsedFinding;
use super::verdict::StatedVerdict;
use super::{ParsedReply, Unreadable, answer, location, malformed, qualified_answers, severity, verdict};
use crate::model::{FindingText, Severity};

type Object = Map<String, Value>;

/// Reads every JSON review that stands on lines of its own, and returns the text around them.
pub fn take(reply: &str, parsed: &mut ParsedReply) -> Result<String, Unreadable> {
    let mut around = String::new();
    let mut layout = Layout::default();
    let mut at = 0;
    // No new attempt starts inside an earlier one: a part of a broken value is not a review.
    let mut tried_to = 0;
    while let Some(line) = reply[at..].split_inclusive('\n').next() {
        let kind = layout.next(line);
        if at >= tried_to && kind != Kind::Quoted && line.trim_start().starts_with(['{', '[']) {
            let rest = &reply[at..];
            let (length, error) = extent(rest);
            tried_to = at + length;
            let source = rest.get(..length).unwrap_or(line);
            let after = rest.get(length..).unwrap_or_default().split('\n').next().unwrap_or_default();
            if has_key(source, "verdict") && source.trim_start().starts_with('{') {
                match error.map_or_else(|| serde_json::from_str(source), Err) {
                    Ok(UniqueKeyJson(Value::Object(object)))
                        if object.contains_key("verdict") && after.trim_matches(['`', ' ', '.']).is_empty() =>
                    {
                        review(&object, parsed)?;
                        at += length;
                        continue;
                    }
                    Ok(_) => {}
                    Err(error) => parsed.doubt("the JSON is broken or cut off", &error.to_string()),
                }
            }
        }
        let is_data = unquoted(line).starts_with(['{', '[', '"']);
        if is_data && ["verdict", "critical_issues", "findings"].iter().any(|key| has_key(line, key)) {
            parsed.doubt("this JSON is not one whole review on lines of its own", line);
        }
        around.push_str(line);
        at += line.len();
    }
    Ok(around)
}

fn has_key(text: &str, key: &str) -> bool {
    text.to_ascii_lowercase().contains(&format!("\"{key}\""))
}

/// How many bytes the value at the start of the text takes, or how far it went before it broke.
fn extent(text: &str) -> (usize, Option<serde_json::Error>) {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Err(error)) => {
            (text.split_inclusive('\n').take(error.line().saturating_sub(1).max(1)).map(str::len).sum(), Some(error))
        }
        Some(Ok(_)) | None => (values.byte_offset(), None),
    }
}

fn review(object: &Object, parsed: &mut ParsedReply) -> Result<(), Unreadable> {
    let stated = text(object, &["verdict"]);
    let verdict = match verdict::parse(stated) {
        Some(StatedVerdict::Unable(why)) => {
            let reason = super::text::excerpt(text(object, &["reason", "why", "summary"]));
            return Err(Unreadable::Unable(if reason.is_empty() { why } else { reason }));
        }
        Some(verdict) => verdict,
        None => return malformed(format!("\"{}\" is not a verdict", super::text::excerpt(stated))),
    };
    parsed.verdicts.push(verdict);
    if !["findings", "critical_issues"].iter().any(|key| object.get(*key).is_some_and(Value::is_array)) {
        return malformed(
            "the JSON lacks its list of findings (\"critical_issues\" or \"findings\"), even an empty one",
        );
    }
    let first = parsed.claims.len();
    for (key, usual, least) in [
        ("critical_issues", Severity::Blocker, Severity::Blocker),
        ("findings", Severity::Should, Severity::Nit),
        ("suggestions", Severity::Nit, Severity::Nit),
    ] {
        for item in list(object, key)? {
            let claim = claim(item, usual)?;
            parsed.claims.extend(claim.map(|claim| FindingText { severity: claim.severity.max(least), ..claim }));
        }
    }
    for item in list(object, "previous")? {
        previous(item, parsed);
    }
    let is_explained = parsed.answers.keeps_material_open()
        || parsed.claims[first..].iter().any(|claim| claim.severity >= Severity::Should);
    for item in list(object, "checks")? {
        let failure = failed_check(item, parsed);
        parsed.claims.extend(failure.filter(|_| !is_explained));
    }
    const READ: &str = "verdict critical_issues findings suggestions previous checks";
    for (key, value) in object.iter().filter(|(key, _)| !is_one_of(key, READ)) {
        if holds_findings(key, value) {
            parsed.doubt("this JSON field looks like findings, but is not one that was asked for", key);
            let objects = value.as_array().into_iter().flatten().filter_map(Value::as_object);
            for claim in objects.map(|object| described(object, Severity::Should).finish()) {
                let line = format!("{} {} {}", claim.severity, claim.place().unwrap_or_default(), claim.title);
                parsed.unparsed.extend(UnparsedFinding::new(claim.severity, &line, false));
            }
        }
    }
    Ok(())
}

fn list<'a>(object: &'a Object, key: &str) -> Result<&'a [Value], Unreadable> {
    match object.get(key) {
        None | Some(Value::Null) => Ok(&[]),
        Some(Value::Array(items)) => Ok(items),
        Some(_) => malformed(format!("\"{key}\" is not a list")),
    }
}

/// The first of these fields that holds text.
fn text<'a>(object: &'a Object, keys: &[&str]) -> &'a str {
    keys.iter().filter_map(|key| object.get(*key)?.as_str()).map(str::trim).find(|text| !text.is_empty()).unwrap_or("")
}

fn claim(item: &Value, usual: Severity) -> Result<Option<FindingText>, Unreadable> {
    match item {
        Value::String(text) if text.trim().is_empty() || is_nothing(text) => Ok(None),
        Value::String(text) => Ok(Some(match Open::from_line(text) {
            // In a suggestion, a tag such as `[perf]` is a topic.
            Some(open)
                if usual != Severity::Nit || leading_tag(text).is_none_or(|(tag, _)| severity::grade(tag).is_known) =>
            {
                open.finish()
            }
            Some(_) | None => sentence(text, usual).finish(),
        })),
        Value::Object(object) => Ok(Some(described(object, usual).finish())),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::Array(_) => {
            malformed("a finding in the JSON is neither text nor an object")
        }
    }
}

fn sentence(text: &str, severity: Severity) -> FindingBuilder {
    let (place, rest) =
        location::leading(text).map_or_else(|| (location::within(text), text), |(place, rest)| (Some(place), rest));
    let (title, fix) = split_fix(rest);
    FindingBuilder { place, title: title.into(), fix: fix.unwrap_or_default().into(), ..FindingBuilder::new(severity) }
}

fn described(object: &Object, usual: Severity) -> FindingBuilder {
    const TEXTS: [&str; 10] =
        ["title", "issue", "claim", "problem", "summary", "message", "description", "body", "detail", "details"];
    const FIXES: [&str; 5] = ["fix", "recommendation", "suggested_fix", "fix_approach", "suggestion"];
    let mut texts = TEXTS.iter().map(|key| text(object, &[key])).filter(|text| !text.is_empty());
    let fix = text(object, &FIXES);
    let unnamed = || if fix.is_empty() { Value::Object(object.clone()).to_string() } else { fix.to_owned() };
    let title = texts.next().map_or_else(unnamed, str::to_owned);
    let grade = ["severity", "priority"].iter().find_map(|key| match object.get(*key)? {
        Value::Null => None,
        Value::String(word) => Some(severity::grade(word)),
        Value::Number(number) if *key == "priority" => Some(severity::grade(&format!("p{number}"))),
        Value::Number(_) | Value::Bool(_) | Value::Array(_) | Value::Object(_) => Some(severity::grade("")),
    });
    let mut builder = sentence(&title, grade.as_ref().map_or(usual, |grade| grade.severity));
    if let Some(place) = located(object).or_else(|| located(object.get("location")?.as_object()?)) {
        (builder.place, builder.title) = (Some(place), split_fix(&title).0.to_owned());
    }
    builder.category = severity::category(text(object, &["category"])).or(grade.and_then(|grade| grade.category));
    builder.detail = texts.collect::<Vec<_>>().join("\n");
    if !fix.is_empty() && fix != title {
        builder.fix = fix.into();
    }
    builder
}

fn located(object: &Object) -> Option<location::Location> {
    let mut place = location::whole(text(object, &["file", "path", "file_path", "filename", "location"]))?;
    let line = ["line", "line_start", "start_line", "line_number", "lines"].iter().find_map(|key| {
        let value = object.get(*key)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Some(location::number(&text)?.0)
    });
    place.line = line.filter(|line| *line > 0).or(place.line);
    Some(place)
}

fn previous(item: &Value, parsed: &mut ParsedReply) {
    if let Some(object) = item.as_object() {
        let reason = text(object, &["reason"]);
        let state = answer::state(text(object, &["state", "status"])).map_or(State::Qualified, |(state, _)| state);
        let state = if qualified_answers::is_qualified(reason) { state.max(State::Qualified) } else { state };
        let grade = severity::known(text(object, &["severity", "priority"]));
        parsed.answers.record(text(object, &["id"]), state, reason, grade);
    } else if !item.as_str().is_some_and(|line| parsed.answers.take_line(line, "", false)) {
        parsed.doubt("this entry of \"previous\" cannot be read", &item.to_string());
    }
}

fn failed_check(item: &Value, parsed: &mut ParsedReply) -> Option<FindingText> {
    let none = Object::new();
    let check = item.as_object().unwrap_or(&none);
    let result = match ["result", "status", "verdict", "passed", "pass"].iter().find_map(|key| check.get(*key)) {
        Some(Value::Bool(true)) => "pass",
        Some(Value::Bool(false)) => "fail",
        other => other.and_then(Value::as_str).unwrap_or_default(),
    };
    match verdict::parse(result) {
        Some(StatedVerdict::Approve) => None,
        Some(StatedVerdict::Fail | StatedVerdict::Changes) => {
            let detail = text(check, &["detail", "details", "evidence", "reason"]);
            let mut builder = sentence(detail, Severity::Should);
            let criterion = text(check, &["criterion", "name"]);
            builder.category = severity::category(criterion);
            builder.title = match (criterion, builder.title.as_str()) {
                ("", "") => "A check failed".into(),
                ("", title) => title.into(),
                (criterion, "") => format!("{criterion} failed"),
                (criterion, title) => format!("{criterion}: {title}"),
            };
            Some(builder.finish())
        }
        Some(StatedVerdict::Unable(_)) | None => {
            if !is_one_of(&result.trim().replace(' ', "_"), "ok n/a na not_applicable skip skipped") {
                parsed.doubt("this check is neither PASS nor FAIL", &item.to_string());
            }
            None
        }
    }
}

/// Whether a field that is not read holds something that could be a finding.
fn holds_findings(key: &str, value: &Value) -> bool {
    const NAMES: &str = "issues findings blockers bugs problems defects error errors critical criticalissues severity";
    let is_named = super::text::words(key).last().is_some_and(|word| is_one_of(word, NAMES))
        && !super::text::words(key).any(|word| is_one_of(word, "minor non resolved no"));
    is_alarming(key, is_named, value)
}

/// `is_named`: the key is a name for findings.
fn is_alarming(key: &str, is_named: bool, value: &Value) -> bool {
    match value {
        Value::Array(items) => {
            items.iter().any(|item| (is_named && item.is_object()) || is_alarming(key, is_named, item))
        }
        Value::Object(fields) => fields.iter().any(|(key, value)| holds_findings(key, value)),
        Value::String(text) if key == "verdict" => verdict::parse(text) != Some(StatedVerdict::Approve),
        Value::String(text) => {
            is_named && !text.is_empty() && !is_nothing(text) && severity::known(text) != Some(Severity::Nit)
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
