//! Loads loops for the gate on demand: those whose approvals it may use, and those that could end these approvals.

use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::approval_index;
use super::approval_index::{ApprovalIndex, ApprovalIndexEntry};
use super::validity::{LoopSummary, not_ended};
use crate::git::{Oid, Ref, Repo, reflog};
use crate::loops::find::BranchLoops;
use crate::loops::rename::Branches;
use crate::loops::{Loop, UnreadableLoop, delivery, find};
use crate::model::{EventId, Receipt, TreeId};
use crate::store;
use crate::store::LoopRefs;

/// The loops that the gate can see: those that have refs, and on a server those that arrive with the push.
pub struct LoopLoader<'r> {
    pub repo: &'r Repo,
    arriving: Vec<Ref>,
    /// False where only `arriving` counts.
    sees_local_refs: bool,
    /// This and the fields below are filled once, however many refs a push has. A loop's position is its index here.
    all: OnceCell<Vec<LoopRefs>>,
    index: OnceCell<ApprovalIndex>,
    /// By a loop id or a branch name, the positions of the loops that have it, follow it or are filed under it.
    relations: OnceCell<HashMap<String, Vec<usize>>>,
    /// By position: the loop's summary, or None if it has no valid approval.
    judged: RefCell<HashMap<usize, Option<LoopSummary>>>,
    branches: Branches<'r>,
}

impl<'r> LoopLoader<'r> {
    pub fn new(repo: &'r Repo, arriving: Vec<Ref>) -> Self {
        let (all, index, relations, judged) = Default::default();
        Self { repo, arriving, sees_local_refs: true, all, index, relations, judged, branches: Branches::new(repo) }
    }

    /// Sees these refs and no others, whatever the repository has.
    pub fn of_only(repo: &'r Repo, refs: Vec<Ref>) -> Self {
        Self { sees_local_refs: false, ..Self::new(repo, refs) }
    }

    /// The loop with this id, if it has a valid approval.
    pub fn valid_summary(&self, id: &str) -> Result<Option<LoopSummary>> {
        Ok(self.position_of(id)?.map(|position| self.valid_summary_at(position)).transpose()?.flatten())
    }

    pub fn find(&self, id: &str) -> Result<Option<&LoopRefs>> {
        let all = self.all()?;
        Ok(self.position_of(id)?.map(|position| &all[position]))
    }

    /// The loop with this id, if it is here and can be read.
    pub fn readable(&self, id: &str) -> Result<Option<Loop<'r>>> {
        Ok(self.find(id)?.and_then(|refs| Loop::read(self.repo, refs.clone()).ok()))
    }

    /// Loops are listed in the order of their ids.
    fn position_of(&self, id: &str) -> Result<Option<usize>> {
        Ok(self.all()?.binary_search_by(|refs| refs.id.as_str().cmp(id)).ok())
    }

    /// Those that arrive with the push are included.
    pub fn refs_under(&self, prefix: &str) -> Result<Vec<Ref>> {
        let arriving = self.arriving.iter().filter(|found| found.name.starts_with(prefix));
        let here = if self.sees_local_refs { self.repo.refs(prefix)? } else { Vec::new() };
        Ok(here.into_iter().chain(arriving.cloned()).collect())
    }

    fn all(&self) -> Result<&[LoopRefs]> {
        if let Some(all) = self.all.get() {
            return Ok(all);
        }
        let all = self.list(None)?;
        Ok(self.all.get_or_init(|| all))
    }

    /// What the loop at each position might approve.
    pub fn approval_index(&self) -> Result<&[Vec<ApprovalIndexEntry>]> {
        Ok(&self.index()?.entries)
    }

    /// The ids of the loops that have had a finding on this tree.
    pub fn ever_objecting_to(&self, tree: Oid) -> Result<Vec<String>> {
        let (all, positions) = (self.all()?, self.index()?.objected.get(&TreeId::new(tree)));
        Ok(positions.into_iter().flatten().map(|&position| all[position].id.clone()).collect())
    }

    fn index(&self) -> Result<&ApprovalIndex> {
        let all = self.all()?;
        Ok(self.index.get_or_init(|| approval_index::of(self.repo, all)))
    }

    /// The loop at a position, if it has a valid approval. It is read from git, never from the index.
    pub fn valid_summary_at(&self, position: usize) -> Result<Option<LoopSummary>> {
        if !self.judged.borrow().contains_key(&position) {
            let (positions, related): (Vec<usize>, Vec<LoopSummary>) =
                self.related_loops(vec![self.all()?[position].id.clone()])?.into_iter().unzip();
            let approving = self.not_ended(related).into_iter().filter(|summary| !summary.approvals.is_empty());
            let mut valid: HashMap<String, LoopSummary> =
                approving.map(|summary| (summary.refs.id.clone(), summary)).collect();
            let all = self.all()?;
            self.judged
                .borrow_mut()
                .extend(positions.into_iter().map(|position| (position, valid.remove(&all[position].id))));
        }
        Ok(self.judged.borrow().get(&position).cloned().flatten())
    }

    fn not_ended(&self, related: Vec<LoopSummary>) -> Vec<LoopSummary> {
        not_ended(related, |summary| {
            find::read(&self.branches, &summary.refs)
                .is_ok_and(|found| !delivery::is_delivered(&found).unwrap_or(false))
        })
    }

    /// A loop that a receipt tells of, with the failures that count for it. None if the loops here end its approvals.
    pub fn among_related(&self, told: LoopSummary) -> Result<Option<LoopSummary>> {
        let id = told.refs.id.clone();
        let relations = told.follows.iter().chain([&id, &told.branch]).cloned().collect();
        let mut related: Vec<LoopSummary> = self.related_loops(relations)?.into_values().collect();
        if self.position_of(&id)?.is_none() {
            related.push(told);
        }
        Ok(self.not_ended(related).into_iter().find(|summary| summary.refs.id == id))
    }

    /// The newest events of a loop, and of each that could end its approvals. Its `receipts` place a loop that is not
    /// here.
    pub fn newest_related_events(&self, id: &str, receipts: &[Receipt]) -> Result<BTreeMap<String, Vec<EventId>>> {
        let told = receipts.iter().flat_map(|receipt| receipt.follows.iter().chain([&receipt.branch])).cloned();
        let mut relations: Vec<String> = told.chain([id.to_owned()]).collect();
        for receipt in receipts {
            relations.extend(self.unanswered_objectors(receipt)?);
        }
        let related = self.related_loops(relations)?.into_values();
        let related = related.filter(|it| it.refs.id == id || it.ever_blocked || !it.failures.is_empty());
        let readable = related.filter_map(|summary| Loop::read(self.repo, summary.refs).ok());
        Ok(readable.map(|found| (found.id().to_owned(), found.ledger.next_stamp().1)).collect())
    }

    /// The loops that are related to these ids and branch names, directly or not. Only they can end each other's approvals.
    fn related_loops(&self, mut queue: Vec<String>) -> Result<HashMap<usize, LoopSummary>> {
        let (repo, all) = (self.repo, self.all()?);
        let relations = self.relations.get_or_init(|| relation_index(repo, all));
        let (mut related, mut seen) = (HashMap::new(), HashSet::new());
        while let Some(relation) = queue.pop() {
            for &position in relations.get(&relation).into_iter().flatten() {
                let Entry::Vacant(unread) = related.entry(position) else { continue };
                let refs = &all[position];
                let summary = unread.insert(match find::read(&self.branches, refs) {
                    Ok(found) => LoopSummary::of(&found),
                    Err(_) => LoopSummary::of_damaged(repo, refs.clone()),
                });
                let mut next =
                    if summary.branch.is_empty() { Vec::new() } else { reflog::former_names(repo, &summary.branch)? };
                next.extend(summary.refs.branches().into_iter().map(str::to_owned));
                next.extend(
                    summary.follows.iter().chain(&summary.followed_by).chain([&refs.id, &summary.branch]).cloned(),
                );
                queue.extend(next.into_iter().filter(|relation| seen.insert(relation.clone())));
            }
        }
        Ok(related)
    }

    /// A branch's loops that no other follows.
    pub fn newest(&self, branch: &str) -> Result<BranchLoops<'r>> {
        if self.arriving.is_empty() && self.sees_local_refs {
            return find::read_newest(self.repo, branch);
        }
        let listed = self.list(Some(branch))?;
        let contracts = listed.iter().filter_map(|refs| store::read_contract(self.repo, refs).ok());
        let followed: HashSet<String> = contracts.flat_map(|contract| contract.follows).collect();
        let mut newest = BranchLoops { loops: Vec::new(), unreadable: Vec::new() };
        for refs in listed.into_iter().filter(|refs| refs.branches().contains(branch) && !followed.contains(&refs.id)) {
            match Loop::read(self.repo, refs.clone()) {
                Ok(found) if !found.ledger.followed_by.is_empty() || found.branch != branch => {}
                Ok(found) => newest.loops.push(found),
                Err(error) => newest.unreadable.push(UnreadableLoop::new(&refs, &error)),
            }
        }
        newest.loops.sort_by_key(|found| found.ledger.abandoned.is_some());
        Ok(newest)
    }

    /// The loops of a branch, or all loops. Those that arrive with the push are always included.
    pub fn list(&self, branch: Option<&str>) -> Result<Vec<LoopRefs>> {
        let listed = if self.sees_local_refs { store::list(self.repo, branch)? } else { Vec::new() };
        if self.arriving.is_empty() {
            return Ok(listed);
        }
        Ok(store::group(listed.into_iter().flat_map(|refs| refs.refs).chain(self.arriving.iter().cloned()), None))
    }
}

/// Every contract is read: after a rename, a loop may be followed from a branch that it knows nothing of.
fn relation_index(repo: &Repo, all: &[LoopRefs]) -> HashMap<String, Vec<usize>> {
    let mut relations: HashMap<String, Vec<usize>> = HashMap::new();
    for (position, refs) in all.iter().enumerate() {
        let contract = store::read_contract(repo, refs).ok();
        let agreed = contract.into_iter().flat_map(|contract| contract.follows.into_iter().chain([contract.branch]));
        for relation in refs.branches().into_iter().chain([refs.id.as_str()]).map(str::to_owned).chain(agreed) {
            relations.entry(relation).or_default().push(position);
        }
    }
    relations
}
