//! The report for a terminal.

use super::NO_CHECKS;
use crate::report::data::{ReportedFinding, ReportedGroup, Resolution, StepKind};
use crate::report::style::StyledText;
use crate::report::text::{indented, strip_controls, table_lines};
use crate::report::{Report, Styler, Tone};
use crate::util::short;

impl Report {
    pub fn text(&self, styler: &Styler) -> String {
        let section = |title: &str, body: String| {
            if body.is_empty() { body } else { format!("{}\n{body}", styler.paint(Tone::Strong, title)) }
        };
        let lines = |lines: Vec<String>| strip_controls(&indented("  ", &lines.join("\n")));
        let mut sections = vec![
            self.text_head(styler),
            section("Reviewers", self.text_reviewers(styler)),
            section("Rounds", self.text_timeline(styler)),
        ];
        for (resolution, groups) in self.groups_by_resolution() {
            sections.push(section(&resolution.heading(&groups), text_findings(styler, &groups)));
        }
        let dispute = |finding: &ReportedFinding| {
            let sides = finding.exchange_lines().iter().map(|line| item("    ", line)).collect::<String>();
            format!(
                "  {}  {}\n{sides}",
                styler.paint(Tone::Strong, &finding.view.id),
                styler.plain(&finding.view.title)
            )
        };
        sections.extend([
            section("Disputes", self.disputes().map(dispute).collect()),
            section("Checks", self.text_checks(styler)),
            section("Limitations", self.limitations.iter().map(|limit| item("  ", &limit.text)).collect()),
            section("Notes", lines(self.notes.iter().map(|note| format!("{}: {}", note.by, note.text)).collect())),
            format!(
                "{}\n{}",
                strip_controls(self.delivery()),
                self.next_step(|next| format!("Next: {}.\n", styler.sentence(&next.sentence())))
            ),
        ]);
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    fn text_head(&self, styler: &Styler) -> String {
        let (id, branch, outcome) =
            (short(&self.id), styler.plain(&self.branch), styler.paint(self.tone(), self.outcome()));
        let running = if self.running { ", running" } else { "" };
        let intent = self.intent.lines().next().map(str::to_owned);
        let facts = [
            ("Intent", intent),
            ("Change", Some(format!("{}, against {}", self.size, self.target))),
            ("Audit", self.audit.map(str::to_owned)),
            ("Findings", Some(self.tally())),
            ("Agreement", self.agreement.as_ref().map(ToString::to_string)),
        ];
        let row =
            |(name, fact): (&str, Option<String>)| Some(vec![styler.paint(Tone::Faint, name), styler.plain(fact?)]);
        format!(
            "Loop {id} on {branch}: {outcome} (round {}{running})\n{}\n\n{}",
            self.rounds,
            styler.plain(&self.why),
            styler.table("  ", &facts.into_iter().filter_map(row).collect::<Vec<_>>())
        )
    }

    fn text_reviewers(&self, styler: &Styler) -> String {
        let rows = self.reviewers.iter().map(|reviewer| {
            let (tone, verdict) = reviewer.verdict();
            vec![
                styler.plain(&reviewer.view.name),
                styler.paint(tone, verdict),
                styler.plain(reviewer.model()),
                styler.plain(reviewer.total.time().unwrap_or_default()),
                styler.plain(reviewer.usage()),
            ]
        });
        let below = self.reviewers.iter().map(|reviewer| {
            let hint = reviewer.view.hint.iter().map(|hint| format!("hint: {hint}"));
            let output = reviewer.view.output.as_ref().map(|output| strip_controls(&indented("    | ", output)));
            let notes = reviewer.view.old_diagnostics_in_words().into_iter().chain(hint);
            ran(styler, &reviewer.runs)
                + &output.unwrap_or_default()
                + &notes.map(|note| item("    ", &note)).collect::<String>()
        });
        table_with_notes(rows, below)
    }

    fn text_timeline(&self, styler: &Styler) -> String {
        let rows = self.timeline.iter().map(|step| vec![styler.plain(&step.label), styler.plain(&step.summary)]);
        let below = self.timeline.iter().map(|step| match &step.kind {
            StepKind::Fix { runs, .. } => ran(styler, runs),
            StepKind::Round(_) | StepKind::Decision { .. } => String::new(),
        });
        table_with_notes(rows, below)
    }

    fn text_checks(&self, styler: &Styler) -> String {
        if self.checks.is_empty() {
            return format!("  {NO_CHECKS}\n");
        }
        let rows = self.checks.iter().map(|check| {
            let view = &check.view;
            let tree = styler.paint(Tone::Faint, view.tree_in_words().unwrap_or_default());
            let optional = styler.paint(Tone::Faint, if view.optional { "optional" } else { "" });
            vec![styler.plain(&view.name), styler.paint(view.result.into(), view.result), tree, optional]
        });
        let below = self.checks.iter().map(|check| match &check.view.evidence {
            Some(evidence) if styler.verbose || !check.view.optional => strip_controls(&indented("    ", evidence)),
            Some(_) | None => ran(styler, &check.command),
        });
        table_with_notes(rows, below)
    }
}

fn text_findings(styler: &Styler, groups: &[ReportedGroup<'_>]) -> String {
    let findings = || groups.iter().flat_map(|group| group.rows().map(move |(tie, finding)| (group, tie, finding)));
    let rows = findings().map(|(group, tie, finding)| {
        let (view, (file, line)) = (&finding.view, finding.file_and_line());
        vec![
            styler.paint(Tone::Strong, format!("{tie}{}", view.id)),
            styler.paint(view.severity.into(), view.severity),
            styler.place(file, line, finding.now.is_some()),
            styler.plain(finding.headline_beside(&group.members)),
        ]
    });
    let below = findings().map(|(_, _, finding)| {
        let view = &finding.view;
        let notes = [
            view.detail_below_title().filter(|_| styler.verbose),
            view.fix
                .as_ref()
                .filter(|_| styler.verbose || finding.resolution == Resolution::Open)
                .map(|fix| format!("Fix: {fix}")),
            finding.reason().map(|reason| format!("Reason: {reason}")),
            view.proof.as_ref().map(|proof| proof.sentence()),
        ];
        notes.iter().flatten().map(|text| item("    ", text)).collect()
    });
    table_with_notes(rows, below)
}

/// Later lines are indented further, so that they do not read as items of their own.
fn item(indent: &str, text: &str) -> String {
    format!("{indent}{}\n", strip_controls(&indented(&format!("{indent}  "), text)).trim())
}

/// With `-v`.
fn ran(styler: &Styler, command: &str) -> String {
    if styler.verbose {
        format!("    {}\n", styler.paint(Tone::Faint, format!("runs: {command}")))
    } else {
        String::new()
    }
}

/// A table, with more text under each of its rows.
fn table_with_notes(rows: impl Iterator<Item = Vec<StyledText>>, below: impl Iterator<Item = String>) -> String {
    table_lines("  ", &rows.collect::<Vec<_>>()).into_iter().zip(below).flat_map(<[String; 2]>::from).collect()
}
