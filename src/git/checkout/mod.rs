//! Frozen checkouts: a snapshot's files outside the user's repository, kept between rounds as a cache.
//!
//! Nothing in the cache is trusted. Each use starts with a survey of the files against their manifest, removes
//! whatever the snapshot does not hold, ignored files too, and makes a new git directory, which borrows the user's
//! objects and none of their refs. Git writes the files, as it knows which paths are unsafe.

mod cache;
mod manifest;
mod survey;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use gix::bstr::{BString, ByteSlice};

use self::cache::{Cache, Slot, remove};
use self::manifest::Manifest;
use super::promisor::Promisor;
use super::{Entry, Git, Oid, Repo, path_name};

pub(super) const FROZEN_KEY: &str = "reviewLoop.frozen";
/// In a slot, beside the manifest.
const FILES: &str = "tree";

/// Makes the checkouts of one repository. Unlike [`Repo`], it can go to another thread.
#[derive(Debug, Clone)]
pub struct Checkouts {
    cache: Cache,
    key: String,
    common_dir: PathBuf,
    promisor: Option<Promisor>,
}

/// Ours alone until it is dropped.
pub struct Checkout {
    slot: Slot,
    manifest: Manifest,
    /// The last survey found nothing to remove.
    is_tidy: Cell<bool>,
}

impl Repo {
    pub fn checkouts(&self) -> Result<Checkouts> {
        let (cache, common_dir) = (Cache::open(self)?, self.common_dir.clone());
        Ok(Checkouts { cache, key: self.key(), common_dir, promisor: self.promisor() })
    }
}

impl Checkouts {
    /// The files of `commit` and no others. The same `user` gets the same folder again, so little is written.
    pub fn freeze(&self, user: &str, commit: Oid) -> Result<Checkout> {
        let freeze = || {
            if let Some(promisor) = &self.promisor {
                promisor.fetch_files_of(commit)?;
            }
            let slot = self.cache.reserve(&self.key, user)?;
            let manifest = self.update(&slot, commit).or_else(|_| self.create(&slot, commit))?;
            manifest.lend_index(&slot.path, &slot.path.join(FILES).join(".git/index"))?;
            anyhow::Ok(Checkout { slot, manifest, is_tidy: Cell::new(false) })
        };
        freeze().context("cannot make a frozen checkout")
    }

    /// A message without this machine's path to the checkouts, so that it can be recorded.
    pub fn without_home(&self, message: &str) -> String {
        message.replace(&*self.cache.root.to_string_lossy(), "<cache>")
    }

    fn create(&self, slot: &Slot, commit: Oid) -> Result<Manifest> {
        slot.clear_but(&[])?;
        self.write_git_dir(slot, commit)?;
        writing_git(slot)?.args(["read-tree", "-u", "--reset", &commit.to_string()]).run()?;
        Manifest::adopt(&slot.path, commit, &scratch_index(slot))
    }

    /// Writes only the files that differ, and git never reads the whole index.
    fn update(&self, slot: &Slot, commit: Oid) -> Result<Manifest> {
        // One at a time: each holds a manifest twice over for a moment, and its survey uses every core anyway.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let dir = slot.path.join(FILES);
        let manifest = Manifest::load(&slot.path, commit.kind())?;
        slot.clear_but(&[&[FILES], manifest::FILES].concat())?;
        let found = survey::survey(&dir, &manifest)?;
        // Strays go first: one may be a symlink in the place of a folder.
        found.strays.iter().try_for_each(|stray| remove(stray))?;
        self.write_git_dir(slot, commit)?;

        let mut edits: BTreeMap<_, _> = found.suspects.iter().map(|file| manifest.describe(file)).collect();
        edits.extend(differences(slot, manifest.commit, commit)?);
        let mut wanted = Vec::new();
        for (path, entry) in &edits {
            if manifest.holds(path) {
                remove_with_empty_folders(&dir, path)?;
            }
            wanted.extend(entry.iter().flat_map(|entry| entry.index_info(path)));
        }
        let scratch = (!wanted.is_empty()).then(|| scratch_index(slot));
        if scratch.is_some() {
            git(slot).args(["update-index", "-z", "--index-info"]).stdin(wanted).run()?;
            writing_git(slot)?.args(["checkout-index", "--all", "--force", "--index"]).run()?;
        }
        manifest.amend(&slot.path, commit, &edits, scratch.as_deref())
    }

    fn write_git_dir(&self, slot: &Slot, commit: Oid) -> Result<()> {
        let dir = slot.path.join(FILES).join(".git");
        remove(&dir)?;
        for folder in ["objects/info", "refs", "info"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        let config = format!(
            "[core]\nrepositoryformatversion = 1\nbare = false\nhooksPath = /dev/null\nexcludesFile = /dev/null\n\
             fsmonitor = false\nalternateRefsCommand = true\n[extensions]\nobjectFormat = {}\n[reviewLoop]\nfrozen = true\n",
            commit.kind()
        );
        fs::write(dir.join("config"), config)?;
        fs::write(dir.join("HEAD"), format!("{commit}\n"))?;
        let objects = self.common_dir.join("objects");
        fs::write(dir.join("objects/info/alternates"), [objects.as_os_str().as_bytes(), b"\n"].concat())?;
        // The files are the blobs, byte for byte, whatever the change's own attributes say.
        fs::write(dir.join("info/attributes"), "* -text -filter -ident -working-tree-encoding !eol !diff\n")?;
        if let Ok(boundary) = fs::read(self.common_dir.join("shallow")) {
            fs::write(dir.join("shallow"), boundary)?;
        }
        Ok(())
    }
}

impl Checkout {
    pub fn dir(&self) -> PathBuf {
        self.slot.path.join(FILES)
    }

    /// The tracked files that are no longer as the snapshot has them.
    pub fn touched(&self) -> Result<Vec<String>> {
        let dir = self.dir();
        let found = survey::survey(&dir, &self.manifest)?;
        self.is_tidy.set(found.strays.is_empty());
        let touched = found.suspects.iter().filter(|file| !survey::is_intact(&dir, &self.manifest, file));
        let mut names: Vec<String> = touched.map(|file| path_name(file.path(&self.manifest.index))).collect();
        names.sort();
        Ok(names)
    }
}

impl Drop for Checkout {
    /// What a child built would escape the cache's limit. The next use deals with whatever fails here.
    fn drop(&mut self) {
        if !self.is_tidy.get()
            && let Ok(found) = survey::survey(&self.dir(), &self.manifest)
        {
            found.strays.iter().for_each(|stray| _ = remove(stray));
        }
        _ = remove(&self.dir().join(".git"));
    }
}

fn scratch_index(slot: &Slot) -> PathBuf {
    slot.path.join(FILES).join(".git/written")
}

fn git(slot: &Slot) -> Git {
    let dir = slot.path.join(FILES);
    let git = Git::in_dir(&dir).isolated().env("GIT_DIR", dir.join(".git")).env("GIT_WORK_TREE", &dir);
    git.env("GIT_INDEX_FILE", scratch_index(slot))
}

/// It shares our lock: if we are killed, nobody gets the slot while git still writes to it.
fn writing_git(slot: &Slot) -> Result<Git> {
    Ok(git(slot).holding(slot.lock.try_clone()?).args(["-c", &format!("checkout.workers={}", survey::threads())]))
}

/// What each path that differs is to become.
fn differences(slot: &Slot, old: Oid, new: Oid) -> Result<Vec<(BString, Option<Entry>)>> {
    if old == new {
        return Ok(Vec::new());
    }
    let diff = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
    let listing = git(slot).args(diff).args([old.to_string(), new.to_string()]).run()?;
    let fields: Vec<&[u8]> = listing.split_str("\0").collect();
    let difference = |pair: &[&[u8]]| match pair[0].split_str(" ").collect::<Vec<_>>()[..] {
        [_, mode, _, id, _] => Ok((pair[1].into(), Entry::parse(mode, id)?)),
        _ => bail!("cannot read this line of git diff-tree: {}", pair[0].as_bstr()),
    };
    fields.chunks_exact(2).map(difference).collect()
}

fn remove_with_empty_folders(dir: &Path, path: &[u8]) -> Result<()> {
    let file = dir.join(OsStr::from_bytes(path));
    remove(&file)?;
    for folder in file.ancestors().skip(1).take_while(|folder| *folder != dir) {
        if fs::remove_dir(folder).is_err() && folder.exists() {
            break;
        }
    }
    Ok(())
}
