//! Sends a remote the receipts that a push needs, withdraws those whose approvals have ended, and keeps its objections
//! up to date.
//!
//! This is the only part of the gate that uses the network or writes a ref. It decides nothing.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::Serialize;

use super::Gate;
use super::git_hook::{GitHook, Presence};
use super::loop_loader::LoopLoader;
use super::objection_records::{Work, liftings};
use super::passage::{AppliedApproval, Ground, Origin, Passage};
use super::rules::{Rules, remote_sources};
use super::withdrawals::Records;
use crate::git::{Oid, Pushed, Ref, Repo, history, oid, transfer};
use crate::loops::{Loop, find, load_config};
use crate::model::{CommitId, Lifting, Objection, Override, Receipt, Target, TreeId, Withdrawal};
use crate::store;
use crate::store::receipts::{self, NAMESPACE};

/// Another clone can make the same ref at the same time.
const ATTEMPTS: usize = 3;

/// What a remote must learn.
#[derive(Default)]
pub struct Needs {
    grounds: Vec<Ground>,
    pub(super) work: Work,
    /// The rules have `require_signed`.
    needs_signatures: bool,
    /// The commits that the grounds are of, each with its branch.
    commits: Vec<(Oid, String)>,
    /// Loops whose ended approvals are withdrawn though no receipt of theirs is known, since another clone may have an
    /// old copy.
    pub loops: BTreeSet<String>,
}

/// Refs that are new on the remote, and what no receipt can make good.
#[derive(Debug, Default, Serialize)]
pub struct Published {
    /// An override travels as a receipt.
    pub receipts: usize,
    pub withdrawals: usize,
    pub objections: usize,
    pub liftings: usize,
    /// Loops whose approval is needed, and was withdrawn by a clone that knows more than this one.
    pub withdrawn_elsewhere: BTreeSet<String>,
    /// Another clone's objection, which this one did not know of, bars a commit.
    pub objected_elsewhere: bool,
    /// Loops whose receipts cannot show the signatures that the rules require.
    pub unproven: BTreeSet<String>,
}

/// Whether `publish` is set by the rules, or by one of these commits: the change that sets it needs receipts too.
pub fn is_wanted(repo: &Repo, commits: impl IntoIterator<Item = Oid>) -> bool {
    let rules = remote_sources(repo, Vec::new(), None).and_then(|sources| Rules::load(repo, sources));
    rules.is_ok_and(|rules| rules.strictest().publish)
        || commits.into_iter().any(|commit| load_config::at_commit(repo, Some(commit)).is_ok_and(|it| it.gate.publish))
}

pub fn is_done_by_hook(repo: &Repo, commit: Oid) -> bool {
    is_wanted(repo, [commit]) && has_hook(repo)
}

fn has_hook(repo: &Repo) -> bool {
    GitHook::of(repo).is_ok_and(|hook| !matches!(hook.presence(), Presence::Missing | Presence::NotExecutable))
}

/// Whether the user must run `sync --receipt` for the tip of a branch, as no hook will or did.
pub fn is_left_to_user(repo: &Repo, branch: &str, commit: Oid, is_pushed: bool) -> bool {
    if !is_wanted(repo, [commit]) || (!is_pushed && has_hook(repo)) {
        return false;
    }
    let is_published = |applied: &AppliedApproval| {
        let refs = repo.refs(&receipts::prefix::<Receipt>(&applied.tree.to_string())).unwrap_or_default();
        let mut stored = refs.iter().filter_map(|found| receipts::read::<Receipt>(repo, found).ok());
        stored.any(|receipt| receipt.approval == *applied.origin.event())
    };
    let mut needs = Needs::default();
    _ = needs.add_commit(repo, branch, commit);
    needs.grounds.iter().any(|ground| match ground {
        Ground::Approval(applied) => !is_published(applied),
        Ground::Override { .. } => !is_pushed,
        Ground::Exemption(_) => false,
    })
}

/// Whether this clone has a receipt whose approval has ended, and has not withdrawn it.
pub fn has_ended_receipt(repo: &Repo) -> Result<bool> {
    let (loops, refs) = (LoopLoader::new(repo, Vec::new()), repo.refs(NAMESPACE)?);
    for (id, records) in Records::read(&loops, &refs, &loops_here(&loops, &refs)?) {
        let is_published = |ended: &Withdrawal| records.receipts.iter().any(|it| it.approval == ended.approval);
        if loops
            .ended_approvals(&id, &records.receipts, &[])?
            .iter()
            .any(|ended| is_published(ended) && !records.has(ended))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn loop_of(name: &str) -> Option<&str> {
    let of_approval = receipts::loop_of::<Receipt>(name).or(receipts::loop_of::<Withdrawal>(name));
    of_approval.or(receipts::loop_of::<Objection>(name))
}

/// The loops that these refs are about, as far as this clone has them.
fn loops_here(loops: &LoopLoader<'_>, refs: &[Ref]) -> Result<BTreeSet<String>> {
    let mut here = BTreeSet::new();
    for id in refs.iter().filter_map(|found| loop_of(&found.name)) {
        here.extend(loops.find(id)?.map(|refs| refs.id.clone()));
    }
    Ok(here)
}

impl Needs {
    pub(super) fn add(&mut self, gate: &Gate<'_>, commit: Oid, passage: Passage) {
        self.commits.push((commit, gate.branch.clone()));
        self.needs_signatures |= gate.policy.require_signed;
        self.grounds.extend(passage.grounds);
    }

    pub(super) fn overrides(&self) -> Vec<Override> {
        let mut overrides: Vec<Override> = Passage { grounds: self.grounds.clone() }.overrides().cloned().collect();
        overrides.dedup();
        overrides
    }

    /// Adds what `verify` needs to pass a commit into the default branch or, failing that, into what it was reviewed or
    /// overridden against. False if it passes into none.
    pub fn add_commit(&mut self, repo: &Repo, branch: &str, commit: Oid) -> Result<bool> {
        let mut bases = vec![None];
        for Loop { ledger, .. } in find::read_newest(repo, branch)?.loops {
            if let target @ Target::Branch { remote: Some(_), .. } = ledger.contract.target {
                bases.push(Some(target.to_string()));
            }
        }
        for found in repo.refs(&receipts::prefix::<Override>(&repo.tree_of(commit)?.to_string()))? {
            bases.extend(receipts::read::<Override>(repo, &found).map(|record| Some(record.base.to_string())));
        }
        for base in bases {
            let gate = || Gate::to_default(repo, branch, base.as_deref().map(|base| (base, commit)));
            let Ok(strict) = gate() else { continue };
            let mut passage = strict.passage(commit)?;
            // The author's clone need not know the allowed keys. Whoever verifies does.
            if passage.is_none() && strict.policy.require_signed {
                let mut lenient = gate()?;
                lenient.policy.require_signed = false;
                passage = lenient.passage(commit)?;
            }
            if let Some(passage) = passage {
                self.add(&strict, commit, passage);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds what the loops of a branch found wrong, whether or not its tip passes.
    pub fn add_faults_of(&mut self, repo: &Repo, branch: &str, tip: Oid) -> Result<()> {
        self.loops.extend(store::list(repo, Some(branch))?.into_iter().map(|refs| refs.id));
        // With no default branch, nothing passes that an objection would have to stop.
        Gate::to_default(repo, branch, None).map_or(Ok(()), |gate| self.work.add(&gate, tip))
    }

    /// Copies the remote's objections to this work, so that it is judged here as it will be there.
    pub fn fetch_objections(&self, repo: &Repo, remote: &str) -> Result<()> {
        self.copy_objections(repo, remote, &transfer::remote_refs(repo, remote, NAMESPACE)?).map(drop)
    }

    /// Takes them, and their liftings, from among `theirs`. True if an objection is new.
    fn copy_objections(&self, repo: &Repo, remote: &str, theirs: &[Ref]) -> Result<bool> {
        let here = BTreeSet::from_iter(repo.refs(NAMESPACE)?);
        let is_new = |found: &&Ref| self.work.is_subject_of(&found.name) && !here.contains(found);
        let new: Vec<Ref> = theirs.iter().filter(is_new).cloned().collect();
        transfer::fetch_objects(repo, remote, new.iter().map(|found| found.target))?;
        repo.set_refs(&new)?;
        Ok(new.iter().any(|found| receipts::only_withholds(&found.name)))
    }

    /// `remote` is a name or a URL. Its withdrawals of this clone's loops, and its objections to this work, are fetched too.
    pub fn publish(&self, repo: &Repo, remote: &str) -> Result<Published> {
        let mut attempt = 1;
        loop {
            let theirs = transfer::remote_refs(repo, remote, NAMESPACE)?;
            let (refs, mut published) = self.prepare(repo, remote, &theirs)?;
            let new: Vec<Ref> = refs.difference(&theirs.iter().cloned().collect()).cloned().collect();
            match transfer::push_without_hooks(repo, remote, &new)? {
                Pushed::Raced(cause) if attempt == ATTEMPTS => bail!(cause),
                Pushed::Raced(_) => attempt += 1,
                Pushed::All => {
                    let count = |key_of: fn(&str) -> Option<&str>| new.iter().filter_map(|it| key_of(&it.name)).count();
                    published.receipts = count(receipts::key_of::<Receipt>) + count(receipts::key_of::<Override>);
                    published.withdrawals = count(receipts::key_of::<Withdrawal>);
                    published.objections = count(receipts::key_of::<Objection>);
                    published.liftings = count(receipts::key_of::<Lifting>);
                    let here = BTreeSet::from_iter(repo.refs(NAMESPACE)?);
                    repo.set_refs(&Vec::from_iter(refs.difference(&here).cloned()))?;
                    let is_refused = |(commit, branch): &(Oid, String)| {
                        Self::default().add_commit(repo, branch, *commit).is_ok_and(|passes| !passes)
                    };
                    published.objected_elsewhere =
                        self.copy_objections(repo, remote, &theirs)? && self.commits.iter().any(is_refused);
                    return Ok(published);
                }
            }
        }
    }

    /// Whether the remote gets a commit with a receipt's very change, as it does under a merge and not after a rebase.
    fn is_pushed(&self, repo: &Repo, Receipt { facts, .. }: &Receipt) -> bool {
        let has_it = |&tip: &Oid| {
            let (base, tree) = (oid(&facts.base)?, oid(&facts.tree)?);
            let since = history::all_since(repo, &Vec::from_iter(Some(base).filter(|it| !it.is_empty_tree())), &[tip])?;
            let has_tree = since.into_iter().any(|commit| repo.tree_of(commit).is_ok_and(|other| other == tree));
            anyhow::Ok(has_tree && history::is_ancestor(repo, base, tip)?)
        };
        self.commits.iter().any(|(tip, _)| has_it(tip).unwrap_or(false))
    }

    /// Whether one of the commits has this tree, and passes by no approval or override of its own.
    fn passes_unreviewed(&self, repo: &Repo, tree: &TreeId) -> bool {
        let is_its_own = |ground: &Ground| match ground {
            Ground::Approval(applied) => TreeId::new(applied.tree) == *tree && !applied.is_rebased,
            Ground::Override { record, .. } => record.tree == *tree,
            Ground::Exemption(_) => false,
        };
        self.commits.iter().any(|&(commit, _)| repo.tree_of(commit).is_ok_and(|other| TreeId::new(other) == *tree))
            && !self.grounds.iter().any(is_its_own)
    }

    /// The refs that both sides should have.
    fn prepare(&self, repo: &Repo, remote: &str, theirs: &[Ref]) -> Result<(BTreeSet<Ref>, Published)> {
        let (loops, mut refs, mut published) =
            (LoopLoader::new(repo, Vec::new()), BTreeSet::new(), Published::default());
        let (mut ids, mut approvals) = (loops_here(&loops, theirs)?, Vec::new());
        for ground in &self.grounds {
            match ground {
                Ground::Approval(applied) => approvals.push(applied),
                Ground::Override { record, stored } => _ = refs.insert(receipts::ref_for(record, stored.target)),
                Ground::Exemption(_) => {}
            }
        }
        ids.extend(approvals.iter().map(|applied| applied.loop_id().to_owned()).chain(self.loops.clone()));
        ids.extend(loops.approvers_of_faulted_work(&self.loops, theirs)?);
        // The remote's receipts are read and get no ref here: a push to a fork must not make this clone trust the fork.
        let theirs: Vec<&Ref> =
            theirs.iter().filter(|it| loop_of(&it.name).is_some_and(|id| ids.contains(id))).collect();
        let lacking: BTreeSet<Oid> = theirs.iter().map(|found| found.target).filter(|&id| !repo.has(id)).collect();
        transfer::fetch_objects(repo, remote, lacking)?;

        let known = Records::read(&loops, repo.refs(NAMESPACE)?.iter().chain(theirs), &ids);
        // One loop may lift an objection to a tree that another still objects to.
        let replays = known.values().flat_map(|records| &records.receipts).filter(|receipt| receipt.rebased);
        let objected = known.values().flat_map(|records| &records.objections).map(|(_, it)| it.tree.clone());
        let trees: Vec<TreeId> = replays.map(|receipt| receipt.facts.tree.clone()).chain(objected).collect();
        let failures = loops.failures_in(&self.loops)?;
        for objection in self.work.objections(&loops, &ids, &trees)? {
            refs.insert(receipts::write(repo, &objection)?);
        }
        for (id, records) in known {
            let found = if records.objections.is_empty() { None } else { loops.readable(&id)? };
            for lifting in found.iter().flat_map(|found| liftings(found, &records.objections)) {
                refs.insert(receipts::write(repo, &lifting)?);
                if self.needs_signatures && self.passes_unreviewed(repo, &lifting.tree) {
                    published.unproven.insert(id.clone());
                }
            }
            let ended = loops.ended_approvals(&id, &records.receipts, &failures)?;
            for withdrawal in ended.iter().filter(|ended| !records.has(ended)) {
                refs.insert(receipts::write(repo, withdrawal)?);
            }
            let withdrawals = records.withdrawals.iter();
            refs.extend(withdrawals.clone().map(|(commit, withdrawal)| receipts::ref_for(withdrawal, *commit)));
            for applied in approvals.iter().filter(|applied| applied.loop_id() == id) {
                let mut needed = applied.receipts(repo)?;
                for (commit, withdrawal) in withdrawals.clone().filter(|(_, it)| it.approval == *applied.origin.event())
                {
                    let (commit, receipt) = (CommitId::new(commit), &mut needed[0]);
                    if loops.has_events_of(withdrawal)? && !ended.iter().any(|it| it.withdraws_the_same(withdrawal)) {
                        receipt.overrules.insert(commit);
                    } else if withdrawal.only_for.as_ref().is_none_or(|tree| *tree == receipt.facts.tree)
                        && !receipt.overrules.contains(&commit)
                    {
                        published.withdrawn_elsewhere.insert(id.clone());
                    }
                }
                let proves = |receipt: &Receipt| !receipt.signed_commits.is_empty() && receipt.overrules.is_empty();
                if self.needs_signatures && !needed.iter().any(|it| proves(it) && self.is_pushed(repo, it)) {
                    published.unproven.insert(id.clone());
                }
                for receipt in needed.iter().filter(|_| !published.withdrawn_elsewhere.contains(&id)) {
                    refs.insert(receipts::write(repo, receipt)?);
                }
            }
        }
        Ok((refs, published))
    }
}

impl AppliedApproval {
    /// The receipt of the covered change. If that is not the one that was signed, the signed one follows: its tree may
    /// be in the pushed history, as under a merge.
    fn receipts(&self, repo: &Repo) -> Result<Vec<Receipt>> {
        let original = match &self.origin {
            Origin::Receipt(receipt) => Receipt::clone(receipt),
            Origin::Loop(refs, approval) => {
                let Loop { store, ledger, .. } = Loop::read(repo, refs.clone())?;
                let receipt = Receipt::of(&store.id, &store.contract, &ledger, approval);
                Receipt { signed_commits: store.signed_commits_of(&receipt)?, ..receipt }
            }
        };
        let mut moved = Receipt { rebased: self.is_rebased, signed_commits: Vec::new(), ..original.clone() };
        (moved.facts.base, moved.facts.tree) = (CommitId::new(self.base), TreeId::new(self.tree));
        if moved.facts == original.facts {
            return Ok(vec![original]);
        }
        // The gate has held the original to the loop's paths, and a replay can follow a rename out of them.
        moved.facts.paths.clear();
        Ok([moved].into_iter().chain(Some(original).filter(|original| !original.signed_commits.is_empty())).collect())
    }
}
