//! A cache of what each loop's findings and approvals are about, so that only the loops that can matter are read.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::hunks;
use super::passages::Passage;
use super::returning::FixedLine;
use crate::git::diff;
use crate::loops::rename::Branches;
use crate::loops::{Loop, candidate, find};
use crate::model::{Change, FindingKey, Snapshot};
use crate::store::{self, LoopRefs, cache};
use crate::util::fingerprint;

const FILE: &str = "findings.cache";

/// Changes are named by their [`fingerprints`].
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// The findings that block, and the files that they are about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocking: Vec<FindingKey>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passages: Vec<Passage>,
    /// The changes on which a material finding was open at some time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objected_to: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixed: Vec<FixedLine>,
    /// The changes that it has approved, or may be about to.
    pub approvable: Vec<u32>,
    /// The [`file_fingerprint`] of each file in those changes.
    pub approvable_files: BTreeSet<u32>,
}

pub fn file_fingerprint(name: &str) -> u32 {
    fingerprint(name) as u32
}

/// Of a change's tree, and of the names of its files. Two changes that are the same share at least one of them.
pub fn fingerprints(current: &Loop<'_>, change: &Change) -> Result<[u32; 2]> {
    let (base, tree) = candidate::trees(current, change)?;
    let names: Vec<String> = diff::changes(current.repo, base, tree)?.into_iter().map(|changed| changed.name).collect();
    Ok([fingerprint(&change.tree) as u32, fingerprint(names) as u32])
}

/// The snapshots that a loop has approved, and the one that a round may be reviewing.
pub fn approvable<'a>(found: &'a Loop<'_>) -> impl Iterator<Item = &'a Snapshot> {
    let valid = found.ledger.approvals.iter().rev().take_while(|approval| approval.is_valid);
    [&**found.ledger.newest_snapshot()].into_iter().chain(valid.map(|approval| &*approval.snapshot))
}

impl Entry {
    fn of(found: &Loop<'_>) -> Result<Self> {
        let (ledger, mut entry) = (&found.ledger, Self::default());
        if ledger.abandoned.is_some() {
            return Ok(entry);
        }
        let of_each = |snapshots: Vec<&Snapshot>| {
            let changes: HashSet<&Change> = snapshots.into_iter().map(Snapshot::change).collect();
            let each: Vec<_> = changes.into_iter().map(|change| fingerprints(found, change)).collect::<Result<_>>()?;
            anyhow::Ok(each.concat())
        };
        entry.approvable = of_each(approvable(found).collect())?;
        for change in approvable(found).map(Snapshot::change).collect::<HashSet<_>>() {
            let files = candidate::under_review(found, change)?;
            entry.approvable_files.extend(files.iter().map(|changed| file_fingerprint(&changed.name)));
        }
        let material = ledger.findings.iter().filter(|finding| finding.is_material());
        entry.objected_to = of_each(material.flat_map(|finding| finding.objected_to()).collect())?;
        let mut changes = hunks::Changes::default();
        for finding in ledger.blocking() {
            entry.blocking.push(finding.key.clone());
            entry.files.extend(hunks::files_of(found, finding, &mut changes)?);
            entry.passages.extend(changes.passage_of(found, finding)?);
        }
        for finding in &ledger.findings {
            entry.fixed.extend(FixedLine::of(found, finding, &mut changes)?);
        }
        Ok(entry)
    }
}

/// The loops of other branches whose entry is promising. Loops of one branch answer to each other already.
pub fn other_loops<'r>(current: &Loop<'r>, is_promising: impl FnMut(&Entry) -> bool) -> Result<Vec<Loop<'r>>> {
    let is_elsewhere = |other: &Loop<'_>| {
        let contract = &current.ledger.contract;
        !contract.follows.iter().any(|id| id == other.id())
            && (other.branch != current.branch || other.ledger.contract.detached_in() != contract.detached_in())
    };
    Ok(all_other_loops(current, is_promising)?.into_iter().filter(is_elsewhere).collect())
}

/// The loops whose entry is promising, with the earlier ones of this branch, and without those that were abandoned.
pub fn all_other_loops<'r>(current: &Loop<'r>, mut is_promising: impl FnMut(&Entry) -> bool) -> Result<Vec<Loop<'r>>> {
    let (repo, branches) = (current.repo, Branches::new(current.repo));
    let mut listed = store::list(repo, None)?;
    listed.retain(|refs| refs.id != current.id());
    let read = |refs: &LoopRefs| {
        // What is missing now may be fetched later.
        let entry = Loop::read(repo, refs.clone()).and_then(|found| Ok((Entry::of(&found)?, found.store.refs)));
        entry.map_or((Entry::default(), false), |(entry, read)| (entry, read.commits() == refs.commits()))
    };
    let entries = cache::per_loop(&repo.own_dir().join(FILE), &listed, read);
    let promising = listed.iter().zip(entries).filter(|(_, entry)| is_promising(entry));
    let found = promising.filter_map(|(refs, _)| find::read(&branches, refs).ok());
    Ok(found.filter(|other| other.ledger.abandoned.is_none()).collect())
}
