//! Findings that say the same are listed as one, and still answered one by one.

use serde_json::json;

use crate::support::*;

const OURS: &str = "VERDICT: CHANGES\n[should] app.py:2 The access token is written to the log\n\
    [should] app.py:10 Retrying sends an empty body, as the stream was consumed\n[blocker] app.py:18 Division by zero";
const THEIRS: &str = "VERDICT: CHANGES\n[should] lib.py:7 The consumed stream makes retries send empty bodies";

/// Each id that starts a line, with the sign that ties it to the one above.
fn listed(text: &str) -> Vec<String> {
    let id = regex::Regex::new(r"(?m)^[ |\\]*((= )?[ab]-\d)\b").unwrap();
    id.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn a_group_is_listed_once_by_severity_and_then_by_agreement() {
    let (repo, _) = changed(&[OURS]);
    repo.reviewer("b", &[THEIRS]);
    let fixer = repo.fixed_by(&["FAILED: not today"]);
    repo.run("run --fix");
    for text in ["status", "report", "report --format markdown"]
        .map(|it| repo.run(it).stdout)
        .into_iter()
        .chain([fixer.brief(1)])
    {
        assert_eq!(listed(&text), ["a-3", "a-2", "= b-1", "a-1"], "{text}");
        assert!(text.contains("Retrying sends an empty body") && text.contains("makes retries send"), "{text}");
    }
    repo.run("report --format html").says_on_stdout(r##"<tr class="same"><td>= <a href="#b-1">"##);
    let theirs = repo.run("show b-1 --json").json();
    assert_eq!([&theirs["group"], &theirs["agrees_with"]], [&json!("a-2"), &json!(["a-2"])]);
}

#[test]
fn a_group_closes_nothing() {
    let (repo, _) = changed(&[OURS, "a-1 resolved\na-2 resolved\na-3 resolved\nVERDICT: APPROVE"]);
    repo.reviewer("b", &[THEIRS, "b-1 still open: only the first retry is mended\nVERDICT: CHANGES"]);
    repo.run("run").exits(1);
    repo.change("count = 0");
    assert_eq!(listed(&repo.run("round").exits(1).stdout), ["b-1"]);
    repo.run("report").says_on_stdout("Open (1)").says_on_stdout("empty bodies (same as a-2)");
}
