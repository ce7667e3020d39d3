//! The changes that pass without a review: those within `exempt_paths`, and those that a person overrode.

use anyhow::Result;

use super::Gate;
use super::receipts::Rejection;
use crate::error::refuse;
use crate::git::signatures::Verifier;
use crate::git::{Oid, Ref, diff, history, patch};
use crate::hint::{command, tool};
use crate::loops::{self, conventions};
use crate::model::validate::instructs_agents_or_ci;
use crate::model::{CommitId, Override, Person, TreeId};
use crate::store::receipts;
use crate::util::{Paths, redact};

impl Gate<'_> {
    /// The files that differ between two trees, if there are any and all are exempt. A renamed file counts as both of its
    /// paths.
    pub(super) fn exempt_files(&self, old: Oid, new: Oid) -> Result<Option<Vec<String>>> {
        let lists: Vec<Paths> = self.policy.exempt_paths.iter().map(|patterns| Paths::patterns(patterns)).collect();
        let is_listed = |name: &str| lists.iter().all(|paths| paths.contains(name)) && !instructs_agents_or_ci(name);
        let changes = diff::changes(self.repo, old, new)?;
        if changes.is_empty() || !changes.iter().all(|changed| is_listed(&changed.name)) {
            return Ok(None);
        }
        for changed in &changes {
            if !patch::of_file(self.repo, changed)?.only_lines {
                return Ok(None);
            }
        }
        // The new tree counts, as a file can be added where an import led nowhere. So do the trees that the change will
        // be merged into, which may have gained a link since.
        let mut trees = vec![old, new];
        for protected in &self.protected {
            trees.push(self.repo.tree_of(protected.tip)?);
        }
        for tree in std::collections::BTreeSet::from_iter(trees) {
            let linked = conventions::linked_files(self.repo, tree)?;
            if changes.iter().any(|changed| linked.contains(&changed.name.to_lowercase())) {
                return Ok(None);
            }
        }
        Ok(Some(changes.into_iter().map(|changed| changed.name).collect()))
    }

    /// Whether the destination has moved one of these files since the commit left it, maybe to a path that is not exempt.
    /// A merge would take the edit along to that path, and no gate sees the merge that a forge makes.
    pub(super) fn destination_has_moved(&self, files: &[String], commit: Oid) -> Result<bool> {
        let (repo, Some(destination)) = (self.repo, self.protected.first()) else { return Ok(false) };
        for base in history::merge_bases(repo, commit, &[destination.tip])? {
            let changes = diff::changes(repo, repo.tree_of(base)?, repo.tree_of(destination.tip)?)?;
            if changes.iter().any(|changed| changed.new.is_none() && files.contains(&changed.name)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The overrides of a tree, newest first, or why each does not count.
    pub(super) fn overrides_of(&self, tree: Oid) -> Result<Vec<Result<(Ref, Override), Rejection>>> {
        let mut overrides = Vec::new();
        let mut records = self.records::<Override>(&tree.to_string())?;
        records.sort_by_key(|(_, record)| std::cmp::Reverse(record.as_ref().ok().map(|record| record.at.clone())));
        for (stored, record) in records {
            let verifier = Verifier::new(self.repo);
            let is_signed_by = |by: &Person| {
                anyhow::Ok(verifier.accepts(&[stored.target])? && by.is(&verifier.signer(stored.target)?))
            };
            overrides.push(match record {
                Err(error) => Err(Rejection::unreadable(stored, &error)),
                Ok(_) if !self.policy.allow_override => Err(Rejection::OverrideNotAllowed),
                Ok(record) if self.policy.require_signed && !is_signed_by(&record.by)? => {
                    Err(Rejection::OverrideNotSigned)
                }
                Ok(record) => Ok((stored, record)),
            });
        }
        Ok(overrides)
    }

    /// Records the user's decision to let a commit's tree through. It refuses one that the rules would not count.
    pub fn record_override(&self, commit: Oid, why: &str) -> Result<Override> {
        let repo = self.repo;
        if !self.policy.allow_override {
            refuse!(
                "the gate takes no override, as `allow_override` is not set under [gate] on the default branch",
                "have the change reviewed with ",
                tool!(Run)
            );
        }
        if self.policy.require_signed && !repo.config_is_true("commit.gpgSign") {
            refuse!(
                "the gate requires signed state, and this clone does not sign",
                "with a key that is allowed, run ",
                command!("git config commit.gpgSign true").then(tool!(Override, "-m WHY"))
            );
        }
        let mut bases = self.merge_bases(commit)?;
        if let [_, _, ..] = bases[..] {
            let destination = &self.protected[0].revision;
            refuse!(
                "it meets {destination} at several commits, so no one base shows all that it changes",
                "bring it up to date with ",
                command!("git merge --no-edit", destination)
            );
        }
        bases.extend(history::merge_bases(repo, commit, &self.trusted)?);
        let record = Override {
            base: CommitId::new(bases.first().copied().unwrap_or(repo.empty_tree())),
            tree: TreeId::new(repo.tree_of(commit)?),
            by: Person(loops::author(repo)),
            at: loops::now(),
            why: redact(why),
        };
        let (stored, verifier) = (receipts::write_as_user(repo, &record)?, Verifier::new(repo));
        // A clone that does not know the allowed keys cannot tell whose key it is.
        if self.policy.require_signed && verifier.accepts(&[stored.target])? {
            let signer = verifier.signer(stored.target)?;
            if !record.by.is(&signer) {
                refuse!(
                    "an override counts only if the person that it names signed it, and this key belongs to {signer}",
                    "set your address to the key's with ",
                    command!("git config user.email ADDRESS").then(tool!(Override, "-m WHY"))
                );
            }
        }
        repo.set_refs(&[stored])?;
        Ok(record)
    }
}
