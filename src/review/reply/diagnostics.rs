//! A linter's output as findings.

use std::collections::HashSet;

use super::draft::Draft;
use super::place::{Place, number};
use super::text::{clean, is_among};
use super::{Unreadable, sarif};
use crate::model::{Claim, Severity};

/// Reads SARIF or `file:line[:col]: message` lines from both streams. Paths under `root` become relative.
///
/// There is no limit on their number here: most may be on lines that the change does not touch.
pub fn diagnostics(stdout: &str, stderr: &str, root: &str) -> Result<Vec<Claim>, Unreadable> {
    let mut claims = Vec::new();
    for stream in [stdout, stderr] {
        let rest = sarif::take(&clean(stream), root, &mut claims)?;
        read_lines(&rest, root, &mut claims);
    }
    let mut seen = HashSet::new();
    claims.retain(|claim| seen.insert(format!("{claim:?}")));
    Ok(claims)
}

fn read_lines(output: &str, root: &str, claims: &mut Vec<Claim>) {
    // rustc and ruff put the place under the message.
    let mut previous = "";
    for line in output.lines() {
        let found = match line.trim_start().strip_prefix("--> ") {
            Some(place) => located(&format!("{place}: {previous}"), root).filter(|_| !is_elaboration(previous)),
            None => located(line, root),
        };
        claims.extend(found);
        previous = line;
    }
}

/// A note under a multi-line diagnostic explains it, and is not another one.
fn is_elaboration(line: &str) -> bool {
    line.starts_with("note:") || line.starts_with("help:") || line.starts_with(' ')
}

fn located(line: &str, root: &str) -> Option<Claim> {
    let line = line.trim();
    let line = line.strip_prefix("vet: ").unwrap_or(line);
    let (file, rest) = line.split_once(':')?;
    let (number, mut rest) = number(rest)?;
    // The column, and with some tools the end of the range.
    while let Some((_, after)) = rest.strip_prefix([':', '.', '-']).and_then(self::number) {
        rest = after;
    }
    let message = rest
        .strip_prefix(':')
        .or(rest.strip_prefix(" - "))
        .or(rest.strip_prefix(' ').filter(|_| file.contains('.')))?
        .trim();
    // A time of day, or a line of quoted source, is no place.
    let is_time = file.rsplit([' ', 'T', '[']).next().is_some_and(|hour| hour.parse::<u8>().is_ok());
    if message.is_empty() || is_time || file.contains('|') || !file.contains(char::is_alphabetic) {
        return None;
    }
    let (severity, title) = graded(message);
    let place = Place { file: relative(file, root), line: Some(number).filter(|line| *line > 0) };
    Some(Draft { place: Some(place), title: title.into(), ..Draft::new(severity) }.finish())
}

fn graded(message: &str) -> (Severity, &str) {
    if let Some((label, rest)) = message.split_once(": ") {
        let (level, code) = label.split_once('[').unwrap_or((label, ""));
        let title = if code.is_empty() { rest } else { message };
        if is_among(level, "error fatal") || level == "fatal error" {
            return (Severity::Blocker, title);
        } else if is_among(level, "note") {
            return (Severity::Nit, title);
        } else if is_among(level, "warning") {
            return (Severity::Should, title);
        }
    }
    // ESLint ends the line with `[Error/rule]`.
    let is_error = message.rsplit_once(" [").is_some_and(|(_, tag)| tag.starts_with("Error/") || tag == "Error]");
    (if is_error { Severity::Blocker } else { Severity::Should }, message)
}

/// The path as git spells it, if it is inside the checkout.
pub(super) fn relative(path: &str, root: &str) -> String {
    // On macOS, /tmp and /var are links into /private, and tools print either.
    fn parts(path: &str) -> Vec<&str> {
        let mut parts = Vec::new();
        for part in path.strip_prefix("/private/").unwrap_or(path).split('/') {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
                part => parts.push(part),
            }
        }
        parts
    }
    if !path.starts_with('/') {
        return parts(path).join("/");
    }
    parts(path).strip_prefix(parts(root).as_slice()).map_or_else(|| path.to_owned(), |inside| inside.join("/"))
}
