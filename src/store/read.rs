//! Reads a loop: the union of the events of all its heads.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::write::{CONTRACT, EVENT_FOLDERS, Text, path_of};
use super::{LoopRefs, MAX_EVENT, Store, heads, names};
use crate::git::{Oid, Repo, oid};
use crate::model::{Contract, Event, FORMAT, refuse};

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
    // It is about to become part of a ref's name.
    if format == 0 || !repo.is_branch_name(&contract.branch) {
        bail!("its contract is malformed");
    }
    Ok(contract)
}

/// The loop's id is the start of this hash, so nobody can swap the contract under it.
pub(super) fn contract_blob(repo: &Repo, id: &str, head: Oid) -> Result<Oid> {
    let blob = repo.file_at(repo.commit(head)?.tree, CONTRACT)?.context("it has no contract")?;
    if !blob.to_string().starts_with(id) {
        bail!("its contract is not the one that it started with");
    }
    Ok(blob)
}

fn bounded_blob(repo: &Repo, blob: Oid) -> Result<Vec<u8>> {
    if repo.size(blob)? > MAX_EVENT as u64 {
        bail!("{blob} is over the limit of 4 MB for an event");
    }
    repo.blob(blob)
}

impl<'r> Store<'r> {
    /// `refs` may hold heads that have no ref yet, as those of a push do.
    pub fn open(repo: &'r Repo, refs: LoopRefs) -> Result<Self> {
        let contract = read_contract(repo, &refs)?;
        let (heads, events, staged, kept) = (Vec::new(), HashMap::new(), Vec::new(), Vec::new());
        let mut store = Self { repo, id: refs.id.clone(), contract, refs, heads, events, staged, kept };
        store.refresh()?;
        Ok(store)
    }

    /// Takes in what others wrote meanwhile, and says whether there was any.
    pub fn refresh(&mut self) -> Result<bool> {
        let listed = names::relist(self.repo, &self.contract.branch, &self.id)?;
        let mut commits = self.refs.commits();
        commits.extend(listed.commits());
        self.refs.is_own |= listed.is_own;
        self.refs.refs.extend(listed.refs);
        let heads = heads::independent(self.repo, &self.id, commits)?;

        let known = self.events.len();
        let mut walked = HashSet::new();
        for &head in &heads {
            if !self.heads.contains(&head) {
                self.read_head(head, &mut walked)?;
            }
        }
        self.heads = heads;
        Ok(self.events.len() > known)
    }

    fn read_head(&mut self, head: Oid, walked: &mut HashSet<Oid>) -> Result<()> {
        contract_blob(self.repo, &self.id, head)?;
        let folders = self.repo.entries(self.repo.commit(head)?.tree)?.into_iter();
        for (folder, entry) in folders.filter(|(name, _)| EVENT_FOLDERS.iter().any(|folder| name == folder)) {
            for (_, fan) in self.repo.entries(entry.id)?.into_iter().filter(|(_, fan)| walked.insert(fan.id)) {
                for (name, file) in self.repo.entries(fan.id)? {
                    if name != format!("{}.json", file.id) {
                        bail!("{name} in {folder} is not named by its content");
                    }
                    if !self.events.contains_key(&file.id) {
                        let event: Event = serde_json::from_slice(&bounded_blob(self.repo, file.id)?)
                            .with_context(|| format!("{name} in {folder} is unreadable"))?;
                        self.events.insert(file.id, Rc::new(Event { id: file.id.to_string(), ..event }));
                    }
                }
            }
        }
        Ok(())
    }

    /// A brief or a raw reply; none once `prune` has dropped it.
    pub fn text(&self, id: &str) -> Result<Option<String>> {
        let blob = oid(id)?;
        let staged = self.staged.iter().find(|(path, _)| *path == path_of("texts", blob));
        let bytes = match staged {
            Some((_, bytes)) => bytes.clone(),
            None if self.repo.has(blob) || self.holds(&path_of("texts", blob))? => self.repo.blob(blob)?,
            None => return Ok(None),
        };
        Ok(Some(serde_json::from_slice::<Text>(&bytes).with_context(|| format!("the text {id} is unreadable"))?.text))
    }

    fn holds(&self, path: &str) -> Result<bool> {
        for &head in &self.heads {
            if self.repo.file_at(self.repo.commit(head)?.tree, path)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
