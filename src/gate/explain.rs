//! Why the gate refuses a commit, and the command that leads to one that it allows.

use anyhow::Result;

use super::Gate;
use super::coverage::CoverageSearch;
use super::receipts::Rejection;
use super::validity::Failure;
use crate::error::{UserError, hint_of};
use crate::git::{Oid, TreeEntry, branches, diff, history, oid, remotes, replay};
use crate::hint::{Command, Hint, Verb, argv, command, hint, tool};
use crate::loops::load_config::REPOSITORY_FILE;
use crate::loops::{CurrentChange, Loop, candidate, decisions, delivery, next};
use crate::model::{Approval, Target, TreeId};
use crate::util::{join_truncated, pluralize, short};

/// How many commits of an empty change are searched for a merge that is worth keeping.
const MAX_EMPTY_COMMITS: usize = 100;

#[derive(Debug, Clone)]
pub struct Denial {
    pub error: UserError,
    /// The files that differ from the approved tree or, if there is none, from the destination.
    pub files: Vec<String>,
}

impl Gate<'_> {
    /// For a commit that [`allows`](Self::allows) refused.
    pub fn explain(&self, commit: Oid) -> Result<Denial> {
        let Denial { error: mut refusal, files } = self.diagnose(commit)?;
        if let Some(under) = self.refused_under_exemption(commit)? {
            let (cause, under) = (self.diagnose(under)?.error.cause, under.to_hex_with_len(12));
            refusal.cause = format!("its exempt change rests on {under}, which is refused: {cause}");
        }
        let refusal = if self.is_server { self.with_sync(refusal) } else { self.starting_from(commit, refusal)? };
        Ok(Denial { error: refusal, files })
    }

    /// The commit that an exempt change rests on, if it is covered and yet does not pass by itself.
    fn refused_under_exemption(&self, commit: Oid) -> Result<Option<Oid>> {
        if !self.policy.exempts_paths() {
            return Ok(None);
        }
        let mut search = self.search_all()?;
        search.covers(commit)?;
        let (exemptions, under) = search.exemptions_on_top(commit);
        Ok((!exemptions.is_empty() && !self.allows(under)?).then_some(under))
    }

    /// What is done in the sender's clone counts on a server once it is sent there. A team that publishes receipts does
    /// not want its drafts sent, but a copy of the loop that is here already must be brought up to date.
    fn with_sync(&self, refusal: UserError) -> UserError {
        let has_loop = || self.loops.newest(&self.branch).is_ok_and(|newest| !newest.loops.is_empty());
        let sync = tool!(Sync, ..(self.policy.publish && !has_loop()).then_some("--receipt"));
        let add_sync = |command: Command| match command.verb() {
            Some(Verb::Baseline | Verb::Sync) => command,
            Some(_) | None => command.then(sync.clone()),
        };
        UserError { hint: refusal.hint.map_commands(add_sync), ..refusal }
    }

    /// As [`explain`](Self::explain), but it reads no loop and walks no history.
    pub(super) fn explain_briefly(&self, commit: Oid) -> Result<Denial> {
        let merge_base = self.merge_bases(commit)?.first().copied().unwrap_or(self.repo.empty_tree());
        let hint = hint!("see why with ", tool!(Verify, commit.to_hex_with_len(12)));
        let files = self.differing(self.repo.tree_of(merge_base)?, commit)?;
        Ok(Denial { error: UserError::new("no approval covers it", hint), files })
    }

    fn diagnose(&self, commit: Oid) -> Result<Denial> {
        let repo = self.repo;
        let merge_base = self.merge_bases(commit)?.first().copied().unwrap_or(repo.empty_tree());
        let unreviewed = self.differing(repo.tree_of(merge_base)?, commit)?;
        let is_empty = unreviewed.is_empty() && !merge_base.is_empty_tree();
        let deny = |refusal| Ok(Denial { error: refusal, files: unreviewed.clone() });
        if let Some(source) = self.unrepaired_link(commit) {
            let subject = "Remove a broken link";
            let remove = command!("git rm --", REPOSITORY_FILE)
                .then(command!("git commit -m", subject, "--", REPOSITORY_FILE))
                .then(tool!(Run));
            return deny(UserError::new(
                format!("{REPOSITORY_FILE} on {} is a link to no file in the repository", source.revision),
                hint!("commit a file in its place and have that reviewed, or take it out with ", remove),
            ));
        }
        if is_empty {
            return deny(self.empty_change(commit, merge_base)?);
        }

        let newest = self.loops.newest(&self.branch)?;
        let tree = repo.tree_of(commit)?;
        let mut search = CoverageSearch::new(self, Some(tree), self.loops.approval_index()?);
        search.covers(commit)?;
        // A failure that the branch's loops know of, or a loop whose approval would cover the commit.
        let own_failure = newest.loops.iter().flat_map(Failure::all_in).find(|failure| failure.is_on(tree));
        if let Some(failure) = own_failure.or(search.failure) {
            return deny(self.failed_check(&failure, newest.loops.first(), commit)?);
        }
        // A live loop tells best what is missing, unless a record shows what it does not know.
        let live = newest.loops.iter().find(|found| !decisions::is_over(found).unwrap_or(false));
        let is_news = |rejection: &Rejection| {
            let is_unknown = |id: &str| live.is_some_and(|live| live.id() != id && live.ledger.settled().is_some());
            matches!(rejection, Rejection::Disputed(_))
                || matches!(rejection, Rejection::Objected(objection) if is_unknown(&objection.loop_id))
        };
        let mut rejections = search.rejections.into_iter().rev();
        if let Some((_, rejection)) =
            rejections.find(|(on, rejection)| live.is_none() || (*on == tree && is_news(rejection)))
        {
            return deny(
                self.rejection_error(rejection, live.map_or(tool!(Run, ..self.base_flag(commit)?), start_over)),
            );
        }
        match (newest.loops.split_first(), newest.unreadable.first()) {
            (Some((current, twins)), _) if !delivery::is_delivered(current)? => {
                let Some(approval) = current.ledger.approvals.last().filter(|approval| approval.is_valid) else {
                    return deny(self.not_approved(current, commit)?);
                };
                match self.approval_error(current, approval, commit, twins)? {
                    Some(refusal) => deny(refusal),
                    None => self.content_differs(current, approval, commit, merge_base),
                }
            }
            (None, Some(damaged)) => {
                let start = tool!(Start, ..self.base_flag(commit)?).then(tool!(Round));
                let fetch = || hint!("fetch the rest of it with ", tool!(Sync, "--loop", short(&damaged.id)));
                let remedy = (repo.is_partial() && !self.is_server).then(fetch).or(damaged.remedy.clone());
                let remedy = remedy.map(|remedy| hint!(remedy, "; or "));
                deny(UserError::new(damaged.to_error().cause, hint!(remedy, "have it reviewed anew: ", start)))
            }
            // `run` would answer that the target has all of this work, and start no loop.
            (Some((delivered, _)), _) if !self.is_server && !candidate::has_new_work_after_delivery(delivered)? => {
                self.no_loop(commit, unreviewed, tool!(Start, ..self.base_flag(commit)?).then(tool!(Round)))
            }
            (_, _) => self.no_loop(commit, unreviewed, tool!(Run, ..self.base_flag(commit)?)),
        }
    }

    /// No loop can start on an empty change. What a merge brings in can be reviewed, and other commits can be dropped.
    fn empty_change(&self, commit: Oid, merge_base: Oid) -> Result<UserError> {
        let (repo, mut search, mut keep) = (self.repo, self.search_all()?, merge_base);
        let tree = repo.tree_of(commit)?;
        for id in history::commits_since(repo, &[merge_base], commit, MAX_EMPTY_COMMITS)? {
            let found = repo.commit(id)?;
            if found.parents.len() < 2 || found.tree != tree {
                continue;
            }
            if id != commit && search.covers(id)? {
                keep = id;
                break;
            }
            for parent in found.parents {
                let Some(&base) = self.merge_bases(parent)?.first() else { continue };
                if repo.tree_of(base)? != repo.tree_of(parent)? && !search.covers(parent)? {
                    let (side, base) = (parent.to_hex_with_len(12).to_string(), base.to_hex_with_len(12));
                    let review = command!("git switch --detach", side).then(tool!(Run, "--base", base));
                    return Ok(UserError::new(
                        format!("it changes no file, but merges {side}, which no loop has approved"),
                        hint!("have that reviewed with ", review, ", or get its loop with ", tool!(Sync, "--all")),
                    ));
                }
            }
        }
        let hint = hint!("drop them with ", command!("git reset --soft", keep.to_hex_with_len(12)));
        Ok(UserError::new("its commits are unreviewed, and together they change nothing", hint))
    }

    fn failed_check(&self, failure: &Failure, current: Option<&Loop<'_>>, commit: Oid) -> Result<UserError> {
        let (check, id) = (&failure.check, short(&failure.id));
        let command = match current {
            Some(current) if failure.is_live && current.id() == failure.id => tool!(Round),
            Some(current) if failure.is_live && current.twins.contains(&failure.id) => tool!(Round).on_loop(id),
            Some(current) if current.ledger.settled().is_some() => start_over(current),
            Some(_) | None => tool!(Run, ..self.base_flag(commit)?),
        };
        Ok(UserError::new(
            format!("the check {check} failed on this tree, in loop {id}"),
            hint!("make it pass, then run ", command),
        ))
    }

    fn differing(&self, tree: Oid, commit: Oid) -> Result<Vec<String>> {
        Ok(diff::changes(self.repo, tree, self.repo.tree_of(commit)?)?
            .into_iter()
            .map(|changed| changed.name)
            .collect())
    }

    /// Commands act on what is checked out, so they may need a switch before them.
    fn starting_from(&self, commit: Oid, refusal: UserError) -> Result<UserError> {
        let repo = self.repo;
        let is_here = repo.top().is_none() || (repo.head()? == Some(commit) && branches::current(repo)? == self.branch);
        let only_syncs =
            refusal.hint.command().is_some() && refusal.hint.commands().all(|it| it.verb() == Some(Verb::Sync));
        if is_here || only_syncs || refusal.hint.command().and_then(Command::verb) == Some(Verb::Baseline) {
            return Ok(refusal);
        }
        let is_tip = branches::find(repo, None, &self.branch)?.is_some_and(|branch| branch.tip == commit);
        let hint = if is_tip && refusal.hint.command().is_some() {
            let mut switch = Some(command!("git switch", self.branch));
            refusal.hint.map_commands(|command| match switch.take() {
                Some(switch) => switch.then(command),
                None => command,
            })
        } else {
            let switch = command!("git switch --detach", commit.to_hex_with_len(12));
            hint!(
                "have this very commit reviewed: ",
                switch.then(tool!(Run, ..self.base_flag(commit)?)),
                self.or_get_receipt()
            )
        };
        Ok(UserError { hint, ..refusal })
    }

    /// The `--base` or `--root` flag that a new loop needs, if it would not find the right base by itself.
    fn base_flag(&self, commit: Oid) -> Result<Vec<String>> {
        Ok(match self.protected.first() {
            Some(protected) if !self.merge_bases(commit)?.is_empty() => {
                // Another branch on this very commit may be taken for a stack's parent, which leaves nothing to review.
                let mut others = branches::list(self.repo, None)?.into_iter().filter(|other| other.name != self.branch);
                if protected.is_usual_target && !others.any(|other| other.tip == commit) {
                    Vec::new()
                } else {
                    argv!("--base", protected.revision).collect()
                }
            }
            Some(_) | None => match history::merge_bases(self.repo, commit, &self.trusted)?.first() {
                Some(base) => argv!("--base", base.to_hex_with_len(12)).collect(),
                None => argv!("--root").collect(),
            },
        })
    }

    fn no_loop(&self, commit: Oid, files: Vec<String>, review: Command) -> Result<Denial> {
        let sync = if self.branch == "HEAD" { tool!(Sync, "--all") } else { tool!(Sync) };
        let may_be_elsewhere = !self.is_server && !remotes::list(self.repo).is_empty();
        let get_loop = || hint!("; if another clone did, get its loop with ", sync);
        let fetch = may_be_elsewhere.then(|| self.or_get_receipt().unwrap_or_else(get_loop));
        let hint = hint!("have it reviewed with ", review.clone(), fetch);
        if let Some(error) = self.error_on_other_branch(commit)? {
            // That error's hint must be run on the other branch. Only a server keeps it, as the sender is likely there.
            return Ok(Denial { error: if self.is_server { error } else { UserError { hint, ..error } }, files });
        }
        if self.trusted.is_empty() {
            return Ok(Denial { error: self.old_history("no loop has approved this history", commit, review), files });
        }
        Ok(match self.added_in_merge(commit)? {
            Some(files) => Denial { error: UserError::new("the merge commit has changes of its own", hint), files },
            None => Denial { error: UserError::new("no loop has approved this content", hint), files },
        })
    }

    /// Why the gate does not take another branch's approval of this very tree.
    fn error_on_other_branch(&self, commit: Oid) -> Result<Option<UserError>> {
        let tree = TreeId::new(self.repo.tree_of(commit)?);
        for (position, entries) in self.loops.approval_index()?.iter().enumerate() {
            let is_candidate = entries.iter().any(|entry| entry.tree == tree);
            let Some(summary) = (if is_candidate { self.loops.valid_summary_at(position)? } else { None }) else {
                continue;
            };
            if let Some(approval) = summary.approvals.iter().find(|approval| approval.snapshot.change().tree == tree) {
                return self.requirement_error(&Loop::read(self.repo, summary.refs.clone())?, approval);
            }
        }
        Ok(None)
    }

    /// The files in which a merge of covered commits is not their clean merge.
    fn added_in_merge(&self, commit: Oid) -> Result<Option<Vec<String>>> {
        let parents = self.repo.commit(commit)?.parents;
        if parents.len() < 2 {
            return Ok(None);
        }
        let mut search = self.search_all()?;
        for &parent in &parents {
            if !search.covers(parent)? {
                return Ok(None);
            }
        }
        let files =
            replay::merge_commits(self.repo, &parents)?.map(|clean| self.differing(clean, commit)).transpose()?;
        Ok(files.filter(|files| !files.is_empty()))
    }

    pub(super) fn old_history(&self, cause: &str, last: Oid, review: Command) -> UserError {
        // A server does not have the commit yet, so it needs the whole hash.
        let trust = match self.is_server {
            true => hint!(tool!(Baseline, last), " on the server"),
            false => hint!(tool!(Baseline, last.to_hex_with_len(12))),
        };
        let hint = hint!("have a person trust the old history with ", trust, ", or review all of it with ", review);
        UserError::new(cause, hint)
    }

    fn not_approved(&self, current: &Loop<'_>, commit: Oid) -> Result<UserError> {
        let (ledger, id) = (&current.ledger, short(current.id()));
        if ledger.abandoned.is_some() {
            let hint = hint!("start a new one with ", tool!(Run, ..self.base_flag(commit)?));
            return Ok(UserError::new(format!("its loop {id} was abandoned"), hint));
        }
        let open: Vec<&String> = ledger.blocking().map(|finding| &finding.id).collect();
        let cause = match open.len() {
            0 => format!("its loop {id} has not approved it"),
            findings => {
                format!("its loop {id} has {}: {}", pluralize(findings, "unresolved finding"), join_truncated(&open))
            }
        };
        Ok(UserError::new(
            cause,
            if self.head_is_elsewhere(commit)? { Hint::default() } else { self.next_step(current) },
        ))
    }

    fn content_differs(&self, current: &Loop<'_>, approval: &Approval, commit: Oid, merge_base: Oid) -> Result<Denial> {
        let (repo, change, id) = (self.repo, approval.snapshot.change(), short(current.id()));
        let (base, approved) = candidate::trees(current, change)?;
        let has_moved = !merge_base.is_empty_tree() && history::is_ancestor(repo, oid(&change.base)?, merge_base)?;
        let expected =
            if has_moved { replay::what_applies(repo, base, approved, repo.tree_of(merge_base)?)? } else { approved };
        let mut cause = format!("it is not the tree that loop {id} approved");
        let mut files = self.differing(expected, commit)?;
        if files.is_empty() {
            files = self.differing(approved, commit)?;
            if !self.policy.allow_rebase {
                cause = format!("it was rebased since loop {id} approved it, and the gate takes no rebased approval");
            }
        } else if approved == repo.tree_of(commit)? {
            cause = format!("it undoes work that the destination gained since loop {id} approved this tree");
        }
        let hint = if self.head_is_elsewhere(commit)? { Hint::default() } else { self.way_to_approved_tree(current)? };
        Ok(Denial { error: UserError::new(cause, hint), files })
    }

    /// The branch is checked out at another commit. [`starting_from`](Self::starting_from) then gives the whole
    /// hint, so the working tree need not be scanned for one.
    fn head_is_elsewhere(&self, commit: Oid) -> Result<bool> {
        let repo = self.repo;
        Ok(!self.is_server
            && repo.top().is_some()
            && branches::current(repo)? == self.branch
            && repo.head()? != Some(commit))
    }

    fn way_to_approved_tree(&self, current: &Loop<'_>) -> Result<Hint> {
        let Some(work) = candidate::to_review(current).ok().filter(|work| work.is_here) else {
            return Ok(self.next_step(current));
        };
        let is_committed = work.head.map(|head| self.repo.tree_of(head)).transpose()? == Some(work.captured.tree);
        Ok(match next::in_loop(&current.ledger, &work.candidate, &current.user()) {
            None if !is_committed => commit_steps(current, work),
            None => hint!("have it reviewed as it is now: ", start_over(current)),
            Some(_) if self.policy.allow_carry && is_reformatted(current, &work) => hint!(
                self.next_step(current),
                "; or, if only comments, docs or formatting changed, ",
                tool!(Carry, "-m WHY")
            ),
            Some(_) => self.next_step(current),
        })
    }

    /// What `status` would name. A server does not know the sender's work, nor whether it has sent all its state.
    fn next_step(&self, current: &Loop<'_>) -> Hint {
        let review = || hint!("have it reviewed with ", tool!(Run));
        if self.is_server {
            return review();
        }
        match candidate::to_review(current).map(|work| next::in_loop(&current.ledger, &work.candidate, &current.user()))
        {
            Ok(Some(next)) => next.sentence(),
            Ok(None) => review(),
            Err(error) => hint_of(&error).unwrap_or_else(review),
        }
    }
}

/// Whether `carry` would take the work, and only white space sets it apart from the approved change. The gate cannot
/// tell a comment from code, so it suggests `carry` for nothing else.
fn is_reformatted(current: &Loop<'_>, work: &CurrentChange) -> bool {
    let content = |entry: Option<TreeEntry>| {
        let mut bytes = current.repo.blob(entry?.id).ok()?;
        bytes.retain(|byte| !byte.is_ascii_whitespace());
        Some(bytes)
    };
    let delta =
        |approval: &Approval| candidate::delta(current, approval.snapshot.change(), &work.candidate.change).ok();
    decisions::carry_source(current, work).is_ok()
        && (current.ledger.approvals.last().and_then(delta))
            .is_some_and(|delta| delta.iter().all(|changed| content(changed.old) == content(changed.new)))
}

fn commit_steps(current: &Loop<'_>, mut work: CurrentChange) -> Hint {
    let first = next::commit_step(current, &work);
    if std::mem::take(&mut work.captured.untracked).is_empty() {
        return first.sentence();
    }
    hint!(first.reason, ": ", first.command.then(next::commit_step(current, &work).command))
}

/// The commands that review the work in a new loop, against the same target.
pub(super) fn start_over(current: &Loop<'_>) -> Command {
    let start = match &current.ledger.contract.target {
        Target::Root => tool!(Start, "--root"),
        Target::Commit { commit } => tool!(Start, "--base", short(commit)),
        Target::Branch { .. } => tool!(Start),
    };
    let start = start.then(tool!(Round));
    if current.ledger.settled().is_none() { tool!(Abandon, "-m WHY").then(start) } else { start }
}
