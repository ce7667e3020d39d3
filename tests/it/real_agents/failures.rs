use super::{Kind, RealAgent, Turn, reviewed_by};
use crate::support::{APPROVE, BLOCKER, Outcome, Repo, World};

for_every_agent!(
    a_refused_key_says_how_to_sign_in,
    the_token_limit_is_never_approval,
    a_reply_resumed_after_a_break_is_never_approval,
    an_unknown_flag_points_at_the_config_and_the_version,
    a_missing_agent_says_how_to_install_it,
);

/// The review fails with `cause` on record, and spends no round.
#[track_caller]
fn fails(repo: &Repo, cause: &str) -> Outcome {
    let outcome = repo.run("run").exits(4);
    let status = repo.status();
    assert_eq!(status["state"], "incomplete");
    assert_eq!(status["rounds"]["used"], 0);
    assert_eq!(status["reviewers"][0]["verdict"], "failed");
    assert!(status["reviewers"][0]["error"].as_str().unwrap().contains(cause), "expected {cause:?} in {status}");
    outcome
}

fn answering(kind: Kind, turns: impl IntoIterator<Item = Turn>) -> Option<(Repo, RealAgent)> {
    reviewed_by(kind).inspect(|(_, agent)| agent.server.script(turns))
}

fn a_refused_key_says_how_to_sign_in(kind: Kind) {
    let Some((repo, _agent)) = answering(kind, [Turn::Refuse(401, "authentication_error", "No such key")]) else {
        return;
    };
    fails(&repo, "No such key").says_on_stdout(&format!("sign in with `{}", kind.name()));
    let reviewer = &repo.status()["reviewers"][0];
    assert!(reviewer["model"].is_null() && reviewer["usage"].is_null(), "{reviewer}");
}

fn the_token_limit_is_never_approval(kind: Kind) {
    let Some((repo, _agent)) = answering(kind, [Turn::RunOut(APPROVE.into())]) else { return };
    let cause = match kind {
        Kind::Codex => "max_output_tokens",
        Kind::Claude => "output token maximum",
        Kind::Gemini | Kind::Opencode => "stopped early: length",
    };
    fails(&repo, cause).says_on_stdout("lower `brief_limit` or `effort`");
}

/// Each agent asks again by itself, and would then report success without the blocker, or with both run together.
fn a_reply_resumed_after_a_break_is_never_approval(kind: Kind) {
    let Some((repo, agent)) = answering(kind, [Turn::BreakOff(BLOCKER.into()), Turn::say(APPROVE)]) else { return };
    fails(&repo, "cut off and then resumed");
    assert_eq!(agent.server.requests().len(), 2);
}

fn an_unknown_flag_points_at_the_config_and_the_version(kind: Kind) {
    let Some((repo, _agent)) = answering(kind, [Turn::say(APPROVE)]) else { return };
    repo.configure("args = ['--no-such-flag=1']");
    fails(&repo, "exited with").says_on_stdout("check `args` in the config, or upgrade");
}

fn a_missing_agent_says_how_to_install_it(kind: Kind) {
    let repo = World::new().project();
    repo.change("count = 1");
    repo.configure(&format!("[reviewer.a]\nagent = '{}'", kind.name()));
    fails(&repo, kind.name()).says_on_stdout("npm install -g");
}

#[test]
fn a_stream_that_breaks_off_is_never_approval_and_can_be_asked_again() {
    for (kind, cause) in [(Kind::Codex, "stream disconnected"), (Kind::Claude, "Connection lost")] {
        let Some((repo, agent)) = answering(kind, [Turn::BreakOff(APPROVE.into())]) else { return };
        fails(&repo, cause);
        agent.server.script([Turn::say(APPROVE)]);
        assert_eq!(repo.run("round --json").exits(0).json()["rounds"]["used"], 1);
    }
}

#[test]
fn a_break_after_a_message_of_progress_does_not_fail_codex() {
    let turns = [Turn::BreakOff("I will read the files first.".into()), Turn::say(APPROVE)];
    let Some((repo, agent)) = answering(Kind::Codex, turns) else { return };
    repo.run("run").exits(0);
    assert_eq!(agent.server.requests().len(), 2);
}

#[test]
fn codex_gets_a_large_diff_in_parts_that_it_takes() {
    let Some((repo, agent)) = answering(Kind::Codex, [Turn::say(APPROVE)]) else { return };
    repo.configure("[loop]\nbrief_limit = 2000000");
    for name in ["one", "two", "six"] {
        repo.write(&format!("{name}.py"), crate::support::lines(&name.repeat(20), 5500));
    }
    repo.run("run").exits(0);
    assert_eq!(agent.server.requests().len(), 2);
}

#[test]
fn a_tool_call_that_ends_with_stop_does_not_fail_opencode() {
    let call = Turn::SayAndCall("I will look.", "glob", serde_json::json!({"pattern": "*.py"}));
    let Some((repo, agent)) = answering(Kind::Opencode, [call, Turn::say(APPROVE)]) else { return };
    repo.run("run").exits(0);
    assert_eq!(agent.server.requests().len(), 2);
}

#[test]
fn a_spent_quota_names_the_way_to_another_reviewer() {
    let refusal = Turn::Refuse(429, "insufficient_quota", "You exceeded your current quota");
    let Some((repo, _agent)) = answering(Kind::Codex, [refusal]) else { return };
    fails(&repo, "Quota exceeded").says_on_stdout("git review-loop amend --replace");
}

#[test]
fn an_unknown_model_is_named() {
    let Some((repo, _agent)) = answering(Kind::Opencode, [Turn::say(APPROVE)]) else { return };
    repo.configure("model = 'mock/none'");
    fails(&repo, "Model not found: mock/none").says_on_stdout("set `model`");
}

#[test]
fn an_effort_that_gemini_cannot_take_is_not_dropped_silently() {
    let Some((repo, _agent)) = answering(Kind::Gemini, [Turn::say(APPROVE)]) else { return };
    repo.configure("effort = 'high'");
    fails(&repo, "no effort setting").says_on_stdout("remove `effort`");
}

/// What the real agents cannot be made to do, a script under their name can.
#[test]
fn approval_needs_a_finished_turn_and_exit_0() {
    let codex = r#"echo '{"type":"item.completed","item":{"type":"agent_message","text":"VERDICT: APPROVE"}}'"#;
    let completed = r#"echo '{"type":"turn.completed"}'"#;
    let claude = r#"echo '{"type":"result","subtype":"success","is_error":false,"stop_reason":"max_tokens","result":"VERDICT: APPROVE"}'"#;
    let gemini = r#"echo '{"type":"message","role":"assistant","content":"VERDICT: APPROVE"}'
        echo '{"type":"result","status":"success"}'"#;
    let opencode = r#"echo '{"type":"text","part":{"text":"VERDICT: APPROVE"}}'"#;
    for (name, script, cause) in [
        ("codex", codex, "without finishing its turn"),
        ("codex", &format!("{codex}; {completed}; exit 3"), "exited with 3"),
        ("codex", &format!("{codex}; {completed}; yes \"$(seq -s ' ' 500)\""), "printed more than"),
        ("claude", claude, "stopped early: max_tokens"),
        ("gemini", gemini, "does not show that the reply is whole"),
        ("opencode", &format!("[ $1 = debug ] && echo {{}} && exit; {opencode}"), "without finishing its turn"),
    ] {
        let repo = World::new().project();
        repo.world.script(name, script);
        repo.change("count = 1");
        fails(&repo, cause);
    }
}
