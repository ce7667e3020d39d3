//! A finding, as a line of `status` and in full for `show`.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;

use super::proof::ProofView;
use super::style::StyledText;
use super::text::{indented, strip_controls};
use super::{CurrentLocation, Styler, Tone};
use crate::model::matching::across_reviewers::Groups;
use crate::model::{
    Candidate, Elsewhere, Finding, FindingRef, FindingState, FindingText, FindingUpdate, Ledger, Person, Severity,
    Speaker, detail_below, is_cut_from,
};
use crate::util::short;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FindingView {
    pub id: String,
    /// Who can resolve it.
    pub reviewer: String,
    pub raised_by: String,
    /// For a finding from `raise`, the person who can close it, as `Name <address>`.
    #[schemars(with = "Option<String>")]
    pub owner: Option<Person>,
    pub severity: Severity,
    pub category: Option<String>,
    pub state: FindingState,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    pub detail: Option<String>,
    pub fix: Option<String>,
    /// The round that raised it.
    pub round: u32,
    /// At or above the loop's `blocking` severity.
    pub material: bool,
    pub unresolved: bool,
    /// The reason given with the last decision on it.
    pub reason: Option<String>,
    pub dispute: Option<Dispute>,
    pub duplicate_of: Option<String>,
    /// Other reviewers' findings about the same thing.
    pub agrees_with: Vec<String>,
    /// The id of the earliest finding about the same thing, which may be its own.
    pub group: String,
    /// The author's evidence for its fix. Null once it was kept open, reopened or disputed.
    pub proof: Option<ProofView>,
    /// It cites a place that the snapshot does not have.
    pub outside_snapshot: bool,
    /// It is on a line that the last fix wrote.
    pub caused_by_fix: bool,
    /// A round is waiting for its reviewer, who will judge it again.
    pub awaits_reviewer: bool,
    /// The finding of another loop that it was taken over from, as its code is in this change too.
    pub taken_from: Option<FindingRef>,
    /// What became of it in other loops that have it.
    pub elsewhere: Vec<OtherLoop>,
    /// Where its code is now, if that was worked out.
    #[serde(skip)]
    pub(super) location: Option<CurrentLocation>,
}

/// A finding in another loop.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct OtherLoop {
    #[serde(flatten)]
    pub finding: FindingRef,
    pub state: FindingState,
    /// It no longer blocks there.
    pub answered: bool,
}

impl From<&Elsewhere> for OtherLoop {
    fn from(news: &Elsewhere) -> Self {
        Self { finding: news.copy.clone(), state: news.state, answered: !news.blocks }
    }
}

impl std::fmt::Display for OtherLoop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = if self.answered { "answered" } else { "taken over" };
        write!(f, "{what} as {} in {}", self.finding.id, place_of(&self.finding))
    }
}

pub(super) fn place_of(finding: &FindingRef) -> String {
    format!("loop {} on {}", short(&finding.loop_id), finding.branch)
}

/// Both positions.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Dispute {
    pub author: String,
    /// The grade that the author asks for.
    pub severity: Option<Severity>,
    /// Null until the reviewer has answered.
    pub reviewer: Option<String>,
    pub stuck: bool,
}

impl FindingView {
    pub fn all(ledger: &Ledger, candidate: Option<&Candidate>) -> Vec<Self> {
        let groups = Groups::of(ledger);
        (0..ledger.findings.len()).map(|index| Self::new(ledger, index, &groups, candidate)).collect()
    }

    fn new(ledger: &Ledger, index: usize, groups: &Groups<'_>, candidate: Option<&Candidate>) -> Self {
        let finding = &ledger.findings[index];
        let FindingText { severity, category, file, line, title, detail, fix } = finding.text.clone();
        let dispute = finding.dispute().map(|position| {
            let answer = finding.history.iter().rfind(|entry| entry.upholds && entry.event > position.event);
            Dispute {
                author: position.why.clone().unwrap_or_default(),
                severity: position.lowers_to,
                reviewer: answer.map(|answer| answer.why.clone().unwrap_or("still open".to_owned())),
                stuck: candidate.is_some_and(|candidate| finding.is_stuck(candidate)),
            }
        });
        Self {
            id: finding.id.clone(),
            reviewer: finding.reviewer.clone(),
            raised_by: finding.raised_by.clone(),
            owner: finding.owner.clone(),
            severity,
            category,
            state: finding.state(),
            file,
            line,
            title,
            detail,
            fix,
            round: finding.history.first().map_or(0, |entry| entry.round),
            material: finding.is_material(),
            unresolved: finding.is_unresolved(),
            reason: finding.history.iter().skip(1).next_back().and_then(|entry| entry.why.clone()),
            dispute,
            duplicate_of: finding
                .duplicate_of
                .as_ref()
                .and_then(|key| ledger.finding_by_key(key))
                .map(|original| original.id.clone()),
            agrees_with: groups.agreeing(index).map(|other| other.id.clone()).collect(),
            group: groups.first(index).id.clone(),
            proof: finding.proof().map(|proof| ProofView::new(proof, candidate)),
            outside_snapshot: finding.outside_snapshot,
            caused_by_fix: finding.caused_by_fix,
            awaits_reviewer: false,
            taken_from: finding.taken_from.clone(),
            elsewhere: finding.elsewhere.iter().map(OtherLoop::from).collect(),
            location: None,
        }
    }

    /// The name of the reviewer or the person who can resolve it.
    pub fn resolver(&self) -> &str {
        self.owner.as_ref().map_or(&self.reviewer, Person::name)
    }

    pub fn is_risk_taken(&self) -> bool {
        self.state == FindingState::AcceptedRisk
    }

    /// Whether `status` lists it, and `show` without an id prints it.
    pub fn is_listed(&self, verbose: bool) -> bool {
        verbose || self.unresolved || self.is_risk_taken()
    }

    /// The detail holds the whole of a title that was cut off.
    pub fn is_title_in_detail(&self) -> bool {
        is_cut_from(&self.title, self.detail.as_deref())
    }

    pub fn detail_below_title(&self) -> Option<String> {
        detail_below(&self.title, self.detail.as_deref())
    }

    pub fn place(&self) -> String {
        let file = self.file.clone().unwrap_or_default();
        self.line.map_or(file.clone(), |line| format!("{file}:{line}"))
    }

    /// What a reader should know beside its claim.
    pub fn flags(&self) -> Vec<String> {
        let lowering = self
            .dispute
            .as_ref()
            .and_then(|dispute| dispute.severity)
            .map(|severity| format!("disputed as a {severity}"));
        let flags = [
            self.category.clone(),
            self.owner.as_ref().map(|owner| format!("belongs to {}", owner.name())),
            lowering.or(self
                .dispute
                .as_ref()
                .filter(|_| self.state == FindingState::Open)
                .map(|_| "disputed".to_owned())),
            self.caused_by_fix.then(|| "caused by a fix".to_owned()),
            self.outside_snapshot.then(|| "place not in the snapshot".to_owned()),
            self.taken_from.as_ref().map(|from| format!("from {}", place_of(from))),
        ];
        flags.into_iter().flatten().chain(self.elsewhere.iter().map(ToString::to_string)).collect()
    }

    /// Its title, with its flags.
    pub fn headline(&self) -> String {
        let flags = self.flags();
        if flags.is_empty() { self.title.clone() } else { format!("{} ({})", self.title, flags.join(", ")) }
    }

    pub(super) fn row(&self, styler: &Styler, prefix: &str) -> Vec<StyledText> {
        let state = match (self.awaits_reviewer, self.state) {
            (false, state) => state.to_string(),
            (true, FindingState::Open) => format!("awaits {}", self.reviewer),
            (true, state) => format!("{state}, awaits {}", self.reviewer),
        };
        let state = if self.proof.is_some() { state + ", with proof" } else { state };
        let now = self.location.as_ref();
        let file = now.map(|now| now.file.as_str()).or(self.file.as_deref());
        vec![
            styler.paint(Tone::Strong, format!("{prefix}{}", self.id)),
            styler.paint(self.severity.into(), self.severity),
            styler.plain(state),
            styler.place(file, now.and_then(|now| now.line).or(self.line), !self.outside_snapshot),
            styler.plain(self.headline()),
        ]
    }
}

/// A finding with its code and its exchange.
#[derive(Debug, Clone, Serialize)]
pub struct FindingDetail {
    #[serde(flatten)]
    pub finding: FindingView,
    /// The lines around its place, in the snapshot that it cites.
    pub code: Vec<CodeLine>,
    pub history: Vec<EntryView>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CodeLine {
    pub line: u32,
    pub text: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct EntryView {
    pub role: Speaker,
    pub by: String,
    pub at: String,
    pub round: u32,
    pub snapshot: String,
    pub state: FindingState,
    pub why: Option<String>,
    /// The grade that the author asks for, where it would no longer block.
    pub lowers_to: Option<Severity>,
}

impl From<&FindingUpdate> for EntryView {
    fn from(entry: &FindingUpdate) -> Self {
        Self {
            role: entry.speaker,
            by: entry.by.clone(),
            at: entry.at.clone(),
            round: entry.round,
            snapshot: entry.snapshot.commit.to_string(),
            state: entry.state,
            why: entry.why.clone(),
            lowers_to: entry.lowers_to,
        }
    }
}

impl FindingDetail {
    /// `view` is that of `finding`, and `file` is the cited file's lines.
    pub fn new(finding: &Finding, view: FindingView, file: &[String]) -> Self {
        let is_near = |code: &CodeLine| finding.text.line.is_some_and(|line| line.abs_diff(code.line) <= 4);
        Self {
            finding: view,
            code: (1..).zip(file).map(|(line, text)| CodeLine { line, text: text.clone() }).filter(is_near).collect(),
            history: finding.history.iter().map(EntryView::from).collect(),
        }
    }

    pub fn text_in(&self, styler: &Styler) -> String {
        let (finding, mut text) = (&self.finding, String::new());
        let prose = |indent: &str, text: &str| styler.fitted(indent, &strip_controls(text));
        text.extend(finding.detail.iter().map(|detail| format!("\n{}", prose("  ", detail))));
        text.extend(finding.fix.iter().map(|fix| format!("\n{}", prose("  ", &format!("Fix: {fix}")))));
        text.extend(finding.duplicate_of.iter().map(|original| format!("\n  Duplicate of {original}\n")));
        if !finding.agrees_with.is_empty() {
            _ = writeln!(text, "\n  Also found as {}", finding.agrees_with.join(", "));
        }
        text += if self.code.is_empty() { "" } else { "\n" };
        for CodeLine { line, text: code } in &self.code {
            let pointer = if Some(*line) == finding.line { ">" } else { " " };
            _ = writeln!(text, "{}", format!("{pointer} {line:>5} | {code}").trim_end());
        }
        text.push('\n');
        for (index, EntryView { role, by, at, round, state, why, .. }) in self.history.iter().enumerate() {
            let did = if index == 0 { "raised".to_owned() } else { state.to_string() };
            _ = writeln!(text, "  round {round}, {at}, {role} {by}: {did}");
            text.extend(why.iter().map(|why| prose("    ", why)));
        }
        if let Some(proof) = &finding.proof {
            _ = write!(text, "\n{}", prose("  ", &proof.sentence()));
            for (heading, transcript) in proof.transcripts() {
                _ = write!(text, "\n{}{}", prose("  ", &format!("{heading}:")), indented("    ", &transcript));
            }
        }
        let mut row = finding.row(styler, "");
        if let Some(headline) = row.last_mut().filter(|_| finding.is_title_in_detail()) {
            *headline = styler.plain(finding.flags().join(", "));
        }
        styler.fitted_table("", &[row]) + &strip_controls(&text)
    }
}
