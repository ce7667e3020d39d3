//! A snapshot's tree is the one that git would make.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use super::capture;
use super::random_work::{Author, assert_same_tree, seeds};
use crate::model::CandidateMode;
use crate::support::{Repo, changed, isolated};

fn worktree_tree(repo: &Repo) -> String {
    capture(repo, CandidateMode::Worktree).unwrap().to_string()
}

fn staged_tree(repo: &Repo) -> String {
    capture(repo, CandidateMode::Staged).unwrap().to_string()
}

/// The tree that `git add -A` gives, without the files that were removed from git, and without writing the index.
#[track_caller]
fn tree_of_add_all(repo: &Repo) -> String {
    let paths = |args: &str| -> Vec<Vec<u8>> {
        let listing = repo.command(args).output().unwrap().stdout;
        listing.split_inclusive(|&byte| byte == 0).map(<[u8]>::to_vec).collect()
    };
    let removals = "-z --name-only --no-renames --diff-filter=D";
    let mut removed =
        [paths(&format!("diff --cached {removals}")), paths(&format!("log --format= {removals} main.."))].concat();
    let tracked = paths("ls-files -z");
    removed.retain(|path| !tracked.contains(path));
    // They are moved aside, since adding one could push a folder of the same name out of the index.
    let files = removed.iter().map(|path| repo.dir.join(OsStr::from_bytes(&path[..path.len() - 1])));
    let files: BTreeSet<_> = files.filter(|file| file.symlink_metadata().is_ok_and(|it| !it.is_dir())).collect();
    let moves = || files.iter().enumerate().map(|(number, file)| (file, repo.world.path(&format!("aside-{number}"))));
    moves().for_each(|(file, aside)| fs::rename(file, aside).unwrap());
    let tree = tree_after(repo, "git add -A");
    moves().for_each(|(file, aside)| fs::rename(aside, file).unwrap());
    tree
}

/// The tree of a copy of the index, after this script.
#[track_caller]
fn tree_after(repo: &Repo, script: &str) -> String {
    let copy = r#"index=$(git rev-parse --absolute-git-dir)/index; rm -f "$index.copy"
        if [ -f "$index" ]; then cp -p "$index" "$index.copy"; fi; export GIT_INDEX_FILE="$index.copy""#;
    repo.sh(&format!("{copy}\n{script}\ngit write-tree")).exits(0).stdout.trim().to_owned()
}

#[test]
fn a_snapshot_is_the_tree_of_git_add_all_and_the_index_is_not_written() {
    isolated(|| {
        for seed in seeds(8) {
            let mut author = Author::new(seed);
            for _ in 0..8 {
                author.work();
                let index = || fs::read(author.repo.dir.join(".git/index")).unwrap();
                let (before, ours) = (index(), worktree_tree(&author.repo));
                assert!(index() == before);
                assert_same_tree(&author.repo, &ours, &tree_of_add_all(&author.repo));
            }
        }
    });
}

#[test]
fn a_staged_snapshot_is_the_tree_of_git_write_tree() {
    isolated(|| {
        for seed in seeds(6) {
            let mut author = Author::new(seed);
            for _ in 0..8 {
                author.work();
                assert_same_tree(&author.repo, &staged_tree(&author.repo), &tree_after(&author.repo, ""));
            }
        }
    });
}

#[test]
fn an_edit_that_keeps_size_and_timestamp_is_in_the_snapshot() {
    isolated(|| {
        let (repo, _) = changed(&[]);
        // All that git compares is then the same, and only the index's own time tells it to look inside.
        let race = "git config core.trustCtime false; git config core.checkStat minimal
        echo one >lib.py; touch -t 202001010000 lib.py; git add lib.py
        echo two >lib.py; touch -t 202001010000 lib.py .git/index";
        repo.sh(race).exits(0);
        assert_eq!(repo.git(&format!("show {}:lib.py", worktree_tree(&repo))), "two");
    });
}

#[test]
fn a_file_that_was_only_intended_is_never_staged() {
    isolated(|| {
        let (repo, _) = changed(&[]);
        repo.git("add app.py");
        for step in ["echo x >new; git add -N new", "rm new", "git rm --cached lib.py; git add -N lib.py", "rm lib.py"]
        {
            repo.sh(step).exits(0);
            assert_same_tree(&repo, &staged_tree(&repo), &tree_after(&repo, ""));
        }
    });
}

#[test]
fn a_submodule_counts_by_its_commit_alone() {
    isolated(|| {
        let (repo, _) = changed(&[]);
        repo.sh("git clone . ../library; git submodule add ../library sub; git commit -m Library").exits(0);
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
            assert_same_tree(&repo, &worktree_tree(&repo), &tree_of_add_all(&repo));
        }
    });
}

#[test]
fn what_git_add_leaves_out_of_a_sparse_checkout_is_not_in_the_snapshot() {
    isolated(|| {
        let (repo, _) = changed(&[]);
        repo.write("far/away.txt", "far\n");
        repo.commit("Far");
        repo.git("sparse-checkout set --cone new");
        assert!(!repo.dir.join("far").exists());
        repo.change("count = 2");
        for path in ["far/away.txt", "far/new.txt", "new/inside.txt"] {
            repo.write(path, "written\n");
        }
        assert_eq!(worktree_tree(&repo), tree_after(&repo, "git add -A || true"));
        repo.git("add --sparse far");
        assert_eq!(worktree_tree(&repo), tree_of_add_all(&repo));
    });
}

#[test]
fn attributes_that_a_sparse_checkout_leaves_out_still_apply() {
    isolated(|| {
        let (repo, _) = changed(&[]);
        repo.write(".gitattributes", "*.py text\n");
        repo.commit("Attributes");
        repo.git("sparse-checkout set --no-cone *.py");
        assert!(!repo.dir.join(".gitattributes").exists());
        repo.write("app.py", "one\r\n");
        assert_eq!(worktree_tree(&repo), tree_of_add_all(&repo));
    });
}
