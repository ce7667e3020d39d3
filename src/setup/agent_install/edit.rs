//! A change to one of an agent's files, worked out before anything is written.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::json::Settings;
use crate::error::{UserError, refuse};
use crate::setup::files::replace;

/// In each file that is wholly ours. The user takes the file over by deleting its line.
const MARK: &str = "Written by `git review-loop agent install`";

pub struct Edit {
    pub path: PathBuf,
    /// None where there is no file.
    before: Option<String>,
    after: Option<String>,
    /// The file has our name, but is the user's.
    pub is_kept: bool,
}

impl Edit {
    /// Writes or removes a file that is wholly ours.
    pub(super) fn own(path: PathBuf, text: Option<String>) -> Result<Self> {
        let before = read(&path)?;
        let is_kept = before.as_ref().is_some_and(|before| !before.contains(MARK));
        Ok(Self { path, after: if is_kept { before.clone() } else { text }, before, is_kept })
    }

    pub(super) fn settings(path: PathBuf, change: impl FnOnce(&mut Settings) -> Result<(), String>) -> Result<Self> {
        let before = read(&path)?;
        let refusal =
            |problem| UserError::new(format!("{} {problem}", path.display()), "correct it; nothing was changed");
        let mut settings = Settings::parse(before.as_deref().unwrap_or_default()).map_err(refusal)?;
        let was_empty = settings.is_empty();
        change(&mut settings).map_err(refusal)?;
        let after = match (was_empty, settings.is_empty()) {
            (true, true) => before.clone(),
            (false, true) if !path.is_symlink() => None,
            (_, _) => Some(settings.into_text()),
        };
        Ok(Self { path, before, after, is_kept: false })
    }

    /// What it does to the file, if anything.
    pub fn verb(&self) -> Option<&'static str> {
        match (&self.before, &self.after) {
            (before, after) if before == after => None,
            (None, _) => Some("created"),
            (_, None) => Some("removed"),
            (Some(_), Some(_)) => Some("updated"),
        }
    }

    /// Folders inside `root` that a removal leaves empty go too.
    pub(super) fn apply(&self, root: &Path) -> Result<()> {
        let path = &self.path;
        let done = match (&self.before, &self.after) {
            (before, after) if before == after => Ok(()),
            (_, Some(text)) => replace(path, text),
            (_, None) => fs::remove_file(path).map(|()| {
                _ = path.ancestors().skip(1).take_while(|dir| *dir != root).try_for_each(fs::remove_dir);
            }),
        };
        done.with_context(|| format!("cannot write {}", path.display()))
    }
}

fn read(path: &Path) -> Result<Option<String>> {
    let name = path.display();
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            refuse!("{name} is not UTF-8", "save it as UTF-8; nothing was changed")
        }
        Err(error) => refuse!("cannot read {name}: {error}", "make it a readable file; nothing was changed"),
    }
}
