//! Findings about the same thing, as one entry of a list.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::FindingView;
use crate::model::Severity;

/// One or more findings that say the same. A group closes nothing: each keeps its id, its state and its reviewer.
#[derive(Debug)]
pub struct FindingGroup<'a, T = FindingView> {
    /// Never empty. The most severe comes first, and those marked as duplicates last.
    pub members: Vec<&'a T>,
}

impl AsRef<FindingView> for FindingView {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<'a, T: AsRef<FindingView>> FindingGroup<'a, T> {
    /// The most severe group comes first; then the one that more reviewers found; then the older.
    pub fn all(findings: impl IntoIterator<Item = &'a T>) -> Vec<Self> {
        let mut by_name: IndexMap<&str, Vec<&T>> = IndexMap::new();
        for finding in findings {
            by_name.entry(&finding.as_ref().group).or_default().push(finding);
        }
        let mut groups: Vec<Self> = by_name.into_values().map(|members| Self { members }).collect();
        for Self { members } in &mut groups {
            // By name, as which reviewer finished first is chance.
            members.sort_by_key(|&it| {
                let FindingView { duplicate_of, severity, raised_by, .. } = it.as_ref();
                (duplicate_of.is_some(), Reverse(*severity), raised_by)
            });
        }
        groups.sort_by_cached_key(|group| Reverse((group.severity(), group.reviewers().len())));
        groups
    }

    /// The finding that the others are shown under.
    pub fn lead(&self) -> &'a T {
        self.members[0]
    }

    /// The highest of its members'.
    pub fn severity(&self) -> Severity {
        self.members.iter().map(|it| it.as_ref().severity).fold(self.lead().as_ref().severity, Ord::max)
    }

    /// Who raised them.
    pub fn reviewers(&self) -> BTreeSet<&'a str> {
        self.members.iter().map(|&it| it.as_ref().raised_by.as_str()).collect()
    }

    /// Each member, with what a list puts before its id to tie it to the one above.
    pub fn rows(&self) -> impl Iterator<Item = (&'static str, &'a T)> {
        self.members.iter().enumerate().map(|(index, &member)| (if index == 0 { "" } else { "= " }, member))
    }
}
