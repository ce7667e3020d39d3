//! The only place that knows gix or runs `git`.
//!
//! gix reads refs, and reads and writes objects. `git` runs where matching it exactly is the point.

pub mod address;
pub mod branches;
pub mod checkout;
mod command;
pub mod detached;
pub mod diff;
pub mod excluded_files;
pub mod file_edits;
pub mod history;
mod hooks;
pub mod ignored;
mod left_out;
pub mod move_worktree;
mod objects;
pub mod other_worktrees;
pub mod partial_clone;
pub mod patch;
pub mod pathspec;
pub mod pull;
pub mod reflog;
mod refs;
pub mod remotes;
pub mod replay;
pub mod scratch_index;
pub mod signatures;
pub mod staging;
pub mod submodules;
pub mod symlinks;
mod temporary_objects;
#[cfg(test)]
mod tests;
mod text;
pub mod transfer;
pub mod worktree;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

pub use branches::Branch;
pub use checkout::{Checkout, Checkouts};
pub use checkout::{Installed, make_folder};
pub use checkout::{remove, walk};
pub use command::Git;
pub use diff::{Changed, path_name};
pub use excluded_files::ExcludedFiles;
pub use file_edits::{FileEdit, paths_in_checkout};
pub use gix::ObjectId as Oid;
pub use hooks::OUTGOING;
pub use objects::{Commit, TreeEntry};
pub use patch::Patch;
pub use reflog::Reflog;
pub use refs::Ref;
pub use staging::WorktreeState;
pub use transfer::Pushed;
pub use worktree::CapturedTree;

use crate::error::refuse;
use crate::hint::command;

pub struct Repo {
    gix: gix::Repository,
    /// gix has no reftable store, so `git` reads the refs of such a repository.
    reftable: bool,
    /// Objects of a push that `pre-receive` has yet to accept.
    quarantine: Option<gix::odb::Handle>,
    temporary: OnceCell<temporary_objects::TemporaryObjects>,
    opened_at: SystemTime,
    /// The results of replays, which never reach the disk.
    scratch: RefCell<HashMap<Oid, (gix::objs::Kind, Vec<u8>)>>,
    /// The remotes that promise what a partial clone lacks.
    promisors: Vec<String>,
    /// Whether a partial clone may fetch an object that it lacks.
    may_fetch: Cell<bool>,
    top: Option<PathBuf>,
    common_dir: PathBuf,
}

impl Repo {
    /// Opens the repository that git would find from the current directory.
    pub fn discover() -> Result<Self> {
        Self::open(&std::env::current_dir().context("cannot read the current directory")?)
    }

    /// Opens the repository that git would find from this directory.
    pub fn open(here: &Path) -> Result<Self> {
        // A replaced object would let one clone approve content that no other sees.
        let options = |options: gix::open::Options, _| options.config_overrides(["core.useReplaceRefs=false"]);
        let found =
            gix::ThreadSafeRepository::discover_with_environment_overrides_opts(here, Default::default(), options);
        // gix misreads a `GIT_DIR` such as `.`, which is what a hook that receives a push is given.
        let found = found.or_else(|error| match lone_git_dir() {
            Some(dir) => gix::ThreadSafeRepository::open_opts(dir, options(Default::default(), gix::sec::Trust::Full))
                .map_err(|_| error),
            None => Err(error),
        });
        let mut gix = match found {
            Ok(found) => found.to_thread_local(),
            Err(error) => {
                let cause = match Git::in_dir(here).args(["rev-parse", "--git-dir"]).run() {
                    Err(git_error) if git_error.to_string().contains("not a git repository") => {
                        refuse!(
                            "not a git repository",
                            "run this inside a repository, or make one with ",
                            command!("git init")
                        )
                    }
                    Err(git_error) => git_error.to_string(),
                    Ok(_) => error.to_string(),
                };
                refuse!("cannot open the repository: {cause}", "see what ", command!("git status"), " says of it")
            }
        };
        gix.object_cache_size_if_unset(4 << 20);
        let config = gix.config_snapshot();
        let is_promisor = |remote: &String| config.boolean(format!("remote.{remote}.promisor").as_str()) == Some(true);
        let mut promisors: Vec<String> =
            gix.remote_names().iter().map(ToString::to_string).filter(is_promisor).collect();
        promisors.extend(config.string("extensions.partialClone").map(|remote| remote.to_string()));
        promisors.dedup();
        let quarantine = std::env::var_os("GIT_QUARANTINE_PATH").map(|dir| gix::odb::at(dir, gix.object_hash()));
        Ok(Self {
            reftable: config.string("extensions.refStorage").is_some_and(|storage| storage.starts_with(b"reftable")),
            quarantine: quarantine.transpose().context("cannot open the pushed objects")?,
            temporary: OnceCell::new(),
            opened_at: SystemTime::now(),
            scratch: RefCell::default(),
            promisors,
            may_fetch: Cell::new(true),
            top: top_of(&gix, here)?,
            common_dir: canonical(gix.common_dir())?,
            gix,
        })
    }

    /// The top of the working tree; none in a bare repository, or in one that is receiving a push.
    pub fn top(&self) -> Option<&Path> {
        self.top.as_deref()
    }

    pub fn require_top(&self) -> Result<&Path> {
        match self.top() {
            Some(top) => Ok(top),
            None => refuse!("this needs a working tree, and the repository is bare", "run it in a clone"),
        }
    }

    /// Where this clone keeps its config and its locks.
    pub fn own_dir(&self) -> PathBuf {
        self.common_dir.join("review-loop")
    }

    /// Names this clone on this machine without giving away its path.
    pub fn key(&self) -> String {
        self.hash(self.common_dir.as_os_str().as_encoded_bytes()).to_hex_with_len(16).to_string()
    }

    pub fn is_frozen_checkout(&self) -> bool {
        self.config_is_true(checkout::FROZEN_KEY)
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub fn is_partial(&self) -> bool {
        !self.promisors.is_empty()
    }

    /// From now on a missing object is an error, where a partial clone would fetch it.
    pub fn stay_offline(&self) {
        self.may_fetch.set(false);
    }

    /// Does this as if after [`stay_offline`](Self::stay_offline).
    pub fn offline<T>(&self, work: impl FnOnce() -> T) -> T {
        let may_fetch = self.may_fetch.replace(false);
        let result = work();
        self.may_fetch.set(may_fetch);
        result
    }

    /// Whether a file of the working tree was written while this command ran.
    pub fn was_written_meanwhile(&self, path: &[u8]) -> bool {
        let file = self.top().and_then(|top| top.join(OsString::from_vec(path.to_vec())).symlink_metadata().ok());
        file.and_then(|file| file.modified().ok()).is_some_and(|written| written > self.opened_at)
    }

    /// The user's name and address, as git would put them on a commit.
    pub fn identity(&self) -> (String, String) {
        let find = |variable: &str, key: &str, fallback: &str| {
            let found = std::env::var(variable).ok().or_else(|| self.config(key)).unwrap_or_default();
            let found = found.replace(['<', '>', '\n', '\0'], "").trim().to_owned();
            if found.is_empty() { fallback.to_owned() } else { found }
        };
        (find("GIT_AUTHOR_NAME", "user.name", "unknown"), find("GIT_AUTHOR_EMAIL", "user.email", "unknown@invalid"))
    }

    /// `git`, run at the top of this repository.
    pub fn git(&self) -> Git {
        let mut git = Git::in_dir(self.top().unwrap_or(&self.common_dir)).env("GIT_NO_REPLACE_OBJECTS", "1");
        // Git exports these to hooks as relative paths, which a change of directory would break.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            if let Some(path) = std::env::var_os(name).and_then(|path| std::path::absolute(path).ok()) {
                git = git.env(name, path);
            }
        }
        git
    }

    /// A path as the user typed it, from the top of the repository. The top itself is the empty string.
    pub fn path_from_top(&self, typed: &Path) -> Result<String> {
        let top = self.require_top()?;
        let mut path = PathBuf::new();
        for part in std::env::current_dir()?.join(typed).components() {
            if part == std::path::Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        // The path may reach the repository through a symlink, but one inside it is a file like any other.
        let through = path.ancestors().filter(|dir| dir.canonicalize().is_ok_and(|dir| dir == top)).last();
        match through.and_then(|dir| path.strip_prefix(dir).ok()) {
            Some(inside) => Ok(path_name(inside.as_os_str().as_encoded_bytes())),
            None => {
                let typed = typed.display();
                refuse!("{typed} is outside the repository", "name a path inside it")
            }
        }
    }

    pub fn config(&self, key: &str) -> Option<String> {
        passed_setting(key).or_else(|| self.gix.config_snapshot().string(key).map(|value| value.to_string()))
    }

    pub fn config_is_true(&self, key: &str) -> bool {
        match passed_setting(key) {
            // `-c key` and `-c key=` arrive alike here, and nobody types the second.
            Some(value) => !["false", "no", "off", "0"].contains(&value.to_ascii_lowercase().as_str()),
            None => self.gix.config_snapshot().boolean(key).unwrap_or(false),
        }
    }

    /// The pager that git would start.
    pub fn pager(&self) -> Result<Option<String>> {
        self.git().args(["var", "GIT_PAGER"]).stdout_if_ok()
    }

    /// Through git, which knows `core.hooksPath` in all its forms.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let mut path = self.git().args(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).run()?;
        path.pop();
        Ok(OsString::from_vec(path).into())
    }
}

/// `GIT_DIR`, unless `GIT_WORK_TREE` comes with it.
fn lone_git_dir() -> Option<PathBuf> {
    let dir = std::env::var_os("GIT_DIR").filter(|_| std::env::var_os("GIT_WORK_TREE").is_none())?;
    Path::new(&dir).canonicalize().ok()
}

/// With `GIT_DIR` alone git takes the current directory for the working tree, where gix takes the one around it.
fn top_of(gix: &gix::Repository, here: &Path) -> Result<Option<PathBuf>> {
    // Hooks that receive a push run in the git directory, and what is checked out has no say in them.
    if lone_git_dir() == Some(canonical(here)?) {
        return Ok(None);
    }
    let (config, is_set) = (gix.config_snapshot(), |name| std::env::var_os(name).is_some());
    let is_here = is_set("GIT_DIR")
        && !is_set("GIT_WORK_TREE")
        && config.string("core.worktree").is_none()
        && config.boolean("core.bare") == Some(false)
        && !canonical(here)?.starts_with(canonical(gix.git_dir())?);
    if is_here { Some(here) } else { gix.workdir() }.map(canonical).transpose()
}

fn canonical(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a full hash. Stored state goes through here before it reaches git.
pub fn oid(hex: &str) -> Result<Oid> {
    Oid::from_hex(hex.as_bytes()).ok().with_context(|| format!("{hex:?} is not an object id"))
}

/// What `git -c` passed on, which gix does not read.
pub fn passed_setting(key: &str) -> Option<String> {
    let pairs = shlex::split(&std::env::var("GIT_CONFIG_PARAMETERS").ok()?)?;
    pairs.iter().rev().find_map(|pair| {
        let (name, value) = pair.split_once('=')?;
        name.eq_ignore_ascii_case(key).then(|| value.to_owned())
    })
}
