//! Reads an `--audit` file. Reviewers take it as settled, so only a plain statement that it passed will do.

use crate::error::{UserError, refuse};
use crate::util::decode::tidy;
use crate::util::markdown;
use crate::util::markdown::{Kind, Line};

/// Words that name a verdict when they stand before it.
const LABELS: &[&str] = &["audit", "conclusion", "outcome", "overall", "result", "status", "verdict", "verification"];
/// The other words that may lead straight up to `VERIFIED PASS`.
const LEAD_INS: &[&str] =
    &["a", "all", "are", "completeness", "completion", "final", "is", "it", "items", "plan", "the", "this", "was", "x"];
/// The words that may follow it with no punctuation between.
const FOLLOW_ONS: &[&str] = &["across", "against", "all", "at", "by", "for", "on", "with"];
/// Words that keep their sentence from stating a pass.
#[rustfmt::skip]
const DOUBTS: &[&str] = &[
    "assuming", "awaiting", "but", "cannot", "conditional", "could", "earlier", "example", "except", "expect",
    "expected", "false", "goal", "if", "incomplete", "maybe", "might", "must", "neither", "never", "not", "once",
    "or", "partial", "partially", "pending", "previous", "previously", "provided", "retracted", "revoked", "should",
    "t", "tbd", "todo", "unless", "until", "when", "whether", "will", "withdrawn", "would", "?", "❌", "✗", "✘",
];
/// The column headings of a table of counts.
const COLUMNS: &[&str] =
    &["pass", "passed", "fail", "failed", "skip", "skipped", "total", "check", "item", "suite", "tests"];
const FAILURES: &[&str] = &["fail", "failed", "fails", "failure", "false", "incomplete", "no", "partial", "rejected"];

/// The audit word for word, if it states `VERIFIED PASS` and no failing verdict.
///
/// `VERIFIED: PASS` counts too, in any letter case. Fenced code holds neither a pass nor a failure. A failing verdict
/// is `VERIFIED FAIL`, `NOT VERIFIED PASS`, `Verdict: failed`, or an item or a table cell marked `FAIL`, `FAILED`,
/// `missing` or ❌.
pub fn read_audit(name: &str, text: &str) -> Result<String, UserError> {
    let text = tidy(name, text)?;
    let (mut passed, mut doubtful) = (false, None);
    let mut carried = Vec::new();
    let lines = markdown::lines(name, &text)?;
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_blank() && line.kind != Kind::Rule) {
        let number = line.number;
        let own = if line.kind == Kind::Verbatim { Vec::new() } else { tokens(line.text) };
        // A sentence may be wrapped, and a verdict may stand under its heading.
        let before = std::mem::replace(&mut carried, lead_in(line, &own));
        let all = [&before[..], &own].concat();
        let all: Vec<&str> = all.iter().map(String::as_str).collect();
        let heads_table = lines.get(index + 1).is_some_and(is_under_table_head);
        if fails(&all) || (!heads_table && marks_a_failure(&all)) {
            refuse!(
                "{name}:{number}: the audit has a failing verdict",
                "finish what it found missing and audit again; the file must state VERIFIED PASS and no failure",
            );
        }
        for sentence in all.split(|token| [".", "!"].contains(token)) {
            let Some(at) = sentence.windows(2).position(|pair| matches!(pair, ["verified", "pass" | "passed"])) else {
                continue;
            };
            if is_asserted(line) && states_pass(&sentence[..at], &sentence[at + 2..]) {
                passed = true;
            } else {
                doubtful = doubtful.or(Some(number));
            }
        }
    }
    match (passed, doubtful) {
        (true, _) => Ok(text.trim_start_matches('\n').trim_end().to_owned()),
        (false, Some(number)) => refuse!(
            "{name}:{number}: the audit mentions VERIFIED PASS but does not state it",
            "if the audit passed, put VERIFIED PASS on a line of its own",
        ),
        (false, None) => refuse!(
            "{name}: the audit does not state VERIFIED PASS",
            "audit the work first; if it passed, put VERIFIED PASS on a line of its own, outside code blocks",
        ),
    }
}

/// Words in lower case and the marks between them. Decoration is dropped, as is the colon in `VERIFIED: PASS`.
fn tokens(text: &str) -> Vec<String> {
    let mut tokens: Vec<String> = Vec::new();
    let text = text.to_lowercase();
    let mut pieces = text.split_inclusive(|c: char| !c.is_alphanumeric()).peekable();
    while let Some(piece) = pieces.next() {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        let mark = &piece[word.len()..];
        // A hyphen makes another word of these: `fail-safe`, `pass-through`, `un-verified`.
        let goes_on = pieces.peek().is_some_and(|next| is_word(next));
        if mark == "-" && goes_on && ["fail", "pass", "un", "non"].contains(&word) {
            tokens.push(piece.to_owned());
            continue;
        }
        tokens.extend((!word.is_empty()).then(|| word.to_owned()));
        let joins = tokens.last().is_some_and(|last| last == "verified") && ":=-—–|".contains(mark);
        if !mark.is_empty() && !joins && ":=-—–|.,;!?/()[]❌✗✘".contains(mark) {
            tokens.push(mark.to_owned());
        }
    }
    tokens
}

fn is_word(token: &str) -> bool {
    token.starts_with(char::is_alphanumeric)
}

/// The end of a line, where it bears on how the next one starts.
fn lead_in(line: &Line, tokens: &[String]) -> Vec<String> {
    let last = tokens.iter().rfind(|token| is_word(token)).map_or("", String::as_str);
    let ends_in = |token: &str| tokens.last().is_some_and(|end| end == token);
    let is_heading = matches!(line.kind, Kind::Heading(_));
    let runs_on = ["not", "never", "t", "be", "been", "yet"].contains(&last);
    if LABELS.contains(&last) && (is_heading || ends_in(":")) {
        vec![last.to_owned(), ":".to_owned()]
    } else if (ends_in(":") && DOUBTS.contains(&last)) || (!is_heading && ends_in(last) && runs_on) {
        vec![last.to_owned()]
    } else {
        Vec::new()
    }
}

/// Not quoted, struck out, commented out or behind an empty checkbox.
fn is_asserted(line: &Line) -> bool {
    let text = line.item().unwrap_or(line.text.trim());
    !text.starts_with(['>', '"', '“', '☐'])
        && !["~~", "<!--", "<s>", "<del>", "[ ]"].iter().any(|mark| text.contains(mark))
}

fn states_pass(before: &[&str], after: &[&str]) -> bool {
    let is_number = |word: &str| word.starts_with(char::is_numeric);
    let mut lead_in = before.iter().rev().take_while(|token| is_word(token));
    let ends_in_failure = after.iter().rfind(|token| is_word(token)).is_some_and(|word| FAILURES.contains(word))
        && !after
            .iter()
            .rev()
            .filter(|token| is_word(token))
            .nth(1)
            .is_some_and(|word| ["0", "no", "none"].contains(word));
    lead_in.all(|word| LABELS.contains(word) || LEAD_INS.contains(word) || is_number(word))
        && after.first().is_none_or(|next| !is_word(next) || FOLLOW_ONS.contains(next) || is_number(next))
        && !before.iter().chain(after).any(|token| DOUBTS.contains(token))
        && !before.contains(&"no")
        && !after.split(|token| !is_word(token)).any(|clause| clause == ["no"])
        && !ends_in_failure
}

fn is_under_table_head(line: &Line) -> bool {
    line.text.contains('|') && line.text.contains('-') && line.text.chars().all(|c| "|-: ".contains(c))
}

/// An item's result: a cross, or a word such as `FAILED` that stands apart from any sentence.
fn marks_a_failure(tokens: &[&str]) -> bool {
    let is_zero = |word: &str| ["0", "none"].contains(&word);
    let is_header = tokens.contains(&"|")
        && tokens.iter().all(|token| !is_word(token) || COLUMNS.contains(token))
        && tokens.iter().any(|token| ["pass", "passed"].contains(token));
    let is_failure = |at: usize| {
        let (before, after) = (tokens[..at].last().copied().unwrap_or(":"), &tokens[at + 1..]);
        let stands_apart = after.first().is_none_or(|next| !is_word(next));
        let is_result = match tokens[at] {
            "❌" | "✗" | "✘" => true,
            "failed" => stands_apart && (":|=-—–[".contains(before) || before.parse::<u64>().is_ok()),
            "fails" | "failing" | "incomplete" | "missing" | "partial" => {
                at > 0 && stands_apart && ":|—–".contains(before)
            }
            _ => false,
        };
        let count = after.iter().find(|token| is_word(token) && **token != "failed");
        is_result && !is_zero(before) && !count.is_some_and(|count| is_zero(count))
    };
    !is_header && (0..tokens.len()).any(is_failure)
}

fn fails(tokens: &[&str]) -> bool {
    let clauses: Vec<&[&str]> = tokens.split(|token| !is_word(token)).filter(|clause| !clause.is_empty()).collect();
    // `| Pass | Fail |` heads a table, and `Fail: 0` is a count.
    let is_header = clauses.iter().any(|clause| matches!(clause, ["pass" | "passed"]))
        && tokens.contains(&"|")
        && clauses.iter().all(|clause| matches!(clause, [word] if COLUMNS.contains(word)));
    clauses.iter().enumerate().any(|(at, clause)| {
        let is_zero = matches!(clauses.get(at + 1), Some(["0" | "none"]));
        let is_labelled = at > 0 && clauses[at - 1].last().is_some_and(|word| LABELS.contains(word));
        let says_so = match clause {
            ["fail"] | ["not", "verified"] => !is_header,
            [.., "verified", word] => FAILURES.contains(word),
            [.., label, "fail" | "failed"] | [.., label, "is", "fail"] if LABELS.contains(label) => true,
            ["failed", "because" | "on" | "with", ..] => is_labelled,
            ["verified", "failed", "because" | "on" | "with", ..] => true,
            ["fail", ..] | ["failed" | "failure" | "incomplete" | "partial" | "rejected"] => is_labelled && !is_header,
            ["not", "pass" | "passed" | "verified", ..] => is_labelled,
            _ => false,
        };
        let denies = |words: &[&str]| matches!(words, ["not", "verified", "pass"] | ["verified", "not", "pass"]);
        let states = |words: &[&str]| matches!(words, ["verified", "fail"] | ["unverified", "pass"]);
        (says_so && !is_zero) || clause.windows(3).any(denies) || clause.windows(2).any(states)
    })
}
