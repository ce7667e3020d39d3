//! Tells a reason that takes `resolved` back from one that only describes the code.

use super::text;
use super::text::{is_one_of, words};

/// A longer reason is not believed, which keeps the search from taking quadratic time.
const MAX_REASON: usize = 8000;

/// Whether what follows `resolved` takes it back.
pub fn is_qualified(tail: &str) -> bool {
    const FIRST: &str = "if once when whenever after until provided pending only mostly maybe probably possibly \
                         perhaps apparently or false unverified subject conditionally somewhat yet";
    let all: Vec<&str> = words(tail).collect();
    let is_bare_no = match all[..] {
        [word] => is_one_of(word, "no not"),
        [first, second, ..] => is_one_of(first, "not") && is_one_of(second, "at quite entirely completely for on in"),
        [] => false,
    };
    let is_question = tail.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '?').starts_with('?');
    let concedes = all.iter().any(|word| is_one_of(word, "still"));
    is_bare_no
        || is_question
        || tail.trim_end().ends_with(['?', '？'])
        || tail.starts_with(['~', '…'])
        || tail.starts_with("..")
        || tail.to_lowercase().trim_start_matches([':', ' ']).starts_with("no,")
        || tail.contains(text::is_denial)
        || all.first().is_some_and(|word| is_one_of(word, FIRST))
        || tail.len() > MAX_REASON
        || without_code(tail).split([',', ';', ':', '(', '—', '–']).any(|clause| has_reservation(clause, concedes))
}

/// Whether the text before a `resolved` makes it someone else's word, or less than whole.
pub fn is_attributed(text: &str) -> bool {
    words(text).any(|word| is_one_of(word, "author fixer says said claims claimed marked partly partially"))
}

fn without_code(tail: &str) -> String {
    // A first backtick closes a span around `resolved`, and one that has no partner opens nothing.
    let parts: Vec<&str> = tail.trim_start_matches(text::is_emphasis).split('`').collect();
    let is_code = |at: usize| at % 2 == 1 && at + 1 < parts.len();
    parts.iter().enumerate().map(|(at, part)| if is_code(at) { " code " } else { part }).collect()
}

/// `concedes`: the reason says that something is still so, which makes any condition in it a reservation.
///
/// Every "but" is one: words cannot tell "it still retries, but now with a cap" from "POST still hangs, but GET now
/// works", and asking again costs less than a wrong approval.
fn has_reservation(clause: &str, concedes: bool) -> bool {
    const PAIRS: [(&str, &str); 6] = [
        ("still", "open broken fails wrong missing unresolved crashes breaks leaks hangs panics loses lacks"),
        ("not", "resolved fixed yet really fully sure verified"),
        ("in", "part theory"),
        ("provided", "that"),
        ("i", "think guess hope assume"),
        ("cannot", "verify confirm tell"),
    ];
    const PRAISE: &str = "works work fine ok okay good right correct safe holds true enough resolved fixed fix";
    let all: Vec<&str> = words(clause).collect();
    let has = |words: &[&str], list| words.iter().any(|word| is_one_of(word, list));
    all.iter().enumerate().any(|(at, word)| {
        let (before, after) = (&all[..at], &all[at + 1..]);
        let (last, next) = (before.last().unwrap_or(&""), after.first().unwrap_or(&""));
        // "It works only if" limits the answer, and "it is deleted only if" tells what the code does.
        let limits_answer = || concedes || before.is_empty() || has(before, PRAISE);
        match word.to_lowercase().as_str() {
            "but" | "however" | "assuming" | "although" | "though" | "partly" | "partially" => true,
            "only" => is_one_of(next, "if once") && limits_answer(),
            "unless" => limits_answer() || !has(before, "now"),
            // Python has a keyword of this name.
            "except" => {
                !(is_one_of(last, "the an bare broad try uses") || is_one_of(next, "clause block handler branch"))
            }
            _ => PAIRS.iter().any(|(first, second)| is_one_of(word, first) && is_one_of(next, second)),
        }
    })
}
