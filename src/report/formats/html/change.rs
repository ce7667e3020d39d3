//! The diff, with each finding at its line.

use std::collections::HashMap;

use super::{class, each, esc, pill};
use crate::model::Speaker;
use crate::report::whole::{Fate, ReportedFinding};
use crate::report::{DiffLine, FileDiff, ShownChange, Tone, spelled_out};

/// The findings that have yet to be shown, by their file and line.
type Waiting<'a> = HashMap<(&'a str, Option<u32>), Vec<&'a ReportedFinding>>;

pub fn diff(change: &ShownChange, findings: &[ReportedFinding]) -> String {
    let mut waiting = Waiting::new();
    for finding in findings {
        if let Some(place) = change.places.get(&finding.key) {
            waiting.entry((&place.file, place.line)).or_default().push(finding);
        }
    }
    let mut html =
        each(&change.fault, |fault| format!("<p class=\"box note\">The diff cannot be shown: {}</p>", esc(fault)));
    html += &each(&change.files, |file| file_diff(change, file, &mut waiting));
    for finding in findings {
        let Some(place) = change.places.get(&finding.key) else {
            let title =
                if finding.view.file.is_some() { finding.view.place() } else { "The change as a whole".to_owned() };
            let note = if finding.view.file.is_some() { "not in the newest snapshot" } else { "" };
            html += &frame(&title, note, &card(change, finding));
            continue;
        };
        let key = (place.file.as_str(), place.line);
        if waiting.contains_key(&key) {
            let excerpt = change.excerpts.get(&finding.key).map_or(&[][..], Vec::as_slice);
            let code = rows(change, &place.file, excerpt, &mut waiting, place.line);
            let rest = each(waiting.remove(&key).unwrap_or_default(), |finding| card(change, finding));
            html += &frame(&place.file, "outside the diff", &(code + &rest));
        }
    }
    html
}

fn file_diff<'a>(change: &ShownChange, file: &'a FileDiff, waiting: &mut Waiting<'a>) -> String {
    let size = format!("<ins>+{}</ins> <del>\u{2212}{}</del>", file.added, file.removed);
    let note = each(&file.note, |note| format!("<p class=\"note\">{}</p>", esc(note)));
    let on_file = each(waiting.remove(&(&file.name, None)).unwrap_or_default(), |finding| card(change, finding));
    frame(&file.name, &size, &(note + &on_file + &rows(change, &file.name, &file.lines, waiting, None)))
}

fn frame(title: &str, aside: &str, body: &str) -> String {
    let title = esc(title);
    format!(
        "<details class=\"box file\" open><summary><code>{title}</code><span>{aside}</span></summary>{body}</details>\n"
    )
}

/// With `only`, the findings on other lines wait for an excerpt of their own.
fn rows<'a>(
    change: &ShownChange,
    file: &'a str,
    lines: &[DiffLine],
    waiting: &mut Waiting<'a>,
    only: Option<u32>,
) -> String {
    let rows = each(lines, |DiffLine { old, new, text }| {
        let (kind, sign) = match (old, new) {
            (None, None) => ("hunk", ""),
            (None, Some(_)) => ("added", "+"),
            (Some(_), None) => ("removed", "\u{2212}"),
            (Some(_), Some(_)) => ("same", ""),
        };
        let line = new.filter(|&line| only.is_none_or(|only| only == line));
        let here = line.and_then(|line| waiting.remove(&(file, Some(line)))).unwrap_or_default();
        let cited = if here.is_empty() { "" } else { " cited" };
        let [old, new] = [old, new].map(|number| number.map(|number| number.to_string()).unwrap_or_default());
        let code = esc(spelled_out(text));
        format!("<tr class=\"{kind}{cited}\"><th>{old}</th><th>{new}</th><th>{sign}</th><td>{code}</td></tr>\n")
            + &each(here, |finding| {
                format!("<tr class=\"remark\"><td colspan=\"4\">{}</td></tr>\n", card(change, finding))
            })
    });
    if rows.is_empty() {
        rows
    } else {
        format!("<table class=\"code\"><col><col><col class=\"sign\"><col class=\"text\">{rows}</table>")
    }
}

fn card(change: &ShownChange, finding: &ReportedFinding) -> String {
    let view = &finding.view;
    let is_rewritten = change.places.get(&finding.key).is_some_and(|place| place.rewritten);
    let since =
        if is_rewritten { format!(" · cited {}, which has been rewritten", view.place()) } else { String::new() };
    format!(
        "<article class=\"finding {}\" id=\"{}\"><h3>{} {} {} <span class=\"faint\">round {}{}</span></h3>\
         <p class=\"said claim\">{}</p>{}{}{}</article>",
        class(tone(finding)),
        anchor(finding),
        esc(&view.id),
        fate(finding),
        pill(view.severity.into(), view.severity),
        view.round,
        esc(since),
        esc(finding.headline()),
        each(&view.detail, |detail| format!("<p class=\"said\">{}</p>", esc(detail))),
        each(&view.fix, |fix| format!("<p class=\"said\"><b>Fix:</b> {}</p>", esc(fix))),
        each(finding.said(), |said| format!("<p class=\"said faint\">{}</p>", esc(said))),
    )
}

pub fn exchange(finding: &ReportedFinding) -> String {
    let unanswered = finding.view.dispute.as_ref().filter(|dispute| dispute.reviewer.is_none());
    each(finding.exchange(), |(entry, what)| turn(entry.role == Speaker::Reviewer, &what, entry.why.as_deref()))
        + &each(unanswered, |_| turn(true, &format!("{} has yet to answer", finding.view.reviewer), None))
}

pub fn turn(is_reviewer: bool, what: &str, why: Option<&str>) -> String {
    let side = if is_reviewer { "reviewer" } else { "author" };
    let why = each(why, |why| format!("<p class=\"said\">{}</p>", esc(why)));
    format!("<div class=\"turn {side}\"><small>{}</small>{why}</div>", esc(what))
}

pub fn link(finding: &ReportedFinding) -> String {
    format!("<a href=\"#{}\">{}</a>", anchor(finding), esc(&finding.view.id))
}

pub fn fate(finding: &ReportedFinding) -> String {
    pill(tone(finding), finding.fate)
}

fn tone(finding: &ReportedFinding) -> Tone {
    match finding.fate {
        Fate::Open => Tone::Bad,
        Fate::Accepted => Tone::Doubtful,
        Fate::Deferred | Fate::Declined | Fate::Withdrawn => Tone::Plain,
        Fate::Fixed => Tone::Good,
    }
}

fn anchor(finding: &ReportedFinding) -> String {
    crate::report::text::url_path(&finding.view.id)
}
