//! Chooses the target that a change is measured against, and computes the base from it.
//!
//! The target is a branch, a fixed commit or the empty tree. The base is the commit that the diff starts from: for a
//! branch, its merge base with HEAD, computed again for each snapshot. So after a rebase on `origin/main` the base
//! moves, and the change stays the same. Unless the user names one, the target is the nearest of the default branch,
//! the branches in `targets`, the gated branch that it tracks, and the local branches that have a loop (a stack).
//!
//! A stack's child keeps its parent as its target. Once it is rebased past the parent, as after a squash merge, its base
//! is on the branch that the parent was bound for.

use anyhow::Result;

use super::delivery::{is_delivered, tip_of, tips_below};
use super::{Loop, find, load_config, rename};
use crate::config::branch_matches;
use crate::error::{UserError, refuse};
use crate::git::{Branch, Oid, Repo, branches, history, oid, reflog, remotes};
use crate::hint::{command, hint, tool};
use crate::model::{CommitId, Target};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum TargetRequest {
    #[default]
    Nearest,
    Revision(String),
    Root,
}

/// The target for a change at `head` on `branch`. `targets` are the patterns of `[loop] targets`.
pub fn choose_target(
    repo: &Repo,
    request: &TargetRequest,
    branch: &str,
    head: Option<Oid>,
    targets: &[String],
) -> Result<Target> {
    let (followed, tip) = match request {
        TargetRequest::Root => return Ok(Target::Root),
        TargetRequest::Revision(revision) => {
            let tip = repo.require_commit(revision)?;
            (branches::named(repo, revision)?, tip)
        }
        TargetRequest::Nearest => {
            let Some(head) = head else { return Ok(Target::Root) };
            let nearest = nearest(repo, branch, head, targets)?;
            let tip = nearest.as_ref().map_or(head, |nearest| nearest.tip);
            (nearest, tip)
        }
    };
    let base = shared_history(repo, head, tip, "the target")?;
    // The branch itself is not followed: its next commit would slide unreviewed work under the base.
    Ok(match followed.filter(|followed| followed.remote.is_some() || followed.name != branch) {
        Some(Branch { remote, name, .. }) => Target::Branch { remote, name },
        None => Target::Commit { commit: CommitId::new(base) },
    })
}

fn nearest(repo: &Repo, branch: &str, head: Oid, targets: &[String]) -> Result<Option<Branch>> {
    let default = branches::default(repo)?;
    let mut shared: Vec<Branch> = default.into_iter().collect();
    if let Some(remote) = remotes::main(repo) {
        shared.extend(
            branches::list(repo, Some(&remote))?.into_iter().filter(|found| branch_matches(targets, &found.name)),
        );
    }
    if let Some(upstream) = upstream_with_other_work(repo, branch)? {
        // A push trusts the remote's gated branches, and no others.
        let rules = load_config::at_commit(repo, branches::default(repo)?.map(|default| default.tip));
        shared.extend(rules.is_ok_and(|rules| rules.gate.gates(&upstream.name)).then_some(upstream));
    }
    let mut best: Option<(Branch, Oid)> = None;
    let is_nearer = |base: Oid, best: &Option<(Branch, Oid)>| match best {
        Some((_, best)) => anyhow::Ok(base != *best && history::is_ancestor(repo, *best, base)?),
        None => Ok(true),
    };
    for candidate in shared {
        match history::merge_base(repo, head, candidate.tip)? {
            Some(base) if is_nearer(base, &best)? => best = Some((candidate, base)),
            // Falling back to HEAD would quietly leave the branch's commits out of the review.
            None if best.is_none() && repo.is_shallow() => {
                _ = shared_history(repo, Some(head), candidate.tip, &candidate.name)?
            }
            Some(_) | None => {}
        }
    }
    for parent in branches::list(repo, None)?.into_iter().filter(|other| other.name != branch) {
        let tip = parent.tip;
        let loops = find::newest_loops(repo, &parent.name)?.loops;
        let Some(theirs) = loops.first().filter(|theirs| theirs.ledger.abandoned.is_none()) else { continue };
        if history::is_ancestor(repo, tip, head)? && is_nearer(tip, &best)? && !is_delivered(theirs)? {
            best = Some((parent, tip));
        }
    }
    Ok(best.map(|(branch, _)| branch))
}

/// The main remote's branch that `branch` tracks, if it has commits that `branch` began from and the default branch
/// lacks. That leaves out the branch's own copy under another name, whose commits are the work to review.
fn upstream_with_other_work(repo: &Repo, branch: &str) -> Result<Option<Branch>> {
    let setting = |key: &str| repo.config(&format!("branch.{branch}.{key}"));
    let remote = setting("remote").filter(|remote| Some(remote) == remotes::main(repo).as_ref());
    let (Some(remote), Some(merge), Some(default)) = (remote, setting("merge"), branches::default(repo)?) else {
        return Ok(None);
    };
    let (name, past) = (merge.trim_start_matches("refs/heads/"), reflog::read(repo, branch)?);
    let is_own = name == branch || past.renames.iter().any(|(former, _)| former == name);
    let upstream = branches::find(repo, Some(&remote), name)?.filter(|_| !is_own);
    let Some((upstream, &start)) = upstream.zip(past.positions.first().filter(|&&start| repo.has(start))) else {
        return Ok(None);
    };
    let began_there = history::is_ancestor(repo, start, upstream.tip)?;
    Ok((began_there && !history::is_ancestor(repo, start, default.tip)?).then_some(upstream))
}

/// What to tell the user if the change from `base` takes in commits of the branch that `branch` tracks.
pub(super) fn upstream_warning(
    repo: &Repo,
    request: &TargetRequest,
    branch: &str,
    head: Option<Oid>,
    base: Oid,
) -> Result<Option<String>> {
    let (TargetRequest::Nearest, Some(head)) = (request, head) else { return Ok(None) };
    let Some(Branch { name, tip, .. }) = upstream_with_other_work(repo, branch)? else { return Ok(None) };
    let shared = history::merge_base(repo, head, tip)?.unwrap_or(base);
    Ok((!history::is_ancestor(repo, shared, base)?).then(|| {
        format!("the commits of {name} are reviewed too; if changes are merged into it, add it to `targets` in [loop]")
    }))
}

fn shared_history(repo: &Repo, head: Option<Oid>, tip: Oid, name: &str) -> Result<Oid> {
    match head.map(|head| history::merge_base(repo, head, tip)).transpose()?.flatten() {
        Some(base) => Ok(base),
        None if repo.is_shallow() => refuse!(
            "this shallow clone lacks the history that the branch shares with {name}",
            "deepen it with ",
            command!("git fetch --unshallow")
        ),
        None => refuse!(
            "the branch shares no history with {name}",
            "name another base with --base REV, or review all with --root"
        ),
    }
}

/// The error for a target on a remote that this clone is not set up to fetch.
pub fn unfetched(repo: &Repo, target: &Target) -> Result<Option<UserError>> {
    let Target::Branch { remote: Some(remote), name } = target else { return Ok(None) };
    let Some(remote) = remotes::list(repo).into_iter().find(|known| known == remote).or_else(|| remotes::main(repo))
    else {
        return Ok(None);
    };
    if remotes::fetches_branch(repo, &remote, name) || branches::find(repo, Some(&remote), name)?.is_some() {
        return Ok(None);
    }
    let refspec = format!("refs/heads/{name}:refs/remotes/{remote}/{name}");
    Ok(Some(UserError::new(
        format!("this clone does not fetch the target {target}"),
        hint!("get it with ", command!("git fetch", remote, refspec)),
    )))
}

/// The branch has a live loop that another clone started.
fn is_at_work_elsewhere(repo: &Repo, branch: &str) -> Result<bool> {
    let loops = find::read_newest(repo, branch)?.loops;
    let theirs = loops.first().filter(|found| !found.store.refs.is_own);
    theirs.map_or(Ok(false), |theirs| Ok(theirs.ledger.abandoned.is_none() && !is_delivered(theirs)?))
}

/// The branch's newest loop was delivered, or approved this commit's tree.
fn has_approved(repo: &Repo, branch: &str, commit: Oid) -> Result<bool> {
    let loops = find::read_newest(repo, branch)?.loops;
    let Some(approval) = loops.first().and_then(|theirs| theirs.ledger.settled()) else { return Ok(false) };
    Ok(is_delivered(&loops[0])? || oid(&approval.snapshot.change().tree)? == repo.tree_of(commit)?)
}

/// The base on a branch below a stack's parent, if `head` has more of that branch than the commit `known` has.
fn base_past_parent(
    repo: &Repo,
    target: &Target,
    branch: &str,
    head: Option<Oid>,
    known: Option<Oid>,
) -> Result<Option<Oid>> {
    let (Some(head), mut found) = (head, None) else { return Ok(None) };
    for tip in tips_below(repo, target, branch)? {
        if let Some(base) = history::merge_base(repo, head, tip)?
            && !found.or(known).map_or(Ok(false), |nearest| history::is_ancestor(repo, base, nearest))?
        {
            found = Some(base);
        }
    }
    Ok(found)
}

/// The base of a change whose target is gone. None if the change still stands on commits that nothing vouches for.
fn base_without_target(
    repo: &Repo,
    target: &Target,
    branch: &str,
    head: Option<Oid>,
    last: Option<Oid>,
) -> Result<Option<Oid>> {
    let (Target::Branch { name, .. }, Some(tip), Some(last)) = (target, head, last) else { return Ok(None) };
    let Some(base) = base_past_parent(repo, target, branch, head, None)? else { return Ok(None) };
    let is_unmoved = base != last && history::is_ancestor(repo, base, last)? && history::is_ancestor(repo, last, tip)?;
    Ok(if is_unmoved { has_approved(repo, name, last)?.then_some(last) } else { Some(base) })
}

/// The base of a change at `head`. `last` is the base of the last snapshot with this target.
pub(super) fn base_of(repo: &Repo, target: &Target, branch: &str, head: Option<Oid>, last: Option<Oid>) -> Result<Oid> {
    let amend = || {
        let default = branches::default(repo)?.filter(|default| default.remote.is_some() || default.name != branch);
        let default = default.map(|Branch { remote, name, .. }| Target::Branch { remote, name });
        anyhow::Ok(
            default
                .filter(|default| default != target)
                .map_or(tool!(Amend, "--root -m WHY"), |default| tool!(Amend, "--base", default, "-m WHY")),
        )
    };
    let Some(tip) = tip_of(repo, target, branch)? else {
        let amend = amend()?;
        if let Some(UserError { cause, hint }) = unfetched(repo, target)? {
            refuse!("{cause}", hint, "; if it was deleted, give the loop another with ", amend);
        }
        if let (Target::Branch { remote: None, name }, Some(last)) = (target, last)
            && is_at_work_elsewhere(repo, name)?
        {
            let last = last.to_hex_with_len(12);
            refuse!(
                "this loop is stacked on {target}, which only another clone has",
                "make it here with ",
                command!("git branch", name, last),
                ", or review its commits too with ",
                amend
            );
        }
        if let Some(base) = base_without_target(repo, target, branch, head, last)? {
            return Ok(base);
        }
        refuse!("the target {target} was deleted, or was never fetched here", "give the loop another with ", amend)
    };
    if tip.is_empty_tree() {
        return Ok(tip);
    }
    let base = match shared_history(repo, head, tip, &target.to_string()) {
        Ok(base) => base,
        Err(error) if repo.is_shallow() => return Err(error),
        Err(_) => {
            let amend = amend()?;
            refuse!("the branch no longer shares any history with {target}", "give the loop another base with ", amend)
        }
    };
    if let Some(base) = base_past_parent(repo, target, branch, head, Some(base))? {
        return Ok(base);
    }
    let (Target::Branch { remote, .. }, Some(head), Some(last)) = (target, head, last) else { return Ok(base) };
    if last == base
        || last.is_empty_tree()
        || !history::is_ancestor(repo, last, head)?
        || history::is_ancestor(repo, last, tip)?
    {
        return Ok(base);
    }
    // Another clone has fetched more of the target than this one.
    if remote.is_some() && base == tip {
        return Ok(last);
    }
    let last = last.to_hex_with_len(12);
    refuse!(
        "the target {target} was rewritten, and the branch still stands on its old commits",
        "move the branch with ",
        command!("git rebase --onto", target, last),
        ", or review those commits too with ",
        tool!(Amend, "--base", target, "-m WHY")
    )
}

/// The target that `request` names, for this loop's work.
pub fn target_for(current: &Loop<'_>, request: &TargetRequest) -> Result<Target> {
    let head = if rename::is_checked_out(current)? {
        current.repo.head()?
    } else {
        let recorded = current.ledger.newest_snapshot().head.as_deref().map(oid).transpose()?;
        branch_tip_if_newer(current, recorded)?.or(recorded)
    };
    choose_target(current.repo, request, &current.branch, head, &[])
}

/// The branch's tip, if it has moved on from `head`.
pub(super) fn branch_tip_if_newer(current: &Loop<'_>, head: Option<Oid>) -> Result<Option<Oid>> {
    let repo = current.repo;
    let contains = |newer: Oid, older: Oid| history::is_ancestor(repo, older, newer);
    if let Some(local) = branches::find(repo, None, &current.branch)? {
        return Ok(Some(local.tip).filter(|&tip| !head.is_some_and(|head| contains(head, tip).unwrap_or(false))));
    }
    let remote =
        remotes::main(repo).map(|remote| branches::find(repo, Some(&remote), &current.branch)).transpose()?.flatten();
    let is_past = |&tip: &Oid| head.is_some_and(|head| head != tip && contains(tip, head).unwrap_or(false));
    Ok(remote.map(|remote| remote.tip).filter(is_past))
}
