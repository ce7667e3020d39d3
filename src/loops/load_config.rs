//! Gathers the config's layers. Which copy of the repository's file is read decides whose commands can run.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::config::{Config, Layer};
use crate::error::refuse;
use crate::git::symlinks::Followed;
use crate::git::{Oid, Repo, branches, history, symlinks};
use crate::util::{MAX_FILE, short};

pub const REPOSITORY_FILE: &str = ".review-loop.toml";

pub fn user_file() -> Option<PathBuf> {
    let home = crate::process::xdg_home("XDG_CONFIG_HOME", ".config")?;
    Some(home.join("git-review-loop/config.toml"))
}

pub fn clone_file(repo: &Repo) -> PathBuf {
    repo.own_dir().join("config.toml")
}

/// With the repository's file as the working tree has it.
pub fn in_worktree(repo: &Repo) -> Result<Config> {
    let file = repo.top().map(|top| layer(&top.join(REPOSITORY_FILE), REPOSITORY_FILE.to_owned()));
    load(repo, file.transpose()?.flatten())
}

/// With the repository's file as a commit has it, or without one.
pub fn at_commit(repo: &Repo, commit: Option<Oid>) -> Result<Config> {
    load(repo, committed_layer(repo, commit)?)
}

/// The repository's file as a commit has it, and neither the user's nor the clone's.
pub fn only_at(repo: &Repo, commit: Option<Oid>) -> Result<Config> {
    Ok(Config::load(committed_layer(repo, commit)?.as_slice())?)
}

/// The repository's file in a commit. A link is followed inside that commit, as it would be in a checkout of it.
pub fn committed_file(repo: &Repo, commit: Oid) -> Result<Followed> {
    symlinks::follow(repo, repo.tree_of(commit)?, REPOSITORY_FILE)
}

pub fn has_broken_link(repo: &Repo, commit: Oid) -> bool {
    committed_file(repo, commit).is_ok_and(|file| file == Followed::BrokenLink)
}

fn committed_layer(repo: &Repo, commit: Option<Oid>) -> Result<Option<Layer>> {
    let Some(commit) = commit else { return Ok(None) };
    let name = format!("{}:{REPOSITORY_FILE}", short(&commit.to_string()));
    let blob = match committed_file(repo, commit)? {
        Followed::File(blob) => blob,
        Followed::Absent => return Ok(None),
        Followed::BrokenLink => refuse!(
            "{name} is a link to no file in the repository",
            "commit a file in its place, or the file that it leads to"
        ),
    };
    if repo.size(blob)? > MAX_FILE as u64 {
        refuse!("{name} is over the limit of 1 MB for a config", "make it smaller");
    }
    Ok(Some(Layer { name, bytes: repo.blob(blob)? }))
}

/// The config for a change that someone else wrote. They also chose its base, so the repository's file comes from the
/// newest commit under that base which the default branch has.
pub fn trusted_for_base(repo: &Repo, base: Oid) -> Result<Config> {
    let default = branches::default(repo)?.filter(|_| !base.is_empty_tree());
    at_commit(repo, default.map(|default| history::merge_base(repo, base, default.tip)).transpose()?.flatten())
}

fn load(repo: &Repo, repository: Option<Layer>) -> Result<Config> {
    let on_disk = |path: PathBuf| layer(&path, path.display().to_string());
    let user = user_file().map(on_disk).transpose()?.flatten();
    let layers: Vec<Layer> = [user, repository, on_disk(clone_file(repo))?].into_iter().flatten().collect();
    Ok(Config::load(&layers)?)
}

fn layer(path: &Path, name: String) -> Result<Option<Layer>> {
    // A pipe or a terminal would be waited on for ever. A link to /dev/null is how people blank a file.
    let is_special = path.metadata().is_ok_and(|found| !found.is_file());
    if is_special && !path.canonicalize().is_ok_and(|target| target == Path::new("/dev/null")) {
        refuse!("{name} is not a regular file", "a config is a text file of at most 1 MB; replace or remove it");
    }
    match bounded(path) {
        Ok(bytes) => Ok(Some(Layer { name, bytes })),
        Err(error) if matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {name}")),
    }
}

/// Reads up to one byte past the limit, so that the caller can tell that a file is too large.
fn bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file that a flag names: a plan, an audit or a focus.
pub fn read_text(flag: &str, path: &Path) -> Result<String> {
    let name = path.display().to_string();
    match bounded(path) {
        Ok(bytes) => Ok(crate::util::decode(&name, &bytes)?),
        Err(error) => refuse!("cannot read {name}: {error}", "give {flag} a file that exists"),
    }
}
