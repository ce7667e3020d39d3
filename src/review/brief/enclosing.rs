//! Names the function that a hunk's first edit is in.
//!
//! Git's default takes the nearest line above that starts in the first column, which for a method is its class, and its
//! better patterns need attributes, which a change could set. So indentation decides here, in any language.

use std::sync::LazyLock;

use regex::Regex;

use crate::git::Patch;
use crate::git::patch::Line;

const SHOWN_CHARS: usize = 100;

/// A keyword that declares, a function that is given a name, or a name with parameters that opens a block.
static DECLARES: LazyLock<Regex> = LazyLock::new(|| {
    let keyword = r"^([\w()]+ )*(fn|def|func|fun|function|sub|class|impl|trait|struct|enum|interface|mod|module)[ <*(]";
    let named = r"^(\w+ )*[\w.]+ = (async )?(function\b|\(.*=> \{$)";
    let method = r"^([\w<>\[\],*&:]+ )*[\w:~*]+(<.*>)?\([^()]*\)[^;()=]*\{$";
    Regex::new(&[keyword, named, method].join("|")).expect("the pattern is valid")
});
const CONTROL: [&str; 12] =
    ["if", "else", "for", "foreach", "while", "switch", "match", "catch", "return", "go", "defer", "await"];

/// For each hunk, the line of `source`, the new file, that declares what it edits.
pub fn of_hunks(patch: &Patch, source: &str) -> Vec<Option<String>> {
    let (mut lines, mut open) = ((1..).zip(source.lines()).peekable(), Vec::new());
    let name = |edit: Option<(u32, usize)>| {
        let (number, indent) = edit?;
        while let Some((_, line)) = lines.next_if(|(at, _)| *at < number) {
            enter(&mut open, line);
        }
        let mut around = open.iter().filter(|(depth, _)| *depth < indent).map(|(_, line)| *line);
        let found = around.clone().rfind(|line| declares(line)).or_else(|| around.next())?;
        Some(found.chars().filter(|c| !c.is_control()).take(SHOWN_CHARS).collect())
    };
    first_edits(patch).into_iter().map(name).collect()
}

/// For each hunk, the line of the new file at which it first edits more than blank lines, and how far that is indented.
fn first_edits(patch: &Patch) -> Vec<Option<(u32, usize)>> {
    let (mut edits, mut next) = (Vec::new(), 0);
    for line in patch.lines() {
        match line {
            Line::Hunk { new, .. } => {
                edits.push(None);
                next = new.start;
            }
            Line::Content { old, new, text } => {
                if let (Some(edit @ None), None) = (edits.last_mut(), old.and(new)) {
                    let indent = text.len() - text.trim_ascii_start().len();
                    *edit = (indent < text.len()).then_some((next, indent));
                }
                next = new.map_or(next, |new| new + 1);
            }
            Line::Header(_) | Line::NoNewline => {}
        }
    }
    edits
}

/// Keeps `open` as the lines that the next one may be nested in, outermost first.
fn enter<'a>(open: &mut Vec<(usize, &'a str)>, line: &'a str) {
    let (text, indent) = (line.trim(), line.len() - line.trim_ascii_start().len());
    // Comments, and the rest of a signature such as `) -> T {` or `where`, neither open nor close anything.
    let opens = text.starts_with(|c: char| c.is_alphabetic() || "_$@".contains(c)) && text != "where";
    let closes = text.starts_with('}') && !text.ends_with('{');
    if opens || closes {
        open.truncate(open.partition_point(|(depth, _)| *depth < indent));
    }
    open.extend(opens.then_some((indent, text)));
}

fn declares(line: &str) -> bool {
    let first = line.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    !CONTROL.contains(&first) && DECLARES.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::patch::{Item, Span};

    /// As if the line with `EDIT` had been added.
    fn around(source: &str) -> Option<String> {
        let (number, line) = (1..).zip(source.lines()).find(|(_, line)| line.contains("EDIT")).unwrap();
        let span = Span { start: number, length: 1 };
        let added = Item::Lines { old: None, new: Some(number), text: 0..line.len() };
        let items = vec![Item::Hunk { old: span, new: span }, added];
        of_hunks(&Patch { items, text: line.into(), ..Patch::default() }, source).remove(0)
    }

    #[test]
    fn the_innermost_declaration_is_named() {
        for (source, expected) in [
            ("class A:\n  def a(s):\n    pass\n  def b(s):\n    if x:\n      EDIT\n", "def b(s):"),
            ("class A:\n  def a(s):\n    pass\n  def EDIT(s):\n", "class A:"),
            (
                "impl A {\n  pub(crate) fn a(\n    x: u8,\n  ) -> u8\n  where\n    T: B,\n  {\n// no\n    EDIT\n",
                "pub(crate) fn a(",
            ),
            ("func (s *S) Run() {\n\tgo func() {\n\t\tif f(x) {\n\t\t\tEDIT\n", "func (s *S) Run() {"),
            (
                "class A {\n  async get(k: string): Promise<T> {\n    while (x) {\n      EDIT\n",
                "async get(k: string): Promise<T> {",
            ),
            ("class A {\n  run = async (a) => {\n    EDIT\n", "run = async (a) => {"),
            ("fn poll() {\n  match x {\n    Err(_) => {\n      EDIT\n", "fn poll() {"),
            ("int main(void)\n{\n  if (x) {\n    EDIT\n", "int main(void)"),
            ("jobs:\r\n  test:\r\n    EDIT\r\n", "jobs:"),
        ] {
            assert_eq!(around(source).as_deref(), Some(expected), "{source}");
        }
    }

    #[test]
    fn a_function_that_has_ended_is_not_named() {
        assert_eq!(around("def a():\n  pass\nEDIT\n"), None);
        assert_eq!(around("fn a() {\n}\n#[derive(\n  EDIT\n"), None);
    }
}
