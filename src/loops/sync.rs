//! Fetches loops from a remote, pushes what it lacks, and deletes the heads there that those replace.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::rename::Branches;
use super::{Loop, UnreadableLoop, candidate, decisions, delivery, find, nesting, open_loop};
use crate::error::{UserError, refuse};
use crate::git::{Pushed, Ref, Repo, branches, diff, oid, reflog, remotes, transfer};
use crate::hint::{command, hint, tool};
use crate::model::{EventId, Target};
use crate::store;
use crate::store::{LoopRefs, PushPlan, Remote};
use crate::util::join_truncated;

/// Another clone's sync can make or delete a ref under ours.
const ATTEMPTS: u64 = 5;

pub struct SyncRequest<'a> {
    pub remote: Option<&'a str>,
    /// `--loop`.
    pub selector: Option<&'a str>,
    pub all: bool,
    pub snapshot: bool,
}

#[derive(Debug, Default)]
pub struct Synced {
    pub remote: String,
    pub loops: Vec<SyncedLoop>,
    pub damaged: Vec<UnreadableLoop>,
    pub has_receipts: bool,
}

/// What became of one loop.
#[derive(Debug, Default, Serialize)]
pub struct SyncedLoop {
    #[serde(rename = "loop")]
    pub id: String,
    pub branch: String,
    /// Events that are new here.
    pub received: usize,
    /// Refs that are new there.
    pub pushed: usize,
    /// Refs that were deleted there, as a pushed head contains them.
    pub deleted: usize,
    /// Files whose uncommitted changes the remote got.
    pub uncommitted: BTreeSet<String>,
    /// Untracked files that the remote got.
    pub untracked: BTreeSet<String>,
    /// The newest snapshot has just arrived, and was not delivered yet.
    pub new_snapshot: bool,
}

/// The loops that were asked for.
enum Scope {
    All,
    /// With its former names.
    Branch(String, Vec<String>),
    Loop(String),
}

impl Scope {
    fn may_hold(&self, refs: &LoopRefs) -> bool {
        match self {
            Self::All => true,
            Self::Branch(name, former) => {
                former.iter().chain([name]).any(|name| refs.branches().contains(name.as_str()))
            }
            Self::Loop(id) => refs.id == *id,
        }
    }

    /// A loop that is filed under an old name may be that of a new branch, which nobody asked to publish.
    fn holds(&self, found: &Loop<'_>) -> bool {
        match self {
            Self::Branch(name, _) => found.branch == *name,
            Self::All | Self::Loop(_) => true,
        }
    }
}

/// The remote that was named, or else the one that the branch pushes to.
pub fn remote_for(repo: &Repo, named: Option<&str>, branch: &str) -> Result<String> {
    let Some(name) = named.map(str::to_owned).or_else(|| remotes::for_push(repo, branch)) else {
        refuse!(
            "there is no remote to sync with",
            "name one as in ",
            tool!(Sync, "REMOTE"),
            ", or add one with ",
            command!("git remote add origin URL")
        )
    };
    Ok(name)
}

pub fn sync(repo: &Repo, request: &SyncRequest<'_>) -> Result<Synced> {
    nesting::refuse_inside_child(repo)?;
    let branch = branches::current(repo)?;
    let pushing = request.selector.filter(|name| branches::find(repo, None, name).is_ok_and(|found| found.is_some()));
    let name = remote_for(repo, request.remote, pushing.unwrap_or(&branch))?;
    let ask = || {
        let hint = hint!("check the remote with ", command!("git remote -v"), ", and run this again");
        Remote::list(repo, &name).map_err(|error| UserError::new(format!("cannot read the remote: {error:#}"), hint))
    };
    let mut remote = ask()?;
    let scope = match request.selector {
        _ if request.all => Scope::All,
        Some(selector) => select(repo, &remote, selector)?,
        None => Scope::Branch(branch.clone(), reflog::former_names(repo, &branch)?),
    };
    if request.snapshot {
        let Some(mut current) = open_loop(repo, request.selector)? else {
            refuse!(
                "{branch} has no loop to record a snapshot to",
                "start one with ",
                tool!(Start),
                ", or drop --snapshot"
            )
        };
        record_edits(&mut current)?;
    }

    let mut synced = Synced { remote: name.clone(), has_receipts: remote.has_receipts, ..Synced::default() };
    let (mut scopes, mut seen) = (vec![scope], HashSet::new());
    while let Some(scope) = scopes.pop() {
        if let Scope::Branch(branch, _) = &scope
            && !seen.insert(branch.clone())
        {
            continue;
        }
        let (known, parents) = Default::default();
        let mut syncing = SyncAttempt { repo, name: &name, scope, known, parents, synced: Synced::default() };
        for attempt in 1.. {
            match syncing.attempt(&remote)? {
                None => break,
                Some(cause) if attempt == ATTEMPTS => {
                    refuse!("{cause}", "nothing is lost; run ", tool!(Sync), " again once that is cleared up")
                }
                Some(_) => std::thread::sleep(Duration::from_millis(fastrand::u64(20..100) * attempt)),
            }
            remote = ask()?;
        }
        synced.loops.extend(syncing.synced.loops);
        synced.damaged.extend(syncing.synced.damaged);
        for parent in syncing.parents {
            let former = reflog::former_names(repo, &parent)?;
            scopes.push(Scope::Branch(parent, former));
        }
    }
    Ok(synced)
}

/// `--loop` can name a loop that only the remote has.
fn select(repo: &Repo, remote: &Remote<'_>, selector: &str) -> Result<Scope> {
    let local = store::list(repo, None)?;
    let all = || local.iter().chain(remote.loops.values());
    if branches::is_valid_name(selector) {
        let scope = Scope::Branch(selector.to_owned(), reflog::former_names(repo, selector)?);
        if all().any(|refs| scope.may_hold(refs)) {
            return Ok(scope);
        }
    }
    let prefix = selector.to_ascii_lowercase();
    let ids: BTreeSet<&String> =
        all().map(|refs| &refs.id).filter(|id| !prefix.is_empty() && id.starts_with(&prefix)).collect();
    match Vec::from_iter(ids)[..] {
        [id] => Ok(Scope::Loop(id.clone())),
        [] => refuse!(
            "no loop, here or on the remote, has the id or the branch {selector}",
            tool!(Sync, "--all"),
            " fetches every loop"
        ),
        ref several => {
            let ids = join_truncated(several);
            refuse!("{selector} is the start of several loops' ids: {ids}", "give more of the id")
        }
    }
}

struct SyncAttempt<'r> {
    repo: &'r Repo,
    name: &'r str,
    scope: Scope,
    /// The events that each loop had here before the first fetch.
    known: BTreeMap<String, HashSet<EventId>>,
    /// The branches that this one is stacked on. Its approval covers nothing without theirs.
    parents: BTreeSet<String>,
    synced: Synced,
}

impl SyncAttempt<'_> {
    /// Fetches and pushes once. Returns git's message if it lost a race and should be tried again.
    fn attempt(&mut self, remote: &Remote<'_>) -> Result<Option<String>> {
        let (repo, branches) = (self.repo, Branches::new(self.repo));
        let mut local = store::list(repo, None)?;
        let mut ids: BTreeSet<String> = local
            .iter()
            .chain(remote.loops.values())
            .filter(|refs| self.scope.may_hold(refs))
            .map(|refs| refs.id.clone())
            .collect();
        // A loop that was handed a finding has lost its approval, and a remote that has the loop must learn of that.
        let asked = local.iter().filter(|refs| !matches!(self.scope, Scope::All) && ids.contains(&refs.id));
        let asked: Vec<Loop<'_>> = asked.filter_map(|refs| Loop::read(repo, refs.clone()).ok()).collect();
        let linked = asked.iter().flat_map(|found| &found.ledger.findings).flat_map(|finding| &finding.elsewhere);
        ids.extend(linked.map(|news| news.copy.loop_id.clone()).filter(|id| remote.loops.contains_key(id)));
        local.retain(|refs| ids.contains(&refs.id));
        for refs in &local {
            let events = || Loop::read(repo, refs.clone()).as_ref().map(|found| event_ids(found)).unwrap_or_default();
            self.known.entry(refs.id.clone()).or_insert_with(events);
        }
        ids.iter().for_each(|id| _ = self.known.entry(id.clone()).or_default());
        if let Err(error) = remote.fetch(&ids, &local) {
            return Ok(Some(format!("{error:#}")));
        }

        let earlier = std::mem::take(&mut self.synced).loops;
        let mut plans = Vec::new();
        for refs in store::list(repo, None)?.iter().filter(|refs| ids.contains(&refs.id)) {
            let mut found = match find::read(&branches, refs) {
                Ok(found) => find::repair_and_recover(found),
                Err(damaged) => {
                    self.synced.damaged.push(damaged);
                    continue;
                }
            };
            if self.scope.holds(&found) || remote.loops.contains_key(found.id()) {
                let received =
                    found.ledger.events.iter().filter(|event| !self.known[found.id()].contains(&event.id)).count();
                found.stage_rename()?;
                found.commit("rename")?;
                let plan = remote.plan_push(&found.store)?;
                let (ledger, newest) = (&found.ledger, found.ledger.newest_snapshot());
                let is_spent = || {
                    ledger.approval_of(&newest.candidate).is_some() && delivery::is_delivered(&found).unwrap_or(false)
                };
                let new_snapshot = !self.known[found.id()].contains(&newest.id) && !is_spent();
                if new_snapshot {
                    candidate::note_arrival(&found);
                }
                if let (Scope::Branch(..), Target::Branch { remote: None, name }) =
                    (&self.scope, &ledger.contract.target)
                    && ledger.abandoned.is_none()
                    && ledger.followed_by.is_empty()
                {
                    self.parents.insert(name.clone());
                }
                let mut result = SyncedLoop { received, new_snapshot, ..publishing(&found, &plan)? };
                // An attempt that lost a race for one ref may have published the others.
                for earlier in earlier.iter().filter(|earlier| earlier.id == found.id()) {
                    result.pushed = result.pushed.max(earlier.pushed);
                    result.uncommitted.extend(earlier.uncommitted.clone());
                    result.untracked.extend(earlier.untracked.clone());
                }
                self.synced.loops.push(result);
                plans.push(plan);
            }
        }

        // Heads that the remote has are pushed too, so that the deletions are safe even if pushes go to another URL.
        let needed = plans.iter().filter(|plan| plan.new > 0 || !plan.replaced.is_empty());
        let heads: Vec<Ref> = needed.flat_map(|plan| plan.heads.clone()).collect();
        let hint = "nothing is lost; the remote and any pre-push hook must let refs/review-loop/* through";
        match transfer::push_refs(repo, self.name, &heads)
            .map_err(|error| UserError::new(format!("{error:#}"), hint))?
        {
            Pushed::Raced(cause) => return Ok(Some(cause)),
            Pushed::All => {}
        }
        let replaced: Vec<&str> = plans.iter().flat_map(|plan| &plan.replaced).map(String::as_str).collect();
        let deleted: HashSet<String> = transfer::delete_remote_refs(repo, self.name, &replaced)?.into_iter().collect();
        for (result, plan) in self.synced.loops.iter_mut().zip(&plans) {
            result.deleted = plan.replaced.iter().filter(|name| deleted.contains(*name)).count();
        }
        Ok(None)
    }
}

fn event_ids(current: &Loop<'_>) -> HashSet<EventId> {
    current.ledger.events.iter().map(|event| event.id.clone()).collect()
}

/// A snapshot of the edits since the last one, for the next clone to restore. No reviewer runs.
fn record_edits(current: &mut Loop<'_>) -> Result<()> {
    decisions::require_live(current)?;
    let work = candidate::capture(current)?;
    if !candidate::needs_restore(current, work.head, work.captured.tree)? {
        candidate::record_snapshot(current, &work)?;
    }
    current.commit("snapshot")
}

/// Lists the uncommitted and untracked files that this push publishes.
fn publishing(current: &Loop<'_>, plan: &PushPlan) -> Result<SyncedLoop> {
    let repo = current.repo;
    let mut result = SyncedLoop {
        id: current.id().to_owned(),
        branch: current.branch.clone(),
        pushed: plan.new,
        ..SyncedLoop::default()
    };
    for snapshot in current.ledger.snapshots.iter().filter(|snapshot| !snapshot.is_committed()) {
        if plan.publishes(&current.store, &snapshot.id)? {
            let head = snapshot.head.as_deref().map_or(Ok(repo.empty_tree()), oid)?;
            for changed in diff::changes(repo, repo.tree_of(head)?, oid(&snapshot.change().tree)?)? {
                let is_untracked = snapshot.untracked.contains(&changed.name);
                if is_untracked { &mut result.untracked } else { &mut result.uncommitted }.insert(changed.name);
            }
        }
    }
    Ok(result)
}
