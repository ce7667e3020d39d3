//! The environment variables that point a tool at its checkout.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::relocate::Relocation;

/// They say where the user is, or are set anew for each child.
const LEFT_ALONE: &[&str] = &["HOME", "PWD", "OLDPWD", "TMPDIR", "_"];
const PREFIXES_LEFT_ALONE: &[&str] = &["GIT_", "XDG_", "REVIEW_LOOP_"];

/// What differs from this process's environment.
#[derive(Debug, Clone, Default)]
pub struct Variables(pub BTreeMap<String, OsString>);

impl Variables {
    /// `is_absent` tells the working tree's ignored paths that the checkout has no copy of, such as a folder of
    /// downloaded tools. A variable goes on naming those, unless code is imported through it.
    pub fn relocated(relocation: &Relocation, is_absent: impl Fn(&Path) -> bool) -> Self {
        let mut changed = BTreeMap::new();
        for (name, value) in env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value))) {
            if LEFT_ALONE.contains(&name.as_str()) || PREFIXES_LEFT_ALONE.iter().any(|start| name.starts_with(start)) {
                continue;
            }
            let mut entries = Vec::new();
            for entry in value.as_bytes().split(|&byte| byte == b':') {
                let moved = relocation.text(entry);
                let stays = moved != entry && is_absent(Path::new(OsStr::from_bytes(entry)));
                match name.as_str() {
                    "PATH" if stays => entries.extend([moved, entry.to_owned()]),
                    _ if stays && !name.ends_with("PATH") => entries.push(entry.to_owned()),
                    _ => entries.push(moved),
                }
            }
            let new = OsString::from_vec(entries.join(&b':'));
            changed.extend((new != value).then_some((name, new)));
        }
        Self(changed)
    }

    fn get(&self, name: &str) -> Option<OsString> {
        self.0.get(name).cloned().or_else(|| env::var_os(name)).filter(|value| !value.is_empty())
    }

    pub fn prepend(&mut self, name: &str, folder: &Path) {
        let entries: Vec<OsString> = [folder.into()].into_iter().chain(self.get(name)).collect();
        self.0.insert(name.to_owned(), entries.join(OsStr::new(":")));
    }

    pub fn activate(&mut self, venv: &Path) {
        self.prepend("PATH", &venv.join("bin"));
        self.0.insert("VIRTUAL_ENV".to_owned(), venv.into());
    }

    /// Cargo takes a build for fresh if it is newer than the sources, even one from another copy of the project.
    /// So where the user has it build outside the project, the checkout in `dir` gets `own` for that.
    pub fn separate_cargo_builds(&mut self, dir: &Path, own: &Path) {
        let home = self.get("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
        let files = dir.ancestors().map(|folder| folder.join(".cargo")).chain(home).map(|it| it.join("config.toml"));
        let read = |file: PathBuf| Some((fs::read_to_string(&file).ok()?.parse::<toml::Table>().ok()?, file));
        let configs: Vec<_> = files.filter(|file| file.is_file()).filter_map(read).collect();
        for (key, names) in [
            ("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"][..]),
            ("build-dir", &["CARGO_BUILD_BUILD_DIR"]),
        ] {
            let by_variable = names.iter().find_map(|name| self.get(name)).map(|place| dir.join(place));
            let by_config = configs.iter().find_map(|(config, file)| {
                let place = config.get("build")?.get(key)?.as_str()?;
                // `{cargo-cache-home}` and the like stand for absolute paths.
                Some(if place.starts_with('{') { place.into() } else { file.ancestors().nth(2)?.join(place) })
            });
            let is_outside = |place: PathBuf| !place.starts_with(dir) || place.iter().any(|part| part == "..");
            if by_variable.or(by_config).is_some_and(is_outside) {
                self.0.insert(names[0].to_owned(), own.join(key).into());
            }
        }
    }
}
