//! The files and programs at the top of a working tree.

use std::fs;
use std::path::Path;

use super::{LeftOut, Tests};
use crate::config::Linter;
use crate::setup::lookup;
use crate::util::decode_lossy;

pub struct Project<'a>(pub &'a Path);

impl Project<'_> {
    pub fn has(&self, name: impl AsRef<Path>) -> bool {
        self.0.join(name).is_file()
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        let bytes = self.has(&name).then(|| fs::read(self.0.join(name)).ok()).flatten();
        decode_lossy(&bytes.unwrap_or_default())
    }

    pub fn configures(&self, linter: &Linter) -> bool {
        let mentions = |(file, text): (&String, &String)| {
            self.read(file).lines().any(|line| !line.trim_start().starts_with('#') && line.contains(text))
        };
        linter.files.iter().any(|file| self.has(file)) || linter.mentions.iter().any(mentions)
    }

    pub fn can_run(&self, program: &str) -> bool {
        lookup::finds(program, self.0)
    }

    pub fn if_installed(&self, program: &str, args: &str) -> Tests {
        let command = format!("{program} {args}");
        if self.can_run(program) {
            Ok(command)
        } else {
            Err(LeftOut::new(command, format!("{program} is not installed")))
        }
    }
}
