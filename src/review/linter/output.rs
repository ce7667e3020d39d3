//! Reads both streams of a linter into one report.

use std::collections::HashSet;

use super::files::Files;
use super::report::{Gap, Report};
use super::{lines, sarif};
use crate::reply::clean;

/// Reads SARIF, `file:line[:col]: message` lines, and what common linters print by default. An error says why the
/// output is unreadable. The number of diagnostics has no limit here, since most may be old.
pub fn read(stdout: &str, stderr: &str, files: &Files) -> Result<Report, String> {
    let mut report = Report::default();
    let (mut unread, mut foreign) = (Vec::new(), None);
    for stream in [stdout, stderr] {
        let mut earlier = std::mem::take(&mut report.diagnostics);
        let rest = sarif::take(&clean(stream), files, &mut report)?;
        unread.extend(lines::read(&rest, files, &mut report).into_iter().map(str::to_owned));
        foreign = foreign.or_else(|| foreign_format(&rest));
        // Copies in one stream count, but what both streams say was found once.
        let known: HashSet<_> = earlier.iter().collect();
        report.diagnostics.retain(|diagnostic| !known.contains(diagnostic));
        earlier.append(&mut report.diagnostics);
        report.diagnostics = earlier;
    }
    // Most linters exit with 0 after warnings, so a report that cannot be read would pass for a clean one.
    if let Some(format) = foreign.filter(|_| report.diagnostics.is_empty()) {
        return Err(format!("it prints {format}"));
    }

    // Beside diagnostics that were read, other lines quote source, which may name any file. There, only a path that
    // stands alone, as the heading of another layout, is a sign of a loss.
    let quotes_source = !report.diagnostics.is_empty() && foreign.is_none();
    let named = |line: &String| if quotes_source { files.meant_by(line.trim()) } else { files.named_in(line) };
    let mut seen: HashSet<String> = report.diagnostics.iter().flat_map(|it| &it.files).cloned().collect();
    let unreported = unread.iter().flat_map(named).filter(|file| seen.insert(file.clone()));
    report.gaps.extend(unreported.map(|file| Gap::Unread { file }));
    Ok(report)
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
