//! Frozen checkouts: a snapshot's files outside the user's repository, kept between rounds as a cache.
//!
//! Each has two git directories that borrow the user's objects and none of their refs. Ours, beside the files,
//! updates them and tells whether they were touched. The child's, among them, is made anew for every use.

use std::fs::{self, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gix::bstr::ByteSlice;

use super::{Git, Oid, Repo, path_name};

pub(super) const FROZEN_KEY: &str = "reviewLoop.frozen";

/// Makes the checkouts of one repository. Unlike [`Repo`], it can go to another thread.
#[derive(Debug, Clone)]
pub struct Checkouts {
    home: PathBuf,
    common_dir: PathBuf,
    hash: gix::hash::Kind,
}

/// Ours alone until it is dropped.
#[derive(Debug)]
pub struct Checkout {
    slot: PathBuf,
    _lock: File,
}

impl Repo {
    pub fn checkouts(&self) -> Result<Checkouts> {
        let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let user = rustix::process::geteuid().as_raw();
        let fallback = std::env::temp_dir().join(format!("git-review-loop-{user}"));
        for root in cache.map(|cache| cache.join("git-review-loop")).into_iter().chain([fallback]) {
            let is_inside = self.top().is_some_and(|top| root.starts_with(top));
            let home = root.join(self.key());
            if !is_inside
                && fs::DirBuilder::new().recursive(true).mode(0o700).create(&home).is_ok()
                && root.metadata().is_ok_and(|about| about.uid() == user)
                && rustix::fs::access(&home, rustix::fs::Access::WRITE_OK).is_ok()
            {
                let home = home.canonicalize()?;
                return Ok(Checkouts { home, common_dir: self.common_dir.clone(), hash: self.gix.object_hash() });
            }
        }
        bail!("found no writable folder outside the repository for a frozen checkout; set XDG_CACHE_HOME to one")
    }
}

impl Checkouts {
    /// A checkout of `commit`. The same `user` gets the same folder again, and with it its ignored build files.
    pub fn freeze(&self, user: &str, commit: Oid) -> Result<Checkout> {
        let checkout = self.reserve(user)?;
        if !checkout.slot.join("git/index").exists() || self.update(&checkout, commit).is_err() {
            remove(&checkout.slot)?;
            self.update(&checkout, commit).context("cannot make a frozen checkout")?;
        }
        Ok(checkout)
    }

    /// A message without this machine's path to the checkouts, so that it can be recorded.
    pub fn without_home(&self, message: &str) -> String {
        message.replace(&*self.home.to_string_lossy(), "<cache>")
    }

    fn reserve(&self, user: &str) -> Result<Checkout> {
        let user = user.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        for number in 1.. {
            let lock = File::create(self.home.join(format!("{user}.{number}.lock")))
                .context("cannot lock a frozen checkout")?;
            match lock.try_lock() {
                Ok(()) => return Ok(Checkout { slot: self.home.join(format!("{user}.{number}")), _lock: lock }),
                Err(fs::TryLockError::WouldBlock) => {}
                Err(fs::TryLockError::Error(error)) => return Err(error).context("cannot lock a frozen checkout"),
            }
        }
        bail!("every frozen checkout is in use")
    }

    fn update(&self, checkout: &Checkout, commit: Oid) -> Result<()> {
        let (ours, theirs) = (checkout.slot.join("git"), checkout.dir().join(".git"));
        remove(&theirs)?;
        fs::create_dir_all(checkout.dir())?;
        self.write_git_dir(&ours, commit)?;
        checkout.git().args(["read-tree", "-u", "--reset", &commit.to_string()]).run()?;
        checkout.git().args(["clean", "-ffdq"]).run()?;
        self.write_git_dir(&theirs, commit)?;
        // Git replaces an index and never writes into one, so a link is as good as a copy.
        fs::hard_link(ours.join("index"), theirs.join("index"))
            .or_else(|_| fs::copy(ours.join("index"), theirs.join("index")).map(drop))?;
        Ok(())
    }

    fn write_git_dir(&self, dir: &Path, commit: Oid) -> Result<()> {
        for folder in ["objects/info", "refs", "info"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        let config = format!(
            "[core]\nrepositoryformatversion = 1\nbare = false\nhooksPath = /dev/null\nexcludesFile = /dev/null\n\
             fsmonitor = false\nalternateRefsCommand = true\n[extensions]\nobjectFormat = {}\n[reviewLoop]\nfrozen = true\n",
            self.hash
        );
        fs::write(dir.join("config"), config)?;
        fs::write(dir.join("HEAD"), format!("{commit}\n"))?;
        fs::write(
            dir.join("objects/info/alternates"),
            [self.common_dir.join("objects").as_os_str().as_encoded_bytes(), b"\n"].concat(),
        )?;
        // The files are the blobs, byte for byte, whatever the change's own attributes say.
        fs::write(dir.join("info/attributes"), "* -text -filter -ident -working-tree-encoding !eol !diff\n")?;
        match fs::read(self.common_dir.join("shallow")) {
            Ok(boundary) => Ok(fs::write(dir.join("shallow"), boundary)?),
            Err(_) => remove(&dir.join("shallow")),
        }
    }
}

impl Checkout {
    pub fn dir(&self) -> PathBuf {
        self.slot.join("tree")
    }

    /// The tracked files that are no longer as the snapshot has them.
    pub fn touched(&self) -> Result<Vec<String>> {
        let listing = self.git().args(["diff", "--name-only", "-z", "--no-renames", "--ignore-submodules"]).run()?;
        Ok(listing.split_str("\0").filter(|path| !path.is_empty()).map(path_name).collect())
    }

    fn git(&self) -> Git {
        Git::in_dir(&self.dir()).isolated().env("GIT_DIR", self.slot.join("git")).env("GIT_WORK_TREE", self.dir())
    }
}

fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(about) if about.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.with_context(|| format!("cannot remove {}", path.display()))
}
