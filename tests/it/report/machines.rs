//! SARIF and rdjson.

use std::path::Path;
use std::process::Command;

use super::*;

/// Findings with a line, with a file alone, with a file that is not there, and with no place; one of them accepted.
fn of_every_shape() -> Repo {
    let reply = reply_with(json!([
        { "severity": "blocker", "file": "my dir/é#1.py", "line": 2, "title": "Wrong {0}", "fix": "Right it" },
        { "severity": "should", "file": "app.py", "title": "Needs tests" },
        { "severity": "should", "file": "gone.py", "line": 3, "title": "Missing module" },
        { "severity": "nit", "title": "Too large" },
    ]));
    let (repo, _) = changed(&[&reply]);
    repo.write("my dir/é#1.py", lines("new", 3));
    repo.write("Cargo.lock", "pins\n");
    repo.run("run").exits(1);
    repo.run("accept a-2 -m later").exits(0);
    repo
}

#[test]
fn sarif_passes_its_schema() {
    let schema = std::env::var_os("REVIEW_LOOP_TEST_SARIF_SCHEMA").map(PathBuf::from);
    let (Some(schema), Some(validator)) = (needed("REVIEW_LOOP_TEST_SARIF_SCHEMA", schema), program("jsonschema"))
    else {
        return;
    };
    let validate = |file: &Path| Outcome::of(Command::new(&validator).arg("-i").arg(file).arg(&schema));
    let repo = of_every_shape();
    let file = repo.saved_report("sarif");
    validate(&file).exits(0);
    std::fs::write(&file, repo.report_as("sarif").replace("\"startLine\": 2", "\"startLine\": 0")).unwrap();
    validate(&file).exits(1);

    let (clean, _) = changed(&[APPROVE]);
    clean.run("run").exits(0);
    validate(&clean.saved_report("sarif")).exits(0);
}

#[test]
fn sarif_has_a_result_for_each_finding_that_is_left() {
    let run = of_every_shape().report_json("sarif")["runs"][0].take();
    let results = run["results"].as_array().unwrap();
    let summary = |result: &Value| {
        json!([result["properties"]["id"], result["level"], result["suppressions"][0]["justification"]])
    };
    assert_eq!(
        Value::from_iter(results.iter().map(summary)),
        json!([["a-1", "error", null], ["a-3", "warning", null], ["a-2", "warning", "later"], ["a-4", "note", null]])
    );
    let location = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "my%20dir/%C3%A9%231.py");
    assert_eq!(location["region"]["startLine"], 2);
    assert_eq!(results[0]["message"]["text"], "a-1 (blocker, open): Wrong {{0}}\n\nFix: Right it");
    // GitHub rejects a file in which one result has no line.
    let place = |result: &Value| {
        let location = &result["locations"][0]["physicalLocation"];
        json!([location["artifactLocation"]["uri"], location["region"]["startLine"]])
    };
    assert_eq!(
        Value::from_iter(results[1..].iter().map(place)),
        json!([["Cargo.lock", 1], ["app.py", 1], ["Cargo.lock", 1]])
    );
    assert!(results[1]["message"]["text"].as_str().unwrap().ends_with("is not about this line."));
    let hashes =
        results.iter().map(|result| result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap());
    assert_eq!(hashes.collect::<std::collections::HashSet<_>>().len(), 4);
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        assert!(
            ["shortDescription", "fullDescription", "help"].iter().all(|key| rule[key]["text"].is_string()),
            "{rule}"
        );
    }
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
}

/// No registry package ships reviewdog's schema, which would also let any misspelt key through. So this holds the
/// whole document.
#[test]
fn rdjson_has_the_shape_that_reviewdog_reads() {
    let repo = of_every_shape();
    let diagnostic = |code: &str, severity: &str, location: Value, message: &str| json!({ "message": message, "severity": severity, "code": { "value": code }, "location": location });
    let at_line = json!({ "path": "my dir/é#1.py", "range": { "start": { "line": 2 } } });
    let missing = "a-3 (should, open): Missing module (place not in the snapshot)\n\nIt cites gone.py:3.";
    let accepted = "a-2 (should, accepted): Needs tests\n\nTester, round 1, accepted risk: later";
    let diagnostics = [
        diagnostic("a-1", "ERROR", at_line, "a-1 (blocker, open): Wrong {0}\n\nFix: Right it"),
        diagnostic("a-3", "WARNING", json!({}), missing),
        diagnostic("a-2", "INFO", json!({ "path": "app.py" }), accepted),
        diagnostic("a-4", "INFO", json!({}), "a-4 (nit, deferred): Too large"),
        diagnostic("summarized", "INFO", json!({}), "reviewers saw only the name and size of Cargo.lock"),
    ];
    assert_eq!(
        repo.report_json("rdjson"),
        json!({ "source": { "name": "git-review-loop" }, "diagnostics": diagnostics })
    );
}

#[test]
fn a_finding_follows_its_line_through_edits_and_renames() {
    let (repo, _) = changed(&[BLOCKER]);
    repo.run("run").exits(1);
    let now = || repo.report_json("json")["findings"][0]["now"].take();
    repo.git("mv app.py main.py");
    assert_eq!(now(), json!({ "file": "main.py", "line": 10, "rewritten": false }));
    repo.git("mv main.py app.py");
    repo.write("app.py", repo.read("app.py").replace("app 2\n", "").replace("count = 1", "count = 2"));
    assert_eq!(now(), json!({ "file": "app.py", "line": 9, "rewritten": true }));
    repo.git("rm -f app.py");
    assert_eq!(now(), Value::Null);
    assert_eq!(repo.report_json("json")["findings"][0]["line"], 10);
}
