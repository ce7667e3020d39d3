//! The hidden lines by which a later `post`, from any clone, knows its comments.
//!
//! A marker is an HTML comment that fills a line, such as `<!-- review-loop finding 3f2a:0 -->`. Others' text is
//! escaped and cannot hold one, and a reply that quotes a comment does not start with one.

use crate::string_enum::string_enum;

const OPENING: &str = "<!-- review-loop ";
const CLOSING: &str = " -->";

string_enum! {
    pub enum Kind {
        /// Starts the summary. Its words are the head, and whether that was verified.
        Summary = "summary",
        /// Starts the part of the summary that tells of a loop. Its words are the loop, and how many events it had.
        Loop = "loop",
        /// Starts a comment. Its words are the names of the findings in it.
        Finding = "finding",
        /// Starts the link to a finding's line, at the end of a comment that is not at that line.
        Link = "link",
    }
}

pub fn marked(kind: Kind, words: &[String], text: &str) -> String {
    let safe = |word: &String| format!(" {}", word.replace(|c: char| !c.is_ascii_alphanumeric() && c != ':', "_"));
    format!("{OPENING}{kind}{}{CLOSING}\n\n{}", words.iter().map(safe).collect::<String>(), text.trim())
}

/// The words of the marker that a text starts with, if it is of this kind.
pub fn words(kind: Kind, text: &str) -> Option<Vec<&str>> {
    let mut words = text.lines().next()?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?.split(' ');
    (words.next()? == kind.to_string()).then(|| words.collect())
}

pub fn is_marked(text: &str) -> bool {
    text.starts_with(OPENING)
}

/// The text before a marker of this kind, and from it on.
pub fn split_at(kind: Kind, text: &str) -> (&str, &str) {
    let (before, from) = text.split_at(text.find(&format!("\n{OPENING}{kind} ")).unwrap_or(text.len()));
    (before.trim(), from.trim())
}

pub fn joined(first: &str, second: &str) -> String {
    format!("{first}\n\n{second}").trim().to_owned()
}

pub fn with_link(body: &str, url: &str) -> String {
    joined(body, &marked(Kind::Link, &[], url))
}
