//! Decides whether a commit is covered, which is what the gate requires of it.
//!
//! A commit is covered if the destination already trusts it, if its tree is an approved change replayed on a covered
//! ancestor, or if it is a clean or an empty merge of covered parents. The search is recursive: in a stack, the top is
//! covered by its own loop's approval once its base is covered by the loop below. Only trees are compared, so squashing
//! or rewording commits keeps an approval.
//!
//! An approval comes from a loop or from a receipt, and is judged alike. Where none covers a commit, an exempt change or
//! an override on a covered ancestor does.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::Gate;
use super::approval_index::ApprovalIndexEntry;
use super::passage::{AppliedApproval, Ground, Origin, Passage};
use super::receipts::{Rejection, Standing};
use super::validity::{Failure, LoopSummary};
use crate::error::refuse;
use crate::git::{Changed, Oid, Repo, diff, history, oid, replay};
use crate::hint::command;
use crate::model::{ApprovalFacts, Receipt, TreeId};
use crate::util::Paths;

/// The search gives up on a chain of approvals and merges that is longer than this.
const MAX_DEPTH: usize = 400;

/// An approval that the gate may use.
struct UsableApproval {
    origin: Origin,
    approval: ApprovalFacts,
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

    /// The files that the requirements depend on, or None if they cannot be read.
    fn files_to_judge(&self, gate: &Gate<'_>) -> Option<Vec<&str>> {
        match gate.judges_by_file(&self.approval) {
            true => self.paths(gate.repo).map(|paths| paths.iter().map(String::as_str).collect()),
            false => Some(Vec::new()),
        }
    }
}

/// Why a commit is covered.
#[derive(Default)]
struct Cover {
    /// None for a commit that is trusted, or that only merges.
    ground: Option<Ground>,
    /// The covered commits that it rests on.
    under: Vec<Oid>,
}

pub struct CoverageSearch<'a, 'r> {
    gate: &'a Gate<'r>,
    /// The tree that is being judged. A loop that knows a check to have failed on it approves nothing in this search.
    goal: Option<Oid>,
    /// The failure for which a loop was set aside.
    pub failure: Option<Failure>,
    /// Why receipts and overrides were set aside, each with its tree.
    pub rejections: Vec<(Oid, Rejection)>,
    usable: Vec<UsableApproval>,
    /// The trees whose receipts were read.
    looked_up: HashSet<Oid>,
    /// The loops that have not been read, each with its position in the loader and what it might approve.
    unread: Vec<(usize, &'a [ApprovalIndexEntry])>,
    /// The search is over all loops, with their objections, and over receipts and exceptions.
    is_full: bool,
    /// A tree that the branch's own loop objects to.
    objected: Option<Oid>,
    known: HashMap<Oid, Option<Cover>>,
    depth: usize,
}

impl<'a, 'r> CoverageSearch<'a, 'r> {
    /// Loads a loop when its index `entries` look promising.
    pub fn new(gate: &'a Gate<'r>, goal: Option<Oid>, entries: &'a [Vec<ApprovalIndexEntry>]) -> Self {
        let unread = entries.iter().map(Vec::as_slice).enumerate().filter(|(_, entries)| !entries.is_empty()).collect();
        let (failure, rejections, usable, looked_up, objected, known) = Default::default();
        Self { gate, goal, failure, rejections, usable, looked_up, unread, is_full: true, objected, known, depth: 0 }
    }

    pub fn in_one_loop(gate: &'a Gate<'r>, goal: Oid, only: LoopSummary) -> Self {
        let mut search = Self { is_full: false, ..Self::new(gate, Some(goal), &[]) };
        search.add_loop(&only);
        search
    }

    pub fn objecting_to(self, tree: Oid) -> Self {
        Self { objected: Some(tree), ..self }
    }

    /// Only an approval of this very tree can cover it. See [`objections`](super::objections).
    fn is_objected_to(&mut self, tree: Oid) -> Result<bool> {
        if let Some(rejection) = self.gate.objection_on_record(tree, self.goal == Some(tree))? {
            self.rejections.push((tree, rejection));
            return Ok(true);
        }
        Ok(self.objected == Some(tree) || (self.is_full && self.gate.has_objection_to(tree)?))
    }

    /// Whether one of these checks failed on the tree that is being judged.
    fn note_failure(&mut self, failures: &[Failure]) -> bool {
        let failure = self.goal.and_then(|tree| failures.iter().find(|failure| failure.is_on(tree)));
        failure.inspect(|&failure| self.failure = Some(failure.clone())).is_some()
    }

    fn add_loop(&mut self, summary: &LoopSummary) {
        if !self.note_failure(&summary.failures) {
            for approval in &summary.approvals {
                // An approval whose objects cannot be read is skipped, and the others still count.
                _ = self.add(Origin::Loop(summary.refs.clone(), Rc::new(approval.clone())), approval.facts());
            }
        }
    }

    /// A receipt is found by its tree alone, so it covers a rebased commit only if it was written for that.
    fn load_receipts(&mut self, tree: Oid) -> Result<()> {
        if !self.is_full || !self.looked_up.insert(tree) {
            return Ok(());
        }
        for (stored, receipt) in self.gate.records::<Receipt>(&tree.to_string())? {
            let rejection = match receipt {
                Err(error) => Rejection::unreadable(stored, &error),
                Ok(receipt) => match self.gate.loops.standing_of(&receipt)? {
                    Standing::Superseded => continue,
                    Standing::Disputed => Rejection::Disputed(receipt.loop_id),
                    Standing::Unknown | Standing::Ended => Rejection::Ended(receipt.loop_id),
                    Standing::Valid(failures) => {
                        if !self.note_failure(&failures) {
                            // Its base is not here if the commit was rebased since.
                            _ = self.add(Origin::Receipt(Rc::new(receipt.clone())), receipt.facts);
                        }
                        continue;
                    }
                },
            };
            self.rejections.push((tree, rejection));
        }
        Ok(())
    }

    fn add(&mut self, origin: Origin, approval: ApprovalFacts) -> Result<()> {
        let (gate, base, tree) = (self.gate, oid(&approval.base)?, oid(&approval.tree)?);
        let base_tree = gate.repo.tree_of(base)?;
        let usable = UsableApproval { origin, approval, base, base_tree, tree, paths: OnceCell::new() };
        let owned = Paths::owned(&usable.approval.paths);
        let stays_inside = usable.approval.paths.is_empty()
            || usable.paths(gate.repo).is_some_and(|paths| paths.iter().all(|path| owned.contains(path)));
        let Some(files) = usable.files_to_judge(gate).filter(|_| stays_inside) else { return Ok(()) };
        let rejection = if gate.is_withdrawn(&usable.origin, self.goal)? {
            Some(Rejection::Withdrawn(usable.origin.loop_id().to_owned()))
        } else if usable.origin.is_rebased() && !gate.policy.allow_rebase {
            Some(Rejection::Rebased)
        } else {
            gate.unmet_requirement(&usable.approval, &files).map(Rejection::Unmet)
        };
        match (rejection, &usable.origin) {
            (None, _) => self.usable.push(usable),
            (Some(rejection), Origin::Receipt(_)) | (Some(rejection @ Rejection::Withdrawn(_)), Origin::Loop(..)) => {
                self.rejections.push((tree, rejection));
            }
            // The loop itself tells better what it lacks.
            (Some(_), Origin::Loop(..)) => {}
        }
        Ok(())
    }

    /// Loads the loops that have a promising index entry, and adds their valid approvals.
    fn load_matching(&mut self, mut is_promising: impl FnMut(&'a ApprovalIndexEntry) -> bool) -> Result<()> {
        let promising: Vec<_> =
            self.unread.extract_if(.., |(_, entries)| entries.iter().any(&mut is_promising)).collect();
        for (position, _) in promising {
            if let Some(summary) = self.gate.loops.valid_summary_at(position)? {
                self.add_loop(&summary);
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
        if let Some(known) = self.known.get(&commit) {
            return Ok(known.is_some());
        }
        if self.depth > MAX_DEPTH || self.gate.is_known_uncovered(commit) || !self.gate.repo.has(commit) {
            return Ok(false);
        }
        self.depth += 1;
        let mut cover = self.gate.trusts(commit)?.then(Cover::default);
        // Exceptions come last, so that what was reviewed is never reported as one.
        for rule in [Self::as_replay, Self::as_clean_merge, Self::as_empty_merge, Self::as_exempt, Self::as_overridden]
        {
            if cover.is_none() {
                cover = rule(self, commit)?;
            }
        }
        self.depth -= 1;
        Ok(self.known.entry(commit).or_insert(cover).is_some())
    }

    pub fn passage(mut self, commit: Oid) -> Result<Option<Passage>> {
        if !self.covers(commit)? {
            return Ok(None);
        }
        let (mut grounds, bottom) = self.exemptions_on_top(commit);
        if grounds.is_empty() {
            return Ok(Some(self.grounds_under(Cover { ground: None, under: vec![commit] })));
        }
        // Nobody reviewed an exempt change, so it repairs nothing: what it rests on must pass as if it were pushed.
        Ok(self.gate.passage(bottom)?.map(|under| {
            grounds.extend(under.grounds);
            Passage { grounds }
        }))
    }

    /// The exempt changes that a covered commit ends in, and the commit under them.
    pub fn exemptions_on_top(&self, mut commit: Oid) -> (Vec<Ground>, Oid) {
        let mut grounds = Vec::new();
        while let Some(Some(Cover { ground: ground @ (None | Some(Ground::Exemption(_))), under })) =
            self.known.get(&commit)
            && let [next] = under[..]
        {
            grounds.extend(ground.clone());
            commit = next;
        }
        (grounds, commit)
    }

    pub fn passage_by_override(mut self, commit: Oid) -> Result<Option<Passage>> {
        Ok(self.as_overridden(commit)?.map(|cover| self.grounds_under(cover)))
    }

    fn grounds_under(mut self, top: Cover) -> Passage {
        let (mut queue, mut grounds) = (vec![top], Vec::new());
        while let Some(Cover { ground, under }) = queue.pop() {
            grounds.extend(ground);
            queue.extend(under.iter().filter_map(|commit| self.known.remove(commit).flatten()));
        }
        Passage { grounds }
    }

    fn as_exempt(&mut self, commit: Oid) -> Result<Option<Cover>> {
        let (gate, repo) = (self.gate, self.gate.repo);
        if !self.is_full || !gate.policy.exempts_paths() {
            return Ok(None);
        }
        let (merge_bases, found) = (gate.merge_bases(commit)?, repo.commit(commit)?);
        if self.goal == Some(found.tree) && self.is_objected_to(found.tree)? {
            return Ok(None);
        }
        for &ancestor in merge_bases.iter().chain(&found.parents).filter(|&&other| other != commit && repo.has(other)) {
            if let Some(files) = gate.exempt_files(repo.tree_of(ancestor)?, found.tree)?
                && !gate.destination_has_moved(&files, commit)?
                && self.can_rest_on(ancestor, &merge_bases)?
            {
                return Ok(Some(Cover { ground: Some(Ground::Exemption(files)), under: vec![ancestor] }));
            }
        }
        Ok(None)
    }

    fn as_overridden(&mut self, commit: Oid) -> Result<Option<Cover>> {
        let (gate, repo, tree) = (self.gate, self.gate.repo, self.gate.repo.tree_of(commit)?);
        for found in if self.is_full { gate.overrides_of(tree)? } else { Vec::new() } {
            match found {
                Err(rejection) => self.rejections.push((tree, rejection)),
                Ok((stored, record)) => {
                    if let Some(base) = oid(&record.base).ok().filter(|&base| base != commit && repo.has(base))
                        && history::is_ancestor(repo, base, commit)?
                        && self.can_rest_on(base, &gate.merge_bases(commit)?)?
                    {
                        return Ok(Some(Cover {
                            ground: Some(Ground::Override { record, stored }),
                            under: vec![base],
                        }));
                    }
                }
            }
        }
        Ok(None)
    }

    fn as_replay(&mut self, commit: Oid) -> Result<Option<Cover>> {
        let repo = self.gate.repo;
        let tree = repo.tree_of(commit)?;
        self.load_receipts(tree)?;
        if self.usable.is_empty() && self.unread.is_empty() {
            return Ok(None);
        }
        let merge_bases = self.gate.merge_bases(commit)?;
        let id = TreeId::new(tree);
        self.load_matching(|entry| entry.tree == id)?;
        for index in 0..self.usable.len() {
            let UsableApproval { base, tree: approved, .. } = self.usable[index];
            if approved == tree
                && base != commit
                && !(self.usable[index].origin.is_rebased() && self.is_objected_to(tree)?)
                && history::is_ancestor(repo, base, commit)?
                && let Some(cover) = self.apply(index, base, tree, &merge_bases)?
            {
                return Ok(Some(cover));
            }
        }

        if self.is_objected_to(tree)? {
            return Ok(None);
        }
        let unread = self.unread.iter().flat_map(|(_, entries)| entries.iter().map(ApprovalIndexEntry::files));
        let sizes = self.usable.iter().filter_map(|usable| usable.paths(repo)).map(HashSet::len).chain(unread);
        let Some(largest) = sizes.max() else { return Ok(None) };
        for ancestor in self.gate.possible_bases(commit, &merge_bases)? {
            let onto = repo.tree_of(ancestor)?;
            let changes = diff::first_changes(repo, onto, tree, largest)?;
            self.load_possible_replays(onto, tree, &changes)?;
            for index in 0..self.usable.len() {
                if self.replays_to(&self.usable[index], onto, tree, &changes)?
                    && let Some(cover) = self.apply(index, ancestor, tree, &merge_bases)?
                {
                    return Ok(Some(cover));
                }
            }
        }
        Ok(None)
    }

    /// Whether the approved change, replayed on `onto`, gives `tree`. `changes` are the diff from `onto` to `tree`;
    /// comparing their paths first avoids most merges.
    fn replays_to(&self, usable: &UsableApproval, onto: Oid, tree: Oid, changes: &[Changed]) -> Result<bool> {
        let repo = self.gate.repo;
        let Some(paths) = usable.paths(repo) else { return Ok(false) };
        if changes.is_empty()
            || changes.len() > paths.len()
            // A replay of a replay is not always a replay of what was approved.
            || (onto != usable.base_tree && (!self.gate.policy.allow_rebase || usable.origin.is_rebased()))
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
        !approval.shares.values().any(|paths| Paths::patterns(paths).contains(name))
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

    /// The cover that an approval gives to `tree` as a change to `ancestor`, which it is known to be.
    fn apply(&mut self, index: usize, ancestor: Oid, tree: Oid, merge_bases: &[Oid]) -> Result<Option<Cover>> {
        if !self.can_rest_on(ancestor, merge_bases)? {
            return Ok(None);
        }
        let (gate, usable) = (self.gate, &self.usable[index]);
        if gate.policy.require_signed {
            let signed = gate.signed_facts(&usable.origin, self.goal)?.zip(usable.files_to_judge(gate));
            if signed.is_none_or(|(facts, files)| gate.unmet_requirement(&facts, &files).is_some()) {
                if let Origin::Receipt(receipt) = &usable.origin {
                    self.rejections.push((tree, Rejection::Unproven(receipt.loop_id.clone())));
                }
                return Ok(None);
            }
        }
        let is_rebased = usable.origin.is_rebased() || gate.repo.tree_of(ancestor)? != usable.base_tree;
        let applied = AppliedApproval { origin: usable.origin.clone(), base: ancestor, tree, is_rebased };
        Ok(Some(Cover { ground: Some(Ground::Approval(applied)), under: vec![ancestor] }))
    }

    /// Whether a change may rest on `ancestor`. It must be covered, and contain every merge base with the destination;
    /// otherwise the changed tree could undo newer work there.
    fn can_rest_on(&mut self, ancestor: Oid, merge_bases: &[Oid]) -> Result<bool> {
        let repo = self.gate.repo;
        for &shared in merge_bases {
            if ancestor.is_empty_tree() || !history::is_ancestor(repo, shared, ancestor)? {
                return Ok(false);
            }
        }
        Ok(ancestor.is_empty_tree() || self.covers(ancestor)?)
    }

    /// A merge of covered parents that leaves the destination's content as it is, such as a release that is merged back
    /// with its version number left out. There is nothing in it to review.
    fn as_empty_merge(&mut self, commit: Oid) -> Result<Option<Cover>> {
        let repo = self.gate.repo;
        let merge = repo.commit(commit)?;
        if merge.parents.len() < 2 {
            return Ok(None);
        }
        let [shared] = self.gate.merge_bases(commit)?[..] else { return Ok(None) };
        if repo.tree_of(shared)? != merge.tree {
            return Ok(None);
        }
        for &parent in &merge.parents {
            if !self.covers(parent)? {
                return Ok(None);
            }
        }
        Ok(Some(Cover { ground: None, under: merge.parents }))
    }

    fn as_clean_merge(&mut self, commit: Oid) -> Result<Option<Cover>> {
        let repo = self.gate.repo;
        let commit = repo.commit(commit)?;
        let Some((&first, others)) = commit.parents.split_first() else { return Ok(None) };
        if !repo.has(first) || (others.is_empty() && repo.tree_of(first)? != commit.tree) {
            return Ok(None);
        }
        for &parent in commit.parents.iter().rev() {
            if !self.covers(parent)? {
                return Ok(None);
            }
        }
        let mut under = commit.parents.clone();
        // A merge drops what the merge base has and one parent lacks, so an unreviewed base could steer the result.
        for (index, &parent) in commit.parents.iter().enumerate().skip(1) {
            for base in history::merge_bases(repo, parent, &commit.parents[..index])? {
                if !self.covers(base)? {
                    return Ok(None);
                }
                under.push(base);
            }
        }
        let Some(merged) = replay::merge_commits(repo, &commit.parents)? else { return Ok(None) };
        // A merge whose tree is no parent's puts a change on a new base, so `allow_rebase` applies to it.
        let is_a_parents =
            || commit.parents.iter().any(|&parent| repo.tree_of(parent).is_ok_and(|tree| tree == merged));
        let is_clean = merged == commit.tree
            && (is_a_parents()
                || (self.gate.policy.allow_rebase
                    && !self.is_objected_to(merged)?
                    && !self.may_move_an_edit(&commit.parents, merged)?));
        Ok(is_clean.then_some(Cover { ground: None, under }))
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
