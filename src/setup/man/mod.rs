//! The man pages, made from the commands' help and from the docs, so that neither can drift from them.

mod roff;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;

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

/// `groups` has each task with the names of its commands.
pub fn pages(tool: Command, groups: &[(&str, &[&str])]) -> Result<Vec<Page>> {
    let mut pages = vec![main_page(&tool, groups)?];
    // The main page alone lists the global options.
    let mut tool = tool.disable_help_subcommand(true).mut_args(|arg| arg.hide(true));
    tool.build();
    add_command_pages(&tool, &mut pages)?;
    for (name, summary, markdown) in FILE_PAGES {
        let name = format!("{TOOL}-{name}");
        let mut roff = Roff::page(&name, 5, summary);
        roff.markdown(markdown).heading("SH", "SEE ALSO").bold(TOOL).text("(1)");
        pages.push(Page { name, section: 5, text: roff.finish() });
    }
    Ok(pages)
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

fn main_page(tool: &Command, groups: &[(&str, &[&str])]) -> Result<Page> {
    let (man, mut synopsis, mut options) = (generator(tool), Vec::new(), Vec::new());
    man.render_synopsis_section(&mut synopsis)?;
    man.render_options_section(&mut options)?;
    let (introduction, reference) = include_str!("main.md").split_once("<!-- commands -->").unwrap_or_default();
    let mut roff = Roff::page(TOOL, 1, &summary(tool));
    roff.raw(&synopsis).markdown(introduction).heading("SH", "COMMANDS");
    for (task, names) in groups {
        roff.heading("SS", task);
        for command in names.iter().filter_map(|name| tool.find_subcommand(name)) {
            roff.request("TP").bold(&format!("{TOOL}-{}", command.get_name())).text("(1)\n").help(&summary(command));
        }
    }
    roff.raw(&options).markdown(reference);
    Ok(Page { name: TOOL.to_owned(), section: 1, text: roff.finish() })
}

/// A page for each command under `parent`, and for each of theirs.
fn add_command_pages(parent: &Command, pages: &mut Vec<Page>) -> Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_display_name().unwrap_or_default().to_owned();
        let (man, mut body) = (generator(command), Vec::new());
        man.render_synopsis_section(&mut body)?;
        man.render_description_section(&mut body)?;
        man.render_options_section(&mut body)?;
        if command.has_subcommands() {
            man.render_subcommands_section(&mut body)?;
        }
        let mut roff = Roff::page(&name, 1, &summary(command));
        roff.raw(&body).heading("SH", "SEE ALSO").bold(TOOL);
        roff.text("(1), for the global options, the states and the exit codes.");
        pages.push(Page { name, section: 1, text: roff.finish() });
        add_command_pages(command, pages)?;
    }
    Ok(())
}

/// clap_mangen's own synopsis leaves out the values of options, so it gets that of the help.
fn generator(command: &Command) -> Man {
    let usage = command.clone().render_usage().to_string();
    Man::new(command.clone().override_usage(usage.trim_start_matches("Usage:").trim().to_owned()))
}

fn summary(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}
