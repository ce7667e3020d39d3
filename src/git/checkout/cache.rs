//! The folder that holds the frozen checkouts of all repositories, and its bound on disk.
//!
//! A slot is locked through its own folder, so there is no lock file to go stale or to be deleted.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::manifest;
use crate::error::refuse;
use crate::git::Repo;
use crate::hint::command;

const LIMIT_KEY: &str = "reviewLoop.cacheLimit";
const DEFAULT_LIMIT: u64 = 4 << 30;
const MAX_IDLE: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// Checkouts of one repository for one user at one time.
const MAX_SLOTS: usize = 1000;

#[derive(Debug, Clone)]
pub struct Cache {
    pub root: PathBuf,
    /// In bytes. Only checkouts that are in use, or were the last in use, can exceed it.
    limit: u64,
}

/// The locked folder of one checkout. Dropping it trims the cache.
pub struct Slot {
    pub path: PathBuf,
    pub lock: File,
    cache: Cache,
}

impl Cache {
    pub fn open(repo: &Repo) -> Result<Self> {
        let limit = match (repo.config(LIMIT_KEY), repo.gix.config_snapshot().integer(LIMIT_KEY).map(u64::try_from)) {
            (None, _) => DEFAULT_LIMIT,
            (Some(_), Some(Ok(limit))) => limit,
            (Some(text), _) => refuse!(
                "{LIMIT_KEY} is {text:?} in git's config, which is not a size",
                "set one with ",
                command!("git config", LIMIT_KEY, "4g")
            ),
        };
        let cache = crate::process::xdg_home("XDG_CACHE_HOME", ".cache");
        let user = rustix::process::geteuid().as_raw();
        let fallback = std::env::temp_dir().join(format!("git-review-loop-{user}"));
        for home in cache.map(|cache| cache.join("git-review-loop")).into_iter().chain([fallback]) {
            let root = home.join("checkouts");
            // A symlink, even one of our own, could lead the trimming to files that are not ours.
            let is_ours = |metadata: fs::Metadata| metadata.uid() == user && metadata.is_dir();
            if !repo.top().is_some_and(|top| home.starts_with(top))
                && fs::DirBuilder::new().recursive(true).mode(0o700).create(&root).is_ok()
                && home.symlink_metadata().is_ok_and(|metadata| metadata.uid() == user)
                && root.symlink_metadata().is_ok_and(is_ours)
                && rustix::fs::access(&root, rustix::fs::Access::WRITE_OK).is_ok()
            {
                return Ok(Self { root: root.canonicalize()?, limit });
            }
        }
        bail!("found no writable folder outside the repository for a frozen checkout; set XDG_CACHE_HOME to one")
    }

    pub fn reserve(&self, repository: &str, user: &str) -> Result<Slot> {
        let user = user.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        for number in 1..=MAX_SLOTS {
            let path = self.root.join(format!("{repository}.{user}.{number}"));
            make_folder(&path)?;
            if let Some(lock) = lock(&path).context("cannot lock it")? {
                return Ok(Slot { path, lock, cache: self.clone() });
            }
        }
        bail!("every frozen checkout is in use")
    }

    /// Removes the checkouts that are damaged or long unused, and the least recently used ones beyond the limit.
    /// It reads one small file for each checkout.
    fn trim(&self) {
        let paths = fs::read_dir(&self.root).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut slots: Vec<_> = paths.map(|path| (manifest::last_use(&path), path)).collect();
        slots.sort_by(|one, other| other.cmp(one));
        let mut total = 0_u64;
        for (last_use, path) in slots {
            let stays = last_use.is_some_and(|(when, bytes)| {
                total = total.saturating_add(bytes);
                total <= self.limit && when.elapsed().unwrap_or_default() < MAX_IDLE
            });
            if !stays
                && remove_if_not_folder(&path).is_ok()
                && let Ok(Some(_lock)) = lock(&path)
            {
                _ = remove(&path);
            }
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.cache.trim();
    }
}

/// None if the folder is in use, or was removed meanwhile.
fn lock(folder: &Path) -> std::io::Result<Option<File>> {
    let lock = match File::open(folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    match lock.try_lock() {
        Ok(()) => {
            let locked = lock.metadata()?.ino();
            Ok(folder.symlink_metadata().is_ok_and(|metadata| metadata.ino() == locked).then_some(lock))
        }
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Leaves a real folder that we can read and write, whatever was there.
pub fn make_folder(path: &Path) -> Result<()> {
    if !path.symlink_metadata().is_ok_and(|metadata| is_usable(&metadata)) {
        remove_if_not_folder(path)?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        _ = fs::set_permissions(path, fs::Permissions::from_mode(0o700));
    }
    Ok(())
}

pub fn clear_but(folder: &Path, kept: &[&str]) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !kept.iter().any(|name| entry.file_name() == *name) {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

/// A real folder that we can read and write.
pub fn is_usable(metadata: &fs::Metadata) -> bool {
    metadata.is_dir() && metadata.mode() & 0o700 == 0o700
}

fn remove_if_not_folder(path: &Path) -> std::io::Result<()> {
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()) { fs::remove_file(path) } else { Ok(()) }
}

/// Removes whatever is there, read-only folders too. It follows no symlink.
pub fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}

fn make_writable(top: &Path) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        folders.extend(entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|dir| dir.path()));
    }
}
