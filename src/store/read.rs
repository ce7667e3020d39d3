//! Reads a loop: the union of the events of all its heads.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::layout::{Text, bounded_blob, contract_blob, event_files, path_of, read_event, require_named_by_content};
use super::{LoopRefs, Store, heads, ref_names};
use crate::error::refuse;
use crate::git::{Oid, Repo, branches, oid};
use crate::model::{Contract, FORMAT, TextId};

/// A loop's contract, without its events.
pub fn read_contract(repo: &Repo, refs: &LoopRefs) -> Result<Contract> {
    let head = refs.refs.first().context("it has no head")?.target;
    let bytes = bounded_blob(repo, contract_blob(repo, &refs.id, head)?)?;

    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = serde_json::from_slice(&bytes).context("its contract is unreadable")?;
    if format > FORMAT {
        refuse!("it has format {format}, and this release reads up to {FORMAT}", "upgrade git-review-loop");
    }
    let contract: Contract = serde_json::from_slice(&bytes).context("its contract is unreadable")?;
    // The branch becomes part of a ref name.
    if format == 0 || !branches::is_valid_name(&contract.branch) {
        bail!("its contract is malformed");
    }
    Ok(contract)
}

impl<'r> Store<'r> {
    /// `refs` may hold heads that have no ref yet, as those of a push do.
    pub fn open(repo: &'r Repo, refs: LoopRefs) -> Result<Self> {
        let contract = read_contract(repo, &refs)?;
        let mut store = Self::new(repo, contract, refs);
        store.refresh()?;
        Ok(store)
    }

    /// Reads what other commands wrote meanwhile, and says whether there are new events.
    pub fn refresh(&mut self) -> Result<bool> {
        // `tidy` deletes each ref in `refs` that is not a known head, so an unreadable head must not stay there.
        let known = self.refs.clone();
        self.relist().and_then(|()| self.read_heads()).inspect_err(|_| self.refs = known)
    }

    fn relist(&mut self) -> Result<()> {
        for branch in self.aliases.iter().chain([&self.contract.branch]) {
            let listed = ref_names::relist(self.repo, branch, &self.id)?;
            self.refs.is_own |= listed.is_own;
            self.refs.refs.extend(listed.refs);
        }
        Ok(())
    }

    /// Reads the commits that `refs` names, and says whether they hold new events.
    pub(super) fn read_heads(&mut self) -> Result<bool> {
        let heads = heads::tips(self.repo, &self.id, self.refs.commits())?;
        // All or nothing: a new event must never name as its parent one that its commit lacks.
        let (mut new, mut walked) = (HashMap::new(), HashSet::new());
        for &head in heads.iter().filter(|head| !self.heads.contains(head)) {
            contract_blob(self.repo, &self.id, head)?;
            for (path, blob) in event_files(self.repo, head, &mut walked)? {
                require_named_by_content(&path, blob)?;
                if !self.events.contains_key(&blob) && !new.contains_key(&blob) {
                    new.insert(blob, read_event(self.repo, &path, blob)?);
                }
            }
        }
        let has_new = !new.is_empty();
        self.events.extend(new);
        self.heads = heads;
        Ok(has_new)
    }

    /// A brief or a raw reply; none once `prune` has dropped it.
    pub fn text(&self, id: &TextId) -> Result<Option<String>> {
        let blob = oid(id)?;
        let staged = self.staged.iter().find(|(path, _)| *path == path_of("texts", blob));
        let bytes = match staged {
            Some((_, bytes)) => bytes.clone(),
            None if self.repo.has(blob) || self.is_in(&self.heads, &path_of("texts", blob))? => self.repo.blob(blob)?,
            None => return Ok(None),
        };
        Ok(Some(serde_json::from_slice::<Text>(&bytes).with_context(|| format!("the text {id} is unreadable"))?.text))
    }

    pub(super) fn is_in(&self, heads: &[Oid], path: &str) -> Result<bool> {
        for &head in heads {
            if self.repo.file_at(self.repo.commit(head)?.tree, path)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
