//! Reads a stored loop into its ledger, and records events to it.

use std::time::SystemTime;

use anyhow::Result;
use serde_json::json;

use super::{Loop, nesting, rename, take_over};
use crate::git::{Ref, Repo};
use crate::model::ledger::apply;
use crate::model::{Action, Body, Candidate, Decision, Event, EventId, Ledger, Receipt, Submission};
use crate::store::{LoopRefs, Store};
use crate::util::short;

pub(super) fn nonce() -> String {
    // The generator's own seed is little more than the clock, so the system's randomness goes in too.
    let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
    format!("{random:016x}")
}

pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

pub fn author(repo: &Repo) -> String {
    let (name, email) = repo.identity();
    format!("{name} <{email}>")
}

impl<'r> Loop<'r> {
    /// Writes nothing, so the gate can use it.
    pub fn read(repo: &'r Repo, refs: LoopRefs) -> Result<Self> {
        let store = Store::open(repo, refs)?;
        let ledger = apply::fold(store.contract.clone(), store.events())?;
        let mut found = Self::new(repo, store, ledger);
        found.read_aliases()?;
        found.branch.clone_from(&found.ledger.contract.branch);
        Ok(found)
    }

    /// Takes in the heads that are filed under the names that the branch was given.
    fn read_aliases(&mut self) -> Result<()> {
        let mut is_new = false;
        for (name, _) in rename::later_names(&self.ledger) {
            is_new |= self.store.alias(name)?;
        }
        if is_new { self.refresh() } else { Ok(()) }
    }

    /// Records the reviews that an earlier command paid for and could not write.
    pub(super) fn recover(&mut self) -> Result<()> {
        if let Some(ledger) = self.store.stage_pending() {
            self.ledger = ledger;
            self.commit("reviews that an earlier command could not record")?;
        }
        Ok(())
    }

    /// Tells other clones of a `git branch -m`.
    pub(super) fn stage_rename(&mut self) -> Result<()> {
        if rename::has_unrecorded_rename(self)? && self.store.require_room(1).is_ok() {
            self.store.alias(&self.branch)?;
            self.stage_decision(Action::Rename { branch: self.branch.clone() }, None, None)?;
        }
        Ok(())
    }

    pub(super) fn new(repo: &'r Repo, store: Store<'r>, ledger: Ledger) -> Self {
        let branch = ledger.contract.branch.clone();
        let (twins, predecessors, starting, compared) = Default::default();
        Self {
            repo,
            store,
            ledger,
            is_named: false,
            branch,
            twins,
            repair_failure: None,
            predecessors,
            starting,
            compared,
        }
    }

    /// Takes in what other commands recorded meanwhile.
    pub fn refresh(&mut self) -> Result<()> {
        if self.store.is_recorded() && self.store.refresh()? {
            self.ledger = apply::fold(self.store.contract.clone(), self.store.events())?;
        }
        Ok(())
    }

    /// Adds an event to the ledger, for the next [`commit`](Self::commit) to record.
    pub fn stage(&mut self, body: Body) -> Result<EventId> {
        nesting::refuse_inside_child(self.repo)?;
        let (clock, parents) = self.ledger.next_stamp();
        let event = Event {
            id: EventId::default(),
            unsigned: false,
            clock,
            parents,
            nonce: nonce(),
            at: now(),
            by: author(self.repo),
            body,
        };
        let event = self.store.stage(event)?;
        apply::append(&mut self.ledger, event.clone())?;
        Ok(event.id.clone())
    }

    /// Stages a decision. With the candidate at hand, it can be the one that approves it.
    pub fn stage_decision(
        &mut self,
        action: Action,
        why: Option<String>,
        candidate: Option<&Candidate>,
    ) -> Result<EventId> {
        let mut snapshots = self.ledger.snapshots.iter().rev();
        let current = candidate.and_then(|candidate| snapshots.find(|snapshot| candidate.counts_as(snapshot)));
        let snapshot = current.unwrap_or(self.ledger.newest_snapshot()).id.clone();
        self.stage(Body::Decision(Decision { snapshot, current: current.is_some(), why, action }))
    }

    pub fn commit(&mut self, summary: &str) -> Result<()> {
        if !self.store.has_staged() {
            return Ok(());
        }
        self.stage_rename()?;
        // The staged events are valid on the heads that were read, so a failure to read newer ones is no error.
        _ = self.refresh();
        // What other loops must know is written together with this one. Without it, they would keep approvals that
        // this loop's findings should end.
        let (others, refs) = self.prepare_other_loops().map_err(|error| self.store.save_pending(error))?;
        let message = self.attested(self.subject(summary)).map_err(|error| self.store.save_pending(error))?;
        self.store.commit(&message, &self.plain_ledger(), &refs)?;
        self.starting = None;
        for mut other in others {
            _ = other.refresh().and_then(|()| other.store.repair_refs());
        }
        Ok(())
    }

    /// A signed commit says what its events amount to, so that a receipt can [prove](crate::store::attestation) it.
    fn attested(&self, subject: String) -> Result<String> {
        if !self.repo.config_is_true("commit.gpgSign") {
            return Ok(subject);
        }
        let (store, ledger) = (&self.store, &self.ledger);
        let granted = ledger.approvals.iter().filter(|approval| store.is_staged(&approval.event));
        let receipts: Vec<Receipt> = granted.map(|it| Receipt::of(&store.id, &store.contract, ledger, it)).collect();
        let submitted = ledger.reviews.iter().filter(|it| ledger.was_submitted(it) && store.is_staged(&it.event.id));
        let lines = store.attestations(&receipts, &Vec::from_iter(submitted.map(Submission::of)))?;
        Ok(format!("{subject}\n\n{}", lines.join("\n")).trim_end().to_owned())
    }

    /// The other loops that get events with this one's next commit, and the refs that would record those.
    fn prepare_other_loops(&mut self) -> Result<(Vec<Self>, Vec<Ref>)> {
        let (mut others, mut refs) = (Vec::new(), Vec::new());
        for mut earlier in std::mem::take(&mut self.predecessors) {
            earlier.stage_decision(Action::FollowedBy { next: self.id().to_owned() }, None, None)?;
            others.push((earlier, "followed by a new loop"));
        }
        others.extend(take_over::stage_in_other_loops(self)?.into_iter().map(|other| (other, "from another loop")));
        for (other, summary) in &mut others {
            other.stage_rename()?;
            refs.extend(other.store.prepare_refs(&other.subject(summary), &other.plain_ledger())?);
        }
        Ok((others.into_iter().map(|(other, _)| other).collect(), refs))
    }

    /// Who is running this command, as events name them.
    pub fn user(&self) -> String {
        author(self.repo)
    }

    fn subject(&self, summary: &str) -> String {
        format!("review-loop {}: {summary}", short(self.id()))
    }

    /// `ledger.json`: for readers with plain git, and never read back.
    pub(super) fn plain_ledger(&self) -> serde_json::Value {
        let ledger = &self.ledger;
        let findings = ledger.findings.iter().map(|finding| {
            let claim = &finding.text;
            json!({
                "id": finding.id, "key": finding.key, "reviewer": finding.reviewer, "severity": claim.severity,
                "state": finding.state(), "file": claim.file, "line": claim.line, "title": claim.title,
            })
        });
        let approvals = ledger.approvals.iter().filter(|approval| approval.is_valid).map(|approval| {
            let change = approval.snapshot.change();
            json!({
                "base": change.base, "tree": change.tree, "paths": change.paths, "reviewers": approval.reviewers,
                "backups": approval.backups.iter().map(|review| &review.backup).collect::<Vec<_>>(),
                "accepted_risk": approval.accepted_risk, "carried": approval.carried,
            })
        });
        let newest = ledger.newest_snapshot();
        json!({
            "loop": self.id(),
            "branch": ledger.contract.branch,
            "state": ledger.state(&newest.candidate),
            "snapshot": { "base": newest.change().base, "tree": newest.change().tree, "commit": newest.commit },
            "rounds": { "used": ledger.rounds_used(), "budget": ledger.rounds_allowed() },
            "findings": findings.collect::<Vec<_>>(),
            "approvals": approvals.collect::<Vec<_>>(),
        })
    }
}
