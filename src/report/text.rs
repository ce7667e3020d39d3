//! Small pieces of plain text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use unicode_width::UnicodeWidthStr;

use crate::util::markdown::words_and_spans;

/// A terminal would act on it, or it would reorder the text around it.
fn is_unsafe_to_print(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from a reviewer or another clone, with nothing left that a terminal would act on.
pub fn strip_controls(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_unsafe_to_print, "\u{fffd}")
}

/// The same, on one line.
pub fn one_line(text: &str) -> String {
    strip_controls(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The same for code, where it matters which character it was: `^[`, `^M`, `<U+202E>`.
pub fn escape_controls(text: &str) -> String {
    replace_controls(text, |c| match u8::try_from(c) {
        Ok(byte) if byte.is_ascii() => format!("^{}", char::from(byte ^ 0x40)),
        Ok(_) | Err(_) => format!("<U+{:04X}>", u32::from(c)),
    })
}

/// JSON that is safe to print. serde leaves the controls from DEL upwards as they are.
pub fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    Ok(replace_controls(&serde_json::to_string_pretty(value)?, |c| format!("\\u{:04x}", u32::from(c))) + "\n")
}

fn replace_controls(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_unsafe_to_print(c) { safe += &spell(c) } else { safe.push(c) });
    safe
}

/// A path as part of a URL.
pub fn url_path(path: &str) -> String {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(path, ENCODED).to_string()
}

/// Rows as aligned columns. A column that is empty throughout takes no room, and neither do colours and links.
pub fn table<C: ToString>(indent: &str, rows: &[Vec<C>]) -> String {
    table_lines(indent, rows).concat()
}

pub fn table_lines<C: ToString>(indent: &str, rows: &[Vec<C>]) -> Vec<String> {
    const WIDEST: usize = 60;
    let show = |cell: &C| {
        let text = cell.to_string().replace('\n', " ");
        let taken = columns(&text);
        (text, taken)
    };
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell| show(cell).1).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<C>| {
        let cells = row.iter().map(show).zip(&widths).filter(|(_, width)| **width > 0);
        let cells: Vec<String> =
            cells.map(|((text, taken), width)| text + &" ".repeat(WIDEST.min(*width).saturating_sub(taken))).collect();
        format!("{indent}{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// The room that a line takes on a terminal.
pub fn columns(line: &str) -> usize {
    anstream::adapter::strip_str(line.trim_end_matches('\n')).map(UnicodeWidthStr::width).sum()
}

/// Lines of at most `width` columns, the first after `start` and the others after `margin`. A span between backticks
/// stays whole, so that a command can be copied.
pub fn wrapped(start: &str, margin: &str, text: &str, width: usize) -> String {
    let (mut lines, mut taken) = (start.to_owned(), columns(start));
    for (index, word) in words_and_spans(text).enumerate() {
        if index > 0 && taken + 1 + columns(word) > width {
            lines.extend(["\n", margin]);
            taken = columns(margin);
        } else if index > 0 {
            lines.push(' ');
            taken += 1;
        }
        lines += word;
        taken += columns(word);
    }
    lines.trim_end().to_owned() + "\n"
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        Some(_) | None => items.concat(),
    }
}

/// `Ann`, of `Ann <ann@example.com>`.
pub fn person(by: &str) -> &str {
    by.split(" <").next().unwrap_or(by)
}

pub fn indented(indent: &str, text: &str) -> String {
    text.lines().map(|line| format!("{}\n", format!("{indent}{line}").trim_end())).collect::<Vec<_>>().concat()
}

pub fn seconds(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    if whole < 120 { format!("{whole} s") } else { format!("{} min {} s", whole / 60, whole % 60) }
}

pub fn tokens(count: u64) -> String {
    abbreviated(count) + " tokens"
}

pub fn abbreviated(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..1_000_000 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Model {
    Reported(String),
    Requested(String),
}

impl std::fmt::Display for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Reported(name) => f.write_str(name),
            Self::Requested(name) => write!(f, "{name} (requested)"),
        }
    }
}

impl serde::Serialize for Model {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What an agent reported, or else what it was asked to use.
pub fn model(reported: Option<&str>, requested: Option<&str>) -> Option<Model> {
    reported.map(|name| Model::Reported(name.into())).or_else(|| Some(Model::Requested(requested?.into())))
}
