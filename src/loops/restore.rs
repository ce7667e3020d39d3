//! Puts a snapshot's branch position and files back, unless that would overwrite work that no snapshot holds.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use super::{Loop, candidate, nesting};
use crate::error::refuse;
use crate::git::{
    Changed, Oid, branches, detached, diff, history, move_worktree, oid, pathspec, scratch_index, worktree,
};
use crate::hint::{Command, command, tool};
use crate::model::{CandidateMode, CommitId, Snapshot};
use crate::util::{Paths, join_truncated, pluralize};

#[derive(Debug, Serialize)]
pub struct Restored {
    pub branch: String,
    pub head: Option<CommitId>,
    pub tree: String,
    /// The files that were written or removed.
    pub changed: Vec<String>,
    /// The files in which the snapshot differs from `head`.
    pub uncommitted: Vec<String>,
}

/// The newest snapshot, or that of a round.
pub fn restore(current: &Loop<'_>, round: Option<u32>) -> Result<Restored> {
    let (repo, branch) = (current.repo, &current.branch);
    nesting::refuse_inside_child(repo)?;
    let top = repo.require_top()?;
    let snapshot = snapshot_of_round(current, round)?;
    let (head, tree) = (snapshot.head.as_deref().map(oid).transpose()?, oid(&snapshot.change().tree)?);
    if let Some(command) = move_worktree::unfinished_operation(repo) {
        refuse!(
            "a `git {command}` is under way here",
            "end it with ",
            command!("git", command, "--continue"),
            " or ",
            command!("git", command, "--abort")
        );
    }
    if branch == "HEAD" && head.is_none() {
        refuse!("the snapshot has neither a branch nor a commit to return to", "see ", tool!(Fsck));
    }
    let uncommitted = diff::changes(repo, repo.tree_of(head.unwrap_or(repo.empty_tree()))?, tree)?;
    require_commits_held(current, head)?;
    let (staged, from) = require_files_held(current, tree)?;
    let changes = diff::changes(repo, from, tree)?;
    require_files_watched(current, changes.iter().chain(&uncommitted))?;

    let changed = changes.into_iter().map(|changed| changed.name).collect();
    move_worktree::move_files(repo, staged, from, tree)?;
    move_worktree::move_head(repo, branch, head)?;
    current.ledger.contract.detached_in().map(|id| detached::set_id(repo, id)).transpose()?;
    candidate::note_seen(current, current.ledger.newest_snapshot());
    // Outside a sparse checkout's cone, only the index holds a change.
    if current.ledger.contract.candidate != CandidateMode::Staged && !repo.config_is_true("core.sparseCheckout") {
        // A new file stays staged if it was, or is ignored here: untracked, it could drop out of the candidate.
        let ignored = move_worktree::ignored(repo, uncommitted.iter().map(|changed| &changed.path))?;
        // So does the removal of a file that is still on the disk, or the file would be tracked again.
        let is_on_disk = |changed: &Changed| {
            top.join(OsStr::from_bytes(&changed.path)).symlink_metadata().is_ok_and(|file| !file.is_dir())
        };
        let was_unstaged = |changed: &&Changed| match changed.old {
            Some(_) => changed.new.is_some() || !is_on_disk(changed),
            None => snapshot.untracked.contains(&changed.name) && !ignored.contains(&changed.path),
        };
        move_worktree::unstage(
            repo,
            &uncommitted.iter().filter(was_unstaged).map(|changed| changed.path.clone()).collect::<Vec<_>>(),
        )?;
    }
    let uncommitted = uncommitted.into_iter().map(|changed| changed.name).collect();
    Ok(Restored { branch: branch.clone(), head: snapshot.head.clone(), tree: tree.to_string(), changed, uncommitted })
}

fn snapshot_of_round<'a>(current: &'a Loop<'_>, number: Option<u32>) -> Result<&'a Rc<Snapshot>> {
    let Some(number) = number else { return Ok(current.ledger.newest_snapshot()) };
    match current.ledger.rounds.iter().rfind(|round| round.number == number) {
        Some(round) => Ok(&round.snapshot),
        None => {
            let rounds = pluralize(current.ledger.rounds.len(), "round");
            refuse!("this loop has {rounds}, and no round {number}", tool!(Log), " lists them")
        }
    }
}

fn holds_commit(current: &Loop<'_>, commit: Oid) -> Result<bool> {
    for snapshot in current.ledger.snapshots.iter().rev() {
        if history::is_ancestor(current.repo, commit, oid(&snapshot.commit)?)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Neither the branch nor a detached HEAD may leave commits behind.
fn require_commits_held(current: &Loop<'_>, head: Option<Oid>) -> Result<()> {
    let (repo, branch, here) = (current.repo, &current.branch, branches::current(current.repo)?);
    if let Some(detached) = repo.head()?.filter(|_| here == "HEAD")
        && !holds_commit(current, detached)?
        && !move_worktree::is_under_a_ref(repo, detached)?
    {
        refuse!(
            "the detached HEAD has commits that no snapshot and no branch holds",
            "keep them with ",
            command!("git branch before-restore"),
            ", and run this again"
        );
    }
    let Some(tip) = branches::find(repo, None, branch)?.map(|found| found.tip) else { return Ok(()) };
    if here != *branch
        && let Some(elsewhere) = move_worktree::worktree_of(repo, branch)?
    {
        refuse!("{branch} is checked out in {elsewhere}", "run this there");
    }
    // A branch that was made from a newer default branch has no work of its own.
    let default = branches::default(repo)?.filter(|default| default.name != *branch);
    if holds_commit(current, tip)?
        || default.map_or(Ok(false), |default| history::is_ancestor(repo, tip, default.tip))?
    {
        return Ok(());
    }

    let rewind = match head.map(|head| head.to_hex_with_len(12).to_string()) {
        Some(head) if here == *branch => command!("git reset --keep", head),
        // `git branch` takes no name that starts with a dash.
        Some(head) if branch.starts_with('-') => command!("git update-ref", format!("refs/heads/{branch}"), head),
        Some(head) => command!("git branch -f", branch, head),
        None => command!("git update-ref -d", format!("refs/heads/{branch}")),
    };
    let keeper = format!("before-restore-{}", tip.to_hex_with_len(8));
    refuse!(
        "{branch} has commits that no snapshot holds",
        "move them to a branch of their own with ",
        command!("git branch", keeper, tip.to_hex_with_len(12)).then(rewind),
        ", and run this again"
    )
}

/// Refuses to overwrite changes that no snapshot holds. Returns the index's tree, and HEAD's tree with the uncommitted
/// changes that may be overwritten.
fn require_files_held(current: &Loop<'_>, wanted: Oid) -> Result<(Oid, Oid)> {
    let (repo, contract) = (current.repo, &current.ledger.contract);
    let head = repo.head()?;
    let committed = repo.tree_of(head.unwrap_or(repo.empty_tree()))?;
    let everything = Paths::owned(&[&contract.paths[..], &["*".to_owned()]].concat());
    let take = |mode| worktree::capture_tree(repo, head, mode, &everything, &Paths::patterns(&contract.policy.exclude));
    let (staged, on_disk) = (take(CandidateMode::Staged)?.tree, take(CandidateMode::Worktree)?);
    let untracked: HashSet<&String> = on_disk.untracked.iter().collect();
    let owned = Paths::owned(&contract.paths);

    let (mut at_risk, mut edits, mut left_staged) = (BTreeSet::new(), Vec::new(), Vec::new());
    for (tree, is_index) in [(on_disk.tree, false), (staged, true)] {
        for changed in diff::changes(repo, committed, tree)? {
            // A submodule's checkout is never moved, so nothing in it is at risk.
            if !is_index && [changed.old, changed.new].iter().all(|side| side.is_some_and(|entry| entry.is_submodule()))
            {
                continue;
            }
            let is_moved = repo.entry_at(wanted, &changed.path)?.filter(|entry| !entry.is_tree()) != changed.old;
            let is_outside = !is_moved && !owned.contains(&changed.name);
            let is_held = !is_outside && holds_file(current, &changed)?;
            let is_only_untracked = !is_moved && changed.old.is_none() && untracked.contains(&changed.name);
            match (is_index, is_held) {
                (true, _) if is_outside => left_staged.push((changed.path, changed.old)),
                (true, true) => {}
                (false, true) => edits.push((changed.path, changed.new)),
                (false, false) if is_outside || is_only_untracked => {}
                (_, false) => _ = at_risk.insert(changed.name),
            }
        }
    }
    // `git stash` fails while the index has any entry from `git add -N`.
    let unstaged = diff::changes(repo, staged, on_disk.tree)?.into_iter().filter(|changed| changed.old.is_none());
    let announced: Vec<String> =
        unstaged.map(|changed| changed.name).filter(|name| !untracked.contains(name)).collect();
    let after_adding = |stash: Command| {
        if announced.is_empty() {
            return anyhow::Ok(stash);
        }
        Ok(command!("git add", ..pathspec::arguments(repo, "to-add", &announced)?).then(stash))
    };
    if !at_risk.is_empty() {
        let at_risk = Vec::from_iter(at_risk);
        let files = join_truncated(&at_risk);
        let stash = if at_risk.iter().any(|name| untracked.contains(name)) {
            command!("git stash -u")
        } else {
            command!("git stash")
        };
        refuse!(
            "restoring would overwrite changes that no snapshot holds, in {files}",
            "set them aside with ",
            after_adding(stash)?,
            ", and run this again"
        );
    }
    let from = repo.edit_tree(committed, &edits)?;
    let in_the_way =
        Vec::from_iter(BTreeSet::from_iter(move_worktree::in_the_way(repo, &diff::changes(repo, from, wanted)?)?));
    if !in_the_way.is_empty() {
        let (files, paths) = (join_truncated(&in_the_way), pathspec::arguments(repo, "to-stash", &in_the_way)?);
        refuse!(
            "restoring would overwrite ignored or untracked files that no snapshot holds: {files}",
            "set them aside with ",
            after_adding(command!("git stash push --all", ..paths))?,
            ", and run this again"
        );
    }
    Ok((repo.edit_tree(staged, &left_staged)?, from))
}

/// A change to a file that git overlooks would be missing from the next snapshot.
fn require_files_watched<'c>(current: &Loop<'_>, changes: impl Iterator<Item = &'c Changed>) -> Result<()> {
    let overlooked: HashSet<_> =
        scratch_index::overlooked_files(current.repo)?.into_iter().map(|(path, _)| path).collect();
    let hidden = changes.filter(|changed| overlooked.contains(&changed.path)).map(|changed| changed.name.clone());
    let hidden = Vec::from_iter(BTreeSet::from_iter(hidden));
    if !hidden.is_empty() {
        let (files, top) = (join_truncated(&hidden), current.repo.require_top()?.display());
        // One call clears only one of the marks.
        let clear = |flag: &str| {
            if pathspec::are_printable(&hidden) {
                return anyhow::Ok(command!("git -C", top, "update-index", flag, "--", ..&hidden));
            }
            let list = pathspec::write_list(current.repo, "to-watch", "", &hidden)?;
            let script = format!(r#"git -C "$0" update-index {flag} -z --stdin <"$1""#);
            Ok(command!("sh -c", script, top, list.display()))
        };
        let clear = clear("--no-assume-unchanged")?.then(clear("--no-skip-worktree")?);
        refuse!(
            "the snapshot changes files that git is told to overlook here: {files}",
            "have git watch them with ",
            clear,
            ", and run this again"
        );
    }
    Ok(())
}

/// Whether some snapshot has the file as it now is, or lacks it as this tree does.
fn holds_file(current: &Loop<'_>, changed: &Changed) -> Result<bool> {
    for snapshot in current.ledger.snapshots.iter().rev() {
        let there = current.repo.entry_at(oid(&snapshot.change().tree)?, &changed.path)?;
        if there.filter(|entry| !entry.is_tree()) == changed.new {
            return Ok(true);
        }
    }
    Ok(false)
}
