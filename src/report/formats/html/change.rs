//! The diff, with each finding at its line.

use std::collections::HashMap;

use maud::{Markup, html};

use super::{class, pill, prose};
use crate::model::Speaker;
use crate::report::data::{ReportedFinding, Resolution};
use crate::report::{DiffLine, FileDiff, ShownChange, Tone, escape_controls};

/// The findings that have yet to be shown, by their file and line.
type Waiting<'a> = HashMap<(&'a str, Option<u32>), Vec<&'a ReportedFinding>>;

pub fn diff(change: &ShownChange, findings: &[ReportedFinding]) -> Markup {
    let mut waiting = Waiting::new();
    for finding in findings {
        if let Some(place) = change.places.get(&finding.key) {
            waiting.entry((&place.file, place.line)).or_default().push(finding);
        }
    }
    html! {
        @if let Some(error) = &change.error { p.box.note { "The diff cannot be shown: " (error) } }
        @for file in &change.files { (file_diff(change, file, &mut waiting)) }
        @for finding in findings { (outside_diff(change, finding, &mut waiting)) }
    }
}

fn file_diff<'a>(change: &ShownChange, file: &'a FileDiff, waiting: &mut Waiting<'a>) -> Markup {
    let body = html! {
        @if let Some(note) = &file.note { p.note { (note) } }
        @for finding in waiting.remove(&(&file.name, None)).unwrap_or_default() { (card(change, finding)) }
        (rows(change, &file.name, &file.lines, waiting, None))
    };
    frame(&file.name, html! { ins { "+" (file.added) } " " del { "\u{2212}" (file.removed) } }, body)
}

/// A finding that no file's diff has shown.
fn outside_diff<'a>(change: &'a ShownChange, finding: &ReportedFinding, waiting: &mut Waiting<'a>) -> Markup {
    match change.places.get(&finding.key) {
        None if finding.view.file.is_none() => frame("The change as a whole", "", card(change, finding)),
        None => frame(&finding.view.place(), "not in the newest snapshot", card(change, finding)),
        Some(place) if waiting.contains_key(&(&place.file, place.line)) => {
            let excerpt = change.excerpts.get(&finding.key).map_or(&[][..], Vec::as_slice);
            let body = html! {
                (rows(change, &place.file, excerpt, waiting, place.line))
                @for finding in waiting.remove(&(&place.file, place.line)).unwrap_or_default() {
                    (card(change, finding))
                }
            };
            frame(&place.file, "outside the diff", body)
        }
        Some(_) => html! {},
    }
}

fn frame(title: &str, aside: impl maud::Render, body: Markup) -> Markup {
    html! { details.box.file open { summary { code { (title) } span { (aside) } } (body) } "\n" }
}

/// With `only`, the findings on other lines wait for an excerpt of their own.
fn rows<'a>(
    change: &ShownChange,
    file: &'a str,
    lines: &[DiffLine],
    waiting: &mut Waiting<'a>,
    only: Option<u32>,
) -> Markup {
    let mut row = |DiffLine { old, new, text }: &DiffLine| {
        let (kind, sign) = match (old, new) {
            (None, None) => ("hunk", ""),
            (None, Some(_)) => ("added", "+"),
            (Some(_), None) => ("removed", "\u{2212}"),
            (Some(_), Some(_)) => ("same", ""),
        };
        let line = new.filter(|&line| only.is_none_or(|only| only == line));
        let here = line.and_then(|line| waiting.remove(&(file, Some(line)))).unwrap_or_default();
        html! {
            tr.(kind).cited[!here.is_empty()] {
                @for number in [old, new] { th { @if let Some(number) = number { (number) } } }
                th { (sign) } td { (escape_controls(text)) }
            } "\n"
            @for finding in here { tr.remark { td colspan="4" { (card(change, finding)) } } "\n" }
        }
    };
    html! { @if !lines.is_empty() { table.code { col; col; col.sign; col.text; @for line in lines { (row(line)) } } } }
}

fn card(change: &ShownChange, finding: &ReportedFinding) -> Markup {
    let view = &finding.view;
    let is_rewritten = change.places.get(&finding.key).is_some_and(|place| place.rewritten);
    html! { article.finding.(class(tone(finding))) id=(anchor(finding)) {
        h3 {
            (view.id) " " (resolution(finding)) " " (pill(view.severity.into(), view.severity)) " "
            span.faint {
                "round " (view.round)
                @if is_rewritten { " · cited " (view.place()) ", which has been rewritten" }
            }
        }
        @if !view.is_title_in_detail() {
            p.said.claim { (prose(&finding.headline())) }
        } @else if !view.flags().is_empty() {
            p.said.faint { (view.flags().join(", ")) }
        }
        @if let Some(detail) = &view.detail { p.said { (prose(detail)) } }
        @if let Some(fix) = &view.fix { p.said { b { "Fix:" } " " (prose(fix)) } }
        @if let Some(proof) = &view.proof {
            details.proof {
                summary { b { "Proof:" } " " code { (proof.proof.command) } " " (proof.outcome()) }
                @for (heading, transcript) in proof.transcripts() { p.faint { (heading) } pre { (transcript) } }
            }
        }
        @for line in finding.exchange_lines() { p.said.faint { (prose(&line)) } }
    } }
}

pub fn exchange(finding: &ReportedFinding) -> Markup {
    html! {
        @for (entry, what) in finding.exchange() {
            (turn(entry.role == Speaker::Reviewer, &what, entry.why.as_deref()))
        }
        @if finding.view.dispute.as_ref().is_some_and(|dispute| dispute.reviewer.is_none()) {
            (turn(true, &format!("{} has yet to answer", finding.view.reviewer), None))
        }
    }
}

pub fn turn(is_reviewer: bool, what: &str, why: Option<&str>) -> Markup {
    let side = if is_reviewer { "reviewer" } else { "author" };
    html! { div.turn.(side) { small { (what) } @if let Some(why) = why { p.said { (prose(why)) } } } }
}

pub fn link(finding: &ReportedFinding) -> Markup {
    html! { a href={ "#" (anchor(finding)) } { (finding.view.id) } }
}

pub fn resolution(finding: &ReportedFinding) -> Markup {
    pill(tone(finding), finding.resolution)
}

fn tone(finding: &ReportedFinding) -> Tone {
    match finding.resolution {
        Resolution::Open => Tone::Bad,
        Resolution::Accepted => Tone::Doubtful,
        Resolution::Deferred | Resolution::Declined | Resolution::Withdrawn => Tone::Plain,
        Resolution::Fixed => Tone::Good,
    }
}

fn anchor(finding: &ReportedFinding) -> String {
    crate::report::text::url_path(&finding.view.id)
}
