//! Decides on each ref of a push, in the clone that sends it or on the server that receives it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;

use super::drafts::{Draft, Drafts};
use super::hook_input::Update;
use super::loop_loader::LoopLoader;
use super::protect_state_refs::ProtectedStateRefs;
use super::publish::{self, Needs};
use super::trust::{Destination, DestinationKind, Receiver};
use super::{Denial, Gate};
use crate::error::{UserError, hint_of, refuse};
use crate::git::{OUTGOING, Oid, Ref, Repo, branches, history, oid, remotes};
use crate::hint::{command, hint};
use crate::model::Override;

/// How many refused tags of one push are explained in full, which costs far more than to refuse them.
const EXPLAINED_TAGS: usize = 10;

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
    /// All tags have the same destination, so those from one local branch share a gate.
    tag_gates: RefCell<HashMap<String, Rc<Gate<'r>>>>,
    refused_tags: Cell<usize>,
    /// What the allowed refs passed by.
    passed: RefCell<Needs>,
}

impl<'r> Push<'r> {
    /// `remote` is a name or a URL.
    pub fn sending(repo: &'r Repo, remote: &str, is_draft: bool) -> Self {
        let receiver = remotes::by_name_or_url(repo, remote).map_or(Receiver::Unknown, Receiver::Remote);
        let loops = Rc::new(LoopLoader::new(repo, Vec::new()));
        let (tag_gates, refused_tags, passed) = Default::default();
        Self {
            repo,
            receiver,
            loops,
            remote: remote.to_owned(),
            is_draft,
            state_refs: None,
            tag_gates,
            refused_tags,
            passed,
        }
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
        Ok(Self { receiver: Receiver::Server, loops, state_refs, ..Self::sending(repo, "", false) })
    }

    /// Decides on one ref. Any error is a refusal.
    pub fn decide(&self, update: &Update) -> PushDecision {
        self.try_to_rule(update).unwrap_or_else(|error| {
            let hint = hint_of(&error);
            let hint = hint.unwrap_or_else(|| hint!("see what ", command!("git fsck"), " says of the repository"));
            PushDecision::Refused(Denial { error: UserError::new(format!("{error:#}"), hint), files: Vec::new() })
        })
    }

    /// The overrides by which the refs so far were allowed.
    pub fn overrides(&self) -> Vec<Override> {
        self.passed.borrow().overrides()
    }

    /// What the remote must learn once every ref is decided, if anything. A refused push only withdraws.
    pub fn into_needs(self, updates: &[Update], is_allowed: bool) -> Result<Option<Needs>> {
        let (repo, mut pushed) = (self.repo, Vec::new());
        // `sync` shows the hook its own refs, and withdraws by itself.
        if updates.iter().any(|update| update.name == OUTGOING) {
            return Ok(None);
        }
        for update in updates {
            let branch = update.name.strip_prefix("refs/heads/").or(proposed_branch(&update.name));
            if let (Some(branch), Some(new)) = (branch, &update.new)
                && let Some(commit) = repo.peel(oid(new)?)?
            {
                pushed.push((self.source_branch(update, Some(branch), commit)?, commit));
            }
        }
        if !publish::is_wanted(repo, pushed.iter().map(|(_, commit)| *commit)) {
            return Ok(publish::has_ended_receipt(repo)?.then(Needs::default));
        }
        let mut needs = if is_allowed { self.passed.into_inner() } else { Needs::default() };
        // Git names no ref when the remote is up to date, and the branch's loop may have found a fault all the same.
        if let Some(head) = repo.head()?.filter(|_| updates.is_empty() && repo.top().is_some()) {
            needs.add_faults_of(repo, &branches::current(repo)?, head)?;
        }
        for (branch, commit) in pushed {
            needs.add_faults_of(repo, &branch, commit)?;
            // The push may trust a branch that `verify` will not, or go to one that is not gated at all.
            if is_allowed {
                needs.add_commit(repo, &branch, commit)?;
            }
        }
        Ok(Some(needs))
    }

    fn try_to_rule(&self, update: &Update) -> Result<PushDecision> {
        let (repo, mut name, mut old) = (self.repo, update.name.clone(), update.old.as_deref().map(oid).transpose()?);
        if let Some(state_refs) = &self.state_refs {
            // A push to a symbolic ref moves the ref behind it.
            name = repo.symbolic_target(&name)?.unwrap_or(name);
            old = repo.find_ref(&name)?;
            state_refs.allow_change_of(&name)?;
        }
        let proposed = proposed_branch(&name);
        let branch = name.strip_prefix("refs/heads/").or(proposed);
        let Some(new) = update.new.as_deref().filter(|_| branch.is_some() || name.starts_with("refs/tags/")) else {
            return Ok(PushDecision::Allowed);
        };
        let Some(commit) = repo.peel(oid(new)?)? else {
            refuse!(
                "it does not lead to a commit, and only a commit can be approved",
                "tag a commit instead, or store the object under another ref, such as refs/meta/NAME"
            )
        };

        let is_proposal = proposed.is_some();
        let known_old = old.filter(|&old| branch.is_some() && !is_proposal && repo.has(old));
        let to = Destination { receiver: &self.receiver, branch, old: known_old, is_proposal };
        let source = self.source_branch(update, branch, commit)?;
        let drafts = Drafts::read(repo)?;
        let (gate, kind) = self.gate(&drafts, source, &to)?;
        let is_shared = matches!(kind, DestinationKind::Default | DestinationKind::Target);
        if let Some(branch) = branch.filter(|_| old != to.old && is_shared) {
            // This clone lacks the remote's tip. For the default branch, that is also where the gate's rules come from.
            if kind == DestinationKind::Default || gate.rules.gates(branch) {
                return Err(self.must_fetch(branch, commit)?.into());
            }
        }
        if branch.is_some_and(|branch| !gate.rules.gates(branch)) {
            return Ok(PushDecision::Allowed);
        }
        if let Some(passage) = gate.passage(commit)? {
            self.passed.borrow_mut().add(&gate, commit, passage);
            let shared: Vec<Oid> = gate.protected.iter().map(|protected| protected.tip).collect();
            drafts.remember_approved(repo, commit, &shared);
            return Ok(PushDecision::Allowed);
        }
        let takes_draft = kind == DestinationKind::Other && self.receiver != Receiver::Server;
        if self.is_draft && takes_draft {
            let branch = branch.filter(|_| !is_proposal).map(str::to_owned);
            Draft { commit, branch, trusted: history::merge_bases(repo, commit, &gate.trusted)? }.remember(repo)?;
            return Ok(PushDecision::Draft);
        }
        self.refused_tags.set(self.refused_tags.get() + usize::from(branch.is_none()));
        let is_brief = branch.is_none() && self.refused_tags.get() > EXPLAINED_TAGS;
        let mut denial = if is_brief { gate.explain_briefly(commit)? } else { gate.explain(commit)? };
        if self.is_draft {
            denial.error.cause += "; a draft cannot go to the default branch, to one in `targets` or to a tag";
        } else if takes_draft {
            denial.error.hint = hint!(denial.error.hint, "; to share unfinished work, push with REVIEW_LOOP_DRAFT=1");
        }
        Ok(PushDecision::Refused(denial))
    }

    fn gate(&self, drafts: &Drafts, source: String, to: &Destination<'_>) -> Result<(Rc<Gate<'r>>, DestinationKind)> {
        if let Some(gate) = self.tag_gates.borrow().get(&source).filter(|_| to.branch.is_none()) {
            return Ok((gate.clone(), DestinationKind::Tag));
        }
        let (gate, kind) = Gate::for_push(self.repo, self.loops.clone(), drafts, &source, to)?;
        let gate = Rc::new(gate);
        if kind == DestinationKind::Tag {
            self.tag_gates.borrow_mut().insert(source, gate.clone());
        }
        Ok((gate, kind))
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

/// The branch in Gerrit's `refs/for/BRANCH`, which may be given in full, and may have options after a `%`.
fn proposed_branch(name: &str) -> Option<&str> {
    let branch = name.strip_prefix("refs/for/")?.split('%').next()?;
    Some(branch.strip_prefix("refs/heads/").unwrap_or(branch))
}
