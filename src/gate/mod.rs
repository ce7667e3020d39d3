//! The gate: whether a commit's content was approved. It judges from loops and receipts, and only reads them.

mod approval_index;
mod coverage;
mod drafts;
mod exceptions;
mod explain;
mod explain_approval;
mod explain_receipt;
pub mod git_hook;
pub mod hook_input;
mod loop_loader;
mod objection_records;
mod objections;
mod passage;
mod protect_state_refs;
pub mod publish;
mod pull_request;
mod push;
mod receipts;
mod requirements;
mod rules;
mod signatures;
mod trust;
mod uncovered;
mod validity;
mod withdrawals;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;

pub use explain::Denial;
pub use passage::Passage;
pub use push::{Push, PushDecision};
pub use trust::unknown_default;

use crate::config::GatePolicy;
use crate::git::{Oid, Repo, branches, history};
use crate::loops::load_config;
use coverage::CoverageSearch;
use loop_loader::LoopLoader;
use rules::{Rules, Source};
use uncovered::Uncovered;
use validity::Failure;
use validity::LoopSummary;

/// Judges commits that are going to one destination.
pub struct Gate<'r> {
    repo: &'r Repo,
    loops: Rc<LoopLoader<'r>>,
    rules: Rules,
    /// What all the rules together ask of an approval.
    policy: GatePolicy,
    /// `require_reviewers`, each with its `paths`.
    required: Vec<(String, Vec<String>)>,
    /// The local branch that is being judged, whose loops are tried first.
    branch: String,
    /// These commits and their ancestors need no review.
    trusted: Vec<Oid>,
    /// These need a review all the same: this clone pushed them as drafts.
    drafts: Vec<Oid>,
    /// The branches whose work a commit may not undo without review. The destination, if it is one, comes first.
    protected: Vec<ProtectedBranch>,
    /// The gate runs on a server, so its hints are for the sender's clone.
    is_server: bool,
    /// After one refusal, it pays to remember what is `uncovered`.
    has_refused: Cell<bool>,
    uncovered: RefCell<HashMap<Oid, Rc<Uncovered>>>,
}

#[derive(Debug, Clone)]
struct ProtectedBranch {
    /// As the user would give it to `--base`.
    revision: String,
    tip: Oid,
    /// A loop finds this branch without being told.
    is_usual_target: bool,
}

impl Gate<'_> {
    pub fn allows(&self, commit: Oid) -> Result<bool> {
        Ok(self.passage(commit)?.is_some())
    }

    /// How a commit passes, or None if it is refused.
    pub fn passage(&self, commit: Oid) -> Result<Option<Passage>> {
        let passage = if self.trusts(commit)? {
            Some(Passage::default())
        } else if self.unrepaired_link(commit).is_some() {
            None
        } else {
            self.search_for(commit)?
        };
        self.has_refused.set(self.has_refused.get() || passage.is_none());
        Ok(passage)
    }

    /// The source of rules whose config is a broken link, if the commit's is too.
    fn unrepaired_link(&self, commit: Oid) -> Option<&Source> {
        self.rules.broken_link().filter(|_| load_config::has_broken_link(self.repo, commit))
    }

    fn search_for(&self, commit: Oid) -> Result<Option<Passage>> {
        if self.has_refused.get() {
            self.find_uncovered_up_to(commit)?;
        }
        if self.is_known_uncovered(commit) {
            return Ok(None);
        }
        let (tree, own) = (self.repo.tree_of(commit)?, self.loops.newest(&self.branch)?.loops);
        let only = own.first().filter(|only| own.len() == 1 && only.ledger.contract.branch == self.branch);
        let only = only.map(LoopSummary::of);
        let own = own.into_iter().map(|found| self.as_signed(found)).collect::<Result<Vec<_>>>()?;
        let full_search = || anyhow::Ok(CoverageSearch::new(self, Some(tree), self.loops.approval_index()?));
        // A failure on this branch also bars what another branch's loop approved. Only a person can overrule it.
        if own.iter().flat_map(Failure::all_in).any(|failure| failure.is_on(tree)) {
            return full_search()?.passage_by_override(commit);
        }
        if self.objection_of_branch(&own, commit)?.is_some() {
            return match full_search()?.objecting_to(tree).passage(commit)? {
                Some(passage) if self.ignores_findings(&passage, &own, tree)? => {
                    full_search()?.passage_by_override(commit)
                }
                passage => Ok(passage),
            };
        }
        // Usually the branch has one loop, and that is enough. Loops started at the same time in other clones, and
        // renamed branches, need the full search.
        if let Some(only) = only
            && let Some(passage) = CoverageSearch::in_one_loop(self, tree, only).passage(commit)?
        {
            return Ok(Some(passage));
        }
        full_search()?.passage(commit)
    }

    /// A search over all approvals that ignores failed checks.
    fn search_all(&self) -> Result<CoverageSearch<'_, '_>> {
        Ok(CoverageSearch::new(self, None, self.loops.approval_index()?))
    }

    fn trusts(&self, commit: Oid) -> Result<bool> {
        if self.drafts.contains(&commit) || self.is_known_uncovered(commit) || self.uncovered_parent(commit)?.is_some()
        {
            return Ok(false);
        }
        Ok(self.trusted.contains(&commit) || history::merge_bases(self.repo, commit, &self.trusted)?.contains(&commit))
    }
}

/// What `verify` says of HEAD. An error refuses.
pub fn passage_of_head(repo: &Repo) -> Option<Passage> {
    let passage = || match repo.head()? {
        Some(head) => Gate::to_default(repo, &branches::current(repo)?, None)?.passage(head),
        None => Ok(None),
    };
    passage().ok().flatten()
}
