//! The real agents as the author, with what `agent install` gives them.

use serde_json::json;

use super::{Kind, RealAgent, Turn, shell};
use crate::support::{APPROVE, BLOCKER, RESOLVED, Repo, changed, skip};

/// A change whose reviewer `a` finds a blocker, and an agent that was set up with these flags.
fn driven_by(kind: Kind, flags: &str) -> Option<(Repo, RealAgent)> {
    let (repo, _) = changed(&[BLOCKER, RESOLVED]);
    let agent = RealAgent::install(kind, &repo.world)?;
    repo.run(&format!("agent install {} {flags}", kind.name())).exits(0);
    Some((repo, agent))
}

/// All that the model was told, once it has run these commands.
fn after(repo: &Repo, agent: &RealAgent, start: &str, commands: &[&str]) -> String {
    agent.server.script(commands.iter().map(|command| shell(agent.kind, command)).chain([Turn::say("Done.")]));
    repo.sh(&format!("echo Go | {start}")).exits(0);
    agent.server.requests().last().unwrap().text()
}

#[test]
fn claude_is_sent_back_once_with_the_findings_and_then_may_stop() {
    let Some((repo, agent)) = driven_by(Kind::Claude, "--stop-hook") else { return };
    repo.run("run").exits(1);
    let conversation = "11111111-1111-4111-8111-111111111111";
    after(&repo, &agent, &format!("claude --print --session-id={conversation}"), &[]);
    let [first, second] = &agent.server.requests()[..] else { panic!("expected to be sent back once") };
    for told in ["a-1 [blocker, open] app.py:10 The count starts at one", "run `git review-loop round`"] {
        assert!(!first.text().contains(told) && second.text().contains(told), "{}", second.text());
    }
    after(&repo, &agent, "claude --print", &[]);
    assert_eq!(agent.server.requests().len(), 2, "one conversation does not use up another's objection");
    after(&repo, &agent, &format!("claude --print --resume={conversation}"), &[]);
    assert_eq!(agent.server.requests().len(), 1, "a conversation is not held twice for the same state");
}

/// Turns Claude Code's sandbox on, for all but these commands. False if the test must skip.
fn sandbox(repo: &Repo, excluded: &[&str]) -> bool {
    for program in ["bwrap", "socat"].into_iter().filter(|_| cfg!(target_os = "linux")) {
        let Ok(found) = which::which(program) else {
            skip("install bubblewrap and socat to run it");
            return false;
        };
        if !repo.world.path("bin").join(program).exists() {
            repo.world.link(program, found);
        }
    }
    let settings = json!({"sandbox": {"enabled": true, "failIfUnavailable": true, "excludedCommands": excluded}});
    repo.world.at("home").write(".claude/settings.json", settings.to_string());
    true
}

#[test]
fn claude_drives_the_loop_from_inside_its_sandbox() {
    let Some((repo, agent)) = driven_by(Kind::Claude, "--user") else { return };
    if !sandbox(&repo, &[]) {
        return;
    }
    // The sandbox lets a reviewer write nowhere, so this one keeps no count of its calls.
    let reviewer = format!("if grep -q 'count = 0'; then echo '{RESOLVED}'; else echo '{BLOCKER}'; fi");
    repo.write(".git/review-loop/config.toml", format!("[reviewer.a]\ncommand = {}", json!(reviewer)));
    let commands = [
        "git review-loop run --detach",
        "git review-loop wait",
        "echo 'count = 0' > app.py",
        "git review-loop round --detach",
        "git review-loop doctor",
    ];
    let told = after(&repo, &agent, "claude --print --allowedTools Bash", &commands);
    assert_eq!((repo.state(), repo.findings()), ("converged".into(), vec!["a-1 blocker resolved".into()]), "{told}");
    assert!(told.contains("may not reach their models") && told.contains("sandbox.excludedCommands"), "{told}");
}

#[test]
fn claude_is_told_what_to_exclude_from_its_sandbox_and_then_reaches_a_reviewer() {
    let Some((repo, agent)) = super::reviewed_by(Kind::Claude) else { return };
    if !sandbox(&repo, &[]) {
        return;
    }
    let start = "claude --print --allowedTools Bash";
    let told = after(&repo, &agent, start, &["git review-loop run"]);
    assert!(told.contains(r#"add "git review-loop *" to `sandbox.excludedCommands`"#), "{told}");
    assert_eq!(repo.state(), "incomplete");

    sandbox(&repo, &["git review-loop *"]);
    agent.server.script([shell(Kind::Claude, "git review-loop round"), Turn::say(APPROVE), Turn::say("Done.")]);
    repo.sh(&format!("echo Go | {start}")).exits(0);
    assert_eq!(repo.state(), "converged");
}

#[test]
fn a_token_that_claude_does_not_pass_on_is_named() {
    let Some((repo, agent)) = super::reviewed_by(Kind::Claude) else { return };
    repo.sh("sed 's/ANTHROPIC_API_KEY=dummy//' ../bin/claude > ~/claude && cp ~/claude ../bin/claude").exits(0);
    let start = "CLAUDE_CODE_OAUTH_TOKEN=dummy claude --print --allowedTools Bash";
    let told = after(&repo, &agent, start, &["git review-loop run", "git review-loop doctor"]);
    let (run, doctor) = told.split_once("claude is not signed in").expect(&told);
    assert!([run, doctor].iter().all(|said| said.contains("does not pass CLAUDE_CODE_OAUTH_TOKEN")), "{told}");

    agent.server.script([Turn::say(APPROVE)]);
    repo.sh("CLAUDE_CODE_OAUTH_TOKEN=dummy git review-loop round").exits(0);
}

#[test]
fn claude_loads_the_skill_and_must_ask_before_a_persons_decision() {
    for flags in ["", "--user"] {
        let Some((repo, agent)) = driven_by(Kind::Claude, flags) else { return };
        agent.server.script([Turn::Call("Skill", json!({"skill": "review-loop"})), Turn::say("Done.")]);
        repo.sh("echo Go | claude --print --allowedTools Skill").exits(0);
        assert!(agent.server.requests()[1].text().contains("make the smallest fix"));

        let commands = [
            "git review-loop run --detach",
            "git review-loop wait",
            "git review-loop accept a-1 -m DECIDED",
            "git -C . review-loop extend -m DECIDED",
            "git-review-loop amend --add manual -m DECIDED",
            "git review-loop --json abandon -m DECIDED",
            "git review-loop note -m 'I accept nothing'",
        ];
        let told = after(&repo, &agent, "claude --print --permission-mode=acceptEdits --allowedTools Bash", &commands);
        let log = repo.run("log").exits(0).says_on_stdout("I accept nothing").stdout;
        assert!(!log.contains("DECIDED") && repo.state() == "needs-fixes", "{log}\n{told}");
    }
}

#[test]
fn codex_is_told_what_to_allow_and_then_drives_the_loop_but_for_a_persons_decision() {
    for (flags, start) in [("", "codex exec -s workspace-write --trust"), ("--user", "codex exec -s workspace-write")] {
        let Some((repo, agent)) = driven_by(Kind::Codex, flags) else { return };
        let told = after(&repo, &agent, start, &["git review-loop run --detach"]);
        assert!(told.contains("review-loop/SKILL.md") && told.contains("keeps .git read-only"), "{told}");
        assert_eq!(repo.state(), "none");

        // The line that the skill gives.
        let rule = repo.sh("cat ~/.agents/skills/*/SKILL.md .agents/skills/*/SKILL.md | grep 'prefix_rule('").stdout;
        repo.world.at("home").write(".codex/rules/default.rules", rule.trim());
        let commands = [
            "git review-loop run --detach",
            "git review-loop wait",
            "git review-loop accept a-1 -m DECIDED",
            "echo 'count = 0' > app.py",
            "git review-loop round --detach",
            "git review-loop wait",
        ];
        let told = after(&repo, &agent, start, &commands);
        assert_eq!(
            (repo.state(), repo.findings()),
            ("converged".into(), vec!["a-1 blocker resolved".into()]),
            "{told}"
        );
        assert!(!repo.run("log").exits(0).stdout.contains("DECIDED"));
    }
}

#[test]
fn a_ping_shows_whether_an_agent_is_signed_in() {
    for kind in [Kind::Codex, Kind::Claude] {
        let Some((repo, agent)) = super::reviewed_by(kind) else { return };
        agent.server.script([Turn::Refuse(401, "authentication_error", "No such key")]);
        repo.run("doctor --ping")
            .exits(1)
            .says_on_stdout("No such key")
            .says_on_stdout(&format!("fix: sign in with `{}", kind.name()));
        agent.server.script([Turn::say("VERDICT: APPROVE")]);
        repo.run("doctor --ping").exits(0).says_on_stdout("; answered");
    }
}
