//! What every command is handed: the global flags, the repository, and the loop to act on.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::pager::Pager;
use super::{Exit, Globals};
use crate::error::refuse;
use crate::git::{Repo, branches};
use crate::hint::tool;
use crate::loops::{Loop, UnreadableLoop};
use crate::report::Status;
use crate::{loops, status};

pub struct Context {
    pub(super) globals: Globals,
    pub(super) pager: Pager,
    repo: OnceCell<Repo>,
}

impl Context {
    pub(super) fn new(globals: Globals, is_paged: bool) -> Self {
        Self { pager: Pager::new(is_paged && !globals.no_pager), globals, repo: OnceCell::new() }
    }

    /// The repository, if the command has had a use for it.
    pub(super) fn repo_if_open(&self) -> Option<&Repo> {
        self.repo.get()
    }

    pub fn repo(&self) -> Result<&Repo> {
        if let Some(repo) = self.repo.get() {
            return Ok(repo);
        }
        let repo = Repo::discover()?;
        Ok(self.repo.get_or_init(|| repo))
    }

    pub fn find_loop(&self) -> Result<Option<Loop<'_>>> {
        let found = loops::open_loop(self.repo()?, self.globals.selector.as_deref())?;
        if found.as_ref().is_some_and(|found| found.store.has_staged()) {
            self.warn("a review is not recorded yet, so the gate cannot see it; `git review-loop sync` says why");
        }
        found.iter().for_each(|found| self.warn_of_repair(found));
        Ok(found)
    }

    pub fn all_loops(&self) -> Result<impl Iterator<Item = Result<Loop<'_>, UnreadableLoop>>> {
        Ok(loops::all_loops(self.repo()?)?.inspect(|found| match found {
            Ok(found) => self.warn_of_repair(found),
            Err(unreadable) => self.warn(unreadable.to_error().cause),
        }))
    }

    fn warn_of_repair(&self, found: &Loop<'_>) {
        found.repair_failure.iter().for_each(|cause| self.warn(format!("cannot repair the loop's refs: {cause}")));
    }

    pub fn open_loop(&self) -> Result<Loop<'_>> {
        if let Some(current) = self.find_loop()? {
            return Ok(current);
        }
        loops::nesting::refuse_inside_child(self.repo()?)?;
        let branch = branches::current(self.repo()?)?;
        refuse!("{branch} has no loop", "start one with ", tool!(Run), ", or name another with --loop")
    }

    /// Prints a loop's status, and gives its state's exit code.
    pub fn show_status(&self, current: &Loop<'_>) -> Result<Exit> {
        self.print_status(&Status::new(current.id(), &current.ledger, &status::of_loop(current)?))
    }

    pub fn print_status(&self, status: &Status) -> Result<Exit> {
        status.warnings.iter().for_each(|warning| self.warn(warning));
        self.print_config_error(status.config_error.as_ref());
        self.report_painted(status, |styler| status.text_in(styler))?;
        Ok(status.state.into())
    }

    /// For a command that recorded what it was asked to, whatever the state is now.
    pub fn print_status_ok(&self, current: &Loop<'_>) -> Result<Exit> {
        self.show_status(current).map(|_| Exit::Done)
    }

    /// A path as typed, from the top of the repository. `:/` starts at the top, as it does for git.
    pub fn path(&self, typed: &Path) -> Result<String> {
        let repo = self.repo()?;
        match typed.to_str().and_then(|typed| typed.strip_prefix(":/")) {
            Some(from_top) => repo.path_from_top(&repo.require_top()?.join(from_top)),
            None => repo.path_from_top(typed),
        }
    }

    /// Owned paths; none if none were typed, and an empty list if they take in everything.
    pub fn owned_paths(&self, typed: &[PathBuf]) -> Result<Option<Vec<String>>> {
        if let Some(magic) = typed
            .iter()
            .filter_map(|path| path.to_str())
            .find(|path| [":!", ":^", ":("].iter().any(|magic| path.starts_with(magic)))
        {
            refuse!("{magic} is a kind of pathspec that a loop cannot own", "name files, folders or globs");
        }
        let mut paths = typed.iter().map(|path| self.path(path)).collect::<Result<Vec<_>>>()?;
        paths.sort();
        paths.dedup();
        if paths.iter().any(String::is_empty) {
            paths.clear();
        }
        Ok((!typed.is_empty()).then_some(paths))
    }
}
