//! Finds a submodule's objects, and tells whether its working tree has edits.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use gix::bstr::ByteSlice;

use super::{Git, Oid, Repo, TreeEntry, path_name};

/// The name and path of each submodule that the `.gitmodules` in `dir` lists.
pub fn listed(dir: &Path) -> Vec<(PathBuf, PathBuf)> {
    if dir.join(".gitmodules").is_file() { read_list(Git::in_dir(dir).isolated(), ".gitmodules") } else { Vec::new() }
}

/// The paths of the submodules that a tree has, and lists in its `.gitmodules`.
pub fn in_tree(repo: &Repo, tree: Oid) -> Result<Vec<String>> {
    let Some(list) = repo.file_at(tree, ".gitmodules")? else { return Ok(Vec::new()) };
    let mut names = Vec::new();
    for (_, path) in read_list(repo.git().stdin(repo.blob(list)?), "-") {
        let path = path.as_os_str().as_bytes();
        names.extend(repo.entry_at(tree, path)?.filter(TreeEntry::is_submodule).map(|_| path_name(path)));
    }
    Ok(names)
}

fn read_list(git: Git, file: &str) -> Vec<(PathBuf, PathBuf)> {
    let ask = ["config", "-z", "--no-includes", "--file", file, "--get-regexp", r"^submodule\..*\.path$"];
    let listing = git.args(ask).run().unwrap_or_default();
    // The file comes from the change under review, and must not lead out of the repository.
    let inside = |bytes: &[u8]| {
        let path = PathBuf::from(OsStr::from_bytes(bytes));
        (!bytes.is_empty() && path.components().all(|part| matches!(part, Component::Normal(_)))).then_some(path)
    };
    let read = |setting: &[u8]| {
        let (key, path) = setting.split_once_str("\n")?;
        Some((inside(key.strip_prefix(b"submodule.")?.strip_suffix(b".path")?)?, inside(path)?))
    };
    listing.split_str("\0").filter_map(read).collect()
}

/// The git directory that has `commit`, for the submodule at `path` of the files in `dir`. It is that of the user's
/// own checkout of it, `original`, or one that git keeps under the superproject's `common_dir`.
pub fn find(dir: &Path, common_dir: &Path, path: &Path, original: Option<PathBuf>, commit: Oid) -> Option<PathBuf> {
    let with_commit = |place: PathBuf| {
        let repo = gix::open_opts(place, gix::open::Options::isolated()).ok()?;
        (repo.object_hash() == commit.kind() && repo.has_object(commit))
            .then(|| repo.common_dir().canonicalize().ok())?
    };
    original.and_then(with_commit).or_else(|| {
        let (name, _) = listed(dir).into_iter().find(|(_, listed)| listed == path)?;
        with_commit(common_dir.join("modules").join(name))
    })
}

/// Whether the submodule in `dir` holds anything but `commit` and ignored files. An empty folder holds nothing else.
pub fn has_edits(dir: &Path, commit: Oid) -> Result<bool> {
    if !dir.join(".git").exists() {
        return Ok(dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()));
    }
    let status =
        ["--no-optional-locks", "status", "--porcelain=v2", "--branch", "-unormal", "--ignore-submodules=none"];
    let Some(status) = Git::in_dir(dir).elsewhere().args(status).stdout_if_ok()? else { return Ok(true) };
    Ok(!status.starts_with(&format!("# branch.oid {commit}")) || status.lines().any(|line| !line.starts_with('#')))
}
