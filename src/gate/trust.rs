//! Works out which history needs no review.
//!
//! The default branch and the baselines are trusted. A push to a branch in `targets` also trusts that branch's old tip,
//! a tag trusts the gated targets, and any other branch trusts its old tip and the remote's gated branches. A local
//! default branch is trusted only in a repository that has no remote, and never for a push or for its own commits.

use std::rc::Rc;

use anyhow::Result;

use super::drafts::Drafts;
use super::loop_loader::LoopLoader;
use super::rules::{Rules, Source, remote_sources};
use super::{Gate, ProtectedBranch};
use crate::error::UserError;
use crate::git::{Branch, Oid, Repo, branches, history, remotes};
use crate::hint::{command, hint};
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
    /// The push only proposes a change to the branch, as one to Gerrit's `refs/for/BRANCH` does.
    pub is_proposal: bool,
}

impl From<Branch> for ProtectedBranch {
    fn from(Branch { remote, name, tip }: Branch) -> Self {
        Self { revision: Target::Branch { remote, name }.to_string(), tip, is_usual_target: true }
    }
}

impl ProtectedBranch {
    fn unnamed(tip: Oid) -> Self {
        Self { revision: tip.to_hex_with_len(12).to_string(), tip, is_usual_target: false }
    }

    fn as_source(&self) -> Source {
        Source { revision: self.revision.clone(), tip: self.tip, bystander: None }
    }
}

impl<'r> Gate<'r> {
    /// As for a push of the local `branch` to the default branch, or of a commit to the revision `base`.
    pub fn to_default(repo: &'r Repo, branch: &str, base: Option<(&str, Oid)>) -> Result<Self> {
        let may_be_local = repo.top().is_none() || remotes::list(repo).is_empty();
        let default = branches::default(repo)?.filter(|default| default.remote.is_some() || may_be_local);
        if default.is_none()
            && base.is_none()
            && let Some(refusal) = unknown_default(repo)?
        {
            return Err(refusal.into());
        }
        let default = default.filter(|default| !judges_itself(repo, default, branch));
        let remote = default.as_ref().and_then(|default| default.remote.as_deref());
        let mut sources = remote_sources(repo, default.iter().cloned().map(Source::from).collect(), remote)?;
        let mut destination = default.map(|default| (default.name.clone(), ProtectedBranch::from(default)));
        if let Some((base, commit)) = base {
            let (tip, named) = (repo.require_commit(base)?, branches::named(repo, base)?);
            let is_itself = named.as_ref().is_some_and(|named| judges_itself(repo, named, branch));
            let base = ProtectedBranch { revision: base.to_owned(), tip, is_usual_target: false };
            if !is_itself {
                // If a default branch already contains the commit, its config may be the commit's own.
                for source in &mut sources {
                    if history::is_ancestor(repo, commit, source.tip)? {
                        *source = base.as_source();
                    }
                }
                if sources.is_empty() {
                    sources.push(base.as_source());
                }
            }
            destination = (!is_itself).then(|| (named.map(|named| named.name).unwrap_or_default(), base));
        }
        let rules = Rules::load(repo, sources)?;
        let rules = if may_be_local { rules } else { rules.or_with_local(repo)? };
        let rules = rules.for_branch(destination.as_ref().map(|(name, _)| name.as_str()));
        let loops = Rc::new(LoopLoader::new(repo, Vec::new()));
        Self::new(repo, loops, rules, branch, Vec::from_iter(destination), &Drafts::read(repo)?)
    }

    /// For a push of the local `branch`, which is `HEAD` for a commit that is no branch's tip.
    pub(super) fn for_push(
        repo: &'r Repo,
        loops: Rc<LoopLoader<'r>>,
        drafts: &Drafts,
        branch: &str,
        to: &Destination<'_>,
    ) -> Result<(Self, DestinationKind)> {
        let (theirs, ours) = to.default_branches(repo)?;
        let is_default = to.is_default(repo, theirs.as_ref(), ours.as_ref())?;
        if !is_default && let Some(refusal) = to.unknown_rules(repo, ours.as_ref())? {
            return Err(refusal.into());
        }
        let rules = to.rules(repo, theirs, is_default)?;
        let kind = match to.branch {
            None => DestinationKind::Tag,
            Some(_) if is_default => DestinationKind::Default,
            Some(name) if !to.is_proposal && rules.is_target(name) => DestinationKind::Target,
            Some(_) => DestinationKind::Other,
        };

        let named = |branch: Branch| (branch.name.clone(), to.protect(branch));
        let default = ours.filter(|ours| !to.is(ours)).map(named);
        let (protected, lesser): (Vec<_>, Vec<Oid>) = match kind {
            DestinationKind::Default | DestinationKind::Target => {
                let old = to.branch.map(str::to_owned).zip(to.protect_old_tip(repo, kind)?);
                (old.into_iter().chain(default).collect(), Vec::new())
            }
            DestinationKind::Tag => {
                let is_release = |other: &Branch| rules.all_target(&other.name) && rules.all_gate(&other.name);
                let releases = to.other_branches(repo)?.into_iter().filter(is_release);
                (default.into_iter().chain(releases.map(named)).collect(), Vec::new())
            }
            DestinationKind::Other => {
                let gated = to.other_branches(repo)?.into_iter().filter(|other| rules.all_gate(&other.name));
                (default.into_iter().collect(), gated.map(|other| other.tip).chain(to.old).collect())
            }
        };
        let mut gate = Self::new(repo, loops, rules.for_branch(to.branch), branch, protected, drafts)?;
        gate.is_server = *to.receiver == Receiver::Server;
        gate.trust_lesser(lesser, drafts)?;
        Ok((gate, kind))
    }

    /// Each protected branch comes with its name on the remote.
    pub(super) fn new(
        repo: &'r Repo,
        loops: Rc<LoopLoader<'r>>,
        rules: Rules,
        branch: &str,
        protected: Vec<(String, ProtectedBranch)>,
        drafts: &Drafts,
    ) -> Result<Self> {
        let mut gate = Self {
            repo,
            loops,
            policy: rules.strictest(),
            required: rules.required_reviewers(repo)?,
            trusted: rules.baselines(repo)?,
            rules,
            branch: branch.to_owned(),
            protected: Vec::new(),
            drafts: Vec::new(),
            is_server: false,
            has_refused: Default::default(),
            uncovered: Default::default(),
        };
        let baselines = gate.trusted.clone();
        for (name, protected) in protected {
            // A draft that someone merged into a shared branch is that branch's history. One that this clone pushed
            // there, before it knew the branch to be shared, is not.
            let stand_ins = gate.stand_ins(protected.tip, &drafts.pushed_to(&name), &baselines)?;
            let tips =
                stand_ins.map_or(vec![protected], |tips| tips.into_iter().map(ProtectedBranch::unnamed).collect());
            gate.trusted.extend(tips.iter().map(|protected| protected.tip));
            gate.protected.extend(tips);
        }
        Ok(gate)
    }

    fn trust_lesser(&mut self, tips: Vec<Oid>, drafts: &Drafts) -> Result<()> {
        let shared = self.trusted.clone();
        let held = drafts.held_by(self.repo, &tips, &shared)?;
        self.drafts = held.all.iter().map(|draft| draft.commit).collect();
        for tip in tips {
            let stand_ins = self.stand_ins(tip, &held, &shared)?;
            self.trusted.extend(stand_ins.unwrap_or(vec![tip]));
        }
        Ok(())
    }

    /// If `tip` holds a draft that is not approved, what was trusted under that draft. `trusted` hides older drafts.
    fn stand_ins(&self, tip: Oid, drafts: &Drafts, trusted: &[Oid]) -> Result<Option<Vec<Oid>>> {
        for draft in drafts.open_under(self.repo, tip, trusted)? {
            let under: Vec<Oid> = draft.trusted.into_iter().filter(|&commit| self.repo.has(commit)).collect();
            let as_it_was_pushed = Self {
                loops: self.loops.clone(),
                rules: self.rules.clone(),
                policy: self.policy.clone(),
                required: self.required.clone(),
                branch: self.branch.clone(),
                trusted: [trusted, &under].concat(),
                drafts: Vec::new(),
                protected: self.protected.clone(),
                has_refused: Default::default(),
                uncovered: Default::default(),
                ..*self
            };
            if !as_it_was_pushed.allows(draft.commit)? {
                return Ok(Some(under));
            }
        }
        Ok(None)
    }
}

/// The error for a project whose remote has branches, when this clone cannot tell which is the default.
pub fn unknown_default(repo: &Repo) -> Result<Option<UserError>> {
    if branches::default(repo)?.is_some_and(|default| default.remote.is_some() || repo.top().is_none()) {
        return Ok(None);
    }
    remotes::main(repo).map_or(Ok(None), |remote| unknown_default_of(repo, &remote, false))
}

/// `has_branches` is true where git has reported one, whatever this clone has fetched.
fn unknown_default_of(repo: &Repo, remote: &str, has_branches: bool) -> Result<Option<UserError>> {
    // A single-branch clone is not expected to have the default branch.
    if !remotes::fetches_branch(repo, remote, "main") || branches::default_of(repo, Some(remote))?.is_some() {
        return Ok(None);
    }
    let is_new = match branches::list(repo, Some(remote))?.as_slice() {
        [] => !has_branches,
        // A remote that has only what this clone pushed may have no default branch to look up.
        known => branches::default(repo)?.is_some() && remotes::were_all_pushed(repo, remote, known)?,
    };
    Ok((!is_new).then(|| {
        UserError::new(
            format!("the default branch of {remote} is not known, and the gate takes its rules from there"),
            hint!(
                "look it up with ",
                command!("git fetch", remote).then(command!("git remote set-head", remote, "--auto")),
                ", or name it with ",
                command!("git remote set-head", remote, "BRANCH")
            ),
        )
    }))
}

fn judges_itself(repo: &Repo, trusted: &Branch, branch: &str) -> bool {
    trusted.remote.is_none() && trusted.name == branch && repo.top().is_some()
}

impl Destination<'_> {
    fn is(&self, branch: &Branch) -> bool {
        !self.is_proposal
            && self.branch == Some(&branch.name)
            && match self.receiver {
                Receiver::Remote(remote) => branch.remote.as_ref() == Some(remote),
                Receiver::Unknown => false,
                Receiver::Server => branch.remote.is_none(),
            }
    }

    fn remote(&self) -> Option<&str> {
        match self.receiver {
            Receiver::Remote(remote) => Some(remote),
            Receiver::Unknown | Receiver::Server => None,
        }
    }

    /// The receiver's default branch, and the project's.
    fn default_branches(&self, repo: &Repo) -> Result<(Option<Branch>, Option<Branch>)> {
        let theirs = match self.receiver {
            Receiver::Remote(remote) => branches::default_of(repo, Some(remote))?,
            Receiver::Unknown => None,
            Receiver::Server => branches::default_of(repo, None)?,
        };
        // Nothing stands in for the project's own remote: a fork does not vouch for an `upstream` that was not fetched.
        let is_project = match self.receiver {
            Receiver::Remote(remote) => remotes::main(repo).as_ref() == Some(remote),
            Receiver::Unknown => false,
            Receiver::Server => true,
        };
        let ours = branches::default(repo)?.filter(|default| default.remote.is_some() && !is_project);
        Ok((theirs.clone(), ours.or(theirs)))
    }

    /// `ours` is the default branch of the project, which a fork or a mirror shares by name.
    fn is_default(&self, repo: &Repo, theirs: Option<&Branch>, ours: Option<&Branch>) -> Result<bool> {
        let Some(name) = self.branch.filter(|_| !self.is_proposal) else { return Ok(false) };
        // The branch that a server's HEAD names becomes the default one by being pushed.
        if *self.receiver == Receiver::Server && repo.symbolic_target("HEAD")? == Some(format!("refs/heads/{name}")) {
            return Ok(true);
        }
        let is_named = |default: Option<&Branch>| default.is_some_and(|default| default.name == name);
        Ok(is_named(theirs) || is_named(ours) || (theirs.is_none() && ["main", "master"].contains(&name)))
    }

    /// The error for a receiver, or a project, that has rules which this clone cannot find.
    fn unknown_rules(&self, repo: &Repo, ours: Option<&Branch>) -> Result<Option<UserError>> {
        let theirs = self.remote().map(|remote| unknown_default_of(repo, remote, self.old.is_some()));
        match theirs.transpose()?.flatten() {
            None if ours.is_none() && *self.receiver != Receiver::Server => unknown_default(repo),
            theirs => Ok(theirs),
        }
    }

    fn rules(&self, repo: &Repo, theirs: Option<Branch>, is_default: bool) -> Result<Rules> {
        let real_tip = self.protect_old_tip(repo, DestinationKind::Default)?.filter(|_| is_default);
        // The tracking ref may be stale, so it counts only where git reports no tip that this clone has.
        let tracked = theirs.filter(|theirs| real_tip.is_none() || !self.is(theirs)).map(|theirs| self.protect(theirs));
        let sources = real_tip.iter().chain(&tracked).map(ProtectedBranch::as_source).collect();
        if *self.receiver == Receiver::Server {
            return Rules::load(repo, sources);
        }
        Rules::load(repo, remote_sources(repo, sources, self.remote())?)?.or_with_local(repo)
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
            None => ProtectedBranch::unnamed(tip),
        }))
    }
}
