//! Adds a commit to `[gate] baseline` in this clone's own config.

use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::Array;

use super::gate_table;

/// Says whether the commit is new to the file, which must be a valid config or not exist.
pub fn add(path: &Path, commit: &str) -> Result<bool> {
    gate_table::edit(path, |gate| {
        let baseline = gate_table::entry(gate, "baseline", toml_edit::value(Array::new()));
        if let Some(single) = baseline.as_str() {
            *baseline = toml_edit::value(Array::from_iter([single]));
        }
        let baseline =
            baseline.as_array_mut().with_context(|| format!("baseline in {} is not a list", path.display()))?;
        let is_new = !baseline.iter().any(|known| known.as_str() == Some(commit));
        if is_new {
            baseline.push(commit);
        }
        Ok(is_new)
    })
}
