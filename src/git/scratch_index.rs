//! Has git hash files into a throw-away index, so that filters, line ends and modes are git's own.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail};
use gix::bstr::{BString, ByteSlice};

use super::{Git, Oid, Repo, TreeEntry, hooks, submodules};

type Files = Vec<(BString, Option<TreeEntry>)>;

struct ScratchIndex {
    git: Git,
    _dir: tempfile::TempDir,
}

impl ScratchIndex {
    fn holding<'a>(repo: &Repo, entries: impl Iterator<Item = (&'a BString, TreeEntry)>) -> Result<Self> {
        let dir =
            tempfile::Builder::new().prefix("review-loop-index").tempdir().context("cannot make a temporary folder")?;
        let mut git = repo.for_hashing(hooks::git_without_hooks(repo)?).env("GIT_INDEX_FILE", dir.path().join("index"));
        let off = ["splitIndex", "fsmonitor", "untrackedCache", "sparseCheckout", "safecrlf", "ignoreStat"];
        for key in off {
            git = git.args(["-c", &format!("core.{key}=false")]);
        }
        let entries: Vec<u8> = entries.flat_map(|(path, entry)| entry.index_info(path)).collect();
        if !entries.is_empty() {
            git.clone().args(["update-index", "-z", "--index-info"]).stdin(entries).run()?;
        }
        Ok(Self { git, _dir: dir })
    }

    fn entries(self) -> Result<Files> {
        let listing = self.git.args(["ls-files", "--stage", "-z"]).run()?;
        let entries = listing.split_str("\0").filter_map(|line| line.split_once_str("\t")).map(|(info, path)| {
            let mut fields = info.split_str(" ");
            Ok((path.into(), TreeEntry::parse(fields.next().unwrap_or_default(), fields.next().unwrap_or_default())?))
        });
        entries.collect()
    }
}

/// Each file comes with its entry in the user's index: git keeps its mode and line ends in some set-ups.
/// `staged` gives the tree of that index.
pub(super) fn hash_files(repo: &Repo, files: &Files, staged: impl FnOnce() -> Result<Oid>) -> Result<Files> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let attributes = if is_sparse(repo) { absent_attributes(repo, files, staged()?)? } else { Vec::new() };
    let known = files.iter().chain(&attributes).filter_map(|(path, entry)| Some((path, (*entry)?)));
    let index = ScratchIndex::holding(repo, known)?;
    let paths: Vec<u8> = files.iter().flat_map(|(path, _)| [path.as_slice(), b"\0"].concat()).collect();
    index.git.clone().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).stdin(paths).run()?;
    let mut hashed = index.entries()?;
    hashed.retain(|file| !attributes.contains(file));
    Ok(hashed)
}

/// Whether a file or a submodule has edits that taking a snapshot does not see. `tree` is the index with the
/// changes that it does see.
pub fn has_overlooked_edits(repo: &Repo, tree: Oid) -> Result<bool> {
    let (top, listing) = (repo.require_top()?, index_listing(repo)?);
    for (info, path) in listing.split_str("\0").filter_map(|line| line.split_once_str("\t")) {
        if info.get(2..).is_some_and(|info| info.starts_with(b"160000"))
            && let Some(link) = repo.entry_at(tree, path)?.filter(TreeEntry::is_submodule)
            && submodules::has_edits(&top.join(OsStr::from_bytes(path)), link.id)?
        {
            return Ok(true);
        }
    }
    let overlooked = overlooked_in(repo, &listing)?;
    // Git refuses to hash what is no file any more.
    Ok(!hash_files(repo, &overlooked, || Ok(tree)).is_ok_and(|hashed| hashed == overlooked))
}

/// The index's files that are marked `assume-unchanged` or `skip-worktree`, but not by a sparse checkout.
pub fn overlooked_files(repo: &Repo) -> Result<Files> {
    overlooked_in(repo, &index_listing(repo)?)
}

fn index_listing(repo: &Repo) -> Result<Vec<u8>> {
    repo.git().args(["ls-files", "-v", "-s", "-z", "--sparse"]).run()
}

fn overlooked_in(repo: &Repo, listing: &[u8]) -> Result<Files> {
    let (top, mut overlooked) = (repo.require_top()?, Vec::new());
    for (info, path) in listing.split_str("\0").filter_map(|line| line.split_once_str("\t")) {
        let [tag @ (b"h" | b"s" | b"S"), mode, id, _] = info.split_str(" ").collect::<Vec<_>>()[..] else {
            continue;
        };
        let is_left_out =
            tag != b"h" && is_sparse(repo) && top.join(OsStr::from_bytes(path)).symlink_metadata().is_err();
        let entry = TreeEntry::parse(mode, id)?.filter(|entry| !entry.is_tree() && !entry.is_submodule());
        overlooked.extend((entry.is_some() && !is_left_out).then(|| (path.into(), entry)));
    }
    Ok(overlooked)
}

/// Git reads from the index those attributes that a sparse checkout leaves out.
fn absent_attributes(repo: &Repo, files: &Files, staged: Oid) -> Result<Files> {
    let mut folders = BTreeSet::from([&b""[..]]);
    for (path, _) in files {
        folders.extend(path.find_iter("/").map(|slash| &path.as_slice()[..=slash]));
    }
    let mut absent = Vec::new();
    for path in folders.into_iter().map(|folder| [folder, b".gitattributes"].concat()) {
        if repo.require_top()?.join(OsStr::from_bytes(&path)).symlink_metadata().is_err()
            && let Some(entry) = repo.entry_at(staged, &path)?.filter(|entry| !entry.is_tree())
        {
            absent.push((path.into(), Some(entry)));
        }
    }
    Ok(absent)
}

fn is_sparse(repo: &Repo) -> bool {
    repo.config_is_true("core.sparseCheckout")
}

/// Those of the paths that `git add` leaves alone, as they are outside the sparse checkout.
pub(super) fn outside_sparse_checkout(repo: &Repo, paths: &[&BString]) -> Result<HashSet<BString>> {
    if paths.is_empty() || !is_sparse(repo) {
        return Ok(HashSet::new());
    }
    // `git sparse-checkout check-rules` came with 2.41. `git rm` spares the same paths, with code 1 if it spares all.
    let anything = TreeEntry::file(repo.hash(b""));
    let index = ScratchIndex::holding(repo, paths.iter().map(|&path| (path, anything)))?;
    let git = index.git.clone().args(["-c", "core.sparseCheckout=true", "-c", "index.sparse=false"]);
    let git = git.args(["-c", "sparse.expectFilesOutsideOfPatterns=true"]);
    let removal = git.args(["rm", "--cached", "-r", "--force", "--quiet", "."]).output()?;
    if !matches!(removal.status.code(), Some(0 | 1)) {
        bail!("git rm failed: {}", String::from_utf8_lossy(&removal.stderr).trim());
    }
    Ok(index.entries()?.into_iter().map(|(path, _)| path).collect())
}
