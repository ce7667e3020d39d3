//! `require_signed`: an event helps an approval only if a commit with a good signature introduced it.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::Gate;
use super::passage::Origin;
use crate::git::signatures::Verifier;
use crate::git::{Oid, Repo};
use crate::loops::Loop;
use crate::model::ledger::{apply, check_results};
use crate::model::{Action, Approval, ApprovalFacts, Event, EventId, Ledger, Receipt, Submission, TreeId};
use crate::store;
use crate::store::{LoopRefs, Store, attestation};

/// A loop, read so that its unsigned events can only withhold approval.
struct Signed {
    ledger: Ledger,
    /// The blobs that a signed commit introduced, each with that commit.
    blobs: HashMap<EventId, Oid>,
    has_signed_contract: bool,
}

impl Signed {
    fn read(repo: &Repo, refs: &LoopRefs) -> Result<Self> {
        let store = Store::open(repo, refs.clone())?;
        let mut blobs = HashMap::new();
        for (commit, files) in store.blobs_added_per_commit()? {
            if Verifier::new(repo).accepts(&[commit])? {
                blobs.extend(files.iter().map(|file| (EventId::new(file), commit)));
            }
        }
        let marked = |event: Rc<Event>| Rc::new(Event { unsigned: !blobs.contains_key(&event.id), ..(*event).clone() });
        let ledger = apply::fold(store.contract.clone(), store.events().into_iter().map(marked).collect())?;
        Ok(Self { ledger, has_signed_contract: blobs.keys().any(|blob| blob.starts_with(&store.id)), blobs })
    }

    /// Whether a signed event of this loop names a successor. That holds even after the successor was pruned.
    fn has_signed_link(&self) -> bool {
        let mut signed = self.ledger.decisions().filter(|(event, _)| !event.unsigned);
        signed.any(|(_, decision)| matches!(decision.action, Action::FollowedBy { .. }))
    }
}

impl Gate<'_> {
    /// With `require_signed`, a loop in which no unsigned event takes a finding or a failed check back.
    pub(super) fn as_signed<'r>(&self, mut found: Loop<'r>) -> Result<Loop<'r>> {
        let has_failed = || check_results::runs(&found.ledger).any(|(_, run)| run.blocks());
        if self.policy.require_signed && (found.ledger.ever_blocked || has_failed()) {
            found.ledger = Signed::read(self.repo, &found.store.refs)?.ledger;
        }
        Ok(found)
    }

    /// The facts of an approval as far as signatures bear them out, or None if it does not stand on signed events alone.
    /// `tree` is the one that is being judged.
    pub(super) fn signed_facts(&self, origin: &Origin, tree: Option<Oid>) -> Result<Option<ApprovalFacts>> {
        match origin {
            Origin::Loop(refs, approval) => self.signed_in_loop(refs, approval, tree),
            Origin::Receipt(receipt) => self.signed_in_receipt(receipt),
        }
    }

    /// No unsigned pass may hide a failure on `tree`.
    fn signed_in_loop(&self, refs: &LoopRefs, approval: &Approval, tree: Option<Oid>) -> Result<Option<ApprovalFacts>> {
        let (signed, tree) = (Signed::read(self.repo, refs)?, tree.map(TreeId::new));
        let contract = &signed.ledger.contract;
        let stands = signed.has_signed_contract
            && signed.blobs.contains_key(&approval.snapshot.id)
            && signed.ledger.approvals.iter().any(|other| other.says_the_same(approval))
            && check_results::failed_trees(&signed.ledger).all(|(failed, _)| Some(failed) != tree.as_ref())
            && !self.has_blocking_twin(&refs.id, &contract.branch, contract.detached_in(), &contract.follows)?;
        let commit_of = |submission: &Submission| Ok(signed.blobs.get(&submission.review).copied());
        stands.then(|| self.with_signed_submissions(approval.facts(), &Verifier::new(self.repo), commit_of)).transpose()
    }

    /// See [`attestation`].
    fn signed_in_receipt(&self, receipt: &Receipt) -> Result<Option<ApprovalFacts>> {
        let (repo, Receipt { loop_id, facts, .. }) = (self.repo, receipt);
        let Some(approving) = receipt.signed_commits.first() else { return Ok(None) };
        let Some((verifier, commits)) = Verifier::for_texts(repo, &receipt.signed_commits)? else { return Ok(None) };
        let stands =
            attestation::attests(approving, &attestation::approval_trailer(repo, receipt, commits[1..].to_vec())?)
                && verifier.accepts(&commits)?
                && !self.has_blocking_twin(
                    loop_id,
                    &receipt.branch,
                    receipt.detached_in.as_deref(),
                    &receipt.follows,
                )?;
        // Whoever recorded the approval cannot speak for a person: their own commit must name this very change.
        let commit_of = |submission: &Submission| {
            let mut theirs = facts.submissions.iter().filter(|other| other.reviewer == submission.reviewer);
            let is_whole = theirs.clone().any(|other| (&other.base, &other.tree) == (&facts.base, &facts.tree))
                && submission.since.as_ref().is_none_or(|since| theirs.any(|other| other.review == *since));
            let trailer = attestation::submission_trailer(repo, loop_id, submission)?;
            let position =
                receipt.signed_commits.iter().position(|text| is_whole && attestation::attests(text, &trailer));
            Ok(position.map(|position| commits[position]))
        };
        stands.then(|| self.with_signed_submissions(facts.clone(), &verifier, commit_of)).transpose()
    }

    /// Leaves out the submissions of a reviewer that has `people`, unless each was signed by the person that it names.
    fn with_signed_submissions(
        &self,
        mut facts: ApprovalFacts,
        verifier: &Verifier,
        commit_of: impl Fn(&Submission) -> Result<Option<Oid>>,
    ) -> Result<ApprovalFacts> {
        let has_people =
            |it: &&Submission| self.policy.people.iter().any(|(name, _)| name.eq_ignore_ascii_case(&it.reviewer));
        let mut unsigned = Vec::new();
        for submission in facts.submissions.iter().filter(has_people) {
            let signer = commit_of(submission)?.map(|commit| verifier.signer(commit)).transpose()?;
            if !signer.is_some_and(|signer| submission.by.is(&signer)) {
                unsigned.push(submission.reviewer.clone());
            }
        }
        facts.submissions.retain(|submission| !unsigned.contains(&submission.reviewer));
        Ok(facts)
    }

    /// A loop that another clone started on the branch blocks until signed events resolve its findings, or a signed
    /// loop follows it.
    fn has_blocking_twin(&self, id: &str, branch: &str, detached_in: Option<&str>, own: &[String]) -> Result<bool> {
        let mut listed = self.loops.list(Some(branch))?;
        listed.retain(|refs| refs.branches().contains(branch));
        let follows = |refs: &LoopRefs| store::read_contract(self.repo, refs).map(|contract| contract.follows);
        let follows = listed.iter().map(|refs| (refs.id.as_str(), follows(refs).unwrap_or_default()));
        let follows: HashMap<&str, Vec<String>> = follows.chain([(id, own.to_vec())]).collect();
        // A contract cannot change, and this one is signed, so what it follows needs no more proof.
        let (mut earlier, mut queue) = (HashSet::from([id]), vec![id]);
        while let Some(next) = queue.pop() {
            let ids = follows.get(next).into_iter().flatten().map(String::as_str);
            queue.extend(ids.filter(|id| earlier.insert(id)));
        }
        let others = listed.iter().filter(|refs| !earlier.contains(refs.id.as_str()));
        let others: Vec<(&str, Signed)> =
            others.filter_map(|refs| Some((refs.id.as_str(), Signed::read(self.repo, refs).ok()?))).collect();
        let is_followed = |id: &str| {
            let mut signed = others.iter().filter(|(_, other)| other.has_signed_contract);
            signed.any(|(_, other)| other.ledger.contract.follows.iter().any(|earlier| earlier == id))
        };
        Ok(others.iter().filter(|(_, other)| other.ledger.contract.detached_in() == detached_in).any(|(id, other)| {
            other.ledger.blocking().next().is_some() && !is_followed(id) && !other.has_signed_link()
        }))
    }
}
