//! Just enough Markdown to tell structure from code.
//!
//! Line by line, and looser than CommonMark on purpose. CommonMark takes a list that is indented too far for code, and
//! a bold line after a list for part of it. Either would drop a plan's criteria in silence.

use crate::error::{UserError, refuse};

/// The level of a line in bold that serves as a heading: below all real ones.
pub const BOLD: usize = 7;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Heading(usize),
    /// A heading's underline, or a rule.
    Rule,
    /// Fenced code or an HTML comment.
    Verbatim,
}

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    pub kind: Kind,
}

impl<'a> Line<'a> {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn indent(&self) -> usize {
        self.text.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
    }

    /// What follows the bullet or number, if this line starts a list item.
    pub fn item(&self) -> Option<&'a str> {
        after_marker(self.text).filter(|_| self.kind == Kind::Text)
    }
}

/// What follows a leading `1.`, `1)` or one of `bullets`.
pub fn strip_list_marker<'a>(line: &'a str, bullets: &[char]) -> Option<&'a str> {
    let line = line.trim_start();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    if after_digits.len() < line.len() { after_digits.strip_prefix(['.', ')']) } else { line.strip_prefix(bullets) }
}

fn after_marker(text: &str) -> Option<&str> {
    let rest = strip_list_marker(text.trim_end(), &['-', '*', '+', '•'])?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace) || rest.starts_with('[')).then(|| rest.trim_start())
}

/// Follows fenced code through a text, one line at a time.
#[derive(Default)]
pub struct Fences {
    /// The backticks or tildes of the fence that is open.
    open: Option<String>,
}

impl Fences {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// If this line opens or closes a fence, the language that it names, which may be empty.
    pub fn scan<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let line = line.trim();
        let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let (fence, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        self.open = match &self.open {
            Some(open) if info.is_empty() && fence.starts_with(open) => None,
            None if fence.len() >= 3 && !info.contains(mark) => Some(fence.to_owned()),
            Some(_) | None => return None,
        };
        Some(info.trim())
    }
}

/// Refuses a fence or comment that is never closed, for it would hide the rest of the file.
pub fn lines<'a>(name: &str, text: &'a str) -> Result<Vec<Line<'a>>, UserError> {
    let mut lines: Vec<Line> = Vec::new();
    let (mut fences, mut in_comment, mut opened_at) = (Fences::default(), false, 0);
    for (number, text) in (1..).zip(text.lines()) {
        let trimmed = text.trim();
        let mut line = Line { number, text, kind: Kind::Verbatim };
        if in_comment {
            in_comment = !trimmed.contains("-->");
        } else if fences.is_open() {
            fences.scan(text);
        } else if fences.scan(after_marker(text).unwrap_or(text)).is_some() {
            opened_at = number;
            if after_marker(text).is_some() {
                line.kind = Kind::Text;
            }
        } else if trimmed.starts_with("<!--") && (trimmed.ends_with("-->") || !trimmed.contains("-->")) {
            (in_comment, opened_at) = (!trimmed.ends_with("-->"), number);
        } else {
            line.kind = kind(&line);
            underline(&mut lines, &mut line);
        }
        lines.push(line);
    }
    if let Some(end) = fences.open.as_deref().or(in_comment.then_some("-->")) {
        refuse!("{name}:{opened_at}: this code block or comment is never closed", "close it with {end}");
    }
    Ok(lines)
}

fn kind(line: &Line) -> Kind {
    let text = line.text.trim();
    let title = text.trim_start_matches('#');
    let level = text.len() - title.len();
    let is_bold = |mark: &str| {
        let inner = text.trim_end_matches(':').strip_prefix(mark).and_then(|rest| rest.strip_suffix(mark));
        inner.is_some_and(|inner| !inner.contains(mark) && !inner.ends_with('.'))
    };
    let is_rule = |mark: char| text.matches(mark).count() >= 3 && text.chars().all(|c| c == mark || c == ' ');
    if ['-', '*', '_', '='].into_iter().any(is_rule) {
        Kind::Rule
    } else if (1..BOLD).contains(&level)
        && line.indent() < 4
        && (title.starts_with(char::is_whitespace) || (level > 1 && title.starts_with(char::is_alphabetic)))
    {
        Kind::Heading(level)
    } else if line.indent() < 2 && (is_bold("**") || is_bold("__")) {
        Kind::Heading(BOLD)
    } else {
        Kind::Text
    }
}

/// If `line` is `===` or `---`, turns the line above it into a heading.
fn underline(before: &mut [Line], line: &mut Line) {
    let mark = line.text.trim();
    let level = match mark.as_bytes() {
        [b'=', ..] if mark.bytes().all(|c| c == b'=') => 1,
        [b'-', b'-', ..] if mark.bytes().all(|c| c == b'-') => 2,
        _ => return,
    };
    let Some((title, earlier)) = before.split_last_mut() else { return };
    let stands_alone = earlier.last().is_none_or(|line| line.is_blank() || line.kind != Kind::Text);
    // Under a list item, dashes are a rule; but `2. Context` on its own is a numbered heading.
    let is_item = title
        .item()
        .is_some_and(|rest| rest.contains('[') || !stands_alone || !title.text.starts_with(char::is_numeric));
    if matches!(title.kind, Kind::Text | Kind::Heading(BOLD)) && !title.is_blank() && title.indent() < 2 && !is_item {
        (title.kind, line.kind) = (Kind::Heading(level), Kind::Rule);
    }
}

/// The text of the first span between backticks.
pub fn code_span(text: &str) -> Option<&str> {
    split_at_span(text).map(|(_, span, _)| span)
}

/// The words of a text. A span between backticks is never parted, whatever spaces it holds.
pub fn words_and_spans(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let mut end = 0;
        loop {
            end += rest[end..].find(|c: char| c == '`' || c.is_whitespace()).unwrap_or(rest.len() - end);
            if !rest[end..].starts_with('`') {
                break;
            }
            let after = split_at_span(&rest[end..]).map_or(rest[end..].trim_start_matches('`'), |(.., after)| after);
            end = rest.len() - after.len();
        }
        let word;
        (word, rest) = rest.split_at(end);
        Some(word).filter(|word| !word.is_empty())
    })
}

/// What is before the first span between backticks, in it, and after it.
pub fn split_at_span(text: &str) -> Option<(&str, &str, &str)> {
    let (before, from) = text.split_at(text.find('`')?);
    let inner = from.trim_start_matches('`');
    let ticks = from.len() - inner.len();
    let mut at = 0;
    loop {
        let start = at + inner[at..].find('`')?;
        at = inner.len() - inner[start..].trim_start_matches('`').len();
        if at - start == ticks {
            return Some((before, inner[..start].trim(), &inner[at..]));
        }
    }
}
