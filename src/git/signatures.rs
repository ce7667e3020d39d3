//! Checks the signatures of commits through git, which knows the allowed keys.

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::{Git, Oid, Repo, oid};

/// The whole text of a commit, if it has a signature, good or not.
pub fn signed_text(repo: &Repo, commit: Oid) -> Result<Option<String>> {
    let bytes = repo.read(commit)?.1;
    let is_signed = gix::objs::CommitRefIter::signature(&bytes, commit.kind()).is_ok_and(|found| found.is_some());
    Ok(String::from_utf8(bytes).ok().filter(|_| is_signed))
}

pub struct Verifier {
    git: Git,
    _objects: Option<TempDir>,
}

impl Verifier {
    /// For commits that the repository has.
    pub fn new(repo: &Repo) -> Self {
        Self { git: repo.git(), _objects: None }
    }

    /// For commits that are given as text, with their ids. None if one is no commit. The repository is not written to.
    pub fn for_texts(repo: &Repo, texts: &[String]) -> Result<Option<(Self, Vec<Oid>)>> {
        let objects = TempDir::new().context("cannot make a temporary folder")?;
        // A partial clone would ask its remote for what these commits name.
        let git = repo.git().env("GIT_OBJECT_DIRECTORY", std::path::absolute(objects.path())?);
        let git = git.env("GIT_NO_LAZY_FETCH", "1");
        let mut ids = Vec::new();
        for text in texts {
            let write = git.clone().args(["hash-object", "-t", "commit", "-w", "--stdin"]).stdin(text.as_str());
            let Some(id) = write.stdout_if_ok()? else { return Ok(None) };
            ids.push(oid(&id)?);
        }
        Ok(Some((Self { git, _objects: Some(objects) }, ids)))
    }

    /// Whether `git verify-commit` accepts them all.
    pub fn accepts(&self, commits: &[Oid]) -> Result<bool> {
        let verify = self.git.clone().args(["verify-commit"]).args(commits.iter().map(Oid::to_string));
        Ok(verify.output()?.status.success())
    }

    /// Whose key signed a commit that is [accepted](Self::accepts): an SSH principal, or the user id of an OpenPGP key.
    pub fn signer(&self, commit: Oid) -> Result<String> {
        let log = ["log", "--no-walk", "--no-show-signature", "--no-notes", "--format=%GS", &commit.to_string(), "--"];
        self.git.clone().args(log).text()
    }
}
