//! Keeps copies of dependency folders up to date.
//!
//! They are real copies, since `npm ci` empties a folder through a symlink, and a write goes through a hard link.
//! A record holds one fingerprint for each file, of its stat data on both sides. A file is copied again if that
//! differs, which also repairs whatever a tool did to the copy.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::relocate::{Relocation, holds_paths};
use crate::git::{make_folder, remove, walk};
use crate::process;
use crate::util::fingerprint;

/// A larger file is a program, not a script.
const LARGEST_SCRIPT: u64 = 1 << 20;
pub const BYTECODE: &str = "__pycache__";

struct Copier<'a> {
    relocation: &'a Relocation,
    /// Of the relocation, as a copy is only right for one.
    salt: u64,
    known: HashSet<u64>,
    /// When the record was written. A file from the same tick of the clock can change again and keep its times.
    recorded: (i64, i64),
}

#[derive(Default)]
struct Copied {
    fingerprints: Vec<u64>,
    bytes: u64,
    is_changed: bool,
    error: Option<anyhow::Error>,
}

/// Makes the second of each pair a copy of the first, and returns their size.
pub fn update(pairs: &[(PathBuf, PathBuf)], relocation: &Relocation, record: &Path) -> Result<u64> {
    let about = record.symlink_metadata().ok().filter(Metadata::is_file);
    let bytes = about.as_ref().and_then(|_| fs::read(record).ok()).unwrap_or_default();
    let copier = Copier {
        relocation,
        salt: fingerprint(relocation),
        known: bytes.as_chunks().0.iter().map(|chunk| u64::from_le_bytes(*chunk)).collect(),
        recorded: about.map_or((0, 0), |about| (about.mtime(), about.mtime_nsec())),
    };
    let (mut outermost, mut folders) = (Copied::default(), Vec::new());
    for (from, to) in pairs {
        fs::create_dir_all(to.with_file_name(""))?;
        let about = from.symlink_metadata().with_context(|| format!("cannot read {}", from.display()))?;
        copier.entry(
            || (from.clone(), to.clone()),
            &about,
            to.symlink_metadata().ok(),
            &mut outermost,
            &mut folders,
        )?;
    }
    let mut shares = walk::descend(folders, |(from, to), copied: &mut Copied, deeper| {
        if copied.error.is_none() {
            copied.error = copier.folder(from, to, copied, deeper).err();
        }
    });
    shares.push(outermost);
    if let Some(error) = shares.iter_mut().find_map(|share| share.error.take()) {
        return Err(error);
    }
    if shares.iter().any(|share| share.is_changed) {
        let all = shares.iter().flat_map(|share| &share.fingerprints);
        remove(record)?;
        fs::write(record, all.flat_map(|fingerprint| fingerprint.to_le_bytes()).collect::<Vec<_>>())?;
    }
    Ok(shares.iter().map(|share| share.bytes).sum())
}

impl Copier<'_> {
    fn folder(&self, from: &Path, to: &Path, copied: &mut Copied, deeper: &mut Vec<(PathBuf, PathBuf)>) -> Result<()> {
        ensure!(!process::interrupted(), "interrupted");
        let mut copies = list(to).with_context(|| format!("cannot read {}", to.display()))?;
        let mut is_rewritten = false;
        for (name, about) in list(from).with_context(|| format!("cannot read {}", from.display()))? {
            let paths = || (from.join(&name), to.join(&name));
            is_rewritten |= self.entry(paths, &about, copies.remove(&name), copied, deeper)?;
        }
        if is_rewritten {
            remove(&to.join(BYTECODE))?;
        }
        copies.keys().try_for_each(|extra| remove(&to.join(extra)))
    }

    /// Whether a file was written.
    fn entry(
        &self,
        paths: impl Fn() -> (PathBuf, PathBuf),
        original: &Metadata,
        copy: Option<Metadata>,
        copied: &mut Copied,
        deeper: &mut Vec<(PathBuf, PathBuf)>,
    ) -> Result<bool> {
        copied.bytes += walk::on_disk(original);
        if original.is_dir() {
            let (from, to) = paths();
            if !copy.is_some_and(|copy| copy.is_dir() && copy.mode() & 0o700 == 0o700) {
                make_folder(&to)?;
            }
            deeper.push((from, to));
            return Ok(false);
        }
        let ctime = |about: &Metadata| (about.ctime(), about.ctime_nsec());
        let stamp = |about: &Metadata| (about.ino(), about.len(), ctime(about));
        let of_both = |copy: &Metadata| fingerprint((self.salt, stamp(original), stamp(copy)));
        let vouched = copy.filter(|copy| ctime(copy) < self.recorded).map(|copy| of_both(&copy));
        if let Some(known) = vouched.filter(|both| self.known.contains(both)) {
            copied.fingerprints.push(known);
            return Ok(false);
        }
        let (from, to) = paths();
        remove(&to)?;
        self.write(&from, &to, original).with_context(|| format!("cannot copy {}", from.display()))?;
        copied.fingerprints.push(of_both(&to.symlink_metadata()?));
        copied.is_changed = true;
        Ok(true)
    }

    fn write(&self, from: &Path, to: &Path, original: &Metadata) -> io::Result<()> {
        if original.is_symlink() {
            return symlink(self.relocation.link(&from.read_link()?, &from.with_file_name(""), to), to);
        }
        if original.len() <= LARGEST_SCRIPT && holds_paths(from) {
            let text = fs::read(from)?;
            if !text.contains(&0) {
                fs::write(to, self.relocation.text(&text))?;
                return fs::set_permissions(to, original.permissions());
            }
        }
        // This shares the blocks where the file system can. The copy is dated now, so that a build cache takes a
        // dependency that was swapped for an older one as changed.
        fs::copy(from, to).map(drop)
    }
}

/// The files, folders and symlinks in a folder, but for caches of the project's own code. Each side keeps its own.
fn list(folder: &Path) -> io::Result<HashMap<OsString, Metadata>> {
    let is_node_modules = folder.ends_with("node_modules");
    let is_cache = |name: &OsStr| {
        name == BYTECODE || (is_node_modules && [".cache", ".vite", ".tmp"].iter().any(|it| name == *it))
    };
    let mut entries = HashMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        match entry.metadata() {
            Ok(about) if !is_cache(&name) && (about.is_file() || about.is_dir() || about.is_symlink()) => {
                entries.insert(name, about);
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            Ok(_) | Err(_) => {}
        }
    }
    Ok(entries)
}
