//! Adds a commit to `[gate] baseline` in this clone's own config, and leaves the rest of the file as it is.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, TableLike};

use super::files::replace;

/// Says whether the commit is new to the file, which must be a valid config or not exist.
pub fn add(path: &Path, commit: &str) -> Result<bool> {
    let name = path.display().to_string();
    let text = match fs::read(path) {
        Ok(bytes) => crate::util::decode(&name, &bytes)?,
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Err(error) => return Err(error).with_context(|| format!("cannot read {name}")),
    };
    let mut file: DocumentMut = text.parse().with_context(|| format!("cannot read {name}"))?;
    let gate = entry(file.as_table_mut(), "gate", toml_edit::table());
    let gate = gate.as_table_like_mut().with_context(|| format!("gate in {name} is not a table"))?;
    let baseline = entry(gate, "baseline", toml_edit::value(Array::new()));
    if let Some(single) = baseline.as_str() {
        *baseline = toml_edit::value(Array::from_iter([single]));
    }
    let baseline = baseline.as_array_mut().with_context(|| format!("baseline in {name} is not a list"))?;
    if baseline.iter().any(|known| known.as_str() == Some(commit)) {
        return Ok(false);
    }
    baseline.push(commit);
    replace(path, &file.to_string()).with_context(|| format!("cannot write {name}"))?;
    Ok(true)
}

/// In whatever letter case the file has it.
fn entry<'t>(table: &'t mut dyn TableLike, key: &str, empty: Item) -> &'t mut Item {
    let written = table.iter().map(|(written, _)| written).find(|written| written.eq_ignore_ascii_case(key));
    let key = written.unwrap_or(key).to_owned();
    table.entry(&key).or_insert(empty)
}
