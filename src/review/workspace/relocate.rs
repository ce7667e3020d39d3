//! Turns paths that lead into the working tree into paths that lead into a checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// Pairs of a folder, by its canonical path, and the folder that takes its place.
#[derive(Debug, Default, Hash)]
pub struct Relocation(pub Vec<(PathBuf, PathBuf)>);

impl Relocation {
    /// None if the path leads to none of the folders.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        let bytes = path.as_os_str().as_bytes();
        let (length, moved) = self.start_of(bytes).filter(|_| path.is_absolute())?;
        Some(OsStr::from_bytes(&[moved.as_os_str().as_bytes(), &bytes[length..]].concat()).into())
    }

    /// A script or a setting, with every absolute path in it relocated.
    pub fn text(&self, text: &[u8]) -> Vec<u8> {
        let (mut new, mut at) = (Vec::new(), 0);
        while let Some(&byte) = text.get(at) {
            let follows_name = text[..at].last().is_some_and(|&last| is_in_name(last) || b"/})".contains(&last));
            let starts_path = byte == b'/' && (!follows_name || text[..at].ends_with(b"file://"));
            match starts_path.then(|| self.start_of(&text[at..])).flatten() {
                Some((length, moved)) => {
                    new.extend(moved.as_os_str().as_bytes());
                    at += length;
                }
                None => {
                    new.push(byte);
                    at += 1;
                }
            }
        }
        new
    }

    /// What the copy `copy` of a symlink in the folder `folder` must hold.
    pub fn link(&self, target: &Path, folder: &Path, copy: &Path) -> PathBuf {
        let original = without_dots(&folder.join(target));
        let moved = self.path(&original).unwrap_or(original);
        if without_dots(&copy.with_file_name("").join(target)) == moved { target.to_owned() } else { moved }
    }

    /// The length of the start of `text` that names a relocated folder, and its new name. The file system is asked,
    /// as a path may get there through a symlink, and nothing else tells where a path with spaces ends.
    fn start_of(&self, text: &[u8]) -> Option<(usize, PathBuf)> {
        let mut found = None;
        if text.starts_with(b"//") {
            return None;
        }
        for end in (2..=text.len()).filter(|&end| text.get(end).is_none_or(|&next| !is_in_name(next))) {
            match Path::new(OsStr::from_bytes(&text[..end])).canonicalize() {
                Ok(real) => {
                    let holders = self.0.iter().filter_map(|(from, to)| Some((real.strip_prefix(from).ok()?, to)));
                    match holders.min_by_key(|(rest, _)| rest.as_os_str().len()) {
                        Some((rest, to)) if rest.as_os_str().is_empty() && text[end - 1] != b'/' => {
                            found = Some((end, to.clone()))
                        }
                        Some((rest, to)) => found = found.or_else(|| Some((end, to.join(rest)))),
                        None if text[..end].ends_with(b"/..") => found = None,
                        None => {}
                    }
                }
                Err(_) if text.get(end) == Some(&b'/') => break,
                Err(_) => {}
            }
            if text.get(end) == Some(&b'\n') {
                break;
            }
        }
        found
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"._-+@~".contains(&byte)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) }
    }
    plain
}

/// Whether installers write absolute paths into this file. Other files are left alone: in a container the working tree
/// may be `/app`, and a library's source may well say that.
pub fn holds_paths(file: &Path) -> bool {
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let name = name_of(file);
    match file.parent().map(name_of).unwrap_or_default().as_str() {
        "bin" | ".bin" => true,
        "site-packages" | "dist-packages" => is_python_hook(&name),
        "node_modules" => name.starts_with('.'),
        _ => ["pyvenv.cfg", "direct_url.json"].contains(&name.as_str()),
    }
}

/// Whether an editable install may have put this file into `site-packages`.
pub fn is_python_hook(name: &str) -> bool {
    name.ends_with(".pth") || name.ends_with(".egg-link") || (name.starts_with('_') && name.ends_with(".py"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_into_the_folder_are_relocated() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        for folder in ["my app/src", "my app2", "my app.old"] {
            std::fs::create_dir_all(root.join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(root.join("my app/src"), root.join("alias")).unwrap();
        let relocation = Relocation(vec![(root.join("my app"), "/new".into())]);
        let cases = [
            ("#!R/my app/.venv/bin/python\n", "#!/new/.venv/bin/python\n"),
            ("A='R/my app' B=R/my app/src:R/my app/", "A='/new' B=/new/src:/new/"),
            ("file://R/my app\"", "file:///new\""),
            ("R/alias/x.py", "/new/src/x.py"),
        ];
        let unchanged = ["R/my app2 R/my app.old", "/otherR/my app", "${HOME}R/my app", "R/my app/../my app2"];
        for (text, expected) in cases.into_iter().chain(unchanged.map(|text| (text, text))) {
            let [text, expected] = [text, expected].map(|text| text.replace('R', root.to_str().unwrap()));
            assert_eq!(String::from_utf8(relocation.text(text.as_bytes())).unwrap(), expected);
        }
    }
}
