//! The kinds of value that keys hold, each with its own rule.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use toml::de::DeValue;

use super::setting::{Node, Setting, excerpt};
use super::{AgentKind, Pipeline};
use crate::model::{CandidateMode, Paths, Refusal, ReplyForm, Rereview, Severity};

/// Declares a value with a rule of its own, and its JSON Schema.
macro_rules! value {
    ($(#[$doc:meta])* $name:ident($type:ty), $schema:tt) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $name(pub $type);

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

macro_rules! word_settings {
    ($($type:ty),+) => {$(
        impl Setting for $type {
            fn read(node: &Node) -> Result<Self, Refusal> {
                node.value.as_str().unwrap_or_default().trim().parse().map_err(|words: String| {
                    let words = words.trim_start_matches("expected one of: ");
                    let first = words.split(',').next().unwrap_or_default();
                    node.expected(&format!("one of {words}"), &format!("{first:?}"))
                })
            }
        }
    )+};
}
word_settings!(AgentKind, CandidateMode, ReplyForm, Rereview, Severity);

impl Setting for bool {
    fn read(node: &Node) -> Result<Self, Refusal> {
        node.value.as_bool().ok_or_else(|| node.expected("true or false", "true, without quotes"))
    }
}

impl Setting for String {
    fn read(node: &Node) -> Result<Self, Refusal> {
        let text = node.value.as_str().filter(|text| !text.contains('\0'));
        text.map(str::to_owned).ok_or_else(|| node.expected("text", "\"text\""))
    }
}

impl Setting for Vec<String> {
    fn read(node: &Node) -> Result<Self, Refusal> {
        node.items().ok_or_else(|| node.expected("a list", r#"["one", "two"]"#))?.iter().map(String::read).collect()
    }
}

/// A list, or its only item.
#[derive(Debug, Clone, PartialEq)]
pub struct List<T>(pub Vec<T>);

impl<T: Setting> Setting for List<T> {
    fn read(node: &Node) -> Result<Self, Refusal> {
        match node.items() {
            Some(items) => items.iter().map(T::read).collect::<Result<_, _>>().map(Self),
            None => Ok(Self(vec![T::read(node)?])),
        }
    }
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("{}List", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [{ "type": "array", "items": item }, item] })
    }
}

/// The texts of a list that may be unset.
pub fn texts<T: AsRef<str>>(list: &Option<List<T>>) -> Vec<String> {
    list.iter().flat_map(|list| &list.0).map(|item| item.as_ref().to_owned()).collect()
}

macro_rules! as_text {
    ($($type:ty),+) => {$(
        impl AsRef<str> for $type {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }
    )+};
}
as_text!(Word, Glob, BranchGlob);

/// More than anyone means, and far from overflowing when grants are added to it.
pub const MAX_COUNT: u32 = 1_000_000;

fn integer(node: &Node) -> Option<u64> {
    node.value.as_integer().and_then(|number| u64::from_str_radix(number.as_str(), number.radix()).ok())
}

value!(Count(u32), { "type": "integer", "minimum": 1, "maximum": MAX_COUNT });

impl Setting for Count {
    fn read(node: &Node) -> Result<Self, Refusal> {
        let count = integer(node).and_then(|count| u32::try_from(count).ok());
        let count = count.filter(|count| (1..=MAX_COUNT).contains(count));
        count.map(Self).ok_or_else(|| node.expected(&format!("a whole number from 1 to {MAX_COUNT}"), "3"))
    }
}

value!(Size(usize), { "type": ["integer", "string"], "minimum": 1, "examples": ["200 KB"] });

impl Setting for Size {
    fn read(node: &Node) -> Result<Self, Refusal> {
        let with_unit = |text: &str| {
            let text = text.trim().to_ascii_lowercase();
            let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
            let unit: u64 = match unit.trim() {
                "" | "b" => 1,
                "k" | "kb" | "kib" => 1 << 10,
                "m" | "mb" | "mib" => 1 << 20,
                _ => return None,
            };
            number.parse::<u64>().ok()?.checked_mul(unit)
        };
        let bytes = integer(node).or_else(|| with_unit(node.value.as_str()?));
        let bytes = bytes.filter(|bytes| (1..=1 << 30).contains(bytes)).and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or_else(|| node.expected("a size from 1 byte to 1024 MB", "\"200 KB\""))
    }
}

value!(Timeout(Duration), { "type": "string", "examples": ["90s", "10m", "1h 30m"] });

impl Setting for Timeout {
    fn read(node: &Node) -> Result<Self, Refusal> {
        const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);
        // In lower case, for `10M` would be ten months.
        let time = node.value.as_str().and_then(|text| humantime::parse_duration(&text.to_lowercase()).ok());
        let time = time.filter(|time| !time.is_zero() && *time <= LONGEST);
        time.map(Self).ok_or_else(|| node.expected("a time with its unit, over zero and up to 30 days", "\"10m\""))
    }
}

value!(
    /// A name, a revision, a model or an effort: something that becomes one argument of a program.
    Word(String),
    { "type": "string", "pattern": "^[^-\\s]\\S*$" }
);

impl Setting for Word {
    fn read(node: &Node) -> Result<Self, Refusal> {
        let word = node.value.as_str().map(str::trim).filter(|word| {
            !word.is_empty() && !word.starts_with('-') && !word.contains(|c: char| c.is_whitespace() || c.is_control())
        });
        word.map(|word| Self(word.to_owned())).ok_or_else(|| {
            node.expected("one word that does not start with `-`", r#""word", or ["one", "two"] for a list"#)
        })
    }
}

value!(Model(String), { "type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9_.:/@+\\[\\]-]*$" });

impl Model {
    /// Whether this can only be a model's name to an agent: never a flag, a setting or a command.
    pub fn is_valid(name: &str) -> bool {
        name.len() <= 256
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@+[]".contains(c))
    }
}

impl Setting for Model {
    fn read(node: &Node) -> Result<Self, Refusal> {
        let name = node.value.as_str().map(str::trim).filter(|name| Self::is_valid(name));
        name.map(|name| Self(name.to_owned())).ok_or_else(|| node.expected("the name of a model", "\"opus\""))
    }
}

value!(Glob(String), { "type": "string", "minLength": 1 });

fn pattern(node: &Node, example: &str) -> Result<String, Refusal> {
    let pattern = node.value.as_str().filter(|text| !text.trim_start_matches('!').trim().is_empty());
    let pattern = pattern.ok_or_else(|| node.expected("a pattern", example))?;
    match Paths::fault(pattern) {
        Some(fault) => Err(node.refuse(
            format!("has the bad pattern {:?}: {fault}", excerpt(pattern)),
            format!("write it like this: {example}"),
        )),
        None => Ok(pattern.to_owned()),
    }
}

impl Setting for Glob {
    fn read(node: &Node) -> Result<Self, Refusal> {
        let pattern = pattern(node, r#"["src/**", "*.md"]"#)?;
        // It would match nothing, and so skip a check in silence.
        if pattern.starts_with('!') {
            return Err(node.refuse("cannot leave paths out with `!`", "list the paths that it should match"));
        }
        Ok(Self(pattern))
    }
}

value!(BranchGlob(String), { "type": "string", "minLength": 1 });

impl Setting for BranchGlob {
    fn read(node: &Node) -> Result<Self, Refusal> {
        const EXAMPLE: &str = r#"["main", "release/*"]"#;
        let pattern = pattern(node, EXAMPLE)?;
        // No branch has a space in its name, so "main, dev" would leave both ungated.
        if pattern.contains(char::is_whitespace) {
            return Err(node.expected("a pattern without spaces", EXAMPLE));
        }
        Ok(Self(pattern))
    }
}

value!(
    /// A program with its arguments, or a line for the shell.
    Command(Vec<String>),
    { "type": ["string", "array"], "minLength": 1, "minItems": 1, "items": { "type": "string" } }
);

impl Setting for Command {
    fn read(node: &Node) -> Result<Self, Refusal> {
        let words = match node.value {
            DeValue::String(line) if !line.trim().is_empty() => Pipeline::shell(&String::read(node)?).0.concat(),
            DeValue::Array(_) => Vec::read(node)?,
            _ => Vec::new(),
        };
        match words.first() {
            Some(program) if !program.trim().is_empty() => Ok(Self(words)),
            Some(_) => Err(node.refuse("names no program", r#"write it like this: ["cargo", "test"]"#)),
            None => Err(node.expected("a command", r#""cargo test" or ["cargo", "test"]"#)),
        }
    }
}

value!(Commands(Pipeline), {
    "type": "array",
    "minItems": 1,
    "items": { "type": ["string", "array"], "minLength": 1, "minItems": 1, "items": { "type": "string" } },
});

impl Setting for Commands {
    fn read(node: &Node) -> Result<Self, Refusal> {
        let items = node.items().filter(|items| !items.is_empty());
        let items = items.ok_or_else(|| node.expected("a list of commands", r#"[["llm"], ["jq", "-r", ".text"]]"#))?;
        let commands = items.iter().map(|item| Ok(Command::read(item)?.0)).collect::<Result<_, Refusal>>()?;
        Ok(Self(Pipeline(commands)))
    }
}
