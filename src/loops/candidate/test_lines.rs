//! Tells tests from other code, by the names that test runners look for. No approval depends on it.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use anyhow::Result;

use crate::git::patch::Line;
use crate::git::{Changed, Patch, Repo, TreeEntry};
use crate::util::Paths;

const TEST_PATHS: &str = "test tests Tests *.Tests __tests__ spec e2e testdata fixtures __snapshots__ *.snap \
    conftest.py tests.* test_*.* *_test.* *_tests.* *_spec.* *.test.* *.spec.* *Test.* *Tests.*";

pub fn is_test_file(name: &str) -> bool {
    static PATHS: LazyLock<Paths> = LazyLock::new(|| Paths::patterns(&Vec::from_iter(TEST_PATHS.split_whitespace())));
    // The patterns see each part of the path alone, as their `*` would match across folders.
    name.split('/').any(|part| PATHS.contains(part))
}

pub struct TestLines<'a> {
    repo: &'a Repo,
    /// Rust keeps unit tests beside the code.
    rust_files: HashMap<&'a str, &'a Changed>,
}

impl<'a> TestLines<'a> {
    pub fn new(repo: &'a Repo, changes: &'a [Changed]) -> Self {
        // With `--whole` a file comes twice, and the first one is counted.
        let rust_files = changes.iter().rev().filter(|changed| changed.name.ends_with(".rs"));
        Self { repo, rust_files: rust_files.map(|changed| (changed.name.as_str(), changed)).collect() }
    }

    pub fn count(&self, patch: &Patch) -> Result<u64> {
        let all = patch.added + patch.removed;
        if is_test_file(&patch.name) {
            return Ok(all);
        }
        let Some(changed) = self.rust_files.get(&*patch.name).filter(|_| patch.only_lines) else { return Ok(0) };
        let modules = |side: Option<TreeEntry>| {
            let bytes = side.map(|entry| self.repo.blob(entry.id)).transpose()?.unwrap_or_default();
            anyhow::Ok(test_modules(&String::from_utf8_lossy(&bytes)))
        };
        let (before, after) = (modules(changed.old)?, modules(changed.new)?);
        let is_test = |line: &Line<'_>| match *line {
            Line::Content { old: Some(old), new: None, .. } => before.iter().any(|lines| lines.contains(&old)),
            Line::Content { old: None, new: Some(new), .. } => after.iter().any(|lines| lines.contains(&new)),
            Line::Content { .. } | Line::Header(_) | Line::Hunk { .. } | Line::NoNewline => false,
        };
        Ok(patch.lines().filter(is_test).count() as u64)
    }
}

/// The lines of each top-level item under `#[cfg(test)]`, as rustfmt lays it out.
fn test_modules(source: &str) -> Vec<RangeInclusive<u32>> {
    let (mut found, mut start) = (Vec::new(), None);
    for (number, line) in (1..).zip(source.lines().map(str::trim_end)) {
        if line == "#[cfg(test)]" {
            start = Some(number);
        } else if !line.starts_with(char::is_whitespace) && line.ends_with(['}', ';']) {
            found.extend(start.take().map(|start| start..=number));
        }
    }
    found
}
