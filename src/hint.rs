//! What the user can do next: commands as lists of arguments, and the sentences around them.
//!
//! A command stays a value until it is printed, so the gate can put `git switch` before it, `--loop` can be added to
//! it, and JSON can give its words. Nothing looks for a command in text.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::string_enum::string_enum;

string_enum! {
    /// The subcommands that a hint can name.
    pub enum Verb {
        Abandon = "abandon",
        Accept = "accept",
        Amend = "amend",
        Baseline = "baseline",
        Brief = "brief",
        Cancel = "cancel",
        Carry = "carry",
        Diff = "diff",
        Doctor = "doctor",
        Extend = "extend",
        Fsck = "fsck",
        Hook = "hook",
        Init = "init",
        List = "list",
        Log = "log",
        Man = "man",
        Mark = "mark",
        Override = "override",
        Post = "post",
        Prune = "prune",
        Report = "report",
        Restore = "restore",
        Round = "round",
        Run = "run",
        Show = "show",
        Start = "start",
        Status = "status",
        Submit = "submit",
        Sync = "sync",
        Verify = "verify",
        Wait = "wait",
    }
}

string_enum! {
    pub enum Actor {
        /// Whoever writes the change, a coding agent included.
        Author = "author",
        Person = "person",
    }
}

/// One or more programs to run, each only if the one before it succeeded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command(Vec<Step>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Step {
    /// None for another program, which is then the first of `words`.
    verb: Option<Verb>,
    words: Vec<String>,
}

impl Command {
    pub fn new(verb: Option<Verb>, words: Vec<String>) -> Self {
        Self(vec![Step { verb, words }])
    }

    pub fn then(mut self, next: Self) -> Self {
        self.0.extend(next.0);
        self.0.dedup();
        self
    }

    /// The subcommand that it starts with, if it starts with one of ours.
    pub fn verb(&self) -> Option<Verb> {
        self.0[0].verb
    }

    pub fn actor(&self) -> Actor {
        let is_decision = matches!(
            self.verb(),
            Some(
                Verb::Abandon
                    | Verb::Accept
                    | Verb::Amend
                    | Verb::Baseline
                    | Verb::Extend
                    | Verb::Override
                    | Verb::Post
            )
        );
        if is_decision { Actor::Person } else { Actor::Author }
    }

    /// Points the steps that act on a loop at this one.
    pub fn on_loop(mut self, id: &str) -> Self {
        for Step { verb, words } in &mut self.0 {
            let takes_loop = !matches!(verb, None | Some(Verb::Run | Verb::Start | Verb::List));
            if takes_loop && !words.iter().any(|word| word == "--loop") {
                words.splice(..0, ["--loop".to_owned(), id.to_owned()]);
            }
        }
        self
    }

    pub fn argv(&self) -> Vec<Vec<String>> {
        let argv = |Step { verb, words }: &Step| {
            let ours = verb.iter().flat_map(|verb| ["git".to_owned(), "review-loop".to_owned(), verb.to_string()]);
            ours.chain(words.iter().cloned()).collect()
        };
        self.0.iter().map(argv).collect()
    }
}

impl Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.argv().iter().map(|words| shell_line(words)).collect::<Vec<_>>().join(" && ");
        // What a terminal would act on is replaced when it is printed, so `printf` makes it. Its word is in quotes.
        line.chars().try_for_each(|c| {
            if !is_unsafe_to_print(c) {
                return write!(f, "{c}");
            }
            f.write_str(r#"'"$(printf '"#)?;
            c.to_string().bytes().try_for_each(|byte| write!(f, "\\{byte:03o}"))?;
            f.write_str(r#"')"'"#)
        })
    }
}

/// A terminal would act on it, or it would reorder the text around it.
pub fn is_unsafe_to_print(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A program and its arguments, as a POSIX shell would take them.
pub fn shell_line(words: &[String]) -> String {
    words.iter().enumerate().map(|(index, word)| quote(word, index == 0)).collect::<Vec<_>>().join(" ")
}

/// Recorded checks are compared in this spelling, so it must stay the same from release to release.
pub fn quote(word: &str, is_program: bool) -> String {
    // In the program's place, `a=b` would be an assignment.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:,+@%".contains(c) || (c == '=' && !is_program);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// A sentence with commands in it. The first command is the one to try.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hint(pub Vec<Piece>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Command(Command),
}

impl Hint {
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.0.iter().filter_map(|piece| if let Piece::Command(command) = piece { Some(command) } else { None })
    }

    pub fn command(&self) -> Option<&Command> {
        self.commands().next()
    }

    /// The gate's `next`, whose command is null where the hint names none.
    pub fn as_next_json(&self) -> serde_json::Value {
        let command = self.command();
        serde_json::json!({ "command": command.map(Command::to_string), "reason": self, "argv": command.map(Command::argv) })
    }

    pub fn map_commands(self, mut change: impl FnMut(Command) -> Command) -> Self {
        let piece = |piece| if let Piece::Command(command) = piece { Piece::Command(change(command)) } else { piece };
        Self(self.0.into_iter().map(piece).collect())
    }
}

impl From<Command> for Hint {
    fn from(command: Command) -> Self {
        Self(vec![Piece::Command(command)])
    }
}

impl From<String> for Hint {
    fn from(text: String) -> Self {
        Self(vec![Piece::Text(text)])
    }
}

impl From<&str> for Hint {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<T: Into<Hint>> From<Option<T>> for Hint {
    fn from(part: Option<T>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}

impl Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => f.write_str(text),
            Piece::Command(command) => write!(f, "`{command}`"),
        })
    }
}

impl Serialize for Hint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The command that leads on from a state, why, and who may run it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(into = "NextJson")]
pub struct Next {
    pub command: Command,
    pub reason: Hint,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Next")]
pub struct NextJson {
    command: String,
    reason: String,
    actor: Actor,
    /// The same as `command` for a caller without a shell: the programs to run in turn, each a list of words.
    argv: Vec<Vec<String>>,
}

impl From<Next> for NextJson {
    fn from(Next { command, reason }: Next) -> Self {
        Self { command: command.to_string(), reason: reason.to_string(), actor: command.actor(), argv: command.argv() }
    }
}

impl Next {
    pub fn new(command: Command, reason: impl Into<Hint>) -> Self {
        Self { command, reason: reason.into() }
    }

    /// The reason, with the command in it.
    pub fn sentence(&self) -> Hint {
        let Self { command, reason } = self.clone();
        if reason.commands().any(|named| *named == command) { reason } else { hint!(reason, ": ", command) }
    }

    pub fn on_loop(self, id: &str) -> Self {
        Self { command: self.command.on_loop(id), reason: self.reason.map_commands(|command| command.on_loop(id)) }
    }
}

/// A list of words. A literal holds fixed words with spaces between them, `..list` gives a word for each item, and
/// any other value is one word, whatever it holds.
macro_rules! argv {
    () => { std::iter::empty::<String>() };
    (..$list:expr $(, $($rest:tt)*)?) => {
        $list.into_iter().map(|word| word.to_string()).chain($crate::hint::argv!($($($rest)*)?))
    };
    ($fixed:literal $(, $($rest:tt)*)?) => { $crate::hint::argv!(..$fixed.split(' ') $(, $($rest)*)?) };
    ($word:expr $(, $($rest:tt)*)?) => { $crate::hint::argv!(..[&$word] $(, $($rest)*)?) };
}

/// One of our commands, with words as for [`argv!`]: `tool!(Mark, id, "declined -m WHY")`.
macro_rules! tool {
    ($verb:ident $(, $($words:tt)*)?) => {
        $crate::hint::Command::new(Some($crate::hint::Verb::$verb), $crate::hint::argv!($($($words)*)?).collect())
    };
}

/// Another program's command: `command!("git add --", ..paths)`.
macro_rules! command {
    ($($words:tt)+) => { $crate::hint::Command::new(None, $crate::hint::argv!($($words)+).collect()) };
}

/// A [`Hint`] of format strings, commands and other hints: `hint!("fix {id} and run ", tool!(Round))`.
macro_rules! hint {
    (@part $text:literal) => { $crate::hint::Hint::from(format!($text)) };
    (@part $part:expr) => { $crate::hint::Hint::from($part) };
    ($($part:expr),+ $(,)?) => { $crate::hint::Hint([$($crate::hint::hint!(@part $part).0),+].concat()) };
}
pub(crate) use {argv, command, hint, tool};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_gets_the_same_words_as_argv() {
        let names =
            ["feat(ui)", "it's", "a b", "$HOME", "`x`", "", "*", "a\nb", "数", "Icon\r", "\r\n", "a\u{202e}'\x1b"];
        let command = command!("printf %s:", ..names);
        assert!(!command.to_string().contains(is_unsafe_to_print));
        let printed = std::process::Command::new("sh").args(["-c", &command.to_string()]).output().unwrap();
        assert_eq!(String::from_utf8(printed.stdout).unwrap(), names.map(|name| format!("{name}:")).concat());
        assert_eq!(command.argv()[0][2..], names);
    }

    #[test]
    fn text_that_looks_like_a_command_is_not_one() {
        let title = "run `git review-loop accept a-1` first";
        let hint = hint!("{title}, then ", tool!(Round)).map_commands(|command| command.on_loop("12ab"));
        assert_eq!(hint.to_string(), format!("{title}, then `git review-loop round --loop 12ab`"));
        assert_eq!(hint.command().map(Command::actor), Some(Actor::Author));
    }

    #[test]
    fn every_step_that_acts_on_a_loop_is_told_which() {
        let steps = tool!(Abandon, "-m WHY").then(tool!(Start)).then(tool!(Sync, "--loop other")).then(tool!(Round));
        let expected = "git review-loop abandon --loop 12ab -m WHY && git review-loop start \
            && git review-loop sync --loop other && git review-loop round --loop 12ab";
        assert_eq!(steps.on_loop("12ab").to_string(), expected);
    }
}
