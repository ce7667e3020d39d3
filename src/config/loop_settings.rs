//! Config and flags into what a new contract records.

use super::values::{BranchGlob, List, MAX_COUNT, texts};
use super::{AgentKind, Config};
use crate::error::{UserError, refuse};
use crate::model::{CandidateMode, CheckSpec, Policy, ReplyForm, Rereview, ReviewerSpec, Severity};

/// The flags of `start` that override the config.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Flags {
    pub preset: Option<String>,
    pub reviewers: Vec<String>,
    /// `MODEL`, or `NAME=MODEL` pairs with commas between them.
    pub model: Option<String>,
    pub rounds: Option<u32>,
    pub candidate: Option<CandidateMode>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct LoopSettings {
    pub preset: String,
    pub candidate: CandidateMode,
    pub reviewers: Vec<ReviewerSpec>,
    pub checks: Vec<CheckSpec>,
    pub policy: Policy,
    pub warnings: Vec<String>,
    pub targets: Vec<String>,
    pub fetch_target: bool,
    pub needs_plan: bool,
    pub needs_audit: bool,
}

fn targets(configured: Option<List<BranchGlob>>) -> Vec<String> {
    if configured.is_some() { texts(&configured) } else { vec!["release/*".to_owned()] }
}

impl Config {
    /// The patterns of `[loop] targets`: the branches, beside the default one, that changes are merged into.
    pub fn targets(&self) -> Vec<String> {
        targets(self.loops.iter().rev().find_map(|table| table.targets.clone()))
    }

    /// The settings of a loop that starts now.
    pub fn loop_settings(
        &self,
        flags: &Flags,
        installed: &dyn Fn(AgentKind) -> bool,
    ) -> Result<LoopSettings, UserError> {
        if flags.rounds.is_some_and(|rounds| !(1..=MAX_COUNT).contains(&rounds)) {
            refuse!("--rounds must be from 1 to {MAX_COUNT}", "give the most rounds to spend, such as `--rounds 3`");
        }
        let (preset, keys) = self.loop_keys(flags.preset.as_deref())?;
        let checks = self.check_specs()?;
        let (reviewers, warnings) =
            self.select_reviewers(&preset, &keys, &flags.reviewers, flags.model.as_deref(), installed)?;
        let rounds = flags.rounds.or(keys.rounds.map(|count| count.0)).unwrap_or(3);
        // `--rounds` is the whole budget: no kind of finding takes the loop past it.
        let risk_rounds = flags.rounds.or(keys.risk_rounds.map(|count| count.0)).unwrap_or(5).max(rounds);
        let policy = Policy {
            rounds,
            risk_rounds,
            max_tokens: keys.max_tokens.map(|tokens| tokens.0),
            blocking: keys.blocking.unwrap_or(Severity::Should),
            rereview: keys.rereview.unwrap_or(Rereview::Delta),
            reply: keys.reply.unwrap_or(ReplyForm::Lines),
            plateau: keys.plateau.unwrap_or(false),
            fix: keys.fix.unwrap_or(false),
            commit: keys.commit.unwrap_or(false),
            nice_or_naughty: keys.nice_or_naughty.unwrap_or(false),
            guidance: keys.guidance.filter(|guidance| !guidance.trim().is_empty()),
            rubric: if keys.rubric == Some(true) { self.rubric()? } else { Vec::new() },
            brief_limit: keys.brief_limit.map_or(200 << 10, |size| size.0),
            max_parts: keys.max_parts.map_or(16, |count| count.0 as usize),
            exclude: texts(&keys.exclude),
            summarize: texts(&keys.summarize),
        };
        Ok(LoopSettings {
            preset,
            candidate: flags.candidate.or(keys.candidate).unwrap_or(CandidateMode::Worktree),
            reviewers,
            checks,
            policy,
            warnings,
            targets: targets(keys.targets),
            fetch_target: keys.fetch_target.unwrap_or(false),
            needs_plan: keys.needs_plan.unwrap_or(false),
            needs_audit: keys.needs_audit.unwrap_or(false),
        })
    }
}
