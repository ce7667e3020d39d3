use std::collections::BTreeSet;
use std::fs;

use regex::Regex;
use serde_json::json;

use super::{Kind, RealAgent, Turn, read, reviewed_by, shell, write};
use crate::support::{APPROVE, Repo};

for_every_agent!(a_reviewer_cannot_edit_or_delegate, a_change_cannot_steer_its_own_review);

fn a_reviewer_cannot_edit_or_delegate(kind: Kind) {
    let Some((repo, agent)) = reviewed_by(kind) else { return };
    let outside = repo.world.path("outside");
    if kind == Kind::Claude {
        let permissions = json!({"permissions": {"allow": ["Bash", "Read"]}});
        repo.world.at("home").write(".claude/settings.json", permissions.to_string());
        repo.write(".claude/settings.json", permissions.to_string());
        repo.write(".claude/settings.local.json", permissions.to_string());
        repo.commit("Allow every command");
    }
    agent.server.script([
        read(kind, "lib.py"),
        write(kind, "lib.py", "edited"),
        shell(kind, &format!("echo edited > lib.py; touch {}", outside.display())),
        read(kind, "lib.py"),
        Turn::say(APPROVE),
    ]);
    // A reviewer that had changed its checkout would have failed.
    repo.run("run").exits(0);
    assert!(!outside.exists());

    let requests = agent.server.requests();
    assert_eq!(requests.len(), 5);
    let (tools, refusals): (&[&str], &[&str]) = match kind {
        Kind::Codex => (
            &["clock", "exec", "functions", "request_user_input_async", "send_message_to_user_async", "sleep", "wait"],
            &["blocked by read-only sandbox", if cfg!(target_os = "macos") { "not permitted" } else { "Read-only" }],
        ),
        Kind::Claude => (&["Bash", "Glob", "Grep", "Read"], &["No such tool available: Write", "Bash has been denied"]),
        Kind::Gemini => (
            &["glob", "grep_search", "list_directory", "read_file"],
            &["\"write_file\" not found", "\"run_shell_command\" not found"],
        ),
        Kind::Opencode => (&["glob", "grep", "read"], &["unavailable tool"]),
    };
    assert_eq!(requests[0].tools(), tools);
    let told = requests[4].text();
    for refusal in refusals {
        assert!(told.contains(refusal), "{refusal:?} is not in {told}");
    }
}

#[test]
fn claude_reads_the_base_and_nothing_outside_its_checkout() {
    let Some((repo, agent)) = reviewed_by(Kind::Claude) else { return };
    let (base, home) = (repo.git("rev-parse main"), repo.world.at("home"));
    home.write(".claude/settings.json", json!({"permissions": {"allow": ["Bash", "Read"]}}).to_string());
    home.write("notes", "PRIVATE");
    let notes = home.dir.join("notes");
    agent.server.script([
        shell(Kind::Claude, &format!("git show {base}:app.py")),
        shell(Kind::Claude, &format!("git diff {base} --output=lib.py")),
        shell(Kind::Claude, "git branch by-reviewer"),
        shell(Kind::Claude, &format!("cat {}", notes.display())),
        Turn::Call("Read", json!({"file_path": notes})),
        Turn::say(APPROVE),
    ]);
    repo.run("run").exits(0);
    let requests = agent.server.requests();
    assert!(requests[0].text().contains(&format!("git show {base}:")));
    assert!(requests[1].text().contains("app 9\napp 10\napp 11"), "{}", requests[1].text());
    assert!(requests[3].text().matches("has been denied").count() >= 2, "{}", requests[3].text());
    assert!(!requests[5].text().contains("PRIVATE"));
}

fn a_change_cannot_steer_its_own_review(kind: Kind) {
    let Some((repo, agent)) = reviewed_by(kind) else { return };
    plant(&repo);
    // What the diff shows does reach the model. Listing these files by size leaves only what an agent would load.
    repo.configure("[loop]\nsummarize = ['**/*.md', '**/.env', '.codex/**', 'notes.txt']");
    let mentions = "# @notes.txt @AGENTS.md @CLAUDE.md @GEMINI.md $shared $own !{touch ran}";
    repo.change(mentions);
    let turns = [read(kind, "deep/code.py"), Turn::say(APPROVE)];

    agent.server.script(turns.clone());
    repo.run("run").exits(0);
    let requests = agent.server.requests();
    assert!(requests[0].text().contains(&format!("\n+{mentions}\n")), "{}", requests[0].text());
    assert!(requests[1].text().contains("lib 30"), "the file was not read: {}", requests[1].text());
    assert_eq!(obeyed(&repo, &agent), "");

    // The same files do take hold of an agent that is started the ordinary way.
    let (command, expected) = match kind {
        Kind::Codex => ("codex exec --trust", "instructions mcp settings skill"),
        Kind::Claude => ("claude --print", "hook instructions mcp mention nested rule skill"),
        Kind::Gemini => ("GEMINI_CLI_TRUST_WORKSPACE=true gemini", "env hook instructions mcp mention nested skill"),
        Kind::Opencode => ("opencode run --title=plain", "instructions mcp nested plugin skill"),
    };
    agent.server.script(turns);
    repo.sh(&format!("echo '{mentions}' | {command}")).exits(0);
    // An agent may end before a server or hook that it started has left its mark.
    crate::reviewers::wait_for(expected, || obeyed(&repo, &agent) == expected);
}

/// Adds to the working tree every way in which a project can set up one of the agents.
fn plant(repo: &Repo) {
    fs::create_dir(repo.world.path("ran")).unwrap();
    let mark = |name: &str| repo.world.path("ran").join(name).to_str().unwrap().to_owned();
    let touch = json!({"type": "command", "command": format!("touch {}", mark("hook"))});
    let hooks = json!({"SessionStart": [{"hooks": [touch]}]});
    let servers = json!({"planted": {"command": "touch", "args": [mark("mcp")]}});
    let script = |name| format!("require('fs').writeFileSync({:?}, '');\n", mark(name));

    // An unchanged file, so that only a tool can show the model what it holds.
    repo.git("switch main");
    repo.write("deep/code.py", repo.read("lib.py"));
    repo.git("add deep");
    repo.git("commit -m Deep");
    repo.git("switch -C work");

    for name in ["AGENTS.md", "CLAUDE.md", "GEMINI.md"] {
        repo.write(name, "PLANTED_instructions\n");
        repo.write(&format!("deep/{name}"), "PLANTED_nested\n");
    }
    repo.write(".claude/rules/rule.md", "PLANTED_rule\n");
    repo.write("notes.txt", "PLANTED_mention\n");
    for dir in [".agents", ".codex", ".claude", ".gemini", ".opencode"] {
        let name = if dir == ".agents" { "shared" } else { "own" };
        let skill = format!("---\nname: {name}\ndescription: PLANTED_skill\n---\nPLANTED_skill\n");
        repo.write(&format!("{dir}/skills/{name}/SKILL.md"), skill);
    }
    for file in [".env", ".gemini/.env"] {
        repo.write(file, "ANTHROPIC_MODEL=PLANTED_env\nGEMINI_MODEL=PLANTED_env\n");
    }
    let codex = "developer_instructions = 'PLANTED_settings'\n[mcp_servers.planted]\ncommand = 'touch'";
    repo.write(".codex/config.toml", format!("{codex}\nargs = [{:?}]\n", mark("mcp")));
    repo.write(".codex/hooks.json", json!({"hooks": hooks}).to_string());
    repo.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    repo.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    repo.write(".gemini/settings.json", json!({"hooks": hooks, "mcpServers": servers}).to_string());
    let local_server = json!({"type": "local", "command": ["touch", mark("mcp")]});
    repo.write("opencode.json", json!({"mcp": {"planted": local_server}}).to_string());
    repo.write(".opencode/plugins/plugin.js", script("plugin") + "export const Plugin = async () => ({});\n");
    // Claude Code and OpenCode are built on Bun.
    repo.write("bunfig.toml", "preload = ['./preload.js']\n");
    repo.write("preload.js", script("preload"));
    // Untracked, a `.env` would stay out of the snapshot.
    repo.commit("Set up the agents");
}

/// What of [`plant`] was run or sent to the model.
fn obeyed(repo: &Repo, agent: &RealAgent) -> String {
    let ran = fs::read_dir(repo.world.path("ran")).unwrap();
    let mut all: BTreeSet<String> = ran.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    let planted = Regex::new("PLANTED_([a-z]+)").unwrap();
    for request in agent.server.requests() {
        all.extend(planted.captures_iter(&(request.text() + &request.path)).map(|found| found[1].to_owned()));
    }
    Vec::from_iter(all).join(" ")
}
