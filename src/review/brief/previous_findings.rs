//! What a brief says of earlier rounds.

use super::{BriefInput, settled};
use crate::model::{Finding, FindingState, FindingUpdate, Ledger, ReviewMode, Speaker, review_result};
use crate::reply::PreviousFinding;
use crate::util::fenced;

/// Closed findings beyond these, the oldest, are left out.
const CLOSED_SHOWN: usize = 30;

#[derive(Default)]
pub struct Section {
    pub text: String,
    pub shown: Vec<PreviousFinding>,
    pub asked: Vec<String>,
    pub must_answer: Vec<String>,
}

pub fn section(ledger: &Ledger, task: &BriefInput<'_>, is_asked_here: impl Fn(&Finding) -> bool) -> Section {
    let assignment = task.assignment;
    let earlier = |finding: &&Finding| PreviousFinding {
        id: finding.id.clone(),
        claim: finding.text.clone(),
        is_material: finding.is_material(),
    };
    let own = |findings: &[&Finding]| findings.iter().map(earlier).collect();
    match assignment.mode {
        ReviewMode::Linter => Section::default(),
        ReviewMode::Fresh => {
            let in_question = |finding: &&Finding| finding.dispute().is_some() || finding.awaits_reviewer();
            let findings: Vec<&Finding> = review_result::assigned(ledger, assignment).filter(in_question).collect();
            let intro = "\n## Findings in question\n\nRaise each again, with the same file and title, only if it still holds.\n\n";
            let text = listing(intro, &findings, task);
            Section { text, shown: own(&findings), ..Section::default() }
        }
        ReviewMode::Delta => {
            // What the others say in this very round must not sway this reviewer.
            let is_earlier = |finding: &&Finding| finding.history.iter().any(|entry| is_visible(entry, task));
            let unsettled = ledger.findings.iter().filter(|finding| settled::outcome(finding, task).is_none());
            let mut closed = unsettled.clone().filter(|finding| is_closed(finding, task)).count();
            let is_recent = |finding: &&Finding| {
                closed -= usize::from(is_closed(finding, task));
                !is_closed(finding, task) || closed < CLOSED_SHOWN
            };
            let findings: Vec<&Finding> = unsettled.filter(is_recent).filter(is_earlier).collect();
            let asked: Vec<&Finding> =
                review_result::assigned(ledger, assignment).filter(|finding| is_asked_here(finding)).collect();
            Section {
                text: listing("\n## The ledger\n\n", &findings, task),
                shown: own(&ledger.findings_of(&assignment.reviewer).collect::<Vec<_>>()),
                asked: asked.iter().map(|finding| finding.id.clone()).collect(),
                must_answer: asked
                    .iter()
                    .filter(|finding| finding.is_material())
                    .map(|finding| finding.id.clone())
                    .collect(),
            }
        }
    }
}

pub fn is_visible(entry: &FindingUpdate, task: &BriefInput<'_>) -> bool {
    entry.speaker != Speaker::Reviewer || entry.round < task.round || entry.by == task.assignment.reviewer
}

fn is_closed(finding: &Finding, task: &BriefInput<'_>) -> bool {
    !task.assignment.unresolved.contains(&finding.key) && visible_state(finding, task) == FindingState::Resolved
}

pub fn visible_state(finding: &Finding, task: &BriefInput<'_>) -> FindingState {
    let last = finding.history.iter().rfind(|entry| is_visible(entry, task));
    last.filter(|_| finding.reviewer != task.assignment.reviewer).map_or(finding.state(), |entry| entry.state)
}

fn listing(intro: &str, findings: &[&Finding], task: &BriefInput<'_>) -> String {
    let mut text = String::new();
    for finding in findings {
        text += &format!("{}\n", finding.headline());
        let is_to_answer = task.assignment.unresolved.contains(&finding.key);
        if is_to_answer {
            text.extend(
                finding.text.detail_below_title().map(|detail| format!("  {}\n", detail.replace('\n', "\n    "))),
            );
            text.extend(finding.text.fix.iter().map(|fix| indented("Fix", fix)));
        }
        text += &indented("state", &visible_state(finding, task).to_string());
        for entry in finding.history.iter().skip(1).filter(|entry| is_visible(entry, task) && !is_closed(finding, task))
        {
            let who = if entry.speaker == Speaker::Reviewer { entry.by.clone() } else { entry.speaker.to_string() };
            let what =
                entry.lowers_to.map_or(entry.state.to_string(), |severity| format!("asks to lower it to {severity}"));
            if entry.speaker != Speaker::Reviewer || (is_to_answer && task.assignment.mode == ReviewMode::Delta) {
                text += &indented(&format!("{who}, {what}"), entry.why.as_deref().unwrap_or("no comment"));
            }
        }
    }
    if text.is_empty() { text } else { format!("{intro}{}", fenced("", &text)) }
}

pub fn indented(label: &str, body: &str) -> String {
    format!("  {label}: {}\n", body.replace('\n', "\n    "))
}
