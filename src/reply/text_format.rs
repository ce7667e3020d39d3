//! Walks the lines of a reply, for the lines and markdown forms and whatever surrounds JSON.

use super::finding::Open;
use super::line_kind::{Kind, Layout};
use super::text::{is_denial, labelled, list_item, strip_markdown, unquoted, words};
use super::unparsed_findings::UnparsedFinding;
use super::verdict::StatedVerdict;
use super::{ParsedReply, unparsed_findings, verdict};

struct Line<'a> {
    text: &'a str,
    kind: Kind,
    /// The nearest lines that are neither blank nor a fence.
    before: &'a str,
    after: &'a str,
}

pub fn read(reply: &str, parsed: &mut ParsedReply) {
    let mut open: Option<Open> = None;
    let mut follows_blank = false;
    // How far the finding or answer that this line may explain is indented.
    let mut above: Option<usize> = None;
    for line in lines(reply) {
        if line.text.trim().is_empty() || line.kind == Kind::Fence {
            follows_blank = line.kind == Kind::Prose;
            open.iter_mut().for_each(|open| open.add_verbatim(if line.kind == Kind::Fence { line.text } else { "" }));
            continue;
        }
        let is_quoted = line.kind == Kind::Quoted;
        let body = unquoted(line.text);
        let is_own = !is_quoted && is_unquoted(line.text);
        let indent = line.text.len() - line.text.trim_start().len();
        if let Some((severity, rest)) = unparsed_findings::run_on(body) {
            parsed.doubt_finding(severity, line.text);
            parsed.unparsed.extend(UnparsedFinding::new(severity, rest, false).filter(|_| !is_quoted));
        }
        let is_verdict = take_verdict(&line, is_own, parsed);
        if is_verdict || parsed.answers.take_line(body, line.after, !is_own) {
            if !is_quoted {
                above = (!is_verdict).then_some(indent);
                parsed.claims.extend(open.take().map(Open::finish));
            }
        } else if let Some(new) = Open::from_heading(line.text).or_else(|| Open::from_line(body)) {
            if is_quoted {
                parsed.doubt_finding(new.finish().severity, line.text);
            } else {
                above = Some(indent);
                parsed.has_markdown_finding |= new.is_markdown;
                parsed.claims.extend(open.replace(new).map(Open::finish));
            }
        } else if is_quoted || !open.as_mut().is_some_and(|open| open.take_field(line.text)) {
            let is_indented = indent > 0;
            let is_break = line.text.starts_with('#') || line.text.starts_with("---");
            let is_apart = (follows_blank || list_item(line.text).is_some()) && labelled(body, "fix").is_none();
            let goes_on = !is_break && (!is_apart || open.as_ref().is_some_and(|open| open.is_markdown));
            above = above
                .filter(|&above| is_quoted || indent > above || (goes_on && !unparsed_findings::is_headed(line.text)));
            if let Some(severity) = unparsed_findings::severity(line.text, line.after).filter(|_| !is_quoted) {
                parsed.note_unparsed(severity, line.text, above.is_some());
                // In the markdown form a second severity belongs to a finding whose heading was not read.
                if parsed.has_markdown_finding && labelled(body, "severity").is_some() {
                    parsed.unparsed.push(UnparsedFinding::certain(severity, line.text));
                }
            }
            match &mut open {
                Some(open) if line.kind != Kind::Prose => open.add_verbatim(line.text),
                Some(open) if open.is_markdown && !is_break => open.add_verbatim(line.text),
                Some(open) if is_indented => open.add_indented(line.text.trim()),
                Some(open) if !(follows_blank || is_break || list_item(line.text).is_some()) => {
                    open.add(line.text.trim());
                }
                Some(_) | None => parsed.claims.extend(open.take().map(Open::finish)),
            }
        }
        follows_blank = false;
    }
    parsed.claims.extend(open.map(Open::finish));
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
    let (verdict, is_labelled) = match verdict::value(body) {
        _ if verdict::is_no_findings(body) => (Some(StatedVerdict::Approve), true),
        Some("") if !line.after.is_empty() => return true,
        Some(value) => (verdict::parse(value), true),
        None if is_under_heading => (verdict::parse(body), false),
        None => return false,
    };
    match verdict {
        Some(StatedVerdict::Approve) if !is_own => {}
        Some(StatedVerdict::Approve) if verdict::is_taken_back(line.before, line.after) => {
            parsed.doubt("the text around this approval takes it back", line.text);
        }
        Some(verdict) if is_own || line.text.contains(is_denial) => parsed.verdicts.push(verdict),
        Some(_) => parsed.doubt("a second verdict is quoted", line.text),
        None if is_labelled && is_own => parsed.doubt("this is not a plain verdict", line.text),
        None => {
            let objects = |word| super::text::is_one_of(word, "changes fail reject rejected unable");
            if !is_labelled && words(body).next().is_some_and(objects) {
                parsed.doubt("this is not a plain verdict", line.text);
            }
            return false;
        }
    }
    true
}
