//! Tells the reviewer's own words from its thoughts and from the code that it quotes.

use super::text::{is_one_of, unquoted};
use super::{Unreadable, malformed};
use crate::util::markdown::Fences;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Prose,
    /// A line that opens or closes a fence.
    Fence,
    /// In a fence that may be only a wrapper for the reply.
    Wrapped,
    /// In a diff, a comment, or a fence of some programming language.
    Quoted,
}

/// Classifies the lines of a reply, one after another.
#[derive(Default)]
pub struct Layout {
    fences: Fences,
    /// The open fence may hold the reply itself, and not code.
    is_wrapper: bool,
    in_hunk: bool,
    in_comment: bool,
    has_begun: bool,
}

impl Layout {
    pub fn next(&mut self, line: &str) -> Kind {
        let trimmed = line.trim();
        let is_first = !self.has_begun;
        self.has_begun |= !trimmed.is_empty();
        self.in_hunk = line.starts_with("@@ ") || (self.in_hunk && line.starts_with([' ', '+', '-', '\\']));
        if self.in_hunk {
            return Kind::Quoted;
        }
        if self.fences.is_open() {
            let inside = if self.is_wrapper { Kind::Wrapped } else { Kind::Quoted };
            return self.fences.scan(line).map_or(inside, |_| Kind::Fence);
        }
        if self.in_comment || trimmed.starts_with("<!--") {
            self.in_comment = !trimmed.contains("-->");
            return Kind::Quoted;
        }
        let Some(language) = self.fences.scan(line) else { return Kind::Prose };
        self.is_wrapper = language.is_empty()
            || is_one_of(language, "text txt plain plaintext markdown md json jsonc review")
            || (is_first && !is_one_of(language, "diff patch"));
        Kind::Fence
    }
}

const THOUGHTS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
];

/// The reply without its `<think>` blocks. A tag inside a line or a fence is only being talked about.
pub fn without_thoughts(reply: &str) -> Result<String, Unreadable> {
    let lower = reply.to_ascii_lowercase();
    let mut layout = Layout::default();
    let mut out = String::with_capacity(reply.len());
    let mut at = 0;
    while at < reply.len() {
        let rest = lower[at..].trim_start_matches([' ', '\t']);
        if let Some((_, close)) = THOUGHTS.iter().find(|(open, _)| !layout.fences.is_open() && rest.starts_with(open)) {
            let Some(end) = lower[at..].find(close) else {
                return malformed("the reply was cut off in the middle of a thought");
            };
            at += end + close.len();
            continue;
        }
        let end = reply[at..].find('\n').map_or(reply.len(), |end| at + end + 1);
        layout.next(&reply[at..end]);
        out.push_str(&reply[at..end]);
        at = end;
    }
    // Some servers drop the opening tag.
    let last = out.trim_end().lines().next_back().map(unquoted).unwrap_or_default();
    if THOUGHTS.iter().any(|(_, close)| last.eq_ignore_ascii_case(close)) {
        return malformed("the reply ends with a thought and gives no answer");
    }
    Ok(out)
}

/// What follows the last line that closes a thought which no tag opened.
pub fn after_unopened_thought(reply: &str) -> Option<&str> {
    let mut layout = Layout::default();
    let (mut at, mut answer) = (0, None);
    for line in reply.split_inclusive('\n') {
        at += line.len();
        if layout.next(line) == Kind::Prose && THOUGHTS.iter().any(|(_, close)| line.trim().eq_ignore_ascii_case(close))
        {
            answer = Some(&reply[at..]);
        }
    }
    answer
}
