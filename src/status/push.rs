//! The command that takes committed work that passes the gate to its remote, as far as this clone knows that remote.

use anyhow::Result;

use super::next_after_error;
use crate::config::{Config, branch_matches};
use crate::gate::hook_input::Update;
use crate::gate::{Passage, Push, PushDecision, publish};
use crate::git::{Branch, Oid, Repo, branches, history, reflog, remotes, worktree};
use crate::hint::{Next, command, tool};
use crate::loops::{self, load_config};
use crate::model::{CandidateMode, Person, Target};

/// A branch with more commits of its own is merged with its remote, not rebased.
const MAX_REBASED: usize = 100;

/// The push of a commit that passes by an exemption or an override, unless it is pushed or there are edits on top.
pub fn after_exception(repo: &Repo, passage: Option<&Passage>) -> Result<Option<Next>> {
    let is_exception = |it: &Passage| it.overrides().next().is_some() || !it.exempt_files().is_empty();
    let branch = branches::current(repo)?;
    let can_push = branch != "HEAD" && repo.top().is_some() && passage.is_some_and(is_exception);
    let Some((remote, head)) = remotes::for_push(repo, &branch).zip(repo.head()?).filter(|_| can_push) else {
        return Ok(None);
    };
    if branches::find(repo, Some(&remote), &branch)?.is_some_and(|theirs| theirs.tip == head)
        || worktree::whole_tree(repo, Some(head), CandidateMode::Worktree)? != repo.tree_of(head)?
    {
        return Ok(None);
    }
    step(repo, &branch, &remote, head, "it needs no review; push it").map(Some)
}

/// `reason` is for a push that has nothing in its way.
pub fn step(repo: &Repo, branch: &str, remote: &str, head: Oid, reason: &str) -> Result<Next> {
    let mut replaced = None;
    if let Some(theirs) = branches::find(repo, Some(remote), branch)?
        && !history::is_ancestor(repo, theirs.tip, head)?
    {
        if !was_rewritten_here(repo, &theirs)? || drops_work_of_others(repo, theirs.tip, head)? {
            return catch_up(repo, theirs, head);
        }
        replaced = Some(theirs.tip);
    }
    // `verify` answers for the project's default branch, and another remote may ask for more.
    if let PushDecision::Refused(denial) = decide(repo, remote, branch, head)? {
        return Ok(next_after_error(&denial.error));
    }
    let push = match replaced {
        // With the commit named, a later fetch cannot make the push drop someone's work.
        Some(tip) => Next::new(
            command!("git push -u", format!("--force-with-lease={branch}:{}", tip.to_hex_with_len(12)), remote, "HEAD"),
            "the branch was rewritten since you pushed it; replace the remote's copy",
        ),
        None if plain_push_sends_only(repo, remote, branch) => Next::new(command!("git push"), reason),
        None => Next::new(command!("git push -u", remote, "HEAD"), reason),
    };
    let needs_receipt = repo.offline(|| publish::is_left_to_user(repo, branch, head, false));
    Ok(if needs_receipt { Next { command: tool!(Sync, "--receipt").then(push.command), ..push } } else { push })
}

/// What the pre-push hook would say of a push of the branch to its own name.
pub fn decide(repo: &Repo, remote: &str, branch: &str, head: Oid) -> Result<PushDecision> {
    let name = format!("refs/heads/{branch}");
    let old = branches::find(repo, Some(remote), branch)?.map(|theirs| theirs.tip.to_string());
    let update = Update { source: Some(name.clone()), name, old, new: Some(head.to_string()) };
    Ok(repo.offline(|| Push::sending(repo, remote, false).decide(&update)))
}

/// The local branch once stood at the remote's tip, and others do not build on it as they do on a target.
fn was_rewritten_here(repo: &Repo, theirs: &Branch) -> Result<bool> {
    let defaults = [branches::default(repo)?, branches::default_of(repo, theirs.remote.as_deref())?];
    let is_shared = |default: &Branch| {
        let is_target = |config: Config| branch_matches(&config.targets(), &theirs.name);
        default.name == theirs.name || load_config::at_commit(repo, Some(default.tip)).map_or(true, is_target)
    };
    Ok(!defaults.iter().flatten().any(is_shared) && reflog::read(repo, &theirs.name)?.positions.contains(&theirs.tip))
}

/// Whether `tip` has a commit by someone else of which `head` has no copy.
fn drops_work_of_others(repo: &Repo, tip: Oid, head: Oid) -> Result<bool> {
    let (user, copies) = (Person(loops::author(repo)), history::authorships(repo, tip, head)?);
    let replaced = history::authorships(repo, head, tip)?;
    Ok(replaced.iter().any(|commit| !user.is(&commit.0) && !copies.contains(commit)))
}

/// A rebase would drop the branch's merges, and copy the commits that it has from the default branch.
fn catch_up(repo: &Repo, Branch { remote, name, tip }: Branch, head: Oid) -> Result<Next> {
    let is_default = branches::default(repo)?.is_some_and(|default| default.tip == tip);
    let own = history::commits_since(repo, &[tip], head, MAX_REBASED + 1)?;
    let is_plain = |&commit: &Oid| repo.commit(commit).is_ok_and(|commit| commit.parents.len() == 1);
    let theirs = Target::Branch { remote, name };
    let command = if is_default && own.len() <= MAX_REBASED && own.iter().all(is_plain) {
        command!("git rebase", theirs)
    } else {
        command!("git merge --no-edit", theirs)
    };
    Ok(Next::new(command, format!("{theirs} has commits that this branch lacks; take them in before you push")))
}

/// Whether `git push` with no arguments sends this branch, and no other.
fn plain_push_sends_only(repo: &Repo, remote: &str, branch: &str) -> bool {
    repo.config(&format!("branch.{branch}.merge")) == Some(format!("refs/heads/{branch}"))
        && repo.config(&format!("remote.{remote}.push")).is_none()
        && !matches!(repo.config("push.default").as_deref(), Some("matching" | "nothing"))
}
