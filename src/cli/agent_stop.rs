use std::io::IsTerminal;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{Context, Exit};
use crate::setup::agent_install::stop;

/// Run as a coding agent's Stop hook, with its JSON on stdin
///
/// While the loop has work left for the author, it sends the agent back with the findings and the next command, once
/// for each state and conversation. It runs no reviewer, always exits 0, and lets the agent stop on any error. `agent install
/// --stop-hook` sets it up.
#[derive(clap::Args)]
pub struct Args {}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    /// The agent is at work because a Stop hook sent it back.
    stop_hook_active: bool,
    /// Names the conversation, so that another one in the same repository does not use up its objection.
    session_id: Option<String>,
    cwd: Option<std::path::PathBuf>,
}

pub fn run(cx: &Context, _: Args) -> Result<Exit> {
    // To these agents, exit 2 would mean "do not stop".
    if let Err(error) = answer(cx) {
        cx.warn(format!("the agent may stop: {error:#}"));
    }
    Ok(Exit::Done)
}

fn answer(cx: &Context) -> Result<()> {
    let stdin = std::io::stdin().lock();
    let events = (!stdin.is_terminal()).then(|| serde_json::Deserializer::from_reader(stdin).into_iter::<Event>());
    let event = events.and_then(|mut events| events.next()).transpose()?.unwrap_or_default();
    if event.stop_hook_active {
        return Ok(());
    }
    if let Some(dir) = event.cwd.filter(|_| cx.globals.directory.is_empty()) {
        std::env::set_current_dir(dir)?;
    }
    let conversation = event.session_id.unwrap_or_default();
    match cx.find_loop()?.map(|current| stop::objection(&current, &conversation)).transpose()?.flatten() {
        Some(reason) => cx.print(format!("{}\n", json!({ "decision": "block", "reason": reason }))),
        None => Ok(()),
    }
}
