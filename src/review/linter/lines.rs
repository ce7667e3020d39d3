//! Diagnostics in lines of text. Each known layout is rewritten to `file:line: message`, and read as that.

use super::files::Files;
use super::report::{Diagnostic, Report};
use crate::model::Severity;
use crate::reply::{Location, MAX_PATH, is_one_of, number};

/// The most lines that one message is wrapped over.
const MAX_WRAPPED: usize = 100;

/// Adds the diagnostics to the report, and returns the other lines.
pub fn read<'a>(output: &'a str, files: &Files, report: &mut Report) -> Vec<&'a str> {
    // The last line that is not indented: a message in rustc's layout, a path in ESLint's.
    let mut heading = "";
    let mut shellcheck_place = None;
    let mut unread = Vec::new();
    let lines: Vec<&str> = output.lines().collect();
    let mut rest = &lines[..];
    while let Some(&line) = rest.split_off_first() {
        let body = line.trim_start();
        let typescript = typescript(body);
        let rewritten = if let Some(place) = body.strip_prefix("--> ") {
            let message = std::mem::take(&mut heading);
            Some(if is_elaboration(message) { String::new() } else { format!("{place}: {message}") })
        } else {
            under_path(heading, line).or_else(|| under_caret(shellcheck_place?, body)).or(typescript.clone())
        };
        match located(rewritten.as_deref().unwrap_or(line), files).or_else(|| about_project(line)) {
            Some(Located { place, last_line, message }) => {
                let (more, joint) =
                    if typescript.is_some() { (indented(rest), "\n") } else { (wrapped(rest, files), " ") };
                let message = [&[message], more].concat().join(joint);
                rest = &rest[more.len()..];
                let (severity, text) = graded(&message);
                report.category_bits |= pylint_category(&message).map_or(0, |(_, bit)| bit);
                report.diagnostics.push(Diagnostic::new(severity, text, place, last_line, files));
            }
            None if rewritten.is_none() => unread.push(line),
            None => {}
        }
        if !line.is_empty() && body.len() == line.len() {
            heading = line;
            let place = line.strip_prefix("In ").and_then(|place| place.strip_suffix(':')?.rsplit_once(" line "));
            shellcheck_place = place.filter(|_| line.len() <= MAX_PATH).or(shellcheck_place);
        }
    }
    unread
}

/// The lines in which TypeScript explains the message above them.
fn indented<'a>(following: &'a [&'a str]) -> &'a [&'a str] {
    let explains = |line: &&&str| line.starts_with(' ') && typescript(line.trim_start()).is_none();
    &following[..following.iter().take_while(explains).count()]
}

/// The rest of a message that mypy's `pretty` wrapped: the lines up to the quoted source with its carets.
fn wrapped<'a>(following: &'a [&'a str], files: &Files) -> &'a [&'a str] {
    let continues = |line: &&&str| !line.is_empty() && !line.starts_with(' ') && located(line, files).is_none();
    let (more, after) = following.split_at(following.iter().take(MAX_WRAPPED).take_while(continues).count());
    let is_quote = matches!(after, [source, carets, ..] if source.starts_with(' ') && carets.trim().starts_with('^'));
    if is_quote { more } else { &[] }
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
    (is_one_of(level, "error warning") && path.len() <= MAX_PATH).then(|| format!("{path}:{row}: {level}: {message}"))
}

/// ShellCheck's `^-- SC2086 (info): message`, under `In FILE line N:`.
fn under_caret((path, row): (&str, &str), line: &str) -> Option<String> {
    let (code, rest) = line.strip_prefix('^')?.trim_start_matches(['-', '^', ' ']).split_once(" (")?;
    let (level, message) = rest.split_once("): ")?;
    let level = if is_one_of(level, "info style") { "note" } else { level };
    code.starts_with("SC").then(|| format!("{path}:{row}: {level}: {message} [{code}]"))
}

/// TypeScript's `a.ts(1,5): error TS2322: message`.
fn typescript(line: &str) -> Option<String> {
    let (place, rest) = line.split_once("): ")?;
    let (path, position) = place.rsplit_once('(').filter(|(path, _)| !path.contains(": "))?;
    let (level, message) = rest.split_once(' ').filter(|(level, _)| is_one_of(level, "error warning"))?;
    Some(format!("{path}:{}: {level}: {message}", number(position)?.0))
}

struct Located<'a> {
    place: Option<Location>,
    last_line: Option<u32>,
    message: &'a str,
}

/// TypeScript's `error TS2688: message`, which has no file.
fn about_project(line: &str) -> Option<Located<'_>> {
    let (_, rest) = number(line.strip_prefix("error TS")?)?;
    rest.starts_with(": ").then_some(Located { place: None, last_line: None, message: line })
}

/// A name may hold any character, so the path ends at the colon up to which it names a file of the commit. Only for
/// other paths does punctuation decide.
fn located<'a>(line: &'a str, files: &Files) -> Option<Located<'a>> {
    let line = line.trim();
    let line = line.strip_prefix("vet: ").unwrap_or(line);
    let colons = line.match_indices(':').map(|(at, _)| at).take_while(|at| *at <= MAX_PATH);
    let mut splits = colons.map(|at| (&line[..at], &line[at + 1..]));
    let known = splits.clone().filter(|(file, _)| files.knows(file));
    known.filter_map(|(file, rest)| on_line(file, rest).or_else(|| on_file(file, rest))).next().or_else(|| {
        let (file, rest) = splits.next()?;
        // A time of day, or a line of quoted source, is no place.
        let is_time = file.rsplit([' ', 'T', '[']).next().is_some_and(|hour| hour.parse::<u8>().is_ok());
        on_line(file, rest).filter(|_| !is_time && !file.contains('|') && file.contains(char::is_alphabetic))
    })
}

fn on_line<'a>(file: &str, after_file: &'a str) -> Option<Located<'a>> {
    let (line, mut rest) = number(after_file)?;
    let is_line_range = rest.starts_with('-');
    let mut more = Vec::new();
    while let Some((next, after)) = rest.strip_prefix([':', '.', '-']).and_then(number) {
        more.push(next);
        rest = after;
    }
    // A range is `3:1-5:2`, `3:1:5:2` or `3-5`. In `3:1-5`, both are columns.
    let last_line = match more[..] {
        [_, last, _] => Some(last),
        [last] if is_line_range => Some(last),
        [..] => None,
    };
    let message = rest
        .strip_prefix(':')
        .or(rest.strip_prefix(" - "))
        .or(rest.strip_prefix(' ').filter(|_| file.contains('.')))?
        .trim();
    let place = Some(Location { file: file.into(), line: Some(line) });
    (!message.is_empty()).then_some(Located { place, last_line, message })
}

/// `a.py: error: message`, which is about the whole file.
fn on_file<'a>(file: &str, after_file: &'a str) -> Option<Located<'a>> {
    let message = after_file.trim();
    let place = Some(Location { file: file.into(), line: None });
    is_one_of(message.split_once(": ")?.0, "error warning").then_some(Located { place, last_line: None, message })
}

/// The severity of a message such as `C0114: Missing module docstring`, and its bit in Pylint's exit code.
fn pylint_category(message: &str) -> Option<(Severity, i32)> {
    let (letter, digits) = message.split_once(": ")?.0.split_at_checked(1)?;
    let category = match letter {
        "F" => (Severity::Blocker, 1),
        "E" => (Severity::Blocker, 2),
        "W" => (Severity::Should, 4),
        "R" => (Severity::Nit, 8),
        "C" => (Severity::Nit, 16),
        "I" => (Severity::Nit, 0),
        _ => return None,
    };
    (digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(category)
}

fn graded(message: &str) -> (Severity, &str) {
    if let Some((severity, _)) = pylint_category(message) {
        return (severity, message);
    }
    if let Some((label, rest)) = message.split_once(": ") {
        let (level, code) = label.split_once(['[', ' ']).filter(|_| label != "fatal error").unwrap_or((label, ""));
        let title = if code.is_empty() { rest } else { message };
        if is_one_of(level, "error fatal") || level == "fatal error" {
            return (Severity::Blocker, title);
        } else if is_one_of(level, "note") {
            return (Severity::Nit, title);
        } else if is_one_of(level, "warning") {
            return (Severity::Should, title);
        }
    }
    // ESLint ends the line with `[Error/rule]`.
    let is_error = message.rsplit_once(" [").is_some_and(|(_, tag)| tag.starts_with("Error/") || tag == "Error]");
    (if is_error { Severity::Blocker } else { Severity::Should }, message)
}
