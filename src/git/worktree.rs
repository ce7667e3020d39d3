//! The tree that `git add -A` would give, made without writing the user's index.
//!
//! `git status` says what differs, and git hashes just those files into a throw-away index. So filters, line
//! ends and modes are git's own, and the cost is that of `git status`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, bail};
use gix::bstr::{BString, ByteSlice};
use gix::objs::tree::EntryMode;

use super::{Entry, Oid, Repo, oid, path_name};
use crate::model::{CandidateMode, LeftOut, Omission, Paths, refuse, some_of};

const LARGE: u64 = 5_000_000;
const SECRETS: &[&str] = &[
    ".env",
    ".env.*",
    ".envrc",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "*.keystore",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    "credentials.json",
];
const EXAMPLES: &[&str] = &[".example", ".sample", ".template", ".dist"];

#[derive(Debug, Clone)]
pub struct Taken {
    pub tree: Oid,
    pub untracked: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// The working tree holds nothing else than `tree`, but for ignored and left-out files.
    pub is_whole_worktree: bool,
}

/// A line of `git status`.
struct Difference {
    path: BString,
    in_index: Option<Entry>,
    in_worktree: InWorktree,
}

#[derive(PartialEq)]
enum InWorktree {
    AsInIndex,
    Deleted,
    Changed,
    Untracked,
}

impl Repo {
    /// `head`, with the uncommitted changes that `mode` takes inside `owned`.
    pub fn take(&self, head: Option<Oid>, mode: CandidateMode, owned: &Paths, exclude: &Paths) -> Result<Taken> {
        let top = self.require_top()?;
        let tree = self.tree_of(head.unwrap_or(self.empty_tree()))?;
        let mut taken = Taken { tree, untracked: Vec::new(), left_out: Vec::new(), is_whole_worktree: true };
        let secrets = Paths::patterns(SECRETS);
        let (mut edits, mut to_hash) = (Vec::new(), Vec::new());
        for Difference { mut path, in_index, in_worktree } in self.differences()? {
            let is_repository = path.ends_with(b"/") && path.pop().is_some();
            let name = path_name(&path);
            let is_taken = mode != CandidateMode::Commits && owned.contains(&name);
            if in_worktree == InWorktree::Untracked && !owned.names(&name) {
                let why = if exclude.contains(&name) {
                    Some(Omission::Excluded)
                } else if is_repository {
                    Some(Omission::NestedRepository)
                } else {
                    omission(&secrets, &name, &top.join(OsStr::from_bytes(&path)))
                };
                if let Some(why) = why {
                    taken
                        .left_out
                        .extend((is_taken && mode == CandidateMode::Worktree).then_some(LeftOut { path: name, why }));
                    continue;
                }
            }
            taken.is_whole_worktree &=
                is_taken && (mode == CandidateMode::Worktree || in_worktree == InWorktree::AsInIndex);
            match (mode, in_worktree) {
                _ if !is_taken => {}
                (CandidateMode::Commits, _) | (CandidateMode::Staged, InWorktree::Untracked) => {}
                (CandidateMode::Staged, _) | (_, InWorktree::AsInIndex) => edits.push((path, in_index)),
                (CandidateMode::Worktree, InWorktree::Deleted) => edits.push((path, None)),
                (CandidateMode::Worktree, InWorktree::Changed) => to_hash.push((path, in_index)),
                (CandidateMode::Worktree, InWorktree::Untracked) => {
                    taken.untracked.push(name);
                    to_hash.push((path, None));
                }
            }
        }
        edits.extend(to_hash.iter().map(|(path, _)| (path.clone(), None)));
        edits.extend(self.hash_files(&to_hash)?);
        if !edits.is_empty() {
            taken.tree = self.edit_tree(tree, &edits)?;
        }
        Ok(taken)
    }

    fn differences(&self) -> Result<Vec<Difference>> {
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain=v2",
            "-z",
            "-uall",
            "--no-renames",
            "--ignore-submodules=dirty",
        ];
        let listing = self.git().args(status).run()?;
        let (mut differences, mut conflicts) = (Vec::new(), Vec::new());
        for line in listing.split_str("\0") {
            match line.splitn_str(9, " ").collect::<Vec<_>>()[..] {
                [b"1", &[_, worktree], _, _, mode, _, _, id, path] => differences.push(Difference {
                    path: path.into(),
                    in_index: entry(mode, id)?,
                    in_worktree: match worktree {
                        b'.' => InWorktree::AsInIndex,
                        b'D' => InWorktree::Deleted,
                        _ => InWorktree::Changed,
                    },
                }),
                [b"?", _, ..] => {
                    differences.push(Difference {
                        path: line[2..].into(),
                        in_index: None,
                        in_worktree: InWorktree::Untracked,
                    });
                }
                [b"u", ..] => conflicts.extend(line.splitn_str(11, " ").last().map(path_name)),
                [b"#", ..] | [b""] | [] => {}
                _ => bail!("cannot read this line of git status: {}", line.as_bstr()),
            }
        }
        if !conflicts.is_empty() {
            let files = some_of(&conflicts);
            refuse!("there are unresolved conflicts in {files}", "resolve them, or abort; `git status` shows how");
        }
        Ok(differences)
    }

    /// Each file's entry in the user's index goes in first: git keeps its mode and line ends in some set-ups.
    fn hash_files(&self, files: &[(BString, Option<Entry>)]) -> Result<Vec<(BString, Option<Entry>)>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let dir =
            tempfile::Builder::new().prefix("review-loop-index").tempdir().context("cannot make a temporary folder")?;
        let git = || {
            let plain =
                ["core.splitIndex", "core.fsmonitor", "core.untrackedCache", "core.sparseCheckout", "core.safecrlf"];
            let git =
                self.git().env("GIT_INDEX_FILE", dir.path().join("index")).args(["-c", "core.hooksPath=/dev/null"]);
            plain.iter().fold(git, |git, key| git.args(["-c", &format!("{key}=false")]))
        };
        let (mut known, mut paths) = (Vec::new(), Vec::new());
        for (path, in_index) in files {
            if let Some(entry) = in_index {
                known.extend([format!("{} {}\t", entry.mode(), entry.id).as_bytes(), path, b"\0"].concat());
            }
            paths.extend([path.as_slice(), b"\0"].concat());
        }
        if !known.is_empty() {
            git().args(["update-index", "-z", "--index-info"]).stdin(known).run()?;
        }
        git().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).stdin(paths).run()?;
        let listing = git().args(["ls-files", "--stage", "-z"]).run()?;
        let hashed = listing.split_str("\0").filter_map(|line| line.split_once_str("\t")).map(|(about, path)| {
            let mut fields = about.split_str(" ");
            Ok((path.into(), entry(fields.next().unwrap_or_default(), fields.next().unwrap_or_default())?))
        });
        hashed.collect()
    }
}

/// None for git's mode of zeros.
fn entry(mode: &[u8], id: &[u8]) -> Result<Option<Entry>> {
    let mode = u32::from_str_radix(&mode.to_str_lossy(), 8).context("git printed a mode that is not one")?;
    let id = oid(&id.to_str_lossy())?;
    Ok(EntryMode::try_from(mode)
        .ok()
        .filter(|_| mode != 0 && !id.is_null())
        .map(|mode| Entry { kind: mode.kind(), id }))
}

/// Why an untracked file must not go to a model, and later to a remote.
fn omission(secrets: &Paths, name: &str, file: &Path) -> Option<Omission> {
    let last = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    if secrets.contains(&last) && !EXAMPLES.iter().any(|ending| last.ends_with(ending)) {
        Some(Omission::Secret)
    } else {
        file.symlink_metadata().is_ok_and(|about| about.len() > LARGE).then_some(Omission::Large)
    }
}
