//! Git's own settings.

use anyhow::Result;

use super::Repo;

/// What `git -c` passed on, which gix does not read.
pub fn passed_setting(key: &str) -> Option<String> {
    let pairs = shlex::split(&std::env::var("GIT_CONFIG_PARAMETERS").ok()?)?;
    pairs.iter().rev().find_map(|pair| {
        let (name, value) = pair.split_once('=')?;
        name.eq_ignore_ascii_case(key).then(|| value.to_owned())
    })
}

impl Repo {
    pub fn config(&self, key: &str) -> Option<String> {
        passed_setting(key).or_else(|| self.gix.config_snapshot().string(key).map(|value| value.to_string()))
    }

    pub fn config_is_true(&self, key: &str) -> bool {
        match passed_setting(key) {
            // `-c key` and `-c key=` arrive alike here, and nobody types the second.
            Some(value) => !["false", "no", "off", "0"].contains(&value.to_ascii_lowercase().as_str()),
            None => self.gix.config_snapshot().boolean(key).unwrap_or(false),
        }
    }

    /// The pager that git would start.
    pub fn pager(&self) -> Result<Option<String>> {
        self.git().args(["var", "GIT_PAGER"]).answer()
    }
}
