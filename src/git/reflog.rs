//! What a local branch's reflog says of its past. `git branch -m` moves the reflog with the branch.

use anyhow::Result;

use super::{Oid, Repo, detached, oid};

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

pub(super) struct Entry {
    commit: Option<Oid>,
    pub time: u64,
    pub message: String,
}

/// The reflog of a full ref name, or of this worktree's `HEAD`, oldest first.
pub(super) fn entries(repo: &Repo, name: &str) -> Result<Vec<Entry>> {
    let entry = |commit: &str, time: Option<&str>, message: &str| Entry {
        commit: oid(commit).ok(),
        time: time.and_then(|time| time.parse().ok()).unwrap_or_default(),
        message: message.to_owned(),
    };
    let mut entries = Vec::new();
    if repo.reftable {
        let show = ["reflog", "show", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", name, "--"];
        for line in repo.git().args(show).stdout_if_ok()?.unwrap_or_default().lines().rev() {
            if let [commit, selector, message] = line.splitn(3, ' ').collect::<Vec<_>>()[..] {
                entries.push(entry(commit, selector.trim_end_matches('}').rsplit('{').next(), message));
            }
        }
    } else {
        let dir = if name == "HEAD" { repo.gix.git_dir() } else { &repo.common_dir };
        for line in String::from_utf8_lossy(&std::fs::read(dir.join("logs").join(name)).unwrap_or_default()).lines() {
            let (info, message) = line.split_once('\t').unwrap_or((line, ""));
            entries.push(entry(info.split(' ').nth(1).unwrap_or_default(), info.rsplit(' ').nth(1), message));
        }
    }
    Ok(entries)
}

pub fn read(repo: &Repo, branch: &str) -> Result<Reflog> {
    let mut reflog = Reflog::default();
    entries(repo, &format!("refs/heads/{branch}"))?.into_iter().for_each(|entry| reflog.add(entry));
    Ok(reflog)
}

/// The names that a branch had before, newest first: those that `git branch -m` took from it, and `HEAD` if it was made
/// from this worktree's detached HEAD.
pub fn former_names(repo: &Repo, branch: &str) -> Result<Vec<String>> {
    let mut names: Vec<String> = read(repo, branch)?.renames.into_iter().rev().map(|(name, _)| name).collect();
    if detached::later_branches(repo)?.iter().any(|(name, _)| name == branch) {
        names.push(detached::BRANCH.to_owned());
    }
    Ok(names)
}

impl Reflog {
    fn add(&mut self, Entry { commit, time, message }: Entry) {
        // `git branch -c` copies the reflog too, but that past is the other branch's.
        if message.starts_with("Branch: copied ") {
            *self = Self::default();
        }
        let former = message.strip_prefix("Branch: renamed refs/heads/").and_then(|rest| rest.split_once(" to "));
        if self.positions.is_empty() || former.is_some() {
            self.named_at = time;
        }
        self.renames.extend(former.map(|(former, _)| (former.to_owned(), time)));
        self.positions.extend(commit);
    }
}
