//! The JSON form.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::answer::State;
use super::duplicate_keys::UniqueKeyJson;
use super::finding::{Open, leading_tag};
use super::finding_builder::{FindingBuilder, split_fix};
use super::line_kind::{Kind, Layout};
use super::parsed::Claim;
use super::severity::Wording;
use super::text::{is_nothing, is_one_of, unquoted};
use super::verdict::StatedVerdict;
use super::{ParsedReply, Unreadable, answer, location, qualified_answers, severity, verdict};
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
            let rest = reply[at..].trim_end();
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
                    Err(error) => {
                        parsed.is_cut_off |= error.is_eof();
                        parsed.verdicts.extend(rejection_in(rest));
                        parsed.object("the JSON is broken or cut off", &error.to_string());
                    }
                }
            }
        }
        let is_data = unquoted(line).starts_with(['{', '[', '"']);
        if is_data && ["verdict", "critical_issues", "findings"].iter().any(|key| has_key(line, key)) {
            parsed.object("this JSON is not one whole review on lines of its own", line);
        }
        around.push_str(line);
        at += line.len();
    }
    Ok(around)
}

/// The verdict of JSON that cannot be parsed, unless it approves.
fn rejection_in(source: &str) -> Option<StatedVerdict> {
    let at = source.to_ascii_lowercase().find("\"verdict\"")?;
    let value = source[at..].split('"').nth(3)?;
    verdict::parse(value).filter(|verdict| matches!(verdict, StatedVerdict::Changes | StatedVerdict::Fail))
}

/// Whether the reply has a row of the rubric that gives evidence.
pub fn gives_evidence(reply: &str) -> bool {
    let reply = super::text::clean(reply);
    let asked = super::ReplyContext { blocking: Severity::Should, earlier: &[], must_answer: &[], brief: "" };
    ParsedReply::of(&reply, &asked).is_ok_and(|parsed| parsed.has_evidence)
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
        None => {
            parsed.object("this is not a plain verdict", stated);
            verdict::leaning(stated)
        }
    };
    let approves = verdict == StatedVerdict::Approve;
    parsed.verdicts.push(verdict);
    if !["findings", "critical_issues"].iter().any(|key| object.get(*key).is_some_and(Value::is_array)) {
        parsed.object("the JSON lacks its list of findings, even an empty one", "\"findings\"");
    }
    let first = parsed.claims.len();
    for (key, usual, least) in [
        ("critical_issues", Severity::Blocker, Severity::Blocker),
        ("findings", Severity::Should, Severity::Nit),
        ("suggestions", Severity::Nit, Severity::Nit),
    ] {
        for item in list(object, key, parsed) {
            let Some(Claim { text, wording }) = claim(item, usual, parsed) else { continue };
            let wording = if least == Severity::Blocker { Wording::Known } else { wording };
            parsed.claims.push(Claim { text: FindingText { severity: text.severity.max(least), ..text }, wording });
        }
    }
    for item in list(object, "previous", parsed) {
        previous(item, parsed);
    }
    let listed = first..parsed.claims.len().min(first + super::MAX_FINDINGS);
    for item in list(object, "checks", parsed) {
        let Some((text, evidence)) = failed_check(item, parsed) else { continue };
        if let Some(text) = unexplained(text, evidence, &parsed.claims[listed.clone()], approves, parsed) {
            parsed.claims.push(Claim { text, wording: Wording::Known });
        }
    }
    const READ: &str = "verdict critical_issues findings suggestions previous checks";
    for (key, value) in object.iter().filter(|(key, _)| !is_one_of(key, READ)) {
        let is_marked = holds_findings(key, value);
        if is_marked {
            parsed.object("this JSON field looks like findings, but is not one that was asked for", key);
        }
        for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let mark = is_marked.then_some(Severity::Should);
            match item {
                Value::String(text) => parsed.add_other_text(text, mark),
                Value::Object(object) if is_marked => {
                    let found = described(object, Severity::Should).text;
                    let line = format!("{} {}", found.place().unwrap_or_default(), found.title);
                    parsed.add_other_text(&line, Some(found.severity));
                }
                Value::Object(_) | Value::Array(_) => parsed.add_other_text(&item.to_string(), mark),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
    }
    Ok(())
}

/// A failed row of the rubric, at the first of its places that no finding which the reply lists or keeps open cites.
fn unexplained(
    row: FindingText,
    evidence: &str,
    listed: &[Claim],
    approves: bool,
    parsed: &ParsedReply,
) -> Option<FindingText> {
    let is_material = |text: &&FindingText| text.severity >= Severity::Should;
    let listed = || listed.iter().map(|claim| &claim.text);
    let mut places = location::all_within(evidence).peekable();
    if places.peek().is_none() {
        return (!parsed.answers.keeps_material_open() && !listed().any(|text| is_material(&text))).then_some(row);
    }
    let details = listed().filter(is_material).filter_map(|text| text.detail.as_deref());
    let in_details: HashSet<_> = details.flat_map(location::all_within).collect();
    let place = places.find(|place| {
        // An open finding's line may have moved since it was raised.
        !(parsed.answers.kept_open().filter(is_material).any(|open| place.is_in_file_of(open))
            || listed().any(|text| (approves || is_material(&text)) && place.is_of(text))
            || in_details.contains(place))
    })?;
    if place.is_of(&row) {
        return Some(row);
    }
    let builder = FindingBuilder { place: Some(place), detail: evidence.into(), ..FindingBuilder::new(row.severity) };
    Some(FindingBuilder { title: row.title, category: row.category, ..builder }.finish())
}

fn list<'a>(object: &'a Object, key: &str, parsed: &mut ParsedReply) -> &'a [Value] {
    match object.get(key) {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items,
        Some(other) => {
            parsed.object("this JSON field is not a list", key);
            parsed.add_other_text(&other.to_string(), None);
            &[]
        }
    }
}

/// The first of these fields that holds text.
fn text<'a>(object: &'a Object, keys: &[&str]) -> &'a str {
    keys.iter().filter_map(|key| object.get(*key)?.as_str()).map(str::trim).find(|text| !text.is_empty()).unwrap_or("")
}

fn claim(item: &Value, usual: Severity, parsed: &mut ParsedReply) -> Option<Claim> {
    match item {
        Value::String(text) if text.trim().is_empty() || is_nothing(text) => None,
        Value::String(text) => {
            // In a suggestion, a tag such as `[perf]` is a topic.
            let is_topic = leading_tag(text).is_some_and(|(tag, _)| severity::grade(tag).wording != Wording::Known);
            let line = Open::from_line(text).filter(|_| usual != Severity::Nit || !is_topic);
            Some(
                line.map_or_else(
                    || Claim { text: sentence(text, usual).finish(), wording: Wording::Known },
                    Open::finish,
                ),
            )
        }
        Value::Object(object) => Some(described(object, usual)),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::Array(_) => {
            parsed.add_other_text(&item.to_string(), Some(Severity::Blocker).filter(|_| usual > Severity::Nit));
            parsed.object("this finding in the JSON is neither text nor an object", &item.to_string());
            None
        }
    }
}

fn sentence(text: &str, severity: Severity) -> FindingBuilder {
    let (place, rest) =
        location::leading(text).map_or_else(|| (location::within(text), text), |(place, rest)| (Some(place), rest));
    let (title, fix) = split_fix(rest);
    FindingBuilder { place, title: title.into(), fix: fix.unwrap_or_default().into(), ..FindingBuilder::new(severity) }
}

fn described(object: &Object, usual: Severity) -> Claim {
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
    let wording = grade.as_ref().map_or(Wording::Known, |grade| grade.wording);
    builder.category = severity::category(text(object, &["category"])).or(grade.and_then(|grade| grade.category));
    builder.detail = texts.collect::<Vec<_>>().join("\n");
    if !fix.is_empty() && fix != title {
        builder.fix = fix.into();
    }
    Claim { text: builder.finish(), wording }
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
        parsed.object("this entry of \"previous\" cannot be read", &item.to_string());
    }
}

/// A failed row of the rubric as a finding, and its evidence.
fn failed_check<'a>(item: &'a Value, parsed: &mut ParsedReply) -> Option<(FindingText, &'a str)> {
    let Some(check) = item.as_object() else {
        parsed.object("this check is neither PASS nor FAIL", &item.to_string());
        return None;
    };
    let detail = text(check, &["evidence", "detail", "details", "reason"]);
    parsed.has_evidence |= super::text::words(detail).next().is_some() && !is_nothing(detail);
    let result = match ["result", "status", "verdict", "passed", "pass"].iter().find_map(|key| check.get(*key)) {
        Some(Value::Bool(true)) => "pass",
        Some(Value::Bool(false)) => "fail",
        other => other.and_then(Value::as_str).unwrap_or_default(),
    };
    match verdict::parse(result) {
        Some(StatedVerdict::Approve) => None,
        Some(StatedVerdict::Fail | StatedVerdict::Changes) => {
            let mut builder = sentence(detail, Severity::Should);
            let criterion = text(check, &["criterion", "name"]);
            builder.category = severity::category(criterion);
            builder.title = match (criterion, builder.title.as_str()) {
                ("", "") => "A check failed".into(),
                ("", title) => title.into(),
                (criterion, "") => format!("{criterion} failed"),
                (criterion, title) => format!("{criterion}: {title}"),
            };
            Some((builder.finish(), detail))
        }
        Some(StatedVerdict::Unable(_) | StatedVerdict::Unclear) | None => {
            if !is_one_of(&result.trim().replace(' ', "_"), "ok n/a na not_applicable skip skipped") {
                parsed.object("this check is neither PASS nor FAIL", &item.to_string());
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
