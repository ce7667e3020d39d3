//! The files of one commit in one folder of a slot: the snapshot's, or a submodule's.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail};
use gix::bstr::{BString, ByteSlice};

use super::cache::{Slot, clear_but, remove};
use super::leftovers::Keep;
use super::manifest::Manifest;
use super::status::CheckoutStatus;
use super::{leftovers, status, walk};
use crate::git::{Git, Oid, TreeEntry, hooks};

/// What each path is to become.
pub type Edits = BTreeMap<BString, Option<TreeEntry>>;

pub struct Tree {
    pub location: Location,
    pub manifest: Manifest,
}

pub struct Location {
    pub dir: PathBuf,
    /// The folder that holds the manifest.
    pub records: PathBuf,
    /// The user's git directory, which has the objects.
    pub common_dir: PathBuf,
}

impl Location {
    pub fn create(&self, slot: &Slot, commit: Oid) -> Result<Manifest> {
        clear_but(&self.records, &[])?;
        remove(&self.dir)?;
        self.write_git_dir(commit)?;
        self.writing_git(slot)?.args(["read-tree", "-u", "--reset", &commit.to_string()]).run()?;
        Manifest::adopt(&self.records, commit, &self.scratch_index())
    }

    /// Writes only the files that differ, and git never reads the whole index.
    pub fn update(&self, slot: &Slot, commit: Oid, keep: Option<&Keep<'_>>) -> Result<Manifest> {
        // One at a time: each holds a manifest twice over for a moment, and comparing the files uses every core anyway.
        static UPDATING: Mutex<()> = Mutex::new(());
        let _updating = UPDATING.lock();
        let manifest = Manifest::load(&self.records, commit.kind())?;
        let found = status::compare(&self.dir, &manifest, keep.is_some())?;
        self.write_git_dir(commit)?;
        let mut edits: Edits = found.maybe_modified.iter().map(|file| manifest.describe(file)).collect();
        edits.extend(self.differences(manifest.commit, commit)?);

        // Untracked paths go first: one may be a symlink in the place of a folder.
        let mut output = Vec::new();
        match keep {
            Some(keep) => output = leftovers::sort_out(&self.dir, found.untracked, &edits, keep)?,
            None => found.untracked.iter().try_for_each(|path| remove(path))?,
        }
        let mut wanted = Vec::new();
        for (path, entry) in &edits {
            if manifest.holds(path) {
                remove_with_empty_folders(&self.dir, Path::new(OsStr::from_bytes(path)))?;
            }
            wanted.extend(entry.iter().flat_map(|entry| entry.index_info(path)));
        }
        let scratch = (!wanted.is_empty()).then(|| self.scratch_index());
        if scratch.is_some() {
            self.git().args(["update-index", "-z", "--index-info"]).stdin(wanted).run()?;
            self.writing_git(slot)?.args(["checkout-index", "--all", "--force", "--index"]).run()?;
        }
        if let Some(keep) = keep {
            leftovers::remove_unless_ignored(self, &output, keep)?;
        }
        manifest.amend(&self.records, commit, &edits, scratch.as_deref())
    }

    fn write_git_dir(&self, commit: Oid) -> Result<()> {
        let dir = self.dir.join(".git");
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
        // Checks and reviewers run git here with the user's own config.
        for key in hooks::enabling_keys(Git::in_dir(&self.dir).elsewhere().env("GIT_DIR", &dir))? {
            self.git().args([OsStr::new("config"), &key, OsStr::new("false")]).run()?;
        }
        Ok(())
    }

    pub fn holding(self, manifest: Manifest) -> Result<Tree> {
        manifest.lend_index(&self.records, &self.dir.join(".git/index"))?;
        Ok(Tree { location: self, manifest })
    }

    fn scratch_index(&self) -> PathBuf {
        self.dir.join(".git/written")
    }

    pub fn git(&self) -> Git {
        let git = Git::in_dir(&self.dir).isolated().env("GIT_DIR", self.dir.join(".git"));
        git.env("GIT_WORK_TREE", &self.dir).env("GIT_INDEX_FILE", self.scratch_index())
    }

    /// It shares our lock: if we are killed, nobody gets the slot while git still writes to it.
    fn writing_git(&self, slot: &Slot) -> Result<Git> {
        Ok(self
            .git()
            .inherit_lock(slot.lock.try_clone()?)
            .args(["-c", &format!("checkout.workers={}", walk::threads())]))
    }

    fn differences(&self, old: Oid, new: Oid) -> Result<Edits> {
        if old == new {
            return Ok(Edits::new());
        }
        let diff = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
        let listing = self.git().args(diff).args([old.to_string(), new.to_string()]).run()?;
        let fields: Vec<&[u8]> = listing.split_str("\0").collect();
        let difference = |pair: &[&[u8]]| match pair[0].split_str(" ").collect::<Vec<_>>()[..] {
            [_, mode, _, id, _] => Ok((pair[1].into(), TreeEntry::parse(mode, id)?)),
            _ => bail!("cannot read this line of git diff-tree: {}", pair[0].as_bstr()),
        };
        fields.chunks_exact(2).map(difference).collect()
    }
}

impl Tree {
    pub fn status(&self, for_tools: bool) -> Result<CheckoutStatus<'_>> {
        status::compare(&self.location.dir, &self.manifest, for_tools)
    }

    pub fn path_of(&self, file: &gix::index::Entry) -> &Path {
        Path::new(OsStr::from_bytes(file.path(&self.manifest.index)))
    }

    /// Whether the commit has a file or a submodule at this absolute path.
    pub fn has_file(&self, path: &Path) -> bool {
        path.strip_prefix(&self.location.dir).is_ok_and(|name| self.manifest.holds(&name.as_os_str().as_bytes().into()))
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        path.strip_prefix(&self.location.dir).is_ok_and(|name| {
            let prefix = [name.as_os_str().as_bytes(), b"/"].concat();
            prefix == b"/" || self.manifest.index.prefixed_entries(prefix.as_bstr()).is_some()
        })
    }
}

pub fn remove_with_empty_folders(dir: &Path, path: &Path) -> Result<()> {
    let file = dir.join(path);
    remove(&file)?;
    for folder in file.ancestors().skip(1).take_while(|folder| *folder != dir) {
        if fs::remove_dir(folder).is_err() && folder.exists() {
            break;
        }
    }
    Ok(())
}
