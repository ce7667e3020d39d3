//! Tells which of the working tree's files are no part of the user's change.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use gix::bstr::BString;

use super::{Oid, Repo, branches, diff, history};
use crate::model::Omission;
use crate::util::Paths;

/// How many of a branch's commits are searched for files that they removed.
const SEARCHED_COMMITS: usize = 200;
const LARGE: u64 = 5_000_000;
const SECRETS: &[&str] = &[
    ".env",
    ".env.*",
    ".envrc",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "*.keystore",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    "credentials.json",
];
const EXAMPLES: &[&str] = &[".example", ".sample", ".template", ".dist"];

/// The files that the branch has removed since it left `base` or the default branch. One that is still on the disk was
/// taken out with `git rm --cached`, and may hold what must stay on this machine.
pub(super) fn removed_on_branch(repo: &Repo, head: Oid, base: Option<Oid>) -> Result<HashSet<BString>> {
    let default = branches::default(repo)?.map(|default| history::merge_base(repo, head, default.tip));
    let mut steps = HashSet::new();
    for start in base.into_iter().chain(default.transpose()?.flatten()) {
        steps.insert((start, head));
        for commit in history::commits_since(repo, &[start], head, SEARCHED_COMMITS)? {
            steps.extend(repo.commit(commit)?.parents.first().map(|&parent| (parent, commit)));
        }
    }
    let mut removed = HashSet::new();
    // A shallow clone lacks the parents of its oldest commits.
    for (old, new) in steps.into_iter().filter(|&(old, _)| repo.has(old)) {
        let changes = diff::changes(repo, repo.tree_of(old)?, repo.tree_of(new)?)?;
        removed.extend(changes.into_iter().filter(|changed| changed.new.is_none()).map(|changed| changed.path));
    }
    Ok(removed)
}

/// A device, a pipe or a socket, which git cannot store. A sandbox mounts `/dev/null` over the files that it hides.
pub(super) fn is_special(file: &Metadata) -> bool {
    !(file.is_file() || file.is_dir() || file.is_symlink())
}

/// Judges untracked files by their names and their metadata.
pub(super) struct Screen {
    secrets: Paths,
    /// What stdout and stderr lead to.
    streams: Vec<Metadata>,
}

impl Screen {
    pub(super) fn new() -> Self {
        let streams = [std::io::stdout().as_fd().try_clone_to_owned(), std::io::stderr().as_fd().try_clone_to_owned()];
        let streams = streams.into_iter().flatten().flat_map(|stream| std::fs::File::from(stream).metadata());
        Self { secrets: Paths::patterns(SECRETS), streams: streams.collect() }
    }

    /// Why an untracked file must not go to a model, and later to a remote.
    pub(super) fn omission(&self, name: &str, file: Option<&Metadata>) -> Option<Omission> {
        let last = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        if self.secrets.contains(&last) && !EXAMPLES.iter().any(|ending| last.ends_with(ending)) {
            return Some(Omission::Secret);
        }
        let (file, is_hidden) = (file?, name.split('/').any(|part| part.starts_with('.')));
        if is_special(file) || (is_hidden && file.len() == 0 && file.permissions().readonly()) {
            Some(Omission::Placeholder)
        } else if self.streams.iter().any(|stream| (stream.dev(), stream.ino()) == (file.dev(), file.ino())) {
            Some(Omission::OwnOutput)
        } else {
            (file.len() > LARGE).then_some(Omission::Large)
        }
    }
}
