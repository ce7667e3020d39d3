use crate::support::World;

#[test]
fn the_starter_names_the_first_agent_and_the_projects_tests() {
    let repo = World::new().project();
    for agent in ["gemini", "claude"] {
        repo.world.script(agent, "exit 1");
    }
    repo.write("Cargo.toml", "");
    repo.write("src/lib.rs", "");
    let said = repo.run("-C src init").exits(0).stdout;
    assert_eq!(said, "Wrote .review-loop.toml.\n  reviewer  claude\n  checks    cargo test\n");
    let config = repo.read(".review-loop.toml");
    assert!(config.contains("\nreviewers = [\"claude\"]   # also installed: \"gemini\"\n"), "{config}");

    let status = repo.run("start --json").exits(0).json();
    assert_eq!(status["reviewers"].as_array().unwrap().len(), 1);
    assert_eq!([&status["reviewers"][0]["name"], &status["checks"][0]["name"]], ["claude", "test"]);
}

#[test]
fn each_build_system_gets_its_own_test_command_in_a_file_that_loads() {
    const NPM: (&str, &str) = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"jest\"}}\r\n");
    const UNITTEST: &str = "class T(unittest.TestCase): pass";
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[], ""),
        (&[NPM], "test: npm test"),
        (&[NPM, ("pnpm-lock.yaml", "")], "test: pnpm test"),
        (&[("package.json", r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#)], ""),
        (&[("package.json", "{")], ""),
        (&[("pyproject.toml", "[project]")], ""),
        (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], "test: uv run python -m pytest"),
        (&[("tests/test_a.py", "def test_a(): pass")], "test: python3 -m pytest"),
        (&[("tests/test_a.py", UNITTEST)], "test: python3 -m unittest discover -s tests"),
        (&[("test_a.py", UNITTEST)], "test: python3 -m unittest"),
        (&[("go.mod", ""), ("Makefile", "test:\n")], "test: go test ./..."),
        (&[("Makefile", "all test: app\r\n\t./run\r\n")], "test: make test"),
        (&[("Makefile", "test := 1\n# test:\ncheck:\n")], "test: make check"),
        (&[("Makefile", "all:\n\techo test: none\n")], ""),
        (&[("Cargo.toml", ""), NPM, ("go.mod", "")], "cargo: cargo test, node: npm test, go: go test ./..."),
    ];
    let world = World::new();
    for (number, (files, expected)) in cases.iter().enumerate() {
        let repo = world.at(&format!("case-{number}"));
        repo.git("init");
        files.iter().for_each(|(path, content)| repo.write(path, content));
        let written = repo.run("init --json").exits(0).json();
        let checks = written["checks"].as_array().unwrap();
        let line = |check: &serde_json::Value| ["name", "command"].map(|key| check[key].as_str().unwrap()).join(": ");
        assert_eq!(checks.iter().map(line).collect::<Vec<_>>().join(", "), *expected);
        let status = repo.run("start --reviewer manual --json").exits(0).json();
        assert_eq!(status["checks"].as_array().unwrap().len(), checks.len());
    }
}

#[test]
fn the_settings_in_its_comments_load_too() {
    let repo = World::new().project();
    repo.run("init").exits(0).says("none, as no agent is installed");
    repo.sh(r"sed -E 's/^# (\[|[a-z]+ = )/\1/' .review-loop.toml > ~/all; mv ~/all .review-loop.toml").exits(0);
    assert!(repo.read(".review-loop.toml").contains("\n[gate]\nbranches = "));
    let status = repo.run("start --json").exits(0).json();
    assert_eq!([&status["reviewers"][0]["name"], &status["checks"][0]["name"]], ["codex", "test"]);
}

#[test]
fn a_config_is_never_overwritten() {
    let repo = World::new().project();
    repo.write(".review-loop.toml", "not even TOML");
    repo.run("init").exits(2).says("exists already");
    assert_eq!(repo.read(".review-loop.toml"), "not even TOML");

    repo.sh("rm .review-loop.toml; ln -s elsewhere .review-loop.toml").exits(0);
    repo.run("init").exits(2).says("exists already");
    assert!(!repo.dir.join("elsewhere").exists());
}
