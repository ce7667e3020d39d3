//! Why the gate refuses a commit, and the command that leads to one that it allows.

use anyhow::Result;

use super::coverage::{Search, Shortfall, shortfall};
use super::{Checkpoint, approvals, signatures};
use crate::engine::{Loop, find};
use crate::git::{Oid, oid};
use crate::model::{Approval, Paths, Refusal, count, short, some_of};

#[derive(Debug, Clone)]
pub struct Denial {
    pub refusal: Refusal,
    /// Those that differ from the approved tree; without one, from the destination.
    pub files: Vec<String>,
}

const RUN: &str = "git review-loop run";
const START_OVER: &str = "git review-loop start && git review-loop round";

impl Checkpoint<'_> {
    /// For a commit that [`allows`](Self::allows) refused.
    pub fn explain(&self, commit: Oid) -> Result<Denial> {
        let repo = self.repo;
        let floor = self.merge_bases(commit)?.first().copied().unwrap_or(repo.empty_tree());
        let tree = repo.tree_of(commit)?;
        let differing = |from: Oid| {
            anyhow::Ok(repo.changes(from, tree)?.into_iter().map(|changed| changed.name).collect::<Vec<_>>())
        };
        let unreviewed = differing(repo.tree_of(floor)?)?;

        let newest = find::read_newest(repo, &self.branch)?;
        let (refusal, files) = match (newest.loops.first(), newest.damaged.first()) {
            (Some(current), _) if !current.is_delivered()? => match current.ledger.approvals.last() {
                Some(approval) if approval.stands => {
                    let (base, approved) = current.trees(approval.snapshot.change())?;
                    let moved =
                        repo.is_ancestor(oid(&approval.snapshot.change().base)?, floor)? && !floor.is_empty_tree();
                    let expected =
                        if moved { repo.replay_what_applies(base, approved, repo.tree_of(floor)?)? } else { approved };
                    let files = differing(expected)?;
                    match self.fault_of_approval(current, approval, commit, floor, &newest.loops[1..])? {
                        Some(refusal) => (refusal, unreviewed),
                        None => (self.content_differs(current)?, files),
                    }
                }
                Some(_) | None => (self.not_approved(current)?, unreviewed),
            },
            (None, Some(damaged)) => {
                (Refusal::new(damaged.refusal().cause, format!("have it reviewed anew: `{START_OVER}`")), unreviewed)
            }
            (_, _) => (self.no_loop(commit), unreviewed),
        };
        Ok(Denial { refusal: self.starting_from(commit, refusal)?, files })
    }

    /// Commands act on what is checked out, so they may need a switch before them.
    fn starting_from(&self, commit: Oid, refusal: Refusal) -> Result<Refusal> {
        let repo = self.repo;
        let is_tip = repo.branch(None, &self.branch)?.is_some_and(|branch| branch.tip == commit);
        if repo.top().is_none() || (repo.head()? == Some(commit) && repo.current_branch()? == self.branch) {
            return Ok(refusal);
        }
        let hint = match refusal.command().filter(|_| is_tip) {
            Some(command) => refusal.hint.replacen(command, &format!("git switch {} && {command}", self.branch), 1),
            None => {
                format!("have this very commit reviewed: `git switch --detach {} && {RUN}`", commit.to_hex_with_len(12))
            }
        };
        Ok(Refusal { hint, ..refusal })
    }

    fn no_loop(&self, commit: Oid) -> Refusal {
        if self.guarded.is_empty() && self.trusted.is_empty() {
            return self.old_history("no loop has approved this history", commit, &format!("{RUN} --root"));
        }
        Refusal::new("no loop has approved this content", format!("have it reviewed with `{RUN}`"))
    }

    fn old_history(&self, cause: &str, last: Oid, review: &str) -> Refusal {
        let last = last.to_hex_with_len(12);
        Refusal::new(
            cause,
            format!(
                "trust the history up to {last} with `git review-loop baseline {last}`, or review all of it with `{review}`"
            ),
        )
    }

    fn not_approved(&self, current: &Loop<'_>) -> Result<Refusal> {
        let (ledger, id) = (&current.ledger, short(current.id()));
        if ledger.abandoned.is_some() {
            return Ok(Refusal::new(format!("its loop {id} was abandoned"), format!("start a new one with `{RUN}`")));
        }
        let open: Vec<&String> = ledger.blocking().map(|finding| &finding.id).collect();
        let cause = match open.len() {
            0 => format!("its loop {id} has not approved it"),
            findings => format!("its loop {id} has {}: {}", count(findings, "unresolved finding"), some_of(&open)),
        };
        Ok(Refusal::new(cause, next_step(current)))
    }

    /// What keeps an approval from covering even the content that it was given for.
    fn fault_of_approval(
        &self,
        current: &Loop<'_>,
        approval: &Approval,
        commit: Oid,
        floor: Oid,
        twins: &[Loop<'_>],
    ) -> Result<Option<Refusal>> {
        let (repo, gate, change) = (self.repo, &self.config.gate, approval.snapshot.change());
        let amend = |flags: &str| format!("git review-loop amend -m WHY {flags} && git review-loop round");
        if let Some(twin) = twins.iter().find(|twin| twin.ledger.blocking().next().is_some()) {
            let id = short(twin.id());
            let end_it = if twin.ledger.abandoned.is_none() {
                format!("git review-loop abandon --loop {id} -m WHY && ")
            } else {
                String::new()
            };
            return Ok(Some(Refusal::new(
                format!("loop {id}, which another clone started on this branch, has unresolved findings"),
                format!("resolve them in that loop, or have one loop follow both: `{end_it}{START_OVER}`"),
            )));
        }
        let (base_tree, tree) = current.trees(change)?;
        let owned = Paths::owned(&change.paths);
        let outside: Vec<String> = repo
            .changes(base_tree, tree)?
            .into_iter()
            .map(|changed| changed.name)
            .filter(|name| !owned.contains(name))
            .collect();
        if !outside.is_empty() {
            let cause = format!(
                "the approved snapshot also changes {}, outside the paths that were reviewed",
                some_of(&outside)
            );
            return Ok(Some(Refusal::new(cause, format!("widen the loop: `{}`", amend("-- :/")))));
        }
        if let Some(shortfall) = shortfall(gate, approval) {
            let taken = current
                .ledger
                .findings
                .iter()
                .filter(|finding| finding.is_risk_taken())
                .map(|finding| finding.id.as_str());
            let (cause, hint) = match shortfall {
                Shortfall::Reviewer(name) => {
                    (format!("requires a review by {name}"), format!("run `{}`", amend(&format!("--add {name}"))))
                }
                Shortfall::TooFewReviewers => {
                    (format!("requires {} reviewers", gate.min_reviewers), format!("run `{}`", amend("--add NAME")))
                }
                Shortfall::Check(name) => (
                    format!("requires the check {name} to pass"),
                    format!("define it under [check.{name}], then run `{START_OVER}`"),
                ),
                Shortfall::AcceptedRisk => {
                    let ids = taken.collect::<Vec<_>>().join(" ");
                    (
                        "takes no accepted risk".to_owned(),
                        format!("reopen it with `git review-loop mark {ids} open`, and fix it"),
                    )
                }
                Shortfall::Carried => {
                    ("takes no carried approval".to_owned(), format!("have it reviewed: `{START_OVER}`"))
                }
            };
            return Ok(Some(Refusal::new(format!("the gate {cause}"), hint)));
        }
        if gate.require_signed && !signatures::vouch_for(repo, &current.store.refs, approval)? {
            return Ok(Some(Refusal::new(
                "the gate requires signed state, and this approval has no signature that git accepts here",
                format!("with a key that is allowed, run `git config commit.gpgSign true && {START_OVER}`"),
            )));
        }

        let base = oid(&change.base)?;
        let Some((destination, _)) = self.guarded.first() else {
            let is_sound = base.is_empty_tree() || Search::new(self, &approvals::of_all(repo)?)?.covers(base)?;
            return Ok((!is_sound).then(|| {
                self.old_history("the history under the loop's base was never reviewed", base, &amend("--root"))
            }));
        };
        let onto_destination =
            format!("measure the change against {destination}: `{}`", amend(&format!("--base {destination}")));
        let base_now = current.work().map_or(base, |work| work.base);
        if !floor.is_empty_tree() && (base_now.is_empty_tree() || !repo.is_ancestor(floor, base_now)?) {
            return Ok(Some(Refusal::new(format!("{destination} has moved past the loop's base"), onto_destination)));
        }
        if !base_now.is_empty_tree()
            && repo.is_ancestor(base_now, commit)?
            && !Search::new(self, &approvals::of_all(repo)?)?.covers(base_now)?
        {
            return Ok(Some(Refusal::new("there are unreviewed commits under the loop's base", onto_destination)));
        }
        Ok(None)
    }

    fn content_differs(&self, current: &Loop<'_>) -> Result<Refusal> {
        let cause = format!("it is not the tree that loop {} approved", short(current.id()));
        let Ok(work) = current.work_to_review() else { return Ok(Refusal::new(cause, next_step(current))) };
        let is_committed = work.head.map(|head| self.repo.tree_of(head)).transpose()? == Some(work.taken.tree);
        let hint = match current.ledger.next(&work.candidate) {
            None if work.is_here && !is_committed => {
                let step = current.commit_step(&work);
                format!("{}: `{}`", step.reason, step.command)
            }
            None => format!("have it reviewed as it is now: `{START_OVER}`"),
            Some(_) if self.config.gate.allow_carry && current.carry_source(&work).is_ok() => format!(
                "{}; or, if only comments, docs or formatting changed, `git review-loop carry -m WHY`",
                next_step(current)
            ),
            Some(_) => next_step(current),
        };
        Ok(Refusal::new(cause, hint))
    }
}

/// What `status` would name.
fn next_step(current: &Loop<'_>) -> String {
    match current.work_to_review().map(|work| current.ledger.next(&work.candidate)) {
        Ok(Some(next)) => next.sentence(),
        Ok(None) => "see `git review-loop status`".to_owned(),
        Err(error) => {
            error.downcast::<Refusal>().map_or("see `git review-loop status`".to_owned(), |refusal| refusal.hint)
        }
    }
}
