//! Frozen checkouts: a snapshot's files outside the user's repository, kept between rounds as a cache.
//!
//! Each use compares the files with their manifest, removes whatever the snapshot does not hold, and
//! makes a new git directory, which borrows the user's objects and none of their refs. Git writes the files, as it
//! knows which paths are unsafe. A checkout for tools also has submodules, and keeps dependencies and build output.

mod cache;
mod installed;
mod leftovers;
mod manifest;
mod status;
mod tree;
pub mod walk;

use std::cell::RefCell;
use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::index::entry::Mode;

use super::partial_clone::PromisorRemotes;
use super::{Oid, Repo, ignored, partial_clone, path_name, submodules};
use crate::util::fingerprint;
use cache::{Cache, Slot, clear_but};
pub use cache::{make_folder, remove};
pub use installed::Installed;
use leftovers::Keep;
use tree::{Location, Tree};

pub(super) const FROZEN_KEY: &str = "reviewLoop.frozen";
/// In a slot, beside the manifest.
const FILES: &str = "tree";
/// In a slot for tools: records, and whatever else they keep outside the tree.
const TOOL_DIR: &str = "annex";

/// Makes the checkouts of one repository. Unlike [`Repo`], it can go to another thread.
#[derive(Debug, Clone)]
pub struct Checkouts {
    cache: Cache,
    key: String,
    common_dir: PathBuf,
    top: Option<PathBuf>,
    excludes: Vec<PathBuf>,
    promisor: Option<PromisorRemotes>,
}

/// A checkout that is locked against other commands until it is dropped.
pub struct Checkout {
    slot: Slot,
    /// The snapshot's, and then those of its submodules.
    trees: Vec<Tree>,
    /// None unless it is for tools.
    installed: Option<Installed>,
    /// The untracked paths that the last call of `touched` found, so that `drop` need not look again.
    untracked: RefCell<Option<Vec<PathBuf>>>,
}

pub fn checkouts(repo: &Repo) -> Result<Checkouts> {
    let (cache, common_dir, top) = (Cache::open(repo)?, repo.common_dir.clone(), repo.top.clone());
    Ok(Checkouts {
        cache,
        key: repo.key(),
        common_dir,
        top,
        excludes: ignored::excludes(repo),
        promisor: partial_clone::remotes_to_ask(repo),
    })
}

impl Checkouts {
    /// The files of `commit` and no others. The same `user` gets the same folder again, so little is written.
    pub fn check_out(&self, user: &str, commit: Oid) -> Result<Checkout> {
        self.open(user, commit, false).context("cannot make a frozen checkout")
    }

    /// The same, with submodules, and with what `user` installed or built there before.
    pub fn check_out_for_tools(&self, user: &str, commit: Oid) -> Result<Checkout> {
        self.open(user, commit, true).context("cannot make a frozen checkout")
    }

    /// A message without this machine's path to the checkouts, so that it can be recorded.
    pub fn without_home(&self, message: &str) -> String {
        message.replace(&*self.cache.root.to_string_lossy(), "<cache>")
    }

    fn open(&self, user: &str, commit: Oid, for_tools: bool) -> Result<Checkout> {
        if let Some(promisor) = &self.promisor {
            promisor.fetch_files_of(commit)?;
        }
        let slot = self.cache.reserve(&self.key, user)?;
        let installed = for_tools.then(|| Installed::load(&slot.path.join(TOOL_DIR)));
        let mut checkout = Checkout { slot, trees: Vec::new(), installed, untracked: RefCell::default() };
        self.reset(&mut checkout, commit)?;
        Ok(checkout)
    }

    /// Makes the tracked files those of `commit`.
    pub fn reset(&self, checkout: &mut Checkout, commit: Oid) -> Result<()> {
        let (dir, annex) = (checkout.dir(), checkout.tool_dir());
        let Checkout { slot, trees, installed, untracked } = checkout;
        trees.clear();
        untracked.take();
        let paths: Option<HashSet<PathBuf>> =
            installed.as_ref().map(|installed| installed.paths().map(|path| dir.join(path)).collect());
        let keep = paths.as_ref().map(|installed| Keep { installed, excludes: &self.excludes });

        let location = Location { dir: dir.clone(), records: slot.path.clone(), common_dir: self.common_dir.clone() };
        let tool_dirs: &[&str] = if keep.is_some() { &[TOOL_DIR] } else { &[] };
        clear_but(&slot.path, &[&[FILES], manifest::FILES, tool_dirs].concat())?;
        let updated = location.update(slot, commit, keep.as_ref());
        let manifest = updated.inspect(|_| log::debug!("reused {} for {commit}", dir.display())).or_else(|error| {
            log::debug!("making {} anew for {commit}: {error:#}", dir.display());
            installed.iter_mut().for_each(|installed| *installed = Installed::default());
            location.create(slot, commit)
        })?;
        trees.push(location.holding(manifest)?);
        let Some(keep) = keep else { return Ok(()) };

        make_folder(&annex)?;
        let mut next = 0;
        while let Some(parent) = trees.get(next) {
            let mut children = Vec::new();
            for link in parent.manifest.index.entries().iter().filter(|file| file.mode == Mode::COMMIT) {
                let (path, outer) = (parent.path_of(link), &parent.location);
                let folder = outer.dir.join(path);
                let from_top = folder.strip_prefix(&dir)?;
                let original = self.top.as_ref().map(|top| top.join(from_top));
                let Some(common_dir) = submodules::find(&outer.dir, &outer.common_dir, path, original, link.id) else {
                    clear_but(&folder, &[])?;
                    continue;
                };
                let records = annex.join(format!("submodule-{:x}", fingerprint(from_top)));
                make_folder(&records)?;
                let location = Location { dir: folder.clone(), records, common_dir };
                let manifest = location.update(slot, link.id, Some(&keep)).or_else(|_| location.create(slot, link.id));
                match manifest {
                    Ok(manifest) => children.push(location.holding(manifest)?),
                    // A partial clone can have the commit and lack its files.
                    Err(_) => clear_but(&folder, &[])?,
                }
            }
            trees.extend(children);
            next += 1;
        }
        Ok(())
    }
}

impl Checkout {
    pub fn dir(&self) -> PathBuf {
        self.slot.path.join(FILES)
    }

    /// A folder outside the tree that lasts as long as a checkout for tools does.
    pub fn tool_dir(&self) -> PathBuf {
        self.slot.path.join(TOOL_DIR)
    }

    /// A folder for build output that belongs outside the tree. It counts toward the cache's limit.
    pub fn build_dir(&self) -> PathBuf {
        self.tool_dir().join("build")
    }

    /// Every tracked file's name and id, those in submodules too.
    pub fn files(&self) -> impl Iterator<Item = (String, Oid)> {
        self.trees
            .iter()
            .flat_map(|tree| tree.manifest.index.entries().iter().map(|file| (self.name(tree, file), file.id)))
    }

    /// Whether this path from the top is a folder of the snapshot, or of a submodule that is checked out.
    pub fn has_folder(&self, path: &Path) -> bool {
        self.trees.iter().any(|tree| tree.has_folder(&self.dir().join(path)))
    }

    /// The tracked files that are no longer as the snapshot has them.
    pub fn modified_files(&self) -> Result<Vec<String>> {
        let (mut names, mut untracked) = (Vec::new(), Vec::new());
        for tree in &self.trees {
            let found = tree.status(self.installed.is_some())?;
            let is_touched = |file: &&&gix::index::Entry| !status::is_intact(&tree.location.dir, &tree.manifest, file);
            names.extend(found.maybe_modified.iter().filter(is_touched).map(|file| self.name(tree, file)));
            untracked.extend(found.untracked);
        }
        self.untracked.replace(Some(untracked));
        names.sort();
        Ok(names)
    }

    /// The outermost untracked files and folders, as absolute paths.
    pub fn untracked(&self) -> Result<Vec<PathBuf>> {
        let mut untracked = Vec::new();
        for tree in &self.trees {
            untracked.extend(tree.status(self.installed.is_some())?.untracked);
        }
        Ok(untracked)
    }

    fn name(&self, tree: &Tree, file: &gix::index::Entry) -> String {
        let submodule = tree.location.dir.strip_prefix(self.dir()).unwrap_or(Path::new(""));
        path_name(submodule.join(tree.path_of(file)).as_os_str().as_bytes())
    }
}

impl Drop for Checkout {
    /// What a child built is counted or removed, or it would escape the cache's limit. The next use deals with
    /// whatever fails here.
    fn drop(&mut self) {
        let mut untracked = self.untracked.take().or_else(|| self.untracked().ok()).unwrap_or_default();
        match &self.installed {
            None => untracked.iter().for_each(|path| _ = remove(path)),
            Some(installed) => {
                let measured: HashSet<PathBuf> = installed.paths().map(|path| self.dir().join(path)).collect();
                untracked.retain(|path| !measured.contains(path));
                let built = walk::disk_usage(untracked.into_iter().chain([self.build_dir()]));
                let submodules =
                    self.trees.iter().skip(1).filter_map(|tree| manifest::last_use(&tree.location.records));
                let submodules: u64 = submodules.map(|(_, bytes)| bytes).sum();
                _ = manifest::count_untracked(&self.slot.path, installed.bytes + built + submodules);
            }
        }
        // A child may have put a symlink in the place of a folder.
        for Tree { location, .. } in &self.trees {
            if location.dir.canonicalize().is_ok_and(|real| real == location.dir) {
                _ = remove(&location.dir.join(".git"));
            }
        }
    }
}
