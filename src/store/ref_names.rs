//! The names of a loop's refs. They are parsed from the right, as a branch's name may hold slashes.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::git::{Oid, Ref, Repo};

/// Heads, which are fetched and pushed.
pub const SHARED: &str = "refs/review-loop/";
/// Pins, which keep what this clone has seen from a fetch that prunes.
pub const LOCAL: &str = "refs/review-loop-local/";
/// Among the pins: this clone started or adopted the loop.
pub const OWN: &str = "own";
/// Hex digits in the id of a loop or of a head.
pub const ID_LENGTH: usize = 12;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LoopRefs {
    pub id: String,
    /// Heads and pins alike.
    pub refs: BTreeSet<Ref>,
    pub is_own: bool,
}

impl LoopRefs {
    pub fn commits(&self) -> BTreeSet<Oid> {
        self.refs.iter().map(|found| found.target).collect()
    }

    /// The branches that it is filed under: more than one after a rename.
    pub fn branches(&self) -> BTreeSet<&str> {
        self.refs.iter().filter_map(|found| parse(&found.name)).map(|name| name.branch).collect()
    }
}

pub struct Name<'a> {
    pub branch: &'a str,
    pub id: &'a str,
    pub head: &'a str,
}

pub fn parse(name: &str) -> Option<Name<'_>> {
    let mut parts = name.strip_prefix(SHARED).or_else(|| name.strip_prefix(LOCAL))?.rsplitn(3, '/');
    let (head, id, branch) = (parts.next()?, parts.next()?, parts.next()?);
    (id.len() == ID_LENGTH && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))).then_some(Name {
        branch,
        id,
        head,
    })
}

/// The head and the pin of a commit.
pub fn refs_for(branch: &str, id: &str, commit: Oid) -> [Ref; 2] {
    let head = commit.to_hex_with_len(ID_LENGTH);
    [LOCAL, SHARED].map(|space| Ref { name: format!("{space}{branch}/{id}/{head}"), target: commit })
}

pub fn own_ref(branch: &str, id: &str, contract: Oid) -> Ref {
    Ref { name: format!("{LOCAL}{branch}/{id}/{OWN}"), target: contract }
}

/// The loops filed under a branch, or all loops.
pub fn list(repo: &Repo, branch: Option<&str>) -> Result<Vec<LoopRefs>> {
    match branch {
        Some(branch) => Ok(group(steady_listing(repo, &format!("{branch}/"))?, Some(branch))),
        None => Ok(group(listing(repo, "")?, None)),
    }
}

pub fn head_ref(branch: &str, id: &str, commit: Oid) -> Ref {
    let [_pin, head] = refs_for(branch, id, commit);
    head
}

/// One loop's refs under one name of its branch.
pub fn relist(repo: &Repo, branch: &str, id: &str) -> Result<LoopRefs> {
    let found = group(steady_listing(repo, &format!("{branch}/{id}/"))?, Some(branch)).pop();
    Ok(found.unwrap_or_else(|| LoopRefs { id: id.to_owned(), ..LoopRefs::default() }))
}

pub fn group(refs: impl IntoIterator<Item = Ref>, branch: Option<&str>) -> Vec<LoopRefs> {
    let (mut loops, mut places) = (Vec::new(), HashMap::new());
    for found in refs {
        let Some(name) = parse(&found.name).filter(|name| branch.is_none_or(|branch| branch == name.branch)) else {
            continue;
        };
        let place = *places.entry(u64::from_str_radix(name.id, 16).ok()).or_insert_with(|| {
            loops.push(LoopRefs { id: name.id.to_owned(), ..LoopRefs::default() });
            loops.len() - 1
        });
        let group = &mut loops[place];
        if name.head == OWN && found.name.starts_with(LOCAL) {
            group.is_own = true;
        } else {
            group.refs.insert(found);
        }
    }
    loops.retain(|group| !group.refs.is_empty());
    loops.sort_by_cached_key(|group| u64::from_str_radix(&group.id, 16).ok());
    loops
}

pub fn listing(repo: &Repo, under: &str) -> Result<Vec<Ref>> {
    let mut refs = repo.refs(&format!("{SHARED}{under}"))?;
    refs.extend(repo.refs(&format!("{LOCAL}{under}"))?);
    Ok(refs)
}

/// A listing that races a writer or `git pack-refs` can miss a head and its successor both. Any head that was
/// ever seen is sound to read, so this lists until nothing changes, and keeps all that it saw.
fn steady_listing(repo: &Repo, under: &str) -> Result<BTreeSet<Ref>> {
    let mut last = listing(repo, under)?;
    let mut seen: BTreeSet<Ref> = last.iter().cloned().collect();
    for _ in 0..4 {
        let next = listing(repo, under)?;
        if next == last {
            break;
        }
        seen.extend(next.iter().cloned());
        last = next;
    }
    Ok(seen)
}
