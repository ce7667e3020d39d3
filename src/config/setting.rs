//! Reads TOML into typed tables. Not through serde: keys ignore case, and every value knows its file and line.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::model::Refusal;

/// Something that a key can hold.
pub trait Setting: Sized {
    fn read(node: &Node) -> Result<Self, Refusal>;

    /// Takes in what a later layer says.
    fn merge(&mut self, later: Self) {
        *self = later;
    }
}

pub fn parse<T: Setting>(name: &str, text: &str) -> Result<T, Refusal> {
    let source = Source { name, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
    let table = DeTable::parse(text).map_err(|error| {
        let start = error.span().map(|span| span.start);
        let place = start.map_or(name.to_owned(), |start| source.place(start));
        let message = error.message().replace('\n', "; ");
        let line = text.split('\n').nth(source.line_ends.partition_point(|&end| end < start.unwrap_or(0)));
        Refusal::new(format!("{place}: not valid TOML: {message}"), syntax_hint(line.unwrap_or_default()))
    })?;
    T::read(&Node { source: &source, key: String::new(), start: 0, value: &DeValue::Table(table.into_inner()) })
}

/// What is pasted from a web page or a chat looks right, so the parser's message alone would explain nothing.
fn syntax_hint(line: &str) -> &'static str {
    if line.trim_start().starts_with("```") {
        "remove the lines of backticks, which belong to Markdown"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "that line has a no-break space or another unusual one; type plain spaces instead"
    } else if line.contains(['“', '”', '‘', '’']) {
        "that line has curly quotes; text goes between straight ones"
    } else {
        "correct that line; text goes between quotes"
    }
}

struct Source<'a> {
    name: &'a str,
    line_ends: Vec<usize>,
}

impl Source<'_> {
    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.line_ends.partition_point(|end| *end < offset) + 1)
    }
}

/// A value in a file.
pub struct Node<'a> {
    source: &'a Source<'a>,
    /// The keys that lead to it, joined by dots.
    pub key: String,
    start: usize,
    pub value: &'a DeValue<'a>,
}

impl<'a> Node<'a> {
    /// `file:line`
    pub fn place(&self) -> String {
        self.source.place(self.start)
    }

    /// Refuses this value. `fault` follows the name of its key.
    pub fn refuse(&self, fault: impl AsRef<str>, hint: impl Into<String>) -> Refusal {
        Refusal::new(format!("{}: `{}` {}", self.place(), self.key, fault.as_ref()), hint)
    }

    pub fn expected(&self, what: &str, example: &str) -> Refusal {
        let found = match self.value {
            DeValue::String(text) => format!("{:?}", excerpt(text)),
            DeValue::Integer(number) => excerpt(&number.to_string()),
            DeValue::Float(number) => excerpt(number.as_str()),
            DeValue::Boolean(value) => value.to_string(),
            DeValue::Datetime(_) => "a date".to_owned(),
            DeValue::Array(items) if items.is_empty() => "an empty list".to_owned(),
            DeValue::Array(_) => "a list".to_owned(),
            DeValue::Table(_) => "a table".to_owned(),
        };
        self.refuse(format!("must be {what}, not {found}"), format!("write it like this: {example}"))
    }

    /// The items, if this is a list.
    pub fn items(&self) -> Option<Vec<Node<'a>>> {
        let item = |item: &'a Spanned<DeValue<'a>>| Node {
            source: self.source,
            key: self.key.clone(),
            start: item.span().start,
            value: item.get_ref(),
        };
        Some(self.value.as_array()?.iter().map(item).collect())
    }

    /// A table's keys as they were written, with their values. Two that `fold` makes one are refused if they clash.
    pub fn entries(&self, fold: fn(&str) -> String) -> Result<Vec<(&'a str, Node<'a>)>, Refusal> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a table", &format!("[{}]", self.key)))?;
        let dot = if self.key.is_empty() { "" } else { "." };
        let mut entries: Vec<_> = (table.iter())
            .map(|(name, value)| {
                let key = format!("{}{dot}{}", self.key, excerpt(name.get_ref()).escape_debug());
                let node = Node { source: self.source, key, start: name.span().start, value: value.get_ref() };
                (&**name.get_ref(), node)
            })
            .collect();
        entries.sort_by_key(|(_, node)| node.start);
        let mut seen = HashMap::new();
        for (name, node) in &entries {
            if let Some(first) = seen.insert(fold(name), node).filter(|first| !add_up(first.value, node.value)) {
                let fault = format!("repeats `{}` of {}", first.key, first.place());
                return Err(node.refuse(fault, "keep one of them: letter case does not tell keys apart"));
            }
        }
        Ok(entries)
    }

    /// The entries of a table with fixed keys, each under its clean spelling.
    pub fn fields(&self, known: &[&'static str]) -> Result<Vec<(&'static str, Node<'a>)>, Refusal> {
        let fold = |key: &str| key.to_ascii_lowercase().replace('-', "_");
        let field = |(key, node): (&str, Node<'a>)| match known.iter().find(|known| **known == fold(key)) {
            Some(known) => Ok((*known, node)),
            None => {
                let nearest = nearest(key, known.iter().copied()).unwrap_or_default();
                let cause = format!("{}: unknown key `{}`; the nearest is `{nearest}`", node.place(), node.key);
                let hint = match super::file::home_of(&fold(key)) {
                    Some(home) => format!("move it under {home}; the keys here are {}", known.join(", ")),
                    None => format!("correct or remove it; the keys here are {}", known.join(", ")),
                };
                Err(Refusal::new(cause, hint))
            }
        };
        self.entries(fold)?.into_iter().map(field).collect()
    }
}

/// Whether two spellings of a key hold different things, as `[reviewer.a]` and `[Reviewer.b]` do.
fn add_up(first: &DeValue, second: &DeValue) -> bool {
    match (first, second) {
        (DeValue::Table(first), DeValue::Table(second)) => {
            let mut names = HashSet::new();
            let mut entries = first.iter().chain(second.iter());
            entries.all(|(name, value)| value.get_ref().is_table() && names.insert(name.get_ref().to_ascii_lowercase()))
                && !first.is_empty()
                && !second.is_empty()
        }
        (DeValue::Array(first), DeValue::Array(second)) => {
            [first, second].iter().all(|rows| rows.first().is_some_and(|row| row.get_ref().is_table()))
        }
        _ => false,
    }
}

pub fn merge_key<T: Setting>(earlier: &mut Option<T>, later: Option<T>) {
    match (earlier, later) {
        (Some(earlier), Some(later)) => earlier.merge(later),
        (earlier @ None, later) => *earlier = later,
        (Some(_), None) => {}
    }
}

/// Enough of a user's text to find it by.
pub fn excerpt(text: &str) -> String {
    text.char_indices().nth(70).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

pub fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = excerpt(word).to_ascii_lowercase();
    let likeness = |known: &str| strsim::jaro_winkler(&word, &known.to_ascii_lowercase());
    known.min_by(|a, b| likeness(b).total_cmp(&likeness(a)))
}

/// Declares a table whose keys are all optional and merge one by one.
///
/// `checked by` names a function for the rules between its keys; `replacing by`, one that drops what a later table
/// makes void.
macro_rules! table {
    (
        $(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* $key:ident: $type:ty,)+ }
        $(checked by $check:path;)? $(replacing by $replace:path;)?
    ) => {
        #[derive(Debug, Clone, Default, PartialEq, schemars::JsonSchema)]
        $(#[$meta])*
        #[schemars(deny_unknown_fields)]
        pub struct $name {
            $($(#[$doc])* pub $key: Option<$type>,)+
        }

        impl $name {
            pub fn keys() -> Vec<&'static str> {
                vec![$(stringify!($key).trim_start_matches("r#")),+]
            }
        }

        impl Setting for $name {
            fn read(node: &Node) -> Result<Self, Refusal> {
                let mut table = Self::default();
                for (key, value) in node.fields(&Self::keys())? {
                    $(if key == stringify!($key).trim_start_matches("r#") {
                        $crate::config::setting::merge_key(&mut table.$key, Some(Setting::read(&value)?));
                    })+
                }
                $($check(&table, node)?;)?
                Ok(table)
            }

            fn merge(&mut self, later: Self) {
                $($replace(self, &later);)?
                $($crate::config::setting::merge_key(&mut self.$key, later.$key);)+
            }
        }
    };
}
pub(super) use table;

/// A value with its `file:line`, for faults that show only once all layers are known.
#[derive(Debug, Clone, PartialEq)]
pub struct Placed<T> {
    pub value: T,
    pub place: String,
}

impl<T: Setting> Setting for Placed<T> {
    fn read(node: &Node) -> Result<Self, Refusal> {
        Ok(Self { value: T::read(node)?, place: node.place() })
    }
}

impl<T: JsonSchema> JsonSchema for Placed<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
