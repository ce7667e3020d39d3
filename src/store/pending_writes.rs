//! Keeps a reply that was paid for when the repository cannot be written, until a later command records it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Once};

use anyhow::{Result, anyhow};

use super::Store;
use super::layout::{EVENT_FOLDERS, require_named_by_content};
use crate::error::UserError;
use crate::git::{Oid, Repo, oid};
use crate::hint::{hint, tool};
use crate::model::ledger::apply;
use crate::model::{Action, Body, Decision, Event, EventId, Ledger};

/// Paths in the loop's tree, and their content.
type Files = Vec<(String, String)>;

/// Past a limit on file size, the system would kill us instead of failing the write.
pub fn survive_size_limit() {
    static CAUGHT: Once = Once::new();
    CAUGHT.call_once(|| _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default()));
}

/// The folders to try: in the repository, and then where a full disk or a sandbox may still leave room.
fn places(repo: &Repo) -> impl Iterator<Item = PathBuf> {
    let state = crate::process::xdg_home("XDG_STATE_HOME", ".local/state");
    let name = format!("git-review-loop-spool-{}", repo.key());
    let outside = state.into_iter().chain([std::env::temp_dir()]).map(move |root| root.join(&name));
    [repo.own_dir().join("spool")].into_iter().chain(outside)
}

/// What is found there gets recorded, so nobody else may have put it there.
fn is_private(place: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    place
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o022 == 0)
}

/// Splits the bytes over as many files as a limit on file size requires. The folder is renamed once it is complete.
fn save(place: &Path, id: &str, mut bytes: &[u8]) -> io::Result<PathBuf> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(place)?;
    if !is_private(place) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let draft = tempfile::Builder::new().prefix(".").tempdir_in(place)?;
    for piece in 0.. {
        let mut file = File::create(draft.path().join(piece.to_string()))?;
        let written = file.write(bytes)?;
        file.sync_all()?;
        bytes = &bytes[written..];
        match (written, bytes.len()) {
            (_, 0) => break,
            (0, _) => return Err(io::ErrorKind::WriteZero.into()),
            _ => {}
        }
    }
    let folder = place.join(format!("{id}{}", draft.path().file_name().unwrap_or_default().display()));
    fs::rename(draft.path(), &folder)?;
    Ok(folder)
}

fn load(folder: &Path) -> Result<Files> {
    let pieces: Vec<Vec<u8>> = (0..).map_while(|piece: u32| fs::read(folder.join(piece.to_string())).ok()).collect();
    Ok(serde_json::from_slice(&pieces.concat())?)
}

fn was_paid_for(event: &Event) -> bool {
    matches!(event.body, Body::Part(_) | Body::Review(_) | Body::Decision(Decision { action: Action::Fix(_), .. }))
}

impl Store<'_> {
    /// Saves what is staged, up to the last reply, and adds to the error what became of it.
    pub fn save_pending(&mut self, error: anyhow::Error) -> anyhow::Error {
        let is_reply = |(_, bytes): &(String, Vec<u8>)| {
            self.events.get(&self.repo.hash(bytes)).is_some_and(|event| was_paid_for(event))
        };
        let Some(last) = self.staged.iter().rposition(is_reply) else { return error };
        let text = |(path, bytes): &(String, Vec<u8>)| (path.clone(), String::from_utf8_lossy(bytes).into_owned());
        let files: Files = self.staged[..=last].iter().map(text).collect();
        let bytes = serde_json::to_vec(&files).unwrap_or_default();
        let Some(folder) = places(self.repo).find_map(|place| save(&place, &self.id, &bytes).ok()) else {
            let events = files.into_iter().filter(|(path, _)| !path.starts_with("texts/")).map(|(_, event)| event);
            return anyhow!(
                "{error:#}; no other folder can be written either, so here is what came back:\n{}",
                events.collect::<String>()
            );
        };
        self.remove_pending();
        let hint = hint!(
            "the reply is kept in ",
            folder.display().to_string(),
            "; remove the cause, and the next command, such as ",
            tool!(Status),
            ", records it"
        );
        log::warn!("loop {}: the write failed, and is kept in {}", self.id, folder.display());
        self.pending_dirs.push(folder);
        UserError::new(format!("{error:#}"), hint).into()
    }

    pub(super) fn remove_pending(&mut self) {
        // A folder that cannot be removed holds only events that the loop has.
        self.pending_dirs.drain(..).for_each(|folder| _ = fs::remove_dir_all(folder));
    }

    /// Stages what failed writes left, and gives the ledger with it. Files that do not fit the loop are left alone.
    pub fn stage_pending(&mut self) -> Option<Ledger> {
        let entries = places(self.repo).filter(|place| is_private(place)).flat_map(fs::read_dir).flatten().flatten();
        let ours = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(self.id.as_bytes()));
        let mut ledger = None;
        for folder in ours.map(|entry| entry.path()).collect::<Vec<_>>() {
            if let Ok(folded) = load(&folder).and_then(|files| self.restage(files)) {
                ledger = folded.or(ledger);
                self.pending_dirs.push(folder);
            }
        }
        if ledger.is_none() {
            self.remove_pending();
        }
        ledger
    }

    /// None if the loop has all of it already.
    fn restage(&mut self, files: Files) -> Result<Option<Ledger>> {
        let mut new: Vec<(Oid, Rc<Event>)> = Vec::new();
        let mut snapshot_commits = Vec::new();
        for (path, content) in &files {
            let blob = self.repo.hash(content.as_bytes());
            require_named_by_content(path, blob)?;
            if EVENT_FOLDERS.iter().any(|folder| path.starts_with(folder)) && !self.events.contains_key(&blob) {
                let event = Event { id: EventId::new(blob), ..serde_json::from_str(content)? };
                if let Body::Snapshot(snapshot) = &event.body {
                    snapshot_commits.push(oid(&snapshot.commit)?);
                }
                new.push((blob, Rc::new(event)));
            }
        }
        if new.is_empty() {
            return Ok(None);
        }
        let events = self.events.values().chain(new.iter().map(|(_, event)| event)).cloned().collect();
        let ledger = apply::fold(self.contract.clone(), events)?;
        self.events.extend(new);
        self.snapshot_commits.extend(snapshot_commits);
        self.staged.extend(files.into_iter().map(|(path, content)| (path, content.into_bytes())));
        Ok(Some(ledger))
    }
}
