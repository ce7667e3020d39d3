//! What runs for the reviewers and checks that a contract names. It comes from this clone's config, never from
//! fetched state.

use anyhow::Result;

use crate::config::{Check, CheckoutSettings, Config, Reviewer};
use crate::error::refuse;
use crate::hint::{hint, tool};
use crate::loops::start::corrected_plan;
use crate::loops::{CurrentChange, Loop, load_config};
use crate::model::ledger::check_results;
use crate::model::{CheckSpec, FindingRef, Policy, ReplyForm, Rereview, ReviewMode, ReviewerSpec};
use crate::store;

pub struct ResolvedCommands {
    pub reviewers: Vec<(ReviewerSpec, Reviewer)>,
    /// Those that are defined here. Any other has passed on this candidate already.
    pub checks: Vec<(String, Check)>,
    pub checkout: CheckoutSettings,
}

impl ResolvedCommands {
    /// Refuses if one of `reviewers`, or a check that must run, is not defined here.
    pub fn find(current: &Loop<'_>, work: &CurrentChange, reviewers: &[String], adopt: bool) -> Result<Self> {
        let is_own = current.store.refs.is_own || adopt;
        let (commands, lacking) = Self::from_config(current, work, reviewers, &config(current, work, is_own)?, adopt);
        if lacking.is_empty() {
            return Ok(commands);
        }

        let if_adopted = load_config::in_worktree(current.repo).ok();
        if let Some((adopted, still_lacking)) =
            if_adopted.map(|config| Self::from_config(current, work, reviewers, &config, true))
            && still_lacking.is_empty()
        {
            let reviewers =
                adopted.reviewers.iter().map(|(spec, reviewer)| format!("reviewer {}: {}", spec.name, runs(reviewer)));
            let checks = adopted.checks.iter().map(|(name, check)| format!("check {name}: {}", check.command));
            let setup = adopted.checkout.setup.iter().map(|command| format!("setup: {command}"));
            let listed = reviewers.chain(checks).chain(setup).collect::<Vec<_>>().join("\n  ");
            let why = if is_own { "'s plan was corrected elsewhere" } else { " is someone else's" };
            refuse!(
                "this loop{why}, and needs commands that only its change or its contract supplies:\n  {listed}",
                "read them, and if you trust them run ",
                tool!(Round, "--adopt")
            );
        }
        let listed = lacking.join("\n  ");
        let others = commands.reviewers.first().map(|(spec, _)| spec.name.as_str());
        let undefined = reviewers.iter().find(|name| commands.reviewers.iter().all(|(spec, _)| spec.name != **name));
        let way_out = match (undefined, others) {
            (Some(_), Some(other)) => hint!("run just another with ", tool!(Round, "--only", other)),
            (Some(name), None) => {
                hint!("have a person run ", tool!(Amend, "--replace", format!("{name}=manual"), "-m WHY"))
            }
            (None, _) => hint!("end the loop with ", tool!(Abandon, "-m WHY")),
        };
        refuse!(
            "the contract names what this clone's config does not define:\n  {listed}",
            "define it in .review-loop.toml or .git/review-loop/config.toml, or ",
            way_out
        )
    }

    pub fn reviewer(current: &Loop<'_>, work: &CurrentChange, spec: &ReviewerSpec) -> Result<Reviewer> {
        let ReviewerSpec { name, runs, .. } = spec;
        match config(current, work, current.store.refs.is_own)?.reviewer(spec) {
            Some(reviewer) => Ok(reviewer),
            None => refuse!(
                "this clone's config does not define {name}, recorded as: {runs}",
                "define it under [reviewer.{name}]"
            ),
        }
    }

    /// Also returns a line for each reviewer or check that `config` does not define.
    fn from_config(
        current: &Loop<'_>,
        work: &CurrentChange,
        reviewers: &[String],
        config: &Config,
        adopt: bool,
    ) -> (Self, Vec<String>) {
        let (ledger, is_own) = (&current.ledger, current.store.refs.is_own || adopt);
        let (mut commands, mut lacking) =
            (Self { reviewers: Vec::new(), checks: Vec::new(), checkout: config.checkout() }, Vec::new());
        // A reviewer that came with a finding was chosen by the loop that the finding is from.
        let is_own_loop = |from: &FindingRef| {
            let listed = store::list(current.repo, Some(&from.branch)).unwrap_or_default();
            listed.iter().any(|refs| refs.id == from.loop_id && refs.is_own)
        };
        let is_chosen_here = |spec: &ReviewerSpec| is_own && ledger.joined.get(&spec.name).is_none_or(is_own_loop);
        for spec in reviewers.iter().filter_map(|name| ledger.reviewer(name)) {
            match config.reviewer(spec).filter(|_| !config.is_unnamed_linter(spec) || is_chosen_here(spec)) {
                Some(reviewer) => commands.reviewers.push((spec.clone(), reviewer)),
                None => lacking.push(format!("reviewer {}, recorded as: {}", spec.name, spec.runs)),
            }
        }
        for spec @ CheckSpec { name, runs, from_plan } in &ledger.contract.checks {
            let may_run = adopt || (is_own && corrected_plan::is_trusted(current, spec));
            let check = if *from_plan { may_run.then(|| Check::from_plan(runs)) } else { config.check(name) };
            let mut runs_here = check_results::runs(ledger)
                .rev()
                .filter(|(snapshot, run)| run.name == *name && work.candidate.is(snapshot));
            match check {
                Some(check) => commands.checks.push((name.clone(), check)),
                None if runs_here.next().is_some_and(|(_, run)| !run.blocks()) => {}
                None => lacking.push(format!("check {name}, recorded as: {runs}")),
            }
        }
        (commands, lacking)
    }
}

pub fn config(current: &Loop<'_>, work: &CurrentChange, is_own: bool) -> Result<Config> {
    if is_own { load_config::in_worktree(current.repo) } else { load_config::trusted_for_base(current.repo, work.base) }
}

/// What runs for a reviewer, in words.
pub fn runs(reviewer: &Reviewer) -> String {
    reviewer.program.as_ref().map_or("manual".to_owned(), ToString::to_string)
}

pub fn form(policy: &Policy, reviewer: &Reviewer) -> ReplyForm {
    reviewer.reply.unwrap_or(policy.reply)
}

pub fn review_mode(policy: &Policy, reviewer: &Reviewer) -> ReviewMode {
    match (form(policy, reviewer), reviewer.rereview.unwrap_or(policy.rereview)) {
        (ReplyForm::Diagnostics, _) => ReviewMode::Linter,
        (_, Rereview::Delta) => ReviewMode::Delta,
        (_, Rereview::Fresh) => ReviewMode::Fresh,
    }
}
