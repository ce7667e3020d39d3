//! A loop as comments on a pull request: a thread for each group of findings, and a summary.
//!
//! The text depends on the ledger and on the pull request, and not on the working tree, so every clone gives the same.

use std::collections::HashSet;

use super::markdown::{bullets, escaped, table};
use crate::model::FindingKey;
use crate::report::data::{LimitationKind, ReportedFinding, ReportedGroup, Resolution};
use crate::report::{CurrentLocation, Report};
use crate::util::{join_truncated, pluralize, short};

/// Bytes in a comment's text. GitHub takes 65,536 characters, which leaves room for the verdict and the markers.
const MAX_COMMENT: usize = 55_000;
/// Bytes of one finding in a summary, so that a long one does not push the others out.
const MAX_IN_SUMMARY: usize = 5_000;
/// Characters in a table's cell.
const MAX_CELL: usize = 300;

/// How much of a loop's work a pull request has.
#[derive(Debug, Default)]
pub struct Pushed {
    /// The findings about files and lines that it never had. They may quote what the author did not mean to publish.
    pub unpushed_findings: HashSet<FindingKey>,
    /// The fixed findings whose fix it lacks.
    pub unpushed_fixes: HashSet<FindingKey>,
    /// Of the files that limitations name, those that it has.
    pub files: HashSet<String>,
    /// Its head is the tree of the loop's newest snapshot.
    pub is_newest_snapshot: bool,
}

pub struct PostedReview {
    pub id: String,
    /// How far the loop had come.
    pub events: usize,
    pub threads: Vec<Thread>,
    /// What the summary says before the findings.
    overview: String,
}

/// One group of findings.
pub struct Thread {
    /// Its findings' keys, which are the same in every clone. Never empty.
    pub names: Vec<String>,
    /// Their names for a later loop that takes them over.
    pub aliases: Vec<String>,
    /// The aliases of the findings that they were taken over from.
    pub former_aliases: Vec<String>,
    pub ids: String,
    pub location: Option<CurrentLocation>,
    /// Otherwise it is only kept up to date if it has one.
    pub needs_comment: bool,
    /// It asks nothing more of the author.
    pub is_settled: bool,
    pub text: String,
    /// In the summary's table. None if it stays out.
    row: Option<[String; 5]>,
}

/// Others' text as Markdown that shows just that text, line by line.
fn paragraph(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(escaped).filter(|line| !line.is_empty()).collect();
    lines.join("  \n")
}

/// Whole lines where that is possible. What is cut off is plain text, so no markup is left open.
fn cut(text: String, limit: usize) -> String {
    if text.len() <= limit {
        return text;
    }
    let kept = &text[..text.floor_char_boundary(limit)];
    let end = kept.rfind('\n').filter(|&end| end > limit / 2).unwrap_or(kept.len());
    format!("{}\n\n_Cut to fit. `git review-loop report` has all of it._", kept[..end].trim_end())
}

fn cell(text: &str) -> String {
    text.char_indices().nth(MAX_CELL).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

impl Report {
    /// The findings' places must be those in the pull request's head.
    pub fn for_pull_request(&self, pushed: &Pushed, events: usize) -> PostedReview {
        let mut threads: Vec<(Resolution, Thread)> =
            ReportedGroup::all(&self.findings).iter().map(|group| self.thread(group, pushed)).collect();
        threads.sort_by_key(|(resolution, _)| *resolution);
        let threads = threads.into_iter().map(|(_, thread)| thread).collect();
        PostedReview { id: self.id.clone(), events, threads, overview: self.overview(pushed) }
    }

    fn thread(&self, group: &ReportedGroup<'_>, pushed: &Pushed) -> (Resolution, Thread) {
        let mut members = group.members.clone();
        let is_hidden = |finding: &&ReportedFinding| pushed.unpushed_findings.contains(&finding.key);
        let is_shown = !members.iter().all(is_hidden);
        members.retain(|finding| !is_shown || !is_hidden(finding));
        // A group is as open as its most open member.
        members.sort_by_key(|finding| finding.resolution);
        let (lead, ids) = (members[0], join_truncated(&Vec::from_iter(members.iter().map(|it| &it.view.id))));
        let lacks_fix = |finding: &ReportedFinding| pushed.unpushed_fixes.contains(&finding.key);
        let state = |finding: &ReportedFinding| match finding.resolution {
            Resolution::Fixed if lacks_fix(finding) => "fixed, but not pushed yet".to_owned(),
            Resolution::Accepted => "risk accepted".to_owned(),
            Resolution::Open
            | Resolution::Deferred
            | Resolution::Declined
            | Resolution::Withdrawn
            | Resolution::Fixed => finding.resolution.to_string(),
        };
        let section = |finding: &&ReportedFinding| {
            let view = &finding.view;
            let is_gone = !finding.resolution.is_outstanding() && !lacks_fix(finding);
            let title = if is_gone { format!("~~{}~~", escaped(&view.title)) } else { escaped(&view.title) };
            let mut parts =
                vec![format!("**{}** ({}, **{}**): {title}", escaped(&view.id), view.severity, state(finding))];
            // Once its file is out of the pull request, a comment gets nothing new that could quote that file.
            if is_shown {
                parts.extend(view.detail_below_title().as_deref().map(paragraph));
                parts.extend(view.fix.iter().map(|fix| format!("Fix: {}", paragraph(fix))));
                parts.push(bullets("", finding.exchange_lines()));
            }
            parts.join("\n\n").trim().to_owned()
        };
        let share = MAX_COMMENT * 9 / 10 / members.len();
        let alias = |loop_id: &str, id: &str| format!("{loop_id}:{id}");
        let taken_from = group.members.iter().filter_map(|finding| finding.view.taken_from.as_ref());
        let located = members.iter().filter_map(|finding| finding.now.as_ref()).find(|now| now.line.is_some());
        let row =
            [ids.clone(), lead.view.severity.to_string(), state(lead), cell(&lead.place()), cell(&lead.view.title)];
        let thread = Thread {
            names: group.members.iter().map(|finding| finding.key.to_string()).collect(),
            aliases: group.members.iter().map(|finding| alias(&self.id, &finding.view.id)).collect(),
            former_aliases: taken_from.map(|earlier| alias(&earlier.loop_id, &earlier.id)).collect(),
            ids,
            location: located.cloned(),
            needs_comment: is_shown
                && members.iter().any(|it| it.view.material && (it.resolution.is_outstanding() || lacks_fix(it))),
            is_settled: members.iter().all(|finding| finding.resolution != Resolution::Open && !lacks_fix(finding)),
            text: cut(members.iter().map(|it| cut(section(it), share)).collect::<Vec<_>>().join("\n\n"), MAX_COMMENT),
            row: is_shown.then_some(row),
        };
        (lead.resolution, thread)
    }

    fn overview(&self, pushed: &Pushed) -> String {
        let (rounds, hidden) = (pluralize(self.counted_rounds().count(), "round"), pushed.unpushed_findings.len());
        let mut facts = vec![format!("Loop {}: {rounds}; {}", short(&self.id), self.tally())];
        facts.extend(
            (!pushed.is_newest_snapshot).then(|| "The work that it last saw is not this commit as it is.".into()),
        );
        facts.extend(
            (hidden > 0)
                .then(|| format!("Left out: {} about work that was never pushed", pluralize(hidden, "finding"))),
        );
        facts.extend(self.checks.iter().map(|check| format!("Check {}: {}", check.view.name, check.view.result)));
        facts.extend(self.limitations.iter().filter_map(|limit| match limit.kind {
            LimitationKind::Carry
            | LimitationKind::Scope
            | LimitationKind::NoEvidence
            | LimitationKind::Unvalidated => Some(cell(&limit.text)),
            LimitationKind::Summarized => {
                let files: Vec<&String> = limit.files.iter().filter(|file| pushed.files.contains(*file)).collect();
                (!files.is_empty())
                    .then(|| format!("Reviewers saw only the name and size of {}", join_truncated(&files)))
            }
            // These name files and paths of the author's machine.
            LimitationKind::Warning | LimitationKind::FailedAttempt | LimitationKind::LeftOut => None,
        }));
        let reviewers = self.reviewers.iter().map(|it| [it.view.name.clone(), it.verdict().1, it.model()]);
        format!("{}\n{}", bullets("", facts), table(["Reviewer", "Verdict", "Model"], reviewers))
    }
}

impl PostedReview {
    /// `unplaced` are the threads that have no comment at a line, and so stand here in full.
    pub fn summary(&self, unplaced: &[&Thread]) -> String {
        let mut parts = vec![self.overview.clone()];
        let mut rows = self.threads.iter().filter_map(|thread| thread.row.clone()).peekable();
        if rows.peek().is_some() {
            parts.push(cut(table(["Id", "Severity", "State", "Place", "Finding"], rows), MAX_COMMENT / 2));
        }
        parts.extend((!unplaced.is_empty()).then(|| "### Findings with no comment at a line".to_owned()));
        parts.extend(unplaced.iter().map(|thread| cut(thread.text.clone(), MAX_IN_SUMMARY)));
        cut(parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n"), MAX_COMMENT)
    }
}

/// What the gate says of a pull request's head.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Verified,
    /// It touches only `exempt_paths`.
    Exempt,
    /// Who let it through unreviewed, and why.
    Overridden(Vec<String>),
    /// The cause.
    Refused(String),
}

impl Verdict {
    pub fn is_success(&self) -> bool {
        match self {
            Self::Verified | Self::Exempt | Self::Overridden(_) => true,
            Self::Refused(_) => false,
        }
    }

    /// For the commit status, of which GitHub takes 140 characters.
    pub fn description(&self, base: &str) -> String {
        let words = match self {
            Self::Verified => "Verified for",
            Self::Exempt => "Needs no review for",
            Self::Overridden(_) => "OVERRIDE: let through without a review, for",
            Self::Refused(_) => "Not verified for",
        };
        format!("{words} {base}").chars().take(140).collect()
    }

    pub fn markdown(&self, head: &str, base: &str) -> String {
        let (head, base) = (short(head), escaped(base));
        match self {
            Self::Verified => format!("## Review: verified\n\nThe gate lets {head} into {base}."),
            Self::Exempt => {
                format!("## Review: not needed\n\nThe gate lets {head} into {base}, as its files are exempt.")
            }
            Self::Overridden(records) => format!(
                "## Review: OVERRIDE\n\n> **Not approved.** The gate lets {head} into {base} without a review.\n\n{}",
                bullets("", records.iter().take(5).map(|record| cell(record)))
            ),
            Self::Refused(cause) => {
                format!("## Review: not verified\n\nThe gate keeps {head} out of {base}: {}.", escaped(&cell(cause)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_of_a_reviewers_text_is_a_command_a_mention_or_a_marker() {
        let text =
            paragraph("/merge\n   /approve\r\ncc @all, see !12\n\n<!-- review-loop loop 0 9 -->\n```\n/lgtm\r/close");
        assert_eq!(text.lines().count(), 6, "{text}");
        assert!(text.lines().all(|line| !line.trim_start().starts_with(['/', '<', '`'])), "{text}");
        assert!(!text.contains("@a") && !text.contains("!1") && !text.contains('\r'), "{text}");
    }

    #[test]
    fn a_long_text_is_cut_between_characters_and_says_so() {
        let cut = cut("é".repeat(100), 51);
        assert_eq!(cut, "é".repeat(25) + "\n\n_Cut to fit. `git review-loop report` has all of it._");
    }
}
