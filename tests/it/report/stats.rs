//! Reviewers' track records.

use super::*;

fn figures(record: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| record[key].clone()).collect()
}

#[test]
fn findings_are_counted_by_what_became_of_them() {
    let repo = eventful();
    repo.git("stash");
    repo.git("switch -c other main");
    repo.change("count = 7");
    repo.reviewer("c", &["VERDICT: CHANGES\nc-1 [blocker] app.py:10 Seven", "c-1 resolved\nVERDICT: APPROVE"]);
    repo.run("run --reviewer c").exits(1);
    repo.run("raise -m 'My own doubt' --severity nit").exits(0);
    repo.change("count = 8");
    repo.run("round").exits(0);

    let stats = repo.run("stats --json").exits(0).json();
    let keys =
        "reviewer loops reviews raised fixed declined deferred open found_by_nobody_else compared rounds_to_converge";
    assert_eq!(
        Value::from_iter(stats["reviewers"].as_array().unwrap().iter().map(|record| figures(record, keys))),
        json!([
            ["a", 1, 2, 3, 1, 1, 1, 0, 2, 3, []],
            ["b", 1, 2, 2, 1, 0, 0, 1, 1, 2, []],
            ["c", 1, 2, 1, 1, 0, 0, 0, 0, 0, [2]]
        ])
    );
    assert_eq!(figures(&stats["reviewers"][0], "model usage"), json!([null, null]));
    let text = repo.run("stats").exits(0).says_on_stdout("Over 2 loops.").stdout;
    let rows: Vec<String> = text.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows[0], "reviewer model loops reviews failed raised fixed declined alone rounds time tokens cost");
    assert!(rows[1].starts_with("a - 1 2 0 3 1 1 2 of 3 - ") && rows[1].ends_with(" s - -"), "{text}");
    assert!(rows[3].starts_with("c - 1 2 0 1 1 0 - 2.0 "), "{text}");
    assert_eq!(repo.run("stats --json --loop other").json()["reviewers"].as_array().unwrap().len(), 1);
}

#[test]
fn each_model_has_its_own_line_and_a_sum_with_gaps_says_so() {
    let repo = World::new().project();
    repo.git("switch -c work");
    let events = repo.world.path("events");
    repo.world.script("claude", &format!("cat >/dev/null; cat {}", events.display()));
    let usage = json!({ "input_tokens": 1500, "output_tokens": 500 });
    let rounds =
        [("big", usage.clone(), json!(0.25)), ("big", Value::Null, Value::Null), ("small", usage, Value::Null)];
    for (number, (model, usage, cost)) in rounds.into_iter().enumerate() {
        let message = json!({ "type": "assistant", "message": { "model": model } });
        let result = json!({
            "type": "result", "subtype": "success", "is_error": false, "result": APPROVE, "usage": usage, "total_cost_usd": cost,
        });
        std::fs::write(&events, format!("{message}\n{result}\n")).unwrap();
        repo.change(&format!("count = {number}"));
        repo.run("run --reviewer claude").exits(0);
    }
    let stats = repo.run("stats --json").exits(0).json();
    let keys = "model attempts attempts_with_usage rounds_to_converge";
    assert_eq!(figures(&stats["reviewers"][0], keys), json!(["big", 2, 1, [1]]));
    assert_eq!(figures(&stats["reviewers"][1], keys), json!(["small", 1, 1, [1]]));
    assert_eq!(figures(&stats["reviewers"][1]["usage"], "total_tokens cost_usd"), json!([2000, null]));
    repo.run("stats").says_on_stdout("2.0k (1 of 2 attempts)  $0.25 (1 of 2 attempts)");
    repo.run("report")
        .says_on_stdout("big, small")
        .says_on_stdout("4.0k tokens (2 of 3 attempts), $0.25 (1 of 3 attempts)");
    assert_eq!(repo.report_as("pr-line"), "Reviewed in 3 rounds by claude (big, small): converged; no findings.\n");
}

#[test]
fn a_failed_attempt_is_no_review_and_a_risk_taken_is_no_convergence() {
    let (repo, _) = changed(&["#!/bin/sh\nexit 1", BLOCKER]);
    assert_eq!(repo.run("stats").exits(0).says_on_stderr("No reviews here yet").stdout, "");
    repo.run("run").exits(4);
    repo.run("round").exits(1);
    repo.run("accept a-1 -m later").exits(0);
    let record = repo.run("stats --json").json()["reviewers"][0].take();
    assert_eq!(figures(&record, "reviews failed accepted fixed rounds_to_converge"), json!([1, 1, 1, 0, []]));
}

#[test]
fn conceded_disputes_and_accepted_risks_are_listed_by_file_over_all_loops() {
    let raised = "VERDICT: CHANGES\n[should] lib.py:1 No cap\n[should] app.py:10 No lock\n[should] lib.py:9 A leak\n\
        [should] app.py:2 Wrong sign\n[nit] app.py:3 A poor name";
    let answers = "a-1 resolved\na-2 resolved\na-3 still open: it leaks\na-4 resolved\nVERDICT: CHANGES";
    let (repo, reviewer) = changed(&[raised, answers]);
    repo.run("run").exits(1);
    repo.run("mark a-1 a-2 a-3 a-5 declined -m 'The caller sees to it'").exits(0);
    assert_eq!(repo.run("stats --conceded").exits(0).says_on_stderr("No dispute was conceded").stdout, "");
    repo.change("count = 2");
    repo.run("round").exits(1);
    repo.commit("Count");

    repo.git("switch -c other main");
    repo.set_line("lib.py", 5, "open()");
    reviewer.will_say(&["VERDICT: CHANGES\n[should] lib.py:5 No limit"]);
    repo.run("run").exits(1);
    repo.run("accept a-1 -m 'Internal only'").exits(0);

    let conceded = repo.run("stats --conceded --json").exits(0).json();
    let mut listed = Vec::new();
    for file in conceded["files"].as_array().unwrap() {
        let disputes = file["disputes"].as_array().unwrap().iter();
        let mut rows: Vec<Value> = disputes.map(|it| figures(it, "file title fate reason")).collect();
        // Both loops may have ended within one second.
        rows.sort_by_key(Value::to_string);
        listed.extend(rows);
    }
    assert_eq!(
        listed,
        [
            json!(["lib.py", "No cap", "declined", "The caller sees to it"]),
            json!(["lib.py", "No limit", "accepted", "Internal only"]),
            json!(["app.py", "No lock", "declined", "The caller sees to it"]),
        ]
    );
    repo.run("stats --conceded")
        .says_on_stdout("lib.py (2)\n")
        .says_on_stdout("  a-2  conceded  No lock\n    Reason: The caller sees to it\n\nOver 2 loops.");
    assert_eq!(repo.run("stats --conceded --json --loop other").json()["files"].as_array().unwrap().len(), 1);
}
