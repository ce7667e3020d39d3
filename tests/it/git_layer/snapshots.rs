//! Random work, against git's own answers.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use fastrand::Rng;

use super::{candidate, seeds, takes_any_name, tree_after, tree_of_add_all};
use crate::support::*;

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

/// Does to a repository what people do, and tells of it when a test fails.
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
        let is_file = path.symlink_metadata().is_ok_and(|about| about.is_file());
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

    fn start(&self, flags: &str) {
        self.repo.reviewer("a", &[APPROVE]);
        self.repo.run(&format!("start -m Work {flags}")).exits(0);
    }
}

#[track_caller]
fn assert_same_tree(repo: &Repo, ours: &str, gits: &str) {
    assert!(ours == gits, "from git's tree to ours:\n{}", repo.git(&format!("diff-tree -r {gits} {ours}")));
}

#[test]
fn a_snapshot_is_the_tree_of_git_add_all_and_the_index_is_not_written() {
    for seed in seeds(8) {
        let mut author = Author::new(seed);
        author.start("");
        for _ in 0..8 {
            author.work();
            let index = || fs::read(author.repo.dir.join(".git/index")).unwrap();
            let (before, ours) = (index(), candidate(&author.repo));
            assert!(index() == before);
            assert_same_tree(&author.repo, &ours, &tree_of_add_all(&author.repo));
        }
    }
}

#[test]
fn a_staged_snapshot_is_the_tree_of_git_write_tree() {
    for seed in seeds(6) {
        let mut author = Author::new(seed);
        author.start("--staged");
        for _ in 0..8 {
            author.work();
            assert_same_tree(&author.repo, &candidate(&author.repo), &tree_after(&author.repo, ""));
        }
    }
}

#[test]
fn the_diff_applies_to_the_base_and_gives_the_snapshot() {
    for seed in seeds(6) {
        let mut author = Author::new(seed);
        author.start("");
        for _ in 0..4 {
            (0..2).for_each(|_| author.work());
            let apply = r#"git review-loop diff >"$TMPDIR/patch"; export GIT_INDEX_FILE="$TMPDIR/index"
                git -c core.splitIndex=false read-tree main
                git apply --cached --whitespace=nowarn "$TMPDIR/patch" || { cat "$TMPDIR/patch"; false; }
                git write-tree"#;
            let applied = author.repo.sh(apply).exits(0).stdout;
            assert_same_tree(&author.repo, applied.trim(), &candidate(&author.repo));
        }
    }
}

#[test]
fn a_symlink_that_moved_shows_its_target() {
    let repo = World::new().project();
    repo.reviewer("a", &[APPROVE]);
    repo.sh("ln -s lib.py a; git add a; git commit -m Link; rm a; mkdir a; ln -s lib.py a/b").exits(0);
    repo.run("start -m Move").exits(0);
    repo.run("diff").exits(0).says("+++ b/a/b\n@@ -0,0 +1 @@\n+lib.py\n");
    repo.sh("git review-loop diff | git apply --cached --check").exits(0);
}

#[test]
fn an_edit_that_keeps_size_and_timestamp_is_in_the_snapshot() {
    let (repo, _) = changed(&[APPROVE]);
    repo.run("start -m Count").exits(0);
    // All that git compares is then the same, and only the index's own time tells it to look inside.
    let race = "git config core.trustCtime false; git config core.checkStat minimal
        echo one >lib.py; touch -t 202001010000 lib.py; git add lib.py
        echo two >lib.py; touch -t 202001010000 lib.py .git/index";
    repo.sh(race).exits(0);
    assert_eq!(repo.git(&format!("show {}:lib.py", candidate(&repo))), "two");
}

#[test]
fn a_file_that_was_only_intended_is_never_staged() {
    let (repo, _) = changed(&[APPROVE]);
    repo.git("add app.py");
    repo.run("start --staged -m Count").exits(0);
    for step in ["echo x >new; git add -N new", "rm new", "git rm --cached lib.py; git add -N lib.py", "rm lib.py"] {
        repo.sh(step).exits(0);
        assert_same_tree(&repo, &candidate(&repo), &tree_after(&repo, ""));
    }
}

#[test]
fn a_submodule_counts_by_its_commit_alone() {
    let (repo, _) = changed(&[APPROVE]);
    repo.sh("git clone . ../library; git submodule add ../library sub; git commit -m Library").exits(0);
    repo.run("start -m Count").exits(0);
    let steps = [
        "echo dirty >sub/app.py",
        "git -C sub commit -am Moved",
        "git add sub; git -C sub commit --allow-empty -m Again",
        "git submodule deinit --force sub",
        "rmdir sub",
        "echo file >sub",
    ];
    for step in steps {
        repo.sh(step).exits(0);
        assert_same_tree(&repo, &candidate(&repo), &tree_of_add_all(&repo));
    }
}

#[test]
fn a_filter_that_fails_is_an_error_and_not_a_snapshot() {
    let (repo, _) = changed(&[APPROVE]);
    repo.write(".gitattributes", "app.py filter=broken\n");
    repo.sh("git config filter.broken.clean false; git config filter.broken.required true").exits(0);
    repo.run("start -m Count").exits(2).says("filter");
    assert_eq!(repo.refs(), "");
}
