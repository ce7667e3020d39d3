//! Finds the working tree's code in Python environments where relocating a copy does not deal with it: after
//! `pip install -e .` in Poetry's, conda's or pyenv's, and after `pip install .` in any.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::relocate::{Relocation, is_python_hook};

#[derive(Debug, Default)]
pub struct Installs {
    /// Virtual environments that only variables lead to, so that a copy can take their place.
    pub venvs: Vec<PathBuf>,
    /// Those that no copy of an environment can point at a checkout.
    pub fixed: Vec<Install>,
}

#[derive(Debug)]
pub struct Install {
    /// The file in `site-packages` that leads into the working tree.
    pub hook: PathBuf,
    /// Where it leads, from the top.
    pub code: PathBuf,
    /// The entry of `PYTHONPATH`, from the top, that finds the same code.
    pub import_root: PathBuf,
}

pub fn is_venv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

/// `copied` are the folders that checkouts get copies of.
/// `commands` are the lines that will run, which may name an environment by its path.
pub fn find(top: &Path, copied: &[PathBuf], commands: &[String]) -> Installs {
    let home = env::home_dir().unwrap_or_default();
    let search_path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let variables = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(env::var_os);
    let active = canonical(variables.map(PathBuf::from).chain(search_path.iter().map(|bin| bin.join(".."))));

    let mut others = vec![home.join(".local")];
    for manager in search_path.iter().filter(|bin| bin.ends_with("shims")) {
        // The shims of pyenv, asdf and mise choose among these.
        others.extend(["../versions", "../installs/python"].iter().flat_map(|all| children(&manager.join(all))));
    }
    // A link that git does not ignore is in the snapshot, and leads to the original.
    others.extend([".venv", "venv"].map(|name| top.join(name)).into_iter().filter(|link| link.is_symlink()));
    let mut others = canonical(others);
    let is_copied = |prefix: &PathBuf| copied.iter().any(|folder| prefix.starts_with(folder));
    others.retain(|prefix| !is_copied(prefix));
    let words = commands.iter().flat_map(|line| line.split(|c: char| c.is_whitespace() || "'\";&|()=:".contains(c)));
    let named = words.filter_map(|word| word.rsplit_once("/bin/")).filter_map(|(prefix, _)| {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| prefix.strip_prefix(start));
        in_home.map(|rest| home.join(rest)).or_else(|| prefix.starts_with('/').then(|| prefix.into()))
    });
    others.extend(canonical(named));

    let mut found = Installs::default();
    for prefix in active.union(&others).filter(|prefix| others.contains(*prefix) || !is_copied(prefix)) {
        let editables = editables_in(prefix, top);
        if !editables.is_empty() && is_venv(prefix) && !others.contains(prefix) {
            found.venvs.push(prefix.clone());
        } else {
            found.fixed.extend(editables);
        }
    }
    let prefixes = active.union(&others).chain(copied);
    found.fixed.extend(prefixes.flat_map(|prefix| copies_in(prefix, top)));
    found
}

fn editables_in(prefix: &Path, top: &Path) -> Vec<Install> {
    let from_top = Relocation(vec![(top.to_owned(), ".".into())]);
    let mut editables = Vec::new();
    for hook in site_packages(prefix).filter(|file| is_python_hook(&name(file)) && file.is_file()) {
        let text = fs::read(&hook).unwrap_or_default();
        // A `.pth` file lists folders to search. An import hook quotes the path of each package.
        let names_packages = name(&hook).ends_with(".py");
        for word in text.split(|byte| b"\r\n'\"".contains(byte)) {
            let Some(code) = from_top.path(Path::new(OsStr::from_bytes(word))) else { continue };
            let code: PathBuf = code.components().skip(1).collect();
            let import_root = code.parent().filter(|_| names_packages).unwrap_or(&code).to_owned();
            editables.push(Install { hook: hook.clone(), code, import_root });
        }
    }
    editables
}

/// The folders of `top` that were installed without `-e`, which leaves a copy of their code in the environment.
pub fn copies_in(prefix: &Path, top: &Path) -> Vec<Install> {
    let read = |package: PathBuf| {
        // PEP 610 defines this file.
        let hook = package.join("direct_url.json");
        let record: serde_json::Value = serde_json::from_slice(&fs::read(&hook).ok()?).ok()?;
        let code = Path::new(record["url"].as_str()?.strip_prefix("file://")?).strip_prefix(top).ok()?.to_owned();
        let is_copy = record["dir_info"].is_object() && record["dir_info"]["editable"] != true;
        is_copy.then(|| Install { hook, import_root: code.clone(), code })
    };
    site_packages(prefix).filter(|package| name(package).ends_with(".dist-info")).filter_map(read).collect()
}

/// All that is installed in an environment.
fn site_packages(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let versions = children(&prefix.join("lib")).filter(|version| name(version).starts_with("py"));
    let sites = versions.flat_map(|version| ["site-packages", "dist-packages"].map(|site| version.join(site)));
    sites.flat_map(|site| children(&site))
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn canonical(paths: impl IntoIterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
    paths.into_iter().filter(|path| path.is_absolute()).filter_map(|path| path.canonicalize().ok()).collect()
}
