//! The working tree's ignored files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Git, Repo, submodules};

/// Ignored files and folders from the top, in submodules too. Git does not look into a folder that a rule names.
pub fn all_ignored(repo: &Repo) -> Result<Vec<PathBuf>> {
    repo.top().map_or(Ok(Vec::new()), |top| ignored_in(top, repo.git()))
}

/// Whether `path` in the working tree at `top` is an ignored file that is not tracked, and so in no snapshot.
pub fn is_ignored(top: &Path, path: &str) -> bool {
    let list = ["ls-files", "--others", "--ignored", "--exclude-standard", "--", path];
    Git::in_dir(top).elsewhere().args(list).text().is_ok_and(|listed| listed.trim_end() == path)
}

/// The user's ignore files that are in no commit, the weakest first.
pub(super) fn excludes(repo: &Repo) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let named = repo.config("core.excludesFile").map(|file| match file.strip_prefix("~/") {
        Some(rest) => home.join(rest),
        None => PathBuf::from(file),
    });
    let global = named.or_else(|| Some(crate::process::xdg_home("XDG_CONFIG_HOME", ".config")?.join("git/ignore")));
    global.into_iter().chain([repo.common_dir.join("info/exclude")]).collect()
}

fn ignored_in(dir: &Path, git: Git) -> Result<Vec<PathBuf>> {
    let listing = git.args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).run()?;
    let names = listing.split_str("\0").filter(|name| !name.is_empty());
    let mut ignored: Vec<PathBuf> =
        names.map(|name| OsStr::from_bytes(name.strip_suffix(b"/").unwrap_or(name)).into()).collect();
    for (_, path) in submodules::listed(dir) {
        let inner = dir.join(&path);
        if inner.join(".git").exists() && inner.canonicalize().is_ok_and(|real| real == inner) {
            // A submodule that git cannot read is left out.
            let inside = ignored_in(&inner, Git::in_dir(&inner).elsewhere()).unwrap_or_default();
            ignored.extend(inside.into_iter().map(|name| path.join(name)));
        }
    }
    Ok(ignored)
}
