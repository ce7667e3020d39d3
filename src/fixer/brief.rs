//! All that the fixer is told.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::Result;

use super::FixRequest;
use crate::loops::Loop;
use crate::model::{Finding, Ledger, Snapshot, Speaker};
use crate::report::{FindingGroup, FindingView};
use crate::review::brief::conventions;
use crate::util::{fenced, redact};

pub fn write(current: &Loop<'_>, snapshot: &Snapshot, request: &FixRequest) -> Result<String> {
    let contract = &current.ledger.contract;
    let (rules, reply) = match request.check {
        Some(_) => (include_str!("check-rules.md"), include_str!("check-reply.md")),
        None => (include_str!("rules.md"), include_str!("reply.md")),
    };
    let mut text = rules.replace("{base}", &snapshot.change().base);
    let mut add = |title: &str, body: &str| {
        if !body.trim().is_empty() {
            _ = write!(text, "\n## {title}\n\n{}", fenced("", body));
        }
    };
    add("What the change is for", &contract.intent);
    add("Edit only inside these paths", &contract.paths.join("\n"));
    add("Out of scope", &contract.out_of_scope.join("\n"));
    add("What must hold", &contract.acceptance.join("\n"));
    let intended = contract.plan.as_ref().and_then(|plan| plan.conventions.as_deref());
    add("Intentional conventions, which must stay", intended.unwrap_or_default());
    let checks: Vec<String> = contract.checks.iter().map(|check| format!("{}: {}", check.name, check.runs)).collect();
    add("Checks that run on your work, and must pass", &redact(&checks.join("\n")));
    if let Some(run) = &request.check {
        add(&format!("The check {} fails", run.name), &run.transcript());
    }
    add("Findings", &in_groups(&current.ledger, &request.findings));
    Ok(text + &conventions(current, snapshot)? + reply + include_str!("validation.md"))
}

/// Findings that say the same are one paragraph.
fn in_groups(ledger: &Ledger, findings: &[Finding]) -> String {
    let to_fix: HashMap<&String, &Finding> = findings.iter().map(|finding| (&finding.id, finding)).collect();
    let views = FindingView::all(ledger, None);
    let groups = FindingGroup::all(views.iter().filter(|view| to_fix.contains_key(&view.id)));
    let paragraph = |group: &FindingGroup<'_>| {
        group.rows().map(|(tie, view)| tie.to_owned() + &in_full(to_fix[&view.id])).collect::<String>()
    };
    groups.iter().map(paragraph).collect::<Vec<_>>().join("\n")
}

fn in_full(finding: &Finding) -> String {
    let mut text = finding.headline() + "\n";
    let mut add = |label: &str, words: &str| _ = writeln!(text, "  {label}: {}", words.replace('\n', "\n    "));
    for (label, words) in [("detail", &finding.text.detail_below_title()), ("suggested fix", &finding.text.fix)] {
        words.iter().for_each(|words| add(label, words));
    }
    for entry in finding.history.iter().skip(1) {
        let who = if entry.speaker == Speaker::Reviewer { entry.by.clone() } else { entry.speaker.to_string() };
        add(&format!("round {}, {who}, {}", entry.round, entry.state), entry.why.as_deref().unwrap_or("no comment"));
    }
    text
}
