//! The kinds of value that keys hold, each with its own rule.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use toml::Value;

use super::pipeline::Pipeline;
use super::program::AgentKind;
use super::setting::{Setting, Shape};
use crate::model::{CandidateMode, ReplyForm, Rereview, Severity};
use crate::util::Paths;

/// Declares a value: its JSON Schema, what it must be, an example, and the rule that makes it from a TOML value.
macro_rules! value {
    ($(#[$doc:meta])* $name:ident($type:ty), $schema:tt, $must_be:literal, $example:literal, $rule:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Deserialize)]
        #[serde(try_from = "Value")]
        pub struct $name(pub $type);

        impl TryFrom<Value> for $name {
            type Error = &'static str;

            fn try_from(value: Value) -> Result<Self, Self::Error> {
                let rule: fn(&Value) -> Option<$type> = $rule;
                rule(&value).map(Self).ok_or($must_be)
            }
        }

        impl AsRef<$type> for $name {
            fn as_ref(&self) -> &$type {
                &self.0
            }
        }

        impl Setting for $name {
            const SHAPE: Shape = Shape::Value { must_be: $must_be, example: $example };
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

macro_rules! choices {
    ($($type:ty),+) => {$(
        impl Setting for $type {
            const SHAPE: Shape = Shape::Choice(|word| Ok(word.parse::<Self>()?.to_string()));
        }
    )+};
}
choices!(AgentKind, CandidateMode, ReplyForm, Rereview, Severity);

impl Setting for bool {
    const SHAPE: Shape = Shape::Value { must_be: "true or false", example: "true, without quotes" };
}

impl Setting for String {
    const SHAPE: Shape = Shape::Value { must_be: "text", example: "\"text\"" };
}

impl Setting for Vec<String> {
    const SHAPE: Shape = Shape::Value { must_be: "a list of texts", example: r#"["one", "two"]"# };
}

// A list, or its only item. A doc comment here would become a description in the schema.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(from = "Vec<Item<T>>")]
#[schemars(inline, !from, bound = "T: JsonSchema", schema_with = "list_schema::<T>")]
pub struct List<T>(pub Vec<T>);

/// TOML gives an error inside a newtype the place of that value, so an error names the item and not the whole list.
#[derive(Deserialize)]
struct Item<T>(T);

impl<T> From<Vec<Item<T>>> for List<T> {
    fn from(items: Vec<Item<T>>) -> Self {
        Self(items.into_iter().map(|item| item.0).collect())
    }
}

impl<T: Setting> Setting for List<T> {
    const SHAPE: Shape = Shape::List(&T::SHAPE);
}

fn list_schema<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let item = generator.subschema_for::<T>();
    json_schema!({ "anyOf": [{ "type": "array", "items": item }, item] })
}

/// The texts of a list that may be unset.
pub fn texts<T: AsRef<String>>(list: &Option<List<T>>) -> Vec<String> {
    list.iter().flat_map(|list| &list.0).map(|item| item.as_ref().to_owned()).collect()
}

/// More than anyone means, and far from overflowing when grants are added to it.
pub const MAX_COUNT: u32 = 1_000_000;

value!(
    Count(u32),
    { "type": "integer", "minimum": 1, "maximum": MAX_COUNT },
    "a whole number from 1 to 1000000",
    "3",
    |value| value.as_integer()?.try_into().ok().filter(|count| (1..=MAX_COUNT).contains(count))
);

value!(
    Tokens(u64),
    { "type": "integer", "minimum": 1 },
    "a whole number above zero",
    "2_000_000",
    |value| value.as_integer()?.try_into().ok().filter(|&count| count > 0)
);

value!(
    Size(usize),
    { "type": ["integer", "string"], "minimum": 1, "examples": ["200 KB"] },
    "a size from 1 byte to 1024 MB",
    "\"200 KB\"",
    |value| value.as_integer().or_else(|| bytes(value.as_str()?))?.try_into().ok().filter(|n| (1..=1 << 30).contains(n))
);

fn bytes(size: &str) -> Option<i64> {
    let size = size.trim().to_ascii_lowercase();
    let (number, unit) = size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    number.parse::<i64>().ok()?.checked_mul(match unit.trim() {
        "" | "b" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        _ => return None,
    })
}

value!(
    Timeout(Duration),
    { "type": "string", "examples": ["90s", "10m", "1h 30m"] },
    "a time with its unit, over zero and up to 30 days",
    "\"10m\"",
    // In lower case, because `10M` would be ten months.
    |value| (humantime::parse_duration(&value.as_str()?.to_lowercase()).ok())
        .filter(|time| !time.is_zero() && *time <= Duration::from_hours(30 * 24))
);

value!(
    /// A name, a revision, a model or an effort: something that becomes one argument of a program.
    Word(String),
    { "type": "string", "pattern": "^[^-\\s]\\S*$" },
    "one word that does not start with `-`",
    r#""word", or ["one", "two"] for a list"#,
    |value| Some(value.as_str()?.trim().to_owned())
        .filter(|word| word.starts_with(|c| c != '-') && !word.contains(|c: char| c.is_whitespace() || c.is_control()))
);

value!(
    /// A person, as `user.email` names them.
    Address(String),
    { "type": "string", "pattern": "^[^@<>,\\s]+@[^@<>,\\s]+$" },
    "one email address, without a name",
    r#"["lead@example.com"]"#,
    |value| Some(value.as_str()?.trim().to_owned()).filter(|address| {
        let is_part = |part: &str| !part.is_empty() && !part.contains(|c: char| c.is_whitespace() || "@<>,".contains(c));
        address.split_once('@').is_some_and(|(user, host)| is_part(user) && is_part(host))
    })
);

value!(
    Model(String),
    { "type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9_.:/@+\\[\\]-]*$" },
    "the name of a model",
    "\"opus\"",
    |value| Some(value.as_str()?.trim().to_owned()).filter(|name| Self::is_valid(name))
);

impl Model {
    /// Whether this can only be a model's name to an agent: never a flag, a setting or a command.
    pub fn is_valid(name: &str) -> bool {
        name.len() <= 256
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@+[]".contains(c))
    }
}

value!(
    Glob(String),
    { "type": "string", "minLength": 1 },
    "a well-formed pattern that does not start with `!`",
    r#"["src/**", "*.md"]"#,
    // With `!` it would match nothing, and so skip a check in silence.
    |value| pattern(value).filter(|pattern| !pattern.starts_with('!'))
);

value!(
    BranchGlob(String),
    { "type": "string", "minLength": 1 },
    "a well-formed pattern without spaces",
    r#"["main", "release/*"]"#,
    // No branch has a space in its name, so "main, dev" would leave both ungated.
    |value| pattern(value).filter(|pattern| !pattern.contains(char::is_whitespace))
);

fn pattern(value: &Value) -> Option<String> {
    let is_valid = |text: &&str| !text.trim_start_matches('!').trim().is_empty() && Paths::fault(text).is_none();
    value.as_str().filter(is_valid).map(str::to_owned)
}

value!(
    /// A program with its arguments, or a line for the shell.
    Command(Vec<String>),
    { "type": ["string", "array"], "minLength": 1, "minItems": 1, "items": { "type": "string" } },
    "a command",
    r#""cargo test" or ["cargo", "test"]"#,
    command
);

value!(
    Commands(Pipeline),
    {
        "type": "array",
        "minItems": 1,
        "items": { "type": ["string", "array"], "minLength": 1, "minItems": 1, "items": { "type": "string" } },
    },
    "a list of commands",
    r#"[["llm"], ["jq", "-r", ".text"]]"#,
    |value| value.as_array().filter(|all| !all.is_empty())?.iter().map(command).collect::<Option<_>>().map(Pipeline)
);

fn command(value: &Value) -> Option<Vec<String>> {
    let words: Vec<String> = match value.as_str() {
        Some(line) if !line.trim().is_empty() => Pipeline::shell(line).0.concat(),
        _ => value.clone().try_into().ok()?,
    };
    (!words.first()?.trim().is_empty()).then_some(words)
}
