//! Sets of paths, as the command line and the config name them.

use globset::{Glob, GlobSet, GlobSetBuilder};

/// Matches paths from the top of the repository. `*` also matches `/`, and a folder holds its files.
#[derive(Debug, Clone)]
pub struct Paths {
    literal: Vec<String>,
    globs: GlobSet,
}

impl Paths {
    /// Owned paths, read as git reads a pathspec. An empty list matches everything.
    pub fn owned(paths: &[String]) -> Self {
        if paths.is_empty() { Self::build(["*".to_owned()]) } else { Self::build(paths.iter().cloned()) }
    }

    /// Patterns from the config: one without a slash matches at any depth. An empty list matches nothing.
    pub fn patterns<S: AsRef<str>>(patterns: &[S]) -> Self {
        Self::build(patterns.iter().flat_map(|pattern| {
            let pattern = pattern.as_ref().trim_end_matches('/');
            let from_top = pattern.trim_start_matches("./").trim_start_matches('/');
            let anywhere = (!pattern.contains('/')).then(|| format!("**/{pattern}"));
            [if from_top == "." { "*" } else { from_top }.to_owned()].into_iter().chain(anywhere)
        }))
    }

    /// Patterns from a key that stands for all paths when it is not set.
    pub fn patterns_or_all(patterns: &[String]) -> Self {
        if patterns.is_empty() { Self::owned(&[]) } else { Self::patterns(patterns) }
    }

    /// Why a pattern cannot be used, if it cannot.
    pub fn fault(pattern: &str) -> Option<String> {
        Glob::new(pattern).err().map(|error| error.kind().to_string())
    }

    fn build(patterns: impl IntoIterator<Item = String>) -> Self {
        let literal: Vec<String> = patterns.into_iter().collect();
        let mut globs = GlobSetBuilder::new();
        // A file may be called `[id].tsx`, so every pattern is also tried as it is written.
        for pattern in literal.iter().filter(|pattern| *pattern != "*" && pattern.contains(['*', '?', '[', '{'])) {
            if let Ok(glob) = Glob::new(pattern) {
                globs.add(glob);
            }
        }
        Self { literal, globs: globs.build().unwrap_or_else(|_| GlobSet::empty()) }
    }

    pub fn contains(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders
            .chain([path])
            .any(|part| self.literal.iter().any(|name| name == part || name == "*") || self.globs.is_match(part))
    }

    /// Whether this very path was named, not just a folder or a pattern that holds it.
    pub fn names(&self, path: &str) -> bool {
        self.literal.iter().any(|name| name == path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn owned_paths_hold_their_files_and_nothing_beside_them() {
        let owned = Paths::owned(&["src".into(), "app/[id].tsx".into(), "*.md".into()]);
        for inside in ["src", "src/a/b.rs", "app/[id].tsx", "docs/a.md"] {
            assert!(owned.contains(inside), "{inside}");
        }
        for outside in ["src2/a.rs", "lib/src/a.rs", "a.mdx"] {
            assert!(!owned.contains(outside), "{outside}");
        }
        assert!(Paths::owned(&[]).contains("any/file"));
    }

    #[test]
    fn a_pattern_without_a_slash_matches_at_any_depth() {
        let patterns = Paths::patterns(&["Cargo.*", "src/**", "vendor/", "/top.txt"]);
        for inside in ["Cargo.toml", "crates/a/Cargo.lock", "src/a/b.rs", "x/vendor/y", "top.txt"] {
            assert!(patterns.contains(inside), "{inside}");
        }
        for outside in ["lib/src/a.rs", "a/top.txt", "README.md"] {
            assert!(!patterns.contains(outside), "{outside}");
        }
        assert!(!Paths::patterns::<&str>(&[]).contains("a"));
    }
}
