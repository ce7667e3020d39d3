//! Chooses the ignored files of the working tree that checkouts get copies of.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::copy::BYTECODE;
use super::python::is_venv;
use crate::config::CheckoutSettings;
use crate::error::refuse;
use crate::git::{Checkout, path_name};
use crate::hint::command;
use crate::util::Paths;

const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", ".venv", "venv", "vendor"];

#[derive(Debug)]
pub struct Shared {
    /// From the top.
    pub path: PathBuf,
    /// The canonical path of what is copied. It is elsewhere if `path` is a symlink.
    pub original: PathBuf,
    /// `share` names it, so it is copied even into a commit that lacks the folder around it.
    pub is_named: bool,
}

pub fn find(top: &Path, ignored: &[PathBuf], settings: &CheckoutSettings) -> Vec<Shared> {
    let named = Paths::patterns(&settings.share);
    let (mut found, mut candidates) = (Vec::new(), ignored.to_vec());
    while let Some(path) = candidates.pop() {
        let (name, full) = (path_name(path.as_os_str().as_bytes()), top.join(&path));
        let is_named = named.contains(&name);
        if is_named || (settings.setup.is_none() && holds_dependencies(&path, &full)) {
            // A link to a folder around the working tree would be copied without end.
            let original = full.canonicalize().ok().filter(|original| !top.starts_with(original));
            let original = original.filter(|original| original.is_dir() || original.is_file());
            found.extend(original.map(|original| Shared { path, original, is_named }));
        } else if settings.share.iter().any(|pattern| is_below(pattern, &name)) {
            let inside = fs::read_dir(&full).into_iter().flatten().flatten();
            candidates.extend(inside.map(|entry| path.join(entry.file_name())));
        }
    }
    found.sort_by(|one, other| one.path.cmp(&other.path));
    found.dedup_by(|inner, outer| inner.path.starts_with(&outer.path));
    found
}

/// A link that git does not ignore is one of the commit's files, so no copy can take its place.
pub fn refuse_links_to_originals(checkout: &Checkout) -> Result<()> {
    let dir = checkout.dir();
    for (name, _) in checkout.files().filter(|(name, _)| has_usual_name(Path::new(name))) {
        if dir.join(&name).canonicalize().is_ok_and(|real| real.is_dir() && !real.starts_with(&dir)) {
            refuse!(
                "{name} is a link that git does not ignore, so an installer in the checkout could empty its original",
                "add it to .gitignore with no slash at the end, and run ",
                command!("git rm --cached --ignore-unmatch --", name)
            );
        }
    }
    Ok(())
}

fn has_usual_name(path: &Path) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|name| path.ends_with(name))
}

/// The folder around it counts too: Rails tracks `vendor/.keep` and ignores `vendor/bundle`.
fn holds_dependencies(path: &Path, full: &Path) -> bool {
    !path.ends_with(BYTECODE) && full.is_dir() && (path.ancestors().take(2).any(has_usual_name) || is_venv(full))
}

fn is_below(pattern: &str, folder: &str) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    pattern.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}
