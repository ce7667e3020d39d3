//! Loops of format 1, as the first release stored them. The fixture is never made anew: users have such loops.

use std::collections::BTreeSet;

use serde_json::json;

use super::*;

const FORMAT: &str = include_str!("../../../docs/internals/format.md");
/// Started on `draft`, which was renamed to `work`.
const ACCEPTED: &str = "7d0f80eb9e4f";
/// On `old`, and cut down by `prune`.
const ABANDONED: &str = "6d9ab7177810";
/// Follows it, with a brief in two parts.
const CONVERGED: &str = "744674eb04d9";

fn stored() -> Repo {
    let repo = World::new().at("project");
    repo.git("init --initial-branch=unborn");
    repo.write(".git/format-1.bundle", include_bytes!("../../fixtures/format-1.bundle"));
    repo.git("fetch .git/format-1.bundle refs/heads/main:refs/heads/main");
    repo.git(&format!("fetch .git/format-1.bundle {REFSPEC}"));
    repo.git("switch main");
    repo
}

fn all_events(repo: &Repo) -> Vec<Value> {
    [ACCEPTED, ABANDONED, CONVERGED].iter().flat_map(|id| events(repo, &format!("--loop {id}"))).collect()
}

#[test]
fn a_loop_of_format_1_opens_with_its_ledger() {
    let repo = stored();
    assert_sound(&repo);
    for (id, state) in [(ACCEPTED, "accepted"), (ABANDONED, "abandoned"), (CONVERGED, "converged")] {
        assert_eq!(repo.run(&format!("status --json --loop {id}")).exits(0).json()["state"], state);
    }
    repo.run(&format!("show a-1 --loop {ABANDONED}")).exits(0).says_on_stdout("The count starts at two");

    repo.run("restore --loop work").exits(0);
    let status = repo.status();
    assert_eq!((&status["loop"], &status["branch"]), (&json!(ACCEPTED), &json!("work")));
    assert_eq!(
        (&status["state"], &status["rounds"]),
        (&json!("accepted"), &json!({ "used": 1, "budget": 2, "waiting": null }))
    );
    assert_eq!(
        repo.findings(),
        [
            "a-1 blocker resolved",
            "a-2 nit declined",
            "a-3 should accepted-risk",
            "owner-1 should resolved",
            "owner-2 should resolved"
        ]
    );
    repo.commit("Count the items");
    repo.run("verify").exits(0);
    repo.run("note -m 'And it takes more'").exits(0);
    assert_sound(&repo);
}

#[test]
fn the_fixture_has_every_kind_of_event() {
    let events = all_events(&stored());
    let kind =
        |event: &Value| ["action", "outcome", "kind"].iter().find_map(|key| event[key].as_str().map(str::to_owned));
    let kinds: BTreeSet<String> = events.iter().filter_map(kind).collect();
    let expected = "abandon accept amend carry check confirm extend failed fix followed-by intent mark note part raise \
        rename reviewed round snapshot";
    assert_eq!(Vec::from_iter(kinds).join(" "), expected);
}

#[test]
fn the_format_page_names_every_field_that_this_release_writes() {
    fn fields(value: &Value, found: &mut BTreeSet<String>) {
        for (name, inner) in value.as_object().into_iter().flatten() {
            found.insert(name.clone());
            fields(inner, found);
        }
        value.as_array().into_iter().flatten().for_each(|inner| fields(inner, found));
    }
    let repo = stored();
    repo.run("note -m Now --loop work").exits(0);
    let head = heads(&repo).into_iter().find(|head| head.contains(ACCEPTED)).unwrap();
    let ledger = repo.try_git(&format!("show {head}:ledger.json")).json();
    let contract = repo.run("log --json --loop work").json()["contract"].take();
    let mut found = BTreeSet::new();
    fields(&json!([all_events(&repo), contract, ledger]), &mut found);
    // `log` adds its own `summary`.
    found.retain(|name| name != "summary" && !FORMAT.contains(&format!("`{name}`")));
    assert_eq!(found, BTreeSet::new());
}

#[test]
fn the_format_pages_commands_read_a_loop_with_git_and_jq_alone() {
    let repo = stored();
    if !repo.world.path("bin/jq").exists() {
        return skip("jq is not installed");
    }
    let logged = events(&repo, "--loop work");
    let line = |event: &Value| {
        format!("{} {}\n", event["clock"], event["action"].as_str().or(event["kind"].as_str()).unwrap())
    };
    std::fs::remove_file(repo.world.path("bin/git-review-loop")).unwrap();
    let script: String = FORMAT.split("```sh\n").skip(1).filter_map(|block| block.split("```").next()).collect();
    repo.sh(&script)
        .exits(0)
        .says_on_stdout("Count the items")
        .says_on_stdout("accepted\na-1 blocker resolved The count starts at one.")
        .says_on_stdout("-app 10\n+count = 0\n")
        .says_on_stdout(&logged.iter().map(line).collect::<String>())
        .says_on_stdout("VERDICT: CHANGES\na-1 [blocker] app.py:10");
}
