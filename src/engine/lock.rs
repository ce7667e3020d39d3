//! One round at a time for each loop of a clone, and one start at a time for each branch.
//!
//! A lock saves reviews that would be paid for twice; the record is right without it. The system drops it
//! when its holder ends, however that happens.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Loop, guard};
use crate::git::Repo;
use crate::hint::tool;
use crate::model::refuse;

/// Held until it is dropped.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.0.set_len(0);
    }
}

/// None if another process holds it.
fn take(path: &Path) -> Result<Option<Lock>> {
    let open = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::options().create(true).append(true).open(path)
    };
    let mut file = open().with_context(|| format!("cannot write {}", path.display()))?;
    // `is_running` holds a lock for an instant.
    for _ in 0..20 {
        match file.try_lock() {
            Ok(()) => {
                file.set_len(0)?;
                write!(file, "{}", std::process::id())?;
                return Ok(Some(Lock(file)));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            Err(TryLockError::Error(error)) => return Err(error).context(format!("cannot lock {}", path.display())),
        }
    }
    Ok(None)
}

/// To hold from the search for a branch's loops until its new one is recorded.
pub(super) fn for_starting(repo: &Repo, branch: &str) -> Result<Lock> {
    let name = format!("{}.start", repo.hash(branch.as_bytes()).to_hex_with_len(12));
    let Some(lock) = take(&repo.own_dir().join("runs").join(name))? else {
        refuse!("another command is starting a loop on {branch}", "see that loop with ", tool!(Status))
    };
    Ok(lock)
}

impl Loop<'_> {
    /// One of the files that tell of this loop's running round.
    pub fn run_file(&self, extension: &str) -> PathBuf {
        self.repo.own_dir().join("runs").join(format!("{}.{extension}", self.id()))
    }

    pub fn lock(&mut self) -> Result<Lock> {
        guard::refuse_inside_child(self.repo)?;
        let Some(lock) = take(&self.run_file("lock"))? else {
            refuse!("a round is already running on this loop", "run ", tool!(Wait), ", or stop it with ", tool!(Cancel))
        };
        self.refresh()?;
        Ok(lock)
    }

    pub fn is_running(&self) -> bool {
        File::open(self.run_file("lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// The process that holds the lock.
    pub fn runner(&self) -> Option<u32> {
        fs::read_to_string(self.run_file("lock")).ok()?.parse().ok().filter(|_| self.is_running())
    }
}
