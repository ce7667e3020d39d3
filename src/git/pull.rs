//! Fetches a target or a pull request, and checks the pull request out.

use anyhow::{Context, Result};

use super::{Branch, Git, Oid, Repo, branches, hooks, oid};

/// Brings the remote-tracking branch up to date, whatever the remote's own refspecs leave out.
pub fn fetch_branch(repo: &Repo, remote: &str, name: &str) -> Result<Branch> {
    fetch_one(repo, remote, &format!("+refs/heads/{name}:refs/remotes/{remote}/{name}"))?;
    branches::find(repo, Some(remote), name)?.with_context(|| format!("{remote} has no branch {name}"))
}

/// The name of the remote's default branch, as the remote itself gives it now.
pub fn default_branch(repo: &Repo, remote: &str) -> Result<Option<String>> {
    let listing = without_prompt(repo).args(["ls-remote", "--symref", "--", remote, "HEAD"]).text()?;
    Ok(listing.lines().find_map(|line| Some(line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD")?.to_owned())))
}

/// Gets its commits and sets no ref: the gate trusts a remote's branches, and this is none of them.
///
/// GitLab keeps them under one name and the other forges under another. This gives the heads that the remote has under
/// either: one, unless someone has pushed a ref of the other kind.
pub fn fetch_pull_request(repo: &Repo, remote: &str, number: u64) -> Result<Vec<Oid>> {
    let names = [format!("refs/pull/{number}/head"), format!("refs/merge-requests/{number}/head")];
    let listing = without_prompt(repo).args(["ls-remote", "--", remote]).args(&names).text()?;
    let mut heads = Vec::new();
    for (head, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
        if names.iter().any(|wanted| wanted == name) {
            fetch_one(repo, remote, name)?;
            heads.push(oid(head)?);
        }
    }
    heads.dedup();
    Ok(heads)
}

fn without_prompt(repo: &Repo) -> Git {
    repo.git().env("GIT_TERMINAL_PROMPT", "0")
}

fn fetch_one(repo: &Repo, remote: &str, refspec: &str) -> Result<()> {
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--refmap=", "--", remote, refspec];
    without_prompt(repo).args(fetch).run().map(drop)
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
