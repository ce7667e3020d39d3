//! Fetches a target or a pull request, and checks the pull request out.

use anyhow::Result;

use super::{Git, Oid, Repo, hooks};

/// Brings the remote-tracking branch up to date, whatever the remote's own refspecs leave out.
pub fn fetch_branch(repo: &Repo, remote: &str, name: &str) -> Result<()> {
    fetch_one(repo, remote, &format!("+refs/heads/{name}:refs/remotes/{remote}/{name}"))
}

/// Gets its commits and sets no ref: the gate trusts a remote's branches, and this is none of them.
pub fn fetch_pull_request(repo: &Repo, remote: &str, number: u64) -> Result<()> {
    fetch_one(repo, remote, &format!("refs/pull/{number}/head"))
}

fn fetch_one(repo: &Repo, remote: &str, refspec: &str) -> Result<()> {
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=", "--", remote, refspec];
    repo.git().env("GIT_TERMINAL_PROMPT", "0").args(fetch).run().map(drop)
}

/// The head that was last checked out for a pull request. A branch that is still there has no work of its own.
pub fn last_pulled(repo: &Repo, number: u64) -> Result<Option<Oid>> {
    repo.find_ref(&pulled_ref(number))
}

/// Makes or moves `branch`, and switches to it.
pub fn check_out_pull_request(repo: &Repo, number: u64, branch: &str, head: Oid) -> Result<()> {
    switch(repo)?.args(["--force-create", branch, &head.to_string()]).run()?;
    repo.set_refs(&[super::Ref { name: pulled_ref(number), target: head }])
}

pub fn switch_to(repo: &Repo, branch: &str) -> Result<()> {
    switch(repo)?.args([branch]).run().map(drop)
}

/// Without hooks: a hook that is in the working tree, or that calls a script there, would be the pull request's.
fn switch(repo: &Repo) -> Result<Git> {
    let switch = ["switch", "--quiet", "--no-guess", "--no-overwrite-ignore", "--no-recurse-submodules"];
    Ok(hooks::git_without_hooks(repo)?.args(switch).in_own_process_group())
}

fn pulled_ref(number: u64) -> String {
    format!("refs/review-loop-pulled/{number}")
}
