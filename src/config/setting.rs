//! Reads a TOML file in three steps: its keys are put in their clean spelling, serde reads the values, and the rules
//! between keys are checked. An error in any step names the file and the line.

use std::collections::HashSet;
use std::ops::Range;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::error::UserError;
use crate::hint::Hint;

/// Something that a key can hold.
pub trait Setting: DeserializeOwned {
    const SHAPE: Shape;

    /// Checks what serde cannot, once the file is read.
    fn check(&mut self, _key: &Key) -> Result<(), UserError> {
        Ok(())
    }

    /// Takes in what a later layer says.
    fn merge(&mut self, later: Self) {
        *self = later;
    }
}

/// How a setting is written.
pub enum Shape {
    /// A value. If serde refuses it, the error says what it `must_be`.
    Value { must_be: &'static str, example: &'static str },
    /// One of a few words. The function gives its clean spelling, or the choices.
    Choice(fn(&str) -> Result<String, String>),
    /// A list, or its only item.
    List(&'static Shape),
    /// A table with these keys.
    Table(&'static [(&'static str, Shape)]),
    /// A table whose keys the user chooses.
    Named(&'static Shape),
}

impl Shape {
    pub fn keys(&self) -> &'static [(&'static str, Self)] {
        if let Self::Table(keys) = self { keys } else { &[] }
    }
}

/// Where a value stands in a file.
pub struct Key {
    /// The keys that lead to it, joined by dots.
    path: String,
    /// `file:line`
    pub place: String,
    shape: &'static Shape,
    value_span: Range<usize>,
    /// The start of the value, as it was written.
    found: String,
    /// A table's entries by their clean spelling in lower case, or a list's items by their offset.
    pub children: IndexMap<String, Key>,
}

impl Key {
    /// The key `name` of this table, or the table itself if it has none.
    pub fn child(&self, name: &str) -> &Self {
        self.children.get(&name.to_ascii_lowercase()).unwrap_or(self)
    }

    /// Refuses this value. `problem` follows the name of its key.
    pub fn refuse(&self, problem: impl AsRef<str>, hint: impl Into<Hint>) -> UserError {
        UserError::new(format!("{}: `{}` {}", self.place, self.path, problem.as_ref()), hint.into())
    }

    /// Refuses this value for not being what its shape asks for.
    fn invalid(&self) -> UserError {
        let Shape::Value { must_be, example } = self.shape else { return self.refuse("is not valid", "correct it") };
        self.refuse(format!("must be {must_be}, not {}", self.found), format!("write it like this: {example}"))
    }

    /// The innermost key whose value holds this offset.
    fn at(&self, offset: usize) -> Option<&Self> {
        let inner = self.children.values().find_map(|child| child.at(offset));
        inner.or(self.value_span.contains(&offset).then_some(self))
    }
}

pub fn parse<T: Setting>(name: &str, text: &str) -> Result<T, UserError> {
    let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
    let source = Source { name, text, line_ends, root: const { &T::SHAPE } };
    let start = |error: &toml::de::Error| error.span().map_or(0, |span| span.start);
    let invalid = |error: toml::de::Error| {
        let (place, line) = (source.place(start(&error)), text.split('\n').nth(source.lines_before(start(&error))));
        let cause = format!("{place}: not valid TOML: {}", error.message().replace('\n', "; "));
        UserError::new(cause, syntax_hint(line.unwrap_or_default()))
    };
    let mut root = Spanned::new(0..0, DeValue::Table(DeTable::parse(text).map_err(invalid)?.into_inner()));
    let key = source.normalize(&mut root, source.root, String::new(), 0)?;
    let mut setting = T::deserialize(ValueDeserializer::from(root))
        .map_err(|error| key.at(start(&error)).map_or_else(|| invalid(error), Key::invalid))?;
    setting.check(&key)?;
    Ok(setting)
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
    text: &'a str,
    line_ends: Vec<usize>,
    root: &'static Shape,
}

impl Source<'_> {
    fn lines_before(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset)
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.lines_before(offset) + 1)
    }

    /// Rewrites `value`, whose key starts at offset `at`, in the one spelling that serde knows.
    fn normalize(
        &self,
        value: &mut Spanned<DeValue>,
        shape: &'static Shape,
        path: String,
        at: usize,
    ) -> Result<Key, UserError> {
        let written = if value.get_ref().is_table() { "a table" } else { &self.text[value.span()] };
        let (value_span, found) = (value.span(), excerpt(written).replace('\n', " "));
        let mut key = Key { path, place: self.place(at), shape, value_span, found, children: IndexMap::new() };
        match (shape, value.get_mut()) {
            (Shape::Value { .. }, value) if has_nul(value) => return Err(key.invalid()),
            (Shape::Value { .. }, _) => {}
            (Shape::Choice(spell), word) => {
                let refuse = |choices| key.refuse(format!("cannot be {}; {choices}", key.found), "use one of those");
                *word = DeValue::String(spell(word.as_str().unwrap_or_default().trim()).map_err(refuse)?.into());
            }
            (Shape::List(shape), DeValue::Array(items)) => {
                for item in items.iter_mut() {
                    let at = item.span().start;
                    key.children.insert(at.to_string(), self.normalize(item, shape, key.path.clone(), at)?);
                }
            }
            (Shape::List(_), item) => {
                *item = DeValue::Array([Spanned::new(key.value_span, item.clone())].into_iter().collect());
                return self.normalize(value, shape, key.path, at);
            }
            (Shape::Table(_) | Shape::Named(_), DeValue::Table(table)) => self.normalize_table(table, &mut key)?,
            (Shape::Table(_) | Shape::Named(_), _) => {
                let hint = self.move_hint(&fold(&key.path)).unwrap_or(format!("write it like this: [{}]", key.path));
                return Err(key.refuse(format!("must be a table, not {}", key.found), hint));
            }
        }
        Ok(key)
    }

    fn normalize_table(&self, table: &mut DeTable, key: &mut Key) -> Result<(), UserError> {
        let mut entries: Vec<_> = std::mem::take(table).into_iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        for (written, mut value) in entries {
            let (at, written) = (written.span().start, written.into_inner());
            let dot = if key.path.is_empty() { "" } else { "." };
            let path = format!("{}{dot}{}", key.path, excerpt(&written).escape_debug());
            let (name, shape) = match key.shape {
                Shape::Named(shape) => (&*written, *shape),
                shape => (shape.keys().iter().find(|(name, _)| *name == fold(&written)))
                    .map(|(name, shape)| (*name, shape))
                    .ok_or_else(|| self.unknown(&written, &path, at, shape))?,
            };
            let child = self.normalize(&mut value, shape, path, at)?;
            let Some((index, _, first)) = key.children.get_full_mut(&name.to_ascii_lowercase()) else {
                key.children.insert(name.to_ascii_lowercase(), child);
                table.insert(Spanned::new(at..at, name.to_owned().into()), value);
                continue;
            };
            if !table.iter_mut().nth(index).is_some_and(|(_, first)| add_up(first.get_mut(), value.into_inner())) {
                let problem = format!("repeats `{}` of {}", first.path, first.place);
                return Err(child.refuse(problem, "keep one of them: letter case does not tell keys apart"));
            }
            first.children.extend(child.children);
        }
        Ok(())
    }

    fn unknown(&self, written: &str, path: &str, at: usize, table: &Shape) -> UserError {
        let known: Vec<_> = table.keys().iter().map(|(name, _)| *name).collect();
        let nearest = nearest(written, known.iter().copied()).unwrap_or_default();
        let advice = self.move_hint(&fold(written)).unwrap_or("correct or remove it".to_owned());
        UserError::new(
            format!("{}: unknown key `{path}`; the nearest is `{nearest}`", self.place(at)),
            format!("{advice}; the keys here are {}", known.join(", ")),
        )
    }

    /// For a key that belongs in another table.
    fn move_hint(&self, key: &str) -> Option<String> {
        self.root.keys().iter().find_map(|(name, shape)| {
            let (header, table) = match shape {
                Shape::Named(table) => (format!("[{name}.NAME]"), *table),
                Shape::List(table) => (format!("[[{name}]]"), *table),
                Shape::Table(_) | Shape::Value { .. } | Shape::Choice(_) => (format!("[{name}]"), shape),
            };
            table.keys().iter().any(|(own, _)| *own == key).then(|| format!("move it under {header}"))
        })
    }
}

fn fold(key: &str) -> String {
    key.to_ascii_lowercase().replace('-', "_")
}

/// Joins two spellings of a key if they hold different things, as `[reviewer.a]` and `[Reviewer.b]` do.
fn add_up<'a>(first: &mut DeValue<'a>, second: DeValue<'a>) -> bool {
    match (first, second) {
        (DeValue::Table(first), DeValue::Table(second)) if !first.is_empty() && !second.is_empty() => {
            let mut names = HashSet::new();
            let differ = (first.iter().chain(&second))
                .all(|(name, value)| value.get_ref().is_table() && names.insert(name.get_ref().to_ascii_lowercase()));
            first.extend(second);
            differ
        }
        (DeValue::Array(first), DeValue::Array(second)) => {
            let are_rows =
                [&*first, &second].iter().all(|rows| rows.first().is_some_and(|row| row.get_ref().is_table()));
            second.into_iter().for_each(|row| first.push(row));
            are_rows
        }
        _ => false,
    }
}

/// No argument of a program can hold this character.
fn has_nul(value: &DeValue) -> bool {
    value.as_str().is_some_and(|text| text.contains('\0'))
        || value.as_array().is_some_and(|items| items.iter().any(|item| has_nul(item.get_ref())))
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

/// The key for a field, which may be a raw identifier such as `r#loop`.
pub const fn key_name(field: &str) -> &str {
    if let [b'r', b'#', ..] = field.as_bytes() { field.split_at(2).1 } else { field }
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
        #[derive(Debug, Clone, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$doc])* pub $key: Option<$type>,)+
        }

        impl Setting for $name {
            const SHAPE: Shape =
                Shape::Table(&[$(($crate::config::setting::key_name(stringify!($key)), <$type>::SHAPE)),+]);

            fn check(&mut self, key: &Key) -> Result<(), UserError> {
                $(if let Some(value) = &mut self.$key {
                    value.check(key.child($crate::config::setting::key_name(stringify!($key))))?;
                })+
                $($check(self, key)?;)?
                Ok(())
            }

            fn merge(&mut self, later: Self) {
                $($replace(self, &later);)?
                $($crate::config::setting::merge_key(&mut self.$key, later.$key);)+
            }
        }
    };
}
pub(super) use table;

// A value with its `file:line`, for errors that show only once all layers are known.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Placed<T> {
    pub value: T,
    #[serde(skip)]
    pub place: String,
}

impl<T: Setting> Setting for Placed<T> {
    const SHAPE: Shape = T::SHAPE;

    fn check(&mut self, key: &Key) -> Result<(), UserError> {
        self.place.clone_from(&key.place);
        self.value.check(key)
    }
}
