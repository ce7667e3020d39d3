//! Explains why the gate rejects an approval even for the tree that it was given for, and what to do about it.

use anyhow::Result;

use super::explain::start_over;
use super::explain_receipt::withdrawn;
use super::passage::Origin;
use super::requirements::UnmetRequirement;
use super::rules::Source;
use super::{Gate, ProtectedBranch};
use crate::config::Config;
use crate::error::UserError;
use crate::git::{Oid, branches, diff, history, oid};
use crate::hint::{Command, Hint, argv, command, hint, tool};
use crate::loops::{Loop, base, candidate, load_config};
use crate::model::{Approval, BackupReview};
use crate::util::{Paths, join_truncated, short};

fn amend(flags: impl Iterator<Item = String>) -> Command {
    tool!(Amend, "-m WHY", ..flags).then(tool!(Round))
}

fn ended_by_twins(current: &Loop<'_>, twins: &[Loop<'_>]) -> UserError {
    let ids: Vec<&str> = twins.iter().map(|twin| short(twin.id())).collect();
    let unsettled = twins.iter().filter(|twin| twin.ledger.abandoned.is_none() && twin.ledger.settled().is_none());
    let abandon = |twin: &Loop<'_>| tool!(Abandon, "--loop", short(twin.id()), "-m WHY");
    let follow_both = unsettled.rfold(start_over(current), |rest, twin| abandon(twin).then(rest));
    let place = if twins.iter().any(|twin| twin.ledger.ever_blocked) { "in" } else { "from before" };
    UserError::new(
        format!(
            "a material finding {place} another clone's loop on this branch ({}) ends its approval",
            join_truncated(&ids)
        ),
        hint!("go on in that loop, or have one loop follow both: ", follow_both),
    )
}

impl Gate<'_> {
    pub(super) fn approval_error(
        &self,
        current: &Loop<'_>,
        approval: &Approval,
        commit: Oid,
        twins: &[Loop<'_>],
    ) -> Result<Option<UserError>> {
        if !twins.is_empty() && self.loops.valid_summary(current.id())?.is_none() {
            return Ok(Some(ended_by_twins(current, twins)));
        }
        if self.is_withdrawn(&Origin::of(current, approval), Some(self.repo.tree_of(commit)?))? {
            return Ok(Some(withdrawn(current.id(), start_over(current))));
        }
        match self.requirement_error(current, approval)? {
            Some(error) => Ok(Some(error)),
            None => self.base_error(current, approval, commit),
        }
    }

    /// The error for an approval that does not meet the requirements of `[gate]`.
    pub(super) fn requirement_error(&self, current: &Loop<'_>, approval: &Approval) -> Result<Option<UserError>> {
        let (gate, change) = (&self.policy, approval.snapshot.change());
        let ((base, tree), owned) = (candidate::trees(current, change)?, Paths::owned(&change.paths));
        let changes = diff::changes(self.repo, base, tree)?;
        let changed: Vec<&str> = changes.iter().map(|changed| changed.name.as_str()).collect();
        let outside: Vec<&str> = changed.iter().copied().filter(|name| !owned.contains(name)).collect();
        let signed = match gate.require_signed {
            true => self.signed_facts(&Origin::of(current, approval), None)?,
            false => Some(approval.facts()),
        };
        let facts = signed.clone().unwrap_or_else(|| approval.facts());
        Ok(if !outside.is_empty() {
            Some(UserError::new(
                format!(
                    "the approved snapshot also changes {}, outside the paths that were reviewed",
                    join_truncated(&outside)
                ),
                hint!("widen the loop: ", amend(argv!("-- :/"))),
            ))
        } else if let Some(unmet) = self.unmet_requirement(&facts, &changed) {
            Some(self.hint_for_requirement(unmet, current, oid(&change.base)?))
        } else if signed.is_none() {
            Some(UserError::new(
                "the gate requires signed state, and this approval has no signature that git accepts here",
                hint!(
                    "with a key that is allowed, run ",
                    command!("git config commit.gpgSign true").then(start_over(current))
                ),
            ))
        } else {
            None
        })
    }

    fn hint_for_requirement(&self, unmet: UnmetRequirement, current: &Loop<'_>, base: Oid) -> UserError {
        let (ledger, wanted) = (&current.ledger, self.policy.min_reviewers);
        let add = |name: &str, is_in_loop: bool| match is_in_loop {
            true => hint!("run ", tool!(Round)),
            false => hint!("run ", amend(argv!("--add", name))),
        };
        let hint = match &unmet {
            UnmetRequirement::Reviewer(name) => {
                let is_in_loop = ledger.reviewer(name).is_some() && !ledger.is_backup(name);
                let review = if is_in_loop { tool!(Round) } else { amend(argv!("--add", name)) };
                let defines = |config: &Config| config.reviewer_spec(name).is_ok();
                let hint = self.once_defined(&format!("reviewer.{name}"), defines, current, base, review);
                hint.unwrap_or_else(|| add(name, is_in_loop))
            }
            UnmetRequirement::BackedUp(BackupReview { reviewer, .. }) => {
                hint!("once {reviewer} works again, run ", start_over(current))
            }
            UnmetRequirement::Narrowed(name, _) => {
                hint!("give {name} the `paths` that it has on the default branch, and run ", start_over(current))
            }
            UnmetRequirement::TooFewReviewers(files) => {
                add("NAME", files.is_empty() && ledger.contract.reviewers.len() >= wanted)
            }
            UnmetRequirement::Person(name) => hint!(
                "with {name} as a manual reviewer, run ",
                start_over(current),
                ", share it with ",
                tool!(Sync),
                ", and have one of them answer with ",
                tool!(Brief, name),
                " and ",
                tool!(Submit, name)
            ),
            UnmetRequirement::Check(name) => {
                let defines = |config: &Config| config.check(name).is_some();
                self.once_defined(&format!("check.{name}"), defines, current, base, start_over(current)).unwrap_or_else(
                    || hint!("see that [check.{name}] is defined and passes, then run ", start_over(current)),
                )
            }
            UnmetRequirement::AcceptedRisk => {
                let taken = ledger.findings.iter().filter(|finding| finding.is_risk_taken());
                let ids = taken.map(|finding| &finding.id);
                hint!("reopen it with ", tool!(Mark, ..ids, "open"), ", and fix it")
            }
            UnmetRequirement::Carried => hint!("have it reviewed: ", start_over(current)),
        };
        UserError::new(self.cause_of(&unmet), hint)
    }

    pub(super) fn cause_of(&self, unmet: &UnmetRequirement) -> String {
        let wanted = self.policy.min_reviewers;
        let cause = match unmet {
            UnmetRequirement::Reviewer(name) => format!("requires a review by {name}"),
            UnmetRequirement::BackedUp(BackupReview { backup, reviewer }) => {
                format!("requires a review by {reviewer}, and its backup {backup} does not count for that")
            }
            UnmetRequirement::Narrowed(name, files) => {
                format!("requires a review by {name}, whose `paths` in this loop left out {}", join_truncated(files))
            }
            UnmetRequirement::TooFewReviewers(files) if files.is_empty() => format!("requires {wanted} reviewers"),
            UnmetRequirement::TooFewReviewers(files) => {
                format!("requires {wanted} reviewers for each file, and fewer read {}", join_truncated(files))
            }
            UnmetRequirement::Person(name) => {
                let lists = self.policy.people.iter().filter(|(other, _)| other.eq_ignore_ascii_case(name));
                let lists: Vec<&Vec<String>> = lists.map(|(_, addresses)| addresses).collect();
                let is_in_all =
                    |address: &&String| lists.iter().all(|list| list.iter().any(|it| it.eq_ignore_ascii_case(address)));
                let people: Vec<&String> = lists[0].iter().filter(is_in_all).collect();
                let people = if people.is_empty() { "nobody".to_owned() } else { join_truncated(&people) };
                let how = if self.policy.require_signed { "submitted and signed" } else { "submitted" };
                format!("counts {name} only if its reviews were {how} by one of its `people`: {people}")
            }
            UnmetRequirement::Check(name) => format!("requires the check {name} to pass"),
            UnmetRequirement::AcceptedRisk => "takes no accepted risk".to_owned(),
            UnmetRequirement::Carried => "takes no carried approval".to_owned(),
        };
        let sets = self.rules.sets();
        let sources: Vec<&str> = self.rules.sources().map(|source| source.revision.as_str()).collect();
        let whose = match sets.iter().all(|set| set.config.gate == sets[0].config.gate) {
            true => String::new(),
            false => format!(" (it obeys the rules of {})", join_truncated(&sources)),
        };
        format!("the gate {cause}{whose}")
    }

    /// The hint for a table that the rules' config has, and the loop's branch lacks. `then` needs that table.
    fn once_defined(
        &self,
        table: &str,
        defines: impl Fn(&Config) -> bool,
        current: &Loop<'_>,
        base: Oid,
        then: Command,
    ) -> Option<Hint> {
        let repo = self.repo;
        let is_here = repo.top().is_some() && branches::current(repo).is_ok_and(|branch| branch == current.branch);
        let own = if is_here { load_config::in_worktree(repo) } else { load_config::at_commit(repo, Some(base)) };
        if own.is_ok_and(|own| defines(&own)) {
            return None;
        }
        let defining = self.rules.sets().iter().filter(|set| defines(&set.config));
        let mut sources = defining.filter_map(|set| set.source.as_ref());
        Some(match sources.find(|source| !history::is_ancestor(repo, source.tip, base).unwrap_or(true)) {
            Some(Source { revision, .. }) => {
                let merge = command!("git merge --no-edit", revision);
                let merge = if self.is_server { command!("git fetch").then(merge) } else { merge };
                hint!("this branch lacks [{table}], so take it from {revision}: ", merge.then(then))
            }
            None => hint!("see that [{table}] is defined, then run ", then),
        })
    }

    /// The error for an approval whose base the gate does not accept.
    fn base_error(&self, current: &Loop<'_>, approval: &Approval, commit: Oid) -> Result<Option<UserError>> {
        let repo = self.repo;
        let reviewed = oid(&approval.snapshot.change().base)?;
        // The next round would measure from here, so only a fault of this base needs an amendment.
        let base = if self.is_server { reviewed } else { candidate::current_base(current).unwrap_or(reviewed) };
        let is_unreviewed =
            !base.is_empty_tree() && history::is_ancestor(repo, base, commit)? && !self.search_all()?.covers(base)?;
        let merge_bases = self.merge_bases(commit)?;
        let Some(protected) = self.protected.first().filter(|_| !merge_bases.is_empty()) else {
            let unfetched = base::unfetched(repo, &current.ledger.contract.target)?;
            if let Some(refusal) = unfetched.filter(|_| is_unreviewed && !self.is_server) {
                return Ok(Some(refusal));
            }
            let cause = "the history under the loop's base was never reviewed";
            return Ok(is_unreviewed.then(|| self.old_history(cause, base, amend(argv!("--root")))));
        };
        // For a tag, or a release that has taken in the default branch, the first is not always the nearest.
        let has_merge_base =
            |protected: &&ProtectedBranch| history::is_ancestor(repo, merge_bases[0], protected.tip).unwrap_or(false);
        let protected = self.protected.iter().find(has_merge_base).unwrap_or(protected);
        let destination = &protected.revision;
        let measure = hint!("measure the change against {destination}: ", amend(argv!("--base", destination)));
        Ok(if merge_bases.len() > 1 {
            Some(UserError::new(
                format!("it meets {destination} at several commits, so no one base shows all that it changes"),
                hint!("bring it up to date with ", command!("git merge --no-edit", destination)),
            ))
        } else if is_unreviewed {
            let send =
                hint!("; or, if another branch's loop approved them, send it with ", tool!(Sync, "--loop BRANCH"));
            let hint = hint!(measure, self.is_server.then_some(send));
            Some(UserError::new("there are unreviewed commits under the loop's base", hint))
        } else if !self.is_server && (base.is_empty_tree() || !history::is_ancestor(repo, merge_bases[0], base)?) {
            Some(UserError::new(format!("{destination} has moved past the loop's base"), measure))
        } else {
            None
        })
    }
}
