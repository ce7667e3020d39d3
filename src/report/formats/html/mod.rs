//! One self-contained page. It has no script and loads nothing, and its policy forbids both.

mod change;
mod plot;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::NO_CHECKS;
use crate::hint::{Hint, Piece};
use crate::report::data::{ReportedCheck, ReportedFinding, ReportedReviewer, Step, StepKind};
use crate::report::text::strip_controls;
use crate::report::{Report, ShownChange, Tone};
use crate::util::markdown::split_at_span;
use crate::util::{pluralize, short};

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Doubtful => "doubtful",
        Tone::Bad => "bad",
        Tone::Plain | Tone::Strong | Tone::Faint | Tone::Place => "calm",
    }
}

fn pill(tone: Tone, text: impl ToString) -> Markup {
    html! { span.pill.(class(tone)) { (text.to_string()) } }
}

/// Nothing, if it has no body.
fn section(title: &str, body: Markup) -> Markup {
    html! { @if !body.0.is_empty() { section { h2 { (title) } "\n" (body) } "\n" } }
}

fn list(items: impl IntoIterator<Item = Markup>) -> Markup {
    let items = html! { @for item in items { li { (item) } "\n" } };
    html! { @if !items.0.is_empty() { ul.box.rows { (items) } } }
}

/// The tool's own sentence, with its `commands` as code.
fn sentence(hint: &Hint) -> Markup {
    html! { @for piece in &hint.0 {
        @match piece {
            Piece::Text(text) => (text),
            Piece::Command(command) => code { (command) },
        }
    } }
}

/// Someone's text, with what stands between backticks as code. No other markup counts.
fn prose(text: &str) -> Markup {
    let (mut spans, mut rest) = (Vec::new(), text);
    while let Some((before, span, after)) = split_at_span(rest) {
        spans.push((before, span));
        rest = after;
    }
    html! { @for (before, span) in spans { (before) code.span { (span) } } (rest) }
}

impl Report {
    pub fn html(&self, change: &ShownChange) -> String {
        let limitations = self.limitations.iter().map(|limit| {
            html! { (pill(Tone::Doubtful, limit.kind.to_string().replace('-', " "))) " " span { (limit.text) } }
        });
        let notes = self.notes.iter().map(|note| html! { b { (note.by) } " " span { (prose(&note.text)) } });
        let timeline =
            html! { @if !self.timeline.is_empty() { ol.box.timeline { @for it in &self.timeline { (step(it)) } } } };
        let page = html! {
            (DOCTYPE) "\n"
            html lang="en" {
                head {
                    meta charset="utf-8"; "\n"
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    "\n"
                    meta name="viewport" content="width=device-width, initial-scale=1"; "\n"
                    title { "Review of " (self.branch) ": " (self.outcome()) } "\n"
                    style { "\n" (PreEscaped(include_str!("style.css"))) }
                } "\n"
                body { main { "\n"
                    (self.html_head()) "\n"
                    (section("Limitations", list(limitations)))
                    div.pair {
                        (section("Rounds", timeline))
                        (section("Open findings and diff size", plot::plot(&self.counted_rounds().collect::<Vec<_>>())))
                    } "\n"
                    div.pair {
                        (section("Reviewers", list(self.reviewers.iter().map(reviewer))))
                        (section("Checks", self.html_checks()))
                    } "\n"
                    (section("Findings", self.html_index()))
                    (section("Disputes", html! { @for finding in self.disputes() { (dispute(finding)) } }))
                    (section("The change", change::diff(change, &self.findings)))
                    (section("Notes", list(notes)))
                    footer { "git review-loop " (env!("CARGO_PKG_VERSION")) }
                } }
            } "\n"
        };
        // The page may be printed on a terminal.
        strip_controls(&page.0)
    }

    fn html_head(&self) -> Markup {
        let (title, more) = self.intent.split_once('\n').unwrap_or((&self.intent, ""));
        let (before, after) = (self.size.before, self.size.after);
        let tile =
            |name: &str, figure: String, note: &str| html! { div.box { dt { (name) } dd { b { (figure) } (note) } } };
        let used = format!("{} of {} used", self.rounds.used, self.rounds.budget);
        let at_first =
            format!("{}; +{} \u{2212}{} at round 1", pluralize(after.files, "file"), before.added, before.removed);
        html! { header {
            p.faint {
                "Loop " code { (short(&self.id)) } " · " code { (self.branch) } " against " code { (self.target) }
                " · " (self.preset) @if let Some(verdict) = self.audit { " · Audit: " (verdict) }
            } "\n"
            h1 { (if title.is_empty() { &self.branch } else { title }) }
            @if !more.is_empty() { p.said.faint { (more.trim()) } } "\n"
            div.outcome.(class(self.tone())) {
                strong { (self.outcome()) }
                p { (self.why) " " (self.delivery()) }
                (PreEscaped(self.next_step(|next| html! { p { "Next: " (sentence(&next.sentence())) "." } }.0)))
            } "\n"
            dl.tiles {
                (tile("Rounds", self.counted_rounds().count().to_string(), &used))
                (tile("Findings", self.findings.len().to_string(), &self.counts()))
                (tile("Change", format!("+{} \u{2212}{}", after.added, after.removed), &at_first))
                @if let Some(agreement) = &self.agreement {
                    (tile("Agreement", format!("{} shared", agreement.shared), &agreement.to_string()))
                }
            }
        } }
    }

    fn html_checks(&self) -> Markup {
        let check = |ReportedCheck { view, command }: &ReportedCheck| {
            html! {
                b { (view.name) } " " (pill(view.result.into(), view.result)) " "
                span.faint {
                    code { (command) }
                    @if view.optional { " (optional)" }
                    @if let Some(tree) = view.tree_in_words() { " " (tree) }
                }
                @if let Some(evidence) = &view.evidence { pre { (evidence) } }
            }
        };
        list(self.checks.iter().map(check).chain(self.checks.is_empty().then(|| html! { span.faint { (NO_CHECKS) } })))
    }

    fn html_index(&self) -> Markup {
        let groups: Vec<_> = self.groups_by_resolution().into_iter().flat_map(|(_, groups)| groups).collect();
        html! { @if !self.findings.is_empty() { div.box.scroll { table.index {
            @for (group, (tie, finding)) in groups.iter().flat_map(|group| group.rows().map(move |row| (group, row))) {
                tr.same[!tie.is_empty()] {
                    td { (tie) (change::link(finding)) }
                    td { (change::resolution(finding)) }
                    td { (pill(finding.view.severity.into(), finding.view.severity)) }
                    td {
                        (prose(&finding.headline_beside(&group.members)))
                        @if let Some(reason) = finding.reason() { div.faint { (prose(reason)) } }
                    }
                    td { code { (finding.place()) } }
                } "\n"
            }
        } } } }
    }
}

fn reviewer(reviewer: &ReportedReviewer) -> Markup {
    let (tone, verdict) = reviewer.verdict();
    let view = &reviewer.view;
    let facts =
        [Some(reviewer.model()), reviewer.total.time(), Some(reviewer.usage()), view.old_diagnostics_in_words()];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    html! {
        b { (view.name) } " " (pill(tone, verdict)) " " span.faint { (facts.join(" · ")) }
        @if let Some(output) = &view.output { pre { @if let Some(error) = &view.error { (error) "\n" } (output) } }
    }
}

fn step(step: &Step) -> Markup {
    let (tone, verdicts, summary) = match &step.kind {
        StepKind::Round(round) => {
            let tone = match round.open {
                _ if round.has_failure() => Tone::Bad,
                Some(0) if round.reviewers.iter().all(|view| view.has_judged()) => Tone::Good,
                Some(_) | None => Tone::Doubtful,
            };
            let verdicts = html! { @for (status, verdict) in round.verdicts() { (pill(status.into(), verdict)) " " } };
            (tone, verdicts, format!("{} · {}", round.finding_counts(), round.size))
        }
        StepKind::Fix { error: Some(_), .. } => (Tone::Bad, html! {}, step.summary.clone()),
        StepKind::Fix { .. } | StepKind::Decision { .. } => (Tone::Plain, html! {}, step.summary.clone()),
    };
    let at = step.at.get(..16).unwrap_or(&step.at).replace('T', " ");
    html! { li.(class(tone)) { b { (step.label) } " " (verdicts) p { (summary) } time { (at) " UTC" } } "\n" }
}

/// The reviewer on the left, the author on the right.
fn dispute(finding: &ReportedFinding) -> Markup {
    let view = &finding.view;
    let title = Some(&view.title).filter(|_| !view.is_title_in_detail());
    let claim = [title, view.detail.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join("\n");
    html! {
        article.box.dispute {
            h3 { (change::link(finding)) " " (change::resolution(finding)) " " code.faint { (finding.place()) } }
            (change::turn(true, &format!("{}, round {}, raised", view.raised_by, view.round), Some(&claim)))
            (change::exchange(finding))
        } "\n"
    }
}
