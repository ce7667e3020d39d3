//! Whether output gets colour and links, by git's rules. No process is started to find out.

use std::io::IsTerminal;
use std::path::Path;

use super::Context;
use crate::report::Styler;

/// Stdout is a terminal, or the pager that `git -p` started on one.
pub fn shows_stdout() -> bool {
    std::io::stdout().is_terminal() || std::env::var("GIT_PAGER_IN_USE").is_ok_and(|value| value == "true")
}

/// The terminal understands escapes.
pub fn is_capable() -> bool {
    std::env::var("TERM").is_ok_and(|term| term != "dumb")
}

/// As in git, `COLUMNS` comes first, and counts for a pipe too.
fn width() -> Option<usize> {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = || Some(rustix::termios::tcgetwinsize(std::io::stdout()).ok()?.ws_col.into());
    asked.filter(|&width| width > 0).or_else(measured).filter(|&width| width > 0)
}

impl Context {
    /// For stdout. `key` is the config key that overrides `color.ui`.
    pub(super) fn styler(&self, key: &str) -> Styler {
        let (is_terminal, repo) = (shows_stdout(), self.repo_if_open());
        let colour = self.wants_colour(key, is_terminal);
        let top = repo.and_then(|repo| repo.top()).filter(|_| colour && is_terminal);
        Styler {
            colour,
            verbose: self.globals.verbose,
            here: repo.and_then(|repo| repo.path_from_top(Path::new(".")).ok()).unwrap_or_default(),
            top: top.and_then(Path::to_str).map(str::to_owned),
            width: width(),
        }
    }

    /// Never coloured off a terminal: a detached round's stderr is a log that is printed again.
    pub(super) fn stderr_styler(&self) -> Styler {
        Styler {
            colour: std::io::stderr().is_terminal() && self.wants_colour("color.review-loop", true),
            ..Styler::default()
        }
    }

    fn wants_colour(&self, key: &str, is_terminal: bool) -> bool {
        let setting = self.git_setting(key).or_else(|| self.git_setting("color.ui"));
        match setting.map(|setting| setting.to_ascii_lowercase()).as_deref() {
            Some("always") => self.globals.detached_as.is_none(),
            Some("never" | "false" | "no" | "off" | "0") => false,
            Some(_) | None => {
                is_terminal && is_capable() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            }
        }
    }

    fn git_setting(&self, key: &str) -> Option<String> {
        crate::git::passed_setting(key).or_else(|| self.repo_if_open()?.config(key))
    }
}
