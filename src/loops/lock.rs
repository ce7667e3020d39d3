//! One round at a time for each loop of a clone, and one start at a time for each branch.
//!
//! A lock saves reviews that would be paid for twice; the record is right without it. The system drops it
//! when its holder ends, however that happens.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Loop, nesting};
use crate::error::refuse;
use crate::git::Repo;
use crate::hint::tool;

/// Held until it is dropped.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.0.set_len(0);
    }
}

/// Takes the lock, or gives None if another process holds it.
fn take(path: &Path) -> Result<Option<Lock>> {
    let open = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::options().create(true).append(true).open(path)
    };
    let mut file = open().with_context(|| format!("cannot write {}", path.display()))?;
    // `is_running` holds the lock for an instant, so one failed try proves nothing.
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
pub(super) fn for_starting(repo: &Repo, branch: &str, worktree: Option<&str>) -> Result<Lock> {
    let name = format!("{}.start", repo.hash(worktree.unwrap_or(branch).as_bytes()).to_hex_with_len(12));
    let Some(lock) = take(&repo.own_dir().join("runs").join(name))? else {
        refuse!("another command is starting a loop on {branch}", "see that loop with ", tool!(Status))
    };
    Ok(lock)
}

/// One of the files that tell of this loop's running round.
pub fn run_file(current: &Loop<'_>, extension: &str) -> PathBuf {
    current.repo.own_dir().join("runs").join(format!("{}.{extension}", current.id()))
}

pub fn for_round(current: &mut Loop<'_>) -> Result<Lock> {
    nesting::refuse_inside_child(current.repo)?;
    let Some(lock) = take(&run_file(current, "lock"))? else {
        refuse!("a round is already running on this loop", "run ", tool!(Wait), ", or stop it with ", tool!(Cancel))
    };
    current.refresh()?;
    Ok(lock)
}

pub fn is_running(current: &Loop<'_>) -> bool {
    File::open(run_file(current, "lock"))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// The process that holds the lock.
pub fn runner(current: &Loop<'_>) -> Option<u32> {
    fs::read_to_string(run_file(current, "lock")).ok()?.parse().ok().filter(|_| is_running(current))
}
