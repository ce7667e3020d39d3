//! The folder and the environment in which a check, a linter or a reviewer runs on a commit.
//!
//! A reviewer gets the commit's files alone. Checks and linters also get dependencies: copies of the working tree's,
//! or what `setup` installs. Whatever in those, or in the environment, leads into a working tree of the repository is
//! pointed at the checkout, so that a tool never passes on other code than the commit's.

mod copy;
mod installed_copy;
mod python;
mod relocate;
mod setup;
mod shared;
mod tops;
mod variables;
mod working_tree;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::resolve_commands::ResolvedCommands;
use super::{Observer, ProgressEvent, resolve_commands};
use crate::config::{CheckoutSettings, Pipeline};
use crate::git::{Checkout, Checkouts, Oid, Repo, checkout, oid};
use crate::loops::{CurrentChange, Loop, nesting};
use crate::model::{ReplyForm, Snapshot};
use crate::process::RunOptions;
use variables::Variables;
use working_tree::Worktree;

/// Who runs in a workspace. The same user gets the same folder again.
#[derive(Debug, Clone, Copy)]
pub enum User<'a> {
    Checks,
    Linter(&'a str),
    Reviewer(&'a str),
}

/// Makes the workspaces of one repository. It can go to another thread.
#[derive(Debug, Clone)]
pub struct Workspaces {
    checkouts: Checkouts,
    settings: CheckoutSettings,
    /// The prefix of the checkouts' folder names. Someone else's loop gets its own, since build output is kept there.
    slot_prefix: String,
    /// The variables that every child process gets, `setup` too.
    env: Vec<(String, OsString)>,
    /// None in a bare repository, and in a round with no tool to run.
    worktree: Option<Arc<Worktree>>,
}

pub struct Workspace {
    checkout: Checkout,
    env: Vec<(String, OsString)>,
}

/// The workspaces of a round whose checks have passed. An error stops the round before any reviewer starts.
pub(super) fn for_reviewers(
    current: &Loop<'_>,
    work: &CurrentChange,
    snapshot: &Snapshot,
    commands: &ResolvedCommands,
    observer: &mut dyn Observer,
) -> Result<Workspaces> {
    let (policy, asked) = (&current.ledger.contract.policy, current.ledger.plan_round(&work.candidate).reviewers);
    let mut linters: Vec<_> = commands.reviewers.iter().collect();
    linters.retain(|(spec, it)| {
        resolve_commands::form(policy, it) == ReplyForm::Diagnostics && asked.contains(&spec.name)
    });
    let command_lines: Vec<String> = linters.iter().map(|(_, linter)| resolve_commands::runs(linter)).collect();
    let workspaces = Workspaces::of_loop(current, snapshot, commands, &command_lines)?;
    if commands.checkout.setup.is_some() || workspaces.has_python_installs() {
        for (spec, _) in linters {
            workspaces.open_snapshot(current.repo, User::Linter(&spec.name), snapshot, observer)?;
        }
    }
    Ok(workspaces)
}

pub(super) fn for_checks(
    current: &Loop<'_>,
    snapshot: &Snapshot,
    commands: &ResolvedCommands,
    observer: &mut dyn Observer,
) -> Result<Workspace> {
    Workspaces::of_loop(current, snapshot, commands, &check_lines(commands))?.open_snapshot(
        current.repo,
        User::Checks,
        snapshot,
        observer,
    )
}

/// Whether a check must leave the working tree for a checkout, where other code can be kept from it.
pub(super) fn worktree_reaches_other_code(repo: &Repo, commands: &ResolvedCommands) -> Result<bool> {
    // There a check has the working tree's own dependencies, whatever `setup` would install.
    let settings = CheckoutSettings { setup: None, ..commands.checkout.clone() };
    Ok(Worktree::scan(repo, &settings, &check_lines(commands))?.is_some_and(|it| it.reaches_other_code()))
}

fn check_lines(commands: &ResolvedCommands) -> Vec<String> {
    commands.checks.iter().map(|(_, check)| check.command.to_string()).collect()
}

impl Workspaces {
    /// For the user's own code outside any loop, as `init` and `doctor` run it.
    pub fn own(repo: &Repo, settings: &CheckoutSettings) -> Result<Self> {
        Ok(Self {
            checkouts: checkout::checkouts(repo)?,
            settings: settings.clone(),
            slot_prefix: String::new(),
            env: nesting::worktree_env(repo).into_iter().collect(),
            worktree: Worktree::scan(repo, settings, &[])?,
        })
    }

    /// `command_lines` are those of the tools that will run.
    fn of_loop(
        current: &Loop<'_>,
        snapshot: &Snapshot,
        commands: &ResolvedCommands,
        command_lines: &[String],
    ) -> Result<Self> {
        let is_own = current.store.refs.is_own && current.ledger.contract.pr.is_none();
        Ok(Self {
            checkouts: checkout::checkouts(current.repo)?,
            settings: commands.checkout.clone(),
            slot_prefix: if is_own { String::new() } else { format!("loop-{}-", current.id()) },
            env: nesting::child_env(current, current.ledger.plan_round(&snapshot.candidate).number, snapshot),
            worktree: if command_lines.is_empty() {
                None
            } else {
                Worktree::scan(current.repo, &commands.checkout, command_lines)?
            },
        })
    }

    /// The files of `commit`. Drop a user's workspace before opening its next one, and the folder is used again.
    pub fn open(&self, user: User<'_>, commit: Oid) -> Result<Workspace> {
        self.open_with_progress(user, commit, &mut |_| {})
    }

    pub fn settings(&self) -> &CheckoutSettings {
        &self.settings
    }

    /// The top of the working tree whose dependencies are copied.
    pub fn top(&self) -> Option<&Path> {
        self.worktree.as_ref().map(|worktree| worktree.top())
    }

    /// An ignored file of the working tree that checkouts lack, and that holds this module, such as `shop/_version`.
    pub fn uncopied_module(&self, module: &Path) -> Option<&Path> {
        self.worktree.as_ref()?.uncopied_module(module)
    }

    /// A message without this machine's path to the checkouts, so that it can be recorded.
    pub fn without_home(&self, message: &str) -> String {
        self.checkouts.without_home(message)
    }

    fn open_snapshot(
        &self,
        repo: &Repo,
        user: User<'_>,
        snapshot: &Snapshot,
        observer: &mut dyn Observer,
    ) -> Result<Workspace> {
        let linter = match user {
            User::Checks => None,
            User::Linter(name) | User::Reviewer(name) => Some(name),
        };
        let mut on_setup = |command: &Pipeline| observer.on_event(ProgressEvent::SetupBegan { linter, command });
        let workspace = self.open_with_progress(user, oid(&snapshot.commit)?, &mut on_setup)?;
        if let Some(worktree) = self.worktree.as_ref().filter(|_| self.own_venv(&workspace.checkout).is_none()) {
            worktree.refuse_other_editable_code(repo, oid(&snapshot.change().tree)?)?;
            worktree.refuse_stale_copies(&workspace.checkout)?;
        }
        Ok(workspace)
    }

    fn open_with_progress(
        &self,
        user: User<'_>,
        commit: Oid,
        on_setup: &mut dyn FnMut(&Pipeline),
    ) -> Result<Workspace> {
        let slot = match user {
            User::Checks => format!("{}checks", self.slot_prefix),
            User::Linter(name) => format!("{}linter-{name}", self.slot_prefix),
            User::Reviewer(name) => {
                let checkout = self.checkouts.check_out(&format!("reviewer-{name}"), commit)?;
                return Ok(Workspace { checkout, env: self.env.clone() });
            }
        };
        let mut checkout = self.checkouts.check_out_for_tools(&slot, commit)?;
        shared::refuse_links_to_originals(&checkout)?;
        let wanted = self.settings.setup.as_ref().map(|it| (it, setup::inputs(it, &self.settings, &checkout)));
        let pending_setup = wanted.filter(|(_, inputs)| !setup::is_done(*inputs, &checkout));
        if pending_setup.is_some() || (wanted.is_none() && checkout.installed().setup.is_some()) {
            setup::undo(&mut checkout)?;
        }
        let mut variables = match &self.worktree {
            Some(worktree) => worktree.share_with(&mut checkout, wanted.is_some())?,
            None => Variables::default(),
        };
        variables.separate_cargo_builds(&checkout.dir(), &checkout.build_dir());
        let env = |variables: &Variables| variables.0.clone().into_iter().chain(self.env.clone()).collect();
        if let Some((command, inputs)) = pending_setup {
            on_setup(command);
            let options = RunOptions { dir: checkout.dir(), env: env(&variables), timeout: self.settings.timeout };
            setup::run(command, inputs, &options, &mut checkout)?;
            // An installer may have rewritten a lock file.
            self.checkouts.reset(&mut checkout, commit)?;
            checkout.set_installed(checkout.installed())?;
        }
        if let Some(venv) = self.own_venv(&checkout) {
            variables.activate(&venv);
        }
        Ok(Workspace { env: env(&variables), checkout })
    }

    /// The virtual environment that `setup` made. It comes before any other on the `PATH`.
    fn own_venv(&self, checkout: &Checkout) -> Option<PathBuf> {
        let made = checkout.installed().made.into_iter().filter(|path| Path::new(path).iter().count() == 1);
        made.map(|path| checkout.dir().join(path)).filter(|folder| python::is_venv(folder)).min()
    }

    fn has_python_installs(&self) -> bool {
        self.worktree.as_ref().is_some_and(|worktree| worktree.has_python_installs())
    }
}

impl Workspace {
    pub fn dir(&self) -> PathBuf {
        self.checkout.dir()
    }

    /// The names of the commit's files.
    pub fn files(&self) -> impl Iterator<Item = String> {
        self.checkout.files().map(|(name, _)| name)
    }

    /// How to run a child here, with `env` on top of the workspace's own variables.
    pub fn run_options(&self, env: Vec<(String, OsString)>, timeout: Duration) -> RunOptions {
        RunOptions { dir: self.dir(), env: self.env.iter().cloned().chain(env).collect(), timeout }
    }

    /// The tracked files that are no longer as the commit has them.
    pub fn touched(&self) -> Result<Vec<String>> {
        self.checkout.modified_files()
    }
}
