//! Lets a receipt prove that an approval stood on signed events alone, without the events.
//!
//! A signed state commit names, by hash, what its events amount to: each review that a person submitted, and the receipt
//! of each approval, with the state commits under it. A receipt holds the text of those commits. If all have good
//! signatures, then so has every event that the approval rests on, each from the clone that recorded it. Whoever pushes
//! adds nothing, and can neither change a fact nor leave out a commit.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::{Store, heads};
use crate::git::{Oid, Repo, signatures};
use crate::model::{Receipt, Submission};

const ATTESTS: &str = "Attests: ";

fn trailer(repo: &Repo, statement: &impl serde::Serialize) -> Result<String> {
    Ok(format!("{ATTESTS}{}", repo.hash(&serde_json::to_vec(statement)?)))
}

/// The line by which a commit on top of the state commits `under` attests an approval.
pub fn approval_trailer(repo: &Repo, receipt: &Receipt, under: impl IntoIterator<Item = Oid>) -> Result<String> {
    let under: BTreeSet<String> = under.into_iter().map(|commit| commit.to_string()).collect();
    trailer(repo, &(Receipt { signed_commits: Vec::new(), ..receipt.clone() }, under))
}

pub fn submission_trailer(repo: &Repo, loop_id: &str, submission: &Submission) -> Result<String> {
    trailer(repo, &(loop_id, submission))
}

pub fn attests(commit_text: &str, trailer: &str) -> bool {
    commit_text.lines().any(|line| line == trailer)
}

impl Store<'_> {
    /// The lines by which the next commit attests these approvals and reviews.
    pub fn attestations(&self, receipts: &[Receipt], submissions: &[Submission]) -> Result<Vec<String>> {
        let of_submissions = submissions.iter().map(|submission| submission_trailer(self.repo, &self.id, submission));
        let mut lines = of_submissions.collect::<Result<Vec<_>>>()?;
        if !receipts.is_empty() && self.has_whole_history()? {
            let under = heads::history(self.repo, &self.id, &self.heads)?;
            for receipt in receipts {
                lines.push(approval_trailer(self.repo, receipt, under.iter().map(|(id, _)| *id))?);
            }
        }
        Ok(lines)
    }

    /// Whether each recorded event, and the contract, came with a state commit that this clone has.
    fn has_whole_history(&self) -> Result<bool> {
        let added: HashSet<Oid> = self.blobs_added_per_commit()?.into_iter().flat_map(|(_, blobs)| blobs).collect();
        Ok((!self.is_recorded() || added.iter().any(|blob| blob.to_string().starts_with(&self.id)))
            && self.events.iter().all(|(blob, event)| added.contains(blob) || self.is_staged(&event.id)))
    }

    /// Empty if no commit attests the receipt, or one that it needs is not signed.
    pub fn signed_commits_of(&self, receipt: &Receipt) -> Result<Vec<String>> {
        let repo = self.repo;
        for (id, commit) in heads::history(repo, &self.id, &self.heads)? {
            if !commit.message.contains(ATTESTS) {
                continue;
            }
            let mut under: Vec<Oid> = heads::history(repo, &self.id, &[id])?.into_iter().map(|(id, _)| id).collect();
            under.retain(|&other| other != id);
            if attests(&commit.message, &approval_trailer(repo, receipt, under.clone())?) {
                let texts = [id].into_iter().chain(under).map(|commit| signatures::signed_text(repo, commit));
                return Ok(texts.collect::<Result<Option<_>>>()?.unwrap_or_default());
            }
        }
        Ok(Vec::new())
    }
}
