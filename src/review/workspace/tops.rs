//! The top folders of a repository's working trees. The code in any of them may differ from the snapshot.

use std::path::{Path, PathBuf};
use std::{env, fs, iter};

use super::python::is_venv;
use super::relocate::Relocation;

#[derive(Debug)]
pub struct Tops {
    /// The one that the command runs in.
    pub own: PathBuf,
    pub others: Vec<PathBuf>,
}

impl Tops {
    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        iter::once(&self.own).chain(&self.others)
    }

    /// The working tree that a path leads into, and the rest of the path. One tree may lie inside another.
    pub fn locate(&self, path: &Path) -> Option<(&PathBuf, PathBuf)> {
        let real = Relocation(self.all().map(|top| (top.clone(), top.clone())).collect()).path(path)?;
        let holders = self.all().filter_map(|top| Some((top, real.strip_prefix(top).ok()?.to_owned())));
        holders.min_by_key(|(_, rest)| rest.iter().count())
    }

    pub fn is_in_other(&self, path: &Path) -> bool {
        !self.others.is_empty() && self.locate(path).is_some_and(|(top, _)| *top != self.own)
    }

    /// Whether a search path such as `PYTHONPATH`, or a workspace link, leads to another working tree's own code.
    /// `dependencies` are the dependency folders of this one.
    pub fn lead_to_another(&self, dependencies: impl Iterator<Item = PathBuf>) -> bool {
        let search_paths = env::vars_os().filter(|(name, _)| name.as_encoded_bytes().ends_with(b"PATH"));
        let searched = search_paths.flat_map(|(_, value)| env::split_paths(&value).collect::<Vec<_>>());
        // Node also looks in the folders above, where the main working tree may be.
        let above = self.own.ancestors().skip(1).map(|folder| folder.join("node_modules"));
        let packages = dependencies.chain(above).flat_map(|folder| children(&folder)).flat_map(|entry| {
            let is_scope = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
            if is_scope { children(&entry).collect() } else { vec![entry] }
        });
        let linked = packages.filter(|entry| entry.is_symlink()).filter_map(|link| link.canonicalize().ok());
        let is_dependency = |path: &Path| path.ancestors().any(|it| it.ends_with("node_modules") || is_venv(it));
        !self.others.is_empty() && searched.chain(linked).any(|path| self.is_in_other(&path) && !is_dependency(&path))
    }
}

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
