//! Every table and key of a config file. The doc comments are the schema's descriptions.

use schemars::JsonSchema;
use serde::Deserialize;

use super::name_map::NameMap;
use super::pipeline::Pipeline;
use super::program::AgentKind;
use super::setting::{Key, Placed, Setting, Shape, table};
use super::values::{
    Address, BranchGlob, Command, Commands, Count, Glob, List, Model, Size, Timeout, Tokens, Word, texts,
};
use crate::error::UserError;
use crate::model::{CandidateMode, Criterion, ReplyForm, Rereview, Severity};

table! {
    /// Settings of git review-loop: .review-loop.toml, or a config.toml of the user or the clone.
    pub struct File {
        /// The rules of new loops.
        r#loop: LoopTable,
        /// Named sets of [loop] keys.
        preset: NameMap<LoopTable>,
        /// Who can review. codex, claude, gemini, opencode and manual are defined already.
        reviewer: NameMap<ReviewerTable>,
        /// Commands that must pass before reviewers start.
        check: NameMap<CheckTable>,
        /// What the frozen checkouts of checks and linters get beside the snapshot's files.
        checkout: CheckoutTable,
        /// What edits the code in `run --fix`.
        fixer: FixerTable,
        /// What a push needs.
        gate: GateTable,
        /// More rows for the rubric.
        rubric: Rubric,
    }
}

table! {
    /// The rules of a loop.
    pub struct LoopTable {
        /// The preset to use. In a preset: the one that it builds on.
        preset: Placed<Word>,
        /// Who reviews. Default: the preset's, else every [reviewer.*] in a file, else the first installed agent.
        reviewers: Placed<List<Word>>,
        /// The model to ask for, by reviewer.
        models: NameMap<Model>,
        /// By reviewer, who stands in when its agent is not installed.
        fallback: NameMap<Word>,
        /// Refuse to start when a reviewer's agent is not installed.
        needs_agents: bool,
        /// Refuse to start without --plan.
        needs_plan: bool,
        /// Refuse to start without --audit.
        needs_audit: bool,
        /// Which work is reviewed. Default: worktree.
        candidate: CandidateMode,
        /// The branches, beside the default one, that changes are merged into. Default: release/*.
        targets: List<BranchGlob>,
        /// Fetch the target before the loop starts.
        fetch_target: bool,
        /// The budget of rounds. Default: 3.
        rounds: Count,
        /// The budget while a finding about security, permissions, auth, data loss, concurrency or state is open. Default: 5.
        risk_rounds: Count,
        /// The budget of tokens, as reviewers and the fixer report them. Default: no limit.
        max_tokens: Tokens,
        /// The lowest severity that blocks approval. Default: should.
        blocking: Severity,
        /// What reviewers get in later rounds. Default: delta.
        rereview: Rereview,
        /// The form that reviewers are asked to answer in; diagnostics is only for a reviewer's own. Default: lines.
        reply: ReplyForm,
        /// Stop when two rounds in a row leave the same findings.
        plateau: bool,
        /// `run` implies --fix.
        fix: bool,
        /// Commit each pass of the fixer.
        commit: bool,
        /// Give reviewers the rubric.
        rubric: bool,
        /// Words for every reviewer.
        guidance: String,
        /// The report names the outcome NICE or NAUGHTY.
        nice_or_naughty: bool,
        /// The most diff in one brief. Default: 200 KB.
        brief_limit: Size,
        /// The most briefs that a diff is split into. Default: 16.
        max_parts: Count,
        /// Untracked files to leave out of snapshots.
        exclude: List<Glob>,
        /// Files that briefs list with their size instead of their diff.
        summarize: List<Glob>,
    }
    checked by check_loop;
}

table! {
    /// A reviewer: one of agent, command, pipeline and manual.
    pub struct ReviewerTable {
        /// The agent that reviews.
        agent: AgentKind,
        /// Any program: the brief on stdin, the reply on stdout. A string runs through sh -c.
        command: Command,
        /// Commands, each piped into the next.
        pipeline: Commands,
        /// Answers through `brief` and `submit`.
        manual: bool,
        /// The agent's model.
        model: Model,
        /// The agent's reasoning effort.
        effort: Word,
        /// More arguments for the agent.
        args: Vec<String>,
        /// What this reviewer should look at.
        focus: String,
        /// How long it may take. Default: 15m.
        timeout: Timeout,
        /// How many parts of a large change it reviews at a time. Default: 4, but 1 for OpenCode or a command.
        jobs: Count,
        /// The reviewer that stands in when this one fails without a reply, as when its quota is spent.
        backup: Placed<Word>,
        /// Overrides the loop's. diagnostics makes it a linter.
        reply: ReplyForm,
        /// Hold Codex or Claude Code to the reply's JSON Schema, where reply is json. Default: true.
        schema: bool,
        /// Overrides the loop's.
        rereview: Rereview,
        /// It is shown, and asked about, only changes to these. Default: all paths.
        paths: List<Glob>,
        /// This linter always runs to its end, so a non-zero exit that old diagnostics explain is no failure.
        allow_old_errors: bool,
    }
    checked by check_reviewer;
    replacing by replace_reviewer;
}

table! {
    /// A check: one of command and pipeline.
    pub struct CheckTable {
        /// Passes by exiting with 0. A string runs through sh -c.
        command: Command,
        /// Commands, each piped into the next.
        pipeline: Commands,
        /// Skip the check when the change touches none of these. Default: all paths.
        paths: List<Glob>,
        /// Report a failure to the reviewers instead of stopping.
        optional: bool,
        /// How long it may take. Default: 15m.
        timeout: Timeout,
    }
    checked by check_check;
    replacing by replace_check;
}

table! {
    /// The dependencies of a frozen checkout.
    pub struct CheckoutTable {
        /// More ignored paths to copy from the working tree, beside node_modules, .venv, venv and vendor.
        share: List<Glob>,
        /// Installs the checkout's own dependencies instead. A string runs through sh -c.
        setup: Command,
        /// Run `setup` again when one of these changes. Default: the usual lock files and manifests.
        setup_paths: List<Glob>,
        /// How long `setup` may take. Default: 15m.
        timeout: Timeout,
    }
}

table! {
    /// The fixer: one of agent, command and pipeline. Default: the first installed agent.
    pub struct FixerTable {
        /// The agent that fixes.
        agent: AgentKind,
        /// Any program: the findings on stdin, run in the working tree. A string runs through sh -c.
        command: Command,
        /// Commands, each piped into the next.
        pipeline: Commands,
        /// The agent's model.
        model: Model,
        /// The agent's reasoning effort.
        effort: Word,
        /// More arguments for the agent.
        args: Vec<String>,
        /// How long one pass may take. Default: 30m.
        timeout: Timeout,
    }
    checked by check_fixer;
    replacing by replace_fixer;
}

table! {
    /// What a push needs.
    pub struct GateTable {
        /// The gated branches. * also matches /, and !PATTERN exempts. Default: all.
        branches: List<BranchGlob>,
        /// Commits whose history is trusted without review.
        baseline: List<Word>,
        /// The fewest reviewers behind an approval. Default: 1.
        min_reviewers: Count,
        /// Reviewers that an approval must have.
        require_reviewers: List<Word>,
        /// Checks that an approval must have passed.
        require_checks: List<Word>,
        /// Count approvals with an accepted risk. Default: true.
        allow_accepted_risk: bool,
        /// Count carried approvals. Default: true.
        allow_carry: bool,
        /// Keep an approval over a clean rebase. Default: true.
        allow_rebase: bool,
        /// Count only events from commits that git verify-commit accepts.
        require_signed: bool,
        /// The pre-push hook publishes the receipts of what it lets through.
        publish: bool,
        /// A change that touches only these needs no review.
        exempt_paths: List<Glob>,
        /// Count `override`, by which a person lets a tree through unreviewed.
        allow_override: bool,
        /// By manual reviewer, the addresses of those who may submit its review.
        people: NameMap<List<Address>>,
    }
}

table! {
    /// A row of the rubric.
    #[schemars(extend("required" = ["name", "pass"]))]
    pub struct RubricRow {
        /// A row with the name of an earlier one replaces it.
        name: String,
        /// The row applies when the change touches one of these. Default: always.
        paths: List<Glob>,
        /// What must hold.
        pass: String,
    }
}

impl RubricRow {
    /// None if it lacks its name or what must hold.
    pub fn criterion(&self) -> Option<Criterion> {
        let text = |text: &Option<String>| Some(text.as_ref()?.trim().to_owned()).filter(|text| !text.is_empty());
        Some(Criterion { name: text(&self.name)?, paths: texts(&self.paths), pass: text(&self.pass)? })
    }
}

/// Rows add up across layers.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Rubric(pub Vec<RubricRow>);

impl Setting for Rubric {
    const SHAPE: Shape = Shape::List(&RubricRow::SHAPE);

    fn check(&mut self, rows: &Key) -> Result<(), UserError> {
        let incomplete = self.0.iter().zip(rows.children.values()).find(|(row, _)| row.criterion().is_none());
        incomplete
            .map_or(Ok(()), |(_, key)| Err(key.refuse("has a row without `name` or `pass`", "give every row both")))
    }

    fn merge(&mut self, later: Self) {
        let name = |row: &RubricRow| row.name.as_ref().map(|name| name.trim().to_lowercase());
        let replaced: std::collections::HashSet<_> = later.0.iter().map(name).collect();
        self.0.retain(|row| !replaced.contains(&name(row)));
        self.0.extend(later.0);
    }
}

/// Whichever of the two keys is set.
pub fn pipeline(command: &Option<Command>, pipeline: &Option<Commands>) -> Option<Pipeline> {
    let single = command.clone().map(|command| Pipeline(vec![command.0]));
    single.or_else(|| pipeline.clone().map(|commands| commands.0))
}

fn check_loop(table: &LoopTable, key: &Key) -> Result<(), UserError> {
    if table.reply == Some(ReplyForm::Diagnostics) {
        let hint = "set it in the linter's own [reviewer.NAME] table";
        return Err(key.child("reply").refuse("cannot be diagnostics for all reviewers", hint));
    }
    if table.reviewers.as_ref().is_some_and(|names| names.value.0.is_empty()) {
        return Err(key.child("reviewers").refuse("is empty", "name a reviewer, or remove the key"));
    }
    Ok(())
}

/// Of the keys that say what runs, at most one is set, and only an agent takes an agent's options.
fn check_kind(key: &Key, kinds: &[(&str, bool)], options: &[(&str, bool)]) -> Result<(), UserError> {
    let mut set = kinds.iter().filter(|(_, set)| *set).map(|(kind, _)| *kind);
    match (set.next(), set.next(), options.iter().find(|(_, set)| *set)) {
        (Some(first), Some(second), _) => {
            Err(key.child(second).refuse(format!("cannot be set beside `{first}`"), "keep one of them"))
        }
        (Some(kind), None, Some((option, _))) if kind != "agent" => {
            Err(key.child(option).refuse(format!("is for an agent, and does nothing beside `{kind}`"), "remove it"))
        }
        _ => Ok(()),
    }
}

macro_rules! are_set {
    ($table:ident: $($key:ident),+) => { [$((stringify!($key), $table.$key.is_some())),+] };
}

fn check_reviewer(table: &ReviewerTable, key: &Key) -> Result<(), UserError> {
    let manual = [("manual", table.manual == Some(true))];
    let kinds = [&are_set!(table: agent, command, pipeline)[..], &manual].concat();
    check_kind(key, &kinds, &are_set!(table: model, effort, args, schema))
}

fn check_fixer(table: &FixerTable, key: &Key) -> Result<(), UserError> {
    check_kind(key, &are_set!(table: agent, command, pipeline), &are_set!(table: model, effort, args))
}

fn check_check(table: &CheckTable, key: &Key) -> Result<(), UserError> {
    check_kind(key, &are_set!(table: command, pipeline), &[])
}

fn replace_reviewer(old: &mut ReviewerTable, new: &ReviewerTable) {
    let says_what_runs = |table: &ReviewerTable| {
        table.agent.is_some() || table.command.is_some() || table.pipeline.is_some() || table.manual == Some(true)
    };
    if !says_what_runs(old) || !says_what_runs(new) {
        return;
    }
    // One agent's model means nothing to another, and only a program prints diagnostics.
    if new.agent != old.agent {
        (old.model, old.effort, old.args, old.schema) = (None, None, None, None);
    }
    if new.command.is_none() && new.pipeline.is_none() {
        old.reply.take_if(|reply| *reply == ReplyForm::Diagnostics);
    }
    (old.agent, old.command, old.pipeline, old.manual) = (None, None, None, None);
}

fn replace_fixer(old: &mut FixerTable, new: &FixerTable) {
    let says_what_runs =
        |table: &FixerTable| table.agent.is_some() || table.command.is_some() || table.pipeline.is_some();
    if says_what_runs(old) && says_what_runs(new) {
        if new.agent != old.agent {
            (old.model, old.effort, old.args) = (None, None, None);
        }
        (old.agent, old.command, old.pipeline) = (None, None, None);
    }
}

fn replace_check(old: &mut CheckTable, new: &CheckTable) {
    if new.command.is_some() || new.pipeline.is_some() {
        (old.command, old.pipeline) = (None, None);
    }
}
