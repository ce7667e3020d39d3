//! Where the work at hand stands, and the command that leads on.

use anyhow::Result;

use super::start::pathspecs;
use super::{Loop, Work, base, gate};
use crate::git::{Oid, Repo};
use crate::hint::{Command, Next, command, hint, tool};
use crate::model::*;

/// The situation of a branch that has no loop.
pub fn without_loop(repo: &Repo) -> Result<Situation> {
    Ok(Situation {
        branch: repo.current_branch()?,
        state: State::None,
        candidate: None,
        next: Next::new(tool!(Run), "start a loop on this work"),
        running: false,
        verified: gate::allows_head(repo),
        committed: false,
        pushed: false,
        twins: Vec::new(),
        warnings: Vec::new(),
    })
}

fn from_refusal(refusal: &Refusal) -> Next {
    let command = refusal.hint.command().cloned().unwrap_or_else(|| tool!(Status));
    Next::new(command, hint!(refusal.cause.clone(), "; ", refusal.hint.clone()))
}

impl Loop<'_> {
    /// The loop was delivered, and the branch holds new work, which has no loop.
    pub fn is_outgrown(&self) -> Result<bool> {
        Ok(self.is_delivered()? && self.work().is_ok_and(|work| self.holds_new_work(&work).unwrap_or(true)))
    }

    fn holds_new_work(&self, work: &Work) -> Result<bool> {
        if self.ledger.approval_of(&work.candidate).is_some() {
            return Ok(false);
        }
        let tip = base::tip_of(self.repo, &self.ledger.contract.target, &self.branch)?.unwrap_or(work.base);
        let ((base, tree), target) = (self.trees(&work.candidate.change)?, self.repo.tree_of(tip)?);
        Ok(self.repo.replay(base, tree, target)? != Some(target))
    }

    /// The candidate, unless it is empty or has a file that nobody would review.
    pub fn work_to_review(&self) -> Result<Work> {
        let work = self.work()?;
        if self.under_review(&work.candidate.change)?.is_empty() {
            let target = &self.ledger.contract.target;
            if work.is_here && self.is_yet_to_restore(work.head, work.taken.tree)? {
                refuse!("the work under review is in another clone's snapshot", "bring it here with ", tool!(Restore));
            }
            refuse!(
                "nothing is left to review against {target}",
                "end the loop with ",
                tool!(Abandon, "-m WHY"),
                ", or give it an older base with ",
                tool!(Amend, "--base REV -m WHY")
            );
        }
        self.require_covered(&work.candidate)?;
        Ok(work)
    }

    /// The state alone, for a list. A loop that another follows is left as it was at its last snapshot.
    pub fn state(&self) -> State {
        if self.is_delivered().unwrap_or(false) {
            State::Delivered
        } else if self.ledger.abandoned.is_some() || !self.ledger.followed_by.is_empty() {
            self.ledger.state(&self.ledger.newest_snapshot().candidate)
        } else {
            self.work_to_review().map_or(State::NeedsReview, |work| self.ledger.state(&work.candidate))
        }
    }

    pub fn situation(&self) -> Result<Situation> {
        let ledger = &self.ledger;
        let is_delivered = self.is_delivered()?;
        let work = match if is_delivered { self.work() } else { self.work_to_review() } {
            Ok(work) => Ok(work),
            Err(error) => Err(error.downcast::<Refusal>()?),
        };
        let state = match &work {
            _ if ledger.abandoned.is_some() => State::Abandoned,
            Ok(work) if is_delivered && !self.is_named && self.holds_new_work(work)? => State::None,
            _ if is_delivered => State::Delivered,
            Ok(work) => ledger.state(&work.candidate),
            Err(_) => State::NeedsReview,
        };
        let verified = gate::allows_head(self.repo);
        let (committed, pushed) = match &work {
            Ok(work) => self.is_committed_and_pushed(work)?,
            Err(_) => (false, false),
        };

        let running = self.is_running();
        let mut next = match (state, &work) {
            _ if running => Next::new(tool!(Wait), "a round is running"),
            (State::None, _) => {
                Next::new(tool!(Run), format!("loop {} was delivered, and this work is new", short(self.id())))
            }
            (State::Abandoned, _) => Next::new(tool!(Run), "this loop was abandoned; start a new one"),
            (State::Delivered, _) => Next::new(tool!(Report), "the target has this change; see how its review went"),
            _ if !ledger.followed_by.is_empty() => Next::new(tool!(List), "a newer loop follows this one"),
            (_, Err(refusal)) => from_refusal(refusal),
            (_, Ok(work)) if work.is_here && self.is_yet_to_restore(work.head, work.taken.tree)? => {
                Next::new(tool!(Restore), "another clone's snapshot is ahead of this working tree")
            }
            (_, Ok(work)) => match ledger.next(&work.candidate) {
                Some(next) => next,
                None => self.after_approval(work, verified, committed, pushed)?,
            },
        };
        if self.is_named {
            next = next.on_loop(short(self.id()));
        }
        Ok(Situation {
            branch: self.branch.clone(),
            state,
            warnings: self.warnings(work.as_ref().ok()),
            candidate: work.ok().map(|work| work.candidate),
            next,
            running,
            verified,
            committed,
            pushed,
            twins: self.twins.clone(),
        })
    }

    fn is_committed_and_pushed(&self, work: &Work) -> Result<(bool, bool)> {
        let Some(head) = work.head else { return Ok((false, false)) };
        let committed = self.repo.tree_of(head)? == work.taken.tree;
        for remote in self.repo.remotes().iter().filter(|_| committed) {
            if let Some(theirs) = self.repo.branch(Some(remote), &self.branch)?
                && self.repo.is_ancestor(head, theirs.tip)?
            {
                return Ok((true, true));
            }
        }
        Ok((committed, false))
    }

    fn after_approval(&self, work: &Work, verified: bool, committed: bool, pushed: bool) -> Result<Next> {
        let (repo, branch) = (self.repo, &self.branch);
        let report = || Next::new(tool!(Report), "see how the review went");
        if !work.is_here {
            return Ok(report());
        }
        if !committed {
            return Ok(self.commit_step(work));
        }
        // A copy of someone's pull request is not ours to push.
        if self.ledger.contract.pr.is_some_and(|number| *branch == format!("pr-{number}")) {
            return Ok(report());
        }
        if let Some(head) = work.head.filter(|_| !verified && !repo.remotes().is_empty())
            && !self.may_go_to_another_target(head)?
        {
            let denial =
                gate::Checkpoint::to_default(repo, branch, None).and_then(|checkpoint| checkpoint.explain(head));
            return Ok(from_refusal(&denial.map_or_else(anyhow::Error::downcast, |denial| Ok(denial.refusal))?));
        }
        Ok(match repo.push_remote(branch).filter(|_| !pushed && branch != "HEAD") {
            Some(_) if repo.config(&format!("branch.{branch}.merge")) == Some(format!("refs/heads/{branch}")) => {
                Next::new(command!("git push"), "the approved tree is committed; push it")
            }
            Some(remote) => {
                Next::new(command!("git push -u", remote, "HEAD"), "the approved tree is committed; push it")
            }
            None => report(),
        })
    }

    /// A fix for a release is not fit for the default branch, and can be pushed all the same.
    fn may_go_to_another_target(&self, head: Oid) -> Result<bool> {
        let (repo, branch) = (self.repo, &self.branch);
        let Target::Branch { remote: Some(_), name: target } = &self.ledger.contract.target else { return Ok(false) };
        if repo.default_branch()?.is_none_or(|default| default.name == *target) {
            return Ok(false);
        }
        let (name, remote) = (format!("refs/heads/{branch}"), repo.push_remote(branch).unwrap_or_default());
        let old = repo.branch(Some(&remote), branch)?.map(|theirs| theirs.tip.to_string());
        let update = gate::input::Update { source: Some(name.clone()), name, old, new: Some(head.to_string()) };
        Ok(matches!(gate::Push::sending(repo, &remote, false).rule(&update), gate::Ruling::Allowed))
    }

    /// The command that makes HEAD's tree the candidate's.
    pub(super) fn commit_step(&self, work: &Work) -> Next {
        let contract = &self.ledger.contract;
        let untracked = &work.taken.untracked;
        if !untracked.is_empty() {
            let command = command!("git add --", ..pathspecs(untracked));
            return Next::new(command, "the approved tree has untracked files; add them, then commit");
        }
        let is_first = work.head.is_none_or(|head| head == work.base);
        let subject = contract.intent.lines().next().filter(|_| is_first);
        let subject = subject.unwrap_or(if is_first { "Add the reviewed change" } else { "Address review findings" });

        let command = match contract.candidate {
            CandidateMode::Staged if !contract.paths.is_empty() => self.commit_of_staged_paths(work, subject),
            CandidateMode::Staged | CandidateMode::Commits => command!("git commit -m", subject),
            CandidateMode::Worktree if contract.paths.is_empty() => command!("git commit -a -m", subject),
            CandidateMode::Worktree => command!("git commit -m", subject, "--", ..pathspecs(&contract.paths)),
        };
        Next::new(command, "commit the approved tree as it is")
    }

    /// A plain commit takes all that is staged, and one with paths takes them from the working tree.
    fn commit_of_staged_paths(&self, work: &Work, subject: &str) -> Command {
        let (paths, tree) = (&self.ledger.contract.paths, work.taken.tree);
        let gives_tree = |mode, paths: &[String]| {
            let taken = self.repo.take(
                work.head,
                mode,
                &Paths::owned(paths),
                &Paths::patterns(&self.ledger.contract.policy.exclude),
            );
            taken.is_ok_and(|taken| taken.tree == tree && taken.untracked.is_empty())
        };
        if gives_tree(CandidateMode::Staged, &[]) {
            command!("git commit -m", subject)
        } else if gives_tree(CandidateMode::Worktree, paths) {
            command!("git commit -m", subject, "--", ..pathspecs(paths))
        } else {
            let index = format!("GIT_INDEX_FILE={}", self.repo.own_dir().with_file_name("review-loop-index").display());
            command!("env", index, "git read-tree", tree).then(command!("env", index, "git commit -m", subject))
        }
    }

    fn warnings(&self, work: Option<&Work>) -> Vec<Warning> {
        let (ledger, newest) = (&self.ledger, self.ledger.newest_snapshot());
        let mut warnings: Vec<Warning> = ledger.contract.warnings.iter().cloned().map(Warning::FromStart).collect();
        warnings.extend(self.twins.iter().map(|twin| Warning::Twin(short(twin).to_owned())));
        warnings.extend(ledger.outgrown(newest.size).map(|from| Warning::Grown { from, to: newest.size }));
        warnings.extend(newest.edits_config.then_some(Warning::EditsConfig));
        for (check, paths) in ledger.left_by_checks(work.map_or(&[][..], |work| &work.taken.untracked)) {
            let paths = paths.into_iter().map(str::to_owned).collect();
            warnings.push(Warning::WrittenByCheck { check: check.to_owned(), paths });
        }
        let mode = ledger.contract.candidate;
        let has_other_edits = work.is_some_and(|work| work.is_here && !work.taken.is_whole_worktree);
        if mode != CandidateMode::Worktree && has_other_edits && ledger.settled().is_none() {
            warnings.push(Warning::OtherEdits(mode));
        }
        let left_out = work.map_or(&newest.left_out, |work| &work.taken.left_out);
        for why in [Omission::Secret, Omission::NestedRepository, Omission::Large, Omission::OutsideSparse] {
            let paths: Vec<String> =
                left_out.iter().filter(|left| left.why == why).map(|left| left.path.clone()).collect();
            warnings.extend((!paths.is_empty()).then_some(Warning::LeftOut { paths, why }));
        }
        warnings
    }
}
