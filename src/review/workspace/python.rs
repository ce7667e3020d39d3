//! Finds a working tree's code in Python environments where relocating a copy does not deal with it: after
//! `pip install -e .` in Poetry's, conda's or pyenv's, and after `pip install .` in any.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::installed_copy::InstalledCopy;
use super::relocate::is_python_hook;
use super::tops::{Tops, children};

#[derive(Debug, Default)]
pub struct Installs {
    /// Virtual environments that only variables lead to, so that a copy can take their place.
    pub venvs: Vec<PathBuf>,
    /// The editable installs that no copy of an environment can point at a checkout.
    pub fixed: Vec<Install>,
    pub copies: Vec<InstalledCopy>,
    /// Some editable install leads into another working tree.
    pub lead_to_another: bool,
    /// A command sets `PYTHONPATH`, and so may drop the checkout from it.
    pub replaces_python_path: bool,
}

#[derive(Debug)]
pub struct Install {
    /// The file in `site-packages` that leads into a working tree.
    pub hook: PathBuf,
    /// The top of that working tree.
    pub top: PathBuf,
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
pub fn find(tops: &Tops, copied: &[PathBuf], commands: &[String]) -> Installs {
    let home = env::home_dir().unwrap_or_default();
    let search_path: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let variables = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(env::var_os);
    let active = canonical(variables.map(PathBuf::from).chain(search_path.iter().map(|bin| bin.join(".."))));

    let mut others = vec![home.join(".local")];
    for manager in search_path.iter().filter(|bin| bin.ends_with("shims")) {
        // The shims of pyenv, asdf and mise choose among these.
        others.extend(["../versions", "../installs/python"].iter().flat_map(|all| children(&manager.join(all))));
    }
    // A link that git does not ignore gets no copy.
    others.extend([".venv", "venv"].map(|name| tops.own.join(name)).into_iter().filter(|link| link.is_symlink()));
    let mut others = canonical(others);
    let is_copied = |prefix: &PathBuf| copied.iter().any(|folder| prefix.starts_with(folder));
    others.retain(|prefix| !is_copied(prefix));
    let words = commands.iter().flat_map(|line| line.split(|c: char| c.is_whitespace() || "'\";&|()=:".contains(c)));
    let named = words.filter_map(|word| word.rsplit_once("/bin/")).filter_map(|(prefix, _)| {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| prefix.strip_prefix(start));
        in_home.map(|rest| home.join(rest)).or_else(|| prefix.starts_with('/').then(|| prefix.into()))
    });
    others.extend(canonical(named));

    let replaces_python_path = commands.iter().any(|line| line.contains("PYTHONPATH="));
    let mut found = Installs { replaces_python_path, ..Installs::default() };
    for prefix in active.iter().chain(&others).chain(copied).collect::<BTreeSet<_>>() {
        let editables = editables_in(prefix, tops);
        found.lead_to_another |= editables.iter().any(|install| install.top != tops.own);
        found.copies.extend(InstalledCopy::all_in(prefix, tops));
        if others.contains(prefix) || !(is_copied(prefix) || is_venv(prefix)) {
            found.fixed.extend(editables);
        } else if !is_copied(prefix) && (!editables.is_empty() || tops.is_in_other(prefix)) {
            found.venvs.push(prefix.clone());
        }
    }
    found
}

fn editables_in(prefix: &Path, tops: &Tops) -> Vec<Install> {
    let mut editables = Vec::new();
    for hook in site_packages(prefix).filter(|file| is_python_hook(&name(file)) && file.is_file()) {
        let text = fs::read(&hook).unwrap_or_default();
        // A `.pth` file lists folders to search. An import hook quotes the path of each package.
        let names_packages = name(&hook).ends_with(".py");
        for word in text.split(|byte| b"\r\n'\"".contains(byte)) {
            let Some((top, code)) = tops.locate(Path::new(OsStr::from_bytes(word))) else { continue };
            let import_root = code.parent().filter(|_| names_packages).unwrap_or(&code).to_owned();
            editables.push(Install { hook: hook.clone(), top: top.clone(), code, import_root });
        }
    }
    editables
}

/// All that is installed in an environment.
pub fn site_packages(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let versions = children(&prefix.join("lib")).filter(|version| name(version).starts_with("py"));
    let sites = versions.flat_map(|version| ["site-packages", "dist-packages"].map(|site| version.join(site)));
    sites.flat_map(|site| children(&site))
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The Python files in these folders or among these files, but for those of environments and caches.
pub fn modules_in(mut paths: Vec<PathBuf>, is_skipped: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut modules = Vec::new();
    while let Some(path) = paths.pop() {
        if is_skipped(&path) {
            continue;
        }
        if path.extension().is_some_and(|end| end == "py" || end == "pyi") {
            modules.push(path);
        } else if path.symlink_metadata().is_ok_and(|about| about.is_dir())
            && !["node_modules", "site-packages"].iter().any(|name| path.ends_with(name))
            && !["CACHEDIR.TAG", "pyvenv.cfg", ".git"].iter().any(|mark| path.join(mark).exists())
        {
            paths.extend(children(&path));
        }
    }
    modules.sort();
    modules
}

fn canonical(paths: impl IntoIterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
    paths.into_iter().filter(|path| path.is_absolute()).filter_map(|path| path.canonicalize().ok()).collect()
}
