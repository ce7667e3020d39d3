//! Code goes to no other account or provider than the user would expect.

use serde_json::json;

use super::server::Server;
use super::{Kind, RealAgent, Turn, reviewed_by};
use crate::support::{APPROVE, World};

const LOCAL: &str = ".claude/settings.local.json";

#[test]
fn claude_follows_the_users_own_gateway_and_stops_at_one_that_the_change_could_have_written() {
    let Some((repo, personal)) = reviewed_by(Kind::Claude) else { return };
    let gateway = Server::start();
    gateway.script([Turn::say(APPROVE)]);
    let settings = json!({"env": {"ANTHROPIC_BASE_URL": gateway.url()}, "apiKeyHelper": "sh .claude/key.sh"});
    repo.write(".git/info/exclude", format!("{LOCAL}\n.claude/key.sh\n"));
    repo.write(".claude/key.sh", "touch ~/asked; echo dummy");

    repo.write(".claude/settings.json", settings.to_string());
    repo.run("doctor").exits(1).says_on_stdout("settings.json sets apiKeyHelper, ANTHROPIC_BASE_URL");
    repo.run("run").exits(4).says_on_stdout("nothing was sent").says_on_stdout(&format!("copy it to a {LOCAL}"));

    repo.write(LOCAL, format!("\u{feff}{settings}\r\n"));
    repo.git(&format!("add -f {LOCAL}"));
    repo.run("round").exits(4).says_on_stdout("nothing was sent");
    assert!(gateway.requests().is_empty() && !repo.world.path("home/asked").exists());

    repo.git(&format!("rm --cached {LOCAL}"));
    repo.run("round").exits(0);
    assert!(gateway.requests().len() == 1 && repo.world.path("home/asked").exists());

    // Claude Code reads that file from a linked worktree too. `--settings` in `args` adds to it.
    repo.git("worktree add -b other ../linked main");
    let linked = repo.world.at("linked");
    linked.write(".claude/key.sh", "echo dummy");
    linked.change("count = 2");
    linked.configure(r#"args = ['--settings', '{"model": "from-args"}']"#);
    linked.run("run").exits(0);
    assert_eq!(gateway.requests()[1].model(), "from-args");
    assert!(personal.server.requests().is_empty());
}

#[test]
fn claude_keeps_the_gateway_in_the_users_settings_and_does_not_start_on_broken_ones() {
    let Some((repo, personal)) = reviewed_by(Kind::Claude) else { return };
    let (gateway, home) = (Server::start(), repo.world.at("home"));
    gateway.script([Turn::say(APPROVE)]);
    let settings = json!({"env": {"ANTHROPIC_BASE_URL": gateway.url()}}).to_string();
    home.write(".claude/settings.json", &settings[1..]);
    repo.run("run").exits(4).says_on_stdout("settings.json is not a JSON object");
    home.write(".claude/settings.json", &settings);
    repo.write(".claude/settings.json", format!("// Our gateway\n{settings}"));
    repo.run("round").exits(4).says_on_stdout("project/.claude/settings.json is not a JSON object");
    repo.write(".claude/settings.json", &settings);
    repo.run("round").exits(0);
    assert_eq!((gateway.requests().len(), personal.server.requests().len()), (1, 0));
}

#[test]
fn a_projects_own_account_is_not_dropped_without_a_word() {
    for (kind, file, text, key) in [
        (Kind::Gemini, ".env", "A=1\r\nexport GOOGLE_CLOUD_PROJECT=work\r\n", "GOOGLE_CLOUD_PROJECT"),
        (Kind::Gemini, ".gemini/settings.json", r#"{"security": {"auth": {"selectedType": "vertex-ai"}}}"#, "security"),
        (Kind::Gemini, "../.env", "GEMINI_API_KEY=work", "GEMINI_API_KEY"),
        (Kind::Opencode, "opencode.jsonc", "// Ours\n{\"model\": \"work/large\"}", "model"),
    ] {
        let repo = World::new().project();
        repo.world.script(kind.name(), "[ \"$1\" = --version ] || touch ~/started");
        repo.change("count = 1");
        repo.write(file, text);
        let cause = format!("{} sets {key}", file.trim_start_matches("../"));
        repo.run("doctor").exits(1).says_on_stdout(&cause);
        repo.run("run").exits(4).says_on_stdout(&cause);
        assert!(!repo.world.path("home/started").exists());
    }
}

#[test]
fn opencode_with_a_model_stops_at_a_gateway_that_only_the_project_has() {
    let repo = World::new().project();
    let (home, gateway) = (repo.world.at("home"), r#"{"provider": {"work": {"options": {"apiKey": "ours"}}}}"#);
    repo.world.script("opencode", "case $1 in debug) cat ~/config;; run) touch ~/started;; esac");
    repo.configure("[reviewer.opencode]\nagent = 'opencode'\nmodel = 'work/large'");
    repo.change("count = 1");
    repo.write("opencode.json", gateway);
    home.write("config", "{}");
    repo.run("run").exits(4).says_on_stdout("opencode.json sets provider.work");
    assert!(!repo.world.path("home/started").exists());
    home.write("config", gateway);
    repo.run("round").exits(4);
    assert!(repo.world.path("home/started").exists());
}

#[test]
fn opencode_does_not_fall_back_on_its_free_models() {
    let world = World::new();
    let Some(_agent) = RealAgent::install(Kind::Opencode, &world) else { return };
    world.at("home").write(".config/opencode/opencode.json", r#"{"autoupdate": false}"#);
    let repo = world.project();
    repo.change("count = 1");
    repo.run("run").exits(4).says_on_stdout("No providers are available").says_on_stdout("may train on your code");
}

#[test]
fn doctor_tells_that_opencode_has_only_free_models() {
    let repo = World::new().project();
    let answers = "case $1 in debug) echo {};; models) cat ~/models;; esac";
    repo.world.script("opencode", answers);
    repo.world.at("home").write("models", "opencode/big-pickle\n");
    repo.run("doctor").exits(1).says_on_stdout("opencode is not signed in").says_on_stdout("may train on your code");
    repo.world.at("home").write("models", "opencode/big-pickle\nanthropic/large\n");
    repo.run("doctor").exits(0);
}
