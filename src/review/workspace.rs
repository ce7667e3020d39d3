//! The folder and the environment in which a check, a linter or a reviewer runs on a commit.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::Observer;
use super::cast::Cast;
use crate::config::CheckoutSettings;
use crate::engine::{Loop, Work};
use crate::git::{Checkout, Checkouts, Oid, Repo};
use crate::model::Snapshot;
use crate::process::Setting;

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
}

pub struct Workspace {
    checkout: Checkout,
}

/// The workspaces of a round whose checks have passed. An error stops the round before any reviewer starts.
pub(super) fn for_reviewers(
    current: &Loop<'_>,
    _work: &Work,
    _snapshot: &Snapshot,
    _cast: &Cast,
    _observer: &mut dyn Observer,
) -> Result<Workspaces> {
    Ok(Workspaces { checkouts: current.repo.checkouts()? })
}

impl Workspaces {
    /// For the user's own code outside any loop, as `init` and `doctor` run it.
    pub fn own(repo: &Repo, _settings: &CheckoutSettings) -> Result<Self> {
        Ok(Self { checkouts: repo.checkouts()? })
    }

    /// The files of `commit`. Drop a user's workspace before opening its next one, and the folder is used again.
    pub fn open(&self, user: User<'_>, commit: Oid) -> Result<Workspace> {
        let name = match user {
            User::Checks => "checks".to_owned(),
            User::Linter(name) | User::Reviewer(name) => format!("reviewer-{name}"),
        };
        Ok(Workspace { checkout: self.checkouts.freeze(&name, commit)? })
    }

    /// A message without this machine's path to the checkouts, so that it can be recorded.
    pub fn without_home(&self, message: &str) -> String {
        self.checkouts.without_home(message)
    }
}

impl Workspace {
    pub fn dir(&self) -> PathBuf {
        self.checkout.dir()
    }

    /// How to run a child here, with `env` on top of the workspace's own variables.
    pub fn setting(&self, env: Vec<(String, OsString)>, timeout: Duration) -> Setting {
        Setting { dir: self.dir(), env, timeout }
    }

    /// The tracked files that are no longer as the commit has them.
    pub fn touched(&self) -> Result<Vec<String>> {
        self.checkout.touched()
    }
}
