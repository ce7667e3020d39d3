//! Tools get copies of the working tree's ignored dependency folders.

use super::{check, noted, staged};
use crate::support::{APPROVE, changed};

#[test]
fn a_check_finds_ignored_dependency_folders_at_any_depth_and_nothing_else_that_is_ignored() {
    let (repo, _) = staged("node_modules/\nvenv\nenv\n/vendor/bundle\ndist\n.env\n");
    repo.sh("mkdir web vendor; touch web/index.js vendor/.keep; git add web vendor").exits(0);
    let copied = "node_modules/a/x web/node_modules/b/x venv/x env/pyvenv.cfg .venv/x vendor/bundle/x";
    let left = "dist/x .env unstaged/node_modules/x node_modules/.cache/x venv/__pycache__/x";
    copied.split(' ').chain(left.split(' ')).for_each(|path| repo.write(path, "text"));
    repo.write(".venv/.gitignore", "*\n");
    let script = format!(r#"cat {copied}; for f in {left}; do test ! -e $f; done; test -z "$(git status -s)""#);
    check(&repo, &script).exits(0);
}

#[test]
fn share_names_more_even_inside_an_ignored_folder() {
    let (repo, _) = staged("build\n*.local\n");
    repo.configure("[checkout]\nshare = ['build/generated', '*.local']");
    ["build/generated/x", "build/other", "a.local"].iter().for_each(|path| repo.write(path, "text"));
    check(&repo, "cat build/generated/x a.local; test ! -e build/other").exits(0);
    repo.sh("rm a.local").exits(0);
    check(&repo, "cat build/generated/x; test ! -e a.local").exits(0);
}

#[test]
fn nothing_that_a_check_does_reaches_the_originals_or_the_next_check() {
    for layout in ["mkdir node_modules", "mkdir ../store; ln -s ../store node_modules"] {
        let (repo, _) = staged("node_modules\n");
        repo.sh(&format!("{layout}; mkdir node_modules/a; echo one >node_modules/a/x")).exits(0);
        for damage in [
            "rm -rf node_modules/*",
            "echo two >node_modules/a/x",
            "touch node_modules/a/extra; chmod 0 node_modules/a",
            "rm -r node_modules/a; ln -s $REVIEW_LOOP_WORKTREE/node_modules/a node_modules/a",
            "rm -r node_modules; ln -s $REVIEW_LOOP_WORKTREE/node_modules node_modules",
            "true",
        ] {
            let intact = r#"test "$(cat node_modules/*/*) $(ls node_modules/a)" = 'one x'"#;
            check(&repo, &format!("{intact}; test ! -L node_modules; test ! -L node_modules/a; {damage}")).exits(0);
            repo.sh(intact).exits(0);
        }
    }
}

#[test]
fn a_link_to_dependencies_that_git_does_not_ignore_is_refused_before_anything_runs() {
    let (repo, _) = staged("node_modules/\n");
    repo.sh("mkdir ../store; touch ../store/x; ln -s $PWD/../store node_modules; git add node_modules").exits(0);
    check(&repo, "rm node_modules/x").exits(2).says_on_stderr("`git rm --cached --ignore-unmatch -- node_modules`");
    repo.sh("echo node_modules >.gitignore; git rm --cached --ignore-unmatch -- node_modules").exits(0);
    check(&repo, "rm node_modules/x").exits(0);
    assert_eq!(repo.sh("ls ../store").stdout, "x\n");
}

#[test]
fn a_failed_checks_output_is_recorded_without_colours() {
    let (repo, _) = staged("");
    check(&repo, r"set +x; printf '\033[31mFA\033[39mIL\033]0;\nnext\n'; false").exits(1);
    let recorded = repo.git("cat-file --batch-all-objects --batch");
    assert!(recorded.contains(r"FAIL\nnext") && !recorded.contains(r"\u001b"), "{recorded}");
}

#[test]
fn a_later_round_copies_only_what_changed_in_the_working_tree() {
    let (repo, _) = staged("node_modules\n");
    ["same", "edited", "removed"].iter().for_each(|name| repo.write(&format!("node_modules/{name}"), "one"));
    // A file is copied again for as long as it shares a tick of the clock with the record.
    repo.sh("mkdir node_modules/later; for n in $(seq 500); do echo $n >node_modules/later/$n; done").exits(0);
    check(&repo, "touch $HOME/first-round").exits(0);
    repo.sh("cd node_modules; cp -p edited ../../old; printf two >edited; touch -r ../../old edited; rm removed")
        .exits(0);
    let script = "grep two node_modules/edited; test ! -e node_modules/removed
        find node_modules/same node_modules/edited -newer $HOME/first-round >$HOME/written";
    check(&repo, script).exits(0);
    assert_eq!(noted(&repo, "written"), ["node_modules/edited"]);
    repo.sh("rm -r node_modules").exits(0);
    check(&repo, "test ! -e node_modules").exits(0);
}

#[test]
fn a_copy_is_never_written_through_a_symlink_or_over_a_file_of_the_snapshot() {
    let (repo, _) = staged("node_modules\nvendor\n");
    repo.configure("[checkout]\nshare = ['web/node_modules']");
    repo.sh("mkdir -p ../precious/node_modules vendor; echo mine >../precious/node_modules/x; echo staged >vendor/x
        ln -s $HOME/../precious web; git add -f web vendor; echo unstaged >vendor/x
        rm web; mkdir -p web/node_modules; touch web/node_modules/y")
        .exits(0);
    check(&repo, "grep -x staged vendor/x").exits(0);
    assert_eq!(repo.sh("ls ../precious/node_modules").stdout, "x\n");
}

#[test]
fn a_linter_gets_dependencies_and_every_child_is_told_the_working_tree() {
    let note = "echo $REVIEW_LOOP_WORKTREE >>$HOME/told";
    let (repo, _) = changed(&[&format!("#!\n{note}; test ! -e .venv && echo '{APPROVE}'")]);
    repo.write(".gitignore", ".venv\n");
    repo.write(".venv/lint", note);
    repo.configure("[reviewer.lint]\ncommand = 'sh .venv/lint'\nreply = 'diagnostics'");
    repo.configure("[check.test]\ncommand = 'sh .venv/lint'");
    repo.run("run -m Work").exits(0);
    assert_eq!(noted(&repo, "told"), [repo.dir.to_str().unwrap(); 3]);
}
