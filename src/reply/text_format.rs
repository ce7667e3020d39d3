//! Walks the lines of a reply, for the lines and markdown forms and whatever surrounds JSON.

use super::finding::Open;
use super::line_kind::{Kind, Layout};
use super::text::{is_denial, labelled, list_item, strip_markdown, unquoted, words};
use super::verdict::StatedVerdict;
use super::{ParsedReply, severity_marks, verdict};
use crate::model::Severity;

struct Line<'a> {
    text: &'a str,
    kind: Kind,
    /// The nearest lines that are neither blank nor a fence.
    before: &'a str,
    after: &'a str,
}

/// The finding or answer that the next line may belong to.
struct Above {
    indent: usize,
    /// None under an answer.
    finding: Option<Open>,
}

pub fn read(reply: &str, parsed: &mut ParsedReply) {
    let mut above: Option<Above> = None;
    let mut follows_blank = false;
    for line in lines(reply) {
        if line.text.trim().is_empty() || line.kind == Kind::Fence {
            follows_blank = line.kind == Kind::Prose;
            if let Some(Above { finding: Some(open), .. }) = &mut above {
                open.add_verbatim(if line.kind == Kind::Fence { line.text } else { "" });
            }
            continue;
        }
        let is_quoted = line.kind == Kind::Quoted;
        let body = unquoted(line.text);
        let is_own = !is_quoted && is_unquoted(line.text);
        let indent = line.indent();
        if let Some((severity, rest)) = severity_marks::run_on(body) {
            parsed.add_other_text(rest, Some(severity));
        }
        let is_verdict = take_verdict(&line, is_own, parsed);
        if is_verdict || parsed.answers.take_line(body, line.after, !is_own) {
            if !is_quoted {
                close(std::mem::replace(&mut above, (!is_verdict).then_some(Above { indent, finding: None })), parsed);
            }
        } else if let Some(new) = Open::from_heading(line.text).or_else(|| Open::from_line(body)) {
            if is_quoted {
                parsed.add_other_text(line.text, Some(new.severity()));
            } else {
                parsed.has_markdown_finding |= new.is_markdown;
                close(above.replace(Above { indent, finding: Some(new) }), parsed);
            }
        } else if !take_text(&line, follows_blank, above.as_mut(), parsed) {
            close(above.take(), parsed);
        }
        follows_blank = false;
    }
    close(above, parsed);
}

fn close(above: Option<Above>, parsed: &mut ParsedReply) {
    parsed.claims.extend(above.and_then(|above| above.finding).map(Open::finish));
}

/// Takes a line that starts no verdict, answer or finding. Says whether what is above it goes on.
///
/// A line plainly belongs to what is above only if it is indented, fenced or a field. One that merely follows a finding
/// is kept with it, and is other text as well: under a nit, it may be the real reason for a rejection.
fn take_text(line: &Line, follows_blank: bool, above: Option<&mut Above>, parsed: &mut ParsedReply) -> bool {
    let (text, body) = (line.text, unquoted(line.text));
    let mark = || severity_marks::severity(text, line.after).filter(|_| line.kind != Kind::Quoted);
    let Some(Above { indent, finding }) = above else {
        parsed.add_other_text(text, mark());
        return false;
    };
    let is_inside = line.indent() > *indent || line.kind == Kind::Quoted || labelled(body, "fix").is_some();
    let Some(open) = finding else {
        if is_inside {
            parsed.answers.continue_reason(text.trim());
        }
        let mark = mark().filter(|_| !is_inside || !parsed.answers.keeps_material_open());
        if !is_inside || mark.is_some() {
            parsed.add_other_text(text, mark);
        }
        return is_inside;
    };
    if line.kind != Kind::Quoted && open.take_field(text) {
        return true;
    }
    let is_break = text.starts_with('#') || text.starts_with("---");
    let is_apart = follows_blank || is_break || list_item(text).is_some();
    let is_in_description = open.is_markdown
        && !is_break
        && (!follows_blank || open.severity() > Severity::Nit)
        && !severity_marks::is_headed(text)
        && labelled(body, "severity").is_none();
    let mark = if is_inside { mark().and(severity_marks::named(text)) } else { mark() };
    if !(is_inside || is_in_description) || mark > Some(open.severity()) {
        parsed.add_other_text(text, mark);
    }
    if line.kind != Kind::Prose || (open.is_markdown && !is_break) {
        open.add_verbatim(text);
    } else if line.indent() > 0 {
        open.add_indented(text.trim());
    } else if !is_apart {
        open.add(text.trim());
    } else {
        return false;
    }
    true
}

impl Line<'_> {
    fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }
}

fn lines(reply: &str) -> impl Iterator<Item = Line<'_>> {
    let classified = || {
        let mut layout = Layout::default();
        reply.lines().map(move |text| (text, layout.next(text)))
    };
    let is_filled = |(text, kind): &(&str, Kind)| *kind != Kind::Fence && !text.trim().is_empty();
    let mut ahead = classified().filter(is_filled).skip(1);
    let mut last = "";
    classified().map(move |(text, kind)| {
        if !is_filled(&(text, kind)) {
            return Line { text, kind, before: "", after: "" };
        }
        let after = ahead.next().map_or("", |(text, _)| text);
        Line { text, kind, before: std::mem::replace(&mut last, text), after }
    })
}

/// Whether nothing marks the line as a quote, a line of a diff or a thing denied. A table row is the reviewer's own.
fn is_unquoted(line: &str) -> bool {
    let body = strip_markdown(line);
    strip_markdown(body.strip_prefix('|').unwrap_or(body)).len() == unquoted(line).len()
}

fn take_verdict(line: &Line, is_own: bool, parsed: &mut ParsedReply) -> bool {
    let body = unquoted(line.text);
    let is_under_heading = verdict::value(strip_markdown(line.before)) == Some("");
    let (value, is_labelled) = match verdict::value(body) {
        _ if verdict::is_no_findings(body) => ("approve", true),
        Some("") if !line.after.is_empty() => return true,
        Some(value) => (value, true),
        None if is_under_heading => (body, false),
        None => return false,
    };
    match verdict::parse(value) {
        Some(StatedVerdict::Approve) if !is_own => {}
        Some(StatedVerdict::Approve) if verdict::is_taken_back(line.before, line.after) => {
            parsed.verdicts.push(StatedVerdict::Unclear);
            parsed.object("the text around this approval takes it back", line.text);
        }
        Some(verdict) if is_own || line.text.contains(is_denial) => parsed.verdicts.push(verdict),
        Some(_) => parsed.object("a second verdict is quoted", line.text),
        None => {
            let leaning = verdict::leaning(value);
            if (is_labelled && (is_own || line.text.contains(is_denial)))
                || (!is_labelled && matches!(leaning, StatedVerdict::Changes | StatedVerdict::Fail))
            {
                parsed.verdicts.push(leaning);
                parsed.object("this is not a plain verdict", line.text);
            }
            // Words beside the verdict may name a defect.
            return is_labelled && is_own && words(value).nth(1).is_none();
        }
    }
    true
}
