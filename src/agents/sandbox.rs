//! The sandboxes in which a coding agent may have started this process.

use std::env::var_os;

use crate::hint::Hint;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sandbox {
    Codex,
    Claude,
}

impl Sandbox {
    /// By the marks that they put on their commands.
    pub fn current() -> Option<Self> {
        let codex = var_os("CODEX_SANDBOX_NETWORK_DISABLED").map(|_| Self::Codex);
        codex.or_else(|| var_os("SANDBOX_RUNTIME").and(var_os("CLAUDECODE")).map(|_| Self::Claude))
    }

    /// On Linux, Claude Code gives each command a namespace of processes, which ends with it.
    pub fn ends_detached_processes(self) -> bool {
        self == Self::Claude && cfg!(target_os = "linux")
    }

    /// Only the user may do this, since the commands in the config then run outside too.
    pub fn way_out(self) -> Hint {
        match self {
            Self::Codex => "this command ran in Codex's sandbox, which has no network: allow it to run outside",
            Self::Claude => {
                "this command ran in Claude Code's sandbox: have the user add \"git review-loop *\" to \
                 `sandbox.excludedCommands` in its settings, and run it alone, with no other command or pipe"
            }
        }
        .into()
    }
}
