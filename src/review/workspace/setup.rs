//! `[checkout] setup`: the command that gives a checkout dependencies of its own.

use std::path::Path;

use anyhow::Result;

use super::copy::BYTECODE;
use super::installed_copy::InstalledCopy;
use super::tops::Tops;
use crate::config::{CheckoutSettings, Pipeline};
use crate::error::refuse;
use crate::git::{Checkout, Installed, remove, walk};
use crate::hint::tool;
use crate::process;
use crate::process::{CaptureMode, RunOptions};
use crate::review::sanitize::sanitize_output;
use crate::util::{Paths, fingerprint, redact};

const OUTPUT_LINES: usize = 50;
/// The default of `setup_paths`.
const MANIFESTS: &str = "*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json \
    package.json npm-shrinkwrap.json pnpm-workspace.yaml .npmrc .yarnrc.yml .nvmrc deno.json \
    pyproject.toml setup.py setup.cfg requirements*.txt constraints*.txt **/requirements/*.txt Pipfile pylock*.toml \
    uv.toml .python-version environment.yml environment.yaml pixi.toml \
    Cargo.toml go.mod go.sum go.work Gemfile *.gemspec composer.json mix.exs pubspec.yaml Package.swift \
    Package.resolved pom.xml *.gradle *.gradle.kts *.csproj .tool-versions";

/// A fingerprint of the command and of the files that it reads.
pub fn inputs(command: &Pipeline, settings: &CheckoutSettings, checkout: &Checkout) -> u64 {
    let paths = match &settings.setup_paths {
        Some(paths) => Paths::patterns(paths),
        None => Paths::patterns(&MANIFESTS.split_whitespace().collect::<Vec<_>>()),
    };
    fingerprint((&command.0, checkout.files().filter(|(name, _)| paths.contains(name)).collect::<Vec<_>>()))
}

fn with_every_file(inputs: u64, checkout: &Checkout) -> u64 {
    fingerprint((inputs, checkout.files().collect::<Vec<_>>()))
}

pub fn is_done(inputs: u64, checkout: &Checkout) -> bool {
    let Installed { setup, made, .. } = checkout.installed();
    setup.is_some_and(|done| done == inputs || done == with_every_file(inputs, checkout))
        && made.iter().all(|path| checkout.dir().join(path).symlink_metadata().is_ok())
}

/// Leaves the tracked files alone in the checkout. `pip install -r` removes nothing, so a package that the project has
/// dropped would stay if the command did not start afresh.
pub fn undo(checkout: &mut Checkout) -> Result<()> {
    checkout.set_installed(Installed::default())?;
    checkout.untracked()?.iter().try_for_each(|path| remove(path))
}

/// Runs the command, and records all that appears in the checkout as installed.
pub fn run(command: &Pipeline, inputs: u64, options: &RunOptions, checkout: &mut Checkout) -> Result<()> {
    let finished = process::run(&command.os(), b"", options, CaptureMode::LastLines(OUTPUT_LINES));
    if !finished.end.succeeded() {
        let (end, command) = (&finished.end, redact(&command.to_string()));
        let output = sanitize_output(&String::from_utf8_lossy(&finished.stdout), &options.dir);
        let output = output.trim_end();
        refuse!(
            "the checkout's setup {end}:\n$ {command}\n{output}",
            "fix the cause, or `setup` under [checkout], and run ",
            tool!(Round)
        );
    }
    let (dir, before) = (checkout.dir(), checkout.installed());
    let is_copy = |path: &Path| before.copied.iter().any(|copy| dir.join(copy) == path);
    let mut made = checkout.untracked()?;
    made.retain(|path| !is_copy(path) && !path.ends_with(BYTECODE));
    // After `pip install .`, tests import the installed copy, which holds for these very files only.
    let tops = Tops { own: dir.clone(), others: Vec::new() };
    let has_copy = made.iter().any(|path| !InstalledCopy::all_in(path, &tops).is_empty());
    let inputs = if has_copy { with_every_file(inputs, checkout) } else { inputs };
    let made_bytes = walk::disk_usage(made.clone());
    let made = made.iter().filter_map(|path| path.strip_prefix(&dir).ok()).map(Into::into).collect();
    checkout.set_installed(Installed {
        made,
        setup: Some(inputs),
        made_bytes,
        bytes: before.bytes + made_bytes,
        ..before
    })
}
