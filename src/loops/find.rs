//! Finds the loop that a command acts on.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::rename::Branches;
use super::{Loop, delivery, nesting, rename};
use crate::error::{UserError, hint_of, refuse};
use crate::git::{Repo, branches, reflog};
use crate::hint::{Hint, hint, tool};
use crate::store;
use crate::store::LoopRefs;
use crate::util::join_truncated;

/// A loop that cannot be read. It approves nothing, and disturbs no other.
#[derive(Debug, Clone)]
pub struct UnreadableLoop {
    pub id: String,
    pub branch: String,
    pub cause: String,
    /// What may repair it, where that is known.
    pub remedy: Option<Hint>,
}

impl UnreadableLoop {
    pub fn new(refs: &LoopRefs, error: &anyhow::Error) -> Self {
        Self {
            id: refs.id.clone(),
            branch: refs.branches().first().copied().unwrap_or_default().to_owned(),
            cause: format!("{error:#}"),
            remedy: hint_of(error),
        }
    }

    pub fn to_error(&self) -> UserError {
        let remedy = self.remedy.as_ref().map(|remedy| hint!(remedy.clone(), "; or "));
        UserError::new(
            format!("loop {} on {} cannot be read: {}", self.id, self.branch, self.cause),
            hint!(remedy, "leave it behind with ", tool!(Start)),
        )
    }
}

/// The loops of a branch that no other follows: one, unless clones started theirs at the same time.
pub struct BranchLoops<'r> {
    /// The one to act on comes first.
    pub loops: Vec<Loop<'r>>,
    pub unreadable: Vec<UnreadableLoop>,
}

/// Reads a loop, and works out which local branch it belongs to.
pub fn read<'r>(branches: &Branches<'r>, refs: &LoopRefs) -> Result<Loop<'r>, UnreadableLoop> {
    let read = || {
        let found = Loop::read(branches.repo, refs.clone())?;
        anyhow::Ok(Loop { branch: branches.current_branch_of(&found)?, ..found })
    };
    read().map_err(|error| UnreadableLoop::new(refs, &error))
}

/// Puts back a head that a fetch pruned, drops those that another contains, and records what a failed write left.
pub(super) fn repair_and_recover(mut found: Loop<'_>) -> Loop<'_> {
    if !nesting::is_inside_child(found.repo) {
        // Reading works in a repository that cannot be written to.
        found.repair_failure = found.store.repair_refs().err().map(|error| format!("{error:#}"));
        _ = found.recover();
    }
    found
}

pub fn all_loops(repo: &Repo) -> Result<impl Iterator<Item = Result<Loop<'_>, UnreadableLoop>>> {
    let branches = Branches::new(repo);
    Ok(store::list(repo, None)?.into_iter().map(move |refs| read(&branches, &refs).map(repair_and_recover)))
}

/// The refs of every loop that was filed under a branch, or under a name that it had before, and those names.
pub(super) fn filed_under(repo: &Repo, branch: &str) -> Result<(Vec<LoopRefs>, Vec<String>)> {
    let mut names = reflog::former_names(repo, branch)?;
    names.insert(0, branch.to_owned());
    let mut filed: BTreeMap<String, LoopRefs> = BTreeMap::new();
    for name in &names {
        for refs in store::list(repo, Some(name))? {
            filed.entry(refs.id.clone()).or_insert(refs);
        }
    }
    Ok((filed.into_values().collect(), names))
}

pub fn newest_loops<'r>(repo: &'r Repo, branch: &str) -> Result<BranchLoops<'r>> {
    let BranchLoops { loops, unreadable: damaged } = read_newest(repo, branch)?;
    Ok(BranchLoops { loops: loops.into_iter().map(repair_and_recover).collect(), unreadable: damaged })
}

/// Writes nothing, so the gate can use it.
pub fn read_newest<'r>(repo: &'r Repo, branch: &str) -> Result<BranchLoops<'r>> {
    let (filed, _) = filed_under(repo, branch)?;
    let branches = Branches::new(repo);
    let contracts = filed.iter().filter(|_| filed.len() > 1).filter_map(|refs| store::read_contract(repo, refs).ok());
    let followed: HashSet<String> = contracts.flat_map(|contract| contract.follows).collect();

    let mut newest = BranchLoops { loops: Vec::new(), unreadable: Vec::new() };
    for refs in filed.iter().filter(|refs| !followed.contains(&refs.id)) {
        match read(&branches, refs) {
            Ok(found) if !found.ledger.followed_by.is_empty() || found.branch != branch => {}
            Ok(found) if rename::is_in_another_worktree(&found) => {}
            Ok(found) => newest.loops.push(found),
            Err(damaged) => newest.unreadable.push(damaged),
        }
    }
    // A delivered loop that was pruned here comes back with `sync`, and no later one follows it.
    let delivered =
        newest.loops.iter().filter(|found| newest.loops.len() > 1 && delivery::is_delivered(found).unwrap_or(false));
    let delivered: HashSet<String> = delivered.map(|found| found.id().to_owned()).collect();
    let ended = |found: &Loop<'_>| (found.ledger.abandoned.is_some(), delivered.contains(found.id()));
    newest.loops.sort_by_key(|found| (ended(found), !found.store.refs.is_own));
    let live = newest.loops.iter().filter(|found| ended(found) == (false, false));
    let live: Vec<String> = live.map(|found| found.id().to_owned()).collect();
    for found in &mut newest.loops {
        found.twins = live.iter().filter(|id| *id != found.id()).cloned().collect();
    }
    Ok(newest)
}

fn newest_loop<'r>(repo: &'r Repo, branch: &str) -> Result<Option<Loop<'r>>> {
    let BranchLoops { loops, unreadable: damaged } = newest_loops(repo, branch)?;
    match (loops.into_iter().next(), damaged.first()) {
        (None, Some(damaged)) => Err(damaged.to_error().into()),
        (found, _) => Ok(found),
    }
}

/// The loop that `selector` names by branch or by the start of its id; without one, the current branch's newest.
pub fn open_loop<'r>(repo: &'r Repo, selector: Option<&str>) -> Result<Option<Loop<'r>>> {
    let Some(selector) = selector else { return newest_loop(repo, &branches::current(repo)?) };
    let by_branch = if branches::is_valid_name(selector) { newest_loop(repo, selector)? } else { None };
    let found = match by_branch {
        Some(found) => found,
        None => by_id(repo, selector)?,
    };
    Ok(Some(Loop { is_named: true, ..found }))
}

fn by_id<'r>(repo: &'r Repo, prefix: &str) -> Result<Loop<'r>> {
    let is_match = |refs: &LoopRefs| !prefix.is_empty() && refs.id.starts_with(&prefix.to_ascii_lowercase());
    let list = || anyhow::Ok(store::list(repo, None)?.into_iter().filter(is_match).collect::<Vec<_>>());
    let mut matches = list()?;
    if matches.is_empty() {
        // One listing can miss a loop that is being written to.
        matches = list()?;
    }
    let refs = match matches.as_slice() {
        [refs] => refs,
        [] => refuse!(
            "no loop has the id or the branch {prefix}",
            tool!(List),
            " shows the loops here, and ",
            tool!(Sync, "--all"),
            " fetches the remote's"
        ),
        several => {
            let ids = join_truncated(&several.iter().map(|refs| &refs.id).collect::<Vec<_>>());
            refuse!(
                "{prefix} is the start of several loops' ids: {ids}",
                "give more of the id; ",
                tool!(List),
                " shows them"
            )
        }
    };
    // A loop that is opened through the current branch also knows of its twins and of a rename.
    let mut here = newest_loops(repo, &branches::current(repo)?)?.loops.into_iter();
    match here.find(|found| found.id() == refs.id) {
        Some(found) => Ok(found),
        None => Ok(repair_and_recover(read(&Branches::new(repo), refs).map_err(|damaged| damaged.to_error())?)),
    }
}
