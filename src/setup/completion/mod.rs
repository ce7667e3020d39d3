//! Completes a command line. The shells' scripts only pass the words here, so they never go out of date, and they
//! work under git's own completion, which calls them with `git` as the first word.

use clap::{Arg, Command};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    pub fn script(self) -> &'static str {
        match self {
            Self::Bash => include_str!("script.bash"),
            Self::Zsh => include_str!("script.zsh"),
            Self::Fish => include_str!("script.fish"),
        }
    }
}

/// A word, and what it means.
pub type Candidate = (String, String);

/// What can stand for the last of `words`, which follow the tool's name. `values` gives those of a command's argument
/// that only the repository knows.
pub fn candidates(
    mut tool: Command,
    words: &[String],
    values: impl Fn(&str, &Arg) -> Vec<Candidate>,
) -> Vec<Candidate> {
    tool.build();
    let Some((typed, before)) = words.split_last() else { return Vec::new() };
    let (mut command, mut awaited, mut positionals) = (&tool, None, 0);
    // Bash makes three words of `--flag=value`.
    for word in before.iter().filter(|word| *word != "=") {
        if awaited.take().is_some() {
            continue;
        } else if word == "--" {
            return Vec::new();
        } else if word.starts_with('-') {
            awaited = option(command, word).filter(|arg| arg.get_action().takes_values());
        } else if let Some(inner) = command.find_subcommand(word) {
            command = inner;
        } else {
            positionals += 1;
        }
    }

    let about = |help: Option<&clap::builder::StyledStr>| help.map(ToString::to_string).unwrap_or_default();
    let values_of = |arg: &Arg| {
        let fixed = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
        let fixed = fixed.map(|value| (value.get_name().to_owned(), about(value.get_help())));
        fixed.chain(values(command.get_name(), arg)).collect::<Vec<_>>()
    };
    let mut all = if let Some(arg) = awaited {
        values_of(arg)
    } else if let Some((flag, _)) = typed.split_once('=') {
        let values = option(command, flag).map(values_of).unwrap_or_default();
        values.into_iter().map(|(value, help)| (format!("{flag}={value}"), help)).collect()
    } else if typed.starts_with('-') {
        let shown = command.get_arguments().filter(|arg| !arg.is_hide_set());
        shown.filter_map(|arg| Some((flags(arg).next()?, about(arg.get_help())))).collect()
    } else if command.has_subcommands() {
        let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
        shown.map(|inner| (inner.get_name().to_owned(), about(inner.get_about()))).collect()
    } else {
        let repeats = |arg: &&Arg| matches!(arg.get_action(), clap::ArgAction::Append);
        let before_dashes = || command.get_positionals().filter(|arg| !arg.is_last_set());
        let arg = before_dashes().nth(positionals).or_else(|| before_dashes().find(repeats));
        arg.map(values_of).unwrap_or_default()
    };
    all.retain(|(word, _)| word.starts_with(typed.as_str()));
    all
}

/// The long one first.
fn flags(arg: &Arg) -> impl Iterator<Item = String> {
    arg.get_long().map(|long| format!("--{long}")).into_iter().chain(arg.get_short().map(|short| format!("-{short}")))
}

fn option<'a>(command: &'a Command, flag: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| flags(arg).any(|own| own == flag))
}
