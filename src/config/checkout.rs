//! The `[checkout]` table.

use std::time::Duration;

use super::values::texts;
use super::{Config, Pipeline};

/// What the frozen checkouts of checks and linters get beside the snapshot's files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckoutSettings {
    pub share: Vec<String>,
    pub setup: Option<Pipeline>,
    pub setup_paths: Option<Vec<String>>,
    pub timeout: Duration,
}

impl Config {
    pub fn checkout(&self) -> CheckoutSettings {
        let table = self.file.checkout.clone().unwrap_or_default();
        CheckoutSettings {
            share: texts(&table.share),
            setup: table.setup.map(|command| Pipeline(vec![command.0])),
            setup_paths: table.setup_paths.is_some().then(|| texts(&table.setup_paths)),
            timeout: table.timeout.map_or(Duration::from_secs(15 * 60), |timeout| timeout.0),
        }
    }
}
