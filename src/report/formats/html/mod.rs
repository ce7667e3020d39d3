//! One self-contained page. It has no script and loads nothing, and its policy forbids both.

mod change;
mod plot;

use super::NO_CHECKS;
use crate::model::{count, short};
use crate::report::text::plain;
use crate::report::whole::{ReportedCheck, ReportedFinding, ReportedReviewer, Step, StepKind};
use crate::report::{Report, ShownChange, Tone};

const STYLE: &str = include_str!("style.css");

/// Others' text, for an element or a quoted attribute.
fn esc(text: impl ToString) -> String {
    let text = plain(&text.to_string());
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

fn each<T>(items: impl IntoIterator<Item = T>, html: impl FnMut(T) -> String) -> String {
    items.into_iter().map(html).collect()
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Doubtful => "doubtful",
        Tone::Bad => "bad",
        Tone::Plain | Tone::Strong | Tone::Faint | Tone::Place => "calm",
    }
}

fn pill(tone: Tone, text: impl ToString) -> String {
    format!(r#"<span class="pill {}">{}</span>"#, class(tone), esc(text))
}

/// Nothing, if it has no body.
fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<section><h2>{title}</h2>\n{body}</section>\n") }
}

/// Side by side, where there is room.
fn pair(left: &str, right: &str) -> String {
    format!("<div class=\"pair\">{left}{right}</div>\n")
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let items = each(items, |item| format!("<li>{item}</li>\n"));
    if items.is_empty() { items } else { format!("<ul class=\"box rows\">{items}</ul>") }
}

/// The tool's own sentence, with its `commands` as code.
fn sentence(text: &str) -> String {
    each(
        text.split('`').enumerate(),
        |(index, piece)| {
            if index % 2 == 1 { format!("<code>{}</code>", esc(piece)) } else { esc(piece) }
        },
    )
}

impl Report {
    pub fn html(&self, change: &ShownChange) -> String {
        let limitations = self.limitations.iter().map(|limit| {
            format!(
                "{} <span>{}</span>",
                pill(Tone::Doubtful, limit.kind.to_string().replace('-', " ")),
                esc(&limit.text)
            )
        });
        let notes = self.notes.iter().map(|note| format!("<b>{}</b> <span>{}</span>", esc(&note.by), esc(&note.text)));
        let steps = each(&self.timeline, step);
        let timeline = if steps.is_empty() { steps } else { format!("<ol class=\"box timeline\">{steps}</ol>") };
        let body = [
            self.html_head(),
            section("Limitations", &list(limitations)),
            pair(
                &section("Rounds", &timeline),
                &section("Open findings and diff size", &plot::plot(&self.counted_rounds().collect::<Vec<_>>())),
            ),
            pair(
                &section("Reviewers", &list(self.reviewers.iter().map(reviewer))),
                &section("Checks", &self.html_checks()),
            ),
            section("Findings", &self.html_index()),
            section("Disputes", &each(self.disputes(), dispute)),
            section("The change", &change::diff(change, &self.findings)),
            section("Notes", &list(notes)),
        ];
        format!(
            r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Review of {}: {}</title>
<style>
{STYLE}</style></head>
<body><main>
{}<footer>git review-loop {}</footer></main></body></html>
"#,
            esc(&self.branch),
            esc(self.outcome()),
            body.concat(),
            env!("CARGO_PKG_VERSION"),
        )
    }

    fn html_head(&self) -> String {
        let (title, more) = self.intent.split_once('\n').unwrap_or((&self.intent, ""));
        let (before, after, tally) = (self.size.before, self.size.after, self.tally());
        let mut tiles = vec![
            (
                "Rounds",
                self.counted_rounds().count().to_string(),
                format!("{} of {} used", self.rounds.used, self.rounds.budget),
            ),
            ("Findings", self.findings.len().to_string(), tally.split(": ").last().unwrap_or_default().to_owned()),
            (
                "Change",
                format!("+{} \u{2212}{}", after.added, after.removed),
                format!("{}; +{} \u{2212}{} at round 1", count(after.files, "file"), before.added, before.removed),
            ),
        ];
        tiles.extend(
            self.agreement
                .iter()
                .map(|agreement| ("Agreement", format!("{} shared", agreement.shared), agreement.to_string())),
        );
        format!(
            r#"<header><p class="faint">Loop <code>{}</code> · <code>{}</code> against <code>{}</code> · {}</p>
<h1>{}</h1>{}
<div class="outcome {}"><strong>{}</strong><p>{} {}</p>{}</div>
<dl class="tiles">{}</dl></header>
"#,
            esc(short(&self.id)),
            esc(&self.branch),
            esc(&self.target),
            esc(&self.preset),
            esc(if title.is_empty() { &self.branch } else { title }),
            each((!more.is_empty()).then_some(more), |more| format!(
                "<p class=\"said faint\">{}</p>",
                esc(more.trim())
            )),
            class(self.tone()),
            esc(self.outcome()),
            esc(&self.why),
            esc(self.delivery()),
            self.next_step(|next| format!("<p>Next: {}.</p>", sentence(&next.sentence()))),
            each(tiles, |(name, figure, note)| {
                format!("<div class=\"box\"><dt>{name}</dt><dd><b>{figure}</b>{}</dd></div>", esc(note))
            }),
        )
    }

    fn html_checks(&self) -> String {
        let check = |ReportedCheck { view, command }: &ReportedCheck| {
            format!(
                "<b>{}</b> {} <span class=\"faint\"><code>{}</code>{}</span>{}",
                esc(&view.name),
                pill(view.result.into(), view.result),
                esc(command),
                if view.optional { " (optional)" } else { "" },
                each(&view.evidence, |evidence| format!("<pre>{}</pre>", esc(evidence))),
            )
        };
        let none = self.checks.is_empty().then(|| format!("<span class=\"faint\">{NO_CHECKS}</span>"));
        list(self.checks.iter().map(check).chain(none))
    }

    fn html_index(&self) -> String {
        let rows = each(self.by_fate().into_iter().flat_map(|(_, findings)| findings), |finding| {
            let view = &finding.view;
            format!(
                "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}{}</td><td><code>{}</code></td></tr>\n",
                change::link(finding),
                change::fate(finding),
                pill(view.severity.into(), view.severity),
                esc(finding.headline()),
                each(finding.reason(), |reason| format!("<div class=\"faint\">{}</div>", esc(reason))),
                esc(finding.place()),
            )
        });
        if rows.is_empty() {
            rows
        } else {
            format!("<div class=\"box scroll\"><table class=\"index\">{rows}</table></div>")
        }
    }
}

fn reviewer(reviewer: &ReportedReviewer) -> String {
    let (tone, verdict) = reviewer.verdict();
    let facts: Vec<String> =
        [Some(reviewer.model()), reviewer.total.time(), Some(reviewer.usage())].into_iter().flatten().collect();
    format!(
        "<b>{}</b> {} <span class=\"faint\">{}</span>",
        esc(&reviewer.view.name),
        pill(tone, verdict),
        esc(facts.join(" · "))
    )
}

fn step(step: &Step) -> String {
    let (tone, verdicts, summary) = match &step.kind {
        StepKind::Round(round) => {
            let tone = match round.open {
                _ if !round.reviewers.iter().all(|word| word.has_judged()) => Tone::Bad,
                Some(0) => Tone::Good,
                Some(_) | None => Tone::Doubtful,
            };
            let verdicts = each(round.verdicts(), |(standing, verdict)| pill(standing.into(), verdict) + " ");
            (tone, verdicts, format!("{} · {}", round.balance(), round.size))
        }
        StepKind::Fix { error: Some(_), .. } => (Tone::Bad, String::new(), step.summary.clone()),
        StepKind::Fix { .. } | StepKind::Decision { .. } => (Tone::Plain, String::new(), step.summary.clone()),
    };
    let at = step.at.get(..16).unwrap_or(&step.at).replace('T', " ");
    format!(
        "<li class=\"{}\"><b>{}</b> {verdicts}<p>{}</p><time>{} UTC</time></li>\n",
        class(tone),
        esc(&step.label),
        esc(summary),
        esc(at)
    )
}

/// The reviewer on the left, the author on the right.
fn dispute(finding: &ReportedFinding) -> String {
    let view = &finding.view;
    let claim = [Some(&view.title), view.detail.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join("\n");
    let opening = change::turn(true, &format!("{}, round {}, raised", view.raised_by, view.round), Some(&claim));
    format!(
        "<article class=\"box dispute\"><h3>{} {} <code class=\"faint\">{}</code></h3>{opening}{}</article>\n",
        change::link(finding),
        change::fate(finding),
        esc(finding.place()),
        change::exchange(finding),
    )
}
