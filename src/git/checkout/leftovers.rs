//! Decides which untracked files of a check's or a linter's checkout survive to its next use.
//!
//! Installed dependencies do, and so do ignored folders, which hold build output. Loose files never do: a compiled
//! `app.js` beside `app.ts` is source to whoever reads it.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;

use super::cache::remove;
use super::tree::{Edits, Location, remove_with_empty_folders};

/// The clock that dates files runs up to a tick behind the one that we read.
const TICK: Duration = Duration::from_millis(20);

pub struct Keep<'a> {
    /// Absolute paths.
    pub installed: &'a HashSet<PathBuf>,
    /// The user's ignore files that are in no commit.
    pub excludes: &'a [PathBuf],
}

/// Removes the untracked paths that cannot survive these edits. Returns the folders that stay if they are ignored.
pub fn sort_out(dir: &Path, untracked: Vec<PathBuf>, edits: &Edits, keep: &Keep<'_>) -> Result<Vec<PathBuf>> {
    let edited: Vec<PathBuf> = edits.keys().map(|path| dir.join(OsStr::from_bytes(path))).collect();
    let needed: HashSet<&Path> = edited.iter().flat_map(|path| path.ancestors()).collect();
    // Few builds delete what they made of a file that is gone, and a test could still import that. A folder that
    // is tagged as a cache (https://bford.info/cachedir/), as Cargo's and mypy's are, is only read by its own tool.
    let loses_file = edits.values().any(Option::is_none);
    let may_stay = |path: &Path| {
        path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
            && (!loses_file || path.join("CACHEDIR.TAG").exists())
    };
    let mut output = Vec::new();
    for path in untracked {
        let is_installed = keep.installed.contains(&path);
        if needed.contains(&*path) || !(is_installed || may_stay(&path)) {
            remove(&path)?;
        } else if !is_installed {
            output.push(path);
        }
    }
    if !output.is_empty() || !keep.installed.is_empty() {
        wait_for_a_new_second(&edited);
    }
    Ok(output)
}

/// Python and mypy take a file for unchanged if it has the same size and was written in the same second.
fn wait_for_a_new_second(files: &[PathBuf]) {
    let written = files.iter().filter_map(|file| file.symlink_metadata().ok()?.modified().ok()).max();
    if let Some(written) = written.and_then(|time| time.duration_since(UNIX_EPOCH).ok()) {
        let next = UNIX_EPOCH + Duration::from_secs(written.as_secs() + 1) + TICK;
        let wait = next.duration_since(SystemTime::now()).unwrap_or_default();
        std::thread::sleep(wait.min(Duration::from_secs(1) + TICK));
    }
}

/// By the ignore files of the commit that is checked out now.
pub fn remove_unless_ignored(location: &Location, folders: &[PathBuf], keep: &Keep<'_>) -> Result<()> {
    if folders.is_empty() {
        return Ok(());
    }
    let rules: Vec<Vec<u8>> = keep.excludes.iter().filter_map(|file| fs::read(file).ok()).collect();
    fs::write(location.dir.join(".git/users-excludes"), rules.join(&b'\n'))?;
    // Asking about a file inside also finds a folder that ignores itself with a `.gitignore` of `*`.
    let probe = |folder: &Path| folder.join("any-file").as_os_str().as_bytes().to_owned();
    let probes: Vec<u8> = folders.iter().flat_map(|folder| [probe(folder), vec![0]].concat()).collect();
    let ask = ["-c", "core.excludesFile=.git/users-excludes", "check-ignore", "--no-index", "-z", "--stdin"];
    let answer = location.git().args(ask).stdin(probes).output()?;
    ensure!(matches!(answer.status.code(), Some(0 | 1)), "git check-ignore failed");
    let ignored: HashSet<&[u8]> = answer.stdout.split_str("\0").collect();
    let mut unignored = folders.iter().filter(|folder| !ignored.contains(&probe(folder)[..]));
    unignored.try_for_each(|folder| remove_with_empty_folders(&location.dir, folder))
}
