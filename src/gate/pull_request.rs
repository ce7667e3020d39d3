//! The gate for a pull request: the destination's rules alone, and only the state that may speak for it.
//!
//! Anyone can write a loop or a receipt, so what counts is what the destination has, what a maintainer's clone
//! reviewed itself, and what a fork has if `require_signed` will check it. A ref fetched from elsewhere is not seen.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;

use super::drafts::Drafts;
use super::loop_loader::LoopLoader;
use super::publish::Needs;
use super::rules::Rules;
use super::{Denial, Gate, Passage};
use crate::git::{Branch, Oid, Ref, Repo, transfer};
use crate::loops::pull_request::was_started_here;
use crate::store::{self, receipts};

impl<'r> Gate<'r> {
    /// `into` is the pull request's base, and then the default branch if that is another; both are freshly fetched
    /// from `remote`. Loops of the local `branch` are tried first. This fetches objects, and writes no ref.
    /// `is_guest` says that the user may not write to `remote`.
    pub fn for_pull_request(
        repo: &'r Repo,
        remote: &str,
        into: &[Branch],
        fork: Option<&str>,
        branch: &str,
        is_guest: bool,
    ) -> Result<Self> {
        let rules = Rules::load_alone(repo, into.iter().cloned().map(Into::into))?;
        let mut state = fetch_state(repo, remote)?;
        let published: HashSet<String> = store::group(state.clone(), None).into_iter().map(|refs| refs.id).collect();
        let here = store::list(repo, None)?.into_iter().filter(|refs| {
            published.contains(&refs.id) || (!is_guest && (refs.is_own || was_started_here(repo, &refs.id)))
        });
        state.extend(here.flat_map(|refs| refs.refs));
        // These can only withhold, wherever they came from.
        state.extend(repo.refs(receipts::NAMESPACE)?.into_iter().filter(|it| receipts::only_withholds(&it.name)));
        if let Some(fork) = fork.filter(|_| rules.strictest().require_signed) {
            state.extend(fetch_state(repo, fork)?);
        }
        let protected = into.iter().map(|branch| (branch.name.clone(), branch.clone().into())).collect();
        Self::new(repo, Rc::new(LoopLoader::of_only(repo, state)), rules, branch, protected, &Drafts::default())
    }

    pub fn sees_loop(&self, id: &str) -> Result<bool> {
        Ok(self.loops.find(id)?.is_some())
    }

    pub fn judge(&self, commit: Oid) -> Result<Result<Passage, Denial>> {
        self.passage(commit)?.map_or_else(|| self.explain(commit).map(Err), |passage| Ok(Ok(passage)))
    }

    /// What the destination needs to judge the commit by itself, if its rules have `publish`. For a refused commit,
    /// that is just the objections, and the withdrawals that every publication includes.
    pub fn receipts_to_publish(&self, commit: Oid, passage: Option<&Passage>) -> Result<Option<Needs>> {
        if !self.policy.publish {
            return Ok(None);
        }
        let mut needs = Needs::default();
        needs.work.add(self, commit)?;
        needs.loops.extend(self.loops.newest(&self.branch)?.loops.iter().map(|found| found.id().to_owned()));
        if let Some(passage) = passage {
            needs.add(self, commit, passage.clone());
        }
        Ok(Some(needs))
    }
}

fn fetch_state(repo: &Repo, remote: &str) -> Result<Vec<Ref>> {
    let mut refs = transfer::remote_refs(repo, remote, receipts::NAMESPACE)?;
    refs.extend(store::Remote::list(repo, remote)?.loops.into_values().flat_map(|found| found.refs));
    transfer::fetch_objects(repo, remote, refs.iter().map(|found| found.target))?;
    Ok(refs)
}
