//! Gathers from git what a report needs beside the ledger.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use crate::git::patch::Line;
use crate::git::{Patch, diff, history, oid, patch};
use crate::loops::{Loop, candidate, decisions, load_config};
use crate::model::{Finding, FindingKey, State, TreeId};
use crate::report::{CurrentLocation, DiffLine, Excerpt, FileDiff, Report, ShownChange};
use crate::status;

/// A browser takes seconds to lay out more.
const MAX_DIFF_LINES: usize = 20_000;

pub fn gather(current: &Loop<'_>) -> Result<Report> {
    let mut loop_status = status::of_loop(current)?;
    // The report is of this loop, though the branch has gone on to work that has none.
    if loop_status.state == State::None {
        loop_status.state = State::Delivered;
    }
    let now = loop_status.candidate.as_ref().unwrap_or(&current.ledger.newest_snapshot().candidate);
    let mut report = Report::new(current.id(), &current.ledger, &loop_status, &places_in(current, &now.change.tree));
    let mut submitters = report.reviewers.iter_mut().flat_map(|reviewer| &mut reviewer.submitted_by).peekable();
    let authors = if submitters.peek().is_some() { authors(current) } else { Vec::new() };
    submitters.for_each(|it| it.is_author = authors.iter().any(|author| it.person.is(author)));
    Ok(report)
}

/// Whoever wrote a commit of the change, or recorded uncommitted edits to it.
fn authors(current: &Loop<'_>) -> Vec<String> {
    let ledger = &current.ledger;
    let edits = ledger.events.iter().filter(|event| ledger.snapshot(&event.id).is_some_and(|it| !it.is_committed()));
    let newest = ledger.newest_snapshot();
    let of_commits = |head: &str| history::authors(current.repo, oid(&newest.change().base)?, oid(head)?);
    let committed = newest.head.as_deref().and_then(|head| of_commits(head).ok()).unwrap_or_default();
    edits.map(|event| event.by.clone()).chain(committed).collect()
}

/// The newest snapshot's diff. A report is still worth having where the objects for that are gone.
pub fn shown_change(current: &Loop<'_>) -> ShownChange {
    let tree = &current.ledger.newest_snapshot().change().tree;
    let places = places_in(current, tree);
    let (files, error) = match file_diffs(current, places.values().map(|place| place.file.as_str()).collect()) {
        Ok(files) => (files, None),
        Err(error) => (Vec::new(), Some(format!("{error:#}"))),
    };
    let shown: HashSet<(&str, u32)> =
        files.iter().flat_map(|file| file.lines.iter().filter_map(|line| Some((&*file.name, line.new?)))).collect();
    let excerpts = places.iter().filter_map(|(key, place)| {
        let line = place.line.filter(|&line| !shown.contains(&(&*place.file, line)))?;
        Some((key.clone(), excerpt(current, tree, &place.file, line)?))
    });
    ShownChange { excerpts: excerpts.collect(), files, places, error }
}

/// A file of the change, for a format in which every finding must name one.
pub fn first_changed_file(current: &Loop<'_>) -> String {
    let changes = candidate::under_review(current, current.ledger.newest_snapshot().change()).unwrap_or_default();
    let first = changes.iter().find(|changed| changed.new.is_some()).or(changes.first());
    first.map_or(load_config::REPOSITORY_FILE.to_owned(), |changed| changed.name.clone())
}

fn file_diffs(current: &Loop<'_>, cited: HashSet<&str>) -> Result<Vec<FileDiff>> {
    let (is_summarized, mut room) = (candidate::summarizer(current), MAX_DIFF_LINES);
    let changes = candidate::under_review(current, current.ledger.newest_snapshot().change())?;
    let mut files = Vec::new();
    for patch in patch::of_files(current.repo, &changes) {
        let patch = patch?;
        let length = patch.lines().count();
        let allowed = if cited.contains(patch.name.as_str()) { room.max(MAX_DIFF_LINES / 10) } else { room };
        let (lines, note) = if is_summarized(&patch) {
            (Vec::new(), Some(format!("Reviewers saw its name and size only ({} bytes).", patch.bytes)))
        } else if length > allowed {
            (Vec::new(), Some("Too long for this page; `git review-loop diff` shows it.".to_owned()))
        } else {
            room = room.saturating_sub(length);
            (hunk_lines(&patch), header_note(&patch))
        };
        files.push(FileDiff { name: patch.name, added: patch.added, removed: patch.removed, lines, note });
    }
    Ok(files)
}

fn excerpt(current: &Loop<'_>, tree: &TreeId, file: &str, line: u32) -> Option<Excerpt> {
    let numbered = (1u32..).zip(decisions::lines_of(current, tree, file).ok()??);
    let near = numbered.filter(|(number, _)| number.abs_diff(line) <= 2);
    Some(near.map(|(number, text)| DiffLine { old: Some(number), new: Some(number), text }).collect())
}

/// Follows each finding from the snapshot that it cites into `tree`. One whose file is not there has no place.
pub(super) fn places_in(current: &Loop<'_>, tree: &TreeId) -> HashMap<FindingKey, CurrentLocation> {
    let mut by_tree: BTreeMap<&TreeId, Vec<&Finding>> = BTreeMap::new();
    for finding in &current.ledger.findings {
        by_tree.entry(&finding.cites.change().tree).or_default().push(finding);
    }
    // `prune` may have dropped the cited tree.
    by_tree
        .into_iter()
        .flat_map(|(cited, findings)| follow(current, cited, tree, &findings).unwrap_or_default())
        .collect()
}

fn follow(
    current: &Loop<'_>,
    cited: &TreeId,
    tree: &TreeId,
    findings: &[&Finding],
) -> Result<Vec<(FindingKey, CurrentLocation)>> {
    let tree = oid(tree)?;
    let files: HashSet<&str> = findings.iter().filter_map(|finding| finding.text.file.as_deref()).collect();
    let mut changes = diff::changes(current.repo, oid(cited)?, tree)?;
    // Beside the cited files, keep those that one of them may have been renamed to.
    let gone = changes.iter().filter(|changed| changed.new.is_none() && files.contains(&*changed.name));
    let gone: HashSet<_> = gone.map(|changed| changed.old).collect();
    changes.retain(|changed| files.contains(&*changed.name) || (changed.old.is_none() && gone.contains(&changed.new)));
    let mut edits = HashMap::new();
    for patch in patch::of_files(current.repo, &changes) {
        let patch = patch?;
        let lines = hunk_lines(&patch);
        edits.insert(patch.renamed_from.unwrap_or(patch.name.clone()), (patch.name, lines));
    }
    let place = |finding: &&Finding| {
        let file = finding.text.file.as_ref()?;
        let (file, diff) = edits.get(file).map_or((file, &[][..]), |(name, diff)| (name, diff));
        current.repo.file_at(tree, file).ok()??;
        let line = finding.text.line.filter(|&line| line > 0 && !finding.outside_snapshot);
        let (line, rewritten) = line.map(|line| DiffLine::follow(diff, line)).unzip();
        Some((finding.key.clone(), CurrentLocation { file: file.clone(), line, rewritten: rewritten.unwrap_or(false) }))
    };
    Ok(findings.iter().filter_map(place).collect())
}

fn hunk_lines(patch: &Patch) -> Vec<DiffLine> {
    let numbered = |old, new, text: &[u8]| Some(DiffLine { old, new, text: String::from_utf8_lossy(text).into() });
    let lines = patch.lines().filter_map(|line| match line {
        Line::Hunk { .. } => numbered(None, None, &line.to_bytes()),
        Line::Content { old, new, text } => numbered(old, new, text),
        Line::Header(_) | Line::NoNewline => None,
    });
    lines.collect()
}

fn header_note(patch: &Patch) -> Option<String> {
    let mut headers: Vec<String> = patch.headers().skip(1).map(ToString::to_string).collect();
    headers.extend(patch.is_pointer.then(|| "reviewers did not see the content that it points to".to_owned()));
    (!headers.is_empty()).then(|| headers.join(", "))
}
