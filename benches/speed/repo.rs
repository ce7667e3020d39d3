//! The benchmark's repositories, which know nothing of this machine's config.

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

/// Cargo builds the benchmark again when the variable changes.
pub const TOOL: &str = match option_env!("REVIEW_LOOP_BENCH_BIN") {
    Some(path) => path,
    None => env!("CARGO_BIN_EXE_git-review-loop"),
};
pub const FILES: usize = 100_000;
pub const APPROVE: &str = "cat >/dev/null; echo VERDICT: APPROVE";

/// Found once, so that no timing pays for a search of the PATH.
static GIT: LazyLock<PathBuf> = LazyLock::new(|| which::which("git").unwrap());

pub struct Repo {
    pub dir: PathBuf,
}

pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed").join(name)
}

pub fn remove(dir: &Path) {
    if dir.exists() {
        fs::remove_dir_all(dir).unwrap();
    }
}

/// Its stdout, trimmed.
pub fn expect(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert_eq!(output.status.code(), Some(code), "{:?}\n{stdout}{stderr}", command.get_args());
    stdout.trim().to_owned()
}

/// Twenty files to a folder, fifty folders to a module.
pub fn path_of(file: usize) -> String {
    format!("module-{}/package-{}/source-{file}.txt", file / 1000, file / 20 % 50)
}

/// About 1 KB, of which `version` changes one line.
pub fn content_of(file: usize, version: &str) -> String {
    (0..30).fold(format!("version {version}\n"), |mut text, line| {
        _ = writeln!(text, "this is line {line} of file {file}");
        text
    })
}

/// The start of a commit for `git fast-import`.
pub fn commit_header(name: &str, mark: usize, message: &str) -> String {
    let committer = "committer Bench <bench@example.invalid> 1700000000 +0000";
    format!("commit {name}\nmark :{mark}\n{committer}\ndata {}\n{message}\n", message.len())
}

pub fn inline_file(path: &str, content: &str) -> String {
    format!("M 100644 inline {path}\ndata {}\n{content}\n", content.len())
}

impl Repo {
    /// Empty, whatever was there.
    pub fn new(name: &str) -> Self {
        let repo = Self { dir: scratch(name) };
        remove(&repo.dir);
        fs::create_dir_all(&repo.dir).unwrap();
        repo.git("init --initial-branch=main");
        for setting in ["user.name Bench", "user.email bench@example.invalid", "gc.auto 0", "remote.origin.url ."] {
            repo.git(&format!("config {setting}"));
        }
        repo
    }

    /// With this many files, on the new branch `work`, with one reviewer and no loop.
    pub fn with_files(name: &str, files: usize) -> Self {
        let (repo, finished) = (Self { dir: scratch(name) }, format!(".git/holds-{files}-files"));
        if !repo.dir.join(&finished).exists() {
            Self::new(name);
            let mut stream = commit_header("refs/heads/main", 1, "Begin");
            stream.extend((0..files).map(|file| inline_file(&path_of(file), &content_of(file, "0"))));
            repo.import(&stream);
            repo.git("update-ref refs/remotes/origin/main main");
            repo.git("reset --quiet --hard");
            // Git reads again every file that is as young as the index.
            std::thread::sleep(Duration::from_millis(1100));
            repo.git("update-index --refresh --force-write-index");
            fs::write(repo.dir.join(&finished), "").unwrap();
        }
        repo.git("switch --quiet --discard-changes --force-create work main");
        repo.forget_loops();
        repo.set_reviewers(1, APPROVE);
        repo
    }

    pub fn large() -> Self {
        Self::with_files("large", FILES)
    }

    /// This project's HEAD as `main`, on the new branch `work`.
    pub fn this_project() -> Self {
        let repo = Self::new("project");
        expect(repo.git_command("pull --quiet").args([env!("CARGO_MANIFEST_DIR"), "HEAD"]), 0);
        repo.git("update-ref refs/remotes/origin/main main");
        repo.git("switch --quiet --create work");
        repo
    }

    /// Has the refs of `other`, borrows its objects, and checks nothing out.
    pub fn borrowing(name: &str, other: &Self) -> Self {
        let repo = Self::new(name);
        let objects = format!("{}\n", other.dir.join(".git/objects").display());
        fs::write(repo.dir.join(".git/objects/info/alternates"), objects).unwrap();
        repo.feed(
            "update-ref --stdin",
            &(other.git("for-each-ref --format=create%20%(refname)%20%(objectname)") + "\n"),
        );
        repo.git("symbolic-ref HEAD refs/heads/work");
        repo
    }

    pub fn command(&self, program: impl AsRef<OsStr>, args: &str) -> Command {
        let mut command = Command::new(program);
        command.args(args.split_whitespace()).current_dir(&self.dir).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", scratch("home"));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", scratch(""));
        command
    }

    pub fn git_command(&self, args: &str) -> Command {
        self.command(&*GIT, args)
    }

    pub fn tool_command(&self, args: &str) -> Command {
        self.command(TOOL, args)
    }

    pub fn git(&self, args: &str) -> String {
        expect(&mut self.git_command(args), 0)
    }

    pub fn tool(&self, args: &str) -> String {
        expect(&mut self.tool_command(args), 0)
    }

    pub fn feed(&self, args: &str, input: &str) -> String {
        let path = self.dir.join(".git/input");
        fs::write(&path, input).unwrap();
        let input = File::open(&path).unwrap();
        fs::remove_file(path).unwrap();
        expect(self.git_command(args).stdin(input), 0)
    }

    /// Gives the commits in the order of their marks.
    pub fn import(&self, stream: &str) -> Vec<String> {
        self.feed("fast-import --quiet --force --export-marks=.git/marks", stream);
        let marks = fs::read_to_string(self.dir.join(".git/marks")).unwrap();
        marks.lines().map(|line| line.split_once(' ').unwrap().1.to_owned()).collect()
    }

    pub fn forget_loops(&self) {
        let orders = self.git("for-each-ref --format=delete%20%(refname) refs/review-loop refs/review-loop-local");
        if !orders.is_empty() {
            self.feed("update-ref --stdin", &(orders + "\n"));
        }
    }

    pub fn set_reviewers(&self, count: usize, command: &str) {
        let tables: Vec<String> =
            (0..count).map(|index| format!("[reviewer.r{index}]\ncommand = {command:?}\n")).collect();
        self.configure(&tables.concat());
    }

    pub fn configure(&self, toml: &str) {
        fs::create_dir_all(self.dir.join(".git/review-loop")).unwrap();
        fs::write(self.dir.join(".git/review-loop/config.toml"), toml).unwrap();
    }

    /// Changes ten files, spread evenly over this many.
    pub fn edit(&self, files: usize) {
        let version = fastrand::u64(..).to_string();
        for file in (0..files).step_by(files / 10) {
            fs::write(self.dir.join(path_of(file)), content_of(file, &version)).unwrap();
        }
    }
}
