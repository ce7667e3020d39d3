use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::{Repo, lines};

/// All that is on the tests' PATH, so that no agent of this machine can be started.
const TOOLS: &str = "sh bash env cat cp mv rm ln ls mkdir rmdir chmod touch sleep kill head tail tr sed grep awk sort \
    uniq wc cut seq tee yes true false echo printf test dirname basename mktemp readlink uname expr find xargs diff cmp \
    date id ps setsid nohup mkfifo jq ssh-keygen git-upload-pack git-receive-pack";

/// A temporary folder with its own HOME and PATH. It is removed when the last clone in it is dropped.
#[derive(Clone)]
pub struct World(Arc<(tempfile::TempDir, PathBuf)>);

impl World {
    pub fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("review-loop-test").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let world = Self(Arc::new((dir, root)));
        for folder in ["home", "bin", "tmp"] {
            fs::create_dir(world.path(folder)).unwrap();
        }
        // REVIEW_LOOP_TEST_GIT runs the suite on another git.
        let git = std::env::var_os("REVIEW_LOOP_TEST_GIT").map_or_else(|| which::which("git").unwrap(), PathBuf::from);
        world.link("git", git);
        // Unit tests share this world, and have no binary.
        option_env!("CARGO_BIN_EXE_git-review-loop")
            .into_iter()
            .for_each(|binary| world.link("git-review-loop", binary));
        for tool in TOOLS.split_whitespace() {
            which::which(tool).into_iter().for_each(|found| world.link(tool, found));
        }
        let config = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n\
            [gc]\nauto = 0\n[maintenance]\nauto = false\n[protocol \"file\"]\nallow = always\n";
        fs::write(world.path("home/.gitconfig"), config).unwrap();
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.1.join(name)
    }

    /// Puts a program on the PATH.
    pub fn link(&self, name: &str, program: impl AsRef<Path>) {
        symlink(program, self.path("bin").join(name)).unwrap();
    }

    /// Puts a shell script on the PATH.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let (path, draft) = (self.path("bin").join(name), self.path("tmp").join(format!("{name}.draft")));
        fs::write(&draft, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
        // A file that this process wrote can be "busy" while another test's fork holds it; a copy by `cp` is not.
        assert!(Command::new("cp").arg("-p").arg(&draft).arg(&path).status().unwrap().success());
        path
    }

    /// Puts a shell script in git's place, and git on the PATH as `real-git`.
    pub fn wrap_git(&self, body: &str) {
        fs::rename(self.path("bin/git"), self.path("bin/real-git")).unwrap();
        self.script("git", body);
    }

    /// A command that has this world's environment and no other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.path("")).stdin(Stdio::null());
        command.env("PATH", self.path("bin")).env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_EDITOR", "true").env("GIT_CEILING_DIRECTORIES", self.path(""));
        command
    }

    /// A folder of this world, which need not be a repository yet.
    pub fn at(&self, name: &str) -> Repo {
        fs::create_dir_all(self.path(name)).unwrap();
        Repo { world: self.clone(), dir: self.path(name) }
    }

    /// The repository `project`, whose `main` has one commit with `app.py` and `lib.py` of 30 lines each.
    pub fn project(&self) -> Repo {
        self.project_with("")
    }

    /// The same, with flags for `git init`.
    pub fn project_with(&self, flags: &str) -> Repo {
        let repo = self.at("project");
        repo.git(&format!("init {flags}"));
        repo.write("app.py", lines("app", 30));
        repo.write("lib.py", lines("lib", 30));
        repo.commit("Begin");
        repo
    }

    /// Another clone of what [`Repo::publish`] made.
    pub fn clone_as(&self, name: &str) -> Repo {
        self.at("").git(&format!("clone origin.git {name}"));
        self.at(name)
    }
}
