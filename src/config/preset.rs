//! Presets, and where their keys stand among those of `[loop]`.

use super::Config;
use super::file::{File, LoopTable, Rubric, RubricRow};
use super::name_map::{NameMap, NamedEntry};
use super::setting::{Key, Setting, Shape, parse, table};
use super::values::Word;
use crate::error::{UserError, refuse};
use crate::model::Criterion;

table! {
    pub struct Presets {
        alias: NameMap<Word>,
        preset: NameMap<LoopTable>,
    }
}

impl Presets {
    fn canonical<'a>(&'a self, name: &'a str) -> &'a str {
        self.alias.as_ref().and_then(|aliases| aliases.get(name)).map_or(name, |alias| &alias.value.0)
    }

    fn find(&self, name: &str, place: Option<&str>) -> Result<&NamedEntry<LoopTable>, UserError> {
        let found = self.preset.as_ref().and_then(|presets| presets.get(self.canonical(name)));
        found.ok_or_else(|| self.preset.clone().unwrap_or_default().unknown("preset", name, place))
    }

    /// A preset's keys, over those of the presets that it builds on.
    fn keys_of(&self, preset: &NamedEntry<LoopTable>) -> Result<LoopTable, UserError> {
        let (mut keys, mut seen) = (preset.value.clone(), vec![&preset.name]);
        while let Some(base) = keys.preset.take() {
            let (place, base) = (&base.place, self.find(&base.value.0, Some(&base.place))?);
            if seen.contains(&&base.name) {
                let name = &base.name;
                refuse!("{place}: the preset `{name}` builds on itself", "remove that `preset` key");
            }
            seen.push(&base.name);
            let above = std::mem::replace(&mut keys, base.value.clone());
            keys.merge(above);
        }
        Ok(keys)
    }
}

impl Config {
    /// The built-in presets with the user's tables merged in.
    fn presets(&self) -> Result<Presets, UserError> {
        let mut presets: Presets = parse("built-in presets", include_str!("presets.toml"))?;
        let mut all = NameMap::default();
        for mut preset in presets.preset.iter().flat_map(NameMap::iter).cloned() {
            preset.value.models = preset.value.models.map(|models| self.unless_chosen(&models));
            all.add(preset);
        }
        for preset in self.file.preset.iter().flat_map(NameMap::iter) {
            all.add(NamedEntry { name: presets.canonical(&preset.name).to_owned(), ..preset.clone() });
        }
        presets.preset = Some(all);
        Ok(presets)
    }

    /// A built-in preset's model is a default: it yields to a reviewer with a model, or an agent, of the user's choice.
    fn unless_chosen<T: Setting + Clone>(&self, models: &NameMap<T>) -> NameMap<T> {
        let mut kept = NameMap::default();
        for model in models.iter() {
            let table = self.reviewers.get(&model.name).map(|reviewer| &reviewer.value);
            if table.is_some_and(|table| table.model.is_none() && table.agent == model.name.parse().ok()) {
                kept.add(model.clone());
            }
        }
        kept
    }

    pub fn preset_names(&self) -> Result<Vec<String>, UserError> {
        let built_in: Presets = parse("built-in presets", include_str!("presets.toml"))?;
        let presets = built_in.preset.iter().chain(&self.file.preset).flat_map(NameMap::iter);
        let mut names: Vec<String> = presets.map(|entry| entry.name.clone()).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The name that a contract records for a preset.
    pub fn preset_name(&self, name_or_alias: &str) -> Result<String, UserError> {
        Ok(self.presets()?.find(name_or_alias, None)?.name.clone())
    }

    /// The preset's name and the keys that result.
    ///
    /// A preset takes effect where it is chosen: over the `[loop]` keys of earlier layers, and under those of its own
    /// and later ones. A flag comes after them all, unless it names the preset that those keys were written for.
    pub(super) fn loop_keys(&self, flag: Option<&str>) -> Result<(String, LoopTable), UserError> {
        let presets = self.presets()?;
        let configured = self.loops.iter().enumerate().rev().find_map(|(at, table)| Some((at, table.preset.as_ref()?)));
        let (at, configured) = match configured {
            Some((at, name)) => (at, presets.find(&name.value.0, Some(&name.place))?),
            None => (0, presets.find("standard", None)?),
        };
        let preset = flag.map_or(Ok(configured), |name| presets.find(name, None))?;
        let (earlier, later) = self.loops.split_at(if preset.name == configured.name { at } else { self.loops.len() });
        let own = presets.keys_of(preset)?;
        let mut keys = LoopTable::default();
        earlier.iter().chain([&own]).chain(later).for_each(|table| keys.merge(table.clone()));
        // Whoever types `--preset second-opinion` is asking for Codex, whatever `[loop]` says.
        if flag.is_some() && own.reviewers.is_some() {
            (keys.reviewers, keys.fallback) = (own.reviewers, own.fallback);
        } else if own.reviewers.is_some() && later.iter().all(|table| table.fallback.is_none()) {
            // A fallback from an earlier layer was written for other reviewers.
            keys.fallback = own.fallback;
        }
        Ok((preset.name.clone(), keys))
    }

    /// The built-in rows, then the user's.
    pub(super) fn rubric(&self) -> Result<Vec<Criterion>, UserError> {
        let mut rubric: Rubric =
            parse::<File>("built-in rubric", include_str!("rubric.toml"))?.rubric.unwrap_or_default();
        rubric.merge(self.file.rubric.clone().unwrap_or_default());
        Ok(rubric.0.iter().filter_map(RubricRow::criterion).collect())
    }
}
