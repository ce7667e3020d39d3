//! Runs `git`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};

use crate::process::GIT_REPOSITORY_VARIABLES;
use crate::util::redact;

#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Git {
    dir: PathBuf,
    args: Vec<OsString>,
    env: Vec<(OsString, Option<OsString>)>,
    stdin: Vec<u8>,
    lock: Option<Arc<File>>,
    own_process_group: bool,
}

impl Git {
    pub fn in_dir(dir: &Path) -> Self {
        // Callers recognise some of git's messages, so these must be in English.
        Self { dir: dir.to_owned(), ..Self::default() }.env("LANGUAGE", "en")
    }

    /// For another repository of the user's, such as a submodule: their config applies, but not their variables.
    pub fn elsewhere(mut self) -> Self {
        self.env.extend(GIT_REPOSITORY_VARIABLES.iter().map(|name| (name.into(), None)));
        self
    }

    /// For a repository other than the user's: none of their variables or config apply.
    pub fn isolated(mut self) -> Self {
        self.env.extend(["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"].map(|name| (name.into(), None)));
        self.elsewhere().env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.retain(|(other, _)| other != name);
        self.env.push((name.into(), Some(value.as_ref().to_owned())));
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = bytes.into();
        self
    }

    /// Git keeps this file open, as its stdin, and with it any lock on the file.
    pub fn inherit_lock(mut self, file: File) -> Self {
        self.lock = Some(Arc::new(file));
        self
    }

    /// In a process group of its own, so that whatever kills us lets it finish and take its locks away.
    pub fn in_own_process_group(mut self) -> Self {
        self.own_process_group = true;
        self
    }

    /// Runs git. An exit code other than 0 is no error here.
    pub fn output(self) -> Result<std::process::Output> {
        let mut command = duct::cmd("git", &self.args).dir(&self.dir).stdout_capture().stderr_capture().unchecked();
        command = match self.lock {
            Some(file) => command.stdin_file(file.try_clone()?),
            None if self.stdin.is_empty() => command.stdin_null(),
            None => command.stdin_bytes(self.stdin),
        };
        for (name, value) in self.env {
            command = match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if self.own_process_group {
            command = command.before_spawn(|command| {
                command.process_group(0);
                Ok(())
            });
        }
        let started = Instant::now();
        let output = command.run().context("cannot run git")?;
        let args = || redact(&self.args.join(OsStr::new(" ")).to_string_lossy());
        log::debug!("git {}: {} after {:.1?}", args(), output.status, started.elapsed());
        Ok(output)
    }

    /// Runs git and gives its stdout. If it fails, the error holds its stderr.
    pub fn run(self) -> Result<Vec<u8>> {
        let mut words = self.args.iter().map(|arg| arg.to_string_lossy());
        let verb = words.find(|arg| !arg.starts_with('-') && !arg.contains('=')).unwrap_or_default().into_owned();
        let output = self.output()?;
        if !output.status.success() {
            bail!("git {verb} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(output.stdout)
    }

    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run()?).trim_end().to_owned())
    }

    /// None if it fails or prints nothing.
    pub fn stdout_if_ok(self) -> Result<Option<String>> {
        let output = self.output()?;
        let text = String::from_utf8_lossy(&output.stdout).trim_end().to_owned();
        Ok((output.status.success() && !text.is_empty()).then_some(text))
    }
}
