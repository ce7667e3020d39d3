//! The real agents, as installed from npm, against a model server on loopback.

/// Makes each rule, a function of the agent's kind, a test for every agent.
macro_rules! for_every_agent {
    ($($rule:ident),+ $(,)?) => {$(
        mod $rule {
            use crate::real_agents::Kind;

            #[test]
            fn codex() {
                super::$rule(Kind::Codex);
            }

            #[test]
            fn claude() {
                super::$rule(Kind::Claude);
            }

            #[test]
            fn gemini() {
                super::$rule(Kind::Gemini);
            }

            #[test]
            fn opencode() {
                super::$rule(Kind::Opencode);
            }
        }
    )+};
}

mod accounts;
mod agent;
mod driving;
mod failures;
mod fixing;
mod isolation;
mod parts;
mod reviews;
mod schemas;
mod server;
mod wire;

pub use agent::{Kind, RealAgent};
use serde_json::json;
pub use server::Turn;

use crate::support::{Repo, World};

/// The branch `work` with an uncommitted change, and this agent as the reviewer `a`, whose table is left open.
fn reviewed_by(kind: Kind) -> Option<(Repo, RealAgent)> {
    let world = World::new();
    let agent = RealAgent::install(kind, &world)?;
    if kind == Kind::Opencode {
        // With no model named, OpenCode would first be started to ask for its config, which takes seconds.
        world.at("home").write(".config/git-review-loop/config.toml", "[reviewer.a]\nmodel = 'mock/small'");
    }
    let repo = world.project();
    repo.git("switch -c work");
    repo.change("count = 1");
    repo.configure(&format!("[reviewer.a]\nagent = '{}'\ntimeout = '2m'", kind.name()));
    Some((repo, agent))
}

/// The model reads a file of the repository, with the agent's own tool.
pub fn read(kind: Kind, file: &str) -> Turn {
    let path = format!("{{repository}}/{file}");
    match kind {
        Kind::Codex => codex_shell(&format!("cat {file}")),
        Kind::Claude => Turn::Call("Read", json!({"file_path": path})),
        Kind::Gemini => Turn::Call("read_file", json!({"file_path": path})),
        Kind::Opencode => Turn::Call("read", json!({"filePath": path})),
    }
}

/// The model writes a file of the repository. Claude Code and OpenCode want one that exists to be read first.
pub fn write(kind: Kind, file: &str, line: &str) -> Turn {
    let (path, content) = (format!("{{repository}}/{file}"), format!("{line}\n"));
    match kind {
        Kind::Codex => {
            let patch = json!(format!("*** Begin Patch\n*** Add File: {path}\n+{content}*** End Patch"));
            Turn::Call("exec", format!("text(await tools.apply_patch({patch}))").into())
        }
        Kind::Claude => Turn::Call("Write", json!({"file_path": path, "content": content})),
        Kind::Gemini => Turn::Call("write_file", json!({"file_path": path, "content": content})),
        Kind::Opencode => Turn::Call("write", json!({"filePath": path, "content": content})),
    }
}

/// The model runs a shell command in the repository.
pub fn shell(kind: Kind, command: &str) -> Turn {
    match kind {
        Kind::Codex => codex_shell(command),
        Kind::Claude => Turn::Call("Bash", json!({"command": command})),
        Kind::Gemini => Turn::Call("run_shell_command", json!({"command": command, "dir_path": "{repository}"})),
        Kind::Opencode => Turn::Call("bash", json!({"command": command, "workdir": "{repository}", "description": ""})),
    }
}

/// Codex's default model calls its tools from JavaScript. It would not wait for a command that a busy machine delays.
fn codex_shell(command: &str) -> Turn {
    let input = json!({"cmd": command, "workdir": "{repository}", "login": false, "yield_time_ms": 30_000});
    Turn::Call(
        "exec",
        format!("// @exec: {{\"yield_time_ms\": 60000}}\ntext(await tools.exec_command({input}))").into(),
    )
}
