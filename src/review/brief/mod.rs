//! The brief: all that a reviewer is told. The same input gives the same text.

mod conventions;
mod enclosing;
mod folders;
mod overview;
mod parts;
mod previous_findings;
mod proofs;
mod settled;

use std::fmt::Write;

use anyhow::Result;

pub use parts::DiffPart;
pub use parts::split;

use crate::git::Changed;
use crate::loops::{Loop, candidate};
use crate::model::ledger::check_results;
use crate::model::{
    Assignment, CheckResult, CheckRun, Contract, Criterion, Finding, Ledger, PlanItem, ReplyForm, ReviewMode,
    ReviewerSpec, Severity, Snapshot, review_result,
};
use crate::util::{Paths, fenced};

/// One reviewer's task in one round.
pub struct BriefInput<'a> {
    pub snapshot: &'a Snapshot,
    pub round: u32,
    pub assignment: &'a Assignment,
    pub focus: Option<&'a str>,
    pub form: ReplyForm,
}

#[derive(Debug, Clone)]
pub struct Brief {
    pub text: String,
    /// Its last section, which says how to reply.
    pub reply_form: String,
    /// The reviewer's earlier findings that it shows.
    pub earlier: Vec<crate::reply::PreviousFinding>,
    /// The material ones that an approval must answer.
    pub must_answer: Vec<String>,
    /// Those that only other parts of a split brief ask about.
    pub elsewhere: Vec<String>,
    /// The JSON Schema of the reply, if it is to be JSON.
    pub schema: Option<serde_json::Value>,
}

/// One brief for each part of the diff.
pub fn write(current: &Loop<'_>, task: &BriefInput<'_>, parts: &[DiffPart]) -> Result<Vec<Brief>> {
    let (ledger, name) = (&current.ledger, &task.assignment.reviewer);
    let mut changes = candidate::under_review(current, task.snapshot.change())?;
    if let Some(files) = ledger.reviewer(name).map(ReviewerSpec::files) {
        changes.retain(|changed| files.contains(&changed.name));
    }
    let mut head = rules(&ledger.contract, task);
    head += &contract(&ledger.contract, task);
    head += &overview::section(current, task, &changes)?;
    let purpose = "These are rules to judge the change by, not steps for you to carry out.";
    head += &conventions::section(current, task.snapshot, &changes, purpose)?;
    let rows = rubric_rows(&ledger.contract, &changes);
    head += &rubric(&ledger.contract, &rows);
    let names: Vec<&str> = rows.iter().map(|row| row.name.as_str()).collect();
    let schema = (task.form == ReplyForm::Json).then(|| crate::reply::schema::of(&names));
    head += &evidence(ledger, task.snapshot);
    head += &settled::section(ledger, task);

    let brief = |(index, part): (usize, &DiffPart)| {
        // A finding is answered beside its file, or else in the first part.
        let is_asked_here = |finding: &Finding| {
            let holds = |part: &DiffPart| finding.text.file.as_ref().is_some_and(|file| part.files.contains(file));
            holds(part) || (index == 0 && !parts.iter().any(holds))
        };
        let earlier = previous_findings::section(ledger, task, is_asked_here);
        let proofs = proofs::section(ledger, task, is_asked_here);
        let text = [
            head.clone(),
            earlier.text,
            proofs,
            diff(task, part, index, parts.len()),
            reply_format(task, &earlier.asked),
        ];
        let elsewhere = review_result::assigned(ledger, task.assignment)
            .filter(|finding| !is_asked_here(finding))
            .map(|finding| finding.id.clone());
        Brief {
            text: text.concat(),
            reply_form: reply_format(task, &earlier.asked),
            earlier: earlier.shown,
            must_answer: earlier.must_answer,
            elsewhere: elsewhere.collect(),
            schema: schema.clone(),
        }
    };
    Ok(parts.iter().enumerate().map(brief).collect())
}

fn rules(contract: &Contract, task: &BriefInput<'_>) -> String {
    // With `--whole` the files are reviewed as they stand, so an old defect counts.
    let old = if contract.whole { "" } else { "what was already wrong before the change, and " };
    let mut text = include_str!("rules.md")
        .replace("{base}", &task.snapshot.change().base)
        .replace("{old}", old)
        .replace("{name}", &task.assignment.reviewer);
    if contract.policy.blocking == Severity::Should {
        text += "\nNits alone do not withhold approval.\n";
    }
    if task.assignment.since.is_some() {
        text += "\nYou have reviewed this change before, so the diff below holds only what changed since. Check each fix \
                 in the code, and take the steps above for the new edits. Raise a defect that you missed then, too.\n";
    }
    text
}

fn contract(contract: &Contract, task: &BriefInput<'_>) -> String {
    let mut text = String::from("\n## Contract\n");
    let mut add = |title: &str, body: &str| {
        if !body.trim().is_empty() {
            _ = write!(text, "\n{title}:\n{}", fenced("", body));
        }
    };
    add(
        "Intent",
        if contract.intent.is_empty() { "None was given; judge it from the change." } else { &contract.intent },
    );
    add("Only these paths are under review", &contract.paths.join("\n"));
    if let Some(share) = task.snapshot.candidate.coverage.share(&task.assignment.reviewer) {
        add("You are shown, and asked about, only the changes to these paths", &share.paths.join("\n"));
    }
    add("Out of scope", &contract.out_of_scope.join("\n"));
    add("Acceptance", &contract.acceptance.join("\n"));
    add("Focus", contract.focus.as_deref().unwrap_or_default());
    add("Your own focus", task.focus.unwrap_or_default());
    if let Some(plan) = &contract.plan {
        add("Intentional conventions, which are no defects", plan.conventions.as_deref().unwrap_or_default());
        let item = |PlanItem { tag, text, check }: &PlanItem| match (check, tag.as_str()) {
            (Some(check), _) => format!("[{tag}] {text} (already run as the check {check}: do not run it again)"),
            (None, PlanItem::OUTCOME) => format!("[{tag}] {text} (a result of this review: do not run or judge it)"),
            (None, _) => format!("[{tag}] {text}"),
        };
        add("The plan's completion criteria", &plan.criteria.iter().map(item).collect::<Vec<_>>().join("\n"));
    }
    if let Some(guidance) = &contract.policy.guidance {
        _ = write!(text, "\n{}\n", guidance.trim());
    }
    if contract.policy.blocking != Severity::Should {
        _ = write!(text, "\nA finding of the severity {} or above withholds approval.\n", contract.policy.blocking);
    }
    if task.assignment.mode == ReviewMode::Fresh {
        text += "\nEach round starts afresh, and findings are recognised by their file and title. Keep titles stable: name \
            the symbol and its defect in the plainest words, with no line number, as you would in any round.\n";
    }
    if task.snapshot.edits_config {
        text += "\nThis change edits `.review-loop.toml`, which sets how changes are reviewed. Look at that closely.\n";
    }
    text
}

/// The conventions for the whole change, as the fixer gets them.
pub fn conventions(current: &Loop<'_>, snapshot: &Snapshot) -> Result<String> {
    let changes = candidate::under_review(current, snapshot.change())?;
    conventions::section(current, snapshot, &changes, "Keep to these.")
}

/// The rows that apply to these changes.
fn rubric_rows<'a>(contract: &'a Contract, changes: &[Changed]) -> Vec<&'a Criterion> {
    let (always, by_file): (Vec<&Criterion>, Vec<&Criterion>) =
        contract.policy.rubric.iter().partition(|row| row.paths.is_empty());
    let applies = |row: &&Criterion| {
        let paths = Paths::patterns(&row.paths);
        changes.iter().any(|changed| paths.contains(&changed.name))
    };
    always.into_iter().chain(by_file.into_iter().filter(applies)).collect()
}

fn rubric(contract: &Contract, rows: &[&Criterion]) -> String {
    let (always, by_file): (Vec<&Criterion>, Vec<&Criterion>) = rows.iter().partition(|row| row.paths.is_empty());
    let rows = |rows: &[&Criterion]| {
        rows.iter().map(|row| format!("- {}: {}\n", row.name, row.pass.trim())).collect::<Vec<_>>().concat()
    };
    let mut layers = vec![rows(&always)];
    layers.extend(
        contract
            .audit
            .iter()
            .map(|audit| format!("This audit settled completeness. Do not judge that again.\n{}", fenced("", audit))),
    );
    layers.push(rows(&by_file));
    layers.retain(|layer| !layer.is_empty());
    if layers.is_empty() {
        String::new()
    } else {
        format!("\n## Rubric\n\nJudge each with `file:line` evidence.\n\n{}", layers.join("\n"))
    }
}

fn evidence(ledger: &Ledger, snapshot: &Snapshot) -> String {
    let runs: Vec<&CheckRun> = ledger
        .contract
        .checks
        .iter()
        .filter_map(|spec| check_results::run_for(ledger, &spec.name, &snapshot.candidate))
        .collect();
    if runs.is_empty() {
        return "\nNo checks were run.\n".to_owned();
    }
    let mut text = String::from("\n## Checks\n\nThese have been run; do not run them again.\n");
    for run in runs {
        if run.result == CheckResult::Skipped {
            _ = write!(text, "\n{}: skipped, as the change touches none of its paths.\n", run.name);
        } else {
            let optional = if run.optional { " (optional)" } else { "" };
            _ = write!(text, "\n{}{optional}: {}\n{}", run.name, run.result, fenced("", &run.transcript()));
        }
    }
    text
}

fn diff(task: &BriefInput<'_>, part: &DiffPart, index: usize, parts: usize) -> String {
    let title = if task.assignment.since.is_some() { "What changed since your last review" } else { "The change" };
    if part.text.is_empty() {
        return format!("\n## {title}\n\nNothing.\n");
    }
    let which = if parts > 1 {
        format!("Part {} of {parts}. You get the others separately; judge this one.\n\n", index + 1)
    } else {
        String::new()
    };
    format!("\n## {title}\n\n{which}{}", fenced("diff", &part.text))
}

fn reply_format(task: &BriefInput<'_>, asked: &[String]) -> String {
    let format = match task.form {
        ReplyForm::Lines => include_str!("reply-lines.md"),
        ReplyForm::Json => include_str!("reply-json.md"),
        ReplyForm::Markdown => include_str!("reply-markdown.md"),
        ReplyForm::Diagnostics => return String::new(),
    };
    let ids = asked.join(", ");
    let answers = match (asked, task.form) {
        ([], _) => String::new(),
        (_, ReplyForm::Json) => {
            format!(
                "\nAnswer each of {ids} in `\"previous\": [{{\"id\": <id>, \"state\": <resolved or still open>, \"reason\": <why, only if still open>}}]`.\n"
            )
        }
        (_, _) => format!(
            "\nFirst answer each of {ids} on a line of its own: `<id> resolved`, or `<id> still open: <reason>`.\n"
        ),
    };
    let meaning = if asked.is_empty() {
        ""
    } else {
        "`resolved` means that it is fixed, or that you accept the author's reason.\n"
    };
    let format = format.replace("{name}", &task.assignment.reviewer);
    format!(
        "\n## Your reply\n{answers}{meaning}\n{format}\nIf you cannot judge the change, reply `VERDICT: UNABLE <why>`.\n"
    )
}
