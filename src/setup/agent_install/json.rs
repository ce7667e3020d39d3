//! Adds to and removes from the lists of a JSON settings file, and leaves every other byte as it is.
//!
//! An item is spliced in after the last one, and removing it cuts out that same text.

use std::ops::Range;

use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Deserializer, Value, json};

const BOM: char = '\u{feff}';

/// Text that holds one JSON object.
pub struct Settings {
    text: String,
}

/// A key with its value, or an item of a list.
struct Member {
    start: usize,
    key: Option<String>,
    value: Range<usize>,
}

/// An error is worded to follow the file's name.
impl Settings {
    pub fn parse(text: &str) -> Result<Self, String> {
        match text.trim_start_matches(BOM) {
            blank if blank.trim().is_empty() => Ok(Self { text: "{}\n".to_owned() }),
            json => match serde_json::from_str::<Value>(json) {
                Ok(value) if value.is_object() => Ok(Self { text: text.to_owned() }),
                Ok(_) => Err("is not a JSON object".to_owned()),
                Err(error) => Err(format!("is not valid JSON: {error}")),
            },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.members(&self.root()).is_empty()
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// The value that these keys, or indexes of lists, lead to. Null if there is none.
    pub fn get(&self, path: &[&str]) -> Value {
        self.find(path).and_then(|span| serde_json::from_str(&self.text[span]).ok()).unwrap_or_default()
    }

    /// Adds `item` to the list at `path`, and makes what is missing on the way.
    pub fn push(&mut self, path: &[&str], item: Value) -> Result<(), String> {
        let mut span = self.root();
        for (depth, key) in path.iter().enumerate() {
            let Some(found) = self.find(&path[..=depth]) else {
                let value = path[depth + 1..].iter().rev().fold(json!([item]), |inner, key| json!({ *key: inner }));
                self.append(span, Some(key), &value);
                return Ok(());
            };
            let (opening, kind) = if depth + 1 == path.len() { ('[', "a list") } else { ('{', "an object") };
            if !self.text[found.clone()].starts_with(opening) {
                return Err(format!("has a `{}` that is not {kind}", path[..=depth].join(".")));
            }
            span = found;
        }
        self.append(span, None, &item);
        Ok(())
    }

    /// Removes the value at `path`, and with it each list or object that then holds nothing.
    pub fn remove(&mut self, path: &[&str]) {
        let Some((name, parent)) = path.split_last() else { return };
        let Some(span) = self.find(parent) else { return };
        let members = self.members(&span);
        let Some(at) = position(&members, name) else { return };
        let cut = match (at, &members[..]) {
            (_, [_]) if !parent.is_empty() => return self.remove(parent),
            (_, [_]) => span.start + 1..span.end - 1,
            (0, _) => members[0].start..members[1].start,
            (_, _) => members[at - 1].value.end..members[at].value.end,
        };
        self.text.replace_range(cut, "");
    }

    fn append(&mut self, container: Range<usize>, key: Option<&str>, value: &Value) {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let (unit, members) = (self.indent_unit(), self.members(&container));
        let line_of = |at| format!("{newline}{}", self.indent_at(at));
        // Without a line to start, the container is on one line, and stays so.
        let (place, before, line, after) = match members.last() {
            None => {
                let outer = line_of(container.start);
                let inner = format!("{outer}{unit}");
                (container.start + 1..container.end - 1, inner.clone(), Some(inner), outer)
            }
            Some(last) => {
                let gap = &self.text[self.text[..last.start].trim_end().len()..last.start];
                let line = gap.contains('\n').then(|| line_of(last.start));
                (last.value.end..last.value.end, format!(",{}", line.as_deref().unwrap_or(gap)), line, String::new())
            }
        };
        let label = key.map(|key| format!("{}: ", json!(key))).unwrap_or_default();
        let value = line.map_or_else(|| value.to_string(), |line| pretty(value, &unit).replace('\n', &line));
        self.text.replace_range(place, &format!("{before}{label}{value}{after}"));
    }

    fn root(&self) -> Range<usize> {
        self.text.find('{').unwrap_or(0)..self.text.trim_end().len()
    }

    fn find(&self, path: &[&str]) -> Option<Range<usize>> {
        path.iter().try_fold(self.root(), |span, name| {
            let mut members = self.members(&span);
            Some(members.swap_remove(position(&members, name)?).value)
        })
    }

    fn members(&self, container: &Range<usize>) -> Vec<Member> {
        let is_object = match self.text.as_bytes()[container.start] {
            b'{' => true,
            b'[' => false,
            _ => return Vec::new(),
        };
        // The text is valid, so this fails only at the closing bracket.
        let next = |from: usize| {
            let rest = self.text[from..].trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
            let (start, mut values) = (self.text.len() - rest.len(), Deserializer::from_str(rest).into_iter::<Value>());
            Some((values.next()?.ok()?, start..start + values.byte_offset()))
        };
        let (mut members, mut at) = (Vec::new(), container.start + 1);
        while let Some((first, span)) = next(at) {
            let key = first.as_str().filter(|_| is_object).map(str::to_owned);
            let value = if is_object { next(span.end).map_or(span.clone(), |(_, value)| value) } else { span.clone() };
            at = value.end;
            members.push(Member { start: span.start, key, value });
        }
        members
    }

    /// The white space that starts the line of this offset.
    fn indent_at(&self, at: usize) -> &str {
        let line = &self.text[self.text[..at].rfind('\n').map_or(0, |end| end + 1)..at];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    fn indent_unit(&self) -> String {
        let first = self.members(&self.root()).first().map(|member| self.indent_at(member.start));
        first.filter(|indent| !indent.is_empty()).unwrap_or("  ").to_owned()
    }
}

/// Of two equal keys, agents read the last.
fn position(members: &[Member], name: &str) -> Option<usize> {
    let is_named = |(at, member): (usize, &Member)| member.key.clone().unwrap_or_else(|| at.to_string()) == name;
    members.iter().enumerate().rposition(is_named)
}

fn pretty(value: &Value, unit: &str) -> String {
    let mut writer = serde_json::Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(unit.as_bytes()));
    value.serialize(&mut writer).expect("a value can be written to memory");
    String::from_utf8_lossy(&writer.into_inner()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn any_value(rng: &mut fastrand::Rng, depth: u32) -> Value {
        match rng.u32(0..if depth == 0 { 3 } else { 5 }) {
            0 => json!(rng.i32(..)),
            1 => json!(["a, ]", "é\"}", "\\", ":", "\r\n"][rng.usize(..5)]),
            2 => json!([Some(true), None][rng.usize(..2)]),
            3 => (0..rng.u32(..3)).map(|_| any_value(rng, depth - 1)).collect(),
            _ => (0..rng.u32(..3)).map(|n| (format!("k{n}"), any_value(rng, depth - 1))).collect(),
        }
    }

    #[test]
    fn a_push_adds_just_its_item_and_removing_it_restores_every_byte() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let mut value = match rng.u32(..4) {
                0 => json!({}),
                1 => json!({"z": any_value(&mut rng, 3)}),
                2 => json!({"a": {"c": any_value(&mut rng, 2)}, "z": any_value(&mut rng, 2)}),
                _ => json!({"z": 1, "a": {"b": [any_value(&mut rng, 2), any_value(&mut rng, 2)], "c": 2}}),
            };
            let body = [None, Some(" "), Some("\t"), Some("    ")][rng.usize(..4)]
                .map_or_else(|| value.to_string(), |unit| pretty(&value, unit));
            let text = format!("{}{body}{}", ["", "\u{feff}", "\n"][rng.usize(..3)], ["", "\n"][rng.usize(..2)])
                .replace('\n', ["\n", "\r\n"][rng.usize(..2)]);

            let (mut settings, item) = (Settings::parse(&text).unwrap(), any_value(&mut rng, 2));
            settings.push(&["a", "b"], item.clone()).unwrap();
            let mut list = value["a"]["b"].as_array().cloned().unwrap_or_default();
            let at = list.len().to_string();
            list.push(item);
            value["a"]["b"] = list.into();
            assert_eq!(serde_json::from_str::<Value>(settings.text.trim_start_matches(BOM)).unwrap(), value);
            settings.remove(&["a", "b", &at]);
            assert_eq!(settings.text, text);
        }
    }

    #[test]
    fn of_two_equal_keys_the_one_that_counts_is_edited() {
        let mut settings = Settings::parse(r#"{"a": [1], "a": [2, 3]}"#).unwrap();
        settings.push(&["a"], json!(4)).unwrap();
        settings.remove(&["a", "0"]);
        assert_eq!(settings.text, r#"{"a": [1], "a": [3, 4]}"#);
    }
}
