//! Drops delivered loops and cuts abandoned ones down, where that changes no answer of the gate's.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Damaged, Loop, all_loops, guard, settings};
use crate::git::{Oid, Repo, oid};
use crate::model::{count, short};
use crate::store::{Cut, LoopRefs};

#[derive(Debug, Default)]
pub struct Pruning {
    pub dropped: Vec<Pruned>,
    pub cut: Vec<Pruned>,
    /// Finished, and still needed.
    pub kept: Vec<Pruned>,
    pub damaged: Vec<Damaged>,
}

#[derive(Debug, Serialize)]
pub struct Pruned {
    #[serde(rename = "loop")]
    pub id: String,
    pub branch: String,
    pub reason: String,
}

/// What the plan needs of a loop, so that thousands need not be held whole.
struct Outline {
    refs: LoopRefs,
    branch: String,
    follows: Vec<String>,
    followed_by: BTreeSet<String>,
    ever_blocked: bool,
    has_approval: bool,
    /// The paths in which its base differs from the default branch's history: other loops' approvals cover those.
    rests_on: HashSet<String>,
    fate: Fate,
}

enum Fate {
    Live,
    Abandoned,
    /// With the paths that its approvals change.
    Drop(HashSet<String>),
    Keep(String),
}

/// `only` is the id of the one loop to prune. Nothing is changed unless `apply` is set.
pub fn prune(repo: &Repo, only: Option<&str>, apply: bool) -> Result<Pruning> {
    if apply {
        guard::refuse_inside_child(repo)?;
    }
    // The gate does not trust a local branch that has yet to be pushed.
    let is_trusted = |remote: &Option<String>| remote.is_some() || repo.top().is_none() || repo.remotes().is_empty();
    let default = repo.default_branch()?.filter(|default| is_trusted(&default.remote)).map(|default| default.tip);
    // A cut is a new commit, and the links that it carries over are only as signed as it is.
    let loses_signatures = !repo.config_is_true("commit.gpgSign")
        && settings::at(repo, default).is_ok_and(|config| config.gate.require_signed);
    let (mut pruning, mut outlines) = (Pruning::default(), Vec::new());
    for found in all_loops(repo)? {
        match found {
            Ok(found) => outlines.push(found.outline(default, only)),
            Err(damaged) => pruning.damaged.push(damaged),
        }
    }
    while let Some((index, reason)) = first_needed(&outlines) {
        outlines[index].fate = Fate::Keep(reason);
    }

    for Outline { refs, branch, fate, .. } in
        outlines.into_iter().filter(|outline| only.is_none_or(|id| id == outline.refs.id))
    {
        let id = refs.id.clone();
        let entry = |reason: String| Pruned { id: id.clone(), branch: branch.clone(), reason };
        match fate {
            Fate::Live => {}
            Fate::Keep(reason) => pruning.kept.push(entry(reason)),
            Fate::Drop(_) => {
                let found = Loop::read(repo, refs)?;
                // Another command may have brought it back to life since the plan was made.
                if !found.is_delivered()? {
                    continue;
                }
                if only.is_none() && found.holds_later_work(default).unwrap_or(true) {
                    pruning.kept.push(entry(later_work(&id)));
                } else {
                    if apply {
                        found.forget_arrival();
                        found.store.remove().with_context(|| format!("cannot drop loop {id}"))?;
                    }
                    pruning.dropped.push(entry("delivered".to_owned()));
                }
            }
            Fate::Abandoned if loses_signatures => {
                pruning
                    .kept
                    .push(entry("the gate requires signed state, and commit.gpgSign is not set here".to_owned()));
            }
            Fate::Abandoned => {
                let mut found = Loop::read(repo, refs)?;
                if let Some(Cut { ledger, dropped }) = found.store.plan_cut(&found.ledger)? {
                    if apply {
                        found.ledger = ledger;
                        let summary = format!("review-loop {}: prune", short(&id));
                        found.store.cut(&summary, &found.ledger.events, &found.plain_ledger())?;
                    }
                    pruning.cut.push(entry(format!("abandoned; {} less", count(dropped, "file"))));
                }
            }
        }
    }
    Ok(pruning)
}

fn later_work(id: &str) -> String {
    format!("a snapshot holds work from after its approval; `--loop {}` drops it all the same", short(id))
}

/// A loop that is planned to go, though the approval of one that stays depends on it.
fn first_needed(outlines: &[Outline]) -> Option<(usize, String)> {
    let index_of: HashMap<&str, usize> =
        outlines.iter().enumerate().map(|(index, outline)| (&*outline.refs.id, index)).collect();
    let mut successors: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, outline) in outlines.iter().enumerate() {
        outline.follows.iter().for_each(|earlier| successors.entry(earlier).or_default().push(index));
    }
    for stays in outlines.iter().filter(|outline| matches!(outline.fate, Fate::Live | Fate::Keep(_))) {
        let id = short(&stays.refs.id);
        let supports =
            |other: &Outline| matches!(&other.fate, Fate::Drop(paths) if !paths.is_disjoint(&stays.rests_on));
        if !stays.rests_on.is_empty()
            && let Some(index) = outlines.iter().position(supports)
        {
            return Some((index, format!("loop {id} is stacked on the commits that it approved")));
        }
        // The gate takes a successor that is gone to have found something, and knows nothing of an unlinked one.
        let (mut queue, mut seen) = (Vec::from_iter(stays.has_approval.then_some(stays)), HashSet::new());
        while let Some(earlier) = queue.pop() {
            let linked = earlier.followed_by.iter().filter_map(|next| index_of.get(next.as_str()));
            for &index in linked
                .chain(successors.get(&*earlier.refs.id).into_iter().flatten())
                .filter(|&&index| seen.insert(index))
            {
                let next = &outlines[index];
                if next.ever_blocked && earlier.followed_by.contains(&next.refs.id) {
                    continue;
                }
                if matches!(next.fate, Fate::Drop(_)) {
                    return Some((index, format!("whether the approval of loop {id} stands depends on it")));
                }
                queue.push(next);
            }
        }
    }
    None
}

impl Loop<'_> {
    fn outline(&self, default: Option<Oid>, only: Option<&str>) -> Outline {
        let ledger = &self.ledger;
        let fate = || -> Result<Fate> {
            Ok(if ledger.abandoned.is_some() {
                Fate::Abandoned
            } else if only.is_some_and(|id| id != self.id()) || self.is_running() || !self.is_delivered()? {
                Fate::Live
            } else if only.is_none() && self.holds_later_work(default)? {
                Fate::Keep(later_work(self.id()))
            } else if self.has_reached(default)? {
                Fate::Drop(self.approved_paths()?)
            } else {
                Fate::Keep("its change has yet to reach the remote's default branch".to_owned())
            })
        };
        Outline {
            refs: self.store.refs.clone(),
            branch: self.branch.clone(),
            follows: ledger.contract.follows.clone(),
            followed_by: ledger.followed_by.clone(),
            ever_blocked: ledger.ever_blocked,
            has_approval: ledger.approvals.iter().any(|approval| approval.stands),
            rests_on: self.paths_under_base(default).unwrap_or_default(),
            fate: fate().unwrap_or_else(|error| Fate::Keep(format!("{error:#}"))),
        }
    }

    /// Delivered to a stack's parent or a release branch, its approval is needed again on the way to the default.
    fn has_reached(&self, default: Option<Oid>) -> Result<bool> {
        let repo = self.repo;
        let target = self.destination()?;
        let (Some(default), Some(target), Some(approval)) = (default, target, self.ledger.settled()) else {
            return Ok(false);
        };
        let ((base, tree), there) = (self.trees(approval.snapshot.change())?, repo.tree_of(default)?);
        Ok(repo.is_ancestor(target, default)? || repo.replay(base, tree, there)? == Some(there))
    }

    /// A snapshot that came after the approval may be the only copy of its work.
    fn holds_later_work(&self, default: Option<Oid>) -> Result<bool> {
        let (repo, ledger) = (self.repo, &self.ledger);
        let (Some(default), Some(approval)) = (default, ledger.settled()) else { return Ok(false) };
        let there = repo.tree_of(default)?;
        for later in ledger.snapshots.iter().rev().take_while(|snapshot| snapshot.id != approval.snapshot.id) {
            let (base, tree) = self.trees(later.change())?;
            if ledger.approval_of(&later.candidate).is_none() && repo.replay(base, tree, there)? != Some(there) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn approved_paths(&self) -> Result<HashSet<String>> {
        let mut paths = HashSet::new();
        for approval in self.ledger.approvals.iter().filter(|approval| approval.stands) {
            let (base, tree) = self.trees(approval.snapshot.change())?;
            paths.extend(self.repo.changes(base, tree)?.into_iter().map(|changed| changed.name));
        }
        Ok(paths)
    }

    fn paths_under_base(&self, default: Option<Oid>) -> Result<HashSet<String>> {
        let (repo, base) = (self.repo, oid(&self.ledger.newest_snapshot().change().base)?);
        let Some(default) = default.filter(|_| !base.is_empty_tree()) else { return Ok(HashSet::new()) };
        let trusted = repo.merge_base(base, default)?.unwrap_or(repo.empty_tree());
        Ok(repo.changes(repo.tree_of(trusted)?, repo.tree_of(base)?)?.into_iter().map(|changed| changed.name).collect())
    }
}
