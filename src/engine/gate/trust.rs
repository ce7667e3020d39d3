//! Which history a destination already has, and so needs no review.

use anyhow::Result;

use super::Checkpoint;
use crate::engine::settings;
use crate::git::{Branch, Oid, Repo};
use crate::model::{Target, refuse};

impl<'r> Checkpoint<'r> {
    /// As for a push of the local `branch` to the default branch, or to the revision `base`.
    pub fn to_default(repo: &'r Repo, branch: &str, base: Option<&str>) -> Result<Self> {
        let judges_itself = |other: &Branch| other.remote.is_none() && other.name == branch && repo.top().is_some();
        let default = repo.default_branch()?.filter(|default| !judges_itself(default));
        let default = default.map(|Branch { remote, name, tip }| (Target::Branch { remote, name }.to_string(), tip));
        let Some(base) = base else { return Self::new(repo, branch, default.clone(), default) };
        let Some(tip) = repo.resolve(base)? else {
            refuse!("{base} is not a commit in this repository", "check its spelling, or get it with `git fetch`")
        };
        let is_itself = repo.branch_named(base)?.as_ref().is_some_and(judges_itself);
        let base = (!is_itself).then(|| (base.to_owned(), tip));
        Self::new(repo, branch, default.or(base.clone()), base)
    }

    /// `rules` is the branch that `[gate]` is read from, and `destination` the one that is trusted.
    fn new(
        repo: &'r Repo,
        branch: &str,
        rules: Option<(String, Oid)>,
        destination: Option<(String, Oid)>,
    ) -> Result<Self> {
        let config = settings::at(repo, rules.map(|(_, tip)| tip))?;
        let mut trusted: Vec<Oid> = destination.iter().map(|(_, tip)| *tip).collect();
        // One that this clone lacks is an ancestor of nothing here.
        for baseline in &config.gate.baseline {
            trusted.extend(repo.resolve(baseline)?);
        }
        Ok(Self { repo, config, branch: branch.to_owned(), trusted, guarded: destination.into_iter().collect() })
    }
}
