//! An old diagnostic that says that a file went unread lets no change to that file be approved.

use super::with_linter;

#[test]
fn an_old_parse_error_or_unresolved_import_fails_the_review_of_that_file_only() {
    for (message, hint) in [
        ("error: Parsing error: Unexpected token <", "correct the file"),
        ("invalid-syntax: Expected an expression", "correct the file"),
        ("error: Could not parse this test expression. [SC1073]", "correct the file"),
        ("error: TS2307: Cannot find module lib.", "`setup` can install or build it"),
    ] {
        let failed = with_linter(&format!("echo 'app.py:1:1: {message}'")).run("run").exits(4);
        failed.says_on_stdout("it could not check app.py").says_on_stdout(hint);
        with_linter(&format!("echo 'lib.py:1:1: {message}'")).run("run").exits(0);
    }
}

#[test]
fn a_missing_python_module_counts_only_if_the_working_tree_has_it_and_the_checkout_does_not() {
    for message in [
        r#"Cannot find implementation or library stub for module named "api.schema"  [import-not-found]"#,
        r#"Module "api" has no attribute "schema"  [attr-defined]"#,
    ] {
        for (ignored, code) in [("gen/api/other.py", 0), ("gen/api/schema.py", 4), ("gen/api/schema/__init__.pyi", 4)] {
            let repo = with_linter(&format!("test -e gen || echo 'app.py:1: error: {message}'"));
            repo.write(".gitignore", "gen\n");
            repo.write(ignored, "");
            let run = repo.run("run").exits(code);
            if code != 0 {
                run.says_on_stdout(&format!("lacks the ignored {ignored}"));
                repo.configure("[checkout]\nshare = ['gen']");
                repo.run("round").exits(0);
            }
        }
    }
}
