//! Compares a checkout with its manifest, in one pass over the files.
//!
//! Git would need two (`diff-files` and `clean`). It also compares times by the second, and so reads every file
//! again that was written in the same second as the index.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;
use gix::index::Entry;
use gix::index::entry::Mode;
use gix::index::entry::stat::Time;
use gix::objs::Kind;
use rustix::fs::{AtFlags, Stat, fstat, statat};

use super::cache::is_usable;
use super::manifest::Manifest;
use super::walk;

#[derive(Default)]
pub struct CheckoutStatus<'m> {
    /// Files that are missing, or whose size or times differ from the manifest.
    pub maybe_modified: Vec<&'m Entry>,
    /// What the snapshot does not hold, and what stands in the place of a folder.
    pub untracked: Vec<PathBuf>,
}

struct Folder<'m> {
    path: PathBuf,
    /// The length of its path in the manifest, with the slash.
    prefix: usize,
    /// At any depth.
    files: &'m [Entry],
}

/// Goes down level by level, so that it never looks through a symlink. `for_tools` is set in a checkout for checks
/// and linters. There each submodule is checked out and compared by itself; elsewhere its folder must be empty.
pub fn compare<'m>(dir: &Path, manifest: &'m Manifest, for_tools: bool) -> Result<CheckoutStatus<'m>> {
    ensure!(dir.symlink_metadata().is_ok_and(|metadata| is_usable(&metadata)), "its folder is gone");
    let top = Folder { path: dir.to_owned(), prefix: 0, files: manifest.index.entries() };
    let mut all = CheckoutStatus::default();
    let shares = walk::descend(vec![top], |folder, found: &mut CheckoutStatus<'m>, deeper| {
        let is_submodule = folder.prefix > 0 && folder.files.is_empty();
        if !(is_submodule && for_tools) {
            found.look_into(folder, manifest, for_tools, deeper);
        }
    });
    for share in shares {
        all.maybe_modified.extend(share.maybe_modified);
        all.untracked.extend(share.untracked);
    }
    Ok(all)
}

impl<'m> CheckoutStatus<'m> {
    fn look_into(
        &mut self,
        folder: &Folder<'m>,
        manifest: &'m Manifest,
        for_tools: bool,
        deeper: &mut Vec<Folder<'m>>,
    ) {
        let rest = |file: &Entry| &file.path(&manifest.index).as_bytes()[folder.prefix..];
        let opened = File::open(&folder.path).ok();
        let is_unchanged = |file: &Entry| {
            let metadata = opened.as_ref().and_then(|dir| statat(dir, rest(file), AtFlags::SYMLINK_NOFOLLOW).ok());
            metadata.is_some_and(|metadata| is_as_written(file, &metadata, manifest))
        };
        // A folder of files alone need not be listed if no name has come or gone since the last of them was written.
        let newest = folder.files.iter().map(|file| file.stat.ctime).max();
        // A checkout for tools may keep an older untracked folder here, which shows in the link count.
        if folder.files.iter().all(|file| file.mode != Mode::COMMIT && !rest(file).contains(&b'/'))
            && opened
                .as_ref()
                .and_then(|dir| fstat(dir).ok())
                .is_some_and(|metadata| Some(ctime(&metadata)) <= newest && (!for_tools || metadata.st_nlink == 2))
            && folder.files.iter().all(is_unchanged)
        {
            return;
        }

        let mut expected: HashMap<&[u8], &'m [Entry]> = HashMap::new();
        let mut files = folder.files;
        while let Some(first) = files.first().map(rest) {
            let (name, count) = match first.find_byte(b'/') {
                Some(end) => (&first[..end], files.partition_point(|file| rest(file).starts_with(&first[..=end]))),
                None => (first, 1),
            };
            expected.insert(name, &files[..count]);
            files = &files[count..];
        }

        for found in fs::read_dir(&folder.path).into_iter().flatten().flatten() {
            let name = found.file_name();
            let Some(files) = expected.remove(name.as_bytes()) else {
                self.untracked.extend((folder.prefix > 0 || name != ".git").then(|| found.path()));
                continue;
            };
            let is_leaf = rest(&files[0]).len() == name.len();
            if is_leaf && files[0].mode != Mode::COMMIT {
                self.maybe_modified.extend((!is_unchanged(&files[0])).then_some(&files[0]));
            } else if found.metadata().is_ok_and(|metadata| is_usable(&metadata)) {
                // A submodule is an empty folder.
                let files = if is_leaf { &[] } else { files };
                deeper.push(Folder { path: found.path(), prefix: folder.prefix + name.len() + 1, files });
            } else {
                self.untracked.push(found.path());
                self.maybe_modified.extend(files);
            }
        }
        self.maybe_modified.extend(expected.into_values().flatten());
    }
}

/// No program can set a ctime, and every change moves it.
fn ctime(metadata: &Stat) -> Time {
    Time { secs: metadata.st_ctime as u32, nsecs: metadata.st_ctime_nsec as u32 }
}

fn is_as_written(file: &Entry, metadata: &Stat, manifest: &Manifest) -> bool {
    let stat = &file.stat;
    stat.ctime < manifest.written
        && stat.ctime == ctime(metadata)
        && stat.mtime == Time { secs: metadata.st_mtime as u32, nsecs: metadata.st_mtime_nsec as u32 }
        && (stat.ino, stat.size) == (metadata.st_ino as u32, metadata.st_size as u32)
}

/// Whether the file has the content and the mode that the manifest gives it.
pub fn is_intact(dir: &Path, manifest: &Manifest, file: &Entry) -> bool {
    let path = dir.join(OsStr::from_bytes(file.path(&manifest.index)));
    let id = || {
        let metadata = path.symlink_metadata().ok()?;
        if file.mode == Mode::SYMLINK {
            return gix::objs::compute_hash(file.id.kind(), Kind::Blob, path.read_link().ok()?.as_os_str().as_bytes())
                .ok();
        }
        if !metadata.is_file() || (metadata.mode() & 0o100 != 0) != (file.mode == Mode::FILE_EXECUTABLE) {
            return None;
        }
        let (mut content, mut progress) = (fs::File::open(&path).ok()?, gix::progress::Discard);
        let never = AtomicBool::new(false);
        gix::objs::compute_stream_hash(file.id.kind(), Kind::Blob, &mut content, metadata.len(), &mut progress, &never)
            .ok()
    };
    file.mode == Mode::COMMIT || id() == Some(file.id)
}
