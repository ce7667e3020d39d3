//! What depends on the version of git: kinds of repository, snapshots, diffs, replays and frozen checkouts.

mod checkouts;
mod kinds;
mod replays;
mod snapshots;

use crate::support::Repo;

/// The seeds of a property test. `REVIEW_LOOP_TEST_SEEDS=100` makes it search further.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("REVIEW_LOOP_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// The tree that `git add -A` gives, without writing the index.
#[track_caller]
fn tree_of_add_all(repo: &Repo) -> String {
    tree_after(repo, "git add -A")
}

/// The tree of a copy of the index, after this script.
#[track_caller]
fn tree_after(repo: &Repo, script: &str) -> String {
    let copy = r#"index=$(git rev-parse --absolute-git-dir)/index; rm -f "$index.copy"
        if [ -f "$index" ]; then cp -p "$index" "$index.copy"; fi; export GIT_INDEX_FILE="$index.copy""#;
    repo.sh(&format!("{copy}\n{script}\ngit write-tree")).exits(0).stdout.trim().to_owned()
}

#[track_caller]
fn candidate(repo: &Repo) -> String {
    repo.run("diff --json").exits(0).json()["tree"].as_str().unwrap().to_owned()
}

/// False where the file system takes only UTF-8 names, as on macOS.
fn takes_any_name(repo: &Repo) -> bool {
    repo.sh(r#"touch "$TMPDIR/$(printf 'caf\351')""#).code == Some(0)
}
