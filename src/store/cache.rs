//! A file of derived values, which is used only if it is exactly what this release wrote.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::util::fingerprint;

fn checksum(json: &[u8]) -> String {
    format!("{:016x}\n", fingerprint((env!("CARGO_PKG_VERSION"), json)))
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (found, json) = bytes.split_at_checked(checksum(&[]).len())?;
    if found == checksum(json).as_bytes() { serde_json::from_slice(json).ok() } else { None }
}

/// Writes in place. A write that is cut short, or that races another, fails the checksum and leaves no other file.
pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    super::pending_writes::survive_size_limit();
    let json = serde_json::to_vec(value)?;
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(fs::write(path, [checksum(&json).as_bytes(), &json].concat())?)
}
