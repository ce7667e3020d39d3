//! Writes a file that is the user's.

use std::fs;
use std::io::Write;
use std::path::Path;

/// In one step, so that a full disk cannot cut it short. A symlink and the mode stay.
pub fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let Ok(path) = path.canonicalize() else {
        path.parent().map(fs::create_dir_all).transpose()?;
        return fs::write(path, text);
    };
    let mut temporary = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    temporary.write_all(text.as_bytes())?;
    temporary.as_file().set_permissions(path.metadata()?.permissions())?;
    temporary.persist(&path).map(drop).map_err(|failed| failed.error)
}
