//! Validates the fixer's edits, runs the checks on them, and stages or commits them.

use std::collections::HashSet;
use std::ffi::OsString;

use anyhow::Result;

use super::answers::FixerAnswers;
use super::{FixFailure, FixRequest, trusted_config, worktree_state};
use crate::config::Config;
use crate::git::{
    ExcludedFiles, Oid, Repo, WorktreeState, branches, diff, excluded_files, oid, patch, replay, staging,
};
use crate::hint::{Hint, command, hint, tool};
use crate::loops::load_config::REPOSITORY_FILE;
use crate::loops::{CurrentChange, Loop, candidate};
use crate::model::ledger::check_results;
use crate::model::{CandidateMode, DiffSize, LeftOut, Omission, Snapshot, Validation};
use crate::review::resolve_commands::ResolvedCommands;
use crate::review::{Observer, checks};
use crate::util::{Paths, join_truncated, redact, short};

const STASH: &str = "refs/stash";

pub struct FixEdits<'a> {
    request: &'a FixRequest,
    config: &'a Config,
    env: Vec<(String, OsString)>,
    before: WorktreeState,
    stash: Option<Oid>,
    excluded: ExcludedFiles,
    /// A commit of the working tree as the fixer found it.
    backup: Oid,
    /// The user had work that is not the fixer's to commit.
    has_other_work: bool,
    /// What the fixer changed, once that is known.
    pub size: DiffSize,
    pub commit: Option<Oid>,
    pub warning: Option<String>,
}

impl<'a> FixEdits<'a> {
    /// Notes how things stand, and saves any work that the snapshot lacks: the fixer could overwrite it.
    pub fn before(
        current: &Loop<'_>,
        request: &'a FixRequest,
        snapshot: &Snapshot,
        config: &'a Config,
        env: Vec<(String, OsString)>,
    ) -> Result<Self> {
        let (repo, before) = (current.repo, worktree_state(current)?);
        let is_in_snapshot = before.files.tree == oid(&snapshot.change().tree)?;
        let backup = if is_in_snapshot { oid(&snapshot.commit)? } else { staging::backup_worktree(repo, &before)? };
        let has_other_work = !staging::uncommitted(repo, &before)?.is_empty();
        let (stash, excluded) = (repo.find_ref(STASH)?, excluded_files::watch(repo, &before.files.left_out)?);
        Ok(Self {
            request,
            config,
            env,
            before,
            stash,
            excluded,
            backup,
            has_other_work,
            size: DiffSize::default(),
            commit: None,
            warning: None,
        })
    }

    /// `failure` is the fixer's own, with any hint. None if the run may go on.
    pub fn apply(
        &mut self,
        current: &mut Loop<'_>,
        failure: Option<(String, Option<Hint>)>,
        answers: &FixerAnswers,
        observer: &mut dyn Observer,
    ) -> Result<Option<FixFailure>> {
        let repo = current.repo;
        let mut after = worktree_state(current)?;
        let has_moved = after.head != self.before.head || branches::current(repo)? != current.branch;
        // What it staged goes back to being only in the working tree, where a secret is recognised and left out.
        if !has_moved && after.index != self.before.index {
            staging::restage(repo, after.index, self.before.index)?;
            after = worktree_state(current)?;
        }
        let changes = diff::changes(repo, self.before.files.tree, after.files.tree)?;
        for patch in patch::of_files(repo, &changes) {
            let (patch, DiffSize { files, added, removed }) = (patch?, self.size);
            self.size = DiffSize { files: files + 1, added: added + patch.added, removed: removed + patch.removed };
        }
        let changed: Vec<String> = changes.into_iter().map(|changed| changed.name).collect();

        if has_moved {
            return Ok(Some(self.moved(current, &after, failure)?));
        }
        if let Some(stop) = self.check_lost_work(repo)? {
            return Ok(Some(stop));
        }
        if let Some(stop) = self.check_scope(current, &after, &changed) {
            return Ok(Some(stop));
        }
        if let Some((cause, hint)) = failure {
            let what = if self.request.check.is_some() { "the check" } else { "the findings" };
            let hint = hint.unwrap_or_else(|| hint!("fix {what} yourself, or try again with ", tool!(Run, "--fix")));
            let edits = if changed.is_empty() { String::new() } else { format!("; {}", self.where_edits_are()) };
            return Ok(Some(FixFailure::new(cause, hint!(hint, edits))));
        }
        if changed.is_empty() {
            return Ok(answers.declined.is_empty().then(|| self.no_change_error()));
        }
        let Some(fixed) = self.candidate(current, &after)? else {
            let hint =
                hint!("stage what belongs to the change with ", command!("git add -p"), "; ", self.where_edits_are());
            return Ok(Some(FixFailure::new("the fixer's edits cannot be staged apart from your unstaged ones", hint)));
        };
        if candidate::under_review(current, &fixed.candidate.change)?.is_empty() {
            return Ok(Some(FixFailure::new("the fixer undid the whole change", self.how_to_undo(&changed))));
        }
        self.warning = self.warn_dropped_edits(repo, &after, &changed)?;
        if let Some(stop) = self.check(current, &fixed, observer)? {
            return Ok(Some(stop));
        }
        // Where there are checks, they decide, as the tool saw them run.
        if let (Some((Validation::Failed, what)), true) =
            (&answers.validation, current.ledger.contract.checks.is_empty())
        {
            let what = if what.is_empty() { String::new() } else { format!(": {what}") };
            let cause = format!("the fixer says that the project's validation fails on its work{what}");
            return Ok(Some(FixFailure { is_check: true, ..FixFailure::new(cause, self.how_to_go_on(current)) }));
        }
        if current.ledger.contract.policy.commit { self.commit(current, &fixed) } else { Ok(None) }
    }

    pub fn where_edits_are(&self) -> String {
        format!("its edits are in the working tree, and {} has the files as they were", short(&self.backup.to_string()))
    }

    /// After a check or the validation failed on the fixer's work.
    fn how_to_go_on(&self, current: &Loop<'_>) -> Hint {
        let commit = if current.ledger.contract.candidate == CandidateMode::Commits { " commit it," } else { "" };
        hint!("make it pass,{commit} and run ", tool!(Round), "; ", self.where_edits_are())
    }

    fn how_to_undo(&self, paths: &[String]) -> Hint {
        let (backup, files) = (short(&self.backup.to_string()).to_owned(), join_truncated(paths));
        hint!(
            "its edits are in the working tree: compare {files} with ",
            command!("git diff", backup),
            ", and take a file back with ",
            command!("git restore", format!("--source={backup}"), "PATH")
        )
    }

    fn moved(
        &self,
        current: &Loop<'_>,
        after: &WorktreeState,
        failure: Option<(String, Option<Hint>)>,
    ) -> Result<FixFailure> {
        let place = |branch: &str, head: Option<Oid>| {
            format!("{} on {branch}", head.map_or("no commit".to_owned(), |head| short(&head.to_string()).to_owned()))
        };
        let (from, to) =
            (place(&current.branch, self.before.head), place(&branches::current(current.repo)?, after.head));
        let also = failure.map(|(cause, _)| format!("; and {cause}")).unwrap_or_default();
        let backup = short(&self.backup.to_string()).to_owned();
        Ok(FixFailure::new(
            format!("the fixer moved HEAD from {from} to {to}{also}"),
            hint!(
                "nothing was undone, and {backup} has the files as they were: see ",
                command!("git reflog"),
                ", and have what you keep reviewed with ",
                tool!(Round)
            ),
        ))
    }

    /// Stops if the fixer changed the stash, or a file that no snapshot holds: no review would notice that loss.
    fn check_lost_work(&self, repo: &Repo) -> Result<Option<FixFailure>> {
        let edits = self.where_edits_are();
        if repo.find_ref(STASH)? != self.stash {
            let hint = hint!("look for your work in ", command!("git stash list"), "; {edits}");
            return Ok(Some(FixFailure::new("the fixer changed the stash", hint)));
        }
        let touched = self.excluded.differences(&excluded_files::watch(repo, &self.before.files.left_out)?);
        Ok((!touched.is_empty()).then(|| {
            FixFailure::new(
                format!("the fixer changed {}, which no snapshot holds", join_truncated(&touched)),
                format!("no copy of that was saved, so look at it before you go on; for the rest, {edits}"),
            )
        }))
    }

    /// Taking an uncommitted edit back may be the fix, so it only gets a warning.
    fn warn_dropped_edits(&self, repo: &Repo, after: &WorktreeState, changed: &[String]) -> Result<Option<String>> {
        let committed = repo.tree_of(after.head.unwrap_or(repo.empty_tree()))?;
        let left: HashSet<String> =
            diff::changes(repo, committed, after.files.tree)?.into_iter().map(|left| left.name).collect();
        let gone: Vec<String> = changed.iter().filter(|name| !left.contains(*name)).cloned().collect();
        Ok((!gone.is_empty()).then(|| {
            format!("the fixer dropped your uncommitted work in {}; {}", join_truncated(&gone), self.how_to_undo(&gone))
        }))
    }

    /// Edits outside the owned paths, or to the config, through which the fixer could choose who judges its work.
    fn check_scope(&self, current: &Loop<'_>, after: &WorktreeState, changed: &[String]) -> Option<FixFailure> {
        let owned = Paths::owned(&current.ledger.contract.paths);
        let is_new = |left: &&LeftOut| left.why != Omission::Excluded && !self.before.files.left_out.contains(left);
        let left_out = after.files.left_out.iter().filter(is_new).map(|left| &left.path);
        let outside: Vec<String> =
            changed.iter().chain(left_out).filter(|name| !owned.contains(name)).cloned().collect();
        if !outside.is_empty() {
            let cause = format!("the fixer edited {}, outside the owned paths", join_truncated(&outside));
            return Some(FixFailure::new(cause, self.how_to_undo(&outside)));
        }
        if changed.iter().any(|name| name == REPOSITORY_FILE) {
            let cause = format!("the fixer edited {REPOSITORY_FILE}, which says how its work is judged");
            return Some(FixFailure::new(cause, self.how_to_undo(&[REPOSITORY_FILE.to_owned()])));
        }
        (trusted_config(current, &self.request.work).ok().as_ref() != Some(self.config)).then(|| {
            let hint = hint!("read .git/review-loop/config.toml and your own config, then run ", tool!(Round));
            FixFailure::new("the config, which says how the fixer's work is judged, changed during the run", hint)
        })
    }

    fn no_change_error(&self) -> FixFailure {
        let (findings, ids) = (&self.request.findings, self.request.subject());
        if let Some(run) = &self.request.check {
            let cause = format!("the fixer changed nothing, and the check {} still fails", run.name);
            let stop = FixFailure::new(cause, hint!("make it pass yourself, and run ", tool!(Round)));
            return FixFailure { output: run.transcript(), is_check: true, ..stop };
        }
        let hint = hint!("fix what is left yourself and run ", tool!(Round), ", or answer with ", tool!(Mark));
        FixFailure {
            output: findings.iter().map(|finding| finding.headline() + "\n").collect(),
            ..FixFailure::new(format!("the fixer changed nothing, and did not answer {ids}"), hint)
        }
    }

    /// The candidate with the fixer's edits, and with no edit of the user's that it did not have before.
    fn candidate(&self, current: &Loop<'_>, after: &WorktreeState) -> Result<Option<CurrentChange>> {
        match current.ledger.contract.candidate {
            CandidateMode::Worktree => {}
            CandidateMode::Staged => {
                let repo = current.repo;
                let Some(staged) = replay::cleanly(repo, self.before.files.tree, after.files.tree, after.index)? else {
                    return Ok(None);
                };
                staging::restage(repo, after.index, staged)?;
            }
            // The checks come before the commit, so they get the tree that it will have.
            CandidateMode::Commits if !self.has_other_work => {
                let CurrentChange { base, head, captured: mut taken, is_here, .. } = candidate::capture(current)?;
                (taken.tree, taken.is_whole_worktree) = (after.files.tree, false);
                return candidate::candidate_with_replays(current, base, head, taken, is_here).map(Some);
            }
            CandidateMode::Commits => {}
        }
        candidate::capture(current).map(Some)
    }

    fn check(
        &self,
        current: &mut Loop<'_>,
        fixed: &CurrentChange,
        observer: &mut dyn Observer,
    ) -> Result<Option<FixFailure>> {
        let commands = ResolvedCommands::find(current, fixed, &[], false)?;
        let snapshot = candidate::record_snapshot(current, fixed)?;
        let has_finished = checks::run(current, fixed, &snapshot, &commands, observer)?;
        if !has_finished || crate::process::interrupted() {
            return Ok(Some(FixFailure::new("the run was interrupted", self.where_edits_are())));
        }
        Ok(check_results::failed(&current.ledger, &fixed.candidate).next().map(|run| FixFailure {
            cause: format!("the check {} fails on the fixer's work", run.name),
            hint: self.how_to_go_on(current),
            output: run.transcript(),
            is_check: true,
        }))
    }

    fn commit(&mut self, current: &Loop<'_>, fixed: &CurrentChange) -> Result<Option<FixFailure>> {
        let (repo, now) = (current.repo, worktree_state(current)?);
        if self.has_other_work || now.head != self.before.head {
            let hint =
                hint!("commit what you keep, and go on with ", tool!(Run, "--fix"), "; ", self.where_edits_are());
            return Ok(Some(FixFailure::new(
                "the pass was not committed, as other work was done during the run",
                hint,
            )));
        }
        staging::restage(repo, now.index, fixed.captured.tree)?;
        let message = match &self.request.check {
            Some(run) => format!("fix: make the check {} pass (pass {})", run.name, self.request.pass),
            None => format!("fix: address review findings (pass {})", self.request.pass),
        };
        let finished = staging::commit_index(repo, &message, self.env.clone())?;
        self.commit = repo.head()?.filter(|&head| Some(head) != self.before.head);
        Ok((!finished.end.succeeded()).then(|| FixFailure {
            output: redact(&String::from_utf8_lossy(&finished.stdout)),
            ..FixFailure::new(
                format!("`git commit`, with its hooks, {}", finished.end),
                hint!(
                    "the fixer's edits are staged: commit them with ",
                    command!("git commit"),
                    ", and go on with ",
                    tool!(Run, "--fix")
                ),
            )
        }))
    }
}
