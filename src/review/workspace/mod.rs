//! The folder and the environment in which a check, a linter or a reviewer runs on a commit.
//!
//! A reviewer gets the commit's files alone. Checks and linters also get dependencies: copies of the working tree's,
//! or what `setup` installs. Whatever in those, or in the environment, leads back into the working tree is pointed at
//! the checkout, so that a tool never passes on other code than the commit's.

mod copy;
mod python;
mod relocate;
mod setup;
mod shared;
mod variables;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::resolve_commands::ResolvedCommands;
use super::{Observer, ProgressEvent, resolve_commands};
use crate::config::{CheckoutSettings, Pipeline};
use crate::error::refuse;
use crate::git::{Checkout, Checkouts, Installed, Oid, Repo, checkout, diff, ignored, oid, worktree};
use crate::loops::{CurrentChange, Loop, nesting};
use crate::model::{CandidateMode, ReplyForm, Snapshot};
use crate::process::RunOptions;
use crate::util::{Paths, fingerprint, join_truncated};
use python::Installs;
use relocate::Relocation;
use shared::Shared;
use variables::Variables;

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

/// What tools may use of the user's working tree.
#[derive(Debug)]
struct Worktree {
    top: PathBuf,
    ignored: Vec<PathBuf>,
    shared: Vec<Shared>,
    installs: Installs,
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
    if commands.checkout.setup.is_some() || workspaces.has_fixed_installs() {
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
    let command_lines: Vec<String> = commands.checks.iter().map(|(_, check)| check.command.to_string()).collect();
    Workspaces::of_loop(current, snapshot, commands, &command_lines)?.open_snapshot(
        current.repo,
        User::Checks,
        snapshot,
        observer,
    )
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
        if self.has_fixed_installs() && self.own_venv(&workspace.checkout).is_none() {
            self.refuse_if_other_code_is_installed(repo, snapshot)?;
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

    fn has_fixed_installs(&self) -> bool {
        self.worktree.as_ref().is_some_and(|worktree| !worktree.installs.fixed.is_empty())
    }

    /// `PYTHONPATH` puts the checkout first, but a command may set its own, and it hides no module that only the
    /// working tree has.
    fn refuse_if_other_code_is_installed(&self, repo: &Repo, snapshot: &Snapshot) -> Result<()> {
        let none = Paths::patterns::<&str>(&[]);
        let here = worktree::capture_tree(repo, repo.head()?, CandidateMode::Worktree, &Paths::owned(&[]), &none)?.tree;
        let mut modules: Vec<String> =
            diff::changes(repo, oid(&snapshot.change().tree)?, here)?.into_iter().map(|changed| changed.name).collect();
        modules.retain(|name| name.ends_with(".py") || name.ends_with(".pyi"));
        for install in self.worktree.iter().flat_map(|worktree| &worktree.installs.fixed) {
            let is_imported = |name: &&String| {
                Path::new(name).starts_with(&install.code) || Path::new(name).with_extension("") == install.code
            };
            let differing: Vec<&String> = modules.iter().filter(is_imported).collect();
            if !differing.is_empty() {
                let (hook, files) = (install.hook.display(), join_truncated(&differing));
                refuse!(
                    "{hook} makes Python import the working tree's code, which differs from the snapshot in {files}",
                    "give the checkout an environment of its own, as with `setup = \"uv sync\"` under [checkout], \
                     or make the working tree match the snapshot"
                );
            }
        }
        Ok(())
    }
}

impl Worktree {
    fn scan(repo: &Repo, settings: &CheckoutSettings, commands: &[String]) -> Result<Option<Arc<Self>>> {
        let Some(top) = repo.top() else { return Ok(None) };
        let ignored = ignored::all_ignored(repo)?;
        let shared = shared::find(top, &ignored, settings);
        let installs = python::find(top, &shared.iter().map(|it| it.original.clone()).collect::<Vec<_>>(), commands);
        Ok(Some(Arc::new(Self { top: top.to_owned(), ignored, shared, installs })))
    }

    /// Brings the checkout's copies up to date, and returns the variables that lead to them.
    fn share_with(&self, checkout: &mut Checkout, has_setup: bool) -> Result<Variables> {
        let (dir, annex) = (checkout.dir(), checkout.tool_dir());
        let fits = |shared: &&Shared| {
            checkout.is_free(&shared.path)
                && !dir.starts_with(&shared.original)
                && (shared.is_named || shared.path.parent().is_some_and(|parent| checkout.has_folder(parent)))
        };
        let shared: Vec<&Shared> = self.shared.iter().filter(fits).collect();
        let mut copies: Vec<_> = shared.iter().map(|it| (it.original.clone(), dir.join(&it.path))).collect();
        let mut relocation = Relocation([(self.top.clone(), dir.clone())].into_iter().chain(copies.clone()).collect());
        for venv in &self.installs.venvs {
            // `setup` must not install into the user's environment.
            let place = if has_setup { dir.join(".venv") } else { annex.join(format!("venv-{:x}", fingerprint(venv))) };
            copies.extend((!has_setup).then(|| (venv.clone(), place.clone())));
            relocation.0.push((venv.clone(), place));
        }

        // Recorded first, so that a half-made copy is never taken for build output.
        let before =
            Installed { copied: shared.iter().map(|it| it.path.clone().into()).collect(), ..checkout.installed() };
        checkout.set_installed(before.clone())?;
        let bytes = copy::update(&copies, &relocation, &annex.join("copied")).context(
            "cannot copy the working tree's dependencies; `setup` under [checkout] can install them instead",
        )?;
        checkout.set_installed(Installed { bytes: before.made_bytes + bytes, ..before })?;

        let mut variables = Variables::relocated(&relocation, |path| {
            let is_in = |folder: &PathBuf| path.starts_with(self.top.join(folder));
            let is_dependency =
                |folder: &PathBuf| folder.ends_with("node_modules") || python::is_venv(&self.top.join(folder));
            self.ignored.iter().any(is_in)
                && !self.shared.iter().any(|shared| is_in(&shared.path))
                && !self.ignored.iter().any(|folder| is_in(folder) && is_dependency(folder))
        });
        for install in &self.installs.fixed {
            variables.prepend("PYTHONPATH", &dir.join(&install.import_root));
        }
        Ok(variables)
    }
}

impl Workspace {
    pub fn dir(&self) -> PathBuf {
        self.checkout.dir()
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
