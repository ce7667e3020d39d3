//! Tells which of a loop's findings could publish work that a pull request never had.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::git::{Oid, Repo, diff, oid};
use crate::loops::Loop;
use crate::model::{Finding, FindingKey, TreeId};
use crate::report::CurrentLocation;

/// The trees of a pull request: its head's first, then its base's and those of its commits.
pub(super) struct PushedTrees<'a> {
    pub repo: &'a Repo,
    pub trees: &'a [Oid],
}

impl PushedTrees<'_> {
    pub fn has_file(&self, file: &str) -> bool {
        self.trees.iter().any(|&tree| matches!(self.repo.file_at(tree, file), Ok(Some(_))))
    }

    /// `places` are where the findings are in the head.
    pub fn unpushed_findings(
        &self,
        current: &Loop<'_>,
        places: &HashMap<FindingKey, CurrentLocation>,
    ) -> HashSet<FindingKey> {
        let findings = &current.ledger.findings;
        let cited: HashSet<&TreeId> = findings.iter().map(|finding| &finding.cites.change().tree).collect();
        // `prune` may have dropped a cited tree.
        let mut private: Vec<String> =
            cited.into_iter().flat_map(|tree| self.lacked(tree).unwrap_or_default()).collect();
        // The head may have a file under a new name.
        let placed = findings.iter().filter(|finding| places.contains_key(&finding.key));
        let placed: HashSet<&String> = placed.filter_map(|finding| finding.text.file.as_ref()).collect();
        private.retain(|file| !placed.contains(file));

        let newest = &current.ledger.newest_snapshot().change().tree;
        let is_unpushed = |finding: &&Finding| {
            let (text, place) = (&finding.text, places.get(&finding.key));
            let mut words = [Some(&text.title), text.detail.as_ref(), text.fix.as_ref()].into_iter().flatten();
            (place.is_none() && text.file.as_ref().is_some_and(|file| !self.has_file(file)))
                || words.any(|words| private.iter().any(|file| names(words, file)))
                || self.lacks_line(finding, place, newest).unwrap_or(false)
        };
        findings.iter().filter(is_unpushed).map(|finding| finding.key.clone()).collect()
    }

    /// The files of a snapshot that were never pushed.
    fn lacked(&self, snapshot: &TreeId) -> Result<Vec<String>> {
        let changes = diff::changes(self.repo, self.trees[0], oid(snapshot)?)?.into_iter();
        Ok(changes.filter(|it| it.old.is_none() && !self.has_file(&it.name)).map(|it| it.name).collect())
    }

    /// Whether a finding's line is still in the loop's newest snapshot, and in no pushed version of its file.
    fn lacks_line(&self, finding: &Finding, place: Option<&CurrentLocation>, newest: &TreeId) -> Option<bool> {
        let file = finding.text.file.as_ref()?;
        let content = |tree: Oid, file: &str| {
            let blob = self.repo.blob(self.repo.file_at(tree, file).ok()??).ok()?;
            Some(String::from_utf8_lossy(&blob).into_owned())
        };
        let cited = content(oid(&finding.cites.change().tree).ok()?, file)?;
        let line = cited.lines().nth(usize::try_from(finding.text.line?.checked_sub(1)?).ok()?)?.trim();
        let has_line = |tree: Oid, file: &str| {
            content(tree, file).is_some_and(|content| content.lines().any(|other| other.trim() == line))
        };
        let was_pushed = place.is_some_and(|place| has_line(self.trees[0], &place.file))
            || self.trees.iter().any(|&tree| has_line(tree, file));
        Some(!was_pushed && has_line(oid(newest).ok()?, file))
    }
}

/// Whether a text has this path, and not just as a part of a longer name.
fn names(text: &str, path: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(path)
        .any(|(at, _)| !text[..at].ends_with(is_in_name) && !text[at + path.len()..].starts_with(is_in_name))
}
