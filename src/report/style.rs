//! Colour and links. Control characters are stripped from text first, so the only escapes in it are ours.

use anstyle::{AnsiColor, Style};

use super::text::{columns, indented, strip_controls, table, table_lines, url_path, wrapped};
use crate::hint::{Hint, Piece};
use crate::model::{CheckResult, Severity, State};

/// How text is shown. The default is plain, with paths from the top of the repository.
#[derive(Debug, Clone, Default)]
pub struct Styler {
    pub colour: bool,
    pub verbose: bool,
    /// The current directory, from the top of the repository.
    pub here: String,
    /// The top of the repository, where places are to be links.
    pub top: Option<String>,
    /// The columns of the terminal, where lines are to fit them.
    pub width: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Doubtful,
    Bad,
    Place,
}

/// Text that is safe to print.
#[derive(Debug, Clone, Default)]
pub struct StyledText {
    text: String,
}

impl std::fmt::Display for StyledText {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl Styler {
    /// As one line.
    pub fn paint(&self, tone: Tone, text: impl ToString) -> StyledText {
        let text = strip_controls(&text.to_string()).replace('\n', " ");
        let style = match tone {
            Tone::Plain => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Bad => AnsiColor::Red.on_default(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Doubtful => AnsiColor::Yellow.on_default(),
            Tone::Place => AnsiColor::Cyan.on_default(),
        };
        let is_styled = self.colour && !style.is_plain() && !text.is_empty();
        StyledText { text: if is_styled { format!("{style}{text}\x1b[m") } else { text } }
    }

    pub fn plain(&self, text: impl ToString) -> StyledText {
        self.paint(Tone::Plain, text)
    }

    /// A path from the top of the repository, as it is reached from the current directory.
    pub fn path(&self, file: &str) -> String {
        if file.starts_with('/') {
            return file.to_owned();
        }
        let here: Vec<&str> = self.here.split('/').filter(|part| !part.is_empty()).collect();
        let parts: Vec<&str> = file.split('/').collect();
        let shared = here.iter().zip(&parts[..parts.len() - 1]).take_while(|(a, b)| a == b).count();
        "../".repeat(here.len() - shared) + &parts[shared..].join("/")
    }

    /// `file:line`. Only a file that is known to be in the repository becomes a link.
    pub fn place(&self, file: Option<&str>, line: Option<u32>, is_known: bool) -> StyledText {
        let Some(file) = file else { return StyledText::default() };
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let text = self.paint(Tone::Place, self.path(file) + &line);
        match self.top.as_ref().filter(|_| is_known && !file.split('/').any(|part| part == "..")) {
            Some(top) => {
                let url = url_path(&format!("{top}/{file}"));
                StyledText { text: format!("\x1b]8;;file://{url}\x1b\\{text}\x1b]8;;\x1b\\") }
            }
            None => text,
        }
    }

    /// Rows as aligned columns.
    pub fn table(&self, indent: &str, rows: &[Vec<StyledText>]) -> String {
        table(indent, rows)
    }

    /// The same, fitted to the terminal: the last cells wrap in their column, or under their rows if that is narrow.
    pub fn fitted_table(&self, indent: &str, rows: &[Vec<StyledText>]) -> String {
        const NARROW: usize = 40;
        let lines = table_lines(indent, rows);
        let Some(width) = self.width.filter(|&width| lines.iter().any(|line| columns(line) > width)) else {
            return lines.concat();
        };
        let split = |(line, row): (&String, &Vec<StyledText>)| {
            let (line, last) = (line.trim_end(), row.last().map_or("", |cell| cell.text.trim_end()));
            line.strip_suffix(last).map_or((line.to_owned(), String::new()), |start| (start.into(), last.into()))
        };
        let rows: Vec<(String, String)> = lines.iter().zip(rows).map(split).collect();
        let has_room = rows.iter().all(|(start, last)| last.is_empty() || columns(start) + NARROW <= width);
        let below = format!("{indent}    ");
        let fit = |(start, last): &(String, String)| {
            if has_room {
                return wrapped(start, &" ".repeat(columns(start)), last, width);
            }
            let start = start.trim_end();
            let start =
                if columns(start) > width { wrapped(indent, &below, start, width) } else { format!("{start}\n") };
            if last.is_empty() { start } else { start + &wrapped(&below, &below, last, width) }
        };
        rows.iter().map(fit).collect()
    }

    /// Indented text that is safe to print already, with its long lines fitted to the terminal.
    pub fn fitted(&self, indent: &str, text: &str) -> String {
        let fit = |line: &str| match self.width.filter(|&width| columns(line) > width) {
            Some(width) => {
                let margin = &line[..line.len() - line.trim_start().len()];
                wrapped(margin, margin, line, width)
            }
            None => format!("{line}\n"),
        };
        indented(indent, text).lines().map(fit).collect()
    }

    /// A sentence whose `commands` stand out.
    pub fn sentence(&self, hint: &Hint) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => strip_controls(text),
            Piece::Command(command) => format!("`{}`", self.paint(Tone::Strong, command)),
        };
        hint.0.iter().map(piece).collect()
    }
}

impl From<State> for Tone {
    fn from(state: State) -> Self {
        match state {
            State::Converged | State::Delivered => Self::Good,
            State::Accepted | State::NeedsReview | State::NeedsFixes | State::None => Self::Doubtful,
            State::ChecksFailed
            | State::Incomplete
            | State::Stuck
            | State::Plateau
            | State::Exhausted
            | State::Abandoned => Self::Bad,
        }
    }
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Blocker => Self::Bad,
            Severity::Should => Self::Doubtful,
            Severity::Nit => Self::Faint,
        }
    }
}

impl From<CheckResult> for Tone {
    fn from(result: CheckResult) -> Self {
        match result {
            CheckResult::Passed => Self::Good,
            CheckResult::Failed => Self::Bad,
            CheckResult::Skipped | CheckResult::Pending => Self::Faint,
        }
    }
}

impl From<super::status::ReviewerStatus> for Tone {
    fn from(verdict: super::status::ReviewerStatus) -> Self {
        use super::status::ReviewerStatus;
        match verdict {
            ReviewerStatus::Approve => Self::Good,
            ReviewerStatus::Changes => Self::Doubtful,
            ReviewerStatus::Failed => Self::Bad,
            ReviewerStatus::Pending => Self::Faint,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_works_from_the_current_directory() {
        let from = |here: &str, file: &str| Styler { here: here.into(), ..Styler::default() }.path(file);
        assert_eq!(from("", "src/a.rs"), "src/a.rs");
        assert_eq!(from("src", "src/a.rs"), "a.rs");
        assert_eq!(from("src/deep", "src/a.rs"), "../a.rs");
        assert_eq!(from("src", "srcs/a.rs"), "../srcs/a.rs");
        assert_eq!(from("src", "src"), "../src");
    }

    #[test]
    fn columns_line_up_around_wide_characters_colours_and_links() {
        let styler = Styler { colour: true, top: Some("/top".into()), ..Styler::default() };
        let rows = ["日本.rs", "e\u{301}.rs"].map(|file| vec![styler.place(Some(file), None, true), styler.plain("x")]);
        let shown = anstream::adapter::strip_str(&styler.table("", &rows)).to_string();
        assert_eq!(shown, "日本.rs  x\ne\u{301}.rs     x\n");
    }

    #[test]
    fn a_table_wraps_in_its_last_column_or_else_below() {
        let title = "The second attempt of `send --all` reads a stream that the first one has used up";
        let fit = |width| {
            let styler = Styler { width, colour: true, ..Styler::default() };
            let row = vec![styler.paint(Tone::Strong, "a-1"), styler.plain("up.py:3"), styler.plain(title)];
            anstream::adapter::strip_str(&styler.fitted_table("  ", &[row])).to_string()
        };
        assert_eq!(fit(None), format!("  a-1  up.py:3  {title}\n"));
        assert_eq!(
            fit(Some(60)),
            "  a-1  up.py:3  The second attempt of `send --all` reads a\n                stream that the first one has used up\n"
        );
        assert_eq!(
            fit(Some(36)),
            "  a-1  up.py:3\n      The second attempt of\n      `send --all` reads a stream\n      that the first one has used up\n"
        );
    }

    #[test]
    fn a_file_name_cannot_end_its_link_or_point_it_outside() {
        let styler = Styler { top: Some("/my repo".into()), ..Styler::default() };
        let link = |file| styler.place(Some(file), Some(3), true).text;
        assert_eq!(link("a\x07b"), "\x1b]8;;file:///my%20repo/a%07b\x1b\\a\u{fffd}b:3\x1b]8;;\x1b\\");
        assert_eq!(link("../secret"), "../secret:3");
    }
}
