//! Random work in a repository. The unit tests in `src/git/tests` use this file too.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use fastrand::Rng;

use crate::support::{Outcome, Repo, World};

/// Some are folders of others, so files and folders take each other's place.
const NAMES: &[&[u8]] = &[
    b"a",
    b"a/b",
    b"a/b/c.txt",
    b"a.txt",
    b"a-b.up",
    b"d",
    b"d/e.crlf",
    b"d/f.id",
    b"d/skip.log",
    b"with space/and tab\t.txt",
    b"trailing ",
    b"new\nline",
    b"-dash",
    b":colon",
    b"[glob]*",
    b"quote\"back\\slash",
    "数.txt".as_bytes(),
    b"caf\xe9",
];
const LINES: &[&str] = &[
    "one\n",
    "two\n",
    "three\n",
    "four\n",
    "\n",
    "dos\r\n",
    "$Id: x $\n",
    "-- a\n",
    "++ b\n",
    "@@ c\n",
    "\\ d\n",
    "mac\r",
];
const ATTRIBUTES: &str = "*.up filter=upper\n*.crlf text eol=crlf\n*.txt text=auto\n*.id ident\n";
const SETTINGS: &[&str] = &[
    "core.autocrlf true",
    "core.autocrlf input",
    "core.fileMode false",
    "core.symlinks false",
    "core.splitIndex true",
    "core.untrackedCache true",
    "core.quotePath false",
    "status.showUntrackedFiles no",
    "status.renames copies",
    "status.showStash true",
    "diff.ignoreSubmodules all",
    "diff.noprefix true",
];

/// Makes random edits and runs random git commands. It prints each, to be shown when a test fails.
pub struct Author {
    pub repo: Repo,
    rng: Rng,
    names: &'static [&'static [u8]],
}

impl Author {
    /// On the branch `work`, with a base that holds a bit of everything.
    pub fn new(seed: u64) -> Self {
        println!("seed {seed}");
        let repo = World::new().project_with(if seed % 4 == 3 { "--object-format=sha256" } else { "" });
        let names = &NAMES[..NAMES.len() - usize::from(!takes_any_name(&repo))];
        let mut author = Self { repo, rng: Rng::with_seed(seed), names };
        (0..20).for_each(|_| author.edit());
        // After the first files, so that some are stored with line ends that the attributes would not give them.
        author.repo.commit("Files");
        author.repo.write(".gitattributes", ATTRIBUTES);
        author.repo.write(".gitignore", "*.log\n");
        let format = author.repo.git("rev-parse --show-object-format");
        let setup = format!(
            "git config filter.upper.clean 'tr a-z A-Z'; git init --object-format={format} sub
            git -C sub commit --allow-empty -m First"
        );
        author.repo.sh(&setup).exits(0);
        author.repo.commit("Attributes");
        for setting in SETTINGS.iter().filter(|_| author.rng.u8(..4) == 0) {
            println!("config {setting}");
            author.repo.git(&format!("config {setting}"));
        }
        author.repo.git("switch -c work");
        author.repo.change("count = 1");
        author.repo.git("add app.py");
        author
    }

    fn name(&mut self) -> &'static OsStr {
        OsStr::from_bytes(self.names[self.rng.usize(..self.names.len())])
    }

    /// Clears the way for a file.
    fn vacate(&self, name: &OsStr) -> PathBuf {
        let path = self.repo.dir.join(name);
        let mut folders: Vec<_> = path.ancestors().take_while(|folder| *folder != self.repo.dir).collect();
        folders.reverse();
        folders.iter().for_each(|folder| _ = fs::remove_file(folder));
        _ = fs::remove_dir_all(&path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn content(&mut self, old: &[u8]) -> Vec<u8> {
        let mut lines: Vec<&[u8]> = old.split_inclusive(|&byte| byte == b'\n').collect();
        for _ in 0..if old.is_empty() { self.rng.usize(..30) } else { 2 } {
            let (at, line) = (self.rng.usize(..=lines.len()), LINES[self.rng.usize(..LINES.len())]);
            lines.splice(at..lines.len().min(at + self.rng.usize(..2)), [line.as_bytes()]);
        }
        match self.rng.u8(..10) {
            0 => Vec::new(),
            1 => vec![0, self.rng.u8(..)],
            2 => b"no end".to_vec(),
            _ => lines.concat(),
        }
    }

    fn edit(&mut self) {
        let (name, action) = (self.name(), self.rng.u8(..9));
        println!("edit {action} {name:?}");
        let path = self.repo.dir.join(name);
        let is_file = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
        let old = if is_file { fs::read(&path).unwrap() } else { Vec::new() };
        match action {
            0 => _ = self.vacate(name),
            1 => symlink(["nowhere", "lib.py"][self.rng.usize(..2)], self.vacate(name)).unwrap(),
            2 | 3 if is_file => {
                let mode = path.metadata().unwrap().permissions().mode() ^ 0o111;
                fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
            }
            4 if is_file => {
                fs::remove_file(path).unwrap();
                let to = self.name();
                fs::write(self.vacate(to), old).unwrap();
            }
            _ => fs::write(self.vacate(name), self.content(&old)).unwrap(),
        }
    }

    /// Git refuses some of these for some paths, which is then a step that does nothing.
    fn use_git(&mut self) {
        const ON_A_PATH: &[&str] = &[
            "add --force",
            "add --intent-to-add",
            "add --intent-to-add",
            "rm -r --cached --force",
            "update-index --assume-unchanged",
            "update-index --skip-worktree",
            "update-index --chmod=+x",
        ];
        const ON_ALL: &[&str] =
            &["add -A", "add -N .", "commit -m Work", "-C sub commit --allow-empty -m More", "add sub", "status"];
        let mut command = if self.rng.u8(..3) == 0 {
            self.repo.command(ON_ALL[self.rng.usize(..ON_ALL.len())])
        } else {
            let verb = ON_A_PATH[self.rng.usize(..ON_A_PATH.len())];
            let mut command = self.repo.command(&format!("--literal-pathspecs {verb} --"));
            command.arg(self.name());
            command
        };
        let outcome = Outcome::of(&mut command);
        println!("git {:?}: {:?}", outcome.command, outcome.code);
    }

    pub fn work(&mut self) {
        for _ in 0..6 {
            if self.rng.u8(..3) == 0 { self.use_git() } else { self.edit() }
        }
    }
}

#[track_caller]
pub fn assert_same_tree(repo: &Repo, ours: &str, gits: &str) {
    assert!(ours == gits, "from git's tree to ours:\n{}", repo.git(&format!("diff-tree -r {gits} {ours}")));
}

/// The seeds of a property test. `REVIEW_LOOP_TEST_SEEDS=100` makes it search further.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("REVIEW_LOOP_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// False where the file system takes only UTF-8 names, as on macOS.
pub fn takes_any_name(repo: &Repo) -> bool {
    repo.sh(r#"touch "$TMPDIR/$(printf 'caf\351')""#).code == Some(0)
}
