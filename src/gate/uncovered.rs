//! Remembers the commits that nothing covers, so that a push of many tags walks their history once.

use std::rc::Rc;

use anyhow::Result;

use super::Gate;
use crate::git::{Oid, history};

/// How many ancestors are tried as the new base of a rebased approval.
const MAX_ANCESTORS: usize = 2000;

/// What a commit that is not covered passes on to a child that has no other parent.
pub struct Uncovered {
    pub merge_bases: Vec<Oid>,
    possible_bases: Vec<Oid>,
}

impl Gate<'_> {
    pub(super) fn is_known_uncovered(&self, commit: Oid) -> bool {
        self.uncovered.borrow().contains_key(&commit)
    }

    pub(super) fn uncovered_parent(&self, commit: Oid) -> Result<Option<Rc<Uncovered>>> {
        let uncovered = self.uncovered.borrow();
        if uncovered.is_empty() {
            return Ok(None);
        }
        Ok(self.only_parent(commit)?.and_then(|parent| uncovered.get(&parent).cloned()))
    }

    fn only_parent(&self, commit: Oid) -> Result<Option<Oid>> {
        let parents = self.repo.commit(commit)?.parents;
        Ok(parents.first().copied().filter(|&parent| parents.len() == 1 && self.repo.has(parent)))
    }

    /// The ancestors on which an approval may have been replayed, with the merge bases first.
    pub(super) fn possible_bases(&self, commit: Oid, merge_bases: &[Oid]) -> Result<Vec<Oid>> {
        if let Some(parent) = self.uncovered_parent(commit)? {
            return Ok(parent.possible_bases.clone());
        }
        let mut bases = [merge_bases, &history::commits_since(self.repo, merge_bases, commit, MAX_ANCESTORS)?].concat();
        bases.retain(|&base| base != commit && !self.is_known_uncovered(base));
        Ok(bases)
    }

    /// Judges the line of commits that leads to this one, oldest first, so that each can use what its parent showed.
    /// The search ignores failed checks, which only take approvals away, so its refusals hold for every other search.
    pub(super) fn find_uncovered_up_to(&self, commit: Oid) -> Result<()> {
        let (merge_bases, mut line, mut next) = (self.merge_bases(commit)?, Vec::new(), Some(commit));
        let is_unjudged = |commit: &Oid| !merge_bases.contains(commit) && !self.is_known_uncovered(*commit);
        while let Some(commit) = next.filter(|commit| is_unjudged(commit) && line.len() < MAX_ANCESTORS) {
            line.push(commit);
            next = self.only_parent(commit)?;
        }
        let mut search = self.search_all()?;
        // A draft's child may be trusted where the draft is not.
        for commit in line.into_iter().rev().filter(|commit| !self.drafts.contains(commit)) {
            if !search.covers(commit)? {
                let merge_bases = self.merge_bases(commit)?;
                let possible_bases = self.possible_bases(commit, &merge_bases)?;
                self.uncovered.borrow_mut().insert(commit, Rc::new(Uncovered { merge_bases, possible_bases }));
            }
        }
        Ok(())
    }
}
