//! Frozen checkouts are a cache: its size is bounded, and its state never changes what a checkout holds.

use std::fs;
use std::path::PathBuf;

use super::capture;
use super::random_work::{Author, seeds};
use crate::git::{Checkout, Commit, Oid, checkout};
use crate::model::CandidateMode;
use crate::support::{Repo, World, changed, isolated, open};

/// Fails unless the checkout holds the snapshot and nothing else, judged without the checkout's index.
const HOLDS_SNAPSHOT: &str = r#"
test "$(git rev-parse HEAD)" = "$REVIEW_LOOP_SNAPSHOT"
test -z "$(git status --porcelain --ignored)"
test -z "$(git for-each-ref)$(git config leftover.key || true)"
rm -rf "$TMPDIR/expected" "$TMPDIR/expected.index"; mkdir "$TMPDIR/expected"
GIT_INDEX_FILE=$TMPDIR/expected.index git --work-tree="$TMPDIR/expected" read-tree -u --reset HEAD
list() { find . -path ./.git -prune -o -print | sort; find . -path ./.git -prune -o -type f -perm -100 -print | sort; }
test "$(list)" = "$(cd "$TMPDIR/expected"; list)"
GIT_INDEX_FILE=$TMPDIR/expected.index git diff --quiet HEAD
test ! -e ../AGENTS.md
"#;

fn cache_home() -> PathBuf {
    std::env::home_dir().unwrap().join(".cache")
}

fn slots() -> Vec<PathBuf> {
    fs::read_dir(cache_home().join("git-review-loop/checkouts")).unwrap().map(|slot| slot.unwrap().path()).collect()
}

/// A checkout of a snapshot of the working tree, and the snapshot's commit.
fn check_out(repo: &Repo) -> (Checkout, Oid) {
    let (tree, repo) = (capture(repo, CandidateMode::Worktree).unwrap(), open(repo));
    let commit = repo.write_commit(&Commit { tree, parents: Vec::new(), message: "Snapshot\n".into() }).unwrap();
    (checkout::checkouts(&repo).unwrap().check_out("reviewer", commit).unwrap(), commit)
}

#[track_caller]
fn run_in(checkout: &Checkout, repo: &Repo, script: &str) {
    Repo { world: repo.world.clone(), dir: checkout.dir() }.sh(script).exits(0);
}

#[track_caller]
fn assert_checkout_is_exact(repo: &Repo) {
    let (checkout, commit) = check_out(repo);
    run_in(&checkout, repo, &format!("REVIEW_LOOP_SNAPSHOT={commit}{HOLDS_SNAPSHOT}"));
    assert_eq!(checkout.modified_files().unwrap(), [""; 0]);
}

/// A repository whose checkout is in the cache.
fn cached() -> Repo {
    let (repo, _) = changed(&[]);
    repo.write("dir/deep/file", "deep\n");
    repo.write(".gitignore", "*.local\n");
    assert_checkout_is_exact(&repo);
    repo
}

#[test]
fn a_reused_checkout_holds_each_snapshot_exactly() {
    isolated(|| {
        for (count, seed) in seeds(4).enumerate() {
            let mut author = Author::new(seed);
            for _ in 0..6 {
                (0..2).for_each(|_| author.work());
                assert_checkout_is_exact(&author.repo);
            }
            assert_eq!(slots().len(), count + 1, "one for each repository");
        }
    });
}

#[test]
fn no_damage_to_the_cache_changes_what_a_checkout_holds() {
    isolated(|| {
        let repo = cached();
        repo.world.at("precious").write("deep/file", "mine\n");
        repo.world.at("precious").write("other", "mine\n");
        let damages = [
            "rm -rf $CACHE",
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
            repo.sh(&format!("CACHE={:?} SLOT={:?}; cd $SLOT; {damage}", cache_home(), slots()[0])).exits(0);
            repo.change(&format!("count = {}", count + 2));
            assert_checkout_is_exact(&repo);
            assert_eq!(repo.sh("cd ../precious; cat deep/file other; ls -A").stdout, "mine\nmine\ndeep\nother\n");
        }
    });
}

#[test]
fn a_change_to_a_tracked_file_is_found_however_it_is_hidden() {
    isolated(|| {
        let repo = cached();
        let edits = [
            "echo x >>lib.py; git -c user.name=R commit -qam Hidden",
            "git update-index --assume-unchanged lib.py; echo x >>lib.py",
            "cp -p lib.py $TMPDIR/old; tr l m <$TMPDIR/old >lib.py; touch -r $TMPDIR/old lib.py",
            "chmod +x lib.py",
            "rm lib.py",
            "mv lib.py copy; ln -s copy lib.py",
        ];
        for (count, edit) in edits.iter().enumerate() {
            repo.change(&format!("count = {}", count + 2));
            let (checkout, _) = check_out(&repo);
            run_in(&checkout, &repo, edit);
            assert_eq!(checkout.modified_files().unwrap(), ["lib.py"], "{edit}");
            drop(checkout);
            assert_checkout_is_exact(&repo);
        }
    });
}

#[test]
fn new_times_on_a_file_are_no_change() {
    isolated(|| {
        let repo = cached();
        let (checkout, _) = check_out(&repo);
        run_in(&checkout, &repo, "touch app.py; cp lib.py copy; mv copy lib.py; git status");
        assert_eq!(checkout.modified_files().unwrap(), [""; 0]);
    });
}

#[test]
fn beyond_the_limit_the_least_recently_used_checkouts_go() {
    isolated(|| {
        let world = World::new();
        let made = ["one", "two", "three"].map(|name| slot_of_new_repository(&world, name, "2500k"));
        assert_eq!(made.map(|slot| slot.exists()), [false, true, true]);
    });
}

#[test]
fn checkouts_that_are_long_unused_or_half_made_go() {
    isolated(|| {
        let world = World::new();
        let [old, half_made, recent] = ["one", "two", "three"].map(|name| slot_of_new_repository(&world, name, "1g"));
        world.at("").sh(&format!("touch -t 200101010000 {}/seal.json", old.display())).exits(0);
        fs::remove_file(half_made.join("seal.json")).unwrap();
        slot_of_new_repository(&world, "four", "1g");
        assert_eq!([old, half_made, recent].map(|slot| slot.exists()), [false, false, true]);
    });
}

/// Makes another repository of the same user, and a checkout of 1 MB from it.
fn slot_of_new_repository(world: &World, name: &str, cache_limit: &str) -> PathBuf {
    let repo = world.at(name);
    repo.git("init");
    repo.git(&format!("config reviewLoop.cacheLimit {cache_limit}"));
    repo.write("large", vec![0; 1 << 20]);
    check_out(&repo).0.dir().parent().unwrap().to_owned()
}
