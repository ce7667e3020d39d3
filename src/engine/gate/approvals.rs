//! The approvals that stand, once every loop that follows theirs has had its say.

use std::cell::{OnceCell, RefCell};
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::leads::{self, Lead};
use crate::engine::find::{self, Newest};
use crate::engine::rename::Branches;
use crate::engine::{Damaged, Loop};
use crate::git::{Ref, Repo};
use crate::model::Approval;
use crate::store::{self, LoopRefs};

/// What the gate needs of a loop.
#[derive(Debug, Clone)]
pub struct Digest {
    pub refs: LoopRefs,
    pub branch: String,
    pub follows: Vec<String>,
    pub followed_by: BTreeSet<String>,
    pub ever_blocked: bool,
    pub blocks_now: bool,
    /// Newest first.
    pub approvals: Vec<Approval>,
}

impl Digest {
    fn of(found: &Loop<'_>) -> Self {
        let ledger = &found.ledger;
        Self {
            refs: found.store.refs.clone(),
            branch: found.branch.clone(),
            follows: ledger.contract.follows.clone(),
            followed_by: ledger.followed_by.clone(),
            ever_blocked: ledger.ever_blocked,
            blocks_now: ledger.blocking().next().is_some(),
            approvals: ledger.approvals.iter().rev().filter(|approval| approval.stands).cloned().collect(),
        }
    }

    /// Nobody knows what a damaged loop found, so it ends the approvals of those that it follows.
    fn of_damaged(repo: &Repo, refs: LoopRefs) -> Self {
        let follows = store::read_contract(repo, &refs).map(|contract| contract.follows).unwrap_or_default();
        let (branch, followed_by, approvals) = Default::default();
        Self { refs, branch, follows, followed_by, ever_blocked: true, blocks_now: false, approvals }
    }
}

/// The loops that the gate can see: those that have refs, and on a server those that arrive with the push.
pub struct Loops<'r> {
    repo: &'r Repo,
    arriving: Vec<Ref>,
    /// The rest is read once, however many refs a push has. A loop's place is its index in this.
    all: OnceCell<Vec<LoopRefs>>,
    leads: OnceCell<Vec<Vec<Lead>>>,
    /// The places of the loops that have an id, follow that id, or are filed under a branch's name.
    ties: OnceCell<HashMap<String, Vec<usize>>>,
    /// By place: the loop, unless it has no approval that stands.
    judged: RefCell<HashMap<usize, Option<Digest>>>,
    branches: Branches<'r>,
}

impl<'r> Loops<'r> {
    pub fn new(repo: &'r Repo, arriving: Vec<Ref>) -> Self {
        let (all, leads, ties, judged) = Default::default();
        Self { repo, arriving, all, leads, ties, judged, branches: Branches::new(repo) }
    }

    /// The standing approvals of a branch's newest loops: the common case, which reads no other loop.
    pub fn of_branch(&self, branch: &str) -> Result<Vec<Digest>> {
        let loops = self.newest(branch)?.loops;
        // One that was renamed away may be followed under its new name, which only the full search sees.
        if loops.iter().any(|found| found.ledger.contract.branch != branch) {
            return Ok(Vec::new());
        }
        Ok(standing(loops.iter().map(Digest::of).collect()))
    }

    fn all(&self) -> Result<&[LoopRefs]> {
        if let Some(all) = self.all.get() {
            return Ok(all);
        }
        let all = self.list(None)?;
        Ok(self.all.get_or_init(|| all))
    }

    /// What the loop at each place might approve.
    pub fn leads(&self) -> Result<&[Vec<Lead>]> {
        if let Some(leads) = self.leads.get() {
            return Ok(leads);
        }
        let leads = leads::of_each(self.repo, || self.all())?;
        Ok(self.leads.get_or_init(|| leads))
    }

    /// The loop at a place, if it has an approval that stands. Nothing here comes from a cache.
    pub fn standing_at(&self, place: usize) -> Result<Option<Digest>> {
        if !self.judged.borrow().contains_key(&place) {
            let (places, kin): (Vec<usize>, Vec<Digest>) = self.kin_of(place)?.into_iter().unzip();
            let mut stand: HashMap<String, Digest> =
                standing(kin).into_iter().map(|digest| (digest.refs.id.clone(), digest)).collect();
            let all = self.all()?;
            self.judged.borrow_mut().extend(places.into_iter().map(|place| (place, stand.remove(&all[place].id))));
        }
        Ok(self.judged.borrow().get(&place).cloned().flatten())
    }

    /// A loop, and all that could end its approvals: those tied to it, at any remove, by a link or a branch's name.
    fn kin_of(&self, place: usize) -> Result<HashMap<usize, Digest>> {
        let (repo, all) = (self.repo, self.all()?);
        let ties = self.ties.get_or_init(|| ties(repo, all));
        let (mut kin, mut queue, mut seen) = (HashMap::new(), vec![all[place].id.clone()], HashSet::new());
        while let Some(tie) = queue.pop() {
            for &place in ties.get(&tie).into_iter().flatten() {
                let Entry::Vacant(unread) = kin.entry(place) else { continue };
                let refs = &all[place];
                let digest = unread.insert(match find::read(&self.branches, refs) {
                    Ok(found) => Digest::of(&found),
                    Err(_) => Digest::of_damaged(repo, refs.clone()),
                });
                let mut next = if digest.branch.is_empty() { Vec::new() } else { repo.former_names(&digest.branch)? };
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
    pub fn newest(&self, branch: &str) -> Result<Newest<'r>> {
        if self.arriving.is_empty() {
            return find::read_newest(self.repo, branch);
        }
        let listed = self.list(Some(branch))?;
        let contracts = listed.iter().filter_map(|refs| store::read_contract(self.repo, refs).ok());
        let followed: HashSet<String> = contracts.flat_map(|contract| contract.follows).collect();
        let mut newest = Newest { loops: Vec::new(), damaged: Vec::new() };
        for refs in listed.into_iter().filter(|refs| refs.branches().contains(branch) && !followed.contains(&refs.id)) {
            match Loop::read(self.repo, refs.clone()) {
                Ok(found) if !found.ledger.followed_by.is_empty() || found.branch != branch => {}
                Ok(found) => newest.loops.push(found),
                Err(error) => newest.damaged.push(Damaged::new(&refs, &error)),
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
fn ties(repo: &Repo, all: &[LoopRefs]) -> HashMap<String, Vec<usize>> {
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

/// The loops whose approvals no other loop has ended.
fn standing(loops: Vec<Digest>) -> Vec<Digest> {
    let by_id: HashMap<&str, &Digest> = loops.iter().map(|digest| (digest.refs.id.as_str(), digest)).collect();
    let mut earlier: HashMap<&str, HashSet<&str>> = HashMap::new();
    for digest in &loops {
        earlier.entry(&digest.refs.id).or_default().extend(digest.follows.iter().map(String::as_str));
        for next in &digest.followed_by {
            earlier.entry(next).or_default().insert(&digest.refs.id);
        }
    }
    let followed: HashSet<&str> = earlier.values().flatten().copied().collect();

    // A successor that is not here may have found anything.
    let mut queue: Vec<&str> =
        earlier.keys().copied().filter(|id| by_id.get(id).is_none_or(|digest| digest.ever_blocked)).collect();
    let mut ended: HashSet<&str> = HashSet::new();
    // Loops started at the same time cannot be ordered, so it is their unresolved findings that count.
    let mut twins: HashMap<&str, HashSet<&str>> = HashMap::new();
    for digest in loops.iter().filter(|digest| !followed.contains(digest.refs.id.as_str())) {
        twins.entry(&digest.branch).or_default().insert(&digest.refs.id);
    }
    for group in twins.values().chain(earlier.values()) {
        if group.len() > 1 && group.iter().any(|id| by_id.get(id).is_some_and(|digest| digest.blocks_now)) {
            ended.extend(group);
            queue.extend(group);
        }
    }
    while let Some(id) = queue.pop() {
        queue.extend(earlier.get(id).into_iter().flatten().filter(|&&earlier| ended.insert(earlier)));
    }
    let stands = |digest: &&Digest| !digest.approvals.is_empty() && !ended.contains(digest.refs.id.as_str());
    loops.iter().filter(stands).cloned().collect()
}
