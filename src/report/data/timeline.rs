//! The rounds, the fixer's passes and people's decisions, in the order that they happened.

use serde::Serialize;

use crate::model::{
    Action, Body, CommitId, Decision, DiffSize, Event, FixPass, Ledger, RecordedReview, Round, Usage, Validation,
};
use crate::report::log;
use crate::report::status::{ReviewerStatus, ReviewerView};
use crate::report::text::{person, seconds, tokens};
use crate::util::{join_truncated, short};

#[derive(Debug, Clone, Serialize)]
pub struct Step {
    pub at: String,
    /// `Round 1`, `Fix pass 1`, or who decided.
    pub label: String,
    pub summary: String,
    #[serde(flatten)]
    pub kind: StepKind,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum StepKind {
    Round(RoundStep),
    Fix {
        pass: u32,
        findings: Vec<String>,
        checks: Vec<String>,
        size: DiffSize,
        commit: Option<CommitId>,
        error: Option<String>,
        validation: Option<Validation>,
        runs: String,
        model: Option<String>,
        usage: Option<Usage>,
        seconds: f64,
    },
    Decision {
        by: String,
    },
}

#[derive(Debug, Clone, Serialize)]
pub struct RoundStep {
    pub number: u32,
    pub snapshot: String,
    pub size: DiffSize,
    pub reviewers: Vec<ReviewerView>,
    pub raised: usize,
    pub resolved: usize,
    /// The material findings that it left unresolved. Null if no review was readable.
    pub open: Option<usize>,
}

pub fn steps(ledger: &Ledger) -> Vec<Step> {
    let mut rounds = ledger.rounds.iter().enumerate().peekable();
    let step = |event: &std::rc::Rc<Event>| {
        let (label, summary, kind) = match &event.body {
            Body::Round(start) => {
                let begins =
                    |(_, round): &(usize, &Round)| round.number == start.number && round.snapshot.id == start.snapshot;
                let (index, round) = rounds.next_if(begins)?;
                let round = RoundStep::new(ledger, index, round);
                (format!("Round {}", round.number), round.summary(), StepKind::Round(round))
            }
            Body::Decision(Decision { action: Action::Fix(pass), .. }) => fix(ledger, pass),
            Body::Decision(decision) if is_in_timeline(&decision.action) => {
                let kind = StepKind::Decision { by: event.by.clone() };
                (person(&event.by).to_owned(), log::summary(ledger, &event.body), kind)
            }
            Body::Decision(_) | Body::Snapshot(_) | Body::Check(_) | Body::Part(_) | Body::Review(_) => return None,
        };
        Some(Step { at: event.at.clone(), label, summary, kind })
    };
    ledger.events.iter().filter_map(step).collect()
}

/// A decision about a single finding is shown with that finding instead.
fn is_in_timeline(action: &Action) -> bool {
    match action {
        Action::CorrectPlan(_)
        | Action::Accept { .. }
        | Action::Extend { .. }
        | Action::Amend(_)
        | Action::Carry { .. }
        | Action::Abandon => true,
        Action::Mark(_)
        | Action::Raise { .. }
        | Action::TakeOver(_)
        | Action::Elsewhere(_)
        | Action::Confirm
        | Action::Intent { .. }
        | Action::Note
        | Action::Fix(_)
        | Action::FollowedBy { .. }
        | Action::Upgrade { .. }
        | Action::Rename { .. } => false,
    }
}

fn fix(ledger: &Ledger, pass: &FixPass) -> (String, String, StepKind) {
    let FixPass { pass, runs, model, usage, seconds: taken, findings, checks, size, commit, error, validation, .. } =
        pass.clone();
    let findings: Vec<String> =
        findings.iter().filter_map(|key| ledger.finding_by_key(key)).map(|finding| finding.id.clone()).collect();
    let given: Vec<String> = checks.iter().map(|name| format!("the check {name}")).chain(findings.clone()).collect();
    let given = if given.is_empty() { "no finding".to_owned() } else { join_truncated(&given) };
    let changed = if size.files == 0 { "changed nothing".to_owned() } else { format!("changed {size}") };
    let end = match (&error, &commit) {
        (Some(error), _) => format!("stopped: {}", error.lines().next().unwrap_or_default()),
        (None, Some(commit)) => format!("committed as {}", short(commit)),
        (None, None) => "not committed".to_owned(),
    };
    let cost: Vec<String> = model
        .clone()
        .into_iter()
        .chain([seconds(taken)])
        .chain(usage.as_ref().map(|usage| tokens(usage.total_tokens)))
        .collect();
    let validated = if validation == Some(Validation::Passed) { "; says validation passed" } else { "" };
    let summary = format!("given {given}; {changed}{validated}; {end} ({})", cost.join(", "));
    let kind =
        StepKind::Fix { pass, findings, checks, size, commit, error, validation, runs, model, usage, seconds: taken };
    (format!("Fix pass {pass}"), summary, kind)
}

impl RoundStep {
    fn new(ledger: &Ledger, index: usize, round: &Round) -> Self {
        let reviews: Vec<&RecordedReview> = ledger.reviews.iter().filter(|review| review.round == index).collect();
        let judgements = || reviews.iter().filter_map(|reviewed| reviewed.review.result());
        let view = |name: &String| {
            let own = reviews.iter().copied().filter(|reviewed| reviewed.review.reviewer == *name);
            // A readable review is shown rather than a failed attempt, and an objection rather than an approval.
            ReviewerView::of(name, ledger.reviewer(name), own.max_by_key(|reviewed| reviewed.verdict()))
        };
        Self {
            number: round.number,
            snapshot: round.snapshot.commit.to_string(),
            size: round.snapshot.size,
            reviewers: round.asked.union(&round.answered).map(view).collect(),
            raised: judgements().map(|judgement| judgement.findings.len()).sum(),
            resolved: judgements().flat_map(|judgement| &judgement.answers).filter(|answer| answer.resolved).count(),
            open: (!round.answered.is_empty()).then_some(round.left.len()),
        }
    }

    pub fn has_failure(&self) -> bool {
        self.reviewers.iter().any(|view| view.verdict == ReviewerStatus::Failed)
    }

    /// What it did to the findings.
    pub fn finding_counts(&self) -> String {
        match self.open {
            Some(open) => format!("{} raised, {} resolved, {open} left open", self.raised, self.resolved),
            None if !self.has_failure() => "no review yet".to_owned(),
            None => "no readable review".to_owned(),
        }
    }

    pub fn verdicts(&self) -> impl Iterator<Item = (ReviewerStatus, String)> {
        self.reviewers.iter().map(|view| (view.verdict, format!("{} {}", view.name, view.verdict)))
    }

    fn summary(&self) -> String {
        let verdicts: Vec<String> = self.verdicts().map(|(_, verdict)| verdict).collect();
        format!("{}; {} ({})", verdicts.join(", "), self.finding_counts(), self.size)
    }
}
