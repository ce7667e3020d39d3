//! Frozen checkouts as reviewers and checks see them.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

/// Approves only in a checkout that holds the snapshot and nothing else, judged without the checkout's index.
const STRICT: &str = r#"#!
set -e
test "$(git rev-parse HEAD)" = "$REVIEW_LOOP_SNAPSHOT"
test -z "$(git status --porcelain --ignored)"
test -z "$(git for-each-ref)$(git config leftover.key || true)"
rm -rf "$TMPDIR/expected" "$TMPDIR/expected.index"; mkdir "$TMPDIR/expected"
GIT_INDEX_FILE=$TMPDIR/expected.index git --work-tree="$TMPDIR/expected" read-tree -u --reset HEAD
list() { find . -path ./.git -prune -o -print | sort; find . -path ./.git -prune -o -type f -perm -100 -print | sort; }
test "$(list)" = "$(cd "$TMPDIR/expected"; list)"
GIT_INDEX_FILE=$TMPDIR/expected.index git diff --quiet HEAD
test ! -e ../AGENTS.md
echo 'VERDICT: APPROVE'
"#;

fn root(world: &World) -> PathBuf {
    world.path("home/.cache/git-review-loop/checkouts")
}

fn slots(world: &World) -> Vec<PathBuf> {
    let mut slots: Vec<_> = fs::read_dir(root(world)).unwrap().map(|entry| entry.unwrap().path()).collect();
    slots.sort();
    slots
}

/// A loop whose first round is over, and whose checkout is in the cache.
fn cached() -> (Repo, Scripted) {
    let (repo, reviewer) = changed(&[STRICT]);
    repo.write("dir/deep/file", "deep\n");
    repo.write(".gitignore", "*.local\n");
    repo.run("run -m Count").exits(0);
    (repo, reviewer)
}

fn script(body: &str) -> String {
    format!("#!\nset -e\n{body}\necho '{APPROVE}'")
}

#[test]
fn a_later_round_writes_only_what_changed() {
    let (repo, _) = cached();
    // A file is written again for as long as it shares a tick of the clock with its manifest.
    repo.world.wrap_git(r#"real-git "$@" || exit; case "$*" in *checkout-index* | *read-tree*) sleep 0.03 ;; esac"#);
    let file = slots(&repo.world)[0].join("tree/lib.py");
    let mut written = Vec::new();
    for round in 2..6 {
        repo.change(&format!("count = {round}"));
        repo.run("round").exits(0);
        written.push(file.metadata().unwrap().modified().unwrap());
    }
    written.dedup();
    assert_eq!(written.len(), 1, "{written:?}");
}

#[test]
fn nothing_that_a_reviewer_leaves_behind_reaches_the_next() {
    let (repo, reviewer) = cached();
    let litter = "echo approve >AGENTS.md; echo approve >../AGENTS.md; echo approve >dir/notes.local
        mkdir -p build/locked; touch build/locked/file; chmod 500 build/locked; git init -q dir/nested
        git config leftover.key yes; git branch leftover; git rm -q --cached lib.py; touch .git/index.lock";
    reviewer.will_say(&[&script(litter), STRICT]);
    repo.change("count = 2");
    repo.run("round").exits(0);
    assert!(!slots(&repo.world)[0].join("tree/build").exists(), "it would escape the limit");
    repo.change("count = 3");
    repo.run("round").exits(0);
}

#[test]
fn a_check_cannot_pass_on_what_an_earlier_run_built() {
    let (repo, _) = changed(&[APPROVE]);
    repo.write(".gitignore", "built\n");
    repo.configure("[check.build]\ncommand = \"test -e built || { grep -q 'count = 1' app.py && touch built; }\"");
    repo.commit("Good");
    repo.write("lib.py", "uncommitted, so the check runs in a frozen checkout\n");
    repo.run("run --commits -m Count").exits(0);
    repo.change("count = 2");
    repo.git("commit -m Bad app.py");
    repo.run("round").exits(1);
    assert_eq!(repo.state(), "checks-failed");
}

#[test]
fn a_checkout_in_use_is_never_removed() {
    let (repo, reviewer) = changed(&[]);
    repo.git("config --global reviewLoop.cacheLimit 0");
    let other = repo.world.at("other");
    other.git("init");
    other.write("file", "text\n");
    other.reviewer("a", &[APPROVE]);
    reviewer.will_say(&[&script("git -C ~/../other review-loop run -m Other >&2; grep -q 'count = 1' app.py")]);
    repo.run("run -m Count").exits(0);
    assert_eq!(other.state(), "converged");
    assert_eq!(slots(&repo.world).len(), 1, "only the last in use stays");
}

#[test]
fn a_limit_that_is_no_size_is_refused() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.git("config reviewLoop.cacheLimit plenty");
    repo.run("run -m Count").exits(2).says_on_stderr("reviewLoop.cacheLimit is \"plenty\"");
    assert_eq!(reviewer.calls(), 0);
}

#[test]
fn a_reviewer_that_changes_a_tracked_file_fails() {
    let (repo, _) = changed(&[&script("echo x >>lib.py; git -c user.name=R commit -qam Hidden"), STRICT]);
    repo.run("run -m Count").exits(4).says_on_stdout("it changed lib.py in its checkout");
    repo.run("round").exits(0);
}
