//! Fetches a pull request. Once its base is known, this takes git alone.

use anyhow::Result;

use super::client::Cli;
use super::{Project, push_target, text};
use crate::error::{UserError, refuse};
use crate::git::{Branch, Oid, Repo, branches, oid, pull, remotes};
use crate::hint::{argv, command, hint};
use crate::process::ExitReason;
use crate::util::short;

/// The remote that pull requests go to: `upstream`, or `origin`.
pub fn remote(repo: &Repo) -> Result<String> {
    let Some(remote) = remotes::main(repo) else {
        refuse!(
            "no remote is known to hold pull requests",
            "name it origin or upstream, as with ",
            command!("git remote add origin URL")
        )
    };
    Ok(remote)
}

/// Makes sure that this clone has a pull request's head, and gives it. Without `head`, it is the remote's.
pub fn head(repo: &Repo, remote: &str, number: u64, head: Option<Oid>) -> Result<Oid> {
    if let Some(head) = head.filter(|&head| repo.has(head)) {
        return Ok(head);
    }
    let heads = pull::fetch_pull_request(repo, remote, number).map_err(|error| cannot_fetch(remote, number, &error))?;
    match (head, heads.as_slice()) {
        (Some(head), _) if repo.has(head) => Ok(head),
        (_, []) => {
            refuse!("{remote} has no pull request {number}", "check the number, and that {remote} is its repository")
        }
        (Some(head), _) => {
            let head = short(&head.to_string()).to_owned();
            refuse!(
                "{head} was named as the head of pull request {number}, and {remote} gave another",
                "run this again; if it stays so, check that {remote} is the pull request's repository"
            )
        }
        (None, &[only]) => Ok(only),
        (None, _) => refuse!("{remote} has two heads for pull request {number}", "name the commit that is meant"),
    }
}

/// Brings the remote-tracking branch of a pull request's destination up to date.
pub fn base(repo: &Repo, remote: &str, number: u64, name: &str) -> Result<Branch> {
    Ok(pull::fetch_branch(repo, remote, name).map_err(|error| cannot_fetch(remote, number, &error))?)
}

/// The name of a pull request's base branch, and its head.
pub fn base_and_head(repo: &Repo, remote: &str, number: u64) -> Result<(String, Oid)> {
    let unknown = match Project::at(repo, remote) {
        Ok(project) => {
            let pull = project.pull_request(number)?;
            push_target::remember(repo, &project, &pull)?;
            return Ok((pull.base, pull.head));
        }
        Err(unknown) => unknown,
    };
    // gh has more ways to find a repository than by this remote's URL, such as GH_REPO.
    let view = argv!("pr view", number, "--json baseRefName,headRefOid");
    let finished = Cli::Gh.run(repo.require_top()?, view, None, b"");
    let (end, stderr) = (&finished.end, String::from_utf8_lossy(&finished.stderr));
    if !end.succeeded() {
        let tried = (!matches!(end, ExitReason::NotStarted { .. }))
            .then(|| format!("; `gh pr view {number}` {end}: {}", stderr.trim()));
        let cause = format!("--pr needs gh, glab or tea, and {}{}", unknown.cause, tried.unwrap_or_default());
        return Err(
            UserError::new(cause, hint!(unknown.hint, "; or check the branch out yourself and give --base")).into()
        );
    }
    let view: serde_json::Value = serde_json::from_slice(&finished.stdout).unwrap_or_default();
    match (text(&view["baseRefName"]), oid(&text(&view["headRefOid"]))) {
        (base, Ok(head)) if branches::is_valid_name(&base) => Ok((base, head)),
        (_, _) => refuse!(
            "gh did not name a base branch and a head commit for pull request {number}",
            "see what ",
            command!("gh pr view", number, "--json baseRefName,headRefOid"),
            " prints"
        ),
    }
}

fn cannot_fetch(remote: &str, number: u64, error: &anyhow::Error) -> UserError {
    UserError::new(
        format!("cannot fetch pull request {number} from {remote}: {error:#}"),
        hint!("check the network, and that {remote} is the pull request's repository"),
    )
}
