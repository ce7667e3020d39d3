//! The real agents as the author, with what `agent install` gives them.

use serde_json::json;

use super::{Kind, RealAgent, Turn, shell};
use crate::support::{BLOCKER, RESOLVED, Repo, changed};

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
    after(&repo, &agent, "claude --print", &[]);
    let [first, second] = &agent.server.requests()[..] else { panic!("expected to be sent back once") };
    for told in ["a-1 [blocker, open] app.py:10 The count starts at one", "run `git review-loop round`"] {
        assert!(!first.text().contains(told) && second.text().contains(told), "{}", second.text());
    }
    after(&repo, &agent, "claude --print", &[]);
    assert_eq!(agent.server.requests().len(), 1, "a new conversation is not held for the same state");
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
