//! Checks see submodules at the snapshot's commits, never with the working tree's edits.

use super::{check, noted, staged};
use crate::support::{APPROVE, Repo, changed};

/// Stages `sub`, whose file `f` says `old`, and which has the submodule `inner`.
fn add_submodule(repo: &Repo) {
    repo.sh("for name in inner sub; do
            git init -q ../$name; echo old >../$name/f; echo node_modules >../$name/.gitignore
            test $name = inner || git -C ../sub submodule -q add $HOME/../inner inner
            git -C ../$name add -A; git -C ../$name commit -qm Begin
        done
        git submodule -q add --name library $HOME/../sub sub; git submodule -q update --init --recursive")
        .exits(0);
}

#[test]
fn an_edit_in_a_submodule_cannot_make_a_check_pass() {
    for (edit, is_here) in [
        ("true", true),
        ("echo new >sub/f", false),
        ("echo new >sub/untracked", false),
        ("echo new >sub/inner/f", false),
        ("git config submodule.library.ignore all; echo new >sub/f", false),
        ("git update-index --assume-unchanged sub; echo new >sub/f; git -C sub commit -qam New", false),
        ("git submodule -q deinit -f sub; echo new >sub/f", false),
    ] {
        let (repo, _) = changed(&[APPROVE]);
        add_submodule(&repo);
        repo.configure("[check.test]\ncommand = 'pwd >>$HOME/places; grep old sub/f && grep -rx new sub'");
        repo.sh(edit).exits(0);
        repo.run("run -m Work").exits(1).says_on_stdout("checks failed").says_on_stdout("  old\n");
        assert_eq!(
            noted(&repo, "places").iter().map(|place| repo.dir == *place).collect::<Vec<_>>(),
            [is_here],
            "{edit}"
        );
    }
}

#[test]
fn a_submodule_follows_the_snapshot_and_has_its_dependencies() {
    let (repo, _) = staged("");
    add_submodule(&repo);
    repo.write("sub/node_modules/x", "");
    repo.sh("echo new >sub/f; git -C sub commit -qam New").exits(0);
    let old = "grep old sub/f; grep old sub/inner/f; ls sub/node_modules/x; test ! -e sub/litter";
    check(&repo, &format!("{old}; echo changed >sub/f; touch sub/litter")).exits(0);
    check(&repo, old).exits(0);
    repo.git("add sub");
    check(&repo, "grep new sub/f; grep old sub/inner/f; ls sub/node_modules/x").exits(0);
    repo.git(&format!("update-index --cacheinfo 160000,{},sub", "1".repeat(40)));
    check(&repo, r#"test -z "$(ls -A sub)""#).exits(0);
    repo.git("rm -f --cached sub");
    check(&repo, "test ! -e sub").exits(0);
}

#[test]
fn a_linter_that_changes_a_file_in_a_submodule_fails() {
    let (repo, _) = changed(&[APPROVE]);
    add_submodule(&repo);
    repo.configure("[reviewer.lint]\ncommand = 'echo fixed >sub/f'\nreply = 'diagnostics'");
    repo.run("run -m Work").exits(4).says_on_stdout("it changed sub/f in its checkout");
}
