//! Where `.git` is read-only, the working tree's files are hashed into a temporary folder, so that they can be looked at.

use std::fs;

use anyhow::{Context, Result, bail};

use super::{Git, Repo};

pub(super) struct TemporaryObjects {
    dir: tempfile::TempDir,
    pub(super) objects: gix::odb::Handle,
    /// Why the repository's own folder takes no file.
    cause: std::io::Error,
}

impl Repo {
    /// From now on, if the repository takes no objects, captured files go to a temporary folder and trees to memory.
    pub(super) fn divert_objects_if_read_only(&self) -> Result<()> {
        if self.temporary.get().is_some() {
            return Ok(());
        }
        let own = self.common_dir.join("objects");
        // A sandbox can refuse what the folder's mode allows, so only a write tells.
        let Err(cause) = tempfile::tempfile_in(&own) else { return Ok(()) };
        let dir = tempfile::Builder::new().prefix("review-loop-objects").tempdir();
        let dir = dir.context("cannot make a temporary folder")?;
        let objects = gix::odb::at(dir.path(), self.gix.object_hash()).context("cannot open a temporary folder")?;
        fs::create_dir(dir.path().join("info"))?;
        fs::write(dir.path().join("info/alternates"), own.as_os_str().as_encoded_bytes())?;
        self.temporary.get_or_init(|| TemporaryObjects { dir, objects, cause });
        Ok(())
    }

    /// Has this `git` write the files that it hashes where they can be read from.
    pub(super) fn for_hashing(&self, git: Git) -> Git {
        match self.temporary.get() {
            Some(temporary) => git.env("GIT_OBJECT_DIRECTORY", temporary.dir.path()),
            None => git,
        }
    }

    /// Nothing that lasts, such as a commit or the index, may name an object that ends with this process.
    pub(super) fn require_lasting_objects(&self) -> Result<()> {
        match self.temporary.get() {
            Some(TemporaryObjects { cause, .. }) => bail!("cannot write to the repository's objects: {cause}"),
            None => Ok(()),
        }
    }
}
