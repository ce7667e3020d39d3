//! The files of a change: those under review, those that are new since an earlier review, and their size.

use std::collections::HashSet;

use anyhow::Result;

use super::test_lines::TestLines;
use crate::git::{Changed, Oid, Patch, branches, diff, oid, patch, replay};
use crate::loops::Loop;
use crate::loops::load_config::{self, REPOSITORY_FILE};
use crate::model::{Change, DiffSize};
pub(super) use crate::report::LISTED;
use crate::util::Paths;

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

/// The trees of a change's base and of its result.
pub fn trees(current: &Loop<'_>, change: &Change) -> Result<(Oid, Oid)> {
    Ok((current.repo.tree_of(oid(&change.base)?)?, oid(&change.tree)?))
}

/// Whether the gate accepts a rebased approval. If not, a rebased change must get a review of its own.
pub(super) fn may_rebase(current: &Loop<'_>) -> bool {
    let default = branches::default(current.repo).ok().flatten().map(|default| default.tip);
    load_config::at_commit(current.repo, default).map_or(true, |config| config.gate.allow_rebase)
}

fn owned_changes(current: &Loop<'_>, old: Oid, new: Oid, change: &Change) -> Result<Vec<Changed>> {
    let owned = Paths::owned(&change.paths);
    let mut changes = diff::changes(current.repo, old, new)?;
    changes.retain(|changed| owned.contains(&changed.name));
    Ok(changes)
}

/// All the files under review, as a reviewer gets them in its first round.
pub fn under_review(current: &Loop<'_>, change: &Change) -> Result<Vec<Changed>> {
    let (base, tree) = trees(current, change)?;
    let mut changes = owned_changes(current, base, tree, change)?;
    if current.ledger.contract.whole {
        // The files as they stand, and then the edits: what was taken out of a file is reviewed too.
        changes.retain(|changed| changed.old.is_some());
        changes.splice(..0, owned_changes(current, current.repo.empty_tree(), tree, change)?);
    }
    Ok(changes)
}

/// What is new to someone who has read `earlier`. A file that conflicts with a moved base comes in full, and at the end
/// comes what the resolutions dropped.
pub fn delta(current: &Loop<'_>, earlier: &Change, now: &Change) -> Result<Vec<Changed>> {
    let repo = current.repo;
    let ((old_base, old_tree), (base, tree)) = (trees(current, earlier)?, trees(current, now)?);
    let seen = replay::merge(repo, old_base, old_tree, base)?;
    let mut delta = owned_changes(current, seen.tree, tree, now)?;
    if seen.is_clean {
        return Ok(delta);
    }
    // After a conflict the replay can hold files that are in neither the base nor the change. Only one that the change
    // added, and that followed its folder to a new name, belongs there.
    let read = diff::changes(repo, old_base, old_tree)?;
    let edits = diff::changes(repo, base, tree)?;
    let real: HashSet<_> = edits.iter().chain(&read).map(|changed| &changed.path).collect();
    let applied = read.iter().filter(|edit| edit.old.is_none() && !seen.conflicts.contains(&edit.path));
    let added: HashSet<_> = applied.map(|edit| edit.new).collect();
    let is_in_base = |changed: &Changed| repo.entry_at(base, &changed.path).is_ok_and(|entry| entry.is_some());
    delta.retain(|changed| real.contains(&changed.path) || added.contains(&changed.old) || is_in_base(changed));

    let owned = Paths::owned(&now.paths);
    for edit in read.iter().filter(|edit| seen.conflicts.contains(&edit.path) && owned.contains(&edit.name)) {
        delta.extend(replay::dropped(repo, edit, base, tree)?);
    }
    Ok(delta)
}

/// A test for the patches that reviewers get by name and size only.
pub fn summarizer(current: &Loop<'_>) -> impl Fn(&Patch) -> bool + use<> {
    let (locks, configured) = (Paths::patterns(LOCK_FILES), Paths::patterns(&current.ledger.contract.policy.summarize));
    move |patch| {
        let is_lock = patch.name.rsplit('/').next().is_some_and(|name| locks.contains(name));
        // The config that hides files from reviewers cannot hide itself.
        patch.binary
            || (patch.renamed_from.is_none()
                && patch.name != REPOSITORY_FILE
                && (is_lock || configured.contains(&patch.name)))
    }
}

pub(super) struct DiffStats {
    pub size: DiffSize,
    pub test_lines: u64,
    /// The files whose content reviewers do not get.
    pub summarized: Vec<String>,
}

pub(super) fn diff_stats(current: &Loop<'_>, change: &Change) -> Result<DiffStats> {
    let (is_summarized, changes) = (summarizer(current), under_review(current, change)?);
    let (mut size, mut summarized, mut counted) = (DiffSize::default(), Vec::new(), HashSet::new());
    let (tests, mut test_lines) = (TestLines::new(current.repo, &changes), 0);
    for patch in patch::of_files(current.repo, &changes) {
        let patch = patch?;
        if counted.insert(patch.name.clone()) {
            size = DiffSize {
                files: size.files + 1,
                added: size.added + patch.added,
                removed: size.removed + patch.removed,
            };
            test_lines += tests.count(&patch)?;
            summarized.extend((is_summarized(&patch) || patch.is_pointer).then_some(patch.name));
        }
    }
    Ok(DiffStats { size, test_lines, summarized })
}
