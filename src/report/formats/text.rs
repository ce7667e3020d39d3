//! The report for a terminal.

use super::NO_CHECKS;
use crate::report::data::{ReportedFinding, Resolution, StepKind};
use crate::report::text::{indented, strip_controls};
use crate::report::{Report, Styler, Tone};
use crate::util::short;

impl Report {
    pub fn text(&self, look: &Styler) -> String {
        let section = |title: &str, body: String| {
            if body.is_empty() { body } else { format!("{}\n{body}", look.paint(Tone::Strong, title)) }
        };
        let lines = |lines: Vec<String>| strip_controls(&indented("  ", &lines.join("\n")));
        let mut sections = vec![
            self.text_head(look),
            section("Reviewers", self.text_reviewers(look)),
            section("Rounds", self.text_timeline(look)),
        ];
        for (fate, findings) in self.by_fate() {
            sections.push(section(&format!("{} ({})", fate.heading(), findings.len()), text_findings(look, &findings)));
        }
        let dispute = |finding: &ReportedFinding| {
            let sides = finding.said().iter().map(|said| item("    ", said)).collect::<String>();
            format!("  {}  {}\n{sides}", look.paint(Tone::Strong, &finding.view.id), look.plain(&finding.view.title))
        };
        sections.extend([
            section("Disputes", self.disputes().map(dispute).collect()),
            section("Checks", self.text_checks(look)),
            section("Limitations", self.limitations.iter().map(|limit| item("  ", &limit.text)).collect()),
            section("Notes", lines(self.notes.iter().map(|note| format!("{}: {}", note.by, note.text)).collect())),
            format!(
                "{}\n{}",
                strip_controls(self.delivery()),
                self.next_step(|next| format!("Next: {}.\n", look.sentence(&next.sentence())))
            ),
        ]);
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    fn text_head(&self, look: &Styler) -> String {
        let (id, branch, outcome) =
            (short(&self.id), look.plain(&self.branch), look.paint(self.tone(), self.outcome()));
        let running = if self.running { ", running" } else { "" };
        let intent = self.intent.lines().next().map(str::to_owned);
        let facts = [
            ("Intent", intent),
            ("Change", Some(format!("{}, against {}", self.size, self.target))),
            ("Findings", Some(self.tally())),
            ("Agreement", self.agreement.as_ref().map(ToString::to_string)),
        ];
        let row = |(name, fact): (&str, Option<String>)| Some(vec![look.paint(Tone::Faint, name), look.plain(fact?)]);
        format!(
            "Loop {id} on {branch}: {outcome} (round {}{running})\n{}\n\n{}",
            self.rounds,
            look.plain(&self.why),
            look.table("  ", &facts.into_iter().filter_map(row).collect::<Vec<_>>())
        )
    }

    fn text_reviewers(&self, look: &Styler) -> String {
        let rows = self.reviewers.iter().map(|reviewer| {
            let (tone, verdict) = reviewer.verdict();
            vec![
                look.plain(&reviewer.view.name),
                look.paint(tone, verdict),
                look.plain(reviewer.model()),
                look.plain(reviewer.total.time().unwrap_or_default()),
                look.plain(reviewer.usage()),
            ]
        });
        let below = self.reviewers.iter().map(|reviewer| {
            let hint = reviewer.view.hint.iter().map(|hint| format!("hint: {hint}"));
            let output = reviewer.view.output.as_ref().map(|output| strip_controls(&indented("    | ", output)));
            let notes = reviewer.view.old_diagnostics_in_words().into_iter().chain(hint);
            ran(look, &reviewer.runs)
                + &output.unwrap_or_default()
                + &notes.map(|note| item("    ", &note)).collect::<String>()
        });
        interleaved(&look.table("  ", &rows.collect::<Vec<_>>()), below)
    }

    fn text_timeline(&self, look: &Styler) -> String {
        let rows = self.timeline.iter().map(|step| vec![look.plain(&step.label), look.plain(&step.summary)]);
        let below = self.timeline.iter().map(|step| match &step.kind {
            StepKind::Fix { runs, .. } => ran(look, runs),
            StepKind::Round(_) | StepKind::Decision { .. } => String::new(),
        });
        interleaved(&look.table("  ", &rows.collect::<Vec<_>>()), below)
    }

    fn text_checks(&self, look: &Styler) -> String {
        if self.checks.is_empty() {
            return format!("  {NO_CHECKS}\n");
        }
        let rows = self.checks.iter().map(|check| {
            let view = &check.view;
            let tree = look.paint(Tone::Faint, view.tree_in_words().unwrap_or_default());
            let optional = look.paint(Tone::Faint, if view.optional { "optional" } else { "" });
            vec![look.plain(&view.name), look.paint(view.result.into(), view.result), tree, optional]
        });
        let below = self.checks.iter().map(|check| match &check.view.evidence {
            Some(evidence) if look.verbose || !check.view.optional => strip_controls(&indented("    ", evidence)),
            Some(_) | None => ran(look, &check.command),
        });
        interleaved(&look.table("  ", &rows.collect::<Vec<_>>()), below)
    }
}

fn text_findings(look: &Styler, findings: &[&ReportedFinding]) -> String {
    let rows = findings.iter().map(|finding| {
        let (view, (file, line)) = (&finding.view, finding.file_and_line());
        vec![
            look.paint(Tone::Strong, &view.id),
            look.paint(view.severity.into(), view.severity),
            look.place(file, line, finding.now.is_some()),
            look.plain(finding.headline()),
        ]
    });
    let below = findings.iter().map(|finding| {
        let view = &finding.view;
        let said = [
            view.detail.clone().filter(|_| look.verbose),
            view.fix
                .as_ref()
                .filter(|_| look.verbose || finding.fate == Resolution::Open)
                .map(|fix| format!("Fix: {fix}")),
            finding.reason().map(|reason| format!("Reason: {reason}")),
        ];
        said.iter().flatten().map(|text| item("    ", text)).collect()
    });
    interleaved(&look.table("  ", &rows.collect::<Vec<_>>()), below)
}

/// Later lines hang further in, so that they cannot pass for items of their own.
fn item(indent: &str, text: &str) -> String {
    format!("{indent}{}\n", strip_controls(&indented(&format!("{indent}  "), text)).trim())
}

/// With `-v`.
fn ran(look: &Styler, command: &str) -> String {
    if look.verbose { format!("    {}\n", look.paint(Tone::Faint, format!("runs: {command}"))) } else { String::new() }
}

/// A table, with more text under each of its rows.
fn interleaved(table: &str, below: impl Iterator<Item = String>) -> String {
    table.split_inclusive('\n').zip(below).flat_map(|(row, below)| [row.to_owned(), below]).collect()
}
