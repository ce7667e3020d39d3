//! The report for a pull request.

use std::fmt::Write;

use super::NO_CHECKS;
use crate::hint::Piece;
use crate::report::Report;
use crate::report::data::{ReportedFinding, ReportedGroup, Resolution};
use crate::report::text::{one_line, strip_controls};
use crate::util::short;

/// Others' text as one line of Markdown that shows just that text: no markup, link, mention or table cell.
pub fn escaped(text: &str) -> String {
    let (text, mut safe) = (one_line(text), String::new());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '#' | '$' => true,
            '_' => !is_in_word,
            // These would start a list or a heading.
            '-' | '+' | '=' => at == 0,
            '.' | ')' if at <= 9 && at > 0 && before.bytes().all(|byte| byte.is_ascii_digit()) => true,
            // These would make a bare address a link.
            ':' => after.starts_with("//"),
            '.' => before.as_bytes().last_chunk::<3>().is_some_and(|end| end.eq_ignore_ascii_case(b"www")),
            _ => false,
        };
        // A line that starts with a slash is a command to GitLab, and to many bots.
        if c == '/' && at == 0 {
            safe.push('\u{2060}');
        }
        match c {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            _ if is_markup => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
        // Forges look for mentions and issue numbers after they have undone every escape. A word joiner is invisible.
        if c == '@' || (matches!(c, '#' | '!') && after.starts_with(|c: char| c.is_ascii_digit())) {
            safe.push('\u{2060}');
        }
    }
    safe
}

/// A block that its text cannot close.
fn fenced(text: &str) -> String {
    crate::util::fenced("text", strip_controls(text).trim_end())
}

fn unquoted(piece: &Piece) -> String {
    match piece {
        Piece::Text(text) => text.clone(),
        Piece::Command(command) => command.to_string(),
    }
}

pub(super) fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut text = format!("| {} |\n|{}\n", head.join(" | "), "---|".repeat(N));
    rows.for_each(|row| _ = writeln!(text, "| {} |", row.map(|cell| escaped(&cell)).join(" | ")));
    text
}

pub(super) fn bullets(indent: &str, items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("{indent}- {}\n", escaped(&item))).collect::<Vec<_>>().concat()
}

impl Report {
    pub fn markdown(&self) -> String {
        let section = |title: &str, body: String| if body.is_empty() { body } else { format!("### {title}\n\n{body}") };
        let facts = [
            Some(format!("Loop {} on {}, against {}", short(&self.id), self.branch, self.target)),
            self.intent.lines().next().map(|intent| format!("Intent: {intent}")),
            Some(format!("Change: {}", self.size)),
            self.audit.map(|verdict| format!("Audit: {verdict}")),
            Some(format!("Round {}; {}", self.rounds, self.tally())),
            self.agreement.as_ref().map(|agreement| format!("Agreement: {agreement}")),
            Some(self.delivery().to_owned()),
        ];
        let reviewers = self.reviewers.iter().map(|reviewer| {
            let time = reviewer.total.time().unwrap_or_default();
            [reviewer.view.name.clone(), reviewer.verdict().1, reviewer.model(), time, reviewer.usage()]
        });
        let steps = self.timeline.iter().map(|step| format!("{}: {}", step.label, step.summary));
        let mut sections = vec![
            format!(
                "## Review: {}\n\n{}\n\n{}",
                self.outcome(),
                escaped(&self.why),
                bullets("", facts.into_iter().flatten())
            ),
            table(["Reviewer", "Verdict", "Model", "Time", "Usage"], reviewers),
            section("Linters", self.markdown_linters()),
            section("Rounds", bullets("", steps)),
        ];
        for (resolution, groups) in self.groups_by_resolution() {
            sections.push(section(&resolution.heading(&groups), findings_table(resolution, &groups)));
        }
        let dispute = |finding: &ReportedFinding| {
            bullets("", [format!("{}: {}", finding.view.id, finding.view.title)])
                + &bullets("  ", finding.exchange_lines())
        };
        sections.extend([
            section("Proofs", self.markdown_proofs()),
            section("Disputes", self.disputes().map(dispute).collect()),
            section("Checks", self.markdown_checks()),
            section("Limitations", bullets("", self.limitations.iter().map(|limit| limit.text.clone()))),
            section("Notes", bullets("", self.notes.iter().map(|note| format!("{}: {}", note.by, note.text)))),
            self.next_step(|next| {
                format!(
                    "Next: {}.\n\n{}",
                    escaped(&next.reason.0.iter().map(unquoted).collect::<String>()),
                    fenced(&next.command.to_string())
                )
            }),
        ]);
        sections.retain(|section| !section.is_empty());
        sections.join("\n")
    }

    fn markdown_linters(&self) -> String {
        let mut notes = Vec::new();
        for view in self.reviewers.iter().map(|reviewer| &reviewer.view) {
            let note = |text: String| bullets("", [format!("{}: {text}", view.name)]);
            notes.extend(view.old_diagnostics_in_words().map(note));
            if let Some((error, output)) = view.error.clone().zip(view.output.as_ref()) {
                notes.extend([note(error), fenced(output)]);
            }
        }
        notes.join("\n")
    }

    /// The command is in a block of its own, so that it can be copied.
    fn markdown_proofs(&self) -> String {
        let proof = |finding: &ReportedFinding| {
            let proof = finding.view.proof.as_ref()?;
            let line = escaped(&format!("{}: this {}.", finding.view.id, proof.outcome()));
            Some(format!("{line}\n\n{}", fenced(&proof.proof.command)))
        };
        self.findings.iter().filter_map(proof).collect::<Vec<_>>().join("\n")
    }

    fn markdown_checks(&self) -> String {
        if self.checks.is_empty() {
            return format!("- {NO_CHECKS}\n");
        }
        let views = || self.checks.iter().map(|check| &check.view);
        let lines = views().map(|check| {
            let tree = check.tree_in_words().map(|tree| format!(" {tree}")).unwrap_or_default();
            format!("{}: {}{}{tree}", check.name, check.result, if check.optional { " (optional)" } else { "" })
        });
        let evidence = views().filter_map(|check| check.evidence.as_deref()).map(fenced);
        [bullets("", lines)].into_iter().chain(evidence).collect::<Vec<_>>().join("\n")
    }
}

fn findings_table(resolution: Resolution, groups: &[ReportedGroup<'_>]) -> String {
    let wants_fix = matches!(resolution, Resolution::Open | Resolution::Deferred);
    let findings = groups.iter().flat_map(|group| group.rows().map(move |(tie, finding)| (group, tie, finding)));
    let rows = findings.map(|(group, tie, finding)| {
        let view = &finding.view;
        let last = if wants_fix { view.fix.as_deref() } else { finding.reason() };
        [
            format!("{tie}{}", view.id),
            view.severity.to_string(),
            finding.place(),
            finding.headline_beside(&group.members),
            last.unwrap_or_default().to_owned(),
        ]
    });
    table(["Id", "Severity", "Place", "Finding", if wants_fix { "Fix" } else { "Reason" }], rows)
}
