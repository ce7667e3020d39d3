//! What a checkout takes from the user's working tree, and what it must not reach there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::python::Installs;
use super::relocate::Relocation;
use super::shared::Shared;
use super::tops::Tops;
use super::variables::Variables;
use super::{copy, python, shared};
use crate::config::CheckoutSettings;
use crate::error::refuse;
use crate::git::{Checkout, Installed, Oid, Repo, diff, ignored, other_worktrees, worktree};
use crate::model::CandidateMode;
use crate::util::{fingerprint, join_truncated};

/// What tools may use of the user's working tree.
#[derive(Debug)]
pub struct Worktree {
    tops: Tops,
    ignored: Vec<PathBuf>,
    /// The ignored Python files that checkouts lack. Few rounds ask for them.
    uncopied_modules: OnceLock<Vec<PathBuf>>,
    shared: Vec<Shared>,
    installs: Installs,
}

impl Worktree {
    pub fn scan(repo: &Repo, settings: &CheckoutSettings, commands: &[String]) -> Result<Option<Arc<Self>>> {
        let Some(top) = repo.top() else { return Ok(None) };
        let tops = Tops { own: top.to_owned(), others: other_worktrees::list(repo)? };
        let ignored = ignored::all_ignored(repo)?;
        let shared = shared::find(top, &ignored, settings);
        let originals: Vec<PathBuf> = shared.iter().map(|it| it.original.clone()).collect();
        let mut installs = python::find(&tops, &originals, commands);
        // What was installed from an ignored folder is a dependency like any other.
        installs.copies.retain(|copy| !ignored.iter().any(|folder| copy.project.starts_with(folder)));
        Ok(Some(Arc::new(Self { tops, ignored, uncopied_modules: OnceLock::new(), shared, installs })))
    }

    pub fn top(&self) -> &Path {
        &self.tops.own
    }

    /// Whether a tool that runs here could import an installed copy of the project, or another working tree's code.
    pub fn reaches_other_code(&self) -> bool {
        !self.installs.copies.is_empty()
            || self.installs.lead_to_another
            || self.tops.lead_to_another(self.shared.iter().map(|it| it.original.clone()))
    }

    /// Whether it has an install for which a snapshot may be refused.
    pub fn has_python_installs(&self) -> bool {
        !(self.installs.fixed.is_empty() && self.installs.copies.is_empty())
    }

    pub fn uncopied_module(&self, module: &Path) -> Option<&Path> {
        let Worktree { tops, ignored, shared, uncopied_modules, .. } = self;
        let files = uncopied_modules.get_or_init(|| {
            let is_shared = |path: &Path| shared.iter().any(|it| path.starts_with(tops.own.join(&it.path)));
            python::modules_in(ignored.iter().map(|path| tops.own.join(path)).collect(), is_shared)
        });
        let mut files = files.iter().filter_map(|file| file.strip_prefix(&tops.own).ok());
        files.find(|file| file.with_extension("").ancestors().take(2).any(|path| path.ends_with(module)))
    }

    /// `PYTHONPATH` puts the checkout first, but a command may set its own, and it hides no module that only a working
    /// tree has.
    pub fn refuse_other_editable_code(&self, repo: &Repo, tree: Oid) -> Result<()> {
        for top in self.tops.all().filter(|top| self.installs.fixed.iter().any(|install| install.top == **top)) {
            let mut modules = if *top == self.tops.own {
                let here = worktree::whole_tree(repo, repo.head()?, CandidateMode::Worktree)?;
                diff::changes(repo, tree, here)?.into_iter().map(|changed| changed.name).collect()
            } else {
                other_worktrees::differences(top, tree)?
            };
            modules.retain(|name| name.ends_with(".py") || name.ends_with(".pyi"));
            for install in self.installs.fixed.iter().filter(|install| install.top == *top) {
                let is_imported = |name: &&String| {
                    Path::new(name).starts_with(&install.code) || Path::new(name).with_extension("") == install.code
                };
                let differing: Vec<&String> = modules.iter().filter(is_imported).collect();
                if !differing.is_empty() {
                    let (hook, top, files) = (install.hook.display(), top.display(), join_truncated(&differing));
                    refuse!(
                        "{hook} makes Python import the code in {top}, which differs from the snapshot in {files}",
                        "give the checkout an environment of its own, as with `setup = \"uv sync\"` under [checkout], \
                         or make that working tree match the snapshot"
                    );
                }
            }
        }
        Ok(())
    }

    pub fn refuse_stale_copies(&self, checkout: &Checkout) -> Result<()> {
        for copy in &self.installs.copies {
            let stale = copy.stale_modules(checkout, self.installs.replaces_python_path);
            if !stale.is_empty() {
                let (info, modules) = (copy.info.display(), join_truncated(&stale));
                refuse!(
                    "{info} is an installed copy of the project, which differs from the snapshot in {modules}",
                    "install the project with `pip install -e` instead, or give the checkout an environment of its \
                     own, as with `setup = \"uv sync\"` under [checkout]"
                );
            }
        }
        Ok(())
    }

    /// Brings the checkout's copies up to date, and returns the variables that lead to them.
    pub fn share_with(&self, checkout: &mut Checkout, has_setup: bool) -> Result<Variables> {
        let (dir, annex) = (checkout.dir(), checkout.tool_dir());
        let fits = |shared: &&Shared| {
            checkout.is_free(&shared.path)
                && !dir.starts_with(&shared.original)
                && (shared.is_named || shared.path.parent().is_some_and(|parent| checkout.has_folder(parent)))
        };
        let shared: Vec<&Shared> = self.shared.iter().filter(fits).collect();
        let mut copies: Vec<_> = shared.iter().map(|it| (it.original.clone(), dir.join(&it.path))).collect();
        let mut relocation =
            Relocation(self.tops.all().map(|top| (top.clone(), dir.clone())).chain(copies.clone()).collect());
        for venv in &self.installs.venvs {
            // `setup` must not install into the user's environment.
            let place = if has_setup { dir.join(".venv") } else { annex.join(format!("venv-{:x}", fingerprint(venv))) };
            copies.extend((!has_setup).then(|| (venv.clone(), place.clone())));
            relocation.0.push((venv.clone(), place));
        }

        // Recorded first, so that a half-made copy is never taken for build output.
        let before =
            Installed { copied: shared.iter().map(|it| it.path.clone().into()).collect(), ..checkout.installed() };
        checkout.set_installed(before.clone())?;
        let bytes = copy::update(&copies, &relocation, &annex.join("copied")).context(
            "cannot copy the working tree's dependencies; `setup` under [checkout] can install them instead",
        )?;
        checkout.set_installed(Installed { bytes: before.made_bytes + bytes, ..before })?;

        let mut variables = Variables::relocated(&relocation, |path| {
            if self.tops.is_in_other(path) {
                let is_replaced = |real: PathBuf| self.installs.venvs.iter().any(|venv| real.starts_with(venv));
                return !path.canonicalize().is_ok_and(is_replaced)
                    && relocation.path(path).is_some_and(|it| !it.exists());
            }
            let is_in = |folder: &PathBuf| path.starts_with(self.tops.own.join(folder));
            let is_dependency =
                |folder: &PathBuf| folder.ends_with("node_modules") || python::is_venv(&self.tops.own.join(folder));
            self.ignored.iter().any(is_in)
                && !self.shared.iter().any(|shared| is_in(&shared.path))
                && !self.ignored.iter().any(|folder| is_in(folder) && is_dependency(folder))
        });
        let packages = self.installs.copies.iter().flat_map(|copy| copy.packages(checkout));
        let editables = self.installs.fixed.iter().map(|install| install.import_root.clone());
        for root in packages.filter_map(|package| package.import_root).chain(editables).collect::<BTreeSet<_>>() {
            variables.prepend("PYTHONPATH", &dir.join(root));
        }
        Ok(variables)
    }
}
