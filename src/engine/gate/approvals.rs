//! The approvals that stand, once every loop that follows theirs has had its say.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use crate::engine::{Loop, find};
use crate::git::Repo;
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

/// Those of a branch's newest loops: the common case, which reads no other loop.
pub fn of_branch(repo: &Repo, branch: &str) -> Result<Vec<Digest>> {
    Ok(standing(find::read_newest(repo, branch)?.loops.iter().map(Digest::of).collect()))
}

pub fn of_all(repo: &Repo) -> Result<Vec<Digest>> {
    let digest = |refs: LoopRefs| match Loop::read(repo, refs.clone()) {
        Ok(found) => Digest::of(&found),
        Err(_) => Digest::of_damaged(repo, refs),
    };
    Ok(standing(store::list(repo, None)?.into_iter().map(digest).collect()))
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
