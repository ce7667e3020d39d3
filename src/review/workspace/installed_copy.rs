//! The copy of a project's code that `pip install .` leaves in a Python environment.
//!
//! It is as old as the install, so tools get the checkout's own packages ahead of it on `PYTHONPATH`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::python::site_packages;
use super::tops::Tops;
use crate::git::Checkout;

#[derive(Debug)]
pub struct InstalledCopy {
    /// Its `.dist-info` folder.
    pub info: PathBuf,
    /// The folder that was installed, from the top.
    pub project: PathBuf,
}

/// A package or a lone module of a copy. A package with an `__init__.py` hides all of a later one of its name.
pub struct Package {
    /// Its Python files, from `site-packages`.
    modules: Vec<PathBuf>,
    /// The folder in which a commit has the same package, from the top.
    pub import_root: Option<PathBuf>,
}

impl InstalledCopy {
    pub fn all_in(prefix: &Path, tops: &Tops) -> Vec<Self> {
        let read = |info: PathBuf| {
            // PEP 610 defines this file.
            let origin: serde_json::Value =
                serde_json::from_slice(&fs::read(info.join("direct_url.json")).ok()?).ok()?;
            let folder = percent_decode_str(origin["url"].as_str()?.strip_prefix("file://")?).decode_utf8_lossy();
            let (_, project) = tops.locate(Path::new(&*folder))?;
            let is_copy = origin["dir_info"].is_object() && origin["dir_info"]["editable"] != true;
            is_copy.then_some(Self { info, project })
        };
        site_packages(prefix)
            .filter(|it| it.extension().is_some_and(|end| end == "dist-info"))
            .filter_map(read)
            .collect()
    }

    pub fn packages(&self, checkout: &Checkout) -> Vec<Package> {
        let (dir, tracked) = (checkout.dir(), checkout.files().map(|(name, _)| name.into()).collect::<Vec<PathBuf>>());
        let record = fs::read_to_string(self.info.join("RECORD")).unwrap_or_default();
        let paths = record.lines().filter_map(|row| row.rsplitn(3, ',').nth(2)).map(|path| path.trim_matches('"'));
        let modules: Vec<&Path> =
            paths.filter(|it| it.ends_with(".py") && !it.starts_with("../")).map(Path::new).collect();
        let mut by_first_import: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for &module in &modules {
            let inits = module.ancestors().skip(1).map(|folder| folder.join("__init__.py"));
            let outermost = inits.filter(|init| modules.contains(&&**init)).last();
            by_first_import.entry(outermost.unwrap_or_else(|| module.into())).or_default().push(module.into());
        }
        let package = |(first, modules): (PathBuf, Vec<PathBuf>)| {
            let sources = tracked.iter().filter(|file| file.starts_with(&self.project) && file.ends_with(&first));
            let roots = sources.filter_map(|file| file.ancestors().nth(first.iter().count()));
            // `tests/shop` may be a package too. The source is the one that is most like the copy.
            let import_root = roots.min_by_key(|root| {
                let lacking = modules.iter().filter(|module| !dir.join(root).join(module).exists()).count();
                (
                    lacking,
                    modules.iter().filter(|module| self.differs(module, &dir.join(root))).count(),
                    root.iter().count(),
                )
            });
            Package { import_root: import_root.map(Path::to_owned), modules }
        };
        by_first_import.into_iter().map(package).collect()
    }

    /// The modules that a tool could still import from the copy, though the commit has others or none.
    pub fn stale_modules(&self, checkout: &Checkout, replaces_python_path: bool) -> Vec<String> {
        let (dir, mut stale) = (checkout.dir(), Vec::new());
        for Package { modules, import_root } in self.packages(checkout) {
            let is_stale = |module: &&PathBuf| {
                import_root.as_ref().is_none_or(|root| replaces_python_path && self.differs(module, &dir.join(root)))
            };
            stale.extend(modules.iter().filter(is_stale).map(|module| module.display().to_string()));
        }
        stale
    }

    fn differs(&self, module: &Path, import_root: &Path) -> bool {
        fs::read(self.info.with_file_name(module)).ok() != fs::read(import_root.join(module)).ok()
    }
}
