//! Where hooks live, and what a hook can know of the remote that a push goes to.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use anyhow::Result;

use super::{Branch, Repo};

impl Repo {
    /// Through git, which knows `core.hooksPath` in all its forms.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let mut path = self.git().args(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).run()?;
        path.pop();
        Ok(OsString::from_vec(path).into())
    }

    /// The remote that has this name or this URL.
    pub fn remote_for(&self, name_or_url: &str) -> Option<String> {
        let plain =
            |url: &str| url.trim_start_matches("file://").trim_end_matches('/').trim_end_matches(".git").to_owned();
        let has_url = |remote: &&String| {
            let urls = ["url", "pushurl"].map(|key| self.config_values(&format!("remote.{remote}.{key}")));
            urls.iter().flatten().any(|url| plain(url) == plain(name_or_url))
        };
        let remotes = self.remotes();
        remotes.iter().find(|remote| *remote == name_or_url).or_else(|| remotes.iter().find(has_url)).cloned()
    }

    /// A remote's branches, without what else is fetched among them: pull requests, and a remote called `origin/x`.
    pub fn true_branches(&self, remote: &str) -> Result<Vec<Branch>> {
        let (mut foreign, home) = (Vec::new(), format!("refs/remotes/{remote}/"));
        for other in self.remotes() {
            for refspec in self.config_values(&format!("remote.{other}.fetch")) {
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
        Ok(self.branches(Some(remote))?.into_iter().filter(|branch| !is_foreign(&branch.name)).collect())
    }

    /// Whether `git fetch` would bring this branch. In a clone of a single branch it brings no other.
    pub fn fetches_branch(&self, remote: &str, name: &str) -> bool {
        let full = format!("refs/heads/{name}");
        self.config_values(&format!("remote.{remote}.fetch")).iter().any(|refspec| {
            let source = refspec.trim_start_matches('+').split(':').next().unwrap_or_default();
            match source.split_once('*') {
                Some((start, end)) => full.starts_with(start) && full.ends_with(end),
                None => source == full || source == name,
            }
        })
    }

    fn config_values(&self, key: &str) -> Vec<String> {
        let values = self.gix.config_snapshot().plumbing().strings(key).unwrap_or_default();
        values.iter().map(ToString::to_string).collect()
    }
}
