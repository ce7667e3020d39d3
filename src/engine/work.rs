//! The candidate: the work at hand, how it relates to earlier snapshots, and its freezing into a new one.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::settings::REPOSITORY_FILE;
use super::{Loop, base};
use crate::git::{Changed, Commit, Oid, Patch, Taken, oid};
use crate::model::{Body, Candidate, Change, CommitId, EventId, Paths, Size, Snapshot, TreeId};

/// Files that tools write and nobody reads.
const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "deno.lock",
    "poetry.lock",
    "uv.lock",
    "pdm.lock",
    "Pipfile.lock",
    "pixi.lock",
    "go.sum",
    "go.work.sum",
    "Gemfile.lock",
    "composer.lock",
    "flake.lock",
    "mix.lock",
    "pubspec.lock",
    "Podfile.lock",
    "Package.resolved",
    "packages.lock.json",
    "gradle.lockfile",
    ".terraform.lock.hcl",
];
/// Paths in one list of a snapshot event, which must stay small.
pub(super) const LISTED: usize = 1000;

#[derive(Debug, Clone)]
pub struct Work {
    pub candidate: Candidate,
    pub base: Oid,
    pub head: Option<Oid>,
    pub taken: Taken,
    /// It came from this working tree, not from a snapshot or a branch that is not checked out.
    pub is_here: bool,
}

impl Loop<'_> {
    pub fn work(&self) -> Result<Work> {
        let (repo, contract) = (self.repo, &self.ledger.contract);
        if repo.top().is_some() && repo.current_branch()? == self.branch {
            let head = repo.head()?;
            let exclude = Paths::patterns(&contract.policy.exclude);
            let taken = repo.take(head, contract.candidate, &Paths::owned(&contract.paths), &exclude)?;
            if !(self.is_named && self.is_yet_to_restore(head, taken.tree)?) {
                return self.measure(head, taken, true);
            }
        }

        let newest = self.ledger.newest_snapshot();
        let head = newest.head.as_deref().map(oid).transpose()?;
        let committed = |tree| Taken { tree, untracked: Vec::new(), left_out: Vec::new(), is_whole_worktree: false };
        if let Some(tip) = self.tip_past(head)? {
            return self.measure(Some(tip), committed(repo.tree_of(tip)?), false);
        }
        let mut taken = committed(oid(&newest.change().tree)?);
        (taken.untracked, taken.left_out) = (newest.untracked.clone(), newest.left_out.clone());
        match self.ledger.snapshot_since_reshaped() {
            Some(_) => self.relate(oid(&newest.change().base)?, head, taken, false),
            None => self.measure(head, taken, false),
        }
    }

    /// The branch's tip, if it has moved on from `head`.
    pub(super) fn tip_past(&self, head: Option<Oid>) -> Result<Option<Oid>> {
        let repo = self.repo;
        let contains = |newer: Oid, older: Oid| repo.is_ancestor(older, newer);
        if let Some(local) = repo.branch(None, &self.branch)? {
            return Ok(Some(local.tip).filter(|&tip| !head.is_some_and(|head| contains(head, tip).unwrap_or(false))));
        }
        let remote = repo.main_remote().map(|remote| repo.branch(Some(&remote), &self.branch)).transpose()?.flatten();
        let is_past = |&tip: &Oid| head.is_some_and(|head| head != tip && contains(tip, head).unwrap_or(false));
        Ok(remote.map(|remote| remote.tip).filter(is_past))
    }

    /// Another clone's snapshot is ahead of this working tree, which has no work of its own.
    pub(super) fn is_yet_to_restore(&self, head: Option<Oid>, tree: Oid) -> Result<bool> {
        let Some(newest) = self.ledger.snapshots.last() else { return Ok(false) };
        let (head, commit) = (head.unwrap_or(self.repo.empty_tree()), oid(&newest.commit)?);
        let is_clean = !self.store.refs.is_own && tree == self.repo.tree_of(head)?;
        let is_stale = || {
            head != commit
                && fs::read_to_string(self.arrival_note()).is_ok_and(|arrived| arrived == *newest.id)
                && self
                    .ledger
                    .snapshots
                    .iter()
                    .any(|earlier| oid(&earlier.change().tree).is_ok_and(|earlier| earlier == tree))
        };
        Ok((is_clean || is_stale()) && tree != oid(&newest.change().tree)? && self.repo.is_ancestor(head, commit)?)
    }

    /// Names a snapshot that came from another clone and was never restored here. Only this tells files that have
    /// fallen behind from an edit that was undone on purpose. It serves a hint, so a failure to write it is no error.
    fn arrival_note(&self) -> PathBuf {
        self.repo.own_dir().join(format!("arrived-{}", self.id()))
    }

    pub(super) fn note_arrival(&self) {
        _ = fs::create_dir_all(self.repo.own_dir());
        _ = fs::write(self.arrival_note(), &*self.ledger.newest_snapshot().id);
    }

    pub(super) fn forget_arrival(&self) {
        _ = fs::remove_file(self.arrival_note());
    }

    /// The base of [`work`](Self::work), without a scan of the working tree where it has no say.
    pub(super) fn base(&self) -> Result<Oid> {
        if !self.is_named && self.repo.top().is_some() && self.repo.current_branch()? == self.branch {
            return self.base_at(self.repo.head()?);
        }
        Ok(self.work()?.base)
    }

    fn base_at(&self, head: Option<Oid>) -> Result<Oid> {
        let last = self.ledger.snapshot_since_reshaped().map(|snapshot| oid(&snapshot.change().base)).transpose()?;
        base::base_of(self.repo, &self.ledger.contract.target, &self.branch, head, last)
    }

    fn measure(&self, head: Option<Oid>, taken: Taken, is_here: bool) -> Result<Work> {
        self.relate(self.base_at(head)?, head, taken, is_here)
    }

    /// The work that these files are on this base.
    pub fn relate(&self, base: Oid, head: Option<Oid>, taken: Taken, is_here: bool) -> Result<Work> {
        let change = Change {
            base: CommitId::new(base),
            tree: TreeId::new(taken.tree),
            paths: self.ledger.contract.paths.clone(),
        };
        let mut replays = Vec::new();
        for earlier in self.ledger.changes_in_play() {
            if *earlier != change && self.is_replay(earlier, &change)? {
                replays.push(earlier.clone());
            }
        }
        let coverage = self.coverage(&change, &replays)?;
        Ok(Work { candidate: Candidate { change, replays, coverage }, base, head, taken, is_here })
    }

    /// The trees of a change's base and of its result.
    pub fn trees(&self, change: &Change) -> Result<(Oid, Oid)> {
        Ok((self.repo.tree_of(oid(&change.base)?)?, oid(&change.tree)?))
    }

    fn is_replay(&self, earlier: &Change, now: &Change) -> Result<bool> {
        let ((old_base, old_tree), (base, tree)) = (self.trees(earlier)?, self.trees(now)?);
        // A change that the target has swallowed replays to nothing, and nothing was not what anyone reviewed.
        if (base == tree && old_base != old_tree) || self.repo.replay(old_base, old_tree, base)? != Some(tree) {
            return Ok(false);
        }
        if earlier.paths != now.paths {
            let seen = Paths::owned(&earlier.paths);
            if !self.under_review(now)?.iter().all(|changed| seen.contains(&changed.name)) {
                return Ok(false);
            }
        }
        Ok(old_base == base || self.may_rebase())
    }

    /// Where the gate takes no replay, a rebased change must be able to get a review of its own.
    pub(super) fn may_rebase(&self) -> bool {
        let default = self.repo.default_branch().ok().flatten().map(|default| default.tip);
        super::settings::at(self.repo, default).map_or(true, |config| config.gate.allow_rebase)
    }

    fn owned_changes(&self, old: Oid, new: Oid, change: &Change) -> Result<Vec<Changed>> {
        let owned = Paths::owned(&change.paths);
        let mut changes = self.repo.changes(old, new)?;
        changes.retain(|changed| owned.contains(&changed.name));
        Ok(changes)
    }

    /// What a reviewer who has seen none of it is shown.
    pub fn under_review(&self, change: &Change) -> Result<Vec<Changed>> {
        let (base, tree) = self.trees(change)?;
        let mut changes = self.owned_changes(base, tree, change)?;
        if self.ledger.contract.whole {
            // The files as they stand, and then the edits: what was taken out of a file is reviewed too.
            changes.retain(|changed| changed.old.is_some());
            changes.splice(..0, self.owned_changes(self.repo.empty_tree(), tree, change)?);
        }
        Ok(changes)
    }

    /// What is new to someone who has read `earlier`. A file that conflicts with a moved base comes in full.
    pub fn delta(&self, earlier: &Change, now: &Change) -> Result<Vec<Changed>> {
        let ((old_base, old_tree), (base, tree)) = (self.trees(earlier)?, self.trees(now)?);
        let seen = self.repo.replay_what_applies(old_base, old_tree, base)?;
        let mut delta = self.owned_changes(seen, tree, now)?;
        if old_base != base {
            // After a conflict the replay can hold stray files that are in neither the base nor the change.
            let mut real = HashSet::new();
            for other in [self.repo.changes(base, tree)?, self.repo.changes(old_base, old_tree)?] {
                real.extend(other.into_iter().map(|changed| changed.path));
            }
            let is_in_base =
                |changed: &Changed| self.repo.entry_at(base, &changed.path).is_ok_and(|entry| entry.is_some());
            delta.retain(|changed| real.contains(&changed.path) || is_in_base(changed));
        }
        Ok(delta)
    }

    /// Tells the patches that reviewers get by name and size only.
    pub fn summarizer(&self) -> impl Fn(&Patch) -> bool + use<> {
        let (locks, configured) =
            (Paths::patterns(LOCK_FILES), Paths::patterns(&self.ledger.contract.policy.summarize));
        move |patch| {
            let is_lock = patch.name.rsplit('/').next().is_some_and(|name| locks.contains(name));
            // The config that hides files from reviewers cannot hide itself.
            patch.binary
                || (patch.renamed_from.is_none()
                    && patch.name != REPOSITORY_FILE
                    && (is_lock || configured.contains(&patch.name)))
        }
    }

    /// The size of a change, and the files in it that are summarized.
    pub fn weigh(&self, change: &Change) -> Result<(Size, Vec<String>)> {
        let is_summarized = self.summarizer();
        let (mut size, mut summarized, mut counted) = (Size::default(), Vec::new(), HashSet::new());
        for patch in self.repo.patches(&self.under_review(change)?) {
            let patch = patch?;
            if counted.insert(patch.name.clone()) {
                size = Size {
                    files: size.files + 1,
                    added: size.added + patch.added,
                    removed: size.removed + patch.removed,
                };
                summarized.extend(is_summarized(&patch).then_some(patch.name));
            }
        }
        Ok((size, summarized))
    }

    /// The snapshot of this work: the newest if that is it, or else one that is staged now.
    pub fn freeze(&mut self, work: &Work) -> Result<Rc<Snapshot>> {
        let head = work.head.map(CommitId::new);
        let knows_replays =
            |newest: &Snapshot| work.candidate.replays.iter().all(|change| newest.candidate.replays.contains(change));
        if let Some(newest) = self.ledger.snapshot_since_reshaped()
            && work.candidate.is(newest)
            && newest.head == head
            && knows_replays(newest)
            && newest.candidate.coverage.includes(&work.candidate.coverage)
        {
            return Ok(newest.clone());
        }
        let snapshot = self.describe(work)?;
        self.stage(Body::Snapshot(snapshot))?;
        Ok(self.ledger.newest_snapshot().clone())
    }

    /// The snapshot that this work would be.
    pub fn describe(&self, work: &Work) -> Result<Snapshot> {
        let (base, tree) = self.trees(&work.candidate.change)?;
        let commit = match work.head {
            Some(head) if self.repo.tree_of(head)? == tree => head,
            head => {
                let message = "Uncommitted work, frozen for review\n".to_owned();
                self.repo.write_commit(&Commit { tree, parents: head.into_iter().collect(), message })?
            }
        };
        let (size, summarized) = self.weigh(&work.candidate.change)?;
        let config_in = |tree| self.repo.entry_at(tree, REPOSITORY_FILE.as_bytes());
        Ok(Snapshot {
            id: EventId::default(),
            candidate: work.candidate.clone(),
            commit: CommitId::new(commit),
            head: work.head.map(CommitId::new),
            size,
            untracked: work.taken.untracked.iter().take(LISTED).cloned().collect(),
            left_out: work.taken.left_out.iter().take(LISTED).cloned().collect(),
            summarized: summarized.into_iter().take(LISTED).collect(),
            edits_config: config_in(base)? != config_in(tree)?,
            published: self.is_published(commit)?,
        })
    }
}
