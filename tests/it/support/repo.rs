use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{Outcome, Scripted, World};

/// A repository in a [`World`]. Command lines are split as a shell would.
pub struct Repo {
    pub world: World,
    pub dir: PathBuf,
}

impl Repo {
    /// `git` with these arguments, not yet started.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.world.command(self.world.path("bin/git"));
        command.current_dir(&self.dir).args(shlex::split(args).unwrap());
        command
    }

    pub fn try_git(&self, args: &str) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// What git printed, trimmed. It must succeed.
    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        self.try_git(args).exits(0).stdout.trim().to_owned()
    }

    /// `git review-loop` with these arguments.
    pub fn run(&self, args: &str) -> Outcome {
        self.try_git(&format!("review-loop {args}"))
    }

    /// A shell script, such as a command that the tool named.
    pub fn sh(&self, script: &str) -> Outcome {
        Outcome::of(self.world.command(self.world.path("bin/sh")).current_dir(&self.dir).args(["-ec", script]))
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.run("status --json").exits(0).json()
    }

    #[track_caller]
    pub fn state(&self) -> String {
        self.status()["state"].as_str().unwrap().to_owned()
    }

    /// Each finding as `<id> <severity> <state>`.
    #[track_caller]
    pub fn findings(&self) -> Vec<String> {
        let line = |finding: &Value| ["id", "severity", "state"].map(|key| finding[key].as_str().unwrap()).join(" ");
        self.status()["findings"].as_array().unwrap().iter().map(line).collect()
    }

    /// Every ref of the tool's, to tell whether a command recorded anything.
    pub fn refs(&self) -> String {
        self.git("for-each-ref refs/review-loop refs/review-loop-local")
    }

    /// The stored format that the only loop started with.
    pub fn format(&self) -> Value {
        let head = self.git("for-each-ref --count=1 --format=%(refname) refs/review-loop");
        serde_json::from_str::<Value>(&self.git(&format!("show {head}:contract.json"))).unwrap()["format"].clone()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn set_line(&self, path: &str, line: usize, text: &str) {
        let mut lines: Vec<String> = self.read(path).lines().map(str::to_owned).collect();
        lines[line - 1] = text.to_owned();
        self.write(path, lines.join("\n") + "\n");
    }

    /// Rewrites line 10 of `app.py`.
    pub fn change(&self, text: &str) {
        self.set_line("app.py", 10, text);
    }

    /// Commits everything, and gives the commit.
    #[track_caller]
    pub fn commit(&self, subject: &str) -> String {
        self.git("add -A");
        self.git(&format!("commit --allow-empty -m '{subject}'"));
        self.git("rev-parse HEAD")
    }

    /// Adds to this clone's own config, which is in no snapshot.
    pub fn configure(&self, toml: &str) {
        let path = self.dir.join(self.git("rev-parse --git-common-dir")).join("review-loop/config.toml");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("{}\n{toml}\n", fs::read_to_string(&path).unwrap_or_default())).unwrap();
    }

    /// Defines a reviewer that gives these replies in turn, and then the last one again. Its table is left open,
    /// so that the next `configure` can add keys to it.
    pub fn reviewer(&self, name: &str, replies: &[&str]) -> Scripted {
        let scripted = Scripted::new(&self.world, replies);
        self.configure(&format!("[reviewer.{name}]\ncommand = {}", scripted.command()));
        scripted
    }

    /// Makes the bare repository `origin.git` from `main`, as the remote `origin`.
    pub fn publish(&self) -> Repo {
        let origin = self.world.at("origin.git");
        origin.git(&format!("init --bare --object-format={}", self.git("rev-parse --show-object-format")));
        self.git(&format!("remote add origin {}", origin.dir.display()));
        self.git("push -u origin main");
        origin
    }
}
