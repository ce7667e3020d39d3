use serde::Deserialize;

use super::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    verdict: String,
    reply: String,
    findings: Option<Vec<String>>,
    #[serde(default)]
    earlier: Vec<String>,
    #[serde(default)]
    resolved: Vec<String>,
}

fn cases() -> Vec<(String, Case)> {
    let table: toml::Table = toml::from_str(include_str!("../../../tests/fixtures/replies.toml")).unwrap();
    table.into_iter().map(|(name, case)| (name, case.try_into().unwrap())).collect()
}

const BRIEF: &str = "# Review brief\n\nYou are reviewer a. Read only.\n";

fn read_after(earlier: &[String], reply: &str) -> Result<Reply, Unreadable> {
    let earlier: Vec<_> = earlier.iter().map(|id| (id.clone(), true)).collect();
    read(reply, &Asked { blocking: Severity::Should, earlier: &earlier, brief: BRIEF })
}

/// What is wrong with the reading of this reply, which is the case's own or means the same.
fn misreading(case: &Case, reply: &str) -> Option<String> {
    let result = read_after(&case.earlier, reply);
    let Reply { claims, words } = result.clone().unwrap_or_default();
    let objects =
        claims.iter().any(|claim| claim.severity >= Severity::Should) || words.iter().any(|word| !word.resolved);
    let verdict = match (&result, objects) {
        (Ok(_), true) => "changes",
        (Ok(_), false) if words.len() == case.earlier.len() => "approve",
        (Ok(_) | Err(_), _) => "failed",
    };
    let findings: Vec<String> = claims
        .iter()
        .map(|claim| format!("{} {}", claim.severity, claim.place().unwrap_or_default()).trim().into())
        .collect();
    let resolved: Vec<String> = words.into_iter().filter(|word| word.resolved).map(|word| word.id).collect();
    let is_right = case.verdict.split(" or ").any(|allowed| allowed == verdict)
        && (case.verdict.contains(" or ") || findings == case.findings.clone().unwrap_or_default())
        && resolved == case.resolved;
    (!is_right).then(|| format!("{verdict}: {result:?}"))
}

#[test]
fn every_case_of_the_fixture_is_read_as_labelled() {
    let wrong: Vec<String> =
        cases().iter().filter_map(|(name, case)| Some(format!("{name}: {}", misreading(case, &case.reply)?))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
