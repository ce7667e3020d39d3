use serde_json::{Value, json};

use super::{Kind, Turn, read, reviewed_by};
use crate::support::{APPROVE, BLOCKER, RESOLVED, World};

for_every_agent!(a_loop_converges_in_two_rounds);

fn a_loop_converges_in_two_rounds(kind: Kind) {
    let Some((repo, agent)) = reviewed_by(kind) else { return };
    let (settings, model, effort_field) = match kind {
        Kind::Codex => (
            "model = 'gpt-6.1-sol'\neffort = 'high'\nargs = ['--config', 'developer_instructions=FROM_ARGS']",
            "gpt-6.1-sol",
            Some("/reasoning/effort"),
        ),
        Kind::Claude => (
            "model = 'sonnet'\neffort = 'high'\nargs = ['--append-system-prompt', 'FROM_ARGS']",
            "claude-sonnet-5-6",
            Some("/output_config/effort"),
        ),
        Kind::Gemini => ("model = 'gemini-2.5-pro'\nargs = ['--prompt', 'FROM_ARGS']", "gemini-2.5-pro", None),
        Kind::Opencode => {
            ("model = 'mock/large'\neffort = 'high'\nargs = ['FROM_ARGS']", "large", Some("/output_config/effort"))
        }
    };
    repo.configure(settings);

    agent.server.script([read(kind, "lib.py"), Turn::say(BLOCKER)]);
    let status = repo.run("run -m 'Count the items' --json").exits(1).json();
    assert_eq!(repo.findings(), ["a-1 blocker open"]);
    let [first, second] = &agent.server.requests()[..] else { panic!("expected a request for each turn") };
    for sent in ["Count the items", "-app 10\n+count = 1\n", "FROM_ARGS"] {
        assert!(first.text().contains(sent), "{sent:?} is not in {}", first.text());
    }
    assert_eq!(first.model(), model);
    effort_field.inspect(|field| assert_eq!(first.body.pointer(field), Some(&json!("high"))));
    assert!(!first.text().contains("lib 30") && second.text().contains("lib 30"), "{}", second.text());

    // The two requests together. Only Claude Code knows a price.
    let (reported_model, input_tokens) = match kind {
        Kind::Codex => (Value::Null, 240),
        Kind::Claude => (json!(model), 200),
        Kind::Gemini => (json!(model), 240),
        Kind::Opencode => (Value::Null, 200),
    };
    let (reviewer, usage) = (&status["reviewers"][0], &status["reviewers"][0]["usage"]);
    assert_eq!(reviewer["model"], reported_model);
    let counts = ["input_tokens", "cached_input_tokens", "output_tokens", "total_tokens"].map(|key| &usage[key]);
    assert_eq!(counts, [input_tokens, 40, 60, 300].map(Value::from).each_ref());
    assert_eq!(usage["cost_usd"].as_f64() > Some(0.0), kind == Kind::Claude);

    repo.change("count = 0");
    agent.server.script([Turn::say(RESOLVED)]);
    repo.run("round").exits(0);
    assert_eq!((repo.state(), repo.findings()), ("converged".into(), vec!["a-1 blocker resolved".into()]));
    let [again] = &agent.server.requests()[..] else { panic!("expected one request") };
    assert!(again.text().contains("-count = 1\n+count = 0\n") && again.text().contains("The count starts at one"));
    assert!(!again.text().contains("lib 30"), "a round starts a new conversation");
}

#[test]
fn with_no_config_the_installed_agent_reviews() {
    let world = World::new();
    let Some(agent) = super::RealAgent::install(Kind::Claude, &world) else { return };
    let repo = world.project();
    repo.change("count = 1");
    agent.server.script([Turn::say(APPROVE)]);
    assert_eq!(repo.run("run --json").exits(0).json()["reviewers"][0]["name"], "claude");
    assert_eq!(agent.server.requests().len(), 1);
}

/// A script stands in for Docker: like a container, it passes on only the variables that it is given.
#[test]
fn gemini_reviews_from_its_docker_sandbox() {
    let Some((repo, agent)) = reviewed_by(Kind::Gemini) else { return };
    let docker = r#"[ "$1" = run ] || { echo found; exit; }
        variables=()
        while [[ $1 != *sandbox:* ]]; do [ "$1" = --env ] && variables+=("$2"); shift; done
        shift; touch ~/contained
        exec env -i "${variables[@]}" PATH="$PATH" HOME="$HOME" "$@""#;
    repo.world.at("home").write("docker.bash", docker);
    repo.world.script("docker", r#"exec bash ~/docker.bash "$@""#);
    agent.server.script([Turn::say(APPROVE)]);
    repo.sh("GEMINI_SANDBOX=docker SANDBOX_SET_UID_GID=false git review-loop run").exits(0);
    assert!(repo.world.path("home/contained").exists());
    assert_eq!(agent.server.requests()[0].tools(), ["glob", "grep_search", "list_directory", "read_file"]);
}
