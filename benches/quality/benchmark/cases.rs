//! The list of changes with a known bug.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Case {
    /// `owner/name`
    pub repo: String,
    pub base: String,
    pub head: String,
    /// Where the bug is in `head`.
    pub file: String,
    pub line: u32,
    pub bug: String,
}

pub fn read(path: &Path) -> Result<Vec<Case>> {
    #[derive(Deserialize)]
    struct List {
        case: Vec<Case>,
    }
    let unreadable = || format!("cannot read the cases in {}", path.display());
    let bytes = std::fs::read(path).with_context(unreadable)?;
    let List { case: cases } = toml::from_str(&encoding_rs::UTF_8.decode(&bytes).0).with_context(unreadable)?;
    for id in cases.iter().flat_map(|case| [&case.base, &case.head]) {
        let is_full = matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(is_full, "{}: {id:?} is not the full id of a commit", path.display());
    }
    Ok(cases)
}
