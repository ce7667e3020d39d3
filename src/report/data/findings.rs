//! What became of each finding, and how far the reviewers agreed.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use crate::model::{Finding, FindingKey, FindingState, FindingUpdate, Ledger, OWNER, Speaker};
use crate::report::finding::EntryView;
use crate::report::text::person;
use crate::report::{CurrentLocation, FindingGroup, FindingView};
use crate::string_enum::string_enum;
use crate::util::{join_truncated, pluralize};

string_enum! {
    /// In the order that reports list them.
    pub enum Resolution {
        /// It stands in the way of approval.
        Open = "open",
        /// A person took the risk.
        Accepted = "accepted",
        /// Unresolved, but not material.
        Deferred = "deferred",
        /// The author declined it, and its reviewer agreed or was not asked.
        Declined = "declined",
        /// Its reviewer dropped it though the code had not changed.
        Withdrawn = "withdrawn",
        Fixed = "fixed",
    }
}

impl Resolution {
    pub fn of(finding: &Finding) -> Self {
        match finding.state() {
            _ if finding.blocks() => Self::Open,
            FindingState::Open | FindingState::FixApplied | FindingState::Duplicate => Self::Deferred,
            FindingState::AcceptedRisk => Self::Accepted,
            FindingState::Declined | FindingState::OutOfScope => Self::Declined,

            FindingState::Resolved => {
                let is_resolution = |entry: &&FindingUpdate| entry.state == FindingState::Resolved;
                let tree = |entry: &FindingUpdate| entry.snapshot.change().tree.clone();
                let mut earlier = finding.history.iter().rev().skip_while(is_resolution).peekable();
                if earlier.peek().is_some_and(|entry| entry.disputes() && !entry.by_owner) {
                    return Self::Declined;
                }
                let objected = earlier.find(|entry| entry.speaker == Speaker::Reviewer).map(tree);
                if finding.dropped_untouched || objected == finding.history.iter().rfind(is_resolution).map(tree) {
                    Self::Withdrawn
                } else {
                    Self::Fixed
                }
            }
        }
    }

    pub fn is_outstanding(self) -> bool {
        match self {
            Self::Open | Self::Accepted | Self::Deferred => true,
            Self::Declined | Self::Withdrawn | Self::Fixed => false,
        }
    }

    /// `Open (3)`, or `Open (3 in 2 groups)`.
    pub fn heading(self, groups: &[ReportedGroup<'_>]) -> String {
        let name = match self {
            Self::Open => "Open",
            Self::Accepted => "Accepted risks",
            Self::Deferred => "Deferred",
            Self::Declined => "Declined",
            Self::Withdrawn => "Withdrawn",
            Self::Fixed => "Fixed",
        };
        match groups.iter().map(|group| group.members.len()).sum::<usize>() {
            all if all == groups.len() => format!("{name} ({all})"),
            all => format!("{name} ({all} in {})", pluralize(groups.len(), "group")),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct ReportedFinding {
    #[serde(skip)]
    pub key: FindingKey,
    #[serde(flatten)]
    pub view: FindingView,
    #[serde(rename = "fate")]
    pub resolution: Resolution,
    /// Where its code is in the work as it stands. Null if it names no file, or one that is not there.
    pub now: Option<CurrentLocation>,
    /// The author held a position against its reviewer at some time.
    pub disputed: bool,
    pub history: Vec<EntryView>,
}

impl AsRef<FindingView> for ReportedFinding {
    fn as_ref(&self) -> &FindingView {
        &self.view
    }
}

/// Findings that say the same, and have the same resolution.
pub type ReportedGroup<'a> = FindingGroup<'a, ReportedFinding>;

impl ReportedFinding {
    pub fn all(ledger: &Ledger, views: Vec<FindingView>, places: &HashMap<FindingKey, CurrentLocation>) -> Vec<Self> {
        let report = |(finding, view): (&Finding, FindingView)| Self {
            key: finding.key.clone(),
            view,
            resolution: Resolution::of(finding),
            now: places.get(&finding.key).cloned(),
            disputed: finding.history.iter().any(|entry| entry.disputes() && !entry.by_owner)
                && (finding.is_material() || finding.history.iter().any(|entry| entry.lowers_to.is_some())),
            history: finding.history.iter().map(EntryView::from).collect(),
        };
        ledger.findings.iter().zip(views).map(report).collect()
    }

    /// Where it is now; failing that, what it cited.
    pub fn file_and_line(&self) -> (Option<&str>, Option<u32>) {
        match &self.now {
            Some(now) if now.line.is_some() => (Some(&now.file), now.line),
            Some(now) => (Some(&now.file), self.view.line),
            None => (self.view.file.as_deref(), self.view.line),
        }
    }

    pub fn place(&self) -> String {
        let (file, line) = self.file_and_line();
        file.map(|file| line.map_or(file.to_owned(), |line| format!("{file}:{line}"))).unwrap_or_default()
    }

    /// Its title, with its flags and the findings that say the same.
    pub fn headline(&self) -> String {
        self.headline_beside(&[])
    }

    /// The same, without naming the findings that are listed with it.
    pub fn headline_beside(&self, listed: &[&Self]) -> String {
        let mut same: BTreeSet<&String> = self.view.duplicate_of.iter().chain(&self.view.agrees_with).collect();
        same.retain(|id| listed.iter().all(|other| other.view.id != **id));
        let same = if same.is_empty() {
            String::new()
        } else {
            format!(" (same as {})", join_truncated(&Vec::from_iter(same)))
        };
        let awaits = self.view.awaits_reviewer.then(|| format!(" (awaits {})", self.view.reviewer));
        self.view.headline() + &same + &awaits.unwrap_or_default()
    }

    /// What was said about it since it was raised, each as who did what, and why.
    pub fn exchange(&self) -> impl Iterator<Item = (&EntryView, String)> {
        self.history.iter().skip(1).map(|entry| {
            let who = match entry.role {
                Speaker::Reviewer | Speaker::Person => person(&entry.by).to_owned(),
                Speaker::Author | Speaker::Fixer => entry.role.to_string(),
            };
            let did = match entry.state {
                FindingState::Open if entry.role == Speaker::Reviewer => "still open".to_owned(),
                state => state.to_string().replace('-', " "),
            };
            let did = entry.lowers_to.map_or(did, |severity| format!("calls it a {severity}"));
            (entry, format!("{who}, round {}, {did}", entry.round))
        })
    }

    /// The same as lines.
    pub fn exchange_lines(&self) -> Vec<String> {
        let line = |(entry, what): (&EntryView, String)| {
            entry.why.as_ref().map_or(what.clone(), |why| format!("{what}: {why}"))
        };
        let unanswered = self.view.dispute.as_ref().filter(|dispute| dispute.reviewer.is_none());
        self.exchange()
            .map(line)
            .chain(unanswered.map(|_| format!("{} has yet to answer", self.view.resolver())))
            .collect()
    }

    /// All that a comment at its line should say.
    pub fn paragraphs(&self) -> Vec<String> {
        let view = &self.view;
        let mut paragraphs = vec![format!("{} ({}, {}): {}", view.id, view.severity, self.resolution, self.headline())];
        paragraphs.extend((self.now.is_none() && view.file.is_some()).then(|| format!("It cites {}.", self.place())));
        paragraphs.extend(view.detail_below_title());
        paragraphs.extend(view.fix.iter().map(|fix| format!("Fix: {fix}")));
        paragraphs.extend(self.exchange_lines());
        paragraphs.extend(view.proof.iter().map(|proof| proof.sentence()));
        paragraphs
    }

    /// The reason for its resolution, if anyone gave one.
    pub fn reason(&self) -> Option<&str> {
        let is_decisive = |entry: &&EntryView| match self.resolution {
            Resolution::Declined => entry.role != Speaker::Reviewer,
            Resolution::Accepted => entry.state == FindingState::AcceptedRisk,
            Resolution::Open | Resolution::Deferred | Resolution::Withdrawn | Resolution::Fixed => {
                entry.state == self.view.state
            }
        };
        self.history.iter().skip(1).rfind(is_decisive)?.why.as_deref()
    }
}

/// Findings about the same thing count once.
#[derive(Debug, Clone, Serialize)]
pub struct Agreement {
    /// Found by more than one reviewer.
    pub shared: usize,
    pub only: Vec<Only>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Only {
    pub reviewer: String,
    pub findings: usize,
}

impl Agreement {
    pub fn of(ledger: &Ledger, findings: &[FindingView]) -> Option<Self> {
        // A reviewer that gave no review neither agrees nor disagrees.
        let took_part = |name: &String| {
            ledger.findings_of(name).next().is_some()
                || ledger.reviews.iter().any(|done| done.review.reviewer == *name && done.verdict().is_some())
        };
        let names = super::reviewers::names(ledger).into_iter().filter(took_part);
        let mut only: Vec<Only> = names.map(|reviewer| Only { reviewer, findings: 0 }).collect();
        let mut shared = 0;
        for group in FindingGroup::all(findings) {
            let mut finders = group.reviewers();
            finders.remove(OWNER);
            if finders.len() > 1 {
                shared += 1;
            } else if let Some(only) = only.iter_mut().find(|only| finders.contains(&*only.reviewer)) {
                only.findings += 1;
            }
        }
        (only.len() > 1).then_some(Self { shared, only })
    }
}

impl std::fmt::Display for Agreement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} by {}", self.shared, if self.only.len() == 2 { "both" } else { "several" })?;
        self.only.iter().try_for_each(|only| write!(f, ", {} by {} only", only.findings, only.reviewer))
    }
}
