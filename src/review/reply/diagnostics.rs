//! A linter's output as findings.

use super::draft::Draft;
use super::place::{MAX_PATH, Place, number};
use super::text::{clean, is_among};
use super::{Unreadable, distinct, malformed, sarif};
use crate::model::{Claim, Severity};

/// Reads SARIF or `file:line[:col]: message` lines from both streams, and what common linters print by default.
/// Paths under `root` become relative.
///
/// There is no limit on their number here: most may be on lines that the change does not touch.
pub fn diagnostics(stdout: &str, stderr: &str, root: &str) -> Result<Vec<Claim>, Unreadable> {
    let mut claims = Vec::new();
    let mut foreign = None;
    for stream in [stdout, stderr] {
        let rest = sarif::take(&clean(stream), root, &mut claims)?;
        read_lines(&rest, root, &mut claims);
        foreign = foreign.or_else(|| foreign_format(&rest));
    }
    // Most linters exit with 0 after warnings, so a report that cannot be read would pass for a clean one.
    if let Some(format) = foreign.filter(|_| claims.is_empty()) {
        return malformed(format!("it prints {format}; have it print SARIF or `file:line: message` lines"));
    }
    Ok(distinct(claims))
}

fn foreign_format(output: &str) -> Option<&'static str> {
    let starts = |line: &str, marks: &[&str]| marks.iter().any(|mark| line.starts_with(mark));
    let opening: String = output.chars().filter(|c| !c.is_whitespace()).take(3).collect();
    if starts(&opening, &["{\"", "[{\""]) || output.lines().any(|line| starts(line, &["{\"", "[{\""])) {
        return Some("JSON that is not SARIF");
    }
    output.lines().find_map(|line| {
        let xml = starts(line, &["<?xml", "<checkstyle", "<testsuite"]).then_some("XML");
        xml.or(starts(line, &["::error", "::warning", "::notice"]).then_some("GitHub annotations"))
    })
}

fn read_lines(output: &str, root: &str, claims: &mut Vec<Claim>) {
    // The last line that is not indented: a message in rustc's layout, a path in ESLint's.
    let mut heading = "";
    let mut shellcheck_place = None;
    for line in output.lines() {
        let body = line.trim_start();
        let rewritten = if let Some(place) = body.strip_prefix("--> ") {
            let message = std::mem::take(&mut heading);
            Some(if is_elaboration(message) { String::new() } else { format!("{place}: {message}") })
        } else {
            under_path(heading, line).or_else(|| under_caret(shellcheck_place?, body)).or_else(|| parenthesized(body))
        };
        claims.extend(located(rewritten.as_deref().unwrap_or(line), root));
        if !line.is_empty() && body.len() == line.len() {
            heading = line;
            let place = line.strip_prefix("In ").and_then(|place| place.strip_suffix(':')?.rsplit_once(" line "));
            shellcheck_place = place.filter(|_| line.len() <= MAX_PATH).or(shellcheck_place);
        }
    }
}

/// A note or a line of source under a multi-line diagnostic explains it, and is not another one.
fn is_elaboration(line: &str) -> bool {
    ["note:", "help:", "info:"].iter().any(|label| line.starts_with(label))
        || number(line).is_some_and(|(_, rest)| rest.trim_start().starts_with('|'))
}

/// ESLint's `  2:5  error  message  rule`, under the file's path.
fn under_path(path: &str, line: &str) -> Option<String> {
    let (row, rest) = number(line.strip_prefix(' ')?.trim_start())?;
    let (_, rest) = number(rest.strip_prefix(':')?)?;
    let (level, message) = rest.trim_start().split_once(' ')?;
    (is_among(level, "error warning") && path.len() <= MAX_PATH).then(|| format!("{path}:{row}: {level}: {message}"))
}

/// ShellCheck's `^-- SC2086 (info): message`, under `In FILE line N:`.
fn under_caret((path, row): (&str, &str), line: &str) -> Option<String> {
    let (code, rest) = line.strip_prefix('^')?.trim_start_matches(['-', '^', ' ']).split_once(" (")?;
    let (level, message) = rest.split_once("): ")?;
    let level = if is_among(level, "info style") { "note" } else { level };
    code.starts_with("SC").then(|| format!("{path}:{row}: {level}: {message} [{code}]"))
}

/// TypeScript's `a.ts(1,5): error TS2322: message`.
fn parenthesized(line: &str) -> Option<String> {
    let (place, rest) = line.split_once("): ")?;
    let (path, position) = place.rsplit_once('(').filter(|(path, _)| !path.contains(':'))?;
    let (level, message) = rest.split_once(' ').filter(|(level, _)| is_among(level, "error warning"))?;
    Some(format!("{path}:{}: {level}: {message}", number(position)?.0))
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
    let place = Place { file: relative(file, root), line: Some(number) };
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
