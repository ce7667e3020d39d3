//! Silence that may be a loss is no approval, and no path is dropped.

use super::{found, with_linter};
use crate::support::*;

#[test]
fn output_that_is_still_in_a_filter_is_waited_for() {
    let repo = with_linter("exec bash -c 'exec > >(sleep 0.2; cat) 2>&1; echo app.py:10: warning: bad'");
    assert_eq!(found(&repo, "run", 1), ["app.py:10 bad"]);
}

#[test]
fn output_that_stays_open_neither_hangs_nor_approves() {
    with_linter("sleep 300 &").run("run").exits(4).says_on_stdout("still held its output open");
    with_linter("sleep 300 >/dev/null 2>&1 &").run("run").exits(0);
}

#[test]
fn a_path_is_matched_from_a_container_through_a_link_and_with_any_name() {
    for (file, printed) in
        [("a.py", "/src/a.py"), ("lib/m.py", "link/m.py"), ("a:1:b.py", "a:1:b.py"), ("x|y 1", "x|y 1")]
    {
        // The base says the same, so only a match with the changed line makes it a finding.
        let repo = with_linter(&format!("echo '{printed}:1: error: bad'"));
        repo.write(file, "new\n");
        repo.sh("ln -s lib link").exits(0);
        assert_eq!(found(&repo, "run", 1), [format!("{file}:1 bad")]);
    }
}

#[test]
fn a_new_diagnostic_counts_even_if_its_path_matches_no_file() {
    let repo = with_linter("if grep -q count app.py; then echo 'generated/x.py:3: error: bad'; fi");
    assert_eq!(found(&repo, "run", 1), ["generated/x.py:3 bad"]);
}

#[test]
fn an_unread_layout_or_a_notice_about_a_changed_file_fails_with_the_last_lines() {
    let notice = r#"{"runs":[{"results":[],"invocations":[{"toolExecutionNotifications":[{"level":"warning","message":{"text":"Syntax error at line FILE:1:"}}]}]}]}"#;
    for (output, error) in [("    FILE\n   no-eval", "names app.py in a layout"), (notice, "could not check app.py")] {
        let printing = |file| with_linter(&format!("echo '{}'", output.replace("FILE", file)));
        let repo = printing("app.py");
        repo.run("run").exits(4).says_on_stdout(error);
        assert!(repo.git("cat-file --batch-all-objects --batch").contains(r#""output": "#));
        printing("lib.py").run("run").exits(0);
    }
}

#[test]
fn pylints_exit_code_for_conventions_is_no_crash() {
    let repo = with_linter("echo 'app.py:10:0: C0103: Bad name'; exit 16");
    repo.run("run").exits(0);
    assert_eq!(repo.findings(), ["a-1 nit open"]);
}

#[test]
fn a_linter_that_crashes_after_a_note_has_failed() {
    let (repo, _) =
        changed(&["#!\necho 'app.py:10: note: vague'; exit 101", "#!\necho 'app.py:10: note: vague'; exit 1"]);
    repo.configure("reply = 'diagnostics'");
    repo.run("run").exits(4);
    repo.run("round").exits(0);
}

#[test]
fn a_linter_that_ran_in_a_subfolder_is_heard() {
    let (repo, _) = changed(&["src/m.c:1:2: warning: unused"]);
    repo.configure("reply = 'diagnostics'");
    repo.write("sub/src/m.c", "int unused;\n");
    repo.run("run").exits(1).says_on_stdout("sub/src/m.c:1");
}

#[test]
fn a_linters_path_may_mean_any_changed_file_that_ends_so() {
    for (printed, expected) in [
        ("lib.py:2", &["two/lib.py"][..]),
        ("lib.py:1", &["one/lib.py", "two/lib.py"]),
        ("../two/lib.py:2", &["two/lib.py"]),
        ("app.py:1", &["two/app.py"]),
        ("app.py:10", &["app.py"]),
        ("ib.py:1", &[]),
    ] {
        let (repo, _) = changed(&[&format!("{printed}: warning: unused")]);
        repo.configure("reply = 'diagnostics'");
        repo.write("one/lib.py", lines("one", 1));
        repo.write("two/lib.py", lines("two", 2));
        repo.write("two/app.py", lines("two", 10));
        let status = repo.run("run --json").exits(i32::from(!expected.is_empty())).json();
        let findings = status["findings"].as_array().unwrap();
        let files: Vec<&str> = findings.iter().map(|finding| finding["file"].as_str().unwrap()).collect();
        assert_eq!(files, expected, "{printed}");
    }
}
