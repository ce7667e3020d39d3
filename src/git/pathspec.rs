//! Names files in the git commands that hints suggest.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Repo;
use super::diff::path_bytes;

/// The most bytes of names that one hint holds.
const LONGEST: usize = 1000;

/// Whether these names, as [`path_name`](super::path_name) spells them, can stand in a command that someone reads.
/// A backslash starts an escape there, and a backtick would seem to end the command.
pub fn are_printable(names: &[String]) -> bool {
    names.iter().map(|name| name.len() + 1).sum::<usize>() <= LONGEST
        && !names.iter().any(|name| name.contains(['\\', '`']))
}

/// A path from the top of the repository, as an argument for the current folder.
pub fn from_top(path: &str) -> String {
    let is_at_top = std::env::var_os("GIT_PREFIX").is_none_or(|prefix| prefix.is_empty()) && Path::new(".git").exists();
    if is_at_top && !path.starts_with(':') { path.to_owned() } else { format!(":/{path}") }
}

/// Arguments that match these very files and no others. None unless they [are printable](are_printable).
pub fn of_files(names: &[String]) -> Option<Vec<String>> {
    let spell = |name: &String| {
        let short = from_top(name);
        // After `:/`, git reads punctuation as more magic.
        let has_magic = short != *name && name.starts_with(|c: char| c.is_ascii_punctuation() && c != '.');
        if has_magic || name.contains(['*', '?', '[']) { format!(":(top,literal){name}") } else { short }
    };
    are_printable(names).then(|| names.iter().map(spell).collect())
}

/// The same for any files: the arguments, or flags that have git read them from a list.
pub fn arguments(repo: &Repo, list: &str, names: &[String]) -> Result<Vec<String>> {
    if let Some(specs) = of_files(names) {
        return Ok([vec!["--".to_owned()], specs].concat());
    }
    let list = write_list(repo, list, ":(top,literal)", names)?;
    Ok(vec![format!("--pathspec-from-file={}", list.display()), "--pathspec-file-nul".to_owned()])
}

/// Writes a file for this working tree that has each name between `prefix` and a NUL.
pub fn write_list(repo: &Repo, list: &str, prefix: &str, names: &[String]) -> Result<PathBuf> {
    let file = super::canonical(repo.gix.git_dir())?.join(format!("review-loop-{list}"));
    let bytes: Vec<u8> = names.iter().flat_map(|name| [prefix.as_bytes(), &path_bytes(name), b"\0"].concat()).collect();
    std::fs::write(&file, bytes).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}
