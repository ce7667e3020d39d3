//! Edits `[gate]` in a config file, and leaves the rest of the file as it is.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::files::replace;

/// `change` says whether it changed anything, and so does this. The file must be a valid config or not exist.
pub fn edit(path: &Path, change: impl FnOnce(&mut dyn TableLike) -> Result<bool>) -> Result<bool> {
    let name = path.display().to_string();
    let text = match fs::read(path) {
        Ok(bytes) => crate::util::decode(&name, &bytes)?,
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Err(error) => return Err(error).with_context(|| format!("cannot read {name}")),
    };
    let mut file: DocumentMut = text.parse().with_context(|| format!("cannot read {name}"))?;
    let key = spelling(file.as_table(), "gate");
    if !file.contains_key(&key) {
        let table = below_last_comments(&mut file);
        file.insert(&key, Item::Table(table));
    }
    let gate = file[key.as_str()].as_table_like_mut().with_context(|| format!("gate in {name} is not a table"))?;
    let changed = change(gate)?;
    if changed {
        replace(path, &file.to_string()).with_context(|| format!("cannot write {name}"))?;
    }
    Ok(changed)
}

pub fn entry<'t>(table: &'t mut dyn TableLike, key: &str, empty: Item) -> &'t mut Item {
    let key = spelling(table, key);
    table.entry(&key).or_insert(empty)
}

/// In whatever letter case the file has it.
fn spelling(table: &dyn TableLike, key: &str) -> String {
    table.iter().map(|(written, _)| written).find(|written| written.eq_ignore_ascii_case(key)).unwrap_or(key).to_owned()
}

/// A key that is commented out must stay under its own table, so the new one comes last, or replaces `# [gate]`.
fn below_last_comments(file: &mut DocumentMut) -> Table {
    let mut table = Table::new();
    let comments = file.trailing().as_str().unwrap_or_default().to_owned();
    if !comments.is_empty() {
        let (above, below) = comments.split_once("\n# [gate]\n").unwrap_or((&comments, ""));
        table.decor_mut().set_prefix(format!("{above}\n"));
        file.set_trailing(below);
    }
    table
}
