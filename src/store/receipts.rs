//! Receipts and the records beside them, in refs. Each is the message of a commit that has no file and no parent, so
//! it brings nothing of the project along, and a partial clone has all of it.
//!
//! A ref's name ends in its commit's hash, so it never moves. It starts with what the gate looks it up by, so the
//! number of receipts does not matter.

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::MAX_EVENT;
use super::ref_names::ID_LENGTH;
use crate::git::{Commit, Oid, Ref, Repo};
use crate::model::{Lifting, Objection, Override, Receipt, Withdrawal};

/// Apart from `refs/review-loop/`, where earlier releases would take them for damaged loops.
pub const NAMESPACE: &str = "refs/review-loop-receipts/";
const FORMAT: u32 = 1;

pub trait Record: Serialize + DeserializeOwned {
    const KIND: &str;
    const SUBJECT: &str;
    /// The folders of its ref, under that of its kind.
    fn folder(&self) -> String;
}

impl Record for Receipt {
    const KIND: &str = "approved";
    const SUBJECT: &str = "review-loop: receipt of an approval";
    fn folder(&self) -> String {
        format!("{}/{}", self.facts.tree, self.loop_id)
    }
}

impl Record for Withdrawal {
    const KIND: &str = "withdrawn";
    const SUBJECT: &str = "review-loop: withdrawal of an approval";
    fn folder(&self) -> String {
        self.loop_id.clone()
    }
}

impl Record for Objection {
    const KIND: &str = "objected";
    const SUBJECT: &str = "review-loop: objection to a tree";
    fn folder(&self) -> String {
        format!("{}/{}", self.tree, self.loop_id)
    }
}

impl Record for Lifting {
    const KIND: &str = "lifted";
    const SUBJECT: &str = "review-loop: lifting of an objection";
    fn folder(&self) -> String {
        format!("{}/{}", self.tree, self.loop_id)
    }
}

impl Record for Override {
    const KIND: &str = "overridden";
    const SUBJECT: &str = "review-loop: override, unreviewed";
    fn folder(&self) -> String {
        self.tree.to_string()
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    record: T,
}

/// Where the records of a kind are that have this key: a loop's id for withdrawals, and else a tree.
pub fn prefix<T: Record>(key: &str) -> String {
    format!("{NAMESPACE}{}/{key}/", T::KIND)
}

/// The key of a ref of this kind, as [`prefix`] takes it.
pub fn key_of<T: Record>(name: &str) -> Option<&str> {
    name.strip_prefix(NAMESPACE)?.strip_prefix(T::KIND)?.split('/').nth(1)
}

/// The loop that a ref of this kind is about. Overrides have none.
pub fn loop_of<T: Record>(name: &str) -> Option<&str> {
    name.strip_prefix(NAMESPACE)?.strip_prefix(T::KIND)?.rsplit('/').nth(1)
}

/// Whether a ref's record can only keep a commit from passing. Anyone may add one, and nobody may take it away.
pub fn only_withholds(name: &str) -> bool {
    loop_of::<Withdrawal>(name).or(loop_of::<Objection>(name)).is_some()
}

pub fn read<T: Record>(repo: &Repo, found: &Ref) -> Result<T> {
    if repo.size(found.target)? > MAX_EVENT as u64 {
        bail!("it is over the limit of 4 MB");
    }
    let message = repo.commit(found.target)?.message;
    let json = message.strip_prefix(T::SUBJECT).context("it is of another kind")?;
    let Versioned::<T> { format, record } = serde_json::from_str(json)?;
    if format != FORMAT {
        bail!("it has format {format}, and this release reads {FORMAT}");
    }
    if !found.name.starts_with(&prefix::<T>(&record.folder())) {
        bail!("it is about something other than its name says");
    }
    Ok(record)
}

fn commit_of<T: Record>(repo: &Repo, record: &T) -> Result<Commit> {
    let json = serde_json::to_string_pretty(&Versioned { format: FORMAT, record })?;
    if json.len() > MAX_EVENT / 2 {
        bail!("the record would be over its limit of 2 MB");
    }
    Ok(Commit { tree: repo.write_empty_tree()?, parents: Vec::new(), message: format!("{}\n\n{json}\n", T::SUBJECT) })
}

pub fn ref_for<T: Record>(record: &T, target: Oid) -> Ref {
    Ref { name: format!("{}{}", prefix::<T>(&record.folder()), target.to_hex_with_len(ID_LENGTH)), target }
}

/// Writes the commit, and gives the ref that it should have. Every clone gets the same for the same record.
pub fn write<T: Record>(repo: &Repo, record: &T) -> Result<Ref> {
    Ok(ref_for(record, repo.write_anonymous_commit(&commit_of(repo, record)?)?))
}

/// As [`write`], in the user's name, and signed if their commits are.
pub fn write_as_user<T: Record>(repo: &Repo, record: &T) -> Result<Ref> {
    Ok(ref_for(record, super::write::as_user(repo, &commit_of(repo, record)?)?))
}
