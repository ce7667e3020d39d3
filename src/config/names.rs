//! The names that a flag can take.

use super::{Config, NameMap};
use crate::error::UserError;

impl Config {
    pub fn reviewer_names(&self) -> Vec<String> {
        self.reviewers.iter().map(|entry| entry.name.clone()).collect()
    }

    pub fn check_names(&self) -> Vec<String> {
        self.file.check.iter().flat_map(NameMap::iter).map(|entry| entry.name.clone()).collect()
    }

    pub fn preset_names(&self) -> Result<Vec<String>, UserError> {
        let built_in: super::preset::Presets = super::setting::parse("built-in presets", include_str!("presets.toml"))?;
        let presets = built_in.preset.iter().chain(&self.file.preset).flat_map(NameMap::iter);
        let mut names: Vec<String> = presets.map(|entry| entry.name.clone()).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }
}
