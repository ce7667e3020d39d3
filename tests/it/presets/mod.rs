//! Each preset, from the start to each of its endings.

mod autofix;
mod dual;
pub mod pull_request;
mod second_opinion;
mod standard;

use serde_json::json;

use crate::support::*;

/// The branch `work` with an uncommitted change, and no config.
fn unconfigured() -> Repo {
    let repo = World::new().project();
    repo.git("switch -c work");
    repo.change("count = 1");
    repo
}

/// Installs a script as `codex` or `claude`, which wraps these replies in the events that the real one prints.
fn install(repo: &Repo, agent: &str, replies: &[&str]) -> Scripted {
    let wrapped: Vec<String> = replies.iter().map(|reply| as_events(agent, reply)).collect();
    let scripted = Scripted::new(&repo.world, &wrapped.iter().map(String::as_str).collect::<Vec<_>>());
    let script: Vec<String> = serde_json::from_str(&scripted.command()).unwrap();
    // Two seats of one agent take turns, as they share the count of calls.
    let body = format!(
        "until mkdir \"$TMPDIR/{agent}.turn\" 2>/dev/null; do sleep 0.05; done\n\
         echo \"$@\" >>\"$TMPDIR/{agent}.args\"\nsh '{}'\ncode=$?\nrmdir \"$TMPDIR/{agent}.turn\"\nexit $code",
        script[1]
    );
    repo.world.script(agent, &body);
    scripted
}

fn as_events(agent: &str, reply: &str) -> String {
    let events = match agent {
        _ if reply.starts_with("#!") => return reply.to_owned(),
        "codex" => [
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": reply}}),
            json!({"type": "turn.completed", "usage": {"input_tokens": 120, "output_tokens": 30}}),
        ],
        _ => [
            json!({"type": "assistant", "message": {"model": "claude-test", "content": [{"type": "text", "text": reply}]}}),
            json!({"type": "result", "subtype": "success", "is_error": false, "result": reply}),
        ],
    };
    format!("{}\n{}\n", events[0], events[1])
}

/// The arguments of each call of an installed agent, a line each.
fn arguments(repo: &Repo, agent: &str) -> String {
    repo.read(&format!("../tmp/{agent}.args"))
}

fn reviewers(repo: &Repo) -> Vec<String> {
    let status = repo.status();
    status["reviewers"].as_array().unwrap().iter().map(|seat| seat["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_users_own_preset_builds_on_another() {
    let repo = unconfigured();
    let reviewer = repo.reviewer("a", &["VERDICT: CHANGES\na-1 [nit] app.py:10 A dull name."]);
    repo.reviewer("unused", &[APPROVE]);
    repo.configure(
        "[preset.picky]\npreset = 'dual'\nreviewers = ['a']\nneeds_plan = false\nneeds_audit = false\n\
         blocking = 'nit'\nrounds = 7\nguidance = 'Mind the names.'",
    );
    repo.run("run --preset pikcy").exits(2).says_on_stderr("picky");
    let status = repo.run("run --preset picky --json").exits(1).json();
    assert_eq!((&status["preset"], &status["rounds"]["budget"]), (&"picky".into(), &7.into()));
    assert_eq!(reviewers(&repo), ["a"]);
    assert!(reviewer.brief(1).contains("Mind the names.") && reviewer.brief(1).contains("## Rubric"));
}

#[test]
fn a_presets_own_targets_choose_the_base() {
    let (repo, _) = changed(&[APPROVE]);
    repo.publish();
    repo.commit("On the next version");
    repo.git("push origin HEAD:refs/heads/next");
    repo.set_line("lib.py", 3, "mine");
    repo.configure("[preset.upcoming]\ntargets = ['next']");
    repo.run("start --preset upcoming").exits(0).says_on_stderr("(origin/next): 1 file");
}
