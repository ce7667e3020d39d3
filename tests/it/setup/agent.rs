use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::World;

const SETTINGS: &str = ".claude/settings.json";
const SKILL: &str = ".claude/skills/review-loop/SKILL.md";

#[test]
fn uninstall_leaves_nothing_of_an_install() {
    let repo = World::new().project();
    repo.write("deep/.keep", "");
    let listing = || repo.sh("find . -path ./.git -prune -o -print | sort").stdout;
    let before = listing();
    let codex = "created .agents/skills/review-loop/SKILL.md\ncreated .codex/rules/review-loop.rules\n\
        created .codex/hooks.json\n";
    for (agent, files) in [("claude", &*format!("created {SKILL}\ncreated {SETTINGS}\n")), ("codex", codex)] {
        assert_eq!(repo.run(&format!("-C deep agent install {agent} --stop-hook")).exits(0).stdout, files);
        for again in ["--stop-hook", ""] {
            assert_eq!(repo.run(&format!("agent install {agent} {again}")).exits(0).stdout, "Already installed.\n");
        }
        assert_eq!(repo.run(&format!("agent uninstall {agent}")).exits(0).stdout, files.replace("created", "removed"));
        assert_eq!(listing(), before);
        repo.run(&format!("agent uninstall {agent}")).exits(0).says_on_stdout("Nothing to remove.");
    }
}

#[test]
fn settings_keep_their_bom_line_ends_order_and_indentation() {
    let repo = World::new().project();
    let own = "\u{feff}{\n\t\"z\": 1.50,\n\t\"permissions\": {\n\t\t\"ask\": [\n\t\t\t\"Bash(rm *)\"\n\t\t]\n\t},\n\
        \t\"a\": [1,  \"\\u00e9\"]\n}"
        .replace('\n', "\r\n");
    repo.write(SETTINGS, &own);
    repo.run("agent install claude --stop-hook").exits(0).says_on_stdout("updated .claude/settings.json");

    let merged = repo.read(SETTINGS);
    let (head, _) = own.split_once("\r\n\t\t]").unwrap();
    assert!(merged.starts_with(&format!("{head},\r\n\t\t\t\"Bash(git*review-loop accept *)\",\r\n")), "{merged}");
    assert!(merged.contains("\t\"a\": [1,  \"\\u00e9\"],\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n"), "{merged}");
    assert_eq!(merged.matches('\n').count(), merged.matches("\r\n").count());

    repo.run("agent uninstall claude").exits(0);
    assert_eq!(repo.read(SETTINGS), own);
}

#[test]
fn uninstall_keeps_what_the_user_added_since() {
    let repo = World::new().project();
    repo.run("agent install claude --stop-hook").exits(0);
    let settings = || serde_json::from_str::<Value>(&repo.read(SETTINGS)).unwrap();
    let (mut edited, own_hook) = (settings(), json!({"type": "command", "command": "say done"}));
    edited["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(own_hook.clone());
    edited["permissions"]["ask"].as_array_mut().unwrap().insert(3, json!("Bash(rm *)"));
    repo.write(SETTINGS, edited.to_string());
    repo.write(".claude/skills/review-loop/notes.md", "mine");

    assert_eq!(repo.run("agent uninstall claude --stop-hook").exits(0).stdout, format!("updated {SETTINGS}\n"));
    assert_eq!(settings()["permissions"], edited["permissions"]);
    repo.run("agent uninstall claude").exits(0);
    assert_eq!(settings(), json!({"permissions": {"ask": ["Bash(rm *)"]}, "hooks": {"Stop": [{"hooks": [own_hook]}]}}));
    assert_eq!(repo.read(".claude/skills/review-loop/notes.md"), "mine");
}

#[test]
fn settings_that_cannot_be_merged_stop_the_install_before_any_write() {
    let repo = World::new().project();
    let cases: [(&[u8], &str); 5] = [
        (b"{\n  \"model\": \"opus\",\n}", "is not valid JSON: trailing comma at line 3"),
        (b"[]", "is not a JSON object"),
        (br#"{"permissions": {"ask": "x"}}"#, "has a `permissions.ask` that is not a list"),
        (br#"{"hooks": []}"#, "has a `hooks` that is not an object"),
        (b"\xff\xfe{\0}\0", "is not UTF-8"),
    ];
    for (content, cause) in cases {
        repo.write(SETTINGS, content);
        repo.run("agent install claude --stop-hook").exits(2).says_on_stderr(&format!("{SETTINGS} {cause}"));
        assert_eq!(fs::read(repo.dir.join(SETTINGS)).unwrap(), content);
        assert!(!repo.dir.join(SKILL).exists());
    }
}

#[test]
fn an_older_skill_is_replaced_and_the_users_own_is_not() {
    let repo = World::new().project();
    repo.run("agent install claude").exits(0);
    let skill = repo.read(SKILL);
    repo.write(SKILL, skill.replace("--detach", "--background"));
    repo.run("agent install claude").exits(0).says_on_stdout(&format!("updated {SKILL}"));
    assert_eq!(repo.read(SKILL), skill);

    repo.write(SKILL, "My own way.\n");
    for action in ["install", "uninstall"] {
        repo.run(&format!("agent {action} claude")).exits(0).says_on_stderr("is your own, and was left as it is");
        assert_eq!(repo.read(SKILL), "My own way.\n");
    }
}

#[test]
fn a_users_settings_stay_a_private_file_behind_their_symlink() {
    let home = World::new().at("home");
    home.write("dotfiles/claude.json", "{}\n");
    let real = home.dir.join("dotfiles/claude.json");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(home.dir.join(".claude")).unwrap();
    symlink(&real, home.dir.join(SETTINGS)).unwrap();

    home.run("agent install claude").exits(2).says_on_stderr("not a git repository");
    home.run("agent install Claude --user").exits(0);
    assert!(home.read("dotfiles/claude.json").contains("review-loop abandon"));
    home.run("agent uninstall claude --user").exits(0);
    assert_eq!(home.read(SETTINGS), "{}\n");
    assert!(home.dir.join(SETTINGS).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn an_agents_moved_home_is_followed_and_left_standing() {
    let home = World::new().at("home");
    for (agent, variable, file) in
        [("claude", "CLAUDE_CONFIG_DIR", "skills/review-loop/SKILL.md"), ("codex", "CODEX_HOME", "hooks.json")]
    {
        home.sh(&format!("{variable}=~/moved git review-loop agent install {agent} --user --stop-hook")).exits(0);
        assert!(home.read(&format!("moved/{file}")).contains("git review-loop"));
        home.sh(&format!("{variable}=~/moved git review-loop agent uninstall {agent} --user")).exits(0);
        assert_eq!(fs::read_dir(home.dir.join("moved")).unwrap().count(), 0);
    }
}

#[test]
fn every_command_in_the_skill_is_one_that_the_tool_takes() {
    let repo = World::new().project();
    repo.run("agent install codex").exits(0);
    let skill = repo.read(".agents/skills/review-loop/SKILL.md");
    let commands: Vec<&str> = skill.split('`').filter_map(|span| span.strip_prefix("git review-loop ")).collect();
    assert!(commands.len() > 10, "{commands:?}");
    for command in commands {
        // With `-h` last, the words before it are parsed and nothing is run.
        let command = command.split(" -- ").next().unwrap();
        repo.run(&format!("{command} -h")).exits(0).says_on_stdout("Usage:");
    }
    let workflows = skill.lines().filter_map(|row| row.split(" | ").nth(1)?.strip_prefix("`--")?.split('`').next());
    let workflows: Vec<&str> = workflows.collect();
    assert_eq!(workflows.len(), 5);
    for flags in workflows {
        repo.run(&format!("run --{} -h", flags.replace("pr N", "pr 1"))).exits(0).says_on_stdout("Usage:");
    }
}

#[test]
fn the_skills_subagent_never_approves_code_that_it_did_not_see() {
    let skill = include_str!("../../../src/setup/agent_install/skill.md");
    let submit = skill.split('`').find(|part| part.starts_with("git review-loop submit")).unwrap();
    let repo = World::new().project();
    repo.change("count = 1");
    repo.run("start --reviewer manual").exits(0);
    let said = repo.run("brief manual").exits(0).stderr;
    let id = said.split("--brief ").nth(1).unwrap().split('`').next().unwrap();
    repo.change("count = 2");
    repo.run("brief manual").exits(0);
    repo.write("../reply", crate::support::APPROVE);
    repo.sh(&submit.replace("FILE", "../reply").replace("ID", id)).exits(4);
    assert_eq!(repo.state(), "incomplete");
}

#[test]
fn a_baseline_is_left_to_a_person() {
    let repo = World::new().project();
    repo.sh("git review-loop agent install claude && git review-loop agent install codex").exits(0);
    assert!(repo.read(SETTINGS).contains("review-loop baseline *"));
    assert!(repo.sh("cat .codex/rules/*").exits(0).stdout.contains("\"baseline\""));
    assert!(
        repo.read(".claude/skills/review-loop/SKILL.md").contains("`baseline` and `round --adopt` are the person's")
    );
}
