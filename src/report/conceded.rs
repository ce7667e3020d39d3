//! The findings that the author did not have to fix, over many loops: material for a rule in `REVIEW.md`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::data::Resolution;
use super::text::{indented, strip_controls, table_lines};
use super::{Styler, Tone};
use crate::model::{Finding, FindingKey, FindingState, FindingText, Ledger};
use crate::util::{pluralize, short};

/// What `stats --conceded --json` prints.
#[derive(Debug, Clone, Serialize)]
pub struct Conceded {
    pub loops: u32,
    /// The file with the most disputes comes first.
    pub files: Vec<FileDisputes>,
    /// The ids of loops that could not be read, and so are not counted.
    pub damaged: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct FileDisputes {
    /// Null for findings that name none.
    pub file: Option<String>,
    /// Oldest first.
    pub disputes: Vec<SettledDispute>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SettledDispute {
    #[serde(rename = "loop")]
    pub loop_id: String,
    pub branch: String,
    pub id: String,
    pub reviewer: String,
    #[serde(flatten)]
    pub text: FindingText,
    /// `declined` or `accepted`.
    #[serde(rename = "fate")]
    pub resolution: Resolution,
    /// The author's, or that of the person who took the risk.
    pub reason: Option<String>,
    pub at: String,
    #[serde(skip)]
    key: FindingKey,
}

impl SettledDispute {
    pub fn all(loop_id: &str, ledger: &Ledger) -> Vec<Self> {
        ledger.findings.iter().filter_map(|finding| Self::of(loop_id, ledger, finding)).collect()
    }

    /// A nit that was declined is left out, as its reviewer had no say; so is a finding from `raise`, which no rule for
    /// reviewers would prevent.
    fn of(loop_id: &str, ledger: &Ledger, finding: &Finding) -> Option<Self> {
        let (resolution, mut history) = (Resolution::of(finding), finding.history.iter());
        let decisive = match resolution {
            _ if finding.is_from_raise() => None,
            Resolution::Accepted => history.rfind(|update| update.state == FindingState::AcceptedRisk),
            Resolution::Declined if finding.state() == FindingState::Resolved => history.rfind(|it| it.disputes()),
            Resolution::Declined | Resolution::Open | Resolution::Deferred => None,
            Resolution::Withdrawn | Resolution::Fixed => None,
        }?;
        Some(Self {
            loop_id: loop_id.to_owned(),
            branch: ledger.contract.branch.clone(),
            id: finding.id.clone(),
            reviewer: finding.reviewer.clone(),
            text: finding.text.clone(),
            resolution,
            reason: decisive.why.clone(),
            at: decisive.at.clone(),
            key: finding.key.clone(),
        })
    }
}

impl Conceded {
    pub fn new(mut disputes: Vec<SettledDispute>, loops: u32, damaged: Vec<String>) -> Self {
        disputes.sort_by(|a, b| a.at.cmp(&b.at));
        let (mut by_file, mut seen) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
        // A finding that followed its code into another loop is one dispute, not one that recurs.
        for dispute in disputes.into_iter().filter(|dispute| seen.insert(dispute.key.clone())) {
            by_file.entry(dispute.text.file.clone()).or_default().push(dispute);
        }
        let mut files: Vec<_> = by_file.into_iter().map(|(file, disputes)| FileDisputes { file, disputes }).collect();
        files.sort_by_key(|it| (it.file.is_none(), Reverse(it.disputes.len())));
        Self { loops, files, damaged }
    }

    pub fn text(&self, styler: &Styler) -> String {
        let mut sections: Vec<String> = self.files.iter().map(|file| file.text(styler)).collect();
        if !sections.is_empty() {
            let loops = pluralize(self.loops, "loop");
            let legend = format!("Over {loops}. A dispute that recurs belongs in REVIEW.md, as a rule.");
            sections.push(format!("{}\n", styler.paint(Tone::Faint, legend)));
        }
        sections.join("\n")
    }
}

impl FileDisputes {
    fn text(&self, styler: &Styler) -> String {
        let row = |dispute: &SettledDispute| {
            vec![
                styler.paint(Tone::Faint, dispute.at.get(..10).unwrap_or_default()),
                styler.paint(Tone::Faint, short(&dispute.loop_id)),
                styler.paint(Tone::Strong, &dispute.id),
                styler.plain(if dispute.resolution == Resolution::Accepted { "accepted" } else { "conceded" }),
                styler.plain(&dispute.text.title),
            ]
        };
        let name = self.file.as_ref().map_or("No file".to_owned(), |file| styler.path(file));
        let mut text = format!("{} ({})\n", styler.paint(Tone::Strong, name), self.disputes.len());
        let rows = table_lines("  ", &self.disputes.iter().map(row).collect::<Vec<_>>());
        for (row, dispute) in rows.iter().zip(&self.disputes) {
            text += row;
            text.extend(dispute.reason.iter().map(|why| strip_controls(&indented("    ", &format!("Reason: {why}")))));
        }
        text
    }
}
