//! A loop's events, a line each.

use serde::Serialize;

use super::finding::{OtherLoop, place_of};
use super::text::{person, strip_controls, table};
use crate::model::{
    Action, Amendment, Answer, Body, Decision, Event, FindingKey, FixPass, Ledger, Mark, Replacement, ReviewOutcome,
    ReviewResult, RoundStart,
};
use crate::util::{join_truncated, pluralize, short};

#[derive(Debug, Clone, Serialize)]
pub struct LogEntry<'a> {
    pub id: &'a str,
    pub summary: String,
    /// As it is stored.
    #[serde(flatten)]
    pub event: &'a Event,
}

pub fn log(ledger: &Ledger) -> Vec<LogEntry<'_>> {
    ledger.events.iter().map(|event| LogEntry { id: &event.id, summary: summary(ledger, &event.body), event }).collect()
}

pub fn log_text(entries: &[LogEntry<'_>]) -> String {
    let row = |entry: &LogEntry<'_>| {
        vec![
            short(entry.id).to_owned(),
            entry.event.at.clone(),
            person(&entry.event.by).to_owned(),
            entry.summary.clone(),
        ]
    };
    strip_controls(&table("", &entries.iter().map(row).collect::<Vec<_>>()))
}

pub(super) fn summary(ledger: &Ledger, body: &Body) -> String {
    match body {
        Body::Snapshot(snapshot) => {
            format!("snapshot {} on {} ({})", short(&snapshot.commit), short(&snapshot.change().base), snapshot.size)
        }
        Body::Check(run) => format!("check {}: {}{}", run.name, run.result, if run.reused { " (reused)" } else { "" }),
        Body::Round(RoundStart { number, issued: Some(printed), .. }) => {
            format!("round {number}: brief for {}", printed.assignment.reviewer)
        }
        Body::Round(RoundStart { number, asked, .. }) => format!("round {number} asks {}", asked.join(", ")),
        Body::Part(part) => format!("{} answered a part", part.reviewer),
        Body::Review(review) => {
            let details = match &review.outcome {
                ReviewOutcome::Failed(failure) => vec![failure.error.clone()],
                ReviewOutcome::Reviewed(ReviewResult { findings, answers, .. }) => {
                    let answer = |answer: &Answer| {
                        format!(
                            "{} {}",
                            ids(ledger, [&answer.finding]),
                            if answer.resolved { "resolved" } else { "still open" }
                        )
                    };
                    answers
                        .iter()
                        .map(answer)
                        .chain((!findings.is_empty()).then(|| pluralize(findings.len(), "new finding")))
                        .collect()
                }
            };
            let details = if details.is_empty() { String::new() } else { format!(" ({})", join_truncated(&details)) };
            format!("review by {}: {}{details}", review.reviewer, review.summary())
        }
        Body::Decision(Decision { action, why, .. }) => {
            let why = why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
            format!("{}{why}", action_summary(ledger, action))
        }
    }
}

fn action_summary(ledger: &Ledger, action: &Action) -> String {
    match action {
        Action::Mark(Mark { findings, state, of, severity, category, proof, .. }) => {
            let state = state.map(|state| state.to_string());
            let of = of.as_ref().map(|of| format!("of {}", ids(ledger, [of])));
            let grade = [
                severity.map(|severity| format!("as {severity}")),
                category.as_ref().map(|category| format!("in {category}")),
            ];
            let proof = proof.as_ref().map(|proof| format!("with the proof `{}`", proof.command));
            let words: Vec<String> = [state, of].into_iter().chain(grade).chain([proof]).flatten().collect();
            format!("mark {} {}", ids(ledger, findings), words.join(" "))
        }
        Action::Raise { finding, .. } => format!("raise {}: {}", finding.id, finding.text.title),
        Action::TakeOver(taken) => {
            format!(
                "take over {} from {}: {}",
                ids(ledger, [&taken.key]),
                place_of(&taken.from),
                taken.finding.text.title
            )
        }
        Action::Elsewhere(news) => format!("{} {}", ids(ledger, [&news.finding]), OtherLoop::from(news)),
        Action::Accept { findings } => format!("accept {}", ids(ledger, findings)),
        Action::Extend { rounds } => format!("extend by {}", pluralize(*rounds, "round")),
        Action::Amend(Amendment { target, paths, add, replace, reassign }) => {
            let mut words: Vec<String> = target.iter().map(|target| format!("base {target}")).collect();
            words.extend(paths.iter().map(|paths| {
                if paths.is_empty() { "all paths".to_owned() } else { format!("paths {}", paths.join(" ")) }
            }));
            words.extend(add.iter().map(|spec| format!("add {}", spec.name)));
            words.extend(replace.iter().map(|Replacement { old, new }| format!("replace {old} with {}", new.name)));
            words.extend(reassign.iter().map(|moved| format!("hand {} to {}", ids(ledger, &moved.findings), moved.to)));
            format!("amend ({})", words.join("; "))
        }
        Action::Carry { .. } => "carry".to_owned(),
        Action::Confirm => "confirm the approval".to_owned(),
        Action::Intent { text } => format!("add to the intent: {text}"),
        Action::Fix(FixPass { pass, error: Some(error), .. }) => format!("fixer pass {pass} stopped: {error}"),
        Action::Fix(FixPass { pass, size, .. }) => format!("fixer pass {pass} ({size})"),
        Action::Upgrade { format } => format!("upgrade to format {format}"),
        Action::CorrectPlan(correction) => {
            let commands: Vec<&str> = correction.checks.iter().map(|check| check.runs.as_str()).collect();
            let commands = if commands.is_empty() { "nothing".to_owned() } else { commands.join("; ") };
            format!("correct the plan, which now runs {commands}")
        }
        Action::Note => "note".to_owned(),
        Action::Abandon => "abandon".to_owned(),
        Action::FollowedBy { next } => format!("followed by loop {}", short(next)),
        Action::Rename { branch } => format!("branch renamed to {branch}"),
    }
}

fn ids<'a>(ledger: &Ledger, keys: impl IntoIterator<Item = &'a FindingKey>) -> String {
    keys.into_iter()
        .filter_map(|key| ledger.finding_by_key(key))
        .map(|finding| finding.id.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}
