//! Reads the loops whose approvals the gate may use, and no more of the others than could end those.

use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::approval_index;
use super::approval_index::ApprovalIndexEntry;
use super::validity::{LoopSummary, standing};
use crate::git::{Ref, Repo, reflog};
use crate::loops::find::BranchLoops;
use crate::loops::rename::Branches;
use crate::loops::{Loop, UnreadableLoop, base, find};
use crate::store;
use crate::store::LoopRefs;

/// The loops that the gate can see: those that have refs, and on a server those that arrive with the push.
pub struct LoopLoader<'r> {
    repo: &'r Repo,
    arriving: Vec<Ref>,
    /// The rest is read once, however many refs a push has. A loop's place is its index in this.
    all: OnceCell<Vec<LoopRefs>>,
    leads: OnceCell<Vec<Vec<ApprovalIndexEntry>>>,
    /// The places of the loops that have an id, follow that id, or are filed under a branch's name.
    ties: OnceCell<HashMap<String, Vec<usize>>>,
    /// By place: the loop, unless it has no approval that stands.
    judged: RefCell<HashMap<usize, Option<LoopSummary>>>,
    branches: Branches<'r>,
}

impl<'r> LoopLoader<'r> {
    pub fn new(repo: &'r Repo, arriving: Vec<Ref>) -> Self {
        let (all, leads, ties, judged) = Default::default();
        Self { repo, arriving, all, leads, ties, judged, branches: Branches::new(repo) }
    }

    pub fn has_standing_approval(&self, id: &str) -> Result<bool> {
        let place = self.all()?.iter().position(|refs| refs.id == id);
        Ok(place.map(|place| self.standing_at(place)).transpose()?.flatten().is_some())
    }

    fn all(&self) -> Result<&[LoopRefs]> {
        if let Some(all) = self.all.get() {
            return Ok(all);
        }
        let all = self.list(None)?;
        Ok(self.all.get_or_init(|| all))
    }

    /// What the loop at each place might approve.
    pub fn leads(&self) -> Result<&[Vec<ApprovalIndexEntry>]> {
        if let Some(leads) = self.leads.get() {
            return Ok(leads);
        }
        let leads = approval_index::of_each(self.repo, || self.all())?;
        Ok(self.leads.get_or_init(|| leads))
    }

    /// The loop at a place, if it has an approval that stands. Nothing here comes from a cache.
    pub fn standing_at(&self, place: usize) -> Result<Option<LoopSummary>> {
        if !self.judged.borrow().contains_key(&place) {
            let (places, kin): (Vec<usize>, Vec<LoopSummary>) = self.related_loops(place)?.into_iter().unzip();
            let is_pending = |digest: &LoopSummary| {
                find::read(&self.branches, &digest.refs).is_ok_and(|found| !base::is_delivered(&found).unwrap_or(false))
            };
            let mut stand: HashMap<String, LoopSummary> =
                standing(kin, is_pending).into_iter().map(|digest| (digest.refs.id.clone(), digest)).collect();
            let all = self.all()?;
            self.judged.borrow_mut().extend(places.into_iter().map(|place| (place, stand.remove(&all[place].id))));
        }
        Ok(self.judged.borrow().get(&place).cloned().flatten())
    }

    /// A loop, and all that could end its approvals: those tied to it, at any remove, by a link or a branch's name.
    fn related_loops(&self, place: usize) -> Result<HashMap<usize, LoopSummary>> {
        let (repo, all) = (self.repo, self.all()?);
        let ties = self.ties.get_or_init(|| relation_index(repo, all));
        let (mut kin, mut queue, mut seen) = (HashMap::new(), vec![all[place].id.clone()], HashSet::new());
        while let Some(tie) = queue.pop() {
            for &place in ties.get(&tie).into_iter().flatten() {
                let Entry::Vacant(unread) = kin.entry(place) else { continue };
                let refs = &all[place];
                let digest = unread.insert(match find::read(&self.branches, refs) {
                    Ok(found) => LoopSummary::of(&found),
                    Err(_) => LoopSummary::of_damaged(repo, refs.clone()),
                });
                let mut next =
                    if digest.branch.is_empty() { Vec::new() } else { reflog::former_names(repo, &digest.branch)? };
                next.extend(digest.refs.branches().into_iter().map(str::to_owned));
                next.extend(
                    digest.follows.iter().chain(&digest.followed_by).chain([&refs.id, &digest.branch]).cloned(),
                );
                queue.extend(next.into_iter().filter(|tie| seen.insert(tie.clone())));
            }
        }
        Ok(kin)
    }

    /// A branch's loops that no other follows.
    pub fn newest(&self, branch: &str) -> Result<BranchLoops<'r>> {
        if self.arriving.is_empty() {
            return find::read_newest(self.repo, branch);
        }
        let listed = self.list(Some(branch))?;
        let contracts = listed.iter().filter_map(|refs| store::read_contract(self.repo, refs).ok());
        let followed: HashSet<String> = contracts.flat_map(|contract| contract.follows).collect();
        let mut newest = BranchLoops { loops: Vec::new(), damaged: Vec::new() };
        for refs in listed.into_iter().filter(|refs| refs.branches().contains(branch) && !followed.contains(&refs.id)) {
            match Loop::read(self.repo, refs.clone()) {
                Ok(found) if !found.ledger.followed_by.is_empty() || found.branch != branch => {}
                Ok(found) => newest.loops.push(found),
                Err(error) => newest.damaged.push(UnreadableLoop::new(&refs, &error)),
            }
        }
        newest.loops.sort_by_key(|found| found.ledger.abandoned.is_some());
        Ok(newest)
    }

    /// With all that arrive, whatever their branch.
    pub fn list(&self, branch: Option<&str>) -> Result<Vec<LoopRefs>> {
        let listed = store::list(self.repo, branch)?;
        if self.arriving.is_empty() {
            return Ok(listed);
        }
        Ok(store::group(listed.into_iter().flat_map(|refs| refs.refs).chain(self.arriving.iter().cloned()), None))
    }
}

/// Every contract is read: after a rename, a loop may be followed from a branch that it knows nothing of.
fn relation_index(repo: &Repo, all: &[LoopRefs]) -> HashMap<String, Vec<usize>> {
    let mut ties: HashMap<String, Vec<usize>> = HashMap::new();
    for (place, refs) in all.iter().enumerate() {
        let contract = store::read_contract(repo, refs).ok();
        let agreed = contract.into_iter().flat_map(|contract| contract.follows.into_iter().chain([contract.branch]));
        for tie in refs.branches().into_iter().chain([refs.id.as_str()]).map(str::to_owned).chain(agreed) {
            ties.entry(tie).or_default().push(place);
        }
    }
    ties
}
