//! The remotes: which one is meant, and what their refspecs fetch.

use anyhow::Result;

use super::{Branch, Repo, branches};

/// The remote that has this name or this URL.
pub fn by_name_or_url(repo: &Repo, name_or_url: &str) -> Option<String> {
    let plain = |url: &str| url.trim_start_matches("file://").trim_end_matches('/').trim_end_matches(".git").to_owned();
    let has_url = |remote: &&String| {
        let urls = ["url", "pushurl"].map(|key| config_values(repo, &format!("remote.{remote}.{key}")));
        urls.iter().flatten().any(|url| plain(url) == plain(name_or_url))
    };
    let remotes = list(repo);
    remotes.iter().find(|remote| *remote == name_or_url).or_else(|| remotes.iter().find(has_url)).cloned()
}

/// A remote's branches, without what else is fetched among them: pull requests, and a remote called `origin/x`.
pub fn remote_branches(repo: &Repo, remote: &str) -> Result<Vec<Branch>> {
    let (mut foreign, home) = (Vec::new(), format!("refs/remotes/{remote}/"));
    for other in list(repo) {
        for refspec in config_values(repo, &format!("remote.{other}.fetch")) {
            let Some((source, place)) = refspec.trim_start_matches('+').split_once(':') else { continue };
            if other != remote || (source.starts_with("refs/") && !source.starts_with("refs/heads/")) {
                foreign.extend(place.strip_prefix(&home).map(str::to_owned));
            }
        }
    }
    let is_foreign = |name: &str| {
        foreign.iter().any(|place| match place.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == place,
        })
    };
    Ok(branches::list(repo, Some(remote))?.into_iter().filter(|branch| !is_foreign(&branch.name)).collect())
}

/// Whether `git fetch` would bring this branch. In a clone of a single branch it brings no other.
pub fn fetches_branch(repo: &Repo, remote: &str, name: &str) -> bool {
    let full = format!("refs/heads/{name}");
    config_values(repo, &format!("remote.{remote}.fetch")).iter().any(|refspec| {
        let source = refspec.trim_start_matches('+').split(':').next().unwrap_or_default();
        match source.split_once('*') {
            Some((start, end)) => full.starts_with(start) && full.ends_with(end),
            None => source == full || source == name,
        }
    })
}

fn config_values(repo: &Repo, key: &str) -> Vec<String> {
    let values = repo.gix.config_snapshot().plumbing().strings(key).unwrap_or_default();
    values.iter().map(ToString::to_string).collect()
}

pub fn list(repo: &Repo) -> Vec<String> {
    repo.gix.remote_names().iter().map(ToString::to_string).collect()
}

/// `upstream` and `origin`. Without these, the only remote, or the one that the local `main` or `master` follows.
pub fn of_project(repo: &Repo) -> Vec<String> {
    let mut remotes = list(repo);
    let known: Vec<String> =
        ["upstream", "origin"].into_iter().map(str::to_owned).filter(|name| remotes.contains(name)).collect();
    if !known.is_empty() {
        return known;
    }
    if remotes.len() > 1 {
        let followed = ["main", "master"].into_iter().find_map(|name| repo.config(&format!("branch.{name}.remote")));
        remotes.retain(|remote| Some(remote) == followed.as_ref());
    }
    remotes
}

/// The first of the project's remotes.
pub fn main(repo: &Repo) -> Option<String> {
    of_project(repo).into_iter().next()
}

/// Whether the reflogs say that this clone has pushed to each of these branches of a remote.
pub fn were_all_pushed(repo: &Repo, remote: &str, branches: &[Branch]) -> Result<bool> {
    let log = ["log", "--walk-reflogs", "--no-show-signature", "--format=%gD", "--grep-reflog=^update by push"];
    let pushes = repo.git().args(log).args([format!("--glob=refs/remotes/{remote}/*")]).stdout_if_ok()?;
    let pushes = pushes.unwrap_or_default();
    Ok(branches.iter().all(|branch| pushes.contains(&format!("refs/remotes/{remote}/{}@{{", branch.name))))
}

/// The remote that `git push` on this branch goes to.
pub fn for_push(repo: &Repo, branch: &str) -> Option<String> {
    let keys =
        [format!("branch.{branch}.pushRemote"), "remote.pushDefault".to_owned(), format!("branch.{branch}.remote")];
    let configured = keys.iter().filter_map(|key| repo.config(key)).find(|remote| remote != ".");
    configured.or_else(|| list(repo).into_iter().find(|remote| remote == "origin")).or_else(|| main(repo))
}
