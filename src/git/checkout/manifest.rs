//! What a checkout holds: a git index, with each file's times as it was written, and a checksum that ties the index
//! to a commit. Git itself does not notice a damaged index.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use gix::bstr::{BString, ByteSlice};
use gix::index::entry::stat::Time;
use gix::index::{self, State};
use serde::{Deserialize, Serialize};

use crate::git::{Oid, TreeEntry, oid};
use crate::util::fingerprint;

const INDEX: &str = "index";
const CHECKSUM: &str = "seal.json";
pub const FILES: &[&str] = &[INDEX, CHECKSUM];
/// The unit in which disks commonly hand out space.
const BLOCK: u64 = 4096;

pub struct Manifest {
    pub commit: Oid,
    pub index: State,
    /// By the file system's clock. A file that was written in the same tick can change again and keep its times.
    pub written: Time,
    index_digest: u64,
}

#[derive(Serialize, Deserialize)]
struct Checksum {
    commit: String,
    /// Of the commit and the index. It guards against damage, not forgery.
    digest: u64,
    /// The checkout's size on disk, estimated.
    bytes: u64,
}

/// When the checkout in a slot was last used, and its size.
pub fn last_use(slot: &Path) -> Option<(SystemTime, u64)> {
    let checksum = read_checksum(slot).ok()?;
    Some((slot.join(CHECKSUM).metadata().ok()?.modified().ok()?, checksum.bytes))
}

/// Adds to the size of the checkout in a slot, until its manifest is next written.
pub fn count_untracked(slot: &Path, bytes: u64) -> Result<()> {
    let checksum = read_checksum(slot)?;
    write_checksum(slot, &Checksum { bytes: checksum.bytes.saturating_add(bytes), ..checksum })
}

impl Manifest {
    pub fn load(slot: &Path, hash: gix::hash::Kind) -> Result<Self> {
        let (checksum, bytes) = (read_checksum(slot)?, read(&slot.join(INDEX), u32::MAX.into())?);
        let (commit, index_digest) = (oid(&checksum.commit)?, fingerprint(&bytes));
        ensure!(
            commit.kind() == hash && checksum.digest == fingerprint((commit, index_digest)),
            "the manifest is damaged"
        );
        Ok(Self { commit, index: decode(&bytes, hash)?, written: written(slot)?, index_digest })
    }

    /// From the index with which git checked out the whole of `commit`.
    pub fn adopt(slot: &Path, commit: Oid, index: &Path) -> Result<Self> {
        let bytes = fs::read(index)?;
        fs::rename(index, slot.join(INDEX))?;
        let index = decode(&bytes, commit.kind())?;
        Self { commit, index, written: written(slot)?, index_digest: fingerprint(&bytes) }.save_checksum(slot)
    }

    /// After these edits, of which git wrote the new files with the index `scratch`.
    pub fn amend(
        mut self,
        slot: &Path,
        commit: Oid,
        edits: &BTreeMap<BString, Option<TreeEntry>>,
        scratch: Option<&Path>,
    ) -> Result<Self> {
        self.commit = commit;
        if edits.is_empty() {
            return self.save_checksum(slot);
        }
        self.index.remove_entries(|_, path, _| edits.contains_key(path));
        if let Some(scratch) = scratch {
            let new = decode(&fs::read(scratch)?, commit.kind())?;
            // `git update-index` skips an unsafe path with a mere warning.
            ensure!(new.entries().len() == edits.values().flatten().count(), "git left out a file");
            for file in new.entries() {
                self.index.dangerously_push_entry(file.stat, file.id, file.flags, file.mode, file.path(&new));
            }
            self.index.sort_entries();
        }
        let (file, mut bytes) = (index::File::from_state(self.index, ""), Vec::new());
        // Checks read it too, and older libgit2 refuses an index without its hash.
        let options = index::write::Options { extensions: index::write::Extensions::None, skip_hash: false };
        file.write_to(&mut bytes, options)?;
        fs::remove_file(slot.join(INDEX))?;
        fs::write(slot.join(INDEX), &bytes)?;
        Self { commit, index: file.into(), written: written(slot)?, index_digest: fingerprint(&bytes) }
            .save_checksum(slot)
    }

    fn save_checksum(self, slot: &Path) -> Result<Self> {
        let files = self.index.entries();
        let folder = |file: &index::Entry| file.path(&self.index).rsplit_once_str("/").map(|(folder, _)| folder);
        let folders = files.chunk_by(|one, other| folder(one) == folder(other)).count() as u64;
        let blocks: u64 = files.iter().map(|file| u64::from(file.stat.size).div_ceil(BLOCK)).sum();
        let checksum = Checksum {
            commit: self.commit.to_string(),
            digest: fingerprint((self.commit, self.index_digest)),
            bytes: (blocks + folders) * BLOCK + slot.join(INDEX).metadata()?.len(),
        };
        write_checksum(slot, &checksum)?;
        Ok(self)
    }

    /// Git replaces an index and never writes into one, so a link is as good as a copy.
    pub fn lend_index(&self, slot: &Path, to: &Path) -> Result<()> {
        Ok(fs::hard_link(slot.join(INDEX), to).or_else(|_| fs::copy(slot.join(INDEX), to).map(drop))?)
    }

    pub fn holds(&self, path: &BString) -> bool {
        self.index.entry_by_path(path.as_bstr()).is_some()
    }

    pub fn describe(&self, file: &index::Entry) -> (BString, Option<TreeEntry>) {
        let entry = file.mode.to_tree_entry_mode().map(|mode| TreeEntry { kind: mode.kind(), id: file.id });
        (file.path(&self.index).to_owned(), entry)
    }
}

fn decode(bytes: &[u8], hash: gix::hash::Kind) -> Result<State> {
    let decoded = State::from_bytes(bytes, SystemTime::now().into(), hash, Default::default());
    Ok(decoded.context("cannot read the checkout's index")?.0)
}

fn written(slot: &Path) -> Result<Time> {
    let metadata = slot.join(INDEX).metadata()?;
    Ok(Time { secs: metadata.mtime() as u32, nsecs: metadata.mtime_nsec() as u32 })
}

/// Replaces it whole, so that whoever trims the cache does not find it empty.
fn write_checksum(slot: &Path, checksum: &Checksum) -> Result<()> {
    let draft = slot.join("seal.new");
    fs::write(&draft, serde_json::to_vec(checksum)?)?;
    Ok(fs::rename(draft, slot.join(CHECKSUM))?)
}

fn read_checksum(slot: &Path) -> Result<Checksum> {
    Ok(serde_json::from_slice(&read(&slot.join(CHECKSUM), BLOCK)?)?)
}

/// Only a plain file: opening a pipe would never end.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let metadata = path.symlink_metadata()?;
    ensure!(metadata.is_file() && metadata.len() <= limit, "{} is not what was written there", path.display());
    Ok(fs::read(path)?)
}
