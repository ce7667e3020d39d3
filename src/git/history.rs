//! Ancestry.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::objects::Local;
use super::{Oid, Repo};

impl Repo {
    /// Every best common ancestor. Several, after criss-cross merges.
    pub fn merge_bases(&self, one: Oid, others: &[Oid]) -> Result<Vec<Oid>> {
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let cache = self.gix.commit_graph_if_enabled().ok().flatten();
        let mut graph = gix::revwalk::Graph::new(Local(self), cache.as_ref());
        let bases = gix::revision::plumbing::merge_base(one, others, &mut graph).context("cannot walk the history")?;
        Ok(bases.into_iter().flatten().collect())
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        Ok(self.merge_bases(one, &[other])?.first().copied())
    }

    /// A commit is its own ancestor, and the empty tree is everyone's.
    pub fn is_ancestor(&self, ancestor: Oid, commit: Oid) -> Result<bool> {
        Ok(ancestor == commit || ancestor.is_empty_tree() || self.merge_bases(ancestor, &[commit])?.contains(&ancestor))
    }

    /// `tip` and up to `limit` of its ancestors, nearest first, that `hidden` does not contain.
    pub fn commits_since(&self, hidden: &[Oid], tip: Oid, limit: usize) -> Result<Vec<Oid>> {
        let hidden: Vec<Oid> = hidden.iter().copied().filter(|id| !id.is_empty_tree()).collect();
        let mut seen = HashSet::from([tip]);
        let mut queue = std::collections::VecDeque::from([tip]);
        let mut boundary: HashSet<Oid> = hidden.iter().copied().collect();
        let mut found = Vec::new();
        while let Some(id) = queue.pop_front().filter(|_| found.len() < limit) {
            if boundary.contains(&id) || !self.has(id) {
                continue;
            }
            let parents = self.commit(id)?.parents;
            // Only a merge can lead around the boundary, so only there is the history asked again.
            if id == tip || parents.len() > 1 {
                for &side in parents.iter().chain([&id]) {
                    boundary.extend(self.merge_bases(side, &hidden)?);
                }
            }
            if !boundary.contains(&id) {
                found.push(id);
                queue.extend(parents.into_iter().filter(|&parent| seen.insert(parent)));
            }
        }
        Ok(found)
    }
}
