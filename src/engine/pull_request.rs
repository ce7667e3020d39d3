//! `--pr N`: asks `gh` for a pull request, fetches it, and puts HEAD on it.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::start::{Installed, terms_for};
use super::{StartRequest, TargetRequest, guard, settings};
use crate::git::{Oid, Repo, oid};
use crate::model::{refuse, short, some_of};
use crate::process::{self, End, Keep, Setting};

const GH_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct View {
    base_ref_name: String,
    head_ref_oid: String,
}

/// Makes the pull request's base the request's target. Gives the branch, if one had to be checked out.
pub fn enter(repo: &Repo, request: &mut StartRequest, installed: Installed<'_>) -> Result<Option<String>> {
    let Some(number) = request.pr else { return Ok(None) };
    guard::refuse_inside_child(repo)?;
    let Some(remote) = repo.main_remote() else {
        refuse!(
            "no remote is known to hold pull request {number}",
            "name it origin or upstream, as with `git remote add origin URL`"
        )
    };
    let (base, head) = view(repo, number)?;
    let fetch_head = || if repo.has(head) { Ok(()) } else { repo.fetch_pull_request(&remote, number) };
    if let Err(error) = repo.fetch_branch(&remote, &base).and_then(|()| fetch_head()) {
        refuse!(
            "cannot fetch pull request {number} from {remote}: {error:#}",
            "check the network, and that {remote} is the repository that `gh repo view` shows"
        );
    }
    if !repo.has(head) {
        let head = short(&head.to_string()).to_owned();
        refuse!(
            "gh gives {head} as the head of pull request {number}, and {remote} gave another",
            "run this again; if it stays so, check that {remote} is the repository that `gh repo view` shows"
        );
    }
    let target = format!("refs/remotes/{remote}/{base}");
    let tip = repo.find_ref(&target)?;
    request.target = TargetRequest::Revision(target);
    if repo.head()?.map(|here| repo.is_ancestor(head, here)).transpose()? == Some(true) {
        return Ok(None);
    }

    // A start that will be refused must not move the user off their branch first.
    let fork = tip.map(|tip| repo.merge_base(head, tip)).transpose()?.flatten();
    let config = settings::at(repo, fork)?;
    let branch = format!("pr-{number}");
    if super::newest_loops(repo, &branch)?.loops.is_empty() {
        terms_for(&config, request, installed)?;
    }
    check_out(repo, number, &branch, head)?;
    Ok(Some(branch))
}

/// The name of its base branch, and its head.
fn view(repo: &Repo, number: u64) -> Result<(String, Oid)> {
    let command = ["gh", "pr", "view", &number.to_string(), "--json", "baseRefName,headRefOid"].map(OsString::from);
    // Either of these makes gh colour its JSON.
    let env = vec![("CLICOLOR_FORCE".to_owned(), "0".into()), ("GH_FORCE_TTY".to_owned(), "".into())];
    let setting = Setting { dir: repo.require_top()?.to_owned(), env, timeout: GH_TIMEOUT };
    let finished = process::run(&[command.into()], b"", &setting, Keep::Stdout(1 << 20));
    let end = &finished.end;
    if matches!(end, End::NotStarted { .. }) {
        refuse!(
            "--pr needs gh, the GitHub CLI, and {end}",
            "install it, or check the branch out yourself and give --base instead"
        );
    }
    if !end.succeeded() {
        let said = String::from_utf8_lossy(&finished.stderr);
        let said = said.trim();
        refuse!("`gh pr view {number}` {end}: {said}", "check the number, and your sign-in with `gh auth status`");
    }
    let view = serde_json::from_slice::<View>(&finished.stdout).ok();
    let view = view.filter(|view| repo.is_branch_name(&view.base_ref_name));
    match view.and_then(|view| Some((view.base_ref_name, oid(&view.head_ref_oid).ok()?))) {
        Some(found) => Ok(found),
        None => refuse!(
            "gh did not name a base branch and a head commit for pull request {number}",
            "see what `gh pr view {number} --json baseRefName,headRefOid` prints"
        ),
    }
}

fn check_out(repo: &Repo, number: u64, branch: &str, head: Oid) -> Result<()> {
    let uncommitted = repo.uncommitted(&repo.desk(&[], &[])?)?;
    if !uncommitted.is_empty() {
        let files = some_of(&uncommitted);
        refuse!(
            "HEAD does not have pull request {number}, which is checked out only into a clean tree; changed: {files}",
            "commit that work, or run this in another working tree, as from `git worktree add --detach ../{branch}`"
        );
    }
    match repo.branch(None, branch)?.map(|found| found.tip) {
        Some(tip) if repo.is_ancestor(head, tip)? => repo.switch_to(branch),
        Some(tip) if !repo.is_ancestor(tip, head)? && repo.last_pulled(number)? != Some(tip) => refuse!(
            "the branch {branch} has commits that pull request {number} lacks, and lacks its head",
            "bring them together with `git rebase {head} {branch}`, or give that branch another name"
        ),
        // In older versions of git, only a plain switch refuses a branch that another working tree is on.
        Some(_) => repo.switch_to(branch).and_then(|()| repo.check_out_pull_request(number, branch, head)),
        None => repo.check_out_pull_request(number, branch, head),
    }
}
