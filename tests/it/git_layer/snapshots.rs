//! What the commands print of a snapshot.

use super::random_work::{Author, assert_same_tree, seeds};
use crate::support::{APPROVE, Repo, World, changed};

#[track_caller]
fn candidate(repo: &Repo) -> String {
    repo.run("diff --json").exits(0).json()["tree"].as_str().unwrap().to_owned()
}

#[test]
fn the_diff_applies_to_the_base_and_gives_the_snapshot() {
    for seed in seeds(6) {
        let mut author = Author::new(seed);
        author.repo.reviewer("a", &[APPROVE]);
        author.repo.run("start -m Work").exits(0);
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
    repo.run("diff").exits(0).says_on_stdout("+++ b/a/b\n@@ -0,0 +1 @@\n+lib.py\n");
    repo.sh("git review-loop diff | git apply --cached --check").exits(0);
}

#[test]
fn a_filter_that_fails_is_an_error_and_not_a_snapshot() {
    let (repo, _) = changed(&[APPROVE]);
    repo.write(".gitattributes", "app.py filter=broken\n");
    repo.sh("git config filter.broken.clean false; git config filter.broken.required true").exits(0);
    repo.run("start -m Count").exits(2).says_on_stderr("filter");
    assert_eq!(repo.refs(), "");
}
