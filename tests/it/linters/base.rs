//! A linter is judged against the base.

use super::found;
use crate::presets::pull_request::forge;
use crate::support::*;

/// Warns of each line with `OLD` in it, in a message that holds the line's number and the checkout's path.
const WARNS: &str = r#"grep -n OLD *.py | sed "s|^\([^:]*\):\([0-9]*\):.*|\1:\2: warning: see line \2 in $PWD|""#;

/// The branch `work`, on a base with an old warning at `lib.py:20`. The linter runs `script` after it has warned.
fn with_old_warning(script: &str) -> (Repo, Scripted) {
    let repo = World::new().project();
    repo.set_line("lib.py", 20, "OLD");
    repo.commit("Add a flaw");
    let linter = repo.reviewer("a", &[&format!("#!\n{WARNS}\n{script}")]);
    repo.configure("reply = 'diagnostics'");
    repo.git("switch -c work");
    repo.change("count = 1");
    (repo, linter)
}

#[test]
fn a_broken_caller_in_an_untouched_file_is_a_finding_and_the_base_runs_once() {
    let (repo, linter) = with_old_warning("if grep -q 'count = 1' app.py; then echo 'lib.py:2: error: broken'; fi");
    assert_eq!(found(&repo, "run", 1), ["lib.py:2 broken"]);
    repo.change("count = 0");
    assert_eq!(found(&repo, "round", 0), [""; 0]);
    assert_eq!(linter.calls(), 3);
    assert!(repo.git("cat-file --batch-all-objects --batch").contains(r#""old_diagnostics": 1"#));
}

#[test]
fn a_range_that_touches_the_change_is_a_finding_without_a_run_on_the_base() {
    let (repo, linter) = changed(&["app.py:8:1-12:2: warning: too long"]);
    repo.configure("reply = 'diagnostics'");
    assert_eq!((found(&repo, "run", 1), linter.calls()), (vec!["app.py:8 too long".to_owned()], 1));
}

#[test]
fn an_old_diagnostic_stays_old_through_a_rename_with_edits() {
    let (repo, _) = with_old_warning("");
    repo.write("moved.py", format!("first\nsecond\n{}", repo.read("lib.py").replace("lib 5\n", "")));
    repo.git("rm lib.py");
    assert_eq!(found(&repo, "run", 0), [""; 0]);
}

#[test]
fn one_more_copy_or_the_same_message_on_another_line_is_new() {
    for (script, expected) in [
        ("echo 'lib.py:2: bad'; if grep -q count app.py; then echo 'lib.py:2: bad'; fi", "lib.py:2 bad"),
        ("if grep -q count app.py; then echo 'lib.py:3: bad'; else echo 'lib.py:2: bad'; fi", "lib.py:3 bad"),
    ] {
        assert_eq!(found(&with_old_warning(script).0, "run", 1), [expected]);
    }
}

#[test]
fn old_errors_explain_an_exit_only_where_that_is_allowed_and_the_base_fails_too() {
    let (repo, _) = with_old_warning("exit 1");
    repo.run("run").exits(4).says_on_stdout("(elsewhere: lib.py:20").says_on_stdout("allow_old_errors = true");
    repo.configure("allow_old_errors = true");
    repo.run("round").exits(0);

    for script in ["! grep -q count app.py", "grep -q count app.py && exit 2; exit 1"] {
        let (repo, _) = with_old_warning(script);
        repo.configure("allow_old_errors = true");
        repo.run("run").exits(4).says_on_stdout("nothing on a changed line says why");
    }
}

#[test]
fn a_base_run_that_fails_explains_nothing() {
    let (repo, _) = with_old_warning("grep -q count app.py || exit 127");
    assert_eq!(found(&repo, "run", 1), ["lib.py:20 see line 20 in ."]);
    repo.run("show a-1").exits(0).says_on_stdout("The run on the base failed: exited with 127");
}

#[test]
fn a_damaged_cache_is_not_believed() {
    let (repo, linter) =
        with_old_warning("if grep -q count app.py; then echo 'lib.py:2: bad'; else echo 'lib.py:2: odd'; fi");
    repo.run("run").exits(1);
    repo.sh("for f in .git/review-loop/linted-bases/*; do sed s/odd/bad/ $f >$HOME/c; cp $HOME/c $f; done").exits(0);
    repo.change("count = 0");
    assert_eq!((found(&repo, "round", 1), linter.calls()), (vec!["lib.py:2 bad".to_owned()], 4));
}

#[test]
fn the_base_run_of_a_pull_request_is_not_used_for_the_users_own_loops() {
    let forge = forge(&["lib.py:20: warning: old"]);
    forge.ours.configure("reply = 'diagnostics'");
    forge.ours.run("run --pr 7").exits(0);
    assert_eq!(forge.reviewer.calls(), 2);
    for (branch, calls) in [("mine", 4), ("another", 5)] {
        forge.ours.git(&format!("switch --no-track -c {branch} origin/next"));
        forge.ours.change(branch);
        forge.ours.commit("Work");
        forge.ours.run("run --base origin/next").exits(0);
        assert_eq!(forge.reviewer.calls(), calls, "{branch}");
    }
}

#[test]
fn a_linter_with_paths_raises_an_old_diagnostic_on_a_change_only_within_them() {
    let (repo, _) =
        with_old_warning("echo 'app.py: error: bad'; grep -q count app.py && echo 'lib.py:2: broken'; true");
    repo.configure("paths = ['lib.py']");
    repo.reviewer("b", &[APPROVE]);
    repo.set_line("lib.py", 5, "OLD");
    assert_eq!(found(&repo, "run", 1), ["lib.py:5 see line 5 in .", "lib.py:2 broken"]);
}

#[test]
fn whole_and_root_keep_all() {
    for command in ["run --whole", "run --root"] {
        let (repo, linter) = with_old_warning("");
        assert_eq!((found(&repo, command, 1), linter.calls()), (vec!["lib.py:20 see line 20 in .".to_owned()], 1));
    }
}
