//! What a local branch's reflog says of its past. `git branch -m` moves the reflog with the branch.

use anyhow::Result;

use super::{Oid, Repo, oid};

/// Times are seconds since 1970.
#[derive(Debug, Clone, Default)]
pub struct Reflog {
    /// When the branch was made, or last renamed.
    pub named_at: u64,
    /// Each name that it lost, and when.
    pub renames: Vec<(String, u64)>,
    /// Every commit that it stood at.
    pub positions: Vec<Oid>,
}

pub fn read(repo: &Repo, branch: &str) -> Result<Reflog> {
    let name = format!("refs/heads/{branch}");
    let mut reflog = Reflog::default();
    if repo.reftable {
        let show = ["reflog", "show", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", &name, "--"];
        for line in repo.git().args(show).stdout_if_ok()?.unwrap_or_default().lines().rev() {
            if let [commit, selector, message] = line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                reflog.add(commit, selector.trim_end_matches('}').rsplit('{').next(), message);
            }
        }
    } else {
        let file = std::fs::read(repo.common_dir.join("logs").join(name)).unwrap_or_default();
        for line in String::from_utf8_lossy(&file).lines() {
            let (info, message) = line.split_once('\t').unwrap_or((line, ""));
            reflog.add(info.split(' ').nth(1).unwrap_or_default(), info.rsplit(' ').nth(1), message);
        }
    }
    Ok(reflog)
}

/// The names that `git branch -m` took from a branch, newest first.
pub fn former_names(repo: &Repo, branch: &str) -> Result<Vec<String>> {
    Ok(read(repo, branch)?.renames.into_iter().rev().map(|(name, _)| name).collect())
}

impl Reflog {
    fn add(&mut self, commit: &str, time: Option<&str>, message: &str) {
        let time = time.and_then(|time| time.parse().ok()).unwrap_or_default();
        // `git branch -c` copies the reflog too, but that past is the other branch's.
        if message.starts_with("Branch: copied ") {
            *self = Self::default();
        }
        let former = message.strip_prefix("Branch: renamed refs/heads/").and_then(|rest| rest.split_once(" to "));
        if self.positions.is_empty() || former.is_some() {
            self.named_at = time;
        }
        self.renames.extend(former.map(|(former, _)| (former.to_owned(), time)));
        self.positions.extend(oid(commit).ok());
    }
}
