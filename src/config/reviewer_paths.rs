//! The `paths` of a reviewer, as the gate reads them.

use super::Config;
use super::values::texts;

impl Config {
    /// Empty means all. The table need not say what runs, as each clone may define that for itself.
    pub fn reviewer_paths(&self, name: &str) -> Vec<String> {
        self.reviewers.get(name).map(|entry| texts(&entry.value.paths)).unwrap_or_default()
    }
}
