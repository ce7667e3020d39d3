//! Findings in the lines and markdown forms.

use super::finding_builder::{FindingBuilder, split_fix};
use super::parsed::Claim;
use super::severity::Wording;
use super::text::{
    after_word, is_emphasis, is_nothing, is_one_of, labelled, list_item, skip_gap, strip_markdown, words,
};
use super::{location, severity};
use crate::model::Severity;

/// The part of a finding that its next line adds to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Title,
    Detail,
    Fix,
}

/// A finding that more lines may follow.
pub struct Open {
    builder: FindingBuilder,
    part: Part,
    pub is_markdown: bool,
    is_graded: bool,
    wording: Wording,
}

/// A word like `a-1`, `S2` or `#3` at the start of the text, and what follows it.
pub fn leading_id(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(['*', '`', '#']);
    let end = text.find(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '.')).unwrap_or(text.len());
    let id = text[..end].trim_end_matches(['.', '_', '-']);
    let stem = id.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let is_id = id.len() - stem.len() <= 2 && stem.ends_with(|c: char| c.is_ascii_digit());
    is_id.then(|| (id, text[end..].trim_start_matches(['`', ')'])))
}

/// `[a-1]`, but not the grade `[P1]`.
fn bracketed_id(text: &str) -> Option<(&str, &str)> {
    let (id, rest) = leading_id(text.strip_prefix('[')?).filter(|(id, _)| severity::known(id).is_none())?;
    Some((id, rest.strip_prefix(']').filter(|rest| leading_tag(skip_gap(rest)).is_some())?))
}

/// The inside of a leading `[…]`, and what follows it.
pub fn leading_tag(text: &str) -> Option<(&str, &str)> {
    let (tag, rest) =
        text.trim_start_matches(is_emphasis).strip_prefix(['[', '【', '［'])?.split_once([']', '】', '］'])?;
    let rest = if text.starts_with(['`', '_']) { rest.trim_start_matches(is_emphasis) } else { rest };
    (tag.len() <= 60 && tag.contains(char::is_alphabetic) && !tag.contains('.')).then_some((tag, rest))
}

/// `security a.rs:1`: "a category follows the severity" is also taken to mean after its bracket.
fn category_before_place(text: &str) -> Option<(String, &str)> {
    let (word, rest) = text.split_once(' ')?;
    let (category, rest) = (severity::category(word.trim_start_matches('('))?, skip_gap(rest));
    let is_named = crate::model::RISKY_CATEGORIES.contains(&category.as_str());
    (is_named && location::leading(text).is_none() && location::leading(rest).is_some()).then_some((category, rest))
}

impl Open {
    /// `a-1 [blocker security] src/a.rs:10 Claim. Fix: suggestion`
    pub fn from_line(line: &str) -> Option<Open> {
        // The whole line may be a code span.
        let line = line
            .strip_prefix('`')
            .and_then(|inner| inner.strip_suffix('`'))
            .filter(|inner| !inner.contains('`'))
            .unwrap_or(line);
        let id = leading_id(line).or_else(|| bracketed_id(line));
        let rest = id.map_or(line, |(_, rest)| skip_gap(rest));
        let (early_place, rest) = match location::leading(rest).filter(|_| leading_tag(rest).is_none()) {
            Some((place, rest)) => (Some(place), rest),
            None => (None, rest),
        };
        let (tag, after_tag) = leading_tag(rest)?;
        let mut grade = severity::grade(tag);
        let mut is_grade = severity::is_grade(tag);
        let mut rest = skip_gap(after_tag);
        if let Some((second, after)) = leading_tag(rest).filter(|(_, after)| !after.starts_with(['(', '/'])) {
            grade = severity::grade(&format!("{tag} {second}"));
            is_grade |= severity::is_grade(second);
            rest = skip_gap(after);
        }
        if let Some((category, after)) = category_before_place(rest).filter(|_| grade.category.is_none()) {
            (grade.category, rest) = (Some(category), after);
        }
        let (place, rest) = match location::leading(rest).filter(|_| early_place.is_none()) {
            Some((place, rest)) => (Some(place), rest),
            None => (early_place, rest),
        };
        let is_tick = is_one_of(tag.trim(), "x ok pass passed checked verified done");
        let is_code_or_link = after_tag.starts_with('(') || id.is_some_and(|(_, rest)| rest.starts_with('['));
        // `v1.2` is a version.
        let is_numbered = id.is_some_and(|(id, _)| id.contains('-') || !id.contains('.'));
        let is_finding = is_grade || (!is_tick && !is_code_or_link && (is_numbered || place.is_some()));
        if !is_finding || (place.is_none() && is_nothing(rest)) {
            return None;
        }
        // Codex puts the place after the title, and explains on the next line.
        let last_place = location::trailing(rest).filter(|_| place.is_none());
        let ends_title = last_place.is_some();
        let (place, rest) = last_place.map_or((place, rest), |(place, title)| (Some(place), title));
        let builder = FindingBuilder { category: grade.category, place, ..FindingBuilder::new(grade.severity) };
        let mut open = Open { builder, part: Part::Title, is_markdown: false, is_graded: true, wording: grade.wording };
        open.add(rest);
        if ends_title && open.part == Part::Title {
            open.part = Part::Detail;
        }
        Some(open)
    }

    /// `### Finding: title`, numbered or not.
    pub fn from_heading(line: &str) -> Option<Open> {
        let rest = after_word(strip_markdown(line), "finding")?.trim_start();
        let rest = leading_id(rest).map_or(rest, |(_, rest)| rest).trim_start_matches(['*', ' ']);
        let is_heading = line.trim_start().starts_with(['#', '*']);
        // `Finding-by-finding` is one word.
        let is_dashed =
            rest.is_empty() || rest.starts_with(['–', '—']) || rest.starts_with("- ") || rest.starts_with("--");
        if !(rest.starts_with([':', '：']) || (is_heading && is_dashed)) {
            return None;
        }
        let title = skip_gap(rest).trim_end_matches(['*', ' ']);
        let title = title
            .strip_prefix('[')
            .and_then(|inner| inner.strip_suffix(']'))
            .filter(|inner| !inner.contains(']'))
            .unwrap_or(title);
        let builder = FindingBuilder { title: title.into(), ..FindingBuilder::new(Severity::Should) };
        let open = Open { builder, part: Part::Detail, is_markdown: true, is_graded: false, wording: Wording::Known };
        (!is_nothing(title)).then_some(open)
    }

    /// Takes the line if it is a field, such as `**File:** a.rs:3`, that this finding still lacks.
    pub fn take_field(&mut self, line: &str) -> bool {
        let line = strip_markdown(line).trim_start_matches('_');
        let field = |names: &[&str]| names.iter().find_map(|name| labelled(line, name));
        if let Some(value) = field(&["severity", "priority"]).filter(|_| !self.is_graded) {
            // An explanation may follow the grade, and its words are not grades.
            let grade = value.split(['(', '—', '–', '.', ';']).next().unwrap_or(value);
            let grade = severity::grade(grade.split(" - ").next().unwrap_or(grade));
            (self.builder.severity, self.wording, self.is_graded) = (grade.severity, grade.wording, true);
        } else if let Some(value) = field(&["category"]) {
            self.builder.category = severity::category(value);
        } else if let Some(value) = field(&["file", "files", "location"]).filter(|_| self.builder.place.is_none()) {
            self.builder.place = location::whole(value);
        } else if let Some((value, place)) = field(&["line", "lines"]).zip(self.builder.place.as_mut()) {
            place.line = place.line.or(words(value).next().and_then(|line| line.parse().ok()));
        } else if let Some(value) = field(&["description"]) {
            self.part = Part::Detail;
            self.add_verbatim(value);
        } else if let Some(value) = field(&["fix approach", "fix", "suggested fix", "recommendation"]) {
            self.part = Part::Fix;
            self.add_verbatim(value);
        } else {
            return false;
        }
        true
    }

    /// Adds a line of prose. It goes on the title while that sentence is unfinished.
    pub fn add(&mut self, line: &str) {
        let (text, fix) = if self.part == Part::Fix || self.is_markdown { (line, None) } else { split_fix(line) };
        if self.part == Part::Title && list_item(line).is_none() && !self.builder.title.ends_with(['.', '!', '?', '。'])
        {
            self.builder.title.push(' ');
            self.builder.title.push_str(text.trim().trim_end_matches("**"));
        } else {
            self.add_verbatim(text);
        }
        if let Some(fix) = fix {
            self.part = Part::Fix;
            self.add_verbatim(fix);
        }
    }

    /// Adds an indented line. Under a title that has no full stop it begins the detail, unless it reads as a wrapped line.
    pub fn add_indented(&mut self, line: &str) {
        // A name from the code, such as `make_str(0)` or `toString`, keeps its case at the start of a sentence.
        let first = line.split_whitespace().next().unwrap_or_default().trim_end_matches(['.', ',', ';', ':']);
        let is_name = first.contains(|c: char| c.is_uppercase() || "_.:([".contains(c));
        let is_wrapped = line.starts_with(char::is_lowercase) && !is_name;
        if self.part == Part::Title && !self.builder.title.trim().is_empty() && !is_wrapped {
            self.part = Part::Detail;
        }
        self.add(line);
    }

    pub fn add_verbatim(&mut self, line: &str) {
        let part = match self.part {
            Part::Title | Part::Detail => {
                self.part = Part::Detail;
                &mut self.builder.detail
            }
            Part::Fix => &mut self.builder.fix,
        };
        if !part.is_empty() {
            part.push('\n');
        }
        part.push_str(line);
    }

    pub fn severity(&self) -> Severity {
        self.builder.severity
    }

    pub fn finish(self) -> Claim {
        Claim { text: self.builder.finish().with_short_title(), wording: self.wording }
    }
}
