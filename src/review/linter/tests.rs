use super::files::Files;
use super::output;
use super::report::{Gap, Report};
use crate::model::FindingText;

fn read(stdout: &str, stderr: &str, paths: &[&str]) -> Result<Report, String> {
    let paths: Vec<Vec<u8>> = paths.iter().map(|path| path.as_bytes().to_vec()).collect();
    output::read(stdout, stderr, &Files::new("/tmp/c".as_ref(), &paths))
}

fn diagnostics(stdout: &str, stderr: &str) -> Result<Vec<FindingText>, String> {
    Ok(read(stdout, stderr, &[])?.diagnostics.into_iter().map(|diagnostic| diagnostic.claim).collect())
}

fn linted(stdout: &str, stderr: &str) -> Vec<String> {
    let claims = diagnostics(stdout, stderr).unwrap();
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
        assert!(diagnostics(&SARIF[..end], "").is_err(), "{end}");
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
        assert!(diagnostics(report, "").is_err() && diagnostics("", report).is_err(), "{report}");
    }
    for clean in ["", "[]", "All checks passed!", "[1/2] Checking a.c"] {
        assert_eq!(diagnostics(clean, ""), Ok(Vec::new()));
    }
}

#[test]
fn a_message_of_several_lines_keeps_its_place() {
    assert_eq!(linted("", "warning: first\n         second\n --> a.rs:2:9\n"), ["should a.rs:2 first"]);
}

#[test]
fn a_range_keeps_its_last_line_and_a_column_is_never_one() {
    for (place, lines) in [("3:1-5:2", 3..=5), ("3:1:5:2", 3..=5), ("3.1-5.2", 3..=5), ("3-5", 3..=5), ("3:7-9", 3..=3)]
    {
        assert_eq!(read(&format!("a.py:{place}: bad"), "", &[]).unwrap().diagnostics[0].lines(), lines, "{place}");
    }
    let sarif = SARIF.replace(r#""startLine": 3"#, r#""startLine": 3, "endLine": 8"#);
    assert_eq!(read(&sarif, "", &[]).unwrap().diagnostics[0].lines(), 3..=8);
}

#[test]
fn typescripts_explanation_is_the_detail_and_its_errors_need_no_file() {
    let output = "a.ts(2,3): error TS2345: Not assignable.\n  Types differ.\nerror TS2688: Cannot find 'node'.\n";
    assert_eq!(
        linted(output, ""),
        ["blocker a.ts:2 TS2345: Not assignable.", "blocker  error TS2688: Cannot find 'node'."]
    );
    assert_eq!(diagnostics(output, "").unwrap()[0].detail.as_deref(), Some("Types differ."));
}

#[test]
fn a_file_that_unread_output_names_is_a_gap_but_quoted_source_is_not() {
    let gaps = |output: &str| read(output, "", &["a.py", "b.py", "build"]).unwrap().gaps;
    for output in ["  a.py\n  4| eval(a)", "Problem in ./a.py, line 4.", "b.py:1: old\n  a.py\n  4| eval(a)"] {
        assert_eq!(gaps(output), [Gap::Unread { file: "a.py".into() }], "{output}");
    }
    for output in ["build finished", "b.py:1: old\n1 | open('a.py')", "/tmp/c/a.py\n  1:5  error  Bad  rule"] {
        assert_eq!(gaps(output), [], "{output}");
    }
}

#[test]
fn output_that_is_cut_anywhere_never_panics_and_gives_plain_titles() {
    let cases: toml::Table = toml::from_str(include_str!("../../../tests/fixtures/linters.toml")).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for output in cases.values().map(|case| case["output"].as_str().unwrap()) {
        for _ in 0..30 {
            let [a, b] = [(); 2].map(|()| output.floor_char_boundary(random.usize(..output.len())));
            let spliced = [&output[..a], &output[b..]].concat();
            for diagnostic in read(&spliced, "", &["a.py"]).unwrap_or_default().diagnostics {
                let title = diagnostic.claim.title;
                assert!(!title.is_empty() && !title.contains(char::is_control), "{spliced}");
            }
        }
    }
}
