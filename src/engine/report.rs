//! Gathers from git what a report needs beside the ledger.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::Loop;
use crate::git::{Patch, oid};
use crate::model::{Finding, FindingKey, State, TreeId};
use crate::report::{DiffLine, Excerpt, FileDiff, Place, Report, ShownChange};

/// A browser takes seconds to lay out more.
const MAX_DIFF_LINES: usize = 20_000;

impl Loop<'_> {
    pub fn report(&self) -> Result<Report> {
        let mut situation = self.situation()?;
        // The report is of this loop, though the branch has gone on to work that has none.
        if situation.state == State::None {
            situation.state = State::Delivered;
        }
        let now = situation.candidate.as_ref().unwrap_or(&self.ledger.newest_snapshot().candidate);
        Ok(Report::new(self.id(), &self.ledger, &situation, &self.places_in(&now.change.tree)))
    }

    /// The newest snapshot's diff. A report is still worth having where the objects for that are gone.
    pub fn shown_change(&self) -> ShownChange {
        let tree = &self.ledger.newest_snapshot().change().tree;
        let places = self.places_in(tree);
        let (files, fault) = match self.file_diffs(places.values().map(|place| place.file.as_str()).collect()) {
            Ok(files) => (files, None),
            Err(error) => (Vec::new(), Some(format!("{error:#}"))),
        };
        let shown: HashSet<(&str, u32)> =
            files.iter().flat_map(|file| file.lines.iter().filter_map(|line| Some((&*file.name, line.new?)))).collect();
        let excerpts = places.iter().filter_map(|(key, place)| {
            let line = place.line.filter(|&line| !shown.contains(&(&*place.file, line)))?;
            Some((key.clone(), self.excerpt(tree, &place.file, line)?))
        });
        ShownChange { excerpts: excerpts.collect(), files, places, fault }
    }

    fn file_diffs(&self, cited: HashSet<&str>) -> Result<Vec<FileDiff>> {
        let (is_summarized, mut room) = (self.summarizer(), MAX_DIFF_LINES);
        let changes = self.under_review(self.ledger.newest_snapshot().change())?;
        let mut files = Vec::new();
        for patch in self.repo.patches(&changes) {
            let patch = patch?;
            let length = patch.text.iter().filter(|&&byte| byte == b'\n').count();
            let allowed = if cited.contains(patch.name.as_str()) { room.max(MAX_DIFF_LINES / 10) } else { room };
            let (lines, note) = if is_summarized(&patch) {
                (Vec::new(), Some(format!("Reviewers saw its name and size only ({} bytes).", patch.bytes)))
            } else if length > allowed {
                (Vec::new(), Some("Too long for this page; `git review-loop diff` shows it.".to_owned()))
            } else {
                room = room.saturating_sub(length);
                (DiffLine::read(&patch.text), header_note(&patch))
            };
            files.push(FileDiff { name: patch.name, added: patch.added, removed: patch.removed, lines, note });
        }
        Ok(files)
    }

    fn excerpt(&self, tree: &TreeId, file: &str, line: u32) -> Option<Excerpt> {
        let numbered = (1u32..).zip(self.lines_of(tree, file).ok()??);
        let near = numbered.filter(|(number, _)| number.abs_diff(line) <= 2);
        Some(near.map(|(number, text)| DiffLine { old: Some(number), new: Some(number), text }).collect())
    }

    /// Follows each finding from the snapshot that it cites into `tree`. One whose file is not there has no place.
    fn places_in(&self, tree: &TreeId) -> HashMap<FindingKey, Place> {
        let mut by_tree: BTreeMap<&TreeId, Vec<&Finding>> = BTreeMap::new();
        for finding in &self.ledger.findings {
            by_tree.entry(&finding.cites.change().tree).or_default().push(finding);
        }
        // `prune` may have dropped the cited tree.
        by_tree
            .into_iter()
            .flat_map(|(cited, findings)| self.follow(cited, tree, &findings).unwrap_or_default())
            .collect()
    }

    fn follow(&self, cited: &TreeId, tree: &TreeId, findings: &[&Finding]) -> Result<Vec<(FindingKey, Place)>> {
        let tree = oid(tree)?;
        let files: HashSet<&str> = findings.iter().filter_map(|finding| finding.claim.file.as_deref()).collect();
        let mut changes = self.repo.changes(oid(cited)?, tree)?;
        // Beside the cited files, keep those that one of them may have been renamed to.
        let gone = changes.iter().filter(|changed| changed.new.is_none() && files.contains(&*changed.name));
        let gone: HashSet<_> = gone.map(|changed| changed.old).collect();
        changes
            .retain(|changed| files.contains(&*changed.name) || (changed.old.is_none() && gone.contains(&changed.new)));
        let mut edits = HashMap::new();
        for patch in self.repo.patches(&changes) {
            let Patch { name, renamed_from, text, .. } = patch?;
            edits.insert(renamed_from.unwrap_or(name.clone()), (name, DiffLine::read(&text)));
        }
        let place = |finding: &&Finding| {
            let file = finding.claim.file.as_ref()?;
            let (file, diff) = edits.get(file).map_or((file, &[][..]), |(name, diff)| (name, diff));
            self.repo.file_at(tree, file).ok()??;
            let line = finding.claim.line.filter(|&line| line > 0 && !finding.outside_snapshot);
            let (line, rewritten) = line.map(|line| DiffLine::follow(diff, line)).unzip();
            Some((finding.key.clone(), Place { file: file.clone(), line, rewritten: rewritten.unwrap_or(false) }))
        };
        Ok(findings.iter().filter_map(place).collect())
    }
}

/// What a patch says above its hunks: that the file is new, deleted or renamed, or has another mode.
fn header_note(patch: &Patch) -> Option<String> {
    let text = String::from_utf8_lossy(&patch.text);
    let header: Vec<&str> = text.lines().skip(1).take_while(|line| !line.starts_with("--- ")).collect();
    (!header.is_empty()).then(|| header.join(", "))
}
