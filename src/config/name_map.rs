//! Tables under names that the user chose, such as `[reviewer.NAME]`.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::setting::{Key, Setting, Shape, excerpt, nearest};
use crate::error::UserError;

/// In the order of the files. A name keeps its first spelling and is found in
/// any letter case, since it becomes a folder, and on macOS `Lint` and `lint` are one folder.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "IndexMap<String, T>")]
pub struct NameMap<T>(IndexMap<String, NamedEntry<T>>);

#[derive(Debug, Clone, PartialEq)]
pub struct NamedEntry<T> {
    pub name: String,
    /// The last `file:line` that has it.
    pub place: Option<String>,
    pub value: T,
}

impl<T> Default for NameMap<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<T> From<IndexMap<String, T>> for NameMap<T> {
    fn from(tables: IndexMap<String, T>) -> Self {
        let entry = |(name, value): (String, T)| (name.to_ascii_lowercase(), NamedEntry { name, place: None, value });
        Self(tables.into_iter().map(entry).collect())
    }
}

impl<T: Setting> NameMap<T> {
    pub fn get(&self, name: &str) -> Option<&NamedEntry<T>> {
        self.0.get(&name.to_ascii_lowercase())
    }

    pub fn iter(&self) -> impl Iterator<Item = &NamedEntry<T>> + Clone {
        self.0.values()
    }

    pub fn add(&mut self, entry: NamedEntry<T>) {
        match self.0.get_mut(&entry.name.to_ascii_lowercase()) {
            Some(earlier) => {
                earlier.place = entry.place;
                earlier.value.merge(entry.value);
            }
            None => _ = self.0.insert(entry.name.to_ascii_lowercase(), entry),
        }
    }

    /// The error for a name that is not here. `place` is where it was written, if in a file.
    pub fn unknown(&self, kind: &str, name: &str, place: Option<&str>) -> UserError {
        let names = self.iter().map(|entry| entry.name.as_str());
        let nearest = nearest(name, names.clone()).unwrap_or_default();
        let place = place.map(|place| format!("{place}: ")).unwrap_or_default();
        let (name, names) = (excerpt(name).escape_debug().to_string(), names.collect::<Vec<_>>().join(", "));
        UserError::new(
            format!("{place}unknown {kind} `{name}`; the nearest is `{nearest}`"),
            format!("use one of {names}, or define [{kind}.{name}] in .review-loop.toml"),
        )
    }
}

impl<T: Setting> Setting for NameMap<T> {
    const SHAPE: Shape = Shape::Named(&T::SHAPE);

    fn check(&mut self, table: &Key) -> Result<(), UserError> {
        self.0.values_mut().try_for_each(|entry| {
            let key = table.child(&entry.name);
            if let Some(problem) = name_error(&entry.name) {
                return Err(key.refuse(format!("has a name that {problem}"), "choose another name"));
            }
            entry.place = Some(key.place.clone());
            entry.value.check(key)
        })
    }

    fn merge(&mut self, later: Self) {
        later.0.into_values().for_each(|entry| self.add(entry));
    }
}

impl<T: JsonSchema> JsonSchema for NameMap<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Named{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "propertyNames": { "pattern": "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$" },
            "additionalProperties": generator.subschema_for::<T>(),
        })
    }
}

/// Why this cannot be part of an id, a folder's name and a command line, if it cannot.
pub fn name_error(name: &str) -> Option<&'static str> {
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        Some("holds more than letters, digits, `-`, `_` and `.`")
    } else if name.is_empty() || name.len() > 64 {
        Some("is not 1 to 64 characters long")
    } else if name.starts_with(['.', '-']) {
        Some("starts with `.` or `-`")
    } else if name.eq_ignore_ascii_case("owner") {
        Some("is reserved for the author's own findings")
    } else {
        None
    }
}
