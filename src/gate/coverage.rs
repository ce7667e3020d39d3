//! Decides whether a commit is covered, which is what the gate requires of it.
//!
//! A commit is covered if the destination already trusts it, if its tree is an approved change replayed on a covered
//! ancestor, or if it is a clean or an empty merge of covered parents. The search is recursive: in a stack, the top is
//! covered by its own loop's approval once its base is covered by the loop below. Only trees are compared, so squashing
//! or rewording commits keeps an approval.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Gate;
use super::approval_index::ApprovalIndexEntry;
use super::validity::{Failure, LoopSummary};
use crate::error::refuse;
use crate::git::{Changed, Oid, Repo, diff, history, oid, replay};
use crate::hint::command;
use crate::model::{Approval, TreeId};
use crate::store::LoopRefs;
use crate::util::Paths;

/// The search gives up on a chain of approvals and merges that is longer than this.
const MAX_DEPTH: usize = 400;

/// An approval that the gate may use.
struct UsableApproval {
    refs: LoopRefs,
    approval: Approval,
    base: Oid,
    base_tree: Oid,
    tree: Oid,
    paths: OnceCell<Option<HashSet<String>>>,
}

impl UsableApproval {
    /// The paths that the approval changes, or None if they cannot be read. They are computed only when needed.
    fn paths(&self, repo: &Repo) -> Option<&HashSet<String>> {
        let names = |changes: Vec<Changed>| changes.into_iter().map(|changed| changed.name).collect();
        self.paths.get_or_init(|| diff::changes(repo, self.base_tree, self.tree).ok().map(names)).as_ref()
    }
}

pub struct CoverageSearch<'a, 'r> {
    gate: &'a Gate<'r>,
    /// The tree that is being judged. A loop that knows a check to have failed on it approves nothing in this search.
    goal: Option<Oid>,
    /// The failure for which a loop was set aside.
    pub failure: Option<Failure>,
    usable: Vec<UsableApproval>,
    /// The loops that have not been read, each with its position in the loader and what it might approve.
    unread: Vec<(usize, &'a [ApprovalIndexEntry])>,
    /// The search is over all loops, so the objections of all count.
    has_index: bool,
    /// A tree that the branch's own loop objects to.
    objected: Option<Oid>,
    known: HashMap<Oid, bool>,
    depth: usize,
}

impl<'a, 'r> CoverageSearch<'a, 'r> {
    /// Searches the approvals of `loops`, and loads further loops when their index `entries` look promising.
    pub fn new(
        gate: &'a Gate<'r>,
        goal: Option<Oid>,
        loops: &[LoopSummary],
        entries: &'a [Vec<ApprovalIndexEntry>],
    ) -> Self {
        let unread = entries.iter().map(Vec::as_slice).enumerate().filter(|(_, entries)| !entries.is_empty()).collect();
        let (failure, usable, objected, known) = Default::default();
        let mut search =
            Self { gate, goal, failure, usable, unread, has_index: !entries.is_empty(), objected, known, depth: 0 };
        loops.iter().for_each(|summary| search.add(summary));
        search
    }

    pub fn objecting_to(self, tree: Oid) -> Self {
        Self { objected: Some(tree), ..self }
    }

    /// Only an approval of this very tree can cover it. See [`objections`](super::objections).
    fn is_objected_to(&self, tree: Oid) -> Result<bool> {
        Ok(self.objected == Some(tree) || (self.has_index && self.gate.loops.has_objection_to(tree)?))
    }

    fn add(&mut self, summary: &LoopSummary) {
        let gate = self.gate;
        let repo = gate.repo;
        if let Some(failure) = self.goal.and_then(|tree| summary.failures.iter().find(|failure| failure.is_on(tree))) {
            self.failure = Some(failure.clone());
            return;
        }
        let usable = |approval: &Approval| {
            let change = approval.snapshot.change();
            let (base, tree) = (oid(&change.base)?, oid(&change.tree)?);
            let base_tree = repo.tree_of(base)?;
            let (refs, approval) = (summary.refs.clone(), approval.clone());
            let usable = UsableApproval { refs, approval, base, base_tree, tree, paths: OnceCell::new() };
            let owned = Paths::owned(&change.paths);
            let stays_inside = change.paths.is_empty()
                || usable.paths(repo).is_some_and(|paths| paths.iter().all(|path| owned.contains(path)));
            let files = match gate.judges_by_file(&usable.approval) {
                true => usable.paths(repo).map(|paths| paths.iter().map(String::as_str).collect()),
                false => Some(Vec::new()),
            };
            let meets_requirements =
                files.is_some_and(|files| gate.unmet_requirement(&usable.approval, &files).is_none());
            anyhow::Ok((stays_inside && meets_requirements).then_some(usable))
        };
        // An approval whose objects cannot be read is skipped, and the others still count.
        self.usable.extend(summary.approvals.iter().filter_map(|approval| usable(approval).ok().flatten()));
    }

    /// Loads the loops that have a promising index entry, and adds their valid approvals.
    fn load_matching(&mut self, mut is_promising: impl FnMut(&'a ApprovalIndexEntry) -> bool) -> Result<()> {
        let promising: Vec<_> =
            self.unread.extract_if(.., |(_, entries)| entries.iter().any(&mut is_promising)).collect();
        for (position, _) in promising {
            if let Some(summary) = self.gate.loops.valid_summary_at(position)? {
                self.add(&summary);
            }
        }
        Ok(())
    }

    /// Loads every loop whose approval could satisfy [`replays_to`](Self::replays_to).
    fn load_possible_replays(&mut self, onto: Oid, tree: Oid, changes: &[Changed]) -> Result<()> {
        let repo = self.gate.repo;
        let tree_of = |base: &str| repo.tree_of(oid(base)?);
        let mut renamed: HashMap<(&str, &str), bool> = HashMap::new();
        self.load_matching(|entry| {
            let mut new_to_it = changes.iter().filter(|changed| !entry.may_change(&changed.name));
            let replay = || replay::cleanly(repo, tree_of(&entry.base)?, oid(&entry.tree)?, onto);
            (1..=entry.files()).contains(&changes.len())
                && new_to_it.all(|changed| {
                    *renamed.entry((&entry.base, &changed.name)).or_insert_with(|| {
                        tree_of(&entry.base).and_then(|base| may_be_renamed(repo, changed, base)).unwrap_or(true)
                    })
                })
                && replay().map_or(true, |replayed| replayed == Some(tree))
        })
    }

    pub fn covers(&mut self, commit: Oid) -> Result<bool> {
        if let Some(&known) = self.known.get(&commit) {
            return Ok(known);
        }
        if self.depth > MAX_DEPTH || self.gate.is_known_uncovered(commit) || !self.gate.repo.has(commit) {
            return Ok(false);
        }
        self.depth += 1;
        let is_covered = self.gate.trusts(commit)?
            || self.is_replay(commit)?
            || self.is_clean_merge(commit)?
            || self.is_empty_merge(commit)?;
        self.depth -= 1;
        self.known.insert(commit, is_covered);
        Ok(is_covered)
    }

    fn is_replay(&mut self, commit: Oid) -> Result<bool> {
        let repo = self.gate.repo;
        if self.usable.is_empty() && self.unread.is_empty() {
            return Ok(false);
        }
        let tree = repo.tree_of(commit)?;
        let merge_bases = self.gate.merge_bases(commit)?;
        let id = TreeId::new(tree);
        self.load_matching(|entry| entry.tree == id)?;
        for index in 0..self.usable.len() {
            let UsableApproval { base, tree: approved, .. } = self.usable[index];
            if approved == tree
                && base != commit
                && history::is_ancestor(repo, base, commit)?
                && self.base_is_covered(index, base, &merge_bases)?
            {
                return Ok(true);
            }
        }

        if self.is_objected_to(tree)? {
            return Ok(false);
        }
        let unread = self.unread.iter().flat_map(|(_, entries)| entries.iter().map(ApprovalIndexEntry::files));
        let sizes = self.usable.iter().filter_map(|usable| usable.paths(repo)).map(HashSet::len).chain(unread);
        let Some(largest) = sizes.max() else { return Ok(false) };
        for ancestor in self.gate.possible_bases(commit, &merge_bases)? {
            let onto = repo.tree_of(ancestor)?;
            let changes = diff::first_changes(repo, onto, tree, largest)?;
            self.load_possible_replays(onto, tree, &changes)?;
            for index in 0..self.usable.len() {
                if self.replays_to(&self.usable[index], onto, tree, &changes)?
                    && self.base_is_covered(index, ancestor, &merge_bases)?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether the approved change, replayed on `onto`, gives `tree`. `changes` are the diff from `onto` to `tree`;
    /// comparing their paths first avoids most merges.
    fn replays_to(&self, usable: &UsableApproval, onto: Oid, tree: Oid, changes: &[Changed]) -> Result<bool> {
        let repo = self.gate.repo;
        let Some(paths) = usable.paths(repo) else { return Ok(false) };
        if changes.is_empty()
            || changes.len() > paths.len()
            || (onto != usable.base_tree && !self.gate.policy.allow_rebase)
        {
            return Ok(false);
        }
        for changed in changes.iter().filter(|changed| !paths.contains(&changed.name)) {
            if !may_be_renamed(repo, changed, usable.base_tree)? || !self.holds_under_new_name(usable, &changed.name) {
                return Ok(false);
            }
        }
        Ok(replay::cleanly(repo, usable.base_tree, usable.tree, onto)? == Some(tree))
    }

    /// A rebase over a rename can move an edit to a reviewer who never saw it, or to where no reviewer looks.
    fn holds_under_new_name(&self, UsableApproval { approval, .. }: &UsableApproval, name: &str) -> bool {
        let mut shares = approval.snapshot.candidate.coverage.shares.iter();
        !shares.any(|share| Paths::patterns(&share.paths).contains(name))
            && self.gate.unmet_requirement(approval, &[name]).is_none()
    }

    /// Whether a merge may have moved an approved edit to a renamed file. The sign is an approved file that a parent
    /// has and the merge lacks.
    fn may_move_an_edit(&self, parents: &[Oid], merged: Oid) -> Result<bool> {
        let repo = self.gate.repo;
        for usable in self.usable.iter().filter(|usable| self.gate.judges_by_file(&usable.approval)) {
            for &parent in parents {
                let tree = repo.tree_of(parent)?;
                for gone in diff::changes(repo, tree, merged)?.iter().filter(|changed| changed.new.is_none()) {
                    if usable.paths(repo).is_none_or(|paths| paths.contains(&gone.name))
                        && repo.entry_at(usable.tree, &gone.path)?.is_some()
                    {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    /// Whether an approval may rest on `ancestor`. It must be covered, and contain every merge base with the
    /// destination; otherwise the approved tree could undo newer work there.
    fn base_is_covered(&mut self, index: usize, ancestor: Oid, merge_bases: &[Oid]) -> Result<bool> {
        let repo = self.gate.repo;
        for &shared in merge_bases {
            if ancestor.is_empty_tree() || !history::is_ancestor(repo, shared, ancestor)? {
                return Ok(false);
            }
        }
        if !ancestor.is_empty_tree() && !self.covers(ancestor)? {
            return Ok(false);
        }
        let UsableApproval { refs, approval, .. } = &self.usable[index];
        Ok(!self.gate.policy.require_signed || self.gate.is_signed(refs, approval, self.goal)?)
    }

    /// A merge of covered parents that leaves the destination's content as it is, such as a release that is merged back
    /// with its version number left out. There is nothing in it to review.
    fn is_empty_merge(&mut self, commit: Oid) -> Result<bool> {
        let repo = self.gate.repo;
        let merge = repo.commit(commit)?;
        if merge.parents.len() < 2 {
            return Ok(false);
        }
        let [shared] = self.gate.merge_bases(commit)?[..] else { return Ok(false) };
        if repo.tree_of(shared)? != merge.tree {
            return Ok(false);
        }
        for parent in merge.parents {
            if !self.covers(parent)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_clean_merge(&mut self, commit: Oid) -> Result<bool> {
        let repo = self.gate.repo;
        let commit = repo.commit(commit)?;
        let Some((&first, others)) = commit.parents.split_first() else { return Ok(false) };
        if !repo.has(first) || (others.is_empty() && repo.tree_of(first)? != commit.tree) {
            return Ok(false);
        }
        for &parent in commit.parents.iter().rev() {
            if !self.covers(parent)? {
                return Ok(false);
            }
        }
        // A merge drops what the merge base has and one parent lacks, so an unreviewed base could steer the result.
        for (index, &parent) in commit.parents.iter().enumerate().skip(1) {
            for base in history::merge_bases(repo, parent, &commit.parents[..index])? {
                if !self.covers(base)? {
                    return Ok(false);
                }
            }
        }
        let Some(merged) = replay::merge_commits(repo, &commit.parents)? else { return Ok(false) };
        // A merge whose tree is no parent's puts a change on a new base, so `allow_rebase` applies to it.
        let is_a_parents =
            || commit.parents.iter().any(|&parent| repo.tree_of(parent).is_ok_and(|tree| tree == merged));
        Ok(merged == commit.tree
            && (is_a_parents()
                || (self.gate.policy.allow_rebase
                    && !self.is_objected_to(merged)?
                    && !self.may_move_an_edit(&commit.parents, merged)?)))
    }
}

/// A replay can touch a path that the approval did not only if the base renamed a file to that path.
fn may_be_renamed(repo: &Repo, changed: &Changed, base_tree: Oid) -> Result<bool> {
    Ok(changed.old.is_some() && repo.entry_at(base_tree, &changed.path)?.is_none())
}

impl Gate<'_> {
    /// The merge bases of a commit and the protected branches.
    pub(super) fn merge_bases(&self, commit: Oid) -> Result<Vec<Oid>> {
        if let Some(parent) = self.uncovered_parent(commit)? {
            return Ok(parent.merge_bases.clone());
        }
        let tips: Vec<Oid> = self.protected.iter().map(|protected| protected.tip).collect();
        let mut bases = history::merge_bases(self.repo, commit, &tips)?;
        // A merge of the default branch into a release has no ancestor that holds both, so the destination counts.
        if bases.len() > 1 && tips.len() > 1 {
            bases = history::merge_bases(self.repo, commit, &tips[..1])?;
        }
        if bases.is_empty() && !tips.is_empty() && self.repo.is_shallow() {
            let destination = &self.protected[0].revision;
            refuse!(
                "this shallow clone lacks the history that the commit shares with {destination}",
                "deepen it with ",
                command!("git fetch --unshallow")
            );
        }
        Ok(bases)
    }
}
