//! Takes terminal escapes and Markdown decoration off text.

use crate::util::markdown::strip_list_marker;

/// The text with `\n` line ends, and without terminal escapes, other controls or invisible characters.
pub fn clean(text: &str) -> String {
    let visible = |c: char| match c {
        '\t' => Some(c),
        '\u{feff}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => None,
        '\u{2010}' | '\u{2011}' => Some('-'),
        c if c.is_control() => None,
        c => Some(if c.is_whitespace() { ' ' } else { c }),
    };
    // Each line is stripped alone, so that an unfinished escape cannot swallow a finding on the next.
    let strip = |line: &str| anstream::adapter::strip_str(line).flat_map(str::chars).filter_map(visible).collect();
    let text = text.replace("\r\n", "\n");
    text.split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).map(strip).collect::<Vec<String>>().join("\n")
}

/// The start of a text on one line, for a message.
pub fn excerpt(text: &str) -> String {
    let start: String = text.trim().chars().take(200).collect();
    one_line(&clean(&start))
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Punctuation that parts a label from what follows it.
pub fn is_separator(c: char) -> bool {
    matches!(c, ':' | '：' | '-' | '–' | '—' | '|' | '→' | '·' | ',' | '=')
}

pub fn is_emphasis(c: char) -> bool {
    matches!(c, '*' | '_' | '`')
}

/// A picture that only decorates. Those that deny or question are meaning.
pub fn is_ornament(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f300}'..='\u{1faff}' | '\u{fe0f}' | '\u{200d}')
        && !is_denial(c)
}

pub fn is_denial(c: char) -> bool {
    "❌❎✗✘✖🚫⛔🛑👎❓❔🤔☐⬜".contains(c)
}

/// Without the spaces, bold and separators that stand between two parts of a line.
pub fn skip_gap(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || c == '*' || is_separator(c) || is_ornament(c))
}

/// What follows the bullet or number, if the line is an item of a list.
pub fn list_item(line: &str) -> Option<&str> {
    strip_list_marker(line, &['-', '*', '•', '◦', '●', '⏺', '–', '—']).filter(|rest| rest.starts_with([' ', '\t']))
}

/// The line without leading heading marks, bullets, numbers, bold and emoji.
pub fn strip_markdown(line: &str) -> &str {
    let mut rest = line.trim_end();
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '#' | '*') || is_ornament(c));
        match list_item(rest) {
            Some(item) => rest = item,
            None => return rest,
        }
    }
}

/// Also without the marks of a quote, diff, table or denial: these may not hide an objection.
pub fn unquoted(line: &str) -> &str {
    let mut rest = line;
    loop {
        rest = strip_markdown(rest);
        match rest.strip_prefix(|c| matches!(c, '>' | '+' | '-' | '|') || is_denial(c)).or(rest.strip_prefix("[ ]")) {
            Some(inner) => rest = inner,
            None => return rest,
        }
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether the word is one of a list that is parted by spaces, in any letter case.
pub fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

/// What follows `word`, if the text starts with that whole word in any letter case.
pub fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    (start.eq_ignore_ascii_case(word) && !rest.starts_with(char::is_alphanumeric)).then_some(rest)
}

/// The value of `Name: value`, with the name in bold or not.
pub fn labelled<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let value = after_word(text, name)?.trim_start_matches(['*', '_', ' ']).strip_prefix([':', '：'])?;
    Some(value.strip_prefix("__ ").unwrap_or(value).trim_start_matches('*').trim())
}

/// Whether the line carries on the sentence above it with a condition.
pub fn is_condition(line: &str) -> bool {
    words(line).next().is_some_and(|word| {
        is_one_of(word, "provided assuming conditional")
            || (word.starts_with(char::is_lowercase)
                && is_one_of(word, "if once unless when after only or but pending"))
    })
}

/// Whether the text is only a way to say "none".
pub fn is_nothing(text: &str) -> bool {
    const FILLER: &str = "none no nothing n a 0 found identified noted detected to report critical blocking material \
                          new issue issues finding findings blockers problems suggestions";
    words(text).next().is_some_and(|first| is_one_of(first, "none no nothing n 0"))
        && words(text).all(|word| is_one_of(word, FILLER))
}
