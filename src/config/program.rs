//! What runs for a reviewer, a check or the fixer.

use crate::model::words;

/// Programs with their arguments, each piped into the next. A string in the config is `sh -c STRING`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pipeline(pub Vec<Vec<String>>);

words! {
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
