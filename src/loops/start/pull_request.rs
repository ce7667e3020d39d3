//! `--pr N`: asks the forge for a pull request, fetches it, and puts HEAD on it.

use anyhow::Result;

use super::request::{Installed, StartRequest, settings_for};
use crate::error::refuse;
use crate::forge::fetch;
use crate::git::{Oid, Repo, branches, history, pull, staging};
use crate::hint::command;
use crate::loops::{Loop, TargetRequest, delivery, find, load_config, nesting};
use crate::util::join_truncated;

/// Has an empty file for each loop that `--pr` started in this clone.
const STARTED: &str = "pull-requests/started";

#[derive(Default)]
pub struct PrCheckout {
    /// The branch, if one had to be checked out.
    pub switched_to: Option<String>,
    /// HEAD has commits on top of the pull request's head.
    pub is_ahead: bool,
}

/// Makes the pull request's base the request's target. `fix` is whether a fixer will run, if a flag decides that.
pub fn prepare(
    repo: &Repo,
    request: &mut StartRequest,
    fix: Option<bool>,
    installed: Installed<'_>,
) -> Result<PrCheckout> {
    let Some(number) = request.pr else { return Ok(PrCheckout::default()) };
    nesting::refuse_inside_child(repo)?;
    let remote = fetch::remote(repo)?;
    let (base, head) = fetch::base_and_head(repo, &remote, number)?;
    let tip = fetch::base(repo, &remote, number, &base)?.tip;
    fetch::head(repo, &remote, number, Some(head))?;
    if history::is_ancestor(repo, head, tip)? {
        refuse!(
            "pull request {number} is already in {remote}/{base}, so it has no change against it",
            "to review it all the same, check {head} out, and give --base the commit that it began from"
        );
    }
    request.target = TargetRequest::Revision(format!("refs/remotes/{remote}/{base}"));
    // In a stack, the branch of a later pull request contains this one.
    let is_on_another = pulled_as(repo, &branches::current(repo)?)?.is_some_and(|other| other != number);
    if let Some(here) = repo.head()?
        && !is_on_another
        && builds_on(repo, number, head, here)?
    {
        return Ok(PrCheckout { switched_to: None, is_ahead: here != head });
    }

    // A start that will be refused must not move the user off their branch first.
    let fork = history::merge_base(repo, head, tip)?;
    let branch = format!("pr-{number}");
    let earlier = find::newest_loops(repo, &branch)?.loops;
    let fixes = match earlier.first() {
        None => settings_for(&load_config::at_commit(repo, fork)?, request, installed)?.policy.fix,
        Some(found) => found.ledger.contract.policy.fix && request.flags.preset.is_some(),
    };
    // An adopted loop may get its fixer from the pull request.
    if fix.unwrap_or(fixes) && !earlier.iter().any(|found| found.store.refs.is_own) {
        load_config::trusted_for_base(repo, fork.unwrap_or(repo.empty_tree()))?.fixer(installed)?;
    }
    check_out(repo, number, &branch, head)?;
    Ok(PrCheckout { switched_to: Some(branch), is_ahead: repo.head()? != Some(head) })
}

/// Refuses a loop of the user's own on a pull request's branch: it would run the commands that the change supplies.
pub(super) fn refuse_unless_adopted(repo: &Repo, branch: &str, earlier: &[Loop<'_>]) -> Result<()> {
    if earlier.iter().any(|found| found.store.refs.is_own) {
        return Ok(());
    }
    let mut number = pulled_as(repo, branch)?;
    for found in earlier {
        if number.is_none() && found.ledger.contract.pr.is_some() && !delivery::is_delivered(found)? {
            number = found.ledger.contract.pr;
        }
    }
    let Some(number) = number else { return Ok(()) };
    refuse!(
        "{branch} holds pull request {number}, and a loop without --pr would run the commands in its config",
        "add --pr {number}; or, if you trust them, go on in a branch of your own, as from ",
        command!("git switch -c NAME")
    )
}

/// A pull request's loop is not the user's own until it is adopted, so this is what tells it from one that was fetched.
pub(super) fn remember_start(current: &Loop<'_>) -> Result<()> {
    let folder = current.repo.own_dir().join(STARTED);
    std::fs::create_dir_all(&folder)?;
    Ok(std::fs::write(folder.join(current.id()), "")?)
}

pub fn was_started_here(repo: &Repo, id: &str) -> bool {
    repo.own_dir().join(STARTED).join(id).exists()
}

/// The pull request for which `--pr` made this branch.
fn pulled_as(repo: &Repo, branch: &str) -> Result<Option<u64>> {
    let Some(number) = branch.strip_prefix("pr-").and_then(|number| number.parse().ok()) else { return Ok(None) };
    Ok(pull::last_pulled(repo, number)?.map(|_| number))
}

/// Whether `commit` has the pull request's head, and not a later one that its author has taken back.
fn builds_on(repo: &Repo, number: u64, head: Oid, commit: Oid) -> Result<bool> {
    let has_dropped = match pull::last_pulled(repo, number)? {
        Some(pulled) => {
            pulled != head && history::is_ancestor(repo, head, pulled)? && history::is_ancestor(repo, pulled, commit)?
        }
        None => false,
    };
    Ok(!has_dropped && history::is_ancestor(repo, head, commit)?)
}

fn check_out(repo: &Repo, number: u64, branch: &str, head: Oid) -> Result<()> {
    let uncommitted = staging::uncommitted(repo, &staging::worktree_state(repo, &[], &[])?)?;
    if !uncommitted.is_empty() {
        let files = join_truncated(&uncommitted);
        refuse!(
            "HEAD does not have pull request {number}, which is checked out only into a clean tree; changed: {files}",
            "commit that work, or run this in another working tree, as from ",
            command!("git worktree add --detach", format!("../{branch}"))
        );
    }
    let pulled = pull::last_pulled(repo, number)?;
    match branches::find(repo, None, branch)?.map(|found| found.tip) {
        Some(tip) if builds_on(repo, number, head, tip)? => pull::switch_to(repo, branch),
        Some(tip) if history::is_ancestor(repo, head, tip)? && pulled != Some(tip) => {
            let dropped = pulled.unwrap_or(tip);
            refuse!(
                "the branch {branch} has commits of yours on top of some that pull request {number} has dropped",
                "move yours with ",
                command!("git rebase --onto", head, dropped, branch),
                ", or give that branch another name"
            )
        }
        Some(tip) if !history::is_ancestor(repo, tip, head)? && pulled != Some(tip) => refuse!(
            "the branch {branch} has commits that pull request {number} lacks, and lacks its head",
            "bring them together with ",
            command!("git rebase", head, branch),
            ", or give that branch another name"
        ),
        // In older versions of git, only a plain switch refuses a branch that another working tree is on.
        Some(_) => {
            pull::switch_to(repo, branch).and_then(|()| pull::check_out_pull_request(repo, number, branch, head))
        }
        None => pull::check_out_pull_request(repo, number, branch, head),
    }
}
