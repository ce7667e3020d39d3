//! Frozen checkouts are a cache: bounded, tidy, and without a say in any answer.

use std::fs;
use std::path::PathBuf;

use super::seeds;
use super::snapshots::Author;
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
fn a_reused_checkout_holds_each_snapshot_exactly() {
    for seed in seeds(4) {
        let mut author = Author::new(seed);
        author.repo.reviewer("a", &[STRICT]);
        author.repo.run("start -m Work").exits(0);
        for _ in 0..6 {
            (0..2).for_each(|_| author.work());
            author.repo.run("round").exits(0);
        }
        assert_eq!(slots(&author.repo.world).len(), 1);
    }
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
fn no_damage_to_the_cache_changes_an_answer() {
    let (repo, reviewer) = cached();
    repo.world.at("precious").write("deep/file", "mine\n");
    repo.world.at("precious").write("other", "mine\n");
    let damages = [
        "rm -rf ~/.cache",
        "rm -rf $SLOT",
        "rm -rf $SLOT; echo x >$SLOT",
        "rm -rf $SLOT; ln -s ~/../precious $SLOT",
        "rm -rf tree",
        "rm -rf tree; ln -s ~/../precious tree",
        "rm -rf tree/dir; ln -s ~/../precious tree/dir",
        "ln -s ~/../precious tree/.git",
        "rm index",
        "rm seal.json",
        ": >index",
        "echo garbage >seal.json",
        "rm index; mkfifo index",
        "rm seal.json; mkdir seal.json",
        "tr l m <index >new; cat new >index",
        "sed \"s/\\\"commit\\\":\\\"[0-9a-f]*/\\\"commit\\\":\\\"$(git -C ~/../project rev-parse main)/\" seal.json >new; mv new seal.json",
        "mkdir -p tree/.git; touch index.lock tree/.git/index.lock tree/.git/written.lock tree/.git/HEAD.lock",
        "rm tree/lib.py",
        "rm tree/lib.py; mkdir tree/lib.py",
        "cp -p tree/lib.py old; tr l m <old >tree/lib.py; touch -r old tree/lib.py",
        "chmod +x tree/lib.py",
        "chmod 0 tree/dir/deep tree/dir tree .",
        "mkdir tree/empty; touch tree/dir/stray tree/notes.local AGENTS.md",
        "touch -r tree/dir/deep old; touch tree/dir/deep/stray; touch -r old tree/dir/deep; touch index",
        "echo more >>tree/dir/deep/file",
        "cd ..; rm -rf $PWD; echo x >$PWD",
    ];
    for (count, damage) in damages.iter().enumerate() {
        println!("{damage}");
        repo.sh(&format!("SLOT={}; cd $SLOT; {damage}", slots(&repo.world)[0].display())).exits(0);
        repo.change(&format!("count = {}", count + 2));
        assert_eq!(repo.state(), "needs-review");
        repo.run("round").exits(0);
        assert_eq!(reviewer.calls(), count + 2);
        assert_eq!(repo.sh("cd ../precious; cat deep/file other; ls -A").stdout, "mine\nmine\ndeep\nother\n");
    }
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
fn a_reviewer_that_changes_a_tracked_file_fails_however_it_hides_that() {
    let (repo, reviewer) = cached();
    let edits = [
        "echo x >>lib.py; git -c user.name=R commit -qam Hidden",
        "git update-index --assume-unchanged lib.py; echo x >>lib.py",
        "cp -p lib.py $TMPDIR/old; tr l m <$TMPDIR/old >lib.py; touch -r $TMPDIR/old lib.py",
        "chmod +x lib.py",
        "rm lib.py",
        "mv lib.py copy; ln -s copy lib.py",
    ];
    for (count, edit) in edits.iter().enumerate() {
        reviewer.will_say(&[&script(edit), STRICT]);
        repo.change(&format!("count = {}", count + 2));
        repo.run("round").exits(4).says("it changed lib.py in its checkout");
        repo.run("round").exits(0);
    }
}

#[test]
fn a_reviewer_that_only_touches_a_file_has_changed_nothing() {
    let (repo, _) = changed(&[&script("touch app.py; cp lib.py copy; mv copy lib.py; git status")]);
    repo.run("run -m Count").exits(0);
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

/// Another repository of the same user, with 1 MB in its checkout.
fn round_in(world: &World, name: &str) -> PathBuf {
    let repo = world.at(name);
    repo.git("init");
    repo.write("large", vec![0; 1 << 20]);
    repo.reviewer("a", &[&script("cd ..; pwd >$TMPDIR/slot")]);
    repo.run("run -m Large").exits(0);
    fs::read_to_string(world.path("tmp/slot")).unwrap().trim().into()
}

#[test]
fn beyond_the_limit_the_least_recently_used_checkouts_go() {
    let world = World::new();
    world.at("").git("config --global reviewLoop.cacheLimit 2500k");
    let made = ["one", "two", "three"].map(|name| round_in(&world, name));
    assert_eq!(made.map(|slot| slot.exists()), [false, true, true]);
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
fn checkouts_that_are_long_unused_or_half_made_go() {
    let world = World::new();
    let [old, half_made, recent] = ["one", "two", "three"].map(|name| round_in(&world, name));
    world.at("").sh(&format!("touch -t 200101010000 {}/seal.json", old.display())).exits(0);
    fs::remove_file(half_made.join("seal.json")).unwrap();
    round_in(&world, "four");
    assert_eq!([old, half_made, recent].map(|slot| slot.exists()), [false, false, true]);
}

#[test]
fn a_limit_that_is_no_size_is_refused() {
    let (repo, reviewer) = changed(&[APPROVE]);
    repo.git("config reviewLoop.cacheLimit plenty");
    repo.run("run -m Count").exits(2).says("reviewLoop.cacheLimit is \"plenty\"");
    assert_eq!(reviewer.calls(), 0);
}
