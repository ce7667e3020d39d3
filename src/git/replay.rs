//! The three-way merge by which a rebase is recognised.
//!
//! It reads no attribute, merge driver or config, so every machine gets the same answer, and writes nothing.
//! A file that both sides changed, and that is too large to read, is a conflict.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use gix::bstr::BString;
use gix::diff::blob::Algorithm;
use gix::merge::plumbing as merge;
use gix::merge::plumbing::blob::builtin_driver::text as text_merge;
use gix::merge::plumbing::tree::{self, TreatAsUnresolved};
use gix::objs::{Data, Find, FindHeader, Header, Kind};
use gix::worktree::stack::{State, state};

use super::objects::{Fetching, edit, encode};
use super::{Changed, Oid, Repo, TreeEntry, diff, history, text};

/// A change, merged into another tree.
pub struct Replay {
    /// A file that conflicts is left as the other tree has it.
    pub tree: Oid,
    pub is_clean: bool,
    /// The paths that conflict, under their old and their new names.
    pub conflicts: HashSet<BString>,
}

/// `tree` merged into `onto` with `base` as their ancestor, all trees; none if they conflict.
pub fn cleanly(repo: &Repo, base: Oid, tree: Oid, onto: Oid) -> Result<Option<Oid>> {
    let replay = merge(repo, base, tree, onto)?;
    Ok(replay.is_clean.then_some(replay.tree))
}

/// The same, but a file that conflicts is left as `onto` has it.
pub fn what_applies(repo: &Repo, base: Oid, tree: Oid, onto: Oid) -> Result<Oid> {
    Ok(merge(repo, base, tree, onto)?.tree)
}

/// The tree of the clean merge of these commits, one after another; none if they conflict.
pub fn merge_commits(repo: &Repo, commits: &[Oid]) -> Result<Option<Oid>> {
    let Some(&first) = commits.first() else { return Ok(Some(repo.empty_tree())) };
    let mut merged = repo.tree_of(first)?;
    for (index, &next) in commits.iter().enumerate().skip(1) {
        // After criss-cross merges the ancestor is itself a merge, of all the merge bases.
        let Some(base) = merge_commits(repo, &history::merge_bases(repo, next, &commits[..index])?)? else {
            return Ok(None);
        };
        let Some(tree) = cleanly(repo, base, repo.tree_of(next)?, merged)? else { return Ok(None) };
        merged = tree;
    }
    Ok(Some(merged))
}

/// What the tree `resolved` lacks of `edit`, which conflicts with the tree `onto`. None if it has all of it.
///
/// It is the diff from the file in which `edit` wins each conflict to the resolved file. Where that is gone, because it
/// was deleted or renamed, it is `edit` in reverse.
pub fn dropped(repo: &Repo, edit: &Changed, onto: Oid, resolved: Oid) -> Result<Option<Changed>> {
    let file_in = |tree| anyhow::Ok(repo.entry_at(tree, &edit.path)?.filter(|entry| !entry.is_tree()));
    let (old, new) = match file_in(resolved)? {
        same if same == edit.new => return Ok(None),
        None => (edit.new, edit.old),
        left => (with_edit_winning(repo, edit, file_in(onto)?)?.or(edit.new), left),
    };
    Ok((old != new).then(|| Changed { old, new, is_dropped: true, ..edit.clone() }))
}

/// None where there are no lines to merge.
fn with_edit_winning(repo: &Repo, edit: &Changed, onto: Option<TreeEntry>) -> Result<Option<TreeEntry>> {
    let Some((edited, onto)) = edit.new.zip(onto) else { return Ok(None) };
    let Some([base, ours, theirs]) = mergeable(repo, edit.old, edited, onto)? else { return Ok(None) };
    let diff_algorithm = text::algorithm_to_merge([&base, &ours, &theirs]);
    let options = text_merge::Options { diff_algorithm, conflict: text_merge::Conflict::ResolveWithOurs };
    let (mut merged, mut input) = (Vec::new(), text::lines(&[], &[]));
    merge::blob::builtin_driver::text(&mut merged, &mut input, Default::default(), &ours, &base, &theirs, options);
    Ok(Some(TreeEntry { id: repo.write_scratch(Kind::Blob, merged)?, ..edited }))
}

/// The three versions of a file, if they can be merged line by line.
fn mergeable(repo: &Repo, base: Option<TreeEntry>, ours: TreeEntry, theirs: TreeEntry) -> Result<Option<[Vec<u8>; 3]>> {
    let mut versions: [Vec<u8>; 3] = Default::default();
    for (version, entry) in versions.iter_mut().zip([base, Some(ours), Some(theirs)]) {
        let Some(entry) = entry else { continue };
        let Some(bytes) = text::content(repo, entry)?.filter(|bytes| !bytes.contains(&0)) else { return Ok(None) };
        *version = bytes;
    }
    Ok(Some(versions))
}

/// Git's default strategy uses the histogram algorithm. So does a replay, unless that is slow for one of its files.
fn algorithm(repo: &Repo, base: Oid, tree: Oid, onto: Oid) -> Result<Algorithm> {
    let theirs = diff::changes(repo, base, onto)?.into_iter();
    let theirs: HashMap<BString, TreeEntry> = theirs.filter_map(|changed| Some((changed.path, changed.new?))).collect();
    for edit in diff::changes(repo, base, tree)? {
        if let Some((ours, &theirs)) = edit.new.zip(theirs.get(&edit.path))
            && ours.id != theirs.id
            && let Some([base, ours, theirs]) = mergeable(repo, edit.old, ours, theirs)?
            && text::algorithm_to_merge([&base, &ours, &theirs]) == Algorithm::Myers
        {
            return Ok(Algorithm::Myers);
        }
    }
    Ok(Algorithm::Histogram)
}

/// The repository's objects, in which a blob that is too large reads as a few binary bytes that resemble no other's.
/// gix has a limit of its own, but still loads such a blob to look for renames.
struct Bounded<'r>(Fetching<'r>);

impl Find for Bounded<'_> {
    fn try_find<'a>(&self, id: &gix::oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        if self.try_header(id)?.is_some_and(|header| header.kind == Kind::Blob && header.size > text::MAX_TEXT) {
            *buffer = format!("\0{id}").into_bytes();
            return Ok(Some(Data { kind: Kind::Blob, object_hash: id.kind(), data: buffer }));
        }
        self.0.try_find(id, buffer)
    }
}

impl FindHeader for Bounded<'_> {
    fn try_header(&self, id: &gix::oid) -> gix::Result<Option<Header>> {
        self.0.try_header(id)
    }
}

/// `tree` merged into `onto` with `base` as their ancestor, all trees.
pub fn merge(repo: &Repo, base: Oid, tree: Oid, onto: Oid) -> Result<Replay> {
    if base == onto || tree == onto {
        return Ok(Replay { tree, is_clean: true, conflicts: HashSet::new() });
    }
    let no_attributes = || {
        let attributes =
            state::Attributes::new(Default::default(), None, state::attributes::Source::IdMapping, Default::default());
        gix::worktree::Stack::new("", State::AttributesStack(attributes), Default::default(), Vec::new(), Vec::new())
    };
    let no_filters = || gix::filter::plumbing::Pipeline::new(Default::default(), base.kind(), Default::default());
    let mut differ = gix::diff::blob::Platform::new(
        Default::default(),
        gix::diff::blob::Pipeline::new(Default::default(), no_filters(), Vec::new(), Default::default()),
        gix::diff::blob::pipeline::Mode::ToGit,
        no_attributes(),
    );
    let mut merger = merge::blob::Platform::new(
        merge::blob::Pipeline::new(Default::default(), no_filters(), Default::default()),
        merge::blob::pipeline::Mode::ToGit,
        no_attributes(),
        Vec::new(),
        Default::default(),
    );
    // Git's default strategy follows renames too.
    let mut options = tree::Options { rewrites: Some(Default::default()), ..Default::default() };
    options.blob_merge.text.diff_algorithm = algorithm(repo, base, tree, onto)?;

    let objects = Bounded(Fetching(repo));
    let mut outcome = merge::tree(
        &base,
        &onto,
        &tree,
        Default::default(),
        &objects,
        |bytes| repo.write_scratch(Kind::Blob, bytes.to_vec()),
        &mut Default::default(),
        &mut differ,
        &mut merger,
        tree::Context { submodule: None },
        options,
    )
    .context("cannot merge two trees")?;

    let is_clean = !outcome.has_unresolved_conflicts(TreatAsUnresolved::git());
    let mut resets = Vec::new();
    for conflict in
        outcome.conflicts.iter().filter(|conflict| !is_clean && conflict.is_unresolved(TreatAsUnresolved::git()))
    {
        for change in [&conflict.ours, &conflict.theirs] {
            for path in [change.location(), change.source_location()] {
                resets.push((BString::from(path), repo.entry_at(onto, path)?));
            }
        }
    }
    edit(&mut outcome.tree, &resets)?;
    let merged = outcome.tree.write(|tree| anyhow::Ok(repo.write_scratch(Kind::Tree, encode(tree)?)?))?;
    Ok(Replay { tree: merged, is_clean, conflicts: resets.into_iter().map(|(path, _)| path).collect() })
}
