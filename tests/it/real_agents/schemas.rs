//! Replies in JSON, with and without a schema.

use serde_json::{Value, json};

use super::server::Request;
use super::{Kind, RealAgent, Turn, read, reviewed_by};
use crate::support::{BLOCKER, Repo};

fn in_json(kind: Kind) -> Option<(Repo, RealAgent)> {
    reviewed_by(kind).inspect(|(repo, _)| repo.configure("reply = 'json'"))
}

fn pass() -> Value {
    json!({"previous": [], "checks": [], "findings": [], "verdict": "PASS", "reason": null})
}

fn fail() -> Value {
    let mut reply = pass();
    reply["verdict"] = "FAIL".into();
    reply["findings"] = json!([{
        "severity": "blocker", "category": null, "file": "app.py", "line": 10, "title": "It starts at one",
        "detail": "An empty list counts as one.", "fix": null,
    }]);
    reply
}

/// The model answers under a schema.
fn answer(kind: Kind, reply: Value) -> Turn {
    if kind == Kind::Claude { Turn::Call("StructuredOutput", reply) } else { Turn::Say(reply.to_string()) }
}

/// The schema that the provider was sent.
fn schema(request: &Request) -> Option<&Value> {
    let tool = request.body["tools"].as_array().into_iter().flatten().find(|tool| tool["name"] == "StructuredOutput");
    tool.map(|tool| &tool["input_schema"]).or(request.body.pointer("/text/format/schema"))
}

#[test]
fn the_printed_schema_holds_until_it_is_turned_off() {
    for kind in [Kind::Codex, Kind::Claude] {
        let Some((repo, agent)) = in_json(kind) else { return };
        agent.server.script([read(kind, "lib.py"), answer(kind, fail())]);
        repo.run("run").exits(1);
        assert_eq!(repo.findings(), ["a-1 blocker open"]);
        let [first, second] = &agent.server.requests()[..] else { panic!("expected a request for each turn") };
        assert_eq!(schema(first), Some(&repo.run("schema reply").exits(0).json()));
        assert!(second.text().contains("lib 30"), "{}", second.text());

        repo.configure("schema = false");
        repo.change("count = 0");
        let mut resolved = pass();
        resolved["previous"] = json!([{"id": "a-1", "state": "resolved", "reason": null}]);
        agent.server.script([Turn::Say(resolved.to_string())]);
        repo.run("round").exits(0);
        assert_eq!(agent.server.requests().iter().map(schema).collect::<Vec<_>>(), [None]);
    }
}

#[test]
fn with_a_rubric_a_pass_without_evidence_for_each_row_does_not_fit() {
    let Some((repo, agent)) = in_json(Kind::Claude) else { return };
    repo.configure("[loop]\nrubric = true");
    let rows = ["Correctness", "Security", "Error handling", "Technical consistency", "No regressions"];
    let mut whole = pass();
    whole["checks"] =
        rows.into_iter().map(|row| json!({"criterion": row, "evidence": "app.py:10", "result": "PASS"})).collect();
    let mut bare = whole.clone();
    bare["checks"][0].as_object_mut().unwrap().remove("evidence");
    agent.server.script([pass(), bare, whole].map(|reply| answer(Kind::Claude, reply)));
    repo.run("run").exits(0);
    let [_, second, third] = &agent.server.requests()[..] else { panic!("expected two corrections") };
    assert!(second.text().contains("must NOT have fewer than 5 items"), "{}", second.text());
    assert!(third.text().contains("required property 'evidence'"), "{}", third.text());
}

#[test]
fn claude_may_need_a_reminder_but_cannot_take_back_a_rejection() {
    let mut misfit = fail();
    misfit["findings"][0]["line"] = "ten".into();
    for (first, approves) in
        [(Turn::Say(pass().to_string()), true), (Turn::say(BLOCKER), false), (answer(Kind::Claude, misfit), false)]
    {
        let Some((repo, agent)) = in_json(Kind::Claude) else { return };
        agent.server.script([first, answer(Kind::Claude, pass())]);
        let outcome = repo.run("run");
        // A rejection goes back to be restated, under the schema too.
        let requests = agent.server.requests();
        assert_eq!(requests.iter().filter_map(schema).count(), if approves { 2 } else { 3 }, "{outcome}");
        let expected = if approves { vec![] } else { vec!["a-1 blocker open"] };
        assert_eq!(repo.findings(), expected, "{outcome}");
        outcome.exits(if approves { 0 } else { 1 });
    }
}

#[test]
fn a_break_is_not_taken_for_claudes_reminder() {
    let Some((repo, agent)) = in_json(Kind::Claude) else { return };
    agent.server.script([Turn::BreakOff("I found that".into()), answer(Kind::Claude, pass())]);
    repo.run("run").exits(4).says_on_stdout("cut off and then resumed");
}

#[test]
fn a_model_that_cannot_keep_to_the_schema_is_told_of_the_key() {
    let Some((repo, agent)) = in_json(Kind::Claude) else { return };
    agent.server.script([answer(Kind::Claude, json!({"verdict": "PASS"}))]);
    repo.run("run").exits(4).says_on_stdout("set `schema = false`");
}
