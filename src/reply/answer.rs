//! Answers to earlier findings: `a-1 resolved`, `a-1 still open: reason`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::finding::{leading_id, leading_tag};
use super::finding_builder::split_fix;
use super::text::{after_word, is_emphasis, is_one_of, is_ornament, is_separator, skip_gap, words};
use super::{PreviousFinding, location, qualified_answers, severity, severity_marks, text};
use crate::model::{FindingAnswer, FindingText, Severity};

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
    Qualified,
    Open,
}

pub struct GivenAnswer {
    pub answer: FindingAnswer,
    /// It calls a material finding resolved and says more, which may take that back.
    pub needs_confirming: bool,
    state: State,
}

impl GivenAnswer {
    pub fn is_clear(&self) -> bool {
        !self.needs_confirming && self.state != State::Qualified
    }
}

pub struct Answers<'a> {
    earlier: &'a [PreviousFinding],
    by_lower_id: HashMap<String, usize>,
    /// By position in `earlier`.
    given: BTreeMap<usize, (State, String)>,
    /// By position too: the findings that are kept open with a graver grade.
    regraded: BTreeMap<usize, FindingText>,
    /// The position that was answered last.
    last: Option<usize>,
    /// An id that is kept open but was never shown.
    unknown: Option<String>,
    /// What the reasons say in passing that looks like a further finding.
    pub asides: BTreeSet<(Severity, String)>,
}

impl<'a> Answers<'a> {
    pub fn new(earlier: &'a [PreviousFinding]) -> Self {
        let by_lower_id = earlier.iter().enumerate().map(|(at, earlier)| (earlier.id.to_lowercase(), at)).collect();
        let (given, regraded, asides) = Default::default();
        Answers { earlier, by_lower_id, given, regraded, last: None, unknown: None, asides }
    }

    fn position(&self, id: &str) -> Option<usize> {
        let exact =
            self.by_lower_id.get(&id.to_lowercase()).or(self.by_lower_id.get(&id.trim_matches('_').to_lowercase()));
        let at = *exact?;
        // Two reviewers' names may differ only in letter case.
        if self.earlier[at].id == id {
            Some(at)
        } else {
            self.earlier.iter().position(|earlier| earlier.id == id).or(Some(at))
        }
    }

    pub fn record(&mut self, id: &str, state: State, reason: &str, grade: Option<Severity>) {
        self.last = self.position(id);
        let Some(at) = self.last else {
            if state != State::Resolved {
                self.unknown.get_or_insert_with(|| text::excerpt(id));
            }
            return;
        };
        let reason = text::clean(&reason[..reason.floor_char_boundary(MAX_REASON)]).trim().to_owned();
        let before = self.regraded.get(&at).unwrap_or(&self.earlier[at].claim);
        if let Some(severity) = grade.filter(|grade| state != State::Resolved && *grade > before.severity) {
            let detail = Some(reason.clone()).filter(|reason| !reason.is_empty()).or(before.detail.clone());
            self.regraded.insert(at, FindingText { severity, detail, ..before.clone() });
        }
        let known = self.regraded.get(&at).unwrap_or(&self.earlier[at].claim);
        let asides = severity_marks::in_reason(&reason, known, state == State::Resolved);
        self.asides.extend(asides.into_iter().map(|(severity, text)| (severity, text.to_owned())));
        if self.given.get(&at).is_none_or(|(before, _)| state > *before) {
            self.given.insert(at, (state, reason));
        }
    }

    /// Adds a line that stands under an answer to its reason.
    pub fn continue_reason(&mut self, line: &str) {
        let Some((_, reason)) = self.last.and_then(|at| self.given.get_mut(&at)) else { return };
        if reason.len() < MAX_REASON {
            *reason = format!("{reason}\n{line}").trim().to_owned();
        }
    }

    pub fn keep_resolved_only_in(&mut self, other: &Answers) {
        self.given.retain(|at, (state, _)| *state != State::Resolved || other.given.contains_key(at));
    }

    /// Records the line if it is an answer. One that is only quoted can keep a finding open, but not resolve it.
    pub fn take_line(&mut self, line: &str, next: &str, is_quoted: bool) -> bool {
        let mut is_answer = false;
        for clause in self.clauses(line) {
            let Some((ids, rest)) = leading_ids(clause) else { break };
            let earlier = ids.iter().find_map(|id| self.position(id)).map(|at| &self.earlier[at].claim);
            let is_known = earlier.is_some();
            let grade = severity::leading(skip_gap(rest));
            let (is_graded, rest) = after_grade_and_place(rest);
            let is_as_before =
                earlier.is_some_and(|claim| grade <= Some(claim.severity)) && split_fix(rest).1.is_none();
            let (rest, is_unclear) = match earlier.and_then(|claim| after_title(rest, &claim.title)) {
                Some(rest) => (rest, false),
                None => after_reworded_title(rest).filter(|_| is_graded && is_as_before).unwrap_or((rest, false)),
            };
            let Some((state, reason)) = state(rest) else { break };
            let grade = grade.max(severity::leading(rest)).max(severity::leading(reason));
            // `a-1 [should] a.rs:3 Resolved paths are not checked` raises a finding.
            let is_only_an_answer = is_bare_resolved(rest) || (is_known && state_stands_apart(rest, is_as_before));
            if is_graded && !is_only_an_answer {
                if is_plainly_open(rest) {
                    self.record(ids[0], State::Open, reason, None);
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
            let state = if is_unclear || text::is_condition(next) { state.max(State::Qualified) } else { state };
            for id in ids.into_iter().filter(|_| !is_quoted || state == State::Open) {
                self.record(id, state, reason, grade);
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
                Some((_, State::Qualified | State::Open)) => break,
                None => {}
            }
        }
        clauses.push(&line[start..]);
        clauses
    }

    fn material(&self, wanted: State) -> Option<&str> {
        let at = self.given.iter().find(|(at, (state, _))| *state == wanted && self.earlier[**at].is_material)?.0;
        Some(&self.earlier[*at].id)
    }

    pub fn keeps_material_open(&self) -> bool {
        self.material(State::Open).is_some()
    }

    /// Earlier findings that are raised again, as an answer graded them higher.
    pub fn regraded(&self) -> impl Iterator<Item = FindingText> {
        self.regraded.values().cloned()
    }

    pub fn kept_open(&self) -> impl Iterator<Item = &FindingText> {
        self.given.iter().filter(|(_, (state, _))| *state != State::Resolved).map(|(at, _)| &self.earlier[*at].claim)
    }

    /// Why these answers cannot be part of an approval.
    pub fn objection(&self) -> Option<String> {
        if let Some(id) = &self.unknown {
            return Some(format!("{id} is called open, but the brief shows no such finding; state it as a new one"));
        }
        let graver = self.given.iter().find(|(_, (state, why))| *state != State::Resolved && calls_it_a_blocker(why));
        if let Some((at, _)) = graver {
            return Some(format!("{} is called a blocker; if it is one, state it as a finding", self.earlier[*at].id));
        }
        let id = self.material(State::Qualified)?;
        Some(format!("the answer to {id} is unclear; say only that it is resolved, or that it is still open and why"))
    }

    pub fn into_given(self) -> Vec<GivenAnswer> {
        let given = |(at, (state, reason)): (usize, (State, String))| GivenAnswer {
            needs_confirming: state == State::Resolved
                && self.earlier[at].is_material
                && words(&reason).next().is_some(),
            state,
            answer: FindingAnswer {
                id: self.earlier[at].id.clone(),
                resolved: state == State::Resolved,
                reason: Some(reason).filter(|reason| !reason.is_empty()),
            },
        };
        self.given.into_iter().map(given).collect()
    }
}

/// `now a blocker` or `raised to blocker`, but not `not a blocker`.
fn calls_it_a_blocker(reason: &str) -> bool {
    let all: Vec<&str> = words(reason).filter(|word| *word != "a").collect();
    all.windows(2).any(|pair| is_one_of(pair[0], "now is s to") && is_one_of(pair[1], "blocker"))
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
    (is_graded, location::leading(rest).map_or(rest, |(_, after)| after))
}

/// What follows the finding's title, where an answer repeats it.
fn after_title<'t>(text: &'t str, title: &str) -> Option<&'t str> {
    after_word(text, title.trim_end_matches('.')).map(|rest| skip_gap(rest.trim_start_matches('.')))
}

/// The end of `No cap — resolved`, and whether it is unclear: a new finding under an old id may go on in the same way.
fn after_reworded_title(text: &str) -> Option<(&str, bool)> {
    if text.len() > MAX_CLAUSES_LINE || after_open(text).or(after_resolved(text)).is_some() {
        return None;
    }
    ["—", "–", "→", " - ", " (", ". "].iter().flat_map(|mark| text.match_indices(mark)).find_map(|(at, mark)| {
        let rest = &text[at + mark.len()..];
        let tail = after_resolved(rest)?;
        let is_last = words(tail).next().is_none() || tail.trim_start_matches(is_emphasis).starts_with(':');
        (is_last || goes_on_to_explain(tail)).then(|| (rest, !is_last || qualified_answers::is_attributed(&text[..at])))
    })
}

fn skip_decoration(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || is_emphasis(c) || is_ornament(c) || matches!(c, '[' | '('))
}

fn after_open(text: &str) -> Option<&str> {
    const OPEN: [&str; 8] = [
        "still open",
        "still-open",
        "still_open",
        "remains open",
        "not resolved",
        "not fixed",
        "unresolved",
        "still unresolved",
    ];
    let text = skip_decoration(text.trim_start_matches(text::is_denial));
    let text = after_word(text, "is").map_or(text, skip_decoration);
    // `open(path)` is code, and `Open files leak` a claim.
    let is_state = |tail: &&str| !tail.starts_with('(') && (ends_phrase(tail) || goes_on_to_explain(tail));
    OPEN.iter().find_map(|phrase| after_word(text, phrase)).or(after_word(text, "open").filter(is_state))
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
    words(tail).next().is_some_and(|word| is_one_of(word, LINKS))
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

/// `may_explain`: `resolved by …` counts too. A word in backticks is code.
fn state_stands_apart(text: &str, may_explain: bool) -> bool {
    let is_apart =
        after_open(text).or(after_resolved(text)).is_some_and(|tail| ends_phrase(tail) && !is_hyphenated(tail));
    !text.starts_with('`') && (is_apart || (may_explain && after_resolved(text).is_some_and(goes_on_to_explain)))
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
        let is_plain = (ends_phrase(tail) || goes_on_to_explain(tail))
            && !is_hyphenated(tail)
            && !qualified_answers::is_qualified(tail);
        return Some(if is_plain { (State::Resolved, reason(tail)) } else { (State::Qualified, text) });
    }
    let opening: Vec<&str> = words(text).take(4).collect();
    let at = opening.iter().position(|word| is_one_of(word, "resolved fixed addressed unresolved"))?;
    if opening[..at].iter().any(|word| is_one_of(word, "not t never partly partially half incompletely still")) {
        return Some((State::Open, text));
    }
    opening[at].to_lowercase().ends_with("resolved").then_some((State::Qualified, text))
}
