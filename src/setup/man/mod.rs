//! The man pages, made from the commands' help and from the docs, so that neither can drift from them.

mod roff;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Arg, Command};

use roff::Roff;

const TOOL: &str = "git-review-loop";

/// The pages of section 5: the end of the name, the summary and the text.
const FILE_PAGES: &[(&str, &str, &str)] = &[
    ("config", "The configuration files of git review-loop", include_str!("../../../docs/reference/configuration.md")),
    ("format", "How git review-loop stores a loop in refs", include_str!("../../../docs/internals/format.md")),
];

pub struct Page {
    name: String,
    section: u8,
    text: String,
}

/// How pages lie in a folder.
#[derive(Clone, Copy)]
pub enum Layout {
    Flat,
    /// In `man1` and `man5`, as `man` wants them.
    Sections,
}

pub fn pages(tool: Command) -> Vec<Page> {
    let mut tool = tool.disable_help_subcommand(true);
    tool.build();
    let mut pages = vec![main_page(&tool)];
    pages.extend(subcommands(&tool).map(command_page));
    for (name, summary, markdown) in FILE_PAGES {
        let name = format!("{TOOL}-{name}");
        let mut roff = Roff::page(&name, 5, summary);
        roff.markdown(markdown).heading("SH", "SEE ALSO").bold(TOOL).text("(1)");
        pages.push(Page { name, section: 5, text: roff.finish() });
    }
    pages
}

/// Puts these pages in place of all of ours in `dir`, and counts those that were there.
pub fn replace(dir: &Path, layout: Layout, pages: &[Page]) -> Result<usize> {
    let folder = |section: u8| match layout {
        Layout::Flat => dir.to_owned(),
        Layout::Sections => dir.join(format!("man{section}")),
    };
    let mut removed = 0;
    for section in [1, 5] {
        for entry in fs::read_dir(folder(section)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_ours = name.starts_with(TOOL)
                && name.ends_with(&format!(".{section}"))
                && fs::read_to_string(entry.path()).is_ok_and(|text| text.starts_with(roff::FIRST_LINE));
            if is_ours {
                fs::remove_file(entry.path()).with_context(|| format!("cannot remove {name}"))?;
                removed += 1;
            }
        }
    }
    for Page { name, section, text } in pages {
        let path = folder(*section).join(format!("{name}.{section}"));
        let written = fs::create_dir_all(folder(*section)).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(removed)
}

/// For each `bin` on the `PATH`, `man` searches the `share/man` beside it, on Linux and on macOS.
pub fn default_dir() -> Result<PathBuf> {
    let program = which::which(TOOL).or_else(|_| std::env::current_exe()).context("cannot find this program")?;
    let prefix = program.parent().filter(|dir| dir.ends_with("bin")).and_then(Path::parent).map(Path::to_owned);
    let prefix = prefix.or_else(|| Some(std::env::home_dir()?.join(".local")));
    Ok(prefix.context("HOME is not set")?.join("share/man"))
}

/// Whether `man` finds the main page. None without `man`.
pub fn is_found() -> Option<bool> {
    let asked = duct::cmd!("man", "-w", TOOL).stdin_null().stdout_null().stderr_null().unchecked().run();
    asked.ok().map(|output| output.status.success())
}

fn main_page(tool: &Command) -> Page {
    let mut roff = Roff::page(TOOL, 1, &summary(tool));
    let (introduction, reference) = include_str!("main.md").split_once("<!-- commands -->").unwrap_or_default();
    synopsis(roff.heading("SH", "SYNOPSIS"), tool);
    roff.markdown(introduction).heading("SH", "COMMANDS");
    for command in subcommands(tool) {
        roff.request("TP").bold(&format!("{TOOL}-{}", command.get_name())).text("(1)\n").help(&summary(command));
    }
    roff.heading("SH", "OPTIONS");
    tool.get_arguments().filter(|arg| !arg.is_hide_set()).for_each(|arg| option(&mut roff, arg));
    roff.markdown(reference);
    Page { name: TOOL.to_owned(), section: 1, text: roff.finish() }
}

fn command_page(command: &Command) -> Page {
    let name = format!("{TOOL}-{}", command.get_name());
    let mut roff = Roff::page(&name, 1, &summary(command));
    synopsis(roff.heading("SH", "SYNOPSIS"), command);
    description(roff.heading("SH", "DESCRIPTION"), command);
    if own_arguments(command).next().is_some() {
        roff.heading("SH", "OPTIONS");
        own_arguments(command).for_each(|arg| option(&mut roff, arg));
    }
    if command.has_subcommands() {
        roff.heading("SH", "COMMANDS");
    }
    for inner in subcommands(command) {
        description(roff.heading("SS", inner.get_name()), inner);
        own_arguments(inner).for_each(|arg| option(&mut roff, arg));
    }
    roff.heading("SH", "SEE ALSO").bold(TOOL).text("(1), for the global options, the states and the exit codes.");
    Page { name, section: 1, text: roff.finish() }
}

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set())
}

fn own_arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| !arg.is_hide_set() && !arg.is_global_set() && arg.get_id() != "help")
}

fn summary(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn synopsis(roff: &mut Roff, command: &Command) {
    let has_forms = command.has_subcommands() && command.get_name() != TOOL;
    let forms: Vec<&Command> = if has_forms { subcommands(command).collect() } else { vec![command] };
    roff.request("nf");
    for form in forms {
        let usage = form.clone().render_usage().to_string();
        for line in usage.trim_start_matches("Usage:").lines().map(str::trim) {
            let (words, rest) = line.split_at(line.find(['[', '<']).unwrap_or(line.len()));
            roff.bold(words).text(rest).end_line();
        }
    }
    roff.request("fi");
}

fn description(roff: &mut Roff, command: &Command) {
    let text = command.get_long_about().map_or_else(|| summary(command), ToString::to_string);
    for paragraph in text.split("\n\n") {
        let stop = if paragraph.ends_with(['.', ':']) || paragraph.contains('\n') { "" } else { "." };
        roff.request("PP").help(&format!("{paragraph}{stop}"));
    }
}

fn option(roff: &mut Roff, arg: &Arg) {
    let flags = [arg.get_short().map(|short| format!("-{short}")), arg.get_long().map(|long| format!("--{long}"))];
    roff.request("TP").bold(&flags.into_iter().flatten().collect::<Vec<_>>().join(", "));
    let takes_values = arg.get_action().takes_values();
    for name in arg.get_value_names().unwrap_or_default().iter().filter(|_| takes_values) {
        roff.text(if arg.is_positional() { "" } else { " " }).italic(name);
    }
    let help = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    roff.end_line().help(&help.replace("\n\n", " "));
    for default in arg.get_default_values().iter().filter(|_| takes_values) {
        roff.text(&format!(" [default: {}]", default.to_string_lossy()));
    }
    for value in arg.get_possible_values().iter().filter(|value| takes_values && !value.is_hide_set()) {
        let help = value.get_help().map(|help| format!(": {help}")).unwrap_or_default();
        roff.request("br").bold(value.get_name()).help(&help);
    }
}
