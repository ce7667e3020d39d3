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
    /// Files that are missing, or whose times do not vouch for them.
    pub suspects: Vec<&'m Entry>,
    /// What the snapshot does not hold, and what stands in the place of a folder.
    pub strays: Vec<PathBuf>,
}

struct Folder<'m> {
    path: PathBuf,
    /// The length of its path in the manifest, with the slash.
    prefix: usize,
    /// At any depth.
    files: &'m [Entry],
}

/// Goes down level by level, so that it never looks through a symlink. A checkout for tools has a manifest of its
/// own for each submodule, and in any other they are empty.
pub fn survey<'m>(dir: &Path, manifest: &'m Manifest, for_tools: bool) -> Result<CheckoutStatus<'m>> {
    ensure!(dir.symlink_metadata().is_ok_and(|about| is_usable(&about)), "its folder is gone");
    let top = Folder { path: dir.to_owned(), prefix: 0, files: manifest.index.entries() };
    let mut all = CheckoutStatus::default();
    let shares = walk::descend(vec![top], |folder, found: &mut CheckoutStatus<'m>, deeper| {
        let is_submodule = folder.prefix > 0 && folder.files.is_empty();
        if !(is_submodule && for_tools) {
            found.look_into(folder, manifest, for_tools, deeper);
        }
    });
    for share in shares {
        all.suspects.extend(share.suspects);
        all.strays.extend(share.strays);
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
        let is_vouched_for = |file: &Entry| {
            let about = opened.as_ref().and_then(|dir| statat(dir, rest(file), AtFlags::SYMLINK_NOFOLLOW).ok());
            about.is_some_and(|about| is_as_written(file, &about, manifest))
        };
        // A folder of files alone need not be listed if no name has come or gone since the last of them was written.
        let newest = folder.files.iter().map(|file| file.stat.ctime).max();
        // Where strays are kept, one can be older than that. Only a folder can be kept, and it adds to the link count.
        if folder.files.iter().all(|file| file.mode != Mode::COMMIT && !rest(file).contains(&b'/'))
            && opened
                .as_ref()
                .and_then(|dir| fstat(dir).ok())
                .is_some_and(|about| Some(ctime(&about)) <= newest && (!for_tools || about.st_nlink == 2))
            && folder.files.iter().all(is_vouched_for)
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
                self.strays.extend((folder.prefix > 0 || name != ".git").then(|| found.path()));
                continue;
            };
            let is_leaf = rest(&files[0]).len() == name.len();
            if is_leaf && files[0].mode != Mode::COMMIT {
                self.suspects.extend((!is_vouched_for(&files[0])).then_some(&files[0]));
            } else if found.metadata().is_ok_and(|about| is_usable(&about)) {
                // A submodule is an empty folder.
                let files = if is_leaf { &[] } else { files };
                deeper.push(Folder { path: found.path(), prefix: folder.prefix + name.len() + 1, files });
            } else {
                self.strays.push(found.path());
                self.suspects.extend(files);
            }
        }
        self.suspects.extend(expected.into_values().flatten());
    }
}

/// No program can set a ctime, and every change moves it.
fn ctime(about: &Stat) -> Time {
    Time { secs: about.st_ctime as u32, nsecs: about.st_ctime_nsec as u32 }
}

fn is_as_written(file: &Entry, about: &Stat, manifest: &Manifest) -> bool {
    let stat = &file.stat;
    stat.ctime < manifest.written
        && stat.ctime == ctime(about)
        && stat.mtime == Time { secs: about.st_mtime as u32, nsecs: about.st_mtime_nsec as u32 }
        && (stat.ino, stat.size) == (about.st_ino as u32, about.st_size as u32)
}

/// By its content and mode.
pub fn is_intact(dir: &Path, manifest: &Manifest, file: &Entry) -> bool {
    let path = dir.join(OsStr::from_bytes(file.path(&manifest.index)));
    let id = || {
        let about = path.symlink_metadata().ok()?;
        if file.mode == Mode::SYMLINK {
            return gix::objs::compute_hash(file.id.kind(), Kind::Blob, path.read_link().ok()?.as_os_str().as_bytes())
                .ok();
        }
        if !about.is_file() || (about.mode() & 0o100 != 0) != (file.mode == Mode::FILE_EXECUTABLE) {
            return None;
        }
        let (mut content, mut progress) = (fs::File::open(&path).ok()?, gix::progress::Discard);
        let never = AtomicBool::new(false);
        gix::objs::compute_stream_hash(file.id.kind(), Kind::Blob, &mut content, about.len(), &mut progress, &never)
            .ok()
    };
    file.mode == Mode::COMMIT || id() == Some(file.id)
}
