//! The dependencies that were put into a checkout for tools, and that its next use leaves in place.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::tree::remove_with_empty_folders;
use super::{Checkout, manifest, remove};

const RECORD: &str = "installed.json";

/// Paths are from the top of the checkout.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installed {
    /// Copies of the working tree's.
    pub copied: Vec<OsString>,
    /// What `setup` made.
    pub made: Vec<OsString>,
    /// A fingerprint of the command and the files with which `setup` last succeeded.
    pub setup: Option<u64>,
    /// The size of `made`, which is measured once.
    pub made_bytes: u64,
    /// The size of everything.
    pub bytes: u64,
}

impl Installed {
    /// Nothing, if the record is damaged.
    pub(super) fn load(annex: &Path) -> Self {
        let bytes = manifest::read(&annex.join(RECORD), u32::MAX.into()).ok();
        bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.copied.iter().chain(&self.made).map(Path::new)
    }
}

impl Checkout {
    pub fn installed(&self) -> Installed {
        self.installed.clone().unwrap_or_default()
    }

    /// Records what is installed now, and removes what no longer is.
    pub fn set_installed(&mut self, new: Installed) -> Result<()> {
        let old = self.installed();
        for path in old.paths().filter(|path| new.paths().all(|kept| !kept.starts_with(path)) && self.is_free(path)) {
            remove_with_empty_folders(&self.dir(), path)?;
        }
        if new != old {
            remove(&self.tool_dir().join(RECORD))?;
            fs::write(self.tool_dir().join(RECORD), serde_json::to_vec(&new)?)?;
        }
        // The user may ignore a folder by a rule that is in no commit, and linters skip what git ignores.
        let mut rules = Vec::new();
        for path in new.copied.iter().map(|path| path.as_bytes()).filter(|path| !path.contains(&b'\n')) {
            rules.push(b'/');
            for byte in path {
                rules.extend(b"\\*?[ ".contains(byte).then_some(b'\\').into_iter().chain([*byte]));
            }
            rules.push(b'\n');
        }
        fs::write(self.dir().join(".git/info/exclude"), rules)?;
        self.installed = Some(new);
        Ok(())
    }

    /// Whether writing at this path from the top changes no tracked file, and passes through no symlink.
    pub fn is_free(&self, path: &Path) -> bool {
        let is_no_folder = |parent: PathBuf| parent.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
        path.components().all(|part| matches!(part, std::path::Component::Normal(_)))
            && !self.has_folder(path)
            && !self.trees.iter().any(|tree| tree.has_file(&self.dir().join(path)))
            && !path.ancestors().skip(1).any(|parent| is_no_folder(self.dir().join(parent)))
    }
}
