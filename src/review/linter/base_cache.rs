//! Keeps what a linter said of a base, in a file of this clone that is never shared.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::report::Diagnostic;
use crate::config::{CheckoutSettings, Pipeline};
use crate::loops::Loop;
use crate::store::cache;
use crate::util::fingerprint;

/// The key cannot see every upgrade of a tool, so an entry does not last.
const MAX_AGE: Duration = Duration::from_secs(24 * 3600);
/// Installing a package rewrites one of these in the working tree.
const INSTALLED: [&str; 3] = ["node_modules", ".venv/bin", "venv/bin"];

#[derive(Serialize, Deserialize)]
pub struct BaseRun {
    pub code: i32,
    pub diagnostics: Vec<Diagnostic>,
    /// What [`BaseCache::installed`] was at the time.
    pub installed: u64,
    /// The working tree declared the base's dependencies at the time.
    pub had_own_dependencies: bool,
}

pub struct BaseCache {
    path: PathBuf,
    /// Changes when a package is installed in the working tree.
    pub installed: u64,
}

impl BaseCache {
    /// The base is linted with its own files, the linter's config among them. So the key holds the base, the command
    /// and what lies outside the commit: the programs that the command names, and how checkouts are set up.
    pub fn new(current: &Loop<'_>, name: &str, command: &Pipeline, base: &str, checkout: &CheckoutSettings) -> Self {
        // Someone else's code ran in the same folder just before, so what follows it serves that loop alone.
        let is_own = current.store.refs.is_own && current.ledger.contract.pr.is_none();
        let only_for = (!is_own).then(|| current.id());
        let words = command.0.iter().flatten().flat_map(|argument| argument.split_whitespace().chain([&**argument]));
        let programs = words.filter_map(|word| match word.find('/') {
            Some(0) => Some(PathBuf::from(word)).filter(|path| path.is_file()),
            Some(_) => None,
            None => which::which(word).ok(),
        });
        let installed = current.repo.top().into_iter().flat_map(|top| INSTALLED.map(|folder| top.join(folder)));
        let tools: Vec<_> = programs.map(|path| (modified(&path), path)).collect();
        let CheckoutSettings { share, setup, setup_paths, timeout: _ } = checkout;
        let checkout = (share, setup.as_ref().map(|command| &command.0), setup_paths);
        let key = fingerprint((base, name, &command.0, only_for, tools, checkout, env::var_os("VIRTUAL_ENV")));
        Self {
            path: current.repo.own_dir().join(format!("linted-bases/{key:016x}")),
            installed: fingerprint(installed.map(|path| (modified(&path), path)).collect::<Vec<_>>()),
        }
    }

    /// A run from before an install serves only a change of the dependencies, and only if it had the base's own.
    pub fn read(&self, changes_dependencies: bool) -> Option<BaseRun> {
        let serves =
            |run: &BaseRun| run.installed == self.installed || (changes_dependencies && run.had_own_dependencies);
        cache::read(&self.path).filter(|run| is_fresh(&self.path) && serves(run))
    }

    /// Also removes the entries that have expired. A failure costs only another run.
    pub fn write(&self, run: &BaseRun) {
        let entries = self.path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        entries.filter(|entry| !is_fresh(&entry.path())).for_each(|entry| _ = fs::remove_file(entry.path()));
        _ = cache::write(&self.path, run);
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}

fn is_fresh(path: &Path) -> bool {
    modified(path).and_then(|time| time.elapsed().ok()).is_some_and(|age| age < MAX_AGE)
}
