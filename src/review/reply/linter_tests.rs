use super::diagnostics;

fn linted(stdout: &str, stderr: &str) -> Vec<String> {
    let claims = diagnostics(stdout, stderr, "/tmp/c").unwrap();
    claims
        .iter()
        .map(|claim| format!("{} {} {}", claim.severity, claim.place().unwrap_or_default(), claim.title))
        .collect()
}

#[test]
fn linters_lines_are_read_from_both_streams_once() {
    let stdout = "\x1b[1msrc/a.rs\x1b[0m:3:9: error[E0308]: mismatched types\n\
        ./run me.sh:2:6: note: Double quote this [SC2086]\n\
        a.py:1:8: F401 [*] `os` imported but unused\n\
        /tmp/c/a.js:4:1: 'x' is not defined. [Error/no-undef]\n\
        /private/tmp/c/b.py:7: error: Bad return  [return-value]\n\
        /tmp/cc/a.c:1:2: warning: outside\n\
        In file included from a.c:1:\n\
        12:30:45 starting\n\
        [2026-01-02T12:30:45] see http://localhost:80: up\n\
        Found 3 errors.\n";
    let stderr = "a.py:1:8: F401 [*] `os` imported but unused\nvet: ./m.go:5:2: undefined: x\n\
        warning: unused variable: `x`\n --> src/b.rs:2:9\n  |\n2 |     let x = \"a.rs:1: b\";\n\
        note: defined here\n --> src/b.rs:1:1\nerror: could not compile `b`\n";
    assert_eq!(
        linted(stdout, stderr),
        [
            "blocker src/a.rs:3 error[E0308]: mismatched types",
            "nit run me.sh:2 Double quote this [SC2086]",
            "should a.py:1 F401 [*] `os` imported but unused",
            "blocker a.js:4 'x' is not defined. [Error/no-undef]",
            "blocker b.py:7 Bad return [return-value]",
            "should /tmp/cc/a.c:1 outside",
            "should m.go:5 undefined: x",
            "should src/b.rs:2 unused variable: `x`",
        ]
    );
}

const SARIF: &str = r#"{"version": "2.1.0", "runs": [{
  "tool": {"driver": {"rules": [{"id": "R1", "defaultConfiguration": {"level": "error"}}]}},
  "originalUriBaseIds": {"SRC": {"uri": "file:///tmp/c/src/"}},
  "results": [
    {"ruleId": "R1", "message": {"text": "Bad"}, "locations": [{"physicalLocation":
      {"artifactLocation": {"uri": "file:///tmp/c/a%20b.py"}, "region": {"startLine": 3}}}]},
    {"level": "note", "message": {"text": "Meh"}, "locations": [{"physicalLocation":
      {"artifactLocation": {"uri": "b.py", "uriBaseId": "SRC"}, "region": {"startLine": 4}}}]},
    {"message": {"text": "Silenced"}, "suppressions": [{"kind": "inSource"}]}]}]}"#;

#[test]
fn sarif_gives_levels_and_relative_paths() {
    assert_eq!(linted(&format!("Scanning\n{SARIF}\n"), ""), ["blocker a b.py:3 R1: Bad", "nit src/b.py:4 Meh"]);
}

#[test]
fn sarif_that_is_cut_off_anywhere_is_unreadable() {
    for end in 1..SARIF.len() {
        assert!(diagnostics(&SARIF[..end], "", "/tmp/c").is_err(), "{end}");
    }
}

/// The cases are what real linters printed; `expected` starts each diagnostic, in order.
#[test]
fn the_output_of_real_linters_is_read() {
    let cases: toml::Table = toml::from_str(include_str!("../../../tests/fixtures/linters.toml")).unwrap();
    for (name, case) in cases {
        let found = linted(case["output"].as_str().unwrap(), "");
        let expected: Vec<&str> = case["expected"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        let agrees =
            found.len() == expected.len() && found.iter().zip(expected).all(|(it, start)| it.starts_with(start));
        assert!(agrees, "{name}: {found:#?}");
    }
}

#[test]
fn a_report_in_another_format_is_not_taken_for_a_clean_one() {
    for report in [
        r#"{"reason":"compiler-message","message":{"rendered":"warning: unused\n --> a.rs:3:9\n"}}"#,
        r#"[{"kind": "warning", "locations": [{"caret": {"line": 2, "file": "h.h"}}]}]"#,
        "[\n  {\n    \"code\": \"F401\",\n    \"filename\": \"a.py\"\n  }\n]",
        "<?xml version='1.0'?>\n<checkstyle><file name='a.sh'><error line='2'/></file></checkstyle>",
        "::warning file=a.py,line=1::Unused",
    ] {
        assert!(diagnostics(report, "", "/tmp/c").is_err() && diagnostics("", report, "/tmp/c").is_err(), "{report}");
    }
    for clean in ["", "[]", "All checks passed!", "[1/2] Checking a.c"] {
        assert_eq!(diagnostics(clean, "", "/tmp/c"), Ok(Vec::new()));
    }
}

#[test]
fn a_message_of_several_lines_keeps_its_place() {
    assert_eq!(linted("", "warning: first\n         second\n --> a.rs:2:9\n"), ["should a.rs:2 first"]);
}
