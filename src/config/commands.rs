//! What this clone runs for a reviewer, a check and the fixer.

use std::time::Duration;

use super::file::{LoopTable, ReviewerTable, pipeline};
use super::name_map::{NameMap, NamedEntry, name_error};
use super::values::{Commands, Model, Timeout, Word, texts};
use super::{Agent, AgentKind, Config, Linter, Pipeline, Program};
use crate::error::{UserError, refuse};
use crate::model::{CheckSpec, ReplyForm, Rereview, ReviewerSpec};

const TIMEOUT: Duration = Duration::from_secs(15 * 60);
const FIXER_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reviewer {
    /// None for a manual reviewer.
    pub program: Option<Program>,
    pub focus: Option<String>,
    pub timeout: Duration,
    /// How many parts it reviews at a time.
    pub jobs: usize,
    pub reply: Option<ReplyForm>,
    /// A JSON reply is held to its schema, by an agent that can do that.
    pub schema: bool,
    pub rereview: Option<Rereview>,
    /// A linter that is known to run to its end, whatever it finds on the way.
    pub allow_old_errors: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub command: Pipeline,
    /// Patterns. Empty means all paths.
    pub paths: Vec<String>,
    pub optional: bool,
    pub timeout: Duration,
}

impl Check {
    /// The required check that a plan's `[orchestrator-only]` item becomes.
    pub fn from_plan(command: &str) -> Self {
        Self { command: Pipeline::shell(command), paths: Vec::new(), optional: false, timeout: TIMEOUT }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FixerCommand {
    pub program: Program,
    pub timeout: Duration,
}

fn agent(kind: AgentKind, model: &Option<Model>, effort: &Option<Word>, args: &Option<Vec<String>>) -> Program {
    let (model, effort) = (model.clone().map(|model| model.0), effort.clone().map(|effort| effort.0));
    Program::Agent(Agent { kind, model, effort, args: args.clone().unwrap_or_default() })
}

fn timeout(timeout: &Option<Timeout>, default: Duration) -> Duration {
    timeout.as_ref().map_or(default, |timeout| timeout.0)
}

fn default_jobs(agent: Option<AgentKind>) -> usize {
    match agent {
        Some(AgentKind::Codex | AgentKind::Claude | AgentKind::Gemini) => 4,
        // Copies of OpenCode share a database, and one fails if it finds that locked. A command may not expect a twin.
        Some(AgentKind::Opencode) | None => 1,
    }
}

impl ReviewerTable {
    /// None if the table does not say what runs.
    fn reviewer(&self, model: Option<&str>) -> Option<Reviewer> {
        let model = model.map(|model| Model(model.to_owned())).or_else(|| self.model.clone());
        let program = (self.agent.map(|kind| agent(kind, &model, &self.effort, &self.args)))
            .or_else(|| pipeline(&self.command, &self.pipeline).map(Program::Command));
        let is_linter = self.reply == Some(ReplyForm::Diagnostics);
        (program.is_some() || self.manual == Some(true)).then(|| Reviewer {
            program,
            focus: self.focus.clone().filter(|focus| !focus.trim().is_empty()),
            timeout: timeout(&self.timeout, TIMEOUT),
            jobs: self.jobs.as_ref().map_or(default_jobs(self.agent), |jobs| jobs.0 as usize),
            reply: self.reply,
            schema: self.schema.unwrap_or(true),
            rereview: if is_linter { Some(Rereview::Fresh) } else { self.rereview },
            allow_old_errors: self.allow_old_errors.unwrap_or(false),
        })
    }
}

impl NamedEntry<ReviewerTable> {
    /// A table that says what runs replaces the built-in linter of its name. Any other table adjusts that linter.
    pub(super) fn reviewer(&self, model: Option<&str>) -> Option<Reviewer> {
        self.value.reviewer(model).or_else(|| {
            let (linter, mut table) = (Linter::named(&self.name)?, self.value.clone());
            table.pipeline = Some(Commands(linter.command()));
            table.allow_old_errors.get_or_insert(linter.allow_old_errors);
            let is_linter = *table.reply.get_or_insert(ReplyForm::Diagnostics) == ReplyForm::Diagnostics;
            table.reviewer(None).filter(|_| is_linter)
        })
    }

    /// How a contract records this reviewer, but for its backup. Refuses a table that the layers together leave unusable.
    pub(super) fn spec(&self, model: Option<String>) -> Result<ReviewerSpec, UserError> {
        let (name, table, place) = (&self.name, &self.value, self.place.as_deref().unwrap_or_default());
        let Some(reviewer) = self.reviewer(model.as_deref()) else {
            refuse!(
                "{place}: [reviewer.{name}] does not say what reviews",
                "give it one of `agent`, `command`, `pipeline` and `manual = true`",
            );
        };
        if table.agent.is_none() && (table.model.is_some() || table.effort.is_some() || table.args.is_some()) {
            refuse!(
                "{place}: [reviewer.{name}] is not an agent, so `model`, `effort` and `args` do nothing",
                "remove them, or set `agent`",
            );
        }
        let runs = reviewer.program.as_ref().map_or("manual".to_owned(), Program::to_string);
        Ok(ReviewerSpec {
            name: name.clone(),
            stand_in: None,
            model,
            manual: reviewer.program.is_none(),
            runs,
            paths: texts(&table.paths),
            backup: None,
        })
    }
}

impl Config {
    /// How the contract records a reviewer that joins a running loop.
    pub fn reviewer_spec(&self, name: &str) -> Result<ReviewerSpec, UserError> {
        self.spec_with_backup(self.reviewer_named(name, None)?, None, &LoopTable::default())
    }

    pub(super) fn reviewer_named(
        &self,
        name: &str,
        place: Option<&str>,
    ) -> Result<&NamedEntry<ReviewerTable>, UserError> {
        self.reviewers.get(name).ok_or_else(|| self.reviewers.unknown("reviewer", name, place))
    }

    /// What this clone runs for a contract's reviewer, if it defines that.
    ///
    /// `spec` may come from anyone's clone, so an invalid name or model gives None. Ignoring just the model would let
    /// another model review unnoticed. A manual reviewer runs nothing, and so needs no table.
    pub fn reviewer(&self, spec: &ReviewerSpec) -> Option<Reviewer> {
        if name_error(&spec.name).is_some() || spec.model.as_deref().is_some_and(|model| !Model::is_valid(model)) {
            return None;
        }
        let table = self.reviewers.get(spec.stand_in.as_ref().unwrap_or(&spec.name));
        if spec.manual && table.is_none_or(|table| table.value.manual != Some(true)) {
            return ReviewerTable { manual: Some(true), ..Default::default() }.reviewer(None);
        }
        table?.reviewer(spec.model.as_deref())
    }

    /// Whether this is a built-in linter that no file names. A linter runs the change's own code, such as a build
    /// script, so someone else's loop must not choose one for this clone.
    pub fn is_unnamed_linter(&self, reviewer: &ReviewerSpec) -> bool {
        let name = reviewer.stand_in.as_ref().unwrap_or(&reviewer.name);
        let presets = self.file.preset.iter().flat_map(NameMap::iter).map(|preset| &preset.value);
        let lists = self.loops.iter().chain(presets).filter_map(|table| table.reviewers.as_ref());
        !reviewer.manual
            && Linter::named(name).is_some()
            && self.reviewers.get(name).is_some_and(|table| table.place.is_none())
            && !lists.flat_map(|list| &list.value.0).any(|listed| listed.0.eq_ignore_ascii_case(name))
    }

    /// Empty means all. The table need not say what runs, as each clone may define that for itself.
    pub fn reviewer_paths(&self, name: &str) -> Vec<String> {
        self.reviewers.get(name).map(|entry| texts(&entry.value.paths)).unwrap_or_default()
    }

    pub fn reviewer_names(&self) -> Vec<String> {
        self.reviewers.iter().map(|entry| entry.name.clone()).collect()
    }

    pub fn check_names(&self) -> Vec<String> {
        self.file.check.iter().flat_map(NameMap::iter).map(|entry| entry.name.clone()).collect()
    }

    pub fn check(&self, name: &str) -> Option<Check> {
        let table = &self.file.check.as_ref()?.get(name)?.value;
        Some(Check {
            command: pipeline(&table.command, &table.pipeline)?,
            paths: texts(&table.paths),
            optional: table.optional.unwrap_or(false),
            timeout: timeout(&table.timeout, TIMEOUT),
        })
    }

    /// Every check, as a contract names it.
    pub(super) fn check_specs(&self) -> Result<Vec<CheckSpec>, UserError> {
        let spec = |entry: &NamedEntry<_>| {
            let (name, place) = (&entry.name, entry.place.as_deref().unwrap_or_default());
            if crate::model::Plan::is_check_name(name) {
                refuse!("{place}: the name of [check.{name}] is reserved for a plan's checks", "choose another name");
            }
            let Some(check) = self.check(name) else {
                refuse!("{place}: [check.{name}] has no command", "give it `command` or `pipeline`");
            };
            Ok(CheckSpec { name: name.clone(), runs: check.command.to_string(), from_plan: false })
        };
        self.file.check.iter().flat_map(NameMap::iter).map(spec).collect()
    }

    /// The configured fixer, else the first installed agent.
    pub fn fixer(&self, installed: &dyn Fn(AgentKind) -> bool) -> Result<FixerCommand, UserError> {
        let table = self.file.fixer.clone().unwrap_or_default();
        let program = match pipeline(&table.command, &table.pipeline) {
            Some(pipeline) => Program::Command(pipeline),
            None => {
                let Some(kind) = table.agent.or_else(|| AgentKind::ALL.into_iter().find(|kind| installed(*kind)))
                else {
                    let (agents, install) = (AgentKind::names(), AgentKind::Codex.install_command());
                    refuse!(
                        "there is no fixer: none is configured, and no agent ({agents}) is installed",
                        "install one, as with ",
                        install,
                        ", or give [fixer] a `command` in .review-loop.toml",
                    );
                };
                // Unlike a reviewer, the fixer cannot be another machine's job.
                if !installed(kind) {
                    let install = kind.install_command();
                    refuse!(
                        "the fixer is {kind}, which is not installed",
                        "install it with ",
                        install,
                        ", or change [fixer] in the config",
                    );
                }
                agent(kind, &table.model, &table.effort, &table.args)
            }
        };
        Ok(FixerCommand { program, timeout: timeout(&table.timeout, FIXER_TIMEOUT) })
    }
}
