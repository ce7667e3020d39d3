//! Ancestry.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::objects::Local;
use super::{Oid, Repo};

/// Every best common ancestor. Several, after criss-cross merges.
pub fn merge_bases(repo: &Repo, one: Oid, others: &[Oid]) -> Result<Vec<Oid>> {
    if others.is_empty() {
        return Ok(Vec::new());
    }
    let cache = repo.gix.commit_graph_if_enabled().ok().flatten();
    let mut graph = gix::revwalk::Graph::new(Local(repo), cache.as_ref());
    let bases = gix::revision::plumbing::merge_base(one, others, &mut graph).context("cannot walk the history")?;
    Ok(bases.into_iter().flatten().collect())
}

pub fn merge_base(repo: &Repo, one: Oid, other: Oid) -> Result<Option<Oid>> {
    Ok(merge_bases(repo, one, &[other])?.first().copied())
}

/// A commit is its own ancestor, and the empty tree is everyone's.
pub fn is_ancestor(repo: &Repo, ancestor: Oid, commit: Oid) -> Result<bool> {
    Ok(ancestor == commit || ancestor.is_empty_tree() || merge_bases(repo, ancestor, &[commit])?.contains(&ancestor))
}

/// `tip` and up to `limit` of its ancestors, nearest first, that `hidden` does not contain.
pub fn commits_since(repo: &Repo, hidden: &[Oid], tip: Oid, limit: usize) -> Result<Vec<Oid>> {
    let hidden: Vec<Oid> = hidden.iter().copied().filter(|id| !id.is_empty_tree()).collect();
    let mut seen = HashSet::from([tip]);
    let mut queue = std::collections::VecDeque::from([tip]);
    let mut boundary: HashSet<Oid> = hidden.iter().copied().collect();
    let mut found = Vec::new();
    while let Some(id) = queue.pop_front().filter(|_| found.len() < limit) {
        if boundary.contains(&id) || !repo.has(id) {
            continue;
        }
        let parents = repo.commit(id)?.parents;
        // Only a merge can lead around the boundary, so only there is the history asked again.
        if id == tip || parents.len() > 1 {
            for &side in parents.iter().chain([&id]) {
                boundary.extend(merge_bases(repo, side, &hidden)?);
            }
        }
        if !boundary.contains(&id) {
            found.push(id);
            queue.extend(parents.into_iter().filter(|&parent| seen.insert(parent)));
        }
    }
    Ok(found)
}

/// The messages of the newest 50 commits since `base`, oldest first, without those of merges.
pub fn messages_since(repo: &Repo, base: Oid, tip: Option<Oid>) -> Result<Vec<String>> {
    let commits = tip.map(|tip| commits_since(repo, &[base], tip, 50)).transpose()?.unwrap_or_default();
    let commits = commits.into_iter().rev().map(|id| repo.commit(id)).collect::<Result<Vec<_>>>()?;
    Ok(commits.into_iter().filter(|commit| commit.parents.len() < 2).map(|commit| commit.message).collect())
}

/// The addresses of the authors of the commits that `tip` contains and `base` does not.
pub fn authors(repo: &Repo, base: Oid, tip: Oid) -> Result<Vec<String>> {
    let range = if base.is_empty_tree() { tip.to_string() } else { format!("{base}..{tip}") };
    let addresses = repo.git().args(["rev-list", "--no-commit-header", "--format=%ae", &range, "--"]).text()?;
    Ok(addresses.lines().map(str::to_owned).collect())
}

/// Every commit that `tips` contain and `hidden` do not.
pub fn all_since(repo: &Repo, hidden: &[Oid], tips: &[Oid]) -> Result<HashSet<Oid>> {
    let walk = repo.gix.rev_walk(tips.iter().copied()).with_hidden(hidden.iter().copied());
    walk.all()
        .context("cannot walk the history")?
        .map(|commit| Ok(commit.context("cannot walk the history")?.id))
        .collect()
}

/// The author's address and date of each commit, other than a merge, that `tip` contains and `base` does not. A rebase
/// or an amend keeps both.
pub fn authorships(repo: &Repo, base: Oid, tip: Oid) -> Result<Vec<(String, String)>> {
    let list = ["rev-list", "--no-merges", "--no-commit-header", "--format=%at %ae", &format!("{base}..{tip}"), "--"];
    let lines = repo.git().args(list).text()?;
    Ok(lines.lines().filter_map(|line| line.split_once(' ')).map(|(at, by)| (by.to_owned(), at.to_owned())).collect())
}
