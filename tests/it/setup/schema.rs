use serde_json::Value;

use crate::support::*;

fn keys(object: &Value) -> Vec<Value> {
    object.as_object().unwrap().keys().map(|key| key.as_str().into()).collect()
}

#[test]
fn the_schema_of_status_requires_just_the_fields_that_are_printed() {
    let (repo, _) = changed(&[BLOCKER]);
    let schema = repo.world.at("outside").run("schema status").exits(0).json();
    assert_eq!(schema["required"], Value::from(keys(&repo.status())));
    let status = repo.run("run --json").exits(1).json();
    for (definition, value) in [("FindingView", &status["findings"][0]), ("ReviewerView", &status["reviewers"][0])] {
        assert_eq!(schema["$defs"][definition]["required"], Value::from(keys(value)));
    }
}

#[test]
fn the_schema_of_the_config_has_its_tables() {
    let outside = World::new().at("outside");
    let schema = outside.run("schema config").exits(0).json();
    for table in ["loop", "reviewer", "check", "fixer", "gate"] {
        assert!(schema["properties"][table].is_object(), "{table}");
    }
    outside.run("schema other").exits(2).says_on_stderr("status, config");
}
