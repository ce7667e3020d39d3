//! Whether a commit is covered: trusted, the replay of an approval on a covered ancestor, or a clean merge of
//! covered parents. Only its content is judged, never the commits on the way to it.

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

/// Coverage that rests on a longer chain than this is not looked for.
const MAX_DEPTH: usize = 400;
/// Nor is an approval's base among more commits than this, unless it is the very one that was reviewed.
const MAX_ANCESTORS: usize = 2000;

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
    /// Those that it changes; none if they cannot be read. The very tree that was reviewed whole has no need of them.
    fn paths(&self, repo: &Repo) -> Option<&HashSet<String>> {
        let names = |changes: Vec<Changed>| changes.into_iter().map(|changed| changed.name).collect();
        self.paths.get_or_init(|| diff::changes(repo, self.base_tree, self.tree).ok().map(names)).as_ref()
    }
}

pub struct CoverageSearch<'a, 'r> {
    checkpoint: &'a Gate<'r>,
    /// The tree that is being judged. A loop that knows a check to have failed on it approves nothing in this search.
    goal: Option<Oid>,
    /// The failure for which a loop was set aside.
    pub failure: Option<Failure>,
    usable: Vec<UsableApproval>,
    /// The loops that have not been read, by place, with what each might approve.
    unread: Vec<(usize, &'a [ApprovalIndexEntry])>,
    known: HashMap<Oid, bool>,
    depth: usize,
}

impl<'a, 'r> CoverageSearch<'a, 'r> {
    /// Among the approvals of `loops`, and of the loops that `leads` point to.
    pub fn new(
        checkpoint: &'a Gate<'r>,
        goal: Option<Oid>,
        loops: &[LoopSummary],
        leads: &'a [Vec<ApprovalIndexEntry>],
    ) -> Self {
        let unread = leads.iter().map(Vec::as_slice).enumerate().filter(|(_, leads)| !leads.is_empty()).collect();
        let mut search =
            Self { checkpoint, goal, failure: None, usable: Vec::new(), unread, known: HashMap::new(), depth: 0 };
        loops.iter().for_each(|digest| search.add(digest));
        search
    }

    fn add(&mut self, digest: &LoopSummary) {
        let (checkpoint, repo) = (self.checkpoint, self.checkpoint.repo);
        if let Some(failure) = self.goal.and_then(|tree| digest.failures.iter().find(|failure| failure.is_on(tree))) {
            self.failure = Some(failure.clone());
            return;
        }
        let usable = |approval: &Approval| {
            let change = approval.snapshot.change();
            let (base, tree) = (oid(&change.base)?, oid(&change.tree)?);
            let base_tree = repo.tree_of(base)?;
            let (refs, approval) = (digest.refs.clone(), approval.clone());
            let usable = UsableApproval { refs, approval, base, base_tree, tree, paths: OnceCell::new() };
            let owned = Paths::owned(&change.paths);
            let stays_inside = change.paths.is_empty()
                || usable.paths(repo).is_some_and(|paths| paths.iter().all(|path| owned.contains(path)));
            let files = match checkpoint.judges_by_file(&usable.approval) {
                true => usable.paths(repo).map(|paths| paths.iter().map(String::as_str).collect()),
                false => Some(Vec::new()),
            };
            let meets_terms = files.is_some_and(|files| checkpoint.shortfall(&usable.approval, &files).is_none());
            anyhow::Ok((stays_inside && meets_terms).then_some(usable))
        };
        // One whose objects cannot be read approves nothing, and does not disturb the others.
        self.usable.extend(digest.approvals.iter().filter_map(|approval| usable(approval).ok().flatten()));
    }

    /// Reads the loops that have such a lead, and adds the approvals of theirs that stand.
    fn follow(&mut self, mut is_promising: impl FnMut(&'a ApprovalIndexEntry) -> bool) -> Result<()> {
        let promising: Vec<_> = self.unread.extract_if(.., |(_, leads)| leads.iter().any(&mut is_promising)).collect();
        for (place, _) in promising {
            if let Some(digest) = self.checkpoint.loops.standing_at(place)? {
                self.add(&digest);
            }
        }
        Ok(())
    }

    /// Follows every lead whose approval could satisfy [`replays_to`](Self::replays_to).
    fn follow_replays(&mut self, onto: Oid, tree: Oid, changes: &[Changed]) -> Result<()> {
        let repo = self.checkpoint.repo;
        let tree_of = |base: &str| repo.tree_of(oid(base)?);
        let mut renamed: HashMap<(&str, &str), bool> = HashMap::new();
        self.follow(|lead| {
            let mut new_to_it = changes.iter().filter(|changed| !lead.may_change(&changed.name));
            let replay = || replay::cleanly(repo, tree_of(&lead.base)?, oid(&lead.tree)?, onto);
            (1..=lead.files()).contains(&changes.len())
                && new_to_it.all(|changed| {
                    *renamed.entry((&lead.base, &changed.name)).or_insert_with(|| {
                        tree_of(&lead.base).and_then(|base| may_be_renamed(repo, changed, base)).unwrap_or(true)
                    })
                })
                && replay().map_or(true, |replayed| replayed == Some(tree))
        })
    }

    pub fn covers(&mut self, commit: Oid) -> Result<bool> {
        if let Some(&known) = self.known.get(&commit) {
            return Ok(known);
        }
        if self.depth > MAX_DEPTH || !self.checkpoint.repo.has(commit) {
            return Ok(false);
        }
        self.depth += 1;
        let is_covered = self.checkpoint.trusts(commit)? || self.is_replay(commit)? || self.is_clean_merge(commit)?;
        self.depth -= 1;
        self.known.insert(commit, is_covered);
        Ok(is_covered)
    }

    fn is_replay(&mut self, commit: Oid) -> Result<bool> {
        let repo = self.checkpoint.repo;
        if self.usable.is_empty() && self.unread.is_empty() {
            return Ok(false);
        }
        let tree = repo.tree_of(commit)?;
        let floor = self.checkpoint.merge_bases(commit)?;
        let id = TreeId::new(tree);
        self.follow(|lead| lead.tree == id)?;
        for index in 0..self.usable.len() {
            let UsableApproval { base, tree: approved, .. } = self.usable[index];
            if approved == tree
                && base != commit
                && history::is_ancestor(repo, base, commit)?
                && self.base_is_covered(index, base, &floor)?
            {
                return Ok(true);
            }
        }

        let unread = self.unread.iter().flat_map(|(_, leads)| leads.iter().map(ApprovalIndexEntry::files));
        let sizes = self.usable.iter().filter_map(|usable| usable.paths(repo)).map(HashSet::len).chain(unread);
        let Some(largest) = sizes.max() else { return Ok(false) };
        let mut ancestors = floor.clone();
        ancestors.extend(history::commits_since(repo, &floor, commit, MAX_ANCESTORS)?.into_iter().skip(1));
        for ancestor in ancestors.into_iter().filter(|&ancestor| ancestor != commit) {
            let onto = repo.tree_of(ancestor)?;
            let changes = diff::first_changes(repo, onto, tree, largest)?;
            self.follow_replays(onto, tree, &changes)?;
            for index in 0..self.usable.len() {
                if self.replays_to(&self.usable[index], onto, tree, &changes)?
                    && self.base_is_covered(index, ancestor, &floor)?
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// `changes` lead from `onto` to `tree`. They are compared before anything is merged.
    fn replays_to(&self, usable: &UsableApproval, onto: Oid, tree: Oid, changes: &[Changed]) -> Result<bool> {
        let repo = self.checkpoint.repo;
        let Some(paths) = usable.paths(repo) else { return Ok(false) };
        if changes.is_empty()
            || changes.len() > paths.len()
            || (onto != usable.base_tree && !self.checkpoint.config.gate.allow_rebase)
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
            && self.checkpoint.shortfall(approval, &[name]).is_none()
    }

    /// A merge can do the same. It shows in an approved file that a parent has and the merge lacks.
    fn may_move_an_edit(&self, parents: &[Oid], merged: Oid) -> Result<bool> {
        let repo = self.checkpoint.repo;
        for usable in self.usable.iter().filter(|usable| self.checkpoint.judges_by_file(&usable.approval)) {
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

    /// The ancestor is covered, and has all that the commit shares with the destination: nobody's work is undone.
    fn base_is_covered(&mut self, index: usize, ancestor: Oid, floor: &[Oid]) -> Result<bool> {
        let repo = self.checkpoint.repo;
        for &shared in floor {
            if ancestor.is_empty_tree() || !history::is_ancestor(repo, shared, ancestor)? {
                return Ok(false);
            }
        }
        if !ancestor.is_empty_tree() && !self.covers(ancestor)? {
            return Ok(false);
        }
        let UsableApproval { refs, approval, .. } = &self.usable[index];
        Ok(!self.checkpoint.config.gate.require_signed || self.checkpoint.is_signed(refs, approval, self.goal)?)
    }

    fn is_clean_merge(&mut self, commit: Oid) -> Result<bool> {
        let repo = self.checkpoint.repo;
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
        // A merge undoes what only one parent lacks of their base, so an unreviewed base could steer the result.
        for (index, &parent) in commit.parents.iter().enumerate().skip(1) {
            for base in history::merge_bases(repo, parent, &commit.parents[..index])? {
                if !self.covers(base)? {
                    return Ok(false);
                }
            }
        }
        let Some(merged) = replay::merge_commits(repo, &commit.parents)? else { return Ok(false) };
        // A merge that makes a tree which no parent has is a replay by another name.
        let is_a_parents =
            || commit.parents.iter().any(|&parent| repo.tree_of(parent).is_ok_and(|tree| tree == merged));
        Ok(merged == commit.tree
            && (is_a_parents()
                || (self.checkpoint.config.gate.allow_rebase && !self.may_move_an_edit(&commit.parents, merged)?)))
    }
}

/// Only a file that was renamed under a change can be new to it.
fn may_be_renamed(repo: &Repo, changed: &Changed, base_tree: Oid) -> Result<bool> {
    Ok(changed.old.is_some() && repo.entry_at(base_tree, &changed.path)?.is_none())
}

impl Gate<'_> {
    /// Where a commit meets the guarded branches.
    pub(super) fn merge_bases(&self, commit: Oid) -> Result<Vec<Oid>> {
        let tips: Vec<Oid> = self.guarded.iter().map(|guarded| guarded.tip).collect();
        let mut bases = history::merge_bases(self.repo, commit, &tips)?;
        // A merge of the default branch into a release has no ancestor that holds both, so the destination counts.
        if bases.len() > 1 && tips.len() > 1 {
            bases = history::merge_bases(self.repo, commit, &tips[..1])?;
        }
        if bases.is_empty() && !tips.is_empty() && self.repo.is_shallow() {
            let destination = &self.guarded[0].revision;
            refuse!(
                "this shallow clone lacks the history that the commit shares with {destination}",
                "deepen it with ",
                command!("git fetch --unshallow")
            );
        }
        Ok(bases)
    }
}
