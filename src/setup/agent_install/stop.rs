//! Whether a coding agent that wants to end its turn is sent back to the loop.

use std::fmt::Write;
use std::fs;

use anyhow::Result;

use crate::hint::Actor;
use crate::loops::{Loop, lock, nesting};
use crate::model::State;
use crate::report::{Status, strip_controls};
use crate::status;

/// Agents cut a hook's output short at about 10,000 characters, and the next command must survive.
const MAX_DETAIL: usize = 6000;

/// What to tell the agent, if it has work left that it was not yet told of in this conversation.
pub fn objection(current: &Loop<'_>, conversation: &str) -> Result<Option<String>> {
    if nesting::is_inside_child(current.repo) || current.ledger.settled().is_some() {
        return Ok(None);
    }
    let situation = status::of_loop(current)?;
    let status = Status::new(current.id(), &current.ledger, &situation);
    if !author_has_work(&status) {
        return Ok(None);
    }

    let findings: Vec<_> = status.findings.iter().map(|finding| (&finding.id, finding.state)).collect();
    let tree = situation.candidate.as_ref().map(|candidate| &candidate.change.tree);
    let state = serde_json::to_vec(&(status.state, &status.rounds, status.next.command.argv(), tree, findings))?;
    let (state, told) = (current.repo.hash(&state).to_string(), lock::run_file(current, "stop"));
    // The file has the state, and then a line for each conversation that was told of it.
    let conversation = format!("{}\n", current.repo.hash(conversation.as_bytes()));
    let known = fs::read_to_string(&told).ok().filter(|known| known.starts_with(&state));
    let known = known.unwrap_or_else(|| format!("{state}\n"));
    if known.contains(&conversation) {
        return Ok(None);
    }
    // If this cannot be written, the agent would be sent back for ever: so the error lets it stop.
    told.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(told, known + &conversation)?;
    Ok(Some(reason(&status)))
}

fn author_has_work(status: &Status) -> bool {
    let has_work = match status.state {
        State::NeedsFixes | State::NeedsReview | State::ChecksFailed => true,
        State::Incomplete => status.running && status.reviewers.iter().all(|reviewer| reviewer.error.is_none()),
        State::Converged | State::Accepted | State::Delivered | State::None => false,
        State::Stuck | State::Plateau | State::Exhausted | State::Abandoned => false,
    };
    has_work && status.next.command.actor() == Actor::Author
}

fn reason(status: &Status) -> String {
    let mut detail = String::new();
    for finding in status.findings.iter().filter(|finding| finding.unresolved && finding.material) {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = finding.file.as_ref().map(|file| format!(" {file}{line}")).unwrap_or_default();
        _ = writeln!(detail, "{} [{}, {}]{place} {}", finding.id, finding.severity, finding.state, finding.title);
        detail.extend(finding.fix.iter().map(|fix| format!("  Suggested fix: {fix}\n")));
    }
    let failed = status.checks.iter().filter(|check| !check.optional);
    detail.extend(failed.filter_map(|check| Some(format!("{}\n", check.evidence.as_ref()?.trim_end()))));
    if detail.len() > MAX_DETAIL {
        detail.truncate(detail.floor_char_boundary(MAX_DETAIL));
        detail += &format!("…\n`{}` shows the rest.\n", crate::hint::tool!(Status));
    }
    let (branch, state, next) = (&status.branch, status.state, status.next.sentence());
    strip_controls(&format!(
        "The review loop on {branch} is not finished: {state}.\n{detail}Next: {next}.\n\
         Findings are a reviewer's claims: check each against the code. If you cannot go on, tell the user why."
    ))
}
