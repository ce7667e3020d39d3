//! Remembers what this clone let through as a draft, so that a branch which holds it does not vouch for it later.
//!
//! The record is a file of JSON lines that is only added to. A draft that was fixed by further commits is never approved
//! itself, so the approved pushes that contain a draft are recorded too.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::error::refuse;
use crate::git::{Oid, Repo, history, oid};
use crate::model::CommitId;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Draft { commit: CommitId, branch: Option<String>, trusted: Vec<CommitId> },
    Approved(CommitId),
}

#[derive(Clone)]
pub struct Draft {
    pub commit: Oid,
    /// The branch that it was pushed to. A proposal moves no branch.
    pub branch: Option<String>,
    /// The newest of its ancestors that needed no review when it was pushed.
    pub trusted: Vec<Oid>,
}

#[derive(Default)]
pub struct Drafts {
    pub all: Vec<Draft>,
    approved: Vec<Oid>,
}

fn path(repo: &Repo) -> PathBuf {
    repo.own_dir().join("drafts.jsonl")
}

fn append(repo: &Repo, record: &Record) -> Result<()> {
    // A line begins with its line break, so that a write which was cut short does not spoil the next.
    let line = format!("\n{}", serde_json::to_string(record)?);
    fs::create_dir_all(repo.own_dir())?;
    Ok(fs::OpenOptions::new().create(true).append(true).open(path(repo))?.write_all(line.as_bytes())?)
}

impl Draft {
    pub fn remember(self, repo: &Repo) -> Result<()> {
        let trusted = self.trusted.into_iter().map(CommitId::new).collect();
        if let Err(error) =
            append(repo, &Record::Draft { commit: CommitId::new(self.commit), branch: self.branch, trusted })
        {
            let path = path(repo).display().to_string();
            refuse!(
                "a draft must be remembered, and {path} cannot be written: {error}",
                "make it writable, or have the work reviewed and push it without REVIEW_LOOP_DRAFT"
            );
        }
        Ok(())
    }
}

impl Drafts {
    pub fn read(repo: &Repo) -> Result<Self> {
        let bytes = match fs::read(path(repo)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Vec::new(),
            read => read.with_context(|| format!("cannot read {}", path(repo).display()))?,
        };
        let mut drafts = Self::default();
        // A line that was cut short is of a push that was refused for it.
        for record in bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
            match record {
                Record::Draft { commit, branch, trusted } => {
                    let trusted = trusted.iter().map(|commit| oid(commit)).collect::<Result<_>>()?;
                    drafts.all.push(Draft { commit: oid(&commit)?, branch, trusted });
                }
                Record::Approved(commit) => drafts.approved.push(oid(&commit)?),
            }
        }
        Ok(drafts)
    }

    pub fn pushed_to(&self, branch: &str) -> Self {
        let all = self.all.iter().filter(|draft| draft.branch.as_deref() == Some(branch)).cloned().collect();
        Self { all, approved: self.approved.clone() }
    }

    /// The drafts that `tips` have and `trusted` lack.
    pub fn held_by(&self, repo: &Repo, tips: &[Oid], trusted: &[Oid]) -> Result<Self> {
        if self.all.is_empty() {
            return Ok(Self::default());
        }
        let held = history::all_since(repo, trusted, tips)?;
        Ok(Self {
            all: self.all.iter().filter(|draft| held.contains(&draft.commit)).cloned().collect(),
            approved: self.approved.iter().copied().filter(|commit| held.contains(commit)).collect(),
        })
    }

    /// The drafts under `tip` that no approved push under it contains, oldest first.
    pub fn open_under(&self, repo: &Repo, tip: Oid, trusted: &[Oid]) -> Result<Vec<Draft>> {
        let held = self.held_by(repo, &[tip], trusted)?;
        Ok(held.held_by(repo, &[tip], &[trusted, &held.approved].concat())?.all)
    }

    /// Without this record the gate is only stricter, so a failure to write it is no error.
    pub fn remember_approved(&self, repo: &Repo, commit: Oid, trusted: &[Oid]) {
        if self.open_under(repo, commit, trusted).is_ok_and(|open| !open.is_empty()) {
            _ = append(repo, &Record::Approved(CommitId::new(commit)));
        }
    }
}
