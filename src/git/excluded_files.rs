//! Watches the work that no snapshot holds: left-out files, and uncommitted edits in inner repositories.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::diff::path_bytes;
use super::{Git, Repo, path_name};
use crate::model::{LeftOut, Omission};

/// The size and time of each file, by its path from the top. None for one that is deleted.
#[derive(Debug, Default)]
pub struct ExcludedFiles(BTreeMap<PathBuf, Option<(u64, SystemTime)>>);

/// Files that match `exclude` count as ignored, and are not watched.
pub fn watch(repo: &Repo, left_out: &[LeftOut]) -> Result<ExcludedFiles> {
    let (top, mut excluded) = (repo.require_top()?, ExcludedFiles::default());
    for left in left_out.iter().filter(|left| left.why != Omission::Excluded) {
        excluded.note(top, as_path(&path_bytes(&left.path)))?;
    }
    let index = repo.git().args(["ls-files", "--stage", "-z", "--full-name", "--", ":/"]).run()?;
    let submodules = index.split_str("\0").filter(|line| line.starts_with(b"160000 "));
    for (_, path) in submodules.filter_map(|line| line.split_once_str("\t")) {
        excluded.note(top, as_path(path))?;
    }
    Ok(excluded)
}

impl ExcludedFiles {
    pub fn differences(&self, later: &Self) -> Vec<String> {
        let paths: BTreeSet<&PathBuf> = self.0.keys().chain(later.0.keys()).collect();
        let differing = paths.into_iter().filter(|path| self.0.get(*path) != later.0.get(*path));
        differing.map(|path| path_name(path.as_os_str().as_bytes())).collect()
    }

    fn note(&mut self, top: &Path, path: &Path) -> Result<()> {
        let place = top.join(path);
        let metadata = place.symlink_metadata().ok();
        if !metadata.as_ref().is_some_and(|metadata| metadata.is_dir()) {
            self.0.insert(
                path.to_owned(),
                metadata.and_then(|metadata| Some((metadata.len(), metadata.modified().ok()?))),
            );
        } else if place.join(".git").exists() {
            let status = ["--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames"];
            // One that git cannot read lists nothing.
            let listing = Git::in_dir(&place).isolated().args(status).output()?.stdout;
            for inner in listing.split_str("\0").filter_map(|line| line.get(3..)).filter(|inner| !inner.is_empty()) {
                self.note(top, &path.join(as_path(inner)))?;
            }
        }
        Ok(())
    }
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
