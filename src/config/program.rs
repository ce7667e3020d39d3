//! What runs for a reviewer, a check or the fixer.

use std::fmt;

use super::linters::Linter;
use super::pipeline::Pipeline;
use crate::hint::{Command, command, quote};
use crate::string_enum::string_enum;

string_enum! {
    /// The agents with an adapter, in the order in which an installed one is chosen. Each word is its program.
    pub enum AgentKind {
        Codex = "codex",
        Claude = "claude",
        Gemini = "gemini",
        Opencode = "opencode",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agent {
    pub kind: AgentKind,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub args: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Program {
    Agent(Agent),
    Command(Pipeline),
}

impl AgentKind {
    pub const ALL: [Self; 4] = [Self::Codex, Self::Claude, Self::Gemini, Self::Opencode];

    /// All of them, for a message.
    pub fn names() -> String {
        Self::ALL.map(|kind| kind.to_string()).join(", ")
    }

    pub fn install_command(self) -> Command {
        command!("npm install -g", self.package())
    }

    pub fn package(self) -> &'static str {
        match self {
            Self::Codex => "@openai/codex",
            Self::Claude => "@anthropic-ai/claude-code",
            Self::Gemini => "@google/gemini-cli",
            Self::Opencode => "opencode-ai",
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(pipeline) => match Linter::run_by(pipeline) {
                Some(linter) => write!(f, "{} (built in)", linter.summary),
                None => pipeline.fmt(f),
            },
            Self::Agent(Agent { kind, model, effort, args }) => {
                let args = args.iter().map(|arg| quote(arg, false)).collect::<Vec<_>>().join(" ");
                let effort = effort.as_ref().map(|effort| format!("effort {effort}"));
                let options: Vec<_> =
                    [model.clone(), effort, Some(args).filter(|args| !args.is_empty())].into_iter().flatten().collect();
                if options.is_empty() { write!(f, "{kind}") } else { write!(f, "{kind} ({})", options.join(", ")) }
            }
        }
    }
}
