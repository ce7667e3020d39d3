//! The whole of a loop, as `report` tells it. Every format shows these same facts.

mod findings;
mod limitations;
mod outcome;
mod reviewers;
mod timeline;

use std::collections::HashMap;

use serde::Serialize;

pub use findings::Agreement;
pub use findings::ReportedFinding;
pub use findings::ReportedGroup;
pub use findings::Resolution;
pub use limitations::LISTED;
pub use limitations::Limitation;
pub use limitations::LimitationKind;
pub use outcome::NiceOrNaughty;
pub use reviewers::ReportedReviewer;
pub use reviewers::Spending;
pub use timeline::RoundStep;
pub use timeline::Step;
pub use timeline::StepKind;

use super::status::{CheckView, Rounds, SnapshotView};
use super::text::person;
use super::{ConfigError, CurrentLocation, LoopStatus, SCHEMA, Status};
use crate::hint::{Next, Verb};
use crate::model::ledger::check_results;
use crate::model::{Action, CheckSpec, Decision, DiffSize, Event, FindingKey, Ledger, State};
use crate::util::pluralize;

/// What `report --json` prints. A field that `status` has too means the same here.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    pub schema: u32,
    #[serde(rename = "loop")]
    pub id: String,
    pub branch: String,
    pub target: String,
    pub preset: String,
    pub intent: String,
    pub state: State,
    /// An approval covers the work, with or without a risk taken.
    pub approved: bool,
    /// And it needed nobody to take a risk.
    pub consensus: bool,
    pub why: String,
    /// Only where the preset asks for it.
    pub nice_or_naughty: Option<NiceOrNaughty>,
    /// The verdict of `--audit`. Null without one.
    pub audit: Option<&'static str>,
    pub running: bool,
    pub verified: bool,
    /// The branch's tip holds the work as it is now.
    pub committed: bool,
    pub pushed: bool,
    pub rounds: Rounds,
    pub snapshot: Option<SnapshotView>,
    pub size: Growth,
    pub reviewers: Vec<ReportedReviewer>,
    pub timeline: Vec<Step>,
    /// Null with a single reviewer.
    pub agreement: Option<Agreement>,
    pub findings: Vec<ReportedFinding>,
    pub checks: Vec<ReportedCheck>,
    pub limitations: Vec<Limitation>,
    pub notes: Vec<Note>,
    pub next: Next,
    #[serde(skip)]
    pub config_error: Option<ConfigError>,
    #[serde(skip)]
    delivery: String,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Growth {
    /// At the first round.
    pub before: DiffSize,
    /// At the newest snapshot.
    pub after: DiffSize,
}

#[derive(Debug, Clone, Serialize)]
pub struct ReportedCheck {
    #[serde(flatten)]
    pub view: CheckView,
    pub command: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Note {
    pub by: String,
    pub at: String,
    pub text: String,
}

impl Report {
    /// The next step in words, unless it is to read this very report.
    pub(super) fn next_step(&self, render: impl FnOnce(&Next) -> String) -> String {
        if self.next.command.verb() == Some(Verb::Report) { String::new() } else { render(&self.next) }
    }

    /// `places` says where the findings' code is now.
    pub fn new(
        id: &str,
        ledger: &Ledger,
        loop_status: &LoopStatus,
        places: &HashMap<FindingKey, CurrentLocation>,
    ) -> Self {
        let (status, contract) = (Status::new(id, ledger, loop_status), &ledger.contract);
        let approval = outcome::approval(ledger, loop_status);
        let consensus =
            loop_status.state != State::Accepted && approval.is_some_and(|approval| !approval.accepted_risk);
        let rounds = Rounds::new(ledger, loop_status.state, loop_status.running);
        let after = ledger.newest_snapshot().size;
        let check = |(view, spec): (CheckView, &CheckSpec)| {
            let last_run = check_results::runs(ledger).rfind(|(_, run)| run.name == spec.name);
            ReportedCheck { view, command: last_run.map_or(&spec.runs, |(_, run)| &run.command).clone() }
        };
        let notes = ledger.decisions().filter(|(_, decision)| decision.action == Action::Note);
        let note = |(event, decision): (&std::rc::Rc<Event>, &Decision)| Note {
            by: person(&event.by).to_owned(),
            at: event.at.clone(),
            text: decision.why.clone().unwrap_or_default(),
        };
        let judged = if consensus { NiceOrNaughty::Nice } else { NiceOrNaughty::Naughty };
        Self {
            schema: SCHEMA,
            id: id.to_owned(),
            branch: status.branch,
            target: contract.target.to_string(),
            preset: contract.preset.clone(),
            intent: contract.intent.clone(),
            state: loop_status.state,
            approved: approval.is_some(),
            consensus,
            why: outcome::why(ledger, loop_status, rounds.waiting),
            nice_or_naughty: contract.policy.nice_or_naughty.then_some(judged),
            // An audit with any other verdict is refused.
            audit: contract.audit.as_ref().map(|_| "VERIFIED PASS"),
            running: loop_status.running,
            verified: loop_status.verified,
            committed: loop_status.committed,
            pushed: loop_status.pushed,
            rounds,
            snapshot: status.snapshot,
            size: Growth { before: ledger.rounds.first().map_or(after, |round| round.snapshot.size), after },
            reviewers: ReportedReviewer::all(ledger, status.reviewers),
            timeline: timeline::steps(ledger),
            agreement: Agreement::of(ledger, &status.findings),
            findings: ReportedFinding::all(ledger, status.findings, places),
            checks: status.checks.into_iter().zip(&contract.checks).map(check).collect(),
            limitations: limitations::all(ledger, loop_status),
            notes: notes.map(note).collect(),
            next: status.next,
            config_error: status.config_error,
            delivery: outcome::delivery(ledger, loop_status),
        }
    }

    /// The state in words, after NICE or NAUGHTY where that is asked for.
    pub fn outcome(&self) -> String {
        // `accepted` says so itself.
        let risk = if self.state == State::Delivered && !self.consensus { " with a risk taken" } else { "" };
        let state = self.rounds.state_in_words(self.state).1 + risk;
        self.nice_or_naughty.map_or(state.clone(), |judged| format!("{judged}, {state}"))
    }

    pub fn tone(&self) -> super::Tone {
        if self.approved && !self.consensus { super::Tone::Doubtful } else { self.rounds.state_in_words(self.state).0 }
    }

    /// Whether the approved tree is committed and pushed, as a sentence.
    pub fn delivery(&self) -> &str {
        &self.delivery
    }

    /// The rounds that had a readable review, over the whole loop.
    pub fn counted_rounds(&self) -> impl Iterator<Item = &RoundStep> {
        self.timeline.iter().filter_map(|step| match &step.kind {
            StepKind::Round(round) => round.open.is_some().then_some(round),
            StepKind::Fix { .. } | StepKind::Decision { .. } => None,
        })
    }

    /// The groups of each resolution. A group whose members ended differently is split between them.
    pub fn groups_by_resolution(&self) -> Vec<(Resolution, Vec<ReportedGroup<'_>>)> {
        let mut findings: Vec<&ReportedFinding> = self.findings.iter().collect();
        findings.sort_by_key(|finding| finding.resolution);
        findings
            .chunk_by(|a, b| a.resolution == b.resolution)
            .map(|same| (same[0].resolution, ReportedGroup::all(same.iter().copied())))
            .collect()
    }

    /// The findings of those groups, in the same order.
    pub fn by_resolution(&self) -> Vec<(Resolution, Vec<&ReportedFinding>)> {
        let sections = self.groups_by_resolution().into_iter();
        sections
            .map(|(resolution, groups)| (resolution, groups.into_iter().flat_map(|it| it.members).collect()))
            .collect()
    }

    /// The findings that are still in the code, and that nobody has argued away.
    pub fn outstanding(&self) -> impl Iterator<Item = &ReportedFinding> {
        let groups = self.by_resolution().into_iter();
        groups.filter(|(resolution, _)| resolution.is_outstanding()).flat_map(|(_, findings)| findings)
    }

    pub fn disputes(&self) -> impl Iterator<Item = &ReportedFinding> {
        self.findings.iter().filter(|finding| finding.disputed)
    }

    /// `1 open, 2 fixed`, or `no findings`.
    pub fn counts(&self) -> String {
        let groups = self.by_resolution();
        let counts: Vec<String> =
            groups.iter().map(|(resolution, findings)| format!("{} {resolution}", findings.len())).collect();
        if counts.is_empty() { "no findings".to_owned() } else { counts.join(", ") }
    }

    /// `3 findings: 1 open, 2 fixed`.
    pub fn tally(&self) -> String {
        match self.findings.len() {
            0 => self.counts(),
            all => format!("{}: {}", pluralize(all, "finding"), self.counts()),
        }
    }
}

impl std::fmt::Display for Growth {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { before, after } = self;
        if before == after { write!(f, "{after}") } else { write!(f, "{before} at round 1; {after} now") }
    }
}
