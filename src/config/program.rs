//! What runs for a reviewer, a check or the fixer.

use std::ffi::OsString;
use std::fmt;

use super::Linter;
use crate::hint::{Command, command, quote, shell_line};
use crate::util::string_enum;

/// Programs with their arguments, each piped into the next. A string in the config is `sh -c STRING`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pipeline(pub Vec<Vec<String>>);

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

    /// The command that installs it.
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

impl Pipeline {
    /// A line for `sh -c`.
    pub fn shell(line: &str) -> Self {
        Self(vec![vec!["sh".to_owned(), "-c".to_owned(), line.to_owned()]])
    }

    pub fn os(&self) -> Vec<Vec<OsString>> {
        self.0.iter().map(|words| words.iter().map(OsString::from).collect()).collect()
    }
}

/// As a shell would take it.
impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |words: &Vec<String>| match &words[..] {
            // In a longer pipeline, a line with `;` or `&&` in it would bind otherwise than it runs.
            [sh, c, line]
                if sh == "sh" && c == "-c" && (self.0.len() == 1 || !line.contains([';', '&', '|', '#', '\n'])) =>
            {
                line.clone()
            }
            _ => shell_line(words),
        };
        f.write_str(&self.0.iter().map(show).collect::<Vec<_>>().join(" | "))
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
