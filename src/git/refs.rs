//! Reads, creates and deletes refs.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use gix::bstr::ByteSlice;

use super::{Git, Oid, Repo, oid};
use crate::error::refuse;
use crate::hint::command;

/// How long a write waits for a lock that another program holds.
const LOCK_TIMEOUT_MS: u32 = 3000;
/// How often a write is tried while `git pack-refs` keeps removing its folder.
const ATTEMPTS: u64 = 12;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ref {
    pub name: String,
    pub target: Oid,
}

impl Repo {
    /// The direct refs under a prefix that ends in a slash.
    pub fn refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        // gix gives up when a ref vanishes under it, and git reads on.
        if !self.reftable
            && let Ok(refs) = self.loose_and_packed_refs(prefix)
        {
            return Ok(refs);
        }
        let listing =
            self.git().args(["for-each-ref", "--format=%(objectname) %(refname) %(symref)", prefix]).text()?;
        let direct =
            listing.lines().filter_map(|line| line.trim_end().split_once(' ')).filter(|(_, name)| !name.contains(' '));
        direct.map(|(target, name)| Ok(Ref { name: name.to_owned(), target: oid(target)? })).collect()
    }

    fn loose_and_packed_refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        let mut refs = Vec::new();
        for found in self.gix.references()?.prefixed(prefix)? {
            let found = found?;
            if let Some(target) = found.try_id() {
                refs.push(Ref { name: found.name().as_bstr().to_str_lossy().into_owned(), target: target.detach() });
            }
        }
        Ok(refs)
    }

    /// Where a full ref name leads.
    pub fn find_ref(&self, name: &str) -> Result<Option<Oid>> {
        if self.reftable {
            let found = self.git().args(["show-ref", "--verify", "--hash", "--", name]).stdout_if_ok()?;
            return found.as_deref().map(oid).transpose();
        }
        let mut name = name.to_owned();
        // Git follows five symbolic refs too.
        for _ in 0..=5 {
            match self.read_ref(&name)? {
                Some(gix::refs::Target::Object(target)) => return Ok(Some(target)),
                Some(gix::refs::Target::Symbolic(next)) => name = next.as_bstr().to_string(),
                None => break,
            }
        }
        Ok(None)
    }

    /// The ref that a symbolic ref names.
    pub fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        if self.reftable {
            return self.git().args(["symbolic-ref", "-q", name]).stdout_if_ok();
        }
        Ok(self.read_ref(name)?.and_then(|target| Some(target.try_name()?.as_bstr().to_string())))
    }

    fn read_ref(&self, name: &str) -> Result<Option<gix::refs::Target>> {
        if gix::refs::FullName::try_from(name).is_err() {
            return Ok(None);
        }
        let found = self.gix.try_find_reference(name).with_context(|| format!("cannot read {name}"))?;
        // gix would also try the name under refs/tags and refs/heads.
        Ok(found.filter(|found| found.name().as_bstr() == name).map(|found| found.detach().target))
    }

    /// Sets all of these, or none. Through git: it can write reftables, and can outlive a kill to drop its locks.
    pub fn set_refs(&self, refs: &[Ref]) -> Result<()> {
        let commands = refs.iter().fold(String::new(), |mut commands, Ref { name, target }| {
            _ = writeln!(commands, "update {name} {target}");
            commands
        });
        self.update_refs(&commands, LOCK_TIMEOUT_MS)
    }

    pub fn delete_refs<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.update_refs(&deletions(names), LOCK_TIMEOUT_MS)
    }

    /// For refs that may as well stay, so it hardly waits for a lock. Says whether they went.
    pub fn try_delete_refs<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> bool {
        self.update_refs(&deletions(names), 100).is_ok()
    }

    fn update_refs(&self, commands: &str, timeout_ms: u32) -> Result<()> {
        if commands.is_empty() {
            return Ok(());
        }
        let mut git = self.git();
        for key in ["core.filesRefLockTimeout", "core.packedRefsTimeout", "reftable.lockTimeout"] {
            git = git.args(["-c", &format!("{key}={timeout_ms}")]);
        }
        let git = git.args(["update-ref", "--no-deref", "--stdin"]).stdin(format!("start\n{commands}commit\n"));
        retry_ref_update(&git.in_own_process_group())
    }

    /// The commit that a revision names, as git reads it.
    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let direct = match oid(revision) {
            Ok(id) => Some(id).filter(|&id| self.has(id)),
            Err(_) if revision == "HEAD" => return self.head(),
            Err(_) => None,
        };
        let verify = ["rev-parse", "-q", "--verify", "--end-of-options", revision];
        let found = match direct {
            Some(id) => Some(id),
            None => self.git().args(verify).stdout_if_ok()?.and_then(|hex| oid(&hex).ok()).filter(|&id| self.has(id)),
        };
        Ok(found.map(|id| self.peel(id)).transpose()?.flatten())
    }

    pub fn require_commit(&self, revision: &str) -> Result<Oid> {
        let Some(commit) = self.resolve(revision)? else {
            refuse!(
                "{revision} is not a commit in this repository",
                "check its spelling, or get it with ",
                command!("git fetch")
            )
        };
        Ok(commit)
    }

    /// None before the first commit.
    pub fn head(&self) -> Result<Option<Oid>> {
        self.find_ref("HEAD")
    }
}

fn deletions<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().fold(String::new(), |mut commands, name| {
        _ = writeln!(commands, "delete {name}");
        commands
    })
}

/// Runs a `git update-ref`. `git pack-refs`, and any deletion of a ref, removes empty folders, even one that was just
/// made for this write, and git itself gives up after three such losses. It has changed nothing by then.
pub(super) fn retry_ref_update(update: &Git) -> Result<()> {
    // Git has already waited for a lock file that exists, so that failure is final.
    let lost_a_race = |message: String| message.contains("cannot lock ref '") && !message.contains("File exists");
    let mut attempt = 1;
    loop {
        match update.clone().run() {
            Err(error) if attempt < ATTEMPTS && lost_a_race(error.to_string()) => {}
            ending => return ending.map(drop),
        }
        std::thread::sleep(Duration::from_millis(fastrand::u64(2..10) * attempt));
        attempt += 1;
    }
}
