//! The three-way merge by which a rebase is recognised.
//!
//! It reads no attribute, merge driver or config, so every machine gets the same answer, and writes nothing.

use anyhow::{Context, Result};
use gix::bstr::BString;
use gix::merge::plumbing as merge;
use gix::merge::plumbing::tree::{self, TreatAsUnresolved};
use gix::objs::Kind;
use gix::worktree::stack::{State, state};

use super::objects::{Fetching, edit, encode};
use super::{Oid, Repo, history};

/// `tree` merged into `onto` with `base` as their ancestor, all trees; none if they conflict.
pub fn cleanly(repo: &Repo, base: Oid, tree: Oid, onto: Oid) -> Result<Option<Oid>> {
    let (merged, is_clean) = merge(repo, base, tree, onto)?;
    Ok(is_clean.then_some(merged))
}

/// The same, but a file that conflicts is left as `onto` has it.
pub fn what_applies(repo: &Repo, base: Oid, tree: Oid, onto: Oid) -> Result<Oid> {
    Ok(merge(repo, base, tree, onto)?.0)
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

fn merge(repo: &Repo, base: Oid, tree: Oid, onto: Oid) -> Result<(Oid, bool)> {
    if base == onto || tree == onto {
        return Ok((tree, true));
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
    // As git's default strategy does.
    let mut options = tree::Options { rewrites: Some(Default::default()), ..Default::default() };
    options.blob_merge.text.diff_algorithm = gix::diff::blob::Algorithm::Histogram;

    let objects = Fetching(repo);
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
    Ok((merged, is_clean))
}
