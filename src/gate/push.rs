//! Decides on each ref of a push, in the clone that sends it or on the server that receives it.

use std::rc::Rc;

use anyhow::Result;

use super::hook_input::Update;
use super::loop_loader::LoopLoader;
use super::protect_state_refs::ProtectedStateRefs;
use super::trust::{Destination, DestinationKind, Receiver};
use super::{Denial, Gate};
use crate::error::{UserError, hint_of, refuse};
use crate::git::{Oid, Ref, Repo, branches, oid, remotes};
use crate::hint::{command, hint};

#[derive(Debug, Clone)]
pub enum PushDecision {
    Allowed,
    /// Unreviewed, and let through because the user asked.
    Draft,
    Refused(Denial),
}

pub struct Push<'r> {
    repo: &'r Repo,
    receiver: Receiver,
    loops: Rc<LoopLoader<'r>>,
    /// As the user named it.
    remote: String,
    is_draft: bool,
    state_refs: Option<ProtectedStateRefs<'r>>,
}

impl<'r> Push<'r> {
    /// `remote` is a name or a URL.
    pub fn sending(repo: &'r Repo, remote: &str, is_draft: bool) -> Self {
        let receiver = remotes::by_name_or_url(repo, remote).map_or(Receiver::Unknown, Receiver::Remote);
        let loops = Rc::new(LoopLoader::new(repo, Vec::new()));
        Self { repo, receiver, loops, remote: remote.to_owned(), is_draft, state_refs: None }
    }

    /// State that is among the updates counts as if it were here already.
    pub fn receiving(repo: &'r Repo, updates: &[Update]) -> Result<Self> {
        let (mut arriving, mut leaving) = (Vec::new(), Vec::new());
        for Update { name, old, new, .. } in updates.iter().filter(|update| update.name.starts_with("refs/review-loop"))
        {
            let (actual, new) = (repo.find_ref(name)?, new.as_deref().map(oid).transpose()?);
            // The old id comes from the sender. Git drops the update later if it is wrong.
            if actual.map(|actual| actual.to_string()) == *old {
                arriving.extend(new.map(|target| Ref { name: name.clone(), target }));
            }
            leaving
                .extend(actual.filter(|&actual| Some(actual) != new).map(|target| Ref { name: name.clone(), target }));
        }
        let loops = Rc::new(LoopLoader::new(repo, arriving));
        let state_refs = Some(ProtectedStateRefs::new(repo, &loops, leaving)?);
        Ok(Self { repo, receiver: Receiver::Server, loops, remote: String::new(), is_draft: false, state_refs })
    }

    /// Decides on one ref. Any error is a refusal.
    pub fn decide(&self, update: &Update) -> PushDecision {
        self.try_to_rule(update).unwrap_or_else(|error| {
            let hint = hint_of(&error);
            let hint = hint.unwrap_or_else(|| hint!("see what ", command!("git fsck"), " says of the repository"));
            PushDecision::Refused(Denial { error: UserError::new(format!("{error:#}"), hint), files: Vec::new() })
        })
    }

    fn try_to_rule(&self, update: &Update) -> Result<PushDecision> {
        let (repo, mut name, mut old) = (self.repo, update.name.clone(), update.old.as_deref().map(oid).transpose()?);
        if let Some(state_refs) = &self.state_refs {
            // A push to a symbolic ref moves the ref behind it.
            name = repo.symbolic_target(&name)?.unwrap_or(name);
            old = repo.find_ref(&name)?;
            state_refs.allow_change_of(&name)?;
        }
        let branch = name.strip_prefix("refs/heads/");
        let Some(new) = update.new.as_deref().filter(|_| branch.is_some() || name.starts_with("refs/tags/")) else {
            return Ok(PushDecision::Allowed);
        };
        let Some(commit) = repo.peel(oid(new)?)? else {
            refuse!(
                "it does not lead to a commit, and only a commit can be approved",
                "tag a commit instead, or store the object under another ref, such as refs/meta/NAME"
            )
        };

        let to =
            Destination { receiver: &self.receiver, branch, old: old.filter(|&old| branch.is_some() && repo.has(old)) };
        let source = self.source_branch(update, branch, commit)?;
        let (gate, kind) = Gate::for_push(repo, self.loops.clone(), &source, &to)?;
        let is_shared = matches!(kind, DestinationKind::Default | DestinationKind::Target);
        if let Some(branch) = branch.filter(|_| old != to.old && is_shared) {
            // This clone lacks the remote's tip. For the default branch, that is also where the gate's rules come from.
            if kind == DestinationKind::Default || gate.config.gate.gates(branch) {
                return Err(self.must_fetch(branch, commit)?.into());
            }
        }
        if branch.is_some_and(|branch| !gate.config.gate.gates(branch)) || gate.allows(commit)? {
            return Ok(PushDecision::Allowed);
        }
        if self.is_draft && kind == DestinationKind::Other {
            return Ok(PushDecision::Draft);
        }
        let mut denial = gate.explain(commit)?;
        if self.is_draft {
            denial.error.cause += "; a draft cannot go to the default branch, to one in `targets` or to a tag";
        }
        Ok(PushDecision::Refused(denial))
    }

    /// The local branch that the commit comes from, or `HEAD`. A server can only go by the name that is pushed to.
    fn source_branch(&self, update: &Update, destination: Option<&str>, commit: Oid) -> Result<String> {
        let repo = self.repo;
        let Some(source) = &update.source else { return Ok(destination.unwrap_or("HEAD").to_owned()) };
        if let Some(branch) = source.strip_prefix("refs/heads/") {
            return Ok(branch.to_owned());
        }
        if repo.head()? == Some(commit) {
            return branches::current(repo);
        }
        let branch = branches::list(repo, None)?.into_iter().find(|branch| branch.tip == commit);
        Ok(branch.map_or("HEAD".to_owned(), |branch| branch.name))
    }

    fn must_fetch(&self, branch: &str, commit: Oid) -> Result<UserError> {
        let hint = if self.repo.head()? == Some(commit) {
            hint!("put your work on top of them with ", command!("git pull --rebase", self.remote, branch))
        } else {
            hint!("get them with ", command!("git fetch", self.remote, branch), ", and rebase on them")
        };
        Ok(UserError::new(format!("{branch} has commits on the remote that this clone lacks"), hint))
    }
}
