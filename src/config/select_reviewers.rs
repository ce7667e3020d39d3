//! Who reviews a new loop, and with which model.

use std::collections::HashSet;

use super::file::{LoopTable, ReviewerTable};
use super::name_map::{NameMap, NamedEntry};
use super::values::Model;
use super::{AgentKind, Config};
use crate::error::{UserError, refuse};
use crate::hint::tool;
use crate::model::{ReplyForm, ReviewerSpec};

type Table = NamedEntry<ReviewerTable>;

/// A reviewer that was asked for, and the one that runs: the same, or its fallback.
struct ReviewerChoice<'a> {
    wanted: &'a Table,
    actual: &'a Table,
    name: String,
}

impl ReviewerChoice<'_> {
    fn answers_to(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name) || self.actual.name.eq_ignore_ascii_case(name)
    }
}

impl Config {
    /// The reviewers, and warnings where they are less diverse than was meant.
    pub(super) fn select_reviewers(
        &self,
        preset: &str,
        keys: &LoopTable,
        reviewer_flags: &[String],
        model_flag: Option<&str>,
        installed: &dyn Fn(AgentKind) -> bool,
    ) -> Result<(Vec<ReviewerSpec>, Vec<String>), UserError> {
        self.check_reviewer_names(keys)?;
        let missing = |table: &Table| table.value.agent.filter(|kind| !installed(*kind));
        let (mut choices, mut warnings) = (Vec::<ReviewerChoice>::new(), Vec::new());
        for wanted in self.wanted(keys, reviewer_flags, installed)? {
            let mut choice = ReviewerChoice { wanted, actual: wanted, name: wanted.name.clone() };
            let fallback = keys.fallback.as_ref().and_then(|fallback| fallback.get(&wanted.name));
            let fallback = fallback.and_then(|name| self.reviewers.get(&name.value.0));
            // Finding a program costs a search of the PATH, so ask only where the answer matters.
            if (fallback.is_some() || keys.needs_agents == Some(true))
                && let Some(kind) = missing(wanted)
            {
                if let Some(other) = fallback.filter(|other| missing(other).is_none()) {
                    choice = ReviewerChoice { wanted, actual: other, name: self.free_name(&other.name, &choices) };
                    warnings.push(format!(
                        "{kind} is not installed, so a second {} ({}) reviews in its place: model diversity was lost",
                        other.name, choice.name
                    ));
                } else if keys.needs_agents == Some(true) {
                    let install = kind.install_command();
                    refuse!(
                        "the {preset} preset needs {kind}, which is not installed",
                        "install it with ",
                        install,
                        " and sign in, or choose another --preset",
                    );
                }
            }
            choices.push(choice);
        }
        if let ([only], Some(true)) = (&choices[..], keys.nice_or_naughty) {
            warnings.push(format!("{} reviews alone, so NICE is one opinion: model diversity was lost", only.name));
        }
        let flagged = model_flag.map(|flag| flagged_models(flag, &choices)).transpose()?;
        let spec = |(at, choice): (usize, &ReviewerChoice)| {
            let table = choice.actual;
            let spec = self.spec_with_backup(table, flagged.as_ref().and_then(|models| models[at]), keys)?;
            let stand_in = (choice.name != table.name).then(|| table.name.clone());
            Ok(ReviewerSpec { name: choice.name.clone(), stand_in, ..spec })
        };
        let mut specs: Vec<ReviewerSpec> = choices.iter().enumerate().map(spec).collect::<Result<_, UserError>>()?;
        for ReviewerSpec { name, backup, .. } in &mut specs {
            if let Some(backup) = backup.take_if(|backup| choices.iter().any(|choice| choice.answers_to(&backup.name)))
            {
                let backup = backup.name;
                warnings
                    .push(format!("{name} has no backup: {backup} reviews this loop already, and never counts twice"));
            }
        }
        Ok((specs, warnings))
    }

    /// How a contract records a reviewer. `model` comes before the one in `keys`, and is not for the backup.
    pub(super) fn spec_with_backup(
        &self,
        table: &Table,
        model: Option<&str>,
        keys: &LoopTable,
    ) -> Result<ReviewerSpec, UserError> {
        let spec = |table: &Table, model: Option<&str>| {
            let of_loop = keys.models.as_ref().and_then(|models| models.get(&table.name));
            let model = model.or(of_loop.map(|model| model.value.0.as_str()));
            table.spec(model.filter(|_| table.value.agent.is_some()).map(str::to_owned))
        };
        let backup = self.backup_of(table)?.map(|backup| spec(backup, None)).transpose()?;
        Ok(ReviewerSpec { backup: backup.map(Box::new), ..spec(table, model)? })
    }

    /// Refuses a backup that could not take the reviewer's place.
    fn backup_of(&self, table: &Table) -> Result<Option<&Table>, UserError> {
        let Some(named) = &table.value.backup else { return Ok(None) };
        let backup = self.reviewer_named(&named.value.0, Some(&named.place))?;
        let is_linter = |table: &Table| table.reviewer(None).is_some_and(|it| it.reply == Some(ReplyForm::Diagnostics));
        let (place, name, other) = (&named.place, &table.name, &backup.name);
        if name == other {
            refuse!("{place}: {name} cannot be its own backup", "name another reviewer, or remove `backup`");
        } else if is_linter(table) || table.value.manual == Some(true) {
            refuse!("{place}: {name} is a linter or a manual reviewer, for which nobody stands in", "remove `backup`");
        } else if is_linter(backup) {
            refuse!(
                "{place}: {other} is a linter, and cannot stand in for {name}",
                "name an agent, a command or manual"
            );
        } else if backup.value.paths.as_ref().is_some_and(|paths| !paths.0.is_empty()) {
            refuse!(
                "{place}: {other} has `paths`, and a backup reads the whole change",
                "name a reviewer without `paths` as the backup of {name}"
            );
        }
        Ok(Some(backup))
    }

    /// Every reviewer that a file defines, but for those that are there as backups. Two that name each other both stay.
    fn defined_reviewers(&self) -> Vec<&Table> {
        let backup = |table: &Table| self.reviewers.get(&table.value.backup.as_ref()?.value.0);
        let mut defined: Vec<&Table> = self.reviewers.iter().filter(|table| table.place.is_some()).collect();
        let named: HashSet<&String> = defined.iter().filter_map(|table| Some(&backup(table)?.name)).collect();
        let mut backups = HashSet::new();
        for mut table in defined.iter().copied().filter(|table| !named.contains(&table.name)) {
            while let Some(next) = backup(table).filter(|next| backups.insert(&next.name)) {
                table = next;
            }
        }
        defined.retain(|table| !backups.contains(&table.name));
        defined
    }

    /// A mistyped name must not pass just because this loop has no use for it.
    fn check_reviewer_names(&self, keys: &LoopTable) -> Result<(), UserError> {
        for table in self.reviewers.iter() {
            self.spec_with_backup(table, None, keys)?;
        }
        for model in keys.models.iter().flat_map(NameMap::iter) {
            self.reviewer_named(&model.name, model.place.as_deref())?;
        }
        for fallback in keys.fallback.iter().flat_map(NameMap::iter) {
            self.reviewer_named(&fallback.name, fallback.place.as_deref())?;
            self.reviewer_named(&fallback.value.0, fallback.place.as_deref())?;
        }
        Ok(())
    }

    fn wanted(
        &self,
        keys: &LoopTable,
        reviewer_flags: &[String],
        installed: &dyn Fn(AgentKind) -> bool,
    ) -> Result<Vec<&Table>, UserError> {
        let mut wanted: Vec<&Table> = match &keys.reviewers {
            _ if !reviewer_flags.is_empty() => (reviewer_flags.iter().flat_map(|names| names.split(',')))
                .map(|name| self.reviewer_named(name.trim(), None))
                .collect::<Result<_, _>>()?,
            Some(names) => (names.value.0.iter())
                .map(|name| self.reviewer_named(&name.0, Some(&names.place)))
                .collect::<Result<_, _>>()?,
            None => self.defined_reviewers(),
        };
        if wanted.is_empty() {
            let Some(kind) = AgentKind::ALL.into_iter().find(|kind| installed(*kind)) else {
                let (codex, claude) = (AgentKind::Codex.install_command(), AgentKind::Claude.install_command());
                let agents = AgentKind::names();
                refuse!(
                    "there is no reviewer: none is configured, and no agent ({agents}) is installed",
                    "install one (",
                    codex,
                    " or ",
                    claude,
                    "), give a [reviewer.NAME] table a `command` in .review-loop.toml, or review by hand: once with ",
                    tool!(Run, "--reviewer manual"),
                    ", or always with `reviewers = [\"manual\"]` under [loop]. ",
                    tool!(Init),
                    " makes the project's linters its reviewers",
                );
            };
            wanted.push(self.reviewer_named(&kind.to_string(), None)?);
        }
        let mut seen = HashSet::new();
        wanted.retain(|table| seen.insert(&table.name));
        Ok(wanted)
    }

    /// `claude-2`, or the next number that names nobody.
    fn free_name(&self, name: &str, choices: &[ReviewerChoice]) -> String {
        let is_free =
            |name: &String| self.reviewers.get(name).is_none() && choices.iter().all(|choice| choice.name != *name);
        (2..u32::MAX).map(|number| format!("{name:.54}-{number}")).find(is_free).unwrap_or_default()
    }
}

/// The model that `--model` gives each reviewer.
fn flagged_models<'a>(flag: &'a str, choices: &[ReviewerChoice]) -> Result<Vec<Option<&'a str>>, UserError> {
    let agents: Vec<&ReviewerChoice> = choices.iter().filter(|choice| choice.actual.value.agent.is_some()).collect();
    let names = agents.iter().map(|choice| choice.name.as_str()).collect::<Vec<_>>().join(", ");
    let Some(first) = agents.first() else {
        refuse!("--model is for agents, and no reviewer of this loop is one", "leave out --model");
    };
    let example = &first.name;
    let mut models = vec![None; choices.len()];
    for part in flag.split(',').map(str::trim) {
        let (name, model) = part.split_once('=').map_or((None, part), |(name, model)| (Some(name), model));
        if !Model::is_valid(model) {
            refuse!(
                "--model {part:?} is not the name of a model",
                "write `--model MODEL` or `--model {example}=MODEL`"
            );
        }
        match name {
            None if flag.contains(',')
                || agents.iter().any(|choice| choice.actual.value.agent != first.actual.value.agent) =>
            {
                refuse!(
                    "--model {model} does not say which reviewer it is for: {names}",
                    "name the reviewer, as in `--model {example}={model}`, with commas between several",
                );
            }
            // A model for an agent that is not installed is accepted, but its fallback does not get it.
            Some(name)
                if !agents
                    .iter()
                    .any(|choice| choice.answers_to(name) || choice.wanted.name.eq_ignore_ascii_case(name)) =>
            {
                refuse!("--model names {name:?}, which is not an agent of this loop", "name one of {names}");
            }
            None | Some(_) => {}
        }
        for (choice, slot) in choices.iter().zip(&mut models) {
            if name.is_none_or(|name| {
                choice.name.eq_ignore_ascii_case(name) || (slot.is_none() && choice.answers_to(name))
            }) {
                *slot = Some(model);
            }
        }
    }
    Ok(models)
}
