//! A command from the config.

use std::ffi::OsString;
use std::fmt;

use crate::hint::shell_line;

/// Programs with their arguments, each piped into the next. A string in the config is `sh -c STRING`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pipeline(pub Vec<Vec<String>>);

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
