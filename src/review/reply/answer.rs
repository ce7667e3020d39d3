//! Answers to earlier findings: `a-1 resolved`, `a-1 still open: reason`.

use std::collections::{BTreeMap, HashMap};

use super::finding::{leading_id, leading_tag};
use super::text::{self, after_word, is_among, is_emphasis, is_ornament, is_separator, skip_gap, words};
use super::{place, severity};
use crate::model::Word;

/// A longer line is one answer, which keeps the search for more from taking quadratic time.
const MAX_CLAUSES_LINE: usize = 1000;
const MAX_REASON: usize = 4000;

/// Words that lead from `resolved` to how it was done.
const LINKS: &str = "by in with via since because as at now and the thanks correctly";

/// Of two answers about one finding, the later in this list counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Resolved,
    /// Resolved with a condition, a question or a "but".
    Hedged,
    Open,
}

pub struct Answers<'a> {
    earlier: &'a [(String, bool)],
    by_lower_id: HashMap<String, usize>,
    /// By position in `earlier`.
    given: BTreeMap<usize, (State, String)>,
    /// An id that is kept open but was never shown.
    unknown: Option<String>,
}

impl<'a> Answers<'a> {
    pub fn new(earlier: &'a [(String, bool)]) -> Self {
        let by_lower_id = earlier.iter().enumerate().map(|(at, (id, _))| (id.to_lowercase(), at)).collect();
        Answers { earlier, by_lower_id, given: BTreeMap::new(), unknown: None }
    }

    fn position(&self, id: &str) -> Option<usize> {
        let exact =
            self.by_lower_id.get(&id.to_lowercase()).or(self.by_lower_id.get(&id.trim_matches('_').to_lowercase()));
        let at = *exact?;
        // Two reviewers' names may differ only in letter case.
        if self.earlier[at].0 == id {
            Some(at)
        } else {
            self.earlier.iter().position(|(known, _)| known == id).or(Some(at))
        }
    }

    pub fn record(&mut self, id: &str, state: State, reason: &str) {
        let Some(at) = self.position(id) else {
            if state != State::Resolved {
                self.unknown.get_or_insert_with(|| text::excerpt(id));
            }
            return;
        };
        if self.given.get(&at).is_none_or(|(before, _)| state > *before) {
            self.given
                .insert(at, (state, text::clean(&reason[..reason.floor_char_boundary(MAX_REASON)]).trim().to_owned()));
        }
    }

    /// Records the line if it is an answer. One that is only quoted can keep a finding open, but not resolve it.
    pub fn take_line(&mut self, line: &str, next: &str, is_quoted: bool) -> bool {
        let mut is_answer = false;
        for clause in self.clauses(line) {
            let Some((ids, rest)) = leading_ids(clause) else { break };
            let (is_graded, rest) = after_grade_and_place(rest);
            let Some((state, reason)) = state(rest) else { break };
            let is_known = ids.iter().any(|id| self.position(id).is_some());
            // `a-1 [should] a.rs:3 Resolved paths are not checked` raises a finding.
            let is_only_an_answer = is_bare_resolved(rest) || (is_known && state_stands_apart(rest));
            if is_graded && !is_only_an_answer {
                if is_plainly_open(rest) {
                    self.record(ids[0], State::Open, reason);
                }
                break;
            }
            // `utf-8 not handled` answers nothing.
            if !is_known
                && state != State::Resolved
                && !is_plainly_open(rest)
                && !rest.to_lowercase().contains("resolved")
            {
                break;
            }
            is_answer = true;
            let state = if text::is_condition(next) { state.max(State::Hedged) } else { state };
            for id in ids.into_iter().filter(|_| !is_quoted || state == State::Open) {
                self.record(id, state, reason);
            }
        }
        is_answer
    }

    /// Parts `a-1 resolved; a-2 still open`, but neither `a-1, a-2 resolved` nor the reason for an open finding.
    fn clauses<'l>(&self, line: &'l str) -> Vec<&'l str> {
        let mut clauses = Vec::new();
        let mut start = 0;
        for (at, _) in line.match_indices([',', ';', '.']).filter(|(at, _)| line[at + 1..].starts_with(' ')) {
            if line.len() > MAX_CLAUSES_LINE {
                break;
            }
            let next = line[at + 1..].trim_start();
            let is_answer =
                |text| leading_ids(text).and_then(|(ids, rest)| Some((self.position(ids[0])?, state(rest)?.0)));
            match is_answer(next).and_then(|_| is_answer(&line[start..at])) {
                Some((_, State::Resolved)) => {
                    clauses.push(&line[start..at]);
                    start = line.len() - next.len();
                }
                Some((_, State::Hedged | State::Open)) => break,
                None => {}
            }
        }
        clauses.push(&line[start..]);
        clauses
    }

    fn material(&self, wanted: State) -> Option<&str> {
        let at = self.given.iter().find(|(at, (state, _))| *state == wanted && self.earlier[**at].1)?.0;
        Some(&self.earlier[*at].0)
    }

    pub fn keeps_material_open(&self) -> bool {
        self.material(State::Open).is_some()
    }

    pub fn keeps_any_open(&self) -> bool {
        self.given.values().any(|(state, _)| *state != State::Resolved)
    }

    /// Why these answers cannot be part of an approval.
    pub fn doubt(&self) -> Option<String> {
        if let Some(id) = &self.unknown {
            return Some(format!("{id} is called open, but the brief shows no such finding; state it as a new one"));
        }
        let id = self.material(State::Hedged)?;
        Some(format!("the answer to {id} is unclear; say only that it is resolved, or that it is still open and why"))
    }

    pub fn into_words(self) -> Vec<Word> {
        let word = |(at, (state, reason)): (usize, (State, String))| Word {
            id: self.earlier[at].0.clone(),
            resolved: state == State::Resolved,
            reason: Some(reason).filter(|reason| !reason.is_empty()),
        };
        self.given.into_iter().map(word).collect()
    }
}

/// `a-1`, `[a-1]` or `a-1, a-2 and a-3`, and what follows.
fn leading_ids(text: &str) -> Option<(Vec<&str>, &str)> {
    fn one(text: &str) -> Option<(&str, &str)> {
        let (id, rest) = leading_id(text.trim_start_matches(['[', '*', ' ']))?;
        id.contains('-').then_some((id, rest.trim_start_matches(']')))
    }
    let (first, mut rest) = one(after_word(text, "finding").unwrap_or(text))?;
    let mut ids = vec![first];
    loop {
        let next = rest.trim_start_matches([',', '&', '/', '*', ' ']);
        let Some((id, after)) = one(after_word(next, "and").unwrap_or(next)) else { return Some((ids, rest)) };
        ids.push(id);
        rest = after;
    }
}

/// Skips what an answer may repeat of its finding. Says whether that makes it look like a new one.
fn after_grade_and_place(text: &str) -> (bool, &str) {
    let mut rest = skip_gap(text);
    let mut is_graded = false;
    if let Some((_, after)) = leading_tag(rest).filter(|(tag, _)| state(tag).is_none()) {
        (is_graded, rest) = (true, skip_gap(after));
    }
    if let Some((aside, after)) = rest.strip_prefix('(').and_then(|aside| aside.split_once(')'))
        && state(aside).is_none()
    {
        rest = skip_gap(after);
    }
    if let Some((cell, after)) = rest.split_once('|')
        && severity::known(cell.trim()).is_some()
    {
        rest = skip_gap(after);
    }
    (is_graded, place::leading(rest).map_or(rest, |(_, after)| after))
}

fn skip_decoration(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || is_emphasis(c) || is_ornament(c) || matches!(c, '[' | '('))
}

fn after_open(text: &str) -> Option<&str> {
    const OPEN: [&str; 9] = [
        "still open",
        "still-open",
        "still_open",
        "remains open",
        "not resolved",
        "not fixed",
        "unresolved",
        "still unresolved",
        "open",
    ];
    let text = skip_decoration(text.trim_start_matches(text::is_denial));
    let text = after_word(text, "is").map_or(text, skip_decoration);
    OPEN.iter().find_map(|phrase| after_word(text, phrase))
}

fn after_resolved(text: &str) -> Option<&str> {
    let mut text = skip_decoration(text);
    for filler in ["is", "are", "has been", "have been", "both", "all", "now", "fully"] {
        text = after_word(text, filler).map_or(text, skip_decoration);
    }
    // `resolved.path` and `resolved_at` are code.
    after_word(text, "resolved")
        .filter(|tail| !tail.strip_prefix(['.', '_']).is_some_and(|rest| rest.starts_with(char::is_alphanumeric)))
}

fn goes_on_to_explain(tail: &str) -> bool {
    words(tail).next().is_some_and(|word| is_among(word, LINKS))
}

fn ends_phrase(tail: &str) -> bool {
    let tail = tail.trim_start_matches(|c| is_emphasis(c) || c == ' ');
    !tail.starts_with(|c: char| c.is_alphanumeric() || c == '/') && !tail.starts_with("()")
}

fn is_plainly_open(text: &str) -> bool {
    after_open(text).is_some_and(|tail| ends_phrase(tail) && words(text).next() != Some("open"))
}

fn is_bare_resolved(text: &str) -> bool {
    after_resolved(text).is_some_and(|tail| words(tail).next().is_none())
}

fn state_stands_apart(text: &str) -> bool {
    after_resolved(text).is_some_and(goes_on_to_explain)
        || after_open(text).or(after_resolved(text)).is_some_and(|tail| ends_phrase(tail) && !is_hyphenated(tail))
}

fn is_hyphenated(tail: &str) -> bool {
    tail.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

/// What the text after an id says of the finding, and the reason.
pub fn state(text: &str) -> Option<(State, &str)> {
    fn reason(tail: &str) -> &str {
        let tail = tail.trim_start_matches(|c| is_emphasis(c) || matches!(c, ']' | ')' | '.'));
        tail.trim_start_matches(|c| is_separator(c) || matches!(c, ' ' | '*' | ';')).trim_end_matches(['|', ' '])
    }
    if let Some(tail) = after_open(text) {
        return Some((State::Open, reason(tail)));
    }
    if let Some(tail) = after_resolved(text) {
        return Some(if is_hedge(tail) { (State::Hedged, text) } else { (State::Resolved, reason(tail)) });
    }
    let opening: Vec<&str> = words(text).take(4).collect();
    let at = opening.iter().position(|word| is_among(word, "resolved fixed addressed unresolved"))?;
    if opening[..at].iter().any(|word| is_among(word, "not t never partly partially half incompletely still")) {
        return Some((State::Open, text));
    }
    opening[at].to_lowercase().ends_with("resolved").then_some((State::Hedged, text))
}

/// Whether what follows `resolved` takes it back.
fn is_hedge(tail: &str) -> bool {
    const FIRST: &str = "if once when whenever after until provided pending only mostly maybe probably possibly \
                         perhaps apparently or false unverified subject conditionally somewhat yet";
    const ANYWHERE: &str = "but however except unless assuming although partly partially";
    const PAIRS: [(&str, &str); 7] = [
        ("still", "open broken fails wrong missing unresolved"),
        ("not", "resolved fixed yet really fully sure verified"),
        ("in", "part theory"),
        ("only", "if once"),
        ("provided", "that"),
        ("i", "think guess hope assume"),
        ("cannot", "verify confirm tell"),
    ];
    let all: Vec<&str> = words(tail).collect();
    let is_bare_no = matches!(all[..], [word] if is_among(word, "no not"));
    let is_question = tail.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '?').starts_with('?');
    is_bare_no
        || is_question
        || !(ends_phrase(tail) || goes_on_to_explain(tail))
        || is_hyphenated(tail)
        || tail.trim_end().ends_with(['?', '？'])
        || tail.starts_with(['~', '…'])
        || tail.starts_with("..")
        || tail.to_lowercase().trim_start_matches([':', ' ']).starts_with("no,")
        || tail.contains(text::is_denial)
        || all.first().is_some_and(|word| is_among(word, FIRST))
        || all.iter().any(|word| is_among(word, ANYWHERE))
        || all
            .windows(2)
            .any(|pair| PAIRS.iter().any(|(first, next)| is_among(pair[0], first) && is_among(pair[1], next)))
}
