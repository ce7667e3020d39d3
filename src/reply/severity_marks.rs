//! Marks of severity in text that is in none of the forms. An approval beside a material one is not believed.
//!
//! The signs are those of layout: a grade used as a label, a table cell or a heading. A sentence that only mentions a
//! grade or a place is how honest approvals are written.

use super::finding::leading_id;
use super::finding_builder::split_fix;
use super::text::{is_nothing, is_one_of, is_separator, labelled, skip_gap, unquoted, words};
use super::{location, severity, text};
use crate::model::{FindingText, Severity};

/// `the [blocker] is easy to hit` speaks of a finding that was stated elsewhere.
pub fn refers_back(text: &str) -> bool {
    text.to_lowercase().contains("the [")
}

/// Whether the line starts as a finding would: with a grade or an id.
pub fn is_headed(line: &str) -> bool {
    let body = unquoted(line);
    words(body).next().and_then(severity::known).is_some() || leading_id(body).is_some_and(|(id, _)| id.contains('-'))
}

/// How serious the finding on this line would be. `next` is the next line that is not blank.
pub fn severity(line: &str, next: &str) -> Option<Severity> {
    if mentions_objection(line) {
        return Some(Severity::Blocker);
    }
    let body = unquoted(line);
    if line.starts_with('#') && text::after_word(body, "finding").is_some_and(|title| !says_none(title)) {
        return Some(Severity::Blocker);
    }
    if (line.trim_start().starts_with('|') || line.contains(" | "))
        && let Some(severity) = table_row(line)
    {
        return Some(severity);
    }
    let after_id = leading_id(body).map(|(_, rest)| skip_gap(rest));
    let after_place = location::leading(after_id.unwrap_or(body)).map(|(_, rest)| rest);
    let graded = [Some(body), after_id, after_place].into_iter().flatten().filter_map(|text| label(text, next)).max();
    graded.max(bracketed(body)).or_else(|| is_ungraded_finding(body, next).then_some(Severity::Should))
}

/// The severity that the line names outright. A finding's own lines may well cite a place or start with `Problem:`.
pub fn named(line: &str) -> Option<Severity> {
    let body = unquoted(line);
    let is_labelled = is_headed(line) || labelled(body, "severity").is_some();
    bracketed(body).max(severity(line, "").filter(|severity| is_labelled || *severity == Severity::Blocker))
}

/// The gravest further finding that shares the line of a finding or an answer, from its grade on.
pub fn run_on(line: &str) -> Option<(Severity, &str)> {
    let tags = line.match_indices(" [").filter_map(|(at, _)| {
        let (_, id) = line[..at].trim_end().rsplit_once(char::is_whitespace)?;
        leading_id(id)?;
        Some((severity::known(words(&line[at..]).next()?)?, &line[at..]))
    });
    tags.max_by_key(|(severity, _)| *severity)
}

/// The sentences in the reason of an answer that grade something else than the finding as it is `known`.
pub fn in_reason<'r>(reason: &'r str, known: &FindingText, is_resolved: bool) -> Vec<(Severity, &'r str)> {
    let sentences = reason.split(". ").flat_map(|sentence| sentence.split("; ")).map(unquoted).enumerate();
    let graded = sentences.filter_map(|(at, sentence)| {
        let severity = label(sentence, "").max(bracketed(sentence))?;
        let is_elsewhere = location::within(sentence).is_some_and(|place| place.line != known.line);
        // The reason for an open finding may begin by stating it again, where it now is.
        let restates = (at == 0 && !is_resolved && severity::leading(sentence).is_some())
            || refers_back(sentence)
            || sentence.contains(known.title.trim_end_matches('.'))
            || words(sentence).all(|word| severity::known(word).is_some());
        (severity > known.severity || (!restates && (is_resolved || is_elsewhere))).then_some((severity, sentence))
    });
    graded.collect()
}

/// `Actually, VERDICT: CHANGES`, outside a code span.
fn mentions_objection(line: &str) -> bool {
    line.split('`').step_by(2).any(|prose| {
        let mut pairs = words(prose).zip(words(prose).skip(1));
        pairs.any(|(label, word)| is_one_of(label, "verdict") && matches!(word, "CHANGES" | "FAIL" | "UNABLE"))
    })
}

/// `None.` and `no real issues`, but not `no cap on the delay` or `zero is not handled`.
fn says_none(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let phrase = text.split(['.', ',', ';', '|', '(', '—', '–']).next().unwrap_or(text);
    let is_denial = words(phrase).next().is_some_and(|first| is_one_of(first, "no none nothing 0 zero"));
    text.is_empty() || is_nothing(phrase) || (is_denial && words(phrase).take(5).any(is_noun))
}

fn is_noun(word: &str) -> bool {
    is_one_of(word, "issue issues finding findings bug bugs problem problems defect defects blockers concerns")
}

/// `High: …`, `Medium severity — …`, `Bug: …`, or a heading such as `Critical issues` over a list.
fn label(text: &str, next: &str) -> Option<Severity> {
    if let Some(value) = labelled(text, "severity").or(labelled(text, "priority")) {
        return (!says_none(value)).then(|| severity::grade(value).severity);
    }
    let mut rest = text.trim_start_matches(['(', '[', '_', '`', '<']);
    let (mut graded, mut is_label) = (None, false);
    for _ in 0..4 {
        let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()));
        let grade = severity::known(word)
            .or(is_one_of(word, "blockers blocking must").then_some(Severity::Blocker))
            .or(is_one_of(word, "nits nitpick nitpicks non optional").then_some(Severity::Nit));
        let is_alarm = is_noun(word)
            || (is_one_of(word, "important warning error")
                && (text.starts_with('[') || location::within(text).is_some()));
        if grade.is_none() && !is_alarm && !is_one_of(word, "severity priority risk fix found new remaining security") {
            break;
        }
        graded = graded.or(grade);
        is_label |= grade.is_some() || is_alarm;
        rest = after.strip_prefix('-').filter(|joined| joined.starts_with(char::is_alphabetic)).unwrap_or(after);
        if rest.len() < after.len()
            && !words(rest).next().is_some_and(|word| is_one_of(word, "severity priority fix blocking"))
        {
            return None;
        }
        rest = rest.trim_start_matches(' ');
    }
    if !is_label {
        return None;
    }
    let is_set_off = rest.starts_with([')', ']', '>', '*', '`']) && (graded.is_some() || text.starts_with('['));
    let rest = rest.trim_start_matches([')', ']', '>', '*', '_', '`', ' ']);
    let rest = match rest.strip_prefix('(').and_then(|aside| aside.split_once(')')) {
        Some(("0", _)) => return None,
        Some((_, after)) => after.trim_start_matches(['*', ' ']),
        None => {
            leading_id(rest).filter(|_| graded.is_some() || !rest.starts_with('#')).map_or(rest, |(_, after)| after)
        }
    };
    if skip_gap(rest).is_empty() {
        return under_heading(graded, next);
    }
    let is_parted =
        is_set_off || rest.starts_with(|c| is_separator(c) && c != ',') || location::leading(rest).is_some();
    (is_parted && !says_none(rest)).then_some(graded.unwrap_or(Severity::Should))
}

fn under_heading(graded: Option<Severity>, next: &str) -> Option<Severity> {
    let item = unquoted(next);
    let is_read = super::finding::Open::from_line(item).is_some()
        || super::finding::Open::from_heading(next).is_some()
        || super::verdict::value(item).is_some()
        || leading_id(item).is_some_and(|(id, _)| id.contains('-'));
    let is_listed = text::list_item(next).is_some() || next.starts_with("###") || location::within(item).is_some();
    // An item with a grade of its own is judged by that.
    let has_grade = words(item).next().is_some_and(|word| severity::known(word).is_some());
    let found_none = item.split_once(" found ").is_some_and(|(_, what)| says_none(what));
    (!is_read
        && !has_grade
        && !says_none(item)
        && !found_none
        && (is_listed || (graded.is_some() && !next.starts_with('#'))))
    .then_some(graded.unwrap_or(Severity::Should))
}

fn table_row(line: &str) -> Option<Severity> {
    let cells = || line.split('|').filter(|cell| words(cell).next().is_some());
    let grade = |cell: &str| {
        let mut words = words(cell);
        let first = words.next()?;
        let failed = is_one_of(first, "fail failed").then_some(Severity::Should);
        severity::known(first).or(failed).filter(|_| words.next().is_none())
    };
    let is_content = |cell: &str| grade(cell).is_none() && !says_none(cell);
    let is_about_confidence = words(line).any(|word| is_one_of(word, "confidence coverage"));
    cells().filter_map(grade).max().filter(|_| cells().any(is_content) && (!is_about_confidence || cells().count() > 2))
}

/// `… [high] …`, or `(high)` and `severity: high` beside a place.
fn bracketed(line: &str) -> Option<Severity> {
    let has_place = location::within(line).is_some();
    let grades = line.match_indices(['[', '(']).filter_map(|(at, bracket)| {
        let is_index = line[..at].ends_with(|c: char| c.is_alphanumeric() || matches!(c, '_' | ']' | ')'));
        let (end, _) = line[at..].char_indices().take(40).find(|(_, c)| matches!(c, ']' | ')'))?;
        let inside: Vec<&str> =
            words(&line[at..at + end]).filter(|word| !is_one_of(word, "severity priority")).collect();
        let is_tag = match inside[..] {
            [_] => bracket == "[" || has_place || words(&line[at + end..]).next().is_none(),
            [_, second] => bracket == "[" && severity::known(second).is_none(),
            _ => false,
        };
        let severity = severity::known(inside.first()?).filter(|_| is_tag && !is_index)?;
        (!is_only_mentioned(&line[..at], &line[at + end..])).then_some(severity)
    });
    let lower = line.to_lowercase();
    let fields = lower.match_indices("severity").filter_map(|(at, name)| {
        let value = lower[at + name.len()..].trim_start_matches(['*', '"', '\'']).strip_prefix([':', '='])?;
        severity::known(words(value).next()?)
    });
    grades.chain(fields).max()
}

/// `no [blocker] or [should] findings`, given the text on both sides of one grade.
fn is_only_mentioned(before: &str, after: &str) -> bool {
    let last = before.rsplit(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
    last.is_some_and(|word| is_one_of(word, "no or nor any earlier previous prior"))
        || words(after).next().is_some_and(|word| is_one_of(word, "or findings issues"))
        || is_nothing(after)
}

fn is_ungraded_finding(line: &str, next: &str) -> bool {
    let has_place = location::within(line).is_some();
    let has_fix = |text| split_fix(text).1.is_some_and(|fix| !says_none(fix));
    let numbered = leading_id(line).filter(|(id, _)| id.contains('-')).map(|(_, rest)| skip_gap(rest));
    let is_cut_off =
        |rest: &str| (rest.is_empty() && next.is_empty()) || (rest.starts_with('[') && !rest.contains(']'));
    let all: Vec<&str> = words(line).collect();
    let is_kept_open = all.windows(3).enumerate().any(|(at, run)| {
        let names_id = all[at.saturating_sub(1)..=at].iter().any(|word| word.ends_with(|c: char| c.is_ascii_digit()));
        names_id && is_one_of(run[1], "still remains") && is_one_of(run[2], "open unresolved")
    });
    is_kept_open
        || (has_place && has_fix(line))
        || numbered.is_some_and(|rest| is_cut_off(rest) || location::leading(rest).is_some())
}
