//! Reads and writes blobs, trees and commits.

use anyhow::{Context, Result, anyhow, bail};
use gix::bstr::{BStr, BString, ByteSlice};
use gix::objs::tree::{Editor, EntryKind, EntryMode};
use gix::objs::{Data, Find, FindHeader, Header, Kind, Write, WriteTo};

use super::{Oid, Repo, oid, partial_clone};
use crate::error::refuse;
use crate::hint::command;

/// What a tree holds under one name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TreeEntry {
    pub(super) kind: EntryKind,
    pub id: Oid,
}

impl TreeEntry {
    pub fn file(id: Oid) -> Self {
        Self { kind: EntryKind::Blob, id }
    }

    pub fn is_tree(&self) -> bool {
        self.kind == EntryKind::Tree
    }

    pub fn is_submodule(&self) -> bool {
        self.kind == EntryKind::Commit
    }

    pub fn mode(&self) -> &'static BStr {
        self.kind.as_octal_str()
    }

    /// Reads a mode and an id as git prints them. A mode of zeros means that there is no entry.
    pub(super) fn parse(mode: &[u8], id: &[u8]) -> Result<Option<Self>> {
        let mode = u32::from_str_radix(&mode.to_str_lossy(), 8).context("git printed a mode that is not one")?;
        let id = oid(&id.to_str_lossy())?;
        let mode = EntryMode::try_from(mode).ok().filter(|_| mode != 0 && !id.is_null());
        Ok(mode.map(|mode| Self { kind: mode.kind(), id }))
    }

    /// As `git update-index -z --index-info` reads it.
    pub(super) fn index_info(&self, path: &[u8]) -> Vec<u8> {
        [format!("{} {}\t", self.mode(), self.id).as_bytes(), path, b"\0"].concat()
    }
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub message: String,
}

/// Every object that is on this machine.
pub(super) struct Local<'r>(pub &'r Repo);

impl Find for Local<'_> {
    fn try_find<'a>(&self, id: &gix::oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        let object_hash = id.kind();
        let kind = if id.is_empty_tree() {
            buffer.clear();
            Some(Kind::Tree)
        } else if let Some((kind, bytes)) = self.0.scratch.borrow().get(id) {
            buffer.clone_from(bytes);
            Some(*kind)
        } else if let Some(extra) = self.0.extra_objects().filter(|extra| gix::objs::Exists::exists(extra, id)) {
            return extra.try_find(id, buffer);
        } else {
            return self.0.gix.objects.try_find(id, buffer);
        };
        Ok(kind.map(|kind| Data { kind, object_hash, data: buffer }))
    }
}

impl FindHeader for Local<'_> {
    fn try_header(&self, id: &gix::oid) -> gix::Result<Option<Header>> {
        if let Some((kind, bytes)) = self.0.scratch.borrow().get(id) {
            return Ok(Some(Header { kind: *kind, size: bytes.len() as u64 }));
        }
        match self.0.extra_objects().map(|extra| extra.try_header(id)).transpose()?.flatten() {
            Some(header) => Ok(Some(header)),
            None => self.0.gix.objects.try_header(id),
        }
    }
}

/// Every object that is on this machine, or that a partial clone can fetch.
pub(super) struct Fetching<'r>(pub &'r Repo);

impl Find for Fetching<'_> {
    fn try_find<'a>(&self, id: &gix::oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        self.0.fetch_if_promised(id);
        Local(self.0).try_find(id, buffer)
    }
}

impl FindHeader for Fetching<'_> {
    fn try_header(&self, id: &gix::oid) -> gix::Result<Option<Header>> {
        self.0.fetch_if_promised(id);
        Local(self.0).try_header(id)
    }
}

impl Repo {
    /// Objects on the disk that are no part of the repository.
    fn extra_objects(&self) -> Option<&gix::odb::Handle> {
        self.quarantine.as_ref().or(self.temporary.get().map(|temporary| &temporary.objects))
    }

    pub fn empty_tree(&self) -> Oid {
        Oid::empty_tree(self.gix.object_hash())
    }

    /// The id that these bytes have as a blob.
    pub fn hash(&self, bytes: &[u8]) -> Oid {
        self.hash_as(Kind::Blob, bytes).unwrap_or(Oid::null(self.gix.object_hash()))
    }

    fn hash_as(&self, kind: Kind, bytes: &[u8]) -> gix::Result<Oid> {
        gix::objs::compute_hash(self.gix.object_hash(), kind, bytes)
    }

    pub fn has(&self, id: Oid) -> bool {
        id.is_empty_tree() || Local(self).try_header(&id).is_ok_and(|header| header.is_some())
    }

    /// gix does not ask a partial clone's remote, and git does.
    fn fetch_if_promised(&self, id: &gix::oid) {
        partial_clone::prefetch(self, std::iter::once(id.to_owned()));
    }

    pub(super) fn read(&self, id: Oid) -> Result<(Kind, Vec<u8>)> {
        let mut bytes = Vec::new();
        if id.kind() != self.gix.object_hash() {
            bail!("{id} is not an object id of this repository");
        }
        let found = Fetching(self).try_find(&id, &mut bytes).map_err(|error| anyhow!("cannot read {id}: {error}"))?;
        match found.map(|data| data.kind) {
            Some(kind) => Ok((kind, bytes)),
            None if self.is_shallow() => {
                refuse!("this shallow clone lacks {id}", "deepen it with ", command!("git fetch --unshallow"))
            }
            None if !self.promisors.is_empty() => {
                refuse!("this partial clone lacks {id}", "fetch it with ", command!("git cat-file -e", id))
            }
            None => bail!("the object {id} is missing"),
        }
    }

    fn read_as(&self, id: Oid, wanted: Kind) -> Result<Vec<u8>> {
        let (kind, bytes) = self.read(id)?;
        if kind != wanted {
            bail!("{id} is a {kind}, not a {wanted}");
        }
        Ok(bytes)
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        self.read_as(id, Kind::Blob)
    }

    pub fn size(&self, id: Oid) -> Result<u64> {
        match Fetching(self).try_header(&id) {
            Ok(Some(header)) => Ok(header.size),
            Ok(None) | Err(_) => Ok(self.read(id)?.1.len() as u64),
        }
    }

    pub fn commit(&self, id: Oid) -> Result<Commit> {
        let bytes = self.read_as(id, Kind::Commit)?;
        let commit =
            gix::objs::CommitRef::from_bytes(&bytes, id.kind()).map_err(|_| anyhow!("the commit {id} is malformed"))?;
        Ok(Commit { tree: commit.tree(), parents: commit.parents().collect(), message: commit.message.to_string() })
    }

    /// The commit that a commit or tag stands for; none for a tag of anything else.
    pub fn peel(&self, mut id: Oid) -> Result<Option<Oid>> {
        loop {
            match self.read(id)? {
                (Kind::Commit, _) => return Ok(Some(id)),
                (Kind::Tree | Kind::Blob, _) => return Ok(None),
                (Kind::Tag, bytes) => id = gix::objs::TagRefIter::from_bytes(&bytes, id.kind()).target_id()?,
            }
        }
    }

    /// The tree of a base, which is a commit or the empty tree.
    pub fn tree_of(&self, base: Oid) -> Result<Oid> {
        if base.is_empty_tree() { Ok(base) } else { Ok(self.commit(base)?.tree) }
    }

    fn decode_tree(&self, id: Oid) -> Result<gix::objs::Tree> {
        let bytes = self.read_as(id, Kind::Tree)?;
        Ok(gix::objs::TreeRef::from_bytes(&bytes, id.kind()).map_err(|_| anyhow!("the tree {id} is malformed"))?.into())
    }

    pub fn entries(&self, tree: Oid) -> Result<Vec<(BString, TreeEntry)>> {
        let entries = self.decode_tree(tree)?.entries.into_iter();
        Ok(entries.map(|entry| (entry.filename, TreeEntry { kind: entry.mode.kind(), id: entry.oid })).collect())
    }

    pub fn entry_at(&self, tree: Oid, path: &[u8]) -> Result<Option<TreeEntry>> {
        let mut entry = TreeEntry { kind: EntryKind::Tree, id: tree };
        for part in path.split_str("/") {
            let entries = if entry.is_tree() { self.entries(entry.id)? } else { Vec::new() };
            let Some((_, found)) = entries.into_iter().find(|(name, _)| name == part) else { return Ok(None) };
            entry = found;
        }
        Ok(Some(entry))
    }

    /// The blob at a path as [`path_name`](super::path_name) spells it. A symlink gives its target's name.
    pub fn file_at(&self, tree: Oid, name: &str) -> Result<Option<Oid>> {
        let entry = self.entry_at(tree, &super::diff::path_bytes(name))?;
        Ok(entry.filter(|entry| !entry.is_tree() && !entry.is_submodule()).map(|entry| entry.id))
    }

    fn write(&self, kind: Kind, bytes: &[u8]) -> Result<Oid> {
        self.require_lasting_objects()?;
        let id = self.hash_as(kind, bytes)?;
        if self.gix.objects.exists_without_refresh(&id) {
            return Ok(id);
        }
        // `git gc` removes empty object folders, even one that was just made for this write.
        let write = || self.gix.objects.write_buf_with_known_id(kind, bytes, id);
        let written = (0..10).fold(write(), |written, _| written.or_else(|_| write()));
        written.context("cannot write to the repository's objects")
    }

    pub(super) fn write_scratch(&self, kind: Kind, bytes: Vec<u8>) -> gix::Result<Oid> {
        let id = self.hash_as(kind, &bytes)?;
        self.scratch.borrow_mut().insert(id, (kind, bytes));
        Ok(id)
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<Oid> {
        self.write(Kind::Blob, bytes)
    }

    /// `tree` with these paths set, or removed where there is no entry.
    pub fn edit_tree(&self, tree: Oid, edits: &[(BString, Option<TreeEntry>)]) -> Result<Oid> {
        let objects = Fetching(self);
        let mut editor = Editor::new(self.decode_tree(tree)?, &objects, tree.kind());
        edit(&mut editor, edits)?;
        editor.write(|tree| match self.temporary.get() {
            Some(_) => Ok(self.write_scratch(Kind::Tree, encode(tree)?)?),
            None => self.write(Kind::Tree, &encode(tree)?),
        })
    }

    pub fn write_commit(&self, commit: &Commit) -> Result<Oid> {
        let (name, email) = self.identity();
        self.write_commit_by(commit, &name, &email, gix::date::Time::now_utc())
    }

    /// With no person and no time, so that it has the same id in every clone.
    pub fn write_anonymous_commit(&self, commit: &Commit) -> Result<Oid> {
        self.write_commit_by(commit, "git review-loop", "review-loop@invalid", gix::date::Time::new(1, 0))
    }

    /// Git can read the empty tree without it, but `git fsck` wants it stored once a commit has it.
    pub fn write_empty_tree(&self) -> Result<Oid> {
        self.write(Kind::Tree, &[])
    }

    fn write_commit_by(&self, commit: &Commit, name: &str, email: &str, time: gix::date::Time) -> Result<Oid> {
        let signature = gix::actor::Signature { name: name.into(), email: email.into(), time };
        let commit = gix::objs::Commit {
            tree: commit.tree,
            parents: commit.parents.iter().copied().collect(),
            author: signature.clone(),
            committer: signature,
            encoding: None,
            message: commit.message.as_str().into(),
            extra_headers: Vec::new(),
        };
        self.write(Kind::Commit, &encode(&commit)?)
    }

    /// Through git, which knows the user's keys and signing programs.
    pub fn write_signed_commit(&self, commit: &Commit) -> Result<Oid> {
        let (name, email) = self.identity();
        let mut git = self.git().args(["commit-tree", "-S", &commit.tree.to_string()]).stdin(commit.message.as_str());
        for parent in &commit.parents {
            git = git.args(["-p", &parent.to_string()]);
        }
        for role in ["AUTHOR", "COMMITTER"] {
            git = git.env(&format!("GIT_{role}_NAME"), &name).env(&format!("GIT_{role}_EMAIL"), &email);
        }
        oid(&git.text().context("cannot sign the loop's state, as commit.gpgSign asks")?)
    }
}

/// Removals come first, so that a file can take the place of a folder and the reverse.
pub(super) fn edit(editor: &mut Editor<'_>, edits: &[(BString, Option<TreeEntry>)]) -> Result<()> {
    for (path, _) in edits.iter().filter(|(_, entry)| entry.is_none()) {
        editor.remove_if_leaf(path.split_str("/").map(BStr::new))?;
    }
    for (path, entry) in edits {
        if let Some(entry) = entry {
            editor.upsert(path.split_str("/").map(BStr::new), entry.kind, entry.id)?;
        }
    }
    Ok(())
}

pub(super) fn encode(object: &impl WriteTo) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    object.write_to(&mut bytes)?;
    Ok(bytes)
}
