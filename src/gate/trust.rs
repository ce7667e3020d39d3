//! Works out which history needs no review, and which commit the gate's rules come from.
//!
//! The default branch and the baselines are trusted. A push to a branch in `targets` also trusts that branch's old tip,
//! a tag trusts the gated targets, and any other branch trusts its old tip and the remote's gated branches. The rules
//! come from the default branch, so that a change cannot relax them for itself. For the same reason, a local default
//! branch is not trusted for its own commits.

use std::rc::Rc;

use anyhow::Result;

use super::loop_loader::LoopLoader;
use super::{Gate, ProtectedBranch};
use crate::config::{Config, branch_matches};
use crate::error::UserError;
use crate::git::{Branch, Oid, Repo, branches, history, oid, remotes};
use crate::hint::{command, hint};
use crate::loops::load_config;
use crate::model::Target;

/// The repository that a push goes to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Receiver {
    /// Seen from a clone, through its tracking refs.
    Remote(String),
    /// A URL that no remote has: only the tips that git reports are known of it.
    Unknown,
    /// This very repository.
    Server,
}

/// The role of the ref that is pushed to. It decides what is trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DestinationKind {
    Default,
    /// It matches `targets`.
    Target,
    Other,
    Tag,
}

/// One ref of a push.
pub struct Destination<'a> {
    pub receiver: &'a Receiver,
    /// None for a tag.
    pub branch: Option<&'a str>,
    /// Where the branch really stands, if it exists and this repository has that commit.
    pub old: Option<Oid>,
}

impl From<Branch> for ProtectedBranch {
    fn from(Branch { remote, name, tip }: Branch) -> Self {
        Self { revision: Target::Branch { remote, name }.to_string(), tip, is_usual_target: true }
    }
}

impl<'r> Gate<'r> {
    /// As for a push of the local `branch` to the default branch, or of a commit to the revision `base`.
    pub fn to_default(repo: &'r Repo, branch: &str, base: Option<(&str, Oid)>) -> Result<Self> {
        let default = branches::default(repo)?;
        if default.is_none()
            && base.is_none()
            && let Some(refusal) = unknown_default(repo)?
        {
            return Err(refusal.into());
        }
        let default = default.filter(|default| !judges_itself(repo, default, branch));
        let mut destination = default.clone().map(ProtectedBranch::from);
        let mut rules = default.map(|default| default.tip);
        if let Some((base, commit)) = base {
            let tip = repo.require_commit(base)?;
            let is_itself = branches::named(repo, base)?.is_some_and(|named| judges_itself(repo, &named, branch));
            destination =
                (!is_itself).then(|| ProtectedBranch { revision: base.to_owned(), tip, is_usual_target: false });
            // If the default branch already contains the commit, its config may be the commit's own, so use the base's.
            if !is_itself && rules.map_or(Ok(true), |default| history::is_ancestor(repo, commit, default))? {
                rules = Some(tip);
            }
        }
        let loops = Rc::new(LoopLoader::new(repo, Vec::new()));
        Self::new(repo, loops, (load_config::at_commit(repo, rules)?, rules), branch, destination.into_iter().collect())
    }

    /// For a push of the local `branch`, which is `HEAD` for a commit that is no branch's tip.
    pub(super) fn for_push(
        repo: &'r Repo,
        loops: Rc<LoopLoader<'r>>,
        branch: &str,
        to: &Destination<'_>,
    ) -> Result<(Self, DestinationKind)> {
        let is_server = *to.receiver == Receiver::Server;
        let mut default = if is_server { branches::default_of(repo, None)? } else { branches::default(repo)? };
        let is_default = to.is_default(repo, default.as_ref())?;
        if default.is_none()
            && !is_server
            && !is_default
            && let Some(refusal) = unknown_default(repo)?
        {
            return Err(refusal.into());
        }
        // Without a remote default branch the local one is used, but only for a push of another local branch to a
        // branch that is neither the default nor a target.
        let is_stand_in = |default: &Branch| !is_server && default.remote.is_none();
        default.take_if(|default| {
            let is_replaced = is_default && to.is(default);
            let may_stand_in = !is_default && to.branch.is_some() && branch != "HEAD" && branch != default.name;
            is_replaced || (is_stand_in(default) && !may_stand_in)
        });
        let rules = default.as_ref().map(|default| default.tip).or(to.old.filter(|_| is_default));
        let config = load_config::at_commit(repo, rules)?;

        let targets = config.targets();
        let kind = match to.branch {
            None => DestinationKind::Tag,
            Some(_) if is_default => DestinationKind::Default,
            Some(name) if branch_matches(&targets, name) => DestinationKind::Target,
            Some(_) => DestinationKind::Other,
        };
        let default = default.filter(|default| kind == DestinationKind::Other || !is_stand_in(default));
        let default = default.map(|default| to.protect(default));
        let (protected, also_trusted): (Vec<ProtectedBranch>, Vec<Oid>) = match kind {
            DestinationKind::Default | DestinationKind::Target => {
                (to.protect_old_tip(repo, kind)?.into_iter().chain(default).collect(), Vec::new())
            }
            DestinationKind::Tag => {
                let is_release =
                    |other: &Branch| branch_matches(&targets, &other.name) && config.gate.gates(&other.name);
                let releases = to.other_branches(repo)?.into_iter().filter(is_release);
                (default.into_iter().chain(releases.map(|release| to.protect(release))).collect(), Vec::new())
            }
            DestinationKind::Other => {
                let gated = to.other_branches(repo)?.into_iter().filter(|other| config.gate.gates(&other.name));
                (default.into_iter().collect(), gated.map(|other| other.tip).chain(to.old).collect())
            }
        };
        let mut gate = Self { is_server, ..Self::new(repo, loops, (config, rules), branch, protected)? };
        gate.trusted.extend(also_trusted);
        Ok((gate, kind))
    }

    /// `rules` is the commit that the repository's file in `config` came from.
    fn new(
        repo: &'r Repo,
        loops: Rc<LoopLoader<'r>>,
        (config, rules): (Config, Option<Oid>),
        branch: &str,
        protected: Vec<ProtectedBranch>,
    ) -> Result<Self> {
        let mut required = Vec::new();
        if !config.gate.require_reviewers.is_empty() {
            let shared = load_config::only_at(repo, rules)?;
            required
                .extend(config.gate.require_reviewers.iter().map(|name| (name.clone(), shared.reviewer_paths(name))));
        }
        let mut trusted: Vec<Oid> = protected.iter().map(|protected| protected.tip).collect();
        for baseline in &config.gate.baseline {
            trusted.extend(match oid(baseline) {
                // A baseline commit that this clone lacks cannot be an ancestor of anything here.
                Ok(id) if !repo.has(id) => None,
                Ok(id) => repo.peel(id)?,
                Err(_) if moves_with_local_work(repo, baseline) => None,
                Err(_) => repo.resolve(baseline)?,
            });
        }
        Ok(Self { repo, loops, config, required, branch: branch.to_owned(), trusted, protected, is_server: false })
    }
}

/// The error for a remote that has branches, when this clone cannot tell which is the default.
pub fn unknown_default(repo: &Repo) -> Result<Option<UserError>> {
    // A single-branch clone is not expected to have the default branch.
    let Some(remote) = remotes::main(repo).filter(|remote| remotes::fetches_branch(repo, remote, "main")) else {
        return Ok(None);
    };
    if branches::default(repo)?.is_some() || branches::list(repo, Some(&remote))?.is_empty() {
        return Ok(None);
    }

    Ok(Some(UserError::new(
        format!("the default branch of {remote} is not known, and the gate takes its rules from there"),
        hint!(
            "look it up with ",
            command!("git fetch", remote).then(command!("git remote set-head", remote, "--auto")),
            ", or name it with ",
            command!("git remote set-head", remote, "BRANCH")
        ),
    )))
}

fn judges_itself(repo: &Repo, trusted: &Branch, branch: &str) -> bool {
    trusted.remote.is_none() && trusted.name == branch && repo.top().is_some()
}

/// As a baseline, `HEAD~2` or a local branch would let each new commit vouch for itself.
fn moves_with_local_work(repo: &Repo, revision: &str) -> bool {
    let name = revision.split(['~', '^', '@']).next().unwrap_or_default();
    let name = name.trim_start_matches("refs/").trim_start_matches("heads/");
    repo.top().is_some() && (["", "HEAD"].contains(&name) || !matches!(branches::find(repo, None, name), Ok(None)))
}

impl Destination<'_> {
    fn is(&self, branch: &Branch) -> bool {
        self.branch == Some(&branch.name)
            && match self.receiver {
                Receiver::Remote(remote) => branch.remote.as_ref() == Some(remote),
                Receiver::Unknown => false,
                Receiver::Server => branch.remote.is_none(),
            }
    }

    /// `ours` is the default branch of this repository, which a fork or a mirror shares by name.
    fn is_default(&self, repo: &Repo, ours: Option<&Branch>) -> Result<bool> {
        let Some(name) = self.branch else { return Ok(false) };
        let theirs = match self.receiver {
            Receiver::Remote(remote) => branches::default_of(repo, Some(remote))?,
            Receiver::Unknown => None,
            // The branch that HEAD names becomes the default one by being pushed.
            Receiver::Server if repo.symbolic_target("HEAD")? == Some(format!("refs/heads/{name}")) => return Ok(true),
            Receiver::Server => ours.cloned(),
        };
        let is_named = |default: Option<&Branch>| default.is_some_and(|default| default.name == name);
        Ok(is_named(theirs.as_ref()) || is_named(ours) || (theirs.is_none() && ["main", "master"].contains(&name)))
    }

    /// The receiver's other branches. The destination is left out, as its tracking ref may be stale.
    fn other_branches(&self, repo: &Repo) -> Result<Vec<Branch>> {
        let mut branches = match self.receiver {
            Receiver::Remote(remote) => remotes::remote_branches(repo, remote)?,
            Receiver::Unknown => Vec::new(),
            Receiver::Server => branches::list(repo, None)?,
        };
        branches.retain(|other| !self.is(other));
        Ok(branches)
    }

    /// A server's branch is named `origin/NAME`, as it most likely is in the clone that reads the refusal.
    fn protect(&self, branch: Branch) -> ProtectedBranch {
        let origin = (*self.receiver == Receiver::Server).then(|| "origin".to_owned());
        Branch { remote: branch.remote.or(origin), ..branch }.into()
    }

    fn protect_old_tip(&self, repo: &Repo, kind: DestinationKind) -> Result<Option<ProtectedBranch>> {
        let (Some(name), Some(tip)) = (self.branch, self.old) else { return Ok(None) };
        let known = match self.receiver {
            Receiver::Remote(remote) => branches::find(repo, Some(remote), name)?,
            Receiver::Unknown => None,
            Receiver::Server => branches::find(repo, None, name)?,
        };
        Ok(Some(match known.filter(|known| known.tip == tip) {
            Some(known) => {
                let is_usual_target =
                    kind == DestinationKind::Default && (known.remote.is_none() || known.remote == remotes::main(repo));
                ProtectedBranch { is_usual_target, ..self.protect(known) }
            }
            None => ProtectedBranch { revision: tip.to_hex_with_len(12).to_string(), tip, is_usual_target: false },
        }))
    }
}
