//! A file of derived values, which is used only if it is exactly what this release wrote.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::LoopRefs;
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

/// A value for each loop, in order. Values are keyed by the loop's head commits, so a loop that has changed misses the
/// cache, and those of any other loop are dropped. `compute` also says whether its value is complete and may be kept.
pub fn per_loop<T: Serialize + DeserializeOwned>(
    path: &Path,
    loops: &[LoopRefs],
    compute: impl Fn(&LoopRefs) -> (T, bool),
) -> Vec<T> {
    let mut cached: HashMap<u64, T> = read::<Vec<(u64, T)>>(path).unwrap_or_default().into_iter().collect();
    let (mut all, mut to_keep, mut has_new_values) = (Vec::with_capacity(loops.len()), Vec::new(), false);
    for refs in loops {
        let key = fingerprint((&refs.id, refs.commits()));
        let (value, is_final) = cached.remove(&key).map(|value| (value, true)).unwrap_or_else(|| {
            let (value, is_final) = compute(refs);
            has_new_values |= is_final;
            (value, is_final)
        });
        to_keep.extend(is_final.then_some((key, all.len())));
        all.push(value);
    }
    if has_new_values || !cached.is_empty() {
        // Reading works in a repository that cannot be written to.
        _ = write(path, &to_keep.iter().map(|&(key, position)| (key, &all[position])).collect::<Vec<_>>());
    }
    all
}
